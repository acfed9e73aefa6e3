/* What the backends share. */
#include "apply/target.h"

#include <cpl_multiproc.h>
#include <cpl_string.h>
#include <stdarg.h>
#include <stdlib.h>

#include "base/field.h"
#include "base/number.h"
#include "base/progress.h"
#include "base/wkb.h"

const char *od_target_file(const char *name)
{
    if (STARTS_WITH_CI(name, "PG:") || STARTS_WITH(name, "postgresql://") || STARTS_WITH(name, "postgres://"))
        return NULL;
    return STARTS_WITH_CI(name, "GPKG:") || STARTS_WITH_CI(name, "SQLITE:") ? strchr(name, ':') + 1 : name;
}

od_status od_target_open(const od_target_request *request, od_target **target, od_error *error)
{
    *target = NULL;
    od_status status =
        (od_target_file(request->name) ? od_sqlite_open : od_postgres_open)(request, target, error);
    if (status != OGRDELTA_OK) {
        od_target_close(*target);
        *target = NULL;
    }
    return status;
}

void od_target_close(od_target *target)
{
    if (!target)
        return;
    target->backend->close(target);
    od_arena_free(&target->arena);
    free(target);
}

od_status od_target_begin(od_target *target, GDALProgressFunc progress, void *progress_data, od_error *error)
{
    for (;;) {
        bool locked = false;
        OD_TRY(target->backend->try_lock(target, &locked, error));
        if (locked)
            return target->backend->begin(target, error);
        OD_TRY(od_progress(progress, progress_data, 0, error));
        CPLSleep(0.05);
    }
}

od_status od_target_start_log(od_target *target, const char *name, const od_field *columns, size_t count,
                              od_error *error)
{
    od_statement *insert = od_arena_alloc(&target->arena, 1, sizeof *insert);
    const od_field **fields = od_arena_alloc(&target->arena, count, sizeof(void *));
    if (!insert || !fields)
        return od_no_memory(error);
    for (size_t i = 0; i < count; i++)
        fields[i] = &columns[i];
    *insert = (od_statement){OD_INSERT, od_target_qualify(target, name), fields, count};
    OD_TRY(target->backend->make_log(target, name, columns, count, error));
    return target->backend->start_rows(target, insert, error);
}

od_status od_target_run(od_target *target, od_error *error, const char *format, ...)
{
    char *sql = NULL;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&sql, format, arguments);
    va_end(arguments);
    if (size < 0)
        return od_no_memory(error);
    od_status status = OD_ASK(target, NULL, error, sql, NULL);
    free(sql);
    return status;
}

int64_t od_answer_integer(const od_answer *answer, size_t row, size_t column)
{
    return CPLAtoGIntBig(od_answer_at(answer, row, column));
}

const char *od_target_quote(od_target *target, const char *name)
{
    od_buffer quoted = {0};
    od_put_byte(&quoted, '"');
    for (; *name; name++) {
        if (*name == '"')
            od_put_byte(&quoted, '"');
        od_put(&quoted, name, 1);
    }
    od_put_byte(&quoted, '"');
    return (const char *)od_arena_take(&target->arena, &quoted).data;
}

const char *od_target_qualify(od_target *target, const char *name)
{
    return od_arena_printf(&target->arena, "%s%s", target->prefix, od_target_quote(target, name));
}

static bool same_bytes(const char *held, const char *name)
{
    return strcmp(held, name) == 0;
}

/* As ogr2ogr spells a name when it loads a table. */
static bool same_laundered(const char *held, const char *name)
{
    char laundered[256];
    if (CPLStrlcpy(laundered, name, sizeof laundered) >= sizeof laundered)
        return false;
    for (char *at = laundered; (at = strpbrk(at, "'-#")) != NULL;)
        *at = '_';
    return od_name_equal(held, laundered);
}

const od_field *od_target_column(const od_target *target, const char *name, bool is_geometry)
{
    static bool (*const tests[])(const char *, const char *) = {same_bytes, od_name_equal, same_laundered};
    for (size_t test = 0; test < OD_COUNT(tests); test++)
        for (size_t i = 0; i < target->column_count; i++) {
            const od_field *column = &target->columns[i];
            if ((column->storage == OD_AS_GEOMETRY) == is_geometry && tests[test](column->name, name))
                return column;
        }
    return NULL;
}

const char *od_target_free_name(od_target *target, const char *usual, const od_field *columns, size_t count)
{
    const char *name = usual;
    for (size_t i = 0, tries = 0; i < count && !target->arena.failed;) {
        if (!od_name_equal(columns[i++].name, name))
            continue;
        name = od_arena_printf(&target->arena, "%s_%zu", usual, ++tries);
        i = 0;
    }
    return name;
}

od_value od_target_parse(const od_field *column, od_span text)
{
    enum { EXACT_DIGITS = 17 };
    od_value value, plain = od_bytes(OD_TEXT, text);
    switch (column->is_list ? OD_AS_TEXT : column->storage) {
    case OD_AS_BOOLEAN:
        return text.size == 1 && (*text.data == 't' || *text.data == 'f') ? od_integer(*text.data == 't')
                                                                          : plain;
    case OD_AS_INTEGER:
        return od_number_parse(text, &value) ? value : plain;
    case OD_AS_DECIMAL:
        return od_number_parse(text, &value) && (value.tag == OD_INTEGER || text.size <= EXACT_DIGITS ||
                                                 memchr(text.data, '.', text.size))
                   ? value
                   : plain;
    case OD_AS_REAL:
        if (!od_number_parse(text, &value))
            return plain;
        value = od_real(value.tag == OD_INTEGER ? (double)value.integer : value.real);
        return column->limit == 32 ? (od_value){.tag = OD_FLOAT32, .real = (float)value.real} : value;
    case OD_AS_DATE:
    case OD_AS_TIME:
    case OD_AS_DATETIME:
        return od_moment_parse(text, &value) ? value : plain;
    default:
        return plain;
    }
}

od_status od_wkb_adopt(od_span wkb, od_arena *arena, od_value *value, od_error *error)
{
    OGRGeometryH geometry = NULL;
    *value = od_bytes(OD_GEOMETRY, wkb);
    if (od_wkb_check(wkb))
        return OGRDELTA_OK;
    CPLPushErrorHandler(CPLQuietErrorHandler);
    OGRErr failure = OGR_G_CreateFromWkbEx(wkb.data, NULL, &geometry, wkb.size);
    CPLPopErrorHandler();
    /* Bytes that are no geometry equal none, so `verify` finds them and an update replaces them. */
    *value = od_bytes(OD_BINARY, wkb);
    od_status status = failure ? OGRDELTA_OK : od_geometry_get(geometry, arena, value, error);
    OGR_G_DestroyGeometry(geometry);
    return status;
}

static const char *const SHAPES[] = {"GEOMETRY",
                                     "POINT",
                                     "LINESTRING",
                                     "POLYGON",
                                     "MULTIPOINT",
                                     "MULTILINESTRING",
                                     "MULTIPOLYGON",
                                     "GEOMETRYCOLLECTION",
                                     "CIRCULARSTRING",
                                     "COMPOUNDCURVE",
                                     "CURVEPOLYGON",
                                     "MULTICURVE",
                                     "MULTISURFACE",
                                     "CURVE",
                                     "SURFACE",
                                     "POLYHEDRALSURFACE",
                                     "TIN",
                                     "TRIANGLE"};

const char *od_shape_name(OGRwkbGeometryType shape)
{
    return SHAPES[(size_t)shape < OD_COUNT(SHAPES) ? shape : wkbUnknown];
}

OGRwkbGeometryType od_shape_named(const char *name)
{
    for (size_t i = 0; i < OD_COUNT(SHAPES); i++) {
        const char *axes = STARTS_WITH_CI(name, SHAPES[i]) ? name + strlen(SHAPES[i]) : NULL;
        if (axes && !axes[strspn(axes, "ZM")])
            return OGR_GT_SetModifier((OGRwkbGeometryType)i, strchr(axes, 'Z') != NULL,
                                      strchr(axes, 'M') != NULL);
    }
    return wkbUnknown;
}

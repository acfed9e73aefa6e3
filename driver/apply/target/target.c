/* What the back ends share of a table and its columns. */
#include "apply/target/target.h"

#include <cpl_string.h>

#include "base/field.h"
#include "base/number.h"
#include "base/wkb.h"

const od_field od_span_columns[OD_SPAN_COLUMNS] = {OD_TIME_FIELD("valid_from"), OD_TIME_FIELD("valid_to"),
                                                   OD_COUNT_FIELD("run_id")};

od_status od_target_find(od_database *db, const char *schema, const char *name, bool qualified,
                         od_target *target, od_error *error)
{
    *target = (od_target){.db = db, .schema = schema, .name = name};
    OD_TRY(db->backend->find_schema(target, qualified, error));
    target->sql = od_target_qualify(target, target->name);
    return od_arena_check(&db->arena, error);
}

od_status od_target_describe(od_target *target, od_error *error)
{
    OD_TRY(target->db->backend->describe(target, error));
    if (target->exists || !target->lower_names)
        return OGRDELTA_OK;
    target->name = od_lower_name(&target->db->arena, target->name);
    target->sql = od_target_qualify(target, target->name);
    return target->db->backend->describe(target, error);
}

od_status od_target_find_log(const od_target *target, const char *name, od_target *log, od_error *error)
{
    *log = (od_target){.db = target->db,
                       .schema = target->schema,
                       .name = name,
                       .sql = od_target_qualify(target, name),
                       .batch_size = target->batch_size};
    return target->db->backend->describe(log, error);
}

od_status od_target_start_log(od_target *target, const char *name, const od_field *columns, size_t count,
                              od_error *error)
{
    od_database *db = target->db;
    od_target *log = od_arena_alloc(&db->arena, 1, sizeof *log);
    od_statement *insert = od_arena_alloc(&db->arena, 1, sizeof *insert);
    const od_field **fields = od_arena_alloc(&target->db->arena, count, sizeof(void *));
    if (!log || !insert || !fields)
        return od_no_memory(error);
    for (size_t i = 0; i < count; i++)
        fields[i] = &columns[i];
    OD_TRY(od_target_find_log(target, name, log, error));
    if (!log->exists)
        OD_TRY(db->backend->make_log(target, name, columns, count, error));
    while (log->exists && count > 1 && !od_target_column(log, columns[count - 1].name, false))
        count--;
    *insert = (od_statement){.verb = OD_INSERT, .target = log, .columns = fields, .count = count};
    return db->backend->start_rows(db, insert, error);
}

const char *od_target_qualify(const od_target *target, const char *name)
{
    return od_arena_printf(&target->db->arena, "%s.%s", od_database_quote(target->db, target->schema),
                           od_database_quote(target->db, name));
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

static const od_field *find_column(const od_target *target, const char *name, bool is_geometry)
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

const od_field *od_target_column(const od_target *target, const char *name, bool is_geometry)
{
    const od_field *field = find_column(target, name, is_geometry);
    if (field || !target->lower_names)
        return field;
    return find_column(target, od_lower_name(&target->db->arena, name), is_geometry);
}

/* Whether a column that only laundering has matched is another's: one of that name, or an earlier one. */
static bool is_taken(const od_target *target, const od_schema *schema, const od_column *column,
                     const od_field *field)
{
    for (size_t i = 0; i < schema->count && strcmp(schema->columns[i].name, column->name) != 0; i++)
        if (target->lower_names && strlen(schema->columns[i].name) == strlen(column->name) &&
            od_target_column(target, schema->columns[i].name, schema->columns[i].is_geometry) == field)
            return true;
    return od_schema_find(schema, field->name, column->is_geometry) >= 0;
}

const od_field *od_target_column_for(const od_target *target, const od_schema *schema,
                                     const od_column *column)
{
    const od_field *field = od_target_column(target, column->name, column->is_geometry);
    if (field && !od_name_equal(field->name, column->name) && is_taken(target, schema, column, field))
        return NULL;
    if (field || !column->is_geometry || od_schema_geometry_count(schema) > 1)
        return field;
    for (size_t i = 0; i < target->column_count; i++)
        if (target->columns[i].storage == OD_AS_GEOMETRY && !target->columns[i].is_generated)
            return &target->columns[i];
    return NULL;
}

bool od_target_is_span(const od_target *target, const char *name)
{
    const od_target own = {.db = target->db,
                           .lower_names = target->lower_names,
                           .columns = (od_field *)od_span_columns,
                           .column_count = OD_SPAN_COLUMNS};
    return target->keeps_history && od_target_column(&own, name, false);
}

const char *od_target_free_name(od_target *target, const char *usual, const od_field *columns, size_t count)
{
    const char *name = usual;
    for (size_t i = 0, tries = 0; i < count && !target->db->arena.failed;) {
        if (!od_name_equal(columns[i++].name, name))
            continue;
        name = od_arena_printf(&target->db->arena, "%s_%zu", usual, ++tries);
        i = 0;
    }
    return name;
}

/* PostgreSQL writes the year before 1 as 0001 BC. */
static od_value parse_moment(od_span text)
{
    od_value value;
    bool bc = text.size > 3 && memcmp(text.data + text.size - 3, " BC", 3) == 0;
    if (!od_moment_parse((od_span){text.data, text.size - (bc ? 3 : 0)}, &value))
        return od_bytes(OD_TEXT, text);
    if (bc)
        value.moment.year = (int16_t)(1 - value.moment.year);
    return value;
}

od_value od_field_parse(const od_field *column, od_span text)
{

    od_value value, as_text = od_bytes(OD_TEXT, text);
    switch (column->is_list ? OD_AS_TEXT : column->storage) {
    case OD_AS_BOOLEAN:
        return text.size == 1 && (*text.data == 't' || *text.data == 'f') ? od_integer(*text.data == 't')
                                                                          : as_text;
    case OD_AS_INTEGER:
        return od_number_parse(text, &value) ? value : as_text;
    case OD_AS_DECIMAL:
        return od_number_parse_exact(text, &value) ? value : as_text;
    case OD_AS_REAL:
        if (!od_number_parse(text, &value))
            return as_text;
        value = od_real(value.tag == OD_INTEGER ? (double)value.integer : value.real);
        return column->limit == 32 ? (od_value){.tag = OD_FLOAT32, .real = (float)value.real} : value;
    case OD_AS_DATE:
    case OD_AS_TIME:
    case OD_AS_DATETIME:
        return parse_moment(text);
    default:
        return as_text;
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

/* Each filter is a little wider than the pass's minimum, so that no rounding on the way can drop a wanted
 * row. */
#include <inttypes.h>
#include <math.h>

#include "source/internal.h"

enum { SECOND = 1000, DAY = 86400 * SECOND, LAST_YEAR = 9999 };

typedef enum dialect { NO_DIALECT, POSTGRESQL, SQLITE, OGR_SQL } dialect;

static dialect dialect_of(const od_handle *handle)
{
    /* Other drivers pass a filter on to a server, whose rules for names and types are not known here. */
    static const char *const filtered_by_ogr[] = {
        "ESRI Shapefile", "OpenFileGDB", "GeoJSON", "GeoJSONSeq", "CSV", "GML", "XLSX", "ODS"};
    if (handle->from_sql)
        return NO_DIALECT;
    if (od_handle_is(handle, "PostgreSQL"))
        return POSTGRESQL;
    if (od_handle_is(handle, "GPKG") || od_handle_is(handle, "SQLite"))
        return SQLITE;
    for (size_t i = 0; i < OD_COUNT(filtered_by_ogr); i++)
        if (od_handle_is(handle, filtered_by_ogr[i]))
            return OGR_SQL;
    return NO_DIALECT;
}

static const char *number_filter(od_arena *arena, dialect sql, const char *name, const od_column *column,
                                 const od_value *minimum)
{
    double real = minimum->tag == OD_INTEGER ? (double)minimum->integer : minimum->real;
    if (!(fabs(real) < 0x1p62) || column->subtype == OFSTBoolean)
        return NULL;
    /* Reals come through text, or are narrowed to Float32. */
    double slack = column->type != OFTReal ? 0 : column->subtype == OFSTFloat32 ? 1e-5 : 1e-13;
    int64_t whole = (minimum->tag == OD_INTEGER ? minimum->integer : (int64_t)floor(real)) -
                    (int64_t)(fabs(real) * slack) - 1;
    if (sql == OGR_SQL) /* where a NaN is neither below nor above */
        return od_arena_printf(arena, "%s IS NULL OR NOT (%s < %" PRId64 ")", name, name, whole);
    return od_arena_printf(arena, "%s IS NULL OR %s >= %" PRId64, name, name, whole);
}

static const char *moment_filter(od_arena *arena, dialect sql, const char *name, const od_value *minimum)
{
    od_moment from = od_moment_at(od_moment_instant(&minimum->moment) - (sql == SQLITE ? 2 * DAY : SECOND));
    if (sql == OGR_SQL || from.year < 2 || from.year > LAST_YEAR)
        return NULL;
    char text[OD_MOMENT_TEXT];
    od_moment_print(&from, true, sql == POSTGRESQL, text);
    /* The literal takes the column's type, which drops a zone or a time that it has no use for. The scan
     * takes -infinity for no stamp. */
    if (sql == POSTGRESQL)
        return od_arena_printf(arena, "%s IS NULL OR %s >= '%s' OR %s < '0001-01-02'", name, name, text,
                               name);
    /* A cell may hold anything. Only a well-formed ISO date sorts as text. */
    return od_arena_printf(arena,
                           "%s IS NULL OR %s >= '%s' OR date(%s) IS NULL OR "
                           "%s NOT GLOB '[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]*'",
                           name, name, text, name, name);
}

static const od_link *filtered_link(const od_feed *feed)
{
    const od_source *source = feed->source;
    size_t column = source->pass.filter_column;
    if (source->pass.minimum.tag == OD_NULL || source->schema.columns[column].is_geometry)
        return NULL;
    /* A value that stands for null is wanted, however low it is. */
    if (od_policy_rule(source->request.policy, source->schema.columns[column].name, true).null_values.count)
        return NULL;
    for (size_t i = 0; i < feed->input->links.count; i++)
        if (feed->input->links.items[i].column == column)
            return &feed->input->links.items[i];
    return NULL;
}

const char *od_pushdown_filter(od_feed *feed)
{
    const od_handle *handle = &feed->input->handle;
    const od_value *minimum = &feed->source->pass.minimum;
    const od_link *link = filtered_link(feed);
    dialect sql = link ? dialect_of(handle) : NO_DIALECT;
    if (sql == NO_DIALECT || (sql == OGR_SQL && strpbrk(link->own.name, "\"\\")))
        return NULL;
    if (link->kind == OD_LINK_FID && (sql == OGR_SQL || !*OGR_L_GetFIDColumn(handle->layer)))
        return NULL;

    od_buffer name = {0};
    od_put_quoted(&name, link->own.name, '"');
    OGRFieldType type = link->own.type;
    const char *filter = NULL;
    if (od_is_number(minimum) && (type == OFTInteger || type == OFTInteger64 || type == OFTReal))
        filter = number_filter(&feed->arena, sql, od_buffer_text(&name), &link->own, minimum);
    else if ((minimum->tag == OD_DATE || minimum->tag == OD_DATETIME) &&
             (type == OFTDate || type == OFTDateTime))
        filter = moment_filter(&feed->arena, sql, od_buffer_text(&name), minimum);
    bool failed = name.failed || feed->arena.failed;
    od_buffer_free(&name);
    return failed ? NULL : filter;
}

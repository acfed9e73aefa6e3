/* GDAL's PostgreSQL driver fetches every column, ignored or not, so a pass over keys has a query of its own.
 */
#include "base/field.h"
#include "source/internal.h"

/* GDAL names a layer "table" in the current schema, and "schema.table" elsewhere. */
static void put_table(od_buffer *sql, const char *layer, od_arena *arena)
{
    const char *dot = strchr(layer, '.');
    if (dot) {
        od_put_quoted(sql, od_arena_printf(arena, "%.*s", (int)(dot - layer), layer), '"');
        od_put_byte(sql, '.');
    }
    od_put_quoted(sql, dot ? dot + 1 : layer, '"');
}

/* GDAL reads some dates as null, so only these prove that a row is not blank. */
static bool is_witness(const od_link *link)
{
    OGRFieldType type = link->own.type;
    return link->kind == OD_LINK_GEOMETRY ||
           (link->kind == OD_LINK_FIELD &&
            (type == OFTString || type == OFTInteger || type == OFTInteger64 || type == OFTReal));
}

static void put_query(od_buffer *sql, od_feed *feed, const char *filter)
{
    OGRLayerH layer = feed->input->handle.layer;
    const char *where = feed->source->opener.policy.source.where;
    od_put_text(sql, "SELECT ");
    od_put_quoted(sql, OGR_L_GetFIDColumn(layer), '"');
    od_put_text(sql, "::int8 AS number, (false");
    for (size_t i = 0; i < feed->lazy.count; i++) {
        if (!is_witness(&feed->lazy.items[i]))
            continue;
        od_put_text(sql, " OR ");
        od_put_quoted(sql, feed->lazy.items[i].own.name, '"');
        od_put_text(sql, " IS NOT NULL");
    }
    od_put_text(sql, ")::int AS content");
    for (size_t i = 0; i < feed->eager.count; i++) {
        od_put_text(sql, ", ");
        od_put_quoted(sql, feed->eager.items[i].own.name, '"');
        od_buffer_printf(sql, " AS c%zu", i);
    }
    od_put_text(sql, " FROM ");
    put_table(sql, OGR_L_GetName(layer), &feed->arena);
    od_buffer_printf(sql, " WHERE (%s\n) AND (%s)", where ? where : "true", filter ? filter : "true");
}

/* GDAL finds the types of a result and of a table in different ways. */
static bool has_same_types(const od_feed *feed, OGRLayerH result)
{
    OGRFeatureDefnH layout = OGR_L_GetLayerDefn(result);
    if ((size_t)OGR_FD_GetFieldCount(layout) != OD_KEYS_QUERY_FIRST + feed->eager.count)
        return false;
    for (size_t i = 0; i < feed->eager.count; i++) {
        const od_link *link = &feed->eager.items[i];
        od_column got = od_column_of_field(OGR_FD_GetFieldDefn(layout, OD_KEYS_QUERY_FIRST + (int)i));
        if (link->kind != OD_LINK_FID && (got.type != link->own.type || got.subtype != link->own.subtype))
            return false;
    }
    return true;
}

OGRLayerH od_postgres_keys_query(od_feed *feed, const char *filter)
{
    const od_handle *handle = &feed->input->handle;
    bool possible = feed->source->fast && feed->source->pass.eager_only && feed->lazy.count &&
                    od_handle_is(handle, "PostgreSQL") && !handle->from_sql &&
                    *OGR_L_GetFIDColumn(handle->layer);
    for (size_t i = 0; i < feed->eager.count; i++)
        possible = possible && feed->eager.items[i].kind != OD_LINK_GEOMETRY;
    if (!possible)
        return NULL;

    od_buffer sql = {0};
    put_query(&sql, feed, filter);
    od_gdal_errors catcher;
    od_gdal_errors_begin(&catcher, NULL, "");
    OGR_L_ResetReading(handle->layer);
    OGRLayerH result =
        sql.failed ? NULL : GDALDatasetExecuteSQL(handle->dataset, od_buffer_text(&sql), NULL, NULL);
    if (result && (catcher.failed || !has_same_types(feed, result))) {
        GDALDatasetReleaseResultSet(handle->dataset, result);
        result = NULL;
    }
    od_gdal_errors_end(&catcher, OGRDELTA_OK, NULL);
    od_buffer_free(&sql);
    for (size_t i = 0; result && i < feed->eager.count; i++)
        feed->eager.items[i].index = OD_KEYS_QUERY_FIRST + (int)i;
    return result;
}

#include "source/read/row_filter.h"

#include <ogr_api.h>

#include "base/field.h"
#include "tabular/header.h"

const char *od_row_condition(od_feed *feed)
{
    const char *where = feed->source->opener.policy.source.where, *window = od_pushdown_filter(feed);
    feed->input->filtered = window != NULL;
    return where && window ? od_arena_printf(&feed->arena, "(%s\n) AND (%s)", where, window)
           : where         ? where
                           : window;
}

od_status od_row_filter_open(od_row_filter *filter, od_feed *feed, const char *condition, od_error *error)
{
    const od_policy *policy = &feed->source->opener.policy;
    const od_links *links = &feed->input->links;
    if (!condition)
        return OGRDELTA_OK;
    filter->values = od_arena_alloc(&filter->arena, feed->source->schema.count, sizeof *filter->values);
    filter->links.items = od_arena_alloc(&filter->arena, links->count, sizeof(od_link));
    OD_TRY(od_arena_check(&filter->arena, error));
    od_gdal_errors catcher;
    od_gdal_errors_begin(&catcher, NULL, feed->input->part->label);
    OGRFeatureDefnH fields = OGR_FD_Create("rows");
    for (const od_link *link = links->items; link < links->items + links->count; link++) {
        if (link->kind == OD_LINK_FIELD) {
            OGRFieldDefnH field = od_field_of_column(&link->own);
            OGR_FD_AddFieldDefn(fields, field);
            OGR_Fld_Destroy(field);
        }
        if (link->kind == OD_LINK_FIELD ||
            (link->own.is_geometry && !link->index && od_query_mentions(policy, "OGR_GEOM")))
            filter->links.items[filter->links.count++] = *link;
    }
    filter->feature = OGR_F_Create(fields); /* which owns them */
    filter->where = od_where_new(fields, condition);
    return od_gdal_errors_end(&catcher,
                              filter->where
                                  ? OGRDELTA_OK
                                  : od_fail(error, "source.where fails on %s: %s", catcher.label,
                                            od_gdal_errors_reason(&catcher, "it is no condition in OGR SQL")),
                              error);
}

void od_row_filter_close(od_row_filter *filter)
{
    od_where_free(filter->where);
    OGR_F_Destroy(filter->feature);
    od_buffer_free(&filter->scratch);
    od_arena_free(&filter->arena);
}

od_status od_row_filter_add(od_row_filter *filter, od_cursor *cursor, od_raw_row row, od_error *error)
{
    if (!filter->where)
        return od_cursor_add(cursor, row, error);
    cursor->row = row;
    cursor->values = filter->values;
    OD_TRY(cursor->feed->reader->read(cursor, &filter->links, error));
    od_gdal_errors catcher;
    od_gdal_errors_begin(&catcher, NULL, cursor->feed->input->part->label);
    CPLPushErrorHandler(CPLQuietErrorHandler); /* of a value that its field cannot hold */
    for (const od_link *link = filter->links.items; link < filter->links.items + filter->links.count;
         link++) {
        const od_value *value = &filter->values[link->column];
        OGRGeometryH geometry = NULL;
        if (value->tag == OD_GEOMETRY)
            (void)OGR_G_CreateFromWkbEx(value->bytes.data, NULL, &geometry, value->bytes.size);
        if (link->own.is_geometry) {
            (void)OGR_F_SetGeometryDirectly(filter->feature, geometry);
        } else {
            OGR_F_UnsetField(filter->feature, link->index);
            od_field_set(filter->feature, link->index, &link->own, value, &filter->scratch);
        }
    }
    CPLPopErrorHandler();
    OGR_F_SetFID(filter->feature, row.fid);
    bool passes = od_where_holds(filter->where, filter->feature);
    OD_TRY(od_gdal_errors_end(&catcher, od_buffer_check(&filter->scratch, error), error));
    /* What is wrong with it may be what the filter would have seen. */
    return passes || cursor->row.fault != row.fault ? od_cursor_add(cursor, row, error) : OGRDELTA_OK;
}

/* Values out of single OGR features. */
#include "base/field.h"
#include "base/sort.h"
#include "source/internal.h"

/* KML has a ring as a geometry of its own, which WKB has not. It becomes a line, also inside a collection. */
static bool has_ring(OGRGeometryH geometry)
{
    OGRwkbGeometryType type = wkbFlatten(OGR_G_GetGeometryType(geometry));
    for (int i = 0; (type == wkbGeometryCollection || type == wkbMultiLineString) &&
                    i < OGR_G_GetGeometryCount(geometry);
         i++)
        if (has_ring(OGR_G_GetGeometryRef(geometry, i)))
            return true;
    return type == wkbLineString && EQUAL(OGR_G_GetGeometryName(geometry), "LINEARRING");
}

static OGRGeometryH with_lines_for_rings(OGRGeometryH geometry)
{
    OGRwkbGeometryType type = OGR_G_GetGeometryType(geometry);
    if (!has_ring(geometry))
        return OGR_G_Clone(geometry);
    if (wkbFlatten(type) == wkbLineString)
        return OGR_G_ForceToLineString(OGR_G_Clone(geometry));
    OGRGeometryH copy = OGR_G_CreateGeometry(type);
    for (int i = 0; i < OGR_G_GetGeometryCount(geometry); i++)
        (void)OGR_G_AddGeometryDirectly(copy, with_lines_for_rings(OGR_G_GetGeometryRef(geometry, i)));
    return copy;
}

static od_status get_geometry(od_cursor *cursor, OGRGeometryH geometry, od_value *value, od_error *error)
{
    OGRwkbGeometryType type = OGR_G_GetGeometryType(geometry);
    if (type <= wkbGeometryCollection || wkbFlatten(type) <= wkbPolygon)
        return od_geometry_get(geometry, cursor->arena, value, error);
    /* GDAL warns as it writes a part that has fewer axes than its whole. */
    od_gdal_errors catcher;
    od_gdal_errors_begin(&catcher, &cursor->source->opener.warnings, cursor->feed->input->part->label);
    return od_gdal_errors_end(&catcher, od_geometry_get(geometry, cursor->arena, value, error), error);
}

od_status od_feature_read(od_cursor *cursor, OGRFeatureH feature, const od_link *link, od_error *error)
{
    od_value *value = &cursor->values[link->column];
    if (link->is_dictionary)
        return od_cursor_blame(
            cursor, link,
            od_fail(error, "GDAL gives only the indexes of this dictionary column. " OD_READ_DIRECTLY),
            error);
    if (link->kind != OD_LINK_GEOMETRY) {
        *value = link->kind == OD_LINK_FID ? od_integer(cursor->row.fid)
                                           : od_field_get(feature, link->index, &link->own, cursor->arena);
        return OGRDELTA_OK;
    }
    OGRGeometryH geometry = OGR_F_GetGeomFieldRef(feature, link->index);
    value->tag = OD_NULL;
    if (!geometry)
        return od_csv_check_geometry(cursor, error);
    OGRGeometryH copy = has_ring(geometry) ? with_lines_for_rings(geometry) : NULL;
    od_status status = get_geometry(cursor, copy ? copy : geometry, value, error);
    OGR_G_DestroyGeometry(copy);
    return status == OGRDELTA_OK ? status : od_cursor_reject(cursor, link, status, error);
}

/* A cursor's rows rise, so going forward reads the layer once at most. */
static OGRFeatureH fetch(const od_cursor *cursor, od_fallback *fallback, od_gdal_errors *catcher)
{
    if (!cursor->feed->ask_in_order)
        return OGR_L_GetFeature(fallback->handle.layer, cursor->row.fid);
    for (;;) {
        catcher->suspect = catcher->failed;
        OGRFeatureH feature = OGR_L_GetNextFeature(fallback->handle.layer);
        if (!feature || fallback->position++ == cursor->row.order)
            return feature;
        OGR_F_Destroy(feature);
    }
}

static bool has_row(const od_fallback *fallback, const od_raw_row *row)
{
    return fallback->feature && fallback->order == row->order;
}

od_status od_cursor_ask(od_cursor *cursor, const od_link *link, od_error *error)
{
    const od_input *input = cursor->feed->input;
    od_fallback *fallback = &cursor->fallbacks[cursor->filled && !has_row(cursor->fallbacks, &cursor->row)];
    if (!fallback->handle.dataset) {
        OD_TRY(od_input_open(cursor->source, input, &fallback->handle, error));
        if (cursor->feed->selects)
            OGR_L_SetAttributeFilter(fallback->handle.layer, NULL);
    }
    if (!has_row(fallback, &cursor->row)) {
        od_gdal_errors catcher;
        od_gdal_errors_begin(&catcher, &cursor->source->opener.warnings, input->part->label);
        OGR_F_Destroy(fallback->feature);
        fallback->feature = fetch(cursor, fallback, &catcher);
        fallback->order = cursor->row.order;
        od_status status = fallback->feature
                               ? od_feature_check_geometry(cursor, fallback->feature, &catcher, error)
                               : OGRDELTA_OK;
        if (status == OGRDELTA_OK && (!fallback->feature || catcher.failed))
            status =
                od_cursor_refuse(cursor, catcher.suspect ? catcher.message : "GDAL does not find it", error);
        OD_TRY(od_gdal_errors_end(&catcher, status, error));
    }
    return od_feature_read(cursor, fallback->feature, link, error);
}

od_status od_feature_check_geometry(od_cursor *cursor, OGRFeatureH feature, od_gdal_errors *catcher,
                                    od_error *error)
{
    bool lost = false;
    if (!catcher->suspect || (catcher->failed && !catcher->bad_geometry))
        return OGRDELTA_OK;
    for (int i = 0; i < OGR_F_GetGeomFieldCount(feature); i++)
        lost |= !OGR_F_GetGeomFieldRef(feature, i);
    catcher->suspect = catcher->failed = catcher->failed && !lost;
    if (!lost)
        return OGRDELTA_OK;
    return od_cursor_reject(cursor, NULL, od_fail(error, "it cannot be read: %s", catcher->message), error);
}

od_status od_feed_select(od_feed *feed, od_error *error)
{
    od_input *input = feed->input;
    OGRLayerH layer = input->handle.layer;
    feed->selects = feed->source->opener.policy.source.where != NULL;
    if (feed->selects) {
        OD_TRY(od_handle_filter(&feed->source->opener, input->part, &input->handle, NULL, error));
        for (OGRFeatureH feature; (feature = OGR_L_GetNextFeature(layer)); OGR_F_Destroy(feature))
            od_put(&feed->selected, &(int64_t){OGR_F_GetFID(feature)}, sizeof(int64_t));
        od_sort(feed->selected.data, OD_ITEM_COUNT(&feed->selected, int64_t), sizeof(int64_t), 0, NULL);
        OGR_L_SetAttributeFilter(layer, NULL);
    }
    OGR_L_ResetReading(layer);
    return od_buffer_check(&feed->selected, error);
}

od_status od_feature_walk_column(void *context, size_t column, od_survey_sink *sink, void *sink_context,
                                 od_error *error)
{
    const od_feed *feed = context;
    const od_links *links = &feed->input->links;
    const od_link *link = links->items;
    while (link < links->items + links->count - 1 && link->column != column)
        link++;
    od_handle handle;
    OD_TRY(od_input_open(feed->source, feed->input, &handle, error));
    od_gdal_errors catcher;
    od_gdal_errors_begin(&catcher, NULL, feed->input->part->label);
    OGR_L_ResetReading(handle.layer);
    OGRFeatureH feature;
    for (bool more = true; more && !catcher.failed && (feature = OGR_L_GetNextFeature(handle.layer));) {
        const char *text = OGR_F_GetFieldAsString(feature, link->index);
        more = !*text || sink(sink_context, od_span_of(text));
        OGR_F_Destroy(feature);
    }
    od_handle_close(&handle);
    return od_gdal_errors_end(&catcher, OGRDELTA_OK, error);
}

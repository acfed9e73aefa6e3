#include "feed/changes.h"

#include <cpl_error.h>

od_status od_feed_table(ogrdelta_delta *delta, int layer, const ogrdelta_table **table, od_error *error)
{
    ogrdelta_table *found = NULL;
    if (ogrdelta_table_name(delta, layer))
        OD_TRY(ogrdelta_table_get(delta, ogrdelta_table_name(delta, layer), &found, error));
    *table = found;
    if (found && found->of.view != OD_VIEW_DELTA)
        return od_fail_as(error, OGRDELTA_USAGE,
                          "events and tiles come from a delta, not from an audit or a history");
    return OGRDELTA_OK;
}

od_status od_feed_walk(const ogrdelta_table *table, od_feed_visitor *visit, void *context, od_error *error)
{
    od_status status;
    od_table_reader reader;
    OD_GOTO(od_table_reader_open(table, &reader, error));
    for (size_t row = 0; row < table->count; row++) {
        od_kind kind = od_ref_kind(table->refs[row]);
        od_feed_change change = {&reader, row, kind == OGRDELTA_INSERTED ? NULL : &reader.change.before,
                                 kind == OGRDELTA_DELETED ? NULL : &reader.change.now};
        if (kind == OGRDELTA_UNCHANGED)
            continue;
        OD_GOTO(od_table_read(&reader, row, error));
        if (change.before && change.after)
            OD_GOTO(od_decode(&reader.judge.decoder, &reader.change.before, error));
        OD_GOTO(visit(context, &change, error));
    }
cleanup:
    od_table_reader_close(&reader);
    return status;
}

/* Decoding has moved a geometry that was stored in another CRS to that of the delta. */
const char *od_feed_crs(const od_feed_change *change, const od_side *side, size_t column)
{
    const od_layouts *layouts = &change->reader->table->of.changeset->layouts;
    const od_layout *layout = od_layout_of(layouts, side->version.layout);
    const od_definition *current = &od_current_layout(layouts)->definition;
    for (size_t i = 0; i < current->shape_count; i++)
        if (layout->binding.slots[current->column_count + i] == (int)column && current->shapes[i].crs)
            return current->shapes[i].crs;
    return layout->schema.columns[column].crs;
}

od_status od_feed_geometry(od_span wkb, double degrees, OGRGeometryH *geometry, bool *had_arcs,
                           od_error *error)
{
    *geometry = NULL;
    CPLPushErrorHandler(CPLQuietErrorHandler);
    bool curved = OGR_G_CreateFromWkbEx(wkb.data, NULL, geometry, wkb.size) == OGRERR_NONE &&
                  OGR_G_HasCurveGeometry(*geometry, FALSE);
    if (curved) {
        OGRGeometryH whole = *geometry;
        *geometry = OGR_G_GetLinearGeometry(whole, degrees, NULL);
        OGR_G_DestroyGeometry(whole);
    }
    CPLPopErrorHandler();
    if (had_arcs)
        *had_arcs = curved;
    return *geometry ? OGRDELTA_OK : od_fail(error, "GDAL cannot build the geometry of a changed feature");
}

od_status od_feed_emit(ogrdelta_line_func emit, void *data, od_buffer *line, od_error *error)
{
    od_put_byte(line, '\n');
    const char *text = od_buffer_text(line);
    OD_TRY(od_buffer_check(line, error));
    line->size = 0;
    return emit(text, data) ? OGRDELTA_OK
                            : od_fail_as(error, OGRDELTA_CANCELLED, "interrupted; nothing was changed");
}

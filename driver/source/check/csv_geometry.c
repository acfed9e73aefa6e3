/* Older releases of GDAL read WKT that they cannot parse as a null, without a word. So when a CSV file turns
 * out to have a null geometry, it is read once more, with the text beside each geometry. */
#include "source/internal.h"

/* GDAL names a geometry after the column of text that it is made from. */
static int text_behind(OGRFeatureDefnH layout, int geometry)
{
    const char *name = OGR_GFld_GetNameRef(OGR_FD_GetGeomFieldDefn(layout, geometry));
    return OGR_FD_GetFieldIndex(layout, !*name ? "WKT" : STARTS_WITH(name, "geom_") ? name + 5 : name);
}

static od_status check_row(const od_feed *feed, OGRFeatureH feature, od_error *error)
{
    for (int i = 0; i < OGR_F_GetGeomFieldCount(feature); i++) {
        int index = OGR_F_GetGeomFieldRef(feature, i) ? -1 : text_behind(OGR_F_GetDefnRef(feature), i);
        od_value text = od_text(index < 0 ? "" : OGR_F_GetFieldAsString(feature, index));
        if (od_trim(text.bytes).size)
            return od_fail(error, "%s: %s is no geometry; correct it, or leave the cell empty",
                           od_source_location(feed->source, (uint32_t)(feed->input - feed->source->inputs),
                                              OGR_F_GetFID(feature) + feed->input->row_offset)
                               .text,
                           od_value_show(&text).text);
    }
    return OGRDELTA_OK;
}

static od_status check_rows(const od_feed *feed, od_error *error)
{
    od_status status;
    od_arena scratch = {0};
    od_handle handle = {0};
    od_opener opener = {.policy = feed->source->opener.policy, .warnings.lock = OD_MUTEX_INIT};
    const od_strings *given = &feed->source->opener.policy.source.open_options;
    opener.policy.source.open_options = (od_strings){0};
    od_strings_add(&opener.policy.source.open_options, &scratch, "KEEP_GEOM_COLUMNS=YES");
    for (size_t i = 0; i < given->count; i++)
        if (!STARTS_WITH_CI(given->items[i], "KEEP_GEOM_COLUMNS="))
            od_strings_add(&opener.policy.source.open_options, &scratch, given->items[i]);
    OD_GOTO(od_arena_check(&scratch, error));
    OD_GOTO(od_handle_open(&opener, feed->input->part, &handle, error));
    OD_GOTO(od_handle_filter(&opener, feed->input->part, &handle, NULL, error));
    for (OGRFeatureH feature; status == OGRDELTA_OK && (feature = OGR_L_GetNextFeature(handle.layer));) {
        status = check_row(feed, feature, error);
        OGR_F_Destroy(feature);
    }
cleanup:
    od_handle_close(&handle);
    od_arena_free(&scratch);
    return status;
}

od_status od_csv_check_geometry(const od_feed *feed, od_error *error)
{
    if (!atomic_load(&feed->input->text_unchecked) || !atomic_exchange(&feed->input->text_unchecked, false))
        return OGRDELTA_OK;
    od_gdal_errors catcher;
    od_gdal_errors_begin(&catcher, NULL, feed->input->part->label);
    od_status status = od_gdal_errors_end(&catcher, check_rows(feed, error), error);
    atomic_store(&feed->input->text_unchecked, status != OGRDELTA_OK);
    return status;
}

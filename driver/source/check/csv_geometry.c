/* Older releases of GDAL read WKT that they cannot parse as a null, without a word. So when a CSV file turns
 * out to have a null geometry, it is read once more, with the text beside each geometry. */
#include <stdlib.h>

#include "base/sort.h"
#include "source/internal.h"

/* A row whose text is no geometry. */
typedef struct unparsed {
    int64_t fid;
    od_value_text shown;
} unparsed;

/* GDAL names a geometry after the column of text that it is made from. */
static int text_behind(OGRFeatureDefnH layout, int geometry)
{
    const char *name = OGR_GFld_GetNameRef(OGR_FD_GetGeomFieldDefn(layout, geometry));
    return OGR_FD_GetFieldIndex(layout, !*name ? "WKT" : STARTS_WITH(name, "geom_") ? name + 5 : name);
}

static void check_row(OGRFeatureH feature, od_buffer *found)
{
    for (int i = 0; i < OGR_F_GetGeomFieldCount(feature); i++) {
        int index = OGR_F_GetGeomFieldRef(feature, i) ? -1 : text_behind(OGR_F_GetDefnRef(feature), i);
        od_value text = od_text(index < 0 ? "" : OGR_F_GetFieldAsString(feature, index));
        if (od_trim(text.bytes).size)
            od_put(found, &(unparsed){OGR_F_GetFID(feature), od_value_show(&text)}, sizeof(unparsed));
    }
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
    for (OGRFeatureH feature; (feature = OGR_L_GetNextFeature(handle.layer)); OGR_F_Destroy(feature))
        check_row(feature, &feed->input->unparsed);
    status = od_buffer_check(&feed->input->unparsed, error);
cleanup:
    od_handle_close(&handle);
    od_arena_free(&scratch);

    return status;
}

static int by_fid(const void *a, const void *b)
{
    return OD_ORDER(*(const int64_t *)a, *(const int64_t *)b);
}

od_status od_csv_check_geometry(od_cursor *cursor, od_error *error)
{
    od_input *input = cursor->feed->input;
    if (!input->hides_bad_text)
        return OGRDELTA_OK;
    od_status status = OGRDELTA_OK;
    od_lock(&cursor->source->lock);
    if (!input->knows_unparsed) {
        od_gdal_errors catcher;
        od_gdal_errors_begin(&catcher, NULL, input->part->label);
        status = od_gdal_errors_end(&catcher, check_rows(cursor->feed, error), error);
        input->knows_unparsed = status == OGRDELTA_OK;
    }
    od_span rows = od_buffer_span(&input->unparsed);
    od_unlock(&cursor->source->lock);
    OD_TRY(status);
    const unparsed *row =
        rows.size ? bsearch(&cursor->row.fid, rows.data, rows.size / sizeof *row, sizeof *row, by_fid) : NULL;
    if (row)
        status = od_fail(error, "%s is no geometry; correct it, or leave the cell empty", row->shown.text);
    return od_cursor_reject(cursor, NULL, status, error);
}

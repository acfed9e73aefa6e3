/* One shard's part of the output. It is written as ogr2ogr would write it, from the library's public dataset.
 */
#include <gdal_utils.h>

#include "base/gdal_errors.h"
#include "run/prepared.h"
#include "shard/plan.h"

static od_status load(od_stage *stage, size_t shard, od_error *error)
{
    od_status status;
    od_changes *changes = &stage->delta->findings.changes;
    od_prepared prepared = {0};
    od_sink sink = {.changes = changes};
    OD_GOTO(od_changes_init(changes, error));
    OD_GOTO(od_prepared_open(od_stage_prepared(stage, shard), (int64_t)shard, &prepared, error));
    sink.tally = prepared.tally;
    for (uint64_t order = 0;; order++) {
        od_change change;
        bool found = false;
        OD_GOTO(od_prepared_next(&prepared, &change, &found, error));
        if (!found)
            break;
        OD_GOTO(od_sink_hold(&sink, &change, (od_ticket){.order = order}, error));
    }
    OD_GOTO(od_sink_flush(&sink, error));
    od_changes_finish(changes);
    status = od_delta_describe(stage->delta, error);
cleanup:
    od_sink_free(&sink);
    od_prepared_close(&prepared);
    return status;
}

static bool translate(ogrdelta_delta *delta, const char *path, const char *format)
{
    char *words[] = {"-f", (char *)format, "-nomd", NULL};
    GDALVectorTranslateOptions *options = GDALVectorTranslateOptionsNew(words, NULL);
    GDALDatasetH source = options ? ogrdelta_dataset(delta) : NULL;
    GDALDatasetH written = source ? GDALVectorTranslate(path, NULL, 1, &source, options, NULL) : NULL;
    if (written)
        GDALClose(written);
    if (source)
        GDALClose(source);
    GDALVectorTranslateOptionsFree(options);
    return written != NULL;
}

/* GDAL's writers can meet a full disk without a word, and a header may promise rows that are not there. */
static int64_t count_rows(const char *path, const char *format)
{
    GDALDatasetH dataset = GDALOpenEx(path, GDAL_OF_VECTOR, (const char *[]){format, NULL}, NULL, NULL);
    OGRLayerH layer = dataset ? GDALDatasetGetLayer(dataset, 0) : NULL;
    int64_t rows = layer ? 0 : -1;
    for (OGRFeatureH feature; layer && (feature = OGR_L_GetNextFeature(layer)) != NULL; rows++)
        OGR_F_Destroy(feature);
    if (dataset)
        GDALClose(dataset);
    return rows;
}

static od_status write_part(ogrdelta_delta *delta, const char *path, const char *format, od_error *error)
{
    od_status status = OGRDELTA_OK;
    od_gdal_errors catcher;
    if (!GDALGetDriverByName(format))
        return od_fail(error, "a worker's GDAL has no %s driver. Install it, or choose another format",
                       format);
    od_gdal_errors_begin(&catcher, NULL, path);
    if (!translate(delta, path, format) || catcher.failed)
        status = od_fail(error, "writing %s failed: %s", path,
                         od_gdal_errors_reason(&catcher, "GDAL gave no reason"));
    else if (count_rows(path, format) != (int64_t)delta->findings.changes.count)
        status = od_fail(error, "%s did not get all of its %s rows. The disk may be full", path,
                         od_grouped(delta->findings.changes.count).text);
    return od_gdal_errors_end(&catcher, status, error);
}

ogrdelta_status ogrdelta_cluster_write(ogrdelta_bytes plan, size_t shard, const char *path,
                                       const char *format, ogrdelta_error *error)
{
    od_status status;
    od_stage stage = {0};
    OD_GOTO(od_stage_join(&stage, plan, shard, error));
    OD_GOTO(load(&stage, shard, error));
    status = write_part(stage.delta, path, format, error);
cleanup:
    od_stage_leave(&stage);
    return status;
}

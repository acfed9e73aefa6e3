/* One shard's part of the output. It is written as ogr2ogr would write it, from the library's public dataset.
 */
#include <gdal_utils.h>

#include "base/gdal_errors.h"
#include "cluster/plan.h"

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
    ogrdelta_table *table = NULL;
    OD_TRY(ogrdelta_table_get(delta, ogrdelta_table_name(delta, 0), &table, error));
    int64_t rows = ogrdelta_table_rows(table);
    if (!GDALGetDriverByName(format))
        return od_fail(error, "a worker's GDAL has no %s driver. Install it, or choose another format",
                       format);
    od_gdal_errors_begin(&catcher, NULL, path);
    if (!translate(delta, path, format) || catcher.failed)
        status = od_fail(error, "writing %s failed: %s", path,
                         od_gdal_errors_reason(&catcher, "GDAL gave no reason"));
    else if (count_rows(path, format) != rows)
        status = od_fail(error, "%s did not get all of its %s rows. The disk may be full", path,
                         od_grouped((uint64_t)rows).text);
    return od_gdal_errors_end(&catcher, status, error);
}

ogrdelta_status ogrdelta_cluster_write(ogrdelta_bytes plan, size_t shard, const char *path,
                                       const char *format, ogrdelta_error *error)
{
    od_status status;
    od_stage stage = {0};
    ogrdelta_delta *delta = NULL;
    OD_GOTO(od_stage_join(&stage, plan, shard, error));
    OD_GOTO(od_stage_load(&stage, shard, &delta, error));
    status = write_part(delta, path, format, error);
cleanup:
    ogrdelta_close(delta);
    od_stage_leave(&stage);
    return status;
}

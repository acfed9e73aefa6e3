/* Reads an output again. GDAL's writers can drop rows, or meet a full disk, without a word. */
#include <cpl_vsi.h>

#include "export/verdict.h"

static bool is_kind(const char *text)
{
    for (ogrdelta_kind kind = OGRDELTA_INSERTED; ogrdelta_kind_name(kind); kind++)
        if (strcmp(text, ogrdelta_kind_name(kind)) == 0)
            return true;
    return false;
}

/* A file's header may promise rows that a full disk cut off, so its rows are read. */
static int64_t count_by_reading(OGRLayerH layer, int kind_field, GDALProgressFunc progress, void *data)
{
    int64_t rows = 0;
    for (OGRFeatureH feature; progress(1, NULL, data) && (feature = OGR_L_GetNextFeature(layer)) != NULL;) {
        rows += kind_field < 0 || is_kind(OGR_F_GetFieldAsString(feature, kind_field));
        OGR_F_Destroy(feature);
    }
    return rows;
}

/* GDAL cannot open a dump. It is whole if it ends its transaction, and then it has every row. */
static bool dump_is_whole(const char *output)
{
    char tail[16] = "";
    VSIStatBufL file;
    VSILFILE *dump = VSIStatL(output, &file) == 0 && file.st_size >= 15 ? VSIFOpenL(output, "rb") : NULL;
    if (!dump)
        return false;
    bool whole = VSIFSeekL(dump, (vsi_l_offset)file.st_size - 15, SEEK_SET) == 0 &&
                 VSIFReadL(tail, 15, 1, dump) == 1 && strstr(tail, "COMMIT;");
    return VSIFCloseL(dump) == 0 && whole;
}

od_written od_read_back(const char *output, const char *driver, const char *layer_name,
                        GDALProgressFunc progress, void *progress_data)
{
    if (driver && EQUAL(driver, "PGDump"))
        return (od_written){.opens = dump_is_whole(output), .has_kind = true, .rows = -1};
    od_written found = {0};
    const char *const drivers[] = {driver, NULL}, *const options[] = {"@WRITE_GFS=NO", "@HEADERS=YES", NULL};
    bool csv = driver && EQUAL(driver, "CSV");
    CPLPushErrorHandler(CPLQuietErrorHandler);
    GDALDatasetH dataset = GDALOpenEx(output, GDAL_OF_VECTOR, csv ? drivers : NULL,
                                      csv ? options + 1 : (const char *[]){options[0], NULL}, NULL);
    OGRLayerH layer = dataset ? GDALDatasetGetLayerByName(dataset, layer_name) : NULL;
    bool in_database = dataset && GDALDatasetTestCapability(dataset, ODsCTransactions);
    if (dataset && !layer && !in_database && GDALDatasetGetLayerCount(dataset) == 1)
        layer = GDALDatasetGetLayer(dataset, 0);
    CPLErrorReset();
    if (layer) {
        int kind_field = OGR_FD_GetFieldIndex(OGR_L_GetLayerDefn(layer), "delta_kind");
        found.rows = in_database ? OGR_L_GetFeatureCount(layer, TRUE)
                                 : count_by_reading(layer, kind_field, progress, progress_data);
        found.has_kind = kind_field >= 0;
        found.opens = CPLGetLastErrorType() < CE_Failure;
    }
    if (dataset)
        GDALClose(dataset);
    CPLPopErrorHandler();
    return found;
}

/* The benchmark's unit of time: reads every feature of a dataset's first layer, or of all, and prints their
 * number. */
#include <gdal.h>
#include <ogr_api.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    if (argc != 2 && (argc != 3 || !EQUAL(argv[2], "-all"))) {
        (void)fputs("usage: plain_read DATASET [-all]\n", stderr);
        return 2;
    }
    GDALAllRegister();
    GDALDatasetH dataset = GDALOpenEx(argv[1], GDAL_OF_VECTOR | GDAL_OF_VERBOSE_ERROR, NULL, NULL, NULL);
    if (!dataset || !GDALDatasetGetLayer(dataset, 0))
        return 1;
    long long count = 0;
    for (int i = 0; i < (argc == 3 ? GDALDatasetGetLayerCount(dataset) : 1); i++) {
        OGRLayerH layer = GDALDatasetGetLayer(dataset, i);
        for (OGRFeatureH feature; (feature = OGR_L_GetNextFeature(layer)) != NULL; count++)
            OGR_F_Destroy(feature);
    }
    GDALClose(dataset);
    printf("%lld\n", count);
    return CPLGetLastErrorType() >= CE_Failure;
}

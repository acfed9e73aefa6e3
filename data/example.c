/* Prints the kind and the first field of each pending change, and then commits the delta.
 *
 *     cc example.c $(pkg-config --cflags --libs ogrdelta) -o example
 *     ./example policy.yaml */
#include <inttypes.h>
#include <ogrdelta.h>
#include <stdio.h>

/* Returns whether every change was read and written. */
static int print_changes(ogrdelta_delta *delta)
{
    GDALDatasetH dataset = ogrdelta_dataset(delta);
    if (!dataset)
        return 0;
    OGRLayerH layer = GDALDatasetGetLayer(dataset, 0);
    int kind = OGR_FD_GetFieldIndex(OGR_L_GetLayerDefn(layer), "delta_kind");
    GIntBig left = OGR_L_GetFeatureCount(layer, TRUE);
    for (OGRFeatureH feature; (feature = OGR_L_GetNextFeature(layer)) != NULL; left--) {
        printf("%s ", OGR_F_GetFieldAsString(feature, kind));
        printf("%s\n", OGR_F_GetFieldAsString(feature, 0));
        OGR_F_Destroy(feature);
    }
    GDALClose(dataset);
    return left == 0 && fflush(stdout) == 0 && !ferror(stdout);
}

int main(int argc, char **argv)
{
    ogrdelta_error error = {OGRDELTA_FAILED, "not all changes were printed, so nothing is committed"};
    ogrdelta_delta *delta = NULL;
    int64_t run = 0;
    if (argc != 2) {
        (void)fprintf(stderr, "Usage: %s POLICY\n", argv[0]);
        return 2;
    }
    GDALAllRegister();
    int done = ogrdelta_open(argv[1], NULL, NULL, NULL, &delta, &error) == OGRDELTA_OK &&
               print_changes(delta) && ogrdelta_commit(delta, &run, &error) == OGRDELTA_OK;
    if (!done)
        (void)fprintf(stderr, "%s\n", error.message);
    else if (run)
        printf("committed run %" PRId64 "\n", run);
    ogrdelta_close(delta);
    return !done;
}

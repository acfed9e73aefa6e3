/* Threads give the answers that one thread gives. scripts/sanitize also runs this under TSan. */
#include "unit.h"

#include <cpl_string.h>
#include <cpl_vsi.h>
#include <ogr_api.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

#include "ogrdelta.h"

/* The second delivery lacks the first GONE rows, has as many new ones, and edits each EDITED-th. */
enum { ROWS = 10000, GONE = 100, EDITED = 10, UPDATES = (ROWS - GONE) / EDITED, READERS = 6 };

typedef struct scene {
    const char *driver, *file, *more_policy;
    char folder[64];
} scene;

static void write_policy(const scene *s)
{
    FILE *file = fopen("policy.yaml", "w");
    assert_non_null(file);
    (void)fprintf(file,
                  "policy_version: 1\nlayer: things\nidentity_column: id\nsource: %s\n%s\nhash:\n"
                  "  geometry: {method: wkb_precision, grid_size: 0.001}\n"
                  "  attributes: [v]\n  null_token: x\n",
                  s->file, s->more_policy);
    assert_int_equal(fclose(file), 0);
}

static void write_rows(OGRLayerH layer, bool second)
{
    OGRFeatureH feature = OGR_F_Create(OGR_L_GetLayerDefn(layer));
    OGRGeometryH point = OGR_G_CreateGeometry(wkbPoint);
    for (int id = second * GONE; id < ROWS + second * GONE; id++) {
        OGR_F_SetFID(feature, OGRNullFID);
        OGR_F_SetFieldInteger(feature, 0, id);
        OGR_F_SetFieldInteger(feature, 1, second && id % EDITED == 0);
        OGR_G_SetPoint_2D(point, 0, id + (second && id % 3 ? 0.0007 : 0), 0);
        OGR_F_SetGeometry(feature, point);
        assert_int_equal(OGR_L_CreateFeature(layer, feature), OGRERR_NONE);
    }
    OGR_G_DestroyGeometry(point);
    OGR_F_Destroy(feature);
}

static void deliver(const scene *s, bool second)
{
    GDALDriverH driver = GDALGetDriverByName(s->driver);
    if (second)
        assert_int_equal(GDALDeleteDataset(driver, s->file), CE_None);
    GDALDatasetH dataset = GDALCreate(driver, s->file, 0, 0, 0, GDT_Unknown, NULL);
    assert_non_null(dataset);
    char *options[] = {EQUAL(s->driver, "CSV") ? "GEOMETRY=AS_WKT" : "SPATIAL_INDEX=NO", NULL};
    OGRLayerH layer = GDALDatasetCreateLayer(dataset, "things", NULL, wkbPoint, options);
    for (int i = 0; i < 2; i++) {
        OGRFieldDefnH field = OGR_Fld_Create(i ? "v" : "id", OFTInteger);
        assert_int_equal(OGR_L_CreateField(layer, field, true), OGRERR_NONE);
        OGR_Fld_Destroy(field);
    }
    bool in_transaction = GDALDatasetStartTransaction(dataset, false) == OGRERR_NONE;
    write_rows(layer, second);
    if (in_transaction)
        assert_int_equal(GDALDatasetCommitTransaction(dataset), OGRERR_NONE);
    GDALClose(dataset);
}

static ogrdelta_delta *open_delta(const char *option)
{
    ogrdelta_delta *delta = NULL;
    ogrdelta_error error;
    if (ogrdelta_open("policy.yaml", (const char *[]){option, NULL}, NULL, NULL, &delta, &error))
        fail_msg("%s", error.message);
    return delta;
}

static int set_up(void **state)
{
    scene *s = *state;
    (void)snprintf(s->folder, sizeof s->folder, "/tmp/ogrdelta-threads-XXXXXX");
    assert_non_null(mkdtemp(s->folder));
    assert_int_equal(chdir(s->folder), 0);
    write_policy(s);
    deliver(s, false);
    ogrdelta_delta *first = open_delta("NUM_THREADS=4");
    ogrdelta_error error;
    assert_int_equal(ogrdelta_commit(first, NULL, &error), OGRDELTA_OK);
    ogrdelta_close(first);
    deliver(s, true);
    return 0;
}

static int tear_down(void **state)
{
    const scene *s = *state;
    return chdir("/") || VSIRmdirRecursive(s->folder);
}

static void workers_find_what_one_thread_finds(void **state)
{
    (void)state;
    ogrdelta_delta *alone = open_delta("NUM_THREADS=1"), *shared = open_delta("NUM_THREADS=4");
    assert_int_equal(ogrdelta_count(shared, OGRDELTA_INSERTED), GONE);
    assert_int_equal(ogrdelta_count(shared, OGRDELTA_UPDATED), UPDATES);
    assert_int_equal(ogrdelta_count(shared, OGRDELTA_DELETED), GONE);
    assert_string_equal(ogrdelta_item(shared, "DELTA_ID"), ogrdelta_item(alone, "DELTA_ID"));
    ogrdelta_close(alone);
    ogrdelta_close(shared);
}

typedef struct reader {
    pthread_t thread;
    ogrdelta_delta *delta; /* NULL: it opens the policy by name */
    int rows, in_box;
    OGREnvelope extent;
} reader;

static int count_rows(OGRLayerH layer)
{
    int rows = 0;
    for (OGRFeatureH feature; (feature = OGR_L_GetNextFeature(layer)); OGR_F_Destroy(feature))
        rows++;
    return rows;
}

static void *read_delta(void *context)
{
    reader *own = context;
    const char *const options[] = {"DETAIL=YES", "NUM_THREADS=2", NULL};
    GDALDatasetH dataset = own->delta ? ogrdelta_dataset(own->delta)
                                      : GDALOpenEx("DELTA:policy.yaml", GDAL_OF_VECTOR, NULL, options, NULL);
    if (!dataset)
        return NULL;
    OGRLayerH layer = GDALDatasetGetLayer(dataset, 0);
    if (OGR_L_GetExtent(layer, &own->extent, true) == OGRERR_NONE)
        own->rows = count_rows(layer);
    OGR_L_SetSpatialFilterRect(layer, -1, -1, GONE - 0.5, 1);
    own->in_box = count_rows(layer);
    GDALClose(dataset);
    return NULL;
}

static void many_threads_open_and_read_one_policy(void **state)
{
    (void)state;
    ogrdelta_delta *delta = open_delta("DETAIL=YES");
    reader readers[READERS];
    for (int i = 0; i < READERS; i++) {
        readers[i] = (reader){.delta = i % 2 ? delta : NULL};
        assert_int_equal(pthread_create(&readers[i].thread, NULL, read_delta, &readers[i]), 0);
    }
    for (int i = 0; i < READERS; i++)
        assert_int_equal(pthread_join(readers[i].thread, NULL), 0);
    for (int i = 0; i < READERS; i++) {
        assert_int_equal(readers[i].rows, 2 * GONE + UPDATES);
        assert_int_equal(readers[i].in_box, GONE);
        assert_int_equal((int)readers[i].extent.MaxX, ROWS + GONE - 1);
    }
    ogrdelta_close(delta);
}

#define ON(test, where)                                                                                      \
    {                                                                                                        \
#test " on " #where, test, set_up, tear_down, &(where)                                               \
    }

int main(void)
{
    static scene geopackage = {"GPKG", "things.gpkg", "", ""};
    static scene flatgeobuf = {"FlatGeobuf", "things.fgb", "duplicates: {mode: pair}", ""};
    static scene shapefile = {"ESRI Shapefile", "things.shp", "store: {checksum: true}", ""};
    static scene csv = {"CSV", "things.csv", "duplicates: {mode: deduplicate, order_by: [v]}", ""};
    const struct CMUnitTest tests[] = {
        ON(workers_find_what_one_thread_finds, geopackage),
        ON(workers_find_what_one_thread_finds, flatgeobuf),
        ON(workers_find_what_one_thread_finds, shapefile),
        ON(workers_find_what_one_thread_finds, csv),
        ON(many_threads_open_and_read_one_policy, geopackage),
    };
    GDALAllRegister();
    ogrdelta_register();
    return cmocka_run_group_tests(tests, NULL, NULL);
}

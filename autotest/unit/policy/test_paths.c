/* Where a policy is, and what its names stand for. */
#include <cpl_vsi.h>
#include <stdlib.h>
#include <unistd.h>

#include "fixture.h"

static void write_file(const char *path, const char *text)
{
    VSILFILE *file = VSIFOpenL(path, "wb");
    assert_non_null(file);
    assert_int_equal(VSIFWriteL(text, 1, strlen(text), file), strlen(text));
    assert_int_equal(VSIFCloseL(file), 0);
}

static void relative_names_start_at_the_folder(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"a.gpkg", "/d/a.gpkg"},
        {"./in/*.shp", "/d/in/*.shp"},
        {"../a.gpkg", "/d/../a.gpkg"},
        {"{date}.csv", "/d/{date}.csv"},
        {"export 12:30.csv", "/d/export 12:30.csv"},
        {"week:7.csv", "/d/week:7.csv"},
        {"year=2026/a.parquet", "/d/year=2026/a.parquet"},
        {"/vsizip/a.zip/x.shp", "/vsizip//d/a.zip/x.shp"},
        {"/vsizip/{a.zip}/x", "/vsizip/{/d/a.zip}/x"},
        {"/vsizip/{date}.zip/x", "/vsizip//d/{date}.zip/x"},
        {"/vsizip/{/vsizip/{a.zip}/b.zip}/x", "/vsizip/{/vsizip/{/d/a.zip}/b.zip}/x"},
        {"/vsigzip/a.csv.gz", "/vsigzip//d/a.csv.gz"},
        {"/vsigzip//vsitar/a.tar/b.gz", "/vsigzip//vsitar//d/a.tar/b.gz"},
        {"/vsizip/vsitar/a.tar/b.zip", "/vsizip/vsitar//d/a.tar/b.zip"},
        {"/vsisubfile/10_20,a.bin", "/vsisubfile/10_20,/d/a.bin"},
        {"GPKG:a.gpkg:layer", "GPKG:/d/a.gpkg:layer"},
        {"csv:a.txt", "csv:/d/a.txt"},
        {"CSV:/vsizip/a.zip/a.txt", "CSV:/vsizip//d/a.zip/a.txt"},
        {"NETCDF:\"a.nc\":v", "NETCDF:\"/d/a.nc\":v"}};
    od_arena arena = {0};
    for (size_t i = 0; i < OD_COUNT(cases); i++)
        assert_string_equal(od_resolve_path(&arena, "/d", cases[i][0]), cases[i][1]);
    assert_string_equal(od_resolve_path(&arena, "/", "a"), "/a");
    assert_string_equal(od_resolve_path(&arena, "/x:y", "GPKG:a.gpkg:t"), "GPKG:\"/x:y/a.gpkg\":t");
    od_arena_free(&arena);
}

static void other_names_stay(void **state)
{
    (void)state;
    static const char *const cases[] = {"/e/a.gpkg",
                                        "/vsizip//e/a.zip/x.shp",
                                        "/vsizip/{/e/a.zip}/x",
                                        "/vsimem/a.gpkg",
                                        "/vsizip//vsicurl/https://example.invalid/a.zip",
                                        "/vsizip/vsicurl/https://example.invalid/a.zip",
                                        "GPKG:/e/a.gpkg:layer",
                                        "PG:dbname=gis",
                                        "PG:",
                                        "MySQL:gis",
                                        "NEWDB:host=a",
                                        "postgresql:///gis",
                                        "https://example.invalid/a.json",
                                        "ESRIJSON:https://example.invalid/query",
                                        "<OGRVRTDataSource></OGRVRTDataSource>",
                                        "{ \"type\": \"FeatureCollection\"}",
                                        "GeoJSON:{\"type\": \"Point\"}"};
    od_arena arena = {0};
    for (size_t i = 0; i < OD_COUNT(cases); i++)
        assert_string_equal(od_resolve_path(&arena, "/vsimem/d", cases[i]), cases[i]);
    write_file("/vsimem/d/NEWDB:host=a", "x");
    assert_string_equal(od_resolve_path(&arena, "/vsimem/d", "NEWDB:host=a"), "/vsimem/d/NEWDB:host=a");
    assert_int_equal(VSIUnlink("/vsimem/d/NEWDB:host=a"), 0);
    od_arena_free(&arena);
}

static void assert_located(const char *path, const char *folder, const char *store)
{
    od_policy *policy = NULL;
    od_arena arena = {0};
    write_file(path, BASE);
    assert_int_equal(od_policy_load(path, &policy, NULL), OGRDELTA_OK);
    assert_string_equal(policy->path, path);
    assert_string_equal(policy->folder, folder);
    assert_string_equal(policy->store.path, od_arena_printf(&arena, "%s/%s", folder, store));
    od_policy_free(policy);
    od_arena_free(&arena);
}

static void a_policy_knows_its_folder(void **state)
{
    (void)state;
    char made[] = "/tmp/ogrdelta.XXXXXX";
    od_arena arena = {0};
    assert_non_null(mkdtemp(made));
    assert_int_equal(chdir(made), 0);
    char *folder = realpath(".", NULL);
    assert_located("a.b.yaml", folder, "a.b.store");
    assert_located("./policy", folder, "policy.store");
    assert_located(".delta", folder, ".delta.store");
    assert_located("PG:a.yaml", folder, "PG:a.store");
    assert_located("/vsizip/a.zip/p.yml", od_arena_printf(&arena, "/vsizip/%s/a.zip", folder), "p.store");
    assert_located("/vsimem/x/p.delta", "/vsimem/x", "p.store");
    assert_int_equal(VSIUnlink("/vsimem/x/p.delta"), 0);
    assert_int_equal(chdir("/"), 0);
    assert_int_equal(VSIRmdirRecursive(made), 0);
    free(folder);
    od_arena_free(&arena);
}

static void what_is_no_policy_file_is_named(void **state)
{
    (void)state;
    static const char *const cases[][2] = {{"/vsimem/none.yaml", "/vsimem/none.yaml: cannot open"},
                                           {"/", "/: this is a folder"},
                                           {"/dev/zero", "larger than 1 MiB"}};
    for (size_t i = 0; i < OD_COUNT(cases); i++) {
        od_policy *policy = NULL;
        od_error error = {0};
        assert_int_equal(od_policy_load(cases[i][0], &policy, &error), OGRDELTA_USAGE);
        assert_holds(error.message, cases[i][1]);
        assert_null(policy);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(relative_names_start_at_the_folder), cmocka_unit_test(other_names_stay),
        cmocka_unit_test(a_policy_knows_its_folder), cmocka_unit_test(what_is_no_policy_file_is_named)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include <sqlite3.h>
#include <unistd.h>

#include "reading.h"

static const char *const filters[] = {"", "source: {where: id < 3}",
                                      "source: {sql: SELECT * FROM parcels WHERE id < 3}"};

static size_t size_of(scene *s, const char *name)
{
    return read_bytes(s, at(s, name)).size;
}

static void cut(scene *s, const char *name, size_t bytes)
{
    assert_int_equal(truncate(at(s, name), (off_t)(size_of(s, name) - bytes)), 0);
}

/* Overwrites `size` bytes that start `from_end` bytes before the end. */
static void blot(scene *s, const char *name, size_t from_end, size_t size, int byte)
{
    od_span bytes = read_bytes(s, at(s, name));
    memset((uint8_t *)bytes.data + bytes.size - from_end, byte, size);
    write_bytes(at(s, name), bytes);
}

static void assert_always_refused(scene *s, const char *name, const char *words)
{
    for (size_t i = 0; i < OD_COUNT(filters); i++)
        assert_refused(s, name, filters[i], words);
}

static void fresh_shapefile(scene *s, int rows)
{
    deliver_many(s, "parcels.shp", rows, "-overwrite");
    assert_count(s, "parcels.shp", "", (size_t)rows);
}

static void a_cut_shapefile_is_refused(void **state)
{
    scene *s = *state;
    const char *names = "parcels.shp parcels.dbf parcels.shx";
    for (const char *name; (name = next_word(s, &names)) != NULL;) {
        fresh_shapefile(s, 100);
        od_span whole = read_bytes(s, at(s, name));
        for (size_t bytes = 8; bytes < 700; bytes *= 3) {
            cut(s, name, bytes);
            assert_always_refused(s, "parcels.shp", "parcels.");
            write_bytes(at(s, name), whole);
        }
    }
}

static void zeros_in_a_shapefile_are_refused(void **state)
{
    scene *s = *state;
    const char *names = "parcels.shp parcels.dbf parcels.shx";
    for (const char *name; (name = next_word(s, &names)) != NULL;) {
        fresh_shapefile(s, 100);
        od_span whole = read_bytes(s, at(s, name));
        for (size_t bytes = 8; bytes < 700; bytes *= 3) {
            blot(s, name, bytes, bytes, 0);
            assert_always_refused(s, "parcels.shp", name);
            write_bytes(at(s, name), whole);
        }
        blot(s, name, 700, 400, 0);
        assert_refused(s, "parcels.shp", "", "parcels.");
        write_bytes(at(s, name), whole);
    }
}

static void a_shapefile_needs_its_own_table(void **state)
{
    scene *s = *state;
    fresh_shapefile(s, 100);
    deliver_many(s, "fewer.shp", 90, "");
    deliver_many(s, "more.shp", 110, "");
    write_bytes(at(s, "parcels.dbf"), read_bytes(s, at(s, "fewer.dbf")));
    assert_always_refused(s, "parcels.shp", "100 shapes, but its .dbf has 90");
    write_bytes(at(s, "parcels.dbf"), read_bytes(s, at(s, "more.dbf")));
    assert_always_refused(s, "parcels.shp", "100 shapes, but its .dbf has 110");
    VSIUnlink(at(s, "parcels.dbf"));
    assert_refused(s, "parcels.shp", filters[0], "no .dbf");
    assert_refused(s, "parcels.shp", filters[1], "no .dbf");
    put(s, "a.vrt",
        "<OGRVRTDataSource><OGRVRTLayer name='parcels'><SrcDataSource relativeToVRT='1'>parcels.shp"
        "</SrcDataSource></OGRVRTLayer></OGRVRTDataSource>");
    assert_refused(s, "a.vrt", "", "no .dbf");
}

static void deleted_and_empty_records_are_no_damage(void **state)
{
    scene *s = *state;
    deliver(s, "parcels.shp", "id,v,WKT\n1,a,POINT(0 0)\n2,b,\n,,\n4,d,POINT(1 1)\n5,e,\n", "");
    assert_count(s, "parcels.shp", "", 4);
    size_t record = od_load_u32(read_bytes(s, at(s, "parcels.dbf")).data + 8) >> 16;
    blot(s, "parcels.dbf", 1 + 2 * record, 1, '*');
    assert_rows(s, "parcels.shp", "", "1|a|POINT (0 0);2|b|null;5|e|null");
    assert_count(s, "parcels.shp", filters[1], 2);
}

static void a_cut_flatgeobuf_is_refused(void **state)
{
    scene *s = *state;
    const char *const options[] = {"-lco SPATIAL_INDEX=NO", "-lco SPATIAL_INDEX=YES"};
    for (size_t i = 0; i < OD_COUNT(options); i++) {
        VSIUnlink(at(s, "a.fgb"));
        deliver_many(s, "a.fgb", 40, options[i]);
        assert_count(s, "a.fgb", filters[1], 2);
        /* Sizes are multiples of 4, so one of these cuts lies between two features. */
        bool between = false;
        for (int step = 0; step < 40; step++) {
            cut(s, "a.fgb", 4);
            assert_always_refused(s, "a.fgb", "a.fgb");
            between |= strstr(s->error.message, "declares 40 rows, but has 39") != NULL;
        }
        assert_true(between);
    }
}

static void other_cut_files_are_refused(void **state)
{
    scene *s = *state;
    const char *names = "a.gpkg a.geojson a.geojsonl a.gml a.shp.zip";
    for (const char *name; (name = next_word(s, &names)) != NULL;) {
        deliver_many(s, name, 100, strstr(name, "zip") ? "-f \"ESRI Shapefile\"" : "");
        assert_count(s, name, "", 100);
        cut(s, name, strstr(name, "gpkg") ? 8192 : 50);
        assert_refused(s, name, filters[0], name);
        assert_refused(s, name, filters[1], name);
    }
    deliver_many(s, "a.gdb", 100, "-f OpenFileGDB -nlt MULTILINESTRING");
    cut(s, "a.gdb/a00000009.gdbtable", 50);
    assert_refused(s, "a.gdb", filters[0], "a.gdb");
    assert_refused(s, "a.gdb", filters[1], "a.gdb");
}

static void change(scene *s, const char *name, const char *sql)
{
    sqlite3 *connection = NULL;
    assert_int_equal(sqlite3_open(at(s, name), &connection), SQLITE_OK);
    assert_int_equal(sqlite3_exec(connection, sql, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(connection);
}

static void a_geopackage_must_have_the_rows_that_it_declares(void **state)
{
    scene *s = *state;
    deliver_many(s, "a.gpkg", 10, "");
    change(s, "a.gpkg", "UPDATE gpkg_ogr_contents SET feature_count = 11");
    assert_refused(s, "a.gpkg", "", "declares 11 rows, but has 10");
    change(s, "a.gpkg", "UPDATE gpkg_ogr_contents SET feature_count = 9");
    assert_count(s, "a.gpkg", "", 10);
    change(s, "a.gpkg", "UPDATE gpkg_ogr_contents SET feature_count = NULL");
    assert_count(s, "a.gpkg", "", 10);
    change(s, "a.gpkg", "DROP TABLE gpkg_ogr_contents");
    assert_count(s, "a.gpkg", "", 10);
}

static void a_geopackage_with_a_lost_page_is_refused(void **state)
{
    scene *s = *state;
    deliver_many(s, "a.gpkg", 5000, "-lco SPATIAL_INDEX=NO");
    blot(s, "a.gpkg", (size_t)20 * 4096, 4096, 0);
    assert_refused(s, "a.gpkg", filters[0], "malformed");
    assert_refused(s, "a.gpkg", filters[1], "malformed");
}

static void a_geopackage_that_is_cut_while_it_is_read_is_refused(void **state)
{
    scene *s = *state;
    reading r;
    od_cursor *cursor = NULL;
    od_batch batch;
    deliver_many(s, "a.gpkg", 4000, "-lco SPATIAL_INDEX=NO");
    reading_open(&r, s, "a.gpkg", "");
    assert_ok(s, od_source_begin(r.source, &r.pass, &s->error));
    assert_ok(s, od_cursor_open(r.source, &cursor, &s->error));
    assert_ok(s, od_cursor_next(cursor, &batch, &s->error));
    od_span whole = read_bytes(s, at(s, "a.gpkg"));
    write_bytes(at(s, "a.gpkg"), (od_span){whole.data, whole.size / 2});
    while (od_cursor_next(cursor, &batch, &s->error) == OGRDELTA_OK)
        assert_true(batch.count > 0);
    assert_holds(s->error.message, "a.gpkg cannot be read whole");
    od_cursor_close(cursor);
    reading_close(&r);
}

static void geometry_that_cannot_be_parsed_is_refused(void **state)
{
    scene *s = *state;
    deliver_many(s, "a.gpkg", 10, "-lco SPATIAL_INDEX=NO");
    change(s, "a.gpkg", "UPDATE parcels SET geom = substr(geom, 1, 60) WHERE id = 2");
    assert_refused(s, "a.gpkg", filters[0], "a.gpkg");
    assert_refused(s, "a.gpkg", filters[1], "a.gpkg");
    put(s, "a.csv", "id,WKT\n1,POINT(1 2\n2,POINT(1 2)\n");
    assert_refused(s, "a.csv", "", "POINT(1 2");
    put(s, "a.csv", "id,WKT\n1,POINT(1 2)\n2,\n3,POINT EMPTY\n");
    assert_count(s, "a.csv", "", 3);
    const char *by_axes = "source: {open_options: {X_POSSIBLE_NAMES: x, Y_POSSIBLE_NAMES: y}}";
    put(s, "a.csv", "id,x,y\n1,1,2\n2,east,2\n");
    assert_refused(s, "a.csv", by_axes, "a.csv");
    put(s, "a.csv", "id,x,y\n1,1,2\n2,,\n");
    assert_count(s, "a.csv", by_axes, 2);
    const char *feature =
        "{\"type\":\"FeatureCollection\",\"features\":[{\"type\":\"Feature\",\"properties\":"
        "{\"id\":1},\"geometry\":{\"type\":\"Point\",\"coordinates\":";
    put(s, "a.geojson", od_arena_printf(&s->arena, "%s[\"a\",2]}}]}", feature));
    assert_refused(s, "a.geojson", "", "coordinate");
    put(s, "a.geojson", od_arena_printf(&s->arena, "%s[]}}]}", feature));
    assert_count(s, "a.geojson", "", 1);
}

static void a_delivery_that_changes_meanwhile_is_refused(void **state)
{
    scene *s = *state;
    deliver_many(s, "a.gpkg", 10, "");
    deliver_many(s, "b.gpkg", 10, "");
    reading r;
    reading_open(&r, s, "a.gpkg", "");
    assert_ok(s, reading_pass(&r, 2));
    assert_int_equal(VSIRename(at(s, "b.gpkg"), at(s, "a.gpkg")), 0);
    assert_int_equal(reading_pass(&r, 2), OGRDELTA_FAILED);
    assert_holds(s->error.message, "a.gpkg changed while it was read");
    reading_close(&r);
}

static void a_pass_that_stops_early_does_not_end_well(void **state)
{
    scene *s = *state;
    deliver_many(s, "a.geojson", 10, "");
    reading r;
    od_cursor *cursor = NULL;
    od_batch batch;
    reading_open(&r, s, "a.geojson", "");
    assert_ok(s, od_source_begin(r.source, &r.pass, &s->error));
    assert_ok(s, od_cursor_open(r.source, &cursor, &s->error));
    assert_ok(s, od_cursor_next(cursor, &batch, &s->error));
    od_cursor_close(cursor);
    assert_int_equal(od_source_end(r.source, &s->error), OGRDELTA_FAILED);
    assert_ok(s, reading_pass(&r, 2));
    assert_int_equal(r.count, 10);
    reading_close(&r);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_cut_shapefile_is_refused),
        SCENE_TEST(zeros_in_a_shapefile_are_refused),
        SCENE_TEST(a_shapefile_needs_its_own_table),
        SCENE_TEST(deleted_and_empty_records_are_no_damage),
        SCENE_TEST(a_cut_flatgeobuf_is_refused),
        SCENE_TEST(other_cut_files_are_refused),
        SCENE_TEST(a_geopackage_must_have_the_rows_that_it_declares),
        SCENE_TEST(a_geopackage_with_a_lost_page_is_refused),
        SCENE_TEST(a_geopackage_that_is_cut_while_it_is_read_is_refused),
        SCENE_TEST(geometry_that_cannot_be_parsed_is_refused),
        SCENE_TEST(a_delivery_that_changes_meanwhile_is_refused),
        SCENE_TEST(a_pass_that_stops_early_does_not_end_well),
    };
    return cmocka_run_group_tests(tests, with_gdal, NULL);
}

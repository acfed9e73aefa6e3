#include <sqlite3.h>
#include <unistd.h>

#include "reading.h"

static const char two_rows[] = "id,v,WKT\n1,a,POINT(1 2)\n2,,POINT(3 4)\n";
static const char two_rows_read[] = "1|a|POINT (1 2);2|null|POINT (3 4)";

/* The scene's files with their sizes. */
static const char *listing(scene *s)
{
    const char *text = "";
    char **names = VSIReadDir(s->folder);
    for (char **name = names; name && *name; name++) {
        VSIStatBufL info;
        assert_int_equal(VSIStatL(at(s, *name), &info), 0);
        if (**name != '.')
            text = od_arena_printf(&s->arena, "%s %s:%ld", text, *name, (long)info.st_size);
    }
    CSLDestroy(names);
    return text;
}

static void formats_give_the_same_rows_and_stay_untouched(void **state)
{
    scene *s = *state;
    deliver(s, "a.gpkg", two_rows, "");
    deliver(s, "a.shp", two_rows, "");
    deliver(s, "a.shp.zip", two_rows, "-f \"ESRI Shapefile\"");
    deliver(s, "a.fgb", two_rows, "-lco SPATIAL_INDEX=NO");
    deliver(s, "a.geojson", two_rows, "");
    deliver(s, "a.sqlite", two_rows, "");
    deliver(s, "a.gdb", two_rows, "-f OpenFileGDB -nlt POINT");
    deliver(s, "a.gml", two_rows, "");
    VSIUnlink(at(s, "a.xsd"));
    const char *before = listing(s), *names = "a.gpkg a.shp a.shp.zip a.fgb a.geojson a.sqlite";
    for (const char *name; (name = next_word(s, &names)) != NULL;)
        assert_rows(s, name, "", two_rows_read);
    assert_count(s, "a.gdb", "", 2);
    assert_count(s, "a.gml", "", 2);
    assert_string_equal(listing(s), before);
}

static void a_database_in_wal_mode_gets_no_log(void **state)
{
    scene *s = *state;
    const char *names = "a.gpkg a.sqlite";
    for (const char *name; (name = next_word(s, &names)) != NULL;) {
        deliver(s, name, two_rows, "");
        execute(s, name, "PRAGMA journal_mode = WAL");
        const char *before = listing(s);
        reading r;
        reading_open(&r, s, name, "");
        assert_pass(&r, two_rows_read);
        assert_string_equal(listing(s), before);
        reading_close(&r);
    }
}

static void a_delivered_log_is_read_and_left_as_it_is(void **state)
{
    scene *s = *state;
    deliver(s, "live.gpkg", two_rows, "-lco SPATIAL_INDEX=NO");
    sqlite3 *writer = NULL;
    assert_int_equal(sqlite3_open(at(s, "live.gpkg"), &writer), SQLITE_OK);
    assert_int_equal(sqlite3_exec(writer, "PRAGMA journal_mode = WAL; UPDATE parcels SET v = 'new'", 0, 0, 0),
                     0);
    const char *changed = "1|new|POINT (1 2);2|new|POINT (3 4)";
    assert_rows(s, "live.gpkg", "", changed);
    const char *copies[][2] = {{"live.gpkg", "a.gpkg"},
                               {"live.gpkg-wal", "a.gpkg-wal"},
                               {"live.gpkg", "b.gpkg"},
                               {"live.gpkg-wal", "b.gpkg-wal"},
                               {"live.gpkg-shm", "b.gpkg-shm"}};
    for (size_t i = 0; i < OD_COUNT(copies); i++)
        write_bytes(at(s, copies[i][1]), read_bytes(s, at(s, copies[i][0])));
    sqlite3_close(writer);
    const char *before = listing(s);
    assert_rows(s, "a.gpkg", "", changed);
    assert_rows(s, "b.gpkg", "", changed);
    assert_string_equal(listing(s), before);
}

static void the_layer_is_chosen_or_listed(void **state)
{
    scene *s = *state;
    deliver(s, "a.gpkg", "id,v\n1,roads\n", "-nln roads");
    assert_rows(s, "a.gpkg", "", "1|roads");
    assert_refused(s, "a.gpkg", "source: {layer: lakes}", "no layer \"lakes\"");
    deliver(s, "a.gpkg", "id,v\n1,rivers\n", "-update -nln rivers");
    assert_refused(s, "a.gpkg", "", "source.layer to one of: r");
    assert_holds(s->error.message, "rivers");
    deliver(s, "a.gpkg", "id,v\n1,parcels\n", "-update -nln Parcels");
    assert_rows(s, "a.gpkg", "", "1|parcels");
    assert_rows(s, "a.gpkg", "source: {layer: rivers}", "1|rivers");

    reading r;
    reading_prepare(&r, s, "a.gpkg", "source: {layer: rivers}");
    r.request.layer = "roads";
    assert_ok(s, reading_start(&r));
    assert_pass(&r, "1|roads");
    reading_close(&r);
}

static void the_request_has_the_last_word_on_options_and_drivers(void **state)
{
    scene *s = *state;
    put(s, "a.geojson", "{\"type\":\"Feature\",\"properties\":{\"id\":[1,2]},\"geometry\":null}");
    reading r;
    reading_prepare(&r, s, "a.geojson", "source: {open_options: {ARRAY_AS_STRING: 'NO'}}");
    od_strings_add(&r.request.open_options, &s->arena, "array_as_string=YES");
    assert_ok(s, reading_start(&r));
    assert_int_equal(od_source_schema(r.source)->columns[0].type, OFTString);
    od_source_close(r.source);
    od_strings_add(&r.request.drivers, &s->arena, "GPKG");
    assert_int_equal(reading_start(&r), OGRDELTA_FAILED);
    assert_holds(s->error.message, "a.geojson cannot be opened");
    reading_close(&r);
}

static void where_and_sql_use_the_names_of_the_delivery(void **state)
{
    scene *s = *state;
    const char *names = "a.gpkg parcels.shp a.fgb";
    for (const char *name; (name = next_word(s, &names)) != NULL;) {
        deliver(s, name, two_rows, "");
        assert_rows(s, name, "source: {where: \"v = 'a'\", rename: {v: w}}", "1|a|POINT (1 2)");
        assert_rows(s, name, "source: {sql: \"SELECT * FROM parcels WHERE v = 'a'\"}", "1|a|POINT (1 2)");
        assert_refused(s, name, "source: {where: \"w = 'a'\", rename: {v: w}}", "source.where");
        assert_refused(s, name, "source: {sql: SELECT nothing FROM parcels}", "source.sql");
    }
    assert_refused(s, "parcels.shp", "source: {sql: CREATE INDEX ON parcels USING id}", "must be a query");
}

static void columns_are_renamed_and_may_not_clash(void **state)
{
    scene *s = *state;
    deliver(s, "a.gpkg", two_rows, "");
    reading r;
    reading_open(&r, s, "a.gpkg", "source: {rename: {V: use, geom: outline, absent: id2}}");
    const od_schema *schema = od_source_schema(r.source);
    assert_int_equal(schema->count, 3);
    assert_string_equal(schema->columns[1].name, "use");
    assert_string_equal(schema->columns[2].name, "outline");
    reading_close(&r);
    assert_refused(s, "a.gpkg", "source: {rename: {v: ID}}", "source.rename gives \"id\" and \"v\"");
    put(s, "b.geojson",
        "{\"type\":\"Feature\",\"properties\":{\"id\":1,\"v\":1,\"V \":2},\"geometry\":null}");
    assert_refused(s, "b.geojson", "", "two columns of one name");
}

static void the_fid_is_a_column_when_the_policy_names_it(void **state)
{
    scene *s = *state;
    deliver(s, "a.gpkg", "v,w\na,\n,\n,c\n", "-lco FID=objectid");
    assert_rows(s, "a.gpkg", "identity_column: OBJECTID", "1|a|null;2|null|null;3|null|c");
    assert_rows(s, "a.gpkg", "identity_column: key\nsource: {rename: {objectid: key}}",
                "1|a|null;2|null|null;3|null|c");
    assert_rows(s, "a.gpkg", "identity_column: fid", "a|null;null|c");
    deliver(s, "a.shp", two_rows, "");
    assert_rows(s, "a.shp", "identity_column: fid", "0|1|a|POINT (1 2);1|2|null|POINT (3 4)");
    deliver(s, "b.shp", "fid,WKT\n7,POINT(1 2)\n", "");
    assert_rows(s, "b.shp", "identity_column: fid", "7|POINT (1 2)");
}

static void parts_share_one_schema(void **state)
{
    scene *s = *state;
    deliver(s, "a.gpkg", "id,v,WKT\n1,5,POINT(1 2)\n", "");
    deliver(s, "b.shp", "w,V,id,WKT\nx,2.5,2,POINT(3 4)\n", "");
    reading r;
    reading_open(&r, s, "a.gpkg b.shp", "");
    assert_pass(&r, "1|5|POINT (1 2)|null;2|2.5|POINT (3 4)|x");
    assert_int_equal(od_source_schema(r.source)->columns[1].type, OFTReal);
    assert_null(od_source_lacks(r.source, 1));
    assert_string_equal(od_source_lacks(r.source, 3)->label, "a.gpkg");
    assert_string_equal(od_source_location(r.source, r.rows[1].part, r.rows[1].number).text,
                        "b.shp, feature 0");
    reading_close(&r);
}

static void many_parts_are_read_in_order_with_few_open(void **state)
{
    enum { PARTS = 60 };
    scene *s = *state;
    const char *names = "", *expected = "";
    for (int i = 0; i < PARTS; i++) {
        const char *name = od_arena_printf(&s->arena, "%d.geojsonl", i);
        put(s, name,
            od_arena_printf(&s->arena,
                            "{\"type\":\"Feature\",\"properties\":{\"id\":%d},\"geometry\":null}\n", i));
        names = od_arena_printf(&s->arena, "%s%s ", names, name);
        expected = od_arena_printf(&s->arena, "%s%s%d|null", expected, i ? ";" : "", i);
    }
    reading r;
    reading_open(&r, s, names, "");
    assert_pass(&r, expected);
    assert_ok(s, reading_pass(&r, 1));
    assert_string_equal(rows_text(&r, 0, r.count), expected);
    assert_true(od_source_progress(r.source) == 1);
    int next_descriptor = dup(0);
    assert_true(next_descriptor < PARTS / 2);
    close(next_descriptor);
    reading_close(&r);
}

static void geometry_is_moved_to_the_crs_of_the_policy(void **state)
{
    scene *s = *state;
    deliver(s, "a.gpkg", "id,WKT\n1,POINT(500000 0)\n", "-a_srs EPSG:25832");
    deliver(s, "b.gpkg", "id,WKT\n2,POINT(500000 0)\n", "-a_srs EPSG:25833");
    deliver(s, "c.shp", "id,WKT\n3,POINT(500000 0)\n", "");
    assert_refused(s, "a.gpkg b.gpkg", "", "b.gpkg is in EPSG:25833");
    assert_refused(s, "a.gpkg c.shp", "", "source.crs");
    assert_refused(s, "c.shp", "crs: EPSG:4258", "source.crs");
    assert_int_equal(assert_refused(s, "a.gpkg", "crs: EPSG:0", "policy.yaml:5:"), OGRDELTA_USAGE);
    assert_int_equal(assert_refused(s, "a.gpkg", "source: {crs: x}", "source.crs"), OGRDELTA_USAGE);
    assert_rows(s, "b.gpkg c.shp", "crs: EPSG:4258\nsource: {crs: 'EPSG:25832'}",
                "2|POINT (9 0);3|POINT (9 0)");

    reading r;
    reading_open(&r, s, "a.gpkg b.gpkg a.gpkg", "crs: EPSG:4258");
    assert_pass(&r, "1|POINT (9 0);2|POINT (15.0 0.0);1|POINT (9 0)");
    assert_string_equal(od_crs_label(od_source_schema(r.source)->columns[1].crs, &s->arena), "EPSG:4258");
    assert_int_equal(r.operations.count, 2);
    od_source_close(r.source);
    r.operations.items[0].pipeline = "+proj=affine +xoff=1";
    assert_ok(s, reading_start(&r));
    assert_ok(s, reading_pass(&r, 1));
    assert_string_equal(rows_text(&r, 0, 1), "1|POINT (500001 0)");
    reading_close(&r);
}

static void empty_is_null_only_where_the_format_cannot_tell(void **state)
{
    scene *s = *state;
    put(s, "a.csv", "id,v\n1,\n,\n , \n2, \n");
    reading r;
    reading_open(&r, s, "a.csv", "");
    assert_pass(&r, "1|null;2| ");
    assert_string_equal(od_source_location(r.source, 0, r.rows[1].number).text, "a.csv, row 5");
    reading_close(&r);
    deliver(s, "a.gpkg", "id,v\n1,a\n,b\n,\n", "");
    execute(s, "a.gpkg", "UPDATE parcels SET v = '' WHERE v IS NOT NULL");
    assert_rows(s, "a.gpkg", "", "1|;null|");
}

static void a_row_with_only_lazy_content_is_not_blank(void **state)
{
    scene *s = *state;
    const char *names = "a.gpkg a.shp a.csv a.gdb a.geojson";
    for (const char *name; (name = next_word(s, &names)) != NULL;) {
        deliver(s, name, "id,v,WKT\n1,a,POINT(1 2)\n,b,\n,,\n4,,\n",
                strstr(name, "gdb") ? "-f OpenFileGDB -nlt POINT" : "");
        reading r;
        reading_open(&r, s, name, "");
        r.eager[1] = r.eager[2] = false;
        for (int round = 0; round < 3; round++) {
            r.pass.eager_only = round == 1;
            assert_ok(s, reading_pass(&r, 2));
            assert_int_equal(r.count, 3);
            assert_holds(rows_text(&r, 1, 1), round == 1 ? "null|null" : "null|b");
        }
        reading_close(&r);
    }
}

static void text_in_typed_columns_gets_the_standard_spelling(void **state)
{
    scene *s = *state;
    deliver(s, "a.gpkg", "id,v,w\n1,x,x\n2,x,x\n", "");
    execute(s, "a.gpkg", "UPDATE parcels SET v = iif(id = 1, '03/04/2026', '13/04/2026'), w = '03/04/2026'");
    reading r;
    reading_open(&r, s, "a.gpkg", "");
    r.types[1] = OD_TYPE_DATETIME;
    assert_pass(&r, "1|2026-04-03|03/04/2026;2|2026-04-13|03/04/2026");
    r.types[1] = OD_TYPE_TEXT;
    r.types[2] = OD_TYPE_DATETIME;
    assert_int_not_equal(reading_pass(&r, 1), OGRDELTA_OK);
    assert_holds(s->error.message, "a.gpkg, feature 1, column w: ");
    assert_holds(s->error.message, "date_order");
    reading_close(&r);
}

static void a_warning_is_handed_on_once(void **state)
{
    scene *s = *state;
    deliver(s, "a.gpkg", "id,day\n1,2026-01-01\n2,2026-01-02\n", "");
    execute(s, "a.gpkg", "UPDATE parcels SET day = 'soon'");
    reading r;
    reading_prepare(&r, s, "a.gpkg", "");
    r.request.as_gdal = true;
    assert_ok(s, reading_start(&r));
    assert_pass(&r, "1|null;2|null");
    size_t count = r.warnings.count;
    assert_true(count == 1 || count == 2);
    assert_holds(r.warnings.items[0], "a.gpkg: ");
    assert_pass(&r, "1|null;2|null");
    assert_int_equal(r.warnings.count, count);
    reading_close(&r);
}

static void cursors_have_the_options_of_the_thread_that_opened(void **state)
{
    scene *s = *state;
    deliver(s, "a.gpkg", two_rows, "");
    reading r;
    od_cursor *cursor = NULL;
    CPLSetThreadLocalConfigOption("MARK", "opener");
    reading_open(&r, s, "a.gpkg", "");
    CPLSetThreadLocalConfigOption("MARK", "reader");
    assert_ok(s, od_source_begin(r.source, &r.pass, &s->error));
    assert_ok(s, od_cursor_open(r.source, &cursor, &s->error));
    assert_string_equal(CPLGetConfigOption("MARK", ""), "opener");
    od_cursor_close(cursor);
    assert_string_equal(CPLGetConfigOption("MARK", ""), "reader");
    reading_close(&r);
}

/* Stands in for the plugin: GDAL calls it while it opens a name, and it opens a source. */
static void *open_inner(void *context, const char *name, const char *access)
{
    (void)name;
    (void)access;
    reading *inner = context;
    od_error why;
    if (od_source_open(&inner->request, &inner->source, &why) != OGRDELTA_OK)
        CPLError(CE_Failure, CPLE_AppDefined, "%s", why.message);
    return NULL;
}

static void a_delivery_cannot_lead_to_another_source(void **state)
{
    scene *s = *state;
    static reading inner;
    put(s, "a.vrt",
        "<OGRVRTDataSource><OGRVRTLayer name='parcels'><SrcDataSource>/vsiloop/a</SrcDataSource>"
        "</OGRVRTLayer></OGRVRTDataSource>");
    reading_prepare(&inner, s, "a.vrt", "");
    VSIFilesystemPluginCallbacksStruct *callbacks = VSIAllocFilesystemPluginCallbacksStruct();
    callbacks->pUserData = &inner;
    callbacks->open = open_inner;
    assert_int_equal(VSIInstallPluginHandler("/vsiloop/", callbacks), 0);
    VSIFreeFilesystemPluginCallbacksStruct(callbacks);
    assert_refused(s, "a.vrt", "", "cannot lead to a policy");
    reading_close(&inner);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(formats_give_the_same_rows_and_stay_untouched),
        SCENE_TEST(a_database_in_wal_mode_gets_no_log),
        SCENE_TEST(a_delivered_log_is_read_and_left_as_it_is),
        SCENE_TEST(the_layer_is_chosen_or_listed),
        SCENE_TEST(the_request_has_the_last_word_on_options_and_drivers),
        SCENE_TEST(where_and_sql_use_the_names_of_the_delivery),
        SCENE_TEST(columns_are_renamed_and_may_not_clash),
        SCENE_TEST(the_fid_is_a_column_when_the_policy_names_it),
        SCENE_TEST(parts_share_one_schema),
        SCENE_TEST(many_parts_are_read_in_order_with_few_open),
        SCENE_TEST(geometry_is_moved_to_the_crs_of_the_policy),
        SCENE_TEST(empty_is_null_only_where_the_format_cannot_tell),
        SCENE_TEST(a_row_with_only_lazy_content_is_not_blank),
        SCENE_TEST(text_in_typed_columns_gets_the_standard_spelling),
        SCENE_TEST(a_warning_is_handed_on_once),
        SCENE_TEST(cursors_have_the_options_of_the_thread_that_opened),
        SCENE_TEST(a_delivery_cannot_lead_to_another_source),
    };
    return cmocka_run_group_tests(tests, with_gdal, NULL);
}

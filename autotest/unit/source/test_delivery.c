#include <cpl_string.h>
#include <gdal.h>
#include <ogr_api.h>
#include <stdio.h>
#include <time.h>

#include "scene.h"

static od_parts find(scene *s, const char *path)
{
    od_parts parts;
    s->policy.source.path = path;
    if (od_parts_find(&s->policy, NULL, &s->arena, &parts, &s->error) != OGRDELTA_OK)
        fail_msg("%s", s->error.message);
    return parts;
}

/* The labels of the parts, without the folder. */
static const char *labels(scene *s, const char *path)
{
    od_parts parts = find(s, path);
    const char *all = "";
    for (size_t i = 0; i < parts.count; i++)
        all = od_arena_printf(&s->arena, "%s%s%s", all, i ? " " : "",
                              parts.items[i].label + strlen(s->folder) + 1);
    return all;
}

static const char *refusal(scene *s, const char *path)
{
    od_parts parts;
    s->policy.source.path = path;
    assert_int_not_equal(od_parts_find(&s->policy, NULL, &s->arena, &parts, &s->error), OGRDELTA_OK);
    return s->error.message;
}

static const char *content(scene *s, const char *path)
{
    od_parts parts = find(s, path);
    assert_int_equal(parts.count, 1);
    return od_arena_copy(&s->arena, read_bytes(s, parts.items[0].name));
}

static void a_plain_name_is_itself(void **state)
{
    scene *s = *state;
    touch(s, "a.gpkg sub/b.txt");
    od_parts parts = find(s, "a.gpkg");
    assert_string_equal(parts.items[0].name, at(s, "a.gpkg"));
    assert_string_equal(parts.items[0].base, "a.gpkg");
    assert_false(parts.series || parts.items[0].dated);
    assert_holds(find(s, "GPKG:a.gpkg:roads").items[0].name, "/a.gpkg:roads");
    assert_string_equal(find(s, "CSV:sub/*.txt").items[0].name,
                        od_arena_printf(&s->arena, "CSV:%s", at(s, "sub/b.txt")));
    assert_holds(refusal(s, "b.gpkg"), "b.gpkg: no such file");
    assert_holds(refusal(s, "*.fgb"), "*.fgb: no file matches");
}

static void a_given_name_replaces_the_path(void **state)
{
    scene *s = *state;
    od_parts parts;
    touch(s, "a.gpkg b.gpkg");
    s->policy.source.path = "a.gpkg";
    assert_int_equal(od_parts_find(&s->policy, at(s, "b*"), &s->arena, &parts, &s->error), OGRDELTA_OK);
    assert_string_equal(parts.items[0].base, "b.gpkg");
    assert_int_equal(od_parts_find(&s->policy, "a.gpkg", &s->arena, &parts, &s->error), OGRDELTA_FAILED);
}

static void globs_match_by_name(void **state)
{
    scene *s = *state;
    touch(s, "n/b.csv n/a.csv s/a.csv s/\xc3\xa4.csv s/ab.csv s/.a.csv s/~$a.csv top.csv");
    assert_string_equal(labels(s, "*/?.csv"), "n/a.csv n/b.csv s/a.csv s/\xc3\xa4.csv");
    assert_string_equal(labels(s, "[m-o]/[!a].csv"), "n/b.csv");
    assert_string_equal(labels(s, "s/*a*.csv"), "s/a.csv s/ab.csv");
    assert_string_equal(labels(s, "*/b.csv"), "n/b.csv");
}

static void a_name_with_wildcards_in_it_is_itself(void **state)
{
    scene *s = *state;
    touch(s, "a[1].csv a1.csv d[1]/x.csv d1/y.csv {date}.csv 20260101.csv");
    assert_string_equal(labels(s, "a[1].csv"), "a[1].csv");
    assert_string_equal(labels(s, "a[12].csv"), "a1.csv");
    assert_string_equal(labels(s, "d[1]/*.csv"), "d[1]/x.csv");
    assert_string_equal(labels(s, "{date}.csv"), "{date}.csv");
}

static void the_policys_folder_is_no_pattern(void **state)
{
    scene *s = *state;
    touch(s, "d1/a.csv");
    s->policy.folder = at(s, "d[1]");
    assert_holds(refusal(s, "*.csv"), "no ");
    touch(s, "{date}/b.csv");
    s->policy.folder = at(s, "{date}");
    assert_false(find(s, "*.csv").series);
}

static void globs_take_only_datasets(void **state)
{
    scene *s = *state;
    touch(
        s,
        "parcels.shp parcels.SHX parcels.dbf parcels.prj parcels.cpg parcels.shp.xml parcels.qml owners.dbf "
        "b.gpkg b.gpkg-wal b.gpkg-shm policy.yaml memory.db memory.db-wal policy.store README.txt m.tab "
        "m.dat "
        "m.map m.id");
    assert_string_equal(labels(s, "parcels.*"), "parcels.shp");
    assert_string_equal(labels(s, "*"), "b.gpkg m.tab owners.dbf parcels.shp");
    assert_string_equal(labels(s, "*.dbf"), "owners.dbf parcels.dbf");
    assert_holds(refusal(s, "*.db"), "no file matches");
}

static void connections_and_urls_are_no_globs(void **state)
{
    scene *s = *state;
    static const char *const names[] = {"PG:dbname=gis tables=a[1]",
                                        "https://example.invalid/a?f=json",
                                        "/vsicurl/https://example.invalid/a*.fgb",
                                        "WFS:https://example.invalid/?a",
                                        "{\"type\": \"FeatureCollection\", \"features\": []}",
                                        "/vsistdin/"};
    for (size_t i = 0; i < OD_COUNT(names); i++)
        assert_string_equal(find(s, names[i]).items[0].name, names[i]);
    od_part part = find(s, "PG:dbname=gis password=sesame").items[0];
    assert_holds(part.name, "sesame");
    assert_null(strstr(part.label, "sesame"));
    assert_null(strstr(part.base, "sesame"));
    assert_holds(refusal(s, "https://example.invalid/{date}.csv"), "{date} needs a folder");
}

static void a_series_comes_oldest_first(void **state)
{
    scene *s = *state;
    touch(s, "n_02.01.2026.csv n_31.12.2025.csv s_02.01.2026.csv n_latest.csv n_2.1.2026.csv");
    s->policy.source.date_format = "%d.%m.%Y";
    assert_string_equal(labels(s, "?_{date}.csv"), "n_31.12.2025.csv n_02.01.2026.csv s_02.01.2026.csv");
    od_parts parts = find(s, "*{date}*");
    assert_true(parts.series && parts.items[0].dated);
    assert_int_equal(parts.items[1].date, parts.items[2].date);
    assert_holds(refusal(s, "x_{date}.csv"), "date_format");
}

static void date_formats_ignore_the_zone(void **state)
{
    static const struct {
        const char *format, *name;
        int64_t seconds;
    } dates[] = {{"%Y%m%d", "20240229", 1709164800},
                 {"%y-%j", "24-060", 1709164800},
                 {"%G-W%V", "2026-W01", 1766966400},
                 {"%G-W%V", "2020-W53", 1609113600},
                 {"%Y/%m/%d", "2024/02/29", 1709164800},
                 {"%Y%m%%", "202402%", 1706745600},
                 {"%Y%m%dT%H%M%S", "20240229T010203", 1709168523}};
    scene *s = *state;
    setenv("TZ", "XYZ-13", 1);
    tzset();
    for (size_t i = 0; i < OD_COUNT(dates); i++) {
        touch(s, od_arena_printf(&s->arena, "%zu/%s.csv", i, dates[i].name));
        s->policy.source.date_format = dates[i].format;
        od_parts parts = find(s, od_arena_printf(&s->arena, "%zu/{date}.csv", i));
        assert_int_equal(parts.items[0].date, dates[i].seconds * 1000);
    }
}

static void a_name_that_is_no_date_is_an_error(void **state)
{
    static const char *const dates[][2] = {{"%Y%m%d", "20260229"},     {"%Y%m%d", "20261301"},
                                           {"%Y%j", "2026366"},        {"%G%V", "202553"},
                                           {"%Y%m%d%H", "2026010124"}, {"%Y_%Y", "2025_2026"}};
    scene *s = *state;
    for (size_t i = 0; i < OD_COUNT(dates); i++) {
        touch(s, od_arena_printf(&s->arena, "%zu/%s.csv", i, dates[i][1]));
        s->policy.source.date_format = dates[i][0];
        assert_holds(refusal(s, od_arena_printf(&s->arena, "%zu/{date}.csv", i)), dates[i][1]);
        assert_holds(s->error.message, "is no date");
    }
    s->policy.source.date_format = "%b";
    assert_holds(refusal(s, "{date}.csv"), "may use only");
}

static void the_dataset_beside_the_policy(void **state)
{
    scene *s = *state;
    touch(s, "parcels.qml parcels.yaml parcels.store parcels.old.gpkg roads.gpkg parcels/notes.pdf");
    assert_holds(refusal(s, NULL), "no dataset named parcels");
    touch(s, "parcels.txt");
    assert_string_equal(labels(s, NULL), "parcels.txt");
    touch(s, "Parcels.SHP Parcels.DBF Parcels.SHX Parcels.shp.xml");
    assert_string_equal(labels(s, NULL), "Parcels.SHP");
    touch(s, "parcels.csv.gz");
    assert_holds(refusal(s, NULL), "Parcels.SHP");
    assert_holds(s->error.message, "parcels.csv.gz");
}

static void a_policy_is_no_source(void **state)
{
    scene *s = *state;
    touch(s, "other.yml memory.db");
    assert_holds(refusal(s, "delta:other.yml"), "cannot be the source");
    assert_holds(refusal(s, "other.yml"), "cannot be the source");
    assert_holds(refusal(s, "memory.db"), "cannot be the source");
}

static void a_zip_is_the_dataset_inside(void **state)
{
    scene *s = *state;
    zip(s, "a.zip", "x/a.dbf x/a.shp x/a.shx x/a.prj notes.txt __MACOSX/x/._a.shp x/._a.shp .DS_Store");
    assert_string_equal(content(s, "a.zip"), "x/a.shp");
    assert_string_equal(find(s, "a.zip").items[0].base, "a.zip");
    assert_string_equal(content(s, "/vsizip/a.zip"), "x/a.shp");
    assert_string_equal(content(s, "/vsizip/{a.zip}/notes.txt"), "notes.txt");
    assert_string_equal(content(s, "/vsizip/*.zip/*/*.prj"), "x/a.prj");
    assert_holds(refusal(s, "/vsizip/a.zip/b.shp"), "holds no b.shp");
    zip(s, "b.zip", "readme.txt manual.pdf");
    assert_holds(refusal(s, "b.zip"), "holds no dataset");
}

static void the_layer_chooses_within_a_zip(void **state)
{
    scene *s = *state;
    zip(s, "a.zip", "roads.csv Parcels.geojson rivers.gpkg");
    assert_string_equal(content(s, "a.zip"), "Parcels.geojson");
    s->policy.source.layer = "roads";
    assert_string_equal(content(s, "a.zip"), "roads.csv");
    zip(s, "b.zip", "n/roads.csv s/roads.csv");
    assert_holds(refusal(s, "b.zip"), "n/roads.csv, s/roads.csv");
}

static void write_dataset(scene *s, const char *driver, const char *name)
{
    GDALDatasetH dataset = GDALCreate(GDALGetDriverByName(driver), at(s, name), 0, 0, 0, GDT_Unknown, NULL);
    OGRLayerH layer = GDALDatasetCreateLayer(dataset, "a", NULL, wkbPoint, NULL);
    OGRFieldDefnH field = OGR_Fld_Create("id", OFTInteger);
    assert_int_equal(OGR_L_CreateField(layer, field, TRUE), OGRERR_NONE);
    OGR_Fld_Destroy(field);
    OGRFeatureH feature = OGR_F_Create(OGR_L_GetLayerDefn(layer));
    OGR_F_SetFieldInteger(feature, 0, 7);
    assert_int_equal(OGR_L_CreateFeature(layer, feature), OGRERR_NONE);
    OGR_F_Destroy(feature);
    GDALClose(dataset);
}

static void assert_opens(scene *s, const char *path)
{
    GDALDatasetH dataset = GDALOpenEx(find(s, path).items[0].name, GDAL_OF_VECTOR, NULL, NULL, NULL);
    assert_non_null(dataset);
    OGRFeatureH feature = OGR_L_GetNextFeature(GDALDatasetGetLayer(dataset, 0));
    assert_non_null(feature);
    assert_int_equal(OGR_F_GetFieldAsInteger(feature, 0), 7);
    OGR_F_Destroy(feature);
    GDALClose(dataset);
}

static void gdal_opens_what_is_found_in_a_zip(void **state)
{
    static const char *const formats[][2] = {{"ESRI Shapefile", "shp"},
                                             {"GPKG", "gpkg"},
                                             {"OpenFileGDB", "gdb"},
                                             {"GeoJSON", "geojson"},
                                             {"CSV", "csv"}};
    scene *s = *state;
    for (size_t i = 0; i < OD_COUNT(formats); i++) {
        const char *kind = formats[i][1], *archive = od_arena_printf(&s->arena, "%s.zip", kind);
        touch(s, od_arena_printf(&s->arena, "%s/readme.txt", kind));
        write_dataset(s, formats[i][0], od_arena_printf(&s->arena, "%s/a.%s", kind, kind));
        char **names = VSIReadDirRecursive(at(s, kind));
        for (char **name = names; *name; name++)
            if ((*name)[strlen(*name) - 1] != '/')
                write_bytes(od_arena_printf(&s->arena, "/vsizip/%s/sub/%s", at(s, archive), *name),
                            read_bytes(s, od_arena_printf(&s->arena, "%s/%s", at(s, kind), *name)));
        CSLDestroy(names);
        assert_opens(s, archive);
    }
    write_bytes(od_arena_printf(&s->arena, "/vsizip/%s/in.zip", at(s, "out.zip")),
                read_bytes(s, at(s, "shp.zip")));
    assert_opens(s, "out.zip");
}

static void gzip(scene *s, const char *name, od_span bytes)
{
    write_bytes(od_arena_printf(&s->arena, "/vsigzip/%s", at(s, name)), bytes);
}

/* A tar file with one member of at most a block. */
static od_span tar(scene *s, const char *name, const char *text)
{
    char *blocks = od_arena_alloc(&s->arena, 4, 512);
    unsigned sum = 8 * ' ';
    (void)snprintf(blocks, 100, "%s", name);
    for (int field = 100; field < 124; field += 8)
        (void)snprintf(blocks + field, 8, "0000644");
    (void)snprintf(blocks + 124, 12, "%011o", (unsigned)strlen(text));
    (void)snprintf(blocks + 136, 12, "%011o", 0);
    blocks[156] = '0';
    for (int i = 0; i < 512; i++)
        sum += (uint8_t)blocks[i];
    (void)snprintf(blocks + 148, 8, "%06o", sum);
    blocks[155] = ' ';
    (void)snprintf(blocks + 512, 512, "%s", text);
    return (od_span){(const uint8_t *)blocks, 2048};
}

static void gzip_and_tar_open_and_leave_nothing_behind(void **state)
{
    scene *s = *state;
    gzip(s, "a.csv.gz", od_span_of("id,v\n7,x\n"));
    gzip(s, "b.tar.gz", tar(s, "sub/b.csv", "id,v\n7,x\n"));
    write_bytes(at(s, "c.tar"), tar(s, "c.csv", "id,v\n7,x\n"));
    assert_opens(s, "a.csv.gz");
    assert_opens(s, "b.tar.gz");
    assert_opens(s, "c.tar");
    char **names = VSIReadDirRecursive(s->folder);
    assert_int_equal(CSLCount(names), 3);
    CSLDestroy(names);
}

static void a_cut_archive_is_an_error(void **state)
{
    static const char *const names[] = {"a.zip", "a.csv.gz", "a.tar.gz", "a.tar"};
    scene *s = *state;
    zip(s, names[0], "a.csv");
    gzip(s, names[1], od_span_of("id,v\n7,x\n8,y\n9,z\n"));
    gzip(s, names[2], tar(s, "a.csv", "id,v\n7,x\n"));
    write_bytes(at(s, names[3]), tar(s, "a.csv", "id,v\n7,x\n"));
    for (size_t i = 0; i < OD_COUNT(names); i++) {
        od_span whole = read_bytes(s, at(s, names[i]));
        assert_int_equal(find(s, names[i]).count, 1);
        for (size_t size = 0; size < whole.size - 8 && size < 1500; size += size < 256 ? 1 : 128) {
            write_bytes(at(s, names[i]), (od_span){whole.data, size});
            assert_holds(refusal(s, names[i]),
                         od_arena_printf(&s->arena, "%s: the archive is cut", names[i]));
        }
    }
}

static void a_long_gzip_file_is_checked_to_its_end(void **state)
{
    scene *s = *state;
    od_buffer rows = {0};
    for (unsigned i = 0; i < 60000; i++)
        od_buffer_printf(&rows, "%u,%u\n", i, i * 2654435761U);
    gzip(s, "a.csv.gz", od_buffer_span(&rows));
    od_buffer_free(&rows);
    od_span whole = read_bytes(s, at(s, "a.csv.gz"));
    assert_int_equal(find(s, "a.csv.gz").count, 1);
    for (size_t size = 1 << 15; size < whole.size - 8; size += 1 << 15) {
        write_bytes(at(s, "a.csv.gz"), (od_span){whole.data, size});
        assert_holds(refusal(s, "a.csv.gz"), "the archive is cut");
    }
}

static void old_damage_does_not_stop_a_complete_series(void **state)
{
    scene *s = *state;
    touch(s, "20260101.zip");
    zip(s, "20260102.zip", "a.csv");
    assert_holds(refusal(s, "{date}.zip"), "20260101.zip");
    s->policy.source.complete = true;
    assert_holds(find(s, "{date}.zip").items[1].name, "/a.csv");
}

static void a_replaced_archive_is_not_read_stale(void **state)
{
    scene *s = *state;
    for (int i = 0; i < 10; i++) {
        const char *name = od_arena_printf(&s->arena, "%d.csv", i);
        zip(s, "a.zip", name);
        gzip(s, "b.csv.gz", od_span_of(name));
        gzip(s, "c.tgz", tar(s, name, name));
        assert_string_equal(content(s, "a.zip"), name);
        assert_string_equal(content(s, "/vsizip/a.zip/*.csv"), name);
        assert_string_equal(content(s, "b.csv.gz"), name);
        assert_string_equal(content(s, "c.tgz"), name);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_plain_name_is_itself),
        SCENE_TEST(a_given_name_replaces_the_path),
        SCENE_TEST(globs_match_by_name),
        SCENE_TEST(a_name_with_wildcards_in_it_is_itself),
        SCENE_TEST(the_policys_folder_is_no_pattern),
        SCENE_TEST(globs_take_only_datasets),
        SCENE_TEST(connections_and_urls_are_no_globs),
        SCENE_TEST(a_series_comes_oldest_first),
        SCENE_TEST(date_formats_ignore_the_zone),
        SCENE_TEST(a_name_that_is_no_date_is_an_error),
        SCENE_TEST(the_dataset_beside_the_policy),
        SCENE_TEST(a_policy_is_no_source),
        SCENE_TEST(a_zip_is_the_dataset_inside),
        SCENE_TEST(the_layer_chooses_within_a_zip),
        SCENE_TEST(gdal_opens_what_is_found_in_a_zip),
        SCENE_TEST(gzip_and_tar_open_and_leave_nothing_behind),
        SCENE_TEST(a_cut_archive_is_an_error),
        SCENE_TEST(a_long_gzip_file_is_checked_to_its_end),
        SCENE_TEST(old_damage_does_not_stop_a_complete_series),
        SCENE_TEST(a_replaced_archive_is_not_read_stale),
    };
    GDALAllRegister();
    return cmocka_run_group_tests(tests, NULL, NULL);
}

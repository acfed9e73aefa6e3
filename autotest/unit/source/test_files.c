#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "scene.h"

static od_files list(scene *s, const char *name)
{
    od_files files;
    od_part part = {.name = name, .label = name};
    if (od_files_list(&part, &s->arena, &files, &s->error) != OGRDELTA_OK)
        fail_msg("%s", s->error.message);
    return files;
}

/* The files without the folder, and "+" after them if they are not the whole dataset. */
static const char *names(scene *s, const char *name)
{
    od_files files = list(s, name);
    const char *all = "";
    for (size_t i = 0; i < files.count; i++)
        all = od_arena_printf(&s->arena, "%s%s%s", all, i ? " " : "",
                              files.items[i].path + strlen(s->folder) + 1);
    return od_arena_printf(&s->arena, "%s%s", all, files.whole ? "" : "+");
}

static uint64_t stamp(scene *s, const char *name)
{
    od_files files = list(s, name);
    return od_files_stamp(&files);
}

static void sidecars_belong_to_their_dataset(void **state)
{
    scene *s = *state;
    touch(s,
          "a.shp a.SHX a.DBF a.prj a.cpg a.qix a.qml b.csv b.csvt b.prj c.gml c.xsd c.gfs d.TAB d.DAT d.map "
          "d.ID e.mif e.MID f.dat f.csvt");
    assert_string_equal(names(s, at(s, "a.shp")), "a.DBF a.SHX a.cpg a.prj a.shp");
    assert_string_equal(names(s, at(s, "b.csv")), "b.csv b.csvt b.prj");
    assert_string_equal(names(s, at(s, "c.gml")), "c.gfs c.gml c.xsd");
    assert_string_equal(names(s, at(s, "d.TAB")), "d.DAT d.ID d.TAB d.map");
    assert_string_equal(names(s, at(s, "e.mif")), "e.MID e.mif");
    assert_string_equal(names(s, od_arena_printf(&s->arena, "CSV:%s", at(s, "f.dat"))), "f.csvt f.dat");
}

static void a_wal_counts_once_it_holds_something(void **state)
{
    scene *s = *state;
    touch(s, "a.gpkg");
    uint64_t before = stamp(s, at(s, "a.gpkg"));
    touch(s, "a.gpkg-shm");
    put(s, "a.gpkg-wal", "");
    assert_int_equal(stamp(s, at(s, "a.gpkg")), before);
    touch(s, "a.gpkg-wal");
    assert_int_not_equal(stamp(s, at(s, "a.gpkg")), before);
    assert_int_equal(symlink("a.gpkg", at(s, "latest.gpkg")), 0);
    assert_string_equal(names(s, at(s, "latest.gpkg")), "a.gpkg-wal latest.gpkg");
}

static void a_folder_is_its_content(void **state)
{
    scene *s = *state;
    touch(s, "a.gdb/a1.gdbtable a.gdb/gdb a.gdb/a1.sr.lock a.gdb/deep/x");
    assert_string_equal(names(s, at(s, "a.gdb")), "a.gdb/a1.gdbtable a.gdb/deep/x a.gdb/gdb");
}

static void an_archive_stands_for_what_is_in_it(void **state)
{
    scene *s = *state;
    od_parts parts;
    zip(s, "a.zip", "x/a.shp x/a.dbf");
    assert_int_equal(od_parts_find(&s->policy, at(s, "a.zip"), &s->arena, &parts, &s->error), OGRDELTA_OK);
    assert_string_equal(names(s, parts.items[0].name), "a.zip");
    assert_string_equal(names(s, od_arena_printf(&s->arena, "/vsizip/{%s}/x/a.shp", at(s, "a.zip"))),
                        "a.zip");
}

static void put_vrt(scene *s, const char *name, const char *source, const char *more)
{
    put(s, name,
        od_arena_printf(
            &s->arena,
            "<OGRVRTDataSource><OGRVRTUnionLayer name='u'><OGRVRTLayer name='a'><SrcDataSource "
            "relativeToVRT='1'>%s</SrcDataSource>%s</OGRVRTLayer></OGRVRTUnionLayer></OGRVRTDataSource>",
            source, more));
}

static void a_vrt_is_whole_if_its_sources_are(void **state)
{
    scene *s = *state;
    touch(s, "sub/a.csv sub/a.csvt");
    put_vrt(s, "sub/inner.vrt", "CSV:a.csv", "<SrcSQL>SELECT * FROM a</SrcSQL>");
    put_vrt(s, "outer.vrt", "sub/inner.vrt", "");
    assert_string_equal(names(s, at(s, "outer.vrt")), "outer.vrt sub/a.csv sub/a.csvt sub/inner.vrt");
    put_vrt(s, "sub/inner.vrt", "PG:dbname=gis", "");
    assert_string_equal(names(s, at(s, "outer.vrt")), "outer.vrt sub/inner.vrt+");
    put_vrt(s, "join.vrt", "sub/a.csv", "<SrcSQL>SELECT * FROM a JOIN 'b.csv'.b ON a.id = b.id</SrcSQL>");
    put_vrt(s, "loop.vrt", "loop.vrt", "");
    put_vrt(s, "broken.vrt", "gone.csv", "");
    assert_false(list(s, at(s, "join.vrt")).whole);
    assert_string_equal(names(s, at(s, "loop.vrt")), "loop.vrt+");
    assert_string_equal(names(s, at(s, "broken.vrt")), "broken.vrt+");
}

static void services_are_not_whole(void **state)
{
    static const char *const remote[] = {"PG:dbname=gis", "https://example.invalid/a.json", "/vsistdin/",
                                         "/vsis3/bucket/a.gpkg",
                                         "/vsizip/vsicurl/https://example.invalid/a.zip/a.shp"};
    scene *s = *state;
    for (size_t i = 0; i < OD_COUNT(remote); i++)
        assert_string_equal(names(s, remote[i]), "+");
    put(s, "wfs.xml", "<OGRWFSDataSource><URL>https://example.invalid/</URL></OGRWFSDataSource>");
    put(s, "data.xml", "<wfs:FeatureCollection/>");
    touch(s, "chart.000");
    assert_int_equal(mkfifo(at(s, "pipe.json"), 0600), 0);
    assert_string_equal(names(s, at(s, "wfs.xml")), "wfs.xml+");
    assert_string_equal(names(s, at(s, "data.xml")), "data.xml");
    assert_string_equal(names(s, at(s, "chart.000")), "chart.000+");
    assert_string_equal(names(s, at(s, "pipe.json")), "+");
}

static void the_stamp_sees_a_replacement_with_the_old_time(void **state)
{
    const struct timespec times[] = {{1000, 0}, {1000, 0}};
    scene *s = *state;
    touch(s, "a.csv b.csv");
    assert_int_equal(utimensat(AT_FDCWD, at(s, "a.csv"), times, 0), 0);
    assert_int_equal(utimensat(AT_FDCWD, at(s, "b.csv"), times, 0), 0);
    uint64_t before = stamp(s, at(s, "a.csv"));
    read_bytes(s, at(s, "a.csv"));
    assert_int_equal(stamp(s, at(s, "a.csv")), before);
    assert_int_equal(rename(at(s, "b.csv"), at(s, "a.csv")), 0);
    assert_int_not_equal(stamp(s, at(s, "a.csv")), before);
    assert_true(list(s, at(s, "a.csv")).items[0].changed > 1000000000);
}

static void memory_files_are_stamped_by_content(void **state)
{
    scene *s = *state;
    write_bytes("/vsimem/a.csv", od_span_of("id\n1\n"));
    uint64_t before = stamp(s, "/vsimem/a.csv");
    assert_int_equal(stamp(s, "/vsimem/a.csv"), before);
    write_bytes("/vsimem/a.csv", od_span_of("id\n2\n"));
    assert_int_not_equal(stamp(s, "/vsimem/a.csv"), before);
    VSIUnlink("/vsimem/a.csv");
}

static void digests_follow_the_content(void **state)
{
    scene *s = *state;
    char first[65], second[65];
    put(s, "a.csv", "abc");
    put(s, "b.csv", "abc");
    od_files a = list(s, at(s, "a.csv")), b = list(s, at(s, "b.csv"));
    assert_int_equal(od_files_digest(&a, first, &s->error), OGRDELTA_OK);
    assert_string_equal(a.items[0].sha256,
                        "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    assert_int_equal(od_files_digest(&b, second, &s->error), OGRDELTA_OK);
    assert_string_equal(first, second);
    touch(s, "b.csvt");
    b = list(s, at(s, "b.csv"));
    assert_int_equal(od_files_digest(&b, second, &s->error), OGRDELTA_OK);
    assert_string_not_equal(first, second);
    put(s, "a.csv", "ab");
    assert_int_equal(od_files_digest(&a, first, &s->error), OGRDELTA_FAILED);
    assert_holds(s->error.message, "a.csv: the file changed");
}

static void a_missing_file_is_an_error(void **state)
{
    scene *s = *state;
    od_files files;
    od_part part = {.name = at(s, "a.gpkg"), .label = "a.gpkg"};
    assert_int_equal(od_files_list(&part, &s->arena, &files, &s->error), OGRDELTA_FAILED);
    assert_holds(s->error.message, "a.gpkg: no such file");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(sidecars_belong_to_their_dataset),
        SCENE_TEST(a_wal_counts_once_it_holds_something),
        SCENE_TEST(a_folder_is_its_content),
        SCENE_TEST(an_archive_stands_for_what_is_in_it),
        SCENE_TEST(a_vrt_is_whole_if_its_sources_are),
        SCENE_TEST(services_are_not_whole),
        SCENE_TEST(the_stamp_sees_a_replacement_with_the_old_time),
        SCENE_TEST(memory_files_are_stamped_by_content),
        SCENE_TEST(digests_follow_the_content),
        SCENE_TEST(a_missing_file_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

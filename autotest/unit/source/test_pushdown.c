#include "reading.h"

/* The ids of the rows that come through when `least` is the minimum of column v. */
static void assert_ids(scene *s, const char *name, const char *keys, od_value least, const char *expected)
{
    for (int fast = 0; fast < 2; fast++) {
        reading r;
        CPLSetConfigOption("OGRDELTA_FAST_READ", fast ? NULL : "NO");
        reading_open(&r, s, name, keys);
        assert_ok(s, reading_pass(&r, 1));
        size_t all = r.count;
        r.pass.filter_column = column_of(&r, "v");
        r.pass.minimum = least;
        assert_ok(s, reading_pass(&r, 2));
        char ids[16] = "";
        for (size_t i = 0; i < r.count; i++)
            ids[i] = rows_text(&r, i, 1)[0];
        assert_string_equal(ids, expected);
        r.pass.minimum = (od_value){0};
        assert_ok(s, reading_pass(&r, 2));
        assert_int_equal(r.count, all);
        reading_close(&r);
    }
}

static od_value moment(const char *text)
{
    od_value value;
    assert_true(od_moment_parse(od_span_of(text), &value));
    return value;
}

static void numbers_below_the_bound_are_dropped(void **state)
{
    scene *s = *state;
    const char *names = "a.gpkg a.sqlite a.shp a.geojson";
    for (const char *name; (name = next_word(s, &names)) != NULL;) {
        deliver(s, name, "id,v,WKT\n1,3,\n2,10.5,\n3,,\n4,20,\n5,-40,\n", "");
        assert_ids(s, name, "", od_real(10.5), "234");
        assert_ids(s, name, "", od_integer(-40), "12345");
        assert_ids(s, name, "source: {where: id = 1 OR id = 4}", od_integer(10), "4");
    }
}

static void a_float32_at_the_bound_is_kept(void **state)
{
    scene *s = *state;
    deliver(s, "a.gpkg", "id,w\n1,a\n2,b\n", "");
    execute(s, "a.gpkg", "ALTER TABLE parcels ADD COLUMN v FLOAT");
    execute(s, "a.gpkg", "UPDATE parcels SET v = iif(id = 1, 5, 9999999990)");
    assert_ids(s, "a.gpkg", "", (od_value){.tag = OD_FLOAT32, .real = 1e10}, "2");
}

static void dates_in_any_zone_and_spelling_are_kept(void **state)
{
    scene *s = *state;
    const char *names = "a.gpkg a.sqlite";
    for (const char *name; (name = next_word(s, &names)) != NULL;) {
        deliver(s, name, "id,v\n1,2026-01-01 00:00:00\n2,\n3,\n4,\n5,\n6,\n7,\n", "");
        execute(
            s, name,
            "UPDATE parcels SET v = CASE id WHEN 2 THEN '2026-03-09T13:00:00-12:00' WHEN 3 THEN '2026/03/11' "
            "WHEN 4 THEN '19.03.2026' WHEN 5 THEN 2461200.5 WHEN 6 THEN '2020-13-45' ELSE v END");
        assert_ids(s, name, "", moment("2026-03-10T01:00:00Z"), "234567");
    }
}

static void text_is_never_filtered(void **state)
{
    scene *s = *state;
    deliver(s, "a.gpkg", "id,v\n1,3\n2,100\n", "-fieldTypeToString All");
    assert_ids(s, "a.gpkg", "", od_integer(20), "12");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(numbers_below_the_bound_are_dropped),
        SCENE_TEST(a_float32_at_the_bound_is_kept),
        SCENE_TEST(dates_in_any_zone_and_spelling_are_kept),
        SCENE_TEST(text_is_never_filtered),
    };
    return cmocka_run_group_tests(tests, with_gdal, NULL);
}

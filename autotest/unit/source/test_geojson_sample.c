/* A large GeoJSON file must give the same layer, rows, warnings and refusals through its sample as when GDAL
 * opens all of it. The files are written here, and what sets their features apart is rare, and comes late. */
#include "reading.h"
#include "source/internal.h"
#include "source/read/json_strict.h"

enum { FEATURES = 330, COLUMNS = 12 };

static uint64_t seed;

static uint64_t draw(uint64_t limit)
{
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return (seed >> 24) % limit;
}

/* One of the choices between bars, with double quotes for single ones. */
static const char *pick(scene *s, const char *choices)
{
    char **items = CSLTokenizeString2(choices, "|", CSLT_ALLOWEMPTYTOKENS);
    char *text = (char *)od_arena_text(&s->arena, items[draw((uint64_t)CSLCount(items))]);
    CSLDestroy(items);
    for (char *at = text; (at = strchr(at, '\'')) != NULL;)
        *at = '"';
    return text;
}

static const char values[] =
    "null|null|1|-7|3000000000|-3000000000|1.5|1e3|true|NaN|-Infinity|55500011122233344455|'a'|''|'7'|"
    "'}]\\'{'|'\\ud83d'|'a\tb'|'2026-03-04'|'2026/03/04'|'10:30:00'|'2026-03-04T10:30:00Z'|' 2026-03-04'|"
    "'12-03-04'|'20260304T103000'|'2026-13-45'|[]|[1]|[true]|[1.5]|[3000000000]|['a']|[1,'a']|['a',1]|"
    "[1,true]|[true,1]|[1,1.5]|[1.5,1]|[null]|[1,null]|[[1]]|{}|{'features':[{}]}";
static const char ids[] = "||'id':1,|'id':-1,|'id':5000000000,|'id':'a',|'id':1.5,|'id':null,|'more':[{}],";
static const char shapes[] =
    "null|{'type':'Point','coordinates':[7,50]}|{'coordinates':[-100,40,3],'type':'Point'}|"
    "{'type':'Point','coordinates':[-150,60,3,4]}|{'type':'Point','coordinates':[]}|"
    "{'type':'Point','coordinates':[500000,50]}|{'type':'LineString','coordinates':[[7,50],[8,51,1]]}|"
    "{'type':'LineString','coordinates':[[7,50,1],[8,51]]}|{'type':'MultiPolygon','coordinates':[[]]}|"
    "{'type':'Polygon','coordinates':[[[7,50],[8,50],[8,51],[7,50]]]}|"
    "{'type':'Polygon','coordinates':[[[7,50],[8,50],[8,51],[7,51]]]}|"
    "{'type':'GeometryCollection','geometries':[{'type':'Point','coordinates':[7,50]}]}|"
    "{'type':'GeometryCollection','geometries':[{'type':'Point','coordinates':[7,50,1]}]}";
static const char bad_shapes[] =
    "{'type':'Point','coordinates':[7]}|{'type':'Point'}|{'type':'Ring'}|7|"
    "{'type':'Point','coordinates':[7,'a']}|{'type':'Polygon','coordinates':[null]}";

/* The usual choice, or now and then one of two others. */
typedef struct habit {
    const char *choices[3];
} habit;

static habit habit_of(scene *s, const char *choices)
{
    return (habit){{pick(s, choices), pick(s, choices), pick(s, choices)}};
}

static const char *follow(const habit *of, int feature)
{
    return of->choices[feature > FEATURES / 8 && draw(60) == 0 ? 1 + draw(2) : 0];
}

static od_span make_file(scene *s, bool is_collection, bool with_bad_shape)
{
    habit id = habit_of(s, ids), shape = habit_of(s, shapes), columns[COLUMNS];
    for (size_t i = 0; i < COLUMNS; i++)
        columns[i] = habit_of(s, values);
    if (with_bad_shape)
        shape.choices[1] = pick(s, bad_shapes);
    const char *last_name = pick(s, "id|z"), *mark = is_collection ? "" : pick(s, "|\x1E");
    const char *gap = pick(s, is_collection ? ",|,\r\n| , " : "\n|\r\n|\n\n");
    od_buffer text = {0};
    if (is_collection)
        od_buffer_printf(&text, "%s\"type\":\"FeatureCollection\",\"features\" : [\n",
                         pick(s, "{|\xEF\xBB\xBF{|{'name':'other',|{'more':{'features':[{}]},"));
    for (int row = 0; row < FEATURES; row++) {
        od_buffer_printf(&text, "%s%s{\"type\":\"Feature\",%s\"properties\":{", row ? gap : "", mark,
                         follow(&id, row));
        for (size_t i = 0, first = draw(100) ? 0 : draw(COLUMNS); i < COLUMNS; i++) {
            size_t at = (first + i) % COLUMNS;
            if (at % 4 != 3 || draw(150) == 0)
                od_buffer_printf(&text, "\"%s\":%s,", at ? CPLSPrintf("c%zu", at * 7 % COLUMNS) : last_name,
                                 follow(&columns[at], row));
        }
        od_buffer_printf(&text, "\"row\":\"%700d\"},\"geometry\":%s}", row, follow(&shape, row));
    }
    od_put_text(&text, pick(s, is_collection ? "]}|\n]}\n|],'crs':{'type':'name','properties':{'name':"
                                               "'EPSG:4267'}}}"
                                             : "|\n"));
    return od_arena_take(&s->arena, &text);
}

/* All that comes of reading the file. */
static const char *outcome(scene *s, const char *name, const char *keys, int threads, int *sampled)
{
    reading r;
    od_buffer text = {0};
    CPLSetConfigOption("OGRDELTA_FAST_READ", threads ? NULL : "NO");
    reading_prepare(&r, s, name, keys);
    r.request.threads = threads;
    od_status status = reading_start(&r);
    CPLSetConfigOption("OGRDELTA_FAST_READ", NULL);
    *sampled += r.source && r.source->inputs->sample.path;
    for (size_t i = 0; r.source && i < r.source->schema.count; i++) {
        const od_column *column = &r.source->schema.columns[i];
        od_buffer_printf(&text, "%s %d %d %d %u %.40s\n", column->name, column->type, column->subtype,
                         column->width, column->shape, column->crs ? column->crs : "");
    }
    for (size_t i = 0; i < r.operations.count; i++)
        od_buffer_printf(&text, "%s\n", r.operations.items[i].pipeline);
    /* Which of two faults is met first depends on the threads. */
    if (status == OGRDELTA_OK && (status = reading_pass(&r, threads ? threads : 1)) != OGRDELTA_OK)
        status = reading_pass(&r, 1);
    for (size_t i = 0; status == OGRDELTA_OK && i < r.count; i++)
        od_buffer_printf(&text, "%d %d %s\n", (int)r.rows[i].order, (int)r.rows[i].number,
                         rows_text(&r, i, 1));
    od_strings_join(&r.warnings, "\n", &text);
    od_put_text(&text, status == OGRDELTA_OK ? "" : s->error.message);
    reading_close(&r);
    return (const char *)od_arena_take(&s->arena, &text).data;
}

/* Gives whether the file had a sample. */
static int assert_as_whole(scene *s, od_span text, bool is_collection, const char *keys)
{
    const char *name = is_collection ? "a.geojson" : "a.geojsonl";
    uint64_t file = seed;
    int sampled = 0;
    write_bytes(at(s, name), text);
    const char *slow = outcome(s, name, keys, 0, &sampled);
    assert_int_equal(sampled, 0);
    const char *fast = outcome(s, name, keys, 1 + (int)draw(3), &sampled);
    size_t line = 0;
    for (size_t i = 0; slow[i] && slow[i] == fast[i]; i++)
        line = slow[i] == '\n' ? i + 1 : line;
    if (strcmp(slow + line, fast + line) != 0)
        fail_msg("file %llu (%s) gives\n%.300s\nand not\n%.300s", (unsigned long long)file, keys, fast + line,
                 slow + line);
    return sampled;
}

static int rounds(int usual)
{
    return usual * atoi(CPLGetConfigOption("OGRDELTA_TEST_ROUNDS", "1"));
}

static void sound_files(void **state)
{
    scene *s = *state;
    seed = 1;
    for (int i = 0; i < rounds(40); i++)
        assert_true(assert_as_whole(s, make_file(s, i % 2, false), i % 2,
                                    pick(s, "||identity_column: fid|source: {where: c7 IS NULL}")));
}

/* The extent chooses the operation, and shows that coordinates are not in degrees. */
static void files_whose_extent_counts(void **state)
{
    static const char *const keys[] = {"source: {fallback_crs: 'EPSG:25832'}",
                                       "crs: EPSG:4326\nsource: {crs: 'EPSG:4267'}",
                                       "source: {fallback_crs: 'EPSG:25832', where: c7 IS NULL}"};
    scene *s = *state;
    seed = 2;
    for (int i = 0; i < rounds(9); i++)
        assert_int_equal(assert_as_whole(s, make_file(s, i % 2, false), i % 2, keys[i % 3]), i % 3 < 2);
}

static void damaged_files(void **state)
{
    scene *s = *state;
    int sampled = 0;
    seed = 3;
    for (int i = 0; i < rounds(48); i++) {
        od_span text = make_file(s, i % 2, i % 3 == 0);
        uint8_t *mark = (uint8_t *)strpbrk((const char *)text.data + draw(text.size - 1000), "{}");
        if (i % 3 == 1)
            mark[draw(3)] = (uint8_t) "{}[],\"\n\x1Ex"[draw(10)];
        if (i % 3 == 2)
            text.size = draw(2) ? text.size - draw(9) : (size_t)(mark - text.data) + 1;
        sampled += assert_as_whole(s, text, i % 2, "");
    }
    assert_true(sampled > 0 && sampled < rounds(48));
}

static void only_strict_json_takes_the_fast_way(void **state)
{
    static const char *const sound[] = {"0", "-0.50 ", "1E-2", "1234567890.12345678901234567890",
                                        "[true\n,false\t,null\r]"};
    static const char *const others[] = {"01",   "-",     "1.",    "1.2.3",    "-.5",    "1e",
                                         "1x",   "1\x01", "1 2",   "1e999",    "1\"a\"", "truth",
                                         "fals", "nul",   "nulls", "\"\xFF\"", "[1,]",   "1}{\"b\":2"};
    od_json_strict *parser = NULL;
    od_buffer out = {0};
    (void)state;
    for (size_t i = 0; i < OD_COUNT(others); i++)
        assert_false(od_json_strict_parse(&parser, od_span_of(CPLSPrintf("{\"a\":%s}", others[i])), &out));
    assert_int_equal(out.size, 0);
    for (size_t i = 0; i < OD_COUNT(sound); i++)
        assert_true(od_json_strict_parse(&parser, od_span_of(CPLSPrintf("{\"a\":%s}", sound[i])), &out));
    od_buffer text = {0};
    OD_EACH_ITEM (item, &out)
        od_item_print(od_item_member(item, "a"), &text);
    assert_string_equal(od_buffer_text(&text),
                        "0-0.501E-21234567890.12345678901234567890[ true, false, null ]");
    od_buffer_free(&text);
    od_buffer_free(&out);
    od_json_strict_free(parser);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(sound_files),
        SCENE_TEST(files_whose_extent_counts),
        SCENE_TEST(damaged_files),
        cmocka_unit_test(only_strict_json_takes_the_fast_way),
    };
    return cmocka_run_group_tests(tests, with_gdal, NULL);
}

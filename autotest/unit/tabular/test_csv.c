#include "tabular/tables.h"

#include <ogr_srs_api.h>

#define PATH "/vsimem/t.csv"
#define CLEAN "id,name,area\n007,Köln,12.5\n008,Bonn,3\n"
#define SHOWN "[t] id|name|area / 007|Köln|12.5 / 008|Bonn|3"
#define XY "open_options: {X_POSSIBLE_NAMES: x, Y_POSSIBLE_NAMES: y}"

static const char *read_bytes(od_span bytes, const char *source)
{
    save(PATH, bytes);
    return show(PATH, source, "name", false);
}

static const char *read_text(const char *text, const char *source)
{
    return read_bytes(od_span_of(text), source);
}

static void clean_files_open_in_place(void **state)
{
    (void)state;
    static const char *const files[] = {
        CLEAN,
        (CLEAN "\n\n"),
        ("\xEF\xBB\xBF" CLEAN),
        "id;name;area\r\n007;Köln;12.5\r\n;;\r\n008;Bonn;3",
        "id\tname\tarea\r007\tKöln\t12.5\r008\tBonn\t3\r",
        "\"id\",\"name\",\"area\"\n\"007\",\"Köln\",\"12.5\"\n008,Bonn,3,,\n",
    };
    for (size_t i = 0; i < OD_COUNT(files); i++) {
        assert_string_equal(read_text(files[i], ""), SHOWN);
        assert_true(opened_in_place);
    }
}

static void layouts_read_alike_and_an_edit_shows(void **state)
{
    (void)state;
    static const char *const files[] = {
        "id|name|area\n007|Köln|12.5\n008|Bonn|%d\n",
        "sep=;\nid;name;area\n007;Köln;12.5\n008;Bonn;%d\n",
        "Parcel export, week 12\n\nid,name,area\n007,Köln,12.5\n008,Bonn,%d\n",
        "Parcels, by \"owner\", week 12\nid;name;area\n007;Köln;12.5\n\n  \n008;Bonn;%d\n",
        "Exported,2026-12-25,\nAuthor,Ann,\n,,\nid,name,area\n007,Köln,12.5\n008,Bonn,%d\n",
        " id\xC2\xA0,\tname ,area ,,\n007,Köln,12.5,,\n008,Bonn,%d,,\n,,,,\n",
        "id, name, area\n007, \"Köln\", 12.5\n008, Bonn, %d\n",
        ";id;name;area\n;007;Köln;12.5\n;008;Bonn;%d\n",
        "id,name,area\r\r\n007,Köln,12.5\r\r\n008,Bonn,%d\r\r\n\x1A",
        "id;name;area\r\n007;K\xF6ln;12.5\r\n008;Bonn;%d\r\n",
        "id,name,area\n007,Köln,12.5\n008,Bonn,%d\nTotal: 2 rows",
        "id,name,area\n007,Köln,12.5\n008,Bonn,%d\n\n(2 rows)\n",
    };
    for (size_t i = 0; i < OD_COUNT(files); i++) {
        char text[200];
        size_t at = (size_t)(strstr(files[i], "%d") - files[i]);
        (void)snprintf(text, sizeof text, "%.*s3%s", (int)at, files[i], files[i] + at + 2);
        assert_string_equal(read_text(text, ""), SHOWN);
        assert_string_equal(read_text(text, NULL), SHOWN);
        text[at] = '4';
        assert_string_equal(read_text(text, ""), "[t] id|name|area / 007|Köln|12.5 / 008|Bonn|4");
    }
}

static void the_header_is_certain(void **state)
{
    (void)state;
    assert_string_equal(read_text("id,name,2026\n1,a,5\n", ""), "[t] id|name|2026 / 1|a|5");
    assert_string_equal(read_text("id,2025,2026\n1,4,5\nx,y,z\n", NULL), "[t] id|2025|2026 / 1|4|5 / x|y|z");
    assert_string_equal(read_text("id;name;a,b,c,d\n1;x;1,2,3,4\n", ""), "[t] id|name|a,b,c,d / 1|x|1,2,3,4");
    assert_string_equal(read_text("a,b\nNr,Ort\n1,x\n", "rename: {nr: id, ort: name}"), "[t] Nr|Ort / 1|x");
    assert_string_equal(read_text("a,b\nc,d\n1,x\n", "header_row: 2"), "[t] c|d / 1|x");
    assert_string_equal(read_text("id name\n1 a,b\n", "separator: space"), "[t] id|name / 1|a,b");
    assert_string_equal(read_text("id,\"long\r\nname\"\n1,a\n", ""), "[t] id|long name / 1|a");
    assert_string_equal(read_text("id\n1\n\na,b\n", ""), "[t] id / 1 / a,b");
    assert_string_equal(read_text("id,,name,\n1,x,a,\n", ""), "[t] id|field_2|name / 1|x|a");
    assert_string_equal(read_text("1;a\n2;b\n", "open_options: {HEADERS: 'NO'}"),
                        "[t] field_1|field_2 / 1|a / 2|b");
    assert_string_equal(read_text("id,name", ""), "[t] id|name");
}

static void quotes_and_blanks_in_values_stay(void **state)
{
    (void)state;
    assert_string_equal(
        read_text("id,name\n1,12\" pipe\n2,\"Lion\" Inn\n3,\"a \"\"b\"\",\r\nc\"\n4, d \n", ""),
        "[t] id|name / 1|12\" pipe / 2|\"Lion\" Inn / 3|a \"b\",\nc / 4| d ");
    assert_string_equal(read_text("id,name\n1,\"a\\\"\n2,\"\"\"\"\n", ""), "[t] id|name / 1|a\\ / 2|\"");
    assert_string_equal(read_text("id,name,area\n1,a\n2\n", ""), "[t] id|name|area / 1|a| / 2||");
}

static void rows_have_the_numbers_that_people_see(void **state)
{
    (void)state;
    save(PATH, BYTES("Title\n\nid,name\n1,a\n\n2,b\n"));
    assert_string_equal(show(PATH, "", "name", true), "[t] id|name / 4:1|a / 6:2|b");
    save(PATH, BYTES("id\n1\n\n2\n"));
    assert_string_equal(show(PATH, "", "", true), "[t] id / 2:1 / 4:2");
}

static void utf16_in_both_orders_with_and_without_a_mark(void **state)
{
    (void)state;
    static const uint16_t units[] = u"\uFEFFid\tname\r\n1\tKöln 東京 😀\r\n";
    for (unsigned form = 0; form < 4; form++) {
        od_buffer bytes = {0};
        for (size_t i = form & 1; units[i]; i++) {
            od_put_byte(&bytes, form & 2 ? units[i] >> 8 : units[i]);
            od_put_byte(&bytes, form & 2 ? units[i] : units[i] >> 8);
        }
        assert_string_equal(read_bytes(od_buffer_span(&bytes), ""), "[t] id|name / 1|Köln 東京 😀");
        assert_has(read_bytes((od_span){bytes.data, bytes.size - 5}, ""),
                   "line 2: bytes that are not UTF-16");
        od_buffer_free(&bytes);
    }
}

static void code_pages(void **state)
{
    (void)state;
    assert_string_equal(read_text("id,name\n1,\x80 caf\xE9", ""), "[t] id|name / 1|€ café");
    assert_string_equal(read_text("id,name\n1,\xCC\xE8\xF0\n", "encoding: CP1251"), "[t] id|name / 1|Мир");
    assert_string_equal(read_text("id|name\n1|\x83\x7C\x95\x5C\n", "encoding: CP932"),
                        "[t] id|name / 1|ポ表");
    assert_has(read_text("id,name\n1,Köln\n2,K\xF6ln\n", ""), "t.csv, line 3: bytes that are not UTF-8");
    assert_has(od_buffer_text(&shown), "source.encoding");
    assert_has(read_text("id,name\n1,K\xF6ln\n", "encoding: UTF-8"), "line 2: bytes that are not UTF-8");
    assert_has(read_text("id,name\n1,K\x81ln\n", ""), "line 2: bytes that are not Windows-1252");
}

static void damage_names_file_and_line(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {CLEAN "009,Ul", "t.csv, line 4: the file ends inside a row"},
        {"id,name,WKT\n1,a,POINT (1 2", "t.csv, line 2: the file ends inside a row"},
        {CLEAN "009,\"Ulm,1\n010,Hof,2\n", "t.csv, line 4: a quote is not closed"},
        {CLEAN "009,\"Ulm,1\n010,\"Hof\",2\n", "t.csv, line 4: a quote is not closed"},
        {CLEAN "009,\"U\nlm\",1\n010,Hof,2,5\n", "t.csv, line 6: the row has 4 cells and the header 3"},
        {"id,name, NAME \n1,a,b\n", "t.csv, line 1: columns 2 and 3 are both named \"name\""},
        {CLEAN "Total: 3 rows\n", "t.csv, line 4: the footer says \"Total: 3 rows\", but the table has 2"},
        {CLEAN "Total,,15.5\n", "t.csv, line 4: \"Total\" looks like a footer"},
        {CLEAN "Total,2 rows,\n", "t.csv, line 4: \"Total\" looks like a footer"},
        {CLEAN ",,\nSource: land registry,,\n",
         "t.csv, line 5: \"Source: land registry\" looks like a footer"},
        {"", "t.csv is empty"},
        {"\n,,\n", "t.csv is empty"},
    };
    for (size_t i = 0; i < OD_COUNT(cases); i++) {
        assert_has(read_text(cases[i][0], ""), cases[i][1]);
        assert_has(read_text(cases[i][0], NULL), cases[i][1]);
    }
    assert_has(read_bytes(BYTES(CLEAN "\0\0\0\0"), ""), "t.csv, line 4: NUL bytes");
    assert_has(show("/vsimem/none.csv", "", "", false), "cannot open /vsimem/none.csv");
}

static void rows_that_only_resemble_a_footer_are_data(void **state)
{
    (void)state;
    assert_string_equal(read_text(CLEAN "Total,Paris,1\n", ""), SHOWN " / Total|Paris|1");
    assert_string_equal(read_text(CLEAN "Total,,1\n009,a,2\n", ""), SHOWN " / Total||1 / 009|a|2");
    assert_string_equal(read_text(CLEAN "Total,,1\n", "where: \"id <> 'Total'\""), SHOWN " / Total||1");
    assert_string_equal(read_text("id,name\nLine 2,a\nLine 1\n", ""), "[t] id|name / Line 2|a / Line 1|");
}

/* The fault lies far beyond the start, among rows that are only skimmed. */
static void large_files_are_checked_and_read_whole(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"x,y,z\n", " / x|y|z / "},
        {"x,K\xF6ln,z\n", " / x|Köln|z / "},
        {"x,12\" pipe,z\n", " / x|12\" pipe|z / "},
        {"x,y,z,w\n", "line 100002: the row has 4 cells"},
        {"x,\"y,z\n", "line 100002: a quote is not closed"},
    };
    for (size_t i = 0; i < OD_COUNT(cases); i++) {
        od_buffer text = {0};
        od_put_text(&text, "id,name,area\n");
        for (int row = 0; row < 60000; row++)
            od_buffer_printf(&text, "%s%d,\"a, \"\"b\"\"\nc\",12.5\r\n", row == 50000 ? cases[i][0] : "",
                             row);
        od_put_text(&text, i == 2 ? "(60001 rows)" : "");
        assert_has(read_bytes(od_buffer_span(&text), ""), cases[i][1]);
        assert_int_equal(opened_in_place, i == 0);
        if (i < 3)
            assert_has(od_buffer_text(&shown), " / 59999|a, \"b\"\nc|12.5");
        od_buffer_free(&text);
    }
}

static void coordinates_in_any_spelling(void **state)
{
    (void)state;
    static const char *const files[] = {"id,x,y\n1,1234.5,2.25\n", "id;x;y\n1;1234,5;2,25\n",
                                        "Title\nid|x|y\n1|1.234,5| 2,250\n"};
    for (size_t i = 0; i < 2; i++)
        assert_string_equal(read_text(files[i], XY),
                            "[t] id|x:Real|y:Real / 1|1234.5|2.25 @POINT (1234.5 2.25)");
    assert_has(read_text(files[2], XY), "@POINT (1234.5 2.25)");
    assert_has(read_text("id;x;y\n1;1,234;2\n", XY), "line 2, column x: \"1,234\" is ambiguous");
    assert_has(read_text("id;x;y\n1;1,234;2\n", XY ", decimal_separator: ','"), "@POINT (1.234 2.0)");
    assert_has(read_text("id,x,y\n1,east,2\n", XY), "line 2, column x: \"east\" is not a number");
    assert_string_equal(read_text("id,x,y\n1,,\n", XY), "[t] id|x:Real|y:Real / 1||");
}

static void wkt_is_a_field_only_on_request(void **state)
{
    (void)state;
    save(PATH, BYTES("WKT;id\nPOINT (1 2);7\n"));
    assert_string_equal(show(PATH, "", "", false), "[t] id / 7 @POINT (1 2)");
    assert_string_equal(show(PATH, "", "wkt", false), "[t] WKT|id / POINT (1 2)|7 @POINT (1 2)");
    assert_has(show(PATH, "open_options: {KEEP_GEOM_COLUMNS: 'YES'}", "", false), "WKT|id");
    save(PATH, BYTES("Title\nid;shape\n7;LINESTRING (1 2,3 4)\n"));
    assert_string_equal(show(PATH, "open_options: {GEOM_POSSIBLE_NAMES: shape}", "", false),
                        "[t] id / 7 @LINESTRING (1 2,3 4)");
}

static void sidecars_reach_the_view(void **state)
{
    (void)state;
    const char *name = "/vsimem/a b.c/my.table.txt";
    save(name, BYTES("Title\nid;area;day;shape\n1.000;12,5;25.12.2026;POINT (1 2)\n"));
    save("/vsimem/a b.c/my.table.csvt", BYTES("Integer,Real,Date,WKT\n"));
    save("/vsimem/a b.c/my.table.prj", BYTES(SRS_WKT_WGS84_LAT_LONG));
    assert_string_equal(show(name, "", "area", false),
                        "[my.table] id:Integer|area:Real|day:Date / 1000|12.5|2026/12/25 @POINT (1 2)");
    od_table_file *file;
    assert_int_equal(od_table_file_open(policy_with(NULL, ""), name, &file, NULL), OGRDELTA_OK);
    OGRLayerH layer = GDALDatasetGetLayer(od_table_file_dataset(file), 0);
    assert_non_null(OGR_L_GetSpatialRef(layer));
    assert_int_equal(OGR_L_GetFeatureCount(layer, TRUE), 1);
    assert_int_equal(od_table_file_separator(file), ';');
    od_table_file_close(file);
}

static void archives_and_prefixes(void **state)
{
    (void)state;
    static const char *const names[] = {"/vsizip//vsimem/a.zip/t.csv", "/vsigzip//vsimem/t.csv.gz"};
    for (size_t i = 0; i < OD_COUNT(names); i++) {
        save(names[i], i ? BYTES(CLEAN) : BYTES("Title\n" CLEAN));
        assert_string_equal(show(names[i], "", "", false), SHOWN);
    }
    assert_string_equal(show("/vsimem/t.csv.gz", "", "", false), SHOWN);
    save("/vsimem/t.dat", BYTES(CLEAN));
    assert_string_equal(show("CSV:/vsimem/t.dat", "", "", false), SHOWN);
    assert_false(od_table_file_handles("/vsimem/t.dat"));
    assert_false(od_table_file_handles("PG:dbname=gis tables=public.csv"));
}

static void a_cut_archive_is_refused(void **state)
{
    (void)state;
    od_buffer text = {0};
    od_put_text(&text, "id\n");
    for (int row = 0; row < 5000; row++)
        od_buffer_printf(&text, "%d\n", row);
    save("/vsigzip//vsimem/whole.csv.gz", od_buffer_span(&text));
    od_buffer_free(&text);
    vsi_l_offset size;
    const uint8_t *bytes = VSIGetMemFileBuffer("/vsimem/whole.csv.gz", &size, FALSE);
    save("/vsimem/cut.csv.gz", (od_span){bytes, size / 2});
    assert_has(show("/vsimem/cut.csv.gz", "", "", false), "error: /vsigzip//vsimem/cut.csv.gz");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(clean_files_open_in_place),
        cmocka_unit_test(layouts_read_alike_and_an_edit_shows),
        cmocka_unit_test(the_header_is_certain),
        cmocka_unit_test(quotes_and_blanks_in_values_stay),
        cmocka_unit_test(rows_have_the_numbers_that_people_see),
        cmocka_unit_test(utf16_in_both_orders_with_and_without_a_mark),
        cmocka_unit_test(code_pages),
        cmocka_unit_test(damage_names_file_and_line),
        cmocka_unit_test(rows_that_only_resemble_a_footer_are_data),
        cmocka_unit_test(large_files_are_checked_and_read_whole),
        cmocka_unit_test(coordinates_in_any_spelling),
        cmocka_unit_test(wkt_is_a_field_only_on_request),
        cmocka_unit_test(sidecars_reach_the_view),
        cmocka_unit_test(archives_and_prefixes),
        cmocka_unit_test(a_cut_archive_is_refused),
    };
    return cmocka_run_group_tests(tests, start_gdal, stop_gdal);
}

#include "tabular/tables.h"

/* A sheet is written as rows between slashes, and cells between bars. A cell starts with # for a number, @
 * for a date (as ISO 8601, a blank, and the day's number), ? for a truth value, and else is text. */
static void put_xlsx_cell(od_buffer *xml, const char *cell, int row, int column)
{
    od_buffer_printf(xml, "<c r=\"%c%d\"", 'A' + column, row + 1);
    if (*cell == '#' || *cell == '?')
        od_buffer_printf(xml, "%s><v>%s</v></c>", *cell == '?' ? " t=\"b\"" : "", cell + 1);
    else if (*cell == '@')
        od_buffer_printf(xml, " s=\"%d\"><v>%s</v></c>", strchr(cell, 'T') ? 2 : 1, strchr(cell, ' ') + 1);
    else
        od_buffer_printf(xml, " t=\"inlineStr\"><is><t>%s</t></is></c>", cell);
}

static void put_ods_cell(od_buffer *xml, const char *cell)
{
    od_put_text(xml, "<table:table-cell");
    if (*cell == '#')
        od_buffer_printf(xml, " office:value-type=\"float\" office:value=\"%s\">", cell + 1);
    else if (*cell == '?')
        od_buffer_printf(xml,
                         " office:value-type=\"boolean\" office:boolean-value=\"%s\"><text:p>%s</text:p>",
                         cell[1] == '1' ? "true" : "false", cell[1] == '1' ? "TRUE" : "FALSE");
    else if (*cell == '@')
        od_buffer_printf(xml, " office:value-type=\"date\" office:date-value=\"%.*s\">",
                         (int)strcspn(cell + 1, " "), cell + 1);
    else if (*cell)
        od_buffer_printf(xml, " office:value-type=\"string\"><text:p>%s</text:p>", cell);
    else
        od_put_text(xml, ">");
    od_put_text(xml, "</table:table-cell>");
}

static void put_rows(od_buffer *xml, const char *sheet, bool ods)
{
    char **rows = CSLTokenizeString2(sheet, "/", CSLT_ALLOWEMPTYTOKENS);
    for (int i = 0; rows[i]; i++) {
        char **cells = CSLTokenizeString2(*rows[i] ? rows[i] : "|", "|", CSLT_ALLOWEMPTYTOKENS);
        if (ods || *rows[i])
            od_buffer_printf(xml, ods ? "<table:table-row>" : "<row r=\"%d\">", i + 1);
        for (int j = 0; cells[j]; j++) {
            if (ods)
                put_ods_cell(xml, cells[j]);
            else if (*cells[j])
                put_xlsx_cell(xml, cells[j], i, j);
        }
        od_put_text(xml, ods ? "</table:table-row>" : *rows[i] ? "</row>" : "");
        CSLDestroy(cells);
    }
    CSLDestroy(rows);
}

static void save_part(const char *path, const char *part, const char *text)
{
    save(CPLSPrintf("/vsizip/{%s}/%s", path, part), od_span_of(text));
}

/* GDAL remembers the content of an archive by its name. */
static const char *new_path(const char *extension)
{
    static char path[40];
    static int serial;
    (void)snprintf(path, sizeof path, "/vsimem/book%d.%s", ++serial, extension);
    return path;
}

/* The sheets are "first" and "second". */
static const char *save_xlsx(const char *first, const char *second, bool from_1904)
{
    const char *path = new_path("xlsx");
    save_part(path, "[Content_Types].xml",
              "<Types><Override ContentType=\"application/"
              "vnd.openxmlformats-officedocument.spreadsheetml.worksheet+xml\"/></Types>");
    od_buffer xml = {0};
    od_buffer_printf(
        &xml,
        "<?xml version=\"1.0\"?><workbook xmlns:r=\"r\"><workbookPr date1904=\"%d\"/><sheets>"
        "<sheet name=\"first\" r:id=\"0\"/><sheet name=\"second\" r:id=\"1\"/></sheets></workbook>",
        from_1904);
    save_part(path, "xl/workbook.xml", od_buffer_text(&xml));
    save_part(path, "xl/_rels/workbook.xml.rels",
              "<Relationships><Relationship Id=\"0\" Type=\"/worksheet\" Target=\"0.xml\"/>"
              "<Relationship Id=\"1\" Type=\"/worksheet\" Target=\"/xl/1.xml\"/></Relationships>");
    save_part(path, "xl/styles.xml",
              "<styleSheet><cellXfs><xf numFmtId=\"0\"/><xf numFmtId=\"14\"/><xf numFmtId=\"22\"/></cellXfs>"
              "</styleSheet>");
    for (int i = 0; i < 2; i++) {
        xml.size = 0;
        od_put_text(&xml, "<worksheet><sheetData>");
        put_rows(&xml, i ? second : first, false);
        od_put_text(&xml, "</sheetData></worksheet>");
        save_part(path, i ? "xl/1.xml" : "xl/0.xml", od_buffer_text(&xml));
    }
    od_buffer_free(&xml);
    return path;
}

static const char *save_ods(const char *first, const char *second)
{
    const char *path = new_path("ods");
    od_buffer xml = {0};
    od_put_text(&xml, "<office:document-content><office:body><office:spreadsheet>");
    for (int i = 0; i < 2; i++) {
        od_buffer_printf(&xml, "<table:table table:name=\"%s\">", i ? "second" : "first");
        put_rows(&xml, i ? second : first, true);
        od_put_text(&xml, "</table:table>");
    }
    od_put_text(&xml, "</office:spreadsheet></office:body></office:document-content>");
    save_part(path, "mimetype", "application/vnd.oasis.opendocument.spreadsheet");
    save_part(path, "content.xml", od_buffer_text(&xml));
    od_buffer_free(&xml);
    return path;
}

static void expect(const char *first, const char *second, const char *source, bool numbered,
                   const char *wanted)
{
    for (int ods = 0; ods < 2; ods++) {
        const char *got =
            show(ods ? save_ods(first, second) : save_xlsx(first, second, false), source, "", numbered);
        if (*wanted == '[')
            assert_string_equal(got, wanted);
        else
            assert_has(got, wanted);
    }
}

#define TABLE(area)                                                                                          \
    "id|code|area|day|at|ok/#9007199254740993|12|#" area                                                     \
    "|@2026-12-25 46381|@2026-12-25T12:00:00 46381.5|?1/"                                                    \
    "#2|007|#3|@2026-03-04 46085|@2026-03-04 46085|?0"
#define SHOWN(area)                                                                                          \
    "[first] id:Integer64|code|area:Real|day:Date|at:DateTime|ok:Integer / 9007199254740993|12|" area        \
    "|2026/12/25|2026/12/25 12:00:00|1 / 2|007|3|2026/03/04|2026/03/04 00:00:00|0"

static void a_title_changes_nothing(void **state)
{
    (void)state;
    static const char *const sheets[] = {TABLE("0.1"), "Parcels//" TABLE("0.1"),
                                         "//" TABLE("0.1") "//(2 rows)",
                                         "Week|#12/Printed|@2026-12-25 46381//" TABLE("0.10000000000000001")};
    for (size_t i = 0; i < OD_COUNT(sheets); i++) {
        expect(sheets[i], "", "", false, SHOWN("0.1"));
        expect(sheets[i], "", NULL, false, SHOWN("0.1"));
    }
    expect("Parcels//" TABLE("0.2"), "", "", false, SHOWN("0.2"));
}

static void rows_keep_their_numbers_and_kinds(void **state)
{
    (void)state;
    expect("//| id |v/|1|#5//|2|#6", "", "", true, "[first] id|v:Integer / 4:1|5 / 6:2|6");
    expect("/id|v/1|#5", "", "", true, "[first] id|v:Integer / 3:1|5");
    expect("id|v", "", "", true, "[first] id|v");
}

static void mixed_columns_lose_no_digits(void **state)
{
    (void)state;
    expect("id|v/a|#0.30000000000000004/b|#9007199254740993/c|#1.1000000000000001/d|none", "", "", false,
           "[first] id|v / a|0.30000000000000004 / b|9007199254740993 / c|1.1 / d|none");
    expect("id|v/a|#0.5/b|#9007199254740993", "", "", false, "[first] id|v / a|0.5 / b|9007199254740993");
    expect("id|v/a|#1.234/b|12,5/c|1.234", "", "", false, "[first] id|v / a|1.2340 / b|12,5 / c|1.234");
}

static void dates_may_count_from_1904(void **state)
{
    (void)state;
    assert_string_equal(show(save_xlsx("id|day/a|@ 44919", "", true), "", "", false),
                        "[first] id|day:Date / a|2026/12/25");
}

static void notes_on_another_sheet_are_left_out(void **state)
{
    (void)state;
    expect("x|x/a|b", "id/a", "", false, "[second] id / a");
    expect("Read me", "id/a", "", false, "[second] id / a");
    expect("id/a", "id/b", "", false, "[first] id / a[second] id / b");
    expect("key/a", "id/b", "layer: first", false, "[first] key / a[second] id / b");
}

static void faults_name_sheet_and_row(void **state)
{
    (void)state;
    expect("Title/id|v|V/a|b|c", "Read me", "", false, "sheet first, row 2: columns 2 and 3 are both named");
    expect("id|v/a|#1/Total|#1", "", "", false, "sheet first, row 3: \"Total\" looks like a footer");
    expect("v|V/a|b", "Read me", NULL, false, "sheet first, row 1: columns 1 and 2 are both named");
    expect("id/a/b &amp c/d", "", "", false, "is damaged: XML parsing");
    expect("", "", "", false, "is empty");
    save("/vsimem/cut.xlsx", BYTES("PK\3\4"));
    assert_has(show("/vsimem/cut.xlsx", "", "", false), "cannot open /vsimem/cut.xlsx");
}

static void settings_of_the_host_are_restored(void **state)
{
    (void)state;
    CPLSetThreadLocalConfigOption("OGR_XLSX_HEADERS", "FORCE");
    expect("Title/id/a", "", "", false, "[first] id / a");
    assert_string_equal(CPLGetConfigOption("OGR_XLSX_HEADERS", ""), "FORCE");
    assert_null(CPLGetConfigOption("OGR_XLSX_FIELD_TYPES", NULL));
    CPLSetThreadLocalConfigOption("OGR_XLSX_HEADERS", NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_title_changes_nothing),
        cmocka_unit_test(rows_keep_their_numbers_and_kinds),
        cmocka_unit_test(mixed_columns_lose_no_digits),
        cmocka_unit_test(dates_may_count_from_1904),
        cmocka_unit_test(notes_on_another_sheet_are_left_out),
        cmocka_unit_test(faults_name_sheet_and_row),
        cmocka_unit_test(settings_of_the_host_are_restored),
    };
    return cmocka_run_group_tests(tests, start_gdal, stop_gdal);
}

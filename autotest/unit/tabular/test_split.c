/* Our reading of a file against the fast pass and against GDAL, on generated text. */
#include "tabular/tables.h"

#include "tabular/readings.h"
#include "tabular/sniff.h"

static uint32_t draw(uint32_t below)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(state >> 33) % below;
}

/* Rows of three cells. About one cell in `rarity` is of a kind that readers differ on. */
static void generate(od_buffer *text, int rows, uint32_t rarity)
{
    static const char *const usual[] = {"a",        "",     "12.5", "\"b,c\"", "\"d\"\"e\"",
                                        "\"f\ng\"", "\"\"", "Köln", " h",      "i;j\tk"};
    static const char *const odd[] = {"\"", "l\"m", " \"n\"", "\"o\" ", "\"p\"q",
                                      "\r", "\n",   ",",      "\\\"",   "\"\\\""};
    for (int i = 0; i < 3 * rows; i++) {
        od_put_text(text, draw(rarity) ? usual[draw(OD_COUNT(usual))] : odd[draw(OD_COUNT(odd))]);
        od_put_text(text, i % 3 < 2 ? "," : draw(2) ? "\n" : "\r\n");
    }
}

static void skimming_passes_only_regular_rows(void **state)
{
    (void)state;
    od_split split = {0};
    size_t passed = 0;
    for (int round = 0; round < 3000; round++) {
        od_buffer text = {0};
        generate(&text, 40, 60);
        od_skim skim = od_skim_rows(od_buffer_span(&text), ',', 3), slow = {0};
        for (; slow.size < skim.size; slow.rows++) {
            od_span rest = {text.data + slow.size, text.size - slow.size};
            assert_int_equal(od_split_row(rest, true, (od_syntax){.separator = ','}, &split), OD_SPLIT_ROW);
            assert_false(split.irregular);
            assert_int_equal(od_split_cells(&split).count, 3);
            slow.size += split.size;
            slow.lines += split.lines;
        }
        assert_memory_equal(&skim, &slow, sizeof skim);
        passed += skim.rows;
        od_buffer_free(&text);
    }
    assert_true(passed > 30000);
    od_split_free(&split);
}

/* A title forces the view, in which GDAL gets the cells as we split them. */
static void in_place_and_through_the_view_agree(void **state)
{
    (void)state;
    int in_place = 0;
    for (int round = 0; round < 1000; round++) {
        od_buffer text = {0};
        od_put_text(&text, "Title\nid,b,c\n");
        generate(&text, 5, 20);
        save("/vsimem/t.csv", od_buffer_span(&text));
        char *viewed = CPLStrdup(show("/vsimem/t.csv", "", "b, c", false));
        save("/vsimem/t.csv", (od_span){text.data + 6, text.size - 6});
        const char *direct = show("/vsimem/t.csv", "", "b, c", false);
        assert_int_equal(*direct, *viewed);
        if (*direct == '[')
            assert_string_equal(direct, viewed);
        in_place += opened_in_place;
        CPLFree(viewed);
        od_buffer_free(&text);
    }
    assert_true(in_place > 300);
}

static void any_reading_is_in_the_standard_spelling(void **state)
{
    (void)state;
    static const char *const pieces[] = {"1", "25", "123", "2026", ".", ",", "/", "-",    " ",
                                         ":", "30", "dec", "pm",   "e", "(", ")", "\xE2", "t"};
    int readable = 0;
    for (int round = 0; round < 100000; round++) {
        od_buffer text = {0};
        for (uint32_t i = 1 + draw(round % 100 ? 7 : 60); i > 0; i--)
            od_put_text(&text, pieces[draw(OD_COUNT(pieces))]);
        od_readings readings;
        od_value value;
        od_date_readings(od_buffer_span(&text), round % 2, &readings);
        for (unsigned i = 0; i < OD_CONVENTIONS; i++)
            if (readings.valid & 1U << i)
                assert_true(od_moment_parse(od_span_of(readings.text[i]), &value));
        od_number_readings(od_buffer_span(&text), &readings);
        for (unsigned i = 0; i < OD_CONVENTIONS; i++)
            if (readings.valid & 1U << i)
                assert_int_equal(CPLGetValueType(readings.text[i]) != CPL_VALUE_STRING ||
                                     strchr(readings.text[i], 'e'),
                                 1);
        readable += readings.valid != 0;
        od_buffer_free(&text);
    }
    assert_true(readable > 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(skimming_passes_only_regular_rows),
        cmocka_unit_test(in_place_and_through_the_view_agree),
        cmocka_unit_test(any_reading_is_in_the_standard_spelling),
    };
    return cmocka_run_group_tests(tests, start_gdal, stop_gdal);
}

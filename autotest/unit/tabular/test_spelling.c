#include "unit.h"

#include <cpl_string.h>
#include <pthread.h>

#include "tabular/spelling.h"

/* Two columns of one type. Their texts are written between bars. */
typedef struct file {
    od_type type;
    od_dialect dialect;
    char separator;
    const char *columns[2];
    int surveys[2];
} file;

static od_status survey(void *context, size_t column, od_survey_sink *sink, void *sink_context,
                        od_error *error)
{
    file *from = context;
    from->surveys[column]++;
    if (from->columns[column] && strcmp(from->columns[column], "unreadable") == 0)
        return od_fail(error, "the disk is gone");
    for (const char *at = from->columns[column]; at && *at; at += *at == '|') {
        size_t size = strcspn(at, "|");
        if (!sink(sink_context, (od_span){(const uint8_t *)at, size}))
            break;
        at += size;
    }
    return OGRDELTA_OK;
}

static od_speller *speller_of(file *from)
{
    od_speller *speller;
    const od_type types[] = {from->type, from->type};
    assert_int_equal(od_speller_new(&from->dialect, from->separator, types, 2, survey, from, &speller, NULL),
                     OGRDELTA_OK);
    return speller;
}

/* `wanted` is the first column as it is rewritten; or, after an exclamation mark, a part of the error. */
static void expect(file from, const char *wanted)
{
    od_speller *speller = speller_of(&from);
    char **texts = CSLTokenizeString2(from.columns[0], "|", 0);
    od_arena arena = {0};
    od_buffer out = {0};
    od_error error = {0};
    for (int i = 0; texts[i] && !error.status; i++) {
        od_value value = od_text(texts[i]);
        if (od_speller_fix(speller, 0, &value, &arena, &error) == OGRDELTA_OK)
            od_buffer_printf(&out, "%s%.*s", i ? "|" : "", (int)value.bytes.size, value.bytes.data);
    }
    if (*wanted != '!')
        assert_string_equal(error.status ? error.message : od_buffer_text(&out), wanted);
    else if (!strstr(error.message, wanted + 1))
        fail_msg("%.60s gave \"%s\", not \"%s\"", from.columns[0], error.message, wanted);
    assert_true(from.surveys[0] <= 1 && from.surveys[1] <= 1);
    CSLDestroy(texts);
    od_buffer_free(&out);
    od_arena_free(&arena);
    od_speller_free(speller);
}

#define NUMBERS(...) ((file){.type = OD_TYPE_NUMBER, .columns = {__VA_ARGS__}})
#define DATES(...) ((file){.type = OD_TYPE_DATETIME, .columns = {__VA_ARGS__}})

static void numbers(void **state)
{
    (void)state;
    expect(NUMBERS("12,5|1.234,5|1,234.5|1 234,5|1\u202F234,5|1'234.5|1’234|1.234.567|12,34,567.5|0,123|,5"),
           "12.5|1234.5|1234.5|1234.5|1234.5|1234.5|1234|1234567|1234567.5|0.123|.5");
    expect(NUMBERS("−0,25|(1,234.5)|12.5-|１２．５|1,5E+03|9.007.199.254.740.993"),
           "-0.25|-1234.5|-12.5|12.5|1.5e+03|9007199254740993");
}

static void other_text_is_left_alone(void **state)
{
    (void)state;
    const char *numbers =
        "007| 7 |+1.5|1E+03|NaN|-inf|€ 12,5|12,5 %|1,2,3|12 34|1.23,4|n/a|-|(-1)|25.12.2026";
    expect(NUMBERS(numbers, "unreadable"), numbers);
    const char *dates = "2026-12-25|2026/12/25 10:30:00+01|10:30|46381|31.02.2026|13/13/2026|Dec 2026|"
                        "25 Foo 2026|25.12.2026 25:00|12/25/2026 13:00 PM|25 Dec 2026 10:00 EST|25122026";
    expect(DATES(dates, "unreadable"), dates);
    expect((file){.type = OD_TYPE_TEXT, .columns = {"12,5|25.12.2026|ja"}}, "12,5|25.12.2026|ja");
}

static void ambiguous_numbers(void **state)
{
    (void)state;
    expect(NUMBERS("1,234|1.234|12,5"), "1.234|1234|12.5");
    expect(NUMBERS("1,234|1.234|12.5", "7,5"), "1234|1.234|12.5");
    expect(NUMBERS("1,234|1.234", "7,5"), "1.234|1234");
    expect(NUMBERS("1.234|7"), "1.234|7");
    expect(NUMBERS("1,234|7"), "!\"1,234\" is ambiguous: it may be 1234 or 1.234, and the file does not show "
                               "which; set source.decimal_separator");
    expect(NUMBERS("1.234|12.5|12,5"), "!the column has both \"12.5\" and \"12,5\"");
    expect(NUMBERS("12.5|12,5|1.234"), "!source.decimal_separator");
    expect(NUMBERS("1,234", "unreadable"), "!the disk is gone");
    file from = NUMBERS("1.234");
    from.separator = ';';
    expect(from, "!\"1.234\" is ambiguous");
    from.dialect.decimal_separator = '.';
    expect(from, "1.234");
    from.dialect.decimal_separator = ',';
    from.columns[0] = "1.234|1,234|12.5";
    expect(from, "1234|1.234|12.5");
}

static void a_late_contradiction_is_caught(void **state)
{
    (void)state;
    od_buffer column = {0};
    for (int i = 0; i < 20000; i++)
        od_put_text(&column, "1.234|12.5|");
    od_put_text(&column, "12,5");
    expect(NUMBERS(od_buffer_text(&column)), "!mixes decimal points and commas");
    od_buffer_free(&column);
}

static void dates(void **state)
{
    (void)state;
    static const char *const days[] = {"25.12.2026",
                                       "25/12/2026",
                                       "12/25/2026",
                                       "25-12-2026",
                                       "25.12.26",
                                       "25 Dec 2026",
                                       "December 25, 2026",
                                       "25-Dec-26",
                                       "20261225",
                                       "2026.12.25",
                                       "25DEC2026",
                                       "2026-Dec-25",
                                       "Friday, December 25th, 2026",
                                       "25. Dezember 2026",
                                       "25 déc. 2026",
                                       "25 de diciembre de 2026",
                                       "2026年12月25日",
                                       "25. 12. 2026"};
    for (size_t i = 0; i < OD_COUNT(days); i++)
        expect(DATES(days[i]), "2026-12-25");
    expect(DATES("12/25/2026 1:05 PM|12/25/2026 12:00:01 am|2026-12-25 12:30 p.m.|9:15 PM|25-Dec-69"),
           "2026-12-25T13:05|2026-12-25T00:00:01|2026-12-25T12:30|21:15|1969-12-25");
    expect(
        DATES(
            "25.12.2026 10:30:00,125|Fri, 25 Dec 2026 10:30:00 GMT|20261225T103000Z|25/12/2026 10:30 +01:00"),
        "2026-12-25T10:30:00.125|2026-12-25T10:30:00Z|2026-12-25T10:30:00z|2026-12-25T10:30+01:00");
}

static void ambiguous_dates(void **state)
{
    (void)state;
    expect(DATES("03/04/2026|25/12/2026"), "2026-04-03|2026-12-25");
    expect(DATES("03/04/2026|12/25/2026", "25/12/2026"), "2026-03-04|2026-12-25");
    expect(DATES("03/04/2026", "12/25/2026"), "2026-03-04");
    expect(DATES("03.04.2026|05/05/2026"), "2026-04-03|2026-05-05");
    expect(DATES("03.04.2026|12.25.2026"), "2026-03-04|2026-12-25");
    expect(DATES("03/04/2026|2026-12-25|25 Dec 2026"), "!it may be 2026-04-03 or 2026-03-04");
    expect(DATES("03/04/2026|25/12/2026|12/25/2026"), "!source.date_order");
    expect(DATES("26-12-25"), "!it may be 2025-12-26 or 2026-12-25");
    static const char *const wanted[] = {"2005-04-03", "2005-03-04", "2003-04-05"};
    for (od_date_order order = OD_DMY; order <= OD_YMD; order++)
        expect((file){.type = OD_TYPE_DATETIME, .dialect.date_order = order, .columns = {"03/04/05"}},
               wanted[order - OD_DMY]);
}

static void truth_values(void **state)
{
    (void)state;
    expect((file){.type = OD_TYPE_BOOLEAN, .columns = {"WAHR|Nein|SÍ|TRUE|no|1|maybe"}},
           "true|false|true|TRUE|no|1|maybe");
}

static void *fix_one(void *speller)
{
    od_arena arena = {0};
    od_value value = od_text("1.234");
    bool right = od_speller_fix(speller, 0, &value, &arena, NULL) == OGRDELTA_OK &&
                 od_span_equal(value.bytes, od_span_of("1234"));
    od_arena_free(&arena);
    return right ? speller : NULL;
}

static void threads_share_one_survey(void **state)
{
    (void)state;
    file from = NUMBERS("1.234", "12,5");
    od_speller *speller = speller_of(&from);
    pthread_t threads[8];
    for (size_t i = 0; i < OD_COUNT(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, fix_one, speller), 0);
    for (size_t i = 0; i < OD_COUNT(threads); i++) {
        void *result;
        assert_int_equal(pthread_join(threads[i], &result), 0);
        assert_non_null(result);
    }
    assert_int_equal(from.surveys[0] + from.surveys[1], 2);
    od_speller_free(speller);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers),
        cmocka_unit_test(other_text_is_left_alone),
        cmocka_unit_test(ambiguous_numbers),
        cmocka_unit_test(a_late_contradiction_is_caught),
        cmocka_unit_test(dates),
        cmocka_unit_test(ambiguous_dates),
        cmocka_unit_test(truth_values),
        cmocka_unit_test(threads_share_one_survey),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "unit.h"

#include <math.h>

#include "base/number.h"

static od_value parsed(const char *text, od_tag tag)
{
    od_value value = {0};
    assert_true(od_number_parse(od_span_of(text), &value));
    assert_int_equal(value.tag, tag);
    return value;
}

static void whole_numbers_are_exact(void **state)
{
    (void)state;
    assert_int_equal(parsed(" +007.00 ", OD_INTEGER).integer, 7);
    assert_int_equal(parsed("-0", OD_INTEGER).integer, 0);
    assert_int_equal(parsed("9007199254740993", OD_INTEGER).integer, 9007199254740993);
    assert_int_equal(parsed("9223372036854775807", OD_INTEGER).integer, INT64_MAX);
    assert_int_equal(parsed("-9223372036854775808", OD_INTEGER).integer, INT64_MIN);
    assert_true(parsed("9223372036854775808", OD_REAL).real == 0x1p63);
    assert_true(parsed("18446744073709551616", OD_REAL).real == 0x1p64);
}

static void reals_are_read(void **state)
{
    (void)state;
    assert_true(parsed(".5", OD_REAL).real == 0.5);
    assert_true(parsed("7.01", OD_REAL).real == 7.01);
    assert_true(parsed("-1.5E+3", OD_REAL).real == -1500);
    assert_true(isnan(parsed("NaN", OD_REAL).real));
    assert_true(parsed("-Infinity", OD_REAL).real == -INFINITY);
}

static void other_text_is_no_number(void **state)
{
    (void)state;
    static const char *const cases[] = {"",    " ",     "-",   ".",     "1,5",  "1 2",   "0x10", "1e",
                                        "1e+", "1e5.0", "--1", "1.2.3", "info", "1e999", "e5",   ".nan"};
    od_value value;
    for (size_t i = 0; i < OD_COUNT(cases); i++)
        assert_false(od_number_parse(od_span_of(cases[i]), &value));
    assert_false(od_number_parse((od_span){(const uint8_t *)"1\0", 2}, &value));
}

static void assert_printed(double real, bool float32, const char *expected)
{
    char text[OD_NUMBER_TEXT];
    od_real_print(real, float32, text);
    assert_string_equal(text, expected);
}

static void reals_print_short(void **state)
{
    (void)state;
    assert_printed(0.1, false, "0.1");
    assert_printed(0.1 + 0.2, false, "0.30000000000000004");
    assert_printed(0.1F, true, "0.1");
    assert_printed(0.1F, false, "0.10000000149011612");
    assert_printed(1e18, false, "1000000000000000000");
    assert_printed(1e19, false, "1e+19");
    assert_printed(-NAN, false, "nan");
    assert_printed(-INFINITY, false, "-inf");
}

static void every_real_reads_back(void **state)
{
    (void)state;
    uint64_t bits = 1;
    for (int i = 0; i < 20000; i++) {
        bits = bits * 6364136223846793005U + 1442695040888963407U;
        double real = od_load_double((const uint8_t *)&bits);
        char text[OD_NUMBER_TEXT];
        od_value back = {0};
        od_real_print(real, false, text);
        assert_true(od_number_parse(od_span_of(text), &back));
        double again = back.tag == OD_INTEGER ? (double)back.integer : back.real;
        assert_true(isnan(real) ? isnan(again) : again == real);
    }
}

static void only_whole_reals_in_range_are_integers(void **state)
{
    (void)state;
    int64_t integer = 0;
    assert_true(od_real_is_integer(-0x1p63, &integer) && integer == INT64_MIN);
    assert_false(od_real_is_integer(0x1p63, &integer));
    assert_false(od_real_is_integer(0.5, &integer));
    assert_false(od_real_is_integer(NAN, &integer));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whole_numbers_are_exact), cmocka_unit_test(reals_are_read),
        cmocka_unit_test(other_text_is_no_number), cmocka_unit_test(reals_print_short),
        cmocka_unit_test(every_real_reads_back),   cmocka_unit_test(only_whole_reals_in_range_are_integers)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

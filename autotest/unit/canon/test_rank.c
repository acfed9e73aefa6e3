#include "canon/cell_kit.h"

static od_span rank_of(const od_rule *rule, od_value value, bool descending)
{
    od_buffer out = {0};
    assert_int_equal(od_cell_rank(cells, rule, &value, descending, &out, &error), OGRDELTA_OK);
    return keep(&out);
}

/* -1, 0 or 1. Neither rank may be a prefix of the other. */
static int order_in(const od_rule *rule, od_value a, od_value b, bool descending)
{
    od_span x = rank_of(rule, a, descending), y = rank_of(rule, b, descending);
    int order = memcmp(x.data, y.data, x.size < y.size ? x.size : y.size);
    assert_true(order != 0 || x.size == y.size);
    return (order > 0) - (order < 0);
}

static int order_of(od_value a, od_value b)
{
    int order = order_in(AS(UNSET), a, b, false);
    assert_true(order_in(AS(UNSET), a, b, true) == -order);
    return order;
}

static void values_sort_and_null_is_last(void **state)
{
    (void)state;
    char huge[502] = "-";
    memset(huge + 1, '9', 500);
    const od_value values[] = {
        REAL(-INFINITY),
        TEXT(huge),
        REAL(-1e300),
        TEXT("-9223372036854775809"),
        INT(INT64_MIN),
        INT(INT64_MIN + 1),
        REAL(-0.5),
        INT(0),
        REAL(5e-324),
        TEXT("9"),
        REAL(9.5),
        TEXT("10"),
        REAL(0x1p53),
        INT(9007199254740993),
        REAL(0x1p53 + 2),
        INT(INT64_MAX),
        REAL(0x1p63),
        TEXT("9999999999999999999"),
        REAL(1e19),
        TEXT(huge + 1),
        REAL(INFINITY),
        DAY(0, 0, 0),
        DAY(1969, 12, 31),
        at("2026-02-28T23:59:59.999"),
        DAY(2026, 2, 30),
        DAY(2026, 2, 31),
        DAY(2026, 3, 1),
        TEXT("2026/03/01 13:00+02"),
        at("2026-03-01T12:00"),
        TEXT("9:00"),
        at("10:00"),
        TEXT("Nan"),
        TEXT("a"),
        od_bytes(OD_TEXT, SPAN("a\0")),
        TEXT("a\x01"),
        TEXT("ab"),
        TEXT("\xFF"),
    };
    for (size_t i = 0; i < OD_COUNT(values); i++) {
        for (size_t j = 0; j < OD_COUNT(values); j++)
            assert_true(order_of(values[i], values[j]) == (i > j) - (i < j));
        assert_true(order_in(AS(UNSET), values[i], NONE, false) < 0);
        assert_true(order_in(AS(UNSET), values[i], NONE, true) < 0);
    }
}

static void spellings_tie(void **state)
{
    (void)state;
    assert_int_equal(order_of(INT(7), TEXT("7.0")), 0);
    assert_int_equal(order_of(REAL(-0.0), INT(0)), 0);
    assert_int_equal(order_of(FLOAT(0.1), TEXT("0.1")), 0);
    assert_int_equal(order_of(REAL(0x1p60), INT((int64_t)1 << 60)), 0);
    assert_int_equal(order_of(DAY(2026, 3, 1), TEXT("2026/03/01 01:00+01")), 0);
    assert_int_equal(order_of(REAL(NAN), NONE), 0);
    assert_int_equal(order_of(TEXT(" "), NONE), 0);
}

static void rules_apply(void **state)
{
    (void)state;
    assert_true(order_in(RULE(.ignore_case = true), TEXT("a"), TEXT("B"), false) < 0);
    assert_true(order_in(AS(UNSET), TEXT("a"), TEXT("B"), false) > 0);
    assert_true(order_in(RULE(NULLS("9999-12-31")), DAY(9999, 12, 31), DAY(2026, 3, 1), true) > 0);
    assert_true(order_in(AS(UNSET), DAY(9999, 12, 31), DAY(2026, 3, 1), true) < 0);
    assert_true(order_in(AS(TEXT), INT(9), TEXT("10"), false) < 0);
    od_buffer out = {0};
    od_value wrong = TEXT("soon");
    assert_int_equal(od_cell_rank(cells, AS(DATETIME), &wrong, false, &out, &error), OGRDELTA_FAILED);
    assert_string_equal(error.message, "\"soon\" is not a date or a time");
}

static int compare_exactly(int64_t integer, double real)
{
    if (real >= 0x1p63 || real < -0x1p63)
        return real > 0 ? -1 : 1;
    int64_t below = (int64_t)floor(real);
    return integer != below ? (integer > below) - (integer < below) : -(real != floor(real));
}

static void rank_agrees_with_comparison(void **state)
{
    (void)state;
    uint64_t seed = 6;
    for (int i = 0; i < 30000; i++, od_arena_reset(&kept)) {
        double a = draw_real(&seed), b = i % 2 ? draw_real(&seed) : nextafter(a, 0);
        assert_true(order_of(REAL(a), REAL(b)) == (a > b) - (a < b));
        int64_t integer = (int64_t)draw(&seed) / ((int64_t)1 << i % 16);
        double near = i % 3 ? nextafter((double)integer, a) : (double)integer;
        assert_true(order_of(INT(integer), REAL(near)) == compare_exactly(integer, near));
        assert_true(order_of(INT(integer), INT(integer ^ 1)) == (integer & 1 ? 1 : -1));
        int64_t x = integer % 30000000000000, y = x + (int64_t)(draw(&seed) % 3) - 1;
        od_value first = {.tag = OD_DATETIME, .moment = od_moment_at(x)};
        od_value second = {.tag = OD_DATETIME, .moment = od_moment_at(y)};
        assert_true(order_of(first, second) == (x > y) - (x < y));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_sort_and_null_is_last),
        cmocka_unit_test(spellings_tie),
        cmocka_unit_test(rules_apply),
        cmocka_unit_test(rank_agrees_with_comparison),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}

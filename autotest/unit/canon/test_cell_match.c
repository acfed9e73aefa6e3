/* What is a change. The spellings are those that GDAL's writers give back. */
#include "canon/cell_kit.h"

typedef enum verdict {
    SAME,     /* one canonical form */
    FORGIVEN, /* two forms that match */
    CHANGED,
} verdict;

#define same(rule, a, b) assert_int_equal(judge(rule, a, b), SAME)
#define forgiven(rule, a, b) assert_int_equal(judge(rule, a, b), FORGIVEN)
#define changed(rule, a, b) assert_int_equal(judge(rule, a, b), CHANGED)

static verdict judge(const od_rule *rule, od_value a, od_value b)
{
    bool equal = od_span_equal(form_of(rule, a), form_of(rule, b)), match = matches(rule, a, b);
    assert_true(match || !equal);
    return equal ? SAME : match ? FORGIVEN : CHANGED;
}

static void null_is_only_itself(void **state)
{
    (void)state;
    same(AS(TEXT), NONE, NONE);
    same(AS(DATETIME), NONE, TEXT(""));
    changed(AS(TEXT), NONE, TEXT(""));
    changed(AS(TEXT), NONE, INT(0));
    changed(AS(NUMBER), NONE, INT(0));
    changed(AS(NUMBER), NONE, REAL(NAN));
    changed(AS(BOOLEAN), NONE, TEXT("false"));
    changed(AS(BINARY), NONE, BYTES(""));
    changed(AS(JSON), NONE, EMPTY_LIST);
    changed(AS(JSON), NONE, TEXT("null"));
}

static void whole_numbers(void **state)
{
    (void)state;
    const od_rule *rule = AS(NUMBER);
    same(rule, INT(7), REAL(7));
    same(rule, INT(7), TEXT("7"));
    same(rule, REAL(-0.0), INT(0));
    same(rule, REAL(NAN), FLOAT(-NAN));
    same(rule, TEXT("true"), INT(1));
    same(rule, REAL(0x1p70), TEXT("1180591620717411303424"));
    changed(rule, REAL(0x1p70), TEXT("1180591620717411303425"));
    changed(rule, INT(9007199254740993), REAL(9007199254740992));
    changed(rule, INT(INT64_MAX), REAL(0x1p63));
    changed(rule, REAL(1e15), REAL(1e15 + 1));
    changed(rule, INT(7), INT(-7));
    changed(rule, REAL(NAN), REAL(INFINITY));
    changed(rule, REAL(INFINITY), REAL(-INFINITY));
}

static void fractional_reals(void **state)
{
    (void)state;
    const od_rule *rule = AS(NUMBER);
    same(rule, REAL(0.1 + 0.2), REAL(0.3));
    same(rule, REAL(1.0 / 3), TEXT("0.333333333333333"));
    forgiven(rule, REAL(1.00000000000004), REAL(1.00000000000005));
    forgiven(rule, REAL(1.00000000000000), REAL(1.00000000000009));
    changed(rule, REAL(1.0000000000001), REAL(1.0000000000002));
    changed(rule, REAL(9.9999999999999), INT(10));
    changed(rule, REAL(1e-300), INT(0));
    changed(rule, REAL(1e-300), REAL(-1e-300));
}

static void float32(void **state)
{
    (void)state;
    const od_rule *rule = AS(NUMBER);
    same(rule, FLOAT(0.1), REAL(0.1));
    same(rule, FLOAT(1.2345678e10), TEXT("1.2345678e+10"));
    forgiven(rule, FLOAT(0.1), REAL(0.10000000149011612));
    forgiven(rule, FLOAT(1.0 / 3), REAL(1.0 / 3));
    forgiven(rule, FLOAT(1.2345678e10), REAL(12345677824));
    changed(rule, FLOAT(1.2345678e10), REAL(12345677825));
    changed(rule, FLOAT(16777216), INT(16777217));
    changed(rule, FLOAT(1000001), FLOAT(1000002));
    changed(rule, FLOAT(9.99998), FLOAT(9.99999));
    changed(rule, REAL(0.1), REAL(0.10000000149011612));
}

static void tolerances(void **state)
{
    (void)state;
    const od_rule *cent = RULE(.type = OD_TYPE_NUMBER, .tolerance = 0.01);
    forgiven(cent, INT(10), REAL(10.01));
    forgiven(cent, INT(20), REAL(20.01));
    changed(cent, INT(20), REAL(20.0101));
    changed(cent, REAL(1e300), REAL(INFINITY));
    changed(cent, NONE, INT(0));
    const od_rule *two = RULE(.type = OD_TYPE_NUMBER, .tolerance = 2);
    forgiven(two, INT(-1), INT(1));
    forgiven(two, INT(INT64_MAX), TEXT("9223372036854775809"));
    changed(two, INT(INT64_MAX), TEXT("9223372036854775810"));
    changed(two, INT(INT64_MAX), INT(INT64_MIN));
    changed(RULE(.type = OD_TYPE_BOOLEAN, .tolerance = 2), INT(0), INT(1));
    const od_rule *time = RULE(.type = OD_TYPE_DATETIME, .tolerance = 1.001);
    forgiven(time, DAY(2026, 3, 1), at("2026-03-01T00:00:01.001"));
    changed(time, DAY(2026, 3, 1), at("2026-03-01T00:00:01.002"));
}

static void text(void **state)
{
    (void)state;
    const od_rule *loose = RULE(.type = OD_TYPE_TEXT, .trim = true, .ignore_case = true);
    same(AS(TEXT), TEXT("caf\xC3\xA9"), TEXT("cafe\xCC\x81"));
    same(AS(TEXT), TEXT("\xED\x95\x9C"), TEXT("\xE1\x84\x92\xE1\x85\xA1\xE1\x86\xAB"));
    changed(AS(TEXT), TEXT("\xEA\xB0\x80"), TEXT("\xEA\xB0\x80\xE1\x86\xA7"));
    changed(AS(TEXT), TEXT("caf\xC3\xA9"), TEXT("cafe"));
    changed(AS(TEXT), TEXT("m\xC2\xB2"), TEXT("m2"));
    changed(AS(TEXT), TEXT("a"), TEXT("A"));
    changed(AS(TEXT), TEXT("a"), TEXT("a "));
    changed(AS(TEXT), TEXT("\xE4"), TEXT("\xF6"));
    same(loose, TEXT("\xC2\xA0Stra\xC3\x9F\x65\t"), TEXT("STRASSE"));
    same(loose, TEXT("\xC3\x89"), TEXT("e\xCC\x81"));
    same(loose, TEXT("\xCE\xB1\xCD\x85\xCC\x81"), TEXT("\xCE\xB1\xCC\x81\xCD\x85"));
    changed(loose, TEXT("a b"), TEXT("a  b"));
    changed(loose, TEXT(" "), NONE);
}

static void null_values(void **state)
{
    (void)state;
    const od_rule *words = RULE(.type = OD_TYPE_TEXT, .trim = true, .ignore_case = true, NULLS("", "N/A"));
    same(words, TEXT(" n/a "), NONE);
    same(words, TEXT(" "), NONE);
    changed(words, TEXT("na"), NONE);
    changed(RULE(.type = OD_TYPE_TEXT, NULLS("n/a")), TEXT("N/A"), NONE);
    const od_rule *numbers =
        RULE(.type = OD_TYPE_NUMBER, .tolerance = 5, NULLS("-3.4028235e38", "-9999", "?"));
    same(numbers, REAL(-9999), NONE);
    same(numbers, TEXT("-9999.00"), NONE);
    same(numbers, FLOAT(-3.4028235e38), NONE);
    same(numbers, TEXT("?"), INT(-9999));
    changed(numbers, INT(-9998), INT(-9999));
    const od_rule *days = RULE(.type = OD_TYPE_DATETIME, NULLS("0000-00-00", "1900-01-01"));
    same(days, at("1900/01/01 00:00:00+00"), NONE);
    same(days, DAY(0, 0, 0), TEXT("0000-00-00"));
    changed(days, DAY(1900, 1, 2), NONE);
    const od_rule *spelt = RULE(.type = OD_TYPE_TEXT, .tolerance = 5, NULLS("-9999"));
    forgiven(spelt, REAL(-9999), TEXT("-9999.0"));
    changed(spelt, REAL(-9999), TEXT("-9998"));
}

static void moments(void **state)
{
    (void)state;
    const od_rule *rule = AS(DATETIME);
    same(rule, at("2026-03-01T12:34:56.789+05:30"), TEXT("2026/03/01 07:04:56.789+00"));
    same(rule, at("2026-03-01T12:00"), at("2026-03-01T12:00Z"));
    same(rule, DAY(2026, 3, 1), at("2026-03-01T01:00+01"));
    same(rule, at("00:30+01"), TEXT("23:30:00"));
    changed(rule, at("2026-03-01T12:00+01"), at("2026-03-01T12:00"));
    changed(rule, DAY(2026, 3, 1), at("2026-03-01T00:00:00.001"));
    changed(rule, at("12:00"), at("1970-01-01T12:00"));
    od_value midnight = DAY(2026, 2, 30);
    midnight.tag = OD_DATETIME;
    midnight.moment.zone = OD_ZONE_UTC;
    same(rule, DAY(2026, 2, 30), midnight);
    changed(rule, DAY(2026, 2, 30), DAY(2026, 3, 2));
    changed(rule, DAY(2026, 2, 30), DAY(2026, 2, 31));
    changed(rule, DAY(0, 0, 0), DAY(1970, 1, 1));
}

static void booleans_and_bytes(void **state)
{
    (void)state;
    const char *words[] = {"0", "1", "False", "TRUE", "f", "T", "No", " yes", "N", "y"};
    for (int i = 0; i < (int)OD_COUNT(words); i++) {
        same(AS(BOOLEAN), TEXT(words[i]), INT(i % 2));
        changed(AS(BOOLEAN), TEXT(words[i]), INT(1 - i % 2));
    }
    changed(AS(BOOLEAN), INT(1), INT(2));
    same(AS(BINARY), BYTES("\0\xFF\x10"), TEXT("00FF10"));
    same(AS(BINARY), BYTES("\0\xFF\x10"), TEXT("\\x00ff10"));
    changed(AS(BINARY), BYTES("\0\xFF\x10"), TEXT("00FF11"));
    changed(AS(BINARY), BYTES("AB"), TEXT("AB"));
}

static void json(void **state)
{
    (void)state;
    const od_rule *rule = AS(JSON);
    same(rule, TEXT("{\"b\": 1, \"a\":[\"x/y\"]}"), TEXT("{ \"a\": [ \"x\\/y\" ], \"b\": 1.0 }"));
    same(rule, TEXT("{\"\\u00e9\":\"\\u00e9\"}"), TEXT("{\"e\xCC\x81\":\"e\\u0301\"}"));
    same(rule, TEXT("\"abc\""), TEXT("abc"));
    same(rule, TEXT("7"), REAL(7));
    forgiven(rule, TEXT("2026/03/01"), DAY(2026, 3, 1));
    forgiven(rule, TEXT("{\"a\":1.00000000000004}"), TEXT("{\"a\":1.00000000000005}"));
    changed(rule, TEXT("{\"a\":1.00000000000004}"), TEXT("{\"b\":1.00000000000005}"));
    changed(rule, TEXT("[1,2]"), TEXT("[2,1]"));
    changed(rule, TEXT("[1]"), TEXT("[\"1\"]"));
    changed(rule, TEXT("[1]"), TEXT("[1,null]"));
    changed(rule, TEXT("[]"), TEXT("{}"));
    changed(rule, TEXT("[\"a\\\",\\\"b\"]"), TEXT("[\"a\",\"b\"]"));
    changed(rule, TEXT("[18446744073709551617]"), TEXT("[18446744073709551616]"));
    const od_rule *loose = RULE(.type = OD_TYPE_JSON, .ignore_case = true, .tolerance = 0.5);
    forgiven(loose, TEXT("{\"a\":[\"X\",1]}"), TEXT("{\"a\":[\"x\",1.5]}"));
    changed(loose, TEXT("{\"a\":1}"), TEXT("{\"A\":1}"));
}

static void lists(void **state)
{
    (void)state;
    const od_rule *rule = AS(JSON);
    od_value awkward = LIST(TEXT("a,b"), TEXT("c\"d"), TEXT(""));
    same(rule, LIST(INT(1), INT(0)), TEXT("[ true, false ]"));
    same(rule, LIST(REAL(1.0 / 3), REAL(2)), TEXT("(2:0.3333333333333333,2)"));
    same(rule, LIST(FLOAT(0.1), FLOAT(2)), TEXT("[ 0.10000000000000001, 2.0 ]"));
    same(rule, LIST(TEXT("a"), TEXT("b")), TEXT("(2:a,b)"));
    same(rule, awkward, TEXT("[ \"a,b\", \"c\\\"d\", \"\" ]"));
    same(rule, EMPTY_LIST, TEXT("(0:)"));
    forgiven(rule, LIST(FLOAT(0.1)), TEXT("[ 0.10000000149011612 ]"));
    forgiven(rule, awkward, TEXT("(3:a,b,c\"d,)"));
    forgiven(rule, TEXT("[ \"7\" ]"), TEXT("(1:7)"));
    forgiven(rule, LIST(REAL(1.5), REAL(2)), TEXT("(2:  1.50,  2.00)"));
    changed(rule, awkward, TEXT("(3:a,b,c\"e,)"));
    changed(rule, awkward, TEXT("(4:a,b,c\"d,)"));
    changed(rule, awkward, LIST(TEXT("a"), TEXT("b,c\"d"), TEXT("")));
    changed(rule, LIST(TEXT("007")), TEXT("(1:7)"));
    changed(rule, LIST(TEXT("7")), LIST(INT(7)));
    changed(rule, TEXT("(1:1.1)"), TEXT("(1:1.10)"));
    changed(rule, LIST(INT(9007199254740993)), TEXT("(1:9007199254740992)"));
}

static void typed_values_in_a_text_column(void **state)
{
    (void)state;
    const od_rule *rule = AS(TEXT);
    same(rule, TEXT("7"), REAL(7));
    same(rule, TEXT("0.333333333333333"), REAL(1.0 / 3));
    same(rule, TEXT("00FF"), BYTES("\0\xFF"));
    forgiven(rule, TEXT("3.0"), INT(3));
    forgiven(rule, TEXT("3.50"), REAL(3.5));
    forgiven(rule, TEXT("true"), INT(1));
    forgiven(rule, TEXT("1.2345678e+20"), FLOAT(1.2345678e20));
    forgiven(rule, TEXT("2026/03/01 12:00:00+00"), at("2026-03-01T13:00+01"));
    forgiven(rule, DAY(2026, 3, 1), at("2026-03-01T00:00Z"));
    forgiven(rule, TEXT("00ff"), BYTES("\0\xFF"));
    forgiven(rule, TEXT("[ 1, 2 ]"), LIST(INT(1), INT(2)));
    forgiven(rule, TEXT("(2:1,2)"), LIST(INT(1), INT(2)));
    forgiven(RULE(.type = OD_TYPE_TEXT, .trim = true), TEXT(" 3.0"), INT(3));
    changed(rule, TEXT(" 3.0"), INT(3));
    changed(rule, TEXT("007"), INT(7));
    changed(rule, TEXT("-07"), INT(-7));
    changed(rule, TEXT("+49"), INT(49));
    changed(rule, TEXT("3.0"), TEXT("3"));
    changed(rule, TEXT("3.51"), REAL(3.5));
    changed(rule, TEXT("true"), INT(2));
    changed(rule, TEXT(""), INT(0));
    changed(rule, TEXT("2026/03/01"), TEXT("2026-03-01"));
    changed(rule, TEXT("2026/03/02"), DAY(2026, 3, 1));
    changed(rule, TEXT("[ 1, 3 ]"), LIST(INT(1), INT(2)));
}

static od_value draw_value(uint64_t *seed)
{
    static const char *const PIECES[] = {
        "",  "1",  "0", ".",   " ", "-",  "e",    "A",          "a",     "\xCC\x81", "\xFF", "[",
        "]", "\"", ",", "(1:", ")", "\\", "true", "2026-03-01", "12:00", "{\"a\":",  "}"};
    int small = (int)(draw(seed) % 3);
    od_buffer text = {0};
    switch (draw(seed) % 12) {
    case 0:
        return small ? INT(small - 1) : NONE;
    case 1:
        return REAL(1 + small * 4e-14);
    case 2:
        return FLOAT(small / 10.0);
    case 3:
        return small ? DAY(2026, 3, small) : at("12:00");
    case 4:
        return small ? LIST(small == 1 ? INT(1) : TEXT("1")) : BYTES("\x10");
    default:
        for (uint64_t count = draw(seed) % 4; count > 0; count--)
            od_put_text(&text, PIECES[draw(seed) % OD_COUNT(PIECES)]);
        return od_bytes(OD_TEXT, keep(&text));
    }
}

static void equal_forms_always_match(void **state)
{
    (void)state;
    uint64_t seed = 3;
    int equal = 0, refused = 0;
    od_buffer x = {0}, y = {0};
    for (int i = 0; i < 100000; i++, od_arena_reset(&kept)) {
        uint64_t bits = draw(&seed);
        od_rule rule = {
            .type = (od_type)(1 + i % 6), .trim = bits & 1, .ignore_case = bits & 2, NULLS("0", "a")};
        rule.null_values.count = bits >> 2 & 2;
        od_value a = draw_value(&seed), b = draw_value(&seed);
        x.size = y.size = 0;
        if (od_cell_canonical(cells, &rule, SPAN("-"), &a, &x, NULL) != OGRDELTA_OK ||
            od_cell_canonical(cells, &rule, SPAN("-"), &b, &y, NULL) != OGRDELTA_OK) {
            assert_false(matches(&rule, a, b));
            refused++;
        } else if (od_span_equal(od_buffer_span(&x), od_buffer_span(&y))) {
            assert_true(matches(&rule, a, b));
            equal++;
        } else if (rule.type == OD_TYPE_TEXT && a.tag == OD_TEXT && b.tag == OD_TEXT) {
            assert_false(matches(&rule, a, b));
        }
    }
    assert_true(equal > 1000 && refused > 1000);
    od_buffer_free(&x);
    od_buffer_free(&y);
}

static void noise_is_forgiven_and_an_edit_is_not(void **state)
{
    (void)state;
    uint64_t seed = 4;
    for (int i = 0; i < 30000; i++) {
        double real = draw_real(&seed);
        if (real == trunc(real) || fabs(real) < 1e-30)
            continue;
        assert_true(matches(AS(NUMBER), REAL(real), REAL(real * (1 + 8e-15))));
        assert_false(matches(AS(NUMBER), REAL(real), REAL(real * (1 + 2e-13))));
        assert_true(matches(AS(NUMBER), FLOAT(real), REAL(real)));
        assert_false(matches(AS(NUMBER), FLOAT(real), REAL(real * (1 + 2e-5))));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(null_is_only_itself),
        cmocka_unit_test(whole_numbers),
        cmocka_unit_test(fractional_reals),
        cmocka_unit_test(float32),
        cmocka_unit_test(tolerances),
        cmocka_unit_test(text),
        cmocka_unit_test(null_values),
        cmocka_unit_test(moments),
        cmocka_unit_test(booleans_and_bytes),
        cmocka_unit_test(json),
        cmocka_unit_test(lists),
        cmocka_unit_test(typed_values_in_a_text_column),
        cmocka_unit_test(equal_forms_always_match),
        cmocka_unit_test(noise_is_forgiven_and_an_edit_is_not),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}

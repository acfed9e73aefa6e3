#include "canon/cell_kit.h"

#include "canon/key.h"

#define assert_bytes(rule, value, hex) assert_string_equal(hex_of(key_of(rule, value)), hex)
#define assert_key(rule, value, text) assert_string_equal(shown(key_of(rule, value)), text)

static od_span key_of(const od_rule *rule, od_value value)
{
    od_buffer key = {0};
    assert_int_equal(od_key_put_value(cells, rule, &value, &key, &error), OGRDELTA_OK);
    return keep(&key);
}

static const char *shown(od_span key)
{
    od_buffer out = {0};
    od_key_print(key, &out);
    return (const char *)keep(&out).data;
}

static void golden_vectors(void **state)
{
    (void)state;
    assert_bytes(AS(UNSET), NONE, "00");
    assert_bytes(AS(UNSET), TEXT(""), "01");
    assert_bytes(AS(UNSET), INT(7), "0537");
    assert_bytes(AS(UNSET), REAL(7), "0537");
    assert_bytes(AS(UNSET), TEXT("7"), "0537");
    assert_bytes(AS(UNSET), TEXT("007"), "0d303037");
    assert_bytes(AS(UNSET), TEXT("e\xCC\x81"), "09c3a9");
    assert_bytes(AS(UNSET), DAY(2026, 3, 1), "29323032362d30332d3031");
    assert_bytes(AS(UNSET), BYTES("\xAB"), "06ab");
    assert_bytes(AS(BINARY), TEXT("AB"), "06ab");
    assert_bytes(AS(TEXT), BYTES("\xAB"), "094142");
    assert_bytes(AS(UNSET), LIST(INT(1)), "0d5b315d");
}

static void numbers(void **state)
{
    (void)state;
    assert_key(AS(UNSET), INT(INT64_MIN), "-9223372036854775808");
    assert_key(AS(UNSET), REAL(-0.0), "0");
    assert_key(AS(UNSET), REAL(1e19), "10000000000000000000");
    assert_key(AS(UNSET), FLOAT(0.1), "0.1");
    assert_key(AS(UNSET), TEXT("7.0"), "7.0");
    assert_key(AS(NUMBER), TEXT("7.0"), "7");
    assert_key(AS(NUMBER), TEXT("007"), "7");
    assert_key(AS(BOOLEAN), TEXT("t"), "1");
    od_buffer key = {0};
    od_value wrong = TEXT("12a");
    assert_int_equal(od_key_put_value(cells, AS(NUMBER), &wrong, &key, &error), OGRDELTA_FAILED);
    assert_string_equal(error.message, "\"12a\" is not a number");
}

static void moments(void **state)
{
    (void)state;
    assert_key(AS(UNSET), at("2026-03-01T12:00:00.5+01"), "2026-03-01T11:00:00.500Z");
    assert_key(AS(UNSET), TEXT("2026/03/01 12:00:00.500000+01"), "2026-03-01T11:00:00.500Z");
    assert_key(AS(UNSET), TEXT("2026/03/01 01:00:00+01"), "2026-03-01");
    assert_key(AS(UNSET), TEXT("2026/3/1"), "2026-03-01");
    assert_key(AS(UNSET), at("9:30"), "09:30:00");
    assert_key(AS(UNSET), DAY(2026, 2, 30), "2026-02-30");
    assert_key(AS(TEXT), at("2026-03-01T12:00+01"), "2026-03-01T11:00:00Z");
    assert_key(AS(DATETIME), TEXT("9:30"), "09:30:00");
    assert_key(RULE(.ignore_case = true), TEXT("2026-03-01T12:00Z"), "2026-03-01T12:00:00Z");

    assert_key(AS(TEXT), TEXT("2026/03/01"), "2026/03/01");
    assert_key(AS(UNSET), TEXT("9:30"), "9:30");
    assert_key(AS(UNSET), TEXT("2026/03/01 "), "2026/03/01 ");
    assert_key(AS(UNSET), TEXT("2026-03-01-17"), "2026-03-01-17");
    assert_key(AS(UNSET), TEXT("2026-03-01 12:00:00.000001"), "2026-03-01 12:00:00.000001");
}

static void rules(void **state)
{
    (void)state;
    const od_rule *rule = RULE(.trim = true, .ignore_case = true, NULLS("-1", "n/a"));
    assert_key(rule, TEXT(" Ab "), "ab");
    assert_key(AS(UNSET), TEXT(" Ab "), " Ab ");
    assert_true(od_key_is_null(key_of(rule, TEXT("N/A "))));
    assert_true(od_key_is_null(key_of(rule, INT(-1))));
    assert_false(od_key_is_null(key_of(rule, INT(1))));
    assert_false(od_key_is_null(key_of(rule, TEXT(" "))));
}

static void parts_come_back(void **state)
{
    (void)state;
    od_buffer buffer = {0};
    od_key_put(&buffer, OD_KEY_NULL, SPAN(""));
    od_key_put(&buffer, OD_KEY_NULL, SPAN(""));
    assert_true(od_key_is_null(od_buffer_span(&buffer)));
    od_key_put(&buffer, OD_KEY_TEXT, SPAN("a text that needs a longer varint"));
    od_key_put(&buffer, OD_KEY_GEOMETRY, SPAN("\0\xAB"));
    od_key_put(&buffer, OD_KEY_TEXT, SPAN(""));
    od_span key = keep(&buffer);
    assert_false(od_key_is_null(key));
    assert_string_equal(shown(key), "||a text that needs a longer varint|00ab|");

    const od_tag tags[] = {OD_NULL, OD_NULL, OD_TEXT, OD_BINARY, OD_TEXT};
    od_reader reader = od_reader_of(key);
    od_value part;
    for (size_t i = 0; i < OD_COUNT(tags); i++) {
        assert_true(od_key_get(&reader, &part));
        assert_int_equal(part.tag, tags[i]);
    }
    assert_false(od_key_get(&reader, &part));
    assert_false(reader.failed);
    reader = od_reader_of(SPAN("\x0D\x61"));
    assert_false(od_key_get(&reader, &part));
    assert_true(reader.failed);
}

static void numbers_survive_a_csv(void **state)
{
    (void)state;
    uint64_t seed = 5;
    const od_rule *slow = RULE(.trim = true);
    for (int i = 0; i < 50000; i++, od_arena_reset(&kept)) {
        int64_t integer = (int64_t)draw(&seed) / ((int64_t)1 << i % 63);
        const char *digits = od_arena_printf(&kept, "%lld", (long long)integer);
        assert_key(AS(UNSET), INT(integer), digits);
        assert_key(slow, INT(integer), digits);
        double real = draw_real(&seed);
        if (real == 0 || fabs(real) > 9e14)
            continue;
        od_value text = printed('g', 15, real);
        assert_true(od_span_equal(key_of(AS(UNSET), REAL(real)), key_of(AS(UNSET), text)));
        assert_true(od_span_equal(key_of(AS(NUMBER), REAL(real)), key_of(AS(NUMBER), text)));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(golden_vectors),  cmocka_unit_test(numbers),
        cmocka_unit_test(moments),         cmocka_unit_test(rules),
        cmocka_unit_test(parts_come_back), cmocka_unit_test(numbers_survive_a_csv),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}

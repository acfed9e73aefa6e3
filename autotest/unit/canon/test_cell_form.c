/* The bytes of the canonical form. Stores depend on them, so a vector here never changes. */
#include "canon/cell_kit.h"

#include <stdlib.h>

#define assert_form(rule, value, hex) assert_string_equal(hex_of(form_of(rule, value)), hex)
#define assert_number(value, text) assert_string_equal(payload_of(AS(NUMBER), value), text)
#define assert_json(value, text) assert_string_equal(payload_of(AS(JSON), value), text)
#define assert_refused(rule, value, text) assert_string_equal(refusal_of(rule, value), text)

static const char *payload_of(const od_rule *rule, od_value value)
{
    od_reader form = od_reader_of(form_of(rule, value));
    od_get_byte(&form);
    return od_arena_copy(&kept, od_get_span(&form));
}

static const char *refusal_of(const od_rule *rule, od_value value)
{
    od_buffer out = {0};
    assert_int_equal(od_cell_canonical(cells, rule, SPAN("-"), &value, &out, &error), OGRDELTA_FAILED);
    assert_int_equal(out.size, 0);
    assert_false(matches(rule, value, value));
    return error.message;
}

static void golden_vectors(void **state)
{
    (void)state;
    assert_form(AS(TEXT), NONE, "0005004e554c4c");
    assert_form(AS(NUMBER), TEXT(" "), "0005004e554c4c");
    assert_form(AS(TEXT), od_bytes(OD_TEXT, SPAN("\0NULL")), "0105004e554c4c");
    assert_form(AS(TEXT), TEXT(""), "0100");
    assert_form(AS(TEXT), TEXT("Ko\xCC\x88ln"), "01054bc3b66c6e");
    assert_form(AS(TEXT), TEXT("K\xF6ln"), "01044bf66c6e");
    assert_form(RULE(.type = OD_TYPE_TEXT, .trim = true, .ignore_case = true), TEXT(" Ma\xC3\x9F "),
                "01046d617373");
    assert_form(AS(TEXT), REAL(2.5), "0103322e35");
    assert_form(AS(TEXT), DAY(2026, 3, 1), "010a323032362d30332d3031");
    assert_form(AS(TEXT), BYTES("\xAB"), "01024142");
    assert_form(AS(TEXT), LIST(INT(1), INT(2)), "01055b312c325d");
    assert_form(AS(NUMBER), INT(-7), "02022d37");
    assert_form(AS(NUMBER), REAL(12.5), "020431322e35");
    assert_form(AS(NUMBER), FLOAT(0.1), "0203302e31");
    assert_form(AS(NUMBER), REAL(-NAN), "02036e616e");
    assert_form(AS(BOOLEAN), TEXT("Yes"), "020131");
    assert_form(AS(DATETIME), at("1970-01-01T01:00:01+01:00"), "0308e803000000000000");
    assert_form(AS(DATETIME), DAY(1969, 12, 31), "030800a4d9faffffffff");
    assert_form(AS(DATETIME), at("00:00:01"), "0408e803000000000000");
    assert_form(AS(DATETIME), DAY(2026, 2, 30), "050a323032362d30322d3330");
    assert_form(AS(BINARY), BYTES("\0\xFF"), "060200ff");
    assert_form(AS(BINARY), BYTES(""), "0600");
    assert_form(AS(JSON), TEXT("{ \"a\": [true] }"), "07097b2261223a5b315d7d");
}

static void long_payload_has_a_varint_length(void **state)
{
    (void)state;
    char text[301] = {0};
    memset(text, 'a', 300);
    od_span form = form_of(AS(TEXT), TEXT(text));
    assert_int_equal(form.size, 303);
    assert_string_equal(hex_of((od_span){form.data, 4}), "01ac0261");
}

static void moments_in_a_text_column(void **state)
{
    (void)state;
    assert_string_equal(payload_of(AS(TEXT), at("2026/03/01 12:34:56.5+0530")),
                        "2026-03-01T12:34:56.500+05:30");
    assert_string_equal(payload_of(AS(TEXT), at("2026/03/01 00:00+00")), "2026-03-01T00:00:00Z");
    assert_string_equal(payload_of(AS(TEXT), at("9:05")), "09:05:00");
}

static void number_spellings(void **state)
{
    (void)state;
    assert_number(INT(INT64_MIN), "-9223372036854775808");
    assert_number(TEXT("-9223372036854775808"), "-9223372036854775808");
    assert_number(REAL(0x1p63), "9223372036854775808");
    assert_number(TEXT(" +0018446744073709551617.00 "), "18446744073709551617");
    assert_number(TEXT("1e23"), "99999999999999991611392");
    assert_number(TEXT("-0.000000000000000000"), "0");
    assert_number(REAL(1.0 / 3), "0.33333333333333");
    assert_number(REAL(0.1234567890123446), "0.12345678901235");
    assert_number(REAL(6.999999999999999), "7");
    assert_number(REAL(123456789012345.75), "123456789012346");
    assert_number(REAL(0.0001), "0.0001");
    assert_number(REAL(0.0000999999999999999), "0.0001");
    assert_number(REAL(-0.000015), "-1.5e-05");
    assert_number(REAL(5e-324), "4.9406564584125e-324");
    assert_number(FLOAT(1.2345678e10), "12345678000");
    assert_number(FLOAT(16777215), "16777215");
    assert_number(TEXT("-Infinity"), "-inf");
    assert_number(TEXT("TRUE"), "1");
}

static void json_spellings(void **state)
{
    (void)state;
    assert_json(TEXT("{\"b\": 1.50, \"a\": {\"z\": null, \"\": []}, \"b\": 0}"),
                "{\"a\":{\"\":[],\"z\":null},\"b\":1.5,\"b\":0}");
    assert_json(TEXT("\"\\u0041\\/\\\"\\\\\\n\\ud83d\\ude00\\ud83d\""),
                "\"A/\\\"\\\\\n\xF0\x9F\x98\x80\xED\xA0\xBD\"");
    assert_json(TEXT("[NaN, -Infinity, 18446744073709551617]"), "[nan,-inf,18446744073709551617]");
    assert_json(TEXT("(2:1,2.0)"), "[1,2]");
    assert_json(TEXT("(2:1,1.10)"), "[\"1\",\"1.10\"]");
    assert_json(TEXT("(1:)"), "[\"\"]");
    assert_json(TEXT("(0:)"), "[]");
    assert_json(TEXT("(2:a,b,c)"), "\"(2:a,b,c)\"");
    assert_json(TEXT("007"), "\"007\"");
    assert_json(TEXT("7 up"), "\"7 up\"");
}

static void wrong_values_are_named(void **state)
{
    (void)state;
    assert_refused(AS(NUMBER), TEXT("12a"), "\"12a\" is not a number");
    assert_refused(AS(NUMBER), TEXT("yes"), "\"yes\" is not a number");
    assert_refused(AS(NUMBER), TEXT("-."), "\"-.\" is not a number");
    assert_refused(AS(NUMBER), DAY(2026, 3, 1), "2026-03-01 is not a number");
    assert_refused(AS(BOOLEAN), TEXT("maybe"), "\"maybe\" is not a boolean");
    assert_refused(AS(DATETIME), TEXT("2026-02-30"), "\"2026-02-30\" is not a date or a time");
    assert_refused(AS(DATETIME), INT(46082), "46082 is not a date or a time");
    assert_refused(AS(BINARY), TEXT("ABC"), "\"ABC\" is not binary or hexadecimal");
    assert_refused(AS(BINARY), TEXT("0G"), "\"0G\" is not binary or hexadecimal");
    const char *broken[] = {"[1,]", "[1 2]", "{a:1}", "{\"a\"}", "[\"\\x\"]", "[\"a\\", "[01]", "[] x", " ["};
    for (size_t i = 0; i < OD_COUNT(broken); i++)
        assert_non_null(strstr(refusal_of(AS(JSON), TEXT(broken[i])), "is not JSON"));
}

static od_value nested(size_t depth)
{
    od_buffer text = {0};
    for (size_t i = 0; i < 2 * depth; i++)
        od_put_byte(&text, i < depth ? '[' : ']');
    return od_bytes(OD_TEXT, keep(&text));
}

static void json_depth_is_limited(void **state)
{
    (void)state;
    assert_int_equal(strlen(payload_of(AS(JSON), nested(128))), 256);
    assert_non_null(strstr(refusal_of(AS(JSON), nested(129)), "128 levels"));
    assert_non_null(strstr(refusal_of(AS(JSON), nested(1000000)), "128 levels"));
}

static void large_object_is_sorted(void **state)
{
    (void)state;
    enum { MEMBERS = 100000 };
    od_buffer up = {0}, down = {0};
    for (int i = 0; i < MEMBERS; i++) {
        od_buffer_printf(&up, "%c\"%06d\":%d", i ? ',' : '{', i, i);
        od_buffer_printf(&down, "%c\"%06d\":%d", i ? ',' : '{', MEMBERS - 1 - i, MEMBERS - 1 - i);
    }
    od_put_byte(&up, '}');
    od_put_byte(&down, '}');
    assert_true(strcmp(payload_of(AS(JSON), od_bytes(OD_TEXT, keep(&down))), od_buffer_text(&up)) == 0);
    od_buffer_free(&up);
}

static void types_of_columns(void **state)
{
    (void)state;
    static const struct {
        OGRFieldType field;
        OGRFieldSubType subtype;
        od_type type;
    } CASES[] = {
        {OFTInteger, OFSTBoolean, OD_TYPE_BOOLEAN},  {OFTInteger, OFSTInt16, OD_TYPE_NUMBER},
        {OFTInteger64, OFSTNone, OD_TYPE_NUMBER},    {OFTReal, OFSTFloat32, OD_TYPE_NUMBER},
        {OFTString, OFSTUUID, OD_TYPE_TEXT},         {OFTString, OFSTJSON, OD_TYPE_JSON},
        {OFTDate, OFSTNone, OD_TYPE_DATETIME},       {OFTTime, OFSTNone, OD_TYPE_DATETIME},
        {OFTDateTime, OFSTNone, OD_TYPE_DATETIME},   {OFTBinary, OFSTNone, OD_TYPE_BINARY},
        {OFTIntegerList, OFSTBoolean, OD_TYPE_JSON}, {OFTInteger64List, OFSTNone, OD_TYPE_JSON},
        {OFTRealList, OFSTNone, OD_TYPE_JSON},       {OFTStringList, OFSTNone, OD_TYPE_JSON},
    };
    for (size_t i = 0; i < OD_COUNT(CASES); i++)
        assert_int_equal(od_type_of_column(&(od_column){.type = CASES[i].field, .subtype = CASES[i].subtype}),
                         CASES[i].type);
}

static double read_back(od_value text)
{
    od_value number = NONE;
    assert_true(od_number_parse(text.bytes, &number));
    return number.tag == OD_INTEGER ? (double)number.integer : number.real;
}

/* The manual's recipe, with printf and strtod alone. */
static const char *slow_number(double real)
{
    if (real == trunc(real))
        return (const char *)printed('f', 0, real + 0.0).bytes.data;
    od_value fifteen = printed('e', 14, fabs(real));
    const char *digits = (const char *)fifteen.bytes.data;
    long power = strtol(digits + 17, NULL, 10);
    if (power >= 14)
        return slow_number(copysign(read_back(fifteen), real));
    long long mantissa = digits[0] - '0';
    for (int i = 2; i < 16; i++)
        mantissa = mantissa * 10 + (digits[i] - '0');
    const char *fourteen = od_arena_printf(&kept, "%llde%ld", (mantissa + 5) / 10, power - 13);
    return (const char *)printed('g', 15, copysign(read_back(TEXT(fourteen)), real)).bytes.data;
}

static void fast_reals_equal_slow_ones(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int i = 0; i < 100000; i++, od_arena_reset(&kept)) {
        double real = draw_real(&seed);
        if (fpclassify(real) == FP_SUBNORMAL) /* the recipe's last double would lose digits */
            continue;
        const char *slow = slow_number(real);
        assert_number(REAL(real), slow);
        assert_number(printed(real == trunc(real) ? 'e' : 'g', 17, real), slow);
        if (real != trunc(real))
            assert_number(printed('g', 15, real), slow);
    }
}

static void fast_float32_equals_slow(void **state)
{
    (void)state;
    uint64_t seed = 2;
    for (int i = 0; i < 50000; i++, od_arena_reset(&kept)) {
        double real = draw_real(&seed);
        float single = fabs(real) < 3e38 ? (float)real : ldexpf((float)i, i % 260 - 150);
        int digits = 6;
        while ((float)read_back(printed('e', digits - 1, single)) != single)
            digits++;
        assert_number(FLOAT(single), slow_number(read_back(printed('e', digits - 1, single))));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(golden_vectors),           cmocka_unit_test(long_payload_has_a_varint_length),
        cmocka_unit_test(moments_in_a_text_column), cmocka_unit_test(number_spellings),
        cmocka_unit_test(json_spellings),           cmocka_unit_test(wrong_values_are_named),
        cmocka_unit_test(json_depth_is_limited),    cmocka_unit_test(large_object_is_sorted),
        cmocka_unit_test(types_of_columns),         cmocka_unit_test(fast_reals_equal_slow_ones),
        cmocka_unit_test(fast_float32_equals_slow),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}

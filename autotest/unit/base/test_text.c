/* Redaction, names, buffers and how values are shown. */
#include "unit.h"

#include "base/names.h"
#include "base/value.h"

static void assert_redacted(const char *text, const char *expected)
{
    od_buffer copy = {0};
    od_put(&copy, text, strlen(text) + 1);
    od_redact((char *)copy.data);
    assert_string_equal((char *)copy.data, expected);
    od_buffer_free(&copy);
}

static void passwords_are_masked(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"PG:host=a password=hunter2 user=b", "PG:host=a password=*** user=b"},
        {"PG:PASSWORD = 'a \\' b' user=b", "PG:PASSWORD = *** user=b"},
        {"password=hunter2 and password=hunter3", "password=*** and password=***"},
        {"password='never closed", "password=***"},
        {"password=a", "password=*"},
        {"MSSQL:PWD={a b};UID=c", "MSSQL:PWD=***;UID=c"},
        {"postgresql://me:a@b:c@db/gis", "postgresql://me:***@db/gis"},
        {"a://me:hunter2@x,b://you:hunter3@y", "a://me:***@x,b://you:***@y"},
        {"https://h/a?token=hunter2&x=1&sig=hunter3&y=2", "https://h/a?token=***&x=1&sig=***&y=2"},
        {"OCI:me/hunter2@db ODBC:me/hunter3@dsn", "OCI:me/***@db ODBC:me/***@dsn"}};
    for (size_t i = 0; i < OD_COUNT(cases); i++)
        assert_redacted(cases[i][0], cases[i][1]);
}

static void other_text_is_kept(void **state)
{
    (void)state;
    static const char *const cases[] = {"",
                                        "password",
                                        "password=",
                                        "the password is wrong",
                                        "x://",
                                        "https://host:8080/a@b",
                                        "postgresql://me@db:5432/gis",
                                        "OCI:"};
    for (size_t i = 0; i < OD_COUNT(cases); i++)
        assert_redacted(cases[i], cases[i]);
}

static void many_passwords_are_masked(void **state)
{
    (void)state;
    od_buffer text = {0}, expected = {0};
    for (int i = 0; i < 5000; i++) {
        od_buffer_printf(&text, "pwd=hunter%d a://b:hunter@c ", i);
        od_put_text(&expected, "pwd=*** a://b:***@c ");
    }
    assert_redacted(od_buffer_text(&text), od_buffer_text(&expected));
    od_buffer_free(&text);
    od_buffer_free(&expected);
}

static void an_error_may_wrap_itself(void **state)
{
    (void)state;
    od_error error;
    od_error_set(&error, OGRDELTA_FAILED, "cannot open %s", "PG:password=hunter2");
    od_error_set(&error, OGRDELTA_USAGE, "source: %s", error.message);
    assert_int_equal(error.status, OGRDELTA_USAGE);
    assert_string_equal(error.message, "source: cannot open PG:password=***");
    od_error_set(&error, OGRDELTA_FAILED, "%9000d", 1);
    assert_int_equal(strlen(error.message), sizeof error.message - 1);
}

static void names_match_in_any_case_and_form(void **state)
{
    (void)state;
    static const char *const same[][2] = {{"Area", " aREA\t"},
                                          {"Größe", "GRÖSSE"},
                                          {"é", "E\xCC\x81"},
                                          {"\xC2\xA0x\xC2\xA0", "x"},
                                          {"\xFFZ", "\xFFz"}};
    static const char *const different[][2] = {
        {"a b", "ab"}, {"é", "e"}, {"a", "aa"}, {"\xFF", "\xFE"}, {"à", ""}};
    od_arena arena = {0};
    for (size_t i = 0; i < OD_COUNT(same); i++) {
        assert_true(od_name_equal(same[i][0], same[i][1]));
        assert_string_equal(od_name_fold(&arena, same[i][0]), od_name_fold(&arena, same[i][1]));
    }
    for (size_t i = 0; i < OD_COUNT(different); i++)
        assert_false(od_name_equal(different[i][0], different[i][1]));
    od_arena_free(&arena);
}

static void lists_grow_and_end_with_null(void **state)
{
    (void)state;
    od_arena arena = {0};
    od_strings list = {0};
    for (int i = 0; i < 5000; i++) {
        od_strings_add(&list, &arena, od_arena_printf(&arena, "c%d", i));
        assert_null(list.items[list.count]);
    }
    assert_int_equal(od_strings_find_name(&list, "C4321"), 4321);
    assert_int_equal(od_strings_find_name(&list, "c5000"), -1);
    assert_null(od_arena_alloc(&arena, SIZE_MAX / 2, 4));
    assert_int_equal(od_arena_check(&arena, NULL), OGRDELTA_FAILED);
    od_arena_free(&arena);
}

static void a_misspelling_has_a_nearest(void **state)
{
    (void)state;
    static const char *const words[] = {"exclude", "grid_size", "z_grid_size", "crs"};
    assert_string_equal(od_nearest("exlcude", words, 4), "exclude");
    assert_string_equal(od_nearest("GRID", words, 4), "grid_size");
    assert_string_equal(od_nearest("srs", words, 4), "crs");
    assert_null(od_nearest("banana", words, 4));
}

static void assert_shown(od_value value, const char *expected)
{
    assert_string_equal(od_value_show(&value).text, expected);
}

static void values_are_shown_safely(void **state)
{
    (void)state;
    assert_shown(od_text(NULL), "null");
    assert_shown(od_text(""), "\"\"");
    assert_shown(od_text("a\"\\\n\x1B\xFF"), "\"a\\\"\\\\\\n\\u001b\xEF\xBF\xBD\"");
    assert_shown(od_text("x€€€€€€€€€€€€€€€€€€€€"), "\"x€€€€€€€€€€€€€€€\"...");
    assert_shown(od_integer(INT64_MIN), "-9223372036854775808");
    assert_shown(od_bytes(OD_BINARY, od_span_of("\x01\xAB")), "01AB");
    assert_string_equal(od_grouped(999).text, "999");
    assert_string_equal(od_grouped(1258).text, "1,258");
    assert_string_equal(od_grouped(UINT64_MAX).text, "18,446,744,073,709,551,615");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(passwords_are_masked),
                                       cmocka_unit_test(other_text_is_kept),
                                       cmocka_unit_test(many_passwords_are_masked),
                                       cmocka_unit_test(an_error_may_wrap_itself),
                                       cmocka_unit_test(names_match_in_any_case_and_form),
                                       cmocka_unit_test(lists_grow_and_end_with_null),
                                       cmocka_unit_test(a_misspelling_has_a_nearest),
                                       cmocka_unit_test(values_are_shown_safely)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

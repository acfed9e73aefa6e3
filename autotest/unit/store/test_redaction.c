/* Passwords in URLs, which reach the store in a source's name. */
#include "unit.h"

#include <stdio.h>

#include "base/buffer.h"

static void a_password_may_hold_slashes_and_at_signs(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"postgresql://me:hun/ter@db/gis", "postgresql://me:***@db/gis"},
        {"postgresql://me:123/ter@db/gis", "postgresql://me:***@db/gis"},
        {"postgresql://me:h@n/ter@db/gis failed", "postgresql://me:***@db/gis failed"},
        {"postgresql://me@corp:hunter@db/gis", "postgresql://me@corp:***@db/gis"},
        {"postgresql://me:hunter@db/gis?user=a@b", "postgresql://me:***@db/gis?user=a@b"},
        {"/vsicurl/https://me:hun/ter@host/a.zip", "/vsicurl/https://me:***@host/a.zip"},
        {"https://me:hunter@host/tile@2x", "https://me:***@host/tile@2x"},
        {"https://proxy/?url=ftp://me:hunter@host", "https://proxy/?url=ftp://me:***@host"},
        {"could not translate host name \"ter@db\" to", "could not translate host name \"***\" to"},
        {"could not translate host name \"db\" to", "could not translate host name \"db\" to"},
        {"postgresql://me:hun ter@db/gis", "postgresql://me:***@db/gis"},
        {"postgresql://db:5432 has no role a@b", "postgresql://db:5432 has no role a@b"},
        {"PG:password=hun ter user=me", "PG:password=*** user=me"},
        {"PG:password=*** cannot be opened", "PG:password=*** cannot be opened"},
        {"MYSQL:db,password='it''s me',port=1", "MYSQL:db,password=***,port=1"},
        {"OCI:me/\"hun ter\"@db failed", "OCI:me/***@db failed"},
        {"missing \"=\" after \"t\"er\"\" in it", "missing \"=\" after \"***\" in it"},
        {"https://host:8080/tile@2x", "https://host:8080/tile@2x"},
        {"https://[::1]:80/tile@2x", "https://[::1]:80/tile@2x"},
        {"postgresql://db:5432/gis?user=a@b", "postgresql://db:5432/gis?user=a@b"},
        {"postgresql://me@db:5432/gis?user=a@b", "postgresql://me@db:5432/gis?user=a@b"}};
    for (size_t i = 0; i < OD_COUNT(cases); i++) {
        char text[80];
        (void)snprintf(text, sizeof text, "%s", cases[i][0]);
        od_redact(text);
        assert_string_equal(text, cases[i][1]);
    }
}

static void a_message_that_is_cut_inside_a_password_does_not_show_its_start(void **state)
{
    (void)state;
    od_error error;
    od_error_set(&error, OGRDELTA_FAILED, "%*s ftp://me:hunter2hunter2@host", (int)sizeof error.message - 20,
                 "");
    assert_null(strstr(error.message, "hunt"));
    assert_non_null(strstr(error.message, "me:***"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_password_may_hold_slashes_and_at_signs),
        cmocka_unit_test(a_message_that_is_cut_inside_a_password_does_not_show_its_start)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "unit.h"

#include <time.h>

#include "base/value.h"

static od_value parsed(const char *text)
{
    od_value value = {0};
    if (!od_moment_parse(od_span_of(text), &value))
        fail_msg("not read: %s", text);
    return value;
}

static int64_t instant_of(const char *text)
{
    od_value value = parsed(text);
    return od_moment_instant(&value.moment);
}

/* The C library is the reference, for every day from the year 0 to 9999. */
static void the_calendar_is_gregorian(void **state)
{
    (void)state;
    int days = 0;
    for (int64_t day = -719528; day <= 2932896; day++) {
        time_t seconds = day * 86400 + 86399;
        struct tm expected;
        gmtime_r(&seconds, &expected);
        od_moment moment = od_moment_at(seconds * 1000 + 999);
        if (moment.year != expected.tm_year + 1900 || moment.month != expected.tm_mon + 1 ||
            moment.day != expected.tm_mday || moment.hour != 23 || moment.minute != 59 ||
            moment.millis != 59999 || od_moment_instant(&moment) != seconds * 1000 + 999)
            fail_msg("day %d is wrong", (int)day);
    }
    for (int year = 1601; year <= 2000; year++)
        for (int month = 0; month <= 13; month++)
            for (int day = 0; day <= 32; day++)
                days += od_date_exists(year, month, day);
    assert_int_equal(days, 146097);
}

static void standard_spellings_are_read(void **state)
{
    (void)state;
    static const char *const cases[][2] = {{" 2024/2/29 ", "2024-02-29"},
                                           {"9:05", "09:05:00"},
                                           {"1:30-05:00", "01:30:00-05:00"},
                                           {"2026-01-31 12:00", "2026-01-31T12:00:00"},
                                           {"2026-01-31T12:00:01.5z", "2026-01-31T12:00:01.500Z"},
                                           {"2026-01-31T12:00:01.123456 UTC", "2026-01-31T12:00:01.123456Z"},
                                           {"-0043-03-15", "-0043-03-15"},
                                           {"12026-01-31 23:59:59.9999999", "12026-01-31T23:59:59.999999"},
                                           {"2026-01-31T12:00:01.0005", "2026-01-31T12:00:01.000500"},
                                           {"2026/01/31 12:00:00+01", "2026-01-31T12:00:00+01:00"},
                                           {"2026-01-31T12:00:00 -0330", "2026-01-31T12:00:00-03:30"},
                                           {"2016-12-31T23:59:60Z", "2016-12-31T23:59:60Z"}};
    for (size_t i = 0; i < OD_COUNT(cases); i++) {
        od_value value = parsed(cases[i][0]);
        assert_string_equal(od_value_show(&value).text, cases[i][1]);
    }
}

static void other_text_is_no_moment(void **state)
{
    (void)state;
    static const char *const cases[] = {"",           "2026",        "20260131",    "2026-02-29",
                                        "1900-02-29", "2026-13-01",  "2026-00-10",  "2026-01/31",
                                        "31/01/2026", "2026-01-31T", "24:00",       "12:60",
                                        "12:00:00.",  "12:00 01",    "12:00+01:07", "2026-01-31 12:00 CET"};
    od_value value;
    for (size_t i = 0; i < OD_COUNT(cases); i++)
        if (od_moment_parse(od_span_of(cases[i]), &value))
            fail_msg("read: %s", cases[i]);
}

static void zones_name_one_instant(void **state)
{
    (void)state;
    int64_t midnight = instant_of("2026-01-01");
    assert_int_equal(midnight, 1767225600000);
    assert_int_equal(instant_of("2026-01-01T00:00"), midnight);
    assert_int_equal(instant_of("2026-01-01T05:45+05:45"), midnight);
    assert_int_equal(instant_of("2025-12-31T20:30-03:30"), midnight);
    assert_int_equal(instant_of("2025-12-31T23:59:59.9999Z"), midnight);
    assert_int_equal(instant_of("2026-01-01T00:00:00.001Z"), midnight + 1);
    assert_int_equal(instant_of("0:01"), 60000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_calendar_is_gregorian), cmocka_unit_test(standard_spellings_are_read),
        cmocka_unit_test(other_text_is_no_moment), cmocka_unit_test(zones_name_one_instant)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

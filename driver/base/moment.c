#include "base/moment.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/ascii.h"
#include "base/min_max.h"
#include "base/names.h"
#include "base/value.h"

enum { MINUTE = 60000, HOUR = 60 * MINUTE, DAY = 24 * HOUR };

static int64_t floor_divide(int64_t a, int64_t b)
{
    return a / b - (a % b < 0);
}

/* Days from 1970 to that day. A month or day past its range runs on into the next. CPL's calendar
 * (cpl_time.h) will not do: it cannot be linked from C, and is wrong before the year 1. */
static int64_t day_number(int64_t year, int64_t month, int64_t day)
{
    int64_t months = year * 12 + month - 3; /* years that start in March end with the leap day */
    year = floor_divide(months, 12);
    int64_t leap_days = floor_divide(year, 4) - floor_divide(year, 100) + floor_divide(year, 400);
    return year * 365 + leap_days + ((months - year * 12) * 306 + 5) / 10 + day - 719469;
}

bool od_date_exists(int year, int month, int day)
{
    return month >= 1 && month <= 12 && day >= 1 &&
           day_number(year, month, day) < day_number(year, month + 1, 1);
}

int64_t od_moment_instant(const od_moment *moment)
{
    bool dated = moment->year || moment->month || moment->day;
    int64_t minutes =
        moment->hour * 60 + moment->minute - (moment->zone > 1 ? moment->zone - OD_ZONE_UTC : 0) * 15;
    return (dated ? day_number(moment->year, moment->month, moment->day) : 0) * DAY + minutes * MINUTE +
           moment->millis;
}

od_moment od_moment_at(int64_t instant)
{
    int64_t days = floor_divide(instant, DAY), rest = instant - days * DAY;
    int64_t year = 1971 + floor_divide(days * 400, 146097);
    while (day_number(year, 1, 1) > days)
        year--;
    int64_t month = OD_MIN((days - day_number(year, 1, 1)) / 29 + 1, 12);
    while (day_number(year, month, 1) > days)
        month--;
    return (od_moment){.year = (int16_t)year,
                       .month = (uint8_t)month,
                       .day = (uint8_t)(days - day_number(year, month, 1) + 1),
                       .hour = (uint8_t)(rest / HOUR),
                       .minute = (uint8_t)(rest % HOUR / MINUTE),
                       .zone = OD_ZONE_UTC,
                       .millis = (uint16_t)(rest % MINUTE)};
}

int64_t od_moment_micros(const od_moment *moment)
{
    return od_moment_instant(moment) * 1000 + moment->micros;
}

static int micros_of_minute(const od_moment *moment)
{
    return moment->millis * 1000 + moment->micros;
}

static void set_seconds(od_moment *moment, int micros, long millis)
{
    moment->millis = (uint16_t)millis;
    moment->micros = (int16_t)(micros - millis * 1000);
}

od_moment od_moment_at_micros(int64_t instant)
{
    int64_t millis = floor_divide(instant, 1000);
    od_moment moment = od_moment_at(millis);
    int micros = moment.millis * 1000 + (int)(instant - millis * 1000);
    set_seconds(&moment, micros, (micros + 500) / 1000);
    return moment;
}

void od_moment_round_as_gdal(od_moment *moment)
{
    int micros = micros_of_minute(moment);
    if (moment->micros)
        set_seconds(moment, micros, lround((double)(float)(micros / 1e6) * 1000));
}

static bool skip(od_reader *text, char wanted)
{
    return text->left && *text->at == (uint8_t)wanted && od_get(text, 1);
}

static bool at_digit(const od_reader *text)
{
    return text->left && od_is_digit(*text->at);
}

/* A number of `fewest` to `most` digits that is at most `limit`. */
static int take_number(od_reader *text, int fewest, int most, int limit)
{
    int number = 0, digits = 0;
    for (; digits < most && at_digit(text); digits++)
        number = number * 10 + (int)od_get_byte(text) - '0';
    text->failed |= digits < fewest || number > limit;
    return number;
}

static void take_date(od_reader *text, od_moment *moment)
{
    int sign = skip(text, '-') ? -1 : 1;
    moment->year = (int16_t)(sign * take_number(text, 4, 5, INT16_MAX));
    char separator = (char)od_get_byte(text);
    text->failed |= separator != '-' && separator != '/';
    moment->month = (uint8_t)take_number(text, 1, 2, 12);
    text->failed |= !skip(text, separator);
    moment->day = (uint8_t)take_number(text, 1, 2, 31);
    text->failed |= !od_date_exists(moment->year, moment->month, moment->day);
}

static void take_time(od_reader *text, od_moment *moment)
{
    moment->hour = (uint8_t)take_number(text, 1, 2, 23);
    text->failed |= !skip(text, ':');
    moment->minute = (uint8_t)take_number(text, 2, 2, 59);
    if (!skip(text, ':'))
        return;
    int micros = take_number(text, 2, 2, 60) * 1000000;
    if (skip(text, '.')) {
        text->failed |= !at_digit(text);
        for (int weight = 100000; at_digit(text); weight /= 10)
            micros += ((int)od_get_byte(text) - '0') * weight;
    }
    set_seconds(moment, micros, (micros + 500) / 1000);
}

static void take_zone(od_reader *text, od_moment *moment)
{
    skip(text, ' ');
    if (skip(text, 'Z') || skip(text, 'z') ||
        (text->left == 3 && memcmp(text->at, "UTC", 3) == 0 && od_get(text, 3))) {
        moment->zone = OD_ZONE_UTC;
        return;
    }
    int sign = skip(text, '-') ? -1 : skip(text, '+');
    int minutes = take_number(text, 1, 2, 15) * 60;
    if (skip(text, ':') || text->left)
        minutes += take_number(text, 2, 2, 59);
    text->failed |= sign == 0 || minutes % 15 != 0;
    moment->zone = (uint8_t)(OD_ZONE_UTC + sign * minutes / 15);
}

bool od_moment_parse(od_span text, od_value *out)
{
    od_reader reader = od_reader_of(od_trim(text));
    od_value value = {.tag = OD_TIME, .moment = {0}};
    if (reader.left >= 8 && reader.at[1] != ':' && reader.at[2] != ':') {
        take_date(&reader, &value.moment);
        value.tag = reader.left ? OD_DATETIME : OD_DATE;
        reader.failed |= reader.left && !skip(&reader, 'T') && !skip(&reader, ' ');
    }
    if (value.tag != OD_DATE)
        take_time(&reader, &value.moment);
    if (reader.left)
        take_zone(&reader, &value.moment);
    if (reader.failed || reader.left)
        return false;
    *out = value;
    return true;
}

void od_moment_print(const od_moment *moment, bool date, bool time, char out[OD_MOMENT_TEXT])
{
    char *end = out + OD_MOMENT_TEXT;
    *out = '\0';
    if (date)
        out += snprintf(out, (size_t)(end - out), "%.4d-%02d-%02d%s", moment->year, moment->month,
                        moment->day, time ? "T" : "");
    if (!time)
        return;
    int micros = micros_of_minute(moment), fraction = micros % 1000000;
    out +=
        snprintf(out, (size_t)(end - out), "%02d:%02d:%02d", moment->hour, moment->minute, micros / 1000000);
    if (fraction)
        out += snprintf(out, (size_t)(end - out), ".%0*d", moment->micros ? 6 : 3,
                        moment->micros ? fraction : fraction / 1000);
    int minutes = abs(moment->zone - OD_ZONE_UTC) * 15;
    if (moment->zone == OD_ZONE_UTC)
        memcpy(out, "Z", 2);
    else if (moment->zone > 1)
        (void)snprintf(out, (size_t)(end - out), "%c%02d:%02d", moment->zone < OD_ZONE_UTC ? '-' : '+',
                       minutes / 60, minutes % 60);
}

int64_t od_now(void)
{
    struct timespec now;
    (void)timespec_get(&now, TIME_UTC);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

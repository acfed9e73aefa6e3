#include "source/locate/pattern.h"

#include <utf8proc.h>

#include "base/moment.h"

/* In a compiled pattern, a date field is this byte and then its letter. */
#define FIELD_MARK "\x01"

enum { YEAR, SHORT_YEAR, MONTH, DAY, YEAR_DAY, HOUR, MINUTE, SECOND, WEEK_YEAR, WEEK };
static const char letters[] = "YymdjHMSGV";
static const int digits[OD_DATE_FIELDS] = {4, 2, 2, 2, 3, 2, 2, 2, 4, 2};
static const int64_t day_millis = 86400000;

static bool put_format(od_buffer *out, const char *format)
{
    for (; *format; format++) {
        if (*format == '%' && *++format != '%') {
            if (!*format || !strchr(letters, *format))
                return false;
            od_put_text(out, FIELD_MARK);
        }
        od_put_byte(out, (uint8_t)*format);
    }
    return true;
}

od_status od_pattern_compile(const char *text, const char *date_format, od_arena *arena, const char **pattern,
                             od_error *error)
{
    od_buffer out = {0};
    bool known = true;
    for (const char *date; (date = strstr(text, "{date}")) != NULL; text = date + strlen("{date}")) {
        od_put(&out, text, (size_t)(date - text));
        known &= put_format(&out, date_format);
    }
    od_put_text(&out, text);
    *pattern = (const char *)od_arena_take(arena, &out).data;
    if (!known)
        return od_fail_as(
            error, OGRDELTA_USAGE,
            "source.date_format \"%s\" may use only %%Y %%y %%m %%d %%j %%H %%M %%S %%G %%V and %%%%",
            date_format);
    return od_arena_check(arena, error);
}

bool od_pattern_is_literal(const char *pattern)
{
    return !strpbrk(pattern, "*?[" FIELD_MARK);
}

/* Takes one character; a byte that is not UTF-8 counts as one. */
static int32_t take(const char **text)
{
    int32_t character;
    utf8proc_ssize_t size = utf8proc_iterate((const uint8_t *)*text, -1, &character);
    if (size <= 0)
        return -(uint8_t) * (*text)++;
    *text += size;
    return character;
}

/* The bracket that closes the set at `pattern`, or NULL. A bracket in first place is a member. */
static const char *set_end(const char *pattern)
{
    const char *first = pattern + 1 + (pattern[1] == '!' || pattern[1] == '^');
    return *first ? strchr(first + 1, ']') : NULL;
}

static bool set_holds(const char *set, const char *end, int32_t character)
{
    bool negated = *set == '!' || *set == '^', found = false;
    for (set += negated; set < end;) {
        int32_t low = take(&set), high = low;
        if (*set == '-' && set + 1 < end) {
            set++;
            high = take(&set);
        }
        found |= character >= low && character <= high;
    }
    return found != negated;
}

static bool take_field(int field, const char **name, od_date_fields *fields)
{
    int value = 0;
    for (int i = 0; i < digits[field]; i++, ++*name) {
        if (**name < '0' || **name > '9')
            return false;
        value = 10 * value + (**name - '0');
    }
    fields->conflict |= (fields->given >> field & 1) && fields->values[field] != value;
    fields->given |= 1U << field;
    fields->values[field] = value;
    return true;
}

/* Matches one item of the pattern, other than a star. Neither text is at its end. */
static bool step(const char **pattern, const char **name, od_date_fields *fields)
{
    const char *item = *pattern, *end = *item == '[' ? set_end(item) : NULL;
    const char *letter = *item == *FIELD_MARK && item[1] ? strchr(letters, item[1]) : NULL;
    if (letter) {
        *pattern += 2;
        return take_field((int)(letter - letters), name, fields);
    }
    int32_t character = take(name);
    if (end) {
        *pattern = end + 1;
        return set_holds(item + 1, end, character);
    }
    return take(pattern) == character || *item == '?';
}

bool od_pattern_match(const char *pattern, const char *name, od_date_fields *fields)
{
    /* All other items have a fixed length, so only the latest star ever needs to take more. */
    const char *after_star = NULL, *resume = NULL;
    od_date_fields at_star = *fields;
    if (*name == '.' && *pattern != '.')
        return false;
    while (*pattern || *name) {
        if (*pattern == '*') {
            after_star = ++pattern;
            resume = name;
            at_star = *fields;
        } else if (!*pattern || !*name || !step(&pattern, &name, fields)) {
            if (!after_star || !*resume)
                return false;
            take(&resume);
            pattern = after_star;
            name = resume;
            *fields = at_star;
        }
    }
    return true;
}

static int field_or(const od_date_fields *fields, int field, int otherwise)
{
    return fields->given >> field & 1 ? fields->values[field] : otherwise;
}

static int64_t days_to(int year, int month, int day)
{
    od_moment moment = {.year = (int16_t)year, .month = (uint8_t)month, .day = (uint8_t)day};
    return od_moment_instant(&moment) / day_millis;
}

/* ISO week 1 holds 4 January, and 1 January 1970 was a Thursday. */
static int64_t first_monday(int year)
{
    int64_t fourth = days_to(year, 1, 4);
    return fourth - ((fourth + 3) % 7 + 7) % 7;
}

static bool find_day(const od_date_fields *fields, int64_t *days)
{
    int short_year = field_or(fields, SHORT_YEAR, 70);
    int year =
        field_or(fields, YEAR, field_or(fields, WEEK_YEAR, short_year + (short_year < 69 ? 2000 : 1900)));
    int month = field_or(fields, MONTH, 1), day = field_or(fields, DAY, 1);
    if (!od_date_exists(year, month, day))
        return false;
    *days = days_to(year, month, day);
    if (fields->given >> DAY & 1)
        return true;
    if (fields->given >> YEAR_DAY & 1) {
        *days = days_to(year, 1, 1) + fields->values[YEAR_DAY] - 1;
        return fields->values[YEAR_DAY] >= 1 && *days < days_to(year + 1, 1, 1);
    }
    if (fields->given >> WEEK & 1) {
        year = field_or(fields, WEEK_YEAR, year);
        *days = first_monday(year) + 7 * (fields->values[WEEK] - 1);
        return fields->values[WEEK] >= 1 && *days < first_monday(year + 1);
    }
    return true;
}

bool od_date_fields_instant(const od_date_fields *fields, int64_t *instant)
{
    int hour = field_or(fields, HOUR, 0), minute = field_or(fields, MINUTE, 0);
    int second = field_or(fields, SECOND, 0);
    int64_t days;
    if (fields->conflict || hour > 23 || minute > 59 || second > 60 || !find_day(fields, &days))
        return false;
    *instant = days * day_millis + ((hour * 60 + minute) * 60 + second) * 1000;
    return true;
}

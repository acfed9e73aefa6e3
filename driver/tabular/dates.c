/* Dates and times of day as people spell them. */
#include <stdio.h>
#include <stdlib.h>

#include "base/value.h"
#include "tabular/readings.h"

enum { LONGEST_DATE = 64, CLOCK_TEXT = LONGEST_DATE + 8, FIRST_YEAR_OF_1900S = 69 };

/* English, German, French, Spanish, Italian, Dutch and Portuguese. */
static const char *const month_names[12] = {
    " january januar jänner janvier enero gennaio januari janeiro",
    " february februar février fevrier febrero febbraio februari fevereiro",
    " march märz maerz mrz mars marzo maart mrt março",
    " april avril abril aprile",
    " may mai mayo maggio mei maio",
    " june juni juin junio giugno junho",
    " july juli juillet julio luglio julho",
    " august août aout agosto augustus",
    " september septembre septiembre settembre setembro",
    " october oktober octobre octubre ottobre outubro",
    " november novembre noviembre novembro",
    " december dezember décembre decembre diciembre dicembre dezembro",
};

static const char fillers[] = " monday tuesday wednesday thursday friday saturday sunday mon tue tues wed thu"
                              " thur thurs fri sat sun montag dienstag mittwoch donnerstag freitag samstag"
                              " sonntag st nd rd th er of de at um t 年 月 日 ";

typedef struct date_parts {
    int number[3], digits[3], count;
    int month;      /* from a name, or 0 */
    char separator; /* the first one after a number */
} date_parts;

/* The one month with a name that starts with `word`, which has a blank in front; or 0. */
static int month_named(const char *word)
{
    int month = 0;
    for (int i = 0; i < 12 && strlen(word) > 3; i++) {
        if (!strstr(month_names[i], word))
            continue;
        if (month)
            return 0;
        month = i + 1;
    }
    return month;
}

static bool is_letter(char byte)
{
    return (byte >= 'a' && byte <= 'z') || (uint8_t)byte >= 0x80;
}

static bool take_word(const char **at, date_parts *parts)
{
    char word[LONGEST_DATE + 3] = " ";
    size_t size = 1;
    while (is_letter(**at))
        word[size++] = *(*at)++;
    int month = month_named(word);
    if (month && !parts->month) {
        parts->month = month;
        return true;
    }
    word[size] = ' ';
    return strstr(fillers, word) != NULL;
}

static bool take_number(const char **at, date_parts *parts)
{
    if (parts->count == 3)
        return false;
    int i = parts->count++;
    for (; od_is_digit(**at); ++*at) {
        if (++parts->digits[i] > 4)
            return false;
        parts->number[i] = parts->number[i] * 10 + (**at - '0');
    }
    if (i == 0)
        parts->separator = **at;
    return true;
}

static bool split_date(const char *at, date_parts *parts)
{
    while (*at) {
        if (strchr(" ,./-", *at))
            at++;
        else if (od_is_digit(*at) ? !take_number(&at, parts) : !is_letter(*at) || !take_word(&at, parts))
            return false;
    }
    return parts->count == (parts->month ? 2 : 3);
}

static bool skip_word(const char **at, const char *word)
{
    *at += strspn(*at, " ");
    bool found = strncmp(*at, word, strlen(word)) == 0;
    *at += found ? strlen(word) : 0;
    return found;
}

/* Rewrites a time of day and its zone. od_moment_parse checks the result later. */
static bool read_clock(const char *at, char out[CLOCK_TEXT])
{
    char *end;
    long hour = strtol(at, &end, 10);
    if (end == at || end - at > 2)
        return false;
    int size = (int)strspn(end, "0123456789:.,");
    at = end + size;
    bool morning = skip_word(&at, "am") || skip_word(&at, "a.m.");
    bool evening = !morning && (skip_word(&at, "pm") || skip_word(&at, "p.m."));
    if (morning || evening) {
        if (hour > 12)
            return false;
        hour = hour % 12 + (evening ? 12 : 0);
    }
    skip_word(&at, "uhr");
    bool utc = skip_word(&at, "utc") || skip_word(&at, "gmt");
    (void)snprintf(out, CLOCK_TEXT, "%02ld%.*s%s", hour, size, end, utc && !*at ? "Z" : at);
    char *comma = strchr(out, ',');
    if (comma)
        *comma = '.';
    return true;
}

/* 20261225, 20261225T1030 and 20261225103000Z get their separators. */
static void expand_compact(char text[LONGEST_DATE])
{
    char copy[LONGEST_DATE];
    size_t digits = strspn(text, "0123456789");
    if ((digits != 8 && digits != 12 && digits != 14) || strlen(text) > LONGEST_DATE / 2)
        return;
    memcpy(copy, text, strlen(text) + 1);
    const char *clock = copy + 8 + (copy[8] == 't' || copy[8] == ' ');
    digits = strspn(clock, "0123456789");
    if (digits == 4 || digits == 6)
        (void)snprintf(text, LONGEST_DATE, "%.4s-%.2s-%.2s %.2s:%.2s%s%.32s", copy, copy + 4, copy + 6, clock,
                       clock + 2, digits == 6 ? ":" : "", clock + 4);
    else
        (void)snprintf(text, LONGEST_DATE, "%.4s-%.2s-%.2s %.32s", copy, copy + 4, copy + 6, clock);
}

static void add_reading(od_readings *out, unsigned conventions, const char *text)
{
    od_value value;
    if (!od_moment_parse(od_span_of(text), &value))
        return;
    out->valid |= conventions;
    for (unsigned i = 0; i < OD_CONVENTIONS; i++)
        if (conventions & 1U << i)
            memcpy(out->text[i], text, strlen(text) + 1);
}

/* `year`, `month` and `day` are indexes into `parts`; a named month has none. */
static void add_date(od_readings *out, unsigned conventions, const date_parts *parts, int year, int month,
                     int day, const char *clock)
{
    int full_year = parts->number[year];
    if (parts->digits[year] == 2)
        full_year += full_year < FIRST_YEAR_OF_1900S ? 2000 : 1900;
    else if (parts->digits[year] != 4)
        return;
    if (parts->digits[day] > 2 || (!parts->month && parts->digits[month] > 2))
        return;
    char text[OD_READING_TEXT];
    if (snprintf(text, sizeof text, "%04d-%02d-%02d%s%s", full_year,
                 parts->month ? parts->month : parts->number[month], parts->number[day], *clock ? "T" : "",
                 clock) < (int)sizeof text)
        add_reading(out, conventions, text);
}

static void add_dates(od_readings *out, const date_parts *parts, bool year_first, const char *clock)
{
    int last = parts->count - 1;
    if (parts->digits[0] == 4) {
        add_date(out, OD_ANY_CONVENTION, parts, 0, 1, last, clock);
    } else if (parts->month) {
        if (year_first && parts->digits[0] == 2 && parts->digits[1] <= 2)
            add_date(out, 1U << OD_YEAR_FIRST, parts, 0, 0, 1, clock);
        add_date(out, OD_ANY_CONVENTION & ~out->valid, parts, 1, 0, 0, clock);
    } else {
        out->dotted = parts->separator == '.';
        add_date(out, 1U << OD_DAY_FIRST, parts, 2, 1, 0, clock);
        add_date(out, 1U << OD_MONTH_FIRST, parts, 2, 0, 1, clock);
        if (year_first || parts->separator == '-')
            add_date(out, 1U << OD_YEAR_FIRST, parts, 0, 1, 2, clock);
    }
}

void od_date_readings(od_span text, bool year_first, od_readings *out)
{
    char normal[LONGEST_DATE], clock[CLOCK_TEXT] = "";
    out->valid = 0;
    out->dotted = false;
    if (!od_normalize_cell(text, normal, sizeof normal))
        return;
    expand_compact(normal);
    char *start = strchr(normal, ':');
    if (start) {
        while (start > normal && od_is_digit(start[-1]))
            start--;
        if (!od_is_digit(*start) || !read_clock(start, clock))
            return;
        *start = '\0';
    }
    date_parts parts = {0};
    if (start == normal)
        add_reading(out, OD_ANY_CONVENTION, clock);
    else if (split_date(normal, &parts))
        add_dates(out, &parts, year_first, clock);
}

#include "survey/profile.h"

#include <cpl_port.h>
#include <math.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/number.h"
#include "canon/json.h"
#include "canon/key.h"
#include "survey/cell_hashes.h"
#include "tabular/readings.h"

enum {
    NUMBER = 1 << OD_TYPE_NUMBER,
    DATETIME = 1 << OD_TYPE_DATETIME,
    BOOLEAN = 1 << OD_TYPE_BOOLEAN,
    JSON = 1 << OD_TYPE_JSON,
};

const char *const od_null_words[] = {"", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "\\N", "-"};

od_profile od_profile_of(const od_column *column)
{
    od_type natural = od_type_of_column(column);
    return (od_profile){.natural = natural,
                        .fits = natural == OD_TYPE_TEXT ? NUMBER | DATETIME | BOOLEAN | JSON
                                : natural == OD_TYPE_NUMBER || natural == OD_TYPE_BOOLEAN ? NUMBER | BOOLEAN
                                                                                          : 1U << natural,
                        .number.possible = 1U << OD_POINT | 1U << OD_COMMA,
                        .date.possible = OD_ANY_CONVENTION};
}

static bool has_leading_zero(od_span text)
{
    return text.size > 1 && text.data[0] == '0' && od_is_digit(text.data[1]);
}

static bool is_digits(od_span text)
{
    for (size_t i = 0; i < text.size; i++)
        if (!od_is_digit(text.data[i]))
            return false;
    return text.size > 0;
}

static bool narrow(od_spelling *spelling, const od_readings *readings, bool customary)
{
    bool ambiguous = !od_readings_agree(readings, OD_ANY_CONVENTION);
    spelling->possible &= readings->valid;
    spelling->ambiguous |= ambiguous;
    spelling->unusual |= ambiguous && !customary;
    return spelling->possible != 0;
}

/* A leading zero or plus marks a code or a telephone number, which a number would not keep apart. */
static bool looks_like_number(const od_profiler *profiler, od_profile *profile, od_span text)
{
    od_readings readings;
    profile->leading_zeros |= has_leading_zero(text) && is_digits(text);
    if (has_leading_zero(text) || text.data[0] == '+')
        return false;
    if (is_digits(text))
        return true;
    od_number_readings(text, &readings);
    bool point = memchr(text.data, '.', text.size);
    profile->fractional |= point || memchr(text.data, ',', text.size);
    return narrow(&profile->number, &readings, point && profiler->separator != ';');
}

static bool looks_like_date(od_profile *profile, od_span text)
{
    od_value moment;
    od_readings readings;
    if (od_moment_parse(text, &moment))
        return true;
    od_date_readings(text, false, &readings);
    return narrow(&profile->date, &readings, readings.dotted);
}

static bool looks_like_truth(od_span text)
{
    static const char *const words[] = {"true", "false", "yes", "no", "1", "0"};
    for (size_t i = 0; i < OD_COUNT(words); i++)
        if (text.size == strlen(words[i]) && EQUALN((const char *)text.data, words[i], text.size))
            return true;
    return false;
}

static bool looks_like_json(od_profiler *profiler, od_profile *profile, od_span text)
{
    size_t count;
    od_span items;
    od_value value = od_bytes(OD_TEXT, text);
    if (text.data[0] != '[' && text.data[0] != '{')
        return od_json_split_list(text, &count, &items);
    od_arena_reset(&profiler->arena);
    profile->broken_json = profile->broken_json || !od_json_read(&profiler->arena, &(od_rule){0}, &value);
    return !profile->broken_json;
}

static void take_text(od_profiler *profiler, od_profile *profile, od_span whole)
{
    for (size_t i = 0; whole.size <= 4 && i < OD_NULL_WORD_COUNT; i++) {
        if (od_span_equal(whole, od_span_of(od_null_words[i]))) {
            profile->null_words |= 1U << i;
            profile->words++;
            return;
        }
    }
    od_span text = od_trim(whole);
    if (!text.size) {
        profile->fits = 0;
        return;
    }
    for (size_t i = 1; i < text.size; i++)
        profile->gaps += text.data[i] == ' ' && text.data[i - 1] != ' ';
    if (profile->fits & NUMBER && !looks_like_number(profiler, profile, text))
        profile->fits &= ~NUMBER;
    if (profile->fits & DATETIME && !looks_like_date(profile, text))
        profile->fits &= ~DATETIME;
    if (profile->fits & BOOLEAN && !looks_like_truth(text))
        profile->fits &= ~BOOLEAN;
    if (!looks_like_json(profiler, profile, text))
        profile->fits &= ~JSON;
}

/* NaN unless a double holds the value exactly. */
static double number_in(const od_value *value)
{
    const int64_t exact = INT64_C(1) << 53;
    od_value number = *value;
    if (value->tag == OD_TEXT &&
        (!value->bytes.size || !(od_is_digit(value->bytes.data[0]) || value->bytes.data[0] == '-') ||
         has_leading_zero(value->bytes) || !od_number_parse(value->bytes, &number)))
        return NAN;
    if (number.tag == OD_INTEGER)
        return number.integer < exact && number.integer > -exact ? (double)number.integer : NAN;
    return od_is_number(&number) && fabs(number.real) < (double)exact ? number.real : NAN;
}

od_status od_profile_take(od_profiler *profiler, od_profile *profile, const od_value *value, uint64_t *hash,
                          od_error *error)
{
    *hash = 0;
    if (value->tag == OD_NULL) {
        profile->nulls++;
        profile->skips = true;
        return OGRDELTA_OK;
    }
    double number = number_in(value);
    *hash = od_hash_of_real(number);
    if (isnan(number)) {
        profiler->key.size = 0;
        OD_TRY(od_key_put_value(profiler->cells, &(od_rule){0}, value, &profiler->key, error));
        *hash = XXH3_64bits(profiler->key.data, profiler->key.size);
    }
    if (value->tag == OD_TEXT && value->bytes.size > profile->longest)
        profile->longest = value->bytes.size;
    if (value->tag == OD_TEXT && profile->natural == OD_TYPE_TEXT)
        take_text(profiler, profile, value->bytes);
    profile->loose |= od_is_loose(value);
    if (od_is_number(value) && number != 0 && number != 1)
        profile->fits &= ~BOOLEAN;
    profile->fractional |= value->tag != OD_TEXT && !isnan(number) && number != floor(number);
    if (!profile->values)
        profile->first = *hash;
    double start = od_real_of_hash(profile->first);
    profile->skips |= (start != 0 && start != 1) || number != start + (double)profile->values;
    profile->varies |= *hash != profile->first;
    profile->values++;
    return OGRDELTA_OK;
}

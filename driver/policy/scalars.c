/* Single values. The key decides the type, never the YAML spelling: 1.10 as a version stays "1.10". */
#include <limits.h>
#include <math.h>

#include "base/ascii.h"
#include "base/number.h"
#include "policy/keys.h"
#include "policy/syntax.h"

/* The index of the text among words with ", " between them, in any letter case; or -1. */
static int word_index(od_span text, const char *words)
{
    text = od_trim(text);
    for (int index = 0; *words; index++) {
        size_t size = strcspn(words, ",");
        if (text.size == size && EQUALN((const char *)text.data, words, size))
            return index;
        words += size + strspn(words + size, ", ");
    }
    return -1;
}

od_status od_read_text(const od_setting *setting)
{
    const od_node *node = setting->node;
    od_span text = od_trim(od_node_span(node));
    if (node->kind != OD_SCALAR)
        return od_setting_expected(setting,
                                   "one text, in quotes if it starts with a bracket or holds \": \"");
    if (!text.size)
        return od_setting_fail(setting, node, "this is empty; write a value, or remove it");
    if (strlen(node->text) != node->size)
        return od_setting_fail(setting, node, "this holds a NUL character; %s", OD_BACKSLASH_HINT);
    *(const char **)setting->field = od_arena_copy(&setting->policy->arena, text);
    return OGRDELTA_OK;
}

/* "C:\new\table.gpkg" is valid YAML, with a line end and a tab in it. */
od_status od_read_path(const od_setting *setting)
{
    OD_TRY(od_read_text(setting));
    const char *path = *(const char **)setting->field;
    bool inline_dataset = *path == '<' || (*path == '{' && strchr(path, '"'));
    bool escapes = strpbrk(path, "\a\b\t\n\v\f\r\x1B") || strstr(path, "\xC2\x85") ||
                   strstr(path, "\xE2\x80\xA8") || strstr(path, "\xE2\x80\xA9");
    if (setting->node->double_quoted && escapes && !inline_dataset)
        return od_setting_fail(setting, setting->node, "this holds a control character; %s",
                               OD_BACKSLASH_HINT);
    return OGRDELTA_OK;
}

od_status od_read_date_format(const od_setting *setting)
{
    OD_TRY(od_read_text(setting));
    bool dated = false, known = true;
    for (const char *at = *(const char **)setting->field; known && (at = strchr(at, '%')) != NULL; at += 2) {
        known = at[1] && strchr("YymdjHMSGV%", at[1]);
        dated |= at[1] != '%';
        at -= !at[1];
    }
    if (!known || !dated)
        return od_setting_expected(setting, "a format such as \"%Y%m%d\", made of %Y %y %m %d %j %H %M %S %G "
                                            "%V %% and other characters as they are");
    return OGRDELTA_OK;
}

od_status od_read_token(const od_setting *setting)
{
    if (!setting->node->size)
        return od_setting_expected(setting, "a text that is not empty, such as \"\\x00NULL\"");
    *(od_span *)setting->field = od_node_span(setting->node);
    return OGRDELTA_OK;
}

od_status od_read_flag(const od_setting *setting)
{
    int index = word_index(od_node_span(setting->node), "false, true, no, yes, off, on");
    if (index < 0)
        return od_setting_expected(setting, "true or false");
    *(bool *)setting->field = index % 2;
    return OGRDELTA_OK;
}

od_status od_read_choice(const od_setting *setting)
{
    int index = word_index(od_node_span(setting->node), setting->key->words);
    if (index < 0)
        return od_setting_expected(
            setting, od_arena_printf(&setting->policy->arena, "one of %s", setting->key->words));
    *(int *)setting->field = index;
    return OGRDELTA_OK;
}

od_status od_read_optional_choice(const od_setting *setting)
{
    OD_TRY(od_read_choice(setting));
    ++*(int *)setting->field;
    return OGRDELTA_OK;
}

od_status od_read_switch(const od_setting *setting)
{
    int index = 0;
    od_setting choice = *setting;
    choice.field = &index;
    OD_TRY(od_read_choice(&choice));
    *(bool *)setting->field = index == 1;
    return OGRDELTA_OK;
}

/* A finite number. As in YAML, underscores may stand between its digits. */
static bool parse_number(od_span text, od_value *value)
{
    uint8_t digits[128];
    size_t size = 0;
    if (text.size > sizeof digits)
        return false;
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] != '_' || i == 0 || i + 1 == text.size || !od_is_digit(text.data[i - 1]) ||
            !od_is_digit(text.data[i + 1]))
            digits[size++] = text.data[i];
    return od_number_parse((od_span){digits, size}, value) &&
           (value->tag == OD_INTEGER || isfinite(value->real));
}

/* NaN unless it is a finite number. Never -0. */
static double real_of(od_span text)
{
    od_value value;
    if (!parse_number(text, &value))
        return NAN;
    return value.tag == OD_INTEGER ? (double)value.integer : value.real + 0.0;
}

/* 0 unless it is a whole number. */
static int64_t whole_of(const od_node *node)
{
    od_value value;
    int64_t whole = 0;
    if (!parse_number(od_node_span(node), &value))
        return 0;
    return value.tag == OD_INTEGER ? value.integer : od_real_is_integer(value.real, &whole) ? whole : 0;
}

od_status od_read_count(const od_setting *setting)
{
    int64_t count = *(int64_t *)setting->field = whole_of(setting->node);
    return count >= 1 ? OGRDELTA_OK : od_setting_expected(setting, "a whole number of 1 or more");
}

od_status od_read_row(const od_setting *setting)
{
    int64_t row = whole_of(setting->node);
    if (row < 1 || row > INT_MAX)
        return od_setting_expected(setting, "the number of a row, from 1");
    *(int *)setting->field = (int)row;
    return OGRDELTA_OK;
}

od_status od_read_history(const od_setting *setting)
{
    int64_t runs = *(int64_t *)setting->field = whole_of(setting->node);
    if (runs < 1 && word_index(od_node_span(setting->node), setting->key->words) < 0)
        return od_setting_expected(setting, "all, or a whole number of runs of 1 or more");
    return OGRDELTA_OK;
}

od_status od_read_amount(const od_setting *setting)
{
    double amount = *(double *)setting->field = real_of(od_node_span(setting->node));
    return amount >= 0 ? OGRDELTA_OK : od_setting_expected(setting, "a number of 0 or more, such as 0.35");
}

od_status od_read_days(const od_setting *setting)
{
    enum { MOST_DAYS = 1000000 }; /* keeps the window's start within the calendar's arithmetic */
    double days = *(double *)setting->field = real_of(od_node_span(setting->node));
    if (!(days > 0 && days <= MOST_DAYS))
        return od_setting_expected(setting, "a number of days above 0 and at most 1000000, such as 7");
    return OGRDELTA_OK;
}

/* The amount is NaN unless the node is a length. */
static od_length length_of(const od_node *node)
{
    static const struct {
        const char *words;
        od_length size;
    } units[] = {{"mm", {0.001, OD_UNIT_METRE}},  {"cm", {0.01, OD_UNIT_METRE}},
                 {"m", {1, OD_UNIT_METRE}},       {"km", {1000, OD_UNIT_METRE}},
                 {"ft", {0.3048, OD_UNIT_METRE}}, {"deg, degree, degrees", {1, OD_UNIT_DEGREE}}};
    od_span text = od_trim(od_node_span(node)), number = text;
    while (number.size && !od_is_digit(number.data[number.size - 1]) && number.data[number.size - 1] != '.')
        number.size--;
    od_span unit = {text.data + number.size, text.size - number.size};
    for (size_t i = 0; i < OD_COUNT(units); i++) {
        if (word_index(unit, units[i].words) < 0)
            continue;
        /* Rounding gives "0.7 cm" and "7 mm" the same bits, and so the same digests. */
        char rounded[OD_NUMBER_TEXT];
        od_print_c(rounded, sizeof rounded, "%.15g", real_of(number) * units[i].size.amount);
        return (od_length){real_of(od_span_of(rounded)), units[i].size.unit};
    }
    return (od_length){real_of(text), OD_UNIT_CRS};
}

#define LENGTH_UNITS "in CRS units (0.001) or with mm, cm, m, km, ft or deg (1 mm)"

od_status od_read_grid(const od_setting *setting)
{
    od_length length = *(od_length *)setting->field = length_of(setting->node);
    if (!isnormal(length.amount) || length.amount < 0)
        return od_setting_expected(setting, "a length above 0, " LENGTH_UNITS);
    return OGRDELTA_OK;
}

od_status od_read_tolerance(const od_setting *setting)
{
    od_length length = *(od_length *)setting->field = length_of(setting->node);
    return length.amount >= 0 ? OGRDELTA_OK : od_setting_expected(setting, "0 or a length, " LENGTH_UNITS);
}

od_status od_read_z_grid(const od_setting *setting)
{
    od_length length = length_of(setting->node);
    if (!isnormal(length.amount) || length.amount < 0 || length.unit == OD_UNIT_DEGREE)
        return od_setting_expected(setting,
                                   "a number above 0 (0.001), or one with mm, cm, m, km or ft (1 mm)");
    *(double *)setting->field = length.amount;
    return OGRDELTA_OK;
}

/* One of `characters`, written as itself or as the word at its index. */
static bool read_character(const od_setting *setting, const char *characters, const char *words)
{
    const od_node *node = setting->node;
    int index = word_index(od_node_span(node), words);
    const char *found = index >= 0        ? characters + index
                        : node->size == 1 ? strchr(characters, *node->text)
                                          : NULL;
    if (found)
        *(char *)setting->field = *found;
    return found && *found;
}

od_status od_read_separator(const od_setting *setting)
{
    if (!read_character(setting, ",;|\t \t", "comma, semicolon, pipe, tab, space, \\t"))
        return od_setting_expected(setting, "one of \",\" \";\" \"|\" tab space");
    return OGRDELTA_OK;
}

od_status od_read_decimal_separator(const od_setting *setting)
{
    if (!read_character(setting, ".,", "point, comma"))
        return od_setting_expected(setting, "\".\" or \",\"");
    return OGRDELTA_OK;
}

od_status od_read_mark(const od_setting *setting)
{
    od_value *value = setting->field;
    od_span text = od_node_span(setting->node);
    if (!parse_number(text, value) && !(od_moment_parse(text, value) && value->tag != OD_TIME))
        return od_setting_expected(setting, "a number, a date (2026-01-31) or a time (2026-01-31T12:00:00Z)");
    return OGRDELTA_OK;
}

#include "tabular/readings.h"

#include <utf8proc.h>

#include "base/names.h"

static int32_t normal_character(int32_t code)
{
    if (code >= 0xFF01 && code <= 0xFF5E) /* full-width forms */
        code -= 0xFEE0;
    if (code == 0x2212 || (code >= 0x2010 && code <= 0x2013))
        return '-';
    if (code == 0xA0 || code == 0x202F || code == 0x3000 || (code >= 0x2002 && code <= 0x200A))
        return ' ';
    return code == 0x2019 || code == 0x2BC ? '\'' : utf8proc_tolower(code);
}

bool od_normalize_cell(od_span text, char *out, size_t size)
{
    text = od_trim(text);
    size_t used = 0;
    for (size_t at = 0; at < text.size;) {
        int32_t code = text.data[at];
        if (code == 0 || used + 5 > size)
            return false;
        if (code < 0x80) {
            out[used++] = (char)(code >= 'A' && code <= 'Z' ? code + ('a' - 'A') : code);
            at++;
            continue;
        }
        utf8proc_ssize_t length = utf8proc_iterate(text.data + at, (utf8proc_ssize_t)(text.size - at), &code);
        if (length <= 0)
            return false;
        at += (size_t)length;
        used += (size_t)utf8proc_encode_char(normal_character(code), (uint8_t *)out + used);
    }
    out[used] = '\0';
    return true;
}

const char *od_readings_agree(const od_readings *readings, unsigned conventions)
{
    const char *text = NULL;
    for (unsigned i = 0; i < OD_CONVENTIONS; i++) {
        if (!(readings->valid & conventions & 1U << i))
            continue;
        if (text && strcmp(text, readings->text[i]) != 0)
            return NULL;
        text = readings->text[i];
    }
    return text;
}

static size_t copy_digits(const char **from, char **to)
{
    size_t count = 0;
    for (; od_is_digit(**from); count++)
        *(*to)++ = *(*from)++;
    return count;
}

/* The groups after the first: of three digits, or as in India of two before the last. */
static bool copy_groups(const char **from, char **to, size_t first)
{
    char mark = **from;
    size_t inner = 0, last = 0;
    while (**from == mark) {
        if (last && inner && last != inner)
            return false;
        inner = last;
        ++*from;
        last = copy_digits(from, to);
        if (last < 2)
            return false;
    }
    return last == 3 && (inner == 0 || inner == 3 || (inner == 2 && mark == ',' && first <= 2));
}

/* `from` has no sign, and `to` has room for it. */
static bool read_magnitude(const char *from, char decimal, char *to)
{
    bool leading_zero = *from == '0';
    size_t digits = copy_digits(&from, &to);
    bool grouped = *from && *from != decimal && strchr(".,' ", *from);
    if (grouped && (digits == 0 || digits > 3 || leading_zero || !copy_groups(&from, &to, digits)))
        return false;
    if (*from == decimal) {
        from++;
        *to++ = '.';
        digits += copy_digits(&from, &to);
    }
    if (*from == 'e' && !grouped) {
        *to++ = *from++;
        if (*from == '-' || *from == '+')
            *to++ = *from++;
        if (!copy_digits(&from, &to))
            return false;
    }
    *to = '\0';
    return digits && !*from;
}

/* Takes off a sign before or behind, or an accountant's brackets. */
static char *take_sign(char *text, bool *negative)
{
    size_t size = strlen(text);
    *negative = false;
    if (size < 2)
        return text;
    if (text[0] == '-' || text[0] == '+') {
        *negative = text[0] == '-';
        return text + 1 + (text[1] == ' ');
    }
    bool brackets = text[0] == '(' && text[size - 1] == ')';
    *negative = brackets || text[size - 1] == '-';
    if (*negative)
        text[size - 1] = '\0';
    return text + brackets;
}

void od_number_readings(od_span text, od_readings *out)
{
    char normal[OD_READING_TEXT - 1];
    out->valid = 0;
    out->dotted = false;
    if (!od_normalize_cell(text, normal, sizeof normal))
        return;
    bool negative;
    const char *magnitude = take_sign(normal, &negative);
    for (unsigned i = OD_POINT; i <= OD_COMMA; i++) {
        out->text[i][0] = '-';
        if (read_magnitude(magnitude, i == OD_POINT ? '.' : ',', out->text[i] + negative))
            out->valid |= 1U << i;
    }
}

const char *od_truth_reading(od_span text)
{
    char word[20] = " ";
    if (!od_normalize_cell(text, word + 1, sizeof word - 4) || strchr(word + 1, ' '))
        return NULL;
    word[strlen(word)] = ' ';
    if (strstr(" verdadero verdadeiro on wahr ja j vrai oui sí si sì vero sim waar ", word))
        return "true";
    return strstr(" off falsch nein faux non falso não nee onwaar ", word) ? "false" : NULL;
}

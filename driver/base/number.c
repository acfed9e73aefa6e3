#include "base/number.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/ascii.h"
#include "base/names.h"

enum { LONGEST_NUMBER = 400 };

bool od_real_is_integer(double real, int64_t *integer)
{
    if (!(real >= -0x1p63 && real < 0x1p63) || real != trunc(real))
        return false;
    *integer = (int64_t)real;
    return true;
}

static bool parse_integer(const char *digits, size_t count, bool negative, od_value *out)
{
    uint64_t magnitude = 0;
    for (size_t i = 0; i < count; i++) {
        if (magnitude > UINT64_MAX / 10 - 1)
            return false;
        magnitude = magnitude * 10 + (uint64_t)(digits[i] - '0');
    }
    if (magnitude > (uint64_t)INT64_MAX + negative)
        return false;
    *out = od_integer((int64_t)(negative ? 0 - magnitude : magnitude));
    return true;
}

static size_t count_digits(const char *text)
{
    size_t count = 0;
    while (od_is_digit((uint8_t)text[count]))
        count++;
    return count;
}

bool od_number_parse(od_span text, od_value *out)
{
    char copy[LONGEST_NUMBER + 1];
    text = od_trim(text);
    if (text.size == 0 || text.size > LONGEST_NUMBER || memchr(text.data, 0, text.size))
        return false;
    memcpy(copy, text.data, text.size);
    copy[text.size] = '\0';

    const char *start = copy + (copy[0] == '-' || copy[0] == '+');
    size_t whole = count_digits(start), fraction = 0, zeros = 0;
    const char *at = start + whole;
    if (*at == '.') {
        fraction = count_digits(++at);
        zeros = strspn(at, "0");
        at += fraction;
    }
    if (whole + fraction == 0) {
        od_span word = od_span_of(start);
        if (!od_equal_any_case(word, "nan") && !od_equal_any_case(word, "inf") &&
            !od_equal_any_case(word, "infinity"))
            return false;
    } else if (*at == 'e' || *at == 'E') {
        at += 1 + (at[1] == '-' || at[1] == '+');
        if (count_digits(at) == 0 || at[count_digits(at)] != '\0')
            return false;
    } else if (*at != '\0') {
        return false;
    } else if (zeros == fraction && parse_integer(start, whole, copy[0] == '-', out)) {
        return true;
    }
    double real = od_strtod_c(copy);
    if (isinf(real) && whole + fraction > 0)
        return false;
    *out = od_real(real);
    return true;
}

bool od_number_parse_exact(od_span text, od_value *out)
{
    text = od_trim(text);
    size_t digits = 0, point = text.size, end = 0; /* `end` follows the last digit that counts */
    size_t significant = 0;
    for (size_t i = text.size && (text.data[0] == '-' || text.data[0] == '+'); i < text.size; i++) {
        if (text.data[i] == '.' && point == text.size) {
            point = i;
            continue;
        }
        if (!od_is_digit(text.data[i]))
            return od_number_parse(text, out);
        digits += digits || text.data[i] != '0';
        if (i < point || text.data[i] != '0') {
            significant = digits;
            end = i + 1;
        }
    }
    bool parsed = od_number_parse(text, out);
    if (significant <= DBL_DIG || (parsed ? out->tag == OD_INTEGER : end > point))
        return parsed;
    *out = (od_value){.tag = OD_TEXT, .decimal = true, .bytes = {text.data, end}};
    return true;
}

void od_real_print(double real, bool float32, char out[OD_NUMBER_TEXT])
{
    int64_t integer;
    if (od_real_is_integer(real, &integer)) {
        (void)snprintf(out, OD_NUMBER_TEXT, "%" PRId64, integer);
        return;
    }
    if (isnan(real)) {
        memcpy(out, "nan", 4);
        return;
    }
    for (int digits = float32 ? 6 : 15; digits <= 17; digits++) {
        od_print_c(out, OD_NUMBER_TEXT, "%.*g", digits, real);
        if (float32 ? od_strtof_c(out) == (float)real : od_strtod_c(out) == real)
            return;
    }
}

double od_number_of(const od_value *value)
{
    od_value number = *value;
    if (value->tag == OD_TEXT)
        od_number_parse(value->bytes, &number);
    return number.tag == OD_INTEGER ? (double)number.integer : od_is_number(&number) ? number.real : NAN;
}

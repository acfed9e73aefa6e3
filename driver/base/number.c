#include "base/number.h"

#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/names.h"
#include "os/thread.h"

enum { LONGEST_NUMBER = 400 };

static locale_t c_locale_handle;

static void make_c_locale(void)
{
    c_locale_handle = newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

static locale_t c_locale(void)
{
    static od_once_flag once = OD_ONCE_INIT;
    od_once(&once, make_c_locale);
    return c_locale_handle;
}

int od_print_c(char *out, size_t size, const char *format, ...)
{
    locale_t previous = uselocale(c_locale());
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(out, size, format, arguments);
    va_end(arguments);
    uselocale(previous);
    return length;
}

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
    while (text[count] >= '0' && text[count] <= '9')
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
        if (strcasecmp_l(start, "nan", c_locale()) != 0 && strcasecmp_l(start, "inf", c_locale()) != 0 &&
            strcasecmp_l(start, "infinity", c_locale()) != 0)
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
    double real = strtod_l(copy, NULL, c_locale());
    if (isinf(real) && whole + fraction > 0)
        return false;
    *out = od_real(real);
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
        if (float32 ? strtof_l(out, NULL, c_locale()) == (float)real
                    : strtod_l(out, NULL, c_locale()) == real)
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

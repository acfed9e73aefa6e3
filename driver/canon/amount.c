#include "canon/amount.h"

#include <float.h>
#include <math.h>

#include "base/ascii.h"
#include "base/names.h"
#include "base/number.h"
#include "canon/decimal.h"

enum { REAL_DIGITS = 14, FLOAT32_DIGITS = 6, FLOAT32_MOST_DIGITS = 9 };

static od_amount of_integer(int64_t integer)
{
    return (od_amount){.real = (double)integer, .whole = true, .integer = integer};
}

static od_amount of_real(od_arena *arena, double real)
{
    od_amount amount = {.real = real};
    if (od_real_is_integer(real, &amount.integer))
        return of_integer(amount.integer);
    if (isfinite(real) && fabs(real) >= 0x1p63) {
        amount.whole = true;
        amount.digits = od_span_of(od_arena_printf(arena, "%.0f", real));
    }
    return amount;
}

static double in_digits(float single, int digits)
{
    return copysign(od_decimal_real(od_decimal_round(fabsf(single), digits)), single);
}

static od_amount of_float32(od_arena *arena, float single)
{
    double real = single;
    for (int digits = FLOAT32_DIGITS; digits <= FLOAT32_MOST_DIGITS && isfinite(single) && single != 0;
         digits++) {
        real = in_digits(single, digits);
        if ((float)real == single)
            break;
    }
    od_amount amount = of_real(arena, real);
    amount.float32 = true;
    amount.single = single;
    return amount;
}

/* The usual text: a minus sign, and few digits with at most one point. */
static bool read_short(od_arena *arena, od_span text, od_amount *amount)
{
    bool negative = text.size && text.data[0] == '-', point = false;
    od_decimal decimal = {0, 0};
    int digits = 0;
    for (size_t i = negative; i < text.size; i++) {
        unsigned digit = text.data[i] - (unsigned)'0';
        if (text.data[i] == '.' && !point) {
            point = true;
        } else if (digit > 9 || ++digits > OD_DECIMAL_DIGITS) {
            return false;
        } else {
            decimal.mantissa = decimal.mantissa * 10 + digit;
            decimal.exponent -= point;
        }
    }
    *amount = of_real(arena, negative ? -od_decimal_real(decimal) : od_decimal_real(decimal));
    return digits > 0;
}

/* The significant digits of text such as -00123.00; empty if it is 0 or has another shape. */
static od_span whole_digits(od_span text)
{
    size_t start = text.size && (text.data[0] == '-' || text.data[0] == '+');
    while (start < text.size && text.data[start] == '0')
        start++;
    size_t end = start;
    while (end < text.size && od_is_digit(text.data[end]))
        end++;
    for (size_t i = end; i < text.size; i++)
        if (text.data[i] != (i == end ? '.' : '0'))
            return (od_span){NULL, 0};
    return (od_span){text.data + start, end - start};
}

static od_amount of_digits(od_arena *arena, bool negative, od_span digits)
{
    uint8_t *text = od_arena_alloc(arena, digits.size + 1, 1);
    if (!text)
        return of_integer(0);
    text[0] = '-';
    memcpy(text + negative, digits.data, digits.size);
    od_amount amount = {.whole = true, .digits = {text, digits.size + negative}};
    od_value value;
    if (!od_number_parse(amount.digits, &value))
        value = od_real(negative ? -INFINITY : INFINITY);
    if (value.tag == OD_INTEGER)
        return of_integer(value.integer);
    amount.real = value.real;
    return amount;
}

static bool read_text(od_arena *arena, od_span text, od_amount *amount)
{
    if (read_short(arena, text, amount))
        return true;
    text = od_trim(text);
    od_span digits = text.size ? whole_digits(text) : text;
    od_value value;
    if (digits.size)
        *amount = of_digits(arena, text.data[0] == '-', digits);
    else if (od_number_parse(text, &value))
        *amount = value.tag == OD_INTEGER ? of_integer(value.integer) : of_real(arena, value.real);
    else
        return false;
    return true;
}

bool od_amount_read(od_arena *arena, const od_value *value, od_amount *amount)
{
    if (value->tag == OD_INTEGER)
        *amount = of_integer(value->integer);
    else if (value->tag == OD_REAL)
        *amount = of_real(arena, value->real);
    else if (value->tag == OD_FLOAT32)
        *amount = of_float32(arena, (float)value->real);
    else
        return value->tag == OD_TEXT && read_text(arena, value->bytes, amount);
    return true;
}

/* Text is written backwards. This puts the digits before `end`, and returns their start. */
static char *put_digits(char *end, uint64_t number)
{
    static const char PAIRS[] = "00010203040506070809101112131415161718192021222324252627282930313233"
                                "34353637383940414243444546474849505152535455565758596061626364656667"
                                "6869707172737475767778798081828384858687888990919293949596979899";
    for (; number >= 100; number /= 100)
        memcpy(end -= 2, &PAIRS[number % 100 * 2], 2);
    memcpy(end -= 2, &PAIRS[number * 2], 2);
    return end + (number < 10);
}

static od_span signed_text(bool negative, char *start, const char *end)
{
    if (negative)
        *--start = '-';
    return (od_span){(const uint8_t *)start, (size_t)(end - start)};
}

od_span od_integer_print(int64_t integer, char room[OD_AMOUNT_TEXT])
{
    char *end = room + OD_AMOUNT_TEXT;
    return signed_text(integer < 0, put_digits(end, integer < 0 ? 0 - (uint64_t)integer : (uint64_t)integer),
                       end);
}

static void drop_zeros(od_decimal *decimal, uint64_t power, int zeros)
{
    if (decimal->mantissa % power == 0)
        *decimal = (od_decimal){decimal->mantissa / power, decimal->exponent + zeros};
}

static char *put_fraction(char *end, uint64_t mantissa, int decimals)
{
    char *start = put_digits(end, mantissa);
    while (end - start <= decimals)
        *--start = '0';
    if (decimals == 0)
        return start;
    for (char *at = start; at < end - decimals; at++)
        at[-1] = *at;
    end[-decimals - 1] = '.';
    return start - 1;
}

/* `decimal` has OD_DECIMAL_DIGITS digits, or is the power of ten above them, and is under 2^53. */
static char *put_decimal(char *end, od_decimal decimal)
{
    int first = decimal.exponent + OD_DECIMAL_DIGITS - (decimal.mantissa < 1000000000000000);
    drop_zeros(&decimal, 100000000, 8);
    drop_zeros(&decimal, 10000, 4);
    drop_zeros(&decimal, 100, 2);
    drop_zeros(&decimal, 10, 1);
    for (; decimal.exponent > 0; decimal.exponent--)
        *--end = '0';
    if (first >= -4)
        return put_fraction(end, decimal.mantissa, -decimal.exponent);
    end = put_digits(end, (uint64_t)-first);
    if (first > -10)
        *--end = '0';
    *--end = '-';
    *--end = 'e';
    return put_fraction(end, decimal.mantissa, first - decimal.exponent);
}

od_span od_amount_print(const od_amount *amount, bool coarse, char room[OD_AMOUNT_TEXT])
{
    if (amount->whole)
        return amount->digits.size ? amount->digits : od_integer_print(amount->integer, room);
    if (!isfinite(amount->real))
        return od_span_of(isnan(amount->real) ? "nan" : amount->real < 0 ? "-inf" : "inf");
    od_decimal decimal = od_decimal_round(fabs(amount->real), OD_DECIMAL_DIGITS);
    /* Where 15 digits leave no decimal, a CSV holds a whole number, and that stays exact. */
    if (coarse && decimal.exponent < 0)
        decimal.mantissa = (decimal.mantissa + 5) / 10 * 10;
    return signed_text(amount->real < 0, put_decimal(room + OD_AMOUNT_TEXT, decimal), room + OD_AMOUNT_TEXT);
}

/* The digit of a whole number's text that stands for 10^power, with the number's sign. */
static int signed_digit(od_span text, size_t power)
{
    if (power >= text.size || text.data[text.size - 1 - power] == '-')
        return 0;
    int digit = text.data[text.size - 1 - power] - '0';
    return text.data[0] == '-' ? -digit : digit;
}

/* Subtracts from the first digit on, so that a small distance between large numbers is exact. */
static double whole_distance(const od_amount *a, const od_amount *b)
{
    char a_room[OD_AMOUNT_TEXT], b_room[OD_AMOUNT_TEXT];
    od_span x = od_amount_print(a, false, a_room), y = od_amount_print(b, false, b_room);
    double distance = 0;
    for (size_t power = x.size > y.size ? x.size : y.size; power-- > 0;)
        distance = distance * 10 + (signed_digit(x, power) - signed_digit(y, power));
    return fabs(distance);
}

/* Writers spell a Float32 above 2^24 exactly, or in as many digits as they see fit. */
static bool spells_float32(od_arena *arena, const od_amount *whole, const od_amount *of)
{
    if (!of->float32 || of->single == 0 || (float)whole->real != of->single)
        return false;
    bool spelt = whole->real == of->single;
    for (int digits = FLOAT32_DIGITS; digits <= FLOAT32_MOST_DIGITS; digits++)
        spelt |= whole->real == in_digits(of->single, digits);
    od_amount as_real = of_real(arena, whole->real);
    return spelt && whole_distance(whole, &as_real) == 0;
}

/* Closer than one step of the last digit. The margin keeps a full step a change, whatever its binary error.
 */
static bool agree(double a, double b, int digits)
{
    double smaller = fmin(fabs(a), fabs(b));
    if (smaller == 0)
        return false;
    int last = od_decimal_round(smaller, OD_DECIMAL_DIGITS).exponent + OD_DECIMAL_DIGITS - digits;
    return fabs(a - b) <= od_decimal_real((od_decimal){95, last - 2});
}

bool od_amounts_match(od_arena *arena, const od_amount *a, const od_amount *b, double tolerance)
{
    char a_room[OD_AMOUNT_TEXT], b_room[OD_AMOUNT_TEXT];
    if (od_span_equal(od_amount_print(a, true, a_room), od_amount_print(b, true, b_room)))
        return true;
    if (a->whole && b->whole)
        return whole_distance(a, b) <= tolerance || spells_float32(arena, a, b) ||
               spells_float32(arena, b, a);
    if (!isfinite(a->real) || !isfinite(b->real))
        return false;
    /* 10.01 - 10 and 20.01 - 20 fall on either side of 0.01. */
    double binary_error = 2 * DBL_EPSILON * fmax(fabs(a->real), fabs(b->real));
    return (tolerance > 0 && fabs(a->real - b->real) <= tolerance + binary_error) ||
           agree(a->real, b->real, a->float32 || b->float32 ? FLOAT32_DIGITS : REAL_DIGITS);
}

#include "canon/decimal.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/number.h"

/* A double holds these exactly, so one product or quotient with them is correctly rounded. */
static const double POWERS[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

static bool scales_exactly(int exponent)
{
    return FLT_EVAL_METHOD == 0 && abs(exponent) < (int)OD_COUNT(POWERS);
}

static double scale(double real, int exponent)
{
    return exponent < 0 ? real / POWERS[-exponent] : real * POWERS[exponent];
}

static od_decimal round_by_printing(double magnitude, int digits)
{
    char text[OD_NUMBER_TEXT];
    od_print_c(text, sizeof text, "%.*e", digits - 1, magnitude);
    od_decimal decimal = {0, 0};
    const char *at = text;
    for (; *at && *at != 'e'; at++)
        if (*at != '.')
            decimal.mantissa = decimal.mantissa * 10 + (uint64_t)(*at - '0');
    decimal.exponent = (int)strtol(at + 1, NULL, 10) - (digits - 1);
    return decimal;
}

/* Rounds magnitude * 10^shift, which is under 2^52, to a whole number. Halves are doubles there, so the
 * scaled value is on the right side of each unless it lands on one. Then the exact remainder decides. */
static uint64_t round_scaled(double magnitude, int shift)
{
    double scaled = scale(magnitude, shift);
    int64_t below = (int64_t)scaled;
    double excess = scaled - (double)below - 0.5;
    if (excess == 0)
        excess = shift < 0 ? fma(-scaled, POWERS[-shift], magnitude) : fma(magnitude, POWERS[shift], -scaled);
    return (uint64_t)below + (excess > 0 || (excess == 0 && below % 2));
}

od_decimal od_decimal_round(double magnitude, int digits)
{
    /* The power of ten of the first digit, or one less. 78913 / 2^18 is log10(2); the offsets keep the
     * dividend positive. */
    int first = (ilogb(magnitude) * 78913 + 400 * (1 << 18)) / (1 << 18) - 400;
    int shift = digits - 1 - first;
    if (!scales_exactly(shift) || !scales_exactly(shift - 1))
        return round_by_printing(magnitude, digits);
    if (scale(magnitude, shift) >= POWERS[digits])
        shift--;
    od_decimal decimal = {round_scaled(magnitude, shift), -shift};
    if ((double)decimal.mantissa == POWERS[digits])
        return (od_decimal){decimal.mantissa / 10, decimal.exponent + 1};
    return decimal;
}

double od_decimal_real(od_decimal decimal)
{
    if (scales_exactly(decimal.exponent))
        return scale((double)decimal.mantissa, decimal.exponent);
    char text[OD_NUMBER_TEXT];
    od_value value;
    od_print_c(text, sizeof text, "%" PRIu64 "e%d", decimal.mantissa, decimal.exponent);
    return od_number_parse(od_span_of(text), &value) ? value.real : INFINITY;
}

/* Rounds a double to a number of decimal digits, and back. The results are those of printf and strtod,
 * which are too slow to call for every number of a delivery. */
#ifndef OD_DECIMAL_H
#define OD_DECIMAL_H

#include <stdint.h>

enum { OD_DECIMAL_DIGITS = 15 };

/* mantissa * 10^exponent */
typedef struct od_decimal {
    uint64_t mantissa;
    int exponent;
} od_decimal;

/* The nearest decimal whose mantissa has exactly `digits` digits, at most OD_DECIMAL_DIGITS. A tie goes to
 * the even one. `magnitude` is finite and above 0. */
od_decimal od_decimal_round(double magnitude, int digits);

/* The nearest double. The mantissa has at most OD_DECIMAL_DIGITS digits. */
double od_decimal_real(od_decimal decimal);

#endif

/* Reads numbers from text and prints them, in one standard spelling that no locale changes. A supplier's
 * own spelling, such as 1.234,5, is first converted by tabular/. */
#ifndef OD_NUMBER_H
#define OD_NUMBER_H

#include "base/value.h"
#include "os/c_locale.h"

enum { OD_NUMBER_TEXT = 40 };

/* Reads the standard spelling: a sign, digits with an optional point, an optional exponent; or nan, inf or
 * infinity in any case. Outer blanks are allowed. The result is an integer if the text is a whole number
 * without an exponent that fits 64 bits ("7", "7.00"), and a real otherwise. */
bool od_number_parse(od_span text, od_value *out);

/* The same, but no digit is lost: a number without an exponent is a decimal (see od_value), which borrows
 * from `text`, if it is whole and beyond 64 bits or if it has a fraction and more than 15 digits. */
bool od_number_parse_exact(od_span text, od_value *out);

/* A text that reads back as the same real, or as the same Float32, in the fewest of 15 to 17 (6 to 9)
 * digits. A whole number under 2^63 has all its digits and no point. */
void od_real_print(double real, bool float32, char out[OD_NUMBER_TEXT]);

/* A number, or text that spells one, as a double; NaN for anything else. */
double od_number_of(const od_value *value);

/* Whether `real` is a whole number that fits `*integer`. */
bool od_real_is_integer(double real, int64_t *integer);

#endif

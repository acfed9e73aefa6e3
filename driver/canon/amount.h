/* An amount is a number as it is compared, whether it came as an integer, a real or text. Whole numbers
 * are exact at any length; the others are doubles, of which 14 digits count. */
#ifndef OD_AMOUNT_H
#define OD_AMOUNT_H

#include "base/arena.h"
#include "base/value.h"

enum { OD_AMOUNT_TEXT = 32 };

typedef struct od_amount {
    double real; /* the nearest double; for a Float32, to its shortest decimal */
    bool whole;
    int64_t integer; /* a whole number that fits */
    od_span digits;  /* one that does not, with its sign; otherwise empty */
    bool float32;
    float single; /* the Float32 as delivered */
} od_amount;

/* Reads a number, or text in the standard spelling. The arena owns `digits`. */
bool od_amount_read(od_arena *arena, const od_value *value, od_amount *amount);

/* All digits of a whole number; otherwise 15 digits as %.15g gives them, which `coarse` rounds on to 14.
 * The result lies in `room`, or is borrowed from the amount. */
od_span od_amount_print(const od_amount *amount, bool coarse, char room[OD_AMOUNT_TEXT]);

od_span od_integer_print(int64_t integer, char room[OD_AMOUNT_TEXT]);

bool od_amounts_match(od_arena *arena, const od_amount *a, const od_amount *b, double tolerance);

#endif

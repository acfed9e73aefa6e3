/* Rounds coordinates to the cells of the policy's grid, exactly and on every CPU alike, and writes the
 * differences between cells for the canonical form. */
#ifndef OD_SNAP_H
#define OD_SNAP_H

#include <math.h>

#include "base/buffer.h"

/* Finite coordinates lie strictly between minus and plus OD_CELL_INFINITY. */
#define OD_CELL_INFINITY ((int64_t)1 << 62)
#define OD_CELL_NAN (OD_CELL_INFINITY + 1)

enum { OD_DELTA_ROOM = 10 };

/* As od_snap, in integer arithmetic. */
bool od_snap_exactly(double value, double step, int64_t *cell);

/* The whole number nearest to the true quotient of `value` and `step`, with halves away from zero. False if
 * that is out of range. `inverse` is 1 / step. */
static inline bool od_snap(double value, double step, double inverse, int64_t *cell)
{
    /* In any rounding mode, the three operations that give `raised` err by less than `doubt` together. */
    double raised = fabs(value) * inverse + 0.5, doubt = raised * 0x1p-49;
    if (raised < 0x1p48) {
        int64_t whole = (int64_t)(raised - doubt);
        if (whole == (int64_t)(raised + doubt)) {
            *cell = value < 0 ? -whole : whole;
            return true;
        }
    }
    return od_snap_exactly(value, step, cell);
}

/* Writes the zigzag varint of `cell` - `previous`, and returns its end. It may touch OD_DELTA_ROOM bytes.
 * The usual lengths take no branch, since they vary at random. */
static inline uint8_t *od_save_delta(uint8_t *at, int64_t cell, int64_t previous)
{
    uint64_t number = od_zigzag((uint64_t)cell - (uint64_t)previous);
    for (; number >> 28; number >>= 7)
        *at++ = (uint8_t)(number | 0x80);
    uint32_t bits = (uint32_t)number;
    bits = (bits & 0x3fff) | (bits & 0xfffc000) << 2;
    bits += bits & 0x3f803f80; /* now each byte holds 7 bits */
    uint32_t continued = ((bits >> 8 | bits >> 16 | bits >> 24) + 0x7f7f7f) & 0x808080;
    od_save_u32(at, bits | continued);
    return at + 1 + (continued * 0x020202 >> 24 & 3);
}

#endif

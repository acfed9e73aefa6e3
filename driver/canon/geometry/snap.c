#include "canon/geometry/snap.h"

/* The magnitude of a finite double is digits * 2^(exponent - 1075). */
typedef struct binary {
    uint64_t digits;
    int exponent;
} binary;

static binary binary_of(double value)
{
    const uint64_t hidden = (uint64_t)1 << 52;
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    int exponent = (int)(bits >> 52 & 0x7ff);
    return (binary){(bits & (hidden - 1)) | (exponent ? hidden : 0), exponent ? exponent : 1};
}

bool od_snap_exactly(double value, double step, int64_t *cell)
{
    if (!isfinite(value)) {
        *cell = isnan(value) ? OD_CELL_NAN : value > 0 ? OD_CELL_INFINITY : -OD_CELL_INFINITY;
        return true;
    }
    binary top = binary_of(value), bottom = binary_of(step);
    int shift = top.exponent - bottom.exponent;
    if (shift > 70 || bottom.digits == 0)
        return false;
    /* floor(top / bottom + 1/2) is (2 top + bottom) div (2 bottom), and a fraction of 2 top cannot move it.
     */
    unsigned __int128 twice = (unsigned __int128)top.digits * 2;
    twice = shift >= 0 ? twice << shift : shift > -64 ? twice >> -shift : 0;
    unsigned __int128 whole = (twice + bottom.digits) / ((unsigned __int128)bottom.digits * 2);
    if (whole >= (unsigned __int128)OD_CELL_INFINITY)
        return false;
    *cell = value < 0 ? -(int64_t)whole : (int64_t)whole;
    return true;
}

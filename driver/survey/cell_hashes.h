/* Eight bytes for each cell of a delivery, kept in a temporary file, so that any set of columns can be tried
 * as a key without another read of the source. */
#ifndef OD_CELL_HASHES_H
#define OD_CELL_HASHES_H

#include "base/buffer.h"

/* Starts as {0}. The file is blocks of `block_rows` rows, each stored column by column. */
typedef struct od_cell_hashes {
    int file;
    size_t width, rows, block_rows;
    uint64_t *block;
} od_cell_hashes;

od_status od_cell_hashes_open(od_cell_hashes *hashes, size_t width, od_error *error);
void od_cell_hashes_close(od_cell_hashes *hashes);

/* Appends a row of `width` hashes. */
od_status od_cell_hashes_add(od_cell_hashes *hashes, const uint64_t *row, od_error *error);

/* Fills `out` with one hash for each row. */
od_status od_cell_hashes_load(const od_cell_hashes *hashes, size_t column, uint64_t *out, od_error *error);

/* A null's hash is 0. That of a number can be read back. */
static inline uint64_t od_hash_of_real(double real)
{
    uint64_t bits = 0;
    if (real != 0)
        memcpy(&bits, &real, sizeof bits);
    return ~bits;
}

/* NaN for a null. */
static inline double od_real_of_hash(uint64_t hash)
{
    double real;
    hash = ~hash;
    memcpy(&real, &hash, sizeof real);
    return real;
}

static inline uint64_t od_hash_mix(uint64_t so_far, uint64_t hash)
{
    uint64_t bits = so_far * 0x9E3779B97F4A7C15 + hash + 1;
    bits = (bits ^ bits >> 32) * 0xD6E8FEB86659FD93;
    bits = (bits ^ bits >> 32) * 0xD6E8FEB86659FD93;
    return bits ^ bits >> 32;
}

#endif

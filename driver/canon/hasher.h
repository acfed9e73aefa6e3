/* A hasher turns a row into the three things that it is compared by: its key, which says which feature it
 * is; its fingerprint, a quick hash that proves most rows unchanged; and its digest, the SHA-256 of its
 * canonical form. */
#ifndef OD_HASHER_H
#define OD_HASHER_H

#include "canon/definition.h"
#include "canon/key.h"
#include "canon/sha.h"

enum { OD_SECRET_SIZE = 192, OD_SKETCH_SIZE = 3 };

/* XXH3-128 of a row's hashed values exactly as they came, under a store's secret and a definition. A row
 * with the fingerprint of one that was found unchanged is unchanged too, with no SHA-256 and no look at the
 * stored feature. A fingerprint that differs proves nothing, so how it is made may change between releases.
 */
typedef struct od_fingerprint {
    uint64_t words[2];
} od_fingerprint;

/* One thread at a time may use it. A buffer holds its result until the next call that fills it. */
typedef struct od_hasher {
    const od_definition *definition;
    const uint8_t *secret;
    od_fingerprint salt;
    od_cells *cells;
    od_shaper *shaper;
    od_sha sha;
    od_buffer key, form;
    od_buffer sketch; /* for each slot, the low bytes of the XXH3-64 of its canonical form */
} od_hasher;

/* Borrows the definition and the secret. Free the hasher after a failure too. */
od_status od_hasher_init(od_hasher *hasher, const od_definition *definition, const uint8_t *secret,
                         od_error *error);
void od_hasher_free(od_hasher *hasher);

/* Fills `key`. */
od_status od_hasher_key(od_hasher *hasher, const od_binding *binding, const od_value *row, od_error *error);

od_status od_hasher_fingerprint(od_hasher *hasher, const od_binding *binding, const od_value *row,
                                od_fingerprint *fingerprint, od_error *error);

/* Also fills `sketch`, and leaves the canonical form in `form`. An error names the column. */
od_status od_hasher_digest(od_hasher *hasher, const od_binding *binding, const od_value *row,
                           uint8_t digest[OD_DIGEST_SIZE], od_error *error);

/* The value in that column; null for -1. */
static inline const od_value *od_cell_at(const od_value *row, int column)
{
    static const od_value null = {.tag = OD_NULL};
    return column < 0 ? &null : &row[column];
}

/* The WKB in that column; no bytes for a null. */
static inline od_span od_shape_at(const od_value *row, int column)
{
    return column >= 0 && row[column].tag == OD_GEOMETRY ? row[column].bytes : (od_span){0};
}

#endif

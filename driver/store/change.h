/* One change: a row's new version beside the one that it replaces. A tally counts changes.
 *
 * A sharded store keeps both in its files of prepared changes, so their bytes are part of its format. A
 * change is the two versions (only the first for an insert), the fingerprint in 16 bytes, the rank behind a
 * varint length, and the run and the time as varints. One that is held or ended, and so is never stored, goes
 * on with those members. A tally is its members as varints. */
#ifndef OD_CHANGE_H
#define OD_CHANGE_H

#include "store/version.h"

/* A version with its values, which follow its layout's schema and are NULL if it has no record. */
typedef struct od_side {
    od_version version;
    const od_value *values;
} od_side;

typedef struct od_change {
    od_side now;
    od_side before; /* unless `now` is inserted */
    od_fingerprint fingerprint;

    od_span rank;      /* of a row that waits for the others of its key: its `order_by` values */
    int64_t run, time; /* of a row in a feature's history */
    bool ended;        /* of a version, which holds from `time`: it held only until `end` */
    int64_t end;

    /* Of a row that is held back. A bad one is no change: `now` has only its values, and perhaps its key. */
    od_span reason;
    bool is_bad;
} od_change;

/* The side whose values the delta shows. */
static inline od_side *od_change_shown(od_change *change)
{
    return change->now.version.kind == OGRDELTA_DELETED ? &change->before : &change->now;
}

void od_change_put(od_buffer *out, const od_change *change);
bool od_change_get(od_span bytes, od_change *change);

/* The same behind its size in four bytes, for a run of changes. */
void od_change_put_sized(od_buffer *out, const od_change *change);
bool od_change_get_sized(od_reader *reader, od_change *change);

typedef struct od_tally {
    uint64_t counts[OD_KIND_COUNT];
    uint64_t gone_null; /* updated rows that lost their geometry */
    uint64_t shapeless; /* stored rows that were seen again, and had none */
    uint64_t sum[4];    /* of the SHA-256 of each change, so that their order does not matter */
} od_tally;

void od_tally_add(od_tally *total, const od_tally *more);

/* All that is not unchanged. */
uint64_t od_tally_changes(const od_tally *tally);

void od_tally_put(od_buffer *out, const od_tally *tally);
od_tally od_tally_get(od_reader *reader);

#endif

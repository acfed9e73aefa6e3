/* What incomplete deliveries leave besides versions: the files that were taken, and when each key was last
 * seen and with what `order_by` values. Both are kept by scan, so that a rollback can undo them. */
#ifndef OD_SEEN_H
#define OD_SEEN_H

#include "store/index.h"

/* The files that have been taken, in the order of strcmp, each with its last note: see tracker/series.c. */
od_status od_taken_list(od_store *store, od_arena *arena, od_strings *names, od_strings *notes,
                        od_error *error);

/* A row is stored under the 12 big-endian bytes of its key's hash. Its blob is the next row's key, then up to
 * two sightings, the newest first: scan and time as varints, and the rank behind a varint length. The seal's
 * seed is the key's first 8 bytes xor its last 4, both read little-endian. The chain runs from a row whose
 * key is all zeros to a next key of all ones, so a lost row cannot pass for a key that was never seen.
 * Each layer hashes its keys under a secret of its own, so all share the one chain. */
typedef struct od_sighting {
    int64_t time; /* 0 if the key was never seen in a batch */
    od_span rank; /* valid until the next call on the store */
} od_sighting;

od_status od_sighting_get(od_store *store, od_key_hash key, od_sighting *sighting, od_error *error);

/* Adds to a list for od_sightings_write. */
void od_sightings_put(od_buffer *list, od_key_hash key, od_span rank);

/* The rest is for a transaction. */

od_status od_taken_add(od_store *store, int64_t scan, const char *name, const char *note, od_error *error);

/* Each key also keeps its last sighting from before `run_scan`, the scan of the last run. */
od_status od_sightings_write(od_store *store, od_span list, int64_t scan, int64_t run_scan, int64_t time,
                             od_error *error);

/* Forgets everything, and starts a new chain. */
od_status od_seen_start(od_store *store, od_error *error);

/* Puts files and keys back as they were before the scan `first`. That is written as the work of the new
 * `scan`, so it can be undone in its turn. Each layer of a transaction may call it. */
od_status od_seen_undo(od_store *store, int64_t first, int64_t scan, od_error *error);

#endif

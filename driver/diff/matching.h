/* What a scan does under a policy with `match`.
 *
 * With `mode: assign` a row has no key to look up, so three steps give it one. Each sees what the last left:
 *
 *   recognise.c  as the row is read: a stored row has its fingerprint
 *   settle.c     a stored row is the same within the tolerances
 *   link.c       the matcher takes it for a stored row, changed; or it gets a new id
 *
 * With `mode: links` the key has done that, and link.c only adds parents to the changes. */
#ifndef OD_MATCHING_H
#define OD_MATCHING_H

#include "diff/worker.h"
#include "match/match.h"

/* The marks on an index entry beside OD_MARK_CLAIMED, until od_settle is done. */
enum {
    OD_MARK_STACKED = 2, /* several rows have its fingerprint, so they wait, and their order plays no part */
    OD_MARK_COURTED = 4, /* a waiting row may be the same */
    OD_MARK_SETTLED = 8, /* one is */
    OD_MARK_REFRESHED = 16, /* and the entry has that row's fingerprint now */
    OD_MARK_STALE = 32,     /* its version is to be rehashed */
    OD_MARK_SHAPELESS = 64,
};

typedef struct od_matching {
    od_matcher *matcher; /* NULL if nothing is stored */
    od_mutex lock;       /* for the matcher while rows are read, and for `stacked` */
    uint64_t sampled;    /* a row whose hash is at most this is in the sample */
    size_t *evidence;    /* the slots of match.attributes */
    size_t evidence_count;

    /* The positions of the entries that more than one row has claimed, as uint32_t. Which of those rows is
     * the new one must not depend on their order, so the delivery is scanned again, with these marked. */
    od_buffer *stacked;
    bool is_second_scan;

    uint64_t *by_fingerprint; /* a hash table: 32 bits of a fingerprint, and 1 + the entry's position */
    size_t slots;
    bool *known; /* for each hashed column, whether the stored rows were compared by it too */
} od_matching;

/* recognise.c */

/* Makes the index searchable by fingerprint. */
od_status od_recognise_prepare(od_worker *worker, od_error *error);

/* Counts or emits the rows that it recognises, and leaves the others waiting. */
od_batch_visitor od_recognise_rows;

/* Compares a row with the entry's version, whose id it gets. */
od_status od_row_inherit(od_worker *worker, od_delivered *row, od_entry *entry, od_error *error);

/* Makes `key` the row's key, and writes it into the added column. */
od_status od_row_name(od_worker *worker, od_delivered *row, od_span key, od_error *error);

/* settle.c */

/* What a waiting row is filed under, so that a stored row that is the same can find it. */
od_key_hash od_settle_key(od_worker *worker, const od_side *row);

/* Takes those out of the waiting rows. `left` gets the entries that are unclaimed even then, in the order of
 * their versions, each as a uint64_t with its position in the low half. */
od_status od_settle(od_worker *workers, size_t count, od_buffer *left, od_error *error);

/* link.c */

/* Fills `scanner->matching`. Free it after a failure too. */
od_status od_matching_start(od_scanner *scanner, od_error *error);
void od_matching_free(od_matching *matching);

/* Adds the row that was fingerprinted last to the sample, if its hash says so. */
od_status od_matching_sample(od_worker *worker, const od_side *row, od_error *error);

/* Compares the rows that waited. */
od_status od_assign_ids(od_worker *workers, size_t count, od_error *error);

/* Gives the inserts and the updates their parents. The unmatched rows are listed. */
od_status od_link_changes(od_worker *worker, od_error *error);

#endif

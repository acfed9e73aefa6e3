/* A scan finds what a delivery changes in a store. It has two stages.
 *
 * Comparing holds each delivered row against the stored row of its key. That gives the updates, and leaves
 * the delivered rows and the stored rows that have no counterpart. Finishing makes those the inserts and the
 * deletes, and puts the changes in order.
 *
 * Where a key has one row and the delivery is complete, a row is compared as it is read: one probe of the
 * index, and for most rows nothing else. Otherwise it waits in a second spool until all rows of its key are
 * known. */
#ifndef OD_SCAN_H
#define OD_SCAN_H

#include "diff/changes.h"
#include "diff/window.h"
#include "source/source.h"

typedef struct od_scan_request {
    const od_policy *policy;
    od_source *source; /* NULL for a delivery without rows */
    const od_part *parts;
    bool remote; /* a database or a service, where a pass over the keys alone is much cheaper */

    od_store *store; /* NULL if there is none yet */
    const od_head *head;
    const od_layouts *layouts;
    od_spool *spool; /* shared with other layers, or NULL */

    od_window window;
    bool emit_unchanged;
    bool holds_bad_rows; /* else they fail the scan */
    int threads;
    GDALProgressFunc progress;
    void *progress_data;

    /* Rows that od_scan_gather read elsewhere, in the order of the delivery. They take the place of `source`,
     * and there is one of `parts` for each parcel. */
    const od_span *parcels;
    size_t parcel_count;
} od_scan_request;

/* Starts as {0}, and is freed with od_findings_free after a failure too. */
typedef struct od_findings {
    od_changes changes;
    od_buffer held;       /* refs, as uint64_t, to the rows that are held back: first the bad ones */
    uint64_t bad_rows;    /* how many of those count against bad_rows.at_most */
    od_buffer lookalikes; /* the keys, as text, of stored rows that stay because a bad row is like them */
    od_buffer refreshed;  /* see od_index_write */
    od_buffer sightings;  /* see od_sightings_put */
    uint64_t rows;        /* that the delivery had */
    od_value mark;        /* the highest stamp among them */

    /* If known, `shape` holds every delivered geometry among the changes, and their columns hold all else. */
    bool shape_known;
    OGRwkbGeometryType shape;
} od_findings;

od_status od_scan(const od_scan_request *request, od_findings *findings, od_error *error);

/* What a scan finds in a delivery that is known to hold nothing new. */
od_status od_scan_skip(const od_scan_request *request, od_findings *findings, od_error *error);

/* Reads and hashes the source's rows, and compares none. `findings->changes` gets them as rows that wait,
 * with their locators in order. It needs no store. */
od_status od_scan_gather(const od_scan_request *request, od_findings *findings, od_error *error);

/* Appends the change at `ref` to a parcel, from which od_change_get_sized reads it. */
od_status od_parcel_add(od_buffer *parcel, const od_changes *changes, od_spool_reader *reader, uint64_t ref,
                        od_error *error);

/* hold.c */

/* Sets `*reason` for a change that is to be held back; to "" if it need not be listed. `row` is its place. */
typedef od_status od_hold_test(void *context, size_t row, od_change *change, const char **reason,
                               od_error *error);

/* Takes out of the finished changes, and their tally, those that `test` chooses. */
od_status od_findings_hold(od_findings *findings, od_hold_test *test, void *context, od_error *error);

static inline size_t od_findings_held(const od_findings *findings)
{
    return OD_ITEM_COUNT(&findings->held, uint64_t);
}

void od_findings_free(od_findings *findings);

#endif

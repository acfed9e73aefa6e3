/* What the files of a scan share. */
#ifndef OD_WORKER_H
#define OD_WORKER_H

#include <stdatomic.h>

#include "diff/judge.h"
#include "diff/key_faults.h"
#include "diff/scan.h"
#include "store/versions.h"

/* The marks on an index entry. One without any is deleted. */
enum {
    OD_MARK_CLAIMED = 1, /* a delivered row was settled against it */
    OD_MARK_KEYED = 2,   /* the pass over the keys met it */
    OD_MARK_SPARED = 4,  /* its row is there, but older than initial_value */
};

/* Returns the marks that it had. */
static inline unsigned od_entry_mark(od_entry *entry, unsigned mark)
{
    return __atomic_fetch_or(&entry->low, mark, __ATOMIC_RELAXED) & OD_ENTRY_MARKS;
}

typedef struct od_scanner {
    const od_scan_request *request;
    od_findings *findings;
    od_index index;
    od_changes waiting;
    od_key_faults faults;
    bool settles_at_once;
    size_t lanes; /* the workers that share a thread; see readers.c. 0 counts as 1 */
    atomic_bool stop;
} od_scanner;

/* A delivered row. Its version has a key and a layout, and all the rest once it has a digest. */
typedef struct od_arrival {
    od_side side;
    od_fingerprint fingerprint;
    od_ticket ticket;
} od_arrival;

/* Aligned so that no two threads write to one cache line. */
typedef struct od_worker {
    _Alignas(128) od_scanner *scanner;
    od_judge judge;
    od_sink sink, waiting;
    od_store *store;   /* its own connection, opened when first needed */
    od_cursor *cursor; /* during a pass */
    od_row row;        /* the cursor's */
    od_arrival parked; /* that row, until od_pass_unpark */
    bool is_parked, parked_is_old;
    od_spool_reader reader;
    od_buffer refreshed, rank;
    int *order_columns; /* for each of order_by, its column in the current layout */
    uint64_t rows;
    od_value mark;
    od_value oldest_late; /* the least stamp of a key that the store lacks */
    unsigned last_shape;  /* the WKB type that `shape` was last widened by */
    OGRwkbGeometryType shape;

    od_status status;
    od_error error;
} od_worker;

/* settle.c */

od_status od_worker_store(od_worker *worker, od_store **store, od_error *error);

/* The entry's version, decoded. It is valid until the next fetch, unless `keep` puts it with the values. */
od_status od_worker_fetch(od_worker *worker, const od_entry *entry, bool keep, od_side *stored,
                          od_error *error);

/* Fetches the rest of the cursor's row, and gives it its digest, if it has none yet. */
od_status od_worker_describe(od_worker *worker, od_arrival *row, od_error *error);

/* Whether the fingerprint alone settles the row as unchanged; if so, it is counted. */
bool od_worker_recognise(od_worker *worker, const od_arrival *row, const od_entry *entry);

/* Emits or counts the row. `entry` and `stored` are NULL for a new one. */
od_status od_worker_settle(od_worker *worker, od_arrival *row, const od_entry *entry, const od_side *stored,
                           od_error *error);

/* Leaves in `worker->rank` the `order_by` values of a row, whose columns are given. */
od_status od_worker_rank(od_worker *worker, const int *columns, const od_value *row, od_error *error);

/* pass.c: each reads the cursor's share of the delivery. */

od_status od_pass_keys(od_worker *worker, const od_row *row, od_error *error);
od_status od_pass_rows(od_worker *worker, const od_row *row, od_error *error);

/* Settles the row that od_pass_rows left parked. */
od_status od_pass_unpark(od_worker *worker, od_error *error);

/* Under `pair`, claims a stored row that has the row's fingerprint. */
bool od_pass_cancel(od_worker *worker, const od_arrival *arrival);

/* readers.c */

size_t od_lanes_for(const od_scanner *scanner);

typedef od_status od_row_visitor(od_worker *, const od_row *, od_error *);

/* One pass over the delivery. `count` is a multiple of the scanner's lanes. */
od_status od_run_pass(od_worker *workers, size_t count, const od_pass *pass, od_row_visitor *visit,
                      od_error *error);

/* batch.c */

/* Settles the rows of the request's batches, or has them wait. */
od_status od_batches_take(od_worker *worker, od_error *error);

/* resolve.c */

/* Settles the rows that waited. */
od_status od_resolve(od_worker *worker, od_error *error);

/* Reads a waiting row. With `keep` it stays valid for as long as decoded values do. */
od_status od_waiting_read(od_worker *worker, const od_ticket *ticket, bool keep, od_arrival *row,
                          od_span *rank, od_error *error);

/* pair.c */

od_status od_pair(od_worker *worker, const od_ticket *tickets, size_t ticket_count, od_entry *entries,
                  size_t entry_count, od_error *error);

#endif

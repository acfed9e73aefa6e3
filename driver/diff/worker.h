/* What the files of a scan share: the scanner, which is the state of the whole scan, and a worker for each of
 * its threads. */
#ifndef OD_WORKER_H
#define OD_WORKER_H

#include <stdatomic.h>

#include "diff/judge.h"
#include "diff/row_faults.h"
#include "diff/scan.h"
#include "store/versions.h"

/* The marks on an index entry. One without any is unmatched. */
enum {
    OD_MARK_CLAIMED = 1, /* a delivered row was compared with it */
    OD_MARK_KEYED = 2,   /* the pass over the keys met it */
    OD_MARK_SPARED = 4,  /* its row is there, but older than initial_value */
};

/* Up to this many rows of one key are searched for an equal fingerprint; more wait for od_pair. */
enum { OD_FEW_ENTRIES = 16 };

/* Returns the marks that it had. */
static inline unsigned od_entry_mark(od_entry *entry, unsigned mark)
{
    return __atomic_fetch_or(&entry->low, mark, __ATOMIC_RELAXED) & OD_ENTRY_MARKS;
}

struct od_worker;

/* What a pass does with each batch. It keeps `worker->row` on the row that an error would be about. */
typedef od_status od_batch_visitor(struct od_worker *worker, od_batch batch, od_error *error);

typedef od_status od_worker_task(struct od_worker *worker, void *context, od_error *error);

/* The rows that comparing found no counterpart for. */
typedef struct od_unmatched {
    od_changes delivered; /* as inserts; it borrows the spool of the scan's changes */
    od_buffer stored;     /* the numbers of their versions, rising, as uint64_t */
} od_unmatched;

typedef struct od_scanner {
    const od_scan_request *request;
    od_findings *findings;
    od_arena arena;
    od_index index;
    od_changes waiting;
    od_unmatched unmatched;
    od_row_faults faults;
    struct od_matching *matching; /* NULL unless the policy has `match` */
    od_changes bad;  /* the rows that are held for a fault; it borrows the spool of the scan's changes */
    od_span repeats; /* those that an earlier scan of this delivery noted, sorted */
    bool spools_bad_rows;
    bool keys_are_unique; /* in a complete delivery, so no row needs to wait */
    od_batch_visitor *visit;
    atomic_bool stop;
} od_scanner;

/* A delivered row. Its version has a key and a layout, and all the rest once it has a digest. */
typedef struct od_delivered {
    od_side side;
    od_fingerprint fingerprint;
    od_locator locator;
    const od_row *row; /* in the cursor's batch, or NULL */
} od_delivered;

/* Aligned so that no two threads write to one cache line. */
typedef struct od_worker {
    _Alignas(128) od_scanner *scanner;
    od_judge judge;
    od_sink sink, waiting, unmatched, bad;
    od_store *store;   /* the request's for the first worker; the others open theirs when first needed */
    od_cursor *cursor; /* during a pass */
    od_row row;        /* the last that it worked on; its values may be gone */
    od_arena keys;     /* of the batch */
    od_spool_reader reader;
    od_buffer refreshed, rank;
    int *order_columns; /* for each of order_by, its column in the current layout */
    uint64_t rows;
    od_value mark;
    od_value oldest_late; /* the least stamp of a key that the store lacks */
    unsigned last_shape;  /* the WKB type that `shape` was last widened by */
    OGRwkbGeometryType shape;
    bool has_odd_values; /* one has microseconds, or is not of its column's type */
    bool row_is_bad;     /* the failure that it is returning lies in the row alone */

    od_thread thread;
    od_worker_task *task;
    void *task_context;
    bool reports; /* progress, as it is on the caller's thread */
    od_status status;
    od_error error;
} od_worker;

/* compare_row.c */

od_status od_worker_open_store(od_worker *worker, od_error *error);

/* The entry's version, decoded. It is valid until the next fetch, unless `keep` puts it with the values. */
od_status od_worker_fetch(od_worker *worker, const od_entry *entry, bool keep, od_side *stored,
                          od_error *error);

/* Fetches the rest of the row, and gives it its digest, if it has none yet. */
od_status od_worker_describe(od_worker *worker, od_delivered *row, od_error *error);

/* Whether the fingerprint alone shows the row to be unchanged; if so, it is counted. */
bool od_worker_recognise(od_worker *worker, const od_delivered *row, const od_entry *entry);

/* Marks the entry. If it had that mark already, it notes a repeated key and returns false. */
bool od_worker_mark_once(od_worker *worker, od_entry *entry, unsigned mark, const od_delivered *row);

/* Compares a row with the stored one of its key, of which there is one at most. */
od_status od_worker_look_up(od_worker *worker, od_delivered *row, od_error *error);

/* Under `pair`, compares the row with a stored one that has its fingerprint, if there is one. */
od_status od_worker_cancel(od_worker *worker, od_delivered *row, bool *cancelled, od_error *error);

/* Emits or counts the row. `entry` and `stored` are NULL for an unmatched one. */
od_status od_worker_compare(od_worker *worker, od_delivered *row, const od_entry *entry,
                            const od_side *stored, od_error *error);

/* Leaves in `worker->rank` the `order_by` values of a row, whose columns are given. */
od_status od_worker_rank(od_worker *worker, const int *columns, const od_value *row, od_error *error);

/* The date of the file that a waiting row came from. */
static inline int64_t od_file_date(const od_scanner *scanner, const od_locator *locator)
{
    return scanner->request->parts[locator->part].date;
}

/* bad_rows.c */

/* Passes on the status of a step that can only fail for what the current row holds. */
static inline od_status od_worker_blame(od_worker *worker, od_status status)
{
    worker->row_is_bad = status != OGRDELTA_OK;
    return status;
}

/* Passes on `status`, unless that was blamed on the row: then the row is noted or held, and the scan goes on.
 */
od_status od_worker_excuse(od_worker *worker, od_delivered *row, od_status status, od_error *error);

/* The same for a row whose key is null, or is among the scanner's repeats. `*sound` is false for those. */
od_status od_worker_check_key(od_worker *worker, od_delivered *row, bool *sound, od_error *error);

void od_worker_note_repeat(od_worker *worker, od_key_fault fault, od_span key, const od_locator *locator);

/* Forgets the bad rows that a later batch has mended. The waiting rows are grouped. */
od_status od_bad_rows_supersede(od_worker *worker, od_error *error);

/* hold.c */

/* Lists the bad rows as held, and keeps the finished changes from touching their stored rows. */
od_status od_hold_bad_rows(od_worker *worker, od_error *error);

/* compare.c */

/* Reads the request's source. Each row is compared, or left waiting. */
od_status od_compare_source(od_worker *workers, size_t count, od_error *error);

/* threads.c */

/* Runs the task on a thread for each worker. It is to end soon once the scanner says stop. */
od_status od_run_workers(od_worker *workers, size_t count, od_worker_task *task, void *context,
                         od_error *error);

/* One pass over the delivery, with a thread for each worker. */
od_status od_run_pass(od_worker *workers, size_t count, const od_pass *pass, od_batch_visitor *visit,
                      od_error *error);

/* parcel.c */

/* As od_compare_source, for the rows that the request brings from other processes. */
od_status od_compare_parcels(od_worker *worker, od_error *error);

/* resolve.c */

/* Compares the rows that waited. */
od_status od_resolve(od_worker *worker, od_error *error);

/* Reads a waiting row. With `keep` it stays valid for as long as decoded values do. */
od_status od_waiting_read(od_worker *worker, const od_locator *locator, bool keep, od_delivered *row,
                          od_span *rank, od_error *error);

/* pair.c */

od_status od_pair(od_worker *worker, const od_locator *locators, size_t locator_count, od_entry *entries,
                  size_t entry_count, od_error *error);

#endif

/* A sync is one try at an apply or a verify: one connection, one transaction and one commit of the store,
 * with a job for each of the policy's layers. It keeps the order of locks and commits.
 *
 *   od_sync_scan,  od_sync_open,  make each job's plan and locate it,  od_sync_write,  od_sync_commit */
#ifndef OD_SYNC_H
#define OD_SYNC_H

#include "apply/job.h"
#include "tracker/dataset.h"

typedef struct od_sync {
    od_arena arena;
    od_apply_request request;
    od_dataset *dataset;
    od_job *jobs;
    size_t count;
    bool knows_store;
    bool makes_run;  /* the pending delta does */
    bool lacks_rows; /* a plan needs its unchanged rows */

    /* These hold for all that follows once they are set. */
    bool wants_all_rows; /* a scan gives the unchanged rows too */
    bool rehearses;      /* a dry run makes its writes, and commits none */
    bool defers;         /* foreign keys that are not deferrable are deferred all the same */

    /* While the target is open. */
    od_database *db;
    int64_t time;        /* when its lock was taken */
    int64_t next_run;    /* the number of the pending delta. One that a ledger has used is not used again */
    const char *warning; /* about the whole, or NULL */
    od_strings verdicts; /* of a verify, one for each table that differs */
} od_sync;

/* sync.c */

typedef od_status od_sync_work(od_sync *sync, od_error *error);

/* Reads the request and does the work, again if the store moved on meanwhile. */
od_status od_sync_do(od_apply_request request, const char *policy, const char *const *options,
                     od_sync_work *work, char ***outcome, od_error *error);

/* Takes a step in each job that LAYER leaves in. A failure names the layer. */
od_status od_sync_each(od_sync *sync, od_job_step *step, od_error *error);

/* Fails if the target is the store or a source. */
od_status od_sync_check_target(od_sync *sync, od_error *error);

od_status od_sync_read_store(od_sync *sync, od_error *error);

/* Makes the pending delta or the rollback, in place of any earlier one, and has the jobs follow it. */
od_status od_sync_scan(od_sync *sync, od_error *error);

/* Forgets the pending delta, and the plans. */
void od_sync_drop_pending(od_sync *sync);

/* Locks the tables, starts the transaction and reads the ledgers. It reads the store too, or if that has been
 * done, is OGRDELTA_CONFLICT unless the store is still the same. */
od_status od_sync_open(od_sync *sync, od_error *error);

/* Undoes all that was done since od_sync_open, which may then be called again. The pending delta stays. */
od_status od_sync_start_over(od_sync *sync, od_error *error);

/* Locates the plans, and writes the rows and the ledgers. `located`, if not NULL, is a step in between. */
od_status od_sync_write(od_sync *sync, od_job_step *located, od_error *error);

/* After a failed write: whether it may pass with `defers`, which this then sets. */
bool od_sync_turns_to_deferring(od_sync *sync);

/* Commits the target, and then the pending delta. */
od_status od_sync_commit(od_sync *sync, od_error *error);

/* exported_delta.c */

/* Finds the run or the pending delta that the request's file holds, makes it the jobs' input, and sets their
 * `until` to match. A job whose table has it already gets no input. */
od_status od_sync_identify_export(od_sync *sync, od_error *error);

#endif

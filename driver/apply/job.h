/* A job is one try at an apply or a verify. It owns the parts, and keeps the order of locks and commits. Only
 * the files that direct the work see it; the others take the request, the plan or the target.
 *
 *   od_job_scan,  od_job_open_target,  make the plan,  od_job_locate,  od_job_write,  od_job_commit */
#ifndef OD_JOB_H
#define OD_JOB_H

#include "apply/ledger/ledger.h"
#include "tracker/tracker.h"

typedef struct od_job {
    od_arena arena;
    od_apply_request request;
    od_row_plan plan;
    od_apply_outcome outcome;

    od_tracker *tracker;
    od_changeset *inputs[OD_INPUT_COUNT]; /* for the plan. The pending one is committed; any may be NULL */
    od_changeset *events;                 /* once od_job_events has been called */
    od_buffer runs;                       /* for the ledger */
    int64_t until;                        /* the last run that the target is to get from the store */

    bool lacks_features; /* some live rows were committed under `keep: hashes` */
    bool has_all_rows;   /* the pending delta has the unchanged ones too */
    bool takes_over;     /* a history table whose versions are all older than the store's */

    od_database *db;
    od_target target;
    od_ledger ledger;
    int64_t time; /* when the target's lock was taken */
} od_job;

/* job.c */

typedef od_status od_job_work(od_job *job, od_error *error);

/* Reads the request and does the work, again if the store moved on meanwhile. */
od_status od_job_do(od_apply_request request, const char *policy, const char *const *options,
                    od_job_work *work, char ***outcome, od_error *error);

/* Makes the pending delta or the rollback, in place of any earlier one, and follows it. With `all_rows` it
 * has the unchanged rows too. */
od_status od_job_scan(od_job *job, bool all_rows, od_error *error);

/* Makes a replay one of the plan's inputs. */
od_status od_job_replay(od_job *job, od_input_number input, od_replay replay, od_error *error);

/* Makes all live rows an input, and sets `lacks_features`. */
od_status od_job_replay_stored(od_job *job, od_error *error);

typedef od_status od_change_visitor(od_job *job, const od_change *change, od_error *error);
od_status od_job_each_change(od_job *job, const od_changeset *changeset, od_change_visitor *visit,
                             od_error *error);

/* Frees an input that has proved to be the wrong one, and clears the plan. */
void od_job_drop(od_job *job, od_input_number input);

/* Has the plan take its layout from this input, and the outcome its metadata. */
od_status od_job_follow(od_job *job, od_input_number input, od_error *error);

/* Locks the target, starts the transaction and reads the ledger. It reads the store too, or if that has been
 * done, is OGRDELTA_CONFLICT unless the store is still the same. */
od_status od_job_open_target(od_job *job, od_error *error);

/* Undoes all that was done since od_job_open_target, which may then be called again. The pending delta stays.
 */
void od_job_close_target(od_job *job);

/* Fills in `events` with the changes of the runs that the target lacks. */
od_status od_job_events(od_job *job, od_error *error);

/* Checks the target's columns, and finds the planned rows in it. */
od_status od_job_locate(od_job *job, od_error *error);

/* Writes the rows and the ledger. */
od_status od_job_write(od_job *job, od_error *error);

/* Commits the target, and then the pending delta. */
od_status od_job_commit(od_job *job, od_error *error);

static inline bool od_job_has_changes(const od_job *job)
{
    const od_changeset *pending = job->inputs[OD_INPUT_PENDING];
    return pending && od_tally_changes(od_changeset_tally(pending));
}

/* The number of the pending delta. One that the ledger has used is not used again. */
static inline int64_t od_job_next_run(const od_job *job)
{
    int64_t last_run = job->ledger.head->last_run;
    return 1 + (job->ledger.highest_run > last_run ? job->ledger.highest_run : last_run);
}

static inline bool od_job_is_behind(const od_job *job)
{
    return job->ledger.run < job->until;
}

/* history.c */

/* Makes the plan of a history table, from the store's runs and the pending delta. */
od_status od_job_plan_history(od_job *job, od_error *error);

/* Once it is located: warns of the versions that neither the table nor the store has, and fails if one is
 * open. */
od_status od_job_check_gaps(od_job *job, od_error *error);

/* exported_delta.c */

/* Finds the run or the pending delta that the request's file holds, makes it an input, and sets `until` to
 * match. `*applied` is true if the target has it already. */
od_status od_job_identify_export(od_job *job, bool *applied, od_error *error);

#endif

/* A job is the work of a sync on one layer: its table, its ledger, and the plan that brings the table up to
 * date. Only the files that direct the work see it; the others take the request, the plan or the target. */
#ifndef OD_JOB_H
#define OD_JOB_H

#include "apply/ledger/ledger.h"
#include "tracker/tracker.h"

typedef struct od_job {
    struct od_sync *sync;
    od_apply_request request; /* with the layer's policy */
    od_row_plan plan;
    od_apply_outcome outcome;

    od_tracker *tracker;
    od_changeset
        *inputs[OD_INPUT_COUNT]; /* for the plan; any may be NULL. The pending one is the dataset's */
    od_changeset *events;        /* once od_job_events has been called */
    od_buffer runs;              /* for the ledger */
    int64_t until;               /* the last run that the target is to get from the store */

    bool is_left_out;    /* by LAYER */
    bool is_planned;     /* else its table is to stay as it is */
    bool lacks_features; /* some live rows were committed under `keep: hashes` */
    bool takes_over;     /* a history table whose versions are all older than the store's */

    od_target *target;
    od_ledger ledger;
} od_job;

typedef od_status od_job_step(od_job *job, od_error *error);

/* job.c */

/* Frees the plan and the inputs, but for the pending one. */
void od_job_clear(od_job *job);

/* Makes a replay one of the plan's inputs. */
od_status od_job_replay(od_job *job, od_input_number input, od_replay replay, od_error *error);

/* Makes all live rows an input, and sets `lacks_features`. */
od_status od_job_replay_stored(od_job *job, od_error *error);

typedef od_status od_change_visitor(od_job *job, const od_change *change, od_error *error);
od_status od_job_each_change(od_job *job, const od_changeset *changeset, od_change_visitor *visit,
                             od_error *error);

/* Has the plan take its layout from this input, and the outcome its metadata. */
od_status od_job_follow(od_job *job, od_input_number input, od_error *error);

/* Works out which table is the layer's; and once it is locked, what it is like. */
od_status od_job_find_table(od_job *job, od_error *error);
od_status od_job_describe_table(od_job *job, od_error *error);

/* Finds out where the table stands. It fails if the table is another policy's. */
od_status od_job_read_ledger(od_job *job, od_error *error);

/* Fills in `events` with the changes of the runs that the target lacks. */
od_status od_job_events(od_job *job, od_error *error);

/* Checks the target's columns, and finds the planned rows in it. */
od_status od_job_locate(od_job *job, od_error *error);

/* Once the rows are written. */
od_status od_job_write_ledger(od_job *job, od_error *error);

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

#endif

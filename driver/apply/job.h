/* One apply or verify, and what the files of this folder share.
 *
 * The target commits first and the store second. The target's ledger names each delta that it holds, so after
 * a crash between the two, the next job sees a delta there that the store lacks: a stray. */
#ifndef OD_JOB_H
#define OD_JOB_H

#include "apply/agenda.h"
#include "apply/fit.h"

#define OD_RETIRED_AT "retired_at"

/* The option with which a pending delta has every delivered row. */
#define OD_ALL_KINDS "KINDS=inserted,updated,deleted,rehashed,unchanged"

/* A run of the store, since its last reset. */
typedef struct od_known_run {
    int64_t number;
    int64_t counts[OGRDELTA_UNCHANGED];
    const char *delta_id;
    int64_t entry; /* in the ledger, if this job has added it */
} od_known_run;

/* Where the ledger says that the target stands. */
typedef struct od_standing {
    const char *other_store; /* the id in its last entry, if that is not our store's */
    int64_t run;             /* the last of the store's runs that it holds, or 0 */
    int64_t last_entry;
    int64_t highest_run; /* that any entry of our store has used */

    const char *strays; /* their entries, with commas between them; NULL if there are none */
    size_t stray_count;
    const char *stray_id; /* of the last */
    int64_t stray_run;
} od_standing;

/* What was done to rows of the target, or would be. */
typedef struct od_effect {
    uint64_t inserted, updated, removed;
    uint64_t foreign; /* rows that the store does not know, and that were left alone */
    int64_t runs;     /* caught up with */
    bool made_table;
    od_strings added_columns;
} od_effect;

enum { OD_MISSING, OD_EDITED, OD_EXTRA, OD_DIFFERENCE_COUNT };

typedef struct od_job {
    od_arena arena;
    GDALProgressFunc progress;
    void *progress_data;

    /* The request. */
    ogrdelta_delta *settings; /* holds the policy and the store's path, and no rows */
    const od_policy *policy;
    od_strings options; /* those for ogrdelta_open */
    const char *target_name, *delta_file;
    bool rollback, dry_run, repair, verifies;

    /* The store. */
    ogrdelta_delta *audit;   /* opened under the target's lock */
    ogrdelta_delta *pending; /* to be committed; or NULL */
    ogrdelta_delta *shown;   /* the delta that the outcome speaks of; borrowed */
    od_buffer runs;          /* od_known_run */
    int64_t until;           /* the last run that the target is to get from the store */
    int64_t run;             /* the pending delta's number */

    /* What a key and a change are. */
    const od_definition *definition;
    const od_schema *schema;

    od_target *target;
    int64_t time; /* when its lock was taken */
    od_standing standing;
    od_agenda agenda;
    bool by_digest;    /* the wishes are rows of delta_hashes */
    od_buffer surplus; /* the handles of rows to remove that have no wish */
    od_set delivered;  /* under `keep: hashes`, the keys that the delivery has rows for */
    od_effect effect;
    uint64_t differences[OD_DIFFERENCE_COUNT];
    od_strings examples[OD_DIFFERENCE_COUNT];

    od_strings warnings;
    bool changed; /* the transaction has written something */
    bool committed;
} od_job;

/* job.c */

typedef od_status od_job_work(od_job *job, od_error *error);

/* Reads the request and does the work, again if the store moved on meanwhile. */
od_status od_job_do(const od_job *start, const char *policy, const char *const *options, od_job_work *work,
                    char ***outcome, od_error *error);

/* Opens a delta with the job's options and `extra`, which may be NULL. Once the job has its audit, it is
 * OGRDELTA_CONFLICT if the store has moved on. */
od_status od_job_open(od_job *job, const char *extra, ogrdelta_delta **delta, od_error *error);

/* Opens the pending delta, or the rollback, in place of any earlier one. */
od_status od_job_scan(od_job *job, const char *extra, od_error *error);

/* Makes a replay one of the agenda's feeds. */
od_status od_job_replay(od_job *job, od_feed_number feed, const char *option, int64_t run, od_error *error);

/* Takes the definition from this delta, and has the outcome speak of it. */
void od_job_follow(od_job *job, ogrdelta_delta *delta);

/* Locks the target, and finds out where it and the store stand. */
od_status od_job_enter(od_job *job, od_error *error);

/* Commits the target, and then the pending delta. */
od_status od_job_commit(od_job *job, od_error *error);

/* Now and then, reports that `done` of `count` rows are, and lets the caller cancel. */
od_status od_job_pulse(const od_job *job, size_t done, size_t count, od_error *error);

static inline bool od_job_has_changes(const od_job *job)
{
    return job->pending && od_tally_changes(&job->pending->findings.changes.tally);
}

static inline bool od_job_is_behind(const od_job *job)
{
    return job->standing.run < job->until;
}

/* request.c */

od_status od_job_read_request(od_job *job, const char *policy, const char *const *options, od_error *error);

/* Fails if the target is the store, or the source or a part of it. */
od_status od_job_check_target(od_job *job, od_error *error);

char **od_job_outcome(const od_job *job);

/* history.c: the audit tables of the store. */

od_status od_history_read_runs(od_job *job, od_error *error);

/* Calls `visit` with each row of an audit table. */
typedef od_status od_history_visitor(od_job *job, const od_table_reader *row, size_t number, od_error *error);
od_status od_history_visit(od_job *job, int table, od_history_visitor *visit, od_error *error);

/* The row's value in a column; null if the table has none of that name. */
const od_value *od_history_value(const od_table_reader *row, const char *name);

/* Whether this row of delta_events is of a run that the target lacks and is to get. */
bool od_history_is_due(const od_job *job, const od_table_reader *event);

/* ledger.c */

od_status od_ledger_read(od_job *job, od_error *error);

/* Adds the keys that the strays touched to the scope. */
od_status od_ledger_take_strays(od_job *job, od_error *error);

/* Gives up the strays, and records the runs caught up with, a repair, and the pending delta. */
od_status od_ledger_write(od_job *job, od_error *error);

/* events.c */

/* Writes the events of the runs caught up with, and of the pending delta, whose entry is the last. */
od_status od_events_write(od_job *job, od_error *error);

/* columns.c */

/* The target's column for one of `schema`'s, or NULL. */
const od_field *od_columns_find(const od_job *job, const od_schema *schema, const od_column *column);

/* The rules under which that column is a key or hashed. */
od_route od_columns_route(const od_job *job, const od_column *column, const od_field *field);

/* Fails if the table lacks a key column, or is in another CRS. */
od_status od_columns_check(od_job *job, od_error *error);

/* Makes the table, or adds what it lacks. A dry run only pretends to. */
od_status od_columns_provide(od_job *job, od_fitter *fitter, od_error *error);

/* design.c */

/* Chooses, for each column of `wanted`, the type that holds all the values to be written. */
od_status od_design_columns(od_job *job, od_fitter *fitter, const od_schema *wanted, od_field *fields,
                            od_error *error);

/* locate.c */

/* Finds the target's row for each wish, and the rows in the scope that have none. If the job verifies, it
 * also compares them. */
od_status od_locate(od_job *job, od_error *error);

/* filter.c */

/* Narrows the selection to a superset of the wishes' rows, if SQL can tell one. `among` holds the values. */
od_status od_filter_choose(od_job *job, od_selection *selection, od_buffer *among, od_error *error);

/* compare.c */

/* Whether a row in the columns of the job's schema is the wish's row, unchanged. */
od_status od_compare_row(od_job *job, od_hasher *hasher, const od_binding *binding, const od_wish *wish,
                         const od_value *row, bool *same, od_error *error);

/* Counts a difference, and keeps the first few keys. */
void od_compare_note(od_job *job, int difference, od_span key);

/* Notes the wishes whose row is missing or edited. */
od_status od_compare_note_wishes(od_job *job, od_error *error);

/* write.c */

/* Carries out the wishes. */
od_status od_write_rows(od_job *job, od_error *error);

/* delta_file.c */

/* Finds the run or the pending delta that the job's file holds, and sets `until` and `pending` to match.
 * `*applied` is true if the target has it already. */
od_status od_delta_file_identify(od_job *job, bool *applied, od_error *error);

#endif

/* The ledger is a table in the target's database, with an entry for each run that the target has been given
 * and for each repair. The events table beside it has a line for each change of those runs.
 *
 * The target commits first and the store second. After a crash between the two, the ledger names a delta that
 * the store lacks. Such an entry is unfinished. */
#ifndef OD_LEDGER_H
#define OD_LEDGER_H

#include "apply/outcome.h"
#include "apply/plan/plan.h"

/* Where the ledger says that a target stands. Starts with its first four members set. */
typedef struct od_ledger {
    od_target *target;
    const od_head *head; /* the store's */
    const od_run *runs;  /* the store's, since its last reset */
    size_t run_count;

    const char *other_store; /* the id in the last entry, if that is not of our store and layer */
    const char *owner;       /* words for the policy of that store, if it is surely another; else NULL */
    int64_t run;             /* the last of the store's runs that the target holds, or 0 */
    size_t next;             /* the first of `runs` that it lacks, or `run_count` */
    int64_t last_entry;
    int64_t highest_run; /* that any entry of our store has used */

    bool retimed; /* an export has committed `run`, with another time or number than the apply gave it */

    const char *unfinished; /* those entries, with commas between them; NULL if there are none */
    size_t unfinished_count;
    bool unfinished_rows;      /* they changed some */
    const char *unfinished_id; /* of the last */
    int64_t unfinished_run;
} od_ledger;

/* What a transaction has given the target. */
typedef struct od_ledger_update {
    const od_apply_request *request;
    const od_apply_outcome *outcome;
    const od_changeset *missed;  /* the events after the ledger's run, if runs were caught up with */
    const od_changeset *pending; /* NULL unless it is part of a run */
    int64_t time;
} od_ledger_update;

/* ledger.c */

od_status od_ledger_read(od_ledger *ledger, od_error *error);

/* Adds the keys that the unfinished entries touched to the plan's scope. */
od_status od_ledger_add_unfinished_keys(const od_ledger *ledger, od_row_plan *plan, od_error *error);

/* Marks the unfinished entries as abandoned, and records the runs caught up with, a repair, and the pending
 * delta. */
od_status od_ledger_write(const od_ledger *ledger, const od_ledger_update *update, od_error *error);

/* events.c */

od_status od_ledger_write_events(const od_ledger *ledger, const od_ledger_update *update, od_error *error);

#endif

/* A changeset is a finished delta of one layer: its rows, the columns that they are written in, and the
 * state of the store that they start from. A tracker makes it, from a delivery or from the store's history.
 * After that nothing alters it, so any number of threads and tables may read it. */
#ifndef OD_CHANGESET_H
#define OD_CHANGESET_H

#include "diff/causes.h"
#include "diff/scan.h"
#include "store/transaction.h"

/* What the delivery's files were like, so that a later open can tell whether the changeset still holds. */
typedef struct od_provenance {
    uint64_t stamp;
    bool files;  /* the delivery is wholly files, or there is none */
    bool stable; /* they were not written so lately that another write could keep their stamp */
} od_provenance;

/* It borrows from the tracker that made it. */
typedef struct od_changeset {
    od_arena arena;
    const od_head *head; /* the store's */
    int64_t base_run;    /* the run that the changes come after */
    int64_t until_run;   /* the run that they reach, if that was chosen or a consumer moves to it; else 0 */
    char id[OD_DIGEST_TEXT];
    const char *policy_version, *source_name;
    od_provenance provenance;

    od_layouts layouts;
    od_findings findings;
    od_strings warnings;
    od_strings schema_changes; /* a sentence for each, since the run before */
    bool needs_run;            /* even if no row has changed */
    od_strings tripped;        /* "key: reason" for each guard that objects, also if ACCEPT passes it */
    const char *refusal;       /* why a guard refuses it, or NULL */
    od_causes causes;          /* if it is refused */

    bool is_pending;   /* it leads on from the store's last run; else it only looks back */
    od_commit *commit; /* what committing it writes besides its rows; NULL if that is nothing */
    const char
        *consumer; /* if not NULL, committing it only moves this consumer from `base_run` to `until_run` */
} od_changeset;

/* Accepts NULL. */
void od_changeset_free(od_changeset *changeset);

static inline const od_tally *od_changeset_tally(const od_changeset *changeset)
{
    return &changeset->findings.changes.tally;
}

/* Whether committing it makes a run, and does not only record a scan. */
static inline bool od_changeset_makes_run(const od_changeset *changeset)
{
    return changeset->needs_run || od_tally_changes(od_changeset_tally(changeset)) > 0;
}

/* OGRDELTA_REFUSED, with the reason, if a guard refuses it. */
od_status od_changeset_check(const od_changeset *changeset, od_error *error);

/* OGRDELTA_CONFLICT unless it has that DELTA_ID, or `id` is NULL. */
od_status od_changeset_expect(const od_changeset *changeset, const char *id, od_error *error);

/* Which columns made its updates. `arena` owns them, unless the changeset had them already. */
od_status od_changeset_causes(const od_changeset *changeset, od_arena *arena, od_causes *causes,
                              od_error *error);

/* Writes its layer. Like the rest of a commit, it calls neither GDAL nor OpenSSL. */
od_status od_changeset_write(const od_changeset *changeset, od_transaction *transaction, od_error *error);

#endif

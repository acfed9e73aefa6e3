/* The handle behind ogrdelta_delta, and what the files of this folder share. */
#ifndef OD_DELTA_H
#define OD_DELTA_H

#include <stdatomic.h>

#include "diff/guards.h"
#include "os/thread.h"
#include "run/manifest.h"
#include "run/options.h"
#include "store/writer.h"
#include "table/audit.h"

/* What a delta was made from, so that a later open can tell whether it still holds. */
typedef struct od_provenance {
    uint64_t stamp;
    bool files;   /* the delivery is wholly files, or there is none */
    bool settled; /* they were not written so lately that another write could keep their stamp */
} od_provenance;

struct ogrdelta_delta {
    atomic_int references;
    od_mutex lock; /* for all that changes after the open, and for the arena */
    od_arena arena;
    od_options options;
    od_policy *policy;
    GDALProgressFunc progress; /* during the open */
    void *progress_data;

    /* The base. */
    const char *store_path;
    od_store *store; /* during the open; NULL if there is none */
    od_head head;
    bool makes_store;
    const od_state *stored; /* NULL before the first run */
    od_manifest manifest;   /* if the store is sharded; `store` is then its ledger. See shards.h */
    bool clustered;         /* a store that is yet to be made will be sharded */

    /* The delta. */
    od_layouts layouts;
    od_findings findings;
    int64_t base_run;
    char id[OD_DIGEST_TEXT];
    const char *policy_version;
    const char *refusal;
    od_provenance provenance;

    od_commit commit; /* ready to be written, if the delta is pending */
    atomic_bool committed;

    od_strings metadata, warnings;
    size_t warnings_taken;
    od_causes causes;
    const ogrdelta_cause **cause_list; /* NULL until the causes are found */
    ogrdelta_table *tables[OD_AUDIT_COUNT];
};

/* delta.c */

/* A handle with its options and policy read, and nothing else. */
od_status od_delta_new(const char *policy, const char *const *options, ogrdelta_delta **delta,
                       od_error *error);

/* Opens the store and reads where it stands. */
od_status od_delta_open_store(ogrdelta_delta *delta, od_error *error);

/* As od_delta_open_store, but a missing store is an error. */
od_status od_delta_need_store(ogrdelta_delta *delta, od_error *error);

/* The caller holds the lock, or is still opening the delta. */
od_status od_delta_find_causes(ogrdelta_delta *delta, od_error *error);

/* pending.c and stored.c: each fills in the delta, and for one that can be committed, `commit`. */

od_status od_delta_scan(ogrdelta_delta *delta, od_error *error);
od_status od_delta_recall(ogrdelta_delta *delta, od_error *error);

/* Fills in `id` and what `commit` takes from the changes and the policy. */
od_status od_delta_prepare(ogrdelta_delta *delta, od_error *error);

/* metadata.c */

od_status od_delta_describe(ogrdelta_delta *delta, od_error *error);

/* commit.c */

/* Adds a delivered change, with its feature or else its sketch. An unchanged row adds nothing. */
od_status od_write_delivered(od_writer *writer, od_change *change, bool keep_features, od_error *error);

/* As ogrdelta_commit, with a run number of at least `least_run`. */
od_status od_delta_commit(ogrdelta_delta *delta, int64_t least_run, int64_t *run, od_error *error);

/* share.c */

typedef od_status od_delta_maker(ogrdelta_delta **delta, od_error *error);

/* Replaces the new handle `*delta` by an earlier one that still holds, or else has `make` finish it. Of the
 * threads that ask for one delta at once, one makes it and the others wait. */
od_status od_delta_share(ogrdelta_delta **delta, od_delta_maker *make, od_error *error);

#endif

/* A dataset is all that one policy tracks: a tracker for each layer, all on one store, and the changeset that
 * each has made. They have one DELTA_ID, and are refused and committed as one. A policy with `layer` gives a
 * dataset of one tracker, so that callers need not tell the two apart.
 *
 *   od_dataset_new,  od_dataset_read_store,  od_dataset_scan,  hand the rows on,  od_dataset_commit
 *
 * What tracker.h says of threads, locks and conflicts holds here too. */
#ifndef OD_DATASET_H
#define OD_DATASET_H

#include "tracker/tracker.h"

typedef struct od_dataset {
    od_arena arena;
    od_policy *policy;
    od_spool *spool; /* NULL without `layers` */

    /* The first `tracked` are the policy's layers, in its order. od_dataset_read_store adds those that only
     * the store still has. */
    od_tracker **trackers;
    size_t tracked, count;
    od_tracker *lead; /* one that had the store's last run. It speaks for the store */

    od_changeset **changesets; /* one for each tracker; NULL for a layer that takes no part */
    const bool *left_out;      /* one for each tracker, if LAYER leaves any out; else NULL */
} od_dataset;

/* dataset.c */

/* Reads the policy, and nothing else. The arguments are as for od_tracker_new. The caller may then set, in
 * each tracker, what tracker.h allows. */
od_status od_dataset_new(const char *path, const char *text, const char *store, od_dataset **dataset,
                         od_error *error);

/* A dataset of one tracker and its changeset, which it takes over, after a failure too. */
od_status od_dataset_of(od_tracker *tracker, od_changeset *changeset, od_dataset **dataset, od_error *error);

/* Accepts NULL. */
void od_dataset_free(od_dataset *dataset);

/* Whether the policy has `layers`, even if only one. */
static inline bool od_dataset_has_layers(const od_dataset *dataset)
{
    return dataset->policy->layer_count > 0;
}

/* Reads where all layers stand, at one moment. Call it once, before any of the rest. */
od_status od_dataset_read_store(od_dataset *dataset, od_error *error);

/* Has scans and replays take only the layers of these names. Such a dataset cannot be committed. */
od_status od_dataset_narrow(od_dataset *dataset, const od_strings *names, od_error *error);

/* Returns `status`. If that is a failure in one of the `layers`, it makes the message name that layer. */
od_status od_dataset_blame(const od_tracker *tracker, od_status status, od_error *error);

/* Gives all changesets the same DELTA_ID, and the pending ones the same effective time. Scans and replays end
 * with this. Call it again after replacing a changeset, or after od_tracker_hold. */
od_status od_dataset_unite(od_dataset *dataset, od_error *error);

/* Appends the reasons of each layer that a guard refuses. */
void od_dataset_refusal(const od_dataset *dataset, od_buffer *out);

/* OGRDELTA_REFUSED, with those reasons, if there are any. */
od_status od_dataset_check(const od_dataset *dataset, od_error *error);

/* OGRDELTA_CONFLICT unless it has that DELTA_ID, or `id` is NULL. */
od_status od_dataset_expect(const od_dataset *dataset, const char *id, od_error *error);

/* As od_tracker_commit, of all changesets. The run's time is the lead's `commit_time`, if it has one. */
od_status od_dataset_commit(const od_dataset *dataset, int64_t *run, od_error *error);

/* dataset_scan.c: gives each of the policy's layers its pending changeset. */
od_status od_dataset_scan(od_dataset *dataset, const od_scan_options *options, od_error *error);

/* dataset_replay.c: gives a changeset to each layer that took part in the runs that are asked for. */
od_status od_dataset_replay(od_dataset *dataset, od_replay replay, od_error *error);

/* totals.c */

/* Adds the NAME=value items of the whole, from those of `count` layers, of which each has LAYER. Counts are
 * summed, and what concerns only one layer is left out. */
void od_dataset_total(const od_dataset *dataset, const od_strings *layers, size_t count, od_arena *arena,
                      od_strings *items);

/* Adds the warnings of `count` layers, each once, behind the `names` of the layers that gave it. */
void od_warnings_total(const char *const *names, const od_strings *layers, size_t count, od_arena *arena,
                       od_strings *warnings);

/* lineage.c: appends the manifest of a run, which may be OD_LAST_RUN, as JSON. */
od_status od_dataset_lineage(od_dataset *dataset, int64_t run, od_buffer *json, od_error *error);

/* verify.c: reads the whole store, and checks it against itself. */
od_status od_dataset_verify(od_dataset *dataset, od_error *error);

#endif

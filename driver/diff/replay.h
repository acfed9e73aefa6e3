/* Changes that come from the store alone. Each function fills and finishes `changes`, which starts as {0},
 * or empty. */
#ifndef OD_REPLAY_H
#define OD_REPLAY_H

#include "diff/changes.h"
#include "store/sidecar.h"
#include "store/timeline.h"

/* The runs after `after`, up to `until`, and what is wanted of them. */
typedef struct od_stretch {
    int64_t after;
    od_timeline_run until; /* its time is not used */
    bool unchanged;        /* the live rows that they left alone are wanted too */
    bool digests_suffice;  /* a row whose feature the store does not keep is no error */
} od_stretch;

/* The delta of the run `stretch.until`. */
od_status od_replay_run(const od_sidecar *sidecar, od_stretch stretch, od_changes *changes, od_error *error);

/* The net change. `layouts` are related to the columns that it should show, by the operations `pinned`. */
od_status od_replay_net(const od_sidecar *sidecar, const od_layouts *layouts, od_operations pinned,
                        od_stretch stretch, od_changes *changes, od_error *error);

/* Each version that began or ended after the run `after`, with its run and its span. A rehash that kept every
 * byte of a row begins none. Those whose features were pruned are left out, and counted in `pruned`. */
od_status od_replay_versions(const od_sidecar *sidecar, const od_layouts *layouts,
                             const od_timeline *timeline, int64_t after, od_changes *changes,
                             uint64_t *pruned, od_error *error);

/* Whether it is a rehash that kept every byte of its row. */
bool od_change_only_rehashes(const od_layouts *layouts, const od_change *change);

/* The changes that undo the last run. */
od_status od_replay_undo(const od_sidecar *sidecar, od_changes *changes, od_error *error);

/* Each change after a run, with its run and time: those of the rows whose key prints as `stable_id`; or if
 * that is NULL, all. `with_features` keeps those that the store still has. */
od_status od_replay_events(const od_sidecar *sidecar, int64_t after, const char *stable_id,
                           bool with_features, od_changes *changes, od_error *error);

#endif

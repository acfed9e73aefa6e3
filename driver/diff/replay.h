/* Changes that come from the store alone. Each function fills and finishes `changes`, which starts as {0}. */
#ifndef OD_REPLAY_H
#define OD_REPLAY_H

#include "diff/changes.h"
#include "store/sidecar.h"

/* The delta of one run. */
od_status od_replay_run(const od_sidecar *sidecar, int64_t run, od_changes *changes, od_error *error);

/* The net change after a run, or with 0 from the very start. `layouts` are related to the columns that it
 * should show, by the operations `pinned`. With `digests_suffice`, a row whose feature the store does not
 * keep is no error. */
od_status od_replay_net(const od_sidecar *sidecar, const od_layouts *layouts, od_operations pinned,
                        int64_t after, bool digests_suffice, od_changes *changes, od_error *error);

/* The changes that undo the last run. */
od_status od_replay_undo(const od_sidecar *sidecar, od_changes *changes, od_error *error);

/* Each change after a run, with its run and time: those of the rows whose key prints as `stable_id`; or if
 * that is NULL, all, without their features. */
od_status od_replay_events(const od_sidecar *sidecar, int64_t after, const char *stable_id,
                           od_changes *changes, od_error *error);

#endif

/* Deltas that come from the store alone. Each function fills and finishes `changes`, and has `layouts`
 * related to the columns that the delta should show. */
#ifndef OD_REPLAY_H
#define OD_REPLAY_H

#include "diff/changes.h"

/* The delta of one run. */
od_status od_replay_run(od_store *store, const od_run *run, od_changes *changes, od_error *error);

/* The net change of the versions from `first` on. */
od_status od_replay_net(od_store *store, const od_layouts *layouts, uint32_t first, od_changes *changes,
                        od_error *error);

/* The changes that undo `run`, which is the last. */
od_status od_replay_undo(od_store *store, const od_run *run, od_changes *changes, od_error *error);

/* Every version of the rows whose key prints as `stable_id`, with its run and time. */
od_status od_replay_key(od_store *store, const char *stable_id, od_changes *changes, od_error *error);

#endif

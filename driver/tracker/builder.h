/* What pending.c and replay.c share while they make a changeset, before it is handed over and left alone. */
#ifndef OD_BUILDER_H
#define OD_BUILDER_H

#include "diff/replay.h"
#include "tracker/intake.h"

/* An empty one at the tracker's base. The caller frees it. */
od_status od_changeset_new(const od_tracker *tracker, od_changeset **changeset, od_error *error);

/* Makes it show its rows in the columns of `state`, which may be new to the store. */
od_status od_changeset_use_state(const od_tracker *tracker, od_changeset *changeset, od_state *state,
                                 od_error *error);

/* Makes it pending: gives it its id, and a copy of `commit` with all that follows from the policy and the
 * changes filled in. */
od_status od_changeset_prepare(const od_tracker *tracker, od_changeset *changeset, od_commit commit,
                               od_error *error);

/* Returns `status`, frees the changeset if that is a failure, and lets go of the store's lock. */
od_status od_changeset_finish(od_tracker *tracker, od_changeset **changeset, od_status status);

/* replay.c: turns the replay's dates into runs of `timeline`, and fills in where the stretch ends. */
od_status od_stretch_find(const od_tracker *tracker, const od_timeline *timeline, od_replay replay,
                          od_stretch *stretch, od_error *error);

/* hold.c: holds back the changes that those of `holds` select which are for this layer. */
od_status od_hold_selected(const od_policy *policy, od_changeset *changeset, const od_strings *holds,
                           od_error *error);

/* hold.c: if rows are held, makes the commit bring them up again, and warns of them or refuses the changeset.
 */
od_status od_hold_conclude(const od_tracker *tracker, od_changeset *changeset, od_commit *commit,
                           od_error *error);

/* lineage.c: the JSON members that a run keeps about its inputs. A rollback has no intake. */
const char *od_lineage_of(const od_policy *policy, const od_intake *intake, const od_operations *operations,
                          od_arena *arena);

#endif

/* A change of schema is a sentence, such as "column floors changed from Integer to Real". A run keeps those
 * that came since the run before it. */
#ifndef OD_SCHEMA_CHANGES_H
#define OD_SCHEMA_CHANGES_H

#include "tracker/dataset.h"

/* Gives the changeset those that lead from the tracker's state to `state`, after any that no run has yet. */
void od_schema_changes_find(const od_tracker *tracker, const od_state *state, od_changeset *changeset);

/* Gives it those of the runs after `after`, up to `until`. The store must have been entered. */
od_status od_schema_changes_read(const od_tracker *tracker, int64_t after, int64_t until,
                                 od_changeset *changeset, od_error *error);

/* Adds the layers that came or went to the changesets that are to be committed. */
od_status od_schema_changes_of_layers(const od_dataset *dataset, od_error *error);

#endif

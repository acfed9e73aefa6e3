/* ogrdelta_delta, the public handle. It ties a changeset to the tracker that made it, and keeps what a host
 * asks of the two: tables, metadata and warnings. Only this folder looks inside it. */
#ifndef OD_DELTA_H
#define OD_DELTA_H

#include "tracker/tracker.h"

/* A handle on a changeset that was made elsewhere in the library, and that cannot be committed through it. It
 * takes over the tracker and the changeset, after a failure too. `items` are added to its metadata, and
 * `warnings` to its warnings. Of the options, it uses `kinds` and `detail`. */
od_status od_delta_wrap(od_tracker *tracker, od_changeset *changeset, const od_options *options,
                        const od_strings *items, const od_strings *warnings, ogrdelta_delta **delta,
                        od_error *error);

/* What the handle was opened with. */
const od_tracker *od_delta_tracker(const ogrdelta_delta *delta);
const od_options *od_delta_options(const ogrdelta_delta *delta);

#endif

/* ogrdelta_delta, the public handle. It holds a dataset with its changesets, and keeps what a host asks of
 * them: tables, metadata and warnings. Only this folder looks inside it. */
#ifndef OD_DELTA_H
#define OD_DELTA_H

#include "tracker/dataset.h"

/* A handle on changesets that were made elsewhere in the library, and that cannot be committed through it. It
 * takes over the dataset, after a failure too. Of the options, it uses `kinds`, `detail` and `inspect`. */
od_status od_delta_wrap(od_dataset *dataset, const od_options *options, ogrdelta_delta **delta,
                        od_error *error);

/* Adds to the metadata of such a handle, or of one of its layers, and to the warnings of the whole. */
od_status od_delta_add(ogrdelta_delta *delta, const od_strings *items, const od_strings *warnings,
                       od_error *error);

/* What the handle was opened with. The tracker of a whole dataset is its lead. */
const od_dataset *od_delta_dataset(const ogrdelta_delta *delta);
const od_tracker *od_delta_tracker(const ogrdelta_delta *delta);
const od_options *od_delta_options(const ogrdelta_delta *delta);

#endif

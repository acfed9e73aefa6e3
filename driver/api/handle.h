/* What is inside an ogrdelta_delta. */
#ifndef OD_HANDLE_OF_DELTA_H
#define OD_HANDLE_OF_DELTA_H

#include <stdatomic.h>

#include "api/delta.h"
#include "os/thread.h"
#include "table/audit.h"

/* The handle of a whole dataset has a further one for each layer. Those have no references, dataset, warnings
 * or lock of their own. */
struct ogrdelta_delta {
    ogrdelta_delta *whole; /* itself, unless it is of one of several layers */
    atomic_int references;
    od_options options;
    od_dataset *dataset;     /* its stores are paused */
    od_tracker *tracker;     /* the lead, in the handle of a whole */
    od_changeset *changeset; /* empty for an audit; NULL in the handle of a policy with `layers` */
    ogrdelta_delta *layers;  /* those that have a changeset; or just itself */
    size_t layer_count;
    const char *refusal;
    const char *table_names[3]; /* of a layer */
    bool is_pending;
    atomic_bool committed;

    od_mutex lock; /* for the rest, and for the trackers */
    od_arena arena;
    od_strings metadata, warnings;
    size_t warnings_taken;
    const ogrdelta_cause **causes; /* NULL until they are asked for */
    ogrdelta_table *tables[OD_AUDIT_COUNT];
};

/* open.c */

/* Gives a handle that has only its options and its policy the rest. It may replace the handle. */
od_status od_delta_make(ogrdelta_delta **delta, od_error *error);

/* tables.c */

void od_delta_name_tables(ogrdelta_delta *layer);

/* share.c */

/* As od_delta_make, but an earlier handle that still holds takes the new one's place. Of the threads that ask
 * for one delta at once, one makes it and the others wait. */
od_status od_delta_share(ogrdelta_delta **delta, od_error *error);

#endif

/* What is inside an ogrdelta_delta. */
#ifndef OD_HANDLE_OF_DELTA_H
#define OD_HANDLE_OF_DELTA_H

#include <stdatomic.h>

#include "api/delta.h"
#include "os/thread.h"
#include "table/audit.h"

struct ogrdelta_delta {
    atomic_int references;
    od_options options;
    od_tracker *tracker;     /* its store is paused */
    od_changeset *changeset; /* empty for an audit */
    bool is_pending;
    atomic_bool committed;

    od_mutex lock; /* for the rest, and for the tracker */
    od_arena arena;
    od_strings metadata, warnings;
    size_t warnings_taken;
    const ogrdelta_cause **causes; /* NULL until they are asked for */
    ogrdelta_table *tables[OD_AUDIT_COUNT];
};

/* open.c */

/* Gives a handle that has only its options and its policy the rest. It may replace the handle. */
od_status od_delta_make(ogrdelta_delta **delta, od_error *error);

/* share.c */

/* As od_delta_make, but an earlier handle that still holds takes the new one's place. Of the threads that ask
 * for one delta at once, one makes it and the others wait. */
od_status od_delta_share(ogrdelta_delta **delta, od_error *error);

#endif

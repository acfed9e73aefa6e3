/* The steps of a pending delta before and after its scan, for a scan that runs elsewhere. */
#ifndef OD_PENDING_H
#define OD_PENDING_H

#include "run/intake.h"

/* Starts as {.delta = ...}, whose store is open. The caller closes `source`, after a failure too. */
typedef struct od_pending {
    ogrdelta_delta *delta;
    od_intake intake;
    od_source *source; /* NULL if there is nothing to read */
    od_state state;    /* the one to commit */
    bool skipped;      /* the delivery is known to hold nothing new */
    bool rehash;
    od_window window;
} od_pending;

/* Finds and opens the delivery, and settles the definition and the layouts. */
od_status od_pending_begin(od_pending *run, od_error *error);

/* With the delta's findings filled in: runs the guards, and makes the commit ready. */
od_status od_pending_end(od_pending *run, od_error *error);

#endif

/* The runs of a store in time. Each run has an effective time, the one that its delivery speaks of. A run
 * that goes back in time overrides those before it: they then hold from its time too, and so for no time at
 * all. The times of a timeline therefore never decrease. */
#ifndef OD_TIMELINE_H
#define OD_TIMELINE_H

#include "store/runs.h"
#include "store/sidecar.h"

typedef struct od_timeline_run {
    int64_t number;
    int64_t time;      /* from when it holds, in microseconds since 1970 */
    int64_t reset_run; /* the last run before the reset that it follows, or 0 */
    uint64_t live;     /* the rows after it */
    char store_id[OD_UUID_TEXT];
} od_timeline_run;

/* An arena owns it. */
typedef struct od_timeline {
    od_timeline_run *runs;
    size_t count;
} od_timeline;

od_status od_timeline_load(const od_sidecar *sidecar, od_arena *arena, od_timeline *timeline,
                           od_error *error);

/* The run of that number, or NULL. */
const od_timeline_run *od_timeline_find(const od_timeline *timeline, int64_t number);

/* The run that holds at that time; NULL before the first. */
const od_timeline_run *od_timeline_at(const od_timeline *timeline, int64_t time);

/* The run whose delivery the store holds now: the last, or the one that rollbacks have gone back to. Its
 * number is 0 if there is none. */
od_status od_standing_run(const od_sidecar *sidecar, od_arena *arena, od_run *run, od_error *error);

#endif

/* The NAME=value options of ogrdelta_open, read and checked. Inside the library only these structs travel. */
#ifndef OD_OPTIONS_H
#define OD_OPTIONS_H

#include "base/names.h"

/* An option that is a date. */
typedef struct od_date {
    bool given;
    int64_t time; /* microseconds since 1970, in whole milliseconds */
} od_date;

/* How to find a pending delta. {0} with `threads` set is an ordinary scan of the policy's source. */
typedef struct od_scan_options {
    const char *source, *source_layer;
    od_strings holds; /* OGR SQL that selects changes to hold back; behind "layer:", only in that layer */
    od_date effective;
    od_strings source_options, source_drivers;
    bool force, accept;
    bool shows_bad_rows;           /* they only refuse the delta, where they would fail the scan */
    bool unchanged;                /* the unchanged rows are wanted too */
    bool catch_up;                 /* on a sharded store nothing is pending, and that is no error */
    struct od_source_cache *cache; /* of a caller that reads the delivery itself too; else NULL */
    int threads;
} od_scan_options;

typedef enum od_mode {
    OD_MODE_PENDING,
    OD_MODE_RUN,
    OD_MODE_SINCE,
    OD_MODE_AUDIT,
    OD_MODE_HISTORY, /* of one KEY */
    OD_MODE_AS_OF,
    OD_MODE_VERSIONS, /* HISTORY=YES */
    OD_MODE_CONSUMER,
} od_mode;

enum { OD_LAST_RUN = -1 };

/* An arena owns it. */
typedef struct od_options {
    const char *policy_text, *store; /* for od_tracker_new */
    od_mode mode;
    od_scan_options scan;
    int64_t run;                    /* of RUN, where it may be OD_LAST_RUN, or of SINCE */
    int64_t until;                  /* of UNTIL or AS_OF, where it may be OD_LAST_RUN; else 0 */
    od_date since_date, until_date; /* in place of those runs */
    const char *consumer;
    od_strings layers;    /* of LAYER */
    const char *key;      /* of KEY */
    const char *delta_id; /* the only delta that is wanted, or NULL */
    unsigned kinds;       /* a bit for each kind to show */
    bool detail, inspect, share;
    od_strings given; /* those that shape the delta, as NAME=value */
} od_options;

od_status od_options_parse(const char *const *list, od_arena *arena, od_options *options, od_error *error);

#endif

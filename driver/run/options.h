/* The options of ogrdelta_open, checked. */
#ifndef OD_OPTIONS_H
#define OD_OPTIONS_H

#include "base/names.h"

typedef enum od_mode {
    OD_MODE_PENDING,
    OD_MODE_RUN,
    OD_MODE_SINCE,
    OD_MODE_AUDIT,
    OD_MODE_HISTORY,
    OD_MODE_ROLLBACK,
} od_mode;

enum { OD_LAST_RUN = -1 };

/* An arena owns it. */
typedef struct od_options {
    od_mode mode;
    int64_t run; /* of RUN, where it may be OD_LAST_RUN, or of SINCE */
    const char *source, *store, *key, *source_layer, *policy_text;
    od_strings source_options, source_drivers;
    unsigned kinds; /* a bit for each kind to show */
    bool detail, force, accept, inspect, share, catch_up;
    int threads;
    od_strings given; /* those that shape the delta, as NAME=value */
} od_options;

od_status od_options_parse(const char *const *list, od_arena *arena, od_options *options, od_error *error);

#endif

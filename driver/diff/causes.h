/* Which columns made the updates. */
#ifndef OD_CAUSES_H
#define OD_CAUSES_H

#include "diff/changes.h"

typedef struct od_cause {
    ogrdelta_cause shown;
    bool is_geometry;
    const char
        *rule; /* a setting of hash.columns, or a word of `ignore`, that forgives its example; or NULL */
    double gap,
        size; /* of numbers: the widest difference, and the largest value; infinity if one was no number */
} od_cause;

/* An arena owns it. The most frequent comes first. */
typedef struct od_causes {
    od_cause *items;
    size_t count;
} od_causes;

/* That order, for qsort. */
int od_cause_order(const void *a, const void *b);

od_status od_causes_find(const od_changes *changes, const od_layouts *layouts, const od_head *head,
                         od_arena *arena, od_causes *causes, od_error *error);

#endif

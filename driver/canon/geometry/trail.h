/* Whether two chains can be travelled together, from start to end, without ever being too far apart.
 *
 * Picture a table with a row for each step along `a` and a column for each step along `b`. A match is a way
 * through the table that never goes up or left. The searches go depth first and keep to the left, so that
 * one column for each row records all that has been tried. */
#ifndef OD_TRAIL_H
#define OD_TRAIL_H

#include <math.h>

#include "canon/geometry/shaper.h"

typedef enum od_trail_ends {
    OD_TRAIL_OPEN,   /* lines */
    OD_TRAIL_CLOSED, /* rings that start together */
    OD_TRAIL_CYCLIC, /* rings that may start anywhere */
} od_trail_ends;

typedef struct od_trail {
    od_shaper *shaper;
    const double *reach; /* for each axis */
    int axes;            /* 2 if there is no Z or M */
    od_route a, b;
    od_trail_ends ends;
    int64_t work; /* the steps left. A search that takes it below 0 has given up, and returns false */
} od_trail;

/* Each vertex has one partner. Quick, and not misled by crowded vertices. */
bool od_trail_in_step(od_trail *trail);

/* Each vertex has a partner, which the vertices next to it may share: the discrete Frechet distance. */
bool od_trail_by_vertex(od_trail *trail);

/* A vertex's partner may be any point on a straight piece: the Frechet distance. */
bool od_trail_by_outline(od_trail *trail);

/* NaN is near NaN, and an infinity is near itself. */
static inline bool od_near(double a, double b, double reach)
{
    return fabs(a - b) <= reach || a == b || (isnan(a) && isnan(b));
}

static inline bool od_trail_near(const od_trail *trail, const od_vertex *a, const od_vertex *b)
{
    for (int axis = 0; axis < trail->axes; axis++)
        if (!od_near(a->at[axis], b->at[axis], trail->reach[axis]))
            return false;
    return a->control == b->control || a->slight || b->slight;
}

/* The step at which a route ends: back at its start, for a ring. */
static inline size_t od_trail_last(const od_trail *trail, const od_route *route)
{
    return route->count - (trail->ends == OD_TRAIL_OPEN);
}

#endif

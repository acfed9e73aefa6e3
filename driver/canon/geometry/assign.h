/* Gives each of the parts or holes of one geometry its own partner in the other, if that can be done. */
#ifndef OD_ASSIGN_H
#define OD_ASSIGN_H

#include "canon/geometry/figure.h"

/* The measures in a summary. Each extent is a least and a greatest value. */
enum {
    OD_SUMMARY_EXTENTS = 0,                         /* of X, Y, Z and M */
    OD_SUMMARY_DIAGONALS = 2 * OD_AXES,             /* extents of (X + Y) / 2 and (X - Y) / 2 */
    OD_SUMMARY_LANDMARK = OD_SUMMARY_DIAGONALS + 4, /* X and Y of a point of the caller's choice */
    OD_SUMMARY_KIND = OD_SUMMARY_LANDMARK + 2,
    OD_SUMMARY_COUNT, /* of the caller's choice */
    OD_SUMMARY_SIZE
};

/* Finite numbers that move no further than the vertices do. They find the few partners worth trying. */
typedef struct od_summary {
    double at[OD_SUMMARY_SIZE];
} od_summary;

/* The landmark and the count are 0. */
od_summary od_summary_of(const od_figure *figure, const od_chain *chain);

typedef struct od_assignment {
    size_t count;
    const od_summary *a, *b;
    const double *reach; /* how far the vertices of partners can be apart, on each axis */
    bool (*matches)(void *context, size_t a, size_t b); /* NULL if the summaries alone decide */
    void *context;
    int64_t *work; /* the steps left; below 0, the search gives up */
} od_assignment;

/* The partner in `b` of each item of `a`, in memory of the arena. NULL if there is no such assignment, the
 * work runs out or the arena fails. */
const size_t *od_assign(const od_assignment *task, od_arena *arena);

#endif

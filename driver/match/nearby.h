/* A spatial index of footprints, for the nearest few and for those that overlap a box. Every search has a
 * bound on its work, so that 100,000 features on one spot cost no more than 100,000 that are spread out.
 * GEOS's STRtree can neither stop a search nor give more than the one nearest. */
#ifndef OD_NEARBY_H
#define OD_NEARBY_H

#include "match/footprint.h"

/* Starts as {0}. */
typedef struct od_nearby {
    od_buffer leaves, nodes;
} od_nearby;

/* Borrows the footprint. All are added before the tree is built, and searched after that. */
void od_nearby_add(od_nearby *tree, const od_footprint *footprint, uint32_t number);
od_status od_nearby_build(od_nearby *tree, od_error *error);
void od_nearby_free(od_nearby *tree);

enum { OD_MOST_FOUND = 48 };

/* Starts as {0}. Several searches may add to it. */
typedef struct od_found {
    uint32_t numbers[OD_MOST_FOUND];
    double distances[OD_MOST_FOUND]; /* rising */
    size_t count;
    bool crowded; /* more overlap the box than it holds */
} od_found;

/* Keeps the `most` whose centres are nearest to the point, but at least `least` from it. */
void od_nearby_nearest(const od_nearby *tree, od_vector point, double least, size_t most, od_found *found);

void od_nearby_overlapping(const od_nearby *tree, od_box box, od_found *found);

#endif

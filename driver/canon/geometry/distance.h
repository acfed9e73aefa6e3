/* How far the vertices of one figure are from the outline of another, in the plane. */
#ifndef OD_DISTANCE_H
#define OD_DISTANCE_H

#include "canon/geometry/shaper.h"

/* The greatest distance from a finite vertex of either of the shaper's two figures to the other's outline,
 * with arcs taken as two straight pieces. NaN if either has no finite vertex. */
od_status od_outline_distance(od_shaper *shaper, double *distance, od_error *error);

#endif

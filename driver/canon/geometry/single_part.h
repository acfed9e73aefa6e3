/* Fast paths for the usual row: one point, line or ring in two dimensions, bare or as a Multi's only part.
 * Each either gives the general path's answer, or returns false and has changed nothing. */
#ifndef OD_SINGLE_PART_H
#define OD_SINGLE_PART_H

#include "canon/geometry/shaper.h"

bool od_single_part_exact(const od_grid *grid, od_span wkb, od_buffer *out);
bool od_single_part_canonical(od_shaper *shaper, const od_grid *grid, od_span wkb, od_buffer *out);

/* True if they match vertex for vertex, with each axis within `reach`. */
bool od_single_part_match(const od_grid *grid, double reach, od_span a, od_span b);

#endif

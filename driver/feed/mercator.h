/* Puts lines and rings of any CRS on the Web Mercator square of tile_set.h. An edge that is straight in its
 * own CRS is bent there, so it is cut into pieces until each is straight enough. */
#ifndef OD_MERCATOR_H
#define OD_MERCATOR_H

#include "crs/crs.h"
#include "feed/tile_set.h"

typedef struct od_mercator od_mercator;

/* The pieces stay within a thousandth of a tile of `zoom`. Free it after a failure too. */
od_status od_mercator_new(const char *crs, int zoom, od_mercator **mercator, od_error *error);
void od_mercator_free(od_mercator *mercator);

/* Appends a point, a line or a ring to `points`, which holds od_map_point. A ring is closed, over the pole if
 * it goes round the world. In degrees, an edge of more than 180° and less than 360° crosses the antimeridian.
 */
od_status od_mercator_trace(od_mercator *mercator, OGRGeometryH path, bool is_ring, od_buffer *points,
                            od_error *error);

#endif

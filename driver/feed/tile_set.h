/* A set of web map tiles, and how shapes are drawn into it.
 *
 * Shapes come as paths on the Web Mercator square: x runs from 0 at 180° W to 1 at 180° E, and y from 0 in
 * the north to 1. The world repeats to the east and the west, so a path over the antimeridian simply goes on.
 * The set holds runs of tiles down a column, so a large polygon costs what its outline does. */
#ifndef OD_TILE_SET_H
#define OD_TILE_SET_H

#include "base/buffer.h"

enum { OD_HIGHEST_ZOOM = 24 };

typedef struct od_map_point {
    double x, y;
    bool starts_path;
} od_map_point;

/* Starts with its first two members set. */
typedef struct od_tile_set {
    double buffer;  /* how far around a tile a shape still touches it, in tiles */
    uint64_t limit; /* past so many tiles it is full, and takes no more */
    bool is_full;
    od_buffer runs, crossings;
    size_t merged; /* runs after the last merge */
} od_tile_set;

void od_tile_set_free(od_tile_set *set);

/* Adds the tiles that the paths touch. With `fill` they are the rings of one polygon, each ending where it
 * starts, and the tiles inside it are added too. */
od_status od_tile_set_draw(od_tile_set *set, int zoom, const od_map_point *points, size_t count, bool fill,
                           od_error *error);

/* Settles `is_full`. Call it after the last shape. */
void od_tile_set_merge(od_tile_set *set);

/* Then visits each tile once, by zoom, x and y. */
typedef od_status od_tile_visitor(void *context, int zoom, uint32_t x, uint32_t y, od_error *error);
od_status od_tile_set_each(const od_tile_set *set, od_tile_visitor *visit, void *context, od_error *error);

#endif

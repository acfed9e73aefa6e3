/* A shaper is the scratch memory that the functions of shape.h reuse from one geometry to the next. */
#ifndef OD_SHAPER_H
#define OD_SHAPER_H

#include "canon/geometry/figure.h"

struct od_shaper {
    od_figure a, b;
    od_buffer hole_pieces, part_pieces; /* what a form sorts */
    od_buffer scratch;                  /* for any one step */
    od_arena part_arena, hole_arena;    /* for assignments */
    struct GEOSContextHandle_HS *geos;  /* made on first use */
};

/* Room for `size` bytes, valid until the next call; or NULL. */
static inline void *od_shaper_scratch(od_shaper *shaper, size_t size)
{
    return od_buffer_reserve(&shaper->scratch, size);
}

/* Whether the scratch memory has been enough. A shaper can be used again after a failure. */
od_status od_shaper_check(od_shaper *shaper, od_error *error);

#endif

/* Geometry travels as little-endian ISO WKB: types 1 to 12 and 15 to 17, plus 1000 for Z and 2000 for M.
 * An empty point has NaN for X and Y. */
#ifndef OD_WKB_H
#define OD_WKB_H

#include "base/buffer.h"

enum { OD_WKB_MAX_DEPTH = 32 };

/* What follows a geometry's header. */
typedef enum od_wkb_body {
    OD_WKB_POINT,  /* one vertex */
    OD_WKB_LINE,   /* a count and vertices: LineString, CircularString */
    OD_WKB_RINGS,  /* a count, and for each ring a count and vertices: Polygon, Triangle */
    OD_WKB_NESTED, /* a count and whole geometries */
} od_wkb_body;

typedef struct od_wkb_type {
    unsigned flat; /* the OGRwkbGeometryType without Z and M */
    bool z, m;
    unsigned width; /* doubles in a vertex */
    od_wkb_body body;
} od_wkb_type;

/* False for a code that is no geometry type. */
static inline bool od_wkb_type_of(uint64_t code, od_wkb_type *type)
{
    unsigned flat = (unsigned)(code % 1000), axes = (unsigned)(code / 1000);
    *type = (od_wkb_type){flat, axes & 1, axes & 2, 2 + (axes & 1) + (axes >> 1 & 1), OD_WKB_NESTED};
    if (flat == 1)
        type->body = OD_WKB_POINT;
    else if (flat == 2 || flat == 8)
        type->body = OD_WKB_LINE;
    else if (flat == 3 || flat == 17)
        type->body = OD_WKB_RINGS;
    return code < 4000 && flat >= 1 && flat <= 17 && flat != 13 && flat != 14;
}

/* Reads the byte order and the type. */
static inline bool od_wkb_header(od_reader *reader, od_wkb_type *type)
{
    const uint8_t *at = od_get(reader, 5);
    return od_wkb_type_of(at && at[0] == 1 ? od_load_u32(at + 1) : 0, type);
}

/* Called for each point, line and ring. `vertices` lies inside the WKB, and is not aligned. */
typedef void od_wkb_visitor(void *context, const uint8_t *vertices, size_t count, const od_wkb_type *type);

/* False if the bytes are not exactly one geometry of at most OD_WKB_MAX_DEPTH levels. */
bool od_wkb_walk(od_span wkb, od_wkb_visitor *visit, void *context);

static inline bool od_wkb_check(od_span wkb)
{
    return od_wkb_walk(wkb, NULL, NULL);
}

/* Whether it has no vertex. */
bool od_wkb_is_empty(od_span wkb);

/* A box with min_x > max_x holds nothing. */
typedef struct od_box {
    double min_x, min_y, max_x, max_y;
} od_box;

#define OD_NO_BOX ((od_box){__builtin_inf(), __builtin_inf(), -__builtin_inf(), -__builtin_inf()})

/* The box of the finite vertices, with the bulge of arcs. */
od_box od_wkb_box(od_span wkb);
void od_box_extend(od_box *box, const od_box *other);

#endif

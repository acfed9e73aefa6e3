/* A geometry without its types and nesting: a list of points, lines and polygons, on raw coordinates. The
 * canonical form, the exact form and matching all start here, so they agree on what a geometry is. */
#ifndef OD_FIGURE_H
#define OD_FIGURE_H

#include "canon/geometry/shape.h"

enum { OD_X, OD_Y, OD_Z, OD_M, OD_AXES };

typedef struct od_vertex {
    union {
        double at[OD_AXES];    /* a Z or M that is absent, ignored or "no data" is NaN */
        int64_t cell[OD_AXES]; /* the bits of `at`, or the cell of the grid once it has been snapped */
    };
    bool control; /* the middle one of an arc's three vertices */
    bool slight;  /* for matching: its arc is so small that it may be a repeated vertex with noise */
} od_vertex;

/* The first three numbers are in the canonical form. */
typedef enum od_chain_kind { OD_POINT = 1, OD_LINE = 2, OD_SHELL = 3, OD_HOLE = 4 } od_chain_kind;

/* Vertices without repeats. A ring lacks its closing vertex. Only a shell that has holes can be empty. */
typedef struct od_chain {
    od_chain_kind kind;
    size_t first, count;
    size_t fewest,
        most; /* its vertices as delivered, without and with repeats; a ring may gain a closing one */
} od_chain;

/* The chains of a point, a line or a polygon: one, and then the holes. */
typedef struct od_figure_part {
    size_t first, count;
} od_figure_part;

/* Starts as {0}, and keeps its memory from one geometry to the next. */
typedef struct od_figure {
    od_buffer vertices, chains, parts;
    bool z, m, curved;
} od_figure;

/* `ignore` holds OD_IGNORE_* bits. Null and empty have no parts. */
od_status od_figure_read(od_figure *figure, od_span wkb, unsigned ignore, od_error *error);
void od_figure_free(od_figure *figure);

/* Removes the pieces whose vertices all have the same `cell`, and returns the new count. */
size_t od_drop_repeats(od_vertex *vertices, size_t count, bool ring);

static inline bool od_is_ring(od_chain_kind kind)
{
    return kind >= OD_SHELL;
}

static inline od_vertex *od_chain_vertices(const od_figure *figure, const od_chain *chain)
{
    return OD_ITEMS(&figure->vertices, od_vertex) + chain->first;
}

static inline od_chain *od_part_chains(const od_figure *figure, size_t part)
{
    return OD_ITEMS(&figure->chains, od_chain) + OD_ITEMS(&figure->parts, od_figure_part)[part].first;
}

static inline size_t od_part_size(const od_figure *figure, size_t part)
{
    return OD_ITEMS(&figure->parts, od_figure_part)[part].count;
}

static inline size_t od_part_count(const od_figure *figure)
{
    return OD_ITEM_COUNT(&figure->parts, od_figure_part);
}

/* A way through the vertices of a chain that is not empty. It wraps round at the end. */
typedef struct od_route {
    const od_vertex *vertices;
    size_t count, start;
    bool reversed;
} od_route;

/* `step` is at most a few times the count. */
static inline const od_vertex *od_route_at(const od_route *route, size_t step)
{
    step += route->start;
    while (step >= route->count)
        step -= route->count;
    return route->vertices + (route->reversed ? route->count - 1 - step : step);
}

static inline od_route od_route_of(const od_figure *figure, const od_chain *chain)
{
    return (od_route){od_chain_vertices(figure, chain), chain->count, 0, false};
}

#endif

/* Decides what counts as the same geometry: its canonical form, which is hashed; whether two geometries
 * match within a tolerance; and how far one moved. docs/internals/hash-geometry.md has the rules. Every `wkb`
 * here passes od_wkb_check, or has size 0 for a null. */
#ifndef OD_SHAPE_H
#define OD_SHAPE_H

#include "base/wkb.h"
#include "crs/crs.h"
#include "policy/policy.h"

/* The geometry rules of a policy, in the units of one column's CRS. */
typedef struct od_grid {
    double size, z_size; /* the steps for X and Y, and for Z and M */
    /* Partners match when they are at most 0.995 of this apart on each axis. */
    double tolerance, z_tolerance;
    bool normalize_rings;
    unsigned ignore; /* OD_IGNORE_* */
} od_grid;

/* Scratch memory and a GEOS context for one thread. */
typedef struct od_shaper od_shaper;

od_shaper *od_shaper_new(void);
void od_shaper_free(od_shaper *shaper);

/* Appends the canonical form on the grid. Null and empty give no bytes at all. A coordinate too large for
 * the grid is an error. */
od_status od_shape_canonical(od_shaper *shaper, const od_grid *grid, od_span wkb, od_buffer *out,
                             od_error *error);

/* Appends a form that keeps every coordinate exactly. Two geometries with equal exact forms have equal
 * canonical forms. The converse is only for speed: it holds for ring start
 * and direction, the order of holes and parts, and a one-part Multi. This runs for every row. The form is
 * never stored, and null and empty give no bytes at all. */
od_status od_shape_exact(od_shaper *shaper, const od_grid *grid, od_span wkb, od_buffer *out,
                         od_error *error);

/* Whether each vertex is within the tolerance of its partner, on the raw coordinates. */
od_status od_shapes_match(od_shaper *shaper, const od_grid *grid, od_span a, od_span b, bool *match,
                          od_error *error);

/* The longest way from a vertex of either geometry to the outline of the other, with arcs taken as two
 * straight pieces. It is in metres if the `units` are known. NaN if either has no finite vertex. */
od_status od_shapes_shift(od_shaper *shaper, od_span a, od_span b, od_crs_units units, double *shift,
                          od_error *error);

#endif

/* A footprint is a geometry as matching sees it: flat, without curves, and only its polygons, or else its
 * lines, or else its points. It lies in a plane whose unit is a metre. For a layer in degrees that is
 * Mercator's, where each footprint has its own scale, and one that crosses the antimeridian is in one piece.
 */
#ifndef OD_FOOTPRINT_H
#define OD_FOOTPRINT_H

#include <geos_c.h>

#include "canon/geometry/figure.h"
#include "crs/crs.h"

typedef struct od_vector {
    double x, y;
} od_vector;

typedef enum od_dimension { OD_NO_SHAPE, OD_POINTS, OD_LINES, OD_AREAS } od_dimension;

typedef struct od_footprint {
    od_span wkb; /* of lines and areas */
    od_box box;
    od_vector centre;
    double size; /* the length or the area */
    float scale; /* metres on the ground for a unit of the plane */
    uint8_t dimension;
    bool is_valid; /* known to be */
} od_footprint;

/* Starts as {.units = ...}. It owns the bytes of its footprints. */
typedef struct od_plane {
    od_crs_units units;
    GEOSContextHandle_t geos;
    od_arena arena, curves;
    od_figure figure;
    od_buffer wkb;

    /* The footprint that others were last laid over. */
    const od_footprint *base;
    GEOSGeometry *base_geometry;
    const GEOSPreparedGeometry *prepared;
} od_plane;

void od_plane_free(od_plane *plane);

/* Once round the earth; 0 for a plane without a seam. */
double od_plane_width(const od_plane *plane);

/* Null, empty and invalid geometries are no error. */
od_status od_footprint_make(od_plane *plane, od_span wkb, od_footprint *footprint, od_error *error);

/* A quick one, which has only its box and the middle of that. */
od_footprint od_footprint_of_box(const od_plane *plane, od_span wkb);

/* The area or the length that two footprints of one dimension share, once `other` is moved by `shift`. Lines
 * are shared where they run within about `reach` of each other. Calls with the same `base` in a row are
 * quicker. An invalid footprint is repaired in place, and what GEOS cannot overlay shares nothing. */
double od_footprints_share(od_plane *plane, od_footprint *base, od_footprint *other, od_vector shift,
                           double reach);

#endif

/* Coordinate reference systems (CRS). Formats spell one CRS in many ways, so this tells whether two are the
 * same; and it reprojects geometry with a PROJ operation that is chosen once and then kept, or "pinned".
 * A CRS is passed as WKT2 text. Coordinates are in GDAL's traditional GIS order, with east first. */
#ifndef OD_CRS_H
#define OD_CRS_H

#include <ogr_srs_api.h>

#include "base/names.h"
#include "base/wkb.h"

/* The WKT2 of what a user wrote, such as EPSG:25832, or EPSG:9000@2024.5 with an epoch. It never uses the
 * network. */
od_status od_crs_parse(const char *text, od_arena *arena, const char **crs, od_error *error);

/* The WKT2 of a layer's system; NULL for none, and for GeoPackage's two "undefined" ones. */
const char *od_crs_of(OGRSpatialReferenceH system, od_arena *arena);

/* A new system in traditional GIS order, or NULL for NULL. The caller releases it. */
OGRSpatialReferenceH od_crs_system(const char *crs);

/* Whether two are spellings of one CRS: EPSG or ESRI, in either axis order. The vertical part and the
 * coordinate epoch count where both have one. */
bool od_crs_same(const char *a, const char *b);

/* The same, for geometry of that type: without a Z, the vertical part does not count. */
bool od_crs_same_for(OGRwkbGeometryType shape, const char *a, const char *b);

/* The coordinate epoch, as a decimal year, or 0. `wkt` is set to the CRS without it. */
double od_crs_epoch(const char *crs, od_span *wkt);

/* For messages: "EPSG:25832", else the name. */
const char *od_crs_label(const char *crs, od_arena *arena);

/* For other programs to read: a code if one stands for it, else its WKT. */
const char *od_crs_spelt(const char *crs, od_arena *arena);

typedef struct od_crs_units {
    bool known, angular;
    double size; /* of one unit: in degrees if angular, else in metres */
} od_crs_units;
od_crs_units od_crs_units_of(const char *crs);

/* The PROJ pipeline that was first used between two systems. */
typedef struct od_operation {
    const char *from, *to, *pipeline;
} od_operation;

/* Starts as {0}. An arena owns it. */
typedef struct od_operations {
    od_operation *items;
    size_t count;
} od_operations;

/* The pinned pipeline between the two, or NULL. */
const char *od_operations_find(const od_operations *pinned, const char *from, const char *to);

/* Chooses the best operation that this machine can run for data within `area` (in `from`; may be empty),
 * adds it to `pinned` and returns its pipeline. */
od_status od_operations_pin(od_operations *pinned, od_arena *arena, const char *from, const char *to,
                            od_box area, const char **pipeline, od_error *error);

/* Whether the pipeline is PROJ's last resort, which ignores that the datums differ. `area` is as above. */
bool od_operation_is_ballpark(const od_operation *operation, od_box area);

/* Runs one pipeline. One thread at a time may use it. */
typedef struct od_projector od_projector;

/* A pipeline that this machine cannot run, as when a grid is missing, is an error that says so. */
od_status od_projector_new(const char *pipeline, od_projector **projector, od_error *error);
void od_projector_free(od_projector *projector);

/* Replaces `*wkb` by a moved copy in `arena`. A vertex that cannot be moved is an error. */
od_status od_projector_move(od_projector *projector, od_span *wkb, od_arena *arena, od_error *error);

#endif

/* The parts of the page's data, which is JSON. data/report/data.js reads it. */
#ifndef REPORT_PARTS_H
#define REPORT_PARTS_H

#include "cli.h"

/* Only the older versions of GDAL define these. */
#ifndef MIN
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#endif

/* values.c */

/* A column of the page: its field in the delta, and in `delta_before`. Either may be -1. */
typedef struct report_column {
    int now, before;
    bool is_key;
} report_column;

typedef struct report_row {
    OGRFeatureH now, before; /* `before` is NULL unless an updated row's old values are known */
} report_row;

/* About how many bytes the row's values take on the page. */
int64_t report_values_size(report_row row, const report_column *columns, int count);

/* The row's values in about `room` bytes, which go to the key first, and then to those that differ. */
void report_put_values(od_buffer *out, report_row row, const report_column *columns, int count, int64_t room);

/* shapes.c */

/* Coordinates are written as whole multiples of the step. */
double report_step(OGRSpatialReferenceH system);

/* Whether a geometry field is on the map, which is in the CRS of the first. */
bool report_is_drawn(OGRFeatureDefnH definition, int field);

/* The feature's geometries that are drawn, without curves. The caller destroys it. */
OGRGeometryH report_shape_of(OGRFeatureH feature);

int64_t report_vertices(OGRGeometryH shape);

/* A list of parts, with only about one vertex in `stride`. Returns false if a vertex cannot be drawn. */
bool report_put_shape(od_buffer *out, OGRGeometryH shape, double step, int64_t stride);

/* rows.c */

/* The members "columns", "crs" and "rows". */
ogrdelta_status report_put_rows(od_buffer *out, ogrdelta_delta *delta, ogrdelta_error *error);

/* data.c */

/* The whole object. */
ogrdelta_status report_put_data(od_buffer *out, const cli_call *call, const char *policy,
                                ogrdelta_delta *delta, ogrdelta_error *error);

#endif

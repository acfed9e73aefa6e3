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

/* hidden.c */

/* Adds a member for each change of an updated row's shape that the map does not show. */
void report_put_hidden_changes(od_buffer *out, report_row row, OGRGeometryH now, OGRGeometryH old);

/* sample.c */

/* On the page, the rows of `delta_held` are one more kind. */
enum { REPORT_HELD = OGRDELTA_UNCHANGED + 1, REPORT_KINDS };
enum { REPORT_VERTICES, REPORT_TEXT, REPORT_COSTS };

typedef struct report_pick {
    int64_t row, before; /* `before` is its row in delta_before, or -1 */
    int kind;
    int64_t costs[REPORT_COSTS];
} report_pick;

/* Chooses at most `most` among the `rows` of the cursor and `held` more. The caller frees `*picks` with
 * CPLFree. */
ogrdelta_status report_sample(ogrdelta_delta *delta, ogrdelta_cursor *cursor, int64_t rows, int64_t held,
                              int64_t most, report_pick **picks, size_t *count, ogrdelta_error *error);

/* The highest cap under which the sizes add up to no more than the budget. */
int64_t report_fair_cap(const int64_t *sizes, size_t count, int64_t budget);

/* Shares a budget evenly. Unchanged rows get only the room that the others leave. */
void report_share_among_kinds(const int64_t *wanted, int64_t budget, int64_t *shares);

/* Shares a budget evenly among `count` layers, each of which wants so much for its changes, and so much for
 * its unchanged rows. Again those get only what is left. The shares replace `changes`. */
void report_share_among_layers(int64_t *changes, const int64_t *unchanged, size_t count, int64_t budget);

/* rows.c */

/* The index of a field that ogrdelta adds, or -1. These come last, from `delta_kind` on. */
int report_own_field(OGRFeatureDefnH definition, const char *name);

/* Shows the progress, and fails once the user has interrupted. */
ogrdelta_status report_go_on(double done, ogrdelta_error *error);

/* The rows that the page holds of each layer. Free them after a failure too. */
typedef struct report_rows report_rows;
ogrdelta_status report_choose_rows(ogrdelta_delta *delta, report_rows **rows, ogrdelta_error *error);
void report_rows_free(report_rows *rows);

/* One layer's members "columns", "crs", "heldRows" and "rows". */
ogrdelta_status report_put_rows(od_buffer *out, report_rows *rows, int layer, ogrdelta_error *error);

/* data.c */

/* The whole object. */
ogrdelta_status report_put_data(od_buffer *out, const cli_call *call, const char *policy,
                                ogrdelta_delta *delta, ogrdelta_error *error);

#endif

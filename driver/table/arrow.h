/* A table's rows as Arrow record batches, with no OGR feature in between. C++ includes this header. */
#ifndef OD_TABLE_ARROW_H
#define OD_TABLE_ARROW_H

#include <stdbool.h>

#include "ogrdelta.h"

#ifdef __cplusplus
extern "C" {
#endif

struct ArrowArray;
struct ArrowSchema;

/* One thread at a time may use it. */
typedef struct od_arrow od_arrow;

/* `definition` is that of a cursor on the table, and `schema` is laid out as GDAL does for it: perhaps the
 * FID, then the fields and then the geometries that are not ignored. Close `*arrow` after a failure too. */
ogrdelta_status od_arrow_open(const ogrdelta_table *table, OGRFeatureDefnH definition,
                              const struct ArrowSchema *schema, od_arrow **arrow, ogrdelta_error *error);
void od_arrow_close(od_arrow *arrow);

/* Adds a row to the batch. After a failure, the
 * handle can only be closed. */
ogrdelta_status od_arrow_add(od_arrow *arrow, int64_t row, ogrdelta_error *error);

/* Whether the batch has so many bytes that it should be taken. */
bool od_arrow_is_full(const od_arrow *arrow);

/* Hands over the batch, which outlives the handle and the table, and starts another. */
ogrdelta_status od_arrow_take(od_arrow *arrow, struct ArrowArray *batch, ogrdelta_error *error);

/* Whether any value of that field has microseconds. */
bool od_arrow_has_micros(const ogrdelta_table *table, int field);

/* Whether any value of that datetime field has a time zone. It may read the whole table. */
ogrdelta_status od_arrow_has_zones(const ogrdelta_table *table, int field, bool *zoned,
                                   ogrdelta_error *error);

#ifdef __cplusplus
}
#endif

#endif

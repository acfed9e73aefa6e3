/* Values out of Arrow's arrays, in which GDAL hands over Parquet and Arrow files as they are. Its features
 * hold a dictionary's indexes, round long numbers and microseconds, and have no null in a list. */
#ifndef OD_ARROW_CELLS_H
#define OD_ARROW_CELLS_H

#include <ogr_recordbatch.h>

#include "source/internal.h"

/* The way from a record batch to the cells of one column. */
typedef struct od_arrow_layout od_arrow_layout;

/* NULL if the schema lacks the link's column, or has it in a layout that only GDAL reads. `*lossy` is set if
 * GDAL's features may not hold its values. */
const od_arrow_layout *od_arrow_layout_find(const struct ArrowSchema *schema, OGRLayerH layer,
                                            const od_link *link, od_arena *arena, bool *lossy);

/* The value borrows from the batch or the arena. A geometry comes as OD_BINARY; the tag OD_GEOMETRY stands
 * for an index that its dictionary lacks. */
void od_arrow_cell(const od_arrow_layout *layout, const struct ArrowArray *batch, int64_t row,
                   od_arena *arena, od_value *value);

#endif

/* A packed R-tree over the rows of a table. */
#ifndef OD_BOXES_H
#define OD_BOXES_H

#include "base/wkb.h"

enum { OD_BOX_LEVELS = 8 };

/* Starts as {0}. Once built, threads may search it at once. */
typedef struct od_boxes {
    od_buffer levels[OD_BOX_LEVELS]; /* the first holds the rows; a box of the next covers 16 of them */
    od_box extent;
    bool built;
} od_boxes;

void od_boxes_add(od_boxes *boxes, uint32_t row, od_box box);
od_status od_boxes_build(od_boxes *boxes, od_error *error);
void od_boxes_free(od_boxes *boxes);

/* Fills `rows` with int64_t, in order. It may add rows that just miss the box. */
void od_boxes_search(const od_boxes *boxes, od_box box, od_buffer *rows);

#endif

/* One column of an Arrow batch while it is being filled. */
#ifndef OD_ARROW_COLUMN_H
#define OD_ARROW_COLUMN_H

#include "base/value.h"

struct ArrowArray;
struct ArrowSchema;

typedef enum od_arrow_type {
    OD_ARROW_BOOLEAN,
    OD_ARROW_INT16,
    OD_ARROW_INT32,
    OD_ARROW_INT64,
    OD_ARROW_FLOAT32,
    OD_ARROW_FLOAT64,
    OD_ARROW_DATE,
    OD_ARROW_TIME,
    OD_ARROW_WALL_CLOCK, /* a timestamp without a zone */
    OD_ARROW_INSTANT,
    OD_ARROW_TEXT, /* this and the following have offsets */
    OD_ARROW_BINARY,
    OD_ARROW_LIST,
} od_arrow_type;

typedef struct od_arrow_column {
    od_arrow_type type;
    bool in_micros; /* of a time or a timestamp; else it is in milliseconds */
    int64_t length, nulls;
    od_buffer validity, values /* or offsets */, bytes;
    struct od_arrow_column *items; /* of a list */
} od_arrow_column;

/* Free the column after a failure too. */
od_status od_arrow_column_init(od_arrow_column *column, const struct ArrowSchema *schema, od_error *error);
void od_arrow_column_free(od_arrow_column *column);

/* Whether od_arrow_column_add takes a value of that tag as it is. */
bool od_arrow_column_takes(const od_arrow_column *column, od_tag tag);

/* A failure shows when the column is taken. */
void od_arrow_column_add(od_arrow_column *column, const od_value *value);

/* Moves the values into `array`, which the caller releases even after a failure. */
od_status od_arrow_column_take(od_arrow_column *column, struct ArrowArray *array, od_error *error);

/* An array that owns its buffers, all NULL so far, and its children, all released so far. */
od_status od_arrow_array_init(struct ArrowArray *array, int64_t length, size_t children, od_error *error);

#endif

/* The frame of a FlatGeobuf file: a header, perhaps an index, then features that each start with their size.
 * The header and the features are FlatBuffers tables. */
#ifndef OD_FLATGEOBUF_H
#define OD_FLATGEOBUF_H

#include <cpl_vsi.h>

#include "base/buffer.h"

/* A table within `bytes`. Every access is checked: a field that lies outside sets `*failed`. */
typedef struct od_flat_table {
    od_span bytes;
    size_t at, slots_at, slot_count;
    bool *failed;
} od_flat_table;

/* The table that the offset at `position` leads to. A buffer's root has its offset at 0. */
od_flat_table od_flat_table_at(od_span bytes, size_t position, bool *failed);

/* An unsigned field of `size` bytes. */
uint64_t od_flat_number(const od_flat_table *table, size_t slot, size_t size, uint64_t otherwise);

/* The items of a vector, each of `item_size` bytes. `data` is NULL if the field is absent. */
od_span od_flat_vector(const od_flat_table *table, size_t slot, size_t item_size);

/* Sets `*failed` if it has a field whose bit is not in `slots`. */
void od_flat_allow_only(const od_flat_table *table, unsigned slots);

/* The table in a field. False if the field is absent. */
bool od_flat_child(const od_flat_table *table, size_t slot, od_flat_table *child);

typedef struct od_flatgeobuf {
    uint64_t count; /* 0 if it was not known when the file was written */
    uint64_t features_at;
    unsigned shape; /* 0 if each feature has its own */
    bool z, m;
    od_buffer types; /* a byte for each column */
} od_flatgeobuf;

/* False if the file has no such header. Free `types` either way. */
bool od_flatgeobuf_read_header(VSILFILE *file, od_flatgeobuf *header);

/* Follows the sizes from the first feature on. Both counts are 0 if there is no such file. */
void od_flatgeobuf_count(const char *path, uint64_t *declared, uint64_t *found);

#endif

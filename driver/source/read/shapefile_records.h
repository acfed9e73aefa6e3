/* Takes the plain records of a Shapefile straight from its files, with the values that GDAL would give. A
 * plain record has a flat point, line or ring, and cells that od_dbase_cell knows. GDAL reads all others. */
#ifndef OD_SHAPEFILE_RECORDS_H
#define OD_SHAPEFILE_RECORDS_H

#include "source/read/dbase_cells.h"

/* A stretch of one of the files. */
typedef struct od_file_window {
    od_buffer bytes;
    uint64_t start, next; /* `next` follows what was last asked for */
} od_file_window;

/* Starts as {0}, and is for one thread at a time. */
typedef struct od_shapefile_records {
    od_shapefile_probe probe;
    od_file_window windows[OD_SIDECARS];
} od_shapefile_records;

/* Whether the open part can have plain records. */
bool od_shapefile_is_plain(const od_input *input);

/* Sets the `values` of those links, by their columns; the arena owns them. Returns the record's size, or 0 if
 * it is not plain. */
size_t od_shapefile_record(const od_input *input, const od_dbase_table *table, od_shapefile_records *files,
                           int64_t record, const od_links *links, od_arena *arena, od_value *values);

void od_shapefile_records_close(od_shapefile_records *files);

#endif

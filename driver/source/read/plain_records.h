/* Takes the plain records of a Shapefile or a FileGDB straight from its files, with the values that GDAL
 * would give. A plain record has a flat point, line or ring, and ordinary cells. GDAL reads all others, and
 * so finds what is wrong with a damaged one. */
#ifndef OD_PLAIN_RECORDS_H
#define OD_PLAIN_RECORDS_H

#include "source/read/dbase_cells.h"
#include "source/read/file_window.h"

/* What is wanted of a record. `values` has one for each column of the schema, and the arena owns them. */
typedef struct od_plain_request {
    int64_t position;
    const od_links *links;
    od_file_window *windows; /* OD_SIDECARS of them */
    od_arena *arena;
    od_value *values;
} od_plain_request;

/* Of one part. It is {0} if that has no plain records. */
typedef struct od_plain_reader {
    /* Returns the record's size, or 0 if it is not plain. Threads call it at once. */
    size_t (*read)(const void *table, const od_plain_request *request);
    const void *table;
} od_plain_reader;

/* These take an open part. The second takes one without deleted rows, and moves its layer's position. */
od_plain_reader od_plain_shapefile(const od_input *input, const od_dbase_table *table);
od_plain_reader od_plain_geodatabase(const od_input *input, od_arena *arena);

#endif

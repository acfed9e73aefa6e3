/* The cells of a dBASE table, as of a Shapefile. It holds its numbers as text. GDAL rounds those beyond 2^53,
 * and cuts off what it cannot parse. For such rows, the numbers are read again from the file. */
#ifndef OD_DBASE_CELLS_H
#define OD_DBASE_CELLS_H

#include "source/internal.h"

typedef struct od_dbase_field {
    uint32_t at; /* in a record */
    uint8_t width, type;
} od_dbase_field;

typedef struct od_dbase_table {
    const od_shapefile *file;
    const od_dbase_field *fields; /* one for each of the layer's */
    const char *encoding;         /* from which GDAL recodes text, or NULL */
    bool keeps_ascii;
} od_dbase_table;

/* Of the open part. The arena owns the table's members. */
od_status od_dbase_table_read(const od_input *input, od_arena *arena, od_dbase_table *table, od_error *error);

/* The value that GDAL gives for a link's cell in `row`, a whole record. False unless that is plainly right.
 */
bool od_dbase_cell(const od_dbase_table *table, const uint8_t *row, const od_link *link, od_arena *arena,
                   od_value *value);

/* Replaces the numbers among the values, which are GDAL's and one for each link of the part, with those that
 * the record spells. The arena owns them. */
od_status od_dbase_correct(const od_input *input, const od_dbase_table *table, od_shapefile_probe *probe,
                           int64_t record, od_value *values, od_arena *arena, od_error *error);

#endif

/* A dBASE table, as of a Shapefile, holds its numbers as text. GDAL rounds those beyond 2^53, and cuts off
 * what it cannot parse. For such rows, the numbers are read again from the file. */
#ifndef OD_DBASE_CELLS_H
#define OD_DBASE_CELLS_H

#include "source/internal.h"

/* Replaces the numbers among the values, which are GDAL's and one for each link of the part, with those that
 * the record spells. The arena owns them. */
od_status od_dbase_correct(const od_input *input, od_shapefile_probe *probe, int64_t record, od_value *values,
                           od_arena *arena, od_error *error);

#endif

/* SQLite lets any cell hold any type, and GDAL cuts each to the type of its column. These functions take the
 * cells of a GeoPackage or a SQLite file as they are. */
#ifndef OD_SQLITE_CELLS_H
#define OD_SQLITE_CELLS_H

#include <sqlite3.h>

#include "source/internal.h"

/* The value of a field's cell, which it may borrow from. False for a list, which is GDAL's to read. */
bool od_sqlite_cell(const od_column *column, sqlite3_value *cell, od_value *value);

/* The statement by which GDAL reads a layer. Starts as {0}. */
typedef struct od_sqlite_statement {
    sqlite3_stmt *statement;
    int *columns; /* for each link of the part, its column there or -1 */
} od_sqlite_statement;

/* GDAL's connection to the part, or NULL if it is no SQLite file. */
sqlite3 *od_sqlite_connection_of(const od_handle *handle);

/* Right after GetNextFeature, GDAL's statement still stands on the feature's row. This replaces the values,
 * which are GDAL's and one for each link, with its cells. The arena owns them. */
od_status od_sqlite_correct(od_feed *feed, od_sqlite_statement *reading, od_value *values, od_arena *arena,
                            od_error *error);

#endif

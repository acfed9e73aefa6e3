/* How a pass gets at the rows of a GeoPackage table: the queries, and where its pages have each column. */
#ifndef OD_GEOPACKAGE_PLAN_H
#define OD_GEOPACKAGE_PLAN_H

#include <sqlite3.h>

#include "source/internal.h"

typedef struct od_stored_column {
    size_t place;     /* among the cells of a record */
    bool is_real;     /* SQLite may store its whole numbers as integers */
    bool has_default; /* for the records from before the column was added */
} od_stored_column;

typedef struct od_geopackage_plan {
    /* The FID and the eager, or the lazy, columns between two FIDs; and the FID so many rows after one. */
    const char *rows_sql, *lazy_sql, *seek_sql;

    uint32_t root_page; /* 0 if only the queries will do */
    size_t cell_count;
    od_stored_column *columns; /* for each of the schema */
} od_geopackage_plan;

/* False if the table is left to GDAL. `filter` may be NULL. The plan lies in the feed's arena. */
bool od_geopackage_plan_make(od_feed *feed, sqlite3 *connection, const char *filter,
                             od_geopackage_plan *plan);

#endif

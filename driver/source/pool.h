/* Keeps GDAL's datasets open from one layer to the next. Opening a GeoPackage or a FileGDB of many layers
 * takes longer than reading one of them. A dataset is with one handle at a time, so each thread ends up with
 * its own. */
#ifndef OD_POOL_H
#define OD_POOL_H

#include "base/gdal_errors.h"
#include "source/locate/sqlite_file.h"

/* Starts as {.lock = OD_MUTEX_INIT}. Any thread may use it. */
typedef struct od_pool {
    od_mutex lock;
    struct od_pooled *idle; /* the newest first */
    size_t open_tables;     /* of all its FileGDBs */
} od_pool;

typedef struct od_pooled {
    GDALDatasetH dataset; /* NULL until the first user has opened it */
    od_sqlite_file sqlite;
    od_warnings warnings; /* of opening it, which each user is to hear */

    od_pool *pool;
    struct od_pooled *older;
    size_t open_tables;
    char key[];
} od_pooled;

/* `key` is all that opening depends on. NULL if there is no memory. */
od_pooled *od_pool_take(od_pool *pool, const char *key);

/* Closes the dataset, unless it is `sound` and worth keeping. */
void od_pool_return(od_pooled *pooled, bool sound);

void od_pool_free(od_pool *pool);

#endif

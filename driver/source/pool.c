#include "source/pool.h"

#include <cpl_string.h>
#include <stdlib.h>

/* A FileGDB keeps two files open for each table that was read, until it is closed. */
enum { MOST_IDLE = 16, MOST_OPEN_TABLES = 200 };

/* These can go from any layer to any other, and remember nothing of it. */
static const char *const reusable[] = {"GPKG", "SQLite", "OpenFileGDB", "PostgreSQL",
                                       "GML",  "KML",    "LIBKML",      NULL};

od_pooled *od_pool_take(od_pool *pool, const char *key)
{
    od_lock(&pool->lock);
    od_pooled **link = &pool->idle;
    while (*link && strcmp((*link)->key, key) != 0)
        link = &(*link)->older;
    od_pooled *pooled = *link;
    if (pooled)
        *link = pooled->older;
    od_unlock(&pool->lock);
    size_t size = strlen(key) + 1;
    if (!pooled && (pooled = calloc(1, sizeof *pooled + size)) != NULL) {
        pooled->pool = pool;
        pooled->warnings.lock = OD_NEW_MUTEX;
        memcpy(pooled->key, key, size);
    }
    return pooled;
}

static void discard(od_pooled *pooled)
{
    od_gdal_errors catcher;
    od_gdal_errors_begin(&catcher, NULL, "");
    if (pooled->dataset)
        GDALClose(pooled->dataset);
    od_gdal_errors_end(&catcher, OGRDELTA_OK, NULL);
    od_sqlite_file_close(&pooled->sqlite);
    free(pooled);
}

/* Returns the one that has to make room, or NULL. */
static od_pooled *keep(od_pool *pool, od_pooled *pooled)
{
    od_pooled **link = &pool->idle;
    pooled->older = pool->idle;
    pool->idle = pooled;
    for (size_t count = 0; *link && count < MOST_IDLE; count++)
        link = &(*link)->older;
    od_pooled *oldest = *link;
    *link = NULL;
    return oldest;
}

void od_pool_return(od_pooled *pooled, bool sound)
{
    od_pool *pool = pooled->pool;
    GDALDriverH driver = pooled->dataset ? GDALGetDatasetDriver(pooled->dataset) : NULL;
    const char *format = driver ? GDALGetDriverShortName(driver) : "";
    bool opened_table = EQUAL(format, "OpenFileGDB");
    od_lock(&pool->lock);
    pooled->open_tables += opened_table;
    pool->open_tables += opened_table;
    if (sound && CSLFindString((CSLConstList)reusable, format) >= 0 &&
        (!opened_table || pool->open_tables <= MOST_OPEN_TABLES))
        pooled = keep(pool, pooled);
    pool->open_tables -= pooled ? pooled->open_tables : 0;
    od_unlock(&pool->lock);
    if (pooled)
        discard(pooled);
}

void od_pool_free(od_pool *pool)
{
    while (pool->idle) {
        od_pooled *pooled = pool->idle;
        pool->idle = pooled->older;
        discard(pooled);
    }
}

/* What the sources of a dataset's layers do only once: fetching, unpacking, checking and opening the
 * delivery, listing a folder, and fixing the moment at which a database is read. */
#ifndef OD_CACHE_H
#define OD_CACHE_H

#include "source/local.h"
#include "source/pool.h"

/* Starts as OD_NEW_SOURCE_CACHE. Any thread may use it. Free it after the last of its sources. */
typedef struct od_source_cache {
    od_mutex lock; /* of `copies` and `folders` */
    od_copies copies;
    struct od_catalog *folders; /* in the arena of `copies` */

    od_pool pool;

    od_mutex snapshot_lock;
    struct od_snapshot *snapshots;
} od_source_cache;

#define OD_NEW_SOURCE_CACHE                                                                                  \
    ((od_source_cache){.lock = OD_MUTEX_INIT,                                                                \
                       .copies.is_shared = true,                                                             \
                       .pool.lock = OD_MUTEX_INIT,                                                           \
                       .snapshot_lock = OD_MUTEX_INIT})

void od_source_cache_free(od_source_cache *cache);

/* As od_copies_explain. */
od_status od_source_cache_explain(od_source_cache *cache, od_status status, od_error *error);

#endif

#include "source/cache.h"

#include "source/read/postgres_snapshot.h"

void od_source_cache_free(od_source_cache *cache)
{
    od_snapshots_free(cache->snapshots);
    od_pool_free(&cache->pool);
    od_copies_free(&cache->copies);
}

od_status od_source_cache_explain(od_source_cache *cache, od_status status, od_error *error)
{
    if (status == OGRDELTA_OK)
        return status;
    od_lock(&cache->lock);
    od_copies_explain(&cache->copies, status, error);
    od_unlock(&cache->lock);
    return status;
}

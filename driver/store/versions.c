#include "store/versions.h"

#include "base/sort.h"
#include "store/sql.h"

/* The most that SQLite keeps in one page of 4096 bytes, less the seal. */
enum { BLOCK_SIZE = 4048, THIN = BLOCK_SIZE * 3 / 4 };

static const char BLOCK[] = "a block of its features";

static size_t cached_count(const od_cached_block *cache)
{
    return OD_ITEM_COUNT(&cache->starts, uint32_t);
}

static od_status load_block(od_store *store, od_cached_block *cache, uint32_t number, od_error *error)
{
    sqlite3_stmt *row = NULL;
    od_span content = {0};
    od_version version;
    cache->bytes.size = cache->starts.size = 0;
    OD_TRY(od_store_hold(store, error));
    OD_TRY(OD_SQL(
        store, "SELECT first, content FROM versions WHERE first BETWEEN ? AND ? ORDER BY first DESC LIMIT 1",
        &row, error, OD_ROW(store, 0), OD_ROW(store, number)));
    if (!row)
        return od_store_damaged(store, BLOCK, error);
    cache->first = (uint32_t)sqlite3_column_int64(row, 0);
    OD_TRY(od_unseal(store, od_sql_span(row, 1), (uint64_t)od_row_id(store, cache->first), BLOCK, &content,
                     error));
    od_put(&cache->bytes, content.data, content.size);
    OD_TRY(od_buffer_check(&cache->bytes, error));
    for (od_reader reader = od_reader_of(od_buffer_span(&cache->bytes)); reader.left;) {
        uint32_t start = (uint32_t)(cache->bytes.size - reader.left);
        if (!od_version_get(&reader, &version) || version.kind == OGRDELTA_UNCHANGED)
            break;
        od_put(&cache->starts, &start, sizeof start);
    }
    OD_TRY(od_buffer_check(&cache->starts, error));
    return number - cache->first < cached_count(cache) ? OGRDELTA_OK : od_store_damaged(store, BLOCK, error);
}

static od_status get(od_store *store, od_cached_block *cache, uint32_t number, od_version *version,
                     od_error *error)
{
    if (number - cache->first >= cached_count(cache))
        OD_TRY(load_block(store, cache, number, error));
    uint32_t start = OD_ITEMS(&cache->starts, uint32_t)[number - cache->first];
    od_reader reader = od_reader_of((od_span){cache->bytes.data + start, cache->bytes.size - start});
    od_version_get(&reader, version);
    return version->previous < number ? OGRDELTA_OK : od_store_damaged(store, BLOCK, error);
}

od_status od_versions_get(od_store *store, uint32_t number, od_version *version, od_error *error)
{
    return get(store, &store->blocks[0], number, version, error);
}

od_status od_versions_get_previous(od_store *store, uint32_t number, od_version *version, od_error *error)
{
    OD_TRY(get(store, &store->blocks[1], number, version, error));
    return version->digest ? OGRDELTA_OK : od_store_damaged(store, "its history", error);
}

od_status od_block_flush(od_store *store, od_block *block, od_error *error)
{
    if (!block->count)
        return OGRDELTA_OK;
    OD_TRY(od_seal(&block->bytes, (uint64_t)od_row_id(store, block->first), error));
    OD_TRY(OD_SQL(store, "REPLACE INTO versions VALUES (?, ?)", NULL, error, OD_ROW(store, block->first),
                  od_blob(od_buffer_span(&block->bytes))));
    block->first += block->count;
    block->count = 0;
    block->bytes.size = 0;
    return OGRDELTA_OK;
}

od_status od_block_add(od_store *store, od_block *block, const od_version *version, od_error *error)
{
    block->last.size = 0;
    od_version_put(&block->last, version);
    OD_TRY(od_buffer_check(&block->last, error));
    if (block->bytes.size + block->last.size > BLOCK_SIZE)
        OD_TRY(od_block_flush(store, block, error));
    od_put(&block->bytes, block->last.data, block->last.size);
    block->count++;
    return OGRDELTA_OK;
}

void od_block_free(od_block *block)
{
    od_buffer_free(&block->bytes);
    od_buffer_free(&block->last);
}

/* Moves the cached block's versions into `block`, without the records of those that `*next` lists. */
static od_status move_block(od_store *store, const uint64_t **next, const uint64_t *end, od_block *block,
                            od_error *error)
{
    od_version version;
    const od_cached_block *cache = &store->blocks[0];
    OD_TRY(OD_SQL(store, "DELETE FROM versions WHERE first = ?", NULL, error, OD_ROW(store, cache->first)));
    for (uint32_t number = cache->first; number - cache->first < cached_count(cache); number++) {
        OD_TRY(od_versions_get(store, number, &version, error));
        for (; *next < end && **next == number; ++*next)
            version.record = version.sketch = (od_span){0};
        OD_TRY(od_block_add(store, block, &version, error));
    }
    return OGRDELTA_OK;
}

/* Rewrites the block that holds `**next`. While that leaves a thin one, it takes in the blocks after it that
 * are thin too, or are to be pruned anyway. */
static od_status prune_blocks(od_store *store, const uint64_t **next, const uint64_t *end, od_block *block,
                              od_error *error)
{
    od_cached_block *cache = &store->blocks[0];
    OD_TRY(load_block(store, cache, (uint32_t)(*next)[0], error));
    block->first = cache->first;
    do {
        OD_TRY(move_block(store, next, end, block, error));
        uint32_t after = block->first + block->count;
        if (block->bytes.size >= THIN || after > store->head.versions)
            break;
        OD_TRY(load_block(store, cache, after, error));
    } while (cache->bytes.size < THIN || (*next < end && **next - cache->first < cached_count(cache)));
    cache->starts.size = 0;
    return od_block_flush(store, block, error);
}

od_status od_versions_prune(od_store *store, uint32_t first, uint32_t last, od_error *error)
{
    od_status status = OGRDELTA_OK;
    od_buffer replaced = {0};
    od_block block = {0};
    od_version version;
    for (uint64_t number = first; number <= last; number++) {
        OD_GOTO(od_versions_get(store, (uint32_t)number, &version, error));
        if (version.previous)
            od_put(&replaced, &(uint64_t){version.previous}, sizeof(uint64_t));
    }
    OD_GOTO(od_buffer_check(&replaced, error));
    size_t count = OD_ITEM_COUNT(&replaced, uint64_t);
    od_sort(replaced.data, count, sizeof(uint64_t), 0, NULL);
    for (const uint64_t *next = OD_ITEMS(&replaced, uint64_t), *end = count ? next + count : next;
         next != end;)
        OD_GOTO(prune_blocks(store, &next, end, &block, error));
cleanup:
    od_buffer_free(&replaced);
    od_block_free(&block);
    return status;
}

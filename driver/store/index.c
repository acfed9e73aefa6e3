#include "store/index.h"

#include <stdatomic.h>

#include "os/system.h"
#include "os/thread.h"
#include "store/sql.h"

static const char INDEX[] = "its index";

od_key_hash od_key_hash_of(const od_head *head, od_span key)
{
    XXH128_hash_t hash = XXH3_128bits_withSecret(key.data, key.size, head->secret, sizeof head->secret);
    return (od_key_hash){hash.high64, (uint32_t)hash.low64 & ~(uint32_t)OD_ENTRY_MARKS};
}

int od_entry_tie(const void *a, const void *b)
{
    od_entry left, right; /* copied, as an edit is not aligned */
    memcpy(&left, a, sizeof left);
    memcpy(&right, b, sizeof right);
    return left.low != right.low ? OD_ORDER(left.low, right.low) : OD_ORDER(left.version, right.version);
}

static int entry_order(const od_entry *a, const od_entry *b)
{
    return a->high != b->high ? OD_ORDER(a->high, b->high) : od_entry_tie(a, b);
}

od_status od_bucket_read(od_store *store, uint32_t bucket, bool recent, od_buffer *entries, od_error *error)
{
    sqlite3_stmt *row = NULL;
    od_span content = {0};
    OD_TRY(OD_SQL(store,
                  recent ? "SELECT content FROM index_recent WHERE bucket = ?"
                         : "SELECT content FROM index_base WHERE bucket = ?",
                  &row, error, OD_ROW(store, bucket)));
    /* Every bucket has both rows once the store has runs, so that a lost row cannot pass for an empty one. */
    if (!row)
        return od_head_has_runs(&store->head) ? od_store_damaged(store, INDEX, error) : OGRDELTA_OK;
    OD_TRY(od_unseal(store, od_sql_span(row, 0), 2 * (uint64_t)od_row_id(store, bucket) + recent, INDEX,
                     &content, error));
    if (content.size % OD_STORED_ENTRY_SIZE)
        return od_store_damaged(store, INDEX, error);
    size_t size = content.size / OD_STORED_ENTRY_SIZE * sizeof(od_entry);
    od_entry *entry = (od_entry *)(void *)od_buffer_reserve(entries, size);
    if (!entry)
        return od_no_memory(error);
    for (const uint8_t *at = content.data; at < content.data + content.size; at += OD_STORED_ENTRY_SIZE)
        *entry++ = (od_entry){od_load_u64(at),
                              od_load_u32(at + 8) << 8,
                              od_load_u32(at + 11),
                              {{od_load_u64(at + 15), od_load_u64(at + 23)}}};
    entries->size += size;
    sqlite3_reset(row);
    return OGRDELTA_OK;
}

void od_entries_merge(od_buffer *entries, size_t start, const od_buffer *newer, bool keep_removals)
{
    if (!newer->size || !od_buffer_reserve(entries, newer->size))
        return;
    /* The older entries move up first, so that the merged ones never overtake them. */
    od_entry *out = (od_entry *)(void *)(entries->data + start);
    const od_entry *old = memmove(entries->data + start + newer->size, out, entries->size - start);
    const od_entry *old_end = old + (entries->size - start) / sizeof *old;
    for (size_t i = 0; i < OD_ITEM_COUNT(newer, od_entry); i++) {
        const od_entry *next = OD_ITEMS(newer, od_entry) + i;
        while (old < old_end && entry_order(old, next) < 0)
            *out++ = *old++;
        if (old < old_end && entry_order(old, next) == 0)
            old++;
        if (keep_removals || next->fingerprint.words[0])
            *out++ = *next;
    }
    while (old < old_end)
        *out++ = *old++;
    entries->size = (size_t)((uint8_t *)out - entries->data);
}

static od_status append_bucket(od_store *store, uint32_t bucket, od_buffer *entries, od_error *error)
{
    od_status status;
    od_buffer recent = {0};
    size_t start = entries->size;
    OD_GOTO(od_store_hold(store, error));
    OD_GOTO(od_bucket_read(store, bucket, false, entries, error));
    OD_GOTO(od_bucket_read(store, bucket, true, &recent, error));
    od_entries_merge(entries, start, &recent, false);
    status = od_buffer_check(entries, error);
cleanup:
    od_buffer_free(&recent);
    return status;
}

/* Where a bucket's entries belong is known only once those before it are loaded, or those after it. So one
 * thread works from the first bucket up, and another from the last one down, until they meet. */
typedef struct loading {
    od_index *index;
    atomic_int_least64_t buckets_left, entries_left;
} loading;

typedef struct load_end {
    loading *whole;
    od_store *store;
    bool goes_down;
    od_status status;
    od_error error;
} load_end;

/* Copies the entries of the bucket with this number to `position`, and sets the starts that lie in it. */
static void place(od_index *index, const od_buffer *bucket, size_t number, unsigned bucket_bits,
                  size_t position)
{
    const od_entry *entries = OD_ITEMS(bucket, od_entry);
    size_t slots = (size_t)1 << (index->bits - bucket_bits);
    uint32_t *ends = index->starts + number * slots + 1;
    if (bucket->size)
        memcpy(OD_ITEMS(&index->entries, od_entry) + position, entries, bucket->size);
    for (size_t i = 0; i < OD_ITEM_COUNT(bucket, od_entry); i++)
        ends[entries[i].high >> (64 - index->bits) & (slots - 1)]++;
    for (size_t slot = 0; slot < slots; slot++)
        ends[slot] = (uint32_t)(position += ends[slot]);
}

static void *load_buckets(void *context)
{
    load_end *own = context;
    od_store *store = own->store;
    od_buffer bucket = {0};
    unsigned bits = store->head.bucket_bits;
    for (size_t done = 0, loaded = 0; atomic_fetch_sub(&own->whole->buckets_left, 1) > 0; done++) {
        uint64_t number = own->goes_down ? ((uint64_t)1 << bits) - 1 - done : done;
        bucket.size = 0;
        own->status = append_bucket(store, (uint32_t)(number << (32 - bits)), &bucket, &own->error);
        int64_t count = (int64_t)OD_ITEM_COUNT(&bucket, od_entry);
        if (!own->status && atomic_fetch_sub(&own->whole->entries_left, count) < count)
            own->status = od_store_damaged(store, INDEX, &own->error);
        if (own->status)
            break;
        place(own->whole->index, &bucket, number, bits,
              own->goes_down ? store->head.live - loaded - (size_t)count : loaded);
        loaded += (size_t)count;
    }
    od_store_release(store);
    od_buffer_free(&bucket);
    return NULL;
}

static od_status load_from_both_ends(od_store *store, int threads, od_index *index, od_error *error)
{
    enum { FEW_BUCKET_BITS = 5 };
    loading whole = {index, (int64_t)1 << store->head.bucket_bits, (int64_t)store->head.live};
    load_end up = {.whole = &whole, .store = store}, down = {.whole = &whole, .goes_down = true};
    od_thread thread;
    /* A second thread that cannot start only leaves more to the first. */
    bool started = threads > 1 && store->head.bucket_bits > FEW_BUCKET_BITS &&
                   od_store_open_at(store->path, &store->head, &down.store, &down.error) == OGRDELTA_OK &&
                   down.store && od_thread_start(&thread, load_buckets, &down);
    load_buckets(&up);
    if (started)
        od_thread_join(thread);
    od_store_close(down.store);
    const load_end *failed = up.status ? &up : down.status ? &down : NULL;
    if (failed)
        return od_fail_as(error, failed->status, "%s", failed->error.message);
    return atomic_load(&whole.entries_left) ? od_store_damaged(store, INDEX, error) : OGRDELTA_OK;
}

od_status od_index_load(od_store *store, int threads, od_index *index, od_error *error)
{
    enum { SPARE_ENTRIES = 8 }; /* for prefetching */
    uint64_t live = store ? store->head.live : 0;
    index->bits = store && store->head.bucket_bits ? store->head.bucket_bits : 1;
    while ((uint64_t)2 << index->bits < live)
        index->bits++;
    size_t room = (live + SPARE_ENTRIES) * sizeof(od_entry);
    size_t starts_size = (((size_t)1 << index->bits) + 1) * sizeof *index->starts;
    if (!od_buffer_reserve(&index->entries, room + starts_size))
        return od_no_memory(error);
    od_prefer_large_pages(index->entries.data, room + starts_size);
    index->entries.size = live * sizeof(od_entry);
    index->starts = memset(index->entries.data + room, 0, starts_size);
    return store ? load_from_both_ends(store, threads, index, error) : OGRDELTA_OK;
}

void od_index_free(od_index *index)
{
    od_buffer_free(&index->entries);
    *index = (od_index){0};
}

od_status od_index_reach(od_store *store, od_index *index, od_key_hash key, od_error *error)
{
    if (index->starts || !store)
        return OGRDELTA_OK;
    uint32_t bucket = od_bucket_of(key.high, store->head.bucket_bits);
    if (index->bucket_plus_one == bucket + 1)
        return OGRDELTA_OK;
    index->entries.size = index->bucket_plus_one = 0;
    OD_TRY(append_bucket(store, bucket, &index->entries, error));
    index->bucket_plus_one = bucket + 1;
    return OGRDELTA_OK;
}

static uint32_t low_of(const od_entry *entry)
{
    return __atomic_load_n(&entry->low, __ATOMIC_RELAXED) & ~(uint32_t)OD_ENTRY_MARKS;
}

/* Whether the entry comes before those of `key`, or with `or_is` also whether it is one of them. */
static bool comes_before(const od_entry *entry, od_key_hash key, bool or_is)
{
    if (entry->high != key.high)
        return entry->high < key.high;
    return or_is ? low_of(entry) <= key.low : low_of(entry) < key.low;
}

static size_t search(const od_entry *entries, size_t from, size_t to, od_key_hash key, bool or_is)
{
    enum { FEW = 8 };
    while (to - from > FEW) {
        size_t middle = from + (to - from) / 2;
        if (comes_before(&entries[middle], key, or_is))
            from = middle + 1;
        else
            to = middle;
    }
    while (from < to && comes_before(&entries[from], key, or_is))
        from++;
    return from;
}

od_entry *od_index_find(const od_index *index, od_key_hash key, size_t *count)
{
    enum { FIRST_FEW = 5 };
    od_entry *entries = OD_ITEMS(&index->entries, od_entry);
    size_t from = 0, to = OD_ITEM_COUNT(&index->entries, od_entry);
    if (index->starts) {
        const uint32_t *start = index->starts + (key.high >> (64 - index->bits));
        from = start[0];
        to = start[1];
    }
    /* Most keys are among the first few entries. Counting those before it takes no branch to guess. */
    if (from + FIRST_FEW < OD_ITEM_COUNT(&index->entries, od_entry)) {
        const od_entry *first = entries + from;
        for (size_t i = 0; i < FIRST_FEW - 1; i++)
            from += first[i].high < key.high;
        *count = 1;
        if (entries[from].high == key.high && entries[from + 1].high != key.high &&
            low_of(&entries[from]) == key.low)
            return entries + from;
    }
    from = search(entries, from, to, key, false);
    *count = search(entries, from, to, key, true) - from;
    return *count ? entries + from : NULL;
}

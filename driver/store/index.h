/* Which version is live for each key, and the fingerprint of the last row that matched it.
 *
 * Entries are dealt into 2^bucket_bits buckets by their key's hash. A bucket is two sealed blobs of entries
 * in order: its base, and what recent commits added, replaced or removed. So a commit writes little, a scan
 * loads all at the speed of memory, and a small batch reads only its own buckets. */
#ifndef OD_INDEX_H
#define OD_INDEX_H

#include "base/sort.h"
#include "store/store.h"

/* 88 bits of the XXH3-128 of a key, under the store's secret, so that no supplier can choose keys that
 * collide. The low byte of `low` is 0. */
typedef struct __attribute__((packed, aligned(4))) od_key_hash {
    uint64_t high;
    uint32_t low;
} od_key_hash;

od_key_hash od_key_hash_of(const od_head *head, od_span key);

static inline bool od_key_hash_equal(od_key_hash a, od_key_hash b)
{
    return a.high == b.high && a.low == b.low;
}

/* Stored as these members, little-endian, less the byte of the marks; in the order of key and then version.
 * In a recent blob, a fingerprint of 0 removes the entry. */
typedef struct od_entry {
    uint64_t high;
    uint32_t low; /* in memory, its low byte holds a scan's marks */
    uint32_t version;
    od_fingerprint fingerprint;
} od_entry;

enum { OD_ENTRY_MARKS = 0xFF, OD_STORED_ENTRY_SIZE = 31 };

/* No row has this fingerprint, so the next one is compared with the stored feature. */
#define OD_NO_FINGERPRINT ((od_fingerprint){{2, 0}})

static inline bool od_fingerprints_equal(od_fingerprint a, od_fingerprint b)
{
    return a.words[0] == b.words[0] && a.words[1] == b.words[1];
}

/* Orders entries that tie in `high`. */
int od_entry_tie(const void *a, const void *b);

static inline od_span od_entries_sorted(od_buffer *entries)
{
    od_sort(entries->data, OD_ITEM_COUNT(entries, od_entry), sizeof(od_entry), 0, NULL);
    return od_buffer_span(entries);
}

/* The whole index, or one bucket of it at a time. Starts as {0}. */
typedef struct od_index {
    od_buffer entries;
    /* Of the entries whose hashes begin with each `bits` bits; NULL unless it is whole. They lie behind the
     * entries, to share their large pages. */
    uint32_t *starts;
    unsigned bits;
    uint32_t bucket_plus_one;
} od_index;

/* `store` is NULL for a store that is yet to be made. A large index takes two of the threads. */
od_status od_index_load(od_store *store, int threads, od_index *index, od_error *error);
void od_index_free(od_index *index);

/* Makes the key's entries findable, by loading its bucket if the index is not whole. */
od_status od_index_reach(od_store *store, od_index *index, od_key_hash key, od_error *error);

/* The first of the key's entries; there are several only under `pair`. Threads may call this at once. */
od_entry *od_index_find(const od_index *index, od_key_hash key, size_t *count);

/* Where od_index_find will begin to look, so that the CPU can be asked to fetch it. The index is whole. */
static inline const od_entry *od_index_start(const od_index *index, od_key_hash key)
{
    return OD_ITEMS(&index->entries, od_entry) + index->starts[key.high >> (64 - index->bits)];
}

/* The rest is for a transaction. */

/* Adds `entry` unless its version is 0, and removes that key's entry for the version `replaces`. */
typedef struct __attribute__((packed, aligned(4))) od_edit {
    od_entry entry;
    uint32_t replaces;
} od_edit;

/* Sorts and applies `edits`, and `refreshed`, which are entries with new fingerprints, sorted.
 * `head` has the new count of live rows, and gets the new bucket_bits. */
od_status od_index_write(od_store *store, od_head *head, od_buffer *edits, od_span refreshed,
                         od_error *error);

/* A bucket's row is numbered as the first 32 bits of its least hash, so it keeps its number when it splits.
 */
static inline uint32_t od_bucket_of(uint64_t high, unsigned bits)
{
    return bits ? (uint32_t)(high >> (64 - bits) << (32 - bits)) : 0;
}

/* Appends the entries of a bucket's base or recent blob. */
od_status od_bucket_read(od_store *store, uint32_t bucket, bool recent, od_buffer *entries, od_error *error);

/* Lays `newer` over the entries of `entries` from the byte `start` on. */
void od_entries_merge(od_buffer *entries, size_t start, const od_buffer *newer, bool keep_removals);

#endif

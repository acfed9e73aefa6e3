#include "store/index.h"
#include "store/sql.h"

enum {
    MOST_IN_A_BUCKET = 1024, /* on average; beyond it all buckets split */
    FOLD_SHARE = 8,          /* recent entries join the base when they are more than this part of it */
};

typedef struct updater {
    od_store *store;
    unsigned old_bits, new_bits;
    uint64_t average; /* entries in a bucket */
    const od_edit *edits;
    const od_entry *refreshed;
    size_t edits_left, refreshed_left;
    od_buffer news, recent, base, blob;
} updater;

static od_status write_blob(updater *state, uint32_t bucket, bool recent, const od_entry *entries,
                            size_t count, od_error *error)
{
    state->blob.size = 0;
    uint8_t *at = od_buffer_reserve(&state->blob, count * OD_STORED_ENTRY_SIZE);
    if (!at)
        return od_no_memory(error);
    for (size_t i = 0; i < count; i++, at += OD_STORED_ENTRY_SIZE) {
        od_save_u64(at, entries[i].high);
        od_save_u32(at + 8, entries[i].low >> 8);
        od_save_u32(at + 11, entries[i].version);
        od_save_u64(at + 15, entries[i].fingerprint.words[0]);
        od_save_u64(at + 23, entries[i].fingerprint.words[1]);
    }
    state->blob.size = count * OD_STORED_ENTRY_SIZE;
    OD_TRY(od_seal(&state->blob, 2 * (uint64_t)od_row_id(state->store, bucket) + recent, error));
    return OD_SQL(state->store,
                  recent ? "REPLACE INTO index_recent VALUES (?, ?)"
                         : "REPLACE INTO index_base VALUES (?, ?)",
                  NULL, error, OD_ROW(state->store, bucket), od_blob(od_buffer_span(&state->blob)));
}

/* Moves what this commit has for the bucket, cut at `bits` bits, into `news`. */
static void take_news(updater *state, uint32_t bucket, unsigned bits)
{
    state->news.size = 0;
    for (; state->edits_left && od_bucket_of(state->edits->entry.high, bits) == bucket;
         state->edits++, state->edits_left--) {
        od_entry entry = state->edits->entry;
        if (entry.version)
            od_put(&state->news, &entry, sizeof entry);
        if (state->edits->replaces)
            od_put(&state->news, &(od_entry){entry.high, entry.low, state->edits->replaces, {{0}}},
                   sizeof entry);
    }
    for (; state->refreshed_left && od_bucket_of(state->refreshed->high, bits) == bucket;
         state->refreshed++, state->refreshed_left--)
        od_put(&state->news, state->refreshed, sizeof(od_entry));
    od_sort(state->news.data, OD_ITEM_COUNT(&state->news, od_entry), sizeof(od_entry), 0, od_entry_tie);
}

static uint64_t bucket_step(unsigned bits)
{
    return (uint64_t)1 << (32 - bits);
}

/* Writes the bucket, or those that it splits into, as bases with nothing recent. Each takes its news only
 * when its turn comes, so that a first run is never in memory twice. */
static od_status fold(updater *state, uint32_t bucket, od_error *error)
{
    state->base.size = 0;
    OD_TRY(od_bucket_read(state->store, bucket, false, &state->base, error));
    od_entries_merge(&state->base, 0, &state->recent, false);
    OD_TRY(od_buffer_check(&state->base, error));
    const od_entry *old = OD_ITEMS(&state->base, od_entry);
    size_t next = 0, count = OD_ITEM_COUNT(&state->base, od_entry);
    for (uint64_t part = bucket; part < bucket + bucket_step(state->old_bits);
         part += bucket_step(state->new_bits)) {
        od_buffer *merged = &state->recent;
        for (merged->size = 0; next < count && od_bucket_of(old[next].high, state->new_bits) == part; next++)
            od_put(merged, &old[next], sizeof *old);
        take_news(state, (uint32_t)part, state->new_bits);
        od_entries_merge(merged, 0, &state->news, false);
        if (merged->failed || state->news.failed)
            return od_no_memory(error);
        OD_TRY(write_blob(state, (uint32_t)part, false, OD_ITEMS(merged, od_entry),
                          OD_ITEM_COUNT(merged, od_entry), error));
        OD_TRY(write_blob(state, (uint32_t)part, true, NULL, 0, error));
    }
    return OGRDELTA_OK;
}

static od_status update_bucket(updater *state, uint32_t bucket, od_error *error)
{
    bool rebuild = state->new_bits != state->old_bits || !od_head_has_runs(&state->store->head);
    state->news.size = state->recent.size = 0;
    if (!rebuild)
        take_news(state, bucket, state->old_bits);
    if (!rebuild && !state->news.size)
        return od_buffer_check(&state->news, error);
    OD_TRY(od_bucket_read(state->store, bucket, true, &state->recent, error));
    od_entries_merge(&state->recent, 0, &state->news, true);
    if (state->recent.failed || state->news.failed)
        return od_no_memory(error);
    /* Buckets fill at one pace. Limits that differ spread their folding over many runs. */
    uint64_t spread = bucket / bucket_step(state->old_bits) % 16,
             count = OD_ITEM_COUNT(&state->recent, od_entry);
    if (rebuild || count * FOLD_SHARE * 16 > state->average * (8 + spread))
        return fold(state, bucket, error);
    return write_blob(state, bucket, true, OD_ITEMS(&state->recent, od_entry), count, error);
}

od_status od_index_write(od_store *store, od_head *head, od_buffer *edits, od_span refreshed, od_error *error)
{
    od_status status = OGRDELTA_OK;
    updater state = {.store = store,
                     .old_bits = head->bucket_bits,
                     .edits = OD_ITEMS(edits, od_edit),
                     .edits_left = OD_ITEM_COUNT(edits, od_edit),
                     .refreshed = (const od_entry *)(const void *)refreshed.data,
                     .refreshed_left = refreshed.size / sizeof(od_entry)};
    bool first = od_head_has_runs(head) && !od_head_has_runs(&store->head);
    if (!state.edits_left && !state.refreshed_left && !first)
        return OGRDELTA_OK;
    while (head->live >> head->bucket_bits > MOST_IN_A_BUCKET)
        head->bucket_bits++;
    state.new_bits = head->bucket_bits;
    state.average = head->live >> head->bucket_bits;
    od_sort(edits->data, state.edits_left, sizeof(od_edit), 0, NULL);
    for (uint64_t bucket = 0; bucket <= UINT32_MAX; bucket += bucket_step(state.old_bits))
        OD_GOTO(update_bucket(&state, (uint32_t)bucket, error));
cleanup:
    od_buffer_free(&state.news);
    od_buffer_free(&state.recent);
    od_buffer_free(&state.base);
    od_buffer_free(&state.blob);
    return status;
}

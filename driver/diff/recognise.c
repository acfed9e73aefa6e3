/* Rows without a key, as they are read. Most have the fingerprint of one stored row, and need no more. */
#include <stdlib.h>

#include "base/record.h"
#include "diff/matching.h"
#include "os/system.h"

static od_entry *entry_at(const od_scanner *scanner, uint64_t slot)
{
    return OD_ITEMS(&scanner->index.entries, od_entry) + (uint32_t)slot - 1;
}

static uint64_t *home_of(const od_matching *matching, od_fingerprint fingerprint)
{
    return matching->by_fingerprint + ((fingerprint.words[1] >> 32) * (matching->slots / 2) >> 32) * 2;
}

/* The slot of the fingerprint, or the empty one that it would get. With `roughly`, 32 bits decide. */
static uint64_t *find(const od_scanner *scanner, od_fingerprint fingerprint, bool roughly)
{
    const od_matching *matching = scanner->matching;
    uint64_t *slot = home_of(matching, fingerprint);
    while (*slot && (*slot >> 32 != (uint32_t)fingerprint.words[1] ||
                     !(roughly || od_fingerprints_equal(entry_at(scanner, *slot)->fingerprint, fingerprint))))
        slot = slot + 1 < matching->by_fingerprint + matching->slots ? slot + 1 : matching->by_fingerprint;
    return slot;
}

/* A rehash may add columns, which say nothing of the stored rows. */
static od_status list_known(od_worker *worker, const od_entry *newest, od_error *error)
{
    const od_definition *now = worker->judge.definition;
    od_side stored;
    OD_TRY(od_worker_fetch(worker, newest, false, &stored, error));
    const od_definition *then = &od_layout_of(worker->judge.layouts, stored.version.layout)->definition;
    bool *known = worker->scanner->matching->known =
        od_arena_alloc(&worker->scanner->arena, now->column_count + 1, sizeof *known);
    for (size_t i = 0; known && i < now->column_count; i++)
        for (size_t j = 0; j < then->column_count && !known[i]; j++)
            known[i] = od_name_equal(now->columns[i].name, then->columns[(i + j) % then->column_count].name);
    od_store_release(worker->store);
    return od_arena_check(&worker->scanner->arena, error);
}

od_status od_recognise_prepare(od_worker *worker, od_error *error)
{
    enum { AHEAD = 16 };
    od_scanner *scanner = worker->scanner;
    od_matching *matching = scanner->matching;
    od_entry *entries = OD_ITEMS(&scanner->index.entries, od_entry), *newest = entries;
    size_t count = OD_ITEM_COUNT(&scanner->index.entries, od_entry);
    matching->slots = count + count / 2 + 2;
    matching->by_fingerprint = calloc(matching->slots, sizeof(uint64_t));
    if (!matching->by_fingerprint)
        return od_no_memory(error);
    od_prefer_large_pages(matching->by_fingerprint, matching->slots * sizeof(uint64_t));
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(home_of(matching, entries[i + AHEAD < count ? i + AHEAD : i].fingerprint), 1);
        uint64_t *slot = find(scanner, entries[i].fingerprint, false);
        if (*slot)
            od_entry_mark(entry_at(scanner, *slot), OD_MARK_STACKED);
        else
            *slot = entries[i].fingerprint.words[1] << 32 | (i + 1);
        newest = entries[i].version > newest->version ? &entries[i] : newest;
    }
    for (size_t i = 0; i < OD_ITEM_COUNT(matching->stacked, uint32_t); i++)
        od_entry_mark(&entries[OD_ITEMS(matching->stacked, uint32_t)[i]], OD_MARK_STACKED);
    matching->is_second_scan = matching->stacked->size;
    matching->stacked->size = 0;
    return count ? list_known(worker, newest, error) : OGRDELTA_OK;
}

/* The added column is the last, and is null so far. */
od_status od_row_name(od_worker *worker, od_delivered *row, od_span key, od_error *error)
{
    od_arena *arena = &worker->judge.decoder.arena;
    od_version *version = &row->side.version;
    od_reader parts = od_reader_of(key);
    od_value id = {0};
    od_key_get(&parts, &id);
    worker->rank.size = 0;
    od_put(&worker->rank, version->record.data, version->record.size - 1);
    od_record_put(&worker->rank, &id);
    version->record = od_buffer_span(&worker->rank);
    version->key = od_arena_span(arena, key);
    row->locator.key = od_key_hash_of(worker->scanner->request->head, key);
    OD_TRY(od_buffer_check(&worker->rank, error));
    return od_arena_check(arena, error);
}

od_status od_row_inherit(od_worker *worker, od_delivered *row, od_entry *entry, od_error *error)
{
    od_side stored;
    od_entry_mark(entry, OD_MARK_CLAIMED);
    od_arena_reset(&worker->judge.decoder.arena);
    OD_TRY(od_worker_describe(worker, row, error));
    OD_TRY(od_worker_fetch(worker, entry, false, &stored, error));
    OD_TRY(od_row_name(worker, row, stored.version.key, error));
    return od_worker_compare(worker, row, entry, &stored, error);
}

static void note_stacked(od_scanner *scanner, const od_entry *entry)
{
    od_matching *matching = scanner->matching;
    uint32_t position = (uint32_t)(entry - OD_ITEMS(&scanner->index.entries, od_entry));
    od_lock(&matching->lock);
    if (!matching->is_second_scan)
        od_put(matching->stacked, &position, sizeof position);
    od_unlock(&matching->lock);
}

static od_status look_up(od_worker *worker, od_delivered *row, od_error *error)
{
    od_scanner *scanner = worker->scanner;
    bool is_bad = od_fingerprints_equal(row->fingerprint, OD_NO_FINGERPRINT); /* describing it says why */
    uint64_t slot = is_bad ? 0 : *find(scanner, row->fingerprint, false);
    od_entry *entry = slot ? entry_at(scanner, slot) : NULL;
    if (entry && !(__atomic_load_n(&entry->low, __ATOMIC_RELAXED) & OD_MARK_STACKED)) {
        if (!(od_entry_mark(entry, OD_MARK_CLAIMED) & OD_MARK_CLAIMED))
            return od_worker_recognise(worker, row, entry) ? OGRDELTA_OK
                                                           : od_row_inherit(worker, row, entry, error);
        note_stacked(scanner, entry);
    }
    OD_TRY(od_worker_describe(worker, row, error));
    od_locator locator = row->locator;
    if (scanner->matching->matcher)
        locator.key = od_settle_key(worker, &row->side);
    return od_sink_hold(&worker->waiting, &(od_change){.now = row->side, .fingerprint = row->fingerprint},
                        locator, error);
}

/* The CPU is asked to fetch what the whole batch needs, before the first row is looked up. */
od_status od_recognise_rows(od_worker *worker, od_batch batch, od_error *error)
{
    const od_scanner *scanner = worker->scanner;
    const od_layouts *layouts = worker->judge.layouts;
    od_delivered rows[OD_BATCH_ROWS];
    size_t count = 0;
    worker->rows += batch.count;
    for (const od_row *read = batch.rows; read < batch.rows + batch.count; read++) {
        od_delivered *row = &rows[count];
        *row = (od_delivered){.side = {{.layout = layouts->current}, read->values},
                              .locator = {.part = read->part, .order = read->order},
                              .row = read};
        worker->row = *read;
        if (read->fault || od_hasher_fingerprint(&worker->judge.hasher, &od_current_layout(layouts)->binding,
                                                 read->values, &row->fingerprint, error))
            row->fingerprint = OD_NO_FINGERPRINT;
        else
            OD_TRY(od_matching_sample(worker, &row->side, error));
        __builtin_prefetch(home_of(scanner->matching, rows[count++].fingerprint));
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t slot = *find(scanner, rows[i].fingerprint, true);
        if (slot)
            __builtin_prefetch(entry_at(scanner, slot), 1);
    }
    for (size_t i = 0; i < count; i++) {
        worker->row = *rows[i].row;
        od_status status = look_up(worker, &rows[i], error);
        if (status != OGRDELTA_OK)
            OD_TRY(od_worker_excuse(worker, &rows[i], status, error));
    }
    return OGRDELTA_OK;
}

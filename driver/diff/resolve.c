/* The rows that waited, key by key: which of them stands, and whether the store holds a newer one. */
#include "base/progress.h"
#include "diff/worker.h"
#include "store/seen.h"

od_status od_waiting_read(od_worker *worker, const od_locator *locator, bool keep, od_delivered *row,
                          od_span *rank, od_error *error)
{
    od_arena *arena = &worker->judge.decoder.arena;
    od_change change;
    OD_TRY(od_changes_read(&worker->scanner->waiting, &worker->reader, locator->ref, &change, error));
    if (keep) {
        od_version_keep(&change.now.version, arena);
        change.rank = od_arena_span(arena, change.rank);
    }
    *row = (od_delivered){change.now, change.fingerprint, *locator, NULL};
    if (rank)
        *rank = change.rank;
    return od_arena_check(arena, error);
}

/* Below 0 if `a` stands before `b`: by rank, then the later file. */
static int precedence(const od_worker *worker, const od_delivered *a, od_span a_rank, const od_delivered *b,
                      od_span b_rank)
{
    int order = od_span_compare(a_rank, b_rank);
    return order ? order
                 : OD_ORDER(od_file_date(worker->scanner, &b->locator),
                            od_file_date(worker->scanner, &a->locator));
}

/* Makes the locator's row the winner, and forgets all other rows, as a key may have any number. */
static od_status keep_only(od_worker *worker, od_locator locator, od_delivered *winner, od_span *rank,
                           od_error *error)
{
    od_arena_reset(&worker->judge.decoder.arena);
    return od_waiting_read(worker, &locator, true, winner, rank, error);
}

/* Rows that tie with the winner must be the same row. */
static od_status check_ties(od_worker *worker, const od_locator *locators, size_t count, od_delivered *winner,
                            od_span *winner_rank, od_error *error)
{
    od_judge *judge = &worker->judge;
    for (size_t i = 0; i < count; i++) {
        od_delivered row;
        od_span rank;
        OD_TRY(od_waiting_read(worker, &locators[i], false, &row, &rank, error));
        if (precedence(worker, &row, rank, winner, *winner_rank) != 0 ||
            memcmp(row.side.version.digest, winner->side.version.digest, OD_DIGEST_SIZE) == 0)
            continue;
        OD_TRY(od_decode(&judge->decoder, &winner->side, error));
        OD_TRY(od_decode(&judge->decoder, &row.side, error));
        OD_TRY(od_judge_compare(judge, &row.side, &winner->side, error));
        if (judge->differences) {
            od_worker_note_repeat(worker, OD_KEY_TIED, row.side.version.key, &locators[i]);
            break;
        }
        OD_TRY(keep_only(worker, winner->locator, winner, winner_rank, error));
    }
    return OGRDELTA_OK;
}

static od_status choose(od_worker *worker, const od_locator *locators, size_t count, od_delivered *winner,
                        od_span *winner_rank, od_error *error)
{
    bool deduplicates = worker->scanner->request->policy->duplicates == OD_DUPLICATES_DEDUPLICATE;
    OD_TRY(od_waiting_read(worker, locators, count > 1, winner, winner_rank, error));
    for (size_t i = 1; i < count; i++) {
        od_delivered row;
        od_span rank;
        OD_TRY(od_waiting_read(worker, &locators[i], false, &row, &rank, error));
        if (!deduplicates &&
            od_file_date(worker->scanner, &locators[i]) == od_file_date(worker->scanner, &locators[i - 1]))
            od_worker_note_repeat(worker, OD_KEY_REPEATED, row.side.version.key, &locators[i]);
        int order = precedence(worker, &row, rank, winner, *winner_rank);
        /* Among equals the bytes decide, so that the order of the rows does not. */
        if (order < 0 ||
            (order == 0 && od_span_compare(row.side.version.record, winner->side.version.record) < 0))
            OD_TRY(keep_only(worker, locators[i], winner, winner_rank, error));
    }
    return deduplicates && count > 1 ? check_ties(worker, locators, count, winner, winner_rank, error)
                                     : OGRDELTA_OK;
}

/* Keeps `*newest` unless `other` is a rank under the same `order_by` that comes first. */
static void keep_newest(od_worker *worker, od_span *newest, od_span other)
{
    enum { TERMS_SIZE = 4 };
    if (other.size > TERMS_SIZE && memcmp(other.data, newest->data, TERMS_SIZE) == 0 &&
        od_span_compare(other, *newest) < 0)
        *newest = od_arena_span(&worker->judge.decoder.arena, other);
}

/* The first of the row's own rank, that of the stored feature, and that of the key's last sighting. */
static od_status newest_rank(od_worker *worker, od_key_hash key, const od_side *stored, od_span *newest,
                             od_error *error)
{
    const od_policy *policy = worker->scanner->request->policy;
    od_arena *arena = &worker->judge.decoder.arena;
    if (stored->values) {
        const od_schema *schema = &od_layout_of(worker->judge.layouts, stored->version.layout)->schema;
        int *columns = od_arena_alloc(arena, policy->order_by_count, sizeof *columns);
        od_error unreadable; /* a value that does not rank holds no row back */
        for (size_t i = 0; columns && i < policy->order_by_count; i++)
            columns[i] = od_schema_find(schema, policy->order_by[i].column, false);
        if (columns && od_worker_rank(worker, columns, stored->values, &unreadable) == OGRDELTA_OK)
            keep_newest(worker, newest, od_buffer_span(&worker->rank));
    }
    od_sighting sighting;
    OD_TRY(od_sighting_get(worker->store, key, &sighting, error));
    keep_newest(worker, newest, sighting.rank);
    return od_arena_check(arena, error);
}

static od_status resolve_key(od_worker *worker, const od_locator *locators, size_t count, od_entry *entry,
                             od_span *rank, od_error *error)
{
    const od_policy *policy = worker->scanner->request->policy;
    bool may_be_late = !policy->source.complete && policy->order_by_count;
    od_delivered row;
    od_side stored;
    OD_TRY(choose(worker, locators, count, &row, rank, error));
    if (!entry)
        return od_worker_compare(worker, &row, NULL, NULL, error);
    od_entry_mark(entry, OD_MARK_CLAIMED);
    if (!may_be_late && od_worker_recognise(worker, &row, entry))
        return OGRDELTA_OK;
    OD_TRY(od_worker_fetch(worker, entry, false, &stored, error));
    od_span own = *rank;
    if (may_be_late)
        OD_TRY(newest_rank(worker, locators->key, &stored, rank, error));
    if (rank->data == own.data)
        return od_worker_compare(worker, &row, entry, &stored, error);
    worker->sink.tally.counts[OGRDELTA_UNCHANGED]++;
    return OGRDELTA_OK;
}

static od_status resolve_group(od_worker *worker, const od_locator *locators, size_t count, od_error *error)
{
    od_scanner *scanner = worker->scanner;
    od_span rank = {0};
    size_t entry_count = 0, older = 0;
    od_arena_reset(&worker->judge.decoder.arena);
    OD_TRY(od_worker_open_store(worker, error));
    OD_TRY(od_index_reach(worker->store, &scanner->index, locators->key, error));
    od_entry *entries = od_index_find(&scanner->index, locators->key, &entry_count);
    if (worker->judge.definition->paired) {
        while (od_file_date(worker->scanner, &locators[older]) !=
               od_file_date(worker->scanner, &locators[count - 1]))
            older++;
        OD_TRY(od_pair(worker, locators + older, count - older, entries, entry_count, error));
    } else {
        OD_TRY(resolve_key(worker, locators, count, entries, &rank, error));
    }
    /* A new row's version says when it was seen and, if its feature is kept, how it ranks. */
    const od_policy *policy = scanner->request->policy;
    if (!policy->source.complete && (entries || (rank.size && !policy->store.keep_features)))
        od_sightings_put(&scanner->findings->sightings, locators->key, rank);
    return od_buffer_check(&scanner->findings->sightings, error);
}

od_status od_resolve(od_worker *worker, od_error *error)
{
    enum { KEYS_IN_A_STEP = 4096 };
    const od_scan_request *request = worker->scanner->request;
    od_changes *waiting = &worker->scanner->waiting;
    const od_locator *locators = OD_ITEMS(&waiting->locators, od_locator);
    od_changes_group(waiting);
    for (size_t i = 0, size, keys = 1; i < OD_ITEM_COUNT(&waiting->locators, od_locator); i += size, keys++) {
        size = od_changes_group_size(waiting, &locators[i]);
        OD_TRY(resolve_group(worker, &locators[i], size, error));
        if (keys % KEYS_IN_A_STEP == 0)
            OD_TRY(od_progress(request->progress, request->progress_data, 1, error));
    }
    return od_bad_rows_supersede(worker, error);
}

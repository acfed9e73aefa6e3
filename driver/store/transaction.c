#include "store/transaction.h"

#include "base/min_max.h"
#include "store/consumers.h"
#include "store/seen.h"
#include "store/sql.h"

static od_status full(const od_store *store, const char *what, od_error *error)
{
    return od_fail(error, "the store %s is full: it holds %s %s. Start a new one", store->path,
                   od_grouped(UINT32_MAX - 1).text, what);
}

od_status od_transaction_lock(od_transaction *transaction, const char *path, const char *layer,
                              od_error *error)
{
    OD_TRY(od_store_open(path, layer, true, &transaction->store, error));
    od_store *store = transaction->store;
    if (!store)
        return od_fail_as(error, OGRDELTA_CONFLICT, "the store %s was removed after this delta was found",
                          path);
    /* EXTRA also syncs the folder when the journal is deleted, which is the moment of the commit. */
    OD_TRY(od_sql_exec(
        store, transaction->temporary ? "PRAGMA synchronous = OFF" : "PRAGMA synchronous = EXTRA", error));
    OD_TRY(
        od_sql_exec(store, "PRAGMA cache_size = -16000; PRAGMA secure_delete = OFF; BEGIN IMMEDIATE", error));
    store->held = true;
    OD_TRY(od_directory_read(store, &transaction->directory, error));
    return od_head_read(store, store->head.number, &store->arena, &store->head, error);
}

od_status od_transaction_begin(od_transaction *transaction, const char *path, const od_head *base,
                               int64_t run, od_error *error)
{
    OD_TRY(od_transaction_lock(transaction, path, base->layer, error));
    const od_store *store = transaction->store;
    int64_t last = transaction->directory.last_run;
    transaction->run = run && run <= last ? last + 1 : run;
    transaction->scan = transaction->directory.scans + 1;
    transaction->time = transaction->time ? transaction->time : od_now();
    transaction->prunable = od_consumers_slowest(&transaction->directory, &store->head);
    if (transaction->run >= UINT32_MAX || transaction->scan >= UINT32_MAX)
        return full(store, "runs", error);
    return od_head_expect(path, base, &store->head, error);
}

void od_transaction_close(od_transaction *transaction)
{
    od_store_close(transaction->store);
    od_block_free(&transaction->block);
    od_buffer_free(&transaction->edits);
    *transaction = (od_transaction){0};
}

od_status od_transaction_open_layer(od_transaction *transaction, const od_head *base, const od_commit *commit,
                                    od_error *error)
{
    od_store *store = transaction->store;
    od_strings *layers = &transaction->directory.layers;
    int number = od_strings_find_name(layers, base->layer);
    if (number >= 0) {
        OD_TRY(od_head_read(store, (uint32_t)number, &store->arena, &store->head, error));
    } else {
        od_head added = {.layer = base->layer, .number = (uint32_t)layers->count};
        memcpy(added.id, store->head.id, sizeof added.id);
        memcpy(added.secret, base->secret, sizeof added.secret);
        store->head = added;
        od_strings_add(layers, &store->arena, base->layer);
    }
    for (size_t i = 0; i < OD_COUNT(store->blocks); i++)
        store->blocks[i].starts.size = 0;
    transaction->commit = commit;
    transaction->head = store->head;
    transaction->block.first = store->head.versions + 1;
    transaction->edits.size = 0;
    OD_TRY(od_arena_check(&store->arena, error));
    return od_head_expect(store->path, base, &store->head, error);
}

od_status od_transaction_add(od_transaction *transaction, const od_change *change, od_error *error)
{
    od_head *head = &transaction->head;
    od_version version = change->now.version;
    if (version.kind == OGRDELTA_UNCHANGED)
        return OGRDELTA_OK;
    if (head->versions == UINT32_MAX - 1)
        return full(transaction->store, "events", error);
    if (!transaction->commit->run.undoes) /* a row that a rollback restores keeps what it had */
        *(transaction->commit->keep_features ? &version.sketch : &version.record) = (od_span){0};
    head->versions++;
    head->live += version.kind == OGRDELTA_INSERTED;
    head->live -= version.kind == OGRDELTA_DELETED;
    od_key_hash key = od_key_hash_of(head, version.key);
    od_edit edit = {
        {key.high, key.low, version.kind == OGRDELTA_DELETED ? 0 : head->versions, change->fingerprint},
        version.previous};
    od_put(&transaction->edits, &edit, sizeof edit);
    OD_TRY(od_buffer_check(&transaction->edits, error));
    return od_block_add(transaction->store, &transaction->block, &version, error);
}

/* Prunes the runs that now fall outside the newest `history`, of which the one being written is the first. */
static od_status prune(od_transaction *transaction, int64_t history, od_error *error)
{
    od_store *store = transaction->store;
    od_head *head = &transaction->head;
    sqlite3_stmt *row = NULL;
    od_run run;
    OD_TRY(OD_SQL(store, "SELECT id FROM runs WHERE id BETWEEN ? AND ? ORDER BY id DESC LIMIT 1 OFFSET ?",
                  &row, error, OD_ROW(store, 0), OD_ROW(store, UINT32_MAX), od_integer(history)));
    int64_t through = row ? sqlite3_column_int64(row, 0) - od_row_id(store, 0) : 0;
    while (head->pruned_run < OD_MIN(through, transaction->prunable)) {
        OD_TRY(od_runs_next(store, head->pruned_run, &store->arena, &run, error));
        if (!run.number)
            return od_store_damaged(store, "its list of runs", error);
        if (run.number > transaction->prunable) /* the layer lacks the consumer's run */
            break;
        OD_TRY(od_versions_prune(store, run.first_version, run.first_version + run.version_count - 1, error));
        head->pruned_run = run.number;
    }
    return OGRDELTA_OK;
}

static od_status add_run(od_transaction *transaction, od_error *error)
{
    od_store *store = transaction->store;
    const od_commit *commit = transaction->commit;
    od_run run = commit->run;
    run.number = transaction->head.last_run = transaction->run;
    run.base = store->head.last_run;
    run.scan = transaction->scan;
    run.time = transaction->time;
    run.first_version = store->head.versions + 1;
    run.version_count = transaction->head.versions - store->head.versions;
    run.store_id = store->head.id;
    run.state_before = od_head_has_runs(&store->head) ? store->head.state : (od_span){0};
    OD_TRY(od_block_flush(store, &transaction->block, error));
    if (commit->new_layout.size) {
        od_buffer layout = {0};
        od_put(&layout, commit->new_layout.data, commit->new_layout.size);
        OD_TRY(od_sql_put(store, "INSERT INTO layouts VALUES (?, ?)", od_row_id(store, run.layout), &layout,
                          error));
    }
    OD_TRY(od_runs_add(store, &run, error));
    return commit->history ? prune(transaction, commit->history, error) : OGRDELTA_OK;
}

/* A rollback has a scan's number, but is not counted as one. It undoes what the scans since the run that it
 * undoes have seen. */
static od_status add_scan(od_transaction *transaction, od_error *error)
{
    od_store *store = transaction->store;
    const od_commit *commit = transaction->commit;
    int64_t scan = transaction->scan;
    od_run last = {.scan = scan};
    if (commit->run.undoes || (!transaction->run && commit->sightings.size && store->head.last_run))
        OD_TRY(od_runs_get(store, store->head.last_run, &store->arena, &last, error));
    transaction->directory.scans = scan;
    if (commit->run.undoes)
        return od_seen_undo(store, last.scan, scan, error);
    transaction->head.scans++;
    OD_TRY(OD_SQL(store, "INSERT INTO scans VALUES (?, ?, ?, ?)", NULL, error, OD_ROW(store, (uint32_t)scan),
                  od_integer(transaction->time), od_integer(commit->complete),
                  transaction->run ? od_integer(transaction->run) : od_text(NULL)));
    for (size_t i = 0; i < commit->taken_names.count; i++)
        OD_TRY(od_taken_add(store, scan, commit->taken_names.items[i], commit->taken_notes.items[i], error));
    return od_sightings_write(store, commit->sightings, scan, last.scan, transaction->time, error);
}

od_status od_transaction_close_layer(od_transaction *transaction, od_error *error)
{
    od_store *store = transaction->store;
    od_head *head = &transaction->head;
    head->state = transaction->commit->state;
    if (transaction->run)
        OD_TRY(add_run(transaction, error));
    OD_TRY(od_index_write(store, head, &transaction->edits, transaction->commit->refreshed, error));
    OD_TRY(add_scan(transaction, error));
    return od_head_write(store, head, error);
}

od_status od_transaction_reset(od_transaction *transaction, od_error *error)
{
    od_store *store = transaction->store;
    od_head head, fresh;
    OD_TRY(od_head_new("", &fresh, error));
    for (uint32_t layer = 0; layer < transaction->directory.layers.count; layer++) {
        OD_TRY(od_head_read(store, layer, &store->arena, &head, error));
        memcpy(head.id, fresh.id, sizeof head.id);
        head.reset_run = head.last_run;
        head.live = head.bucket_bits = 0;
        head.state = (od_span){0};
        OD_TRY(od_head_write(store, &head, error));
    }
    OD_TRY(od_sql_exec(store, "DELETE FROM index_base; DELETE FROM index_recent", error));
    return od_seen_start(store, error);
}

od_status od_transaction_commit(od_transaction *transaction, od_error *error)
{
    _Static_assert(OD_STORE_FORMAT == 2, "the directory is all that a store of format 1 lacks");
    od_store *store = transaction->store;
    if (transaction->run)
        transaction->directory.last_run = transaction->run;
    OD_TRY(od_directory_write(store, &transaction->directory, error));
    if (store->format < OD_STORE_FORMAT)
        OD_TRY(od_sql_exec(store, "PRAGMA user_version = 2", error));
    return od_sql_commit(store, error);
}

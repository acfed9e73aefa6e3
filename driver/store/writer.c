#include "store/writer.h"

#include "store/seen.h"
#include "store/sql.h"

od_status od_writer_begin(od_writer *writer, const char *path, const od_head *base, od_error *error)
{
    *writer = (od_writer){0};
    OD_TRY(od_store_open(path, base->layer, true, &writer->store, error));
    od_store *store = writer->store;
    if (!store)
        return od_fail_as(error, OGRDELTA_CONFLICT, "the store %s was removed after this delta was found",
                          path);
    /* EXTRA also syncs the folder when the journal is deleted, which is the moment of the commit. */
    OD_TRY(od_sql_exec(store,
                       "PRAGMA synchronous = EXTRA; PRAGMA cache_size = -16000; PRAGMA secure_delete = OFF;"
                       "BEGIN IMMEDIATE",
                       error));
    store->held = true;
    OD_TRY(od_head_read(store, &store->arena, &store->head, error));
    writer->head = store->head;
    writer->block.first = store->head.versions + 1;
    return od_head_expect(path, base, &store->head, error);
}

void od_writer_close(od_writer *writer)
{
    od_store_close(writer->store);
    od_block_free(&writer->block);
    od_buffer_free(&writer->edits);
    *writer = (od_writer){0};
}

od_status od_writer_add(od_writer *writer, const od_version *version, od_fingerprint fingerprint,
                        od_error *error)
{
    od_head *head = &writer->head;
    if (head->versions == UINT32_MAX - 1)
        return od_fail(error, "the store %s is full: it holds %s events. Start a new one",
                       writer->store->path, od_grouped(head->versions).text);
    head->versions++;
    head->live += version->kind == OGRDELTA_INSERTED;
    head->live -= version->kind == OGRDELTA_DELETED;
    od_key_hash key = od_key_hash_of(head, version->key);
    od_edit edit = {{key.high, key.low, version->kind == OGRDELTA_DELETED ? 0 : head->versions, fingerprint},
                    version->previous};
    od_put(&writer->edits, &edit, sizeof edit);
    OD_TRY(od_buffer_check(&writer->edits, error));
    return od_block_add(writer->store, &writer->block, version, error);
}

static od_status add_layout(od_store *store, uint32_t number, od_span bytes, od_error *error)
{
    od_buffer content = {0};
    od_put(&content, bytes.data, bytes.size);
    od_status status = od_seal(&content, number, error);
    if (status == OGRDELTA_OK)
        status = OD_SQL(store, "INSERT INTO layouts VALUES (?, ?)", NULL, error, od_integer(number),
                        od_blob(od_buffer_span(&content)));
    od_buffer_free(&content);
    return status;
}

/* Prunes the runs that now fall outside the newest `history`, of which the one being written is the first. */
static od_status prune(od_writer *writer, int64_t history, od_error *error)
{
    od_store *store = writer->store;
    sqlite3_stmt *row = NULL;
    od_run run;
    OD_TRY(OD_SQL(store, "SELECT id FROM runs ORDER BY id DESC LIMIT 1 OFFSET ?", &row, error,
                  od_integer(history)));
    int64_t through = row ? sqlite3_column_int64(row, 0) : 0;
    while (writer->head.pruned_run < through) {
        OD_TRY(od_runs_next(store, writer->head.pruned_run, &store->arena, &run, error));
        if (!run.number)
            return od_store_damaged(store, "its list of runs", error);
        OD_TRY(od_versions_prune(store, run.first_version, run.first_version + run.version_count - 1, error));
        writer->head.pruned_run = run.number;
    }
    return OGRDELTA_OK;
}

static od_status add_run(od_writer *writer, od_commit *commit, od_error *error)
{
    od_store *store = writer->store;
    od_run *run = &commit->run;
    run->base = store->head.last_run;
    run->number = run->number > run->base ? run->number : run->base + 1;
    run->store_id = writer->head.id;
    run->state_before = od_head_has_runs(&store->head) ? store->head.state : (od_span){0};
    writer->head.last_run = run->number;
    OD_TRY(od_block_flush(store, &writer->block, error));
    if (commit->new_layout.size)
        OD_TRY(add_layout(store, run->layout, commit->new_layout, error));
    OD_TRY(od_runs_add(store, run, error));
    run->store_id = NULL;
    run->state_before = (od_span){0};
    return commit->history ? prune(writer, commit->history, error) : OGRDELTA_OK;
}

static od_status add_seen(od_writer *writer, const od_commit *commit, od_error *error)
{
    od_store *store = writer->store;
    const od_run *run = &commit->run;
    od_run last = *run;
    if (run->undoes || (!run->number && commit->sightings.size && store->head.last_run))
        OD_TRY(od_runs_get(store, store->head.last_run, &store->arena, &last, error));
    if (run->undoes)
        OD_TRY(od_seen_forget(store, last.scan, error));
    for (size_t i = 0; i < commit->taken_names.count; i++)
        OD_TRY(od_taken_add(store, run->scan, commit->taken_names.items[i], commit->taken_digests.items[i],
                            error));
    return od_sightings_write(store, commit->sightings, run->scan, last.scan, run->time, error);
}

static od_status finish(od_writer *writer, od_error *error)
{
    OD_TRY(od_head_write(writer->store, &writer->head, error));
    return od_sql_commit(writer->store, error);
}

od_status od_writer_commit(od_writer *writer, od_commit *commit, od_error *error)
{
    od_store *store = writer->store;
    od_run *run = &commit->run;
    run->time = run->time ? run->time : od_now();
    run->scan = run->undoes ? writer->head.scans + 1 : ++writer->head.scans;
    run->first_version = store->head.versions + 1;
    run->version_count = writer->head.versions - store->head.versions;
    writer->head.state = commit->state;
    if (run->version_count || commit->always_run)
        OD_TRY(add_run(writer, commit, error));
    else
        run->number = 0;
    if (!run->undoes)
        OD_TRY(OD_SQL(store, "INSERT INTO scans VALUES (?, ?, ?, ?)", NULL, error, od_integer(run->scan),
                      od_integer(run->time), od_integer(commit->complete),
                      run->number ? od_integer(run->number) : od_text(NULL)));
    OD_TRY(od_index_write(store, &writer->head, &writer->edits, commit->refreshed, error));
    OD_TRY(add_seen(writer, commit, error));
    return finish(writer, error);
}

od_status od_writer_reset(od_writer *writer, od_error *error)
{
    od_head *head = &writer->head, fresh;
    OD_TRY(od_head_new(head->layer, &fresh, error));
    memcpy(head->id, fresh.id, sizeof head->id);
    head->reset_run = head->last_run;
    head->live = 0;
    head->bucket_bits = 0;
    head->state = (od_span){0};
    OD_TRY(od_sql_exec(writer->store, "DELETE FROM index_base; DELETE FROM index_recent", error));
    OD_TRY(od_seen_forget(writer->store, 0, error));
    return finish(writer, error);
}

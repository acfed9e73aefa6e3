#include "store/shards.h"

#include <inttypes.h>

#include "os/file.h"
#include "store/prepared.h"
#include "store/transaction.h"

od_status od_shards_moved_on(const od_sidecar *sidecar, od_error *error)
{
    return od_fail_as(error, OGRDELTA_CONFLICT,
                      "another run was committed to %s meanwhile. Run again to get what it holds now",
                      sidecar->path);
}

od_status od_shards_check_newest(const od_sidecar *sidecar, od_status otherwise, od_error *error)
{
    od_manifest newest;
    od_error ignored;
    bool foreign;
    bool overtaken = od_manifest_load(sidecar->path, &newest, &foreign, &ignored) == OGRDELTA_OK &&
                     newest.generation > sidecar->manifest.generation;
    return overtaken ? od_shards_moved_on(sidecar, error) : otherwise;
}

/* A later commit removes the files of this generation, which is no damage. */
static od_status lacks(const od_sidecar *sidecar, const char *path, od_error *error)
{
    od_error_set(error, OGRDELTA_FAILED,
                 "%s is missing, or is not of generation %" PRId64
                 " of its store. Restore the whole of %s from a backup",
                 path, sidecar->manifest.generation, sidecar->path);
    return od_shards_check_newest(sidecar, OGRDELTA_FAILED, error);
}

od_status od_summary_open(const od_sidecar *sidecar, od_store **summary, od_error *error)
{
    od_status status;
    od_arena arena = {0};
    const char *path = od_summary_path(&arena, sidecar->path, &sidecar->manifest);
    OD_GOTO(od_arena_check(&arena, error));
    if (od_path_exists(path))
        OD_GOTO(od_store_open(path, sidecar->head.layer, false, summary, error));
    if (!*summary || (*summary)->head.scans != sidecar->manifest.generation ||
        (*summary)->head.last_run != sidecar->manifest.run)
        OD_GOTO(lacks(sidecar, path, error));
    (*summary)->path = sidecar->path; /* for messages */
cleanup:
    od_arena_free(&arena);
    return status;
}

od_status od_store_copy(od_store *store, const char *path, od_error *error)
{
    sqlite3 *copy = NULL;
    int result = sqlite3_open(path, &copy);
    sqlite3_backup *backup =
        result == SQLITE_OK ? sqlite3_backup_init(copy, "main", store->db, "main") : NULL;
    if (backup) {
        result = sqlite3_backup_step(backup, -1);
        sqlite3_backup_finish(backup);
    }
    sqlite3_close(copy);
    if (result == SQLITE_DONE)
        return OGRDELTA_OK;
    return od_fail(error, "cannot copy %s to %s: %s", store->path, path, sqlite3_errstr(result));
}

/* Writes the shard's part of the summary's last scan, which was a run if the transaction has one. */
static od_status write_prepared(const od_sidecar *sidecar, od_prepared *prepared, od_transaction *transaction,
                                od_arena *arena, od_error *error)
{
    const od_manifest *manifest = &sidecar->manifest;
    od_store *summary = sidecar->summary;
    od_head base = transaction->store->head;
    od_commit commit = {.state = summary->head.state,
                        .complete = manifest->complete,
                        .keep_features = manifest->keep_features,
                        .history = manifest->history,
                        .refreshed = od_entries_sorted(&prepared->refreshed),
                        .sightings = od_buffer_span(&prepared->sightings)};
    OD_TRY(od_scans_last(summary, false, &transaction->time, error));
    transaction->prunable = summary->head.pruned_run;
    if (transaction->run) {
        od_span known;
        OD_TRY(od_runs_get(summary, transaction->run, arena, &commit.run, error));
        commit.run.lineage = NULL;
        memcpy(commit.run.counts, prepared->tally.counts, sizeof commit.run.counts);
        OD_TRY(od_layouts_get(transaction->store, commit.run.layout, arena, &known, error));
        if (!known.size)
            OD_TRY(od_layouts_get(summary, commit.run.layout, arena, &commit.new_layout, error));
    }
    OD_TRY(od_transaction_open_layer(transaction, &base, &commit, error));
    for (bool found = true; found;) {
        od_change change;
        OD_TRY(od_prepared_next(prepared, &change, &found, error));
        OD_TRY(found ? od_transaction_add(transaction, &change, error)
                     : od_transaction_close_layer(transaction, error));
    }
    return od_transaction_commit(transaction, error);
}

static bool belongs(const od_store *store, const od_store *summary)
{
    return store && strcmp(store->head.id, summary->head.id) == 0;
}

/* The store at `path`, which is the shard or a copy of it, gets the shard's prepared changes. */
static od_status roll_forward(const od_sidecar *sidecar, int64_t shard, const char *path, od_error *error)
{
    od_status status;
    const od_manifest *manifest = &sidecar->manifest;
    od_arena arena = {0};
    od_prepared prepared = {0};
    od_transaction transaction = {0};
    od_store *summary = sidecar->summary;
    od_store *store = NULL;
    od_head fresh = {.layer = summary->head.layer};
    memcpy(fresh.id, summary->head.id, sizeof fresh.id);
    memcpy(fresh.secret, summary->head.secret, sizeof fresh.secret);
    const char *changes = od_prepared_path(&arena, sidecar->path, manifest, shard);
    if (manifest->generation == 1 && od_path_exists(changes))
        OD_GOTO(od_store_create(path, &fresh, error));
    OD_GOTO(od_store_open(path, fresh.layer, false, &store, error));
    if (belongs(store, summary) && store->head.scans >= manifest->generation)
        goto cleanup;
    if (!belongs(store, summary) || store->head.scans + 1 < manifest->generation || !od_path_exists(changes))
        OD_GOTO(lacks(sidecar, od_shard_path(&arena, sidecar->path, shard), error));
    OD_GOTO(od_prepared_open(changes, shard, &prepared, error));
    od_store_release(store);
    status = od_transaction_begin(&transaction, path, &store->head,
                                  store->head.last_run < manifest->run ? manifest->run : 0, error);
    if (transaction.scan > manifest->generation) /* another process was first */
        status = OGRDELTA_OK;
    else if (status == OGRDELTA_OK)
        status = write_prepared(sidecar, &prepared, &transaction, &arena, error);
cleanup:
    od_transaction_close(&transaction);
    od_store_close(store);
    od_store_release(summary);
    od_prepared_close(&prepared);
    od_arena_free(&arena);
    return status;
}

od_status od_shard_catch_up(const od_sidecar *sidecar, int64_t shard, od_error *error)
{
    od_arena arena = {0};
    const char *path = od_shard_path(&arena, sidecar->path, shard);
    od_status status = arena.failed ? od_no_memory(error) : roll_forward(sidecar, shard, path, error);
    od_arena_free(&arena);
    return status;
}

/* Replaces `*store`, which is behind or NULL, by a copy that has caught up and has no name. */
static od_status open_copy(const od_sidecar *sidecar, int64_t shard, od_store **store, od_error *error)
{
    od_status status;
    od_arena arena = {0};
    od_scratch scratch = {0};
    if (!od_scratch_make(&scratch))
        return od_fail(error, "cannot make a temporary folder in %s. Set CPL_TMPDIR", od_temporary_folder());
    const char *path = od_shard_path(&arena, scratch.path, shard);
    OD_GOTO(od_arena_check(&arena, error));
    if (*store)
        OD_GOTO(od_store_copy(*store, path, error));
    od_store_close(*store);
    *store = NULL;
    OD_GOTO(roll_forward(sidecar, shard, path, error));
    status = od_store_open(path, sidecar->head.layer, false, store, error);
cleanup:
    od_scratch_remove(&scratch);
    od_arena_free(&arena);
    return status;
}

static od_status open_once(const od_sidecar *sidecar, int64_t shard, od_store **store, od_error *error)
{
    od_status status;
    od_arena arena = {0};
    const char *path = od_shard_path(&arena, sidecar->path, shard);
    OD_GOTO(od_arena_check(&arena, error));
    OD_GOTO(od_store_open(path, sidecar->head.layer, false, store, error));
    if (!*store || (*store)->head.scans < sidecar->manifest.generation)
        OD_GOTO(open_copy(sidecar, shard, store, error));
    if (!belongs(*store, sidecar->summary) || (*store)->head.scans != sidecar->manifest.generation)
        OD_GOTO(lacks(sidecar, path, error));
cleanup:
    if (status != OGRDELTA_OK) {
        od_store_close(*store);
        *store = NULL;
    }
    od_arena_free(&arena);
    return status;
}

od_status od_shard_open(const od_sidecar *sidecar, int64_t shard, od_store **store, od_error *error)
{
    od_status status = open_once(sidecar, shard, store, error);
    /* The shard may have caught up, and its prepared changes gone, between the two looks. */
    return status == OGRDELTA_FAILED ? open_once(sidecar, shard, store, error) : status;
}

#include "run/shards.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "os/file.h"
#include "run/prepared.h"

od_status od_shards_moved_on(const ogrdelta_delta *delta, od_error *error)
{
    return od_fail_as(error, OGRDELTA_CONFLICT,
                      "another run was committed to %s meanwhile. Run again to get what it holds now",
                      delta->store_path);
}

/* A later commit removes the files of this generation, which is no damage. */
static od_status lacks(const ogrdelta_delta *delta, const char *path, od_error *error)
{
    od_manifest newest;
    bool foreign;
    OD_TRY(od_manifest_load(delta->store_path, &newest, &foreign, error));
    if (newest.generation > delta->manifest.generation)
        return od_shards_moved_on(delta, error);
    return od_fail(error,
                   "%s is missing, or is not of generation %" PRId64
                   " of its store. Restore the whole of %s from a backup",
                   path, delta->manifest.generation, delta->store_path);
}

od_status od_ledger_open(const ogrdelta_delta *delta, od_store **ledger, od_error *error)
{
    od_status status;
    od_arena arena = {0};
    const char *path = od_ledger_path(&arena, delta->store_path, &delta->manifest);
    OD_GOTO(od_arena_check(&arena, error));
    if (access(path, F_OK) == 0)
        OD_GOTO(od_store_open(path, delta->policy->layer, false, ledger, error));
    if (!*ledger || (*ledger)->head.scans != delta->manifest.generation ||
        (*ledger)->head.last_run != delta->manifest.run)
        OD_GOTO(lacks(delta, path, error));
    (*ledger)->path = delta->store_path; /* for messages */
cleanup:
    od_arena_free(&arena);
    return status;
}

od_status od_shards_open_ledger(ogrdelta_delta *delta, od_error *error)
{
    bool foreign = false;
    OD_TRY(od_manifest_load(delta->store_path, &delta->manifest, &foreign, error));
    if (delta->clustered && foreign)
        return od_fail(error,
                       "%s is not a sharded store: it is a single machine's, or a folder without a manifest. "
                       "Give the cluster a store.path of its own, or restore the manifests",
                       delta->store_path);
    if (!delta->manifest.generation)
        return delta->clustered
                   ? OGRDELTA_OK
                   : od_store_open(delta->store_path, delta->policy->layer, false, &delta->store, error);
    return od_ledger_open(delta, &delta->store, error);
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

/* What the ledger's last scan left, as a commit of the shard that `writer` is on. */
static od_status follow(od_store *ledger, const od_manifest *manifest, od_writer *writer, od_arena *arena,
                        od_commit *commit, od_error *error)
{
    od_span known;
    *commit = (od_commit){
        .state = ledger->head.state, .complete = manifest->complete, .history = manifest->history};
    commit->always_run = writer->head.last_run < manifest->run;
    if (!commit->always_run)
        return od_scans_last(ledger, false, &commit->run.time, error);
    OD_TRY(od_runs_get(ledger, manifest->run, arena, &commit->run, error));
    commit->run.lineage = NULL;
    OD_TRY(od_layouts_get(writer->store, commit->run.layout, arena, &known, error));
    return known.size ? OGRDELTA_OK
                      : od_layouts_get(ledger, commit->run.layout, arena, &commit->new_layout, error);
}

static od_status write_prepared(od_store *ledger, const od_manifest *manifest, od_prepared *prepared,
                                od_writer *writer, od_arena *arena, od_error *error)
{
    od_commit commit;
    OD_TRY(follow(ledger, manifest, writer, arena, &commit, error));
    for (;;) {
        od_change change;
        bool found = false;
        OD_TRY(od_prepared_next(prepared, &change, &found, error));
        if (!found)
            break;
        OD_TRY(od_write_delivered(writer, &change, manifest->keep_features, error));
    }
    memcpy(commit.run.counts, prepared->tally.counts, sizeof commit.run.counts);
    commit.refreshed = &prepared->refreshed;
    commit.sightings = od_buffer_span(&prepared->sightings);
    return od_writer_commit(writer, &commit, error);
}

static bool belongs(const od_store *store, const od_store *ledger)
{
    return store && strcmp(store->head.id, ledger->head.id) == 0;
}

/* The store at `path`, which is the shard or a copy of it, gets the shard's prepared changes. */
static od_status roll_forward(const ogrdelta_delta *delta, od_store *ledger, int64_t shard, const char *path,
                              od_error *error)
{
    od_status status;
    const od_manifest *manifest = &delta->manifest;
    od_arena arena = {0};
    od_prepared prepared = {0};
    od_writer writer = {0};
    od_store *store = NULL;
    od_head fresh = {.layer = ledger->head.layer};
    memcpy(fresh.id, ledger->head.id, sizeof fresh.id);
    memcpy(fresh.secret, ledger->head.secret, sizeof fresh.secret);
    const char *changes = od_prepared_path(&arena, delta->store_path, manifest, shard);
    if (manifest->generation == 1 && access(changes, F_OK) == 0)
        OD_GOTO(od_store_create(path, &fresh, error));
    OD_GOTO(od_store_open(path, fresh.layer, false, &store, error));
    if (belongs(store, ledger) && store->head.scans >= manifest->generation)
        goto cleanup;
    if (!belongs(store, ledger) || store->head.scans + 1 < manifest->generation || access(changes, F_OK) != 0)
        OD_GOTO(lacks(delta, od_shard_path(&arena, delta->store_path, shard), error));
    OD_GOTO(od_prepared_open(changes, shard, &prepared, error));
    od_store_release(store);
    status = od_writer_begin(&writer, path, &store->head, error);
    if (writer.head.scans >= manifest->generation) /* another process was first */
        status = OGRDELTA_OK;
    else if (status == OGRDELTA_OK)
        status = write_prepared(ledger, manifest, &prepared, &writer, &arena, error);
cleanup:
    od_writer_close(&writer);
    od_store_close(store);
    od_store_release(ledger);
    od_prepared_close(&prepared);
    od_arena_free(&arena);
    return status;
}

od_status od_shard_catch_up(ogrdelta_delta *delta, int64_t shard, od_error *error)
{
    const char *path = od_shard_path(&delta->arena, delta->store_path, shard);
    OD_TRY(od_arena_check(&delta->arena, error));
    return roll_forward(delta, delta->store, shard, path, error);
}

/* Replaces `*store`, which is behind or NULL, by a copy that has caught up and has no name. */
static od_status open_copy(const ogrdelta_delta *delta, od_store *ledger, int64_t shard, od_store **store,
                           od_error *error)
{
    od_status status;
    od_arena arena = {0};
    char *folder = (char *)od_arena_printf(&arena, "%s/ogrdelta-XXXXXX", od_temporary_folder());
    if (arena.failed || !mkdtemp(folder)) {
        od_arena_free(&arena);
        return od_fail(error, "cannot make a temporary folder in %s. Set CPL_TMPDIR", od_temporary_folder());
    }
    const char *path = od_shard_path(&arena, folder, shard);
    OD_GOTO(od_arena_check(&arena, error));
    if (*store)
        OD_GOTO(od_store_copy(*store, path, error));
    od_store_close(*store);
    *store = NULL;
    OD_GOTO(roll_forward(delta, ledger, shard, path, error));
    status = od_store_open(path, ledger->head.layer, false, store, error);
cleanup:
    unlink(path);
    rmdir(folder);
    od_arena_free(&arena);
    return status;
}

static od_status open_once(const ogrdelta_delta *delta, od_store *ledger, int64_t shard, od_store **store,
                           od_error *error)
{
    od_status status;
    od_arena arena = {0};
    const char *path = od_shard_path(&arena, delta->store_path, shard);
    OD_GOTO(od_arena_check(&arena, error));
    OD_GOTO(od_store_open(path, ledger->head.layer, false, store, error));
    if (!*store || (*store)->head.scans < delta->manifest.generation)
        OD_GOTO(open_copy(delta, ledger, shard, store, error));
    if (!belongs(*store, ledger) || (*store)->head.scans != delta->manifest.generation)
        OD_GOTO(lacks(delta, path, error));
cleanup:
    if (status != OGRDELTA_OK) {
        od_store_close(*store);
        *store = NULL;
    }
    od_arena_free(&arena);
    return status;
}

static od_status open_shard(const ogrdelta_delta *delta, od_store *ledger, int64_t shard, od_store **store,
                            od_error *error)
{
    od_status status = open_once(delta, ledger, shard, store, error);
    /* The shard may have caught up, and its prepared changes gone, between the two looks. */
    return status == OGRDELTA_FAILED ? open_once(delta, ledger, shard, store, error) : status;
}

od_status od_shards_each(const ogrdelta_delta *delta, od_store *store, od_store_visitor *visit, void *context,
                         od_error *error)
{
    od_status status = delta->manifest.generation ? OGRDELTA_OK : visit(store, context, error);
    for (int64_t shard = 0; shard < delta->manifest.shards && status == OGRDELTA_OK; shard++) {
        od_store *one = NULL;
        OD_TRY(open_shard(delta, store, shard, &one, error));
        status = visit(one, context, error);
        od_store_close(one);
    }
    return status;
}

typedef struct gatherer {
    ogrdelta_delta *delta;
    od_replay *replay;
    od_sink sink;
    uint64_t rows;
} gatherer;

static od_status gather(od_store *store, void *context, od_error *error)
{
    enum { ROW_BITS = 40 };
    od_status status;
    gatherer *all = context;
    od_changes some = {0};
    od_spool_reader reader = {0};
    OD_GOTO(all->replay(all->delta, store, &some, error));
    for (size_t i = 0; i < some.count; i++) {
        od_change change;
        OD_GOTO(od_changes_read(&some, &reader, some.refs[i], &change, error));
        od_ticket ticket = {.order = (uint64_t)change.run << ROW_BITS | all->rows++};
        OD_GOTO(od_sink_hold(&all->sink, &change, ticket, error));
    }
    od_tally_add(&all->sink.tally, &some.tally);
    status = od_sink_flush(&all->sink, error);
cleanup:
    od_changes_free(&some);
    od_buffer_free(&reader.window);
    return status;
}

od_status od_shards_replay(ogrdelta_delta *delta, od_replay *replay, od_error *error)
{
    od_changes *changes = &delta->findings.changes;
    if (!delta->manifest.generation)
        return replay(delta, delta->store, changes, error);
    gatherer all = {.delta = delta, .replay = replay, .sink = {.changes = changes}};
    OD_TRY(od_changes_init(changes, error));
    od_status status = od_shards_each(delta, delta->store, gather, &all, error);
    od_changes_finish(changes);
    od_sink_free(&all.sink);
    return status;
}

od_status od_shards_refuse(const ogrdelta_delta *delta, const char *what, od_error *error)
{
    if (!delta->manifest.generation)
        return OGRDELTA_OK;
    return od_fail_as(error, OGRDELTA_USAGE, "%s is a sharded store, %s", delta->store_path, what);
}

#include "store/consumers.h"

#include <inttypes.h>

#include "store/sql.h"
#include "store/transaction.h"

static const char *file_of(const od_sidecar *sidecar, od_arena *arena)
{
    return od_sidecar_is_sharded(sidecar) ? od_arena_printf(arena, "%s/consumers.store", sidecar->path)
                                          : sidecar->path;
}

/* Gives the directory a list of its own, with room for one more. */
static od_status copy_consumers(od_directory *directory, const od_directory *from, od_arena *arena,
                                od_error *error)
{
    od_consumer *copy = od_arena_alloc(arena, from->consumer_count + 1, sizeof *copy);
    for (size_t i = 0; copy && i < from->consumer_count; i++)
        copy[i] = (od_consumer){od_arena_text(arena, from->consumers[i].name), from->consumers[i].run};
    directory->consumers = copy;
    directory->consumer_count = copy ? from->consumer_count : 0;
    return copy ? od_arena_check(arena, error) : od_no_memory(error);
}

od_status od_consumers_read(const od_sidecar *sidecar, od_arena *arena, od_directory *directory,
                            od_error *error)
{
    od_status status = OGRDELTA_OK;
    od_store *store = sidecar->summary;
    od_directory found;
    *directory = (od_directory){0};
    if (od_sidecar_is_sharded(sidecar))
        OD_TRY(od_store_open(file_of(sidecar, arena), sidecar->head.layer, false, &store, error));
    if (!store)
        return OGRDELTA_OK;
    OD_GOTO(od_store_hold(store, error));
    OD_GOTO(od_directory_read(store, &found, error));
    status = copy_consumers(directory, &found, arena, error);
cleanup:
    (store == sidecar->summary ? od_store_release : od_store_close)(store);
    return status;
}

/* Its index, or the count if it is not known. */
static size_t find(const od_directory *directory, const char *name)
{
    size_t at = 0;
    while (at < directory->consumer_count && strcmp(directory->consumers[at].name, name) != 0)
        at++;
    return at;
}

int64_t od_consumers_position(const od_directory *directory, const char *name)
{
    size_t at = find(directory, name);
    return at < directory->consumer_count ? directory->consumers[at].run : 0;
}

int64_t od_consumers_slowest(const od_directory *directory, const od_head *head)
{
    int64_t slowest = INT64_MAX;
    for (size_t i = 0; i < directory->consumer_count; i++)
        if (directory->consumers[i].run > head->reset_run && directory->consumers[i].run < slowest)
            slowest = directory->consumers[i].run;
    return slowest;
}

/* Whether deltas still lead on from `run` of the store as the sidecar found it. `now` is its head now. */
static od_status check_run(const od_sidecar *sidecar, const od_head *now, int64_t run, od_error *error)
{
    if (!run || (strcmp(now->id, sidecar->head.id) == 0 && now->pruned_run <= run && run <= now->last_run))
        return OGRDELTA_OK;
    return od_fail_as(error, OGRDELTA_CONFLICT,
                      "the store %s was reset, replaced or pruned after this delta was found, so nothing "
                      "leads on from run %" PRId64 ". Run again",
                      sidecar->path, run);
}

static od_status set_position(od_directory *directory, const char *name, int64_t run, od_arena *arena,
                              od_error *error)
{
    size_t at = find(directory, name);
    OD_TRY(copy_consumers(directory, directory, arena, error));
    directory->consumer_count += at == directory->consumer_count;
    directory->consumers[at] = (od_consumer){name, run};
    if (!run)
        memmove(&directory->consumers[at], &directory->consumers[at + 1],
                (--directory->consumer_count - at) * sizeof(od_consumer));
    return OGRDELTA_OK;
}

od_status od_consumers_move(const od_sidecar *sidecar, const char *name, int64_t from, int64_t to,
                            od_error *error)
{
    od_status status;
    od_arena arena = {0};
    od_transaction transaction = {0};
    od_sidecar cluster = {0};
    bool sharded = od_sidecar_is_sharded(sidecar);
    const char *file = file_of(sidecar, &arena), *layer = sidecar->head.layer;
    od_head empty = {.layer = layer};
    memcpy(empty.id, sidecar->head.id, sizeof empty.id);
    OD_GOTO(od_arena_check(&arena, error));
    if (sharded) {
        OD_GOTO(od_sidecar_open(sidecar->path, layer, true, &cluster, error));
        OD_GOTO(od_store_create(file, &empty, error));
    }
    OD_GOTO(od_transaction_lock(&transaction, file, layer, error));
    OD_GOTO(check_run(sidecar, sharded ? &cluster.head : &transaction.store->head, to, error));
    if (od_consumers_position(&transaction.directory, name) != from)
        OD_GOTO(od_fail_as(error, OGRDELTA_CONFLICT,
                           "the consumer %s was moved or dropped after this delta was found. Run again to "
                           "get what it lacks now",
                           name));
    OD_GOTO(set_position(&transaction.directory, name, to, &arena, error));
    status = od_transaction_commit(&transaction, error);
cleanup:
    od_transaction_close(&transaction);
    od_sidecar_close(&cluster);
    od_arena_free(&arena);
    return status;
}

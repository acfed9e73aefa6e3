#include "store/sidecar.h"

#include "store/shards.h"
#include "store/sql.h"

od_status od_sidecar_resume(od_sidecar *sidecar, od_error *error)
{
    if (sidecar->summary || (sidecar->is_layer && !sidecar->is_stored))
        return OGRDELTA_OK;
    return od_sidecar_is_sharded(sidecar)
               ? od_summary_open(sidecar, &sidecar->summary, error)
               : od_store_open(sidecar->path, sidecar->head.layer, false, &sidecar->summary, error);
}

od_status od_sidecar_open(const char *path, const char *layer, bool sharded, od_sidecar *sidecar,
                          od_error *error)
{
    bool foreign = false;
    *sidecar = (od_sidecar){.path = path, .head = {.layer = layer}};
    OD_TRY(od_manifest_load(path, &sidecar->manifest, &foreign, error));
    if (sharded && foreign)
        return od_fail(error,
                       "%s is not a sharded store: it is a single machine's, or a folder without a manifest. "
                       "Give the cluster a store.path of its own, or restore the manifests",
                       path);
    if (!sharded || od_sidecar_is_sharded(sidecar))
        OD_TRY(od_sidecar_resume(sidecar, error));
    if (!sidecar->summary)
        return od_head_new(layer, &sidecar->head, error);
    sidecar->is_stored = true;
    od_head *head = &sidecar->head;
    *head = sidecar->summary->head;
    head->layer = od_arena_text(&sidecar->arena, head->layer);
    head->state = od_arena_span(&sidecar->arena, head->state);
    if (od_sidecar_is_sharded(sidecar))
        head->live = (uint64_t)sidecar->manifest.live;
    return od_arena_check(&sidecar->arena, error);
}

od_status od_sidecar_layers(const char *path, od_arena *arena, od_sidecar **layers, size_t *count,
                            od_error *error)
{
    od_status status;
    od_store *store = NULL;
    od_directory directory;
    *count = 0;
    OD_TRY(od_store_open(path, NULL, false, &store, error));
    if (!store)
        return OGRDELTA_OK;
    OD_GOTO(od_sql_run(store, "BEGIN", NULL, 0, NULL, error));
    OD_GOTO(od_directory_read(store, &directory, error));
    *layers = od_arena_alloc(arena, directory.layers.count, sizeof **layers);
    if (!*layers)
        OD_GOTO(od_no_memory(error));
    for (; *count < directory.layers.count; ++*count) {
        od_sidecar *layer = &(*layers)[*count];
        *layer = (od_sidecar){.path = path, .is_layer = true, .is_stored = true};
        OD_GOTO(od_head_read(store, (uint32_t)*count, arena, &layer->head, error));
    }
cleanup:
    od_store_close(store);
    return status;
}

od_status od_sidecar_enter(od_sidecar *sidecar, od_error *error)
{
    if (!sidecar->is_layer || !sidecar->is_stored)
        return OGRDELTA_OK;
    if (sidecar->spare && *sidecar->spare && !sidecar->summary) {
        od_store *store = sidecar->summary = *sidecar->spare;
        *sidecar->spare = NULL;
        store->looks_back_to = 0;
        for (size_t i = 0; i < OD_COUNT(store->blocks); i++)
            store->blocks[i].starts.size = 0;
    }
    OD_TRY(od_sidecar_resume(sidecar, error));
    if (!sidecar->summary)
        return od_head_expect(sidecar->path, &sidecar->head, &(od_head){0}, error);
    sidecar->summary->head = sidecar->head; /* each read checks that the file is still there */
    return OGRDELTA_OK;
}

od_status od_sidecar_leave(od_sidecar *sidecar, od_status status)
{
    od_store_release(sidecar->summary);
    if (sidecar->spare && !*sidecar->spare) {
        *sidecar->spare = sidecar->summary;
        sidecar->summary = NULL;
    }
    sidecar->spare = NULL;
    if (sidecar->is_layer)
        od_sidecar_pause(sidecar);
    return status;
}

void od_sidecar_pause(od_sidecar *sidecar)
{
    od_store_close(sidecar->summary);
    sidecar->summary = NULL;
}

void od_sidecar_close(od_sidecar *sidecar)
{
    od_sidecar_pause(sidecar);
    od_arena_free(&sidecar->arena);
}

od_status od_sidecar_each(const od_sidecar *sidecar, od_store_visitor *visit, void *context, od_error *error)
{
    od_status status = OGRDELTA_OK;
    if (sidecar->summary && !od_sidecar_is_sharded(sidecar))
        status = visit(sidecar->summary, &sidecar->head, context, error);
    for (int64_t number = 0; number < sidecar->manifest.shards && status == OGRDELTA_OK; number++) {
        od_store *shard = NULL;
        OD_TRY(od_shard_open(sidecar, number, &shard, error));
        status = visit(shard, &shard->head, context, error);
        od_store_close(shard);
    }
    od_store_release(sidecar->summary);
    return status;
}

od_status od_sidecar_need_one_file(const od_sidecar *sidecar, const char *consequence, od_error *error)
{
    if (!od_sidecar_is_sharded(sidecar))
        return OGRDELTA_OK;
    return od_fail_as(error, OGRDELTA_USAGE, "%s is a sharded store, %s", sidecar->path, consequence);
}

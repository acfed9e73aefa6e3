#include "store/sidecar.h"

#include "store/shards.h"

od_status od_sidecar_resume(od_sidecar *sidecar, od_error *error)
{
    if (sidecar->summary)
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
    od_head *head = &sidecar->head;
    *head = sidecar->summary->head;
    head->layer = od_arena_text(&sidecar->arena, head->layer);
    head->state = od_arena_span(&sidecar->arena, head->state);
    if (od_sidecar_is_sharded(sidecar))
        head->live = (uint64_t)sidecar->manifest.live;
    return od_arena_check(&sidecar->arena, error);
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

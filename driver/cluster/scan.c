/* The scan of one task. Its batch for a shard is the task's number and its part's date as varints, a receipt
 * behind its length, the rows, and a seal. */
#include <stdlib.h>

#include "cluster/plan.h"
#include "cluster/report.h"

/* The index deals keys into buckets by the high bits of the hash, so shards take the low ones. */
static size_t shard_of(od_key_hash key, size_t shards)
{
    return shards > 1 ? (uint32_t)key.high % shards : 0;
}

static od_status read_rows(od_stage *stage, const od_task *task, od_buffer *receipt, od_error *error)
{
    const od_tracker *tracker = stage->tracker;
    od_changeset *made = stage->changeset;
    od_schema schema = {0};
    if (!od_schema_get(stage->plan.schema, &made->arena, &schema))
        return od_fail(error, "the plan of the cluster is malformed");
    od_status status;
    size_t pinned = stage->state.operations.count;
    od_source_request opening = {.policy = tracker->policy,
                                 .parts = &task->part,
                                 .part_count = 1,
                                 .layer = stage->options.scan.source_layer,
                                 .open_options = stage->options.scan.source_options,
                                 .drivers = stage->options.scan.source_drivers,
                                 .operations = &stage->state.operations,
                                 .warnings = &made->warnings,
                                 .arena = &made->arena,
                                 .conventions = stage->state.conventions,
                                 .schema = &schema,
                                 .range = task->range};
    od_scan_request request = {.policy = tracker->policy,
                               .parts = &task->part,
                               .head = &tracker->store.head,
                               .layouts = &made->layouts,
                               .window = {.column = -1}};
    OD_GOTO(od_source_open(&opening, &request.source, error));
    if (od_source_schema(request.source)->count != schema.count || stage->state.operations.count != pinned)
        OD_GOTO(od_fail(error,
                        "%s has other columns or another CRS on a worker than on the client. It changed, or "
                        "they have different releases of GDAL",
                        task->part.label));
    OD_GOTO(od_scan_gather(&request, &made->findings, error));
    od_receipt_put(receipt, task->part_number, od_source_taken(request.source, 0), &made->warnings);
    status = od_buffer_check(receipt, error);
cleanup:
    od_source_close(request.source);
    return status;
}

static od_status deal(const od_stage *stage, const od_task *task, od_span receipt, od_buffer *batches,
                      od_error *error)
{
    od_status status = OGRDELTA_OK;
    const od_changes *rows = &stage->changeset->findings.changes;
    const od_locator *locators = OD_ITEMS(&rows->locators, od_locator);
    size_t shards = (size_t)stage->plan.manifest.shards;
    od_spool_reader reader = {0};
    for (size_t shard = 0; shard < shards; shard++) {
        od_put_varint(&batches[shard], task->number);
        od_put_varint(&batches[shard], (uint64_t)task->part.date);
        od_put_span(&batches[shard], shard ? (od_span){0} : receipt);
    }
    for (size_t i = 0; i < OD_ITEM_COUNT(&rows->locators, od_locator); i++)
        OD_GOTO(od_parcel_add(&batches[shard_of(locators[i].key, shards)], rows, &reader, locators[i].ref,
                              error));
    for (size_t shard = 0; shard < shards; shard++)
        OD_GOTO(od_parcel_seal(&batches[shard], &stage->plan, shard, error));
cleanup:
    od_buffer_free(&reader.window);
    return status;
}

ogrdelta_status ogrdelta_cluster_scan(ogrdelta_bytes plan, ogrdelta_bytes task_bytes, ogrdelta_bytes *batches,
                                      size_t count, ogrdelta_error *error)
{
    od_status status;
    od_stage stage = {0};
    od_task task;
    od_buffer receipt = {0}, *dealt = calloc(count + 1, sizeof *dealt);
    if (!dealt)
        return od_no_memory(error);
    OD_GOTO(od_stage_join(&stage, plan, 0, error));
    if (count != (size_t)stage.plan.manifest.shards ||
        !od_task_get(od_span_from(task_bytes), &stage.arena, &task))
        OD_GOTO(
            od_fail_as(error, OGRDELTA_USAGE, "a scan needs a task, and room for a batch for each shard"));
    OD_GOTO(read_rows(&stage, &task, &receipt, error));
    status = deal(&stage, &task, od_buffer_span(&receipt), dealt, error);
cleanup:
    for (size_t shard = 0; shard < count; shard++) {
        if (status != OGRDELTA_OK)
            od_buffer_free(&dealt[shard]);
        batches[shard] = od_hand_over(&dealt[shard]);
    }
    free(dealt);
    od_buffer_free(&receipt);
    od_stage_leave(&stage);
    return status;
}

/* One shard against its own store: finding its changes, and after the commit, writing them into it. */

#include "cluster/plan.h"
#include "cluster/report.h"
#include "os/file.h"
#include "store/prepared.h"

typedef struct classifier {
    od_stage stage;
    size_t shard;
    od_scan_request request;
    uint64_t shuffled;
    od_buffer receipts, report;
} classifier;

/* A batch that is missing would make its rows look deleted, so there must be exactly one of each task. */
static od_status sort_batches(classifier *state, const ogrdelta_bytes *batches, size_t count, od_error *error)
{
    const od_cluster_plan *plan = &state->stage.plan;
    if (count != plan->tasks)
        return od_fail(error, "shard %zu got %zu batches from %s tasks. Nothing was committed", state->shard,
                       count, od_grouped(plan->tasks).text);
    od_span *rows = od_arena_alloc(&state->stage.arena, count + 1, sizeof *rows);
    od_part *parts = od_arena_alloc(&state->stage.arena, count + 1, sizeof *parts);
    if (!rows || !parts)
        return od_no_memory(error);
    for (size_t i = 0; i < count; i++) {
        od_reader batch = {0};
        bool sealed = od_parcel_open(batches[i], plan, state->shard, &batch);
        uint64_t task = od_get_varint(&batch);
        if (!sealed || task >= count || rows[task].data)
            return od_fail(error, "shard %zu got a batch that is damaged, repeated or not its own",
                           state->shard);
        parts[task].date = (int64_t)od_get_varint(&batch);
        od_span receipt = od_get_span(&batch);
        od_put(&state->receipts, receipt.data, receipt.size);
        rows[task] = (od_span){batch.at, batch.left};
        state->shuffled += batches[i].size;
    }
    state->request.parcels = rows;
    state->request.parcel_count = count;
    state->request.parts = parts;
    return od_buffer_check(&state->receipts, error);
}

static od_status open_shard(classifier *state, od_error *error)
{
    const od_tracker *tracker = state->stage.tracker;
    od_store **store = &state->request.store;
    state->request.head = &tracker->store.head;
    if (!tracker->store.manifest.generation)
        return OGRDELTA_OK;
    OD_TRY(od_shard_catch_up(&tracker->store, (int64_t)state->shard, error));
    const char *path = od_shard_path(&state->stage.arena, tracker->store_path, (int64_t)state->shard);
    OD_TRY(od_store_open(path, tracker->policy->layer, false, store, error));
    if (!*store || (*store)->head.scans != tracker->store.manifest.generation)
        return od_shards_moved_on(&tracker->store, error);
    state->request.head = &(*store)->head;
    return OGRDELTA_OK;
}

static od_status find_changes(classifier *state, od_error *error)
{
    od_changeset *made = state->stage.changeset;
    od_scan_request *request = &state->request;
    request->policy = state->stage.tracker->policy;
    request->layouts = &made->layouts;
    request->window.column = -1;
    request->emit_unchanged = state->stage.options.scan.force;
    OD_TRY(state->stage.plan.skipped ? od_scan_skip(request, &made->findings, error)
                                     : od_scan(request, &made->findings, error));
    od_store_release(request->store);
    OD_TRY(od_changeset_causes(made, &made->arena, &made->causes, error));
    return od_report_put(&state->report, &made->findings, &made->causes, state->shuffled,
                         od_buffer_span(&state->receipts), error);
}

/* Hands the report and what was found over to the file. */
static od_status write_changes(classifier *state, const char *path, od_error *error)
{
    od_status status;
    od_findings *findings = &state->stage.changeset->findings;
    od_spool_reader reader = {0};
    od_prepared prepared = {.tally = findings->changes.tally,
                            .note = state->report,
                            .refreshed = findings->refreshed,
                            .sightings = findings->sightings};
    state->report = findings->refreshed = findings->sightings = (od_buffer){0};
    OD_GOTO(od_prepared_create(path, (int64_t)state->shard, &prepared, error));
    for (size_t i = 0; i < findings->changes.count; i++) {
        od_change change;
        OD_GOTO(od_changes_read(&findings->changes, &reader, findings->changes.refs[i], &change, error));
        OD_GOTO(od_prepared_add(&prepared, &change, error));
    }
    status = od_prepared_publish(&prepared, error);
cleanup:
    od_prepared_close(&prepared);
    od_buffer_free(&reader.window);
    return status;
}

ogrdelta_status ogrdelta_cluster_classify(ogrdelta_bytes plan, size_t shard, const ogrdelta_bytes *batches,
                                          size_t count, ogrdelta_bytes *report, ogrdelta_error *error)
{
    od_status status;
    classifier state = {.shard = shard};
    od_prepared prepared = {0};
    *report = (ogrdelta_bytes){0};
    OD_GOTO(od_stage_join(&state.stage, plan, shard, error));
    const char *path = od_stage_prepared(&state.stage, shard);
    OD_GOTO(sort_batches(&state, batches, count, error));
    OD_GOTO(open_shard(&state, error));
    OD_GOTO(find_changes(&state, error));
    OD_GOTO(write_changes(&state, path, error));
    /* Of two that ran this stage, the first one's file stays, so the report is taken from the file. */
    OD_GOTO(od_prepared_open(path, (int64_t)shard, &prepared, error));
    OD_GOTO(od_parcel_seal(&prepared.note, &state.stage.plan, shard, error));
    *report = od_hand_over(&prepared.note);
cleanup:
    od_prepared_close(&prepared);
    od_store_close(state.request.store);
    od_buffer_free(&state.receipts);
    od_buffer_free(&state.report);
    od_stage_leave(&state.stage);
    return status;
}

ogrdelta_status ogrdelta_cluster_settle(ogrdelta_bytes plan, size_t shard, ogrdelta_error *error)
{
    od_status status;
    od_stage stage = {0};
    OD_GOTO(od_stage_enter(&stage, plan, shard, error));
    const od_manifest *newest = &stage.tracker->store.manifest, *own = &stage.plan.manifest;
    if (newest->generation > own->generation) /* that run caught every shard up */
        goto cleanup;
    if (strcmp(newest->token, own->token) != 0)
        OD_GOTO(od_fail_as(error, OGRDELTA_USAGE,
                           "this delta was not committed to %s, so it cannot be settled",
                           stage.tracker->store_path));
    OD_GOTO(od_shard_catch_up(&stage.tracker->store, (int64_t)shard, error));
    od_path_remove(od_stage_prepared(&stage, shard));
cleanup:
    od_stage_leave(&stage);
    return status;
}

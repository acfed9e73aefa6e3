/* A look back at all layers. One that joined the policy late, or was out of it for a time, lacks some runs.
 * It then stands at the last that it has. */
#include <inttypes.h>

#include "base/sort.h"
#include "tracker/builder.h"
#include "tracker/dataset.h"

/* The runs of each layer, and after them those of the whole. */
static od_status load_timelines(od_dataset *dataset, od_timeline *timelines, od_error *error)
{
    od_buffer all = {0};
    od_status status = OGRDELTA_OK;
    for (size_t i = 0; i < dataset->count && status == OGRDELTA_OK; i++) {
        od_sidecar *store = &dataset->trackers[i]->store;
        OD_GOTO(od_sidecar_enter(store, error));
        if (store->summary)
            store->summary->looks_back_to = INT64_MAX; /* it needs no rows */
        status = od_sidecar_leave(store, od_timeline_load(store, &dataset->arena, &timelines[i], error));
        od_put(&all, timelines[i].runs, timelines[i].count * sizeof(od_timeline_run));
    }
cleanup:;
    od_span runs = od_arena_take(&dataset->arena, &all);
    od_timeline *whole = &timelines[dataset->count];
    *whole = (od_timeline){(void *)runs.data, runs.size / sizeof(od_timeline_run)};
    od_sort(whole->runs, whole->count, sizeof *whole->runs, offsetof(od_timeline_run, number), NULL);
    return status ? status : od_arena_check(&dataset->arena, error);
}

/* The last run up to that number; one of number 0 if there is none. */
static od_timeline_run run_up_to(const od_timeline *timeline, int64_t number)
{
    size_t count = timeline->count;
    while (count && timeline->runs[count - 1].number > number)
        count--;
    return count ? timeline->runs[count - 1] : (od_timeline_run){0};
}

static od_status find_stretch(od_dataset *dataset, const od_timeline *whole, od_replay replay,
                              od_stretch *stretch, od_error *error)
{
    od_tracker *lead = dataset->lead;
    if (replay.kind == OD_REPLAY_CONSUMER)
        OD_TRY(od_tracker_find_consumer(lead, replay.consumer, &replay.run, error));
    if (replay.kind == OD_REPLAY_RUN)
        replay = (od_replay){.until = replay.run};
    *stretch = (od_stretch){.after = replay.run};
    OD_TRY(od_stretch_find(lead, whole, replay, stretch, error));
    if (!replay.until) /* a reset may have come since the last run */
        memcpy(stretch->until.store_id, lead->store.head.id, OD_UUID_TEXT);
    if (stretch->after && strcmp(run_up_to(whole, stretch->after).store_id, stretch->until.store_id) != 0)
        return od_fail(error,
                       "the store was reset after run %" PRId64
                       ", so no delta leads on from it. Start again from SINCE=0, which gives all live rows",
                       stretch->after);
    return OGRDELTA_OK;
}

static od_status replay_layer(od_dataset *dataset, size_t at, const od_timeline *timeline, od_replay replay,
                              const od_stretch *stretch, od_error *error)
{
    od_tracker *tracker = dataset->trackers[at];
    od_timeline_run since = run_up_to(timeline, stretch->after),
                    until = run_up_to(timeline, stretch->until.number);
    bool one_run = replay.kind == OD_REPLAY_RUN || replay.kind == OD_REPLAY_UNDO || replay.as_of;
    /* A consumer must get what a layer did before it left, as the layer may come back. */
    bool changed = until.number > stretch->after && strcmp(until.store_id, stretch->until.store_id) == 0;
    if (until.number != stretch->until.number && (one_run || !changed))
        return OGRDELTA_OK;
    if (replay.kind == OD_REPLAY_UNDO && at >= dataset->tracked)
        return od_fail_as(error, OGRDELTA_USAGE,
                          "run %" PRId64 " has the layer %s, which %s lacks. Put it back to undo that run",
                          until.number, tracker->policy->layer, dataset->policy->path);
    replay.run = replay.kind == OD_REPLAY_RUN     ? until.number
                 : since.number > until.reset_run ? since.number
                                                  : 0;
    replay.joined_since = stretch->after && !replay.run;
    replay.until = replay.until ? until.number : 0;
    replay.since_date = replay.until_date = (od_date){0};
    return od_dataset_blame(tracker, od_tracker_replay(tracker, replay, &dataset->changesets[at], error),
                            error);
}

od_status od_dataset_replay(od_dataset *dataset, od_replay replay, od_error *error)
{
    for (size_t i = 0; i < dataset->count; i++) {
        od_changeset_free(dataset->changesets[i]);
        dataset->changesets[i] = NULL;
    }
    if (!od_dataset_has_layers(dataset))
        return od_tracker_replay(dataset->lead, replay, dataset->changesets, error);
    od_stretch stretch;
    od_timeline *timelines = od_arena_alloc(&dataset->arena, dataset->count + 1, sizeof *timelines);
    if (!timelines)
        return od_no_memory(error);
    OD_TRY(od_tracker_need_store(dataset->lead, error));
    OD_TRY(load_timelines(dataset, timelines, error));
    OD_TRY(find_stretch(dataset, &timelines[dataset->count], replay, &stretch, error));
    bool any = false;
    for (size_t i = 0; i < dataset->count; i++) {
        if (!dataset->left_out || !dataset->left_out[i])
            OD_TRY(replay_layer(dataset, i, &timelines[i], replay, &stretch, error));
        any |= dataset->changesets[i] != NULL;
    }
    if (!any)
        return od_fail(error, "LAYER: run %" PRId64 " has no such layer", stretch.until.number);
    if (replay.kind != OD_REPLAY_RUN && replay.kind != OD_REPLAY_KEY)
        OD_TRY(od_dataset_unite(dataset, error));
    for (size_t i = 0; i < dataset->count; i++) {
        od_changeset *changeset = dataset->changesets[i];
        if (changeset && (replay.kind == OD_REPLAY_SINCE || replay.kind == OD_REPLAY_CONSUMER)) {
            changeset->base_run = stretch.after;
            changeset->until_run = replay.until || replay.consumer ? stretch.until.number : 0;
        }
    }
    return OGRDELTA_OK;
}

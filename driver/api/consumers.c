/* The public functions on a store's consumers. */
#include "store/consumers.h"

#include "api/handle.h"

static od_status count_lag(od_store *store, const od_consumer *known, ogrdelta_consumer *consumer,
                           od_error *error)
{
    od_status status = OGRDELTA_OK;
    od_arena texts = {0};
    *consumer =
        (ogrdelta_consumer){known->name, known->run, .was_reset = known->run <= store->head.reset_run};
    for (od_run run = {.number = known->run}; run.number < store->head.last_run;) {
        od_arena_reset(&texts);
        OD_GOTO(od_runs_next(store, run.number, &texts, &run, error));
        consumer->runs_behind++;
        for (od_kind kind = 0; kind < OGRDELTA_UNCHANGED; kind++)
            consumer->changes_behind += (int64_t)run.counts[kind];
    }
cleanup:
    od_arena_free(&texts);
    return status;
}

static od_status list(const od_sidecar *store, od_arena *arena, const ogrdelta_consumer *const **consumers,
                      od_error *error)
{
    od_directory directory;
    OD_TRY(od_consumers_read(store, arena, &directory, error));
    ogrdelta_consumer *items = od_arena_alloc(arena, directory.consumer_count + 1, sizeof *items);
    const ogrdelta_consumer **found = od_arena_alloc(arena, directory.consumer_count + 1, sizeof(void *));
    if (!items || !found)
        return od_no_memory(error);
    for (size_t i = 0; store->summary && i < directory.consumer_count; i++) {
        OD_TRY(count_lag(store->summary, &directory.consumers[i], &items[i], error));
        found[i] = &items[i];
    }
    *consumers = found;
    return OGRDELTA_OK;
}

ogrdelta_status ogrdelta_consumers(ogrdelta_delta *delta, const ogrdelta_consumer *const **consumers,
                                   ogrdelta_error *error)
{
    od_sidecar now;
    od_status status =
        od_sidecar_open(delta->tracker->store_path, delta->tracker->store.head.layer, false, &now, error);
    od_lock(&delta->lock);
    if (status == OGRDELTA_OK && now.summary)
        now.summary->looks_back_to = INT64_MAX; /* it needs no rows */
    if (status == OGRDELTA_OK)
        status = list(&now, &delta->arena, consumers, error);
    od_unlock(&delta->lock);
    od_sidecar_close(&now);
    return status;
}

static od_status drop(od_tracker *tracker, const char *name, od_error *error)
{
    od_directory directory;
    od_strings names = {0};
    OD_TRY(od_tracker_read_store(tracker, error));
    OD_TRY(od_tracker_need_store(tracker, error));
    OD_TRY(od_consumers_read(&tracker->store, &tracker->arena, &directory, error));
    int64_t run = od_consumers_position(&directory, name);
    if (run)
        return od_consumers_move(&tracker->store, name, run, 0, error);
    for (size_t i = 0; i < directory.consumer_count; i++)
        od_strings_add(&names, &tracker->arena, directory.consumers[i].name);
    return od_fail(error, "the store %s has no consumer %s; it has %s", tracker->store_path, name,
                   names.count ? od_strings_joined(&names, ", ", &tracker->arena) : "none");
}

ogrdelta_status ogrdelta_drop_consumer(const char *policy, const char *const *options, const char *name,
                                       ogrdelta_error *error)
{
    od_status status;
    od_arena arena = {0};
    od_options parsed;
    od_tracker *tracker = NULL;
    OD_GOTO(od_options_parse(options, &arena, &parsed, error));
    OD_GOTO(od_tracker_new(policy, parsed.policy_text, parsed.store, &tracker, error));
    status = drop(tracker, name, error);
cleanup:
    od_tracker_free(tracker);
    od_arena_free(&arena);
    return status;
}

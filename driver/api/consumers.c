/* The public functions on a store's consumers. */
#include "store/consumers.h"

#include "api/handle.h"
#include "base/min_max.h"

static od_status list_runs(od_sidecar *layers, size_t count, int64_t after, od_arena *arena, od_buffer *runs,
                           od_error *error)
{
    for (od_sidecar *layer = layers; layer < layers + count; layer++) {
        OD_TRY(od_sidecar_enter(layer, error));
        layer->summary->looks_back_to = INT64_MAX; /* it needs no rows */
        OD_TRY(
            od_sidecar_leave(layer, od_runs_list(layer->summary, &layer->head, after, arena, runs, error)));
    }
    od_runs_merge(runs, arena);
    return od_arena_check(arena, error);
}

static od_status count_lag(od_sidecar *layers, size_t count, const od_directory *directory,
                           ogrdelta_consumer *consumers, od_error *error)
{
    od_arena texts = {0};
    od_buffer found = {0};
    int64_t reset_run = 0;
    for (size_t i = 0; i < count; i++)
        reset_run = OD_MAX(reset_run, layers[i].head.reset_run);
    od_status status =
        list_runs(layers, count, od_consumers_slowest(directory, &(od_head){0}), &texts, &found, error);
    for (size_t i = 0; i < directory->consumer_count; i++) {
        const od_consumer *known = &directory->consumers[i];
        consumers[i] = (ogrdelta_consumer){known->name, known->run, .was_reset = known->run <= reset_run};
        for (size_t j = 0; j < OD_ITEM_COUNT(&found, od_run); j++) {
            const od_run *run = &OD_ITEMS(&found, od_run)[j];
            consumers[i].runs_behind += run->number > known->run;
            for (od_kind kind = 0; run->number > known->run && kind < OGRDELTA_UNCHANGED; kind++)
                consumers[i].changes_behind += (int64_t)run->counts[kind];
        }
    }
    od_buffer_free(&found);
    od_arena_free(&texts);
    return status;
}

static od_status list(od_sidecar *layers, size_t count, od_arena *arena,
                      const ogrdelta_consumer *const **consumers, od_error *error)
{
    od_directory directory = {0};
    if (count) {
        OD_TRY(od_sidecar_enter(layers, error));
        layers->summary->looks_back_to = INT64_MAX;
        OD_TRY(od_sidecar_leave(layers, od_consumers_read(layers, arena, &directory, error)));
    }
    ogrdelta_consumer *items = od_arena_alloc(arena, directory.consumer_count + 1, sizeof *items);
    const ogrdelta_consumer **found = od_arena_alloc(arena, directory.consumer_count + 1, sizeof(void *));
    if (!items || !found)
        return od_no_memory(error);
    for (size_t i = 0; i < directory.consumer_count; i++)
        found[i] = &items[i];
    *consumers = found;
    return directory.consumer_count ? count_lag(layers, count, &directory, items, error) : OGRDELTA_OK;
}

ogrdelta_status ogrdelta_consumers(ogrdelta_delta *delta, const ogrdelta_consumer *const **consumers,
                                   ogrdelta_error *error)
{
    od_status status;
    const od_sidecar *then = &delta->tracker->store;
    od_sidecar only = {0}, *layers = &only;
    od_arena heads = {0};
    size_t count = 0;
    OD_GOTO(then->is_layer ? od_sidecar_layers(then->path, &heads, &layers, &count, error)
                           : od_sidecar_open(then->path, then->head.layer, false, &only, error));
    od_lock(&delta->whole->lock);
    status = list(layers, count + only.is_stored, &delta->arena, consumers, error);
    od_unlock(&delta->whole->lock);
cleanup:
    od_sidecar_close(&only);
    od_arena_free(&heads);
    return status;
}

static od_status drop(od_dataset *dataset, const char *name, od_error *error)
{
    od_directory directory;
    od_strings names = {0};
    OD_TRY(od_dataset_read_store(dataset, error));
    od_tracker *tracker = dataset->lead;
    OD_TRY(od_tracker_need_store(tracker, error));
    OD_TRY(od_sidecar_enter(&tracker->store, error));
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
    od_dataset *dataset = NULL;
    OD_GOTO(od_options_parse(options, &arena, &parsed, error));
    OD_GOTO(od_dataset_new(policy, parsed.policy_text, parsed.store, &dataset, error));
    status = drop(dataset, name, error);
cleanup:
    od_dataset_free(dataset);
    od_arena_free(&arena);
    return status;
}

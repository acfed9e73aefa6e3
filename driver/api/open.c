/* The public functions that start from a policy and a list of options. */
#include <stdlib.h>

#include "api/handle.h"
#include "tracker/builder.h"

static ogrdelta_delta *new_handle(void)
{
    ogrdelta_delta *delta = malloc(sizeof *delta);
    if (delta)
        *delta = (ogrdelta_delta){.whole = delta, .references = 1, .lock = OD_MUTEX_INIT};
    return delta;
}

static od_status close_after_failure(od_status status, ogrdelta_delta **delta)
{
    if (status != OGRDELTA_OK) {
        ogrdelta_close(*delta);
        *delta = NULL;
    }
    return status;
}

/* A handle with its options and its policy read. Close it after a failure too. */
static od_status start(const char *policy, const char *const *options, GDALProgressFunc progress,
                       void *progress_data, ogrdelta_delta **made, od_error *error)
{
    ogrdelta_delta *delta = *made = new_handle();
    if (!delta)
        return od_no_memory(error);
    OD_TRY(od_options_parse(options, &delta->arena, &delta->options, error));
    OD_TRY(od_dataset_new(policy, delta->options.policy_text, delta->options.store, &delta->dataset, error));
    for (size_t i = 0; i < delta->dataset->count; i++) {
        delta->dataset->trackers[i]->progress = progress;
        delta->dataset->trackers[i]->progress_data = progress_data;
    }
    return OGRDELTA_OK;
}

static od_status read_store(ogrdelta_delta *delta, od_error *error)
{
    OD_TRY(od_dataset_read_store(delta->dataset, error));
    return od_dataset_narrow(delta->dataset, &delta->options.layers, error);
}

static od_status start_with_store(const char *policy, const char *const *options, GDALProgressFunc progress,
                                  void *progress_data, ogrdelta_delta **delta, od_error *error)
{
    OD_TRY(start(policy, options, progress, progress_data, delta, error));
    return read_store(*delta, error);
}

static od_status describe_layer(ogrdelta_delta *layer, od_error *error)
{
    const od_changeset *changeset = layer->changeset;
    layer->refusal = changeset->refusal;
    od_delta_name_tables(layer);
    OD_TRY(od_tracker_describe(layer->tracker, changeset, &layer->arena, &layer->metadata, error));
    if (layer->options.inspect && layer->options.detail)
        OD_TRY(od_tracker_review(layer->tracker, changeset, &layer->arena, &layer->metadata, error));
    od_sidecar_pause(&layer->tracker->store);
    layer->tracker->progress = NULL;
    return OGRDELTA_OK;
}

static od_status describe_whole(ogrdelta_delta *delta, od_error *error)
{
    od_arena *arena = &delta->arena;
    size_t count = delta->layer_count;
    od_strings *items = od_arena_alloc(arena, count, sizeof *items),
               *warnings = od_arena_alloc(arena, count, sizeof *warnings);
    const char **names = od_arena_alloc(arena, count, sizeof *names);
    od_buffer refusal = {0};
    if (!items || !warnings || !names)
        return od_no_memory(error);
    od_status status = OGRDELTA_OK;
    od_store *connection = NULL;
    for (size_t i = 0; i < count && status == OGRDELTA_OK; i++) {
        delta->layers[i].tracker->store.spare = &connection;
        status = describe_layer(&delta->layers[i], error);
        items[i] = delta->layers[i].metadata;
        warnings[i] = delta->layers[i].changeset->warnings;
        names[i] = delta->layers[i].tracker->policy->layer;
    }
    od_store_close(connection);
    OD_TRY(status);
    od_dataset_total(delta->dataset, items, count, arena, &delta->metadata);
    od_warnings_total(names, warnings, count, arena, &delta->warnings);
    od_dataset_refusal(delta->dataset, &refusal);
    od_span text = od_arena_take(arena, &refusal);
    delta->refusal = text.size ? (const char *)text.data : NULL;
    return od_arena_check(arena, error);
}

/* Completes a handle whose dataset has its changesets. */
static od_status describe(ogrdelta_delta *delta, od_error *error)
{
    const od_dataset *dataset = delta->dataset;
    delta->tracker = dataset->lead;
    if (!od_dataset_has_layers(dataset)) {
        delta->changeset = dataset->changesets[0];
        delta->layers = delta;
        delta->layer_count = 1;
        for (size_t i = 0; i < delta->changeset->warnings.count; i++)
            od_strings_add(&delta->warnings, &delta->arena, delta->changeset->warnings.items[i]);
        return describe_layer(delta, error);
    }
    delta->layers = od_arena_alloc(&delta->arena, dataset->count, sizeof *delta->layers);
    if (!delta->layers)
        return od_no_memory(error);
    for (size_t i = 0; i < dataset->count; i++) {
        if (!dataset->changesets[i])
            continue;
        ogrdelta_delta *layer = &delta->layers[delta->layer_count++];
        *layer = (ogrdelta_delta){.whole = delta,
                                  .options = delta->options,
                                  .tracker = dataset->trackers[i],
                                  .changeset = dataset->changesets[i],
                                  .layers = layer,
                                  .layer_count = 1};
    }
    return describe_whole(delta, error);
}

static od_status start_audit(od_dataset *dataset, od_error *error)
{
    for (size_t i = 0; i < dataset->count; i++)
        if (!dataset->left_out || !dataset->left_out[i])
            OD_TRY(od_changeset_new(dataset->trackers[i], &dataset->changesets[i], error));
    return OGRDELTA_OK;
}

static od_status fill(ogrdelta_delta *delta, od_error *error)
{
    const od_options *options = &delta->options;
    static const od_replay_kind kinds[] = {
        [OD_MODE_RUN] = OD_REPLAY_RUN,           [OD_MODE_SINCE] = OD_REPLAY_SINCE,
        [OD_MODE_HISTORY] = OD_REPLAY_KEY,       [OD_MODE_AS_OF] = OD_REPLAY_SINCE,
        [OD_MODE_VERSIONS] = OD_REPLAY_VERSIONS, [OD_MODE_CONSUMER] = OD_REPLAY_CONSUMER};
    od_replay replay = {.kind = kinds[options->mode],
                        .run = options->run,
                        .key = options->key,
                        .until = options->until,
                        .since_date = options->since_date,
                        .until_date = options->until_date,
                        .consumer = options->consumer,
                        .unchanged = options->scan.unchanged,
                        .as_of = options->mode == OD_MODE_AS_OF,
                        .accept = options->scan.accept};
    OD_TRY(read_store(delta, error));
    if (options->mode == OD_MODE_AUDIT)
        OD_TRY(start_audit(delta->dataset, error));
    else if (options->mode == OD_MODE_PENDING)
        OD_TRY(od_dataset_scan(delta->dataset, &options->scan, error));
    else
        OD_TRY(od_dataset_replay(delta->dataset, replay, error));
    OD_TRY(describe(delta, error));
    delta->is_pending = delta->layers->changeset->is_pending;
    return OGRDELTA_OK;
}

/* A commit that lands during a look leaves it without a base, so the look starts again. */
od_status od_delta_make(ogrdelta_delta **delta, od_error *error)
{
    enum { TRIES = 4 };
    od_status status = fill(*delta, error);
    for (int tries = 1; status == OGRDELTA_CONFLICT && tries < TRIES; tries++) {
        ogrdelta_delta *failed = *delta;
        const od_tracker *old = failed->dataset->trackers[failed->dataset->tracked - 1];
        status = start(old->policy->path, failed->options.given.items, old->progress, old->progress_data,
                       delta, error);
        if (status == OGRDELTA_OK)
            (*delta)->options.scan.threads = failed->options.scan.threads;
        ogrdelta_close(failed);
        if (status == OGRDELTA_OK)
            status = fill(*delta, error);
    }
    return status;
}

ogrdelta_status ogrdelta_open(const char *policy, const char *const *options, GDALProgressFunc progress,
                              void *progress_data, ogrdelta_delta **delta, ogrdelta_error *error)
{
    od_status status;
    OD_GOTO(start(policy, options, progress, progress_data, delta, error));
    bool inspect = (*delta)->options.inspect;
    OD_GOTO(((*delta)->options.share ? od_delta_share : od_delta_make)(delta, error));
    if (!inspect)
        OD_GOTO(od_dataset_check((*delta)->dataset, error));
    status = od_dataset_expect((*delta)->dataset, (*delta)->options.delta_id, error);
cleanup:
    return close_after_failure(status, delta);
}

ogrdelta_status ogrdelta_open_rollback(const char *policy, const char *const *options, ogrdelta_delta **made,
                                       ogrdelta_error *error)
{
    od_status status;
    OD_GOTO(start_with_store(policy, options, NULL, NULL, made, error));
    ogrdelta_delta *delta = *made;
    if (delta->options.scan.effective.given || delta->options.consumer)
        OD_GOTO(od_fail_as(error, OGRDELTA_USAGE, "a rollback takes neither EFFECTIVE nor CONSUMER"));
    delta->options.mode = OD_MODE_PENDING;
    delta->is_pending = true;
    OD_GOTO(od_dataset_replay(delta->dataset, (od_replay){.kind = OD_REPLAY_UNDO}, error));
    status = describe(delta, error);
cleanup:
    return close_after_failure(status, made);
}

od_status od_delta_wrap(od_dataset *dataset, const od_options *options, ogrdelta_delta **made,
                        od_error *error)
{
    ogrdelta_delta *delta = *made = new_handle();
    if (!delta) {
        od_dataset_free(dataset);
        return od_no_memory(error);
    }
    delta->options =
        (od_options){.kinds = options->kinds, .detail = options->detail, .inspect = options->inspect};
    delta->dataset = dataset;
    return close_after_failure(describe(delta, error), made);
}

od_status od_delta_add(ogrdelta_delta *delta, const od_strings *items, const od_strings *warnings,
                       od_error *error)
{
    ogrdelta_delta *whole = delta->whole;
    for (size_t i = 0; i < items->count; i++)
        od_strings_add(&delta->metadata, &delta->arena, items->items[i]);
    for (size_t i = 0; i < warnings->count; i++)
        if (od_strings_find_name(&whole->warnings, warnings->items[i]) < 0)
            od_strings_add(&whole->warnings, &whole->arena, warnings->items[i]);
    OD_TRY(od_arena_check(&delta->arena, error));
    return od_arena_check(&whole->arena, error);
}

ogrdelta_status ogrdelta_reset(const char *policy, const char *const *options, ogrdelta_error *error)
{
    ogrdelta_delta *delta = NULL;
    od_status status = start_with_store(policy, options, NULL, NULL, &delta, error);
    if (status == OGRDELTA_OK)
        status = delta->dataset->left_out
                     ? od_fail_as(error, OGRDELTA_USAGE, "a reset is of the whole store; leave LAYER out")
                     : od_tracker_reset(delta->dataset->lead, error);
    ogrdelta_close(delta);
    return status;
}

ogrdelta_status ogrdelta_verify(const char *policy, const char *const *options, GDALProgressFunc progress,
                                void *progress_data, ogrdelta_error *error)
{
    ogrdelta_delta *delta = NULL;
    od_status status = start_with_store(policy, options, progress, progress_data, &delta, error);
    if (status == OGRDELTA_OK)
        status = od_dataset_verify(delta->dataset, error);
    ogrdelta_close(delta);
    return status;
}

ogrdelta_status ogrdelta_lineage(const char *policy, const char *const *options, char **json,
                                 ogrdelta_error *error)
{
    od_status status;
    ogrdelta_delta *delta = NULL;
    od_buffer out = {0};
    OD_GOTO(start_with_store(policy, options, NULL, NULL, &delta, error));
    int64_t run = delta->options.mode == OD_MODE_RUN ? delta->options.run : OD_LAST_RUN;
    OD_GOTO(od_dataset_lineage(delta->dataset, run, &out, error));
    od_put_byte(&out, 0);
    status = od_buffer_check(&out, error);
cleanup:
    if (status != OGRDELTA_OK)
        od_buffer_free(&out);
    *json = (char *)out.data;
    ogrdelta_close(delta);
    return status;
}

/* The pending delta of all layers. Each delivery is found once, before any layer is read, and is looked at
 * again after the last. Small layers are scanned side by side, each on one thread; a large one has all
 * threads. */
#include "base/min_max.h"
#include "source/cache.h"
#include "tracker/dataset.h"
#include "tracker/pending.h"
#include "tracker/team.h"

/* Each thread has the delivery and the store open, with all of their schemas in memory. */
enum { MOST_SIDE_BY_SIDE = 8 };

enum { SMALL_ROWS = 1 << 14, SMALL_BYTES = 4 << 20, ROWS_WORTH_OF_OPENING = 500 };

typedef struct layer {
    size_t index; /* in the dataset */
    od_tracker *tracker;
    od_scan_options options;
    const char *source; /* its name, resolved; NULL if it is found by the layer's name */
    od_intake *delivery;
    bool is_first; /* to read that */
} layer;

typedef struct scan {
    od_dataset *dataset;
    od_arena arena;
    layer *layers; /* those that are not left out */
    double *weights;
    size_t count;
    od_store *stores[MOST_SIDE_BY_SIDE]; /* each thread's connection, between two layers */
} scan;

static od_status check_options(const od_dataset *dataset, const od_scan_options *options, od_error *error)
{
    bool shares = false;
    for (size_t i = 0; i < dataset->tracked; i++)
        shares |= !dataset->trackers[i]->policy->source.is_own;
    for (size_t i = dataset->tracked; dataset->left_out && i < dataset->count; i++)
        if (!dataset->left_out[i])
            return od_fail_as(
                error, OGRDELTA_USAGE,
                "LAYER: %s is no longer in %s, so it has only a past. Give RUN, SINCE or HISTORY",
                dataset->trackers[i]->policy->layer, dataset->policy->path);
    if (options->source_layer && od_dataset_has_layers(dataset))
        return od_fail_as(error, OGRDELTA_USAGE,
                          "%s has `layers`, so the delivery's layer cannot be named. Set source.layer in the "
                          "layer that it is for",
                          dataset->policy->path);
    if (options->source && !shares)
        return od_fail_as(
            error, OGRDELTA_USAGE,
            "SOURCE replaces the source.path that the layers share, but each layer of %s has its own",
            dataset->policy->path);
    return OGRDELTA_OK;
}

/* Takes all of the policy's layers, as whether one shares its source must not depend on LAYER. */
static od_status list_layers(scan *all, const od_scan_options *options, od_error *error)
{
    od_dataset *dataset = all->dataset;
    all->layers = od_arena_alloc(&all->arena, dataset->tracked, sizeof *all->layers);
    all->weights = od_arena_alloc(&all->arena, dataset->tracked, sizeof *all->weights);
    if (!all->layers || !all->weights)
        return od_no_memory(error);
    for (size_t i = 0; i < dataset->tracked; i++) {
        od_policy *policy = dataset->trackers[i]->policy;
        layer *one = &all->layers[i];
        *one = (layer){
            .index = i, .tracker = dataset->trackers[i], .options = od_scan_options_for(policy, options)};
        one->source = one->options.source;
        if (!one->source && policy->source.path)
            one->source = od_resolve_path(&all->arena, policy->folder, policy->source.path);
        policy->source.is_shared = one->source && !policy->source.is_own;
        for (const layer *other = all->layers; one->source && other < one; other++)
            if (od_same_text(other->source, one->source)) {
                policy->source.is_shared = other->tracker->policy->source.is_shared = true;
                break;
            }
    }
    for (size_t i = 0; i < dataset->tracked; i++) {
        if (dataset->left_out && dataset->left_out[i])
            continue;
        all->weights[all->count] = (double)dataset->trackers[i]->store.head.live + ROWS_WORTH_OF_OPENING;
        all->layers[all->count++] = all->layers[i];
    }
    return od_arena_check(&all->arena, error);
}

static bool reads_same_files(const layer *a, const layer *b)
{
    const od_source_policy *left = &a->tracker->policy->source, *right = &b->tracker->policy->source;
    return a->source && od_same_text(a->source, b->source) && left->complete == right->complete &&
           od_same_text(left->date_format, right->date_format);
}

static od_status find_delivery(scan *all, layer *one, od_error *error)
{
    const od_policy *policy = one->tracker->policy;
    const layer *first = all->layers;
    while (first < one && !reads_same_files(first, one))
        first++;
    one->is_first = first == one;
    one->delivery = one->is_first ? od_arena_alloc(&all->arena, 1, sizeof(od_intake)) : first->delivery;
    if (!one->delivery)
        return od_no_memory(error);
    if (one->is_first)
        OD_TRY(od_intake_list(policy, one->options.source, &all->arena, one->delivery, error));
    if (!one->is_first && !one->delivery->mark)
        one->delivery->mark = od_intake_mark(one->delivery);
    return od_intake_digest(policy, &all->arena, one->delivery, error);
}

static bool is_small(const od_pending *run)
{
    int64_t rows = run->source ? od_source_size(run->source) : 0;
    const od_head *head = &run->tracker->store.head;
    if (head->live >= SMALL_ROWS || rows >= 0)
        return head->live < SMALL_ROWS && rows < SMALL_ROWS;
    return head->live || (run->intake.provenance.files && run->intake.size < SMALL_BYTES);
}

static od_status scan_layer(void *context, size_t at, size_t thread, od_turn *turn, od_error *error)
{
    od_status status;
    scan *all = context;
    layer *one = &all->layers[at];
    od_tracker *tracker = one->tracker;
    od_pending run = {.tracker = tracker,
                      .options = &one->options,
                      .progress = od_turn_progress,
                      .progress_data = turn,
                      .delivery = one->delivery,
                      .audits_layers = one->is_first && tracker->policy->source.is_shared &&
                                       !all->dataset->left_out && !tracker->is_temporary};
    tracker->store.spare = &all->stores[thread];
    OD_GOTO(od_sidecar_enter(&tracker->store, error));
    OD_GOTO(od_pending_begin(&run, error));
    if (all->count > 1 && is_small(&run))
        one->options.threads = 1;
    else
        OD_GOTO(od_turn_is_large(turn, error));
    status = od_pending_compare(&run, error);
cleanup:
    od_source_close(run.source);
    all->dataset->changesets[one->index] = run.changeset;
    return od_dataset_blame(
        tracker, od_changeset_finish(tracker, &all->dataset->changesets[one->index], status), error);
}

static od_status confirm(scan *all, od_error *error)
{
    for (const layer *one = all->layers; one < all->layers + all->count; one++)
        if (one->is_first)
            OD_TRY(od_intake_confirm(one->delivery, &all->arena, error));
    return OGRDELTA_OK;
}

static od_status scan_layers(scan *all, const od_scan_options *options, od_error *error)
{
    OD_TRY(list_layers(all, options, error));
    for (layer *one = all->layers; one < all->layers + all->count; one++) {
        od_status status = find_delivery(all, one, error);
        OD_TRY(one->tracker->policy->source.is_shared ? status
                                                      : od_dataset_blame(one->tracker, status, error));
    }
    /* A source refuses to lead to a policy, but can tell only on its own thread. */
    size_t threads = options->threads < 1 || od_source_is_reading() ? 1 : (size_t)options->threads;
    const od_tracker *first = all->dataset->trackers[0];
    od_team_request team = {.layers = all->count,
                            .threads = OD_MIN(OD_MIN(threads, all->count), MOST_SIDE_BY_SIDE),
                            .weights = all->weights,
                            .progress = first->progress,
                            .progress_data = first->progress_data,
                            .job = scan_layer,
                            .context = all};
    od_status status = od_team_run(&team, error);
    /* A delivery that was replaced meanwhile is the cause of whatever else went wrong. */
    if (status != OGRDELTA_CANCELLED)
        OD_TRY(confirm(all, error));
    return status;
}

od_status od_dataset_scan(od_dataset *dataset, const od_scan_options *options, od_error *error)
{
    OD_TRY(check_options(dataset, options, error));
    for (size_t i = 0; i < dataset->tracked; i++) {
        od_changeset_free(dataset->changesets[i]);
        dataset->changesets[i] = NULL;
    }
    if (!od_dataset_has_layers(dataset))
        return od_tracker_scan(dataset->lead, options, dataset->changesets, error);
    scan all = {.dataset = dataset};
    od_source_cache cache = OD_NEW_SOURCE_CACHE;
    od_scan_options shared = *options;
    shared.cache = options->cache ? options->cache : &cache;
    od_status status = scan_layers(&all, &shared, error);
    for (size_t i = 0; i < OD_COUNT(all.stores); i++)
        od_store_close(all.stores[i]);
    od_source_cache_free(&cache);
    od_arena_free(&all.arena);
    return status == OGRDELTA_OK ? od_dataset_unite(dataset, error) : status;
}

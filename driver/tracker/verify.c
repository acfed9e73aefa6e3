/* Checks a store against itself: the runs cover the versions, the versions chain up, each stored feature
 * still gives its key and digest, and the index names exactly the live ones. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/progress.h"
#include "base/record.h"
#include "tracker/dataset.h"

typedef struct verifier {
    od_tracker *tracker;
    od_layouts layouts;
    od_store *store; /* the one that is being checked */
    uint64_t rows;   /* live in those so far */
    od_hasher hasher;
    od_binding binding;
    uint32_t layout; /* that those two are for */
    od_arena values;
    od_key_hash *live; /* for each version, its key while it is live; else zeros */
} verifier;

static od_status fault(const verifier *state, uint32_t number, const char *what, od_error *error)
{
    return od_store_damaged(
        state->store, od_arena_printf(&state->tracker->arena, "event %" PRIu32 " %s", number, what), error);
}

static od_status check_feature(verifier *state, uint32_t number, const od_version *version, od_error *error)
{
    od_tracker *tracker = state->tracker;
    uint8_t digest[OD_DIGEST_SIZE];
    if (version->layout < 1 || version->layout > state->layouts.count)
        return fault(state, number, "names unknown columns", error);
    const od_layout *layout = od_layout_of(&state->layouts, version->layout);
    if (!version->record.size)
        return OGRDELTA_OK;
    if (state->layout != version->layout) {
        od_hasher_free(&state->hasher);
        OD_TRY(od_hasher_init(&state->hasher, &layout->definition, tracker->store.head.secret, error));
        OD_TRY(
            od_binding_make(&layout->definition, &layout->schema, &tracker->arena, &state->binding, error));
        state->layout = version->layout;
    }
    od_arena_reset(&state->values);
    od_value *row = od_arena_alloc(&state->values, layout->schema.count, sizeof *row);
    if (!row || !od_record_read(version->record, &state->values, row, layout->schema.count))
        return state->values.failed ? od_no_memory(error) : fault(state, number, "cannot be read", error);
    OD_TRY(od_hasher_key(&state->hasher, &state->binding, row, error));
    OD_TRY(od_hasher_digest(&state->hasher, &state->binding, row, digest, error));
    if (!od_span_equal(od_buffer_span(&state->hasher.key), version->key) ||
        memcmp(digest, version->digest, sizeof digest) != 0)
        return fault(state, number, "does not give its key and digest", error);
    return OGRDELTA_OK;
}

static od_status check_run(verifier *state, const od_run *run, od_error *error)
{
    enum { VERSIONS_IN_A_STEP = 4096 };
    od_tracker *tracker = state->tracker;
    uint64_t counts[OD_KIND_COUNT] = {0};
    for (uint32_t number = run->first_version; number - run->first_version < run->version_count; number++) {
        od_version version;
        OD_TRY(od_versions_get(state->store, number, &version, error));
        od_key_hash key = od_key_hash_of(&tracker->store.head, version.key);
        if (version.kind != OGRDELTA_INSERTED && !od_key_hash_equal(state->live[version.previous], key))
            return fault(state, number, "replaces no live row of its key", error);
        state->live[version.previous] = (od_key_hash){0};
        if (version.kind != OGRDELTA_DELETED) {
            state->live[number] = key;
            OD_TRY(check_feature(state, number, &version, error));
        }
        counts[version.kind]++;
        if (number % VERSIONS_IN_A_STEP == 0)
            OD_TRY(od_progress(tracker->progress, tracker->progress_data,
                               (double)number / state->store->head.versions, error));
    }
    if (memcmp(counts, run->counts, OGRDELTA_UNCHANGED * sizeof *counts) != 0)
        return fault(state, run->first_version, "starts a run whose counts are wrong", error);
    return OGRDELTA_OK;
}

static od_status check_runs(verifier *state, od_error *error)
{
    od_tracker *tracker = state->tracker;
    uint32_t next = 1;
    for (od_run run = {0}; run.number < tracker->store.head.last_run; next += run.version_count) {
        OD_TRY(od_runs_next(state->store, run.number, &tracker->arena, &run, error));
        if (run.first_version != next)
            break;
        OD_TRY(check_run(state, &run, error));
        if (run.number == tracker->store.head.reset_run)
            memset(state->live, 0, ((size_t)state->store->head.versions + 1) * sizeof *state->live);
    }
    return next == state->store->head.versions + 1 ? OGRDELTA_OK
                                                   : fault(state, next, "belongs to no run", error);
}

static od_status check_index(verifier *state, od_error *error)
{
    od_status status;
    od_index index = {0};
    uint32_t versions = state->store->head.versions;
    OD_GOTO(od_index_load(state->store, 1, &index, error));
    for (size_t i = 0; i < OD_ITEM_COUNT(&index.entries, od_entry); i++) {
        const od_entry *entry = &OD_ITEMS(&index.entries, od_entry)[i];
        if (entry->version > versions ||
            !od_key_hash_equal(state->live[entry->version], (od_key_hash){entry->high, entry->low}))
            OD_GOTO(fault(state, entry->version, "is in the index, but is not live", error));
        state->live[entry->version] = (od_key_hash){0};
    }
    for (uint32_t number = 1; number <= versions; number++)
        if (!od_key_hash_equal(state->live[number], (od_key_hash){0}))
            OD_GOTO(fault(state, number, "is live, but is not in the index", error));
cleanup:
    od_index_free(&index);
    return status;
}

static od_status check_store(od_store *store, const od_head *head, void *context, od_error *error)
{
    verifier *state = context;
    state->store = store;
    state->rows += head->live;
    free(state->live);
    state->live = calloc((size_t)head->versions + 1, sizeof *state->live);
    if (!state->live)
        return od_no_memory(error);
    if (store != state->tracker->store.summary)
        OD_TRY(od_store_check_file(store, error));
    OD_TRY(check_runs(state, error));
    return check_index(state, error);
}

static od_status verify_layer(od_tracker *tracker, bool checks_file, od_error *error)
{
    od_status status;
    verifier state = {.tracker = tracker};
    OD_TRY(od_sidecar_enter(&tracker->store, error));
    od_store *summary = tracker->store.summary;
    if (checks_file)
        OD_GOTO(od_store_check_file(summary, error));
    OD_GOTO(od_layouts_load(summary, &tracker->arena, &state.layouts, error));
    OD_GOTO(od_sidecar_each(&tracker->store, check_store, &state, error));
    if (state.rows != tracker->store.head.live)
        status = od_store_damaged(summary, "its shards do not hold the rows that its manifest counts", error);
cleanup:
    free(state.live);
    od_hasher_free(&state.hasher);
    od_arena_free(&state.values);
    return od_sidecar_leave(&tracker->store, status);
}

od_status od_dataset_verify(od_dataset *dataset, od_error *error)
{
    bool first = true;
    OD_TRY(od_tracker_need_store(dataset->lead, error));
    for (size_t i = 0; i < dataset->count; i++) {
        od_tracker *tracker = dataset->trackers[i];
        if (!tracker->store.is_stored || (dataset->left_out && dataset->left_out[i]))
            continue;
        OD_TRY(od_dataset_blame(tracker, verify_layer(tracker, first, error), error));
        first = false;
    }
    return OGRDELTA_OK;
}

/* Opening and closing a delta, and its tables. */
#include "run/delta.h"

#include <stdlib.h>
#include <unistd.h>

#include "run/shards.h"

static const char BEFORE[] = "delta_before", HISTORY[] = "delta_history";

/* Absolute, because the process may change its folder before it commits. */
static od_status find_store_path(ogrdelta_delta *delta, od_error *error)
{
    const char *path = delta->options.store ? delta->options.store : delta->policy->store.path;
    char *here = *path == '/' ? NULL : getcwd(NULL, 0);
    delta->store_path = here ? od_arena_printf(&delta->arena, "%s/%s", here, path) : path;
    free(here);
    if (strncmp(delta->store_path, "/vsi", 4) == 0)
        return od_fail_as(error, OGRDELTA_USAGE,
                          "the store %s must be a file on disk. Set store.path, or the option STORE",
                          delta->store_path);
    return od_arena_check(&delta->arena, error);
}

od_status od_delta_new(const char *policy, const char *const *options, ogrdelta_delta **made, od_error *error)
{
    od_status status;
    ogrdelta_delta *delta = calloc(1, sizeof *delta);
    *made = NULL;
    if (!delta)
        return od_no_memory(error);
    atomic_init(&delta->references, 1);
    delta->lock = OD_NEW_MUTEX;
    OD_GOTO(od_options_parse(options, &delta->arena, &delta->options, error));
    const char *text = delta->options.policy_text;
    OD_GOTO(text ? od_policy_parse(policy, od_span_of(text), &delta->policy, error)
                 : od_policy_load(policy, &delta->policy, error));
    OD_GOTO(find_store_path(delta, error));
    delta->policy_version = delta->policy->version;
    *made = delta;
    delta = NULL;
cleanup:
    ogrdelta_close(delta);
    return status;
}

static od_status no_store(const ogrdelta_delta *delta, od_error *error)
{
    if (delta->policy->store.must_exist)
        return od_fail(
            error,
            "the store %s is missing or has no runs, and store.must_exist is true (%s). Restore it, or set "
            "must_exist to false for a first run",
            delta->store_path, od_policy_location(delta->policy, "store.must_exist").text);
    return od_fail(error, "there is no store at %s, so there are no runs yet", delta->store_path);
}

od_status od_delta_open_store(ogrdelta_delta *delta, od_error *error)
{
    OD_TRY(od_shards_open_ledger(delta, error));
    delta->makes_store = !delta->store || !delta->store->head.scans;
    if (delta->makes_store && delta->policy->store.must_exist)
        return no_store(delta, error);
    if (!delta->store)
        return od_head_new(delta->policy->layer, &delta->head, error);
    delta->head = delta->store->head;
    if (delta->manifest.generation)
        delta->head.live = (uint64_t)delta->manifest.live;
    delta->head.layer = od_arena_text(&delta->arena, delta->head.layer);
    delta->head.state = od_arena_span(&delta->arena, delta->head.state);
    delta->base_run = delta->head.last_run;
    if (!delta->head.state.size || !od_head_has_runs(&delta->head))
        return od_arena_check(&delta->arena, error);
    od_state *stored = od_arena_alloc(&delta->arena, 1, sizeof *stored);
    OD_TRY(od_arena_check(&delta->arena, error));
    if (!od_state_get(delta->head.state, &delta->arena, stored))
        return od_store_damaged(delta->store, "its state", error);
    delta->stored = stored;
    return OGRDELTA_OK;
}

od_status od_delta_need_store(ogrdelta_delta *delta, od_error *error)
{
    OD_TRY(od_delta_open_store(delta, error));
    return delta->store ? OGRDELTA_OK : no_store(delta, error);
}

static od_status fill(ogrdelta_delta *delta, od_error *error)
{
    od_mode mode = delta->options.mode;
    bool optional = mode == OD_MODE_PENDING || mode == OD_MODE_AUDIT;
    OD_TRY((optional ? od_delta_open_store : od_delta_need_store)(delta, error));
    bool scans = mode == OD_MODE_PENDING && !delta->manifest.generation;
    OD_TRY((scans ? od_delta_scan : od_delta_recall)(delta, error));
    OD_TRY(od_delta_describe(delta, error));
    od_store_close(delta->store);
    delta->store = NULL;
    delta->progress = NULL;
    return OGRDELTA_OK;
}

/* A commit that lands during a look leaves it without a base, so the look starts again. */
static od_status make(ogrdelta_delta **delta, od_error *error)
{
    enum { TRIES = 4 };
    od_status status = fill(*delta, error);
    for (int tries = 1; status == OGRDELTA_CONFLICT && tries < TRIES; tries++) {
        ogrdelta_delta *failed = *delta, *fresh = NULL;
        OD_TRY(od_delta_new(failed->policy->path, failed->options.given.items, &fresh, error));
        fresh->options.mode = failed->options.mode;
        fresh->options.threads = failed->options.threads;
        fresh->progress = failed->progress;
        fresh->progress_data = failed->progress_data;
        ogrdelta_close(failed);
        *delta = fresh;
        status = fill(fresh, error);
    }
    return status;
}

static od_status finish_open(od_status status, ogrdelta_delta **delta)
{
    if (status != OGRDELTA_OK) {
        ogrdelta_close(*delta);
        *delta = NULL;
    }
    return status;
}

ogrdelta_status ogrdelta_open(const char *policy, const char *const *options, GDALProgressFunc progress,
                              void *progress_data, ogrdelta_delta **delta, ogrdelta_error *error)
{
    OD_TRY(od_delta_new(policy, options, delta, error));
    (*delta)->progress = progress;
    (*delta)->progress_data = progress_data;
    return finish_open((*delta)->options.share ? od_delta_share(delta, make, error) : make(delta, error),
                       delta);
}

ogrdelta_status ogrdelta_open_rollback(const char *policy, const char *const *options, ogrdelta_delta **delta,
                                       ogrdelta_error *error)
{
    OD_TRY(od_delta_new(policy, options, delta, error));
    (*delta)->options.mode = OD_MODE_ROLLBACK;
    return finish_open(fill(*delta, error), delta);
}

ogrdelta_delta *ogrdelta_retain(ogrdelta_delta *delta)
{
    atomic_fetch_add(&delta->references, 1);
    return delta;
}

void ogrdelta_close(ogrdelta_delta *delta)
{
    if (!delta || atomic_fetch_sub(&delta->references, 1) > 1)
        return;
    for (size_t i = 0; i < OD_COUNT(delta->tables); i++)
        od_table_free(delta->tables[i]);
    od_findings_free(&delta->findings);
    od_store_close(delta->store);
    od_policy_free(delta->policy);
    od_arena_free(&delta->arena);
    free(delta);
}

od_status od_delta_find_causes(ogrdelta_delta *delta, od_error *error)
{
    if (delta->cause_list)
        return OGRDELTA_OK;
    if (delta->findings.changes.count && !delta->causes.items)
        OD_TRY(od_causes_find(&delta->findings.changes, &delta->layouts, &delta->head, &delta->arena,
                              &delta->causes, error));
    delta->cause_list = od_arena_alloc(&delta->arena, delta->causes.count + 1, sizeof(void *));
    for (size_t i = 0; delta->cause_list && i < delta->causes.count; i++)
        delta->cause_list[i] = &delta->causes.items[i].shown;
    return od_arena_check(&delta->arena, error);
}

ogrdelta_status ogrdelta_causes(ogrdelta_delta *delta, const ogrdelta_cause *const **causes,
                                ogrdelta_error *error)
{
    od_lock(&delta->lock);
    od_status status = od_delta_find_causes(delta, error);
    *causes = delta->cause_list;
    od_unlock(&delta->lock);
    return status;
}

const char *ogrdelta_table_name(const ogrdelta_delta *delta, int index)
{
    if (delta->options.mode == OD_MODE_AUDIT)
        return index >= 0 && index < OD_AUDIT_COUNT ? od_audit_names[index] : NULL;
    return index != 0 ? NULL : delta->options.mode == OD_MODE_HISTORY ? HISTORY : delta->policy->layer;
}

typedef struct audit_request {
    const od_head *head; /* NULL for a shard's own */
    int index;
    ogrdelta_table *table;
} audit_request;

static od_status add_audit_rows(od_store *store, void *context, od_error *error)
{
    const audit_request *request = context;
    return od_audit_add(request->table, request->index, store, request->head ? request->head : &store->head,
                        error);
}

static od_status make_audit_table(ogrdelta_delta *delta, int index, od_error *error)
{
    od_status status;
    od_store *store = NULL;
    bool sharded = delta->manifest.generation > 0;
    audit_request request = {sharded ? NULL : &delta->head, index, NULL};
    bool paired =
        delta->stored ? delta->stored->definition.paired : delta->policy->duplicates == OD_DUPLICATES_PAIR;
    OD_GOTO(od_audit_new(index, paired, &request.table, error));
    OD_GOTO(sharded ? od_ledger_open(delta, &store, error)
                    : od_store_open(delta->store_path, delta->policy->layer, false, &store, error));
    if (store)
        OD_GOTO(index == OD_AUDIT_RUNS ? add_audit_rows(store, &request, error)
                                       : od_shards_each(delta, store, add_audit_rows, &request, error));
    else if (delta->head.last_run)
        OD_GOTO(no_store(delta, error));
    if (sharded && index == OD_AUDIT_EVENTS)
        OD_GOTO(od_audit_order_events(request.table, error));
    delta->tables[index] = request.table;
    request.table = NULL;
cleanup:
    od_table_free(request.table);
    od_store_close(store);
    return status;
}

static od_status make_table(ogrdelta_delta *delta, int index, od_error *error)
{
    const od_options *options = &delta->options;
    if (options->mode == OD_MODE_AUDIT)
        return make_audit_table(delta, index, error);
    od_table_request request = {.name = index ? BEFORE : ogrdelta_table_name(delta, 0),
                                .view = options->mode == OD_MODE_HISTORY ? OD_VIEW_HISTORY : OD_VIEW_DELTA,
                                .changes = &delta->findings.changes,
                                .layouts = &delta->layouts,
                                .head = &delta->head,
                                .kinds = index ? 1U << OGRDELTA_UPDATED : options->kinds,
                                .detail = options->detail,
                                .delivered_shape =
                                    delta->findings.shape_known ? &delta->findings.shape : NULL};
    if (index)
        request.view = OD_VIEW_BEFORE;
    return od_table_new(&request, &delta->tables[index], error);
}

ogrdelta_status ogrdelta_table_get(ogrdelta_delta *delta, const char *name, ogrdelta_table **table,
                                   ogrdelta_error *error)
{
    int index = 0;
    *table = NULL;
    while (ogrdelta_table_name(delta, index) && !od_name_equal(ogrdelta_table_name(delta, index), name))
        index++;
    if (!ogrdelta_table_name(delta, index) &&
        (delta->options.mode == OD_MODE_AUDIT || !od_name_equal(name, BEFORE)))
        return OGRDELTA_OK;
    od_lock(&delta->lock);
    od_status status = delta->tables[index] ? OGRDELTA_OK : make_table(delta, index, error);
    *table = delta->tables[index];
    od_unlock(&delta->lock);
    return status;
}

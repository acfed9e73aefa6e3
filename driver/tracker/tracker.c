/* A tracker's policy and store, and the calls that change that store. */
#include "tracker/tracker.h"
#include "store/consumers.h"

#include <cpl_conv.h>
#include <stdlib.h>

/* Absolute, because the process may change its folder before it commits. */
static od_status find_store_path(od_tracker *tracker, const char *path, od_error *error)
{
    char *here = *path == '/' ? NULL : CPLGetCurrentDir();
    tracker->store_path = od_arena_printf(&tracker->arena, "%s%s%s", here ? here : "", here ? "/" : "", path);
    CPLFree(here);
    if (STARTS_WITH(tracker->store_path, "/vsi"))
        return od_fail_as(error, OGRDELTA_USAGE,
                          "the store %s must be a file on disk. Set store.path, or the option STORE",
                          tracker->store_path);
    return od_arena_check(&tracker->arena, error);
}

od_status od_tracker_of(od_policy *policy, const char *store, od_tracker **made, od_error *error)
{
    od_tracker *tracker = *made = calloc(1, sizeof *tracker);
    if (!tracker) {
        od_policy_free(policy->dataset ? NULL : policy);
        return od_no_memory(error);
    }
    tracker->policy = policy;
    od_status status = find_store_path(tracker, store ? store : policy->store.path, error);
    if (status != OGRDELTA_OK) {
        od_tracker_free(tracker);
        *made = NULL;
    }
    return status;
}

od_status od_tracker_new(const char *path, const char *text, const char *store, od_tracker **made,
                         od_error *error)
{
    od_policy *policy = NULL;
    *made = NULL;
    OD_TRY(text ? od_policy_parse(path, od_span_of(text), &policy, error)
                : od_policy_load(path, &policy, error));
    if (!policy->layer_count)
        return od_tracker_of(policy, store, made, error);
    od_location location = od_policy_location(policy, "layers");
    od_policy_free(policy);
    return od_fail_as(error, OGRDELTA_USAGE,
                      "%s: layers: a cluster takes one layer. Give the large one a policy of its own",
                      location.text);
}

void od_tracker_free(od_tracker *tracker)
{
    if (!tracker)
        return;
    od_sidecar_close(&tracker->store);
    od_policy_free(tracker->policy->dataset ? NULL : tracker->policy);
    od_arena_free(&tracker->arena);
    free(tracker);
}

od_status od_tracker_read_store(od_tracker *tracker, od_error *error)
{
    const od_policy *policy = tracker->policy;
    OD_TRY(od_sidecar_open(tracker->store_path, policy->layer, tracker->for_cluster, &tracker->store, error));
    /* It would move the consumers of the other layers. */
    if (tracker->store.summary && tracker->store.summary->layer_count > 1)
        return od_fail(
            error,
            "the store %s belongs to a dataset of several layers. In %s, write `layers: {%s: {}}` in "
            "place of `layer`, or set another store.path",
            tracker->store_path, policy->path, policy->layer);
    return od_tracker_read_state(tracker, error);
}

od_status od_tracker_read_state(od_tracker *tracker, od_error *error)
{
    const od_policy *policy = tracker->policy;
    const od_head *head = &tracker->store.head;
    if (od_tracker_makes_store(tracker) && policy->store.must_exist)
        return od_fail(
            error,
            "the store %s is missing or has no runs, and store.must_exist is true (%s). Restore it, or set "
            "must_exist to false for a first run",
            tracker->store_path, od_policy_location(policy, "store.must_exist").text);
    if (!head->state.size || !od_head_has_runs(head))
        return OGRDELTA_OK;
    od_state *state = od_arena_alloc(&tracker->arena, 1, sizeof *state);
    OD_TRY(od_arena_check(&tracker->arena, error));
    if (!od_state_get(head->state, &tracker->arena, state))
        return od_store_damaged(&(od_store){.path = tracker->store_path}, "its state", error);
    tracker->state = state;
    return OGRDELTA_OK;
}

od_status od_tracker_need_store(const od_tracker *tracker, od_error *error)
{
    if (tracker->store.summary || (tracker->store.is_layer && tracker->store.is_stored))
        return OGRDELTA_OK;
    return od_fail(error, "there is no store at %s, so there are no runs yet", tracker->store_path);
}

od_status od_tracker_check_store(const od_tracker *tracker, od_error *error)
{
    od_sidecar now;
    const od_head *head = &tracker->store.head;
    od_status status = od_sidecar_open(tracker->store_path, head->layer, false, &now, error);
    /* Until there is a store, each look draws an id of its own. */
    bool same = now.summary ? strcmp(now.head.id, head->id) == 0 && now.head.last_run == head->last_run
                            : od_tracker_makes_store(tracker);
    od_sidecar_close(&now);
    if (status != OGRDELTA_OK || same)
        return status;
    return od_fail_as(error, OGRDELTA_CONFLICT,
                      "another run was committed to %s meanwhile; nothing was changed", tracker->store_path);
}

od_status od_tracker_runs(od_tracker *tracker, int64_t after, od_arena *arena, od_buffer *runs,
                          od_error *error)
{
    od_sidecar *store = &tracker->store;
    OD_TRY(od_sidecar_enter(store, error));
    return od_sidecar_leave(store, od_runs_list(store->summary, &store->head, after, arena, runs, error));
}

od_status od_tracker_commit(const od_tracker *tracker, const od_changeset *const *changesets, size_t count,
                            int64_t *run, od_error *error)
{
    od_status status;
    od_transaction transaction = {.temporary = tracker->is_temporary, .time = tracker->commit_time};
    bool writes = false, changes = false;
    for (size_t i = 0; i < count; i++) {
        OD_TRY(od_changeset_check(changesets[i], error));
        writes |= changesets[i]->commit != NULL;
        changes |= od_changeset_makes_run(changesets[i]);
    }
    if (!writes) {
        const od_changeset *first = count ? changesets[0] : NULL;
        *run = 0;
        if (!first || !first->consumer || first->base_run == first->until_run)
            return OGRDELTA_OK;
        return od_consumers_move(&tracker->store, first->consumer, first->base_run, first->until_run, error);
    }
    if (od_tracker_makes_store(tracker))
        OD_GOTO(od_store_create(tracker->store_path, &tracker->store.head, error));
    OD_GOTO(od_transaction_begin(&transaction, tracker->store_path, &tracker->store.head,
                                 !changes ? 0
                                 : *run   ? *run
                                          : 1,
                                 error));
    for (size_t i = 0; i < count; i++)
        OD_GOTO(od_changeset_write(changesets[i], &transaction, error));
    OD_GOTO(od_transaction_commit(&transaction, error));
    *run = transaction.run;
cleanup:
    od_transaction_close(&transaction);
    return status;
}

od_status od_tracker_reset(const od_tracker *tracker, od_error *error)
{
    od_status status;
    od_transaction transaction = {0};
    OD_TRY(od_tracker_need_store(tracker, error));
    OD_TRY(od_sidecar_need_one_file(&tracker->store,
                                    "which cannot be reset. To start afresh, move the folder away", error));
    OD_GOTO(od_transaction_begin(&transaction, tracker->store_path, &tracker->store.head, 0, error));
    OD_GOTO(od_transaction_reset(&transaction, error));
    status = od_transaction_commit(&transaction, error);
cleanup:
    od_transaction_close(&transaction);
    return status;
}

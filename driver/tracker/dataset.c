#include "tracker/dataset.h"

#include <stdlib.h>

#include "tracker/schema_changes.h"

static od_status make_room(od_dataset *dataset, size_t count, od_error *error)
{
    od_tracker **trackers = od_arena_alloc(&dataset->arena, count, sizeof(void *));
    od_changeset **changesets = od_arena_alloc(&dataset->arena, count, sizeof(void *));
    if (!trackers || !changesets)
        return od_no_memory(error);
    for (size_t i = 0; i < dataset->count; i++)
        trackers[i] = dataset->trackers[i];
    dataset->trackers = trackers;
    dataset->changesets = changesets;
    return OGRDELTA_OK;
}

static od_status add_tracker(od_dataset *dataset, od_policy *policy, const char *store, od_error *error)
{
    OD_TRY(od_tracker_of(policy, store, &dataset->trackers[dataset->count], error));
    dataset->trackers[dataset->count++]->spool = dataset->spool;
    return OGRDELTA_OK;
}

od_status od_dataset_of(od_tracker *tracker, od_changeset *changeset, od_dataset **made, od_error *error)
{
    od_dataset *dataset = *made = calloc(1, sizeof *dataset);
    if (!dataset || make_room(dataset, 1, error)) {
        od_changeset_free(changeset);
        od_tracker_free(tracker);
        od_dataset_free(dataset);
        *made = NULL;
        return od_no_memory(error);
    }
    dataset->policy = tracker->policy;
    dataset->lead = dataset->trackers[0] = tracker;
    dataset->changesets[0] = changeset;
    dataset->count = dataset->tracked = 1;
    return OGRDELTA_OK;
}

od_status od_dataset_new(const char *path, const char *text, const char *store, od_dataset **made,
                         od_error *error)
{
    od_status status;
    od_policy *policy = NULL;
    od_tracker *only = NULL;
    *made = NULL;
    OD_TRY(text ? od_policy_parse(path, od_span_of(text), &policy, error)
                : od_policy_load(path, &policy, error));
    if (!policy->layer_count) {
        OD_TRY(od_tracker_of(policy, store, &only, error));
        return od_dataset_of(only, NULL, made, error);
    }
    od_dataset *dataset = calloc(1, sizeof *dataset);
    if (!dataset) {
        od_policy_free(policy);
        return od_no_memory(error);
    }
    dataset->policy = policy;
    OD_GOTO(od_spool_new_shared(&dataset->spool, error));
    OD_GOTO(make_room(dataset, policy->layer_count, error));
    for (; dataset->tracked < policy->layer_count; dataset->tracked++)
        OD_GOTO(add_tracker(dataset, policy->layers[dataset->tracked], store, error));
    dataset->lead = dataset->trackers[0];
    *made = dataset;
    dataset = NULL;
cleanup:
    od_dataset_free(dataset);
    return status;
}

void od_dataset_free(od_dataset *dataset)
{
    if (!dataset)
        return;
    bool owns_policy = dataset->policy && od_dataset_has_layers(dataset);
    for (size_t i = 0; i < dataset->count; i++) {
        od_changeset_free(dataset->changesets[i]);
        od_tracker_free(dataset->trackers[i]);
    }
    if (owns_policy)
        od_policy_free(dataset->policy);
    od_spool_free(dataset->spool);
    od_arena_free(&dataset->arena);
    free(dataset);
}

/* The index of the tracker of that name, or the count. */
static size_t find_layer(const od_dataset *dataset, const char *name)
{
    size_t at = 0;
    while (at < dataset->count && strcmp(dataset->trackers[at]->policy->layer, name) != 0)
        at++;
    for (size_t i = 0; at == dataset->count && i < dataset->count; i++)
        if (od_name_equal(dataset->trackers[i]->policy->layer, name))
            at = i;
    return at;
}

/* A layer that has left the policy is only looked back at, for which its stored definition is policy enough.
 */
static od_status add_former_layer(od_dataset *dataset, const od_head *head, od_error *error)
{
    od_policy *policy = od_arena_alloc(&dataset->arena, 1, sizeof *policy);
    od_state state;
    if (!policy)
        return od_no_memory(error);
    *policy = *dataset->policy;
    policy->dataset = dataset->policy;
    policy->layer_count = 0;
    policy->layer = head->layer;
    policy->identity = (od_strings){0};
    policy->version = dataset->trackers[0]->policy->version;
    if (head->state.size && od_state_get(head->state, &dataset->arena, &state)) {
        policy->version = state.policy_version;
        policy->match.mode = state.definition.match;
        for (size_t i = 0; i < state.definition.key_count; i++)
            od_strings_add(&policy->identity, &dataset->arena, state.definition.keys[i].name);
    }
    return add_tracker(dataset, policy, dataset->lead->store_path, error);
}

static bool is_further(const od_sidecar *a, const od_sidecar *b)
{
    if (!b->is_stored || a->head.last_run != b->head.last_run)
        return !b->is_stored || a->head.last_run > b->head.last_run;
    return a->head.reset_run != b->head.reset_run ? a->head.reset_run > b->head.reset_run
                                                  : a->head.scans > b->head.scans;
}

static od_status take_stored_layers(od_dataset *dataset, od_error *error)
{
    const char *path = dataset->lead->store_path;
    od_sidecar *stored = NULL;
    size_t count = 0;
    OD_TRY(od_sidecar_layers(path, &dataset->arena, &stored, &count, error));
    OD_TRY(make_room(dataset, dataset->count + count, error));
    for (size_t i = 0; i < count; i++) {
        size_t at = find_layer(dataset, stored[i].head.layer);
        if (at == dataset->count)
            OD_TRY(add_former_layer(dataset, &stored[i].head, error));
        if (is_further(&stored[i], &dataset->lead->store))
            dataset->lead = dataset->trackers[at];
        dataset->trackers[at]->store = stored[i];
    }
    if (count && dataset->count == dataset->tracked + count)
        return od_fail(
            error,
            "the store %s has none of the layers of %s, but others, such as \"%s\". Give each policy "
            "a store.path of its own",
            path, dataset->policy->path, stored->head.layer);
    return OGRDELTA_OK;
}

od_status od_dataset_read_store(od_dataset *dataset, od_error *error)
{
    if (!od_dataset_has_layers(dataset))
        return od_tracker_read_store(dataset->lead, error);
    OD_TRY(take_stored_layers(dataset, error));
    for (size_t i = 0; i < dataset->count; i++) {
        od_tracker *tracker = dataset->trackers[i];
        od_sidecar *store = &tracker->store;
        if (!store->is_stored) {
            *store = (od_sidecar){.path = tracker->store_path, .is_layer = true};
            OD_TRY(od_head_new(tracker->policy->layer, &store->head, error));
            memmove(store->head.id, dataset->lead->store.head.id, sizeof store->head.id);
        }
        tracker->policy->store.must_exist &= tracker == dataset->lead;
        OD_TRY(od_tracker_read_state(tracker, error));
    }
    return od_arena_check(&dataset->arena, error);
}

static od_status refuse_layer(od_dataset *dataset, const char *name, od_error *error)
{
    od_strings names = {0};
    for (size_t i = 0; i < dataset->count; i++)
        od_strings_add(&names, &dataset->arena, dataset->trackers[i]->policy->layer);
    return od_fail_as(error, OGRDELTA_USAGE, "LAYER: %s has no layer \"%s\"; it has %s",
                      dataset->policy->path, name, od_strings_joined(&names, ", ", &dataset->arena));
}

/* A name that is no layer's may be a list with commas. */
static od_status show(od_dataset *dataset, const char *name, bool *left_out, od_error *error)
{
    size_t at = find_layer(dataset, name), size = strcspn(name, ",");
    if (at < dataset->count) {
        left_out[at] = false;
        return OGRDELTA_OK;
    }
    if (!name[size])
        return refuse_layer(dataset, name, error);
    OD_TRY(show(dataset, od_arena_printf(&dataset->arena, "%.*s", (int)size, name), left_out, error));
    return show(dataset, name + size + 1, left_out, error);
}

od_status od_dataset_narrow(od_dataset *dataset, const od_strings *names, od_error *error)
{
    bool *left_out = od_arena_alloc(&dataset->arena, dataset->count, sizeof *left_out);
    if (!left_out)
        return od_no_memory(error);
    memset(left_out, names->count > 0, dataset->count);
    for (size_t i = 0; i < names->count; i++)
        OD_TRY(show(dataset, names->items[i], left_out, error));
    dataset->left_out = memchr(left_out, true, dataset->count) ? left_out : NULL;
    return OGRDELTA_OK;
}

od_status od_dataset_blame(const od_tracker *tracker, od_status status, od_error *error)
{
    if (!error || !tracker->policy->dataset || status == OGRDELTA_OK || status == OGRDELTA_CONFLICT ||
        status == OGRDELTA_CANCELLED)
        return status;
    return od_fail_as(error, status, "%s: %s", tracker->policy->layer, error->message);
}

/* It does not depend on the order of the layers. */
static od_status find_id(od_dataset *dataset, char id[OD_DIGEST_TEXT], od_error *error)
{
    od_status status;
    od_buffer message = {0};
    char sum[OD_DIGEST_TEXT] = "";
    for (size_t i = 0; i < dataset->count; i++) {
        const od_changeset *changeset = dataset->changesets[i];
        if (!changeset)
            continue;
        OD_GOTO(
            od_changes_id(&changeset->findings.changes, changeset->head->id, changeset->base_run, id, error));
        message.size = 0;
        od_buffer_printf(&message, "%s%s\n", id, changeset->head->layer);
        od_strings_join(&changeset->schema_changes, "\n", &message);
        OD_GOTO(od_buffer_check(&message, error));
        OD_GOTO(od_sha_text(od_buffer_span(&message), id, error));
        for (size_t at = 0; at < sizeof sum; at++)
            sum[at] = (char)(sum[at] ^ id[at]);
    }
    status = od_sha_text((od_span){(const uint8_t *)sum, sizeof sum}, id, error);
cleanup:
    od_buffer_free(&message);
    return status;
}

od_status od_dataset_unite(od_dataset *dataset, od_error *error)
{
    char id[OD_DIGEST_TEXT];
    od_run latest = {0}; /* layers with paths of their own may have files of several dates */
    if (!od_dataset_has_layers(dataset))
        return OGRDELTA_OK;
    OD_TRY(od_schema_changes_of_layers(dataset, error));
    OD_TRY(find_id(dataset, id, error));
    for (size_t i = 0; i < dataset->count; i++) {
        const od_commit *commit = dataset->changesets[i] ? dataset->changesets[i]->commit : NULL;
        if (commit && commit->run.dating && (!latest.dating || commit->run.effective > latest.effective))
            latest = commit->run;
    }
    for (size_t i = 0; i < dataset->count; i++) {
        od_changeset *changeset = dataset->changesets[i];
        if (changeset)
            memcpy(changeset->id, id, sizeof id);
        if (changeset && changeset->commit && latest.dating) {
            changeset->commit->run.dating = latest.dating;
            changeset->commit->run.effective = latest.effective;
        }
    }
    return OGRDELTA_OK;
}

void od_dataset_refusal(const od_dataset *dataset, od_buffer *out)
{
    for (size_t i = 0; i < dataset->count; i++) {
        const char *refusal = dataset->changesets[i] ? dataset->changesets[i]->refusal : NULL;
        if (refusal && od_dataset_has_layers(dataset))
            od_buffer_printf(out, "%s%s: ", out->size ? "\n" : "", dataset->trackers[i]->policy->layer);
        if (refusal)
            od_put_text(out, refusal);
    }
}

od_status od_dataset_check(const od_dataset *dataset, od_error *error)
{
    od_buffer reasons = {0}, names = {0};
    size_t refused = 0;
    for (size_t i = 0; i < dataset->count; i++)
        if (dataset->changesets[i] && dataset->changesets[i]->refusal)
            od_buffer_printf(&names, "%s%s", refused++ ? ", " : "", dataset->trackers[i]->policy->layer);
    /* The reasons may not all fit in a message. */
    if (refused > 1)
        od_buffer_printf(&reasons, "%zu layers refuse the run: %.1000s", refused, od_buffer_text(&names));
    od_dataset_refusal(dataset, &reasons);
    od_status status =
        refused ? od_fail_as(error, OGRDELTA_REFUSED, "%s", od_buffer_text(&reasons)) : OGRDELTA_OK;
    od_buffer_free(&reasons);
    od_buffer_free(&names);
    return status;
}

od_status od_dataset_expect(const od_dataset *dataset, const char *id, od_error *error)
{
    for (size_t i = 0; i < dataset->count; i++)
        if (dataset->changesets[i])
            return od_changeset_expect(dataset->changesets[i], id, error);
    return OGRDELTA_OK;
}

od_status od_dataset_commit(const od_dataset *dataset, int64_t *run, od_error *error)
{
    od_buffer present = {0};
    if (dataset->left_out)
        return od_fail_as(error, OGRDELTA_USAGE,
                          "LAYER only narrows a look: the layers of %s are committed together. Leave it out",
                          dataset->policy->path);
    OD_TRY(od_dataset_check(dataset, error));
    for (size_t i = 0; i < dataset->count; i++)
        od_put(&present, (const void *)&dataset->changesets[i], dataset->changesets[i] ? sizeof(void *) : 0);
    od_status status = present.failed ? od_no_memory(error)
                                      : od_tracker_commit(dataset->lead, (const void *)present.data,
                                                          present.size / sizeof(void *), run, error);
    od_buffer_free(&present);
    return status;
}

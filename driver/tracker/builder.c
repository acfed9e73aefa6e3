#include "tracker/builder.h"

#include <stdlib.h>

od_status od_changeset_new(const od_tracker *tracker, od_changeset **changeset, od_error *error)
{
    *changeset = malloc(sizeof **changeset);
    if (!*changeset)
        return od_no_memory(error);
    **changeset = (od_changeset){.head = &tracker->store.head,
                                 .base_run = tracker->store.head.last_run,
                                 .policy_version = tracker->policy->version,
                                 .provenance = {.files = true, .stable = true}};
    return OGRDELTA_OK;
}

od_status od_changeset_use_state(const od_tracker *tracker, od_changeset *changeset, od_state *state,
                                 od_error *error)
{
    od_arena *arena = &changeset->arena;
    OD_TRY(od_layouts_load(tracker->store.summary, arena, &changeset->layouts, error));
    od_store_release(tracker->store.summary);
    OD_TRY(od_layouts_adopt(&changeset->layouts, &state->definition, &state->schema, arena, error));
    return od_layouts_relate(&changeset->layouts, &state->operations, arena, error);
}

od_status od_changeset_prepare(const od_tracker *tracker, od_changeset *changeset, od_commit commit,
                               od_error *error)
{
    const od_policy *policy = tracker->policy;
    const od_layouts *layouts = &changeset->layouts;
    od_findings *findings = &changeset->findings;
    char *digest = od_arena_alloc(&changeset->arena, 1, OD_DIGEST_TEXT);
    od_commit *kept = od_arena_alloc(&changeset->arena, 1, sizeof *kept);
    OD_TRY(od_arena_check(&changeset->arena, error));
    OD_TRY(od_changes_id(&findings->changes, changeset->head->id, changeset->base_run, changeset->id, error));
    OD_TRY(od_sha_text(od_span_of(policy->text), digest, error));
    memcpy(commit.run.counts, findings->changes.tally.counts, sizeof commit.run.counts);
    commit.run.layout = layouts->current;
    commit.run.delta_id = changeset->id;
    commit.run.source_name = changeset->source_name;
    commit.run.policy_version = changeset->policy_version;
    commit.run.policy_digest = digest;
    commit.run.schema_changes = changeset->schema_changes;
    if (layouts->current > layouts->stored)
        commit.new_layout = od_current_layout(layouts)->bytes;
    commit.refreshed = od_entries_sorted(&findings->refreshed);
    commit.sightings = od_buffer_span(&findings->sightings);
    commit.keep_features = policy->store.keep_features;
    commit.history = policy->store.history;
    *kept = commit;
    changeset->commit = kept;
    changeset->is_pending = true;
    return OGRDELTA_OK;
}

od_status od_changeset_finish(od_tracker *tracker, od_changeset **changeset, od_status status)
{
    if (od_sidecar_leave(&tracker->store, status) != OGRDELTA_OK) {
        od_changeset_free(*changeset);
        *changeset = NULL;
    }
    return status;
}

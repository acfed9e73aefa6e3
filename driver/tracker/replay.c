/* The changesets that need no delivery: a run again, the net of several, a history, and a rollback. */
#include <inttypes.h>

#include "diff/replay.h"
#include "tracker/builder.h"

static od_operations pinned_operations(const od_tracker *tracker)
{
    return tracker->state ? tracker->state->operations : (od_operations){0};
}

/* Shows the rows in the columns of that run. */
static od_status show_as(const od_tracker *tracker, const od_run *run, od_changeset *made, od_error *error)
{
    od_operations pinned = pinned_operations(tracker);
    OD_TRY(od_layouts_load(tracker->store.summary, &made->arena, &made->layouts, error));
    od_store_release(tracker->store.summary);
    made->layouts.current = run->layout;
    made->policy_version = run->policy_version;
    return od_layouts_relate(&made->layouts, &pinned, &made->arena, error);
}

static od_status pruned(const od_head *head, od_error *error)
{
    return od_fail(error,
                   "the features of the runs up to %" PRId64 " have been pruned (store.history), so only "
                   "later runs can be replayed. SINCE=0 gives all live rows",
                   head->pruned_run);
}

static od_status replay_run(const od_tracker *tracker, const od_run *run, od_changeset *made, od_error *error)
{
    if (run->number <= made->head->pruned_run)
        return pruned(made->head, error);
    made->base_run = run->base;
    made->source_name = run->source_name;
    (void)snprintf(made->id, sizeof made->id, "%s", run->delta_id);
    OD_TRY(show_as(tracker, run, made, error));
    return od_replay_run(&tracker->store, run->number, &made->findings.changes, error);
}

static od_status replay_since(const od_tracker *tracker, int64_t since, bool digests_suffice,
                              const od_run *last, od_changeset *made, od_error *error)
{
    const od_head *head = made->head;
    if (since) /* is there such a run? */
        OD_TRY(od_runs_get(tracker->store.summary, since, &made->arena, &(od_run){0}, error));
    if (since && since <= head->reset_run)
        return od_fail(error,
                       "the store was reset after run %" PRId64 ", so no delta leads on from run %" PRId64
                       ". Start again from SINCE=0, which gives all live rows",
                       head->reset_run, since);
    if (since && since < head->pruned_run)
        return pruned(head, error);
    made->base_run = since;
    OD_TRY(show_as(tracker, last, made, error));
    OD_TRY(od_replay_net(&tracker->store, &made->layouts, pinned_operations(tracker),
                         since ? since : head->reset_run, digests_suffice, &made->findings.changes, error));
    return od_changes_id(&made->findings.changes, head->id, since, made->id, error);
}

static od_status undo(const od_tracker *tracker, const od_run *last, od_changeset *made, od_error *error)
{
    od_state before;
    OD_TRY(od_sidecar_need_one_file(&tracker->store,
                                    "which cannot be rolled back. Run `ogrdelta cluster` on the earlier "
                                    "delivery, with -accept if need be",
                                    error));
    if (!od_head_has_runs(made->head))
        return od_fail(error, "the store %s has had no run since it was reset, so there is nothing to undo",
                       tracker->store_path);
    if (!last->state_before.size) {
        OD_TRY(show_as(tracker, last, made, error));
    } else if (od_state_get(last->state_before, &made->arena, &before)) {
        made->policy_version = before.policy_version;
        before.operations = pinned_operations(tracker);
        OD_TRY(od_changeset_use_state(tracker, made, &before, error));
    } else {
        return od_store_damaged(tracker->store.summary, "its list of runs", error);
    }
    OD_TRY(od_replay_undo(&tracker->store, &made->findings.changes, error));
    const char *lineage = od_lineage_of(tracker->policy, &(od_intake){0}, &(od_operations){0}, &made->arena);
    od_commit commit = {.run = {.undoes = last->number, .lineage = lineage}, .state = last->state_before};
    return od_changeset_prepare(tracker, made, commit, error);
}

static od_status nothing(const od_tracker *tracker, const od_run *last, od_changeset *made, od_error *error)
{
    od_changes *changes = &made->findings.changes;
    OD_TRY(show_as(tracker, last, made, error));
    OD_TRY(od_changes_init(changes, error));
    changes->tally.counts[OGRDELTA_UNCHANGED] = made->head->live;
    made->is_pending = true;
    return od_changes_id(changes, made->head->id, made->base_run, made->id, error);
}

static od_status fill(const od_tracker *tracker, od_replay replay, od_changeset *made, od_error *error)
{
    od_run run;
    bool numbered = replay.kind == OD_REPLAY_RUN && replay.run != OD_LAST_RUN;
    OD_TRY(od_tracker_need_store(tracker, error));
    OD_TRY(od_runs_get(tracker->store.summary, numbered ? replay.run : made->head->last_run, &made->arena,
                       &run, error));
    switch (replay.kind) {
    case OD_REPLAY_RUN:
        return replay_run(tracker, &run, made, error);
    case OD_REPLAY_SINCE:
        return replay_since(tracker, replay.run, false, &run, made, error);
    case OD_REPLAY_DIGESTS:
        return replay_since(tracker, 0, true, &run, made, error);
    case OD_REPLAY_UNDO:
        return undo(tracker, &run, made, error);
    case OD_REPLAY_NOTHING:
        return nothing(tracker, &run, made, error);
    default:
        OD_TRY(show_as(tracker, &run, made, error));
        made->policy_version = tracker->policy->version;
        return od_replay_events(&tracker->store, replay.run, replay.key, &made->findings.changes, error);
    }
}

od_status od_tracker_replay(od_tracker *tracker, od_replay replay, od_changeset **changeset, od_error *error)
{
    OD_TRY(od_changeset_new(tracker, changeset, error));
    return od_changeset_finish(tracker, changeset, fill(tracker, replay, *changeset, error));
}

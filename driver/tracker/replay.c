/* The changesets that need no delivery: a run again, the net of several, what a consumer lacks, a history,
 * and a rollback. */
#include <inttypes.h>

#include "store/consumers.h"
#include "tracker/builder.h"
#include "tracker/schema_changes.h"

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

static od_status replay_run(const od_tracker *tracker, const od_run *run, bool unchanged, od_changeset *made,
                            od_error *error)
{
    od_stretch stretch = {.until = {.number = run->number, .reset_run = made->head->reset_run},
                          .unchanged = unchanged};
    od_timeline timeline;
    if (run->number <= made->head->pruned_run)
        return pruned(made->head, error);
    if (unchanged && run->number <= made->head->reset_run) {
        OD_TRY(od_timeline_load(&tracker->store, &made->arena, &timeline, error));
        stretch.until = *od_timeline_find(&timeline, run->number);
    }
    made->base_run = run->base;
    made->source_name = run->source_name;
    made->schema_changes = run->schema_changes;
    (void)snprintf(made->id, sizeof made->id, "%s", run->delta_id);
    OD_TRY(show_as(tracker, run, made, error));
    return od_replay_run(&tracker->store, stretch, &made->findings.changes, error);
}

static od_value_text time_text(int64_t time)
{
    od_value value = od_time(time);
    return od_value_show(&value);
}

od_status od_stretch_find(const od_tracker *tracker, const od_timeline *timeline, od_replay replay,
                          od_stretch *stretch, od_error *error)
{
    int64_t last = tracker->store.head.last_run;
    const od_timeline_run *since = od_timeline_at(timeline, replay.since_date.time);
    if (replay.since_date.given)
        stretch->after = since ? since->number : 0;
    const od_timeline_run *until = replay.until_date.given
                                       ? od_timeline_at(timeline, replay.until_date.time)
                                       : od_timeline_find(timeline, replay.until > 0 ? replay.until : last);
    if (!last || (!until && !replay.until_date.given))
        return od_runs_unknown(tracker->store_path, replay.until, last, error);
    if (!until)
        return od_fail(error, "the store %s knows nothing of %s: its first run is of %s", tracker->store_path,
                       time_text(replay.until_date.time).text, time_text(timeline->runs->time).text);
    if (stretch->after && !od_timeline_find(timeline, stretch->after))
        return od_runs_unknown(tracker->store_path, stretch->after, last, error);
    if (stretch->after > until->number || (replay.since_date.given && replay.until_date.given &&
                                           replay.since_date.time > replay.until_date.time))
        return od_fail_as(error, OGRDELTA_USAGE, "UNTIL is before SINCE. A net change only leads forward");
    if (replay.until || !stretch->until.number)
        stretch->until = *until;
    return OGRDELTA_OK;
}

static od_status replay_since(const od_tracker *tracker, od_replay replay, od_changeset *made,
                              od_error *error)
{
    const od_head *head = made->head;
    od_run run;
    od_stretch stretch = {
        .after = replay.run,
        .until = {.number = head->last_run, .reset_run = head->reset_run, .live = head->live},
        .unchanged = replay.unchanged,
        .digests_suffice = replay.kind == OD_REPLAY_DIGESTS};
    if (replay.until || replay.since_date.given) {
        od_timeline timeline;
        OD_TRY(od_timeline_load(&tracker->store, &made->arena, &timeline, error));
        OD_TRY(od_stretch_find(tracker, &timeline, replay, &stretch, error));
        made->until_run = stretch.until.number;
    }
    int64_t since = made->base_run = stretch.after;
    if (since) /* is there such a run? */
        OD_TRY(od_runs_get(tracker->store.summary, since, &made->arena, &run, error));
    if (since && since <= stretch.until.reset_run)
        return od_fail(error,
                       "the store was reset after run %" PRId64 ", so no delta leads on from run %" PRId64
                       ". Start again from SINCE=0, which gives all live rows",
                       stretch.until.reset_run, since);
    if ((since ? since : stretch.until.number) < head->pruned_run)
        return pruned(head, error);
    stretch.after = since ? since : stretch.until.reset_run;
    if (since || replay.joined_since)
        OD_TRY(od_schema_changes_read(tracker, stretch.after, stretch.until.number, made, error));
    OD_TRY(od_runs_get(tracker->store.summary, stretch.until.number, &made->arena, &run, error));
    OD_TRY(show_as(tracker, &run, made, error));
    OD_TRY(od_replay_net(&tracker->store, &made->layouts, pinned_operations(tracker), stretch,
                         &made->findings.changes, error));
    return od_changes_id(&made->findings.changes, run.store_id, since, made->id, error);
}

static od_status need_run_since_reset(const od_tracker *tracker, const char *consequence, od_error *error)
{
    if (od_head_has_runs(&tracker->store.head))
        return OGRDELTA_OK;
    return od_fail(error, "the store %s has had no run since it was reset, so %s", tracker->store_path,
                   consequence);
}

static od_status find_consumer(od_tracker *tracker, const char *name, int64_t *run, od_error *error)
{
    const od_head *head = &tracker->store.head;
    od_directory directory;
    OD_TRY(od_consumers_read(&tracker->store, &tracker->arena, &directory, error));
    *run = od_consumers_position(&directory, name);
    if (*run > head->last_run)
        return od_fail_as(error, OGRDELTA_CONFLICT,
                          "the consumer %s has had run %" PRId64 ", which %s lacks. Run again, or drop it",
                          name, *run, tracker->store_path);
    if (*run && (*run <= head->reset_run || *run < head->pruned_run))
        return od_fail(error,
                       "the store was %s after run %" PRId64
                       ", the last that the consumer %s has had. Empty its "
                       "copy, and give its name to `ogrdelta consumers %s -drop`; it then gets all live rows",
                       *run <= head->reset_run ? "reset" : "pruned", *run, name, tracker->policy->path);
    return head->last_run ? need_run_since_reset(tracker, "a consumer has nothing to start from", error)
                          : OGRDELTA_OK;
}

od_status od_tracker_find_consumer(od_tracker *tracker, const char *name, int64_t *run, od_error *error)
{
    OD_TRY(od_sidecar_enter(&tracker->store, error));
    return od_sidecar_leave(&tracker->store, find_consumer(tracker, name, run, error));
}

static od_status replay_consumer(od_tracker *tracker, od_replay replay, od_changeset *made, od_error *error)
{
    if (!tracker->policy->dataset) /* which has found it for all its layers */
        OD_TRY(find_consumer(tracker, replay.consumer, &replay.run, error));
    tracker->store.summary->looks_back_to = replay.run ? replay.run : made->head->last_run;
    made->consumer = od_arena_text(&made->arena, replay.consumer);
    made->until_run = made->head->last_run;
    made->is_pending = true;
    made->provenance.files = false; /* its position can move while the store's head stays */
    OD_TRY(od_arena_check(&made->arena, error));
    return replay_since(tracker, replay, made, error);
}

static od_status replay_versions(const od_tracker *tracker, od_replay replay, const od_run *last,
                                 od_changeset *made, od_error *error)
{
    od_timeline timeline;
    uint64_t lost = 0;
    OD_TRY(need_run_since_reset(tracker, "the end of its last versions is not known yet", error));
    OD_TRY(od_timeline_load(&tracker->store, &made->arena, &timeline, error));
    OD_TRY(show_as(tracker, last, made, error));
    OD_TRY(od_replay_versions(&tracker->store, &made->layouts, &timeline, replay.run, &made->findings.changes,
                              &lost, error));
    const od_timeline_run *whole = od_timeline_find(&timeline, made->head->pruned_run);
    if (lost && whole) {
        const char *lack = od_arena_printf(
            &made->arena,
            "the history lacks %s that store.history has pruned, and is whole only from %s, run %" PRId64,
            lost == 1 ? "a version" : od_arena_printf(&made->arena, "%s versions", od_grouped(lost).text),
            time_text(whole->time).text, whole->number);
        if (!replay.accept)
            return od_fail(error, "%s. ACCEPT=YES gives what is left", lack);
        od_strings_add(&made->warnings, &made->arena, lack);
    }
    made->base_run = replay.run;
    return od_changes_id(&made->findings.changes, made->head->id, replay.run, made->id, error);
}

static od_status undo(const od_tracker *tracker, const od_run *last, od_changeset *made, od_error *error)
{
    od_state before;
    OD_TRY(od_sidecar_need_one_file(&tracker->store,
                                    "which cannot be rolled back. Run `ogrdelta cluster` on the earlier "
                                    "delivery, with -accept if need be",
                                    error));
    OD_TRY(need_run_since_reset(tracker, "there is nothing to undo", error));
    if (!last->state_before.size) {
        OD_TRY(show_as(tracker, last, made, error));
    } else if (od_state_get(last->state_before, &made->arena, &before)) {
        made->policy_version = before.policy_version;
        before.operations = pinned_operations(tracker);
        od_schema_changes_find(tracker, &before, made);
        OD_TRY(od_changeset_use_state(tracker, made, &before, error));
    } else {
        return od_store_damaged(tracker->store.summary, "its list of runs", error);
    }
    OD_TRY(od_replay_undo(&tracker->store, &made->findings.changes, error));
    const char *lineage = od_lineage_of(tracker->policy, &(od_intake){0}, &(od_operations){0}, &made->arena);
    od_commit commit = {.run = {.undoes = last->number,
                                .dating = last->dating,
                                .effective = last->effective,
                                .lineage = lineage},
                        .state = last->state_before};
    return od_changeset_prepare(tracker, made, commit, error);
}

static od_status nothing(const od_tracker *tracker, const od_run *last, od_changeset *made, od_error *error)
{
    od_changes *changes = &made->findings.changes;
    OD_TRY(show_as(tracker, last, made, error));
    changes->tally.counts[OGRDELTA_UNCHANGED] = made->head->live;
    made->is_pending = true;
    return od_changes_id(changes, made->head->id, made->base_run, made->id, error);
}

static od_status fill(od_tracker *tracker, od_replay replay, od_changeset *made, od_error *error)
{
    od_run run;
    bool numbered = replay.kind == OD_REPLAY_RUN && replay.run != OD_LAST_RUN;
    OD_TRY(od_tracker_need_store(tracker, error));
    OD_TRY(od_changes_init_in(&made->findings.changes, tracker->spool, error));
    OD_TRY(od_sidecar_enter(&tracker->store, error));
    if (tracker->store.is_layer && replay.consumer) /* a commit need not stop it */
        tracker->store.summary->looks_back_to = INT64_MAX;
    OD_TRY(od_runs_get(tracker->store.summary, numbered ? replay.run : made->head->last_run, &made->arena,
                       &run, error));
    switch (replay.kind) {
    case OD_REPLAY_RUN:
        return replay_run(tracker, &run, replay.unchanged, made, error);
    case OD_REPLAY_SINCE:
    case OD_REPLAY_DIGESTS:
        return replay_since(tracker, replay, made, error);
    case OD_REPLAY_CONSUMER:
        return replay_consumer(tracker, replay, made, error);
    case OD_REPLAY_VERSIONS:
        return replay_versions(tracker, replay, &run, made, error);
    case OD_REPLAY_UNDO:
        return undo(tracker, &run, made, error);
    case OD_REPLAY_NOTHING:
        return nothing(tracker, &run, made, error);
    default:
        OD_TRY(show_as(tracker, &run, made, error));
        made->policy_version = tracker->policy->version;
        return od_replay_events(&tracker->store, replay.run, replay.key, replay.key || replay.with_features,
                                &made->findings.changes, error);
    }
}

od_status od_tracker_replay(od_tracker *tracker, od_replay replay, od_changeset **changeset, od_error *error)
{
    OD_TRY(od_changeset_new(tracker, changeset, error));
    return od_changeset_finish(tracker, changeset, fill(tracker, replay, *changeset, error));
}

/* The deltas that need no source: a run again, the net of several, one feature's history, and a rollback. */
#include <inttypes.h>

#include "diff/replay.h"
#include "run/intake.h"
#include "run/shards.h"

/* Shows the rows in the columns of that layout. */
static od_status show_as(ogrdelta_delta *delta, uint32_t layout, od_error *error)
{
    od_operations pinned = delta->stored ? delta->stored->operations : (od_operations){0};
    if (!delta->layouts.items)
        OD_TRY(od_layouts_load(delta->store, &delta->arena, &delta->layouts, error));
    od_store_release(delta->store);
    delta->layouts.current = layout;
    return od_layouts_relate(&delta->layouts, &pinned, &delta->arena, error);
}

static od_status pruned(const ogrdelta_delta *delta, od_error *error)
{
    return od_fail(error,
                   "the features of the runs up to %" PRId64
                   " have been pruned (store.history), so only later runs "
                   "can be replayed. SINCE=0 gives all live rows",
                   delta->head.pruned_run);
}

static od_status replay_run(ogrdelta_delta *delta, od_store *store, od_changes *changes, od_error *error)
{
    od_run run;
    int64_t number = delta->options.run == OD_LAST_RUN ? delta->head.last_run : delta->options.run;
    OD_TRY(od_runs_get(store, number, &delta->arena, &run, error));
    return od_replay_run(store, &run, changes, error);
}

/* The run after which SINCE starts, which need not be a real one. */
static od_status last_seen(ogrdelta_delta *delta, od_store *store, od_run *seen, od_error *error)
{
    int64_t after = delta->options.run ? delta->options.run : delta->head.reset_run;
    *seen = (od_run){.first_version = 1};
    return after ? od_runs_get(store, after, &delta->arena, seen, error) : OGRDELTA_OK;
}

static od_status replay_since(ogrdelta_delta *delta, od_store *store, od_changes *changes, od_error *error)
{
    od_run seen;
    OD_TRY(last_seen(delta, store, &seen, error));
    return od_replay_net(store, &delta->layouts, seen.first_version + seen.version_count, changes, error);
}

static od_status replay_key(ogrdelta_delta *delta, od_store *store, od_changes *changes, od_error *error)
{
    return od_replay_key(store, delta->options.key, changes, error);
}

static od_status recall_run(ogrdelta_delta *delta, const od_run *last, od_error *error)
{
    od_run run = *last;
    if (delta->options.run != OD_LAST_RUN)
        OD_TRY(od_runs_get(delta->store, delta->options.run, &delta->arena, &run, error));
    if (run.number <= delta->head.pruned_run)
        return pruned(delta, error);
    delta->base_run = run.base;
    delta->policy_version = run.policy_version;
    delta->commit.run.source_name = run.source_name;
    (void)snprintf(delta->id, sizeof delta->id, "%s", run.delta_id);
    OD_TRY(show_as(delta, run.layout, error));
    return od_shards_replay(delta, replay_run, error);
}

static od_status recall_since(ogrdelta_delta *delta, const od_run *last, od_error *error)
{
    int64_t since = delta->options.run;
    od_run seen;
    OD_TRY(last_seen(delta, delta->store, &seen, error));
    if (since && since <= delta->head.reset_run)
        return od_fail(error,
                       "the store was reset after run %" PRId64 ", so no delta leads on from run %" PRId64
                       ". Start again from SINCE=0, which gives all live rows",
                       delta->head.reset_run, since);
    if (since && since < delta->head.pruned_run)
        return pruned(delta, error);
    delta->base_run = since;
    delta->policy_version = last->policy_version;
    OD_TRY(show_as(delta, last->layout, error));
    OD_TRY(od_shards_replay(delta, replay_since, error));
    return od_changes_id(&delta->findings.changes, delta->head.id, since, delta->id, error);
}

static od_status recall_undo(ogrdelta_delta *delta, const od_run *last, od_error *error)
{
    od_state before;
    uint32_t layout = last->layout;
    OD_TRY(
        od_shards_refuse(delta,
                         "which cannot be rolled back. Run `ogrdelta cluster` on the earlier delivery, with "
                         "-accept if need be",
                         error));
    if (!od_head_has_runs(&delta->head))
        return od_fail(error, "the store %s has had no run since it was reset, so there is nothing to undo",
                       delta->store_path);
    delta->policy_version = last->policy_version;
    if (last->state_before.size) {
        if (!od_state_get(last->state_before, &delta->arena, &before))
            return od_store_damaged(delta->store, "its list of runs", error);
        OD_TRY(od_layouts_load(delta->store, &delta->arena, &delta->layouts, error));
        OD_TRY(od_layouts_adopt(&delta->layouts, &before.definition, &before.schema, &delta->arena, error));
        layout = delta->layouts.current;
        delta->policy_version = before.policy_version;
    }
    OD_TRY(show_as(delta, layout, error));
    OD_TRY(od_replay_undo(delta->store, last, &delta->findings.changes, error));
    od_tally *tally = &delta->findings.changes.tally;
    tally->counts[OGRDELTA_UNCHANGED] =
        delta->head.live + tally->counts[OGRDELTA_INSERTED] - od_tally_changes(tally);
    delta->commit.state = last->state_before;
    delta->commit.run.undoes = last->number;
    delta->commit.run.lineage = od_lineage_of(delta, NULL, &(od_operations){0});
    return od_delta_prepare(delta, error);
}

/* Only a cluster finds what is pending on a sharded store, so here nothing is. */
static od_status recall_nothing(ogrdelta_delta *delta, const od_run *last, od_error *error)
{
    od_changes *changes = &delta->findings.changes;
    od_strings_add(&delta->warnings, &delta->arena,
                   od_arena_printf(&delta->arena,
                                   "%s is a sharded store, so the delivery was not read; only the runs that "
                                   "`ogrdelta cluster` has committed count",
                                   delta->store_path));
    delta->policy_version = last->policy_version;
    OD_TRY(show_as(delta, last->layout, error));
    OD_TRY(od_changes_init(changes, error));
    changes->tally.counts[OGRDELTA_UNCHANGED] = delta->head.live;
    return od_changes_id(changes, delta->head.id, delta->base_run, delta->id, error);
}

od_status od_delta_recall(ogrdelta_delta *delta, od_error *error)
{
    od_run last;
    delta->provenance = (od_provenance){.files = true, .settled = true};
    if (delta->options.mode == OD_MODE_AUDIT)
        return OGRDELTA_OK;
    if (delta->options.mode == OD_MODE_PENDING && !delta->options.catch_up)
        return od_shards_refuse(delta,
                                "so only `ogrdelta cluster` finds and commits its pending delta. Read the "
                                "committed runs with RUN or SINCE",
                                error);
    OD_TRY(od_runs_get(delta->store, delta->head.last_run, &delta->arena, &last, error));
    switch (delta->options.mode) {
    case OD_MODE_PENDING:
        return recall_nothing(delta, &last, error);
    case OD_MODE_RUN:
        return recall_run(delta, &last, error);
    case OD_MODE_SINCE:
        return recall_since(delta, &last, error);
    case OD_MODE_ROLLBACK:
        return recall_undo(delta, &last, error);
    default:
        OD_TRY(show_as(delta, last.layout, error));
        return od_shards_replay(delta, replay_key, error);
    }
}

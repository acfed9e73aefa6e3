/* ogrdelta_verify_target: each table against the store's live rows, and the repair. */
#include <inttypes.h>

#include "apply/sync.h"
#include "os/file.h"

static bool needs_delivery(const od_job *job)
{
    return job->is_planned && job->request.repair &&
           (!job->until || (job->lacks_features && !job->target->keeps_history));
}

/* Where the store has no rows to give, the delivery does. That of a new store is its first run. */
static od_status plan_from_delivery(od_job *job, od_error *error)
{
    const od_changeset *pending = job->inputs[OD_INPUT_PENDING];
    if (job->until && (od_tally_changes(od_changeset_tally(pending)) ||
                       od_changeset_tally(pending)->counts[OGRDELTA_UNCHANGED] != job->plan.head->live))
        return od_fail(
            error,
            "the store %s holds only hashes (store.keep: hashes), so a repair takes its rows from a complete "
            "delivery with no pending change. Run `ogrdelta commit %s` with one first",
            job->tracker->store_path, job->request.policy->path);
    OD_TRY(od_plan_set_input(&job->plan, OD_INPUT_PENDING, pending, error));
    OD_TRY(job->target->keeps_history ? od_job_plan_history(job, error)
                                      : od_plan_add_rows(&job->plan, OD_INPUT_PENDING, error));
    if (!job->until && od_findings_held(&pending->findings) && !job->request.options.scan.accept)
        return od_fail_as(error, OGRDELTA_REFUSED,
                          "the store has no runs and some delivered rows are held, so a repair would remove "
                          "them from %s. Mend them first; or if that is right, add -accept",
                          job->target->name);
    return OGRDELTA_OK;
}

static bool store_has_runs(const od_sync *sync)
{
    return od_head_has_runs(&sync->dataset->lead->store.head);
}

static od_status read_stored_rows(od_job *job, od_error *error)
{
    od_sync *sync = job->sync;
    job->is_planned = job->until || !store_has_runs(sync);
    if (job->until && !job->inputs[OD_INPUT_STORED])
        OD_TRY(od_job_replay_stored(job, error));
    else if (job->until)
        OD_TRY(od_plan_set_input(&job->plan, OD_INPUT_STORED, job->inputs[OD_INPUT_STORED], error));
    sync->lacks_rows |= needs_delivery(job);
    return OGRDELTA_OK;
}

static od_status make_plan(od_job *job, od_error *error)
{
    OD_TRY(read_stored_rows(job, error));
    if (!job->is_planned)
        return OGRDELTA_OK;
    job->plan.everything = true;
    if (needs_delivery(job)) {
        OD_TRY(plan_from_delivery(job, error));
    } else {
        job->inputs[OD_INPUT_PENDING] = NULL;
        OD_TRY(od_job_follow(job, OD_INPUT_STORED, error));
        OD_TRY(job->target->keeps_history ? od_job_plan_history(job, error)
                                          : od_plan_add_rows(&job->plan, OD_INPUT_STORED, error));
    }
    return od_plan_sort(&job->plan, error);
}

static od_status count_differences(od_job *job, od_error *error)
{
    job->outcome.compared = job->is_planned;
    for (od_planned_row *row = od_plan_first(&job->plan); row != od_plan_end(&job->plan); row++) {
        od_span key;
        bool is_gone = !row->live && (row->handle || row->end_run); /* a version whose values were pruned */
        if ((row->up_to_date || is_gone) && !row->to_close)
            continue;
        OD_TRY(od_plan_key(&job->plan, row, &key, error));
        od_outcome_add_difference(&job->outcome, row->handle && !row->retired ? OD_EDITED : OD_MISSING, key);
    }
    for (size_t i = 0; i < OD_ITEM_COUNT(&job->plan.extra, od_extra_row); i++)
        od_outcome_add_difference(&job->outcome, OD_EXTRA, OD_ITEMS(&job->plan.extra, od_extra_row)[i].key);
    return od_arena_check(&job->outcome.arena, error);
}

static od_status give_verdict(od_job *job, od_error *error)
{
    const od_ledger *ledger = &job->ledger;
    const char *differences = od_outcome_list_differences(&job->outcome);
    if (!job->target->exists)
        return od_fail(error, "%s has no table %s. `ogrdelta apply` makes it", job->target->db->label,
                       job->target->name);
    if (!differences && !ledger->other_store)
        return OGRDELTA_OK;
    const char *advice =
        ledger->other_store  ? "Its ledger names another store. Add -repair to square it"
        : ledger->unfinished ? "An apply was cut short; `ogrdelta apply` finishes it"
        : ledger->run && od_job_is_behind(job)
            ? od_arena_printf(&job->sync->arena,
                              "It is at run %" PRId64 " of %" PRId64 "; `ogrdelta apply` catches it up",
                              ledger->run, job->until)
            : "Add -repair to mend it";
    return od_fail(error, "the table %s in %s %s%s. %s", job->target->name, job->target->db->label,
                   differences ? "differs from the store: " : "has the store's rows",
                   differences ? differences : "", advice);
}

/* It goes on after a table that differs, and frees each layer's rows before the next. */
static od_status compare(od_job *job, od_error *error)
{
    od_error verdict;
    OD_TRY(make_plan(job, error));
    OD_TRY(od_job_locate(job, error));
    OD_TRY(count_differences(job, error));
    if (job->is_planned && od_dataset_blame(job->tracker, give_verdict(job, &verdict), &verdict))
        od_strings_add(&job->sync->verdicts, &job->sync->arena, verdict.message);
    od_job_clear(job);
    return od_arena_check(&job->sync->arena, error);
}

static od_status compare_all(od_sync *sync, od_error *error)
{
    const od_strings *verdicts = &sync->verdicts;
    if (!store_has_runs(sync))
        return od_fail(
            error,
            "the store %s has no runs to compare %s with. If it was lost or reset, -repair makes the table "
            "equal to the delivery, and commits that as the first run",
            sync->dataset->lead->store_path, sync->db->label);
    OD_TRY(od_sync_each(sync, compare, error));
    if (verdicts->count > 1)
        return od_fail(error, "%zu tables differ:\n%s", verdicts->count,
                       od_strings_joined(verdicts, "\n", &sync->arena));
    return verdicts->count ? od_fail(error, "%s", verdicts->items[0]) : OGRDELTA_OK;
}

/* The guard against an empty delivery has no stored rows to go by. A table that has none has none to lose. */
static od_status check_not_emptied(od_job *job, od_error *error)
{
    OD_TRY(count_differences(job, error));
    if (!job->is_planned || job->until || od_plan_size(&job->plan) || job->request.options.scan.accept ||
        (job->request.policy->dataset && !job->plan.extra.size && !job->takes_over))
        return OGRDELTA_OK;
    return od_fail_as(
        error, OGRDELTA_REFUSED,
        "the store has no runs and the delivery is empty, so a repair would remove every row of %s. If "
        "that is right, add -accept",
        job->target->name);
}

static od_status repair(od_sync *sync, od_error *error)
{
    OD_TRY(od_sync_each(sync, read_stored_rows, error));
    if (!store_has_runs(sync) && sync->dataset->left_out)
        return od_fail_as(error, OGRDELTA_USAGE,
                          "the store %s has no runs, so a repair commits the first, of all layers. Leave out "
                          "LAYER (-layer)",
                          sync->dataset->lead->store_path);
    sync->wants_all_rows = true;
    if (sync->lacks_rows)
        OD_TRY(od_sync_scan(sync, error));
    /* Of a store with runs, the delivery only lends rows. What has changed in it stays pending. */
    sync->makes_run &= !store_has_runs(sync);
    OD_TRY(od_sync_each(sync, make_plan, error));
    OD_TRY(od_sync_write(sync, check_not_emptied, error));
    for (size_t i = 0; store_has_runs(sync) && i < sync->count; i++)
        sync->jobs[i].inputs[OD_INPUT_PENDING] = NULL;
    return od_sync_commit(sync, error);
}

static void warn_of_new_layers(od_sync *sync)
{
    od_strings names = {0};
    for (const od_job *job = sync->jobs; store_has_runs(sync) && job < sync->jobs + sync->count; job++)
        if (!job->is_left_out && !job->until)
            od_strings_add(&names, &sync->arena, job->request.policy->layer);
    if (names.count)
        sync->warning =
            od_arena_printf(&sync->arena, "new in the policy, and not checked before its first run: %s",
                            od_strings_joined(&names, ", ", &sync->arena));
}

static od_status count_live_rows(od_job *job, od_error *error)
{
    od_apply_outcome *outcome = &job->outcome;
    if (od_head_has_runs(job->plan.head))
        od_strings_add(&outcome->metadata, &outcome->arena,
                       od_arena_printf(&outcome->arena, "LIVE_ROWS=%" PRIu64, job->plan.head->live));
    return od_arena_check(&outcome->arena, error);
}

static od_status verify(od_sync *sync, od_error *error)
{
    const od_apply_request *request = &sync->request;
    od_status status;
    if (request->database)
        OD_TRY(od_sync_check_target(sync, error));
    OD_TRY(request->database ? od_sync_open(sync, error) : od_sync_read_store(sync, error));
    /* Nothing is mended from a damaged store, but a lost one is what a repair is for. */
    if (!request->repair || od_path_exists(sync->dataset->lead->store_path))
        OD_TRY(od_dataset_verify(sync->dataset, error));
    if (!request->database)
        return od_sync_each(sync, count_live_rows, error);
    warn_of_new_layers(sync);
    if (!request->repair)
        return compare_all(sync, error);
    while ((status = repair(sync, error)) == OGRDELTA_FAILED && od_sync_turns_to_deferring(sync)) {
        OD_TRY(od_sync_start_over(sync, error));
        OD_TRY(od_sync_open(sync, error));
    }
    return status;
}

ogrdelta_status ogrdelta_verify_target(const char *policy, const char *const *options,
                                       GDALProgressFunc progress, void *progress_data, char ***outcome,
                                       ogrdelta_error *error)
{
    const od_apply_request request = {.verifies = true, .progress = progress, .progress_data = progress_data};
    return od_sync_do(request, policy, options, verify, outcome, error);
}

/* ogrdelta_verify_target: the table against the store's live rows, and the repair. */
#include <inttypes.h>

#include "apply/job.h"
#include "os/file.h"
#include "tracker/dataset.h"

/* Where the store has no rows to give, the delivery does. That of a new store is its first run. */
static od_status plan_from_delivery(od_job *job, od_error *error)
{
    OD_TRY(od_job_scan(job, true, error));
    const od_changeset *pending = job->inputs[OD_INPUT_PENDING];
    if (job->until && (od_job_has_changes(job) ||
                       od_changeset_tally(pending)->counts[OGRDELTA_UNCHANGED] != job->plan.head->live))
        return od_fail(
            error,
            "the store %s holds only hashes (store.keep: hashes), so a repair takes its rows from a complete "
            "delivery with no pending change. Run `ogrdelta commit %s` with one first",
            job->tracker->store_path, job->request.policy->path);
    OD_TRY(od_plan_set_input(&job->plan, OD_INPUT_PENDING, pending, error));
    OD_TRY(job->target.keeps_history ? od_job_plan_history(job, error)
                                     : od_plan_add_rows(&job->plan, OD_INPUT_PENDING, error));
    if (!job->until && od_findings_held(&pending->findings) && !job->request.options.scan.accept)
        return od_fail_as(error, OGRDELTA_REFUSED,
                          "the store has no runs and some delivered rows are held, so a repair would remove "
                          "them from %s. Mend them first; or if that is right, add -accept",
                          job->target.name);
    /* The guard against an empty delivery has no stored rows to go by. */
    if (!job->until && !od_plan_size(&job->plan) && !job->request.options.scan.accept)
        return od_fail_as(
            error, OGRDELTA_REFUSED,
            "the store has no runs and the delivery is empty, so a repair would remove every row of %s. If "
            "that is right, add -accept",
            job->target.name);
    return OGRDELTA_OK;
}

static od_status make_plan(od_job *job, od_error *error)
{

    job->plan.everything = true;
    if (job->until)
        OD_TRY(od_job_replay_stored(job, error));
    if (job->request.repair && (!job->until || (job->lacks_features && !job->target.keeps_history)))
        return plan_from_delivery(job, error);
    if (!job->until)
        return od_fail(
            error,
            "the store %s has no runs to compare %s with. If it was lost or reset, -repair makes the table "
            "equal to the delivery, and commits that as the first run",
            job->tracker->store_path, job->db->label);
    OD_TRY(od_job_follow(job, OD_INPUT_STORED, error));
    return job->target.keeps_history ? od_job_plan_history(job, error)
                                     : od_plan_add_rows(&job->plan, OD_INPUT_STORED, error);
}

static od_status count_differences(od_job *job, od_error *error)
{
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
    if (!job->target.exists)
        return od_fail(error, "%s has no table %s. `ogrdelta apply` makes it", job->db->label,
                       job->target.name);
    if (!differences && !ledger->other_store)
        return OGRDELTA_OK;
    const char *advice =
        ledger->other_store  ? "Its ledger names another store. Add -repair to square it"
        : ledger->unfinished ? "An apply was cut short; `ogrdelta apply` finishes it"
        : ledger->run && od_job_is_behind(job)
            ? od_arena_printf(&job->arena,
                              "It is at run %" PRId64 " of %" PRId64 "; `ogrdelta apply` catches it up",
                              ledger->run, job->until)
            : "Add -repair to mend it";
    return od_fail(error, "the table %s in %s %s%s. %s", job->target.name, job->db->label,
                   differences ? "differs from the store: " : "has the store's rows",
                   differences ? differences : "", advice);
}

static od_status verify(od_job *job, od_error *error)
{
    const od_apply_request *request = &job->request;
    if (request->database) {
        OD_TRY(od_request_check_target(request, &job->arena, error));
        OD_TRY(od_job_open_target(job, error));
    } else {
        OD_TRY(od_tracker_read_store(job->tracker, error));
    }
    /* Nothing is mended from a damaged store, but a lost one is what a repair is for. */
    if (!request->repair || od_path_exists(job->tracker->store_path)) {
        OD_TRY(od_tracker_need_store(job->tracker, error));
        OD_TRY(od_dataset_verify(&(od_dataset){.trackers = &job->tracker, .count = 1, .lead = job->tracker},
                                 error));
    }
    if (!request->database)
        return OGRDELTA_OK;
    OD_TRY(make_plan(job, error));
    OD_TRY(od_plan_sort(&job->plan, error));
    OD_TRY(od_job_locate(job, error));
    OD_TRY(count_differences(job, error));
    if (!request->repair)
        return give_verdict(job, error);
    OD_TRY(od_job_write(job, error));
    return od_job_commit(job, error);
}

ogrdelta_status ogrdelta_verify_target(const char *policy, const char *const *options,
                                       GDALProgressFunc progress, void *progress_data, char ***outcome,
                                       ogrdelta_error *error)
{
    const od_apply_request request = {.verifies = true, .progress = progress, .progress_data = progress_data};
    return od_job_do(request, policy, options, verify, outcome, error);
}

/* ogrdelta_apply: which rows each table needs, and where they come from. */
#include <inttypes.h>

#include "apply/sync.h"

static od_status add_missed_key(od_job *job, const od_change *event, od_error *error)
{
    if (event->run <= job->until)
        od_hash_set_add(&job->plan.keys, od_plan_hash_printed(&job->plan, event->now.version.key));
    return od_buffer_check(&job->plan.scratch, error);
}

/* Replays the net change since the target's run, unless the store lacks its features: they may have been
 * pruned, or committed under `keep: hashes`. */
static od_status replay_missed(od_job *job, od_error *error)
{
    int64_t run = job->ledger.run;
    if (job->inputs[OD_INPUT_MISSED] || !job->request.policy->store.keep_features || !run ||
        run < job->plan.head->pruned_run)
        return OGRDELTA_OK;
    od_status status =
        od_job_replay(job, OD_INPUT_MISSED, (od_replay){.kind = OD_REPLAY_SINCE, .run = run}, error);
    return status == OGRDELTA_FAILED && !job->inputs[OD_INPUT_MISSED] ? OGRDELTA_OK : status;
}

/* The keys whose rows in the target cannot be trusted, and that no replay puts right. */
static od_status find_doubtful_keys(od_job *job, od_error *error)
{
    od_row_plan *plan = &job->plan;
    plan->everything = !job->target->exists && job->until;
    if (!job->target->exists)
        return OGRDELTA_OK;
    if (job->ledger.unfinished) {
        OD_TRY(od_ledger_add_unfinished_keys(&job->ledger, plan, error));
        OD_WARN(&job->outcome,
                "the target held run %" PRId64
                ", which never reached the store. Its rows now follow the store and this delivery",
                job->ledger.unfinished_run);
    }
    if (job->target->keeps_history)
        return od_hash_set_sort(&plan->keys, error);
    if (od_job_is_behind(job))
        OD_TRY(replay_missed(job, error));
    if (od_job_is_behind(job) && !job->inputs[OD_INPUT_MISSED]) {
        OD_TRY(od_job_events(job, error));
        OD_TRY(od_job_each_change(job, job->events, add_missed_key, error));
    }
    return od_hash_set_sort(&plan->keys, error);
}

/* Once the plan is sorted, it must have each live row of the scope: from the store, or else from the
 * delivery. */
static od_status check_supplied(od_job *job, const od_change *stored, od_error *error)
{
    const od_version *version = &stored->now.version;
    bool covered = false;
    if (!version->record.size)
        OD_TRY(od_plan_covers(&job->plan, version->key, NULL, &covered, error));
    if (!covered || od_plan_find(&job->plan, version->key, version->seq))
        return OGRDELTA_OK;
    return od_fail(error,
                   "%s needs rows that the store %s holds only hashes of (store.keep: hashes), and that %s, "
                   "such as key %s. Run `ogrdelta apply` "
                   "with a complete delivery",
                   job->target->db->label, job->tracker->store_path,
                   job->request.catch_up ? "-catch-up reads no delivery for" : "the delivery lacks",
                   od_key_show(version->key).text);
}

static const od_term *term_among(const od_term *terms, size_t count, const char *name)
{
    for (size_t i = 0; name && i < count; i++)
        if (od_name_equal(terms[i].name, name))
            return &terms[i];
    return NULL;
}

/* The stored rows are known only as of the last run, so an exported delta of an earlier one is just upserted.
 */
static od_status find_partitions(od_job *job, od_error *error)
{
    od_row_plan *plan = &job->plan;
    const od_policy *policy = job->request.policy;
    const char *name = policy->apply.partition_column;
    if (policy->apply.mode != OD_APPLY_REPLACE_PARTITION || !job->target->exists ||
        (job->until && job->until != plan->head->last_run))
        return OGRDELTA_OK;
    plan->partition = term_among(plan->definition->keys, plan->definition->key_count, name);
    if (!plan->partition)
        plan->partition = term_among(plan->definition->columns, plan->definition->column_count, name);
    if (name && !plan->partition) /* a rollback to a policy that did not hash it */
        return OGRDELTA_OK;
    for (od_input_number input = 0; input < OD_INPUT_COUNT; input++)
        OD_TRY(od_plan_add_partitions(plan, input, error));
    job->outcome.partitions = od_hash_set_size(&plan->partitions);
    return OGRDELTA_OK;
}

/* Replays all live rows, if the scope needs them. */
static od_status need_stored_rows(od_job *job, od_error *error)
{
    if (!job->until || !od_plan_has_scope(&job->plan) || job->inputs[OD_INPUT_STORED] ||
        job->until != job->plan.head->last_run)
        return OGRDELTA_OK;
    return od_job_replay_stored(job, error);
}

/* The delivery stands in for the features that the store lacks. True if it must be read again for that. */
static bool use_delivery(od_job *job)
{
    od_row_plan *plan = &job->plan;
    if (od_hash_set_size(&plan->partitions))
        OD_WARN(&job->outcome, "the store has rows from the days of `keep: hashes`, whose partitions it "
                               "cannot tell. The changes were upserted");
    plan->partition = NULL;
    plan->partitions.items.size = job->outcome.partitions = 0;
    return od_plan_has_scope(plan) && job->inputs[OD_INPUT_PENDING] && !job->request.rollback &&
           !job->request.catch_up && !job->request.options.scan.force && !job->sync->wants_all_rows;
}

static od_status make_plan(od_job *job, od_error *error)
{
    od_row_plan *plan = &job->plan;
    if (!job->inputs[OD_INPUT_PENDING] && !job->inputs[OD_INPUT_MISSED])
        return OGRDELTA_OK;
    job->is_planned = true;
    OD_TRY(find_doubtful_keys(job, error));
    if (job->target->keeps_history)
        return od_job_plan_history(job, error);
    if (job->inputs[OD_INPUT_PENDING])
        OD_TRY(od_plan_set_input(plan, OD_INPUT_PENDING, job->inputs[OD_INPUT_PENDING], error));
    OD_TRY(need_stored_rows(job, error));
    OD_TRY(find_partitions(job, error));
    OD_TRY(need_stored_rows(job, error));
    if (job->lacks_features && use_delivery(job)) {
        job->sync->lacks_rows = true;
        return OGRDELTA_OK;
    }
    for (od_input_number input = 0; input < OD_INPUT_COUNT; input++)
        OD_TRY(od_plan_add_rows(plan, input, error));
    OD_TRY(od_plan_sort(plan, error));
    return job->lacks_features ? od_job_each_change(job, job->inputs[OD_INPUT_STORED], check_supplied, error)
                               : OGRDELTA_OK;
}

static od_status warn_of_foreign_rows(od_job *job, od_error *error)
{
    if (job->plan.foreign && !job->ledger.last_entry)
        OD_WARN(
            &job->outcome,
            "the table %s has rows that are not the source's (%s). They stay; `ogrdelta verify %s -repair` "
            "removes them",
            job->target->name, od_grouped(job->plan.foreign).text, job->request.policy->path);
    return od_arena_check(&job->outcome.arena, error);
}

/* Whether an earlier sync got as far as the target's commit, with this very delta. A history table has it
 * with another time. If so, the delta keeps the number that it had then. */
static bool holds_pending(od_sync *sync)
{
    int64_t run = 0;
    for (const od_job *job = sync->jobs; sync->makes_run && job < sync->jobs + sync->count; job++) {
        const od_changeset *pending = job->inputs[OD_INPUT_PENDING];
        if (!pending)
            continue;
        if (!job->target->exists || job->target->keeps_history || job->ledger.unfinished_count != 1 ||
            strcmp(job->ledger.unfinished_id, pending->id) != 0 || (run && run != job->ledger.unfinished_run))
            return false;
        run = job->ledger.unfinished_run;
    }
    sync->next_run = run ? run : sync->next_run;
    return run != 0;
}

static od_status check_store_is_known(od_job *job, od_error *error)
{
    if (!job->ledger.other_store || !job->target->exists)
        return OGRDELTA_OK;
    return od_fail_as(
        error, OGRDELTA_REFUSED,
        "the ledger in %s says that the table %s follows another store (%s), so %s was lost, reset "
        "or replaced, and deletes may have been missed. If that store is another policy's, set another "
        "apply.table. Else put it back, or square the table "
        "with `ogrdelta verify %s -repair`",
        job->target->db->label, job->target->name, job->ledger.other_store, job->tracker->store_path,
        job->request.policy->path);
}

static od_status apply_to_target(od_sync *sync, od_error *error)
{
    sync->lacks_rows = false;
    OD_TRY(od_sync_open(sync, error));
    OD_TRY(od_sync_each(sync, check_store_is_known, error));
    if (sync->request.delta_file)
        OD_TRY(od_sync_identify_export(sync, error));
    if (holds_pending(sync)) {
        sync->warning = "the target already held this delta; only the store lacked it";
        return OGRDELTA_OK;
    }
    OD_TRY(od_sync_each(sync, make_plan, error));
    return sync->lacks_rows ? OGRDELTA_OK : od_sync_write(sync, warn_of_foreign_rows, error);
}

/* Whether the policy has the rows that did not fit held back, and all of them can be. */
static bool holds_misfits(const od_sync *sync)
{
    bool any = false;
    for (const od_job *job = sync->jobs; job < sync->jobs + sync->count; job++)
        for (size_t i = 0; i < od_plan_misfit_count(&job->plan); i++) {
            if (!OD_ITEMS(&job->plan.misfits, od_misfit)[i].is_delivered ||
                !job->request.policy->bad_rows.hold)
                return false;
            any = true;
        }
    return any && !sync->request.delta_file;
}

static od_status hold_misfits(od_job *job, od_error *error)
{
    od_changeset *pending = job->inputs[OD_INPUT_PENDING];
    if (!od_plan_misfit_count(&job->plan))
        return OGRDELTA_OK;
    const char **reasons =
        od_arena_alloc(&job->sync->arena, pending->findings.changes.count, sizeof *reasons);
    for (size_t i = 0; reasons && i < od_plan_misfit_count(&job->plan); i++) {
        const od_misfit *misfit = &OD_ITEMS(&job->plan.misfits, od_misfit)[i];
        reasons[misfit->change] = od_arena_text(&job->sync->arena, misfit->reason);
    }
    OD_TRY(od_arena_check(&job->sync->arena, error));
    od_job_clear(job);
    return od_tracker_hold(job->tracker, pending, reasons, error);
}

/* Some needs show only on the way. The tables are then left as they were, and it starts over. */
static od_status apply_until_it_fits(od_sync *sync, od_error *error)
{
    for (;;) {
        od_status status = apply_to_target(sync, error);
        if (status == OGRDELTA_OK && sync->lacks_rows) {
            sync->wants_all_rows = true;
            OD_TRY(od_sync_start_over(sync, error));
            OD_TRY(sync->request.delta_file ? OGRDELTA_OK : od_sync_scan(sync, error));
        } else if (status == OGRDELTA_FAILED && holds_misfits(sync)) {
            OD_TRY(od_sync_each(sync, hold_misfits, error));
            OD_TRY(od_dataset_unite(sync->dataset, error));
            OD_TRY(od_sync_start_over(sync, error));
            OD_TRY(od_dataset_check(sync->dataset, error));
        } else if (status == OGRDELTA_FAILED && od_sync_turns_to_deferring(sync)) {
            OD_TRY(od_sync_start_over(sync, error));
        } else {
            return status;
        }
    }
}

static od_status apply(od_sync *sync, od_error *error)
{
    const od_apply_request *request = &sync->request;
    OD_TRY(od_sync_check_target(sync, error));
    if (!request->delta_file) {
        OD_TRY(od_sync_read_store(sync, error));
        if (request->catch_up && !od_head_has_runs(&sync->dataset->lead->store.head))
            return od_fail(error,
                           "the store %s has no runs to catch up with. Without -catch-up, `ogrdelta apply` "
                           "reads the delivery",
                           sync->dataset->lead->store_path);
        OD_TRY(od_sync_scan(sync, error));
    }
    OD_TRY(apply_until_it_fits(sync, error));
    return od_sync_commit(sync, error);
}

ogrdelta_status ogrdelta_apply(const char *policy, const char *const *options, GDALProgressFunc progress,
                               void *progress_data, char ***outcome, ogrdelta_error *error)
{
    const od_apply_request request = {.progress = progress, .progress_data = progress_data};
    return od_sync_do(request, policy, options, apply, outcome, error);
}

#include "apply/job.h"

#include <cpl_conv.h>
#include <errno.h>

#include "apply/write/write.h"
#include "base/progress.h"
#include "os/file.h"

static od_status start_job(od_job *job, const char *policy, const char *const *options, od_error *error)
{
    od_apply_request *request = &job->request;
    OD_TRY(od_request_read_options(request, options, &job->arena, error));
    OD_TRY(
        od_tracker_new(policy, request->options.policy_text, request->options.store, &job->tracker, error));
    job->tracker->progress = request->progress;
    job->tracker->progress_data = request->progress_data;
    job->plan = (od_row_plan){.request = request, .head = &job->tracker->store.head};
    return od_request_take_policy(request, job->tracker->policy, job->tracker->store_path, &job->arena,
                                  error);
}

void od_job_close_target(od_job *job)
{
    od_database_close(job->db);
    od_plan_clear(&job->plan);
    for (size_t i = 0; i < OD_INPUT_PENDING; i++) {
        od_changeset_free(job->inputs[i]);
        job->inputs[i] = NULL;
    }
    od_changeset_free(job->events);
    od_buffer_free(&job->runs);
    job->db = NULL;
    job->events = NULL;
    job->outcome = (od_apply_outcome){.arena = job->outcome.arena};
}

static void free_job(od_job *job)
{
    od_job_close_target(job);
    od_changeset_free(job->inputs[OD_INPUT_PENDING]);
    od_tracker_free(job->tracker);
    od_arena_free(&job->outcome.arena);
    od_arena_free(&job->arena);
}

od_status od_job_do(od_apply_request request, const char *policy, const char *const *options,
                    od_job_work *work, char ***outcome, od_error *error)
{
    enum { TRIES = 8 };
    od_error unwanted; /* messages are built from one another */
    error = error ? error : &unwanted;
    for (int tries = 1;; tries++) {
        od_job job = {.request = request};
        od_status status = start_job(&job, policy, options, error);
        if (status == OGRDELTA_OK)
            status = work(&job, error);
        /* Another try of a rollback would undo another run, and a DELTA_ID names one delta. */
        bool again = status == OGRDELTA_CONFLICT && !job.request.rollback && !job.request.options.delta_id &&
                     tries < TRIES;
        *outcome = again ? NULL : od_outcome_items(&job.outcome, &job.request);
        free_job(&job);
        if (!again)
            return status;
    }
}

od_status od_job_follow(od_job *job, od_input_number input, od_error *error)
{
    const od_changeset *changeset = job->inputs[input];
    od_apply_outcome *outcome = &job->outcome;
    od_plan_follow(&job->plan, changeset);
    outcome->metadata = (od_strings){0};
    outcome->delta_warnings = changeset->warnings;
    return od_tracker_describe(job->tracker, changeset, &outcome->arena, &outcome->metadata, error);
}

void od_job_drop(od_job *job, od_input_number input)
{
    od_plan_clear(&job->plan);
    od_changeset_free(job->inputs[input]);
    job->inputs[input] = NULL;
    job->outcome.metadata = job->outcome.delta_warnings = (od_strings){0};
}

od_status od_job_scan(od_job *job, bool all_rows, od_error *error)
{
    od_changeset **pending = &job->inputs[OD_INPUT_PENDING];
    od_scan_options options = job->request.options.scan;
    job->has_all_rows = options.unchanged |= all_rows;
    options.catch_up = true;
    od_changeset_free(*pending);
    *pending = NULL;
    job->outcome.metadata = job->outcome.delta_warnings = (od_strings){0};
    if (job->request.rollback || job->request.catch_up) {
        od_replay replay = {.kind = job->request.rollback ? OD_REPLAY_UNDO : OD_REPLAY_NOTHING};
        OD_TRY(od_tracker_need_store(job->tracker, error));
        OD_TRY(od_tracker_replay(job->tracker, replay, pending, error));
    } else {
        OD_TRY(od_tracker_scan(job->tracker, &options, pending, error));
    }
    OD_TRY(od_changeset_check(*pending, error));
    OD_TRY(od_changeset_expect(*pending, job->request.options.delta_id, error));
    return od_job_follow(job, OD_INPUT_PENDING, error);
}

od_status od_job_replay(od_job *job, od_input_number input, od_replay replay, od_error *error)
{
    OD_TRY(od_tracker_replay(job->tracker, replay, &job->inputs[input], error));
    return od_plan_set_input(&job->plan, input, job->inputs[input], error);
}

od_status od_job_each_change(od_job *job, const od_changeset *changeset, od_change_visitor *visit,
                             od_error *error)
{
    const od_changes *changes = &changeset->findings.changes;
    od_status status = OGRDELTA_OK;
    od_spool_reader reader = {0};
    for (size_t i = 0; i < changes->count; i++) {
        od_change change;
        OD_GOTO(od_request_progress(&job->request, i, changes->count, error));
        OD_GOTO(od_changes_read(changes, &reader, changes->refs[i], &change, error));
        OD_GOTO(visit(job, &change, error));
    }
cleanup:
    od_buffer_free(&reader.window);
    return status;
}

static od_status note_feature(od_job *job, const od_change *stored, od_error *error)
{
    (void)error;
    job->lacks_features |= !stored->now.version.record.size;
    return OGRDELTA_OK;
}

od_status od_job_replay_stored(od_job *job, od_error *error)
{
    OD_TRY(od_job_replay(job, OD_INPUT_STORED, (od_replay){.kind = OD_REPLAY_DIGESTS}, error));
    return od_job_each_change(job, job->inputs[OD_INPUT_STORED], note_feature, error);
}

od_status od_job_open_target(od_job *job, od_error *error)
{
    const od_apply_request *request = &job->request;
    const od_policy *policy = request->policy;
    const od_head *head = &job->tracker->store.head;
    OD_TRY(od_database_open(request->database, od_request_writes(request), &job->db, error));
    OD_TRY(od_target_find(job->db, policy->apply.schema, policy->apply.table,
                          strcmp(policy->apply.table, policy->layer) != 0, &job->target, error));
    job->target.batch_size = policy->apply.batch_size;
    job->target.lower_names = policy->apply.lower_names;
    job->target.keeps_history = policy->apply.mode == OD_APPLY_HISTORY;
    job->outcome.database = job->db->label;
    OD_TRY(od_target_lock(&job->target, request->progress, request->progress_data, error));
    OD_TRY(job->db->backend->begin(job->db, error));
    OD_TRY(od_target_describe(&job->target, error));
    if (policy->apply.schema && !od_database_file(request->database))
        job->outcome.table =
            od_arena_printf(&job->outcome.arena, "%s.%s", job->target.schema, job->target.name);
    else if (policy->apply.lower_names)
        job->outcome.table = job->target.name;
    job->time = od_now();
    if (job->target.keeps_history) /* the table is given the run's time before the store is */
        job->tracker->commit_time = job->time;

    OD_TRY(job->inputs[OD_INPUT_PENDING] ? od_tracker_check_store(job->tracker, error)
                                         : od_tracker_read_store(job->tracker, error));
    job->until = od_head_has_runs(head) ? head->last_run : 0;
    if (job->until)
        OD_TRY(od_tracker_runs(job->tracker, head->reset_run, &job->arena, &job->runs, error));
    job->ledger = (od_ledger){.target = &job->target,
                              .head = head,
                              .runs = OD_ITEMS(&job->runs, od_run),
                              .run_count = OD_ITEM_COUNT(&job->runs, od_run)};
    OD_TRY(od_ledger_read(&job->ledger, error));
    /* A repair would remove every row of the other policy. */
    if (job->ledger.owner && job->target.exists && !(request->repair && request->options.scan.accept))
        return od_fail_as(error, OGRDELTA_REFUSED,
                          "the table %s in %s belongs to another policy, %s. Set another apply.table in %s",
                          job->target.name, job->db->label, job->ledger.owner, policy->path);
    return OGRDELTA_OK;
}

od_status od_job_events(od_job *job, od_error *error)
{
    od_replay replay = {.kind = OD_REPLAY_EVENTS,
                        .run = job->ledger.run ? job->ledger.run : job->ledger.head->reset_run};
    return job->events ? OGRDELTA_OK : od_tracker_replay(job->tracker, replay, &job->events, error);
}

od_status od_job_locate(od_job *job, od_error *error)
{
    od_row_plan *plan = &job->plan;
    od_target *target = &job->target;
    if (!target->exists)
        return OGRDELTA_OK;
    OD_TRY(od_columns_check(plan, target, error));
    if (!job->ledger.last_entry && job->db->backend->check_rights &&
        (!job->request.verifies || job->request.repair))
        OD_TRY(job->db->backend->check_rights(target, !od_request_retires(&job->request), error));
    if ((!od_plan_size(plan) && !od_plan_has_scope(plan)) || (job->takes_over && job->request.dry_run))
        return OGRDELTA_OK;
    if (job->db->writable)
        OD_TRY(job->db->backend->exclude_writers(target, error));
    /* A table without a ledger is read whole, to tell the user of rows that are not the source's. */
    plan->reads_all = !job->ledger.last_entry;
    OD_TRY(od_plan_locate(plan, target, job->request.verifies, error));
    /* A row that someone has deleted is simply put back, but one that is hidden would stay as it is. */
    const od_planned_row *lost = target->hides_rows && job->ledger.last_entry && !od_plan_has_scope(plan)
                                     ? od_plan_find_lost(plan)
                                     : NULL;
    od_span key;
    if (!lost)
        return OGRDELTA_OK;
    OD_TRY(od_plan_key(plan, lost, &key, error));
    return od_fail(
        error,
        "%s: the row with key %s is not among those of %s that row-level security lets this role see. "
        "Connect as a role that sees all of them",
        job->db->label, od_key_show(key).text, target->name);
}

od_status od_job_write(od_job *job, od_error *error)
{
    const od_ledger *ledger = &job->ledger;
    od_apply_outcome *outcome = &job->outcome;
    od_ledger_update update = {.request = &job->request, .outcome = outcome, .time = job->time};
    if (job->target.keeps_history)
        OD_TRY(od_job_check_gaps(job, error));
    OD_TRY(od_write_plan(&job->plan, &job->target, job->time, outcome, error));
    for (size_t i = ledger->next; i < ledger->run_count; i++)
        outcome->runs += ledger->runs[i].number <= job->until;
    if (od_job_has_changes(job)) {

        update.pending = job->inputs[OD_INPUT_PENDING];
        outcome->run = od_job_next_run(job);
    }
    bool rows = outcome->inserted || outcome->updated || outcome->retired || outcome->deleted;
    if (job->request.dry_run ||
        !(outcome->run || outcome->runs || ledger->unfinished || ledger->other_store || rows))
        return OGRDELTA_OK;
    if (outcome->runs)
        OD_TRY(od_job_events(job, error));
    update.missed = job->events;
    return od_ledger_write(ledger, &update, error);
}

/* The ledger must never name a store that is not on disk, nor run ahead of one that cannot follow. */
static od_status ready_store(od_job *job, bool *made, od_error *error)
{
    const char *path = job->tracker->store_path;
    if (!od_path_exists(path) && od_tracker_makes_store(job->tracker)) {
        OD_TRY(od_store_create(path, &job->tracker->store.head, error));
        OD_TRY(od_tracker_check_store(job->tracker, error));
        *made = true;
    }
    const char *folder = od_arena_printf(&job->arena, "%.*s", (int)(strrchr(path, '/') - path + 1), path);
    if (!od_path_is_writable(path) || !od_path_is_writable(folder))
        return od_fail(error, "cannot write the store %s: %s", path, strerror(errno));
    return OGRDELTA_OK;
}

static od_status commit_target(od_job *job, od_error *error)
{
    od_status status;
    od_database *db = job->db;
    bool made = false;

    OD_GOTO(od_progress(job->request.progress, job->request.progress_data, 1, error));
    if (od_job_has_changes(job) || (job->inputs[OD_INPUT_PENDING] && od_tracker_makes_store(job->tracker)))
        OD_GOTO(ready_store(job, &made, error));
    status = db->backend->commit(db, error);
    if (db->in_doubt)
        return od_fail(
            error, "%s. The target may hold the delta or not; the next apply finds out, and finishes the job",
            error->message);
cleanup:
    if (status != OGRDELTA_OK && made)
        od_path_remove(job->tracker->store_path);
    return status;
}

od_status od_job_commit(od_job *job, od_error *error)
{
    const od_changeset *pending = job->inputs[OD_INPUT_PENDING];
    od_apply_outcome *outcome = &job->outcome;
    if (job->request.dry_run)
        return OGRDELTA_OK;
    if (job->db->changed)
        OD_TRY(commit_target(job, error));
    od_status status =
        pending ? od_tracker_commit(job->tracker, &pending, 1, &outcome->run, error) : OGRDELTA_OK;
    outcome->committed = status == OGRDELTA_OK;
    outcome->made_store = outcome->committed && pending && od_tracker_makes_store(job->tracker);
    if (status == OGRDELTA_OK || !od_job_has_changes(job))
        return status;
    return od_fail_as(error, status, "%s. The target holds the delta, but the store does not; %s",
                      error->message,
                      status == OGRDELTA_CONFLICT ? "the next apply squares the two"
                                                  : "run the same command again to finish the job");
}

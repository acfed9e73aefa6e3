#include "apply/sync.h"
#include "apply/write/write.h"

void od_job_clear(od_job *job)
{
    od_plan_clear(&job->plan);
    for (size_t i = 0; i < OD_INPUT_PENDING; i++) {
        od_changeset_free(job->inputs[i]);
        job->inputs[i] = NULL;
    }
    od_changeset_free(job->events);
    od_buffer_free(&job->runs);
    job->events = NULL;
    job->is_planned = job->lacks_features = job->takes_over = false;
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

od_status od_job_find_table(od_job *job, od_error *error)
{
    const od_policy *policy = job->request.policy;
    od_target *target = job->target;
    OD_TRY(od_target_find(job->sync->db, policy->apply.schema, policy->apply.table,
                          strcmp(policy->apply.table, policy->layer) != 0, target, error));
    target->batch_size = policy->apply.batch_size;
    target->lower_names = policy->apply.lower_names;
    target->keeps_history = policy->apply.mode == OD_APPLY_HISTORY;
    job->outcome.database = target->db->label;
    return OGRDELTA_OK;
}

od_status od_job_describe_table(od_job *job, od_error *error)
{
    const od_policy *policy = job->request.policy;
    od_target *target = job->target;
    OD_TRY(od_target_describe(target, error));
    if (policy->apply.schema && !od_database_file(job->request.database))
        job->outcome.table = od_arena_printf(&job->outcome.arena, "%s.%s", target->schema, target->name);
    else if (policy->apply.lower_names)
        job->outcome.table = target->name;
    return od_request_check_table(&job->request, target->name, error);
}

od_status od_job_read_ledger(od_job *job, od_error *error)
{
    const od_apply_request *request = &job->request;
    const od_policy *policy = request->policy;
    const od_head *head = job->plan.head;
    job->until = od_head_has_runs(head) ? head->last_run : 0;
    if (job->until)
        OD_TRY(od_tracker_runs(job->tracker, head->reset_run, &job->sync->arena, &job->runs, error));
    job->ledger = (od_ledger){.target = job->target,
                              .head = head,
                              .runs = OD_ITEMS(&job->runs, od_run),
                              .run_count = OD_ITEM_COUNT(&job->runs, od_run)};
    OD_TRY(od_ledger_read(&job->ledger, error));
    /* A repair has no rows for such a layer, and must not commit what is pending in the others. */
    if (job->ledger.other_store && job->target->exists && !job->until &&
        od_head_has_runs(&job->sync->dataset->lead->store.head))
        return od_fail_as(
            error, OGRDELTA_REFUSED,
            "the layer has no run yet, but its table %s in %s has followed another store or layer, "
            "so deletes may be missed. Set another apply.table; or to take the table over, run "
            "`ogrdelta commit %s` and then `ogrdelta verify %s -repair%s`",
            job->target->name, job->target->db->label, policy->path, policy->path,
            job->ledger.owner ? " -accept" : "");
    /* A repair would remove every row of the other policy. */
    if (job->ledger.owner && job->target->exists && !(request->repair && request->options.scan.accept))
        return od_fail_as(error, OGRDELTA_REFUSED,
                          "the table %s in %s belongs to another policy, %s. Set another apply.table in %s",
                          job->target->name, job->target->db->label, job->ledger.owner, policy->path);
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
    od_target *target = job->target;
    if (!job->is_planned || !target->exists)
        return OGRDELTA_OK;
    OD_TRY(od_columns_check(plan, target, error));
    if (!job->ledger.last_entry && job->target->db->backend->check_rights &&
        (!job->request.verifies || job->request.repair))
        OD_TRY(job->target->db->backend->check_rights(target, !od_request_retires(&job->request), error));
    if ((!od_plan_size(plan) && !od_plan_has_scope(plan)) || (job->takes_over && !target->db->writable))
        return OGRDELTA_OK;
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
        job->target->db->label, od_key_show(key).text, target->name);
}

od_status od_job_write_ledger(od_job *job, od_error *error)
{
    const od_ledger *ledger = &job->ledger;
    od_apply_outcome *outcome = &job->outcome;
    od_ledger_update update = {.request = &job->request, .outcome = outcome, .time = job->sync->time};
    if (!job->is_planned)
        return OGRDELTA_OK;
    for (size_t i = ledger->next; i < ledger->run_count; i++)
        outcome->runs += ledger->runs[i].number <= job->until;
    /* A layer without changes has its entry too, as it has its part in the store's run. */
    if (job->sync->makes_run) {
        update.pending = job->inputs[OD_INPUT_PENDING];
        outcome->run = job->sync->next_run;
    }
    bool rows = outcome->inserted || outcome->updated || outcome->retired || outcome->deleted;
    if (!job->target->db->writable ||
        !(outcome->run || outcome->runs || ledger->unfinished || ledger->other_store || rows))
        return OGRDELTA_OK;
    if (outcome->runs)
        OD_TRY(od_job_events(job, error));
    update.missed = job->events;
    return od_ledger_write(ledger, &update, error);
}

/* The audit trail in the target: the columns of delta_events, between the ledger entry and delta_seq. */
#include "apply/job.h"

enum { FIRST_SHARED = 2 };

static const od_field COLUMNS[] = {
    OD_TEXT_FIELD("table_name"),     OD_COUNT_FIELD("entry"),     OD_COUNT_FIELD("run_id"),
    OD_TEXT_FIELD("policy_version"), OD_TEXT_FIELD("layer"),      OD_TEXT_FIELD("stable_id"),
    OD_TEXT_FIELD("kind"),           OD_TEXT_FIELD("old_hash"),   OD_TEXT_FIELD("new_hash"),
    OD_TEXT_FIELD("changed_fields"), OD_TIME_FIELD("applied_at"), OD_COUNT_FIELD("delta_seq")};

static int64_t entry_of_run(const od_job *job, int64_t number)
{
    const od_known_run *first = OD_ITEMS(&job->runs, od_known_run);
    for (size_t count = OD_ITEM_COUNT(&job->runs, od_known_run); count > 1; count -= count / 2)
        first += first[count / 2].number <= number ? count / 2 : 0;
    return first->entry;
}

static od_status copy_event(od_job *job, const od_table_reader *event, size_t number, od_error *error)
{
    od_value row[OD_COUNT(COLUMNS)] = {od_text(job->target->table)};
    if (!od_history_is_due(job, event))
        return OGRDELTA_OK;
    row[1] = od_integer(entry_of_run(job, od_history_value(event, "run_id")->integer));
    for (size_t i = FIRST_SHARED; i < OD_COUNT(COLUMNS); i++)
        row[i] = *od_history_value(event, COLUMNS[i].name);
    OD_TRY(od_job_pulse(job, number, event->table->count, error));
    return job->target->backend->put_row(job->target, NULL, row, error);
}

static od_status put_change(od_job *job, const od_change *change, od_buffer *key, od_error *error)
{
    const od_version *now = &change->now.version;
    char hashes[2][OD_DIGEST_TEXT];
    key->size = 0;
    od_key_print(now->key, key);
    OD_TRY(od_buffer_check(key, error));
    const od_value row[] = {
        od_text(job->target->table),
        od_integer(job->standing.last_entry),
        od_integer(job->run),
        od_text(job->pending->policy_version),
        od_text(job->policy->layer),
        od_bytes(OD_TEXT, od_buffer_span(key)),
        od_text(ogrdelta_kind_name(now->kind)),
        od_digest_value(now->kind == OGRDELTA_INSERTED ? NULL : change->before.version.digest, hashes[0]),
        od_digest_value(now->digest, hashes[1]),
        now->kind == OGRDELTA_UPDATED && now->changed.size ? od_bytes(OD_TEXT, now->changed) : od_text(NULL),
        od_time(job->time),
        now->seq ? od_integer(now->seq) : od_text(NULL)};
    _Static_assert(OD_COUNT(row) == OD_COUNT(COLUMNS), "a value for each column");
    return job->target->backend->put_row(job->target, NULL, row, error);
}

static od_status put_pending(od_job *job, od_error *error)
{
    const od_changes *changes = &job->pending->findings.changes;
    od_status status = OGRDELTA_OK;
    od_spool_reader reader = {0};
    od_buffer key = {0};
    for (size_t i = 0; i < changes->count; i++) {
        od_change change;
        if (od_ref_kind(changes->refs[i]) == OGRDELTA_UNCHANGED)
            continue;
        OD_GOTO(od_job_pulse(job, i, changes->count, error));
        OD_GOTO(od_changes_read(changes, &reader, changes->refs[i], &change, error));
        OD_GOTO(put_change(job, &change, &key, error));
    }
cleanup:
    od_buffer_free(&reader.window);
    od_buffer_free(&key);
    return status;
}

od_status od_events_write(od_job *job, od_error *error)
{
    OD_TRY(od_target_start_log(job->target, OD_EVENTS, COLUMNS, OD_COUNT(COLUMNS), error));
    if (job->effect.runs)
        OD_TRY(od_history_visit(job, OD_AUDIT_EVENTS, copy_event, error));
    if (od_job_has_changes(job))
        OD_TRY(put_pending(job, error));
    return job->target->backend->end_rows(job->target, error);
}

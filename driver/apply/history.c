/* `apply.mode: history`: which versions the table needs, and when each run holds.
 *
 * An ordinary week closes the open version of each changed key, and adds the new one. Where the table cannot
 * be taken to be at the end of a run, all of its versions are matched with the store's. Those that ended
 * before the store's first run, as after a reset, are none of the store's business, and stay. */
#include "apply/sync.h"
#include "base/min_max.h"

/* A run that goes back in time overrides those before it, as in store/timeline.h. */
static od_status list_times(od_job *job, od_error *error)
{
    od_buffer *list = &job->plan.times;
    for (const od_run *run = job->ledger.runs; run && run < job->ledger.runs + job->ledger.run_count; run++)
        od_put(list, &(od_run_time){(uint32_t)run->number, run->effective}, sizeof(od_run_time));
    if (job->sync->makes_run) {
        int64_t time = od_tracker_effective(job->tracker, job->inputs[OD_INPUT_PENDING]);
        od_put(list, &(od_run_time){(uint32_t)job->sync->next_run, time}, sizeof(od_run_time));
    }
    od_run_time *times = OD_ITEMS(list, od_run_time);
    for (size_t i = OD_ITEM_COUNT(list, od_run_time); i-- > 1;)
        times[i - 1].time = OD_MIN(times[i - 1].time, times[i].time);
    return od_buffer_check(list, error);
}

static od_status check_table(const od_job *job, od_error *error)
{
    const od_target *target = job->target;
    const od_schema *schema = job->plan.schema;
    for (size_t i = 0; i < schema->count; i++)
        if (od_target_is_span(target, schema->columns[i].name))
            return od_fail_as(error, OGRDELTA_USAGE,
                              "%s: a history table has its own column %s. Give the source's another name "
                              "with source.rename",
                              od_policy_location(job->request.policy, "apply.mode").text,
                              schema->columns[i].name);
    for (size_t i = 0; target->exists && i <= OD_VALID_TO; i++) {
        const od_field *field = od_target_column(target, od_span_columns[i].name, false);
        if (!field || field->storage != OD_AS_DATETIME || (field->limit != OD_NO_LIMIT && field->limit < 3))
            return od_fail(error,
                           "%s: the table %s has no column %s for timestamps with milliseconds, so it is no "
                           "history table. Set another apply.table, which is then made from the store",
                           job->target->db->label, target->name, od_span_columns[i].name);
    }
    return OGRDELTA_OK;
}

/* Has all that the table says of later times hold from `time`, and so for no time at all. When it is taken
 * over, its open versions end then too. */
static od_status cut_back(od_job *job, int64_t time, bool takes_over, od_error *error)
{
    od_database *db = job->target->db;
    od_answer later = {0};
    od_moment at = od_time(time).moment;
    const char *table = job->target->sql, *names[2];
    const char *text =
        od_arena_printf(&job->sync->arena, "%04d-%02d-%02dT%02d:%02d:%02d.%03dZ", at.year, at.month, at.day,
                        at.hour, at.minute, at.millis / 1000, at.millis % 1000);
    for (size_t i = 0; i <= OD_VALID_TO; i++)
        names[i] = od_database_quote(db, od_target_column(job->target, od_span_columns[i].name, false)->name);
    if (takes_over && !job->request.options.scan.accept)
        OD_TRY(OD_ASK(db, &later, error,
                      od_arena_printf(&job->sync->arena, "SELECT 1 FROM %s WHERE %s > $1 OR %s > $1 LIMIT 1",
                                      table, names[0], names[1]),
                      text));
    if (later.rows)
        return od_fail_as(
            error, OGRDELTA_REFUSED,
            "the table %s in %s has a history of its own that goes on after %s, when the store's "
            "starts. Set another apply.table; or add -accept, which ends all of it at that time",
            job->target->name, db->label, text);
    if (!db->writable)
        return OGRDELTA_OK;
    db->changed = true;
    OD_TRY(od_database_exclude_writers(db, error));
    for (size_t i = 0; i <= OD_VALID_TO; i++)
        OD_TRY(OD_ASK(db, NULL, error,
                      od_arena_printf(&job->sync->arena,
                                      "UPDATE %s SET %s = $1 WHERE %s > $1 OR %s IS NULL AND %s", table,
                                      names[i], names[i], names[i],
                                      takes_over && i == OD_VALID_TO ? "true" : "false"),
                      text));
    return OGRDELTA_OK;
}

static od_status make_room_in_time(od_job *job, od_error *error)
{
    const od_ledger *ledger = &job->ledger;
    if (!job->target->exists || ledger->next >= OD_ITEM_COUNT(&job->plan.times, od_run_time) ||
        (job->request.verifies && !job->request.repair))
        return OGRDELTA_OK;
    int64_t next = OD_ITEMS(&job->plan.times, od_run_time)[ledger->next].time;
    const od_run *held = ledger->next ? &ledger->runs[ledger->next - 1] : NULL;
    job->takes_over = ledger->other_store || !ledger->last_entry;
    if (job->takes_over || ledger->unfinished || (held && held->effective > next))
        return cut_back(job, next, job->takes_over, error);
    return OGRDELTA_OK;
}

od_status od_job_plan_history(od_job *job, od_error *error)
{
    od_row_plan *plan = &job->plan;
    const od_ledger *ledger = &job->ledger;
    int64_t held = job->target->exists ? ledger->run : 0;
    OD_TRY(check_table(job, error));
    OD_TRY(list_times(job, error));
    OD_TRY(make_room_in_time(job, error));
    plan->everything |= !held || ledger->unfinished || ledger->retimed;
    if (job->until && (plan->everything || od_job_is_behind(job))) {
        od_replay replay = {.kind = OD_REPLAY_EVENTS,
                            .with_features = true,
                            .run = plan->everything ? plan->head->reset_run : held};
        OD_TRY(od_job_replay(job, OD_INPUT_VERSIONS, replay, error));
        OD_TRY(od_plan_add_versions(plan, OD_INPUT_VERSIONS, held, job->until, error));
    }
    if (job->inputs[OD_INPUT_PENDING]) {
        OD_TRY(od_plan_set_input(plan, OD_INPUT_PENDING, job->inputs[OD_INPUT_PENDING], error));
        OD_TRY(od_plan_add_versions(plan, OD_INPUT_PENDING, held, job->sync->next_run, error));
    }
    return od_plan_link_versions(plan, error);
}

od_status od_job_check_gaps(od_job *job, od_error *error)
{
    uint64_t gaps = 0;
    if (!job->target->keeps_history)
        return OGRDELTA_OK;
    for (od_planned_row *row = od_plan_first(&job->plan); row != od_plan_end(&job->plan); row++) {
        od_span key;
        if (row->live || !row->run || row->handle)
            continue;
        gaps += row->is_new;
        if (row->end_run)
            continue;
        OD_TRY(od_plan_key(&job->plan, row, &key, error));
        return od_fail(
            error,
            "%s needs rows that the store %s holds only hashes of (store.keep: hashes), such as key "
            "%s. Run `ogrdelta reset %s`, and start the history with a complete delivery",
            job->target->db->label, job->tracker->store_path, od_key_show(key).text,
            job->request.policy->path);
    }
    if (gaps)
        OD_WARN(&job->outcome,
                "the table %s lacks old versions that the store no longer holds (%s). Raise store.history to "
                "keep them until they are applied",
                job->target->name, od_grouped(gaps).text);
    return OGRDELTA_OK;
}

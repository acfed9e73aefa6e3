/* The ledger: an entry for each run that a table has been given, and for each repair. */
#include <inttypes.h>

#include "apply/job.h"

static const od_field COLUMNS[] = {
    OD_TEXT_FIELD("table_name"), OD_COUNT_FIELD("entry"),    OD_TEXT_FIELD("action"),
    OD_TEXT_FIELD("status"),     OD_TEXT_FIELD("store_id"),  OD_COUNT_FIELD("run_id"),
    OD_TEXT_FIELD("delta_id"),   OD_COUNT_FIELD("inserted"), OD_COUNT_FIELD("updated"),
    OD_COUNT_FIELD("deleted"),   OD_COUNT_FIELD("rehashed"), OD_TIME_FIELD("applied_at")};

static const char *store_id(const od_job *job)
{
    return (job->pending ? job->pending : job->audit)->head.id;
}

/* A run is known by its delta id, as an export may have given its number to another delta. */
static int64_t run_with_id(const od_job *job, const char *delta_id)
{
    const od_known_run *runs = OD_ITEMS(&job->runs, od_known_run);
    for (size_t i = OD_ITEM_COUNT(&job->runs, od_known_run); i-- > 0;)
        if (strcmp(runs[i].delta_id, delta_id) == 0)
            return runs[i].number;
    return 0;
}

od_status od_ledger_read(od_job *job, od_error *error)
{
    enum { ENTRY, STATUS, STORE, RUN, DELTA };
    od_target *target = job->target;
    od_standing *standing = &job->standing;
    od_answer found = {0};
    od_strings strays = {0};
    bool has = false, placed = false;
    OD_TRY(target->backend->has_table(target, OD_LEDGER, &has, error));
    const char *sql =
        od_arena_printf(&job->arena,
                        "SELECT entry, status, store_id, run_id, delta_id FROM %s WHERE table_name = $1 "
                        "ORDER BY entry DESC",
                        od_target_qualify(target, OD_LEDGER));
    if (has)
        OD_TRY(OD_ASK(target, &found, error, sql, target->table));
    standing->last_entry = od_answer_integer(&found, 0, ENTRY);
    if (found.rows && strcmp(od_answer_at(&found, 0, STORE), store_id(job)) != 0)
        standing->other_store = od_answer_at(&found, 0, STORE);
    for (size_t row = 0; row < found.rows; row++) {
        const char *delta_id = od_answer_at(&found, row, DELTA);
        int64_t run = od_answer_integer(&found, row, RUN);
        if (strcmp(od_answer_at(&found, row, STORE), store_id(job)) != 0)
            continue;
        standing->highest_run = run > standing->highest_run ? run : standing->highest_run;
        if (placed || strcmp(od_answer_at(&found, row, STATUS), "applied") != 0)
            continue;
        standing->run = run_with_id(job, delta_id);
        placed = standing->run || !*delta_id;
        if (!placed && !strays.count) {
            standing->stray_id = delta_id;
            standing->stray_run = run;
        }
        if (!placed)
            od_strings_add(&strays, &job->arena,
                           od_arena_printf(&job->arena, "%" PRId64, od_answer_integer(&found, row, ENTRY)));
    }
    standing->stray_count = strays.count;
    standing->strays = strays.count ? od_strings_joined(&strays, ",", &job->arena) : NULL;
    return od_arena_check(&job->arena, error);
}

od_status od_ledger_take_strays(od_job *job, od_error *error)
{
    od_target *target = job->target;
    od_answer keys;
    bool has = false;
    OD_TRY(target->backend->has_table(target, OD_EVENTS, &has, error));
    const char *sql =
        od_arena_printf(&job->arena, "SELECT stable_id FROM %s WHERE table_name = $1 AND entry IN (%s)",
                        od_target_qualify(target, OD_EVENTS), job->standing.strays);
    if (has)
        OD_TRY(OD_ASK(target, &keys, error, sql, target->table));
    if (!has || !keys.rows)
        return od_fail(error,
                       "%s holds a delta that the store lacks, and its events are gone from " OD_EVENTS
                       ". Run `ogrdelta verify %s -repair`",
                       target->label, job->policy->path);
    for (size_t row = 0; row < keys.rows; row++)
        od_set_add(&job->agenda.keys,
                   od_key_hash_of(job->agenda.head, od_span_of(od_answer_at(&keys, row, 0))));
    return OGRDELTA_OK;
}

static od_status add_entry(od_job *job, const char *action, const od_known_run *run, od_error *error)
{
    const od_value row[] = {od_text(job->target->table),
                            od_integer(++job->standing.last_entry),
                            od_text(action),
                            od_text("applied"),
                            od_text(store_id(job)),
                            od_integer(run->number),
                            od_text(run->delta_id),
                            od_integer(run->counts[OGRDELTA_INSERTED]),
                            od_integer(run->counts[OGRDELTA_UPDATED]),
                            od_integer(run->counts[OGRDELTA_DELETED]),
                            od_integer(run->counts[OGRDELTA_REHASHED]),
                            od_time(job->time)};
    _Static_assert(OD_COUNT(row) == OD_COUNT(COLUMNS), "a value for each column");
    return job->target->backend->put_row(job->target, NULL, row, error);
}

static od_status add_entries(od_job *job, od_error *error)
{
    od_known_run *runs = OD_ITEMS(&job->runs, od_known_run), last = {0};
    for (size_t i = 0; i < OD_ITEM_COUNT(&job->runs, od_known_run) && runs[i].number <= job->until; i++) {
        last = runs[i];
        if (last.number <= job->standing.run)
            continue;
        OD_TRY(add_entry(job, "catch_up", &last, error));
        runs[i].entry = job->standing.last_entry;
    }
    if (od_job_has_changes(job)) {
        last = (od_known_run){.number = job->run, .delta_id = job->pending->id};
        for (od_kind kind = 0; kind < OGRDELTA_UNCHANGED; kind++)
            last.counts[kind] = ogrdelta_count(job->pending, kind);
        return add_entry(job, job->repair ? "repair" : job->rollback ? "rollback" : "apply", &last, error);
    }
    if (!job->repair && job->effect.runs)
        return OGRDELTA_OK;
    const od_effect *effect = &job->effect;
    od_known_run mending = {
        .number = last.number,
        .delta_id = last.delta_id,
        .counts = {(int64_t)effect->inserted, (int64_t)effect->updated, (int64_t)effect->removed}};
    return add_entry(job, "repair", &mending, error);
}

od_status od_ledger_write(od_job *job, od_error *error)
{
    od_target *target = job->target;
    const od_standing *standing = &job->standing;
    const od_known_run *runs = OD_ITEMS(&job->runs, od_known_run);
    const od_effect *effect = &job->effect;
    for (size_t i = 0; i < OD_ITEM_COUNT(&job->runs, od_known_run); i++)
        job->effect.runs += runs[i].number > standing->run && runs[i].number <= job->until;
    int64_t last_run = job->audit->head.last_run;
    if (od_job_has_changes(job))
        job->run = (standing->highest_run > last_run ? standing->highest_run : last_run) + 1;
    bool rows = effect->inserted || effect->updated || effect->removed;
    if (job->dry_run || !(job->run || effect->runs || standing->strays || standing->other_store || rows))
        return OGRDELTA_OK;
    job->changed = true;
    OD_TRY(od_target_start_log(target, OD_LEDGER, COLUMNS, OD_COUNT(COLUMNS), error));
    OD_TRY(add_entries(job, error));
    OD_TRY(target->backend->end_rows(target, error));
    const char *sql = od_arena_printf(
        &job->arena, "UPDATE %s SET status = 'abandoned' WHERE table_name = $1 AND entry IN (%s)",
        od_target_qualify(target, OD_LEDGER), standing->strays ? standing->strays : "");
    if (standing->strays)
        OD_TRY(OD_ASK(target, NULL, error, sql, target->table));
    return od_events_write(job, error);
}

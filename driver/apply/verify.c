/* ogrdelta_verify_target: the table against the store's live rows, and the repair. */
#include <inttypes.h>
#include <unistd.h>

#include "apply/job.h"

static od_status wish_for_digest(od_job *job, const od_table_reader *stored, size_t number, od_error *error)
{
    const od_value *seq = od_history_value(stored, od_own_columns[OD_OWN_SEQ].name);
    od_wish wish = {.key = od_key_hash_of(job->agenda.head, od_history_value(stored, "stable_id")->bytes),
                    .seq = seq->tag == OD_INTEGER ? (uint32_t)seq->integer : 0,
                    .order = (uint64_t)OD_FEED_STATE << 32 | number,
                    .put = true};
    od_put(&job->agenda.wishes, &wish, sizeof wish);
    return od_job_pulse(job, number, stored->table->count, error);
}

static od_status wish_by_digest(od_job *job, od_error *error)
{
    const od_state *stored = job->audit->stored;
    if (!stored)
        return od_fail(error, "the store %s has no rows to compare with. Run `ogrdelta apply` first",
                       job->audit->store_path);
    job->by_digest = true;
    job->shown = job->audit;
    job->definition = &stored->definition;
    job->schema = &stored->schema;
    OD_TRY(od_agenda_feed(&job->agenda, OD_FEED_STATE, job->audit, od_audit_names[OD_AUDIT_HASHES], error));
    return od_history_visit(job, OD_AUDIT_HASHES, wish_for_digest, error);
}

/* Where the store has no rows to give, the delivery does. That of a new store is its first run. */
static od_status wish_by_delivery(od_job *job, od_error *error)
{
    OD_TRY(od_job_scan(job, OD_ALL_KINDS, error));
    if (job->until && (od_job_has_changes(job) ||
                       (uint64_t)ogrdelta_count(job->pending, OGRDELTA_UNCHANGED) != job->audit->head.live))
        return od_fail(
            error,
            "the store %s holds only hashes (store.keep: hashes), so a repair takes its rows from a complete "
            "delivery with no pending change. Run `ogrdelta commit %s` with one first",
            job->audit->store_path, job->policy->path);
    OD_TRY(od_agenda_feed(&job->agenda, OD_FEED_PENDING, job->pending, NULL, error));
    OD_TRY(od_agenda_take(&job->agenda, OD_FEED_PENDING, error));
    /* The guard against an empty delivery has no stored rows to go by. */
    if (!job->until && !od_agenda_size(&job->agenda) && !job->pending->options.accept)
        return od_fail_as(
            error, OGRDELTA_REFUSED,
            "the store has no runs and the delivery is empty, so a repair would remove every row of %s. If "
            "that is right, add -accept",
            job->target->table);
    return OGRDELTA_OK;
}

static od_status make_agenda(od_job *job, od_error *error)
{
    bool has_rows = job->until && job->policy->store.keep_features;
    job->agenda.everything = true;
    if (!has_rows && job->repair)
        return wish_by_delivery(job, error);
    if (!job->until)
        return od_fail(
            error,
            "the store %s has no runs to compare %s with. If it was lost or reset, -repair makes the table "
            "equal to the delivery, and commits that as the first run",
            job->audit->store_path, job->target->label);
    if (!has_rows)
        return wish_by_digest(job, error);
    OD_TRY(od_job_replay(job, OD_FEED_STATE, "SINCE", 0, error));
    od_job_follow(job, job->agenda.feeds[OD_FEED_STATE].delta);
    return od_agenda_take(&job->agenda, OD_FEED_STATE, error);
}

static const char *list_differences(od_job *job)
{
    static const char *const words[OD_DIFFERENCE_COUNT] = {"missing", "edited", "extra"};
    od_strings parts = {0};
    for (size_t i = 0; i < OD_DIFFERENCE_COUNT; i++) {
        uint64_t count = job->differences[i];
        if (count)
            od_strings_add(&parts, &job->arena,
                           od_arena_printf(&job->arena, "%s %s (key%s %s%s)", od_grouped(count).text,
                                           words[i], count > 1 ? "s" : "",
                                           od_strings_joined(&job->examples[i], ", ", &job->arena),
                                           count > job->examples[i].count ? ", ..." : ""));
    }
    return parts.count ? od_strings_joined(&parts, ", ", &job->arena) : NULL;
}

static od_status give_verdict(od_job *job, od_error *error)
{
    const od_standing *standing = &job->standing;
    const od_target *target = job->target;
    const char *differences = list_differences(job);
    if (!target->exists)
        return od_fail(error, "%s has no table %s. `ogrdelta apply` makes it", target->label, target->table);
    if (!differences && !standing->other_store)
        return OGRDELTA_OK;
    const char *advice =
        standing->other_store ? "Its ledger names another store. Add -repair to square it"
        : standing->strays    ? "An apply was cut short; `ogrdelta apply` finishes it"
        : standing->run && od_job_is_behind(job)
            ? od_arena_printf(&job->arena,
                              "It is at run %" PRId64 " of %" PRId64 "; `ogrdelta apply` catches it up",
                              standing->run, job->until)
            : "Add -repair to mend it";
    return od_fail(error, "the table %s in %s %s%s. %s", target->table, target->label,
                   differences ? "differs from the store: " : "has the store's rows",
                   differences ? differences : "", advice);
}

static od_status verify(od_job *job, od_error *error)
{
    /* Nothing is mended from a damaged store, but a lost one is what a repair is for. */
    if (!job->repair || access(job->settings->store_path, F_OK) == 0)
        OD_TRY(
            ogrdelta_verify(job->policy->path, job->options.items, job->progress, job->progress_data, error));
    if (!job->target_name)
        return OGRDELTA_OK;
    OD_TRY(od_job_check_target(job, error));
    OD_TRY(od_job_enter(job, error));
    OD_TRY(make_agenda(job, error));
    OD_TRY(od_agenda_settle(&job->agenda, error));
    if (job->target->exists) {
        OD_TRY(od_columns_check(job, error));
        if (job->repair)
            OD_TRY(job->target->backend->claim(job->target, error));
        OD_TRY(od_locate(job, error));
    }
    OD_TRY(od_compare_note_wishes(job, error));
    if (!job->repair)
        return give_verdict(job, error);
    OD_TRY(od_write_rows(job, error));
    OD_TRY(od_ledger_write(job, error));
    return od_job_commit(job, error);
}

ogrdelta_status ogrdelta_verify_target(const char *policy, const char *const *options,
                                       GDALProgressFunc progress, void *progress_data, char ***outcome,
                                       ogrdelta_error *error)
{
    const od_job start = {.progress = progress, .progress_data = progress_data, .verifies = true};
    return od_job_do(&start, policy, options, verify, outcome, error);
}

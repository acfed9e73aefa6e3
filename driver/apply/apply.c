/* ogrdelta_apply: which rows the target needs, and where they come from. */
#include <inttypes.h>

#include "apply/job.h"

static od_status add_event_key(od_job *job, const od_table_reader *event, size_t number, od_error *error)
{
    if (od_history_is_due(job, event))
        od_set_add(&job->agenda.keys,
                   od_key_hash_of(job->agenda.head, od_history_value(event, "stable_id")->bytes));
    return od_job_pulse(job, number, event->table->count, error);
}

/* Whether the store can replay the net change since the target's run. */
static bool can_replay(const od_job *job)
{
    int64_t run = job->standing.run;
    return job->policy->store.keep_features && run && run >= job->audit->head.pruned_run;
}

/* The keys whose rows in the target cannot be trusted, and that no replay puts right. */
static od_status find_doubtful_keys(od_job *job, od_error *error)
{
    od_agenda *agenda = &job->agenda;
    agenda->everything = !job->target->exists && job->until;
    if (!job->target->exists)
        return OGRDELTA_OK;
    if (job->standing.strays) {
        OD_TRY(od_ledger_take_strays(job, error));
        od_strings_add(&job->warnings, &job->arena,
                       od_arena_printf(&job->arena,
                                       "the target held run %" PRId64
                                       ", which never reached the store. Its rows now "
                                       "follow the store and this delivery",
                                       job->standing.stray_run));
    }
    if (od_job_is_behind(job) && !can_replay(job) && !job->agenda.feeds[OD_FEED_BEHIND].delta)
        OD_TRY(od_history_visit(job, OD_AUDIT_EVENTS, add_event_key, error));
    return od_set_settle(&agenda->keys, error);
}

static od_status need_features(const od_job *job, const char *row, od_error *error)
{
    return od_fail(
        error,
        "%s needs rows that the store %s holds only hashes of (store.keep: hashes)%s%s. Run `ogrdelta apply` "
        "with a complete delivery",
        job->target->label, job->audit->store_path, row ? ", and that the delivery lacks, such as key " : "",
        row ? row : "");
}

static od_status check_delivered(od_job *job, const od_table_reader *stored, size_t number, od_error *error)
{
    const od_value *printed = od_history_value(stored, "stable_id");
    od_key_hash key = od_key_hash_of(job->agenda.head, printed->bytes);
    if ((job->agenda.everything || od_set_has(&job->agenda.keys, key)) && !od_set_has(&job->delivered, key))
        return need_features(job, od_value_show(printed).text, error);
    return od_job_pulse(job, number, stored->table->count, error);
}

/* Without stored features the delivery stands in for the state, if it has every live row of the scope. */
static od_status check_delivery_covers(od_job *job, od_error *error)
{
    od_agenda *agenda = &job->agenda;
    for (const od_wish *wish = od_agenda_first(agenda); wish != od_agenda_end(agenda); wish++) {
        od_span key;
        OD_TRY(od_agenda_key(agenda, wish, &key, error));
        od_set_add(&job->delivered, od_agenda_print(agenda, key));
    }
    OD_TRY(od_set_settle(&job->delivered, error));
    return od_history_visit(job, OD_AUDIT_HASHES, check_delivered, error);
}

static const od_term *term_among(const od_term *terms, size_t count, const char *name)
{
    for (size_t i = 0; name && i < count; i++)
        if (od_name_equal(terms[i].name, name))
            return &terms[i];
    return NULL;
}

/* The state is known only as of the last run, so an exported delta of an earlier one is just upserted. */
static od_status find_partitions(od_job *job, od_error *error)
{
    od_agenda *agenda = &job->agenda;
    const od_definition *definition = job->definition;
    const char *name = job->policy->apply.partition_column;
    if (job->policy->apply.mode != OD_APPLY_REPLACE_PARTITION || !job->target->exists ||
        (job->until && job->until != job->audit->head.last_run))
        return OGRDELTA_OK;
    agenda->partition = term_among(definition->keys, definition->key_count, name);
    if (!agenda->partition)
        agenda->partition = term_among(definition->columns, definition->column_count, name);
    if (name && !agenda->partition) /* a rollback to a policy that did not hash it */
        return OGRDELTA_OK;
    for (od_feed_number feed = 0; feed < OD_FEED_COUNT; feed++)
        OD_TRY(od_agenda_take_partitions(agenda, feed, error));
    return OGRDELTA_OK;
}

static od_status need_state(od_job *job, od_error *error)
{
    if (!job->until || !od_agenda_has_scope(&job->agenda) || job->agenda.feeds[OD_FEED_STATE].delta ||
        !job->policy->store.keep_features || job->until != job->audit->head.last_run)
        return OGRDELTA_OK;
    return od_job_replay(job, OD_FEED_STATE, "SINCE", 0, error);
}

static od_status make_agenda(od_job *job, od_error *error)
{
    od_agenda *agenda = &job->agenda;
    OD_TRY(find_doubtful_keys(job, error));
    bool from_delivery = job->until && od_agenda_has_scope(agenda) && !job->policy->store.keep_features;
    if (from_delivery && (job->rollback || !job->pending))
        return need_features(job, NULL, error);
    if (from_delivery && !job->pending->options.force)
        OD_TRY(od_job_scan(job, OD_ALL_KINDS, error));
    if (job->pending)
        OD_TRY(od_agenda_feed(agenda, OD_FEED_PENDING, job->pending, NULL, error));
    if (od_job_is_behind(job) && can_replay(job) && !agenda->everything &&
        !agenda->feeds[OD_FEED_BEHIND].delta)
        OD_TRY(od_job_replay(job, OD_FEED_BEHIND, "SINCE", job->standing.run, error));
    OD_TRY(need_state(job, error));
    OD_TRY(find_partitions(job, error));
    OD_TRY(need_state(job, error));
    for (od_feed_number feed = 0; feed < OD_FEED_COUNT; feed++)
        OD_TRY(od_agenda_take(agenda, feed, error));
    if (from_delivery)
        OD_TRY(check_delivery_covers(job, error));
    return od_agenda_settle(agenda, error);
}

static od_status bring_up_to_date(od_job *job, od_error *error)
{
    od_target *target = job->target;
    OD_TRY(make_agenda(job, error));
    if (target->exists)
        OD_TRY(od_columns_check(job, error));
    if (target->exists && (od_agenda_size(&job->agenda) || od_agenda_has_scope(&job->agenda))) {
        if (!job->dry_run)
            OD_TRY(target->backend->claim(target, error));
        OD_TRY(od_locate(job, error));
    }
    if (job->effect.foreign && !job->standing.last_entry)
        od_strings_add(&job->warnings, &job->arena,
                       od_arena_printf(&job->arena,
                                       "the table %s has rows that are not the source's (%s). They stay; "
                                       "`ogrdelta verify %s -repair` removes them",
                                       target->table, od_grouped(job->effect.foreign).text,
                                       job->policy->path));
    OD_TRY(od_write_rows(job, error));
    return od_ledger_write(job, error);
}

/* Whether an earlier job got as far as the target's commit, with this very delta. */
static bool holds_pending(const od_job *job)
{
    const od_standing *standing = &job->standing;
    return job->target->exists && od_job_has_changes(job) && standing->stray_count == 1 &&
           strcmp(standing->stray_id, job->pending->id) == 0;
}

static od_status apply(od_job *job, od_error *error)
{
    bool applied = false;
    OD_TRY(od_job_check_target(job, error));
    if (!job->delta_file)
        OD_TRY(od_job_scan(job, NULL, error));
    OD_TRY(od_job_enter(job, error));
    if (job->standing.other_store && job->target->exists)
        return od_fail_as(
            error, OGRDELTA_REFUSED,
            "the ledger in %s says that the table %s follows another store (%s), so %s was lost, reset "
            "or replaced, and deletes may have been missed. Put that store back, or square the table "
            "with `ogrdelta verify %s -repair`",
            job->target->label, job->target->table, job->standing.other_store, job->audit->store_path,
            job->policy->path);
    if (job->delta_file)
        OD_TRY(od_delta_file_identify(job, &applied, error));
    if (holds_pending(job)) {
        job->run = job->standing.stray_run;
        od_strings_add(&job->warnings, &job->arena,
                       "the target already held this delta; only the store lacked it");
    } else if (!applied) {
        OD_TRY(bring_up_to_date(job, error));
    }
    return od_job_commit(job, error);
}

ogrdelta_status ogrdelta_apply(const char *policy, const char *const *options, GDALProgressFunc progress,
                               void *progress_data, char ***outcome, ogrdelta_error *error)
{
    const od_job start = {.progress = progress, .progress_data = progress_data};
    return od_job_do(&start, policy, options, apply, outcome, error);
}

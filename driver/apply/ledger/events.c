/* The audit trail in the target: the columns of delta_events, between the ledger entry and delta_seq; and
 * under `match` those of delta_links. */
#include "apply/ledger/ledger.h"
#include "store/links.h"

static const od_field COLUMNS[] = {
    OD_TEXT_FIELD("table_name"),     OD_COUNT_FIELD("entry"),     OD_COUNT_FIELD("run_id"),
    OD_TEXT_FIELD("policy_version"), OD_TEXT_FIELD("layer"),      OD_TEXT_FIELD("stable_id"),
    OD_TEXT_FIELD("kind"),           OD_TEXT_FIELD("old_hash"),   OD_TEXT_FIELD("new_hash"),
    OD_TEXT_FIELD("changed_fields"), OD_TIME_FIELD("applied_at"), OD_COUNT_FIELD("delta_seq")};

static const od_field LINK_COLUMNS[] = {OD_TEXT_FIELD("table_name"),      OD_COUNT_FIELD("entry"),
                                        OD_COUNT_FIELD("run_id"),         OD_TEXT_FIELD("parent_id"),
                                        OD_TEXT_FIELD("child_id"),        OD_TEXT_FIELD("relation"),
                                        OD_FIELD("share", OD_AS_REAL, 64)};

/* Writes the lines of one change. `key` is scratch. */
typedef od_status line_writer(const od_ledger *ledger, int64_t entry, const od_run *run,
                              const od_change *change, od_buffer *key, od_error *error);

static od_status put_links(const od_ledger *ledger, int64_t entry, const od_run *run, const od_change *change,
                           od_buffer *key, od_error *error)
{
    od_database *db = ledger->target->db;
    od_links links = od_links_of(&change->now.version);
    for (od_parent parent; od_links_next(&links, &parent);) {
        key->size = 0;
        od_key_print(parent.key, key);
        size_t size = key->size;
        od_key_print(change->now.version.key, key);
        OD_TRY(od_buffer_check(key, error));
        const od_value row[] = {od_text(ledger->target->name),
                                od_integer(entry),
                                od_integer(run->number),
                                od_bytes(OD_TEXT, (od_span){key->data, size}),
                                od_bytes(OD_TEXT, (od_span){key->data + size, key->size - size}),
                                od_text(od_relation_name(links.relation)),
                                od_real(parent.share)};
        _Static_assert(OD_COUNT(row) == OD_COUNT(LINK_COLUMNS), "a value for each column");
        OD_TRY(db->backend->put_row(db, NULL, row, error));
    }
    return OGRDELTA_OK;
}

static od_status put_event(const od_ledger *ledger, int64_t entry, const od_run *run, const od_change *change,
                           od_buffer *key, od_error *error)
{
    const od_version *now = &change->now.version;
    od_database *db = ledger->target->db;
    char hashes[2][OD_DIGEST_TEXT];
    key->size = 0;
    od_key_print(now->key, key);
    OD_TRY(od_buffer_check(key, error));
    const od_value row[] = {
        od_text(ledger->target->name),
        od_integer(entry),
        od_integer(run->number),
        od_text(run->policy_version),
        od_text(ledger->head->layer),
        od_bytes(OD_TEXT, od_buffer_span(key)),
        od_text(ogrdelta_kind_name(now->kind)),
        od_digest_value(now->kind == OGRDELTA_INSERTED ? NULL : change->before.version.digest, hashes[0]),
        od_digest_value(now->digest, hashes[1]),
        now->kind == OGRDELTA_UPDATED && now->changed.size ? od_bytes(OD_TEXT, now->changed) : od_text(NULL),
        od_time(run->time),
        now->seq ? od_integer(now->seq) : od_text(NULL)};
    _Static_assert(OD_COUNT(row) == OD_COUNT(COLUMNS), "a value for each column");
    return db->backend->put_row(db, NULL, row, error);
}

/* The changes come in the order of their runs. Each of the `count` runs has an entry, from `entry` on. */
static od_status put_changes(const od_ledger *ledger, line_writer *put, const od_apply_request *request,
                             const od_changeset *changeset, const od_run *runs, size_t count, int64_t entry,
                             od_error *error)
{
    const od_changes *changes = &changeset->findings.changes;
    od_status status = OGRDELTA_OK;
    od_spool_reader reader = {0};
    od_buffer key = {0};
    for (size_t i = 0, run = 0; i < changes->count; i++) {
        od_change change;
        if (od_ref_kind(changes->refs[i]) == OGRDELTA_UNCHANGED)
            continue;
        OD_GOTO(od_request_progress(request, i, changes->count, error));
        OD_GOTO(od_changes_read(changes, &reader, changes->refs[i], &change, error));
        while (run < count && runs[run].number < change.run)
            run++;
        if (run == count)
            break;
        OD_GOTO(put(ledger, entry + (int64_t)run, &runs[run], &change, &key, error));
    }
cleanup:
    od_buffer_free(&reader.window);
    od_buffer_free(&key);
    return status;
}

static od_status put_update(const od_ledger *ledger, line_writer *put, const od_ledger_update *update,
                            od_error *error)
{
    od_database *db = ledger->target->db;
    int64_t missed = update->outcome->runs, entry = ledger->last_entry + 1;
    if (missed)
        OD_TRY(put_changes(ledger, put, update->request, update->missed, &ledger->runs[ledger->next],
                           (size_t)missed, entry, error));
    if (update->pending) {
        od_run run = {.number = update->outcome->run,
                      .time = update->time,
                      .policy_version = update->pending->policy_version};
        OD_TRY(put_changes(ledger, put, update->request, update->pending, &run, 1, entry + missed, error));
    }
    return db->backend->end_rows(db, error);
}

od_status od_ledger_write_events(const od_ledger *ledger, const od_ledger_update *update, od_error *error)
{
    OD_TRY(od_target_start_log(ledger->target, OD_EVENTS, COLUMNS, OD_COUNT(COLUMNS), error));
    OD_TRY(put_update(ledger, put_event, update, error));
    if (!update->request->policy->match.mode)
        return OGRDELTA_OK;
    OD_TRY(od_target_start_log(ledger->target, OD_LINKS, LINK_COLUMNS, OD_COUNT(LINK_COLUMNS), error));
    return put_update(ledger, put_links, update, error);
}

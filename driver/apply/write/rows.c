/* Writing the rows of one table.
 *
 * They are written in bulk, under a savepoint. If the database rejects them, each half is tried in turn, down
 * to the single row whose key the message names. SQLite mostly needs none of that, as it takes one row at a
 * time. A row that only conflicts with another is put off until the others are written. */
#include "apply/write/write.h"

enum { FEW = 16, MOST_KEY_WAITS = 1000, MOST_CLASHES = 200 };

od_planned_row *od_task_row(const od_writer *writer, const od_task *one)
{
    return one->row < od_plan_size(writer->plan) ? od_plan_first(writer->plan) + one->row : NULL;
}

static od_extra_row *extra_of(const od_writer *writer, const od_task *one)
{
    return OD_ITEMS(&writer->plan->extra, od_extra_row) + (one->row - od_plan_size(writer->plan));
}

const char **od_task_handle(const od_writer *writer, const od_task *one)
{
    return od_task_row(writer, one) ? &od_task_row(writer, one)->handle : &extra_of(writer, one)->handle;
}

size_t od_tasks_alike(const od_task *tasks, size_t count)
{
    size_t alike = 1;
    while (alike < count && tasks[alike].action == tasks->action && tasks[alike].input == tasks->input)
        alike++;
    return alike;
}

/* The time, as finely as the column keeps it. */
static od_status map_retirement(od_writer *writer, od_error *error)
{
    static const int64_t steps[] = {1000, 1000000, 86400000000};
    od_target_row *row = &writer->row;
    const od_field *field = od_target_column(
        row->target, row->target->keeps_history ? od_span_columns[OD_VALID_TO].name : OD_RETIRED_AT, false);
    row->count = 1;
    row->fields[0] = field;
    for (size_t i = 0; field && !field->is_generated && i < OD_COUNT(steps); i++) {
        od_value now = od_time(writer->time / steps[i] * steps[i]);
        if (od_cast(&row->caster, &(od_mapping){.field = field}, &now, row->values))
            return OGRDELTA_OK;
    }
    return od_fail(error, "%s: the column " OD_RETIRED_AT " of %s must take a timestamp",
                   writer->target->db->label, row->target->name);
}

/* Puts the row's key before the database's reason. */
static od_status name_row(od_writer *writer, const od_task *one, od_rejection rejection, od_error *error)
{
    od_span key;
    if (od_task_row(writer, one))
        OD_TRY(od_plan_key(writer->plan, od_task_row(writer, one), &key, error));
    else
        key = extra_of(writer, one)->key;
    size_t size = strlen(error->message);
    return od_fail(error, "cannot %s the row with key %s: %.*s%s",
                   one->action < OD_DO_UPDATE ? "remove" : "write", od_key_show(key).text,
                   (int)(size - (size && error->message[size - 1] == '.')), error->message,
                   rejection == OD_REJECTED_RIGHTS
                       ? ""
                       : ". Mend the delivery, or change the table so that it takes the row");
}

static od_status put_off(od_writer *writer, const od_task *tasks, size_t count, od_rejection rejection,
                         od_error *error)
{
    for (size_t i = 0; i < count; i++) {
        od_task waiting = tasks[i];
        waiting.clashes = rejection == OD_REJECTED_CONFLICT;
        writer->clashes += waiting.clashes;
        od_put(&writer->put_off, &waiting, sizeof waiting);
    }
    return od_buffer_check(&writer->put_off, error);
}

/* Notes a row that the database has rejected for the reason in `error`, or fails for it. */
static od_status reject(od_writer *writer, const od_task *one, od_rejection rejection, od_error *error)
{
    od_database *db = writer->target->db;
    bool misfit = rejection == OD_REJECTED_ROW && one->action >= OD_DO_UPDATE;
    const char *reason = misfit ? od_arena_text(&writer->plan->arena, error->message) : NULL;
    od_status status = name_row(writer, one, rejection, error);
    if (misfit)
        return od_misfit_add(writer->plan, od_task_row(writer, one), reason, error);
    if ((rejection != OD_REJECTED_CONFLICT && rejection != OD_REJECTED_REFERENCE) || !writer->may_wait)
        return status;
    /* So many rows are quicker written anew with the keys deferred, than tried one by one. */
    if (rejection == OD_REJECTED_REFERENCE && ++db->key_waits > MOST_KEY_WAITS && db->may_defer)
        return status;
    return put_off(writer, one, 1, rejection, error);
}

/* Without triggers, a row that fails leaves no trace. */
static bool needs_savepoints(const od_writer *writer)
{
    const od_database *db = writer->target->db;
    return db->writable && (!db->backend->rejects_singly || writer->target->has_triggers);
}

static od_status put_task(od_writer *writer, const od_task *one, od_error *error)
{
    writer->target->db->rejection = OD_NOT_REJECTED;
    od_status status = writer->target->db->backend->put_row(writer->target->db, *od_task_handle(writer, one),
                                                            writer->row.values, error);
    if (status == OGRDELTA_OK || !writer->target->db->rejection || needs_savepoints(writer))
        return status;
    return reject(writer, one, writer->target->db->rejection, error);
}

/* Tasks that share a statement. */
static od_status send_alike(od_writer *writer, const od_task *tasks, size_t count, od_error *error)
{
    const od_apply_request *request = writer->plan->request;
    const od_backend *backend = writer->target->db->backend;
    od_target_row *row = &writer->row;
    od_action what = tasks->action;
    od_verb verb = what == OD_DO_INSERT ? OD_INSERT : what == OD_DO_DELETE ? OD_DELETE : OD_UPDATE;
    row->count = 0;
    if (what >= OD_DO_UPDATE)
        od_target_row_map(row, tasks->input, verb);
    else if (verb == OD_UPDATE)
        OD_TRY(map_retirement(writer, error));
    writer->statement = (od_statement){verb, row->target, row->fields, row->count, NULL};
    bool sends = writer->target->db->writable && (row->count || verb == OD_DELETE);
    if (sends)
        OD_TRY(backend->start_rows(writer->target->db, &writer->statement, error));
    for (const od_task *one = tasks; one < tasks + count; one++) {
        od_planned_row *planned = od_task_row(writer, one);
        OD_TRY(od_request_progress(request, writer->done++, writer->count, error));
        if (what >= OD_DO_UPDATE && !planned->is_misfit)
            OD_TRY(od_target_row_cast(row, planned, error));
        if (what == OD_DO_RETIRE && row->target->keeps_history)
            row->values[0] = od_plan_time(writer->plan, planned->end_run);
        if (sends && (what < OD_DO_UPDATE || !planned->is_misfit))
            OD_TRY(put_task(writer, one, error));
    }
    return sends ? backend->end_rows(writer->target->db, error) : OGRDELTA_OK;
}

static od_status send(od_writer *writer, const od_task *tasks, size_t count, od_error *error)
{
    for (size_t first = 0, alike = 0; first < count; first += alike) {
        alike = od_tasks_alike(tasks + first, count - first);
        OD_TRY(send_alike(writer, tasks + first, alike, error));
    }
    return OGRDELTA_OK;
}

od_status od_writer_begin_attempt(od_writer *writer, od_error *error)
{
    writer->target->db->rejection = OD_NOT_REJECTED;
    return od_database_run(writer->target->db, error, "SAVEPOINT ogrdelta");
}

od_status od_writer_end_attempt(od_writer *writer, od_status status, od_rejection *rejection, od_error *error)
{
    *rejection = status == OGRDELTA_OK ? OD_NOT_REJECTED : writer->target->db->rejection;
    OD_TRY(*rejection ? od_database_run(writer->target->db, error, "ROLLBACK TO ogrdelta") : status);
    return od_database_run(writer->target->db, error, "RELEASE ogrdelta");
}

/* With `may_wait`, rows that conflict with others go to `put_off`, and `error` describes the last. */
// NOLINTNEXTLINE(misc-no-recursion): each level halves the count
static od_status write_tasks(od_writer *writer, const od_task *tasks, size_t count, bool may_wait,
                             od_error *error)
{
    od_rejection rejection;
    if (!tasks || !count)
        return OGRDELTA_OK;
    writer->may_wait = may_wait;
    if (!needs_savepoints(writer))
        return send(writer, tasks, count, error);
    OD_TRY(od_writer_begin_attempt(writer, error));
    OD_TRY(od_writer_end_attempt(writer, send(writer, tasks, count, error), &rejection, error));
    if (!rejection)
        return OGRDELTA_OK;
    /* Where so many rows clash, it is quicker to have all give up their values than to find out which must.
     */
    if (rejection == OD_REJECTED_CONFLICT && may_wait && writer->clashes > MOST_CLASHES &&
        !writer->has_swapped)
        return put_off(writer, tasks, count, rejection, error);
    if (count > 1) {
        size_t part = count <= FEW ? 1 : (count + 1) / 2;
        for (size_t done = 0; done < count; done += part)
            OD_TRY(write_tasks(writer, tasks + done, part < count - done ? part : count - done, may_wait,
                               error));
        return OGRDELTA_OK;
    }
    return reject(writer, tasks, rejection, error);
}

od_status od_writer_write(od_writer *writer, od_action action, bool may_wait, od_error *error)
{
    size_t first = 0;
    for (od_action earlier = 0; earlier < action; earlier++)
        first += writer->counts[earlier];
    if (!writer->counts[action])
        return OGRDELTA_OK;
    return write_tasks(writer, OD_ITEMS(&writer->tasks, od_task) + first, writer->counts[action], may_wait,
                       error);
}

/* Tries the rows that were put off in the opposite order, which undoes a shift of values in one pass. */
static od_status retry(od_writer *writer, bool *progress, od_error *error)
{
    od_buffer waiting = writer->put_off;
    od_task *tasks = OD_ITEMS(&waiting, od_task);
    size_t count = OD_ITEM_COUNT(&waiting, od_task);
    for (size_t i = 0; i < count / 2; i++) {
        od_task first = tasks[i];
        tasks[i] = tasks[count - 1 - i];
        tasks[count - 1 - i] = first;
    }
    writer->put_off = (od_buffer){0};
    od_status status = write_tasks(writer, tasks, count, true, error);
    *progress = writer->put_off.size < waiting.size;
    od_buffer_free(&waiting);
    return status;
}

od_status od_writer_retry(od_writer *writer, bool *progress, od_error *error)
{
    for (bool helps = true; helps; *progress |= helps)
        OD_TRY(retry(writer, &helps, error));
    return OGRDELTA_OK;
}

/* False if the row needs no write. `*what` starts as the way to remove one. */
static bool choose_action(const od_planned_row *row, od_action *what)
{
    if (row->live && !row->up_to_date) {
        *what = row->handle ? OD_DO_UPDATE : OD_DO_INSERT;
        return true;
    }
    if (row->run || row->end_run) {
        *what = OD_DO_RETIRE;
        return row->to_close;
    }
    return !row->live && row->handle && !(*what == OD_DO_RETIRE && row->retired);
}

static void list_tasks(od_writer *writer, od_action action)
{
    od_row_plan *plan = writer->plan;
    od_action removal = od_request_retires(plan->request) ? OD_DO_RETIRE : OD_DO_DELETE;
    size_t size = od_plan_size(plan);
    for (size_t i = 0; i < size + OD_ITEM_COUNT(&plan->extra, od_extra_row); i++) {
        od_planned_row *row = i < size ? od_plan_first(plan) + i : NULL;
        od_action what = removal;
        if ((row && !choose_action(row, &what)) || what != action)
            continue;
        od_task one = {.row = (uint32_t)i, .action = (uint8_t)what};
        if (what >= OD_DO_UPDATE) {
            row->to_compare = true;
            one.input = (uint8_t)od_input_of(row);
        }
        od_put(&writer->tasks, &one, sizeof one);
        writer->counts[what]++;
    }
}

od_status od_writer_list(od_writer *writer, od_error *error)
{
    od_buffer *tasks = &writer->tasks;
    for (od_action action = 0; action < OD_ACTION_COUNT; action++)
        list_tasks(writer, action);
    writer->count = OD_ITEM_COUNT(tasks, od_task);
    writer->outcome->deleted = writer->counts[OD_DO_DELETE];
    writer->outcome->retired = writer->counts[OD_DO_RETIRE];
    writer->outcome->updated = writer->counts[OD_DO_UPDATE];
    writer->outcome->inserted = writer->counts[OD_DO_INSERT];
    return od_buffer_check(tasks, error);
}

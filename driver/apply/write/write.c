/* Writing the rows: first removals, then updates, then inserts, so that a row can take over a unique value
 * from one that goes.
 *
 * They are written in bulk, under a savepoint. If the database rejects them, each half is tried in turn, down
 * to the single row whose key the message names. SQLite mostly needs none of that, as it takes one row at a
 * time. A row that only conflicts with another is put off until the others are written. */
#include "apply/write/write.h"

/* To retire is to set retired_at, or in a history table valid_to. */
typedef enum action { DELETE, RETIRE, UPDATE, INSERT } action;

/* The write of one row. */
typedef struct task {
    uint64_t order; /* the action, above the planned row's order */
    size_t row;     /* among the planned rows and then the extra ones */
} task;

enum { FEW = 16, INPUT_SHIFT = 32, ACTION_SHIFT = 40 };

typedef struct writer {
    od_row_plan *plan;
    od_database *db;
    od_target_row row;
    int64_t time;
    od_statement statement;
    size_t done, count;
    bool may_wait;     /* a row that conflicts with another is put off */
    od_buffer put_off; /* tasks */
    uint64_t seed;
    bool crowded; /* a spare value had to be near the real ones */
} writer;

static action action_of(const task *one)
{
    return (action)(one->order >> ACTION_SHIFT);
}

static od_planned_row *planned_of(const writer *state, const task *one)
{
    return one->row < od_plan_size(state->plan) ? od_plan_first(state->plan) + one->row : NULL;
}

static const od_extra_row *extra_of(const writer *state, const task *one)
{
    return OD_ITEMS(&state->plan->extra, od_extra_row) + (one->row - od_plan_size(state->plan));
}

/* The time, as finely as the column keeps it. */
static od_status map_retirement(writer *state, od_error *error)
{
    static const int64_t steps[] = {1000, 1000000, 86400000000};
    od_target_row *row = &state->row;
    const od_field *field = od_target_column(
        row->target, row->target->keeps_history ? od_span_columns[OD_VALID_TO].name : OD_RETIRED_AT, false);
    row->count = 1;
    row->fields[0] = field;
    for (size_t i = 0; field && !field->is_generated && i < OD_COUNT(steps); i++) {
        od_value now = od_time(state->time / steps[i] * steps[i]);
        if (od_cast(&row->caster, &(od_mapping){.field = field}, &now, row->values))
            return OGRDELTA_OK;
    }
    return od_fail(error, "%s: the column " OD_RETIRED_AT " of %s must take a timestamp", state->db->label,
                   row->target->name);
}

/* Puts the row's key before the database's reason. */
static od_status name_row(writer *state, const task *one, od_rejection rejection, od_error *error)
{
    od_span key;
    if (planned_of(state, one))
        OD_TRY(od_plan_key(state->plan, planned_of(state, one), &key, error));
    else
        key = extra_of(state, one)->key;
    size_t size = strlen(error->message);
    return od_fail(error, "cannot %s the row with key %s: %.*s%s",
                   action_of(one) < UPDATE ? "remove" : "write", od_key_show(key).text,
                   (int)(size - (size && error->message[size - 1] == '.')), error->message,
                   rejection == OD_REJECTED_RIGHTS
                       ? ""
                       : ". Mend the delivery, or change the table so that it takes the row");
}

/* Notes a row that the database has rejected for the reason in `error`, or fails for it. */
static od_status reject(writer *state, const task *one, od_rejection rejection, od_error *error)
{
    bool misfit = rejection == OD_REJECTED_ROW && action_of(one) >= UPDATE;
    const char *reason = misfit ? od_arena_text(&state->plan->arena, error->message) : NULL;
    od_status status = name_row(state, one, rejection, error);
    if (misfit)
        return od_misfit_add(state->plan, planned_of(state, one), reason, error);
    if (rejection != OD_REJECTED_CONFLICT || !state->may_wait)
        return status;
    od_put(&state->put_off, one, sizeof *one);
    return od_buffer_check(&state->put_off, error);
}

/* Without triggers, a row that fails leaves no trace. */
static bool needs_savepoints(const writer *state)
{
    return !state->db->backend->rejects_singly || state->row.target->has_triggers;
}

static od_status put_task(writer *state, const task *one, od_error *error)
{
    const od_planned_row *planned = planned_of(state, one);
    state->db->rejection = OD_NOT_REJECTED;
    od_status status = state->db->backend->put_row(
        state->db, planned ? planned->handle : extra_of(state, one)->handle, state->row.values, error);
    if (status == OGRDELTA_OK || !state->db->rejection || needs_savepoints(state))
        return status;
    return reject(state, one, state->db->rejection, error);
}

/* Tasks that share a statement. */
static od_status send_alike(writer *state, const task *tasks, size_t count, od_error *error)
{
    const od_apply_request *request = state->plan->request;
    const od_backend *backend = state->db->backend;
    od_target_row *row = &state->row;
    action what = action_of(tasks);
    od_verb verb = what == INSERT ? OD_INSERT : what == DELETE ? OD_DELETE : OD_UPDATE;
    row->count = 0;
    if (what >= UPDATE)
        od_target_row_map(row, (od_input_number)(uint8_t)(tasks->order >> INPUT_SHIFT), verb);
    else if (verb == OD_UPDATE)
        OD_TRY(map_retirement(state, error));
    state->statement = (od_statement){verb, row->target, row->fields, row->count, NULL};
    bool sends = !request->dry_run && (row->count || verb == OD_DELETE);
    if (sends)
        OD_TRY(backend->start_rows(state->db, &state->statement, error));
    for (const task *one = tasks; one < tasks + count; one++) {
        od_planned_row *planned = planned_of(state, one);
        OD_TRY(od_request_progress(request, state->done++, state->count, error));
        if (what >= UPDATE && !planned->is_misfit)
            OD_TRY(od_target_row_cast(row, planned, error));
        if (what == RETIRE && row->target->keeps_history)
            row->values[0] = od_plan_time(state->plan, planned->end_run);
        if (sends && (what < UPDATE || !planned->is_misfit))
            OD_TRY(put_task(state, one, error));
    }
    return sends ? backend->end_rows(state->db, error) : OGRDELTA_OK;
}

static od_status send(writer *state, const task *tasks, size_t count, od_error *error)
{
    for (size_t first = 0, end = 1; tasks && first < count; end++) {
        if (end < count && tasks[end].order >> INPUT_SHIFT == tasks[first].order >> INPUT_SHIFT)
            continue;
        OD_TRY(send_alike(state, tasks + first, end - first, error));
        first = end;
    }
    return OGRDELTA_OK;
}

static od_status begin_attempt(writer *state, od_error *error)
{
    state->db->rejection = OD_NOT_REJECTED;
    return od_database_run(state->db, error, "SAVEPOINT ogrdelta");
}

/* Undoes an attempt that the database rejected. That is no failure, but `error` keeps the reason. */
static od_status end_attempt(writer *state, od_status status, od_rejection *rejection, od_error *error)
{
    *rejection = status == OGRDELTA_OK ? OD_NOT_REJECTED : state->db->rejection;
    OD_TRY(*rejection ? od_database_run(state->db, error, "ROLLBACK TO ogrdelta") : status);
    return od_database_run(state->db, error, "RELEASE ogrdelta");
}

/* With `may_wait`, rows that conflict with others go to `put_off`, and `error` describes the last. */
// NOLINTNEXTLINE(misc-no-recursion): each level halves the count
static od_status write_tasks(writer *state, const task *tasks, size_t count, bool may_wait, od_error *error)
{
    od_rejection rejection;
    if (!tasks || !count)
        return OGRDELTA_OK;
    state->may_wait = may_wait;
    if (!needs_savepoints(state))
        return send(state, tasks, count, error);
    OD_TRY(begin_attempt(state, error));
    OD_TRY(end_attempt(state, send(state, tasks, count, error), &rejection, error));
    if (!rejection)
        return OGRDELTA_OK;
    if (count > 1) {
        size_t part = count <= FEW ? 1 : (count + 1) / 2;
        for (size_t done = 0; done < count; done += part)
            OD_TRY(
                write_tasks(state, tasks + done, part < count - done ? part : count - done, may_wait, error));
        return OGRDELTA_OK;
    }
    return reject(state, tasks, rejection, error);
}

static od_status set_value(writer *state, od_planned_row *planned, const od_field *const *field,
                           const od_value *value, od_error *error)
{
    const od_backend *backend = state->db->backend;
    state->statement = (od_statement){OD_UPDATE, state->row.target, field, 1, &planned->handle};
    OD_TRY(backend->start_rows(state->db, &state->statement, error));
    OD_TRY(backend->put_row(state->db, planned->handle, value, error));
    return backend->end_rows(state->db, error);
}

/* Has a row that waits for its update give up its unique values, as far as the table lets it. */
static od_status free_unique_values(writer *state, od_planned_row *planned, od_error *error)
{
    od_target_row *row = &state->row;
    od_target_row_map(row, od_input_of(planned), OD_UPDATE);
    OD_TRY(od_request_progress(state->plan->request, state->done++, state->count, error));
    OD_TRY(od_target_row_cast(row, planned, error));
    for (size_t i = 0; i < row->count; i++) {
        od_rejection rejection = OD_REJECTED_CONFLICT;
        if (!row->fields[i]->is_unique || row->mappings[i].key || row->sources[i] < 0)
            continue;
        for (int attempt = 0; rejection && attempt < OD_SPARE_ATTEMPTS; attempt++) {
            od_value spare;
            if (!od_spare_value(&row->caster, row->fields[i], &row->values[i], attempt, &state->seed, &spare))
                continue;
            OD_TRY(begin_attempt(state, error));
            OD_TRY(end_attempt(state, set_value(state, planned, &row->fields[i], &spare, error), &rejection,
                               error));
            state->crowded |= attempt > 2;
        }
    }
    return OGRDELTA_OK;
}

/* Tries the rows that were put off in the opposite order, which undoes a shift of values in one pass. */
static od_status retry(writer *state, bool *progress, od_error *error)
{
    od_buffer waiting = state->put_off;
    task *tasks = OD_ITEMS(&waiting, task);
    size_t count = OD_ITEM_COUNT(&waiting, task);
    for (size_t i = 0; i < count / 2; i++) {
        task first = tasks[i];
        tasks[i] = tasks[count - 1 - i];
        tasks[count - 1 - i] = first;
    }
    state->put_off = (od_buffer){0};
    od_status status = write_tasks(state, tasks, count, true, error);
    *progress = state->put_off.size < waiting.size;
    od_buffer_free(&waiting);
    return status;
}

static od_status retry_while_it_helps(writer *state, od_error *error)
{
    for (bool progress = true; progress;)
        OD_TRY(retry(state, &progress, error));
    return OGRDELTA_OK;
}

/* A spare value may be just the one that another row needs, so it can take several rounds. */
static od_status break_cycles(writer *state, od_error *error)
{
    enum { ROUNDS_IN_VAIN = 3 };
    for (int in_vain = 0; state->put_off.size && in_vain < ROUNDS_IN_VAIN;) {
        size_t count = OD_ITEM_COUNT(&state->put_off, task);
        const task *tasks = OD_ITEMS(&state->put_off, task);
        for (size_t i = 0; i < count; i++)
            if (action_of(&tasks[i]) == UPDATE)
                OD_TRY(free_unique_values(state, planned_of(state, &tasks[i]), error));
        OD_TRY(retry_while_it_helps(state, error));
        in_vain = OD_ITEM_COUNT(&state->put_off, task) < count ? 0 : in_vain + 1;
        if (!state->crowded)
            break;
    }
    return OGRDELTA_OK;
}

static od_status write_in_order(writer *state, const task *tasks, size_t inserts, od_error *error)
{
    bool progress;
    size_t others = state->count - inserts;
    OD_TRY(write_tasks(state, tasks, others, true, error));
    if (od_plan_misfit_count(state->plan)) /* nothing will be committed, so only the other misfits matter */
        return write_tasks(state, tasks + others, inserts, true, error);
    OD_TRY(retry(state, &progress, error));
    OD_TRY(break_cycles(state, error));
    /* What still waits may refer to a row that is yet to be inserted. */
    OD_TRY(write_tasks(state, inserts ? tasks + others : NULL, inserts, state->put_off.size > 0, error));
    if (inserts)
        OD_TRY(retry_while_it_helps(state, error));
    return state->put_off.size && !od_plan_misfit_count(state->plan) ? OGRDELTA_FAILED : OGRDELTA_OK;
}

/* False if the row needs no write. `*what` starts as the way to remove one. */
static bool choose_action(const od_planned_row *row, action *what)
{
    if (row->live && !row->up_to_date) {
        *what = row->handle ? UPDATE : INSERT;
        return true;
    }
    if (row->run || row->end_run) {
        *what = RETIRE;
        return row->to_close;
    }
    return !row->live && row->handle && !(*what == RETIRE && row->retired);
}

static od_status list_tasks(od_row_plan *plan, od_buffer *tasks, od_apply_outcome *outcome, od_error *error)
{
    uint64_t *const counts[] = {&outcome->deleted, &outcome->retired, &outcome->updated, &outcome->inserted};
    action removal = od_request_retires(plan->request) ? RETIRE : DELETE;
    size_t size = od_plan_size(plan);
    for (size_t i = 0; i < size + OD_ITEM_COUNT(&plan->extra, od_extra_row); i++) {
        od_planned_row *row = i < size ? od_plan_first(plan) + i : NULL;
        action what = removal;
        if (row && !choose_action(row, &what))
            continue;
        if (what >= UPDATE)
            row->to_compare = true;
        od_put(tasks, &(task){(uint64_t)what << ACTION_SHIFT | (what < UPDATE ? 0 : row->order), i},
               sizeof(task));
        ++*counts[what];
    }
    od_sort(tasks->data, OD_ITEM_COUNT(tasks, task), sizeof(task), offsetof(task, order), NULL);
    return od_buffer_check(tasks, error);
}

static od_status add_indexes(od_target_row *row, od_error *error)
{
    od_row_plan *plan = row->plan;
    const int *keys = od_current_layout(&plan->changeset->layouts)->binding.keys;
    size_t count = 0;
    for (size_t i = 0; i < plan->definition->key_count; i++)
        if (keys[i] >= 0)
            row->fields[count++] =
                od_target_column_for(row->target, plan->schema, &plan->schema->columns[keys[i]]);
    if (plan->definition->paired)
        row->fields[count++] = od_target_column(row->target, od_own_columns[OD_OWN_SEQ].name, false);
    return row->target->db->backend->add_indexes(row->target, row->fields, count, error);
}

/* Only a table with triggers can lose a row that was not written to. */
static od_status count_rows(const od_target *target, uint64_t *count, od_error *error)
{
    od_answer found;
    OD_TRY(OD_ASK(target->db, &found, error,
                  od_arena_printf(&target->db->arena, "SELECT count(*) FROM %s", target->sql), NULL));
    *count = (uint64_t)od_answer_integer(&found, 0, 0);
    return OGRDELTA_OK;
}

static od_status write_and_prove(writer *state, const task *tasks, od_apply_outcome *outcome, od_error *error)
{
    od_target *target = state->row.target;

    uint64_t before = 0, after = 0;
    if (target->has_triggers)
        OD_TRY(count_rows(target, &before, error));
    state->db->changed = true;
    if (!outcome->made_table && state->db->backend->expect_many && od_plan_is_most(state->plan, state->count))
        OD_TRY(state->db->backend->expect_many(target, error));
    OD_TRY(write_in_order(state, tasks, outcome->inserted, error));
    OD_TRY(od_misfits_check(state->plan, error));
    if (outcome->made_table)
        OD_TRY(add_indexes(&state->row, error));
    OD_TRY(state->db->backend->finish(target, error));
    if (target->warning)
        OD_WARN(outcome, "%s", target->warning);
    /* A table that was just made has our own types and no triggers. */
    if (!outcome->made_table || state->db->recodes_geometry)
        OD_TRY(od_prove_written(&state->row, outcome, error));
    if (!target->has_triggers)
        return OGRDELTA_OK;
    OD_TRY(count_rows(target, &after, error));
    uint64_t expected = before + outcome->inserted - outcome->deleted;
    if (after >= expected)
        return OGRDELTA_OK;
    return od_fail(
        error,
        "%s: the table %s would lose rows that this delta does not remove (%s). Change the trigger, "
        "rule or constraint that deletes them",
        state->db->label, target->name, od_grouped(expected - after).text);
}

od_status od_write_plan(od_row_plan *plan, od_target *target, int64_t time, od_apply_outcome *outcome,
                        od_error *error)
{
    od_status status;
    od_buffer tasks = {0};
    writer state = {.plan = plan,
                    .db = target->db,
                    .time = time,
                    .row = {.plan = plan,
                            .target = target,
                            .caster = {.backend = target->db->backend, .cells = od_cells_new()}}};
    if (!state.row.caster.cells)
        OD_GOTO(od_no_memory(error));
    od_plan_sort_by_input(plan);
    OD_GOTO(od_target_row_init(&state.row, error));
    OD_GOTO(od_columns_widen(&state.row, outcome, error));
    OD_GOTO(od_columns_provide(plan, target, &state.row.caster, outcome, error));
    /* A first run records every column of each row, so the table must have them all. */
    if (plan->request->repair && !od_head_has_runs(plan->head))
        OD_GOTO(od_compare_all_columns(&state.row, error));
    OD_GOTO(list_tasks(plan, &tasks, outcome, error));
    state.count = OD_ITEM_COUNT(&tasks, task);
    if (plan->request->dry_run)
        OD_GOTO(send(&state, OD_ITEMS(&tasks, task), state.count, error));
    else if (state.count || outcome->made_table || outcome->added_columns.count)
        OD_GOTO(write_and_prove(&state, OD_ITEMS(&tasks, task), outcome, error));
    status = od_misfits_check(plan, error);
cleanup:
    od_caster_free(&state.row.caster);
    od_buffer_free(&state.put_off);
    od_buffer_free(&tasks);
    return status;
}

/* A statement that succeeds has not always done its work: a trigger, a rule or row-level security can hold a
 * row back or alter it, and a column can round or ignore a value. So before the commit, the rows are looked
 * up again by key, and those that were written are compared with what was sent. */
#include <stdlib.h>

#include "apply/write/write.h"

typedef struct comparison {
    od_target_row *row;
    od_apply_outcome *outcome; /* NULL if a row that differs is only to be marked */
    od_buffer rows;            /* pointers to the planned rows of one read, by handle */
    size_t done;
    bool warned;
} comparison;

/* The table may alter what the policy would not call a change, as a trigger does that stamps each row, or
 * SpatiaLite when it sorts the parts of a collection. */
static od_status is_no_change(od_target_row *row, size_t column, const od_value *found, bool *same,
                              od_error *error)
{
    od_table_reader *reader = row->reader;
    const od_mapping *mapping = &row->mappings[column];
    const od_definition *definition = reader->judge.definition;
    const int *slots = od_current_layout(reader->judge.layouts)->binding.slots;
    bool may_alter = row->target->has_triggers || mapping->field->is_generated;
    for (size_t i = definition->column_count; i < od_slot_count(definition); i++)
        may_alter |= row->target->db->recodes_geometry && slots[i] == row->sources[column];
    *same = false;
    if (row->sources[column] < 0 || !may_alter)
        return OGRDELTA_OK;
    reader->values[row->sources[column]] = *found;
    od_side side = {.version = {.layout = reader->judge.layouts->current}, .values = reader->values};
    OD_TRY(od_judge_compare(&reader->judge, &side, &reader->change.now, error));
    *same = !reader->judge.differences;
    return OGRDELTA_OK;
}

static od_status judge_difference(comparison *state, od_planned_row *planned, size_t column,
                                  const od_value *found, od_error *error)
{
    od_target_row *row = state->row;
    const od_target *target = row->target;
    const od_field *field = row->fields[column];
    od_value_text key = od_key_show(row->reader->change.now.version.key);
    bool harmless = false;
    OD_TRY(is_no_change(row, column, found, &harmless, error));
    if (harmless && target->has_triggers && !field->is_generated && !state->warned) {
        state->warned = true;
        OD_WARN(state->outcome,
                "the table %s alters what is written to its column %s, as for key %s. The policy counts that "
                "as no change",
                target->name, field->name, key.text);
    }
    if (harmless)
        return OGRDELTA_OK;
    const char *remedy =
        field->is_generated || field->is_identity
            ? "The database fills that column itself. Make it an ordinary one, or give the source's another "
              "name with source.rename"
        : target->cascades && found->tag == OD_NULL
            ? "A foreign key sets it to null if the row that it refers to goes. Mend the delivery"
        : target->has_triggers || target->hides_rows
            ? "The column's type, a trigger, a rule or row-level security has altered or held back the "
              "write. Change that, or mend the delivery"
            : "It does not fit that column without loss. Change the column's type, or mend the delivery";
    od_value_text sent = od_field_show(field, &row->values[column]), shown = od_value_show(found);
    const char *kept = found->tag == OD_GEOMETRY ? "another geometry" : shown.text;
    od_error_set(error, OGRDELTA_FAILED,
                 "%s: %s of key %s was written to the column %s (%s) of %s, but reads back as %s. %s",
                 target->db->label, sent.text, key.text, field->name, field->declared, target->name, kept,
                 remedy);
    return od_misfit_add(row->plan, planned,
                         od_arena_printf(&row->caster.arena, "%s reads back from the column %s (%s) as %s",
                                         sent.text, field->name, field->declared, kept),
                         error);
}

static int by_handle(const void *a, const void *b)
{
    return strcmp((*(od_planned_row *const *)a)->handle, (*(od_planned_row *const *)b)->handle);
}

static od_status compare_row(void *context, const char *handle, const od_value *found, od_error *error)
{
    comparison *state = context;
    od_target_row *row = state->row;
    const od_planned_row *sought = &(od_planned_row){.handle = handle};
    od_planned_row **match =
        bsearch(&sought, state->rows.data, OD_ITEM_COUNT(&state->rows, void *), sizeof(void *), by_handle);
    if (!match) /* it has the same address in another partition */
        return OGRDELTA_OK;
    (*match)->to_compare = false;
    OD_TRY(od_request_progress(row->plan->request, ++state->done, od_plan_size(row->plan), error));
    OD_TRY(od_target_row_cast(row, *match, error));
    for (size_t i = 0; i < row->count && !(*match)->is_misfit; i++) {
        bool same = false;
        OD_TRY(od_cast_holds(&row->caster, row->target->db, row->fields[i], &row->values[i], &found[i], &same,
                             error));
        if (!same && state->outcome)
            OD_TRY(judge_difference(state, *match, i, &found[i], error));
        (*match)->up_to_date &= same;
    }
    return OGRDELTA_OK;
}

static od_status compare_some(comparison *state, od_error *error)
{
    od_target_row *row = state->row;
    od_planned_row **rows = OD_ITEMS(&state->rows, od_planned_row *);
    size_t count = OD_ITEM_COUNT(&state->rows, void *);
    od_buffer among = {0};
    OD_TRY(od_buffer_check(&state->rows, error));
    if (!count)
        return OGRDELTA_OK;
    od_target_row_map(row, od_input_of(rows[0]), OD_SELECT);
    qsort(rows, count, sizeof(void *), by_handle);
    for (size_t i = 0; i < count; i++)
        od_buffer_printf(&among, "%s\"%s\"", i ? "," : "", rows[i]->handle);
    od_selection selection = {.columns = row->fields,
                              .count = row->count,
                              .by_handle = true,
                              .among = od_buffer_text(&among),
                              .visit = compare_row,
                              .context = state};
    od_status status =
        among.failed ? od_no_memory(error) : row->target->db->backend->read(row->target, &selection, error);
    od_buffer_free(&among);
    state->rows.size = 0;
    return status;
}

/* Compares the rows that are marked for it. The plan is sorted by input. */
static od_status compare_rows(od_target_row *row, od_apply_outcome *outcome, od_error *error)
{
    enum { ROWS_IN_A_READ = 20000 };
    od_status status = OGRDELTA_OK;
    comparison state = {.row = row, .outcome = outcome};
    od_planned_row *end = od_plan_end(row->plan);
    for (od_planned_row *planned = od_plan_first(row->plan); planned != end; planned++) {
        if (planned->to_compare)
            od_put(&state.rows, &planned, sizeof(void *));
        if (planned + 1 == end || od_input_of(planned + 1) != od_input_of(planned) ||
            OD_ITEM_COUNT(&state.rows, void *) == ROWS_IN_A_READ)
            OD_GOTO(compare_some(&state, error));
    }
cleanup:
    od_buffer_free(&state.rows);
    return status;
}

od_status od_compare_all_columns(od_target_row *row, od_error *error)
{
    od_row_plan *plan = row->plan;
    for (od_planned_row *planned = od_plan_first(plan); planned != od_plan_end(plan); planned++)
        planned->to_compare = planned->up_to_date;
    return compare_rows(row, NULL, error);
}

static od_status not_done(const od_target *target, od_span key, bool live, od_error *error)
{
    if (live && target->cascades)
        return od_fail(
            error,
            "%s: the row with key %s was written to %s, but is not there. It refers to a row that "
            "goes, and ON DELETE CASCADE took it along; or a trigger, a rule or row-level security "
            "held it back. Mend the delivery, or change the table",
            target->db->label, od_key_show(key).text, target->name);
    return od_fail(
        error,
        "%s: the row with key %s was %s %s, but %s. A trigger, a rule or row-level security has held back "
        "or altered the write. Change that, or connect as a role that it does not apply to",
        target->db->label, od_key_show(key).text, live ? "written to" : "removed from", target->name,
        live ? "is not there" : "is still there");
}

od_status od_prove_written(od_target_row *row, od_apply_outcome *outcome, od_error *error)
{
    od_row_plan *plan = row->plan;
    od_span key;
    OD_TRY(od_plan_sort(plan, error));
    for (od_planned_row *planned = od_plan_first(plan); planned != od_plan_end(plan); planned++)
        planned->expected = planned->live;
    OD_TRY(od_plan_locate(plan, row->target, false, error));
    if (plan->extra.size)
        return not_done(row->target, OD_ITEMS(&plan->extra, od_extra_row)->key, false, error);
    od_plan_sort_by_input(plan);
    for (od_planned_row *planned = od_plan_first(plan); planned != od_plan_end(plan); planned++) {
        if (planned->live == (planned->handle && !planned->retired) && !planned->to_close)
            continue;
        OD_TRY(od_plan_key(plan, planned, &key, error));
        return not_done(row->target, key, planned->live && !planned->to_close, error);
    }
    return compare_rows(row, outcome, error);
}

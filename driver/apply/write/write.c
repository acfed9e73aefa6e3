/* Writing the rows: first removals, then updates, then inserts, so that a row can take over a unique
 * value from one that goes. Rows are written in the order of their input. */
#include "apply/write/write.h"
#include "base/wkb.h"
#include "diff/key_faults.h"

typedef struct writer {
    od_row_plan *plan;
    od_target *target;
    od_apply_outcome *outcome;
    int64_t time;
    od_caster caster;
    od_statement statement;
    bool started;
    size_t done;

    /* For each column of the statement. */
    const od_field **fields;
    od_mapping *mappings;
    int *sources; /* its column in the input, or -1 for null */
    od_value *values;
} writer;

static od_status put(writer *state, const char *handle, od_error *error)
{
    od_row_plan *plan = state->plan;
    od_database *db = state->target->db;
    od_verb verb = state->statement.verb;
    OD_TRY(od_request_progress(plan->request, state->done++, od_plan_size(plan), error));
    if (plan->request->dry_run)
        return OGRDELTA_OK;
    if (!state->started)
        OD_TRY(db->backend->start_rows(db, &state->statement, error));
    state->started = db->changed = true;
    return db->backend->put_row(db, verb == OD_INSERT ? NULL : handle, state->values, error);
}

static od_status end(writer *state, od_error *error)
{
    bool started = state->started;
    state->started = false;
    return started ? state->target->db->backend->end_rows(state->target->db, error) : OGRDELTA_OK;
}

static void add_column(writer *state, od_mapping mapping, int source)
{
    const od_field *field = mapping.field;
    bool numbered = field && field->is_fid && !mapping.key && !mapping.hashed;
    if (!field || field->is_generated || numbered ||
        (field->is_identity && state->statement.verb == OD_UPDATE))
        return;
    size_t position = state->statement.count++;
    state->fields[position] = field;
    state->mappings[position] = mapping;
    state->sources[position] = source;
}

static od_mapping retired_at(const writer *state)
{
    return (od_mapping){.field = od_target_column(state->target, OD_RETIRED_AT, false)};
}

/* The time, as finely as the first column keeps it. */
static bool cast_time(writer *state)
{
    static const int64_t steps[] = {1000, 1000000, 86400000000};
    for (size_t i = 0; i < OD_COUNT(steps); i++) {
        od_value now = od_time(state->time / steps[i] * steps[i]);
        if (od_cast(&state->caster, state->mappings, &now, state->values))
            return true;
    }
    return false;
}

static od_status remove_rows(writer *state, od_error *error)
{
    od_row_plan *plan = state->plan;
    bool soft = plan->request->policy->apply.deletes == OD_DELETES_SOFT;
    state->statement.verb = soft ? OD_UPDATE : OD_DELETE;
    state->statement.count = 0;
    if (soft)
        add_column(state, retired_at(state), -1);
    if (soft && !(state->statement.count && cast_time(state)))
        return od_fail(error, "%s: the column " OD_RETIRED_AT " of %s must take a timestamp",
                       state->target->db->label, state->target->name);
    for (od_planned_row *row = od_plan_first(plan); row != od_plan_end(plan); row++)
        if (!row->live && row->handle && !(soft && row->retired))
            od_put(&plan->extra, &row->handle, sizeof row->handle);
    OD_TRY(od_buffer_check(&plan->extra, error));
    state->outcome->removed = OD_ITEM_COUNT(&plan->extra, const char *);
    for (size_t i = 0; i < state->outcome->removed; i++)
        OD_TRY(put(state, OD_ITEMS(&plan->extra, const char *)[i], error));
    return end(state, error);
}

static od_status refuse_value(const writer *state, const od_table_reader *reader, size_t position,
                              od_error *error)
{
    const od_target *target = state->target;
    const od_field *field = state->fields[position];
    const od_value *value = &reader->values[state->sources[position]];
    od_value_text shown = od_value_show(value);
    od_wkb_type type;
    if (value->tag == OD_GEOMETRY && od_wkb_type_of(od_load_u32(value->bytes.data + 1), &type)) {
        (void)snprintf(shown.text, sizeof shown.text, "a %s%s%s",
                       od_shape_name((OGRwkbGeometryType)type.flat),
                       type.z                       ? " with Z"
                       : field->z == OD_AXIS_ALWAYS ? " without Z"
                                                    : "",
                       type.m                       ? " with M"
                       : field->m == OD_AXIS_ALWAYS ? " without M"
                                                    : "");
    }
    return od_fail(
        error,
        "%s: %s of key %s does not fit the column %s (%s) of %s without loss. Change the column's type, or "
        "mend the delivery",
        target->db->label, shown.text, od_key_show(reader->change.now.version.key).text, field->name,
        field->declared, target->name);
}

static od_status put_planned(writer *state, const od_planned_row *row, od_error *error)
{
    od_table_reader *reader = NULL;
    OD_TRY(od_plan_read(state->plan, row, &reader, error));
    od_arena_reset(&state->caster.arena);
    for (size_t i = 0; i < state->statement.count; i++)
        if (!od_cast(&state->caster, &state->mappings[i], od_cell_at(reader->values, state->sources[i]),
                     &state->values[i]))
            return state->caster.arena.failed ? od_no_memory(error) : refuse_value(state, reader, i, error);
    OD_TRY(od_arena_check(&state->caster.arena, error));
    return put(state, row->handle, error);
}

static od_status put_rows(writer *state, od_verb verb, od_input_number number, od_error *error)
{
    od_row_plan *plan = state->plan;
    const od_plan_input *input = &plan->inputs[number];
    const od_schema *schema = &input->table->schema;
    int seq = input->table->own[OD_OWN_SEQ];
    state->statement.verb = verb;
    state->statement.count = 0;
    for (size_t i = 0; i < input->width; i++)
        add_column(state,
                   od_mapping_of(plan->definition, &schema->columns[i],
                                 od_target_column_for(state->target, schema, &schema->columns[i])),
                   (int)i);
    if (seq >= 0)
        add_column(state,
                   (od_mapping){.field = od_target_column(state->target, schema->columns[seq].name, false)},
                   seq);
    add_column(state, retired_at(state), -1);
    for (od_planned_row *row = od_plan_first(plan); row != od_plan_end(plan); row++) {
        if (!row->live || row->up_to_date || od_input_of(row) != number ||
            (verb == OD_UPDATE) != (row->handle != NULL))
            continue;
        if (state->statement.count)
            OD_TRY(put_planned(state, row, error));
        (*(verb == OD_UPDATE ? &state->outcome->updated : &state->outcome->inserted))++;
    }
    return end(state, error);
}

static od_status add_indexes(writer *state, od_error *error)
{
    od_row_plan *plan = state->plan;
    od_binding binding;
    size_t count = 0;
    OD_TRY(od_binding_make(plan->definition, plan->schema, &plan->arena, &binding, error));
    for (size_t i = 0; i < plan->definition->key_count; i++)
        if (binding.keys[i] >= 0)
            state->fields[count++] =
                od_target_column_for(state->target, plan->schema, &plan->schema->columns[binding.keys[i]]);
    if (plan->definition->paired)
        state->fields[count++] = od_target_column(state->target, od_own_columns[OD_OWN_SEQ].name, false);
    return state->target->db->backend->add_indexes(state->target, state->fields, count, error);
}

static od_status write_all(writer *state, od_error *error)
{
    od_row_plan *plan = state->plan;
    size_t room = state->target->column_count + 2;
    for (size_t i = 0; i < OD_INPUT_COUNT; i++)
        room += plan->inputs[i].width;
    state->fields = od_arena_alloc(&plan->arena, room, sizeof(void *));
    state->mappings = od_arena_alloc(&plan->arena, room, sizeof *state->mappings);
    state->sources = od_arena_alloc(&plan->arena, room, sizeof *state->sources);
    state->values = od_arena_alloc(&plan->arena, room, sizeof *state->values);
    OD_TRY(od_arena_check(&plan->arena, error));
    state->statement = (od_statement){.target = state->target, .columns = state->fields};
    OD_TRY(remove_rows(state, error));
    for (size_t pass = 0; pass < 2 * (size_t)OD_INPUT_COUNT; pass++)
        if (plan->inputs[pass % OD_INPUT_COUNT].table)
            OD_TRY(
                put_rows(state, pass < OD_INPUT_COUNT ? OD_UPDATE : OD_INSERT, pass % OD_INPUT_COUNT, error));
    return state->outcome->made_table && !plan->request->dry_run ? add_indexes(state, error) : OGRDELTA_OK;
}

od_status od_write_plan(od_row_plan *plan, od_target *target, int64_t time, od_apply_outcome *outcome,
                        od_error *error)
{
    od_status status;
    writer state = {.plan = plan,
                    .target = target,
                    .outcome = outcome,
                    .time = time,
                    .caster = {.backend = target->db->backend, .cells = od_cells_new()}};
    if (!state.caster.cells)
        OD_GOTO(od_no_memory(error));
    od_sort(od_plan_first(plan), od_plan_size(plan), sizeof(od_planned_row), offsetof(od_planned_row, order),
            NULL);
    OD_GOTO(od_columns_provide(plan, target, &state.caster, outcome, error));
    if (target->column_count)
        status = write_all(&state, error);
cleanup:
    od_caster_free(&state.caster);
    return status;
}

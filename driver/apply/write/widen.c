/* Widening a column of the target when a value needs it. A column has a few wider types, and gets the first
 * that holds all the values to be written and all that it has already. */
#include "apply/write/write.h"

enum { MOST_WIDER = 4 };

/* One column of the target. */
typedef struct choice {
    od_mapping mapping;
    od_field wider[MOST_WIDER];
    bool ruled_out[MOST_WIDER];
    size_t count;
    bool needed;
    od_caster *caster;
} choice;

static void propose(choice *one, const od_field *field, od_storage storage, int limit)
{
    od_field *wider = &one->wider[one->count++];
    *wider = *field;
    wider->storage = storage;
    wider->limit = limit;
    wider->digits = 0;
    if (storage == OD_AS_GEOMETRY)
        wider->shape = OGR_GT_GetCollection(field->shape);
}

static void propose_all(choice *one, const od_field *field, const od_target *target)
{
    od_storage storage = field->storage;
    bool is_number = storage == OD_AS_INTEGER || storage == OD_AS_REAL;
    if (field->keeps_type || field->is_fid || field->is_identity || field->is_generated)
        return;
    if (is_number && field->limit < 64)
        propose(one, field, storage, 64);
    if (storage == OD_AS_INTEGER)
        propose(one, field, OD_AS_REAL, 64);
    if (is_number && target->db->backend->has_decimals)
        propose(one, field, OD_AS_DECIMAL, OD_NO_LIMIT);
    if (storage == OD_AS_DATE)
        propose(one, field, OD_AS_DATETIME, OD_NO_LIMIT);
    if ((!is_number && field->limit != OD_NO_LIMIT) ||
        (storage == OD_AS_GEOMETRY && field->shape >= wkbPoint && field->shape <= wkbPolygon))
        propose(one, field, storage, OD_NO_LIMIT);
    /* Our table had the source's type, so a value of another shows that the source has changed it. */
    if (target->is_ours && !field->is_list && storage >= OD_AS_INTEGER && storage <= OD_AS_DATETIME)
        propose(one, field, OD_AS_TEXT, OD_NO_LIMIT);
}

static bool is_typed(const od_rule *rule)
{
    return rule && rule->type != OD_TYPE_TEXT;
}

static bool fits(const choice *one, const od_field *field, const od_value *value)
{
    od_value converted;
    if (field->storage == OD_AS_TEXT && one->mapping.field->storage != OD_AS_TEXT &&
        (is_typed(one->mapping.key) || is_typed(one->mapping.hashed)))
        return false;
    return od_cast(one->caster, &(od_mapping){field, one->mapping.key, one->mapping.hashed}, value,
                   &converted);
}

/* A value that no type holds has no say. It fails later, or is held back. */
static void see(choice *one, const od_value *value)
{
    bool fit[MOST_WIDER] = {0}, any = false, fits_now = fits(one, one->mapping.field, value);
    if (fits_now && !one->needed)
        return;
    for (size_t i = 0; i < one->count; i++)
        any |= fit[i] = fits(one, &one->wider[i], value);
    one->needed |= any;
    for (size_t i = 0; (any || fits_now) && i < one->count; i++)
        one->ruled_out[i] |= !fit[i];
}

static od_status see_planned(od_target_row *row, choice *choices, od_error *error)
{
    od_row_plan *plan = row->plan;
    od_input_number mapped = OD_INPUT_COUNT;
    for (od_planned_row *planned = od_plan_first(plan); planned != od_plan_end(plan); planned++) {
        if (!planned->live || planned->up_to_date)
            continue;
        if (mapped != od_input_of(planned))
            od_target_row_map(row, mapped = od_input_of(planned), OD_INSERT);
        OD_TRY(od_plan_read(plan, planned, &row->reader, error));
        od_arena_reset(&row->caster.arena);
        for (size_t i = 0; i < row->count; i++) {
            choice *one = &choices[row->fields[i] - row->target->columns];
            one->mapping = row->mappings[i];
            if (one->count)
                see(one, od_cell_at(row->reader->values, row->sources[i]));
        }
        OD_TRY(od_arena_check(&row->caster.arena, error));
    }
    return OGRDELTA_OK;
}

static od_status see_stored(void *context, const char *handle, const od_value *values, od_error *error)
{
    choice *one = context;
    (void)handle;
    od_arena_reset(&one->caster->arena);
    /* An array is read as JSON, and numbers beyond a real's digits could be in it. */
    for (size_t i = 0; values->tag != OD_NULL && i < one->count; i++)
        one->ruled_out[i] |= one->wider[i].is_list
                                 ? one->wider[i].storage == OD_AS_REAL && one->mapping.field->limit == 64
                                 : !fits(one, &one->wider[i], values);
    return od_arena_check(&one->caster->arena, error);
}

static od_status widen(od_target_row *row, choice *one, od_apply_outcome *outcome, od_error *error)
{
    od_target *target = row->target;
    const od_backend *backend = target->db->backend;
    const od_field *field = one->mapping.field;
    size_t chosen = 0;
    OD_TRY(backend->read(
        target, &(od_selection){.columns = &field, .count = 1, .visit = see_stored, .context = one}, error));
    while (chosen < one->count && one->ruled_out[chosen])
        chosen++;
    if (chosen == one->count)
        return OGRDELTA_OK;
    od_strings_add(&outcome->widened_columns, &outcome->arena, field->name);
    if (one->wider[chosen].storage == OD_AS_TEXT && field->storage != OD_AS_TEXT)
        OD_WARN(outcome,
                "the column %s of %s turns from %s into text, as the delivery has given it another type",
                field->name, target->name, field->declared);
    if (!target->db->writable) {
        target->columns[field - target->columns] = one->wider[chosen];
        return OGRDELTA_OK;
    }
    target->db->changed = true;
    od_status status = backend->widen(target, field, &one->wider[chosen], error);
    if (status == OGRDELTA_OK)
        return OGRDELTA_OK;
    return od_fail_as(error, status, "cannot widen the column %s (%s) of %s for this delivery's values: %s",
                      field->name, field->declared, target->name, error->message);
}

od_status od_columns_widen(od_target_row *row, od_apply_outcome *outcome, od_error *error)
{
    od_row_plan *plan = row->plan;
    od_target *target = row->target;
    od_widen setting = plan->request->policy->apply.widen;
    size_t count = target->column_count;
    bool needed = false;
    if (!target->exists || setting == OD_WIDEN_NEVER || (setting == OD_WIDEN_OUR_TABLES && !target->is_ours))
        return OGRDELTA_OK;
    choice *choices = od_arena_alloc(&plan->arena, count + 1, sizeof *choices);
    if (!choices)
        return od_no_memory(error);
    for (size_t i = 0; i < count; i++) {
        choices[i].caster = &row->caster;
        propose_all(&choices[i], &target->columns[i], target);
    }
    OD_TRY(see_planned(row, choices, error));
    for (size_t i = 0; i < count; i++)
        needed |= choices[i].needed;
    if (!needed)
        return OGRDELTA_OK;
    OD_TRY(see_planned(row, choices, error)); /* for the values before the first that did not fit */
    for (size_t i = 0; i < count; i++)
        if (choices[i].needed)
            OD_TRY(widen(row, &choices[i], outcome, error));
    if (!target->db->writable || !outcome->widened_columns.count)
        return OGRDELTA_OK;
    /* A table that is rewritten gives its rows new addresses. */
    OD_TRY(od_plan_sort(plan, error));
    OD_TRY(od_plan_locate(plan, target, plan->request->verifies, error));
    od_plan_sort_by_input(plan);
    return OGRDELTA_OK;
}

/* Checking the target's columns against the source's, and adding those that are missing. */
#include "apply/write/write.h"
#include "crs/crs.h"

static od_status check_crs(od_row_plan *plan, const od_target *target, const od_column *column,
                           const od_field *field, od_error *error)
{
    if (!column->crs || !field->crs || od_crs_same(column->crs, field->crs))
        return OGRDELTA_OK;
    const char *held = od_crs_label(field->crs, &plan->arena);
    return od_fail(
        error,
        "%s: %s of the table %s is in %s, but the delta is in %s. Set \"crs: %s\" and a new policy_version "
        "in %s, or use another table",
        target->db->label, field->name, target->name, held, od_crs_label(column->crs, &plan->arena), held,
        plan->request->policy->path);
}

/* In another mode, the versions of a key would pass for duplicates. */
static bool is_history_table(const od_row_plan *plan, const od_target *target)
{
    bool all = target->is_ours;
    for (size_t i = 0; i < OD_SPAN_COLUMNS; i++)
        all = all && od_target_column(target, od_span_columns[i].name, false);
    for (size_t i = 0; all && i < plan->schema->count; i++)
        all = od_target_column_for(target, plan->schema, &plan->schema->columns[i]) !=
              od_target_column(target, od_span_columns[OD_VALID_TO].name, false);
    return all;
}

od_status od_columns_check(od_row_plan *plan, const od_target *target, od_error *error)
{
    const od_schema *schema = plan->schema;
    if (!target->keeps_history && is_history_table(plan, target))
        return od_fail_as(
            error, OGRDELTA_USAGE,
            "%s: %s is a history table. Set apply.mode to history, or another apply.table, in %s",
            target->db->label, target->name, plan->request->policy->path);
    for (const od_column *column = schema->columns; column && column < schema->columns + schema->count;
         column++) {
        const od_field *field = od_target_column_for(target, schema, column);
        if (field && column->is_geometry)
            OD_TRY(check_crs(plan, target, column, field, error));
        bool is_key = column->is_geometry
                          ? od_strings_find_name(&plan->request->policy->identity, "geometry") >= 0
                          : od_mapping_of(plan->definition, column, NULL).key != NULL;
        if (!field && is_key)
            return od_fail(
                error,
                "%s: the table %s lacks the key column %s, so its rows cannot be matched. Add and fill that "
                "column, match the names with source.rename, or set another apply.table",
                target->db->label, target->name, column->is_geometry ? "geometry" : column->name);
    }
    return OGRDELTA_OK;
}

/* The columns of the inputs that the table lacks; the newest input's come first. */
static od_schema find_missing(od_row_plan *plan, const od_target *target)
{
    od_schema all = {0}, missing = {0};
    for (size_t number = OD_INPUT_COUNT; number-- > 0;) {
        const od_plan_input *input = &plan->inputs[number];
        for (size_t i = 0; i < input->width; i++) {
            const od_column *column = &input->table->schema.columns[i];
            int known = od_schema_partner(&all, &input->table->schema, column);
            if (known < 0)
                od_schema_add(&all, &plan->arena, column);
            else
                od_column_widen(&all.columns[known], column);
        }
    }
    for (size_t i = 0; i < all.count; i++)
        if (!od_target_column_for(target, &all, &all.columns[i]) &&
            !od_target_is_span(target, all.columns[i].name))
            od_schema_add(&missing, &plan->arena, &all.columns[i]);
    return missing;
}

static od_status check_names(od_row_plan *plan, const od_target *target, const od_field *fields, size_t count,
                             od_error *error)
{
    for (const char *const *name = target->db->backend->reserved_names; *name; name++)
        for (size_t i = 0; i < count; i++)
            if (strcmp(fields[i].name, *name) == 0)
                return od_fail(error,
                               "%s: the database reserves the name %s, so the table %s cannot take the "
                               "source's column. Give it another with source.rename in %s",
                               target->db->label, *name, target->name, plan->request->policy->path);
    return OGRDELTA_OK;
}

/* A column whose lower-case name is taken keeps its own, by which it is found again. */
static void lower_names(const od_target *target, od_field *fields, size_t count, od_apply_outcome *outcome)
{
    for (size_t i = 0; target->lower_names && i < count; i++) {
        const char *name = od_lower_name(&target->db->arena, fields[i].name);
        bool taken = od_target_column(target, name, false) || od_target_column(target, name, true);
        for (size_t other = 0; other < count; other++)
            taken |= other != i && od_name_equal(fields[other].name, name);
        if (taken)
            OD_WARN(outcome,
                    "the column %s keeps its name in %s, as another is %s. Give it one with source.rename",
                    fields[i].name, target->name, name);
        else
            fields[i].name = name;
    }
}

/* A new column gets values only in the rows that are written. */
static void warn_of_empty_cells(od_row_plan *plan, const od_schema *added, od_apply_outcome *outcome)
{
    const od_policy *policy = plan->request->policy;
    const ogrdelta_table *pending = plan->inputs[OD_INPUT_PENDING].table;
    const uint64_t *counts = pending ? od_changeset_tally(pending->of.changeset)->counts : NULL;
    uint64_t live = plan->head->live + (counts ? counts[OGRDELTA_INSERTED] - counts[OGRDELTA_DELETED] : 0);
    uint64_t stored = 0, delivered = 0;
    od_strings names[2] = {0}; /* of columns that are not hashed, and that are */
    for (od_planned_row *row = od_plan_first(plan); row != od_plan_end(plan); row++)
        *(od_input_of(row) == OD_INPUT_PENDING ? &delivered : &stored) += row->live && !row->end_run;
    for (size_t i = 0; i < added->count; i++) {
        const od_column *column = &added->columns[i];
        bool hashed = column->is_geometry ? policy->geometry.hashed
                                          : od_mapping_of(plan->definition, column, NULL).hashed != NULL;
        /* A stored row may be older than a column that is not hashed. */
        if (od_schema_find(plan->schema, column->name, column->is_geometry) >= 0 &&
            delivered + (hashed ? stored : 0) < live)
            od_strings_add(&names[hashed], &plan->arena, *column->name ? column->name : "geometry");
    }
    if (names[0].count)
        OD_WARN(outcome,
                "new in the table, and filled only on the rows that changed: %s. To fill the rest, list that "
                "in hash.attributes and not in hash.exclude, and raise policy_version in %s; the next apply "
                "then writes every delivered row",
                od_strings_joined(&names[0], ", ", &plan->arena), policy->path);
    if (names[1].count)
        OD_WARN(outcome,
                "new in the table, and filled only on the rows that changed: %s. `ogrdelta verify %s "
                "-repair` fills the rest from the store",
                od_strings_joined(&names[1], ", ", &plan->arena), policy->path);
}

static od_status pretend(od_target *target, const od_field *fields, size_t count, od_error *error)
{
    od_field *all = od_arena_alloc(&target->db->arena, target->column_count + count, sizeof *all);
    if (!all)
        return od_no_memory(error);
    for (size_t i = 0; i < target->column_count + count; i++)
        all[i] = i < target->column_count ? target->columns[i] : fields[i - target->column_count];
    target->columns = all;
    target->column_count += count;
    return OGRDELTA_OK;
}

/* A column that names no SRID gets that of each geometry's CRS. */
static od_status lend_srids(od_row_plan *plan, od_target *target, od_error *error)
{
    for (size_t i = 0; i < plan->schema->count; i++) {
        const od_column *column = &plan->schema->columns[i];
        od_field *field = (od_field *)od_target_column_for(target, plan->schema, column);
        if (field && column->is_geometry && column->crs && !field->has_srid)
            OD_TRY(od_srid_find(target->db, column->crs, &field->srid, error));
    }
    return OGRDELTA_OK;
}

/* New columns get what the supplier says of them, and in a table of ours the domains follow the delivery's.
 */
static od_status annotate(const od_row_plan *plan, od_target *target, const od_schema *added, bool made_table,
                          od_error *error)
{
    const od_backend *backend = target->db->backend;
    const od_schema *schema = plan->schema;
    bool changed = false;
    for (size_t i = 0; target->is_ours && i < OD_INPUT_COUNT; i++)
        changed |= plan->inputs[i].table && plan->inputs[i].table->of.changeset->schema_changes.count;
    if (made_table)
        OD_TRY(backend->annotate(
            target, NULL, &(od_column){.alias = schema->alias, .comment = schema->comment}, true, error));
    for (size_t i = 0; (changed || added->count) && i < schema->count; i++) {
        const od_column *column = &schema->columns[i];
        if (!column->alias && !column->comment && !column->domain)
            continue;
        const od_field *field = od_target_column_for(target, schema, column);
        bool is_new = od_schema_find(added, column->name, false) >= 0;
        if (field && (is_new || changed))
            OD_TRY(backend->annotate(target, field, column, is_new, error));
    }
    return OGRDELTA_OK;
}

od_status od_columns_provide(od_row_plan *plan, od_target *target, od_caster *caster,
                             od_apply_outcome *outcome, od_error *error)
{

    od_schema missing = find_missing(plan, target);
    size_t count = missing.count;
    od_field *fields = od_arena_alloc(&plan->arena, count + 1 + OD_SPAN_COLUMNS, sizeof *fields);
    OD_TRY(od_arena_check(&plan->arena, error));
    if (!count && !target->exists)
        return OGRDELTA_OK;
    OD_TRY(od_columns_choose_types(plan, target, caster, &missing, fields, error));
    lower_names(target, fields, count, outcome);
    OD_TRY(check_names(plan, target, fields, count, error));
    if (target->exists && count)
        warn_of_empty_cells(plan, &missing, outcome);
    if (plan->definition->paired && !od_target_column(target, od_own_columns[OD_OWN_SEQ].name, false))
        fields[count++] = (od_field)OD_FIELD(od_own_columns[OD_OWN_SEQ].name, OD_AS_INTEGER, 32);
    if (od_request_retires(plan->request) && !od_target_column(target, OD_RETIRED_AT, false))
        fields[count++] = (od_field)OD_TIME_FIELD(OD_RETIRED_AT);
    for (size_t i = 0; target->keeps_history && i < OD_SPAN_COLUMNS; i++)
        if (!od_target_column(target, od_span_columns[i].name, false))
            fields[count++] = od_span_columns[i];
    outcome->made_table = !target->exists;
    for (size_t i = 0; i < count && target->exists; i++)
        od_strings_add(&outcome->added_columns, &outcome->arena, fields[i].name);
    if (!target->db->writable)
        return count ? pretend(target, fields, count, error) : OGRDELTA_OK;
    target->db->changed |= count > 0;
    if (count)
        OD_TRY(target->db->backend->add_columns(target, fields, count, error));
    OD_TRY(annotate(plan, target, &missing, outcome->made_table, error));
    return od_plan_size(plan) ? lend_srids(plan, target, error) : OGRDELTA_OK;
}

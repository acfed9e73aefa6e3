/* Which column of the target takes which of the source's, and adding those that are missing. */
#include "apply/job.h"
#include "crs/crs.h"

const od_field *od_columns_find(const od_job *job, const od_schema *schema, const od_column *column)
{
    const od_target *target = job->target;
    const od_field *field = od_target_column(target, column->name, column->is_geometry);
    if (field && !od_name_equal(field->name, column->name) &&
        od_schema_find(schema, field->name, column->is_geometry) >= 0)
        return NULL; /* only laundering matched it, and it is another column's */
    if (field || !column->is_geometry || od_schema_geometry_count(schema) > 1)
        return field;
    for (size_t i = 0; i < target->column_count; i++)
        if (target->columns[i].storage == OD_AS_GEOMETRY && !target->columns[i].is_formed)
            return &target->columns[i];
    return NULL;
}

static const od_rule *rule_among(const od_term *terms, size_t count, const od_column *column)
{
    for (size_t i = 0; i < count && !column->is_geometry; i++)
        if (od_name_equal(terms[i].name, column->name))
            return &terms[i].rule;
    return NULL;
}

od_route od_columns_route(const od_job *job, const od_column *column, const od_field *field)
{
    const od_definition *definition = job->definition;
    return (od_route){field, rule_among(definition->keys, definition->key_count, column),
                      rule_among(definition->columns, definition->column_count, column)};
}

static od_status check_crs(od_job *job, const od_column *column, const od_field *field, od_error *error)
{
    if (!column->crs || !field->crs || od_crs_same(column->crs, field->crs))
        return OGRDELTA_OK;
    const char *held = od_crs_label(field->crs, &job->arena);
    return od_fail(
        error,
        "%s: %s of the table %s is in %s, but the delta is in %s. Set \"crs: %s\" and a new policy_version "
        "in %s, or use another table",
        job->target->label, field->name, job->target->table, held, od_crs_label(column->crs, &job->arena),
        held, job->policy->path);
}

od_status od_columns_check(od_job *job, od_error *error)
{
    const od_schema *schema = job->schema;
    for (const od_column *column = schema->columns; column && column < schema->columns + schema->count;
         column++) {
        const od_field *field = od_columns_find(job, schema, column);
        if (field && column->is_geometry)
            OD_TRY(check_crs(job, column, field, error));
        bool is_key = column->is_geometry ? od_strings_find_name(&job->policy->identity, "geometry") >= 0
                                          : od_columns_route(job, column, NULL).key != NULL;
        if (!field && is_key)
            return od_fail(
                error,
                "%s: the table %s lacks the key column %s, so its rows cannot be matched. Add and fill that "
                "column, match the names with source.rename, or set another apply.table",
                job->target->label, job->target->table, column->is_geometry ? "geometry" : column->name);
    }
    return OGRDELTA_OK;
}

/* The columns of the feeds that the table lacks; the newest feed's come first. */
static od_schema find_missing(od_job *job)
{
    od_schema all = {0}, missing = {0};
    for (size_t number = OD_FEED_COUNT; number-- > 0;) {
        const od_feed *feed = &job->agenda.feeds[number];
        for (size_t i = 0; i < feed->width; i++) {
            const od_column *column = &feed->table->schema.columns[i];
            int known = od_schema_partner(&all, &feed->table->schema, column);
            if (known < 0)
                od_schema_add(&all, &job->arena, column);
            else
                od_column_widen(&all.columns[known], column);
        }
    }
    for (size_t i = 0; i < all.count; i++)
        if (!od_columns_find(job, &all, &all.columns[i]))
            od_schema_add(&missing, &job->arena, &all.columns[i]);
    return missing;
}

static od_status pretend(od_target *target, const od_field *fields, size_t count, od_error *error)
{
    od_field *all = od_arena_alloc(&target->arena, target->column_count + count, sizeof *all);
    if (!all)
        return od_no_memory(error);
    for (size_t i = 0; i < target->column_count + count; i++)
        all[i] = i < target->column_count ? target->columns[i] : fields[i - target->column_count];
    target->columns = all;
    target->column_count += count;
    return OGRDELTA_OK;
}

/* A column that names no SRID gets that of each geometry's CRS. */
static od_status lend_srids(od_job *job, od_error *error)
{
    for (size_t i = 0; i < job->schema->count; i++) {
        const od_column *column = &job->schema->columns[i];
        od_field *field = (od_field *)od_columns_find(job, job->schema, column);
        if (field && column->is_geometry && column->crs && !field->has_srid)
            OD_TRY(od_srid_find(job->target, column->crs, &field->srid, error));
    }
    return OGRDELTA_OK;
}

od_status od_columns_provide(od_job *job, od_fitter *fitter, od_error *error)
{
    od_target *target = job->target;
    od_schema missing = find_missing(job);
    size_t count = missing.count;
    od_field *fields = od_arena_alloc(&job->arena, count + 2, sizeof *fields);
    OD_TRY(od_arena_check(&job->arena, error));
    if (!count && !target->exists)
        return OGRDELTA_OK;
    OD_TRY(od_design_columns(job, fitter, &missing, fields, error));
    if (job->definition->paired && !od_target_column(target, od_own_columns[OD_OWN_SEQ].name, false))
        fields[count++] = (od_field)OD_FIELD(od_own_columns[OD_OWN_SEQ].name, OD_AS_INTEGER, 32);
    if (job->policy->apply.deletes == OD_DELETES_SOFT && !od_target_column(target, OD_RETIRED_AT, false))
        fields[count++] = (od_field)OD_TIME_FIELD(OD_RETIRED_AT);
    job->effect.made_table = !target->exists;
    for (size_t i = 0; i < count && target->exists; i++)
        od_strings_add(&job->effect.added_columns, &job->arena, fields[i].name);
    if (job->dry_run)
        return count ? pretend(target, fields, count, error) : OGRDELTA_OK;
    job->changed |= count > 0;
    if (count)
        OD_TRY(target->backend->add_columns(target, fields, count, error));
    return od_agenda_size(&job->agenda) ? lend_srids(job, error) : OGRDELTA_OK;
}

/* Carrying out the wishes: first removals, then updates, then inserts, so that a row can take over a unique
 * value from one that goes. Rows are written in the order of their feed. */
#include "apply/job.h"
#include "base/wkb.h"
#include "diff/key_faults.h"

typedef struct writer {
    od_job *job;
    od_fitter fitter;
    od_statement statement;
    bool started;
    size_t done;

    /* For each column of the statement. */
    const od_field **fields;
    od_route *routes;
    int *sources; /* its column in the feed, or -1 for null */
    od_value *values;
} writer;

static od_status put(writer *state, const char *handle, od_error *error)
{
    od_job *job = state->job;
    const od_backend *backend = job->target->backend;
    od_verb verb = state->statement.verb;
    OD_TRY(od_job_pulse(job, state->done++, od_agenda_size(&job->agenda), error));
    if (job->dry_run)
        return OGRDELTA_OK;
    if (!state->started)
        OD_TRY(backend->start_rows(job->target, &state->statement, error));
    state->started = job->changed = true;
    return backend->put_row(job->target, verb == OD_INSERT ? NULL : handle, state->values, error);
}

static od_status end(writer *state, od_error *error)
{
    bool started = state->started;
    state->started = false;
    return started ? state->job->target->backend->end_rows(state->job->target, error) : OGRDELTA_OK;
}

static void add_column(writer *state, od_route route, int source)
{
    const od_field *field = route.field;
    bool numbered = field && field->is_fid && !route.key && !route.hashed;
    if (!field || field->is_formed || numbered || (field->is_fixed && state->statement.verb == OD_UPDATE))
        return;
    size_t place = state->statement.count++;
    state->fields[place] = field;
    state->routes[place] = route;
    state->sources[place] = source;
}

static od_route retired_at(const od_job *job)
{
    return (od_route){.field = od_target_column(job->target, OD_RETIRED_AT, false)};
}

/* The time of the job, as finely as the first column keeps it. */
static bool fit_time(writer *state)
{
    static const int64_t steps[] = {1000, 1000000, 86400000000};
    for (size_t i = 0; i < OD_COUNT(steps); i++) {
        od_value now = od_time(state->job->time / steps[i] * steps[i]);
        if (od_fit(&state->fitter, state->routes, &now, state->values))
            return true;
    }
    return false;
}

static od_status remove_rows(writer *state, od_error *error)
{
    od_job *job = state->job;
    bool soft = job->policy->apply.deletes == OD_DELETES_SOFT;
    state->statement.verb = soft ? OD_UPDATE : OD_DELETE;
    state->statement.count = 0;
    if (soft)
        add_column(state, retired_at(job), -1);
    if (soft && !(state->statement.count && fit_time(state)))
        return od_fail(error, "%s: the column " OD_RETIRED_AT " of %s must take a timestamp",
                       job->target->label, job->target->table);
    for (const od_wish *wish = od_agenda_first(&job->agenda); wish != od_agenda_end(&job->agenda); wish++)
        if (!wish->put && wish->handle && !(soft && wish->retired))
            od_put(&job->surplus, &wish->handle, sizeof wish->handle);
    OD_TRY(od_buffer_check(&job->surplus, error));
    job->effect.removed = OD_ITEM_COUNT(&job->surplus, const char *);
    for (size_t i = 0; i < job->effect.removed; i++)
        OD_TRY(put(state, OD_ITEMS(&job->surplus, const char *)[i], error));
    return end(state, error);
}

static od_status misfit(const writer *state, const od_table_reader *reader, size_t place, od_error *error)
{
    const od_target *target = state->job->target;
    const od_field *field = state->fields[place];
    const od_value *value = &reader->values[state->sources[place]];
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
        target->label, shown.text, od_key_show(reader->change.now.version.key).text, field->name,
        field->declared, target->table);
}

static od_status put_wish(writer *state, const od_wish *wish, od_error *error)
{
    od_table_reader *reader = NULL;
    OD_TRY(od_agenda_read(&state->job->agenda, wish, &reader, error));
    od_arena_reset(&state->fitter.arena);
    for (size_t i = 0; i < state->statement.count; i++)
        if (!od_fit(&state->fitter, &state->routes[i], od_cell_at(reader->values, state->sources[i]),
                    &state->values[i]))
            return state->fitter.arena.failed ? od_no_memory(error) : misfit(state, reader, i, error);
    OD_TRY(od_arena_check(&state->fitter.arena, error));
    return put(state, wish->handle, error);
}

static od_status put_rows(writer *state, od_verb verb, od_feed_number number, od_error *error)
{
    od_job *job = state->job;
    const od_feed *feed = &job->agenda.feeds[number];
    const od_schema *schema = &feed->table->schema;
    int seq = feed->table->own[OD_OWN_SEQ];
    state->statement.verb = verb;
    state->statement.count = 0;
    for (size_t i = 0; i < feed->width; i++)
        add_column(
            state,
            od_columns_route(job, &schema->columns[i], od_columns_find(job, schema, &schema->columns[i])),
            (int)i);
    if (seq >= 0)
        add_column(state,
                   (od_route){.field = od_target_column(job->target, schema->columns[seq].name, false)}, seq);
    add_column(state, retired_at(job), -1);
    for (const od_wish *wish = od_agenda_first(&job->agenda); wish != od_agenda_end(&job->agenda); wish++) {
        if (!wish->put || wish->settled || od_wish_feed(wish) != number ||
            (verb == OD_UPDATE) != (wish->handle != NULL))
            continue;
        if (state->statement.count)
            OD_TRY(put_wish(state, wish, error));
        (*(verb == OD_UPDATE ? &job->effect.updated : &job->effect.inserted))++;
    }
    return end(state, error);
}

static od_status add_indexes(writer *state, od_error *error)
{
    od_job *job = state->job;
    od_binding binding;
    size_t count = 0;
    OD_TRY(od_binding_make(job->definition, job->schema, &job->arena, &binding, error));
    for (size_t i = 0; i < job->definition->key_count; i++)
        if (binding.keys[i] >= 0)
            state->fields[count++] =
                od_columns_find(job, job->schema, &job->schema->columns[binding.keys[i]]);
    if (job->definition->paired)
        state->fields[count++] = od_target_column(job->target, od_own_columns[OD_OWN_SEQ].name, false);
    return job->target->backend->add_indexes(job->target, state->fields, count, error);
}

static od_status write_all(writer *state, od_error *error)
{
    od_job *job = state->job;
    size_t room = job->target->column_count + 2;
    for (size_t i = 0; i < OD_FEED_COUNT; i++)
        room += job->agenda.feeds[i].width;
    state->fields = od_arena_alloc(&job->arena, room, sizeof(void *));
    state->routes = od_arena_alloc(&job->arena, room, sizeof *state->routes);
    state->sources = od_arena_alloc(&job->arena, room, sizeof *state->sources);
    state->values = od_arena_alloc(&job->arena, room, sizeof *state->values);
    OD_TRY(od_arena_check(&job->arena, error));
    state->statement =
        (od_statement){.table = od_target_qualify(job->target, job->target->table), .columns = state->fields};
    OD_TRY(remove_rows(state, error));
    for (size_t pass = 0; pass < 2 * (size_t)OD_FEED_COUNT; pass++)
        if (job->agenda.feeds[pass % OD_FEED_COUNT].delta)
            OD_TRY(
                put_rows(state, pass < OD_FEED_COUNT ? OD_UPDATE : OD_INSERT, pass % OD_FEED_COUNT, error));
    return job->effect.made_table && !job->dry_run ? add_indexes(state, error) : OGRDELTA_OK;
}

od_status od_write_rows(od_job *job, od_error *error)
{
    od_status status;
    writer state = {.job = job, .fitter = {.backend = job->target->backend, .cells = od_cells_new()}};
    if (!state.fitter.cells)
        OD_GOTO(od_no_memory(error));
    od_sort(od_agenda_first(&job->agenda), od_agenda_size(&job->agenda), sizeof(od_wish),
            offsetof(od_wish, order), NULL);
    OD_GOTO(od_columns_provide(job, &state.fitter, error));
    if (job->target->column_count)
        status = write_all(&state, error);
cleanup:
    od_fitter_free(&state.fitter);
    return status;
}

/* Reading the target's keys, to find the row of each wish and the rows that should not be there. */
#include "apply/job.h"
#include "base/number.h"
#include "diff/key_faults.h"

/* A row without a delta_seq under `pair`. It may become any row of its key. */
typedef struct orphan {
    od_key_hash key;
    uint32_t number;
    const char *handle;
    od_span bytes;
    bool covered;
} orphan;

typedef struct locator {
    od_job *job;
    od_hasher hasher;
    od_binding binding;
    od_selection selection;
    int *places;   /* for each selected column, where it goes in `row` */
    od_value *row; /* in the job's schema; then delta_seq and retired_at */
    int partition; /* its column in `row`, or -1 */
    od_buffer orphans;
    size_t seen;
} locator;

/* A row of the target. */
typedef struct held {
    const char *handle;
    od_span key; /* no bytes if it cannot be read */
    od_key_hash hash;
    uint32_t seq;
    bool retired;
} held;

static void remove_row(od_job *job, const char *handle, od_span key)
{
    od_put(&job->surplus, &handle, sizeof handle);
    od_compare_note(job, OD_EXTRA, key);
}

static od_status is_covered(locator *state, const held *row, bool *covered, od_error *error)
{
    return od_agenda_covers(&state->job->agenda, row->key, od_cell_at(state->row, state->partition), covered,
                            error);
}

static od_status meet_stranger(locator *state, const held *row, od_error *error)
{
    od_job *job = state->job;
    bool covered = false;
    if (row->retired)
        return OGRDELTA_OK;
    OD_TRY(is_covered(state, row, &covered, error));
    if (job->definition->paired && !row->seq && row->key.size) {
        orphan one = {row->hash, (uint32_t)state->seen, od_arena_text(&job->arena, row->handle),
                      od_arena_span(&job->arena, row->key), covered};
        od_put(&state->orphans, &one, sizeof one);
    } else if (covered) {
        remove_row(job, od_arena_text(&job->arena, row->handle), row->key);
    } else {
        job->effect.foreign++;
    }
    return OGRDELTA_OK;
}

static od_status meet_twin(locator *state, od_wish *wish, const held *row, bool same, od_error *error)
{
    od_job *job = state->job;
    bool covered = false;
    OD_TRY(is_covered(state, row, &covered, error));
    if (!covered && wish->put)
        return od_fail(error,
                       "%s: the table %s has two rows with the key %s. Remove one, or let `ogrdelta verify "
                       "%s -repair` do it",
                       job->target->label, job->target->table, od_key_show(row->key).text, job->policy->path);
    const char *handle = od_arena_text(&job->arena, row->handle), *first = wish->handle;
    bool swap = same && !wish->settled;
    remove_row(job, swap ? first : handle, row->key);
    wish->handle = swap ? handle : first;
    wish->settled |= same;
    return OGRDELTA_OK;
}

static od_status meet(locator *state, const held *row, od_error *error)
{
    od_job *job = state->job;
    od_agenda *agenda = &job->agenda;
    od_wish *wish = od_agenda_seek(agenda, row->hash, row->seq);
    bool same = false;
    if (!row->key.size || !od_agenda_is(agenda, wish, row->hash, row->seq))
        return meet_stranger(state, row, error);
    if (job->verifies && wish->put && !row->retired)
        OD_TRY(od_compare_row(job, &state->hasher, &state->binding, wish, state->row, &same, error));
    /* Only keys that print alike have several wishes. */
    while (job->by_digest && !row->retired && (!same || wish->handle) &&
           od_agenda_is(agenda, wish + 1, row->hash, row->seq))
        OD_TRY(od_compare_row(job, &state->hasher, &state->binding, ++wish, state->row, &same, error));
    if (wish->handle && row->retired)
        return OGRDELTA_OK;
    if (wish->handle && !wish->retired)
        return meet_twin(state, wish, row, same, error);
    wish->handle = od_arena_text(&job->arena, row->handle);
    wish->retired = row->retired;
    wish->settled = same;
    return OGRDELTA_OK;
}

static od_status visit(void *context, const char *handle, const od_value *values, od_error *error)
{
    locator *state = context;
    od_job *job = state->job;
    od_error unreadable;
    OD_TRY(od_job_pulse(job, ++state->seen, job->audit->head.live, error));
    for (size_t i = 0; i < state->selection.count; i++)
        state->row[state->places[i]] = values[i];
    od_value seq = state->row[job->schema->count];
    if (seq.tag == OD_TEXT)
        od_number_parse(state->row[job->schema->count].bytes, &seq);
    held row = {.handle = handle,
                .seq = seq.tag == OD_INTEGER && seq.integer > 0 && seq.integer <= UINT32_MAX
                           ? (uint32_t)seq.integer
                           : 0,
                .retired = state->row[job->schema->count + 1].tag != OD_NULL};
    if (!od_hasher_key(&state->hasher, &state->binding, state->row, &unreadable))
        row.key = od_buffer_span(&state->hasher.key);
    OD_TRY(od_buffer_check(&state->hasher.key, error));
    row.hash =
        job->by_digest ? od_agenda_print(&job->agenda, row.key) : od_key_hash_of(job->agenda.head, row.key);
    return meet(state, &row, error);
}

static int by_key(const void *a, const void *b)
{
    const orphan *left = a, *right = b;
    return left->key.low != right->key.low ? OD_ORDER(left->key.low, right->key.low)
                                           : OD_ORDER(left->number, right->number);
}

static void adopt_orphans(locator *state)
{
    od_job *job = state->job;
    orphan *orphans = OD_ITEMS(&state->orphans, orphan);
    size_t count = OD_ITEM_COUNT(&state->orphans, orphan);
    od_wish *wish = NULL, *end = od_agenda_end(&job->agenda);
    od_sort(orphans, count, sizeof *orphans, 0, by_key);
    for (size_t i = 0; i < count; i++) {
        const orphan *one = &orphans[i];
        if (!i || !od_key_hash_equal(one->key, orphans[i - 1].key))
            wish = od_agenda_seek(&job->agenda, one->key, 0);
        while (wish != end && od_key_hash_equal(wish->key, one->key) && (wish->handle || !wish->put))
            wish++;
        if (wish != end && od_key_hash_equal(wish->key, one->key))
            wish->handle = one->handle;
        else if (one->covered)
            remove_row(job, one->handle, one->bytes);
        else
            job->effect.foreign++;
    }
}

static void select_column(locator *state, const od_field **fields, const od_field *field, size_t place)
{
    for (size_t i = 0; i < state->selection.count; i++)
        if (state->places[i] == (int)place)
            return;
    if (!field)
        return;
    state->places[state->selection.count] = (int)place;
    fields[state->selection.count++] = field;
}

static void select_source_column(locator *state, const od_field **fields, int column)
{
    const od_schema *schema = state->job->schema;
    if (column >= 0)
        select_column(state, fields, od_columns_find(state->job, schema, &schema->columns[column]),
                      (size_t)column);
}

static od_status start(locator *state, od_error *error)
{
    od_job *job = state->job;
    const od_definition *definition = job->definition;
    size_t width = job->schema->count;
    const od_field **fields = od_arena_alloc(&job->arena, width + 2, sizeof(void *));
    state->places = od_arena_alloc(&job->arena, width + 2, sizeof *state->places);
    state->row = od_arena_alloc(&job->arena, width + 2, sizeof *state->row);
    OD_TRY(od_binding_make(definition, job->schema, &job->arena, &state->binding, error));
    state->selection = (od_selection){.columns = fields, .visit = visit, .context = state};
    state->partition =
        job->agenda.partition ? od_schema_find(job->schema, job->agenda.partition->name, false) : -1;
    for (size_t i = 0; i < definition->key_count; i++)
        select_source_column(state, fields, state->binding.keys[i]);
    for (size_t i = 0; job->verifies && i < od_slot_count(definition); i++)
        select_source_column(state, fields, state->binding.slots[i]);
    select_source_column(state, fields, state->partition);
    if (definition->paired)
        select_column(state, fields, od_target_column(job->target, od_own_columns[OD_OWN_SEQ].name, false),
                      width);
    select_column(state, fields, od_target_column(job->target, OD_RETIRED_AT, false), width + 1);
    return od_hasher_init(&state->hasher, definition, job->agenda.head->secret, error);
}

/* Forgets what a filtered read found, unless that is every row that should be there. */
static bool is_enough(locator *state)
{
    od_job *job = state->job;
    bool enough = true;
    job->effect.foreign = 0;
    for (const od_wish *wish = od_agenda_first(&job->agenda); wish != od_agenda_end(&job->agenda); wish++)
        enough &= wish->handle || !wish->expected;
    if (enough)
        return true;
    for (od_wish *wish = od_agenda_first(&job->agenda); wish != od_agenda_end(&job->agenda); wish++)
        wish->handle = NULL;
    job->surplus.size = state->orphans.size = 0;
    state->selection.filter = NULL;
    return false;
}

od_status od_locate(od_job *job, od_error *error)
{
    od_status status;
    od_target *target = job->target;
    locator state = {.job = job};
    od_buffer among = {0};
    OD_GOTO(start(&state, error));
    /* A table without a ledger is read whole, to tell the user of rows that are not the source's. */
    if (!od_agenda_has_scope(&job->agenda) && job->standing.last_entry)
        OD_GOTO(od_filter_choose(job, &state.selection, &among, error));
    OD_GOTO(target->backend->read(target, &state.selection, error));
    if (state.selection.filter && !is_enough(&state))
        OD_GOTO(target->backend->read(target, &state.selection, error));
    adopt_orphans(&state);
    OD_GOTO(od_buffer_check(&state.orphans, error));
    OD_GOTO(od_buffer_check(&job->surplus, error));
    status = od_arena_check(&job->arena, error);
cleanup:
    od_hasher_free(&state.hasher);
    od_buffer_free(&state.orphans);
    od_buffer_free(&among);
    return status;
}

/* Reading the target's keys, to find each planned row and the rows that should not be there. */
#include "apply/plan/plan.h"
#include "apply/target/uuid.h"
#include "base/number.h"

enum { OWN_COLUMNS = 2 + OD_SPAN_COLUMNS };

/* A row without a delta_seq under `pair`. It may become any row of its key. */
typedef struct unnumbered_row {
    od_key_hash key;
    uint32_t number;
    const char *handle;
    od_span bytes;
    bool covered;
} unnumbered_row;

typedef struct locator {
    od_row_plan *plan;
    od_target *target;
    bool compare;
    od_hasher hasher;
    od_binding binding;
    od_selection selection;
    int *positions; /* for each selected column, where it goes in `row` */
    od_value *row;  /* in the plan's schema; then delta_seq, retired_at and a history table's own */
    int partition;  /* its column in `row`, or -1 */
    od_buffer unnumbered;
    size_t seen;

    /* The selected columns are those that identify a row, and then those that are only compared. */
    size_t identifying;
    od_uuid_text *uuids;   /* for each of them */
    unsigned spellings[2]; /* of the uuids in either group, in the last row that matched */
    od_arena respelt;      /* holds values of `row` */
} locator;

uint32_t od_seq_of(const od_value *value)
{
    od_value seq = *value;
    if (seq.tag == OD_TEXT)
        od_number_parse(value->bytes, &seq);
    return seq.tag == OD_INTEGER && seq.integer > 0 && seq.integer <= UINT32_MAX ? (uint32_t)seq.integer : 0;
}

od_status od_plan_compare(od_row_plan *plan, const od_planned_row *row, const od_value *values, bool *same,
                          od_error *error)
{
    od_table_reader *reader = NULL;
    OD_TRY(od_plan_read(plan, row, &reader, error));
    od_judge *judge = &reader->judge;
    const od_side *planned = &reader->change.now;
    od_side found = {.version = {.layout = judge->layouts->current}, .values = values};
    od_error unreadable; /* such a row equals none */
    *same = false;
    if (!planned->version.record.size && od_judge_describe(judge, &found, &unreadable))
        return od_buffer_check(&judge->hasher.form, error);
    /* Without a feature, the values of the reader's side are only those of its key. */
    od_side stored = {.version = planned->version,
                      .values = planned->version.record.size ? planned->values : NULL};
    OD_TRY(od_judge_compare(judge, &found, &stored, error));
    *same = !judge->differences;
    return OGRDELTA_OK;
}

/* A row of the target. */
typedef struct found_row {
    const char *handle;
    od_span key; /* no bytes if it cannot be read */
    uint32_t seq;
    bool retired;
} found_row;

static void remove_row(locator *state, const char *handle, od_span key)
{
    od_extra_row extra = {handle, od_arena_span(&state->plan->arena, key)};
    od_put(&state->plan->extra, &extra, sizeof extra);
}

/* Gives the uuids among the identifying columns, or among the others, a spelling: its lowest digit is for the
 * first of them, and the next for the rest. Returns how many such spellings there are. */
static unsigned respell(locator *state, bool identifying, unsigned spelling)
{
    unsigned count = 1;
    for (size_t i = 0; i < state->selection.count; i++) {
        const od_field *field = state->selection.columns[i];
        od_value *value = &state->row[state->positions[i]];
        od_uuid_text uuid;
        if (field->storage != OD_AS_UUID || field->is_list || (i < state->identifying) != identifying)
            continue;
        unsigned own = count == 1 ? spelling % OD_UUID_SPELLINGS : spelling / OD_UUID_SPELLINGS;
        count = count == 1 ? OD_UUID_SPELLINGS : OD_UUID_SPELLINGS * OD_UUID_SPELLINGS;
        if (value->tag == OD_TEXT && od_uuid_spell(value->bytes, own, &uuid)) {
            state->uuids[i] = uuid;
            *value = od_text(state->uuids[i].text);
        }
    }
    return count;
}

/* Where the database has only respelt a value of a type that it alone knows, takes the planned one. */
static od_status undo_respelling(locator *state, const od_planned_row *planned, od_error *error)
{
    od_database *db = state->target->db;
    for (size_t i = state->identifying; db->backend->spells && i < state->selection.count; i++) {
        const od_field *field = state->selection.columns[i];
        od_value *found = &state->row[state->positions[i]];
        od_table_reader *reader = NULL;
        bool same = false;
        if (field->storage != OD_AS_OTHER || found->tag != OD_TEXT)
            continue;
        OD_TRY(od_plan_read(state->plan, planned, &reader, error));
        od_value sent = reader->values[state->positions[i]];
        if (sent.tag == OD_NULL || sent.tag == OD_BINARY ||
            (sent.tag == OD_TEXT && od_span_equal(sent.bytes, found->bytes)))
            continue;
        OD_TRY(db->backend->spells(db, field, &sent, found->bytes, &same, error));
        if (same && (sent.tag == OD_TEXT || sent.tag == OD_LIST))
            sent.bytes = od_arena_span(&state->respelt, sent.bytes);
        if (same)
            *found = sent;
    }
    return od_arena_check(&state->respelt, error);
}

static od_status compare_in_any_spelling(locator *state, const od_planned_row *planned, bool *same,
                                         od_error *error)
{
    od_arena_reset(&state->respelt);
    OD_TRY(undo_respelling(state, planned, error));
    for (unsigned tries = 0, count = 1; !*same && tries < count; tries++) {
        unsigned spelling = state->spellings[1] ^ tries;
        count = respell(state, false, spelling);
        OD_TRY(od_plan_compare(state->plan, planned, state->row, same, error));
        if (*same)
            state->spellings[1] = spelling;
    }
    return OGRDELTA_OK;
}

static od_status is_covered(locator *state, const found_row *row, bool *covered, od_error *error)
{
    return od_plan_covers(state->plan, row->key, od_cell_at(state->row, state->partition), covered, error);
}

static od_status match_unplanned(locator *state, const found_row *row, od_error *error)
{
    od_row_plan *plan = state->plan;
    bool covered = false;
    if (row->retired)
        return OGRDELTA_OK;
    OD_TRY(is_covered(state, row, &covered, error));
    if (plan->definition->paired && !row->seq && row->key.size) {
        unnumbered_row one = {od_key_hash_of(plan->head, row->key), (uint32_t)state->seen,
                              od_arena_text(&plan->arena, row->handle), od_arena_span(&plan->arena, row->key),
                              covered};
        od_put(&state->unnumbered, &one, sizeof one);
    } else if (covered) {
        remove_row(state, od_arena_text(&plan->arena, row->handle), row->key);
    } else {
        plan->foreign++;
    }
    return OGRDELTA_OK;
}

static od_status match_duplicate(locator *state, od_planned_row *planned, const found_row *row, bool same,
                                 od_error *error)
{
    od_row_plan *plan = state->plan;
    bool covered = false;
    OD_TRY(is_covered(state, row, &covered, error));
    if (!covered && planned->live)
        return od_fail(error,
                       "%s: the table %s has two rows with the key %s. Remove one, or let `ogrdelta verify "
                       "%s -repair` do it",
                       state->target->db->label, state->target->name, od_key_show(row->key).text,
                       plan->request->policy->path);
    const char *handle = od_arena_text(&plan->arena, row->handle), *first = planned->handle;
    bool swap = same && !planned->up_to_date;
    remove_row(state, swap ? first : handle, row->key);
    planned->handle = swap ? handle : first;
    planned->up_to_date |= same;
    return OGRDELTA_OK;
}

static od_status match(locator *state, const found_row *row, od_error *error)
{
    od_row_plan *plan = state->plan;
    od_planned_row *planned = row->key.size ? od_plan_find(plan, row->key, row->seq) : NULL;
    bool same = false;
    if (!planned)
        return match_unplanned(state, row, error);
    if (state->compare && planned->live && !row->retired)
        OD_TRY(compare_in_any_spelling(state, planned, &same, error));
    if (planned->handle && row->retired)
        return OGRDELTA_OK;
    if (planned->handle && !planned->retired)
        return match_duplicate(state, planned, row, same, error);
    planned->handle = od_arena_text(&plan->arena, row->handle);
    planned->order = od_order_of(od_input_of(planned), (uint32_t)state->seen, (uint32_t)planned->order);
    planned->retired = row->retired;
    planned->up_to_date = same;
    return OGRDELTA_OK;
}

static bool is_time_of(const od_row_plan *plan, uint32_t run, const od_value *found)
{
    od_value time = od_plan_time(plan, run);
    if (time.tag == OD_NULL || found->tag != OD_DATETIME)
        return time.tag == found->tag;
    return od_moment_micros(&time.moment) == od_moment_micros(&found->moment);
}

/* Whether a version had ended when the store's first run began. */
static bool is_older(const od_row_plan *plan, const od_value *end)
{
    return end->tag == OD_DATETIME &&
           (!plan->times.size || od_moment_micros(&end->moment) <= OD_ITEMS(&plan->times, od_run_time)->time);
}

static od_planned_row *find_version(const od_row_plan *plan, const found_row *row, uint32_t run)
{
    od_key_hash key = od_key_hash_of(plan->head, row->key);
    od_planned_row *found = row->key.size ? od_plan_seek(plan, key, row->seq, run) : od_plan_end(plan);
    return found != od_plan_end(plan) && od_key_hash_equal(found->key, key) && found->seq == row->seq &&
                   found->run == run
               ? found
               : NULL;
}

/* A row of a history table is known by its key and its run. */
static od_status match_version(locator *state, const found_row *row, od_error *error)
{
    od_row_plan *plan = state->plan;
    const od_value *span = &state->row[plan->schema->count + 2], *end = &span[OD_VALID_TO];
    uint32_t run = od_seq_of(&span[OD_RUN_ID]);
    od_planned_row *planned = run ? find_version(plan, row, run) : NULL;
    bool starts = planned && is_time_of(plan, run, &span[OD_VALID_FROM]), older = is_older(plan, end);
    while (planned && !is_time_of(plan, planned->end_run, end) && planned + 1 != od_plan_end(plan) &&
           planned[1].may_go_on && planned + 1 == find_version(plan, row, planned->end_run))
        planned++;
    if (older && !(starts && is_time_of(plan, planned->end_run, end)))
        return OGRDELTA_OK; /* an earlier store may have had a run of that number */
    if (!planned && end->tag == OD_NULL)
        planned = find_version(plan, row, 0);
    if (!planned || (planned->handle && !older)) {
        if (planned && !planned->run)
            return od_fail(
                error,
                "%s: the table %s has two open versions of the key %s. Run `ogrdelta verify %s -repair`",
                state->target->db->label, state->target->name, od_key_show(row->key).text,
                plan->request->policy->path);
        if (plan->everything)
            remove_row(state, od_arena_text(&plan->arena, row->handle), row->key);
        return OGRDELTA_OK;
    }
    bool same = !state->compare && !planned->is_new;
    if (state->compare && planned->live)
        OD_TRY(compare_in_any_spelling(state, planned, &same, error));
    planned->handle = od_arena_text(&plan->arena, row->handle);
    planned->up_to_date = same && starts;
    planned->to_close = !is_time_of(plan, planned->end_run, end);
    planned->retired = !planned->live && !planned->to_close;
    return OGRDELTA_OK;
}

static od_status read_key(locator *state, found_row *row, od_error *error)
{
    od_error unreadable;
    bool readable = !od_hasher_key(&state->hasher, &state->binding, state->row, &unreadable);
    row->key = readable ? od_buffer_span(&state->hasher.key) : (od_span){0};
    return od_buffer_check(&state->hasher.key, error);
}

/* Reads the key in the spelling in which the plan knows it best: as a live row, as a deleted one, or as part
 * of its scope. */
static od_status read_known_key(locator *state, found_row *row, od_error *error)
{
    enum { COVERED = 1, DELETED, LIVE };
    od_row_plan *plan = state->plan;
    unsigned last = state->spellings[0], count = respell(state, true, last);
    for (unsigned tries = 0, best = 0; count > 1 && tries < count && best < LIVE; tries++) {
        bool covered = false;
        respell(state, true, last ^ tries);
        OD_TRY(read_key(state, row, error));
        OD_TRY(is_covered(state, row, &covered, error));
        const od_planned_row *planned =
            od_plan_find(plan, row->key, row->seq ? row->seq : plan->definition->paired);
        unsigned rank = !planned ? covered : planned->live ? LIVE : DELETED;
        if (rank > best) {
            best = rank;
            state->spellings[0] = last ^ tries;
        }
    }
    if (count > 1)
        respell(state, true, state->spellings[0]);
    return read_key(state, row, error);
}

static od_status visit(void *context, const char *handle, const od_value *values, od_error *error)
{
    locator *state = context;
    od_row_plan *plan = state->plan;
    OD_TRY(od_request_progress(plan->request, ++state->seen, plan->head->live, error));
    for (size_t i = 0; i < state->selection.count; i++) {
        od_value *value = &state->row[state->positions[i]];
        *value = values[i];
        if (od_is_moment(value))
            od_moment_round_as_gdal(&value->moment);
    }
    found_row row = {.handle = handle,
                     .seq = od_seq_of(&state->row[plan->schema->count]),
                     .retired = state->row[plan->schema->count + 1].tag != OD_NULL};
    OD_TRY(read_known_key(state, &row, error));
    return (state->target->keeps_history ? match_version : match)(state, &row, error);
}

static int by_key(const void *a, const void *b)
{
    const unnumbered_row *left = a, *right = b;
    return left->key.low != right->key.low ? OD_ORDER(left->key.low, right->key.low)
                                           : OD_ORDER(left->number, right->number);
}

static void adopt_unnumbered(locator *state)
{
    od_row_plan *plan = state->plan;
    unnumbered_row *unnumbered = OD_ITEMS(&state->unnumbered, unnumbered_row);
    size_t count = OD_ITEM_COUNT(&state->unnumbered, unnumbered_row);
    od_planned_row *planned = NULL, *end = od_plan_end(plan);
    od_sort(unnumbered, count, sizeof *unnumbered, 0, by_key);
    for (size_t i = 0; i < count; i++) {
        const unnumbered_row *one = &unnumbered[i];
        if (!i || !od_key_hash_equal(one->key, unnumbered[i - 1].key))
            planned = od_plan_seek(plan, one->key, 0, 0);
        while (planned != end && od_key_hash_equal(planned->key, one->key) &&
               (planned->handle || !planned->live))
            planned++;
        if (planned != end && od_key_hash_equal(planned->key, one->key))
            planned->handle = one->handle;
        else if (one->covered)
            remove_row(state, one->handle, one->bytes);
        else
            plan->foreign++;
    }
}

static void select_column(locator *state, const od_field **fields, const od_field *field, size_t position)
{
    for (size_t i = 0; i < state->selection.count; i++)
        if (state->positions[i] == (int)position)
            return;
    if (!field)
        return;
    state->positions[state->selection.count] = (int)position;
    fields[state->selection.count++] = field;
}

static void select_source_column(locator *state, const od_field **fields, int column)
{
    const od_schema *schema = state->plan->schema;
    if (column >= 0)
        select_column(state, fields, od_target_column_for(state->target, schema, &schema->columns[column]),
                      (size_t)column);
}

static od_status start(locator *state, od_error *error)
{
    od_row_plan *plan = state->plan;
    const od_definition *definition = plan->definition;
    size_t width = plan->schema->count;
    const od_field **fields = od_arena_alloc(&plan->arena, width + OWN_COLUMNS, sizeof(void *));
    state->positions = od_arena_alloc(&plan->arena, width + OWN_COLUMNS, sizeof *state->positions);
    state->row = od_arena_alloc(&plan->arena, width + OWN_COLUMNS, sizeof *state->row);
    state->uuids = od_arena_alloc(&plan->arena, width + OWN_COLUMNS, sizeof *state->uuids);
    OD_TRY(od_binding_make(definition, plan->schema, &plan->arena, &state->binding, error));
    state->selection = (od_selection){.columns = fields, .visit = visit, .context = state};
    state->partition = plan->partition ? od_schema_find(plan->schema, plan->partition->name, false) : -1;
    for (size_t i = 0; i < definition->key_count; i++)
        select_source_column(state, fields, state->binding.keys[i]);
    select_source_column(state, fields, state->partition);
    state->identifying = state->selection.count;
    for (size_t i = 0; state->compare && i < od_slot_count(definition); i++)
        select_source_column(state, fields, state->binding.slots[i]);

    if (definition->paired)
        select_column(state, fields, od_target_column(state->target, od_own_columns[OD_OWN_SEQ].name, false),
                      width);
    select_column(state, fields, od_target_column(state->target, OD_RETIRED_AT, false), width + 1);
    for (size_t i = 0; state->target->keeps_history && i < OD_SPAN_COLUMNS; i++)
        select_column(state, fields, od_target_column(state->target, od_span_columns[i].name, false),
                      width + 2 + i);
    return od_hasher_init(&state->hasher, definition, plan->head->secret, error);
}

static od_status read_rows(locator *state, od_error *error)
{
    od_row_plan *plan = state->plan;
    for (od_planned_row *planned = od_plan_first(plan); planned != od_plan_end(plan); planned++) {
        planned->handle = NULL;
        planned->to_close = false;
    }
    plan->foreign = plan->extra.size = state->unnumbered.size = 0;
    plan->reads_all = !state->selection.filter;
    return state->target->db->backend->read(state->target, &state->selection, error);
}

const od_planned_row *od_plan_find_lost(const od_row_plan *plan)
{
    for (const od_planned_row *planned = od_plan_first(plan); planned != od_plan_end(plan); planned++)
        if (planned->expected && !planned->handle)
            return planned;
    return NULL;
}

od_status od_plan_locate(od_row_plan *plan, od_target *target, bool compare, od_error *error)
{
    od_status status;
    locator state = {.plan = plan, .target = target, .compare = compare};
    od_buffer among = {0};
    OD_GOTO(start(&state, error));
    if (!od_plan_has_scope(plan) && !plan->reads_all)
        OD_GOTO(od_plan_choose_filter(plan, target, &state.selection, &among, error));
    OD_GOTO(read_rows(&state, error));
    if (state.selection.filter && od_plan_find_lost(plan)) {
        state.selection.filter = NULL;
        OD_GOTO(read_rows(&state, error));
    }
    adopt_unnumbered(&state);
    OD_GOTO(od_buffer_check(&state.unnumbered, error));
    OD_GOTO(od_buffer_check(&plan->extra, error));
    status = od_arena_check(&plan->arena, error);
cleanup:
    od_hasher_free(&state.hasher);
    od_buffer_free(&state.unnumbered);
    od_buffer_free(&among);
    od_arena_free(&state.respelt);
    return status;
}

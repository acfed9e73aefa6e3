/* ON DELETE CASCADE, SET NULL and the like reach rows that the delta does not touch, here called bystanders.
 * The store would not know, so no later delta would put them right. Each bystander's key and what it refers
 * to are therefore noted before the writes, and sought again afterwards. */
#include <stdlib.h>

#include "apply/write/write.h"
#include "base/record.h"

typedef struct bystander {
    uint64_t hash;
    const char *key; /* for a message; NULL once it is found again */
} bystander;

typedef struct reading {
    od_writer *writer;
    size_t key_count, count; /* the key's columns, and those and the foreign keys'. retired_at may follow */
    bool has_retired_at;
    od_buffer touched; /* the handles of the tasks, sorted */
    od_buffer record;
    size_t seen;
} reading;

static int by_text(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static od_status hash_row(reading *state, const od_value *values, uint64_t *hash, od_error *error)
{
    const od_row_plan *plan = state->writer->plan;
    state->record.size = 0;
    for (size_t i = 0; i < state->count; i++)
        od_record_put(&state->record, &values[i]);
    *hash = od_key_hash_of(plan->head, od_buffer_span(&state->record)).low;
    OD_TRY(od_request_progress(plan->request, ++state->seen, plan->head->live, error));
    return od_buffer_check(&state->record, error);
}

static od_status note_row(void *context, const char *handle, const od_value *values, od_error *error)
{
    reading *state = context;
    bystander row = {0};
    if ((state->has_retired_at && values[state->count].tag != OD_NULL) ||
        (state->touched.size && bsearch((const void *)&handle, state->touched.data,
                                        OD_ITEM_COUNT(&state->touched, char *), sizeof handle, by_text)))
        return OGRDELTA_OK;
    OD_TRY(hash_row(state, values, &row.hash, error));
    state->record.size = 0;
    for (size_t i = 0; i < state->key_count; i++)
        od_buffer_printf(&state->record, "%s%s", i ? ", " : "", od_value_show(&values[i]).text);
    row.key = od_arena_copy(&state->writer->plan->arena, od_buffer_span(&state->record));
    od_put(&state->writer->bystanders, &row, sizeof row);
    return OGRDELTA_OK;
}

/* Rows that are alike are found one for one. */
static od_status find_row(void *context, const char *handle, const od_value *values, od_error *error)
{
    reading *state = context;
    bystander *rows = OD_ITEMS(&state->writer->bystanders, bystander);
    size_t count = OD_ITEM_COUNT(&state->writer->bystanders, bystander), low = 0;
    uint64_t hash = 0;
    (void)handle;
    OD_TRY(hash_row(state, values, &hash, error));
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        bool before = rows[middle].hash < hash || (rows[middle].hash == hash && !rows[middle].key);
        low = before ? middle + 1 : low;
        high = before ? high : middle;
    }
    if (low < count && rows[low].hash == hash)
        rows[low].key = NULL;
    return OGRDELTA_OK;
}

static od_status read_rows(reading *state, od_selection selection, od_error *error)
{
    od_target *target = state->writer->target;
    const od_strings *key = &state->writer->plan->request->policy->identity;
    const od_field **fields =
        od_arena_alloc(&target->db->arena, key->count + target->foreign_key_count + 1, sizeof(void *));
    if (!fields)
        return od_no_memory(error);
    for (size_t i = 0; i < key->count; i++)
        state->count += (fields[state->count] = od_target_column(target, key->items[i], false)) != NULL;
    state->key_count = state->count;
    for (size_t i = 0; i < target->foreign_key_count; i++)
        state->count +=
            (fields[state->count] = od_target_column(target, target->foreign_keys[i].column, false)) != NULL;
    state->has_retired_at = (fields[state->count] = od_target_column(target, OD_RETIRED_AT, false)) != NULL;
    selection.columns = fields;
    selection.count = state->count + state->has_retired_at;
    selection.context = state;
    od_status status = target->db->backend->read(target, &selection, error);
    od_buffer_free(&state->record);
    return status;
}

od_status od_bystanders_note(od_writer *writer, od_error *error)
{
    reading state = {.writer = writer};
    for (size_t i = 0; i < writer->count - writer->counts[OD_DO_INSERT]; i++)
        od_put(&state.touched, (const void *)od_task_handle(writer, OD_ITEMS(&writer->tasks, od_task) + i),
               sizeof(char *));
    if (state.touched.size)
        qsort(state.touched.data, OD_ITEM_COUNT(&state.touched, char *), sizeof(char *), by_text);
    od_status status = state.touched.failed ? od_no_memory(error)
                                            : read_rows(&state, (od_selection){.visit = note_row}, error);
    od_buffer_free(&state.touched);
    OD_TRY(status);
    od_sort(writer->bystanders.data, OD_ITEM_COUNT(&writer->bystanders, bystander), sizeof(bystander), 0,
            NULL);
    OD_TRY(od_arena_check(&writer->plan->arena, error));
    return od_buffer_check(&writer->bystanders, error);
}

od_status od_bystanders_check(od_writer *writer, od_error *error)
{
    const bystander *rows = OD_ITEMS(&writer->bystanders, bystander);
    const char *example = NULL;
    size_t lost = 0;
    if (writer->bystanders.size)
        OD_TRY(read_rows(&(reading){.writer = writer}, (od_selection){.visit = find_row}, error));
    for (size_t i = 0; i < OD_ITEM_COUNT(&writer->bystanders, bystander); i++) {
        lost += rows[i].key != NULL;
        example = rows[i].key ? rows[i].key : example;
    }
    if (!example)
        return OGRDELTA_OK;
    return od_fail(
        error,
        "%s: the table %s would lose rows that this delta does not remove, or what they refer to (%s, "
        "such as key %s). A foreign key cascades to them from a row that goes or changes. Mend the "
        "delivery, or change the foreign key",
        writer->target->db->label, writer->target->name, od_grouped(lost).text, example);
}

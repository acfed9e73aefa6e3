#include "apply/plan/plan.h"

#include <stdlib.h>

void od_plan_clear(od_row_plan *plan)
{
    for (size_t i = 0; i < OD_INPUT_COUNT; i++) {
        od_table_reader_close(&plan->inputs[i].reader);
        od_table_free(plan->inputs[i].table);
    }
    od_buffer_free(&plan->rows);
    od_buffer_free(&plan->keys.items);
    od_buffer_free(&plan->partitions.items);
    od_buffer_free(&plan->scratch);
    od_cells_free(plan->cells);
    od_buffer_free(&plan->extra);
    od_buffer_free(&plan->misfits);
    od_buffer_free(&plan->times);
    od_arena_free(&plan->arena);
    *plan = (od_row_plan){.request = plan->request, .head = plan->head};
}

void od_plan_follow(od_row_plan *plan, const od_changeset *changeset)
{
    const od_layout *layout = od_current_layout(&changeset->layouts);
    plan->changeset = changeset;
    plan->definition = &layout->definition;
    plan->schema = &layout->schema;
}

static int by_hash(const void *a, const void *b)
{
    const od_key_hash *left = a, *right = b;
    return left->high != right->high ? OD_ORDER(left->high, right->high) : OD_ORDER(left->low, right->low);
}

void od_hash_set_add(od_hash_set *set, od_key_hash hash)
{
    od_put(&set->items, &hash, sizeof hash);
}

od_status od_hash_set_sort(od_hash_set *set, od_error *error)
{
    od_key_hash *items = OD_ITEMS(&set->items, od_key_hash);
    size_t count = od_hash_set_size(set), kept = 0;
    od_sort(items, count, sizeof *items, 0, by_hash);
    for (size_t i = 0; i < count; i++)
        if (!kept || !od_key_hash_equal(items[kept - 1], items[i]))
            items[kept++] = items[i];
    set->items.size = kept * sizeof *items;
    return od_buffer_check(&set->items, error);
}

static bool has_hash(const od_hash_set *set, od_key_hash hash)
{
    return od_hash_set_size(set) &&
           bsearch(&hash, set->items.data, od_hash_set_size(set), sizeof hash, by_hash);
}

od_status od_plan_set_input(od_row_plan *plan, od_input_number number, const od_changeset *changeset,
                            od_error *error)
{
    od_plan_input *input = &plan->inputs[number];
    od_table_request request = {
        .name = plan->head->layer, .changeset = changeset, .kinds = (1U << OD_KIND_COUNT) - 1};
    od_table_reader_close(&input->reader);
    od_table_free(input->table);
    input->table = NULL;
    OD_TRY(od_table_new(&request, &input->table, error));
    /* Columns that only deleted rows have are not the delivery's. */
    bool delivered = number == OD_INPUT_PENDING && !plan->request->rollback;
    input->width = delivered ? od_current_layout(&changeset->layouts)->schema.count
                             : (size_t)input->table->own[OD_OWN_KIND];
    return od_table_reader_open(input->table, &input->reader, error);
}

od_key_hash od_plan_hash_printed(od_row_plan *plan, od_span key)
{
    plan->scratch.size = 0;
    od_key_print(key, &plan->scratch);
    return od_key_hash_of(plan->head, od_buffer_span(&plan->scratch));
}

/* A partition is told from another as a key is. A value that is not of its type is in a partition apart. */
static od_status hash_partition(od_row_plan *plan, const od_value *value, od_key_hash *hash, od_error *error)
{
    od_error unreadable;
    if (!plan->cells && !(plan->cells = od_cells_new()))
        return od_no_memory(error);
    plan->scratch.size = 0;
    if (plan->partition &&
        od_key_put_value(plan->cells, &plan->partition->rule, value ? value : od_cell_at(NULL, -1),
                         &plan->scratch, &unreadable))
        plan->scratch.size = 0;
    *hash = od_key_hash_of(plan->head, od_buffer_span(&plan->scratch));
    return od_buffer_check(&plan->scratch, error);
}

bool od_plan_has_key(od_row_plan *plan, od_span key)
{
    return od_hash_set_size(&plan->keys) && has_hash(&plan->keys, od_plan_hash_printed(plan, key));
}

od_status od_plan_covers(od_row_plan *plan, od_span key, const od_value *partition, bool *covered,
                         od_error *error)
{
    od_key_hash hash;
    *covered = plan->everything || od_plan_has_key(plan, key);
    if (*covered || !od_hash_set_size(&plan->partitions))
        return od_buffer_check(&plan->scratch, error);
    OD_TRY(hash_partition(plan, partition, &hash, error));
    *covered = has_hash(&plan->partitions, hash);
    return OGRDELTA_OK;
}

/* Finds the partition column in a layout, and remembers the last. Starts as {0}. */
typedef struct finder {
    uint32_t layout;
    int column;
} finder;

static od_status partition_of(const od_row_plan *plan, od_table_reader *reader, od_side *side, finder *last,
                              const od_value **value, od_error *error)
{
    *value = NULL;
    if (!plan->partition)
        return OGRDELTA_OK;
    od_arena_reset(&reader->judge.decoder.arena);
    OD_TRY(od_decode(&reader->judge.decoder, side, error));
    if (!side->values)
        return OGRDELTA_OK;
    if (last->layout != side->version.layout) {
        const od_schema *schema = &od_layout_of(reader->judge.layouts, side->version.layout)->schema;
        *last = (finder){side->version.layout, od_schema_find(schema, plan->partition->name, false)};
    }
    *value = od_cell_at(side->values, last->column);
    return OGRDELTA_OK;
}

static od_status read_change(od_plan_input *input, size_t row, od_error *error)
{
    return od_changes_read(&input->table->of.changeset->findings.changes, &input->reader.spool,
                           input->table->refs[row], &input->reader.change, error);
}

static od_status add_partition(od_row_plan *plan, od_table_reader *reader, od_side *side, finder *last,
                               od_error *error)
{
    const od_value *value = NULL;
    od_key_hash hash;
    OD_TRY(partition_of(plan, reader, side, last, &value, error));
    OD_TRY(hash_partition(plan, value, &hash, error));
    od_hash_set_add(&plan->partitions, hash);
    return OGRDELTA_OK;
}

od_status od_plan_add_partitions(od_row_plan *plan, od_input_number number, od_error *error)
{
    od_plan_input *input = &plan->inputs[number];
    od_change *change = &input->reader.change;
    finder finders[2] = {0};
    for (size_t row = 0; input->table && row < input->table->count; row++) {
        OD_TRY(read_change(input, row, error));
        od_kind kind = change->now.version.kind;
        if (kind == OGRDELTA_UNCHANGED ||
            (number == OD_INPUT_STORED && !od_plan_has_key(plan, change->now.version.key)))
            continue;
        if (kind != OGRDELTA_DELETED)
            OD_TRY(add_partition(plan, &input->reader, &change->now, &finders[0], error));
        if (kind != OGRDELTA_INSERTED)
            OD_TRY(add_partition(plan, &input->reader, &change->before, &finders[1], error));
    }
    return od_hash_set_sort(&plan->partitions, error);
}

od_status od_plan_add_rows(od_row_plan *plan, od_input_number number, od_error *error)
{
    od_plan_input *input = &plan->inputs[number];
    od_side *now = &input->reader.change.now;
    finder last = {0};
    bool only_compared = plan->request->verifies && !plan->request->repair;
    for (size_t row = 0; input->table && row < input->table->count; row++) {
        const od_value *partition = NULL;
        OD_TRY(read_change(input, row, error));
        od_kind kind = now->version.kind;
        bool wanted = number != OD_INPUT_STORED && kind != OGRDELTA_UNCHANGED;
        if (!wanted && od_hash_set_size(&plan->partitions))
            OD_TRY(partition_of(plan, &input->reader, now, &last, &partition, error));
        if (!wanted && (number != OD_INPUT_STORED || now->version.record.size || only_compared))
            OD_TRY(od_plan_covers(plan, now->version.key, partition, &wanted, error));
        if (wanted && kind != OGRDELTA_DELETED && !now->version.record.size && !only_compared)
            return od_fail(
                error,
                "the store %s holds only hashes of the rows to put back (store.keep: hashes). Run "
                "`ogrdelta rollback` without -target, then `ogrdelta apply` with the right delivery",
                plan->request->store_path);
        od_planned_row planned = {.key = od_key_hash_of(plan->head, now->version.key),
                                  .seq = now->version.seq,
                                  .order = od_order_of(number, 0, (uint32_t)row),
                                  .live = kind != OGRDELTA_DELETED,
                                  .unchanged = kind == OGRDELTA_UNCHANGED,
                                  .expected = kind != OGRDELTA_INSERTED};
        if (wanted)
            od_put(&plan->rows, &planned, sizeof planned);
    }
    return od_buffer_check(&plan->rows, error);
}

static int by_row(const void *a, const void *b)
{
    const od_planned_row *left = a, *right = b;
    int order = by_hash(&left->key, &right->key);
    return order                     ? order
           : left->seq != right->seq ? OD_ORDER(left->seq, right->seq)
           : left->run != right->run ? OD_ORDER(left->run, right->run)
                                     : OD_ORDER(left->order, right->order);
}

od_status od_plan_sort(od_row_plan *plan, od_error *error)
{
    od_planned_row *rows = od_plan_first(plan);
    size_t count = od_plan_size(plan), kept = 0;
    od_sort(rows, count, sizeof *rows, 0, by_row);
    for (size_t i = 0; i < count; i++) {
        od_planned_row planned = rows[i];
        if (kept && od_key_hash_equal(rows[kept - 1].key, planned.key) && rows[kept - 1].seq == planned.seq &&
            rows[kept - 1].run == planned.run && od_input_of(&rows[kept - 1]) != od_input_of(&planned)) {
            /* The target gets the stored version of an unchanged row, from which later runs measure. */
            if (planned.unchanged)
                continue;
            planned.expected = rows[--kept].expected;
        }
        rows[kept++] = planned;
    }
    plan->rows.size = kept * sizeof *rows;
    return od_buffer_check(&plan->rows, error);
}

void od_plan_sort_by_input(od_row_plan *plan)
{
    od_sort(od_plan_first(plan), od_plan_size(plan), sizeof(od_planned_row), offsetof(od_planned_row, order),
            NULL);
}

od_planned_row *od_plan_seek(const od_row_plan *plan, od_key_hash key, uint32_t seq, uint32_t run)
{
    od_planned_row *first = od_plan_first(plan), sought = {.key = key, .seq = seq, .run = run};
    for (size_t count = od_plan_size(plan); count;) {
        size_t half = count / 2;
        bool before = by_row(&first[half], &sought) < 0;
        first += before ? half + 1 : 0;
        count = before ? count - half - 1 : half;
    }
    return first;
}

od_planned_row *od_plan_find(const od_row_plan *plan, od_span key, uint32_t seq)
{
    od_key_hash hash = od_key_hash_of(plan->head, key);
    od_planned_row *row = od_plan_seek(plan, hash, seq, 0);
    return row != od_plan_end(plan) && od_key_hash_equal(row->key, hash) && row->seq == seq ? row : NULL;
}

od_status od_plan_read(od_row_plan *plan, const od_planned_row *planned, od_table_reader **reader,
                       od_error *error)
{
    *reader = &plan->inputs[od_input_of(planned)].reader;
    return od_table_read(*reader, (uint32_t)planned->order, error);
}

od_status od_plan_key(od_row_plan *plan, const od_planned_row *planned, od_span *key, od_error *error)
{
    od_plan_input *input = &plan->inputs[od_input_of(planned)];
    OD_TRY(read_change(input, (uint32_t)planned->order, error));
    *key = input->reader.change.now.version.key;
    return OGRDELTA_OK;
}

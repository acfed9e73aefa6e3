/* Writing all tables, in an order that their constraints allow:
 *
 *   1. removals, children first, so that a row can take over a unique value from one that goes
 *   2. updates and then inserts, parents first
 *   3. the deletes of those parents that a child may have moved away from, children first
 *
 * A row that conflicts with another all the same, as in a cycle, waits until the others are written. */
#include "apply/write/write.h"

typedef struct tables {
    od_database *db;
    od_writer *writers;
    od_writer **order; /* parents first */
    size_t count;
    const od_writer **culprit;
} tables;

typedef od_status step(const tables *all, od_writer *writer, od_error *error);

static od_status blame(const tables *all, const od_writer *writer, od_status status)
{
    if (status != OGRDELTA_OK)
        *all->culprit = writer;
    return status;
}

static od_status parents_first(const tables *all, step *take, od_error *error)
{
    for (size_t i = 0; i < all->count; i++)
        OD_TRY(blame(all, all->order[i], take(all, all->order[i], error)));
    return OGRDELTA_OK;
}

static od_status children_first(const tables *all, step *take, od_error *error)
{
    for (size_t i = all->count; i-- > 0;)
        OD_TRY(blame(all, all->order[i], take(all, all->order[i], error)));
    return OGRDELTA_OK;
}

static od_writer *parent_of(const tables *all, const od_writer *child, size_t key)
{
    const od_target *parent = child->target->foreign_keys[key].parent;
    return parent ? &all->writers[parent - all->db->targets] : NULL;
}

// NOLINTNEXTLINE(misc-no-recursion): it meets each table once
static void put_in_order(tables *all, od_writer *writer)
{
    if (!writer || writer->is_ordered)
        return;
    writer->is_ordered = true;
    for (size_t i = 0; i < writer->target->foreign_key_count; i++)
        put_in_order(all, parent_of(all, writer, i));
    all->order[all->count++] = writer;
}

// NOLINTNEXTLINE(misc-no-recursion): it meets each table once
static void delay_deletes_of_parents(const tables *all, const od_writer *child)
{
    for (size_t i = 0; i < child->target->foreign_key_count; i++) {
        od_writer *parent = parent_of(all, child, i);
        if (parent && !parent->deletes_last) {
            parent->deletes_last = true;
            delay_deletes_of_parents(all, parent);
        }
    }
}

static bool has_misfits(const tables *all)
{
    for (size_t i = 0; i < all->count; i++)
        if (od_plan_misfit_count(all->writers[i].plan))
            return true;
    return false;
}

static od_status add_indexes(od_target_row *row, od_error *error)
{
    od_row_plan *plan = row->plan;
    const int *keys = od_current_layout(&plan->changeset->layouts)->binding.keys;
    size_t count = 0;
    for (size_t i = 0; i < plan->definition->key_count; i++)
        if (keys[i] >= 0)
            row->fields[count++] =
                od_target_column_for(row->target, plan->schema, &plan->schema->columns[keys[i]]);
    if (plan->definition->paired)
        row->fields[count++] = od_target_column(row->target, od_own_columns[OD_OWN_SEQ].name, false);
    return row->target->db->backend->add_indexes(row->target, row->fields, count, error);
}

static bool is_changed(const od_writer *writer)
{
    const od_apply_outcome *outcome = writer->outcome;
    return writer->target->db->writable &&
           (writer->count || outcome->made_table || outcome->added_columns.count);
}

/* PostgreSQL alters no table that has checks waiting, so all tables get their columns before any gets rows.
 */
static od_status prepare(const tables *all, od_writer *writer, od_error *error)
{
    od_row_plan *plan = writer->plan;
    if (writer->is_idle)
        return OGRDELTA_OK;
    writer->row = (od_target_row){.plan = plan,
                                  .target = writer->target,
                                  .caster = {.backend = all->db->backend, .cells = od_cells_new()}};
    if (!writer->row.caster.cells)
        return od_no_memory(error);
    od_plan_sort_by_input(plan);
    OD_TRY(od_target_row_init(&writer->row, error));
    OD_TRY(od_columns_widen(&writer->row, writer->outcome, error));
    OD_TRY(od_columns_provide(plan, writer->target, &writer->row.caster, writer->outcome, error));
    /* A first run records every column of each row, so the table must have them all. */
    if (plan->request->repair && !od_head_has_runs(plan->head))
        OD_TRY(od_compare_all_columns(&writer->row, error));
    OD_TRY(od_writer_list(writer, error));
    if (writer->counts[OD_DO_UPDATE])
        delay_deletes_of_parents(all, writer);
    if (!is_changed(writer))
        return OGRDELTA_OK;
    all->db->changed = true;
    /* A new table gets its indexes once it is filled, unless a foreign key has been waiting for it. */
    if (writer->outcome->made_table)
        return writer->target->referenced.count ? add_indexes(&writer->row, error) : OGRDELTA_OK;
    return all->db->backend->expect_many && od_plan_is_most(plan, writer->count)
               ? all->db->backend->expect_many(writer->target, error)
               : OGRDELTA_OK;
}

static od_status count_rows(const od_target *target, uint64_t *count, od_error *error)
{
    od_answer found;
    OD_TRY(OD_ASK(target->db, &found, error,
                  od_arena_printf(&target->db->arena, "SELECT count(*) FROM %s", target->sql), NULL));
    *count = (uint64_t)od_answer_integer(&found, 0, 0);
    return OGRDELTA_OK;
}

/* Only a trigger or a cascade can take a row that was not written to, but it can do so in any table. */
static od_status take_stock(const tables *all, od_writer *writer, od_error *error)
{
    bool triggers = false, alters = false;
    for (const od_writer *other = all->writers; other < all->writers + all->count; other++) {
        triggers |= other->count && other->target->has_triggers;
        alters |= other->count > other->counts[OD_DO_INSERT];
    }
    if (!all->db->writable || !writer->target->exists)
        return OGRDELTA_OK;
    if (alters && writer->target->cascades)
        return od_bystanders_note(writer, error);
    writer->is_counted = triggers;
    return triggers ? count_rows(writer->target, &writer->rows_before, error) : OGRDELTA_OK;
}

static od_status remove_first(const tables *all, od_writer *writer, od_error *error)
{
    (void)all;
    if (!writer->deletes_last)
        OD_TRY(od_writer_write(writer, OD_DO_DELETE, true, error));
    return od_writer_write(writer, OD_DO_RETIRE, true, error);
}

static od_status remove_last(const tables *all, od_writer *writer, od_error *error)
{
    (void)all;
    if (!writer->deletes_last)
        return OGRDELTA_OK;
    writer->deletes_last = false;
    return od_writer_write(writer, OD_DO_DELETE, true, error);
}

/* Whether a write that is still to come could let an insert pass that fails now. */
static bool inserts_may_wait(const tables *all, const od_writer *writer)
{
    bool may = writer->put_off.size || (writer->deletes_last && writer->counts[OD_DO_DELETE]);
    for (size_t i = 0; i < writer->target->foreign_key_count; i++) {
        const od_writer *parent = parent_of(all, writer, i);
        may |= parent && (!parent->is_filled || parent->put_off.size);
    }
    return may;
}

static od_status fill(const tables *all, od_writer *writer, od_error *error)
{
    bool progress = false;
    OD_TRY(od_writer_write(writer, OD_DO_UPDATE, true, error));
    if (has_misfits(all)) /* nothing will be committed, so only the other misfits matter */
        return od_writer_write(writer, OD_DO_INSERT, true, error);
    OD_TRY(od_writer_retry(writer, &progress, error));
    OD_TRY(od_writer_break_cycles(writer, &progress, error));
    OD_TRY(od_writer_write(writer, OD_DO_INSERT, inserts_may_wait(all, writer), error));
    writer->is_filled = true;
    return writer->counts[OD_DO_INSERT] ? od_writer_retry(writer, &progress, error) : OGRDELTA_OK;
}

typedef od_status retrier(od_writer *writer, bool *progress, od_error *error);

static od_status retry_all(const tables *all, retrier *retry, od_error *error)
{
    for (bool progress = true; progress;) {
        progress = false;
        for (size_t i = 0; i < all->count; i++)
            OD_TRY(blame(all, all->order[i], retry(all->order[i], &progress, error)));
    }
    return OGRDELTA_OK;
}

static od_status check_misfits(const tables *all, od_writer *writer, od_error *error)
{
    (void)all;
    return od_misfits_check(writer->plan, error);
}

static od_status check_none_waits(const tables *all, od_writer *writer, od_error *error)
{
    bool progress = false;
    (void)all;
    OD_TRY(od_writer_retry(writer, &progress, error));
    return writer->put_off.size ? OGRDELTA_FAILED : OGRDELTA_OK;
}

static od_status settle(const tables *all, od_error *error)
{
    OD_TRY(parents_first(all, check_misfits, error));
    OD_TRY(retry_all(all, od_writer_retry, error));
    return retry_all(all, od_writer_break_cycles, error);
}

static od_status write_rows(const tables *all, od_error *error)
{
    OD_TRY(children_first(all, remove_first, error));
    OD_TRY(parents_first(all, fill, error));
    OD_TRY(settle(all, error));
    OD_TRY(children_first(all, remove_last, error));
    OD_TRY(settle(all, error));
    OD_TRY(parents_first(all, check_misfits, error));
    return parents_first(all, check_none_waits, error);
}

static od_status finish(const tables *all, od_writer *writer, od_error *error)
{
    od_target *target = writer->target;
    if (!is_changed(writer))
        return OGRDELTA_OK;
    if (writer->outcome->made_table && !target->referenced.count)
        OD_TRY(add_indexes(&writer->row, error));
    if (!all->db->rehearses) /* no rollback moves a sequence back */
        OD_TRY(all->db->backend->finish(target, error));
    if (target->warning)
        OD_WARN(writer->outcome, "%s", target->warning);
    return OGRDELTA_OK;
}

static od_status prove(const tables *all, od_writer *writer, od_error *error)
{
    const od_apply_outcome *outcome = writer->outcome;
    uint64_t rows = 0, expected = writer->rows_before + outcome->inserted - outcome->deleted;
    /* A table that was just made has our own types and no triggers. */
    if (is_changed(writer) && (!outcome->made_table || all->db->recodes_geometry))
        OD_TRY(od_prove_written(&writer->row, writer->outcome, error));
    OD_TRY(od_bystanders_check(writer, error));
    if (!writer->is_counted)
        return OGRDELTA_OK;
    OD_TRY(count_rows(writer->target, &rows, error));
    if (rows >= expected)
        return OGRDELTA_OK;
    return od_fail(
        error,
        "%s: the table %s would lose rows that this delta does not remove (%s). Change the trigger, "
        "rule or constraint that deletes them",
        all->db->label, writer->target->name, od_grouped(expected - rows).text);
}

static od_status check_constraints(od_database *db, od_error *error)
{
    db->rejection = OD_NOT_REJECTED;
    od_status status = db->changed ? db->backend->check_constraints(db, error) : OGRDELTA_OK;
    if (status == OGRDELTA_OK || db->rejection != OD_REJECTED_REFERENCE)
        return status;
    size_t size = strlen(error->message);
    return od_fail(error, "%.*s. Mend the delivery, or change the foreign key",
                   (int)(size - (error->message[size - 1] == '.')), error->message);
}

od_status od_write_tables(od_writer *writers, const od_writer **culprit, od_error *error)
{
    od_status status;
    od_database *db = writers->target->db;
    tables all = {db, writers, od_arena_alloc(&db->arena, db->target_count, sizeof(void *)), 0, culprit};
    if (!all.order)
        return od_no_memory(error);
    for (size_t i = 0; i < db->target_count; i++)
        put_in_order(&all, &writers[i]);
    OD_GOTO(parents_first(&all, prepare, error));
    OD_GOTO(parents_first(&all, take_stock, error));
    OD_GOTO(write_rows(&all, error));
    OD_GOTO(check_constraints(db, error));
    OD_GOTO(parents_first(&all, finish, error));
    OD_GOTO(parents_first(&all, prove, error));
    status = parents_first(&all, check_misfits, error);
cleanup:
    for (od_writer *writer = writers; writer < writers + db->target_count; writer++) {
        od_caster_free(&writer->row.caster);
        od_buffer_free(&writer->put_off);
        od_buffer_free(&writer->tasks);
        od_buffer_free(&writer->bystanders);
    }
    return status;
}

/* The plan of a history table. Its rows are versions: a key has one for each run that wrote it,
 * which the key's next change closes. As in HISTORY=YES, a rehash that kept every byte of a row is no change.
 */
#include <stdlib.h>

#include "apply/plan/plan.h"
#include "diff/replay.h"

static int by_run(const void *run, const void *item)
{
    return OD_ORDER(*(const uint32_t *)run, ((const od_run_time *)item)->run);
}

od_value od_plan_time(const od_row_plan *plan, uint32_t run)
{
    const od_run_time *found =
        bsearch(&run, plan->times.data, OD_ITEM_COUNT(&plan->times, od_run_time), sizeof *found, by_run);
    return found ? od_time(found->time) : od_text(NULL);
}

od_status od_plan_add_versions(od_row_plan *plan, od_input_number number, int64_t held, int64_t last,
                               od_error *error)
{
    const ogrdelta_table *table = plan->inputs[number].table;
    const od_change *change = &plan->inputs[number].reader.change;
    for (size_t row = 0; table && row < table->count; row++) {
        od_planned_row planned = {.order = od_order_of(number, 0, (uint32_t)row)};
        od_span key;
        OD_TRY(od_plan_key(plan, &planned, &key, error));
        int64_t run = number == OD_INPUT_PENDING ? last : change->run;
        if (run > last || change->now.version.kind == OGRDELTA_UNCHANGED ||
            (change->now.version.record.size &&
             od_change_only_rehashes(&table->of.changeset->layouts, change)))
            continue;
        planned.key = od_key_hash_of(plan->head, key);
        planned.seq = change->now.version.seq;
        planned.run = (uint32_t)run;
        planned.live = change->now.version.record.size > 0;
        planned.is_new = run > held || od_plan_has_key(plan, key);
        planned.may_go_on = change->now.version.kind == OGRDELTA_REHASHED &&
                            !change->before.version.record.size && run <= held;
        od_put(&plan->rows, &planned, sizeof planned);
    }
    OD_TRY(od_buffer_check(&plan->scratch, error));
    return od_buffer_check(&plan->rows, error);
}

od_status od_plan_link_versions(od_row_plan *plan, od_error *error)
{
    OD_TRY(od_plan_sort(plan, error));
    od_buffer changes = plan->rows;
    const od_planned_row *items = OD_ITEMS(&changes, od_planned_row);
    plan->rows = (od_buffer){0};
    for (size_t i = 0; i < OD_ITEM_COUNT(&changes, od_planned_row) && !plan->rows.failed; i++) {
        od_planned_row row = items[i];
        od_kind kind = od_ref_kind(plan->inputs[od_input_of(&row)].table->refs[(uint32_t)row.order]);
        bool follows = i && od_key_hash_equal(items[i - 1].key, row.key) && items[i - 1].seq == row.seq;
        od_planned_row *last = follows && od_plan_size(plan) ? od_plan_end(plan) - 1 : NULL;
        if (last && !last->end_run)
            last->end_run = row.run;
        od_planned_row open = {.key = row.key,
                               .seq = row.seq,
                               .order = row.order,
                               .end_run = row.run,
                               .expected = kind != OGRDELTA_INSERTED};
        if (!follows && !plan->everything)
            od_put(&plan->rows, &open, sizeof open);
        if (kind != OGRDELTA_DELETED)
            od_put(&plan->rows, &row, sizeof row);
    }
    od_buffer_free(&changes);
    return od_buffer_check(&plan->rows, error);
}

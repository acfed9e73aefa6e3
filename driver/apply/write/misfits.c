/* The rows that the target cannot take. One does not stop the others from being tried, so that a single run
 * finds them all. */
#include "apply/write/write.h"
#include "diff/key_faults.h"

od_status od_misfit_add(od_row_plan *plan, od_planned_row *row, const char *reason, od_error *error)
{
    od_misfit misfit = {.seq = row->seq,
                        .is_delivered = od_input_of(row) == OD_INPUT_PENDING && !row->unchanged &&
                                        !plan->request->rollback && !plan->request->verifies,
                        .reason = od_arena_text(&plan->arena, reason),
                        .message = od_arena_text(&plan->arena, error->message)};
    OD_TRY(od_plan_key(plan, row, &misfit.key, error));
    misfit.key = od_arena_span(&plan->arena, misfit.key);
    od_put(&plan->misfits, &misfit, sizeof misfit);
    row->is_misfit = true;
    OD_TRY(od_arena_check(&plan->arena, error));
    OD_TRY(od_buffer_check(&plan->misfits, error));
    return od_plan_misfit_count(plan) > 100 ? od_misfits_check(plan, error) : OGRDELTA_OK;
}

od_status od_misfits_check(od_row_plan *plan, od_error *error)
{
    enum { ROOM = sizeof error->message - 600 };
    const od_misfit *misfits = OD_ITEMS(&plan->misfits, od_misfit);
    size_t count = od_plan_misfit_count(plan), shown = 1;
    if (count < 2)
        return count ? od_fail(error, "%s", misfits->message) : OGRDELTA_OK;
    bool stopped = count > 100;
    od_buffer text = {0};
    od_buffer_printf(&text, "%s. %s%s rows do not fit. The others:", misfits->message,
                     stopped ? "At least " : "In all, ", od_grouped(count).text);
    for (; shown < count && text.size < ROOM; shown++)
        od_buffer_printf(&text, "\n  key %s: %.200s", od_key_show(misfits[shown].key).text,
                         misfits[shown].reason);
    if (shown < count)
        od_buffer_printf(&text, "\n  and %s more", od_grouped(count - shown).text);
    return od_fail(error, "%s", (const char *)od_arena_take(&plan->arena, &text).data);
}

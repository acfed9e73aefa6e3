/* The rows that the target cannot take. One does not stop the others from being tried, so that a single run
 * finds them all. */
#include <cpl_string.h>

#include "apply/write/write.h"
#include "base/encoding.h"

static bool too_many(const od_row_plan *plan)
{
    return od_plan_misfit_count(plan) > (uint64_t)plan->request->policy->bad_rows.at_most;
}

od_status od_misfit_add(od_row_plan *plan, od_planned_row *row, const char *reason, od_error *error)
{
    od_span key;
    const char *message = od_arena_text(&plan->arena, error->message);
    OD_TRY(od_plan_key(plan, row, &key, error));
    od_misfit misfit = {.change = (uint32_t)row->order,
                        .is_delivered = od_input_of(row) == OD_INPUT_PENDING && !row->unchanged &&
                                        !plan->request->rollback && !plan->request->verifies,
                        .reason = od_arena_printf(&plan->arena, "key %s: %s", od_key_show(key).text, reason),
                        .message = message};
    od_put(&plan->misfits, &misfit, sizeof misfit);
    row->is_misfit = true;
    OD_TRY(od_arena_check(&plan->arena, error));
    OD_TRY(od_buffer_check(&plan->misfits, error));
    return too_many(plan) ? od_misfits_check(plan, error) : OGRDELTA_OK;
}

od_status od_misfits_check(od_row_plan *plan, od_error *error)
{
    enum { MOST_SHOWN = 10, ROOM = sizeof error->message - 600 };
    const od_misfit *misfits = OD_ITEMS(&plan->misfits, od_misfit);
    size_t count = od_plan_misfit_count(plan), shown = 1;
    if (count < 2)
        return count ? od_fail(error, "%s", misfits->message) : OGRDELTA_OK;

    od_buffer text = {0};
    od_buffer_printf(&text, "%s. %s%s rows do not fit. The others:", misfits->message,
                     too_many(plan) ? "At least " : "In all, ", od_grouped(count).text);
    for (; shown < count && shown < MOST_SHOWN && text.size < ROOM; shown++)
        od_buffer_printf(&text, "\n  %.*s",
                         (int)od_utf8_prefix((od_span){(const uint8_t *)misfits[shown].reason,
                                                       CPLStrnlen(misfits[shown].reason, 500)}),
                         misfits[shown].reason);
    if (shown < count)
        od_buffer_printf(&text, "\n  and %s more", od_grouped(count - shown).text);
    return od_fail(error, "%s", (const char *)od_arena_take(&plan->arena, &text).data);
}

/* Rows that are held back: which ones HOLD selects, what is said of them, and how they come up again. */
#include <cpl_string.h>

#include "base/ascii.h"
#include "base/encoding.h"
#include "base/gdal_errors.h"
#include "base/where.h"
#include "table/table.h"
#include "tracker/builder.h"

typedef struct selection {
    ogrdelta_cursor *cursor;
    od_where *where;
    const char *reason;
} selection;

static od_status is_selected(void *context, size_t row, od_change *change, const char **reason,
                             od_error *error)
{
    (void)change;
    const selection *by = context;
    OGRFeatureH feature = NULL;
    OD_TRY(ogrdelta_cursor_read(by->cursor, (int64_t)row, &feature, error));
    *reason = od_where_holds(by->where, feature) ? by->reason : NULL;
    OGR_F_Destroy(feature);
    return OGRDELTA_OK;
}

static od_status select_rows(od_changeset *changeset, ogrdelta_cursor *cursor, const char *expression,
                             od_error *error)
{
    size_t shown = od_utf8_prefix((od_span){(const uint8_t *)expression, CPLStrnlen(expression, 200)});
    selection by = {cursor, od_where_new(ogrdelta_cursor_definition(cursor), expression),
                    od_arena_printf(&changeset->arena, "HOLD=%.*s%s", (int)shown, expression,
                                    expression[shown] ? "…" : "")};
    if (!by.where)
        return od_fail_as(error, OGRDELTA_USAGE, "%s is no condition in OGR SQL on the delta's fields: %s",
                          by.reason, CPLGetLastErrorMsg());
    OGRFeatureDefnH fields = ogrdelta_cursor_definition(cursor);
    int shift = OGR_FD_GetFieldIndex(fields, od_own_columns[OD_OWN_SHIFT].name); /* it is slow to measure */
    if (shift >= 0 && !od_find_any_case(expression, od_own_columns[OD_OWN_SHIFT].name))
        OGR_Fld_SetIgnored(OGR_FD_GetFieldDefn(fields, shift), true);
    od_status status = od_findings_hold(&changeset->findings, is_selected, &by, error);
    od_where_free(by.where);
    return status ? status : od_arena_check(&changeset->arena, error);
}

static od_status hold_where(od_changeset *changeset, const char *expression, od_error *error)
{
    od_status status;
    od_gdal_errors catcher;
    ogrdelta_table *table = NULL;
    ogrdelta_cursor *cursor = NULL;

    od_gdal_errors_begin(&catcher, NULL, "HOLD");
    OD_GOTO(od_table_new(
        &(od_table_request){
            .name = "delta", .view = OD_VIEW_DELTA, .changeset = changeset, .kinds = ~0U, .detail = true},
        &table, error));
    OD_GOTO(ogrdelta_cursor_open(table, &cursor, error));
    status = select_rows(changeset, cursor, expression, error);
cleanup:
    ogrdelta_cursor_close(cursor);
    od_table_free(table);
    return od_gdal_errors_end(&catcher, status, error);
}

/* The condition behind "layer:", or NULL if `hold` does not begin so. */
static const char *condition_for(const od_policy *policy, const char *hold, od_arena *arena)
{
    for (const char *colon = strchr(hold, ':'); colon; colon = strchr(colon + 1, ':')) {
        if ((size_t)(colon - hold) > 4 * strlen(policy->layer) + 8)
            break;
        if (od_name_equal(od_arena_printf(arena, "%.*s", (int)(colon - hold), hold), policy->layer))
            return colon + 1 + strspn(colon + 1, " ");
    }
    return NULL;
}

od_status od_hold_selected(const od_policy *policy, od_changeset *changeset, const od_strings *holds,
                           od_error *error)
{
    od_arena *arena = &changeset->arena;
    const char *all = NULL;
    bool for_any_layer = false;
    for (size_t i = 0; i < holds->count; i++) {
        const char *own = condition_for(policy, holds->items[i], arena);
        bool is_named = own;
        for (size_t j = 0; policy->dataset && !is_named && j < policy->dataset->layer_count; j++)
            is_named = condition_for(policy->dataset->layers[j], holds->items[i], arena);
        for_any_layer |= !is_named;
        own = is_named ? own : holds->items[i];
        if (own)
            all = all ? od_arena_printf(arena, "(%s) OR (%s)", all, own) : own;
    }
    OD_TRY(od_arena_check(arena, error));
    od_status status = all ? hold_where(changeset, all, error) : OGRDELTA_OK;
    if (status == OGRDELTA_USAGE && policy->dataset && for_any_layer)
        return od_fail_as(error, status, "%s. To hold rows of one layer, begin with its name and a colon",
                          error ? error->message : "");
    return status;
}

/* The reasons of the first held rows, a line each, leaving out those that repeat the one before. */
static od_status list_reasons(const od_findings *findings, size_t most, od_buffer *out, od_error *error)
{
    enum { ROOM = 3000 };
    od_status status = OGRDELTA_OK;
    od_spool_reader reader = {0};
    size_t row = 0, count = od_findings_held(findings);
    for (size_t last = 0, lines = 0; row < count; row++) {
        od_change change;
        OD_GOTO(od_changes_read(&findings->changes, &reader, OD_ITEMS(&findings->held, uint64_t)[row],
                                &change, error));
        if (last && !out->failed &&
            od_span_equal(change.reason, (od_span){out->data + last, out->size - last}))
            continue;
        if (lines++ == most || (last && out->size + change.reason.size > ROOM))
            break;
        od_put_text(out, "\n  ");
        last = out->size;
        od_put(out, change.reason.data, change.reason.size);
    }
    if (row < count)
        od_buffer_printf(out, "\n  and %s more", od_grouped(count - row).text);
cleanup:
    od_buffer_free(&reader.window);
    return status;
}

static od_status tell(const od_policy *policy, od_changeset *changeset, bool is_series, od_error *error)
{
    const od_findings *findings = &changeset->findings;
    size_t held = od_findings_held(findings);
    bool refused = findings->bad_rows > (uint64_t)(policy->bad_rows.hold ? policy->bad_rows.at_most : 0);
    od_buffer text = {0};
    if (refused && policy->bad_rows.hold)
        od_buffer_printf(
            &text, "%s bad rows are more than bad_rows.at_most, which is %s (%s). Mend them, or raise it:",
            od_grouped(findings->bad_rows).text, od_grouped((uint64_t)policy->bad_rows.at_most).text,
            od_policy_location(policy, "bad_rows.at_most").text);
    else if (refused)
        od_buffer_printf(
            &text, "the delivery has %s bad row%s. Mend the delivery, or add `bad_rows: hold` to the policy:",
            od_grouped(findings->bad_rows).text, findings->bad_rows == 1 ? "" : "s");
    else
        od_buffer_printf(&text, "%s row%s held back, in the layer delta_held%s%s:", od_grouped(held).text,
                         held == 1 ? " is" : "s are", policy->dataset ? "_" : "",
                         policy->dataset ? policy->layer : "");
    od_status status = list_reasons(findings, refused ? 20 : 5, &text, error);
    if (findings->lookalikes.size)
        od_buffer_printf(&text, "\n  Not deleted, as a bad row is like them: %.*s",
                         (int)findings->lookalikes.size, findings->lookalikes.data);
    if (!refused && !policy->source.complete && !is_series)
        od_put_text(&text,
                    "\n  The source is a batch, so a held row comes up again only if it is delivered again");
    const char *said = (const char *)od_arena_take(&changeset->arena, &text).data;
    if (refused)
        changeset->refusal = said;
    else
        od_strings_add(&changeset->warnings, &changeset->arena, said);
    return status;
}

od_status od_hold_conclude(const od_tracker *tracker, od_changeset *changeset, od_commit *commit,
                           od_error *error)
{
    od_arena *arena = &changeset->arena;
    od_state state;
    od_buffer bytes = {0};
    if (!od_findings_held(&changeset->findings))
        return OGRDELTA_OK;
    if (!od_state_get(commit->state, arena, &state))
        return od_no_memory(error);
    state.holds_rows = true;
    state.input_digest = NULL;
    state.read_as_gdal = tracker->state && tracker->state->read_as_gdal;
    od_state_put(&bytes, &state);
    commit->state = od_arena_take(arena, &bytes);
    commit->taken_notes = od_series_retake(&commit->taken_notes, arena);
    OD_TRY(tell(tracker->policy, changeset, commit->taken_notes.count > 0, error));
    return od_arena_check(arena, error);
}

static od_status has_reason(void *context, size_t row, od_change *change, const char **reason,
                            od_error *error)
{
    (void)change, (void)error;
    *reason = ((const char *const *)context)[row];
    return OGRDELTA_OK;
}

od_status od_tracker_hold(const od_tracker *tracker, od_changeset *changeset, const char *const *reasons,
                          od_error *error)
{
    od_findings *findings = &changeset->findings;
    od_commit commit = *changeset->commit;
    size_t held = od_findings_held(findings);
    OD_TRY(od_findings_hold(findings, has_reason, (void *)reasons, error));
    findings->bad_rows += od_findings_held(findings) - held;
    /* The last warning is of the rows that were held before, and this one will be of them all. */
    if (held && changeset->warnings.count)
        changeset->warnings.items[--changeset->warnings.count] = NULL;
    OD_TRY(od_hold_conclude(tracker, changeset, &commit, error));
    return od_changeset_prepare(tracker, changeset, commit, error);
}

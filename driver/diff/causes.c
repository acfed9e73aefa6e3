#include "diff/causes.h"

#include <math.h>
#include <stdlib.h>

#include "base/number.h"
#include "diff/judge.h"

static const char *forgiving_rule(od_judge *judge, od_rule rule, const od_value *a, const od_value *b)
{
    static const char *empty[] = {"", NULL};
    struct {
        const char *text;
        od_rule rule;
    } trials[] = {{"trim: true", rule},
                  {"ignore_case: true", rule},
                  {"null_values: [\"\"]", rule},
                  {"type: number", rule},
                  {"type: datetime", rule}};
    trials[0].rule.trim = true;
    trials[1].rule.ignore_case = true;
    trials[2].rule.null_values = (od_strings){empty, 1, 2};
    trials[3].rule.type = OD_TYPE_NUMBER;
    trials[4].rule.type = OD_TYPE_DATETIME;
    for (size_t i = 0; i < OD_COUNT(trials); i++) {
        od_error ignored;
        bool match = false;
        if (!od_cells_match(judge->hasher.cells, &trials[i].rule, a, b, &match, &ignored) && match)
            return trials[i].text;
    }
    return NULL;
}

static const char *forgiving_ignore(od_judge *judge, od_grid grid, od_span a, od_span b)
{
    static const struct {
        unsigned bits;
        const char *words;
    } trials[] = {{OD_IGNORE_Z, "z"},
                  {OD_IGNORE_M, "m"},
                  {OD_IGNORE_Z | OD_IGNORE_M, "z, m"},
                  {OD_IGNORE_LINE_DIRECTION, "line_direction"},
                  {OD_IGNORE_EXTRA_VERTICES, "extra_vertices"}};
    for (size_t i = 0; i < OD_COUNT(trials); i++) {
        od_grid trial = grid;
        od_error ignored;
        bool match = false;
        trial.ignore |= trials[i].bits;
        if (!od_shapes_match(judge->hasher.shaper, &trial, a, b, &match, &ignored) && match)
            return trials[i].words;
    }
    return NULL;
}

static void measure_gap(const od_value *a, const od_value *b, od_cause *cause)
{
    double before = od_number_of(a), now = od_number_of(b);
    cause->gap = isfinite(before - now) ? fmax(cause->gap, fabs(before - now)) : INFINITY;
    cause->size = fmax(cause->size, fabs(now));
}

static void take_example(od_judge *judge, const od_change *change, size_t slot, od_arena *arena,
                         od_cause *cause)
{
    cause->shown.key = od_arena_text(arena, od_key_show(change->now.version.key).text);
    if (!change->now.values || !change->before.values)
        return;
    const od_value *before = od_judge_value(judge, &change->before, slot);
    const od_value *now = od_judge_value(judge, &change->now, slot);
    if (cause->is_geometry) {
        cause->rule =
            forgiving_ignore(judge, judge->definition->shapes[slot - judge->definition->column_count].grid,
                             od_shape_at(before, 0), od_shape_at(now, 0));
        return;
    }
    cause->shown.old_value = od_arena_text(arena, od_value_show(before).text);
    cause->shown.new_value = od_arena_text(arena, od_value_show(now).text);
    cause->rule = forgiving_rule(judge, judge->definition->columns[slot].rule, before, now);
}

static od_status count_update(od_judge *judge, od_change *change, od_arena *arena, od_cause *by_slot,
                              od_error *error)
{
    OD_TRY(od_judge_decode(judge, change, error));
    OD_TRY(od_judge_compare(judge, &change->now, &change->before, error));
    for (size_t slot = 0; slot < od_slot_count(judge->definition); slot++) {
        od_cause *cause = &by_slot[slot];
        double shift = NAN;
        if (!judge->differs[slot])
            continue;
        if (!cause->shown.rows++)
            take_example(judge, change, slot, arena, cause);
        cause->shown.alone += judge->differences == 1;
        if (!cause->is_geometry && change->now.values && change->before.values)
            measure_gap(od_judge_value(judge, &change->before, slot),
                        od_judge_value(judge, &change->now, slot), cause);
        if (!cause->is_geometry)
            continue;
        OD_TRY(od_judge_shift(judge, &change->now, &change->before, slot, &shift, error));
        cause->shown.shift = fmax(cause->shown.shift, shift);
    }
    return OGRDELTA_OK;
}

int od_cause_order(const void *a, const void *b)
{
    const ogrdelta_cause *left = a, *right = b;
    return left->rows != right->rows ? OD_ORDER(right->rows, left->rows)
                                     : strcmp(left->column, right->column);
}

od_status od_causes_find(const od_changes *changes, const od_layouts *layouts, const od_head *head,
                         od_arena *arena, od_causes *causes, od_error *error)
{
    od_status status;
    od_judge judge;
    od_spool_reader reader = {0};
    OD_GOTO(od_judge_init(&judge, layouts, head->secret, error));
    const od_definition *definition = judge.definition;
    size_t slots = od_slot_count(definition);
    *causes = (od_causes){.items = od_arena_alloc(arena, slots, sizeof(od_cause))};
    OD_GOTO(od_arena_check(arena, error));
    for (size_t slot = 0; slot < slots; slot++) {
        od_cause *cause = &causes->items[slot];
        cause->shown = (ogrdelta_cause){.column = od_slot_name(definition, slot), .shift = NAN};
        cause->is_geometry = slot >= definition->column_count;
        cause->shown.in_metres =
            cause->is_geometry && definition->shapes[slot - definition->column_count].crs;
    }
    for (size_t i = 0; i < changes->count; i++) {
        od_change change;
        if (od_ref_kind(changes->refs[i]) != OGRDELTA_UPDATED)
            continue;
        OD_GOTO(od_changes_read(changes, &reader, changes->refs[i], &change, error));
        OD_GOTO(count_update(&judge, &change, arena, causes->items, error));
    }
    qsort(causes->items, slots, sizeof(od_cause), od_cause_order);
    while (causes->count < slots && causes->items[causes->count].shown.rows)
        causes->count++;
    status = od_arena_check(arena, error);
cleanup:
    od_judge_free(&judge);
    od_buffer_free(&reader.window);
    return status;
}

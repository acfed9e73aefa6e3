/* What the person who approves a changeset should know besides its rows, as NAME=value items. */
#include "tracker/tracker.h"

static void add(od_strings *items, od_arena *arena, const char *name, const od_strings *list,
                const char *sign)
{
    if (list->count)
        od_strings_add(items, arena,
                       od_arena_printf(arena, "%s=%s", name, od_strings_joined(list, sign, arena)));
}

static const char *name_of(const od_schema *schema, const od_column *column)
{
    return column->is_geometry && od_schema_geometry_count(schema) == 1 ? "geometry" : column->name;
}

static od_strings only_in(const od_schema *schema, const od_schema *other, od_arena *arena)
{
    od_strings names = {0};
    for (size_t i = 0; i < schema->count; i++)
        if (od_schema_partner(other, schema, &schema->columns[i]) < 0)
            od_strings_add(&names, arena, name_of(schema, &schema->columns[i]));
    return names;
}

static od_strings not_compared(const od_layout *layout, od_arena *arena)
{
    od_strings names = {0};
    for (int column = 0; column < (int)layout->schema.count; column++) {
        bool compared = false;
        for (size_t i = 0; i < layout->definition.key_count; i++)
            compared |= layout->binding.keys[i] == column;
        for (size_t i = 0; i < od_slot_count(&layout->definition); i++)
            compared |= layout->binding.slots[i] == column;
        if (!compared)
            od_strings_add(&names, arena, name_of(&layout->schema, &layout->schema.columns[column]));
    }
    return names;
}

od_status od_tracker_review(const od_tracker *tracker, const od_changeset *changeset, od_arena *arena,
                            od_strings *items, od_error *error)
{
    const od_layout *layout = changeset->layouts.current ? od_current_layout(&changeset->layouts) : NULL;
    if (layout) {
        od_strings ignored = not_compared(layout, arena);
        add(items, arena, "IGNORED_COLUMNS", &ignored, ",");
    }
    if (layout && changeset->is_pending && tracker->state) {
        od_strings added = only_in(&layout->schema, &tracker->state->schema, arena);
        od_strings removed = only_in(&tracker->state->schema, &layout->schema, arena);
        add(items, arena, "ADDED_COLUMNS", &added, ",");
        add(items, arena, "REMOVED_COLUMNS", &removed, ",");
    }
    if (tracker->is_temporary)
        return od_arena_check(arena, error);
    od_strings_add(items, arena, tracker->policy->bad_rows.hold ? "BAD_ROWS=hold" : "BAD_ROWS=error");
    add(items, arena, "GUARDS", &changeset->tripped, "\n");
    if (tracker->policy->apply.target) {
        char *item = (char *)od_arena_printf(arena, "APPLY_TARGET=%s", tracker->policy->apply.target);
        OD_TRY(od_arena_check(arena, error));
        od_redact(item + strlen("APPLY_TARGET="));
        od_strings_add(items, arena, item);
    }
    return od_arena_check(arena, error);
}

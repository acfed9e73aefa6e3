#include "apply/outcome.h"

#include <cpl_string.h>
#include <inttypes.h>

#include "canon/key.h"

void od_outcome_add_difference(od_apply_outcome *outcome, od_difference difference, od_span key)
{
    enum { MOST_EXAMPLES = 5 };
    if (outcome->differences[difference]++ < MOST_EXAMPLES)
        od_strings_add(&outcome->examples[difference], &outcome->arena,
                       od_key_is_null(key) ? "null" : od_key_show(key).text);
}

const char *od_outcome_list_differences(od_apply_outcome *outcome)
{
    static const char *const words[OD_DIFFERENCE_COUNT] = {"missing", "edited", "extra"};
    od_arena *arena = &outcome->arena;
    od_strings parts = {0};
    for (size_t i = 0; i < OD_DIFFERENCE_COUNT; i++) {
        uint64_t count = outcome->differences[i];
        if (count)
            od_strings_add(&parts, arena,
                           od_arena_printf(arena, "%s %s (key%s %s%s)", od_grouped(count).text, words[i],
                                           count > 1 ? "s" : "",
                                           od_strings_joined(&outcome->examples[i], ", ", arena),
                                           count > outcome->examples[i].count ? ", ..." : ""));
    }
    return parts.count ? od_strings_joined(&parts, ", ", arena) : NULL;
}

static char **add_count(char **items, const char *name, uint64_t count)
{
    return CSLSetNameValue(items, name, CPLSPrintf("%" PRIu64, count));
}

static char **add_writes(char **items, od_apply_outcome *outcome)
{
    items = add_count(items, "ROWS_INSERTED", outcome->inserted);
    items = add_count(items, "ROWS_UPDATED", outcome->updated);
    items = add_count(items, "ROWS_RETIRED", outcome->retired);
    items = add_count(items, "ROWS_DELETED", outcome->deleted);
    items = add_count(items, "RUNS_CAUGHT_UP", (uint64_t)outcome->runs);
    if (outcome->partitions)
        items = add_count(items, "PARTITIONS", outcome->partitions);
    if (outcome->made_table)
        items = CSLSetNameValue(items, "MADE_TABLE", "YES");
    if (outcome->added_columns.count)
        items = CSLSetNameValue(items, "ADDED_COLUMNS",
                                od_strings_joined(&outcome->added_columns, ",", &outcome->arena));
    if (outcome->widened_columns.count)
        items = CSLSetNameValue(items, "WIDENED_COLUMNS",
                                od_strings_joined(&outcome->widened_columns, ",", &outcome->arena));
    return items;
}

static char **add_warnings(char **items, const od_strings *warnings)
{
    for (size_t i = 0; i < warnings->count; i++)
        items = CSLAddNameValue(items, "WARNING", warnings->items[i]);
    return items;
}

char **od_outcome_items(od_apply_outcome *outcome, const od_apply_request *request)
{
    static const char *const differences[OD_DIFFERENCE_COUNT] = {"MISSING", "EDITED", "EXTRA"};
    const od_policy *policy = request->policy;
    if (!policy)
        return NULL;
    char **items =
        CSLSetNameValue(CSLDuplicate((CSLConstList)outcome->metadata.items), "LAYER", policy->layer);
    if (outcome->database) {
        items = CSLSetNameValue(items, "TARGET", outcome->database);
        items = CSLSetNameValue(items, "TABLE", outcome->table ? outcome->table : policy->apply.table);
    }
    for (size_t i = 0; outcome->database && request->verifies && i < OD_DIFFERENCE_COUNT; i++)
        items = add_count(items, differences[i], outcome->differences[i]);
    if (outcome->committed || (outcome->database && request->dry_run))
        items = add_writes(items, outcome);
    if (outcome->committed && outcome->run)
        items = add_count(items, "RUN", (uint64_t)outcome->run);
    if (outcome->made_store)
        items = CSLSetNameValue(items, "MADE_STORE", "YES");
    items = add_warnings(items, &outcome->delta_warnings);
    return outcome->committed || request->dry_run ? add_warnings(items, &outcome->warnings) : items;
}

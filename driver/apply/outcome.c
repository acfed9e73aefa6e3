#include "apply/outcome.h"

#include <cpl_string.h>
#include <inttypes.h>

#include "base/min_max.h"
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

/* They start with LAYER. Those of a whole dataset have no TABLE. */
static char **own_items(od_apply_outcome *outcome, const od_apply_request *request)
{
    static const char *const differences[OD_DIFFERENCE_COUNT] = {"MISSING", "EDITED", "EXTRA"};
    const od_policy *policy = request->policy;
    char **items = CSLAddNameValue(NULL, "LAYER", policy->layer);
    for (size_t i = 0; i < outcome->metadata.count; i++)
        if (!STARTS_WITH(outcome->metadata.items[i], "LAYER="))
            items = CSLAddString(items, outcome->metadata.items[i]);
    if (outcome->database)
        items = CSLSetNameValue(items, "TARGET", outcome->database);
    if (outcome->database && !policy->layer_count)
        items = CSLSetNameValue(items, "TABLE", outcome->table ? outcome->table : policy->apply.table);
    for (size_t i = 0; outcome->compared && i < OD_DIFFERENCE_COUNT; i++)
        items = add_count(items, differences[i], outcome->differences[i]);
    if (outcome->committed || (outcome->database && request->dry_run))
        items = add_writes(items, outcome);
    if (outcome->committed && outcome->run)
        items = add_count(items, "RUN", (uint64_t)outcome->run);
    return outcome->made_store ? CSLSetNameValue(items, "MADE_STORE", "YES") : items;
}

static od_strings warnings_of(od_apply_outcome *outcome, const od_apply_request *request)
{
    od_strings all = {0};
    for (size_t i = 0; i < outcome->delta_warnings.count; i++)
        od_strings_add(&all, &outcome->arena, outcome->delta_warnings.items[i]);
    for (size_t i = 0; (outcome->committed || request->dry_run) && i < outcome->warnings.count; i++)
        od_strings_add(&all, &outcome->arena, outcome->warnings.items[i]);
    return all;
}

static void add_to_total(od_apply_outcome *total, const od_apply_outcome *layer)
{
    total->inserted += layer->inserted;
    total->updated += layer->updated;
    total->retired += layer->retired;
    total->deleted += layer->deleted;
    total->partitions += layer->partitions;
    total->runs = OD_MAX(total->runs, layer->runs);
    total->compared |= layer->compared;
    for (size_t i = 0; i < OD_DIFFERENCE_COUNT; i++)
        total->differences[i] += layer->differences[i];
}

/* `total` gets the sums, and the warnings of all layers. */
static void find_total(const od_dataset *dataset, const od_layer_outcome *layers, size_t count,
                       od_apply_outcome *total)
{
    const od_apply_outcome *first = layers->outcome;
    *total = (od_apply_outcome){.database = first->database,
                                .run = first->run,
                                .committed = first->committed,
                                .made_store = first->made_store};
    od_strings *metadata = od_arena_alloc(&total->arena, count, sizeof *metadata);
    od_strings *warnings = od_arena_alloc(&total->arena, count, sizeof *warnings);
    const char **names = od_arena_alloc(&total->arena, count, sizeof *names);
    if (!metadata || !warnings || !names)
        return;
    for (size_t i = 0; i < count; i++) {
        add_to_total(total, layers[i].outcome);
        metadata[i] = layers[i].outcome->metadata;
        warnings[i] = warnings_of(layers[i].outcome, layers[i].request);
        names[i] = layers[i].request->policy->layer;
    }
    od_dataset_total(dataset, metadata, count, &total->arena, &total->metadata);
    od_warnings_total(names, warnings, count, &total->arena, &total->delta_warnings);
}

char **od_outcome_items(const od_dataset *dataset, const od_layer_outcome *layers, size_t count,
                        const char *warning)
{
    bool has_layers = od_dataset_has_layers(dataset);
    od_apply_outcome total = {0}, *whole = has_layers ? &total : layers->outcome;
    od_apply_request request = *layers->request;
    request.policy = dataset->policy;
    if (has_layers)
        find_total(dataset, layers, count, &total);
    char **items = own_items(whole, &request);
    od_strings warnings = warnings_of(whole, &request);
    for (size_t i = 0; i < warnings.count; i++)
        items = CSLAddNameValue(items, "WARNING", warnings.items[i]);
    if (warning)
        items = CSLAddNameValue(items, "WARNING", warning);
    for (size_t i = 0; has_layers && i < count; i++) {
        char **own = own_items(layers[i].outcome, layers[i].request);
        items = CSLInsertStrings(items, -1, own);
        CSLDestroy(own);
    }
    od_arena_free(&total.arena);
    return items;
}

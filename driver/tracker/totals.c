/* What the layers of a dataset say, put together. */
#include <cpl_string.h>
#include <inttypes.h>

#include "base/number.h"
#include "tracker/dataset.h"

/* The items that are the same in all layers, or of which the first stands for all. */
static const char *const FIRST[] = {"POLICY_VERSION", "STORE_ID",     "UNTIL_RUN", "CONSUMER",
                                    "DELTA_ID",       "KEEP",         "COMMIT",    "SOURCE",
                                    "STORE",          "APPLY_TARGET", "BAD_ROWS",  NULL};
static const char *const HIGHEST[] = {"BASE_RUN",    "LAST_RUN",     "SCAN_COUNT",
                                      "LAST_RUN_AT", "LAST_SCAN_AT", NULL};
static const char *const LINES[] = {"GUARDS", "SCHEMA_CHANGES", NULL};
static const char *const SUMS[] = {"INSERTED", "UPDATED", "DELETED", "REHASHED",  "UNCHANGED", "HELD",
                                   "SPLITS",   "MERGES",  "UNSURE",  "LIVE_ROWS", NULL};

static const char *value_of(const od_strings *items, const char *name)
{
    return CSLFetchNameValue((CSLConstList)items->items, name);
}

/* Of two numbers, or of two times. */
static bool is_higher(const char *a, const char *b)
{
    return strchr(a, '-') || strlen(a) == strlen(b) ? strcmp(a, b) > 0 : strlen(a) > strlen(b);
}

static const char *total_of(const char *const *rule, const char *name, const od_strings *layers, size_t count,
                            od_arena *arena)
{
    const char *chosen = NULL;
    od_buffer lines = {0};
    int64_t sum = 0;
    for (const od_strings *layer = layers; layer < layers + count; layer++) {
        const char *value = value_of(layer, name);
        if (value && (!chosen || (rule == HIGHEST && is_higher(value, chosen))))
            chosen = value;
        if (value && rule == SUMS)
            sum += CPLAtoGIntBig(value);
        for (const char *line = value; rule == LINES && line; line = strchr(line, '\n')) {
            line += *line == '\n';
            od_put_text(&lines, lines.size ? "\n" : "");
            if (!STARTS_WITH(line, OD_OF_LAYER))
                od_buffer_printf(&lines, "%s: ", value_of(layer, "LAYER"));
            od_put(&lines, line, strcspn(line, "\n"));
        }
    }
    if (chosen && rule == LINES)
        return (const char *)od_arena_take(arena, &lines).data;
    return chosen && rule == SUMS ? od_arena_printf(arena, "%" PRId64, sum) : chosen;
}

void od_dataset_total(const od_dataset *dataset, const od_strings *layers, size_t count, od_arena *arena,
                      od_strings *items)
{
    const char *const *const rules[] = {SUMS, FIRST, HIGHEST, LINES};
    od_strings_add(items, arena, od_arena_printf(arena, "LAYER=%s", dataset->policy->layer));
    for (size_t i = 0; i < OD_COUNT(rules); i++)
        for (const char *const *name = rules[i]; *name; name++) {
            const char *total = total_of(rules[i], *name, layers, count, arena);
            if (total)
                od_strings_add(items, arena, od_arena_printf(arena, "%s=%s", *name, total));
        }
}

static bool has_text(const od_strings *list, const char *text)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i], text) == 0)
            return true;
    return false;
}

void od_warnings_total(const char *const *names, const od_strings *layers, size_t count, od_arena *arena,
                       od_strings *warnings)
{
    enum { MOST_NAMED = 3 };
    od_strings said = {0};
    for (size_t first = 0; first < count; first++)
        for (size_t i = 0; i < layers[first].count; i++) {
            const char *text = layers[first].items[i];
            od_buffer line = {0};
            size_t givers = 0;
            if (STARTS_WITH(text, OD_OF_NO_LAYER) && !has_text(warnings, text))
                od_strings_add(warnings, arena, text);
            if (STARTS_WITH(text, OD_OF_NO_LAYER) || has_text(&said, text))
                continue;
            for (size_t other = first; other < count; other++)
                if (has_text(&layers[other], text) && givers++ < MOST_NAMED)
                    od_buffer_printf(&line, "%s%s", line.size ? ", " : "", names[other]);
            if (givers > MOST_NAMED)
                od_buffer_printf(&line, " and %zu more", givers - MOST_NAMED);
            od_buffer_printf(&line, ": %s", text);
            if (givers > 1)
                od_strings_add(&said, arena, text);
            od_strings_add(warnings, arena, (const char *)od_arena_take(arena, &line).data);
        }
}

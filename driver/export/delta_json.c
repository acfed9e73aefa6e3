#include "export/delta_json.h"

#include <cpl_conv.h>
#include <cpl_string.h>

#include "base/ascii.h"

/* Whether the item may look like a number without being one. */
static bool is_text(const char *name)
{
    static const char *const texts[] = {"policy_version", "layer", "identity_column", "delta_id", "source",
                                        "target",         "table", "consumer",        NULL};
    return CSLFindString((CSLConstList)texts, name) >= 0 || strstr(name, "_columns");
}

const char *const *od_next_layer(const char *const *items)
{
    for (bool first = true; items && *items; items++) {
        if (STARTS_WITH(*items, "LAYER=") && !first)
            return items;
        first &= !STARTS_WITH(*items, "LAYER=");
    }
    return NULL;
}

/* Frees the texts. */
static void put_list(od_buffer *json, const char *name, char **texts)
{
    od_json_strings(json, name,
                    &(od_strings){.items = (const char **)texts, .count = (size_t)CSLCount(texts)});
    CSLDestroy(texts);
}

void od_json_split(od_buffer *json, const char *name, const char *joined, const char *separator)
{
    put_list(json, name, CSLTokenizeString2(joined, separator, 0));
}

static void put_own_items(od_buffer *json, const char *const *items, bool mark_is_text)
{
    char **warnings = NULL;
    for (const char *const *end = od_next_layer(items); items != end && *items; items++) {
        char *name = NULL;
        const char *value = CPLParseNameValue(*items, &name);
        for (char *at = name; at && *at; at++)
            *at = (char)od_lower((uint8_t)*at);
        bool text = !name || is_text(name) || (mark_is_text && strcmp(name, "high_water_mark") == 0);
        CPLValueType type = text ? CPL_VALUE_STRING : CPLGetValueType(value);
        if (name && strcmp(name, "warning") == 0)
            warnings = CSLAddString(warnings, value);
        else if (name && strcmp(name, "schema_changes") == 0)
            od_json_split(json, name, value, "\n");
        else if (type == CPL_VALUE_INTEGER)
            od_json_integer(json, name, CPLAtoGIntBig(value));
        else if (type == CPL_VALUE_REAL)
            od_json_real(json, name, CPLAtof(value));
        else if (name)
            od_json_text(json, name, value);
        CPLFree(name);
    }
    if (warnings)
        put_list(json, "warnings", warnings);
}

void od_json_members(od_buffer *json, const char *const *items)
{
    const char *const *layer = od_next_layer(items);
    put_own_items(json, items, false);
    if (!layer)
        return;
    od_json_open(json, "layers", '{');
    for (; layer; layer = od_next_layer(layer)) {
        od_json_open(json, strchr(*layer, '=') + 1, '{');
        put_own_items(json, layer, false);
        od_json_close(json, '}');
    }
    od_json_close(json, '}');
}

od_status od_json_causes(od_buffer *json, ogrdelta_delta *delta, od_error *error)
{
    const ogrdelta_cause *const *causes = NULL;
    OD_TRY(ogrdelta_causes(delta, &causes, error));
    od_json_open(json, "causes", '[');
    for (; *causes; causes++) {
        od_json_open(json, NULL, '{');
        od_json_text(json, "column", (*causes)->column);
        od_json_integer(json, "rows", (*causes)->rows);
        od_json_integer(json, "alone", (*causes)->alone);
        od_json_real(json, "shift", (*causes)->shift);
        od_json_close(json, '}');
    }
    od_json_close(json, ']');
    return OGRDELTA_OK;
}

od_status od_json_consumers(od_buffer *json, ogrdelta_delta *delta, od_error *error)
{
    const ogrdelta_consumer *const *consumers = NULL;
    OD_TRY(ogrdelta_consumers(delta, &consumers, error));
    od_json_open(json, "consumers", '[');
    for (; *consumers; consumers++) {
        od_json_open(json, NULL, '{');
        od_json_text(json, "name", (*consumers)->name);
        od_json_integer(json, "run", (*consumers)->run);
        od_json_integer(json, "runs_behind", (*consumers)->runs_behind);
        od_json_integer(json, "changes_behind", (*consumers)->changes_behind);
        od_json_bool(json, "was_reset", (*consumers)->was_reset);
        od_json_close(json, '}');
    }
    od_json_close(json, ']');
    return OGRDELTA_OK;
}

od_status od_json_layers(od_buffer *json, ogrdelta_delta *delta, bool causes, bool mark_is_text,
                         od_error *error)
{
    ogrdelta_delta *layer = NULL;
    if (!ogrdelta_is_dataset(delta))
        return OGRDELTA_OK;
    od_json_open(json, "layers", '{');
    for (int i = 0; (layer = ogrdelta_layer(delta, i)) != NULL; i++) {
        od_json_open(json, ogrdelta_item(layer, "LAYER"), '{');
        put_own_items(json, ogrdelta_metadata(layer), mark_is_text);
        if (causes) {
            od_json_text(json, "refusal", ogrdelta_refusal(layer));
            OD_TRY(od_json_causes(json, layer, error));
        }
        od_json_close(json, '}');
    }
    od_json_close(json, '}');
    return OGRDELTA_OK;
}

static void put_metadata(od_buffer *json, const ogrdelta_delta *delta, bool mark_is_text)
{
    static const char *const optional[][2] = {{"SOURCE", "source"},
                                              {"LAST_RUN_AT", "last_run_at"},
                                              {"LAST_SCAN_AT", "last_scan_at"},
                                              {"HIGH_WATER_MARK", "high_water_mark"}};
    put_own_items(json, ogrdelta_metadata(delta), mark_is_text);
    for (size_t i = 0; i < OD_COUNT(optional); i++)
        if (!ogrdelta_item(delta, optional[i][0]))
            od_json_text(json, optional[i][1], NULL);
}

od_status od_json_status(od_buffer *json, const char *policy, ogrdelta_delta *delta, bool mark_is_text,
                         od_error *error)
{
    od_json_text(json, "policy", policy);
    put_metadata(json, delta, mark_is_text);
    od_json_text(json, "refusal", ogrdelta_refusal(delta));
    OD_TRY(od_json_causes(json, delta, error));
    OD_TRY(od_json_layers(json, delta, true, mark_is_text, error));
    return od_json_consumers(json, delta, error);
}

void od_json_commit(od_buffer *json, const char *policy, ogrdelta_delta *delta, int64_t run,
                    const char *objection, bool mark_is_text)
{
    od_json_text(json, "policy", policy);
    put_metadata(json, delta, mark_is_text);
    od_json_bool(json, "committed", !objection);
    if (run)
        od_json_integer(json, "run", run);
    else
        od_json_text(json, "run", NULL);
    od_json_text(json, "reason", objection);
    od_json_layers(json, delta, false, mark_is_text, NULL);
}

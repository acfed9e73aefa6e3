/* Which tables an open delta has, and what they are called. */
#include "api/handle.h"

/* A layer's tables. Those after the first open only by name. */
static const od_table_request TABLES[] = {
    {.name = "delta_history"},
    {.name = "delta_before", .view = OD_VIEW_BEFORE, .kinds = 1U << OGRDELTA_UPDATED},
    {.name = "delta_held", .view = OD_VIEW_HELD}};

void od_delta_name_tables(ogrdelta_delta *layer)
{
    const char *own = layer->tracker->policy->layer;
    for (size_t i = 0; i < OD_COUNT(TABLES); i++)
        layer->table_names[i] = (i ? layer->whole != layer : layer->whole->layer_count > 1)
                                    ? od_arena_printf(&layer->arena, "%s_%s", TABLES[i].name, own)
                                    : TABLES[i].name;
    if (layer->options.mode != OD_MODE_HISTORY)
        layer->table_names[0] = own;
}

const char *ogrdelta_table_name(const ogrdelta_delta *delta, int index)
{
    if (delta->options.mode != OD_MODE_AUDIT)
        return index >= 0 && (size_t)index < delta->layer_count ? delta->layers[index].table_names[0] : NULL;
    bool matches = false;
    for (size_t i = 0; i < delta->layer_count; i++)
        matches |= delta->layers[i].tracker->policy->match.mode != OD_MATCH_NONE;
    return index >= 0 && index < (matches ? OD_AUDIT_COUNT : OD_AUDIT_LINKS) ? od_audit_names[index] : NULL;
}

static od_status make_audit_table(ogrdelta_delta *delta, int which, od_error *error)
{
    od_sidecar **layers = od_arena_alloc(&delta->arena, delta->layer_count, sizeof(void *));
    od_audit_request request = {which, layers, delta->layer_count, .detail = delta->options.detail};
    if (!layers)
        return od_no_memory(error);
    for (size_t i = 0; i < delta->layer_count; i++) {
        od_tracker *tracker = delta->layers[i].tracker;
        layers[i] = &tracker->store;
        request.paired |= tracker->state ? tracker->state->definition.paired
                                         : tracker->policy->duplicates == OD_DUPLICATES_PAIR;
    }
    return od_audit_new(&request, &delta->tables[which], error);
}

static od_status make_table(ogrdelta_delta *delta, int index, od_error *error)
{
    const od_options *options = &delta->options;
    if (options->mode == OD_MODE_AUDIT)
        return make_audit_table(delta, index, error);
    od_view view = options->mode == OD_MODE_HISTORY    ? OD_VIEW_HISTORY
                   : options->mode == OD_MODE_VERSIONS ? OD_VIEW_VERSIONS
                                                       : OD_VIEW_DELTA;
    od_table_request request =
        index ? TABLES[index] : (od_table_request){.view = view, .kinds = options->kinds};
    request.name = delta->table_names[index];
    request.changeset = delta->changeset;
    request.detail = options->detail;
    return od_table_new(&request, &delta->tables[index], error);
}

static bool is_same(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

/* The table's index, with its layer in `*delta`; or -1. */
static int find_table(ogrdelta_delta **delta, const char *name, bool (*equal)(const char *, const char *))
{
    ogrdelta_delta *asked = *delta;
    if (asked->options.mode == OD_MODE_AUDIT) {
        for (int index = 0; ogrdelta_table_name(asked, index); index++)
            if (equal(od_audit_names[index], name))
                return index;
        return -1;
    }
    for (int index = 0; index < (int)OD_COUNT(TABLES); index++)
        for (ogrdelta_delta *layer = asked->layers; layer < asked->layers + asked->layer_count; layer++)
            if (equal(layer->table_names[index], name) ||
                (asked->layer_count == 1 && (index || asked->options.mode == OD_MODE_HISTORY) &&
                 equal(TABLES[index].name, name))) {
                *delta = layer;
                return index;
            }
    return -1;
}

ogrdelta_status ogrdelta_table_get(ogrdelta_delta *delta, const char *name, ogrdelta_table **table,
                                   ogrdelta_error *error)
{
    int index = find_table(&delta, name, is_same);
    index = index < 0 ? find_table(&delta, name, od_name_equal) : index;
    *table = NULL;
    for (size_t i = 1; index < 0 && delta->options.mode != OD_MODE_AUDIT && i < OD_COUNT(TABLES); i++)
        if (od_name_equal(name, TABLES[i].name))
            return od_fail_as(
                error, OGRDELTA_USAGE,
                "each layer has a %s of its own. Ask for one such as %s, or give the option LAYER",
                TABLES[i].name, delta->layers->table_names[i]);
    if (index < 0)
        return OGRDELTA_OK;
    od_lock(&delta->whole->lock);
    od_status status = delta->tables[index] ? OGRDELTA_OK : make_table(delta, index, error);
    *table = delta->tables[index];
    od_unlock(&delta->whole->lock);
    return status;
}

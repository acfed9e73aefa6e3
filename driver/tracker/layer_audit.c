/* The delivery's layers against the policy's. */
#include "tracker/pending.h"

static bool is_read(const od_policy *dataset, const char *name)
{
    for (size_t i = 0; i < dataset->layer_count; i++)
        if (od_policy_reads(dataset->layers[i], name))
            return true;
    return false;
}

od_status od_layers_audit(od_pending *run, const od_source_request *request, od_error *error)
{
    const od_policy *dataset = run->tracker->policy->dataset;
    od_arena *arena = &run->changeset->arena;
    od_strings names = {0}, fresh = {0}, *warned = &run->state.other_layers;
    if (od_source_layers(request, &names, &(od_error){0}) != OGRDELTA_OK)
        return OGRDELTA_OK; /* opening the layer will meet the fault, if it matters */
    run->state.all_layers = names;
    for (size_t i = 0; i < names.count; i++) {
        if (is_read(dataset, names.items[i]) || od_strings_find_name(warned, names.items[i]) >= 0)
            continue;
        od_strings_add(warned, arena, names.items[i]);
        od_strings_add(&fresh, arena, names.items[i]);
    }
    if (fresh.count)
        od_strings_add(
            &run->changeset->warnings, arena,
            od_arena_printf(
                arena,
                OD_OF_NO_LAYER
                "%s has the layer%s %s, which %s not tracked. To track %s, add it to `layers` in %s",
                run->intake.name, fresh.count > 1 ? "s" : "", od_strings_some(&fresh, arena),
                fresh.count > 1 ? "are" : "is", fresh.count > 1 ? "one" : "it", dataset->path));
    return od_arena_check(arena, error);
}

/* What the layers of a dataset show about one another: which columns tie them together, and whether a
 * GlobalID lasts. A layer that something is learnt about is surveyed again. */
#include "survey/survey.h"

enum { PLURAL_ENDING = 3, SHORTEST_STEM = 4 };

/* Whether `column` is named as a reference to `key` of `layer`: owner_id, to the id or owner_id of owners. */
static bool is_named_after(const char *column, const char *layer, const char *key)
{
    size_t size = strlen(column), key_size = strlen(key), stem = strlen(layer);
    for (int i = 0; i < PLURAL_ENDING && stem > SHORTEST_STEM; i++)
        stem--;
    return EQUALN(column, layer, stem) && size >= key_size && EQUAL(column + size - key_size, key);
}

static bool is_referred_to(const od_survey *survey, const od_survey *layer, const od_trait *key)
{
    if (!key->shared || key->use == OD_USE_KEY)
        return false;
    if (od_strings_find_name(&od_newest(layer)->related_columns, key->name) >= 0)
        return true;
    if (!key->counts || key->hints.rank < OD_RANK_CODE)
        return false;
    for (const od_survey *other = survey->layers; other < survey->layers + survey->layer_count; other++)
        for (size_t i = 0; other != layer && i < other->trait_count; i++)
            if (is_named_after(other->traits[i].name, layer->name, key->name))
                return true;
    return false;
}

/* The share of the matched rows whose GlobalID changed, or -1 if the layer has none. */
static double global_ids_changed(const od_survey *layer)
{
    for (const od_trait *trait = layer->traits; trait < layer->traits + layer->trait_count; trait++)
        if (trait->hints.global_id && trait->shared)
            return trait->changed;
    return -1;
}

/* A layer that came again as it was does not show that its GlobalID lasts. */
static bool is_untouched(const od_survey *layer)
{
    bool same = layer->extracts[0].cell_hashes.rows == layer->extracts[1].cell_hashes.rows;
    for (const od_trait *trait = layer->traits; trait < layer->traits + layer->trait_count; trait++)
        same &= trait->changed == 0;
    return same;
}

static od_status survey_again(od_survey *survey, od_survey *layer, bool global_ids_are_new, od_error *error)
{
    od_lessons lessons = {.doubts_global_id = global_ids_are_new && global_ids_changed(layer) >= 0 &&
                                              is_untouched(layer) && !layer->identity};
    od_survey again;
    for (const od_trait *trait = layer->traits; trait < layer->traits + layer->trait_count; trait++)
        if (is_referred_to(survey, layer, trait))
            od_strings_add(trait->changed > 0 ? &lessons.renumbered_ids : &lessons.lasting_ids,
                           &survey->arena, trait->name);
    if (!lessons.doubts_global_id && !lessons.lasting_ids.count && !lessons.renumbered_ids.count)
        return OGRDELTA_OK;
    od_status status = od_survey_make_layer(survey, &again, layer->name, lessons, error);
    bool has_key = again.key.count > 0;
    od_survey_free(has_key ? layer : &again);
    if (has_key)
        *layer = again;
    return status;
}

od_status od_survey_apply_lessons(od_survey *survey, od_error *error)
{
    bool global_ids_are_new = false;
    for (size_t i = 0; i < survey->layer_count && !survey->comparing; i++)
        global_ids_are_new |= global_ids_changed(&survey->layers[i]) >= OD_NEARLY_ALL;
    for (size_t i = 0; i < survey->layer_count; i++)
        OD_TRY(survey_again(survey, &survey->layers[i], global_ids_are_new, error));
    return OGRDELTA_OK;
}

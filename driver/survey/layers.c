/* The survey of a whole dataset: which layers it takes, a survey of each, and what those have in common. */
#include "base/encoding.h"
#include "survey/survey.h"

static void omit(od_survey *survey, const char *name, const char *why)
{
    od_strings_add(&survey->omissions, &survey->arena,
                   od_arena_printf(&survey->arena, "the layer %s is %s: %s", name,
                                   survey->comparing ? "not compared" : "left out", why));
}

/* A name that is no layer's may be a list with commas. */
static od_status want(od_survey *survey, const char *name, const od_strings *known, od_strings *wanted,
                      od_error *error)
{
    size_t size = strcspn(name, ",");
    if (od_strings_find_name(known, name) >= 0) {
        od_strings_add(wanted, &survey->arena, name);
        return OGRDELTA_OK;
    }
    if (!name[size])
        return od_fail_as(error, OGRDELTA_USAGE, "there is no layer \"%s\"; choose from %s", name,
                          od_strings_joined(known, ", ", &survey->arena));
    OD_TRY(want(survey, od_arena_printf(&survey->arena, "%.*s", (int)size, name), known, wanted, error));
    return want(survey, name + size + 1, known, wanted, error);
}

static od_status keep_wanted(od_survey *survey, const od_strings *known, od_strings *names, od_error *error)
{
    od_strings wanted = {0}, kept = {0};
    for (size_t i = 0; i < survey->wanted_layers.count; i++)
        OD_TRY(want(survey, survey->wanted_layers.items[i], known, &wanted, error));
    for (size_t i = 0; i < names->count; i++)
        if (!wanted.count || od_strings_find_name(&wanted, names->items[i]) >= 0)
            od_strings_add(&kept, &survey->arena, names->items[i]);
    *names = kept;
    return OGRDELTA_OK;
}

static od_status list_layers(od_survey *survey, od_strings names[2], od_error *error)
{
    for (size_t side = 0; side < survey->extract_count; side++)
        OD_TRY(od_extract_list(survey, &survey->extracts[side], &names[side], error));
    od_survey_tell_labels_apart(survey);
    return OGRDELTA_OK;
}

static void note_lone_layers(od_survey *survey, const od_strings names[2])
{
    for (size_t side = 0; side < 2; side++)
        for (size_t i = 0; i < names[side].count; i++) {
            const char *name = names[side].items[i];
            if (od_strings_find_name(&names[!side], name) >= 0)
                continue;
            od_strings_add(&survey->lone_layers[side], &survey->arena, name);
            omit(survey, name,
                 od_arena_printf(&survey->arena, "only %s has it%s", survey->extracts[side].label,
                                 side && !survey->comparing
                                     ? ". Its keys stand at the end, as comments; take the # away once every "
                                       "delivery has it"
                                     : ""));
        }
}

static od_status fail_without_layers(od_survey *survey, od_error *error)
{
    return od_fail(error, "no layer is left%s%s%s", survey->omissions.count ? ": " : "",
                   od_strings_joined(&survey->omissions, "; ", &survey->arena),
                   survey->lone_layers[0].count == 1 && survey->lone_layers[1].count == 1 && survey->all
                       ? ". If those are one layer, leave -all out"
                       : "");
}

/* Of a key such as "parcels: pin", the columns if it is for that layer; else NULL. */
static const char *key_for(od_survey *survey, const char *key, const char *name)
{
    for (const char *colon = strchr(key, ':'); colon; colon = strchr(colon + 1, ':'))
        if (od_name_equal(od_arena_printf(&survey->arena, "%.*s", (int)(colon - key), key), name))
            return colon + 1 + strspn(colon + 1, " ");
    return NULL;
}

static od_status check_keys_are_used(const od_survey *survey, od_error *error)
{
    for (size_t i = 0; i < survey->identities.count; i++) {
        const char *key = survey->identities.items[i];
        bool used = false;
        for (size_t at = 0; at < survey->layer_count; at++)
            used |= survey->layers[at].given_key == key;
        for (size_t at = 0; at < survey->new_layer_count; at++)
            used |= survey->new_layers[at].given_key == key;
        if (!used)
            return od_fail_as(error, OGRDELTA_USAGE,
                              "no layer takes the key \"%s\". Name columns that a layer without another key "
                              "has, or write LAYER: COL,...",
                              key);
    }
    return OGRDELTA_OK;
}

od_status od_survey_make_layer(od_survey *survey, od_survey *layer, const char *name, od_lessons lessons,
                               od_error *error)
{
    bool is_new = od_strings_find_name(&survey->lone_layers[1], name) >= 0;
    *layer = (od_survey){.whole = survey,
                         .name = name,
                         .lessons = lessons,
                         .progress = od_survey_progress,
                         .progress_data = survey,
                         .comparing = survey->comparing,
                         .signals = survey->signals,
                         .must_match = survey->must_match,
                         .must_not_match = survey->must_not_match,
                         .options = survey->options};
    layer->options.scan.source_layer = name;
    for (size_t i = 0; i < survey->identities.count && !layer->identity; i++)
        if ((layer->identity = key_for(survey, survey->identities.items[i], name)) != NULL)
            layer->given_key = survey->identities.items[i];
    od_status status =
        od_survey_make(layer, survey->extracts[is_new].name, is_new ? NULL : survey->extracts[1].name, error);
    for (size_t side = 0; side < 2; side++)
        od_cell_hashes_close(&layer->extracts[side].cell_hashes);
    if (status == OGRDELTA_OK || status == OGRDELTA_CANCELLED || !error)
        return status;
    return od_fail_as(error, status, "%s: %s", name, error->message);
}

static od_status add_layer(od_survey *survey, const char *name, od_survey *layers, size_t *count,
                           od_error *error)
{
    od_survey *layer = &layers[(*count)++];
    OD_TRY(od_survey_make_layer(survey, layer, name, (od_lessons){0}, error));
    if (!layer->key.count) {
        od_survey_free(&layers[--*count]);
        omit(survey, name, "it has no column that could be a key");
    }
    return OGRDELTA_OK;
}

/* Why `layers` cannot name the layer at `index`, or NULL. */
static const char *fault_of_name(const od_strings *names, size_t index)
{
    od_span name = od_span_of(names->items[index]);
    if (!od_trim(name).size || od_utf8_prefix(name) != name.size)
        return "its name is empty or not UTF-8";
    return od_strings_find_name(names, names->items[index]) < (int)index
               ? "a policy cannot tell its name from another layer's"
               : NULL;
}

static od_status add_layers(od_survey *survey, const od_strings *names, od_error *error)
{
    survey->layers = od_arena_alloc(&survey->arena, names->count + 1, sizeof *survey);
    survey->new_layers = od_arena_alloc(&survey->arena, survey->lone_layers[1].count + 1, sizeof *survey);
    OD_TRY(od_arena_check(&survey->arena, error));
    /* A layer's progress ends where the reading of a single layer does. */
    double reading = survey->extract_count == 2 ? OD_READING_SHARE : 1;
    for (size_t i = 0; i < names->count; i++) {
        bool is_new = od_strings_find_name(&survey->lone_layers[1], names->items[i]) >= 0;
        survey->from = reading * (double)i / (double)names->count;
        survey->to = survey->from + (is_new ? reading : 1) / (double)names->count;
        if (fault_of_name(names, i))
            omit(survey, names->items[i], fault_of_name(names, i));
        else if (!is_new)
            OD_TRY(add_layer(survey, names->items[i], survey->layers, &survey->layer_count, error));
        else if (!survey->comparing)
            OD_TRY(add_layer(survey, names->items[i], survey->new_layers, &survey->new_layer_count, error));
    }
    survey->from = survey->to = reading;
    OD_TRY(od_survey_apply_lessons(survey, error));
    return survey->layer_count ? check_keys_are_used(survey, error) : fail_without_layers(survey, error);
}

static const char *if_same(const char *shared, const char *own)
{
    return shared && own && strcmp(shared, own) == 0 ? shared : NULL;
}

/* The geometry that most layers have is stated once, and so is whatever else all of them have. */
static void share(od_survey *survey)
{
    size_t spatial = 0, degrees = 0, units = 0;
    survey->dialect = survey->layers->dialect;
    for (size_t i = 0; i < survey->layer_count + survey->new_layer_count; i++) {
        const od_survey *layer =
            i < survey->layer_count ? &survey->layers[i] : &survey->new_layers[i - survey->layer_count];
        if (layer->dialect.decimal_separator != survey->dialect.decimal_separator)
            survey->dialect.decimal_separator = 0;
        if (layer->dialect.date_order != survey->dialect.date_order)
            survey->dialect.date_order = OD_DATE_ORDER_UNSET;
        if (!layer->hashes_geometry && layer->extracts[0].shape < 0 && od_newest(layer)->shape < 0)
            continue;
        bool first = !spatial++;
        degrees += layer->bare_degrees;
        units += layer->bare_units;
        survey->hashes_geometry |= layer->hashes_geometry;
        survey->crs = first ? layer->crs : if_same(survey->crs, layer->crs);
        survey->fallback_crs =
            first ? layer->fallback_crs : if_same(survey->fallback_crs, layer->fallback_crs);
        survey->crs_reason = first ? layer->crs_reason : if_same(survey->crs_reason, layer->crs_reason);
    }
    survey->bare_degrees = 2 * degrees > spatial;
    survey->bare_units = 2 * units > spatial;
}

static od_strings joined(const od_strings names[2], od_arena *arena)
{
    od_strings all = {0};
    for (size_t side = 0; side < 2; side++)
        for (size_t i = 0; i < names[side].count; i++)
            if (!side || od_strings_find_name(&names[0], names[1].items[i]) < 0)
                od_strings_add(&all, arena, names[side].items[i]);
    return all;
}

od_status od_survey_make_all(od_survey *survey, const char *older, const char *newer, od_error *error)
{
    od_strings names[2] = {{0}};
    survey->extracts[0].name = older;
    survey->extracts[1].name = newer;
    survey->extract_count = newer ? 2 : 1;
    survey->options.scan.source_layer = NULL;
    OD_TRY(list_layers(survey, names, error));
    od_strings known = joined(names, &survey->arena);
    for (size_t side = 0; side < 2; side++)
        OD_TRY(keep_wanted(survey, &known, &names[side], error));
    if (newer)
        note_lone_layers(survey, names);
    OD_TRY(add_layers(survey, &names[newer != NULL], error));
    share(survey);
    return od_arena_check(&survey->arena, error);
}

od_status od_survey_follow_policy(od_survey *survey, const od_policy *policy, od_error *error)
{
    od_strings names[2] = {{0}}, known = {0};
    survey->all = true;
    survey->extract_count = 2;
    survey->options.scan.source_layer = NULL;
    for (size_t i = 0; i < policy->layer_count; i++)
        od_strings_add(&known, &survey->arena, policy->layers[i]->layer);
    od_strings wanted = known;
    OD_TRY(keep_wanted(survey, &known, &wanted, error));
    OD_TRY(list_layers(survey, names, error));
    note_lone_layers(survey, names);
    for (size_t i = 0; i < wanted.count; i++) {
        const char *name = wanted.items[i];
        const od_source_policy *source = &policy->layers[od_strings_find_name(&known, name)]->source;
        const char *theirs = source->layer ? source->layer : name;
        int holders =
            (od_strings_find_name(&names[0], theirs) >= 0) + (od_strings_find_name(&names[1], theirs) >= 0);
        if (source->is_own)
            omit(survey, name, "it has a source.path of its own");
        else if (holders != 1 || source->sql)
            od_strings_add(&survey->options.layers, &survey->arena, name);
    }
    return survey->options.layers.count ? od_arena_check(&survey->arena, error)
                                        : fail_without_layers(survey, error);
}

/* A survey as a commented policy. */
#include <cpl_conv.h>
#include <cpl_string.h>
#include <math.h>
#include <stdlib.h>

#include "base/number.h"
#include "os/real_path.h"
#include "survey/survey.h"
#include "survey/yaml.h"

/* Relative if the delivery lies in or below the policy's folder. Else, and if that is unknown, absolute. */
static const char *source_path(od_survey *survey)
{
    od_arena *arena = &survey->arena;
    char *here = CPLGetCurrentDir();
    const char *path = od_resolve_path(arena, here ? here : "", od_newest(survey)->name);
    char *folder = survey->policy_path ? od_real_path(CPLGetDirname(survey->policy_path)) : NULL;
    const char *inside = folder ? strstr(path, od_arena_printf(arena, "%s/", folder)) : NULL;
    if (inside) {
        const char *relative =
            od_arena_printf(arena, "%.*s%s", (int)(inside - path), path, inside + strlen(folder) + 1);
        if (strcmp(od_resolve_path(arena, folder, relative), path) == 0)
            path = relative;
    }
    free(folder);
    CPLFree(here);
    return path;
}

static void put_without_password(od_survey *survey, od_buffer *out, int indent, const char *key,
                                 const char *value)
{
    char *masked = (char *)od_arena_printf(&survey->arena, "%s=%s", key, value);
    if (!*masked)
        return;
    od_redact(masked);
    const char *shown = masked + strlen(key) + 1;
    od_yaml_entry(out, indent, key, shown,
                  strcmp(shown, value) != 0
                      ? "the password is masked: put it back, or keep it where the driver looks for one"
                      : NULL);
}

/* Where the delivery is, and how it is opened. */
static void put_delivery(od_survey *survey, od_buffer *out)
{
    od_arena *arena = &survey->arena;
    const od_extract *newest = od_newest(survey);
    od_put_text(out, "\nsource:\n");
    od_yaml_comment(
        out, 2,
        "A run reads this unless -source names another delivery, so a forgotten -source goes back to it. "
        "Save each delivery under this name; or, if their names hold a date, write a pattern such as "
        "parcels_{date}.gpkg, which takes the newest.");
    put_without_password(survey, out, 2, "path", source_path(survey));
    if (newest->other_layers.count)
        od_yaml_comment(out, 2,
                        od_arena_printf(arena,
                                        "It also has %s. -layer takes one of those, and -all every layer.",
                                        od_strings_joined(&newest->other_layers, ", ", arena)));
    if (!survey->all && od_survey_names_source_layer(survey))
        od_yaml_entry(out, 2, "layer", newest->layer, NULL);
    od_put_text(out, survey->options.scan.source_options.count ? "  open_options:\n" : "");
    for (size_t i = 0; i < survey->options.scan.source_options.count; i++) {
        char *name = NULL;
        const char *value = CPLParseNameValue(survey->options.scan.source_options.items[i], &name);
        if (name)
            put_without_password(survey, out, 4, name, value);
        CPLFree(name);
    }
}

/* The writers below leave out what `shared` has said already. For a policy's top level that is this. */
static const od_survey NOTHING_SHARED;

static const char *unless_same(const char *own, const char *shared)
{
    return own && shared && strcmp(own, shared) == 0 ? NULL : own;
}

/* How its values are read. */
static void put_reading(const od_survey *survey, const od_survey *shared, od_buffer *out)
{
    static const char *const orders[] = {NULL, "dmy", "mdy", "ymd"};
    od_yaml_entry(out, 2, "fallback_crs", unless_same(survey->fallback_crs, shared->fallback_crs), NULL);
    od_put_text(out, survey->rename_from.count ? "  rename:\n" : "");
    for (size_t i = 0; i < survey->rename_from.count; i++)
        od_yaml_entry(out, 4, survey->rename_from.items[i], survey->rename_to.items[i],
                      survey->rename_reasons.items[i]);
    for (size_t i = 0; i < survey->dialect_reasons.count; i++)
        od_yaml_comment(out, 2, survey->dialect_reasons.items[i]);
    if (survey->dialect.decimal_separator != shared->dialect.decimal_separator)
        od_yaml_entry(out, 2, "decimal_separator", (char[]){survey->dialect.decimal_separator, 0},
                      "as the numbers show");
    if (survey->dialect.date_order != shared->dialect.date_order)
        od_yaml_entry(out, 2, "date_order", orders[survey->dialect.date_order], "as the dates show");
}

static void put_crs(const od_survey *survey, const od_survey *shared, od_buffer *out)
{
    od_yaml_entry(out, 0, "crs", unless_same(survey->crs, shared->crs), "deliveries are reprojected to it");
}

static const char *grid_of(const od_survey *survey)
{
    if (!od_survey_uses_geometry(survey))
        return NULL;
    return survey->bare_degrees ? "1e-8 deg  # about 1 mm"
           : survey->bare_units ? "0.001  # 1 mm, if the units are metres"
                                : "1 mm";
}

static void put_geometry(const od_survey *survey, const od_survey *shared, od_buffer *out)
{
    od_buffer body = {0};
    const char *grid = unless_same(grid_of(survey), grid_of(shared));
    if (shared == &NOTHING_SHARED || survey->hashes_geometry != shared->hashes_geometry)
        od_yaml_entry(&body, 0, "method", survey->hashes_geometry ? "wkb_precision" : "none", NULL);
    if (grid)
        od_buffer_printf(&body, "grid_size: %s\n", grid);
    od_yaml_comment(&body, 0, survey->geometry_reason);
    if (survey->tolerance > 0) {
        od_put_text(&body, "tolerance: ");
        od_yaml_decimal(&body, survey->bare_degrees ? survey->tolerance * 1e-5 : survey->tolerance);
        od_put_text(&body, survey->bare_degrees ? " deg\n" : survey->bare_units ? "\n" : " m\n");
    }
    od_yaml_block(out, "  geometry:\n", "    ", &body);
}

static void put_columns(const od_survey *survey, od_buffer *out, const char *key, od_use use)
{
    bool any = false;
    for (const od_trait *trait = survey->traits; trait < survey->traits + survey->trait_count; trait++) {
        if (trait->use != use)
            continue;
        if (!any)
            od_buffer_printf(out, "  %s:\n", key);
        any = true;
        od_put_text(out, "    - ");
        od_yaml_scalar(out, trait->name);
        od_yaml_end_line(out, trait->reason ? trait->reason : trait->remark);
    }
    if (!any)
        od_buffer_printf(out, "  %s: []\n", key);
}

/* For one of many layers: in brackets, with each reason given once. */
static void put_columns_briefly(od_survey *survey, od_buffer *out, const char *key, od_use use)
{
    const od_trait *end = survey->traits + survey->trait_count;
    od_strings names = {0}, told = {0};
    for (const od_trait *trait = survey->traits; trait < end; trait++) {
        const char *reason = trait->reason ? trait->reason : trait->remark;
        od_strings alike = {0};
        if (trait->use == use)
            od_strings_add(&names, &survey->arena, trait->name);
        if (trait->use != use || !reason || od_strings_find_name(&told, reason) >= 0)
            continue;
        od_strings_add(&told, &survey->arena, reason);
        for (const od_trait *other = trait; other < end; other++)
            if (other->use == use && !unless_same(reason, other->reason ? other->reason : other->remark))
                od_strings_add(&alike, &survey->arena, other->name);
        od_yaml_comment(out, 2,
                        od_arena_printf(&survey->arena, "%s: %s.",
                                        od_strings_joined(&alike, ", ", &survey->arena), reason));
    }
    if (!names.count && use == OD_USE_EXCLUDED)
        return;
    od_buffer_printf(out, "  %s: ", key);
    od_yaml_list(out, names.items, names.count);
    od_put_byte(out, '\n');
}

static void put_rule(od_buffer *out, const od_trait *trait)
{
    const char *words[OD_NULL_WORD_COUNT];
    size_t count = 0;
    for (size_t i = 0; i < OD_NULL_WORD_COUNT; i++)
        if (trait->null_words >> i & 1)
            words[count++] = od_null_words[i];
    od_put_text(out, "    ");
    od_yaml_scalar(out, trait->name);
    od_buffer_printf(out, ": {type: %s", od_type_name(trait->type));
    if (trait->tolerance > 0) {
        od_put_text(out, ", tolerance: ");
        od_yaml_decimal(out, trait->tolerance);
    }
    if (count) {
        od_put_text(out, ", null_values: ");
        od_yaml_list(out, words, count);
    }
    od_put_byte(out, '}');
    od_yaml_end_line(out, trait->type_reason);
}

static const char NULL_TOKEN[] = "  null_token: \"\\x00NULL\"\n";

static void put_rules(od_survey *survey, od_buffer *out)
{
    od_buffer rules = {0};
    for (const od_trait *trait = survey->traits; trait < survey->traits + survey->trait_count; trait++) {
        bool says_little = trait->type_is_declared && !trait->type_reason && !trait->null_words;
        if (trait->use == OD_USE_NONE && trait->reason)
            od_yaml_comment(out, 2,
                            od_arena_printf(&survey->arena, "The column \"%s\" is not compared: %s.",
                                            trait->name, trait->reason));
        if (trait->type != OD_TYPE_UNSET && trait->use != OD_USE_EXCLUDED && !(survey->whole && says_little))
            put_rule(&rules, trait);
    }
    od_yaml_block(out, "  columns:\n", "", &rules);
}

static void put_hash(od_survey *survey, od_buffer *out)
{
    od_put_text(out, "\nhash:\n");
    put_geometry(survey, &NOTHING_SHARED, out);
    od_yaml_comment(out, 2,
                    survey->hash_reason ? survey->hash_reason
                                        : "A change in one of these makes a row `updated`.");
    put_columns(survey, out, "attributes", OD_USE_HASHED);
    od_yaml_comment(out, 2, "These are written with each row, but never compared.");
    put_columns(survey, out, "exclude", OD_USE_EXCLUDED);
    od_put_text(out, NULL_TOKEN);
    put_rules(survey, out);
}

/* Nothing for 0. */
static void put_ceiling(od_buffer *out, const char *what, double ceiling)
{
    char number[OD_NUMBER_TEXT];
    od_print_c(number, sizeof number, "%.12g", ceiling);
    if (ceiling > 0)
        od_buffer_printf(out, "  require_%s_ratio_below: %s\n", what, number);
}

static void put_apply(const od_survey *survey, od_buffer *out)
{
    od_put_text(out, "\napply:\n");
    od_yaml_comment(
        out, 2,
        survey->all ? "A run that changes, or deletes, more than this share of any layer's rows is refused."
                    : "A run that changes, or deletes, more than this share of the rows is refused.");
    od_yaml_comment(out, 2, survey->ceiling_reason);
    put_ceiling(out, "delta", fmax(survey->delta_ceiling, OD_DELTA_CEILING));
    put_ceiling(out, "delete", fmax(survey->delete_ceiling, OD_DELETE_CEILING));
    od_yaml_comment(out, 2, "For `ogrdelta apply`, which also needs a target.");
    od_put_text(out, "  mode: upsert\n  deletes: soft  # sets retired_at; hard removes the row\n");
}

static void put_key(const od_survey *survey, od_buffer *out)
{
    od_yaml_comment(out, 0, survey->key_reason);
    od_put_text(out, "identity_column: ");
    if (survey->key.count == 1)
        od_yaml_scalar(out, survey->key.items[0]);
    else
        od_yaml_list(out, survey->key.items, survey->key.count);
    od_put_text(out, survey->paired ? "\nduplicates: {mode: pair}\n" : "\n");
    if (survey->match)
        od_put_text(out, survey->match == OD_MATCH_LINKS ? "match: {mode: links}  # finds splits and merges\n"
                                                         : "match: {}\n");
}

/* One entry of `layers`, with each line behind `margin`. */
static void put_layer(od_survey *layer, const char *margin, od_buffer *out)
{
    const od_survey *shared = layer->whole;
    od_buffer entry = {0}, keys = {0}, part = {0};
    put_key(layer, &keys);
    od_yaml_comment(&keys, 0, unless_same(layer->crs_reason, shared->crs_reason));
    put_crs(layer, shared, &keys);
    put_reading(layer, shared, &part);
    od_yaml_block(&keys, "source:\n", "", &part);
    od_put_text(&keys, "hash:\n");
    put_geometry(layer, shared, &keys);
    od_yaml_comment(&keys, 2, layer->hash_reason);
    put_columns_briefly(layer, &keys, "attributes", OD_USE_HASHED);
    put_columns_briefly(layer, &keys, "exclude", OD_USE_EXCLUDED);
    put_rules(layer, &keys);
    od_yaml_comment(&keys, 0, layer->ceiling_reason);
    put_ceiling(&part, "delta", layer->delta_ceiling);
    put_ceiling(&part, "delete", layer->delete_ceiling);
    od_yaml_block(&keys, "apply:\n", "", &part);
    od_yaml_scalar(&entry, layer->name);
    od_yaml_block(&entry, ":\n", "  ", &keys);
    entry.failed |= layer->arena.failed;
    od_yaml_block(out, "", margin, &entry);
}

static void put_layers(od_survey *survey, od_buffer *out)
{
    od_put_text(out, "\n");
    od_yaml_comment(
        out, 0,
        "Each layer's keys are laid over those above. A change in one of its `attributes` makes a row "
        "`updated`. The columns in `exclude` are written with each row, but never compared.");
    od_put_text(out, "layers:\n");
    for (size_t i = 0; i < survey->layer_count; i++) {
        od_put_text(out, i ? "\n" : "");
        put_layer(&survey->layers[i], "  ", out);
    }
    for (size_t i = 0; i < survey->new_layer_count; i++) {
        od_put_text(out, "\n");
        put_layer(&survey->new_layers[i], "  # ", out);
    }
}

od_status od_survey_write(od_survey *survey, const char **yaml, od_error *error)
{
    od_buffer out = {0};
    const od_extract *older = survey->extracts, *newest = od_newest(survey);
    od_yaml_comment(&out, 0,
                    od_arena_printf(&survey->arena,
                                    "Written by `ogrdelta init` from %s%s%s. Check it before the first run.",
                                    older->label, older == newest ? "" : " and ",
                                    older == newest ? "" : newest->label));
    for (size_t i = 0; i < survey->omissions.count; i++)
        od_yaml_comment(&out, 0,
                        od_arena_printf(&survey->arena, "Note that %s.", survey->omissions.items[i]));
    od_put_text(&out, "policy_version: \"1\"  # change it whenever you change what is hashed\n");
    if (!survey->all) {
        od_yaml_entry(&out, 0, "layer", od_survey_layer_name(survey), NULL);
        put_key(survey, &out);
    }
    put_crs(survey, &NOTHING_SHARED, &out);
    put_delivery(survey, &out);
    od_yaml_comment(&out, 2, survey->crs_reason);
    put_reading(survey, &NOTHING_SHARED, &out);
    if (survey->all) {
        od_put_text(&out, "\nhash:\n");
        put_geometry(survey, &NOTHING_SHARED, &out);
        od_put_text(&out, NULL_TOKEN);
    } else {
        put_hash(survey, &out);
    }
    put_apply(survey, &out);
    if (survey->all)
        put_layers(survey, &out);
    *yaml = (const char *)od_arena_take(&survey->arena, &out).data;
    return od_arena_check(&survey->arena, error);
}

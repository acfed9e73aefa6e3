/* The order of the decisions, and what becomes of each column. */
#include "survey/survey.h"

#include <cpl_string.h>
#include <utf8proc.h>

#include "base/ascii.h"
#include "source/locate/dataset_name.h"

enum { ROWS_THAT_SHOW_NEW_IDS = 3, ROWS_THAT_SHOW_A_HABIT = 10, ROWS_THAT_SHOW_DISUSE = 100 };

int CPL_STDCALL od_survey_progress(double done, const char *message, void *data)
{
    const od_survey *survey = data;
    return !survey->progress || survey->progress(survey->from + done * (survey->to - survey->from), message,
                                                 survey->progress_data);
}

static od_status take_option(od_survey *survey, const char *option, od_strings *passed, od_error *error)
{
    enum { IDENTITY, SIGNALS, MATCH, POLICY, ALL, LAYER, VIEWS = 9 };
    static const char *const names[] = {"IDENTITY",    "SIGNALS",      "MATCH",         "POLICY",
                                        "ALL",         "SOURCE_LAYER", "SOURCE_OPTION", "SOURCE_DRIVER",
                                        "NUM_THREADS", "KINDS",        "DETAIL",        "FORCE"};
    size_t size = strcspn(option, "="), known = survey->comparing ? OD_COUNT(names) : VIEWS, which = 0;
    const char *name = od_arena_copy(&survey->arena, (od_span){(const uint8_t *)option, size});
    const char *value = option + size + (option[size] != '\0');
    while (which < known && !od_name_equal(name, names[which]))
        which++;
    const char *nearest = which == known ? od_nearest(name, names, known) : NULL;
    if (which == known)
        return od_fail_as(error, OGRDELTA_USAGE, "there is no option %s%s%s%s", name,
                          nearest ? "; did you mean " : "", nearest ? nearest : "", nearest ? "?" : "");
    if (!*value)
        return od_fail_as(error, OGRDELTA_USAGE, "%s must be given a value", name);
    if (which == IDENTITY || which == LAYER)
        od_strings_add(which == LAYER ? &survey->wanted_layers : &survey->identities, &survey->arena, value);
    if (which == SIGNALS || which == ALL) {
        *(which == ALL ? &survey->all : &survey->signals) = CPLTestBoolean(value);
    } else if (which == MATCH) {
        survey->must_match = CPLTestBoolean(value);
        survey->must_not_match = !survey->must_match;
    } else if (which <= POLICY) {
        *(which == IDENTITY ? &survey->identity : &survey->policy_path) = value;
    } else {
        od_strings_add(passed, &survey->arena, option);
    }
    return OGRDELTA_OK;
}

od_status od_survey_take_options(od_survey *survey, const char *const *options, od_error *error)
{
    od_strings passed = {0};
    for (; options && *options; options++)
        OD_TRY(take_option(survey, *options, &passed, error));
    if (survey->must_match && survey->signals)
        return od_fail_as(error, OGRDELTA_USAGE,
                          "a catalogue's rows are known by their names; give -signals without -match");
    OD_TRY(od_options_parse(passed.items, &survey->arena, &survey->options, error));
    survey->cache = OD_NEW_SOURCE_CACHE;
    survey->options.scan.cache = &survey->cache;
    return OGRDELTA_OK;
}

static void merge_spelling(od_spelling *all, const od_spelling *more)
{
    all->possible &= more->possible;
    all->ambiguous |= more->ambiguous;
    all->unusual |= more->unusual;
}

/* A column without values says nothing of its type. */
static void merge(od_profile *all, const od_profile *more)
{
    if (!all->values && more->values) {
        all->natural = more->natural;
        all->fits = more->fits;
    }
    all->fits &= more->values ? more->fits : ~0U;
    all->null_words |= more->null_words;
    merge_spelling(&all->number, &more->number);
    merge_spelling(&all->date, &more->date);
    all->values += more->values;
    all->nulls += more->nulls;
    all->words += more->words;
    all->gaps += more->gaps;
    all->longest = all->longest > more->longest ? all->longest : more->longest;
    all->varies |= more->varies;
    all->fractional |= more->fractional;
    all->leading_zeros |= more->leading_zeros;
    all->broken_json |= more->broken_json;
    all->loose |= more->loose;
    all->partial |= more->partial;
    all->skips |= more->skips;
}

/* Such as an empty GeoJSON file: it lacks no column. */
static bool is_blank(const od_extract *extract)
{
    return !extract->cell_hashes.rows &&
           extract->schema.count == od_schema_geometry_count(&extract->schema) + (extract->fid >= 0);
}

static int find_column(const od_extract *extract, const od_column *column, size_t likely)
{
    const od_schema *schema = &extract->schema;
    if (column->is_geometry)
        return extract->shape;
    if (likely < schema->count && !schema->columns[likely].is_geometry &&
        od_name_equal(schema->columns[likely].name, column->name))
        return (int)likely;
    return od_schema_find(schema, column->name, false);
}

static void add_trait(od_survey *survey, size_t side, size_t at)
{
    const od_extract *own = &survey->extracts[side], *other = &survey->extracts[!side];
    const od_column *column = &own->schema.columns[at];
    int partner = survey->extract_count == 2 ? find_column(other, column, at) : -1;
    if ((column->is_geometry && (int)at != own->shape) || (partner >= 0 && side == 0))
        return;
    od_trait *trait = &survey->traits[survey->trait_count++];
    *trait = (od_trait){.name = column->is_geometry ? "geometry" : column->name,
                        .hints = od_hints_of(column->is_geometry ? "" : column->name),
                        .all = own->profiles[at],
                        .is_geometry = column->is_geometry,
                        .is_fid = (int)at == own->fid && (partner < 0 || partner == other->fid)};
    trait->columns[side] = (int)at;
    trait->columns[!side] = partner;
    if (partner >= 0)
        merge(&trait->all, &other->profiles[partner]);
    bool half_hidden = !trait->is_fid && ((int)at == own->fid || (partner >= 0 && partner == other->fid));
    trait->shared = (partner >= 0 || is_blank(other) || survey->extract_count == 1) && !trait->all.partial;
    trait->counts = !trait->is_geometry && !trait->all.skips && trait->all.varies;
    if (trait->is_fid && own->fid_is_own) {
        trait->hints.rank = OD_RANK_ID;
        trait->hints.row_number = trait->counts || !trait->all.varies;
        trait->shared &= !trait->hints.row_number;
    }
    trait->hints.row_number &= od_profile_fits(&trait->all, OD_TYPE_NUMBER) && !trait->all.fractional &&
                               (trait->counts || half_hidden || od_find_any_case(trait->name, "id"));
}

static bool can_be_named(const char *name)
{
    int32_t code;
    for (utf8proc_ssize_t at = 0, size; name[at]; at += size)
        if ((size = utf8proc_iterate((const uint8_t *)name + at, -1, &code)) <= 0)
            return false;
    return *name != '\0';
}

static od_status list_traits(od_survey *survey, od_error *error)
{
    size_t most = survey->extracts[0].schema.count + survey->extracts[1].schema.count + 1;
    survey->traits = od_arena_alloc(&survey->arena, most, sizeof *survey->traits);
    if (!survey->traits)
        return od_no_memory(error);
    od_survey_rename_columns(survey);
    for (size_t side = survey->extract_count; side--;)
        for (size_t i = 0; i < survey->extracts[side].schema.count; i++)
            add_trait(survey, side, i);
    for (od_trait *trait = survey->traits; trait < survey->traits + survey->trait_count; trait++) {
        if (!can_be_named(trait->name)) {
            trait->use = OD_USE_NONE;
            trait->reason = "its name is empty or not UTF-8";
        } else if (od_strings_find_name(&survey->lessons.lasting_ids, trait->name) >= 0) {
            trait->counts = trait->hints.row_number = trait->hints.global_id = false;
            trait->hints.rank = OD_RANK_ID;
        } else if (trait->hints.global_id && survey->lessons.doubts_global_id) {
            trait->use = OD_USE_EXCLUDED;
            trait->reason = "made anew in other layers; this one may not have been exported again";
        }
    }
    return od_arena_check(&survey->arena, error);
}

/* Why the column looks like a mark of the export rather than of the feature, or NULL. */
static const char *stamp_reason(const od_survey *survey, const od_trait *trait)
{
    const od_profile *all = &trait->all;
    bool is_time = all->values && od_profile_fits(all, OD_TYPE_DATETIME);
    bool named = trait->hints.stamp || (trait->hints.export && is_time);
    bool one_time = is_time && !all->varies && !all->nulls;
    if (survey->match_count && trait->changed >= OD_NEARLY_ALL &&
        (named || (one_time && survey->match_count > 2) ||
         (is_time && trait->hints.edited && survey->match_count >= ROWS_THAT_SHOW_A_HABIT)))
        return "an export stamp: it changed on nearly every row";
    if (survey->comparing || trait->changed > 0)
        return NULL;
    if (named)
        return "by its name, an export stamp";
    return one_time && !survey->match_count && all->values >= ROWS_THAT_SHOW_A_HABIT
               ? "one time on every row, so likely an export stamp"
               : NULL;
}

/* Each row has a value of its own, and another in the next delivery. A recoded status has neither. */
static bool is_made_anew(const od_survey *survey, const od_trait *trait)
{
    const od_profile *all = &trait->all;
    bool is_token = trait->hints.rank == OD_RANK_OTHER && !trait->hints.measure &&
                    all->natural == OD_TYPE_TEXT && !all->fits && !all->gaps && !survey->comparing;
    return survey->match_count >= ROWS_THAT_SHOW_NEW_IDS && trait->changed >= OD_NEARLY_ALL &&
           trait->share >= OD_NEARLY_ALL && (trait->hints.rank == OD_RANK_ID || is_token);
}

static const char *reason_to_exclude(od_survey *survey, const od_trait *trait)
{
    const od_hints *hints = &trait->hints;
    if (trait->all.partial)
        return "only some of the files have it";
    if (!trait->shared && survey->whole)
        return trait->columns[0] < 0
                   ? "only in the newer delivery; move to `attributes` what all later ones have"
                   : "only in the older delivery";
    if (!trait->shared)
        return od_arena_printf(&survey->arena, "only the %s delivery has it",
                               trait->columns[0] < 0 ? "newer" : "older");
    if (od_strings_find_name(&survey->lessons.renumbered_ids, trait->name) >= 0)
        return NULL;
    if (hints->row_number)
        return "a row number";
    if (trait->counts && !hints->measure &&
        (hints->rank >= OD_RANK_CODE || od_newest(survey)->cell_hashes.rows >= ROWS_THAT_SHOW_A_HABIT))
        return "it counts the rows in order, as a row number does";
    if (is_made_anew(survey, trait))
        return "made anew with each export: it is unique, and changed on nearly every row";
    if (hints->global_id && !od_survey_can_measure(survey) && !survey->comparing)
        return "many exports make it anew; hash it if yours does not";
    if (hints->derived && survey->hashes_geometry && !survey->comparing)
        return "derived from the geometry";
    if (survey->extract_count == 1 && survey->extracts->schemaless && !trait->all.values &&
        trait->all.nulls >= ROWS_THAT_SHOW_DISUSE)
        return "null on every row, so the next GeoJSON file may lack it; hash it if it will be filled";
    return stamp_reason(survey, trait);
}

/* The strongest signal, and the next as long as some rows lack all so far. */
static void choose_signals(od_survey *survey)
{
    static const char *const names[] = {"content", "modification time", "size"};
    od_strings taken = {0};
    bool covered = false;
    for (od_signal signal = 0; signal < OD_SIGNAL_NONE && !covered; signal++) {
        bool found = false;
        for (od_trait *trait = survey->traits; trait < survey->traits + survey->trait_count; trait++) {
            if (trait->hints.signal != signal || trait->use != OD_USE_EXCLUDED || !trait->shared)
                continue;
            trait->use = OD_USE_HASHED;
            trait->reason = NULL;
            found = true;
            covered |= !trait->all.nulls && !trait->all.words;
        }
        if (found)
            od_strings_add(&taken, &survey->arena, names[signal]);
    }
    survey->hash_reason =
        taken.count ? od_arena_printf(&survey->arena, "Only the strongest signal of change is hashed: %s.",
                                      od_strings_joined(&taken, "; for rows without it, ", &survey->arena))
                    : "No column signals change, so the keys alone are compared: rows come and go.";
}

static void choose_columns(od_survey *survey)
{
    for (od_trait *trait = survey->traits; trait < survey->traits + survey->trait_count; trait++) {
        if (trait->use != OD_USE_HASHED)
            continue;
        if (trait->is_geometry || trait->is_fid) {
            trait->use = OD_USE_NONE;
            continue;
        }
        if (survey->signals && trait->shared)
            trait->reason = trait->hints.signal == OD_SIGNAL_NONE ? "no signal of change" : "a weaker signal";
        else
            trait->reason = reason_to_exclude(survey, trait);
        trait->use = trait->reason ? OD_USE_EXCLUDED : OD_USE_HASHED;
    }
    if (survey->signals)
        choose_signals(survey);
}

void od_survey_tell_labels_apart(od_survey *survey)
{
    od_extract *extracts = survey->extracts;
    bool same = survey->extract_count == 2 && strcmp(extracts[0].label, extracts[1].label) == 0;
    for (size_t side = 0; same && side < 2; side++)
        extracts[side].label = od_path_label(&survey->arena, extracts[side].name);
}

od_status od_survey_make(od_survey *survey, const char *older, const char *newer, od_error *error)
{
    survey->extracts[0].name = older;
    survey->extracts[1].name = newer;
    survey->extract_count = newer ? 2 : 1;
    for (size_t side = survey->extract_count; side--;) {
        survey->from = survey->to;
        survey->to += newer ? OD_READING_SHARE / 2 : 1;
        OD_TRY(od_extract_read(survey, survey->extracts[1].layer, &survey->extracts[side], error));
    }
    survey->from = survey->to;
    od_survey_tell_labels_apart(survey);
    OD_TRY(list_traits(survey, error));
    for (size_t i = 0; i < survey->trait_count; i++)
        survey->hashes_geometry |=
            survey->traits[i].is_geometry && survey->traits[i].shared && !survey->signals;
    OD_TRY(od_survey_choose_key(survey, error));
    if (!survey->key.count)
        return od_arena_check(&survey->arena, error);
    OD_TRY(od_survey_choose_crs(survey, error));
    choose_columns(survey);
    od_survey_choose_types(survey);
    if (!survey->comparing)
        OD_TRY(od_survey_find_rounding(survey, error));
    return od_arena_check(&survey->arena, error);
}

void od_survey_free(od_survey *survey)
{
    for (size_t i = 0; i < survey->layer_count; i++)
        od_survey_free(&survey->layers[i]);
    for (size_t i = 0; i < survey->new_layer_count; i++)
        od_survey_free(&survey->new_layers[i]);
    for (size_t side = 0; side < OD_COUNT(survey->extracts); side++)
        od_cell_hashes_close(&survey->extracts[side].cell_hashes);
    if (survey->options.scan.cache == &survey->cache)
        od_source_cache_free(&survey->cache);
    od_arena_free(&survey->arena);
}

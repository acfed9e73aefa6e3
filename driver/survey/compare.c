/* Two datasets, compared as two runs on a store that nobody else sees. */
#include <cpl_port.h>

#include "run/delta.h"
#include "survey/nameless.h"
#include "survey/survey.h"

static void add_option(od_survey *survey, od_strings *options, const char *name, const char *value)
{
    od_strings_add(options, &survey->arena, od_arena_printf(&survey->arena, "%s=%s", name, value));
}

static void add_all(od_strings *list, const od_strings *more, od_arena *arena)
{
    for (size_t i = 0; i < more->count; i++)
        od_strings_add(list, arena, more->items[i]);
}

/* `yaml` is NULL for the policy in the survey's file. */
static od_status start_run(od_survey *survey, const char *yaml, size_t side, ogrdelta_delta **delta,
                           od_error *error)
{
    const od_extract *extract = &survey->extracts[side];
    od_strings options = {0};
    add_all(&options, &survey->source_options, &survey->arena);
    if (side)
        add_all(&options, &survey->view_options, &survey->arena);
    if (yaml)
        add_option(survey, &options, "POLICY_TEXT", yaml);
    if (extract->other_layers.count)
        add_option(survey, &options, "SOURCE_LAYER", extract->layer);
    add_option(survey, &options, "SOURCE", extract->name);
    add_option(survey, &options, "STORE", "/");
    add_option(survey, &options, "ACCEPT", "YES");
    OD_TRY(od_arena_check(&survey->arena, error));
    OD_TRY(od_delta_new(yaml ? "the policy from init" : survey->policy_path, options.items, delta, error));
    /* What a policy says of its store and of skipping rows is for a series of deliveries. */
    od_policy *policy = (*delta)->policy;
    policy->store.must_exist = policy->store.checksum = policy->incremental.skip_if_unchanged = false;
    policy->store.keep_features = true;
    policy->incremental.mode = OD_FULL;
    return OGRDELTA_OK;
}

static od_status finish_run(od_survey *survey, const od_nameless *store, double until, ogrdelta_delta *delta,
                            od_error *error)
{
    survey->from = survey->to;
    survey->to = until;
    delta->store_path = od_arena_text(&delta->arena, store->path);
    delta->progress = od_survey_progress;
    delta->progress_data = survey;
    OD_TRY(od_delta_open_store(delta, error));
    OD_TRY(od_delta_scan(delta, error));
    OD_TRY(od_delta_describe(delta, error));
    od_store_close(delta->store);
    delta->store = NULL;
    delta->progress = NULL;
    return OGRDELTA_OK;
}

/* Makes the delta one that only looks, and that says nothing of its store. */
static void detach(ogrdelta_delta *delta, const ogrdelta_delta *first)
{
    static const char *const dropped[] = {"STORE",    "LAST_",    "LIVE_ROWS", "SCAN_COUNT",
                                          "BASE_RUN", "DELTA_ID", "COMMIT"};
    od_strings all = delta->metadata;
    delta->options.mode = OD_MODE_SINCE;
    delta->metadata = (od_strings){0};
    for (size_t i = 0; i < all.count; i++) {
        bool kept = true;
        for (size_t j = 0; j < OD_COUNT(dropped); j++)
            kept &= !STARTS_WITH(all.items[i], dropped[j]);
        if (kept)
            od_strings_add(&delta->metadata, &delta->arena, all.items[i]);
    }
    for (size_t i = 0; i < first->warnings.count; i++)
        if (od_strings_find_name(&delta->warnings, first->warnings.items[i]) < 0)
            od_strings_add(&delta->warnings, &delta->arena, first->warnings.items[i]);
}

static od_status run_both(od_survey *survey, const char *yaml, ogrdelta_delta **delta, od_error *error)
{
    od_status status;
    od_nameless store = {.file = -1};
    ogrdelta_delta *first = NULL, *second = NULL;
    double end = survey->comparing ? 1 : (survey->to + 2) / 3;
    OD_GOTO(start_run(survey, yaml, 0, &first, error));
    OD_GOTO(start_run(survey, yaml, 1, &second, error));
    OD_GOTO(od_nameless_open(&store, first->policy->layer, error));
    OD_GOTO(finish_run(survey, &store, (survey->to + end) / 2, first, error));
    OD_GOTO(ogrdelta_commit(first, NULL, error));
    od_findings_free(&first->findings);
    first->findings = (od_findings){0};
    OD_GOTO(finish_run(survey, &store, end, second, error));
    detach(second, first);
    OD_GOTO(od_arena_check(&second->arena, error));
    *delta = second;
    second = NULL;
cleanup:
    ogrdelta_close(first);
    ogrdelta_close(second);
    od_nameless_close(&store);
    return status;
}

od_status od_survey_try(od_survey *survey, ogrdelta_delta **delta, od_error *error)
{
    const char *yaml = NULL;
    OD_TRY(od_survey_write(survey, &yaml, error));
    return run_both(survey, yaml, delta, error);
}

static void add_item(ogrdelta_delta *delta, const char *name, const char *text)
{
    if (text && *text)
        od_strings_add(&delta->metadata, &delta->arena, od_arena_printf(&delta->arena, "%s=%s", name, text));
}

static void warn(ogrdelta_delta *delta, const char *text)
{
    if (text)
        od_strings_add(&delta->warnings, &delta->arena, text);
}

static od_status tell_choices(od_survey *survey, ogrdelta_delta *delta, od_error *error)
{
    od_arena *arena = &survey->arena;
    od_strings ignored = {0}, added = {0}, removed = {0};
    for (const od_trait *trait = survey->traits; trait < survey->traits + survey->trait_count; trait++) {
        bool one_sided = !trait->shared && !trait->all.partial;
        if (one_sided && !trait->is_fid)
            od_strings_add(trait->columns[0] < 0 ? &added : &removed, arena, trait->name);
        else if (trait->reason)
            od_strings_add(&ignored, arena, trait->name);
    }
    add_item(delta, "IDENTITY_REASON", survey->key_reason);
    add_item(delta, "IGNORED_COLUMNS", od_strings_joined(&ignored, ",", arena));
    add_item(delta, "ADDED_COLUMNS", od_strings_joined(&added, ",", arena));
    add_item(delta, "REMOVED_COLUMNS", od_strings_joined(&removed, ",", arena));
    add_item(delta, "CRS_NOTE",
             survey->bare_degrees || survey->bare_units
                 ? "There is none, so shifts are in the units of the coordinates, not in metres."
                 : survey->crs_reason);
    for (size_t i = 0; i < survey->dialect_reasons.count; i++)
        warn(delta, survey->dialect_reasons.items[i]);
    const od_extract *layered = &survey->extracts[survey->extracts[1].other_layers.count > 0];
    if (layered->other_layers.count)
        warn(delta,
             od_arena_printf(arena, "only the layer %s was compared. %s also has %s; choose with -layer",
                             layered->layer, layered->label,
                             od_strings_joined(&layered->other_layers, ", ", arena)));
    OD_TRY(od_arena_check(arena, error));
    return od_arena_check(&delta->arena, error);
}

ogrdelta_status ogrdelta_compare(const char *older, const char *newer, const char *const *options,
                                 GDALProgressFunc progress, void *progress_data, ogrdelta_delta **delta,
                                 ogrdelta_error *error)
{
    od_status status;
    od_survey survey = {.progress = progress,
                        .progress_data = progress_data,
                        .comparing = true,
                        .extracts = {{.name = older}, {.name = newer}}};
    *delta = NULL;
    if (!older || !newer)
        return od_fail_as(error, OGRDELTA_USAGE, "a comparison takes two datasets");
    OD_GOTO(od_survey_take_options(&survey, options, error));
    if (survey.policy_path && (survey.identity || survey.signals))
        OD_GOTO(od_fail_as(error, OGRDELTA_USAGE,
                           "a policy names its own key and columns; give -policy without -key and -signals"));
    if (survey.policy_path) {
        status = run_both(&survey, NULL, delta, error);
    } else {
        OD_GOTO(od_survey_make(&survey, older, newer, error));
        OD_GOTO(od_survey_try(&survey, delta, error));
        status = tell_choices(&survey, *delta, error);
    }
cleanup:
    if (status != OGRDELTA_OK) {
        ogrdelta_close(*delta);
        *delta = NULL;
    }
    od_survey_free(&survey);
    return status;
}

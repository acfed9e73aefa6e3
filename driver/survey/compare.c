/* Two datasets, compared as two runs on a store that nobody else sees. */
#include <errno.h>

#include "api/delta.h"
#include "os/file.h"
#include "survey/survey.h"

/* `yaml` is NULL for the policy in the survey's file. */
static od_status start_dataset(od_survey *survey, const char *yaml, const char *store, od_dataset **made,
                               od_error *error)
{
    OD_TRY(od_dataset_new(yaml ? "the policy from init" : survey->policy_path, yaml, store, made, error));
    od_dataset *dataset = *made;
    for (size_t i = 0; i < dataset->count; i++) {
        od_tracker *tracker = dataset->trackers[i];
        tracker->is_temporary = true;
        tracker->progress = od_survey_progress;
        tracker->progress_data = survey;
        /* What a policy says of its store and of skipping rows is for a series of deliveries. */
        od_policy *policy = tracker->policy;
        policy->store.must_exist = policy->store.checksum = policy->incremental.skip_if_unchanged = false;
        policy->store.keep_features = true;
        policy->incremental.mode = OD_FULL;
    }
    OD_TRY(od_dataset_read_store(dataset, error));
    return od_dataset_narrow(dataset, &survey->options.layers, error);
}

/* The delta of one delivery, as the next run on `store`. It owns `*dataset`. */
static od_status scan_side(od_survey *survey, const char *yaml, const char *store, size_t side, double until,
                           od_dataset **dataset, ogrdelta_delta **delta, od_error *error)
{
    const od_extract *extract = &survey->extracts[side];
    od_scan_options options = survey->options.scan;
    options.source = extract->name;
    options.source_layer = extract->other_layers.count ? extract->layer : options.source_layer;
    options.accept = true;
    options.force &= side == 1;
    options.unchanged &= side == 1;
    survey->from = survey->to;
    survey->to = until;
    od_status status = start_dataset(survey, yaml, store, dataset, error);
    if (status == OGRDELTA_OK)
        status = od_dataset_scan(*dataset, &options, error);
    if (status == OGRDELTA_OK)
        return od_delta_wrap(*dataset, &survey->options, delta, error);
    od_dataset_free(*dataset);
    return status;
}

/* Adds the warnings of the older delivery to `warnings`. */
static od_status run_both(od_survey *survey, const char *yaml, od_strings *warnings, ogrdelta_delta **delta,
                          od_error *error)
{
    od_status status;
    od_scratch scratch = {0};
    od_dataset *datasets[2] = {0};
    ogrdelta_delta *older = NULL;
    double end = survey->comparing ? 1 : (survey->to + 2) / 3;
    if (!od_scratch_make(&scratch))
        return od_fail(error, "cannot make a temporary file in %s: %s. Set TMPDIR to another folder",
                       od_temporary_folder(), strerror(errno));
    const char *store = od_arena_printf(&survey->arena, "%s/comparison.store", scratch.path);
    OD_GOTO(od_arena_check(&survey->arena, error));
    OD_GOTO(scan_side(survey, yaml, store, 0, (survey->to + end) / 2, &datasets[0], &older, error));
    for (const char *warning; (warning = ogrdelta_take_warning(older)) != NULL;)
        od_strings_add(warnings, &survey->arena, warning);
    datasets[0]->left_out = NULL; /* these layers are all that the store will have */
    OD_GOTO(od_dataset_commit(datasets[0], &(int64_t){0}, error));
    ogrdelta_close(older);
    older = NULL;
    status = scan_side(survey, yaml, store, 1, end, &datasets[1], delta, error);
cleanup:
    ogrdelta_close(older);
    od_scratch_remove(&scratch);
    return status == OGRDELTA_OK ? od_arena_check(&survey->arena, error) : status;
}

od_status od_survey_try(od_survey *survey, ogrdelta_delta **delta, od_error *error)
{
    const char *yaml = NULL;
    OD_TRY(od_survey_write(survey, &yaml, error));
    return run_both(survey, yaml, &(od_strings){0}, delta, error);
}

static void add_item(od_strings *items, od_arena *arena, const char *name, const char *text)
{
    if (text && *text)
        od_strings_add(items, arena, od_arena_printf(arena, "%s=%s", name, text));
}

/* `delta` is that of the survey's one layer. */
static od_status tell_choices(od_survey *survey, ogrdelta_delta *delta, od_error *error)
{
    od_arena *arena = &survey->arena;
    od_strings items = {0}, notes = {0};
    od_strings ignored = {0}, renamed = {0}, added = {0}, removed = {0};
    for (const od_trait *trait = survey->traits; trait < survey->traits + survey->trait_count; trait++) {
        bool one_sided = !trait->shared && !trait->all.partial;
        if (one_sided && !trait->is_fid)
            od_strings_add(trait->columns[0] < 0 ? &added : &removed, arena, trait->name);
        else if (trait->reason)
            od_strings_add(&ignored, arena, trait->name);
    }
    for (size_t i = 0; i < survey->rename_from.count; i++)
        od_strings_add(
            &renamed, arena,
            od_arena_printf(arena, "%s → %s", survey->rename_from.items[i], survey->rename_to.items[i]));
    add_item(&items, arena, "IDENTITY_REASON", survey->key_reason);
    add_item(&items, arena, "IGNORED_COLUMNS", od_strings_joined(&ignored, ",", arena));
    add_item(&items, arena, "ADDED_COLUMNS", od_strings_joined(&added, ",", arena));
    add_item(&items, arena, "REMOVED_COLUMNS", od_strings_joined(&removed, ",", arena));
    add_item(&items, arena, "RENAMED_COLUMNS", od_strings_joined(&renamed, ",", arena));
    add_item(&items, arena, "CRS_NOTE",
             survey->bare_degrees || survey->bare_units
                 ? "There is none, so shifts are in the units of the coordinates, not in metres."
                 : survey->crs_reason);
    for (size_t i = 0; i < survey->dialect_reasons.count; i++)
        od_strings_add(&notes, arena,
                       od_arena_printf(arena, "%s%s%s", survey->whole ? survey->name : "",
                                       survey->whole ? ": " : "", survey->dialect_reasons.items[i]));
    const od_extract *layered = &survey->extracts[survey->extracts[1].other_layers.count > 0];
    if (layered->other_layers.count)
        od_strings_add(&notes, arena,
                       od_arena_printf(arena,
                                       "only the layer %s was compared. %s also has %s; choose with -layer, "
                                       "or take every one with -all",
                                       layered->layer, layered->label,
                                       od_strings_joined(&layered->other_layers, ", ", arena)));
    OD_TRY(od_arena_check(arena, error));
    return od_delta_add(delta, &items, &notes, error);
}

static od_status tell_sources(od_survey *survey, od_strings *warnings, ogrdelta_delta *delta, od_error *error)
{
    od_arena *arena = &survey->arena;
    od_strings items = {0};
    add_item(&items, arena, "OLD_SOURCE", survey->extracts[0].name);
    add_item(&items, arena, "NEW_SOURCE", survey->extracts[1].name);
    for (size_t i = 0; i < items.count && !arena->failed; i++)
        od_redact((char *)items.items[i]);
    add_item(&items, arena, "REMOVED_LAYERS", od_strings_joined(&survey->lone_layers[0], "\n", arena));
    add_item(&items, arena, "ADDED_LAYERS", od_strings_joined(&survey->lone_layers[1], "\n", arena));
    for (size_t i = 0; i < survey->omissions.count; i++)
        od_strings_add(warnings, arena, survey->omissions.items[i]);
    OD_TRY(od_arena_check(arena, error));
    return od_delta_add(delta, &items, warnings, error);
}

static od_status read_policy(od_survey *survey, od_error *error)
{
    od_status status = OGRDELTA_OK;
    od_policy *policy = NULL;
    if (survey->identity || survey->signals || survey->must_match || survey->must_not_match)
        return od_fail_as(
            error, OGRDELTA_USAGE,
            "a policy names its own key and columns; give -policy without -key, -match and -signals");
    survey->options.inspect = true; /* the tracker then names the columns */
    OD_TRY(od_policy_load(survey->policy_path, &policy, error));
    if (policy->layer_count)
        status = od_survey_follow_policy(survey, policy, error);
    else if (survey->all)
        status =
            od_fail_as(error, OGRDELTA_USAGE,
                       "%s is for one layer; leave -all out, or give a policy with `layers`", policy->path);
    od_policy_free(policy);
    return status;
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
    od_strings warnings = {0};
    const char *yaml = NULL;
    *delta = NULL;
    if (!older || !newer)
        return od_fail_as(error, OGRDELTA_USAGE, "a comparison takes two datasets");
    OD_GOTO(od_survey_take_options(&survey, options, error));
    if (survey.policy_path) {
        OD_GOTO(read_policy(&survey, error));
    } else {
        OD_GOTO((survey.all ? od_survey_make_all : od_survey_make)(&survey, older, newer, error));
        OD_GOTO(od_survey_write(&survey, &yaml, error));
    }
    OD_GOTO(run_both(&survey, yaml, &warnings, delta, error));
    OD_GOTO(tell_sources(&survey, &warnings, *delta, error));
    for (int i = 0; yaml && ogrdelta_layer(*delta, i); i++)
        OD_GOTO(tell_choices(od_survey_layer(&survey, (size_t)i), ogrdelta_layer(*delta, i), error));
cleanup:
    if (status != OGRDELTA_OK) {
        ogrdelta_close(*delta);
        *delta = NULL;
    }
    od_survey_free(&survey);
    return status;
}

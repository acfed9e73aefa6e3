/* Two datasets, compared as two runs on a store that nobody else sees. */
#include <errno.h>

#include "api/delta.h"
#include "os/file.h"
#include "survey/survey.h"

/* `yaml` is NULL for the policy in the survey's file. */
static od_status start_tracker(od_survey *survey, const char *yaml, const char *store, od_tracker **made,
                               od_error *error)
{
    OD_TRY(od_tracker_new(yaml ? "the policy from init" : survey->policy_path, yaml, store, made, error));
    od_tracker *tracker = *made;
    tracker->is_temporary = true;
    tracker->progress = od_survey_progress;
    tracker->progress_data = survey;
    /* What a policy says of its store and of skipping rows is for a series of deliveries. */
    od_policy *policy = tracker->policy;
    policy->store.must_exist = policy->store.checksum = policy->incremental.skip_if_unchanged = false;
    policy->store.keep_features = true;
    policy->incremental.mode = OD_FULL;
    return od_tracker_read_store(tracker, error);
}

static od_status scan_side(od_survey *survey, size_t side, double until, od_tracker *tracker,
                           od_changeset **changeset, od_error *error)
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
    return od_tracker_scan(tracker, &options, changeset, error);
}

static od_status commit_older(od_survey *survey, const char *yaml, const char *store, double until,
                              od_strings *warnings, od_error *error)
{
    od_status status;
    od_tracker *tracker = NULL;
    od_changeset *older = NULL;
    OD_GOTO(start_tracker(survey, yaml, store, &tracker, error));
    OD_GOTO(scan_side(survey, 0, until, tracker, &older, error));
    for (size_t i = 0; i < older->warnings.count; i++)
        od_strings_add(warnings, &survey->arena, older->warnings.items[i]);
    status = od_tracker_commit(tracker, (const od_changeset *[]){older}, 1, &(int64_t){0}, error);
cleanup:
    od_changeset_free(older);
    od_tracker_free(tracker);
    return status;
}

/* The delta gets `items` in its metadata, and `notes` after the warnings of both deliveries. */
static od_status run_both(od_survey *survey, const char *yaml, const od_strings *items,
                          const od_strings *notes, ogrdelta_delta **delta, od_error *error)
{
    od_status status;
    od_scratch scratch = {0};
    od_strings warnings = {0};
    od_tracker *tracker = NULL;
    od_changeset *newer = NULL;
    double end = survey->comparing ? 1 : (survey->to + 2) / 3;
    if (!od_scratch_make(&scratch))
        return od_fail(error, "cannot make a temporary file in %s: %s. Set TMPDIR to another folder",
                       od_temporary_folder(), strerror(errno));
    const char *store = od_arena_printf(&survey->arena, "%s/comparison.store", scratch.path);
    OD_GOTO(od_arena_check(&survey->arena, error));
    OD_GOTO(commit_older(survey, yaml, store, (survey->to + end) / 2, &warnings, error));
    OD_GOTO(start_tracker(survey, yaml, store, &tracker, error));
    OD_GOTO(scan_side(survey, 1, end, tracker, &newer, error));
    for (size_t i = 0; i < notes->count; i++)
        od_strings_add(&warnings, &survey->arena, notes->items[i]);
    od_dataset *dataset = NULL;
    status = od_dataset_of(tracker, newer, &dataset, error);
    tracker = NULL;
    if (status == OGRDELTA_OK)
        status = od_delta_wrap(dataset, &survey->options, items, &warnings, delta, error);
cleanup:
    od_tracker_free(tracker);
    od_scratch_remove(&scratch);
    return status == OGRDELTA_OK ? od_arena_check(&survey->arena, error) : status;
}

od_status od_survey_try(od_survey *survey, ogrdelta_delta **delta, od_error *error)
{
    const char *yaml = NULL;
    OD_TRY(od_survey_write(survey, &yaml, error));
    return run_both(survey, yaml, &(od_strings){0}, &(od_strings){0}, delta, error);
}

static void add_item(od_strings *items, od_arena *arena, const char *name, const char *text)
{
    if (text && *text)
        od_strings_add(items, arena, od_arena_printf(arena, "%s=%s", name, text));
}

static void tell_choices(od_survey *survey, od_strings *items, od_strings *notes)
{
    od_arena *arena = &survey->arena;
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
    add_item(items, arena, "IDENTITY_REASON", survey->key_reason);
    add_item(items, arena, "IGNORED_COLUMNS", od_strings_joined(&ignored, ",", arena));
    add_item(items, arena, "ADDED_COLUMNS", od_strings_joined(&added, ",", arena));
    add_item(items, arena, "REMOVED_COLUMNS", od_strings_joined(&removed, ",", arena));
    add_item(items, arena, "RENAMED_COLUMNS", od_strings_joined(&renamed, ",", arena));
    add_item(items, arena, "CRS_NOTE",
             survey->bare_degrees || survey->bare_units
                 ? "There is none, so shifts are in the units of the coordinates, not in metres."
                 : survey->crs_reason);
    for (size_t i = 0; i < survey->dialect_reasons.count; i++)
        od_strings_add(notes, arena, survey->dialect_reasons.items[i]);
    const od_extract *layered = &survey->extracts[survey->extracts[1].other_layers.count > 0];
    if (layered->other_layers.count)
        od_strings_add(notes, arena,
                       od_arena_printf(arena,
                                       "only the layer %s was compared. %s also has %s; choose with -layer",
                                       layered->layer, layered->label,
                                       od_strings_joined(&layered->other_layers, ", ", arena)));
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
    od_strings items = {0}, notes = {0};
    const char *yaml = NULL;
    *delta = NULL;
    if (!older || !newer)
        return od_fail_as(error, OGRDELTA_USAGE, "a comparison takes two datasets");
    OD_GOTO(od_survey_take_options(&survey, options, error));
    if (survey.policy_path &&
        (survey.identity || survey.signals || survey.must_match || survey.must_not_match))
        OD_GOTO(od_fail_as(
            error, OGRDELTA_USAGE,
            "a policy names its own key and columns; give -policy without -key, -match and -signals"));
    add_item(&items, &survey.arena, "OLD_SOURCE", older);
    add_item(&items, &survey.arena, "NEW_SOURCE", newer);
    for (size_t i = 0; i < items.count && !survey.arena.failed; i++)
        od_redact((char *)items.items[i]);
    survey.options.inspect = survey.policy_path != NULL; /* the tracker then names the columns */
    if (!survey.policy_path) {
        OD_GOTO(od_survey_make(&survey, older, newer, error));
        OD_GOTO(od_survey_write(&survey, &yaml, error));
        tell_choices(&survey, &items, &notes);
    }
    status = run_both(&survey, yaml, &items, &notes, delta, error);
cleanup:
    if (status != OGRDELTA_OK) {
        ogrdelta_close(*delta);
        *delta = NULL;
    }
    od_survey_free(&survey);
    return status;
}

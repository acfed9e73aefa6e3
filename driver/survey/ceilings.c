/* What the guards would say to a survey's policy. One layer's refusal stops a whole dataset, so there each
 * layer gets ceilings that pass what is known of it. */
#include <math.h>

#include "api/delta.h"
#include "base/min_max.h"
#include "survey/survey.h"

enum { HANDFUL = 5 };

static uint64_t count_of(const ogrdelta_delta *delta, ogrdelta_kind kind)
{
    return delta ? (uint64_t)ogrdelta_count(delta, kind) : 0;
}

static const char *counts_in_words(od_arena *arena, const ogrdelta_delta *delta)
{
    return od_arena_printf(arena, "%s inserted, %s updated, %s deleted and %s unchanged",
                           od_grouped(count_of(delta, OGRDELTA_INSERTED)).text,
                           od_grouped(count_of(delta, OGRDELTA_UPDATED)).text,
                           od_grouped(count_of(delta, OGRDELTA_DELETED)).text,
                           od_grouped(count_of(delta, OGRDELTA_UNCHANGED)).text);
}

/* The next twentieth above `count` of `rows`, if that is above `ceiling`; else 0. */
static double raised(double ceiling, uint64_t count, uint64_t rows)
{
    double ratio = rows ? (double)count / (double)rows : 0;
    return ratio > ceiling ? (floor(20 * ratio + 1e-9) + 1) / 20 : 0;
}

/* In a small layer, a few edits are a large share. Returns whether that needs higher ceilings. */
static bool allow_a_handful(od_survey *layer)
{
    uint64_t rows = od_newest(layer)->cell_hashes.rows;
    layer->delta_ceiling = raised(OD_DELTA_CEILING, HANDFUL, rows);
    layer->delete_ceiling =
        fmin(1, raised(OD_DELETE_CEILING, OD_MIN((rows + 3) / 4, (uint64_t)HANDFUL), rows));
    return layer->delta_ceiling + layer->delete_ceiling > 0;
}

/* Returns whether the trial is above a ceiling. Only one of several layers then gets a higher one. */
static bool allow_trial(od_survey *layer, const ogrdelta_delta *trial)
{
    uint64_t live = layer->extracts[0].cell_hashes.rows, deleted = count_of(trial, OGRDELTA_DELETED);
    uint64_t changes = count_of(trial, OGRDELTA_INSERTED) + count_of(trial, OGRDELTA_UPDATED) + deleted;
    double for_changes = raised(fmax(layer->delta_ceiling, OD_DELTA_CEILING), changes, live);
    double for_deletes = fmin(1, raised(fmax(layer->delete_ceiling, OD_DELETE_CEILING), deleted, live));
    if (layer->whole) {
        layer->delta_ceiling = fmax(layer->delta_ceiling, for_changes);
        layer->delete_ceiling = fmax(layer->delete_ceiling, for_deletes);
    }
    return for_changes + for_deletes > 0;
}

static const char *trial_in_words(od_survey *survey, const ogrdelta_delta *trial)
{
    const char *counts = counts_in_words(&survey->arena, trial);
    return survey->whole ? od_arena_printf(&survey->arena, "%s.", counts)
                         : od_arena_printf(&survey->arena, "From %s to %s, this policy finds %s.",
                                           survey->extracts[0].label, survey->extracts[1].label, counts);
}

/* `objections` are those of the guards in the trial, as "key: reason". */
static void choose_for_layer(od_survey *layer, const ogrdelta_delta *trial, const od_strings *objections)
{
    od_arena *arena = &layer->arena;
    od_strings said = {0};
    bool is_small = allow_a_handful(layer);
    if (trial)
        od_strings_add(&said, arena, trial_in_words(layer, trial));
    if (allow_trial(layer, trial))
        od_strings_add(&said, arena,
                       layer->whole
                           ? "To pass that, it has higher ceilings; remove them if so many are not usual."
                           : "That is above a ceiling, so that run will need -accept.");
    else if (is_small)
        od_strings_add(&said, arena, "With so few rows, the ceilings are raised to let a handful change.");
    for (size_t i = 0; layer->whole && i < objections->count; i++)
        if (strncmp(objections->items[i], "apply.", strlen("apply.")) != 0)
            od_strings_add(
                &said, arena,
                od_arena_printf(arena, "That run will need -accept, for %s.", objections->items[i]));
    layer->ceiling_reason = od_strings_joined(&said, " ", arena);
}

void od_survey_choose_ceilings(od_survey *survey, ogrdelta_delta *trial)
{
    for (size_t i = 0; i < (survey->all ? survey->layer_count : 1); i++)
        choose_for_layer(od_survey_layer(survey, i), trial ? ogrdelta_layer(trial, (int)i) : NULL,
                         trial ? &od_delta_dataset(trial)->changesets[i]->tripped : &(od_strings){0});
    for (size_t i = 0; i < survey->new_layer_count; i++)
        choose_for_layer(&survey->new_layers[i], NULL, &(od_strings){0});
    if (survey->all && trial)
        survey->ceiling_reason = trial_in_words(survey, trial);
}

/* What the guards would say to a survey's policy. One layer's refusal stops a whole dataset, so there each
 * layer gets ceilings that pass what is known of it. */
#include <math.h>

#include "api/delta.h"
#include "survey/survey.h"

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

/* Returns whether the trial is above a shared ceiling. */
static bool raise_for_trial(od_survey *layer, const ogrdelta_delta *trial)
{
    uint64_t live = layer->extracts[0].cell_hashes.rows, deleted = count_of(trial, OGRDELTA_DELETED);
    uint64_t changes = count_of(trial, OGRDELTA_INSERTED) + count_of(trial, OGRDELTA_UPDATED) + deleted;
    layer->delta_ceiling = raised(OD_DELTA_CEILING, changes, live);
    layer->delete_ceiling = raised(OD_DELETE_CEILING, deleted, live);
    return layer->delta_ceiling + layer->delete_ceiling > 0;
}

/* `objections` are those of the guards in the trial, as "key: reason". */
static void choose_for_layer(od_survey *layer, const ogrdelta_delta *trial, const od_strings *objections)
{
    od_buffer reason = {0};
    uint64_t rows = od_newest(layer)->cell_hashes.rows;
    if (trial)
        od_buffer_printf(&reason, "%s.", counts_in_words(&layer->arena, trial));
    if (raise_for_trial(layer, trial))
        od_put_text(&reason, " To pass that, it has higher ceilings; remove them if so many are not usual.");
    else if (raised(OD_DELETE_CEILING, 1, rows) > 0)
        od_buffer_printf(&reason, "%sIt is so small that one row is above the shared ceiling.",
                         trial ? " " : "");
    layer->delta_ceiling = fmax(layer->delta_ceiling, raised(OD_DELTA_CEILING, 1, rows));
    layer->delete_ceiling = fmin(1, fmax(layer->delete_ceiling, raised(OD_DELETE_CEILING, 1, rows)));
    for (size_t i = 0; i < objections->count; i++)
        if (strncmp(objections->items[i], "apply.", strlen("apply.")) != 0)
            od_buffer_printf(&reason, " That run will need -accept, for %s.", objections->items[i]);
    layer->ceiling_reason = (const char *)od_arena_take(&layer->arena, &reason).data;
}

void od_survey_choose_ceilings(od_survey *survey, ogrdelta_delta *trial)
{
    for (size_t i = 0; i < survey->layer_count; i++)
        choose_for_layer(&survey->layers[i], trial ? ogrdelta_layer(trial, (int)i) : NULL,
                         trial ? &od_delta_dataset(trial)->changesets[i]->tripped : &(od_strings){0});
    for (size_t i = 0; i < survey->new_layer_count; i++)
        choose_for_layer(&survey->new_layers[i], NULL, &(od_strings){0});
    if (trial)
        survey->ceiling_reason = od_arena_printf(
            &survey->arena, "From %s to %s, this policy finds %s.%s", survey->extracts[0].label,
            survey->extracts[1].label, counts_in_words(&survey->arena, trial),
            !survey->all && raise_for_trial(survey, trial)
                ? " That is above a ceiling, so that run will need -accept."
                : "");
}

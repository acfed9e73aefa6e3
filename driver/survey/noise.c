/* What two deliveries show to be noise. It is measured on a trial run, so a change is what it always is. */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "base/number.h"
#include "base/sort.h"
#include "survey/survey.h"

enum { MOST_SAMPLED = 20000, FEWEST_ROWS = 3, MANY_DECIMALS = 3, MOST_DECIMALS = 22 };

/* Metres. Beyond it, a shift of every feature is more likely a new survey than rounding. */
static const double MOST_COORDINATE_NOISE = 0.1;

static int by_size(const void *a, const void *b)
{
    return OD_ORDER(*(const double *)a, *(const double *)b);
}

/* A tolerance of 1, 2 or 5 times a power of ten that covers the bulk of the differences times `margin`, if
 * they are within `limit`; else 0. Those far above the median are real edits. */
static double tolerance_for(od_buffer *differences, double margin, double limit)
{
    double *sizes = OD_ITEMS(differences, double);
    size_t count = OD_ITEM_COUNT(differences, double), last = count / 2;
    if (count < FEWEST_ROWS)
        return 0;
    qsort(sizes, count, sizeof *sizes, by_size);
    while (last + 1 < count && sizes[last + 1] <= 5 * sizes[count / 2])
        last++;
    if (sizes[last] > limit)
        return 0;
    double wanted = margin * sizes[last], power = pow(10, floor(log10(wanted)));
    return power * (wanted <= 2 * power ? 2 : wanted <= 5 * power ? 5 : 10);
}

static od_status sample_shifts(ogrdelta_delta *delta, od_buffer *shifts, double *share, od_error *error)
{
    od_status status;
    ogrdelta_table *table = NULL;
    ogrdelta_cursor *cursor = NULL;
    OD_GOTO(ogrdelta_table_get(delta, ogrdelta_table_name(delta, 0), &table, error));
    OD_GOTO(ogrdelta_cursor_open(table, &cursor, error));
    int field = OGR_FD_GetFieldIndex(ogrdelta_cursor_definition(cursor), "delta_shift");
    int64_t rows = ogrdelta_table_rows(table), step = rows / MOST_SAMPLED + 1;
    for (int64_t row = 0; row < rows; row += step) {
        OGRFeatureH feature = NULL;
        OD_GOTO(ogrdelta_cursor_read(cursor, row, &feature, error));
        double shift = OGR_F_GetFieldAsDouble(feature, field);
        OGR_F_Destroy(feature);
        if (shift > 0)
            od_put(shifts, &shift, sizeof shift);
    }
    size_t moved = OD_ITEM_COUNT(shifts, double);
    *share = (double)moved * (double)step / (double)(rows + ogrdelta_count(delta, OGRDELTA_UNCHANGED));
    status = od_buffer_check(shifts, error);
cleanup:
    ogrdelta_cursor_close(cursor);
    return status;
}

static od_status quieten_geometry(od_survey *survey, ogrdelta_delta *delta, bool *changed, od_error *error)
{
    od_buffer shifts = {0};
    double share = 0;
    char typical[OD_NUMBER_TEXT];
    od_status status = sample_shifts(delta, &shifts, &share, error);
    size_t count = OD_ITEM_COUNT(&shifts, double);
    for (size_t i = 0; survey->bare_degrees && i < count; i++)
        OD_ITEMS(&shifts, double)[i] *= OD_METRES_PER_DEGREE;
    if (status == OGRDELTA_OK && share >= 0.25 && count >= FEWEST_ROWS) {
        survey->tolerance = tolerance_for(&shifts, 1.1, MOST_COORDINATE_NOISE);
        *changed |= survey->tolerance > 0;
        double median = OD_ITEMS(&shifts, double)[count / 2];
        od_print_c(typical, sizeof typical, median < 10 ? "%.2g" : "%.0f", median);
        survey->geometry_reason = od_arena_printf(
            &survey->arena, "%d%% of the features in both deliveries moved, typically by %s %s. %s",
            (int)(100 * fmin(share, 1)), typical, survey->bare_units ? "units" : "m",
            survey->tolerance > 0 ? "That is taken for noise."
                                  : "That is too far for noise; set tolerance if it is.");
    } else if (status == OGRDELTA_OK && !survey->whole) {
        survey->geometry_reason = "The deliveries show no coordinate noise beyond the grid.";
    }
    od_buffer_free(&shifts);
    return status;
}

static int decimals_of(double number)
{
    int decimals = 0;
    for (double scale = 1; decimals < MOST_DECIMALS && round(number * scale) / scale != number; scale *= 10)
        decimals++;
    return decimals;
}

/* How many decimals one number has lost, if it is the other rounded; else 0. What a Float32, or the last bits
 * of a double, make of a number counts as all of them. */
static int decimals_lost(double a, double b)
{
    int a_decimals = decimals_of(a), b_decimals = decimals_of(b);
    double half_step = pow(10, -(a_decimals < b_decimals ? a_decimals : b_decimals)) / 2,
           last_bits = 1e-13 * fabs(a);
    if (fabs(a - b) <= last_bits)
        return MOST_DECIMALS;
    if (fabs(a - b) <= half_step + last_bits && a_decimals != b_decimals)
        return abs(a_decimals - b_decimals);
    return fabs(a) < FLT_MAX && fabs(b) < FLT_MAX && ((float)a == b || (float)b == a) ? MOST_DECIMALS : 0;
}

/* Sets a tolerance if nearly all numbers that differ were only rounded. Whole amounts that all rose by 37
 * cents pass for that one by one, so rounding must either go both ways or drop many decimals. */
static od_status find_rounding(const od_survey *survey, od_trait *trait, od_error *error)
{
    od_status status = OGRDELTA_OK;
    uint64_t *cell_hashes[2] = {0};
    od_buffer differences = {0};
    size_t differing = 0, risen = 0, shortened = 0;
    for (size_t side = 0; side < 2; side++) {
        const od_cell_hashes *all = &survey->extracts[side].cell_hashes;
        cell_hashes[side] = malloc(all->rows * sizeof(uint64_t));
        OD_GOTO(cell_hashes[side]
                    ? od_cell_hashes_load(all, (size_t)trait->columns[side], cell_hashes[side], error)
                    : od_no_memory(error));
    }
    for (const od_row_pair *match = survey->matches; match < survey->matches + survey->match_count; match++) {
        double older = od_real_of_hash(cell_hashes[0][match->rows[0]]);
        double newer = od_real_of_hash(cell_hashes[1][match->rows[1]]), difference = fabs(newer - older);
        if (!(difference > 0))
            continue;
        int lost = decimals_lost(older, newer);
        differing++;
        risen += lost && newer > older;
        shortened += lost >= MANY_DECIMALS;
        if (lost)
            od_put(&differences, &difference, sizeof difference);
    }
    size_t count = OD_ITEM_COUNT(&differences, double);
    bool both_ways = 5 * risen >= count && 5 * (count - risen) >= count;
    if ((double)count >= OD_NEARLY_ALL * (double)differing && (both_ways || 2 * shortened > count))
        trait->rounding = tolerance_for(&differences, 1 - 1e-6, INFINITY);
cleanup:
    free(cell_hashes[0]);
    free(cell_hashes[1]);
    od_buffer_free(&differences);
    return status;
}

od_status od_survey_find_rounding(od_survey *survey, od_error *error)
{
    /* Cell hashes hold the numbers only where they are spelt with a point. */
    for (od_trait *trait = survey->traits; trait < survey->traits + survey->trait_count; trait++)
        if (trait->changed > 0 && trait->use == OD_USE_HASHED && trait->type == OD_TYPE_NUMBER &&
            trait->all.fractional && survey->dialect.decimal_separator != ',')
            OD_TRY(find_rounding(survey, trait, error));
    return OGRDELTA_OK;
}

static void quieten_column(od_survey *survey, od_trait *trait, double share, bool *changed)
{
    trait->tolerance = share >= 0.25 ? trait->rounding : 0;
    if (trait->tolerance > 0)
        trait->type_reason = od_arena_printf(
            &survey->arena, "rounded otherwise on %d%% of the rows in both deliveries", (int)(100 * share));
    else if (share >= OD_NEARLY_ALL)
        trait->remark = od_arena_printf(
            &survey->arena,
            "changed on %d%% of the rows in both deliveries; exclude it if it does so every time",
            (int)(100 * share));
    *changed |= trait->tolerance > 0;
}

static od_status quieten(od_survey *survey, ogrdelta_delta *delta, bool *changed, od_error *error)
{
    const ogrdelta_cause *const *causes = NULL;
    int64_t matched = ogrdelta_count(delta, OGRDELTA_UPDATED) + ogrdelta_count(delta, OGRDELTA_UNCHANGED);
    if (matched < FEWEST_ROWS || survey->signals)
        return OGRDELTA_OK;
    OD_TRY(ogrdelta_causes(delta, &causes, error));
    for (; *causes; causes++)
        for (od_trait *trait = survey->traits; trait < survey->traits + survey->trait_count; trait++)
            if (trait->use == OD_USE_HASHED && od_name_equal(trait->name, (*causes)->column))
                quieten_column(survey, trait, (double)(*causes)->rows / (double)matched, changed);
    return survey->hashes_geometry ? quieten_geometry(survey, delta, changed, error) : OGRDELTA_OK;
}

od_status od_survey_measure_noise(od_survey *survey, od_error *error)
{
    od_status status;
    ogrdelta_delta *delta = NULL;
    bool changed = false;
    survey->options.detail = true;
    survey->options.kinds = 1U << OGRDELTA_UPDATED;
    OD_GOTO(od_survey_try(survey, &delta, error));
    for (int i = 0; ogrdelta_layer(delta, i); i++)
        OD_GOTO(quieten(od_survey_layer(survey, (size_t)i), ogrdelta_layer(delta, i), &changed, error));
    if (changed) {
        ogrdelta_close(delta);
        delta = NULL;
        OD_GOTO(od_survey_try(survey, &delta, error));
    }
    od_survey_choose_ceilings(survey, delta);
cleanup:
    ogrdelta_close(delta);
    return status;
}

/* Finds the CRS of a delivery that has none, from another delivery of the same features that has one. */
#include <math.h>
#include <stdlib.h>

#include "base/progress.h"
#include "base/sort.h"
#include "crs/proj_context.h"
#include "survey/survey.h"

enum { MOST_LANDMARKS = 63, FEWEST_LANDMARKS = 3 };

/* In metres. Without its datum shift, the right system is off by less than ROUGHLY. */
static const double ROUGHLY = 1500, SURELY = 0.05, CLEARLY_BETTER = 0.001;

/* The middle of one feature in each delivery. */
typedef struct landmark {
    PJ_COORD lost, known, degrees;
} landmark;

typedef struct search {
    PJ_CONTEXT *context;
    PJ *known;
    double metres; /* in a unit of `known` */
    landmark marks[MOST_LANDMARKS];
    size_t count;
} search;

static od_status load_axis(const od_survey *survey, size_t lost, size_t side, size_t axis, search *state,
                           od_error *error)
{
    const od_extract *extract = &survey->extracts[side];
    uint64_t *cell_hashes = malloc(extract->cell_hashes.rows * sizeof *cell_hashes);
    od_status status = cell_hashes
                           ? od_cell_hashes_load(&extract->cell_hashes,
                                                 extract->schema.count + OD_HASH_X + axis, cell_hashes, error)
                           : od_no_memory(error);
    for (size_t i = 0; status == OGRDELTA_OK && i < state->count; i++) {
        PJ_COORD *point = side == lost ? &state->marks[i].lost : &state->marks[i].known;
        point->v[axis] = od_real_of_hash(cell_hashes[survey->matches[i].rows[side]]);
        point->v[3] = HUGE_VAL;
    }
    free(cell_hashes);
    return status;
}

static od_status find_landmarks(const od_survey *survey, size_t lost, search *state, od_error *error)
{
    state->count = survey->match_count < MOST_LANDMARKS ? survey->match_count : MOST_LANDMARKS;
    for (size_t i = 0; i < 4; i++)
        OD_TRY(load_axis(survey, lost, i / 2, i % 2, state, error));
    PJ *from_degrees = od_proj_from_degrees(state->context, state->known);
    size_t kept = 0;
    for (size_t i = 0; from_degrees && i < state->count; i++) {
        landmark mark = state->marks[i];
        mark.degrees = proj_trans(from_degrees, PJ_INV, mark.known);
        if (isfinite(mark.lost.xy.x + mark.degrees.xy.x))
            state->marks[kept++] = mark;
    }
    state->count = kept;
    proj_destroy(from_degrees);
    return OGRDELTA_OK;
}

static int by_size(const void *a, const void *b)
{
    return OD_ORDER(*(const double *)a, *(const double *)b);
}

/* The median distance in metres, so that features that really moved do not count. Takes the operation. */
static double misfit(const search *state, PJ *operation, bool to_degrees)
{
    double distances[MOST_LANDMARKS];
    if (!operation)
        return INFINITY;
    for (size_t i = 0; i < state->count; i++) {
        const landmark *mark = &state->marks[i];
        PJ_XY got = proj_trans(operation, to_degrees ? PJ_INV : PJ_FWD, mark->lost).xy;
        PJ_XY wanted = to_degrees ? mark->degrees.xy : mark->known.xy;
        double distance =
            hypot(got.x - wanted.x, got.y - wanted.y) * (to_degrees ? OD_METRES_PER_DEGREE : state->metres);
        distances[i] = isfinite(distance) ? distance : INFINITY;
    }
    proj_destroy(operation);
    qsort(distances, state->count, sizeof *distances, by_size);
    return distances[state->count / 2];
}

static double misfit_of(const search *state, const char *code)
{
    PJ *crs = proj_create_from_database(state->context, "EPSG", code, PJ_CATEGORY_CRS, 0, NULL);
    double distance = INFINITY;
    if (crs && misfit(state, od_proj_from_degrees(state->context, crs), true) < ROUGHLY)
        distance = misfit(state, od_proj_between(state->context, crs, state->known), false);
    proj_destroy(crs);
    return distance;
}

static int by_code(const void *a, const void *b)
{
    long left = strtol((*(PROJ_CRS_INFO *const *)a)->code, NULL, 10);
    long right = strtol((*(PROJ_CRS_INFO *const *)b)->code, NULL, 10);
    return OD_ORDER(left, right);
}

/* The projected systems that are meant for the first landmark's place, oldest code first. */
static PROJ_CRS_INFO **list_systems(const search *state, int *count)
{
    static const PJ_TYPE type = PJ_TYPE_PROJECTED_CRS;
    PROJ_CRS_LIST_PARAMETERS *wanted = proj_get_crs_list_parameters_create();
    PJ_XY at = state->marks[0].degrees.xy;
    *count = 0;
    if (!wanted)
        return NULL;
    wanted->types = &type;
    wanted->typesCount = 1;
    wanted->bbox_valid = 1;
    wanted->crs_area_of_use_contains_bbox = 0;
    wanted->west_lon_degree = fmax(at.x - 1, -180);
    wanted->east_lon_degree = fmin(at.x + 1, 180);
    wanted->south_lat_degree = fmax(at.y - 1, -90);
    wanted->north_lat_degree = fmin(at.y + 1, 90);
    PROJ_CRS_INFO **list = proj_get_crs_info_list_from_database(state->context, "EPSG", wanted, count);
    proj_get_crs_list_parameters_destroy(wanted);
    if (list)
        qsort(list, (size_t)*count, sizeof(PROJ_CRS_INFO *), by_code);
    return list;
}

od_status od_survey_identify_crs(od_survey *survey, size_t lost, const char **code, od_error *error)
{
    const od_extract *other = &survey->extracts[!lost];
    const char *crs = other->schema.columns[other->shape].crs;
    od_crs_units units = od_crs_units_of(crs);
    search state = {.context = od_proj_context(),
                    .metres = units.size * (units.angular ? OD_METRES_PER_DEGREE : 1)};
    od_status status = OGRDELTA_OK;
    PROJ_CRS_INFO **list = NULL;
    int count = 0;
    *code = NULL;
    if (!state.context)
        return od_no_memory(error);
    PJ *whole = proj_create(state.context, crs);
    state.known = whole ? od_proj_horizontal(state.context, whole) : NULL;
    if (state.known)
        OD_GOTO(find_landmarks(survey, lost, &state, error));
    if (state.count >= FEWEST_LANDMARKS)
        list = list_systems(&state, &count);
    double least = SURELY;
    for (int i = -1; list && i < count && least > 0; i++) {
        const char *candidate = i < 0 ? "4326" : list[i]->code;
        double distance = misfit_of(&state, candidate);
        if (distance < least) {
            least = distance - CLEARLY_BETTER;
            *code = od_arena_printf(&survey->arena, "EPSG:%s", candidate);
        }
        OD_GOTO(od_progress(od_survey_progress, survey, 0, error));
    }
cleanup:
    proj_crs_info_list_destroy(list);
    proj_destroy(state.known);
    proj_destroy(whole);
    proj_context_destroy(state.context);
    return status;
}

/* What the shapes say: how far apart the two of a candidate are, how alike, and how much they share. */
#include <stdlib.h>

#include "match/matcher.h"

/* Shapes that are less unlike are equal but for noise. */
static const double ALIKE = 0.05;

static double unlikeness_of(const od_footprint *a, const od_footprint *b)
{
    double widths[] = {a->box.max_x - a->box.min_x, b->box.max_x - b->box.min_x};
    double heights[] = {a->box.max_y - a->box.min_y, b->box.max_y - b->box.min_y};
    double both = widths[0] + widths[1] + heights[0] + heights[1];
    if (a->dimension != b->dimension)
        return 1;
    double boxes = both > 0 ? 2 * (fabs(widths[0] - widths[1]) + fabs(heights[0] - heights[1])) / both : 0;
    return boxes + (a->size > 0 && b->size > 0 ? fabs(log(a->size / b->size)) / 2 : 0);
}

static int by_size(const void *a, const void *b)
{
    return OD_ORDER(*(const double *)a, *(const double *)b);
}

/* Of the doubles in the buffer, which it empties; `otherwise` if there are none. */
static double take_median(od_buffer *numbers, double otherwise)
{
    size_t count = OD_ITEM_COUNT(numbers, double);
    numbers->size = 0;
    if (!count)
        return otherwise;
    qsort(numbers->data, count, sizeof(double), by_size);
    return OD_ITEMS(numbers, double)[count / 2];
}

static double median_length(const od_matcher *matcher, od_buffer *scratch)
{
    for (size_t i = 0; i < od_item_count(matcher, OD_OLDS); i++) {
        const od_footprint *shape = &od_item_at(matcher, OD_OLDS, i)->shape;
        if (shape->dimension == OD_LINES)
            od_put(scratch, &(double){shape->size * shape->scale}, sizeof(double));
    }
    return take_median(scratch, 0);
}

od_status od_shapes_survey(od_matcher *matcher, od_error *error)
{
    /* A layer of a few features says little. It is taken to be like a town's, as far as it is silent. */
    const double usual_spacing = 100, usual_weight = 2, reach_by_length = 0.05;
    od_status status;
    od_nearby tree = {0};
    od_buffer gaps = {0};
    double count = 0, alike = 0;
    for (uint32_t i = 0; i < od_item_count(matcher, OD_SAMPLE); i++)
        if (od_item_at(matcher, OD_SAMPLE, i)->shape.dimension)
            od_nearby_add(&tree, &od_item_at(matcher, OD_SAMPLE, i)->shape, i);
    OD_GOTO(od_nearby_build(&tree, error));
    /* Only rows that are stacked on one spot make a larger sample. */
    for (size_t i = 0, step = 1 + od_item_count(matcher, OD_SAMPLE) / 4096;
         i < od_item_count(matcher, OD_SAMPLE); i += step) {
        const od_footprint *shape = &od_item_at(matcher, OD_SAMPLE, i)->shape;
        od_found found = {0};
        if (shape->dimension)
            od_nearby_nearest(&tree, shape->centre, 4 * matcher->rules.grain / shape->scale, 1, &found);
        if (!found.count)
            continue;
        od_put(&gaps, &(double){found.distances[0] * shape->scale * sqrt(matcher->rules.sample_share)},
               sizeof(double));
        alike += unlikeness_of(shape, &od_item_at(matcher, OD_SAMPLE, found.numbers[0])->shape) < ALIKE;
        count++;
    }
    double trust = count / (count + usual_weight);
    matcher->spacing = pow(take_median(&gaps, 1), trust) * pow(usual_spacing, 1 - trust);
    matcher->look_alikes = (alike + 0.1) / (count + 1);
    matcher->reach = fmax(2 * matcher->rules.grain, median_length(matcher, &gaps) * reach_by_length);
    status = od_buffer_check(&gaps, error);
cleanup:
    od_nearby_free(&tree);
    od_buffer_free(&gaps);
    return status;
}

od_vector od_candidate_move(const od_matcher *matcher, const od_candidate *candidate)
{
    od_vector from = od_end_item(matcher, candidate, OD_OLDS)->shape.centre;
    od_vector to = od_end_item(matcher, candidate, OD_NEWS)->shape.centre;
    double width = od_plane_width(&matcher->plane);
    return (od_vector){width > 0 ? remainder(to.x - from.x, width) : to.x - from.x, to.y - from.y};
}

/* The move that is left once the common offset is taken off, if the pair has a part in that. */
static od_vector own_move(const od_matcher *matcher, const od_candidate *candidate)
{
    od_vector move = od_candidate_move(matcher, candidate);
    od_vector rest = {move.x - matcher->offset.x, move.y - matcher->offset.y};
    return rest.x * rest.x + rest.y * rest.y < move.x * move.x + move.y * move.y ? rest : move;
}

void od_shapes_compare(od_matcher *matcher)
{
    for (size_t i = 0; i < od_candidate_count(matcher); i++) {
        od_candidate *candidate = od_candidate_at(matcher, i);
        const od_footprint *old = &od_end_item(matcher, candidate, OD_OLDS)->shape,
                           *now = &od_end_item(matcher, candidate, OD_NEWS)->shape;
        od_vector move = own_move(matcher, candidate);
        candidate->distance = (float)fmin(hypot(move.x, move.y) * (old->scale + now->scale) / 2, 1e30);
        candidate->unlikeness = (float)unlikeness_of(old, now);
    }
}

typedef struct vote {
    uint64_t cell;
    uint32_t candidate;
} vote;

static int by_candidate(const void *a, const void *b)
{
    return OD_ORDER(((const vote *)a)->candidate, ((const vote *)b)->candidate);
}

/* Candidates with like shapes vote for the cell that their move falls into, and likely pairs count more. The
 * winner needs a good share of the whole layer. */
od_status od_shapes_find_offset(od_matcher *matcher, od_error *error)
{
    const double cell = matcher->spacing / 10, fewest = 8, least_share = 0.2;
    od_buffer list = {0};
    double most = 0, voters = 0;
    double rows = (double)od_item_count(matcher, OD_SAMPLE) / matcher->rules.sample_share;
    for (uint32_t i = 0; i < od_candidate_count(matcher); i++) {
        const od_candidate *candidate = od_candidate_at(matcher, i);
        od_vector move = od_candidate_move(matcher, candidate);
        double x = round(move.x / cell), y = round(move.y / cell);
        if (candidate->unlikeness < 2 * ALIKE && od_end_item(matcher, candidate, OD_OLDS)->shape.dimension &&
            fabs(x) < INT32_MAX && fabs(y) < INT32_MAX)
            od_put(&list, &(vote){(uint64_t)(uint32_t)(int32_t)x << 32 | (uint32_t)(int32_t)y, i},
                   sizeof(vote));
    }
    vote *votes = OD_ITEMS(&list, vote);
    size_t count = OD_ITEM_COUNT(&list, vote);
    od_sort(votes, count, sizeof *votes, 0, by_candidate);
    for (size_t first = 0, end = 0; first < count; first = end) {
        double weight = 0, size = 0;
        od_vector sum = {0};
        for (; end < count && votes[end].cell == votes[first].cell; end++) {
            const od_candidate *candidate = od_candidate_at(matcher, votes[end].candidate);
            od_vector move = od_candidate_move(matcher, candidate);
            sum = (od_vector){sum.x + move.x, sum.y + move.y};
            weight += 1 + 2 * candidate->belief;
            size++;
        }
        if (weight <= most)
            continue;
        most = weight;
        voters = size;
        matcher->offset = votes[first].cell ? (od_vector){sum.x / size, sum.y / size} : (od_vector){0};
    }
    if (voters < fmax(fewest, least_share * rows))
        matcher->offset = (od_vector){0};
    od_status status = od_buffer_check(&list, error);
    od_buffer_free(&list);
    return status;
}

static void widen_reach(od_matcher *matcher, od_buffer *scratch)
{
    enum { FEWEST_PAIRS = 8 };
    for (size_t i = 0; i < od_item_count(matcher, OD_NEWS); i++) {
        uint32_t pair = od_item_at(matcher, OD_NEWS, i)->pair;
        if (pair != OD_NOBODY && od_candidate_at(matcher, pair)->unlikeness < 2 * ALIKE)
            od_put(scratch, &(double){od_candidate_at(matcher, pair)->distance}, sizeof(double));
    }
    bool enough = OD_ITEM_COUNT(scratch, double) >= FEWEST_PAIRS;
    double usual = take_median(scratch, 0);
    if (enough)
        matcher->reach = fmax(matcher->reach, fmin(3 * usual, 4 * matcher->reach));
}

/* The group whose shape has more vertices, and is worth preparing. */
static od_group base_of(const od_matcher *matcher, const od_candidate *candidate)
{
    const od_footprint *old = &od_end_item(matcher, candidate, OD_OLDS)->shape,
                       *now = &od_end_item(matcher, candidate, OD_NEWS)->shape;
    bool is_old = old->dimension == OD_LINES ? old->size > now->size : old->wkb.size > now->wkb.size;
    return is_old ? OD_OLDS : OD_NEWS;
}

static void lay(od_matcher *matcher, od_candidate *candidate)
{
    /* A smaller overlap makes neither a pair nor a parent. */
    const double least_share = 0.1;
    od_group group = base_of(matcher, candidate);
    od_footprint *base = &od_end_item(matcher, candidate, group)->shape;
    od_footprint *other = &od_end_item(matcher, candidate, group == OD_OLDS ? OD_NEWS : OD_OLDS)->shape;
    candidate->is_laid = true;
    if (base->dimension != other->dimension || base->dimension <= OD_POINTS)
        return;
    od_vector move = own_move(matcher, candidate);
    double sign = group == OD_OLDS ? 1 : -1, reach = matcher->reach / base->scale;
    od_vector shift = {base->centre.x + sign * move.x - other->centre.x,
                       base->centre.y + sign * move.y - other->centre.y};
    double margin = base->dimension == OD_LINES ? 2 * reach : 0;
    double width = fmin(base->box.max_x + margin, other->box.max_x + shift.x) -
                   fmax(base->box.min_x - margin, other->box.min_x + shift.x);
    double height = fmin(base->box.max_y + margin, other->box.max_y + shift.y) -
                    fmax(base->box.min_y - margin, other->box.min_y + shift.y);
    double most = base->dimension == OD_LINES ? width + height : width * height;
    if (width < 0 || height < 0 || most < least_share * fmin(base->size, other->size))
        return;
    if (hypot(shift.x, shift.y) < matcher->rules.grain / 1000)
        shift = (od_vector){0};
    candidate->shared = od_footprints_share(&matcher->plane, base, other, shift, reach);
}

static void add_to_recut(const od_matcher *matcher, const od_candidate *candidate)
{
    od_item *ends[] = {od_end_item(matcher, candidate, OD_OLDS), od_end_item(matcher, candidate, OD_NEWS)};
    for (size_t i = 0; i < 2 && candidate->shared > 0 && candidate->unlikeness > OD_UNLIKE; i++)
        ends[i]->recut += ends[!i]->is_whole ? 0 : (float)(candidate->shared / ends[i]->shape.size);
}

/* The pairs come first. Where both ends of another candidate are whole, it needs no overlay. */
od_status od_shapes_overlay(od_matcher *matcher, od_error *error)
{
    const double whole_overlap = 0.85;
    od_status status = OGRDELTA_OK;
    od_buffer order = {0};
    widen_reach(matcher, &order);
    for (size_t i = 0; i < od_item_count(matcher, OD_NEWS); i++) {
        od_item *item = od_item_at(matcher, OD_NEWS, i);
        if (item->pair == OD_NOBODY)
            continue;
        od_candidate *pair = od_candidate_at(matcher, item->pair);
        lay(matcher, pair);
        item->is_whole = od_end_item(matcher, pair, OD_OLDS)->is_whole =
            od_overlap(matcher, pair) > whole_overlap;
        OD_GOTO(od_matcher_tick(matcher, i, error));
    }
    for (size_t i = 0; i < od_candidate_count(matcher); i++) {
        const od_candidate *candidate = od_candidate_at(matcher, i);
        uint64_t turn = (uint64_t)od_end_slot(matcher, candidate, base_of(matcher, candidate)) << 32 | i;
        if (!candidate->is_laid && !(od_end_item(matcher, candidate, OD_OLDS)->is_whole &&
                                     od_end_item(matcher, candidate, OD_NEWS)->is_whole))
            od_put(&order, &turn, sizeof turn);
    }
    OD_GOTO(od_buffer_check(&order, error));
    od_sort(order.data, OD_ITEM_COUNT(&order, uint64_t), sizeof(uint64_t), 0, NULL);
    for (size_t i = 0; i < OD_ITEM_COUNT(&order, uint64_t); i++) {
        lay(matcher, od_candidate_at(matcher, (uint32_t)OD_ITEMS(&order, uint64_t)[i]));
        OD_GOTO(od_matcher_tick(matcher, i, error));
    }
    for (size_t i = 0; i < od_candidate_count(matcher); i++)
        add_to_recut(matcher, od_candidate_at(matcher, i));
cleanup:
    od_buffer_free(&order);
    return status;
}

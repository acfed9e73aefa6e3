/* What the shapes say: how far apart the two of a candidate are, how alike, and how much they share. */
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

static double median_length(const od_matcher *matcher, od_buffer *scratch)
{
    for (size_t i = 0; i < od_item_count(matcher, OD_OLDS); i++) {
        const od_footprint *shape = &od_item_at(matcher, OD_OLDS, i)->shape;
        if (shape->dimension == OD_LINES)
            od_put(scratch, &(double){shape->size * shape->scale}, sizeof(double));
    }
    return od_take_median(scratch, 0);
}

od_status od_shapes_survey(od_matcher *matcher, od_error *error)
{
    /* A layer of a few features says little. It is taken to be like a town's, as far as it is silent. */
    const double usual_spacing = 100, usual_weight = 2;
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
    matcher->spacing = pow(od_take_median(&gaps, 1), trust) * pow(usual_spacing, 1 - trust);
    matcher->look_alikes = (alike + 0.1) / (count + 1);
    matcher->reach = fmax(2 * matcher->rules.grain, median_length(matcher, &gaps) * 0.05);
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

od_status od_shapes_learn(od_matcher *matcher, od_error *error)
{
    enum { FEWEST_PAIRS = 8 };
    od_buffer lists[3] = {{0}};
    double scale = 1;
    for (size_t i = 0; i < od_item_count(matcher, OD_NEWS); i++) {
        const od_item *item = od_item_at(matcher, OD_NEWS, i);
        if (item->pair == OD_NOBODY || !item->shape.dimension)
            continue;
        const od_candidate *pair = od_candidate_at(matcher, item->pair);
        if (pair->unlikeness > 2 * ALIKE)
            continue;
        od_vector move = od_candidate_move(matcher, pair);
        od_put(&lists[0], &(double){move.x}, sizeof(double));
        od_put(&lists[1], &(double){move.y}, sizeof(double));
        od_put(&lists[2], &(double){pair->distance}, sizeof(double));
        scale = item->shape.scale;
    }
    size_t count = OD_ITEM_COUNT(&lists[0], double);
    bool failed = lists[0].failed || lists[1].failed || lists[2].failed;
    od_vector offset = {od_take_median(&lists[0], 0), od_take_median(&lists[1], 0)};
    double usual = od_take_median(&lists[2], 0), common = hypot(offset.x, offset.y) * scale;
    if (count >= FEWEST_PAIRS && common > 0.7 * usual && common > matcher->spacing / 20)
        matcher->offset = offset;
    if (count >= FEWEST_PAIRS && matcher->offset.x == 0 && matcher->offset.y == 0)
        matcher->reach = fmax(matcher->reach, fmin(3 * usual, 4 * matcher->reach));
    for (size_t i = 0; i < OD_COUNT(lists); i++)
        od_buffer_free(&lists[i]);
    return failed ? od_no_memory(error) : OGRDELTA_OK;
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

/* The pairs come first. Where both ends of another candidate are whole, it needs no overlay. */
od_status od_shapes_overlay(od_matcher *matcher, od_error *error)
{
    const double whole_overlap = 0.85;
    od_status status = OGRDELTA_OK;
    od_buffer order = {0};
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
cleanup:
    od_buffer_free(&order);
    return status;
}

/* Which pairs of an old and a new feature are worth a look: neighbours, those that overlap, and those that
 * agree in a rare value or in nearly all. Each feature brings only a few, however crowded the layer is. */
#include "match/matcher.h"

enum { NEIGHBOURS = 4, FEW_ALIKE = 4 };

typedef struct finder {
    od_matcher *matcher;
    size_t distinct;  /* how many candidates there were when repeats were last dropped */
    od_buffer alikes; /* of `alike` */
} finder;

typedef struct alike {
    uint64_t key;
    double place;
    uint32_t group, position;
} alike;

static void drop_repeats(finder *state)
{
    od_buffer *list = &state->matcher->candidates;
    od_candidate *all = OD_ITEMS(list, od_candidate);
    size_t kept = 0;
    od_sort(all, OD_ITEM_COUNT(list, od_candidate), sizeof *all, 0, NULL);
    for (size_t i = 0; i < OD_ITEM_COUNT(list, od_candidate); i++) {
        if (!kept || all[kept - 1].ends != all[i].ends) {
            all[kept++] = all[i];
            continue;
        }
        od_candidate *first = &all[kept - 1];
        first->is_near |= all[i].is_near;
        if (!first->among || (all[i].among && all[i].among < first->among))
            first->among = all[i].among;
    }
    list->size = kept * sizeof *all;
    state->distinct = kept;
}

/* `among` is 0 for a pair that was found by place. */
static void add(finder *state, od_group group, size_t one, size_t other, size_t among)
{
    enum { SLACK = 1 << 18 };
    uint64_t old = group == OD_OLDS ? one : other, fresh = group == OD_OLDS ? other : one;
    od_candidate candidate = {.ends = fresh << 32 | old, .among = (uint32_t)among, .is_near = !among};
    od_put(&state->matcher->candidates, &candidate, sizeof candidate);
    if (od_candidate_count(state->matcher) > 2 * state->distinct + SLACK)
        drop_repeats(state);
}

static void add_found(finder *state, od_group group, size_t position, const od_found *found)
{
    for (size_t i = 0; i < found->count && !found->crowded; i++)
        add(state, group, position, found->numbers[i], 0);
}

/* Of a polygon that overlaps all others, the search gives up. Each of the others finds it. */
static void search_around(finder *state, const od_nearby *tree, od_group group, size_t position, od_vector by)
{
    const od_footprint *shape = &od_item_at(state->matcher, group, position)->shape;
    double width = od_plane_width(&state->matcher->plane);
    double margin = shape->dimension == OD_LINES ? state->matcher->reach / shape->scale : 0;
    od_found nearest = {0}, overlapping = {0};
    for (int turn = 0; turn < (width > 0 ? 3 : 1); turn++) {
        double x = by.x + (turn == 2 ? -width : turn * width);
        od_box box = {shape->box.min_x + x - margin, shape->box.min_y + by.y - margin,
                      shape->box.max_x + x + margin, shape->box.max_y + by.y + margin};
        od_nearby_nearest(tree, (od_vector){shape->centre.x + x, shape->centre.y + by.y}, 0, NEIGHBOURS,
                          &nearest);
        if (shape->dimension > OD_POINTS)
            od_nearby_overlapping(tree, box, &overlapping);
    }
    add_found(state, group, position, &nearest);
    add_found(state, group, position, &overlapping);
}

/* For each item of the group, among those of the other. */
static od_status find_by_place(finder *state, od_group group, od_error *error)
{
    od_status status;
    const od_matcher *matcher = state->matcher;
    od_group other = group == OD_OLDS ? OD_NEWS : OD_OLDS;
    double sign = group == OD_OLDS ? 1 : -1;
    od_vector offset = {sign * matcher->offset.x, sign * matcher->offset.y};
    od_nearby tree = {0};
    for (uint32_t i = 0; i < od_item_count(matcher, other); i++)
        if (od_item_at(matcher, other, i)->shape.dimension)
            od_nearby_add(&tree, &od_item_at(matcher, other, i)->shape, i);
    OD_GOTO(od_nearby_build(&tree, error));
    for (size_t i = 0; i < od_item_count(matcher, group); i++) {
        if (!od_item_at(matcher, group, i)->shape.dimension)
            continue;
        search_around(state, &tree, group, i, (od_vector){0});
        if (offset.x != 0 || offset.y != 0)
            search_around(state, &tree, group, i, offset);
        OD_GOTO(od_matcher_tick(matcher, i, error));
    }
cleanup:
    od_nearby_free(&tree);
    return status;
}

static int by_group_and_place(const void *a, const void *b)
{
    const alike *left = a, *right = b;
    if (left->group != right->group)
        return OD_ORDER(left->group, right->group);
    return left->place != right->place ? OD_ORDER(left->place, right->place)
                                       : OD_ORDER(left->position, right->position);
}

static uint64_t mixed(uint64_t bits)
{
    bits = (bits ^ bits >> 31) * 0x9E3779B97F4A7C15;
    return (bits ^ bits >> 29) * 0xBF58476D1CE4E5B9;
}

static uint64_t key_of_value(const od_item *item, size_t column)
{
    return mixed((uint64_t)(column + 1) << 32 | item->values[column].whole);
}

/* Of many that are alike, each is offered the one with the same position in the other group. */
static void pair_alikes(finder *state, const alike *olds, size_t old_count, size_t new_count, bool in_crowds)
{
    const alike *news = olds + old_count;
    if (old_count <= FEW_ALIKE && new_count <= FEW_ALIKE) {
        for (size_t i = 0; i < old_count * new_count; i++)
            add(state, OD_OLDS, olds[i / new_count].position, news[i % new_count].position, 1);
        return;
    }
    size_t most = old_count > new_count ? old_count : new_count;
    for (size_t i = 0; in_crowds && i < old_count && i < new_count; i++) {
        bool stacked = (i > 0 && olds[i - 1].place == olds[i].place) ||
                       (i + 1 < old_count && olds[i + 1].place == olds[i].place) ||
                       (i + 1 < new_count && news[i + 1].place == news[i].place);
        add(state, OD_OLDS, olds[i].position, news[i].position, stacked ? most : 1);
    }
}

/* Pairs the items that have one key. Those without a key, 0, take no part. */
static od_status find_by_key(finder *state, const uint64_t *keys, bool in_crowds, od_error *error)
{
    const od_matcher *matcher = state->matcher;
    state->alikes.size = 0;
    for (od_group group = OD_OLDS; group <= OD_NEWS; group++) {
        for (uint32_t i = 0; i < od_item_count(matcher, group); i++, keys++) {
            od_vector at = od_item_at(matcher, group, i)->shape.centre;
            if (*keys)
                od_put(&state->alikes, &(alike){*keys, at.x + at.y * M_SQRT1_2, group, i}, sizeof(alike));
        }
    }
    alike *all = OD_ITEMS(&state->alikes, alike);
    size_t count = OD_ITEM_COUNT(&state->alikes, alike);
    od_sort(all, count, sizeof *all, 0, by_group_and_place);
    for (size_t first = 0, end = 0; first < count; first = end) {
        size_t olds = 0;
        for (; end < count && all[end].key == all[first].key; end++)
            olds += all[end].group == OD_OLDS;
        pair_alikes(state, &all[first], olds, end - first - olds, in_crowds);
    }
    OD_TRY(od_matcher_tick(matcher, 0, error));
    return od_buffer_check(&state->alikes, error);
}

static const od_item *item_in_slot(const od_matcher *matcher, size_t slot)
{
    size_t olds = od_item_count(matcher, OD_OLDS);
    return slot < olds ? od_item_at(matcher, OD_OLDS, slot) : od_item_at(matcher, OD_NEWS, slot - olds);
}

static uint64_t key_of_place(const od_item *item)
{
    uint64_t bits[2];
    memcpy(bits, &item->shape.centre, sizeof bits);
    return mixed(mixed(bits[0] + 1) + bits[1]);
}

/* The keys are all values; the place; each value alone; and the place with all values but one. */
static od_status find_by_values(finder *state, od_error *error)
{
    od_status status;
    const od_matcher *matcher = state->matcher;
    size_t count = od_item_count(matcher, OD_OLDS) + od_item_count(matcher, OD_NEWS);
    size_t columns = matcher->rules.column_count;
    uint64_t *keys = calloc(2 * count + 1, sizeof *keys);
    if (!keys)
        return od_no_memory(error);
    uint64_t *sums = keys + count;
    for (size_t i = 0; i < count; i++) {
        sums[i] = 1;
        for (size_t column = 0; column < columns; column++)
            sums[i] += key_of_value(item_in_slot(matcher, i), column);
        keys[i] = item_in_slot(matcher, i)->shape.dimension ? key_of_place(item_in_slot(matcher, i)) : 0;
    }
    OD_GOTO(find_by_key(state, sums, true, error));
    OD_GOTO(find_by_key(state, keys, true, error));
    for (size_t column = 0; column < columns; column++) {
        for (size_t i = 0; i < count; i++)
            keys[i] = key_of_value(item_in_slot(matcher, i), column);
        OD_GOTO(find_by_key(state, keys, false, error));
        for (size_t i = 0; i < count; i++)
            keys[i] = sums[i] - keys[i] + key_of_place(item_in_slot(matcher, i));
        OD_GOTO(find_by_key(state, keys, true, error));
    }
cleanup:
    free(keys);
    return status;
}

/* Such items have one order in both groups. */
static void add_keyed(finder *state)
{
    const od_matcher *matcher = state->matcher;
    for (size_t old = 0, fresh = 0; old < od_item_count(matcher, OD_OLDS); old++) {
        if (!od_item_at(matcher, OD_OLDS, old)->keyed)
            continue;
        while (!od_item_at(matcher, OD_NEWS, fresh)->keyed)
            fresh++;
        add(state, OD_OLDS, old, fresh++, 1);
    }
}

od_status od_candidates_find(od_matcher *matcher, od_error *error)
{
    od_status status;
    finder state = {.matcher = matcher};
    matcher->candidates.size = 0;
    add_keyed(&state);
    OD_GOTO(find_by_place(&state, OD_OLDS, error));
    OD_GOTO(find_by_place(&state, OD_NEWS, error));
    OD_GOTO(find_by_values(&state, error));
    drop_repeats(&state);
    status = od_buffer_check(&matcher->candidates, error);
cleanup:
    od_buffer_free(&state.alikes);
    return status;
}

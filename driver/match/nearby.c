/* A k-d tree. Node 1 covers all leaves, and node n's halves, along its longer side, are 2n and 2n + 1. */
#include "match/nearby.h"

#include <math.h>

#include "base/sort.h"

enum { LEAVES_IN_A_NODE = 8, MOST_VISITS = 1024 };

typedef struct leaf {
    uint64_t order;
    od_vector centre;
    const od_footprint *footprint;
    uint32_t number;
} leaf;

typedef struct node {
    od_box boxes, centres;
} node;

/* A node, and its leaves. */
typedef struct branch {
    size_t node, from, to;
} branch;

typedef struct search {
    const leaf *leaves;
    const node *nodes;
    od_box box; /* or a point */
    double least;
    size_t most;
    int visits;
    od_found *found;
} search;

static branch half_of(branch whole, bool second)
{
    size_t middle = (whole.from + whole.to) / 2;
    return second ? (branch){2 * whole.node + 1, middle, whole.to}
                  : (branch){2 * whole.node, whole.from, middle};
}

static od_box box_at(od_vector point)
{
    return (od_box){point.x, point.y, point.x, point.y};
}

void od_nearby_add(od_nearby *tree, const od_footprint *footprint, uint32_t number)
{
    od_put(&tree->leaves, &(leaf){0, footprint->centre, footprint, number}, sizeof(leaf));
}

static void divide(leaf *leaves, node *nodes, branch at)
{
    node *made = &nodes[at.node];
    *made = (node){OD_NO_BOX, OD_NO_BOX};
    for (size_t i = at.from; i < at.to; i++) {
        od_box centre = box_at(leaves[i].centre);
        od_box_extend(&made->centres, &centre);
        if (at.to - at.from <= LEAVES_IN_A_NODE)
            od_box_extend(&made->boxes, &leaves[i].footprint->box);
    }
    if (at.to - at.from <= LEAVES_IN_A_NODE)
        return;
    od_box all = made->centres;
    double width = all.max_x - all.min_x, height = all.max_y - all.min_y;
    for (size_t i = at.from; i < at.to; i++) {
        double share = width > height ? (leaves[i].centre.x - all.min_x) / width
                                      : (leaves[i].centre.y - all.min_y) / height;
        leaves[i].order = (share > 0 ? (uint64_t)(share * UINT32_MAX) << 32 : 0) | leaves[i].number;
    }
    od_sort(leaves + at.from, at.to - at.from, sizeof *leaves, 0, NULL);
    for (size_t half = 0; half < 2; half++) {
        divide(leaves, nodes, half_of(at, half));
        od_box_extend(&made->boxes, &nodes[2 * at.node + half].boxes);
    }
}

od_status od_nearby_build(od_nearby *tree, od_error *error)
{
    size_t count = OD_ITEM_COUNT(&tree->leaves, leaf);
    if (tree->leaves.failed ||
        !od_buffer_reserve(&tree->nodes, (4 * count / LEAVES_IN_A_NODE + 2) * sizeof(node)))
        return od_no_memory(error);
    divide(OD_ITEMS(&tree->leaves, leaf), OD_ITEMS(&tree->nodes, node), (branch){1, 0, count});
    return OGRDELTA_OK;
}

void od_nearby_free(od_nearby *tree)
{
    od_buffer_free(&tree->leaves);
    od_buffer_free(&tree->nodes);
}

static double gap_between(od_box a, od_box b)
{
    double x = a.min_x > b.max_x ? a.min_x - b.max_x : b.min_x > a.max_x ? b.min_x - a.max_x : 0;
    double y = a.min_y > b.max_y ? a.min_y - b.max_y : b.min_y > a.max_y ? b.min_y - a.max_y : 0;
    return sqrt(x * x + y * y);
}

static bool is_wanted(const search *state, double distance)
{
    return state->found->count < state->most || distance < state->found->distances[state->most - 1];
}

static void find_nearest(search *state, branch at)
{
    od_found *found = state->found;
    if (at.to - at.from > LEAVES_IN_A_NODE) {
        double gaps[] = {gap_between(state->box, state->nodes[2 * at.node].centres),
                         gap_between(state->box, state->nodes[2 * at.node + 1].centres)};
        for (int i = 0, half = gaps[1] < gaps[0]; i < 2; i++, half = !half)
            if (is_wanted(state, gaps[half]) && state->visits++ < MOST_VISITS)
                find_nearest(state, half_of(at, half));
        return;
    }
    for (size_t i = at.from; i < at.to; i++) {
        double distance = gap_between(state->box, box_at(state->leaves[i].centre));
        if (distance < state->least || !is_wanted(state, distance))
            continue;
        found->count += found->count < state->most;
        size_t place = found->count - 1;
        for (; place && found->distances[place - 1] > distance; place--) {
            found->distances[place] = found->distances[place - 1];
            found->numbers[place] = found->numbers[place - 1];
        }
        found->distances[place] = distance;
        found->numbers[place] = state->leaves[i].number;
    }
}

static void find_overlapping(search *state, branch at)
{
    od_found *found = state->found;
    if (found->crowded || gap_between(state->box, state->nodes[at.node].boxes) > 0)
        return;
    found->crowded = state->visits++ == MOST_VISITS;
    if (at.to - at.from > LEAVES_IN_A_NODE) {
        find_overlapping(state, half_of(at, false));
        find_overlapping(state, half_of(at, true));
        return;
    }
    for (size_t i = at.from; i < at.to; i++) {
        if (gap_between(state->box, state->leaves[i].footprint->box) > 0)
            continue;
        found->crowded |= found->count == OD_MOST_FOUND;
        if (!found->crowded)
            found->numbers[found->count++] = state->leaves[i].number;
    }
}

static void run(const od_nearby *tree, search state, void (*find)(search *, branch))
{
    state.leaves = OD_ITEMS(&tree->leaves, leaf);
    state.nodes = OD_ITEMS(&tree->nodes, node);
    find(&state, (branch){1, 0, OD_ITEM_COUNT(&tree->leaves, leaf)});
}

void od_nearby_nearest(const od_nearby *tree, od_vector point, double least, size_t most, od_found *found)
{
    run(tree, (search){.box = box_at(point), .least = least, .most = most, .found = found}, find_nearest);
}

void od_nearby_overlapping(const od_nearby *tree, od_box box, od_found *found)
{
    run(tree, (search){.box = box, .found = found}, find_overlapping);
}

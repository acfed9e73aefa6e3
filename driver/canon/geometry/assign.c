/* A perfect matching by augmenting paths. The edges are never listed, since 100,000 equal parts have 10^10
 * of them: a k-d tree, from which items can be taken, yields one new partner at a time. */
#include "canon/geometry/assign.h"

#include <math.h>
#include <stdlib.h>

#define NONE SIZE_MAX

/* The items of `b` that have no partner yet, and those that this round has not reached. */
typedef enum item_set { SINGLE, UNSEEN, SET_COUNT } item_set;

/* The tree over a range of nodes has its root in the middle. */
typedef struct node {
    size_t item;
    double split;
    int measure;               /* of `split` in the summaries */
    bool member[SET_COUNT];    /* the item itself */
    size_t members[SET_COUNT]; /* in the whole subtree */
    size_t partner;
} node;

/* An item of `a`. */
typedef struct seeker {
    size_t partner;      /* a node */
    size_t root, parent; /* the seeker that began this search, and the one that wants this one's partner */
    bool no_single;      /* no single item matches, and none ever will again */
} seeker;

typedef struct solver {
    const od_assignment *task;
    od_summary reach;
    node *nodes;
    seeker *seekers;
    size_t *queue; /* a ring buffer that holds each seeker at most once */
    size_t head, queued;
} solver;

static void extend(double extent[2], double value)
{
    if (!isfinite(value))
        return;
    extent[0] = value < extent[0] ? value : extent[0];
    extent[1] = value > extent[1] ? value : extent[1];
}

od_summary od_summary_of(const od_figure *figure, const od_chain *chain)
{
    od_summary summary = {{0}};
    const od_vertex *vertices = od_chain_vertices(figure, chain);
    for (int measure = 0; measure < OD_SUMMARY_LANDMARK; measure++)
        summary.at[measure] = measure % 2 ? -INFINITY : INFINITY;
    for (size_t i = 0; i < chain->count; i++) {
        const double *at = vertices[i].at;
        for (int axis = 0; axis < OD_AXES; axis++)
            extend(&summary.at[OD_SUMMARY_EXTENTS + 2 * axis], at[axis]);
        extend(&summary.at[OD_SUMMARY_DIAGONALS], at[OD_X] / 2 + at[OD_Y] / 2);
        extend(&summary.at[OD_SUMMARY_DIAGONALS + 2], at[OD_X] / 2 - at[OD_Y] / 2);
    }
    for (int measure = 0; measure < OD_SUMMARY_LANDMARK; measure++)
        summary.at[measure] = isfinite(summary.at[measure]) ? summary.at[measure] : 0;
    summary.at[OD_SUMMARY_KIND] = chain->kind;
    return summary;
}

static od_summary summary_reach(const double reach[OD_AXES])
{
    od_summary summary = {{0}};
    for (int measure = 0; measure < OD_SUMMARY_KIND; measure++)
        summary.at[measure] = reach[measure < OD_SUMMARY_DIAGONALS ? measure / 2 : OD_X];
    return summary;
}

/* Whether `high` is too far above `low`, allowing for the rounding of the diagonals. */
static bool beyond(const solver *s, int measure, double low, double high)
{
    return high - low > s->reach.at[measure] + fabs(high) * 0x1p-50;
}

static bool matches(const solver *s, size_t a, size_t b)
{
    const double *p = s->task->a[a].at, *q = s->task->b[b].at;
    for (int measure = 0; measure < OD_SUMMARY_SIZE; measure++)
        if (beyond(s, measure, p[measure], q[measure]) || beyond(s, measure, q[measure], p[measure]))
            return false;
    return !s->task->matches || s->task->matches(s->task->context, a, b);
}

/* The measure in the summaries that tells the items apart best. */
static int widest_measure(const solver *s, const node *nodes, size_t count)
{
    od_summary low = s->task->b[nodes[0].item], high = low;
    for (size_t i = 1; i < count; i++) {
        const double *at = s->task->b[nodes[i].item].at;
        for (int measure = 0; measure < OD_SUMMARY_SIZE; measure++) {
            low.at[measure] = at[measure] < low.at[measure] ? at[measure] : low.at[measure];
            high.at[measure] = at[measure] > high.at[measure] ? at[measure] : high.at[measure];
        }
    }
    int widest = 0;
    double most = 0;
    for (int measure = 0; measure < OD_SUMMARY_SIZE; measure++) {
        double width = (high.at[measure] - low.at[measure]) / (s->reach.at[measure] + 1e-100);
        if (width > most) {
            most = width;
            widest = measure;
        }
    }
    return widest;
}

static int compare_nodes(const void *left, const void *right)
{
    const node *a = left, *b = right;
    if (a->split != b->split)
        return a->split < b->split ? -1 : 1;
    return (a->item > b->item) - (a->item < b->item);
}

static void sort_nodes(node *nodes, size_t count, const od_summary *summaries, int measure)
{
    for (size_t i = 0; i < count; i++)
        nodes[i].split = summaries[nodes[i].item].at[measure];
    qsort(nodes, count, sizeof *nodes, compare_nodes);
}

/* Builds the tree, and splits the items of `a` in the same way, which puts most opposite a partner. */
static void build(const solver *s, node *nodes, node *opposite, size_t count, int sorted_by)
{
    if (count == 0)
        return;
    size_t middle = count / 2;
    int measure = count > 1 ? widest_measure(s, nodes, count) : 0;
    if (measure != sorted_by) {
        sort_nodes(nodes, count, s->task->b, measure);
        sort_nodes(opposite, count, s->task->a, measure);
    }
    node *root = &nodes[middle];
    root->measure = measure;
    root->member[SINGLE] = true;
    root->members[SINGLE] = count;
    build(s, nodes, opposite, middle, measure);
    build(s, root + 1, opposite + middle + 1, count - middle - 1, measure);
}

static void forget_seen(node *nodes, size_t count)
{
    for (; count > 0; count /= 2) {
        node *root = &nodes[count / 2];
        root->member[UNSEEN] = true;
        root->members[UNSEEN] = count;
        forget_seen(root + 1, count - count / 2 - 1);
    }
}

static void take(const solver *s, item_set set, size_t target)
{
    if (!s->nodes[target].member[set])
        return;
    s->nodes[target].member[set] = false;
    for (size_t low = 0, high = s->task->count;;) {
        size_t middle = low + (high - low) / 2;
        s->nodes[middle].members[set]--;
        if (middle == target)
            return;
        if (target < middle)
            high = middle;
        else
            low = middle + 1;
    }
}

/* A node of the set, from `low` to before `high`, that matches the seeker; or NONE. */
static size_t find(const solver *s, item_set set, size_t a, size_t low, size_t high)
{
    size_t middle = low + (high - low) / 2;
    if (low == high || s->nodes[middle].members[set] == 0 || --*s->task->work < 0)
        return NONE;
    const node *root = &s->nodes[middle];
    double value = s->task->a[a].at[root->measure];
    bool left = value < root->split;
    size_t found = left ? find(s, set, a, low, middle) : find(s, set, a, middle + 1, high);
    if (found != NONE || beyond(s, root->measure, value, root->split) ||
        beyond(s, root->measure, root->split, value))
        return found;
    if (root->member[set] && matches(s, a, root->item))
        return middle;
    return left ? find(s, set, a, middle + 1, high) : find(s, set, a, low, middle);
}

/* Gives the single node to the seeker, its partner to its parent, and so on up to the root. */
static void hand_over(const solver *s, size_t a, size_t target)
{
    take(s, SINGLE, target);
    take(s, UNSEEN, target);
    for (; target != NONE; a = s->seekers[a].parent) {
        size_t released = s->seekers[a].partner;
        s->seekers[a].partner = target;
        s->nodes[target].partner = a;
        target = released;
    }
}

static void enqueue(solver *s, size_t a)
{
    s->queue[(s->head + s->queued++) % s->task->count] = a;
}

/* One step of the search that the seeker belongs to. True if the root of that search got a partner. */
static bool take_turn(solver *s, size_t a)
{
    seeker *self = &s->seekers[a];
    if (s->seekers[self->root].partner != NONE)
        return false;
    size_t found = self->no_single ? NONE : find(s, SINGLE, a, 0, s->task->count);
    if (found != NONE) {
        hand_over(s, a, found);
        return true;
    }
    self->no_single = true;
    found = find(s, UNSEEN, a, 0, s->task->count);
    if (found != NONE) {
        size_t rival = s->nodes[found].partner;
        take(s, UNSEEN, found);
        s->seekers[rival].root = self->root;
        s->seekers[rival].parent = a;
        enqueue(s, rival);
        enqueue(s, a);
    }
    return false;
}

/* Searches from all the seekers that lack a partner, in turns, so that none takes a whole crowd from the
 * others. Returns how many got one. If none did, none can. */
static size_t run_round(solver *s)
{
    size_t count = s->task->count, served = 0;
    *s->task->work -= (int64_t)count;
    forget_seen(s->nodes, count);
    for (size_t a = 0; a < count; a++) {
        s->seekers[a].root = a;
        if (s->seekers[a].partner == NONE)
            enqueue(s, a);
    }
    while (s->queued > 0 && *s->task->work >= 0) {
        size_t a = s->queue[s->head];
        s->head = (s->head + 1) % count;
        s->queued--;
        served += take_turn(s, a);
    }
    return *s->task->work >= 0 ? served : 0;
}

const size_t *od_assign(const od_assignment *task, od_arena *arena)
{
    size_t count = task->count, served = 0;
    node *opposite = od_arena_alloc(arena, count, sizeof(node));
    solver s = {.task = task,
                .reach = summary_reach(task->reach),
                .nodes = od_arena_alloc(arena, count, sizeof(node)),
                .seekers = od_arena_alloc(arena, count, sizeof(seeker)),
                .queue = od_arena_alloc(arena, count, sizeof(size_t))};
    if (arena->failed)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        s.nodes[i].item = opposite[i].item = i;
        s.seekers[i].partner = NONE;
    }
    build(&s, s.nodes, opposite, count, OD_SUMMARY_SIZE);
    for (size_t i = 0; i < count; i++) {
        if (matches(&s, opposite[i].item, s.nodes[i].item)) {
            hand_over(&s, opposite[i].item, i);
            served++;
        }
    }
    while (served < count) {
        size_t more = run_round(&s);
        if (more == 0)
            return NULL;
        served += more;
    }
    size_t *partners = s.queue;
    for (size_t a = 0; a < count; a++)
        partners[a] = s.nodes[s.seekers[a].partner].item;
    return partners;
}

/* How far a geometry moved. It explains a change and decides none, so where the best pairing of vertices
 * would be costly to find, a good one serves. Infinity stands for "the structures differ". */
#include <math.h>

#include "canon/geometry/assign.h"
#include "canon/geometry/distance.h"

enum { RING_WORK = 4096, RING_WORK_PER_VERTEX = 32 };
enum { RADIUS_TRIES = 8, RADIUS_GROWTH = 8, PAIRING_WORK = 1 << 20, PAIRING_WORK_PER_CHAIN = 512 };

/* 0 if either vertex is not finite. */
static double squared_gap(const double *a, const double *b)
{
    double x = a[OD_X] - b[OD_X], y = a[OD_Y] - b[OD_Y], squared = x * x + y * y;
    return isfinite(squared) ? squared : 0;
}

/* Lowers `best` to the greatest squared gap between partners, if that is less. Returns the steps taken. */
static size_t try_pairing(const od_route *a, const od_route *b, double *best)
{
    double most = 0;
    size_t i = 0;
    for (; i < a->count && most < *best; i++) {
        double squared = squared_gap(od_route_at(a, i)->at, od_route_at(b, i)->at);
        most = squared > most ? squared : most;
    }
    *best = most < *best ? most : *best;
    return i + 1;
}

/* Pairs the first vertex of `a` with that vertex of `b`, in both directions. */
static size_t try_start(const od_route *a, const od_route *b, size_t vertex, double *best)
{
    return try_pairing(a, &(od_route){b->vertices, b->count, vertex, false}, best) +
           try_pairing(a, &(od_route){b->vertices, b->count, b->count - 1 - vertex, true}, best);
}

/* The vertex of `b` that is nearest to the first of `a`, once their centres have been brought together. */
static size_t likely_start(const od_route *a, const od_route *b)
{
    double target[2], least = INFINITY;
    size_t nearest = 0;
    for (int axis = OD_X; axis <= OD_Y; axis++) {
        double sum = 0;
        for (size_t i = 0; i < a->count; i++)
            sum += b->vertices[i].at[axis] - a->vertices[i].at[axis];
        target[axis] = a->vertices[0].at[axis] + (isfinite(sum) ? sum / (double)a->count : 0);
    }
    for (size_t i = 0; i < b->count; i++) {
        double squared = squared_gap(target, b->vertices[i].at);
        if (squared < least) {
            least = squared;
            nearest = i;
        }
    }
    return nearest;
}

/* Turning a line round does not move it, so both directions are tried whatever the rules say. */
static double chain_shift(const od_shaper *shaper, const od_chain *a_chain, const od_chain *b_chain)
{
    if (a_chain->kind != b_chain->kind || a_chain->count != b_chain->count)
        return INFINITY;
    if (a_chain->count == 0)
        return 0;
    od_route a = od_route_of(&shaper->a, a_chain), b = od_route_of(&shaper->b, b_chain);
    double best = INFINITY;
    try_pairing(&a, &b, &best);
    try_pairing(&a, &(od_route){b.vertices, b.count, 0, true}, &best);
    if (od_is_ring(a_chain->kind)) {
        size_t work = try_start(&a, &b, likely_start(&a, &b), &best);
        for (size_t i = 0; i < b.count && work < RING_WORK + RING_WORK_PER_VERTEX * b.count; i++)
            work += try_start(&a, &b, i, &best);
    }
    return sqrt(best);
}

static size_t chain_count(const od_figure *figure)
{
    return OD_ITEM_COUNT(&figure->chains, od_chain);
}

/* Without `partners`, the chains pair up in their order. */
static double paired_shift(const od_shaper *shaper, const size_t *partners)
{
    const od_chain *a = OD_ITEMS(&shaper->a.chains, od_chain), *b = OD_ITEMS(&shaper->b.chains, od_chain);
    double most = 0;
    for (size_t i = 0; i < chain_count(&shaper->a) && isfinite(most); i++)
        most = fmax(most, chain_shift(shaper, &a[i], &b[partners ? partners[i] : i]));
    return most;
}

static const od_summary *summarize(od_arena *arena, const od_figure *figure)
{
    const od_chain *chains = OD_ITEMS(&figure->chains, od_chain);
    od_summary *summaries = od_arena_alloc(arena, chain_count(figure), sizeof *summaries);
    for (size_t i = 0; summaries && i < chain_count(figure); i++) {
        summaries[i] = od_summary_of(figure, &chains[i]);
        summaries[i].at[OD_SUMMARY_COUNT] = (double)chains[i].count;
    }
    return summaries;
}

/* Pairs each chain with one nearby, in case they were reordered. No vertex moved less than `least`, so the
 * search starts with that radius; a radius of `most` would gain nothing. */
static double reordered_shift(od_shaper *shaper, double least, double most)
{
    size_t count = chain_count(&shaper->a);
    int64_t work = PAIRING_WORK + PAIRING_WORK_PER_CHAIN * (int64_t)count;
    double reach[OD_AXES] = {0};
    od_assignment task = {.count = count, .reach = reach, .work = &work};
    od_arena_reset(&shaper->part_arena);
    task.a = summarize(&shaper->part_arena, &shaper->a);
    task.b = summarize(&shaper->part_arena, &shaper->b);
    double radius = least * 1.001;
    for (int i = 0; task.a && task.b && i < RADIUS_TRIES && radius < most && work >= 0; i++) {
        reach[OD_X] = reach[OD_Y] = radius;
        od_arena_reset(&shaper->hole_arena);
        const size_t *partners = od_assign(&task, &shaper->hole_arena);
        if (partners)
            return paired_shift(shaper, partners);
        radius *= RADIUS_GROWTH;
    }
    return INFINITY;
}

static od_status read_scaled(od_figure *figure, od_span wkb, double x_scale, double y_scale, od_error *error)
{
    OD_TRY(od_figure_read(figure, wkb, OD_IGNORE_Z | OD_IGNORE_M, error));
    od_vertex *vertices = OD_ITEMS(&figure->vertices, od_vertex);
    for (size_t i = 0; i < OD_ITEM_COUNT(&figure->vertices, od_vertex); i++) {
        vertices[i].at[OD_X] *= x_scale;
        vertices[i].at[OD_Y] *= y_scale;
    }
    return OGRDELTA_OK;
}

od_status od_shapes_shift(od_shaper *shaper, const od_grid *grid, od_span a, od_span b, double x_scale,
                          double y_scale, double *shift, od_error *error)
{
    *shift = NAN;
    OD_TRY(read_scaled(&shaper->a, a, x_scale, y_scale, error));
    OD_TRY(read_scaled(&shaper->b, b, x_scale, y_scale, error));
    size_t count = chain_count(&shaper->a);
    if (count == 0 || chain_count(&shaper->b) == 0)
        return OGRDELTA_OK;
    /* Where extra vertices are ignored, equal counts are chance, and vertices have no partners. */
    bool paired = !(grid->ignore & OD_IGNORE_EXTRA_VERTICES) && count == chain_count(&shaper->b) &&
                  shaper->a.vertices.size == shaper->b.vertices.size;
    double by_partner = paired ? paired_shift(shaper, NULL) : INFINITY, by_outline = NAN;
    if (count > 1 || isinf(by_partner))
        OD_TRY(od_outline_distance(shaper, &by_outline, error));
    if (count > 1 && paired)
        by_partner = fmin(by_partner, reordered_shift(shaper, by_outline, by_partner));
    *shift = isinf(by_partner) ? by_outline : by_partner;
    return od_shaper_check(shaper, error);
}

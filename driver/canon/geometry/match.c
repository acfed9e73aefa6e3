#include "canon/geometry/assign.h"
#include "canon/geometry/single_part.h"
#include "canon/geometry/trail.h"

/* Halfway between the 0.99 that is never a change and one whole grid step, which always is. */
#define SHARE_OF_TOLERANCE 0.995

/* The steps that one comparison may take. docs/internals/hash-geometry.md states these. */
enum { BASE_WORK = 1 << 24, WORK_PER_VERTEX = 128, WORK_PER_CHAIN = 1024 };

/* The steps for each vertex that a search gets at its first try. */
enum { FIRST_ALLOWANCE = 16 };

typedef struct matcher {
    od_shaper *shaper;
    const od_grid *grid;
    const od_figure *a, *b;
    double reach[OD_AXES];
    int64_t work;
} matcher;

typedef struct hole_lists {
    matcher *m;
    const od_chain *a, *b;
} hole_lists;

typedef bool trail_search(od_trail *trail);

/* Tries each search in each direction. One that gets lost in crowded vertices must not starve the others,
 * so they take turns, with allowances that grow. */
static bool any_search_succeeds(matcher *m, const od_trail *task, bool either_direction)
{
    bool outlines = m->grid->ignore & OD_IGNORE_EXTRA_VERTICES;
    trail_search *const searches[] = {od_trail_in_step, od_trail_by_vertex, od_trail_by_outline};
    unsigned pending = (outlines ? 0x3fU : 0x0fU) & (either_direction ? 0xffU : 0x55U);
    int64_t allowance = FIRST_ALLOWANCE * (int64_t)(task->a.count + task->b.count);
    for (; pending && m->work >= 0; allowance *= 4) {
        for (unsigned i = 0; i < 2 * OD_COUNT(searches) && m->work >= 0; i++) {
            if (!(pending & 1U << i))
                continue;
            od_trail trail = *task;
            int64_t granted = allowance < m->work ? allowance : m->work;
            trail.b.reversed = i % 2;
            trail.work = granted;
            bool found = searches[i / 2](&trail);
            m->work -= granted - trail.work;
            if (found)
                return true;
            if (trail.work >= 0)
                pending &= ~(1U << i);
        }
    }
    return false;
}

static bool chains_match(matcher *m, const od_chain *a, const od_chain *b)
{
    if (a->kind != b->kind || a->count == 0 || b->count == 0)
        return a->kind == b->kind && a->count == b->count;
    /* Noise can pull repeats apart and merge neighbours, but it neither adds a vertex nor takes one away. */
    if (!(m->grid->ignore & OD_IGNORE_EXTRA_VERTICES) && (a->fewest > b->most || b->fewest > a->most))
        return false;
    od_trail trail = {.shaper = m->shaper,
                      .reach = m->reach,
                      .axes = m->a->z || m->a->m ? OD_AXES : 2,
                      .a = od_route_of(m->a, a),
                      .b = od_route_of(m->b, b),
                      .ends = OD_TRAIL_OPEN};
    if (a->kind == OD_POINT)
        return od_trail_near(&trail, trail.a.vertices, trail.b.vertices);
    if (a->kind == OD_LINE)
        return any_search_succeeds(m, &trail, m->grid->ignore & OD_IGNORE_LINE_DIRECTION);
    trail.ends = m->grid->normalize_rings ? OD_TRAIL_CYCLIC : OD_TRAIL_CLOSED;
    return any_search_succeeds(m, &trail, m->grid->normalize_rings);
}

/* Most lists keep their order, and then need no assignment. */
static bool fit_in_order(const od_assignment *task)
{
    for (size_t i = 0; i < task->count; i++)
        if (!task->matches(task->context, i, i))
            return false;
    return true;
}

static bool hole_matches(void *context, size_t a, size_t b)
{
    const hole_lists *holes = context;
    return chains_match(holes->m, &holes->a[a], &holes->b[b]);
}

static const od_summary *summarize_holes(matcher *m, const od_figure *figure, const od_chain *holes,
                                         size_t count)
{
    od_summary *summaries = od_arena_alloc(&m->shaper->hole_arena, count, sizeof *summaries);
    for (size_t i = 0; summaries && i < count; i++) {
        summaries[i] = od_summary_of(figure, &holes[i]);
        m->work -= (int64_t)holes[i].count + OD_SUMMARY_SIZE;
    }
    return summaries;
}

static bool holes_match(matcher *m, const od_chain *a, const od_chain *b, size_t count)
{
    hole_lists holes = {m, a, b};
    od_assignment task = {count, NULL, NULL, m->reach, hole_matches, &holes, &m->work};
    if (fit_in_order(&task))
        return true;
    if (count == 1 || m->work < 0)
        return false;
    od_arena_reset(&m->shaper->hole_arena);
    task.a = summarize_holes(m, m->a, a, count);
    task.b = summarize_holes(m, m->b, b, count);
    return od_assign(&task, &m->shaper->hole_arena) != NULL;
}

static bool parts_match(void *context, size_t i, size_t j)
{
    matcher *m = context;
    const od_chain *a = od_part_chains(m->a, i), *b = od_part_chains(m->b, j);
    size_t count = od_part_size(m->a, i);
    return count == od_part_size(m->b, j) && chains_match(m, a, b) && holes_match(m, a + 1, b + 1, count - 1);
}

/* The landmark tells a line from its reverse, and polygons with one shell by where their holes begin. */
static od_summary summarize_part(const matcher *m, const od_figure *figure, size_t part)
{
    const od_chain *chains = od_part_chains(figure, part);
    size_t count = od_part_size(figure, part);
    od_summary summary = od_summary_of(figure, chains);
    double *landmark = &summary.at[OD_SUMMARY_LANDMARK];
    summary.at[OD_SUMMARY_COUNT] = (double)count;
    if (chains->kind == OD_LINE && !(m->grid->ignore & OD_IGNORE_LINE_DIRECTION)) {
        const double *start = od_chain_vertices(figure, chains)->at;
        for (int axis = OD_X; axis <= OD_Y; axis++)
            landmark[axis] = isfinite(start[axis]) ? start[axis] : 0;
    }
    for (size_t i = 1; i < count; i++) {
        od_summary hole = od_summary_of(figure, &chains[i]);
        for (int axis = OD_X; axis <= OD_Y; axis++) {
            double least = hole.at[OD_SUMMARY_EXTENTS + 2 * axis];
            landmark[axis] = i == 1 || least < landmark[axis] ? least : landmark[axis];
        }
    }
    return summary;
}

static const od_summary *summarize_parts(const matcher *m, const od_figure *figure)
{
    od_summary *summaries = od_arena_alloc(&m->shaper->part_arena, od_part_count(figure), sizeof *summaries);
    for (size_t i = 0; summaries && i < od_part_count(figure); i++)
        summaries[i] = summarize_part(m, figure, i);
    return summaries;
}

static bool figures_match(matcher *m)
{
    od_assignment task = {od_part_count(m->a), NULL, NULL, m->reach, parts_match, m, &m->work};
    if (task.count != od_part_count(m->b) || m->a->z != m->b->z || m->a->m != m->b->m)
        return false;
    if (fit_in_order(&task))
        return true;
    if (task.count == 1 || m->work < 0)
        return false;
    od_arena_reset(&m->shaper->part_arena);
    task.a = summarize_parts(m, m->a);
    task.b = summarize_parts(m, m->b);
    return od_assign(&task, &m->shaper->part_arena) != NULL;
}

/* An arc whose vertices could all share one partner may be an arc of no length, with noise. */
static void mark_slight_arcs(od_figure *figure, const double reach[OD_AXES])
{
    for (size_t c = 0; figure->curved && c < OD_ITEM_COUNT(&figure->chains, od_chain); c++) {
        const od_chain *chain = OD_ITEMS(&figure->chains, od_chain) + c;
        od_vertex *vertices = od_chain_vertices(figure, chain);
        for (size_t i = 1; i < chain->count; i++) {
            od_vertex *here = &vertices[i];
            const od_vertex *next = &vertices[(i + 1) % chain->count];
            here->slight = here->control;
            for (int axis = 0; axis < OD_AXES && here->slight; axis++)
                here->slight = od_near(here->at[axis], here[-1].at[axis], 2 * reach[axis]) &&
                               od_near(here->at[axis], next->at[axis], 2 * reach[axis]);
        }
    }
}

static od_status prepare(matcher *m, od_figure *figure, od_span wkb, od_error *error)
{
    OD_TRY(od_figure_read(figure, wkb, m->grid->ignore, error));
    mark_slight_arcs(figure, m->reach);
    m->work += WORK_PER_VERTEX * (int64_t)OD_ITEM_COUNT(&figure->vertices, od_vertex) +
               WORK_PER_CHAIN * (int64_t)OD_ITEM_COUNT(&figure->chains, od_chain);
    return OGRDELTA_OK;
}

od_status od_shapes_match(od_shaper *shaper, const od_grid *grid, od_span a, od_span b, bool *match,
                          od_error *error)
{
    double reach = SHARE_OF_TOLERANCE * grid->tolerance, z_reach = SHARE_OF_TOLERANCE * grid->z_tolerance;
    *match = od_single_part_match(grid, reach, a, b);
    if (*match)
        return OGRDELTA_OK;
    matcher m = {shaper, grid, &shaper->a, &shaper->b, {reach, reach, z_reach, z_reach}, BASE_WORK};
    OD_TRY(prepare(&m, &shaper->a, a, error));
    OD_TRY(prepare(&m, &shaper->b, b, error));
    *match = figures_match(&m);
    return od_shaper_check(shaper, error);
}

#include "canon/geometry/distance.h"

#include <geos_c.h>
#include <math.h>

/* An item of the index is a run of up to RUN segments of one chain. A short outline needs no index. */
enum { RUN = 8, FEW_SEGMENTS = 128, NODE_CAPACITY = 10 };

/* The runs that may be measured. Only crowded runs, or very many in one row, need more; the answer is then
 * the greatest distance so far. */
enum { BASE_WORK = 1 << 20, WORK_PER_VERTEX = 16 };

typedef struct segment {
    double x, y, dx, dy;
    bool starts_run;
} segment;

typedef struct outline {
    segment *segments;
    size_t count;
    GEOSContextHandle_t geos;
    GEOSSTRtree *index;
    const double *point; /* what is being measured */
    double most;         /* the greatest squared distance so far */
    int64_t work;
} outline;

static bool is_finite(const od_vertex *vertex)
{
    return isfinite(vertex->at[OD_X]) && isfinite(vertex->at[OD_Y]);
}

/* One segment starts at each finite vertex. It has no length where nothing finite follows. */
static void list_segments(outline *o, const od_figure *figure)
{
    for (size_t c = 0; c < OD_ITEM_COUNT(&figure->chains, od_chain); c++) {
        const od_chain *chain = OD_ITEMS(&figure->chains, od_chain) + c;
        const od_vertex *vertices = od_chain_vertices(figure, chain);
        for (size_t i = 0, first = o->count; i < chain->count; i++) {
            const od_vertex *from = &vertices[i];
            const od_vertex *to = i + 1 < chain->count ? from + 1 : od_is_ring(chain->kind) ? vertices : from;
            double x = from->at[OD_X], y = from->at[OD_Y], dx = to->at[OD_X] - x, dy = to->at[OD_Y] - y;
            if (!isfinite(dx + dy))
                dx = dy = 0;
            bool starts_run = (o->count - first) % RUN == 0;
            if (is_finite(from))
                o->segments[o->count++] = (segment){x, y, dx, dy, starts_run};
        }
    }
}

/* Without an index, the whole outline is one run. */
static const segment *run_end(const outline *o, const segment *run)
{
    const segment *end = o->segments + o->count, *next = o->index ? run + 1 : end;
    while (next < end && !next->starts_run)
        next++;
    return next;
}

static double squared_distance(const double *point, const segment *s)
{
    double x = point[OD_X] - s->x, y = point[OD_Y] - s->y;
    double along = x * s->dx + y * s->dy, length = s->dx * s->dx + s->dy * s->dy;
    double share = !(along > 0) ? 0 : along < length ? along / length : 1;
    x -= share * s->dx;
    y -= share * s->dy;
    return x * x + y * y;
}

/* The least squared distance from the point to the run, or the first one that cannot raise the greatest. */
static double least_squared(const outline *o, const segment *run)
{
    double least = INFINITY;
    for (const segment *end = run_end(o, run); run < end && least > o->most; run++) {
        double squared = squared_distance(o->point, run);
        least = squared < least ? squared : least;
    }
    return least;
}

/* A run that is near enough gets a distance below all others, which ends the search. */
static int measure_run(const void *one, const void *other, double *distance, void *context)
{
    outline *o = context;
    double least = least_squared(o, one == context ? other : one);
    o->work--;
    *distance = least <= o->most ? -1 : fmin(sqrt(least), 1e300);
    return 1;
}

static bool index_run(const outline *o, segment *run)
{
    od_box box = OD_NO_BOX;
    for (const segment *s = run, *end = run_end(o, run); s < end; s++) {
        od_box_extend(&box, &(od_box){s->x, s->y, s->x, s->y});
        od_box_extend(&box, &(od_box){s->x + s->dx, s->y + s->dy, s->x + s->dx, s->y + s->dy});
    }
    double corners[] = {box.min_x, box.min_y, box.max_x, box.max_y};
    GEOSCoordSequence *sequence = GEOSCoordSeq_copyFromBuffer_r(o->geos, corners, 2, 0, 0);
    GEOSGeometry *diagonal = sequence ? GEOSGeom_createLineString_r(o->geos, sequence) : NULL;
    if (!diagonal)
        return false;
    GEOSSTRtree_insert_r(o->geos, o->index, diagonal, run);
    GEOSGeom_destroy_r(o->geos, diagonal);
    return true;
}

static bool build_index(outline *o, od_shaper *shaper)
{
    if (!shaper->geos)
        shaper->geos = GEOS_init_r();
    o->geos = shaper->geos;
    o->index = o->geos ? GEOSSTRtree_create_r(o->geos, NODE_CAPACITY) : NULL;
    for (size_t i = 0; o->index && i < o->count; i++)
        if (o->segments[i].starts_run && !index_run(o, &o->segments[i]))
            return false;
    return o->index != NULL;
}

/* The run that is nearest to the point, or near enough; NULL if GEOS fails. */
static const segment *find_run(outline *o)
{
    GEOSGeometry *probe = GEOSGeom_createPointFromXY_r(o->geos, o->point[OD_X], o->point[OD_Y]);
    if (!probe)
        return NULL;
    const segment *run = GEOSSTRtree_nearest_generic_r(o->geos, o->index, o, probe, measure_run, o);
    GEOSGeom_destroy_r(o->geos, probe);
    return run;
}

/* Most vertices are near enough to the run of the vertex before them, or to the next, and need no search. */
static bool measure_vertices(outline *o, const od_figure *figure)
{
    const od_vertex *vertices = OD_ITEMS(&figure->vertices, od_vertex);
    const segment *run = o->segments;
    size_t count = OD_ITEM_COUNT(&figure->vertices, od_vertex);
    o->work = BASE_WORK + WORK_PER_VERTEX * (int64_t)(count + o->count);
    for (size_t i = 0; i < count && o->work >= 0; i++) {
        if (!is_finite(&vertices[i]))
            continue;
        o->point = vertices[i].at;
        double least = least_squared(o, run);
        if (least > o->most && o->index && isfinite(least)) {
            run = run_end(o, run);
            if (run == o->segments + o->count || least_squared(o, run) > o->most)
                run = find_run(o);
            if (!run)
                return false;
            least = least_squared(o, run);
        }
        o->most = least > o->most ? least : o->most;
    }
    return true;
}

/* Raises `most` to the greatest squared distance from a vertex of `from` to the outline of `to`. */
static od_status measure(od_shaper *shaper, const od_figure *from, const od_figure *to, double *most,
                         od_error *error)
{
    outline o = {0};
    o.segments = od_shaper_scratch(shaper, OD_ITEM_COUNT(&to->vertices, od_vertex) * sizeof(segment));
    if (!o.segments)
        return od_shaper_check(shaper, error);
    list_segments(&o, to);
    o.most = o.count ? *most : NAN;
    bool done = (o.count <= FEW_SEGMENTS || build_index(&o, shaper)) && measure_vertices(&o, from);
    if (o.index)
        GEOSSTRtree_destroy_r(o.geos, o.index);
    *most = o.most;
    return done ? OGRDELTA_OK : od_no_memory(error);
}

od_status od_outline_distance(od_shaper *shaper, double *distance, od_error *error)
{
    double most = 0;
    OD_TRY(measure(shaper, &shaper->a, &shaper->b, &most, error));
    OD_TRY(measure(shaper, &shaper->b, &shaper->a, &most, error));
    *distance = sqrt(most);
    return OGRDELTA_OK;
}

#include "canon/geometry/distance.h"

#include <geos_c.h>
#include <math.h>

/* An item of the index is a run of RUN segments. An outline with few runs needs no index. */
enum { RUN = 8, FEW_RUNS = 16, NODE_CAPACITY = 10 };

/* The runs that may be measured. Only an outline that crosses itself all over needs more; the answer is then
 * the greatest distance so far. */
enum { BASE_WORK = 1 << 20, WORK_PER_VERTEX = 32 };

typedef struct segment {
    double x, y, dx, dy;
} segment;

typedef struct outline {
    segment *segments;
    size_t count;
    GEOSContextHandle_t geos;
    GEOSSTRtree *index;
    const double *point; /* what the index is being asked about */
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
        for (size_t i = 0; i < chain->count; i++) {
            const od_vertex *from = &vertices[i];
            const od_vertex *to = i + 1 < chain->count ? from + 1 : od_is_ring(chain->kind) ? vertices : from;
            double x = from->at[OD_X], y = from->at[OD_Y], dx = to->at[OD_X] - x, dy = to->at[OD_Y] - y;
            if (is_finite(from))
                o->segments[o->count++] = isfinite(dx + dy) ? (segment){x, y, dx, dy} : (segment){x, y, 0, 0};
        }
    }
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

/* The least squared distance to `count` segments from `first` on, or the first that is within `enough`. */
static double least_squared(const outline *o, const double *point, size_t first, size_t count, double enough)
{
    double least = INFINITY;
    for (size_t i = first; i < first + count && i < o->count && least > enough; i++) {
        double squared = squared_distance(point, &o->segments[i]);
        least = squared < least ? squared : least;
    }
    return least;
}

static int measure_run(const void *one, const void *other, double *distance, void *context)
{
    outline *o = context;
    const segment *run = one == context ? other : one;
    o->work--;
    *distance = fmin(sqrt(least_squared(o, o->point, (size_t)(run - o->segments), RUN, 0)), 1e300);
    return 1;
}

static bool index_run(outline *o, size_t first)
{
    od_box box = OD_NO_BOX;
    for (size_t i = first; i < first + RUN && i < o->count; i++) {
        const segment *s = &o->segments[i];
        od_box_extend(&box, &(od_box){s->x, s->y, s->x, s->y});
        od_box_extend(&box, &(od_box){s->x + s->dx, s->y + s->dy, s->x + s->dx, s->y + s->dy});
    }
    double corners[] = {box.min_x, box.min_y, box.max_x, box.max_y};
    GEOSCoordSequence *sequence = GEOSCoordSeq_copyFromBuffer_r(o->geos, corners, 2, 0, 0);
    GEOSGeometry *diagonal = sequence ? GEOSGeom_createLineString_r(o->geos, sequence) : NULL;
    if (!diagonal)
        return false;
    GEOSSTRtree_insert_r(o->geos, o->index, diagonal, &o->segments[first]);
    GEOSGeom_destroy_r(o->geos, diagonal);
    return true;
}

static bool build_index(outline *o, od_shaper *shaper)
{
    if (!shaper->geos)
        shaper->geos = GEOS_init_r();
    o->geos = shaper->geos;
    o->index = o->geos ? GEOSSTRtree_create_r(o->geos, NODE_CAPACITY) : NULL;
    for (size_t first = 0; o->index && first < o->count; first += RUN)
        if (!index_run(o, first))
            return false;
    return o->index != NULL;
}

/* Sets `first` to the start of the run that is nearest to the point. */
static bool find_run(outline *o, const double *point, size_t *first)
{
    GEOSGeometry *probe = GEOSGeom_createPointFromXY_r(o->geos, point[OD_X], point[OD_Y]);
    if (!probe)
        return false;
    o->point = point;
    const segment *run = GEOSSTRtree_nearest_generic_r(o->geos, o->index, o, probe, measure_run, o);
    GEOSGeom_destroy_r(o->geos, probe);
    if (run)
        *first = (size_t)(run - o->segments);
    return run != NULL;
}

/* Raises `most` to the greatest squared distance. A vertex that is no further than that from the run of the
 * vertex before it cannot raise it, and needs no search. */
static bool measure_vertices(outline *o, const od_figure *figure, double *most)
{
    const od_vertex *vertices = OD_ITEMS(&figure->vertices, od_vertex);
    size_t count = OD_ITEM_COUNT(&figure->vertices, od_vertex), first = 0, span = o->index ? RUN : o->count;
    o->work = BASE_WORK + WORK_PER_VERTEX * (int64_t)(count + o->count);
    for (size_t i = 0; i < count && o->work >= 0; i++) {
        if (!is_finite(&vertices[i]))
            continue;
        double least = least_squared(o, vertices[i].at, first, span, *most);
        if (least > *most && o->index && isfinite(least)) {
            if (!find_run(o, vertices[i].at, &first))
                return false;
            least = least_squared(o, vertices[i].at, first, span, *most);
        }
        *most = least > *most ? least : *most;
    }
    return true;
}

static od_status measure(od_shaper *shaper, const od_figure *from, const od_figure *to, double *most,
                         od_error *error)
{
    outline o = {0};
    o.segments = od_shaper_scratch(shaper, OD_ITEM_COUNT(&to->vertices, od_vertex) * sizeof(segment));
    if (!o.segments)
        return od_shaper_check(shaper, error);
    list_segments(&o, to);
    if (o.count == 0)
        *most = NAN;
    bool done =
        (o.count <= (size_t)RUN * FEW_RUNS || build_index(&o, shaper)) && measure_vertices(&o, from, most);
    if (o.index)
        GEOSSTRtree_destroy_r(o.geos, o.index);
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

/* How far a geometry moved: the longest way from a vertex of either version to the outline of the other.
 * Longitudes and latitudes are searched on a flat map that is true at their middle latitude, and the longest
 * way on it is then measured on the ellipsoid. */
#include <geodesic.h>
#include <geos_c.h>
#include <math.h>

#include "canon/geometry/shaper.h"

/* An item of the index is a run of up to RUN segments of one chain. A short outline needs no index. */
enum { RUN = 8, FEW_SEGMENTS = 128, NODE_CAPACITY = 10 };

/* The runs that may be measured. Only crowded runs, or very many in one row, need more; the answer is then
 * the greatest distance so far. */
enum { BASE_WORK = 1 << 20, WORK_PER_VERTEX = 16 };

typedef struct segment {
    double x, y, dx, dy;
    bool starts_run;
} segment;

typedef struct way {
    double squared; /* its length on the map */
    double from[2], to[2];
} way;

typedef struct outline {
    segment *segments;
    size_t count;
    GEOSContextHandle_t geos;
    GEOSSTRtree *index;
    const double *point; /* what is being measured */
    way longest;         /* so far */
    double turn;         /* the width of the world, if the figures may meet across its edge; else 0 */
    int64_t work;
} outline;

static bool is_finite(const od_vertex *vertex)
{
    return isfinite(vertex->at[OD_X]) && isfinite(vertex->at[OD_Y]);
}

/* An edge over more than half of the world crosses the antimeridian, unless it spans the whole world. */
static double short_way(double dx, double turn)
{
    return fabs(dx) > turn / 2 && fabs(dx) < turn * (1 - 1e-12) ? dx - copysign(turn, dx) : dx;
}

/* One segment starts at each finite vertex. It has no length where nothing finite follows. */
static void list_segments(outline *o, const od_figure *figure, double offset)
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
            dx = short_way(dx, o->turn);
            bool starts_run = (o->count - first) % RUN == 0;
            if (is_finite(from))
                o->segments[o->count++] = (segment){x + offset, y, dx, dy, starts_run};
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

static way way_to(const double *point, const segment *s)
{
    double x = point[OD_X] - s->x, y = point[OD_Y] - s->y;
    double along = x * s->dx + y * s->dy, length = s->dx * s->dx + s->dy * s->dy;
    double share = !(along > 0) ? 0 : along < length ? along / length : 1;
    x -= share * s->dx;
    y -= share * s->dy;
    return (way){x * x + y * y, {point[OD_X], point[OD_Y]}, {point[OD_X] - x, point[OD_Y] - y}};
}

/* The shortest way from the point to the run, or the first one that is no longer than the longest so far. */
static way shortest_way(const outline *o, const segment *run)
{
    way shortest = {.squared = INFINITY};
    for (const segment *end = run_end(o, run); run < end && shortest.squared > o->longest.squared; run++) {
        way next = way_to(o->point, run);
        if (next.squared < shortest.squared)
            shortest = next;
    }
    return shortest;
}

/* A run that is near enough gets a distance below all others, which ends the search. */
static int measure_run(const void *one, const void *other, double *distance, void *context)
{
    outline *o = context;
    double least = shortest_way(o, one == context ? other : one).squared;
    o->work--;
    *distance = least <= o->longest.squared ? -1 : fmin(sqrt(least), 1e300);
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
        if (!o->index && i < o->count && way_to(o->point, &o->segments[i]).squared <= o->longest.squared)
            continue; /* the vertices are mostly in step */
        way least = shortest_way(o, run);
        if (least.squared > o->longest.squared && o->index && isfinite(least.squared)) {
            run = run_end(o, run);
            if (run == o->segments + o->count || shortest_way(o, run).squared > o->longest.squared)
                run = find_run(o);
            if (!run)
                return false;
            least = shortest_way(o, run);
        }
        if (least.squared > o->longest.squared)
            o->longest = least;
    }
    return true;
}

/* Raises `longest` to the longest way from a vertex of `from` to the outline of `to`. With a `turn`, that
 * outline is also drawn one world to the east and one to the west. */
static od_status measure(od_shaper *shaper, const od_figure *from, const od_figure *to, double turn,
                         way *longest, od_error *error)
{
    static const double worlds[] = {0, -1, 1};
    size_t copies = turn > 0 ? OD_COUNT(worlds) : 1;
    outline o = {.longest = *longest, .turn = turn};
    o.segments =
        od_shaper_scratch(shaper, copies * OD_ITEM_COUNT(&to->vertices, od_vertex) * sizeof(segment));
    if (!o.segments)
        return od_shaper_check(shaper, error);
    for (size_t i = 0; i < copies; i++)
        list_segments(&o, to, worlds[i] * turn);
    bool done = (o.count <= FEW_SEGMENTS || build_index(&o, shaper)) && measure_vertices(&o, from);
    if (o.index)
        GEOSSTRtree_destroy_r(o.geos, o.index);
    *longest = o.longest;
    return done ? OGRDELTA_OK : od_no_memory(error);
}

static od_box box_of(const od_figure *figure)
{
    const od_vertex *vertices = OD_ITEMS(&figure->vertices, od_vertex);
    od_box box = OD_NO_BOX;
    for (size_t i = 0; i < OD_ITEM_COUNT(&figure->vertices, od_vertex); i++) {
        const double *at = vertices[i].at;
        if (is_finite(&vertices[i]))
            od_box_extend(&box, &(od_box){at[OD_X], at[OD_Y], at[OD_X], at[OD_Y]});
    }
    return box;
}

/* The outlines are at least as far apart as the sides of their boxes. Starting from just under that spares
 * most vertices a search. `factor` narrows the X. */
static way way_between_boxes(const od_box *a, const od_box *b, double factor)
{
    double dx = fmax(fabs(a->min_x - b->min_x), fabs(a->max_x - b->max_x)) * factor;
    double dy = fmax(fabs(a->min_y - b->min_y), fabs(a->max_y - b->max_y));
    double length = 0.999 * fmax(dx, dy), y = (a->min_y + a->max_y) / 2;
    return (way){length * length, {0, y}, {dx > dy ? length : 0, dx > dy ? y : y + length}};
}

static void narrow(od_figure *figure, double factor)
{
    for (size_t i = 0; i < OD_ITEM_COUNT(&figure->vertices, od_vertex); i++)
        OD_ITEMS(&figure->vertices, od_vertex)[i].at[OD_X] *= factor;
}

/* A unit of the map is `x_degrees` of longitude, and `y_degrees` of latitude. */
static double metres_on_earth(const way *path, double x_degrees, double y_degrees)
{
    struct geod_geodesic wgs84;
    double metres = 0;
    geod_init(&wgs84, 6378137, 1 / 298.257223563);
    geod_inverse(&wgs84, fmax(-90, fmin(90, path->from[OD_Y] * y_degrees)), path->from[OD_X] * x_degrees,
                 fmax(-90, fmin(90, path->to[OD_Y] * y_degrees)), path->to[OD_X] * x_degrees, &metres, NULL,
                 NULL);
    return metres;
}

od_status od_shapes_shift(od_shaper *shaper, od_span a, od_span b, od_crs_units units, double *shift,
                          od_error *error)
{
    *shift = NAN;
    OD_TRY(od_figure_read(&shaper->a, a, OD_IGNORE_Z | OD_IGNORE_M, error));
    OD_TRY(od_figure_read(&shaper->b, b, OD_IGNORE_Z | OD_IGNORE_M, error));
    od_box one = box_of(&shaper->a), other = box_of(&shaper->b), box = one;
    if (one.min_x > one.max_x || other.min_x > other.max_x)
        return OGRDELTA_OK;
    od_box_extend(&box, &other);
    double size = units.known ? units.size : 1, factor = 1, turn = 0;
    /* Coordinates may claim to be degrees, and lie far beyond the poles. */
    bool on_earth = units.known && units.angular && fmax(-box.min_y, box.max_y) * size < 91;
    if (on_earth) {
        factor = fmax(1e-9, cos((box.min_y + box.max_y) / 2 * size * M_PI / 180));
        turn = (box.max_x - box.min_x) * size > 180 ? 360 / size * factor : 0;
        narrow(&shaper->a, factor);
        narrow(&shaper->b, factor);
    }
    way longest = turn > 0 ? (way){0} : way_between_boxes(&one, &other, factor);
    OD_TRY(measure(shaper, &shaper->a, &shaper->b, turn, &longest, error));
    OD_TRY(measure(shaper, &shaper->b, &shaper->a, turn, &longest, error));
    *shift = on_earth ? metres_on_earth(&longest, size / factor, size)
                      : sqrt(longest.squared) * size * (units.angular ? OD_METRES_PER_DEGREE : 1);
    return OGRDELTA_OK;
}

#include "feed/mercator.h"

#include <math.h>
#include <stdlib.h>

#include "base/number.h"
#include "crs/proj_context.h"
#include "policy/policy.h"

enum { MOST_CUTS = 32 };

/* Where the poles are put. The map ends at 85.05°, and this is more than one map's height beyond it. */
static const double POLE_LATITUDE = 89.999, POLE_REACH = 2.5;

/* An edge is cut off its middle, where one that bends like an S would seem straight. */
static const double CUT_AT = 0.45;

/* No edge on the map strays from its chord by more than this times the square of its length. */
static const double MOST_BEND = 100;

struct od_mercator {
    PJ_CONTEXT *context;
    PJ *to_degrees;
    bool angular;
    double turn;      /* the equator's length, in units of the CRS */
    double tolerance; /* on the square */
};

typedef struct vertex {
    double x, y; /* in its CRS */
    od_map_point on_map;
} vertex;

od_status od_mercator_new(const char *crs, int zoom, od_mercator **mercator, od_error *error)
{
    od_crs_units units = od_crs_units_of(crs);
    od_mercator *made = *mercator = calloc(1, sizeof *made);
    if (!made || !(made->context = od_proj_context()))
        return od_no_memory(error);
    made->angular = units.angular;
    made->turn = 360 / units.size * (units.angular ? 1 : OD_METRES_PER_DEGREE);
    made->tolerance = ldexp(0.001, -zoom);
    PJ *own = od_proj_create(made->context, crs), *wgs84 = proj_create(made->context, "EPSG:4326");
    made->to_degrees = own && wgs84 ? od_proj_between(made->context, own, wgs84) : NULL;
    proj_destroy(own);
    proj_destroy(wgs84);
    return made->to_degrees
               ? OGRDELTA_OK
               : od_fail(
                     error,
                     "PROJ has no operation from the layer's CRS to WGS 84, so its shapes lie on no web map");
}

void od_mercator_free(od_mercator *mercator)
{
    if (!mercator)
        return;
    proj_destroy(mercator->to_degrees);
    if (mercator->context)
        proj_context_destroy(mercator->context);
    free(mercator);
}

/* False if the vertex is not on the earth. */
static bool project(const od_mercator *mercator, vertex *at)
{
    PJ_XY degrees = proj_trans(mercator->to_degrees, PJ_FWD, proj_coord(at->x, at->y, 0, HUGE_VAL)).xy;
    if (!(fabs(degrees.x) <= 720 && fabs(degrees.y) < 90.001))
        return false;
    /* A shape that was cut at the antimeridian stays on its side of it. */
    if (fabs(fabs(degrees.x) - 180) < 1e-9)
        degrees.x = copysign(180 - 1e-9, degrees.x);
    double latitude = fmin(fmax(degrees.y, -POLE_LATITUDE), POLE_LATITUDE) * M_PI / 180;
    at->on_map = (od_map_point){.x = degrees.x / 360 + 0.5, .y = 0.5 - asinh(tan(latitude)) / (2 * M_PI)};
    return true;
}

/* Moves the point by whole worlds, to where it is nearest to `other`. */
static void bring_near(od_map_point *point, const od_map_point *other)
{
    point->x -= round(point->x - other->x);
}

static double distance_to_chord(od_map_point point, od_map_point a, od_map_point b)
{
    double x = point.x - a.x, y = point.y - a.y, dx = b.x - a.x, dy = b.y - a.y;
    double along = fmin(fmax((x * dx + y * dy) / (dx * dx + dy * dy), 0), 1);
    return hypot(x - along * dx, y - along * dy);
}

/* Appends the edge from `from`, which is the last point so far, and leaves `to` in the world where it ends.
 */
static void follow(const od_mercator *mercator, const vertex *from, vertex *to, int cuts, od_buffer *points)
{
    double length = hypot(to->x - from->x, to->y - from->y) / mercator->turn;
    vertex cut = {.x = from->x + CUT_AT * (to->x - from->x), .y = from->y + CUT_AT * (to->y - from->y)};
    bring_near(&to->on_map, &from->on_map);
    bool at_pole = fabs(from->on_map.y - 0.5) > 0.5 || fabs(to->on_map.y - 0.5) > 0.5;
    if (cuts < MOST_CUTS && (at_pole || MOST_BEND * length * length > mercator->tolerance) &&
        project(mercator, &cut)) {
        bring_near(&cut.on_map, &from->on_map);
        /* Far beyond the map, an edge only has to pass the pole on the right side. */
        double beyond = fmax(-fmax(fmax(from->on_map.y, to->on_map.y), cut.on_map.y),
                             fmin(fmin(from->on_map.y, to->on_map.y), cut.on_map.y) - 1);
        if (length > 0.125 || distance_to_chord(cut.on_map, from->on_map, to->on_map) >
                                  fmax(mercator->tolerance / 2, beyond / 100)) {
            follow(mercator, from, &cut, cuts + 1, points);
            follow(mercator, &cut, to, cuts + 1, points);
            return;
        }
    }
    od_put(points, &to->on_map, sizeof to->on_map);
}

static od_status refuse_vertex(const vertex *at, od_error *error)
{
    char x[OD_NUMBER_TEXT], y[OD_NUMBER_TEXT];
    od_real_print(at->x, false, x);
    od_real_print(at->y, false, y);
    return od_fail(error,
                   "the vertex (%s %s) is not on the earth; if the delivery is in another CRS than it "
                   "declares, set source.crs",
                   x, y);
}

/* The ring that starts at `first` ends a whole world from there, so it goes round the nearer pole. */
static void close_over_pole(od_buffer *points, size_t first)
{
    const od_map_point *all = OD_ITEMS(points, od_map_point);
    size_t count = OD_ITEM_COUNT(points, od_map_point);
    od_map_point start = all[first], end = all[count - 1];
    double southward = 0;
    for (size_t i = first + 1; i < count; i++)
        southward += (all[i].y + all[i - 1].y - 1) * (all[i].x - all[i - 1].x) * (end.x - start.x);
    double pole = 0.5 + copysign(POLE_REACH, southward);
    const od_map_point way[] = {
        {.x = end.x, .y = pole}, {.x = start.x, .y = pole}, {.x = start.x, .y = start.y}};
    od_put(points, way, sizeof way);
}

od_status od_mercator_trace(od_mercator *mercator, OGRGeometryH path, bool is_ring, od_buffer *points,
                            od_error *error)
{
    size_t first = OD_ITEM_COUNT(points, od_map_point);
    int count = OGR_G_IsEmpty(path) ? 0 : OGR_G_GetPointCount(path), start = -1;
    vertex last = {0};
    for (int i = 0; i < count + (is_ring && start >= 0); i++) {
        vertex next = {.x = OGR_G_GetX(path, i < count ? i : start),
                       .y = OGR_G_GetY(path, i < count ? i : start)};
        if (!isfinite(next.x) || !isfinite(next.y))
            continue;
        if (!project(mercator, &next))
            return refuse_vertex(&next, error);
        if (start < 0) {
            start = i;
            od_put(points, &(od_map_point){next.on_map.x, next.on_map.y, true}, sizeof(od_map_point));
        } else {
            double span = fabs(next.x - last.x) / mercator->turn;
            if (mercator->angular && span > 0.5 && span < 1 - 1e-9)
                last.x += copysign(mercator->turn, next.x - last.x);
            follow(mercator, &last, &next, 0, points);
        }
        last = next;
    }
    OD_TRY(od_buffer_check(points, error));
    if (is_ring && start >= 0 && fabs(last.on_map.x - OD_ITEMS(points, od_map_point)[first].x) > 0.5)
        close_over_pole(points, first);
    return od_buffer_check(points, error);
}

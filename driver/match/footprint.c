#include "match/footprint.h"

#include <math.h>

#include "base/field.h"

static const double TURN = 360.0 * OD_METRES_PER_DEGREE, RADIUS = TURN / (2 * M_PI);

static bool in_degrees(const od_plane *plane)
{
    return plane->units.known && plane->units.angular;
}

double od_plane_width(const od_plane *plane)
{
    return in_degrees(plane) ? TURN : 0;
}

static void drop_base(od_plane *plane)
{
    if (plane->prepared)
        GEOSPreparedGeom_destroy_r(plane->geos, plane->prepared);
    if (plane->base_geometry)
        GEOSGeom_destroy_r(plane->geos, plane->base_geometry);
    plane->prepared = NULL;
    plane->base_geometry = NULL;
    plane->base = NULL;
}

void od_plane_free(od_plane *plane)
{
    drop_base(plane);
    if (plane->geos)
        GEOS_finish_r(plane->geos);
    od_arena_free(&plane->arena);
    od_arena_free(&plane->curves);
    od_figure_free(&plane->figure);
    od_buffer_free(&plane->wkb);
}

static od_vector project(const od_plane *plane, double x, double y)
{
    double unit = plane->units.known ? plane->units.size : 1;
    if (!in_degrees(plane))
        return (od_vector){x * unit, y * unit};
    double latitude = fmax(-89.99, fmin(89.99, y * unit)) * M_PI / 180;
    return (od_vector){x * unit * OD_METRES_PER_DEGREE, RADIUS * asinh(tan(latitude))};
}

static od_footprint footprint_at(const od_plane *plane, od_box box)
{
    od_vector centre = {(box.min_x + box.max_x) / 2, (box.min_y + box.max_y) / 2};
    return (od_footprint){.box = box,
                          .centre = centre,
                          .scale = in_degrees(plane) ? (float)(1 / cosh(centre.y / RADIUS)) : 1,
                          .dimension = OD_POINTS};
}

od_footprint od_footprint_of_box(const od_plane *plane, od_span wkb)
{
    od_box box = wkb.size ? od_wkb_box(wkb) : OD_NO_BOX;
    if (box.min_x > box.max_x)
        return (od_footprint){0};
    od_vector low = project(plane, box.min_x, box.min_y), high = project(plane, box.max_x, box.max_y);
    return footprint_at(plane, (od_box){low.x, low.y, high.x, high.y});
}

static bool is_finite(const od_vertex *vertex)
{
    return isfinite(vertex->at[OD_X]) && isfinite(vertex->at[OD_Y]);
}

/* Moves the figure's vertices into the plane, and returns their box. A figure that is under half as wide when
 * it is read across the antimeridian is read so. */
static od_box project_figure(od_plane *plane)
{
    od_vertex *vertices = OD_ITEMS(&plane->figure.vertices, od_vertex);
    size_t count = OD_ITEM_COUNT(&plane->figure.vertices, od_vertex);
    od_box box = OD_NO_BOX, across = OD_NO_BOX;
    for (size_t i = 0; i < count; i++) {
        if (!is_finite(&vertices[i]))
            continue;
        od_vector at = project(plane, vertices[i].at[OD_X], vertices[i].at[OD_Y]);
        double east = at.x < 0 ? at.x + TURN : at.x;
        vertices[i].at[OD_X] = at.x;
        vertices[i].at[OD_Y] = at.y;
        od_box_extend(&box, &(od_box){at.x, at.y, at.x, at.y});
        od_box_extend(&across, &(od_box){east, at.y, east, at.y});
    }
    double width = across.max_x - across.min_x;
    if (!in_degrees(plane) || !(box.max_x - box.min_x > TURN / 2 && width > 0 && width < TURN / 2))
        return box;
    for (size_t i = 0; i < count; i++)
        vertices[i].at[OD_X] += vertices[i].at[OD_X] < 0 ? TURN : 0;
    return across;
}

static size_t put_header(od_buffer *out, OGRwkbGeometryType type)
{
    od_put_byte(out, 1);
    od_put_u32(out, type);
    od_put_u32(out, 0);
    return out->size - 4;
}

/* Adds one to the count at `at` if what was written since `start` is wanted, and else takes that back. */
static bool keep_if(od_buffer *out, bool wanted, size_t start, size_t at)
{
    if (wanted && !out->failed)
        od_save_u32(out->data + at, od_load_u32(out->data + at) + 1);
    else
        out->size = start;
    return wanted;
}

/* Writes the finite vertices, counted at `at`, and returns how many there are. */
static size_t put_chain(od_plane *plane, const od_chain *chain, size_t at)
{
    const od_vertex *vertices = od_chain_vertices(&plane->figure, chain);
    size_t count = 0, first = 0;
    while (first < chain->count && !is_finite(&vertices[first]))
        first++;
    for (size_t i = first; first < chain->count && i < chain->count + od_is_ring(chain->kind); i++) {
        const od_vertex *vertex = &vertices[i < chain->count ? i : first];
        size_t start = plane->wkb.size;
        od_put_double(&plane->wkb, vertex->at[OD_X]);
        od_put_double(&plane->wkb, vertex->at[OD_Y]);
        count += keep_if(&plane->wkb, is_finite(vertex), start, at);
    }
    return count;
}

/* Writes the figure's polygons as one MultiPolygon, or its lines and shells as one MultiLineString. */
static bool put_figure(od_plane *plane, od_dimension dimension)
{
    od_buffer *out = &plane->wkb;
    bool areas = dimension == OD_AREAS, any = false;
    out->size = 0;
    size_t parts = put_header(out, areas ? wkbMultiPolygon : wkbMultiLineString);
    for (size_t part = 0; part < od_part_count(&plane->figure); part++) {
        const od_chain *chains = od_part_chains(&plane->figure, part);
        size_t start = out->size, at = put_header(out, areas ? wkbPolygon : wkbLineString);
        bool whole = areas ? chains->kind == OD_SHELL : put_chain(plane, chains, at) >= 2;
        for (size_t i = 0; areas && whole && i < od_part_size(&plane->figure, part); i++) {
            size_t ring = out->size;
            od_put_u32(out, 0);
            whole = keep_if(out, put_chain(plane, &chains[i], ring) >= 4, ring, at) || i > 0;
        }
        any |= keep_if(out, whole, start, parts);
    }
    return any && !out->failed;
}

static GEOSGeometry *geometry_of(const od_plane *plane, od_span wkb)
{
    return GEOSGeomFromWKB_buf_r(plane->geos, wkb.data, wkb.size);
}

static void destroy(const od_plane *plane, GEOSGeometry *geometry)
{
    if (geometry)
        GEOSGeom_destroy_r(plane->geos, geometry);
}

static void measure(const od_plane *plane, const GEOSGeometry *geometry, od_footprint *footprint)
{
    od_vector centre;
    GEOSGeometry *point = geometry ? GEOSGetCentroid_r(plane->geos, geometry) : NULL;
    footprint->size = 0;
    if (point && GEOSGeomGetX_r(plane->geos, point, &centre.x) == 1 &&
        GEOSGeomGetY_r(plane->geos, point, &centre.y) == 1 && isfinite(centre.x + centre.y)) {
        (footprint->dimension == OD_AREAS ? GEOSArea_r : GEOSLength_r)(plane->geos, geometry,
                                                                       &footprint->size);
        footprint->centre = centre;
    }
    destroy(plane, point);
}

static void repair(od_plane *plane, od_footprint *footprint)
{
    if (footprint->is_valid)
        return;
    footprint->is_valid = true;
    GEOSGeometry *geometry = geometry_of(plane, footprint->wkb), *valid = NULL;
    GEOSMakeValidParams *params = GEOSMakeValidParams_create_r(plane->geos);
    if (geometry && params && GEOSisValid_r(plane->geos, geometry) != 1) {
        size_t size = 0;
        GEOSMakeValidParams_setMethod_r(plane->geos, params, GEOS_MAKE_VALID_STRUCTURE);
        GEOSMakeValidParams_setKeepCollapsed_r(plane->geos, params, 0);
        valid = GEOSMakeValidWithParams_r(plane->geos, geometry, params);
        uint8_t *bytes = valid ? GEOSGeomToWKB_buf_r(plane->geos, valid, &size) : NULL;
        if (bytes && od_wkb_check((od_span){bytes, size})) {
            footprint->wkb = od_arena_span(&plane->arena, (od_span){bytes, size});
            measure(plane, valid, footprint);
        }
        GEOSFree_r(plane->geos, bytes);
    }
    GEOSMakeValidParams_destroy_r(plane->geos, params);
    destroy(plane, geometry);
    destroy(plane, valid);
}

static od_status read_without_curves(od_plane *plane, od_span wkb, od_error *error)
{
    OGRGeometryH curved = NULL;
    od_value straight = {0};
    OD_TRY(od_figure_read(&plane->figure, wkb, OD_IGNORE_Z | OD_IGNORE_M, error));
    if (!plane->figure.curved || OGR_G_CreateFromWkbEx(wkb.data, NULL, &curved, wkb.size) != OGRERR_NONE)
        return OGRDELTA_OK;
    OGRGeometryH lines = OGR_G_GetLinearGeometry(curved, 0, NULL);
    od_arena_reset(&plane->curves);
    od_status status = od_geometry_get(lines, &plane->curves, &straight, error);
    OGR_G_DestroyGeometry(curved);
    OGR_G_DestroyGeometry(lines);
    return status || straight.tag != OD_GEOMETRY
               ? status
               : od_figure_read(&plane->figure, straight.bytes, OD_IGNORE_Z | OD_IGNORE_M, error);
}

od_status od_footprint_make(od_plane *plane, od_span wkb, od_footprint *footprint, od_error *error)
{
    /* The loops of a bow tie cancel out, so a polygon that fills less of its box is repaired at once. */
    const double suspect_fill = 0.05;
    *footprint = (od_footprint){0};
    plane->geos = plane->geos ? plane->geos : GEOS_init_r();
    if (!plane->geos)
        return od_no_memory(error);
    OD_TRY(read_without_curves(plane, wkb, error));
    od_box box = project_figure(plane);
    if (!isfinite((box.max_x - box.min_x) * (box.max_y - box.min_y)))
        return OGRDELTA_OK;
    *footprint = footprint_at(plane, box);
    for (od_dimension dimension = OD_AREAS; dimension > OD_POINTS && !footprint->size; dimension--) {
        if (!put_figure(plane, dimension))
            continue;
        od_footprint made = footprint_at(plane, box);
        made.wkb = od_arena_span(&plane->arena, od_buffer_span(&plane->wkb));
        made.dimension = (uint8_t)dimension;
        made.is_valid = dimension == OD_LINES;
        OD_TRY(od_arena_check(&plane->arena, error));
        GEOSGeometry *geometry = geometry_of(plane, made.wkb);
        measure(plane, geometry, &made);
        destroy(plane, geometry);
        if (made.size <= suspect_fill * (box.max_x - box.min_x) * (box.max_y - box.min_y))
            repair(plane, &made);
        if (made.size > 0 && isfinite(made.size))
            *footprint = made;
    }
    return od_buffer_check(&plane->wkb, error);
}

static void move_vertices(void *context, const uint8_t *vertices, size_t count, const od_wkb_type *type)
{
    const od_vector *shift = context;
    for (uint8_t *at = (uint8_t *)vertices; count--; at += type->width * sizeof(double)) {
        od_save_double(at, od_load_double(at) + shift->x);
        od_save_double(at + sizeof(double), od_load_double(at + sizeof(double)) + shift->y);
    }
}

/* With its rings in the usual order, so that equal outlines have equal vertices. */
static GEOSGeometry *load(od_plane *plane, const od_footprint *footprint, od_vector shift)
{
    plane->wkb.size = 0;
    od_put(&plane->wkb, footprint->wkb.data, footprint->wkb.size);
    od_wkb_walk(od_buffer_span(&plane->wkb), move_vertices, &shift);
    GEOSGeometry *geometry = geometry_of(plane, od_buffer_span(&plane->wkb));
    if (geometry)
        GEOSNormalize_r(plane->geos, geometry);
    return geometry;
}

static bool use_base(od_plane *plane, const od_footprint *base)
{
    if (plane->base != base) {
        drop_base(plane);
        plane->base = base;
        plane->base_geometry = load(plane, base, (od_vector){0});
        plane->prepared = plane->base_geometry ? GEOSPrepare_r(plane->geos, plane->base_geometry) : NULL;
    }
    return plane->prepared;
}

/* The share of the polygon that lies in the base, by a lattice of points; NaN if too few fall into it. */
static double sample_share(const od_plane *plane, const GEOSGeometry *polygon, od_box box)
{
    enum { POINTS = 55, FEWEST = 8 };
    const GEOSPreparedGeometry *prepared = GEOSPrepare_r(plane->geos, polygon);
    double inside = 0, in_both = 0;
    for (int i = 0; prepared && i < POINTS; i++) {
        double x = (i + 0.5) / POINTS, y = (i * 34 % POINTS + 0.5) / POINTS; /* Fibonacci's */
        GEOSGeometry *point = GEOSGeom_createPointFromXY_r(
            plane->geos, box.min_x + x * (box.max_x - box.min_x), box.min_y + y * (box.max_y - box.min_y));
        if (point && GEOSPreparedIntersects_r(plane->geos, prepared, point) == 1) {
            inside++;
            in_both += GEOSPreparedIntersects_r(plane->geos, plane->prepared, point) == 1;
        }
        destroy(plane, point);
    }
    if (prepared)
        GEOSPreparedGeom_destroy_r(plane->geos, prepared);
    return inside < FEWEST ? NAN : in_both / inside;
}

/* An overlay takes time for every vertex of the base. One that is huge beside the other may touch all
 * features of the layer, so it is only asked about points. */
static double share_area(od_plane *plane, od_footprint *base, od_footprint *other, od_vector shift)
{
    enum { HUGE_BYTES = 16 << 10, TIMES = 16 };
    const uint8_t *unrepaired = base->wkb.data;
    repair(plane, base);
    repair(plane, other);
    if (base->wkb.data != unrepaired)
        drop_base(plane);
    GEOSGeometry *geometry = use_base(plane, base) ? load(plane, other, shift) : NULL, *common = NULL;
    double area = geometry ? NAN : 0;
    od_box box = {other->box.min_x + shift.x, other->box.min_y + shift.y, other->box.max_x + shift.x,
                  other->box.max_y + shift.y};
    if (geometry && base->wkb.size > HUGE_BYTES && base->wkb.size > TIMES * other->wkb.size &&
        base->size > TIMES * other->size)
        area = GEOSPreparedIntersects_r(plane->geos, plane->prepared, geometry) != 1 ? 0
               : GEOSPreparedContainsProperly_r(plane->geos, plane->prepared, geometry) == 1
                   ? other->size
                   : other->size * sample_share(plane, geometry, box);
    if (isnan(area))
        common = GEOSIntersection_r(plane->geos, plane->base_geometry, geometry);
    if (common)
        GEOSArea_r(plane->geos, common, &area);
    destroy(plane, common);
    destroy(plane, geometry);
    return isnan(area) ? 0 : area;
}

/* Steps along the line, and counts how far the nearest point of the base goes along with it. So a line that
 * crosses the base, or goes on where that ends, shares nothing. */
static double share_length(const od_plane *plane, const GEOSGeometry *line, double length, double reach)
{
    enum { STEPS = 12 };
    double shared = 0, last_gap = INFINITY;
    od_vector last = {0};
    for (int step = 0; step <= STEPS; step++) {
        od_vector on_base = {0}, on_line = {0};
        GEOSGeometry *point = GEOSInterpolate_r(plane->geos, line, length * step / STEPS);
        GEOSCoordSequence *ends =
            point ? GEOSPreparedNearestPoints_r(plane->geos, plane->prepared, point) : NULL;
        destroy(plane, point);
        if (!ends)
            return 0;
        GEOSCoordSeq_getXY_r(plane->geos, ends, 0, &on_base.x, &on_base.y);
        GEOSCoordSeq_getXY_r(plane->geos, ends, 1, &on_line.x, &on_line.y);
        GEOSCoordSeq_destroy_r(plane->geos, ends);
        double gap = hypot(on_base.x - on_line.x, on_base.y - on_line.y) / reach;
        double way = hypot(on_base.x - last.x, on_base.y - last.y);
        /* Round a bend, and from one part to the next, the straight way says nothing. */
        double along = fmax(gap, last_gap) * reach < length / STEPS / 10 ? 1 : fmin(1, way * STEPS / length);
        shared += step ? along * length / STEPS / (1 + pow((gap + last_gap) / 2, 3)) : 0;
        last = on_base;
        last_gap = gap;
    }
    return shared;
}

double od_footprints_share(od_plane *plane, od_footprint *base, od_footprint *other, od_vector shift,
                           double reach)
{
    double shared = 0, outline = 0;
    GEOSGeometry *geometry = use_base(plane, base) ? load(plane, other, shift) : NULL;
    if (!geometry)
        return 0;
    /* Most changed features have hardly moved, and need no overlay. */
    GEOSLength_r(plane->geos, geometry, &outline);
    double slight = base->dimension == OD_AREAS ? other->size / outline / 100 : reach / 100;
    if (GEOSEqualsExact_r(plane->geos, plane->base_geometry, geometry, slight) == 1)
        shared = other->size;
    else if (base->dimension == OD_AREAS)
        shared = share_area(plane, base, other, shift);
    else
        shared = share_length(plane, geometry, other->size, reach);
    destroy(plane, geometry);
    return fmin(shared, fmin(base->size, other->size));
}

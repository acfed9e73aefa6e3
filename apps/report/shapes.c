/* Geometry for the map, in the layer's own coordinates. A part is [dimension, path, ...], and a path is
 * x, y, x, y, ... in steps, each vertex relative to the one before. */
#include <inttypes.h>
#include <math.h>
#include <ogr_srs_api.h>

#include "parts.h"

double report_step(OGRSpatialReferenceH system)
{
    /* Coordinates without a CRS may be degrees too. */
    return !system ? 1e-8 : OSRIsGeographic(system) ? 1e-9 : 1e-4;
}

bool report_is_drawn(OGRFeatureDefnH definition, int field)
{
    OGRSpatialReferenceH first = OGR_GFld_GetSpatialRef(OGR_FD_GetGeomFieldDefn(definition, 0));
    OGRSpatialReferenceH own = OGR_GFld_GetSpatialRef(OGR_FD_GetGeomFieldDefn(definition, field));
    return first == own || (first && own && OSRIsSame(first, own));
}

/* A collection takes neither a TIN nor its like, so these become multipolygons. */
static OGRGeometryH straightened(OGRGeometryH geometry)
{
    if (OGR_GT_IsSubClassOf(OGR_G_GetGeometryType(geometry), wkbPolyhedralSurface))
        return OGR_G_ForceToMultiPolygon(OGR_G_Clone(geometry));
    return OGR_G_HasCurveGeometry(geometry, FALSE) ? OGR_G_GetLinearGeometry(geometry, 0, NULL)
                                                   : OGR_G_Clone(geometry);
}

OGRGeometryH report_shape_of(OGRFeatureH feature)
{
    OGRGeometryH shape = OGR_G_CreateGeometry(wkbGeometryCollection);
    /* An arc that GDAL cannot follow is left off the map, and is no reason to fail. */
    CPLPushErrorHandler(CPLQuietErrorHandler);
    for (int i = 0; feature && i < OGR_F_GetGeomFieldCount(feature); i++) {
        OGRGeometryH geometry = OGR_F_GetGeomFieldRef(feature, i);
        geometry = geometry && report_is_drawn(OGR_F_GetDefnRef(feature), i) ? straightened(geometry) : NULL;
        if (geometry && OGR_G_AddGeometryDirectly(shape, geometry) != OGRERR_NONE)
            OGR_G_DestroyGeometry(geometry);
    }
    CPLPopErrorHandler();
    return shape;
}

static bool is_path(OGRGeometryH geometry)
{
    OGRwkbGeometryType type = wkbFlatten(OGR_G_GetGeometryType(geometry));
    return type == wkbPoint || type == wkbLineString;
}

int64_t report_vertices(OGRGeometryH shape)
{
    int64_t count = 0;
    if (is_path(shape))
        return OGR_G_GetPointCount(shape);
    for (int i = 0; i < OGR_G_GetGeometryCount(shape); i++)
        count += report_vertices(OGR_G_GetGeometryRef(shape, i));
    return count;
}

typedef struct pen {
    od_buffer *out;
    double step;
    int64_t stride;
    int64_t credit; /* vertices passed, less `stride` for each that was written */
    bool lost;
} pen;

static void put_path(pen *state, OGRGeometryH path)
{
    const double furthest = 4e15; /* JavaScript adds such whole numbers exactly */
    int count = OGR_G_GetPointCount(path);
    int64_t last_x = 0, last_y = 0, written = 0, stride = MAX(1, MIN(state->stride, count / 4));
    od_json_open(state->out, NULL, '[');
    for (int i = 0; i < count; i++) {
        if (i % stride && i != count - 1)
            continue;
        double x = round(OGR_G_GetX(path, i) / state->step), y = round(OGR_G_GetY(path, i) / state->step);
        if (!(fabs(x) < furthest && fabs(y) < furthest)) {
            state->lost = true;
            continue;
        }
        /* Without the blanks, as these are most of the page. */
        od_buffer_printf(state->out, "%s%" PRId64 ",%" PRId64, written++ ? "," : "", (int64_t)x - last_x,
                         (int64_t)y - last_y);
        last_x = (int64_t)x;
        last_y = (int64_t)y;
    }
    od_json_close(state->out, ']');
    state->credit += count - written * state->stride;
}

/* Small paths cannot be thinned, so some of them are passed over instead. */
static bool passes_over(pen *state, OGRGeometryH geometry)
{
    int64_t count = report_vertices(geometry);
    if (count && state->credit + count >= 0)
        return false;
    state->credit += count;
    return true;
}

static void put_parts(pen *state, OGRGeometryH geometry)
{
    OGRwkbGeometryType type = wkbFlatten(OGR_G_GetGeometryType(geometry));
    if (!is_path(geometry) && type != wkbPolygon && type != wkbTriangle) {
        for (int i = 0; i < OGR_G_GetGeometryCount(geometry); i++)
            put_parts(state, OGR_G_GetGeometryRef(geometry, i));
        return;
    }
    if (passes_over(state, geometry))
        return;
    od_json_open(state->out, NULL, '[');
    od_json_integer(state->out, NULL, OGR_G_GetDimension(geometry));
    if (is_path(geometry))
        put_path(state, geometry);
    for (int i = 0; !is_path(geometry) && i < OGR_G_GetGeometryCount(geometry); i++)
        if (i == 0 || !passes_over(state, OGR_G_GetGeometryRef(geometry, i)))
            put_path(state, OGR_G_GetGeometryRef(geometry, i));
    od_json_close(state->out, ']');
}

bool report_put_shape(od_buffer *out, OGRGeometryH shape, double step, int64_t stride)
{
    pen state = {.out = out, .step = step, .stride = stride};
    od_json_open(out, NULL, '[');
    put_parts(&state, shape);
    od_json_close(out, ']');
    return !state.lost;
}

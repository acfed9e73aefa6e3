#include "feed/geojson.h"

#include <math.h>

#include "feed/changes.h"

/* GDAL's own step. */
static const double ARC_DEGREES = 4;

typedef struct writer {
    od_buffer *out;
    bool inexact;
} writer;

static OGRwkbGeometryType type_of(OGRGeometryH geometry)
{
    return wkbFlatten(OGR_G_GetGeometryType(geometry));
}

static void put_vertex(writer *state, OGRGeometryH path, int index)
{
    double at[3];
    OGR_G_GetPoint(path, index, &at[0], &at[1], &at[2]);
    for (int axis = 0; axis < (OGR_G_Is3D(path) ? 3 : 2); axis++) {
        od_json_real(state->out, NULL, at[axis]);
        state->inexact |= !isfinite(at[axis]);
    }
}

static void put_coordinates(writer *state, const char *name, OGRGeometryH geometry)
{
    OGRwkbGeometryType type = type_of(geometry);
    od_json_open(state->out, name, '[');
    if (type == wkbPoint && !OGR_G_IsEmpty(geometry))
        put_vertex(state, geometry, 0);
    for (int i = 0; type == wkbLineString && i < OGR_G_GetPointCount(geometry); i++) {
        od_json_open(state->out, NULL, '[');
        put_vertex(state, geometry, i);
        od_json_close(state->out, ']');
    }
    for (int i = 0; i < OGR_G_GetGeometryCount(geometry); i++)
        put_coordinates(state, NULL, OGR_G_GetGeometryRef(geometry, i));
    od_json_close(state->out, ']');
}

static void put_members(writer *state, OGRGeometryH geometry)
{
    static const char *const names[] = {"Point",           "LineString",   "Polygon",           "MultiPoint",
                                        "MultiLineString", "MultiPolygon", "GeometryCollection"};
    OGRwkbGeometryType type = type_of(geometry);
    state->inexact |= type > wkbGeometryCollection || OGR_G_IsMeasured(geometry);
    if (type > wkbGeometryCollection)
        type = type == wkbTriangle ? wkbPolygon : wkbMultiPolygon;
    od_json_text(state->out, "type", names[type - wkbPoint]);
    if (type != wkbGeometryCollection) {
        put_coordinates(state, "coordinates", geometry);
        return;
    }
    od_json_open(state->out, "geometries", '[');
    for (int i = 0; i < OGR_G_GetGeometryCount(geometry); i++) {
        od_json_open(state->out, NULL, '{');
        put_members(state, OGR_G_GetGeometryRef(geometry, i));
        od_json_close(state->out, '}');
    }
    od_json_close(state->out, ']');
}

od_status od_geojson_put(od_buffer *out, const char *name, od_span wkb, const char *crs, od_error *error)
{
    writer state = {.out = out};
    OGRGeometryH geometry = NULL;
    OD_TRY(od_feed_geometry(wkb, ARC_DEGREES, &geometry, &state.inexact, error));
    od_json_open(out, name, '{');
    put_members(&state, geometry);
    OGR_G_DestroyGeometry(geometry);
    if (crs) {
        od_json_open(out, "crs", '{');
        od_json_text(out, "type", "name");
        od_json_open(out, "properties", '{');
        od_json_text(out, "name", crs);
        od_put_text(out, "}}");
    }
    if (state.inexact) {
        od_value bytes = od_bytes(OD_BINARY, wkb);
        od_json_raw(out, "wkb", "\"");
        od_value_print(&bytes, out);
        od_put_byte(out, '"');
    }
    od_json_close(out, '}');
    return OGRDELTA_OK;
}

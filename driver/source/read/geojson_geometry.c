/* GeoJSON's geometries as WKB. Whatever is not a whole geometry is refused, where GDAL gives a null or drops
 * a part. */
#include <math.h>

#include "base/ascii.h"
#include "base/wkb.h"
#include "os/c_locale.h"
#include "source/read/geojson.h"

enum { MULTI = wkbMultiPoint - wkbPoint, MOST_AXES = 4 };

typedef struct builder {
    od_buffer wkb;
    unsigned axes, most_axes; /* written for each position; and the most that a position has had */
    od_error *error;
} builder;

unsigned od_geojson_type(const od_item *geometry)
{
    static const char *const names[] = {"Point",           "LineString",   "Polygon",           "MultiPoint",
                                        "MultiLineString", "MultiPolygon", "GeometryCollection"};
    const od_item *type = od_item_member(geometry, "type");
    for (unsigned i = 0; type && i < OD_COUNT(names); i++)
        if (od_equal_any_case(od_item_text(type), names[i]))
            return i + 1;
    return 0;
}

static od_status refuse(const builder *build, const od_item *found, const char *wanted)
{
    od_buffer text = {0};
    od_item_print(found, &text);
    od_error_set(build->error, OGRDELTA_FAILED,
                 "the geometry is malformed: it has %.100s%s where %s belongs; mend it, or write null for "
                 "the geometry",
                 od_buffer_text(&text), text.size > 100 ? "..." : "", wanted);
    od_buffer_free(&text);
    return OGRDELTA_FAILED;
}

static od_status put_position(builder *build, const od_item *position)
{
    double numbers[MOST_AXES] = {0};
    unsigned count = 0;
    OD_EACH_CHILD (number, position) {
        if (count == MOST_AXES - 1 && number->kind == OD_ITEM_NULL) /* ArcGIS, for no measure */
            continue;
        if (count == MOST_AXES || number->kind != OD_ITEM_NUMBER)
            return refuse(build, position, "a position of 2 to 4 coordinates");
        numbers[count++] = od_strtod_c((const char *)od_item_text(number).data);
    }
    if (count < 2 || position->kind != OD_ITEM_ARRAY)
        return refuse(build, position, "a position of 2 to 4 coordinates");
    build->most_axes = count > build->most_axes ? count : build->most_axes;
    for (unsigned i = 0; i < build->axes; i++)
        od_put_double(&build->wkb, numbers[i]);
    return OGRDELTA_OK;
}

static void put_header(builder *build, unsigned type)
{
    od_put_byte(&build->wkb, wkbNDR);
    od_put_u32(&build->wkb, type + (build->axes == 2 ? 0 : build->axes == 3 ? 1000 : 3000));
}

static od_status put_coordinates(builder *build, unsigned type, const od_item *coordinates)
{
    if (coordinates->kind != OD_ITEM_ARRAY)
        return refuse(build, coordinates, "an array of coordinates");
    if (type == wkbPoint) {
        for (unsigned i = 0; !coordinates->count && i < build->axes; i++)
            od_put_double(&build->wkb, NAN);
        return coordinates->count ? put_position(build, coordinates) : OGRDELTA_OK;
    }
    od_put_u32(&build->wkb, coordinates->count);
    OD_EACH_CHILD (part, coordinates) {
        if (type > wkbPolygon)
            put_header(build, type - MULTI);
        OD_TRY(type == wkbLineString
                   ? put_position(build, part)
                   : put_coordinates(build, type == wkbPolygon ? wkbLineString : type - MULTI, part));
    }
    return OGRDELTA_OK;
}

static od_status put_geometry(builder *build, const od_item *geometry, int depth)
{
    unsigned type = od_geojson_type(geometry);
    const od_item *content =
        od_item_member(geometry, type == wkbGeometryCollection ? "geometries" : "coordinates");
    if (!type || !content || content->kind != OD_ITEM_ARRAY)
        return refuse(build, geometry, "an object with a GeoJSON type and its coordinates");
    if (depth + (type > wkbPolygon) > OD_WKB_MAX_DEPTH)
        return od_fail(build->error, "the geometry is nested more than %d levels deep", OD_WKB_MAX_DEPTH);
    put_header(build, type);
    if (type != wkbGeometryCollection)
        return put_coordinates(build, type, content);
    od_put_u32(&build->wkb, content->count);
    OD_EACH_CHILD (member, content)
        OD_TRY(put_geometry(build, member, depth + 1));
    return OGRDELTA_OK;
}

od_status od_geojson_geometry(const od_item *feature, bool keep_m, od_arena *arena, od_value *value,
                              od_error *error)
{
    const od_item *geometry = od_geojson_type(feature) ? feature : od_item_member(feature, "geometry");
    *value = (od_value){.tag = OD_NULL};
    if (!geometry)
        return OGRDELTA_OK;
    builder build = {.axes = 2, .error = error};
    od_status status = put_geometry(&build, geometry, 1);
    if (status == OGRDELTA_OK && build.most_axes > 2) { /* then all positions get as many, filled with 0 */
        build.axes = keep_m ? build.most_axes : 3;
        build.wkb.size = 0;
        status = put_geometry(&build, geometry, 1);
    }
    od_span wkb = od_arena_take(arena, &build.wkb);
    if (build.most_axes ||
        od_geojson_type(geometry) != wkbPoint) /* GDAL reads a point without numbers as null */
        *value = od_bytes(OD_GEOMETRY, wkb);
    return status == OGRDELTA_OK ? od_arena_check(arena, error) : status;
}

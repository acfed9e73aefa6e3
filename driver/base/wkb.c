#include "base/wkb.h"

#include <math.h>
#include <ogr_api.h>

static bool walk(od_reader *reader, int depth, od_wkb_visitor *visit, void *context)
{
    od_wkb_type type;
    if (depth >= OD_WKB_MAX_DEPTH || !od_wkb_header(reader, &type))
        return false;
    uint32_t parts = type.body >= OD_WKB_RINGS ? od_get_u32(reader) : 1;
    for (uint32_t i = 0; i < parts && !reader->failed; i++) {
        if (type.body == OD_WKB_NESTED) {
            if (!walk(reader, depth + 1, visit, context))
                return false;
            continue;
        }
        uint64_t count = type.body == OD_WKB_POINT ? 1 : od_get_u32(reader);
        const uint8_t *vertices = od_get(reader, count * type.width * 8);
        if (vertices && visit)
            visit(context, vertices, count, &type);
    }
    return !reader->failed;
}

bool od_wkb_walk(od_span wkb, od_wkb_visitor *visit, void *context)
{
    od_reader reader = od_reader_of(wkb);
    return walk(&reader, 0, visit, context) && reader.left == 0;
}

static void find_vertex(void *context, const uint8_t *vertices, size_t count, const od_wkb_type *type)
{
    if (count && !(type->body == OD_WKB_POINT && isnan(od_load_double(vertices)) &&
                   isnan(od_load_double(vertices + 8))))
        *(bool *)context = true;
}

bool od_wkb_is_empty(od_span wkb)
{
    bool found = false;
    od_wkb_walk(wkb, find_vertex, &found);
    return !found;
}

void od_box_extend(od_box *box, const od_box *other)
{
    box->min_x = other->min_x < box->min_x ? other->min_x : box->min_x;
    box->min_y = other->min_y < box->min_y ? other->min_y : box->min_y;
    box->max_x = other->max_x > box->max_x ? other->max_x : box->max_x;
    box->max_y = other->max_y > box->max_y ? other->max_y : box->max_y;
}

typedef struct measure {
    od_box box;
    bool arcs;
} measure;

static void measure_vertices(void *context, const uint8_t *vertices, size_t count, const od_wkb_type *type)
{
    measure *found = context;
    od_box box = found->box;
    for (size_t i = 0; i < count; i++, vertices += (size_t)type->width * 8) {
        double x = od_load_double(vertices), y = od_load_double(vertices + 8);
        if (isfinite(x) && isfinite(y))
            od_box_extend(&box, &(od_box){x, y, x, y});
    }
    found->box = box;
    found->arcs |= count && type->flat == wkbCircularString;
}

od_box od_wkb_box(od_span wkb)
{
    measure found = {OD_NO_BOX, false};
    OGRGeometryH curved = NULL;
    od_wkb_walk(wkb, measure_vertices, &found);
    if (found.arcs && OGR_G_CreateFromWkbEx(wkb.data, NULL, &curved, wkb.size) == OGRERR_NONE) {
        OGREnvelope arcs;
        OGR_G_GetEnvelope(curved, &arcs);
        if (isfinite(arcs.MinX + arcs.MaxX + arcs.MinY + arcs.MaxY))
            od_box_extend(&found.box, &(od_box){arcs.MinX, arcs.MinY, arcs.MaxX, arcs.MaxY});
        OGR_G_DestroyGeometry(curved);
    }
    return found.box;
}

/* The changes of a shape that a flat map does not show: of Z, of M, of a line's direction, of the type and of
 * the number of vertices. */
#include <cpl_conv.h>
#include <math.h>

#include "parts.h"

/* A point, a line or a ring. */
typedef struct path {
    OGRGeometryH geometry;
    OGREnvelope box;
    bool is_line;
} path;

typedef struct findings {
    double z, m;      /* the largest differences */
    int64_t reversed; /* lines */
} findings;

static void gather(OGRGeometryH geometry, bool is_ring, od_buffer *paths)
{
    OGRwkbGeometryType type = wkbFlatten(OGR_G_GetGeometryType(geometry));
    if ((type == wkbPoint || type == wkbLineString) && !OGR_G_IsEmpty(geometry)) {
        path made = {.geometry = geometry, .is_line = type == wkbLineString && !is_ring};
        OGR_G_GetEnvelope(geometry, &made.box);
        od_put(paths, &made, sizeof made);
    }
    for (int i = 0; i < OGR_G_GetGeometryCount(geometry); i++)
        gather(OGR_G_GetGeometryRef(geometry, i), type == wkbPolygon || type == wkbTriangle, paths);
}

static double box_gap(const OGREnvelope *a, const OGREnvelope *b)
{
    return hypot(a->MinX - b->MinX, a->MinY - b->MinY) + hypot(a->MaxX - b->MaxX, a->MaxY - b->MaxY);
}

/* Parts may come in another order. Among very many, only that in the same place of the list is tried. */
static const path *partner_of(const path *own, size_t place, const path *others, size_t count)
{
    enum { MOST_SEARCHED = 300 };
    const path *best = &others[MIN(place, count - 1)];
    for (size_t i = 0; count <= MOST_SEARCHED && i < count; i++)
        if (box_gap(&own->box, &others[i].box) < box_gap(&own->box, &best->box))
            best = &others[i];
    return best;
}

static double gap(OGRGeometryH a, int i, OGRGeometryH b, int k)
{
    return hypot(OGR_G_GetX(a, i) - OGR_G_GetX(b, k), OGR_G_GetY(a, i) - OGR_G_GetY(b, k));
}

/* Twice the area that a closed path encloses, whose sign tells which way it turns. */
static double turning(OGRGeometryH ring)
{
    double sum = 0, x = OGR_G_GetX(ring, 0);
    for (int i = 1; i + 1 < OGR_G_GetPointCount(ring); i++)
        sum += (OGR_G_GetX(ring, i) - x) * (OGR_G_GetY(ring, i + 1) - OGR_G_GetY(ring, i - 1));
    return sum;
}

static void compare_paths(const path *own, const path *other, findings *found)
{
    OGRGeometryH now = own->geometry, old = other->geometry;
    int last = OGR_G_GetPointCount(now) - 1, old_last = OGR_G_GetPointCount(old) - 1, start = 0;
    bool closed = last > 2 && old_last > 2 && gap(now, 0, now, last) == 0 && gap(old, 0, old, old_last) == 0;
    bool reversed = closed ? turning(now) * turning(old) < 0
                           : 2 * (gap(now, 0, old, old_last) + gap(now, last, old, 0)) <
                                 gap(now, 0, old, 0) + gap(now, last, old, old_last);
    found->reversed += reversed && own->is_line && other->is_line;
    if (last != old_last)
        return;
    /* A ring may start at another vertex. */
    for (int i = 1; closed && i < last; i++)
        start = gap(now, 0, old, i) < gap(now, 0, old, start) / 2 ? i : start;
    for (int i = 0; i <= last; i++) {
        int k = reversed ? last - i : i;
        k = closed ? (start + k) % last : k;
        found->z = fmax(found->z, fabs(OGR_G_GetZ(now, i) - OGR_G_GetZ(old, k)));
        found->m = fmax(found->m, fabs(OGR_G_GetM(now, i) - OGR_G_GetM(old, k)));
    }
}

static void compare_shapes(OGRGeometryH now, OGRGeometryH old, findings *found)
{
    od_buffer lists[2] = {{0}};
    gather(now, false, &lists[0]);
    gather(old, false, &lists[1]);
    const path *own = (const path *)lists[0].data, *others = (const path *)lists[1].data;
    size_t count = lists[1].size / sizeof(path);
    for (size_t i = 0; count == lists[0].size / sizeof(path) && i < count; i++)
        compare_paths(&own[i], partner_of(&own[i], i, others, count), found);
    od_buffer_free(&lists[0]);
    od_buffer_free(&lists[1]);
}

static const char *type_of(OGRGeometryH geometry)
{
    return CPLSPrintf("%s%s%s%s", OGR_G_GetGeometryName(geometry),
                      OGR_G_Is3D(geometry) || OGR_G_IsMeasured(geometry) ? " " : "",
                      OGR_G_Is3D(geometry) ? "Z" : "", OGR_G_IsMeasured(geometry) ? "M" : "");
}

/* A Multi of one part is no change against the single shape. */
static OGRwkbGeometryType as_multi(OGRGeometryH geometry)
{
    OGRwkbGeometryType type = OGR_G_GetGeometryType(geometry), multi = OGR_GT_GetCollection(type);
    return wkbFlatten(multi) == wkbUnknown ? type : multi;
}

static void put_types(od_buffer *out, report_row row)
{
    for (int i = 0; i < MIN(OGR_F_GetGeomFieldCount(row.now), OGR_F_GetGeomFieldCount(row.before)); i++) {
        OGRGeometryH now = OGR_F_GetGeomFieldRef(row.now, i), old = OGR_F_GetGeomFieldRef(row.before, i);
        if (now && old && as_multi(now) != as_multi(old)) {
            od_json_text(out, "oldType", type_of(old));
            od_json_text(out, "type", type_of(now));
            return;
        }
    }
}

void report_put_hidden_changes(od_buffer *out, report_row row, OGRGeometryH now, OGRGeometryH old)
{
    findings found = {0};
    int64_t vertices = report_vertices(now), old_vertices = report_vertices(old);
    compare_shapes(now, old, &found);
    put_types(out, row);
    if (found.z > 0 && OGR_G_Is3D(now) && OGR_G_Is3D(old))
        od_json_real(out, "z", found.z);
    if (found.m > 0 && OGR_G_IsMeasured(now) && OGR_G_IsMeasured(old))
        od_json_real(out, "m", found.m);
    if (found.reversed)
        od_json_integer(out, "reversed", found.reversed);
    if (vertices && old_vertices && vertices != old_vertices)
        od_json_integer(out, "vertices", vertices - old_vertices);
}

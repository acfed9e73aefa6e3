#include "canon/geometry/figure.h"

#include <math.h>
#include <ogr_core.h>

/* Shapefile marks a missing value with any number below this. */
#define NO_DATA (-1e38)

typedef struct parser {
    od_reader reader;
    od_figure *figure;
    unsigned ignore;
} parser;

static bool same_point(const od_vertex *a, const od_vertex *b)
{
    return a->cell[OD_X] == b->cell[OD_X] && a->cell[OD_Y] == b->cell[OD_Y] &&
           a->cell[OD_Z] == b->cell[OD_Z] && a->cell[OD_M] == b->cell[OD_M];
}

/* How many of the last vertices form, with `end`, a piece that goes nowhere: 1 if it is straight, 2 if it
 * is an arc, and 0 if it does go somewhere. */
static size_t idle_piece(const od_vertex *vertices, size_t count, const od_vertex *end)
{
    if (count == 0 || end->control || !same_point(&vertices[count - 1], end))
        return 0;
    if (!vertices[count - 1].control)
        return 1;
    return same_point(&vertices[count - 2], end) ? 2 : 0;
}

size_t od_drop_repeats(od_vertex *vertices, size_t count, bool ring)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        kept -= idle_piece(vertices, kept, &vertices[i]);
        if (kept != i)
            vertices[kept] = vertices[i];
        kept++;
    }
    if (!ring || kept < 2)
        return kept;
    kept -= idle_piece(vertices, kept, &vertices[0]);
    return kept ? kept : 1;
}

static double read_height(const uint8_t *at, bool *present)
{
    double value = od_load_double(at);
    if (!(value >= NO_DATA))
        return NAN;
    *present = true;
    return value;
}

/* Appends the vertices of a point, a line or a ring. */
static void read_run(parser *p, const od_wkb_type *type)
{
    od_figure *figure = p->figure;
    size_t count = type->body == OD_WKB_POINT ? 1 : od_get_u32(&p->reader), stride = 8 * (size_t)type->width;
    const uint8_t *at = od_get(&p->reader, (uint64_t)count * stride);
    if (!at || (type->body == OD_WKB_POINT && isnan(od_load_double(at)) && isnan(od_load_double(at + 8))))
        return;
    od_vertex *vertex = (od_vertex *)(void *)od_buffer_reserve(&figure->vertices, count * sizeof *vertex);
    if (!vertex)
        return;
    bool z = type->z && !(p->ignore & OD_IGNORE_Z), m = type->m && !(p->ignore & OD_IGNORE_M);
    bool arcs = type->flat == wkbCircularString;
    for (size_t i = 0; i < count; i++, at += stride, vertex++) {
        vertex->cell[OD_X] = (int64_t)od_load_u64(at);
        vertex->cell[OD_Y] = (int64_t)od_load_u64(at + 8);
        vertex->at[OD_Z] = z ? read_height(at + 16, &figure->z) : NAN;
        vertex->at[OD_M] = m ? read_height(at + stride - 8, &figure->m) : NAN;
        vertex->control = arcs && i % 2 == 1 && i + 1 < count;
        vertex->slight = false;
    }
    figure->curved |= arcs;
    figure->vertices.size += count * sizeof *vertex;
}

static uint32_t read_member_count(parser *p, const od_wkb_type *type)
{
    return type->body >= OD_WKB_RINGS ? od_get_u32(&p->reader) : 1;
}

static void read_pieces(parser *p, const od_wkb_type *type);

/* Appends the vertices of the next ring, piece or run of a geometry of that type. */
static void read_member(parser *p, const od_wkb_type *type)
{
    od_wkb_type piece;
    if (type->body != OD_WKB_NESTED)
        read_run(p, type);
    else if (od_wkb_header(&p->reader, &piece))
        read_pieces(p, &piece);
}

static void read_pieces(parser *p, const od_wkb_type *type)
{
    for (uint32_t left = read_member_count(p, type); left > 0 && !p->reader.failed; left--)
        read_member(p, type);
}

static size_t vertex_count(const od_figure *figure)
{
    return OD_ITEM_COUNT(&figure->vertices, od_vertex);
}

/* Makes a chain of the vertices from `first` on. */
static void end_chain(od_figure *figure, od_chain_kind kind, size_t first)
{
    od_chain chain = {.kind = kind, .first = first, .count = vertex_count(figure) - first};
    if (chain.count == 0 && kind != OD_SHELL)
        return;
    bool closed = false;
    chain.most = chain.count + od_is_ring(kind);
    if (chain.count > 1) {
        od_vertex *vertices = od_chain_vertices(figure, &chain);
        closed = od_is_ring(kind) && same_point(vertices, vertices + chain.count - 1);
        chain.count = od_drop_repeats(vertices, chain.count, od_is_ring(kind));
    }
    chain.fewest = chain.count + closed;
    chain.most -= closed;
    figure->vertices.size = (first + chain.count) * sizeof(od_vertex);
    od_put(&figure->chains, &chain, sizeof chain);
}

static void read_part(parser *p, const od_wkb_type *type)
{
    od_figure *figure = p->figure;
    size_t first_vertex = vertex_count(figure);
    od_figure_part part = {OD_ITEM_COUNT(&figure->chains, od_chain), 0};
    if (type->body == OD_WKB_RINGS || type->flat == wkbCurvePolygon) {
        uint32_t rings = read_member_count(p, type);
        for (uint32_t i = 0; i < rings && !p->reader.failed; i++) {
            size_t first = vertex_count(figure);
            read_member(p, type);
            end_chain(figure, i == 0 ? OD_SHELL : OD_HOLE, first);
        }
    } else {
        read_pieces(p, type);
        end_chain(figure, type->body == OD_WKB_POINT ? OD_POINT : OD_LINE, first_vertex);
    }
    part.count = OD_ITEM_COUNT(&figure->chains, od_chain) - part.first;
    if (vertex_count(figure) > first_vertex)
        od_put(&figure->parts, &part, sizeof part);
    else
        figure->chains.size = part.first * sizeof(od_chain);
}

static void read_geometry(parser *p)
{
    od_wkb_type type;
    if (!od_wkb_header(&p->reader, &type))
        return;
    if (type.body != OD_WKB_NESTED || type.flat == wkbCompoundCurve || type.flat == wkbCurvePolygon) {
        read_part(p, &type);
        return;
    }
    for (uint32_t left = read_member_count(p, &type); left > 0 && !p->reader.failed; left--)
        read_geometry(p);
}

od_status od_figure_read(od_figure *figure, od_span wkb, unsigned ignore, od_error *error)
{
    figure->vertices.size = figure->chains.size = figure->parts.size = 0;
    figure->z = figure->m = figure->curved = false;
    read_geometry(&(parser){od_reader_of(wkb), figure, ignore});
    if (!figure->vertices.failed && !figure->chains.failed && !figure->parts.failed)
        return OGRDELTA_OK;
    od_figure_free(figure);
    return od_no_memory(error);
}

void od_figure_free(od_figure *figure)
{
    od_buffer_free(&figure->vertices);
    od_buffer_free(&figure->chains);
    od_buffer_free(&figure->parts);
}

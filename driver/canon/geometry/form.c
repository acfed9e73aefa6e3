/* The canonical form, which docs/internals/hash-geometry.md defines and which must never change:
 *
 *   geometry  a byte (1 for Z, plus 2 for M), a varint count, the parts in byte order
 *   part      a byte (1 point, 2 line, 3 polygon), a varint count, a chain, then the holes in byte order
 *   chain     varint 2 * count + curved, the vertices
 *   vertex    if curved, a byte (1 for a control point); for each axis, the zigzag varint of the difference
 *             from the cell before it in the chain
 *
 * The exact form has the same layout, with the 8 bytes of each coordinate in place of the difference. */
#include <stdlib.h>

#include "base/number.h"
#include "canon/geometry/single_part.h"
#include "canon/geometry/snap.h"

typedef struct writer {
    od_shaper *shaper;
    const od_grid *grid;
    const od_figure *figure;
    bool exact;
    od_buffer *out;
} writer;

static bool has_axis(const od_figure *figure, int axis)
{
    return axis == OD_Z ? figure->z : axis != OD_M || figure->m;
}

static od_status too_large(int axis, double value, double step, od_error *error)
{
    char value_text[OD_NUMBER_TEXT], step_text[OD_NUMBER_TEXT];
    od_real_print(value, false, value_text);
    od_real_print(step, false, step_text);
    return od_fail(error,
                   "the %c coordinate %s is too large for a grid of %s; correct the geometry, or raise "
                   "hash.geometry.%s",
                   "XYZM"[axis], value_text, step_text, axis < OD_Z ? "grid_size" : "z_grid_size");
}

static od_status snap_axis(od_figure *figure, int axis, double step, od_error *error)
{
    od_vertex *vertices = OD_ITEMS(&figure->vertices, od_vertex);
    double inverse = 1 / step;
    for (size_t i = 0, count = OD_ITEM_COUNT(&figure->vertices, od_vertex); i < count; i++) {
        int64_t cell;
        if (!od_snap(vertices[i].at[axis], step, inverse, &cell))
            return too_large(axis, vertices[i].at[axis], step, error);
        vertices[i].cell[axis] = cell;
    }
    return OGRDELTA_OK;
}

static bool is_finite_cell(int64_t cell)
{
    return cell > -OD_CELL_INFINITY && cell < OD_CELL_INFINITY;
}

/* Whether two straight pieces meet at `b` and go the same way. No two neighbours are equal. */
static bool lies_between(const od_vertex *a, const od_vertex *b, const od_vertex *c)
{
    int64_t first_in = 0, first_out = 0;
    if (a->control || b->control || c->control)
        return false;
    for (int axis = 0; axis < OD_AXES; axis++) {
        int64_t from = a->cell[axis], via = b->cell[axis], to = c->cell[axis];
        if (from == via && via == to)
            continue;
        if (!is_finite_cell(from) || !is_finite_cell(to) ||
            !((from < via && via < to) || (from > via && via > to)))
            return false;
        if (first_in == 0) {
            first_in = via - from;
            first_out = to - via;
        } else if ((__int128)(via - from) * first_out != (__int128)(to - via) * first_in) {
            return false;
        }
    }
    return true;
}

/* Each vertex is judged by the neighbours that it had at first, so start and direction play no part. */
static size_t drop_extra_vertices(od_vertex *vertices, size_t count, bool ring, bool keep_start)
{
    if (count < 3)
        return count;
    od_vertex first = vertices[0], previous = vertices[count - 1];
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        od_vertex here = vertices[i];
        bool fixed = (i == 0 && keep_start) || (i == count - 1 && !ring);
        if (fixed || !lies_between(&previous, &here, i + 1 < count ? &vertices[i + 1] : &first))
            vertices[kept++] = here;
        previous = here;
    }
    return kept;
}

static od_status snap_figure(od_figure *figure, const od_grid *grid, od_error *error)
{
    for (int axis = 0; axis < OD_AXES; axis++)
        if (has_axis(figure, axis))
            OD_TRY(snap_axis(figure, axis, axis < OD_Z ? grid->size : grid->z_size, error));
    if (!(grid->ignore & OD_IGNORE_EXTRA_VERTICES))
        return OGRDELTA_OK;
    for (size_t i = 0; i < OD_ITEM_COUNT(&figure->chains, od_chain); i++) {
        od_chain *chain = OD_ITEMS(&figure->chains, od_chain) + i;
        od_vertex *vertices = od_chain_vertices(figure, chain);
        bool ring = od_is_ring(chain->kind);
        chain->count = od_drop_repeats(vertices, chain->count, ring);
        chain->count = drop_extra_vertices(vertices, chain->count, ring, !ring || !grid->normalize_rings);
    }
    return OGRDELTA_OK;
}

static int compare_vertices(const od_vertex *a, const od_vertex *b)
{
    if (a->control != b->control)
        return a->control ? 1 : -1;
    for (int axis = 0; axis < OD_AXES; axis++)
        if (a->cell[axis] != b->cell[axis])
            return a->cell[axis] > b->cell[axis] ? 1 : -1;
    return 0;
}

/* Two starts race. When they differ after `run` equal vertices, the loser's next `run` starts would lose
 * too, so the time is linear. */
static size_t least_rotation(const od_route *ring)
{
    size_t starts[2] = {0, 1}, run = 0;
    while (starts[0] < ring->count && starts[1] < ring->count && run < ring->count) {
        int order = compare_vertices(od_route_at(ring, starts[0] + run), od_route_at(ring, starts[1] + run));
        if (order == 0) {
            run++;
            continue;
        }
        size_t *loser = &starts[order < 0];
        *loser += run + 1;
        *loser += starts[0] == starts[1];
        run = 0;
    }
    return starts[0] < starts[1] ? starts[0] : starts[1];
}

/* The index of the one end with the least X; the count if there is a tie. */
static size_t only_leftmost(const od_route *ring)
{
    size_t index = 0, ties = 0;
    int64_t least = INT64_MAX;
    for (size_t i = 0; i < ring->count; i++) {
        int64_t x = ring->vertices[i].control ? INT64_MAX : ring->vertices[i].cell[OD_X];
        index ^= (index ^ i) & (0 - (size_t)(x < least));
        least = x < least ? x : least;
    }
    for (size_t i = 0; i < ring->count; i++)
        ties += ring->vertices[i].cell[OD_X] == least;
    return ties == 1 ? index : ring->count;
}

static od_route least_route(const writer *w, const od_chain *chain)
{
    od_route ahead = od_route_of(w->figure, chain), back = ahead;
    back.reversed = true;
    if (od_is_ring(chain->kind) ? !w->grid->normalize_rings : !(w->grid->ignore & OD_IGNORE_LINE_DIRECTION))
        return ahead;
    if (od_is_ring(chain->kind)) {
        size_t index = only_leftmost(&ahead);
        ahead.start = index < chain->count ? index : least_rotation(&ahead);
        back.start = index < chain->count ? chain->count - 1 - index : least_rotation(&back);
    }
    int order = 0;
    for (size_t i = 0; i < chain->count && order == 0; i++)
        order = compare_vertices(od_route_at(&ahead, i), od_route_at(&back, i));
    return order > 0 ? back : ahead;
}

static bool is_curved(const od_route *route)
{
    for (size_t i = 0; i < route->count; i++)
        if (route->vertices[i].control)
            return true;
    return false;
}

static void write_chain(const writer *w, const od_chain *chain)
{
    static const od_vertex origin;
    od_route route = least_route(w, chain);
    bool curved = w->figure->curved && is_curved(&route), exact = w->exact;
    int axes[OD_AXES], axis_count = 0;
    for (int axis = 0; axis < OD_AXES; axis++)
        if (has_axis(w->figure, axis))
            axes[axis_count++] = axis;
    od_put_varint(w->out, 2 * (uint64_t)route.count + curved);
    uint8_t *at = od_buffer_reserve(w->out, route.count * (1 + (size_t)axis_count * OD_DELTA_ROOM));
    if (!at)
        return;
    const od_vertex *previous = &origin;
    for (size_t i = 0; i < route.count; i++) {
        const od_vertex *vertex = od_route_at(&route, i);
        if (curved)
            *at++ = vertex->control;
        for (int k = 0; k < axis_count; k++) {
            if (exact)
                od_save_u64(at, (uint64_t)vertex->cell[axes[k]]);
            at = exact ? at + 8 : od_save_delta(at, vertex->cell[axes[k]], previous->cell[axes[k]]);
        }
        previous = vertex;
    }
    w->out->size = (size_t)(at - w->out->data);
}

/* Notes that what was written from `start` on is one piece. Its address is filled in by sort_pieces. */
static void note_piece(const writer *w, od_buffer *pieces, size_t start)
{
    od_put(pieces, &(od_span){NULL, w->out->size - start}, sizeof(od_span));
}

static int compare_pieces(const void *a, const void *b)
{
    return od_span_compare(*(const od_span *)a, *(const od_span *)b);
}

/* Sorts the pieces that fill the output from `start` on, and forgets them. */
static void sort_pieces(const writer *w, od_buffer *pieces, size_t start)
{
    od_span *spans = OD_ITEMS(pieces, od_span);
    size_t count = OD_ITEM_COUNT(pieces, od_span), size = w->out->size - start;
    pieces->size = 0;
    uint8_t *copy = count > 1 && !w->out->failed ? od_shaper_scratch(w->shaper, size) : NULL;
    if (!copy)
        return;
    memcpy(copy, w->out->data + start, size);
    for (size_t i = 0; i < count; copy += spans[i++].size)
        spans[i].data = copy;
    qsort(spans, count, sizeof *spans, compare_pieces);
    for (size_t i = 0; i < count; start += spans[i++].size)
        memcpy(w->out->data + start, spans[i].data, spans[i].size);
}

static void write_part(const writer *w, const od_chain *chains, size_t count)
{
    od_put_byte(w->out, chains[0].kind);
    od_put_varint(w->out, count);
    write_chain(w, &chains[0]);
    size_t holes = w->out->size;
    for (size_t i = 1; i < count; i++) {
        size_t start = w->out->size;
        write_chain(w, &chains[i]);
        note_piece(w, &w->shaper->hole_pieces, start);
    }
    sort_pieces(w, &w->shaper->hole_pieces, holes);
}

static od_status write_form(od_shaper *shaper, const od_grid *grid, od_span wkb, bool exact, od_buffer *out,
                            od_error *error)
{
    od_figure *figure = &shaper->a;
    const writer w = {shaper, grid, figure, exact, out};
    OD_TRY(od_figure_read(figure, wkb, grid->ignore, error));
    if (od_part_count(figure) == 0)
        return OGRDELTA_OK;
    if (!exact)
        OD_TRY(snap_figure(figure, grid, error));
    od_put_byte(out, figure->z + 2U * figure->m);
    od_put_varint(out, od_part_count(figure));
    size_t parts = out->size;
    for (size_t i = 0; i < od_part_count(figure); i++) {
        size_t start = out->size;
        write_part(&w, od_part_chains(figure, i), od_part_size(figure, i));
        note_piece(&w, &shaper->part_pieces, start);
    }
    sort_pieces(&w, &shaper->part_pieces, parts);
    OD_TRY(od_shaper_check(shaper, error));
    return od_buffer_check(out, error);
}

od_status od_shape_canonical(od_shaper *shaper, const od_grid *grid, od_span wkb, od_buffer *out,
                             od_error *error)
{
    if (od_single_part_canonical(shaper, grid, wkb, out))
        return OGRDELTA_OK;
    return write_form(shaper, grid, wkb, false, out, error);
}

od_status od_shape_exact(od_shaper *shaper, const od_grid *grid, od_span wkb, od_buffer *out, od_error *error)
{
    if (od_single_part_exact(grid, wkb, out))
        return OGRDELTA_OK;
    return write_form(shaper, grid, wkb, true, out, error);
}

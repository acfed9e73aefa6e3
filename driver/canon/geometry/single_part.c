#include "canon/geometry/single_part.h"

#include <ogr_core.h>

#include "canon/geometry/snap.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

enum { PAIR = 16, HEADER = 5, COUNT = 4, FORM_HEADER_ROOM = 16, MOST_STARTS = 4 };

/* `pairs` holds X and Y as little-endian 64-bit words: doubles, or cells once they have been snapped. */
typedef struct single_part {
    od_chain_kind kind;
    const uint8_t *pairs;
    size_t count;
} single_part;

/* The order in which the vertices are written. A step back is a step of count - 1. */
typedef struct order {
    size_t start, step;
} order;

ALWAYS_INLINE bool read_single_part(od_span wkb, single_part *shape)
{
    if (wkb.size < HEADER + PAIR)
        return false;
    const uint8_t *at = wkb.data, *end = at + wkb.size;
    uint32_t type = od_load_u32(at + 1);
    if (type >= wkbMultiPoint && type <= wkbMultiPolygon && od_load_u32(at + HEADER) == 1) {
        at += HEADER + COUNT;
        type = od_load_u32(at + 1);
    }
    at += HEADER;
    if (type == wkbPolygon && od_load_u32(at) == 1)
        *shape = (single_part){OD_SHELL, at + 2 * COUNT, 0};
    else if (type == wkbLineString)
        *shape = (single_part){OD_LINE, at + COUNT, 0};
    else if (type == wkbPoint && !isnan(od_load_double(at)))
        *shape = (single_part){OD_POINT, at, 0};
    else
        return false;
    shape->count = (size_t)(end - shape->pairs) / PAIR;
    return shape->count > 0;
}

ALWAYS_INLINE int64_t word(const single_part *shape, size_t vertex, size_t axis)
{
    return (int64_t)od_load_u64(shape->pairs + vertex * PAIR + axis * 8);
}

ALWAYS_INLINE bool same(const single_part *shape, size_t i, size_t j)
{
    return ((word(shape, i, OD_X) ^ word(shape, j, OD_X)) | (word(shape, i, OD_Y) ^ word(shape, j, OD_Y))) ==
           0;
}

ALWAYS_INLINE bool before(const single_part *shape, size_t i, size_t j)
{
    int64_t xi = word(shape, i, OD_X), xj = word(shape, j, OD_X);
    return (xi < xj) | ((xi == xj) & (word(shape, i, OD_Y) < word(shape, j, OD_Y)));
}

ALWAYS_INLINE size_t advance(size_t vertex, size_t step, size_t count)
{
    vertex += step;
    return vertex >= count ? vertex - count : vertex;
}

ALWAYS_INLINE void open_ring(single_part *shape)
{
    if (shape->kind == OD_SHELL && shape->count > 1 && same(shape, 0, shape->count - 1))
        shape->count--;
}

/* False if the least vertex occurs twice. Only ties on X take a branch. */
ALWAYS_INLINE bool find_least(const single_part *shape, size_t *index)
{
    size_t least = 0;
    int64_t least_x = word(shape, 0, OD_X);
    for (size_t i = 1; i < shape->count; i++) {
        int64_t x = word(shape, i, OD_X);
        if (__builtin_expect(x == least_x, 0)) {
            if (same(shape, i, least))
                return false;
            least = before(shape, i, least) ? i : least;
        }
        least ^= (least ^ i) & (0 - (size_t)(x < least_x));
        least_x = x < least_x ? x : least_x;
    }
    *index = least;
    return true;
}

/* False if one comparison of vertices does not decide the order. */
ALWAYS_INLINE bool find_order(const single_part *shape, const od_grid *grid, order *found)
{
    size_t last = shape->count - 1, ahead = 0, behind = last;
    *found = (order){0, 1};
    if (shape->kind == OD_SHELL) {
        if (same(shape, 0, last))
            return false;
        if (!grid->normalize_rings)
            return true;
        if (!find_least(shape, &found->start))
            return false;
        ahead = advance(found->start, 1, shape->count);
        behind = advance(found->start, last, shape->count);
    } else if (shape->kind == OD_POINT || !(grid->ignore & OD_IGNORE_LINE_DIRECTION)) {
        return true;
    } else if (before(shape, last, 0)) {
        found->start = last;
    }
    found->step = 1 + ((last - 1) & (0 - (size_t)before(shape, behind, ahead)));
    return !same(shape, ahead, behind);
}

/* No Z or M, one part, its kind, one chain, and the chain's size. */
ALWAYS_INLINE uint8_t *save_header(uint8_t *at, const single_part *shape)
{
    od_save_u32(at, 1U << 8 | (uint32_t)shape->kind << 16 | 1U << 24);
    at += 4;
    size_t size = 2 * shape->count;
    for (; size >= 0x80; size >>= 7)
        *at++ = (uint8_t)(size | 0x80);
    *at++ = (uint8_t)size;
    return at;
}

/* Returns where the copy ends, or NULL if a vertex is the same as the one before it. */
ALWAYS_INLINE uint8_t *copy_vertices(const single_part *shape, order way, uint8_t *at)
{
    size_t size = shape->count * PAIR, from = way.start * PAIR, step = way.step * PAIR;
    uint64_t last_x = ~od_load_u64(shape->pairs + from), last_y = 0;
    for (const uint8_t *end = at + size; at < end; at += PAIR, from = advance(from, step, size)) {
        uint64_t x = od_load_u64(shape->pairs + from);
        if (__builtin_expect(x == last_x, 0) && od_load_u64(shape->pairs + from + 8) == last_y)
            return NULL;
        memcpy(at, shape->pairs + from, PAIR);
        last_x = x;
        last_y = od_load_u64(shape->pairs + from + 8);
    }
    return at;
}

/* As copy_vertices, but it writes each as the step from the one before it. */
ALWAYS_INLINE uint8_t *save_steps(const single_part *shape, order way, uint8_t *at)
{
    int64_t last_x = 0, last_y = 0;
    for (size_t i = 0, vertex = way.start; i < shape->count; i++) {
        int64_t x = word(shape, vertex, OD_X), y = word(shape, vertex, OD_Y);
        if (((x ^ last_x) | (y ^ last_y)) == 0 && i > 0)
            return NULL;
        at = od_save_delta(od_save_delta(at, x, last_x), y, last_y);
        last_x = x;
        last_y = y;
        vertex = advance(vertex, way.step, shape->count);
    }
    return at;
}

/* Appends the form, unless a vertex is repeated. */
ALWAYS_INLINE bool write_form(single_part shape, const od_grid *grid, bool exact, od_buffer *out)
{
    order way;
    open_ring(&shape);
    if (!find_order(&shape, grid, &way))
        return false;
    uint8_t *at = od_buffer_reserve(out, FORM_HEADER_ROOM + shape.count * 2 * OD_DELTA_ROOM);
    if (!at)
        return false;
    at = save_header(at, &shape);
    at = exact ? copy_vertices(&shape, way, at) : save_steps(&shape, way, at);
    if (at)
        out->size = (size_t)(at - out->data);
    return at != NULL;
}

bool od_single_part_exact(const od_grid *grid, od_span wkb, od_buffer *out)
{
    single_part shape;
    return read_single_part(wkb, &shape) && write_form(shape, grid, true, out);
}

bool od_single_part_canonical(od_shaper *shaper, const od_grid *grid, od_span wkb, od_buffer *out)
{
    single_part shape;
    if (!read_single_part(wkb, &shape) || (grid->ignore & OD_IGNORE_EXTRA_VERTICES && shape.count > 2))
        return false;
    uint8_t *cells = od_shaper_scratch(shaper, shape.count * PAIR);
    if (!cells)
        return false;
    double step = grid->size, inverse = 1 / step;
    for (size_t offset = 0; offset < shape.count * PAIR; offset += 8) {
        int64_t cell;
        if (!od_snap(od_load_double(shape.pairs + offset), step, inverse, &cell))
            return false;
        od_save_u64(cells + offset, (uint64_t)cell);
    }
    bool closed = same(&shape, 0, shape.count - 1);
    shape.pairs = cells;
    return closed == same(&shape, 0, shape.count - 1) && write_form(shape, grid, false, out);
}

ALWAYS_INLINE bool near(const single_part *a, size_t i, const single_part *b, size_t j, double reach)
{
    const uint8_t *p = a->pairs + i * PAIR, *q = b->pairs + j * PAIR;
    return fabs(od_load_double(p) - od_load_double(q)) <= reach &&
           fabs(od_load_double(p + 8) - od_load_double(q + 8)) <= reach;
}

ALWAYS_INLINE bool in_step(const single_part *a, const single_part *b, order way, double reach)
{
    for (size_t i = 0, j = way.start; i < a->count; i++, j = advance(j, way.step, b->count))
        if (!near(a, i, b, j, reach))
            return false;
    return true;
}

bool od_single_part_match(const od_grid *grid, double reach, od_span a_wkb, od_span b_wkb)
{
    single_part a, b;
    if (!read_single_part(a_wkb, &a) || !read_single_part(b_wkb, &b) || a.kind != b.kind)
        return false;
    open_ring(&a);
    open_ring(&b);
    if (a.count != b.count)
        return false;
    size_t last = a.count - 1;
    if (a.kind != OD_SHELL || !grid->normalize_rings)
        return in_step(&a, &b, (order){0, 1}, reach) ||
               (a.kind == OD_LINE && grid->ignore & OD_IGNORE_LINE_DIRECTION &&
                in_step(&a, &b, (order){last, last}, reach));
    for (size_t start = 0, tried = 0; start <= last && tried < MOST_STARTS; start++) {
        if (!near(&a, 0, &b, start, reach))
            continue;
        if (in_step(&a, &b, (order){start, 1}, reach) || in_step(&a, &b, (order){start, last}, reach))
            return true;
        tried++;
    }
    return false;
}

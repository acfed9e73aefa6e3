/* What the geometry tests share. Spans stay valid until the group's teardown. */
#ifndef OD_TEST_SHAPES_H
#define OD_TEST_SHAPES_H

#include <math.h>
#include <ogr_api.h>
#include <stdlib.h>

#include "canon/geometry/shape.h"
#include "unit.h"

static od_shaper *shaper;
static od_arena memory;
static uint64_t seed;

static const od_grid millimetre = {0.001, 0.001, 0.001, 0.001, true, 0};

static inline int start_shapes(void **state)
{
    (void)state;
    shaper = od_shaper_new();
    return shaper ? 0 : -1;
}

static inline int end_shapes(void **state)
{
    (void)state;
    od_shaper_free(shaper);
    od_arena_free(&memory);
    return 0;
}

static inline od_grid ignoring(unsigned ignore)
{
    od_grid grid = millimetre;
    grid.ignore = ignore;
    return grid;
}

/* Moves the buffer's bytes to the shared memory, and frees it. */
static inline od_span keep(od_buffer *buffer)
{
    od_span kept = od_arena_span(&memory, od_buffer_span(buffer));
    assert_false(buffer->failed || memory.failed);
    od_buffer_free(buffer);
    return kept;
}

/* Not every GDAL reads NaN and infinity in WKT, so these numbers stand for them. */
#define NAN_TEXT "7e77"
#define INF_TEXT "8e88"

static inline void restore_specials(void *wkb, const uint8_t *vertices, size_t count, const od_wkb_type *type)
{
    uint8_t *at = (uint8_t *)wkb + (vertices - (const uint8_t *)wkb);
    for (size_t i = 0; i < count * type->width; i++, at += 8) {
        double value = od_load_double(at);
        if (fabs(value) > 6e77 && fabs(value) < 9e88)
            od_save_double(at, copysign(fabs(value) < 8e77 ? NAN : INFINITY, value));
    }
}

/* NULL gives a null. */
static inline od_span wkb_of(const char *wkt)
{
    OGRGeometryH geometry = NULL;
    char *cursor = (char *)wkt;
    if (!wkt)
        return (od_span){NULL, 0};
    if (OGR_G_CreateFromWkt(&cursor, NULL, &geometry) != OGRERR_NONE)
        fail_msg("cannot read %s", wkt);
    size_t size = OGR_G_WkbSizeEx(geometry);
    uint8_t *bytes = od_arena_alloc(&memory, size, 1);
    assert_int_equal(OGR_G_ExportToIsoWkb(geometry, wkbNDR, bytes), OGRERR_NONE);
    OGR_G_DestroyGeometry(geometry);
    assert_true(od_wkb_walk((od_span){bytes, size}, restore_specials, bytes));
    return (od_span){bytes, size};
}

static inline od_span canonical(const od_grid *grid, od_span wkb)
{
    od_buffer form = {0};
    assert_int_equal(od_shape_canonical(shaper, grid, wkb, &form, NULL), OGRDELTA_OK);
    return keep(&form);
}

static inline od_span exact(const od_grid *grid, od_span wkb)
{
    od_buffer form = {0};
    assert_int_equal(od_shape_exact(shaper, grid, wkb, &form, NULL), OGRDELTA_OK);
    return keep(&form);
}

static inline bool same_canonical(const od_grid *grid, od_span a, od_span b)
{
    return od_span_equal(canonical(grid, a), canonical(grid, b));
}

static inline bool same_exact(const od_grid *grid, od_span a, od_span b)
{
    return od_span_equal(exact(grid, a), exact(grid, b));
}

/* It also checks that the answer is the same both ways round. */
static inline bool matches(const od_grid *grid, od_span a, od_span b)
{
    bool forward = false, backward = true;
    assert_int_equal(od_shapes_match(shaper, grid, a, b, &forward, NULL), OGRDELTA_OK);
    assert_int_equal(od_shapes_match(shaper, grid, b, a, &backward, NULL), OGRDELTA_OK);
    assert_int_equal(forward, backward);
    return forward;
}

static inline double shift_of(od_span a, od_span b)
{
    double shift = -1;
    assert_int_equal(od_shapes_shift(shaper, a, b, (od_crs_units){0}, &shift, NULL), OGRDELTA_OK);
    return shift;
}

/* From 0 to below 1. */
static inline double random_share(void)
{
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return (double)(seed >> 11) * 0x1p-53;
}

static inline size_t random_below(size_t limit)
{
    return (size_t)(random_share() * (double)limit);
}

static inline double noise(double most)
{
    return (2 * random_share() - 1) * most;
}

static inline size_t *shuffled(size_t count)
{
    size_t *order = od_arena_alloc(&memory, count, sizeof *order);
    for (size_t i = 0; i < count; i++) {
        size_t other = random_below(i + 1);
        order[i] = order[other];
        order[other] = i;
    }
    return order;
}

typedef struct point {
    double x, y;
} point;

static inline point *new_points(size_t count)
{
    point *points = od_arena_alloc(&memory, count, sizeof *points);
    assert_non_null(points);
    return points;
}

static inline point *with_noise(const point *points, size_t count, double most)
{
    point *moved = new_points(count);
    for (size_t i = 0; i < count; i++)
        moved[i] = (point){points[i].x + noise(most), points[i].y + noise(most)};
    return moved;
}

static inline void put_type(od_buffer *out, unsigned type)
{
    od_put_byte(out, 1);
    od_put_u32(out, type);
}

static inline void put_point(od_buffer *out, point p)
{
    od_put_double(out, p.x);
    od_put_double(out, p.y);
}

static inline void put_ring(od_buffer *out, const point *points, size_t count, size_t start, bool reversed)
{
    od_put_u32(out, count ? (uint32_t)count + 1 : 0);
    for (size_t i = 0; count && i <= count; i++)
        put_point(out, points[(start + (reversed ? count - i : i)) % count]);
}

static inline od_span polygon_of(const point *points, size_t count, size_t start, bool reversed)
{
    od_buffer out = {0};
    put_type(&out, wkbPolygon);
    od_put_u32(&out, 1);
    put_ring(&out, points, count, start, reversed);
    return keep(&out);
}

static inline od_span turned_polygon(const point *points, size_t count)
{
    size_t start = random_below(count);
    return polygon_of(points, count, start, random_below(2));
}

static inline od_span line_of(const point *points, size_t count)
{
    od_buffer out = {0};
    put_type(&out, wkbLineString);
    od_put_u32(&out, (uint32_t)count);
    for (size_t i = 0; i < count; i++)
        put_point(&out, points[i]);
    return keep(&out);
}

static inline od_span shuffled_multipoint(const point *points, size_t count)
{
    const size_t *order = shuffled(count);
    od_buffer out = {0};
    put_type(&out, wkbMultiPoint);
    od_put_u32(&out, (uint32_t)count);
    for (size_t i = 0; i < count; i++) {
        put_type(&out, wkbPoint);
        put_point(&out, points[order[i]]);
    }
    return keep(&out);
}

#endif

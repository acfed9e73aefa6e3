/* Inputs on which a quadratic method would run for hours, or give up and report a false change. */
#include "canon/shapes.h"

enum { MILLION = 1000000, MANY = 100000 };

static int start_test(void **state)
{
    (void)state;
    od_arena_free(&memory);
    seed = 1;
    return 0;
}

static point *cloud(size_t count, double spread)
{
    return with_noise(new_points(count), count, spread);
}

static void test_ring_of_equal_vertices(void **state)
{
    (void)state;
    point *points = new_points(MILLION);
    od_span ring = turned_polygon(points, MILLION);
    assert_true(same_canonical(&millimetre, ring, polygon_of(points, 1, 0, false)));
    assert_true(matches(&millimetre, ring, turned_polygon(cloud(MILLION, 0.00099), MILLION)));
    points[MILLION / 2].x = 0.00101;
    assert_false(matches(&millimetre, ring, turned_polygon(points, MILLION)));
}

static void test_ring_that_repeats_itself(void **state)
{
    (void)state;
    point *points = new_points(MILLION);
    for (size_t i = 0; i < MILLION; i++)
        points[i].x = (double)(i % 2);
    od_span even = turned_polygon(points, MILLION);
    points[MILLION / 3].y = 1;
    od_span odd = turned_polygon(points, MILLION), turned = turned_polygon(points, MILLION);
    assert_true(same_canonical(&millimetre, odd, turned));
    assert_true(same_exact(&millimetre, odd, turned));
    assert_true(matches(&millimetre, odd, turned));
    assert_false(same_canonical(&millimetre, odd, even));
    assert_false(matches(&millimetre, odd, even));
}

static void test_ring_of_nearly_equal_vertices(void **state)
{
    (void)state;
    const double spreads[] = {0.0001, 0.0006, 0.003};
    for (size_t i = 0; i < OD_COUNT(spreads); i++) {
        start_test(NULL);
        point *points = cloud(MILLION, spreads[i]);
        od_span ring = turned_polygon(points, MILLION);
        points = with_noise(points, MILLION, 0.0005);
        assert_true(matches(&millimetre, ring, turned_polygon(points, MILLION)));
        points[7].x = 1;
        od_span edited = turned_polygon(points, MILLION);
        assert_false(matches(&millimetre, ring, edited));
        assert_true(fabs(shift_of(ring, edited) - 1) < 0.004);
    }
}

static void test_crowd_that_was_thinned(void **state)
{
    (void)state;
    point *points = cloud(MILLION, 0.0004);
    points[0] = (point){5, 0};
    points[1] = (point){5, 5};
    od_span ring = polygon_of(points, MILLION, 1000, false);
    od_grid outlines = ignoring(OD_IGNORE_EXTRA_VERTICES);
    assert_false(matches(&millimetre, ring, polygon_of(points, MILLION / 2, 77, true)));
    assert_true(matches(&outlines, ring, polygon_of(points, MILLION / 2, 77, true)));
    points[1].y += 0.00101;
    assert_false(matches(&outlines, ring, polygon_of(points, MILLION / 2, 77, true)));
    assert_true(shift_of(polygon_of(points, MANY, 0, false), polygon_of(points, MANY / 2, 77, true)) < 0.001);
}

static void test_densified_ring(void **state)
{
    (void)state;
    od_grid outlines = ignoring(OD_IGNORE_EXTRA_VERTICES);
    const double radii[] = {10000, 1};
    for (size_t r = 0; r < OD_COUNT(radii); r++) {
        point *coarse = new_points(MANY), *fine = new_points((size_t)2 * MANY);
        for (size_t i = 0; i < MANY; i++) {
            double angle = 2 * M_PI * (double)i / MANY;
            coarse[i] = fine[2 * i] = (point){radii[r] * cos(angle), radii[r] * sin(angle)};
        }
        for (size_t i = 0; i < MANY; i++) {
            point next = coarse[(i + 1) % MANY];
            fine[2 * i + 1] = (point){(coarse[i].x + next.x) / 2, (coarse[i].y + next.y) / 2};
        }
        od_span ring = turned_polygon(coarse, MANY);
        fine = with_noise(fine, (size_t)2 * MANY, 0.0009);
        assert_true(matches(&outlines, ring, turned_polygon(fine, (size_t)2 * MANY)));
        fine[0] = (point){radii[r] + 0.01, 0};
        od_span edited = turned_polygon(fine, (size_t)2 * MANY);
        assert_false(matches(&outlines, ring, edited));
        assert_true(fabs(shift_of(ring, edited) - 0.01) < 1e-9);
    }
}

/* A small triangle at each point, shuffled and turned: as parts, or as the holes of one polygon. */
static od_span triangles(const point *points, bool holes, double most)
{
    const size_t *order = shuffled(MANY);
    od_buffer out = {0};
    put_type(&out, holes ? wkbPolygon : wkbMultiPolygon);
    od_put_u32(&out, MANY + holes);
    if (holes)
        put_ring(&out, (point[]){{-9, -9}, {1e7, -9}, {-9, 1e7}}, 3, 0, false);
    for (size_t i = 0; i < MANY; i++) {
        point p = points[order[i]];
        const point *corners = with_noise((point[]){p, {p.x + 1, p.y}, {p.x + 1, p.y + 1}}, 3, most);
        if (!holes) {
            put_type(&out, wkbPolygon);
            od_put_u32(&out, 1);
        }
        put_ring(&out, corners, 3, i % 3, i % 2);
    }
    return keep(&out);
}

static point *lattice(size_t columns, double step)
{
    point *points = new_points(MANY);
    for (size_t i = 0; i < MANY; i++) {
        size_t row = i / columns;
        points[i] = (point){step * (double)(i % columns), step * (double)row};
    }
    return points;
}

static void test_many_parts_and_holes(void **state)
{
    (void)state;
    const struct {
        size_t columns;
        double step;
        bool holes;
    } layouts[] = {{1, 0, false}, {1, 0, true}, {1, 2, false}, {MANY, 2, true}, {300, 2, false}};
    for (size_t i = 0; i < OD_COUNT(layouts); i++) {
        start_test(NULL);
        bool holes = layouts[i].holes;
        point *points = lattice(layouts[i].columns, layouts[i].step);
        od_span before = triangles(points, holes, 0), noisy = triangles(points, holes, 0.00099);
        assert_true(same_canonical(&millimetre, before, triangles(points, holes, 0)));
        assert_true(matches(&millimetre, before, noisy));
        assert_true(fabs(shift_of(before, noisy) - 0.0014) < 0.0001);
        points[MANY / 2].y += 0.00101;
        assert_false(matches(&millimetre, before, triangles(points, holes, 0)));
    }
}

/* Each point has many possible partners, and most choices leave another point without one. */
static void test_many_parts_closer_than_the_noise(void **state)
{
    (void)state;
    const size_t columns[] = {1, 300};
    for (size_t i = 0; i < OD_COUNT(columns); i++) {
        point *points = lattice(columns[i], 0.0005);
        od_span before = shuffled_multipoint(points, MANY);
        points = with_noise(points, MANY, 0.00099);
        assert_true(matches(&millimetre, before, shuffled_multipoint(points, MANY)));
        points[MANY / 2].x = -0.00101;
        assert_false(matches(&millimetre, before, shuffled_multipoint(points, MANY)));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(test_ring_of_equal_vertices, start_test),
        cmocka_unit_test_setup(test_ring_that_repeats_itself, start_test),
        cmocka_unit_test_setup(test_ring_of_nearly_equal_vertices, start_test),
        cmocka_unit_test_setup(test_crowd_that_was_thinned, start_test),
        cmocka_unit_test_setup(test_densified_ring, start_test),
        cmocka_unit_test_setup(test_many_parts_and_holes, start_test),
        cmocka_unit_test_setup(test_many_parts_closer_than_the_noise, start_test),
    };
    return cmocka_run_group_tests(tests, start_shapes, end_shapes);
}

/* Seeded random geometry, against what the rules promise and against slow, obvious searches. */
#include "canon/shapes.h"

enum { ROUNDS = 3000, PARTS = 4, RINGS = 3, VERTICES = 9 };

#define QUIET 0.00099
#define LOUD 0.00101

typedef struct estate {
    size_t parts, rings[PARTS], vertices[PARTS][RINGS];
    point at[PARTS][RINGS][VERTICES];
} estate;

/* Coordinates are one of `choices` multiples of `step`. Few choices give many ties and repeats. */
static void scatter(point *points, size_t count, size_t choices, double step)
{
    for (size_t i = 0; i < count; i++) {
        points[i].x = step * (double)random_below(choices) - step;
        points[i].y = step * (double)random_below(choices) - step;
    }
}

static estate random_estate(size_t choices, double step)
{
    estate e = {.parts = 1 + random_below(PARTS)};
    for (size_t p = 0; p < e.parts; p++) {
        e.rings[p] = 1 + random_below(RINGS);
        for (size_t r = 0; r < e.rings[p]; r++) {
            e.vertices[p][r] = 1 + random_below(VERTICES);
            scatter(e.at[p][r], e.vertices[p][r], choices, step);
        }
    }
    return e;
}

/* Shuffles parts and holes, turns rings, and adds noise. */
static od_span export(const estate *e, double most)
{
    od_buffer out = {0};
    const size_t *parts = shuffled(e->parts);
    put_type(&out, wkbMultiPolygon);
    od_put_u32(&out, (uint32_t)e->parts);
    for (size_t i = 0; i < e->parts; i++) {
        size_t p = parts[i];
        const size_t *holes = shuffled(e->rings[p] - 1);
        put_type(&out, wkbPolygon);
        od_put_u32(&out, (uint32_t)e->rings[p]);
        for (size_t k = 0; k < e->rings[p]; k++) {
            size_t r = k ? holes[k - 1] + 1 : 0, count = e->vertices[p][r], start = random_below(count);
            const point *points = most > 0 ? with_noise(e->at[p][r], count, most) : e->at[p][r];
            put_ring(&out, points, count, start, random_below(2));
        }
    }
    return keep(&out);
}

static void test_noise_always_matches(void **state)
{
    (void)state;
    seed = 1;
    for (int round = 0; round < ROUNDS; round++) {
        od_grid grid = ignoring(round % 16);
        estate e = random_estate(2 + random_below(5), round % 3 ? 0.0007 : 10);
        od_span a = export(&e, 0), b = export(&e, 0);
        assert_true(same_exact(&grid, a, b));
        assert_true(same_canonical(&grid, a, b));
        assert_true(matches(&grid, a, export(&e, QUIET)));
    }
}

static void test_a_moved_vertex_never_matches(void **state)
{
    (void)state;
    seed = 2;
    for (int round = 0; round < ROUNDS; round++) {
        estate e = random_estate(2 + random_below(5), 10);
        od_span before = export(&e, 0);
        size_t p = random_below(e.parts), r = random_below(e.rings[p]);
        point *moved = &e.at[p][r][random_below(e.vertices[p][r])];
        *(round & 1 ? &moved->x : &moved->y) += round & 2 ? LOUD : -LOUD;
        od_span after = export(&e, 0);
        assert_false(matches(&millimetre, before, after));
        assert_false(same_canonical(&millimetre, before, after));
        assert_false(same_exact(&millimetre, before, after));
    }
}

/* A collection is never given to the fast paths. */
static od_span wrapped(od_span wkb)
{
    od_buffer out = {0};
    put_type(&out, wkbGeometryCollection);
    od_put_u32(&out, 1);
    od_put(&out, wkb.data, wkb.size);
    return keep(&out);
}

static od_span random_plain(size_t most, size_t choices, double step)
{
    size_t count = 1 + random_below(most), kind = random_below(8);
    point *points = new_points(count);
    scatter(points, count, choices, step);
    if (kind == 0)
        return shuffled_multipoint(points, 1);
    return kind < 4 ? line_of(points, count) : turned_polygon(points, count);
}

static od_grid random_rules(void)
{
    od_grid grid = ignoring((unsigned)random_below(16));
    grid.normalize_rings = random_below(4) > 0;
    return grid;
}

static void test_fast_paths_change_nothing(void **state)
{
    (void)state;
    seed = 3;
    for (int round = 0; round < 10 * ROUNDS; round++) {
        od_grid grid = random_rules();
        size_t choices = (size_t)3 << random_below(round % 2 ? 3 : 40);
        od_span wkb = random_plain(round % 50 ? 7 : 100, choices, 0.0005);
        assert_true(same_exact(&grid, wkb, wrapped(wkb)));
        assert_true(same_canonical(&grid, wkb, wrapped(wkb)));
    }
}

static void test_equal_exact_forms_are_alike_in_all_else(void **state)
{
    (void)state;
    int equal = 0;
    seed = 4;
    for (int round = 0; round < 20 * ROUNDS; round++) {
        od_grid grid = random_rules();
        od_span a = random_plain(4, 2, 0.0012), b = random_plain(4, 2, 0.0012),
                c = random_plain(4, 3, 0.0006);
        assert_int_equal(matches(&grid, a, c), matches(&grid, wrapped(a), c));
        if (!same_exact(&grid, a, b))
            continue;
        equal++;
        assert_true(same_canonical(&grid, a, b));
        assert_true(matches(&grid, a, b));
        if (grid.ignore & OD_IGNORE_EXTRA_VERTICES)
            assert_int_equal(matches(&grid, a, c), matches(&grid, b, c));
    }
    assert_true(equal > 500);
}

static bool near(point a, point b)
{
    return fabs(a.x - b.x) < 0.000995 && fabs(a.y - b.y) < 0.000995;
}

/* Fills in the whole table of pairs. `laps` is 1 for rings, which end where they started. */
static bool can_walk(const point *a, size_t n, const point *b, size_t m, size_t laps, size_t start,
                     size_t step)
{
    bool reached[VERTICES + 2][VERTICES + 2] = {{true}};
    for (size_t i = 0; i < n + laps; i++)
        for (size_t j = 0; j < m + laps; j++)
            reached[i + 1][j + 1] = near(a[i % n], b[(start + j * step) % m]) &&
                                    (reached[i][j] || reached[i][j + 1] || reached[i + 1][j]);
    return reached[n + laps][m + laps];
}

static size_t without_repeats(const point *points, size_t count, bool ring)
{
    size_t moves = 0;
    for (size_t i = !ring; i < count; i++)
        moves += points[i].x != points[(i + count - 1) % count].x ||
                 points[i].y != points[(i + count - 1) % count].y;
    return ring && moves ? moves : moves + 1;
}

static bool gains_no_vertex(const point *a, size_t n, const point *b, size_t m, bool rings)
{
    return without_repeats(a, n, rings) <= m && without_repeats(b, m, rings) <= n;
}

static void test_chains_agree_with_a_full_table(void **state)
{
    (void)state;
    od_grid outlines = ignoring(OD_IGNORE_EXTRA_VERTICES);
    int found = 0;
    seed = 5;
    for (int round = 0; round < 10 * ROUNDS; round++) {
        point a[VERTICES], b[VERTICES];
        size_t n = 1 + random_below(VERTICES), m = 1 + random_below(VERTICES);
        scatter(a, n, 4, 0.0007);
        scatter(b, m, 4, 0.0007);
        bool rings = false;
        for (size_t start = 0; start < m; start++)
            rings |= can_walk(a, n, b, m, 1, start, 1) || can_walk(a, n, b, m, 1, start, m - 1);
        od_span a_ring = turned_polygon(a, n), b_ring = turned_polygon(b, m);
        assert_int_equal(matches(&millimetre, a_ring, b_ring), rings && gains_no_vertex(a, n, b, m, true));
        assert_int_equal(matches(&millimetre, line_of(a, n), line_of(b, m)),
                         can_walk(a, n, b, m, 0, 0, 1) && gains_no_vertex(a, n, b, m, false));
        assert_true(!rings || matches(&outlines, a_ring, b_ring));
        found += rings;
    }
    assert_true(found > ROUNDS && found < 9 * ROUNDS);
}

static bool can_assign(const point *a, const point *b, size_t count, size_t done, unsigned taken)
{
    for (size_t j = 0; done < count && j < count; j++)
        if (!(taken >> j & 1) && near(a[done], b[j]) && can_assign(a, b, count, done + 1, taken | 1U << j))
            return true;
    return done == count;
}

static void test_parts_agree_with_trying_every_order(void **state)
{
    (void)state;
    int found = 0;
    seed = 6;
    for (int round = 0; round < 10 * ROUNDS; round++) {
        point a[VERTICES], b[VERTICES];
        size_t count = 2 + random_below(VERTICES - 1);
        scatter(a, count, 4, 0.0007);
        scatter(b, count, 4, 0.0007);
        bool expected = can_assign(a, b, count, 0, 0);
        assert_int_equal(matches(&millimetre, shuffled_multipoint(a, count), shuffled_multipoint(b, count)),
                         expected);
        found += expected;
    }
    assert_true(found > ROUNDS && found < 9 * ROUNDS);
}

/* Adds up to three vertices after each of the first `edges`, and returns the new count. */
static size_t densify(const point *points, size_t count, size_t edges, point *out)
{
    size_t size = 0;
    for (size_t i = 0; i < count; i++) {
        point from = points[i], to = points[(i + 1) % count];
        double share = 0;
        for (size_t left = i < edges ? 1 + random_below(4) : 1; left > 0; left--) {
            out[size++] = (point){from.x + share * (to.x - from.x), from.y + share * (to.y - from.y)};
            share += (1 - share) * random_share();
        }
    }
    return size;
}

static void test_densified_outlines_match(void **state)
{
    (void)state;
    od_grid grid = ignoring(OD_IGNORE_EXTRA_VERTICES);
    seed = 7;
    for (int round = 0; round < 10 * ROUNDS; round++) {
        point corners[VERTICES], a[4 * VERTICES], b[4 * VERTICES] = {{0}};
        size_t count = 1 + random_below(VERTICES), edges = count - round % 2;
        od_span (*shape)(const point *, size_t) = round % 2 ? line_of : turned_polygon;
        scatter(corners, count, 2 + random_below(5), round % 3 ? 0.0015 : 10);
        size_t n = densify(corners, count, edges, a), m = densify(corners, count, edges, b);
        assert_true(matches(&grid, shape(a, n), shape(with_noise(b, m, QUIET), m)));
        size_t rightmost = 0;
        for (size_t i = 0; i < m; i++)
            rightmost = b[i].x > b[rightmost].x ? i : rightmost;
        b[rightmost].x += LOUD;
        assert_false(matches(&grid, shape(a, n), shape(b, m)));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_noise_always_matches),
        cmocka_unit_test(test_a_moved_vertex_never_matches),
        cmocka_unit_test(test_fast_paths_change_nothing),
        cmocka_unit_test(test_equal_exact_forms_are_alike_in_all_else),
        cmocka_unit_test(test_chains_agree_with_a_full_table),
        cmocka_unit_test(test_parts_agree_with_trying_every_order),
        cmocka_unit_test(test_densified_outlines_match),
    };
    return cmocka_run_group_tests(tests, start_shapes, end_shapes);
}

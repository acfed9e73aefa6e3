/* The canonical form is frozen: a store's digests depend on every byte here. */
#include <fenv.h>

#include "canon/geometry/snap.h"
#include "canon/shapes.h"

/* On a grid of 0.001, and 0.01 for Z and M. */
static const struct {
    const char *wkt;
    unsigned ignore;
    bool normalize_rings;
    const char *hex;
} vectors[] = {
    {"POINT EMPTY", 0, true, ""},
    {"POINT(500000.1234 -5700000.5)", 0, true, "0001010102f695ebdc03e7ebf8bb2a"},
    {"POINT(0.0005 -0.0015)", 0, true, "00010101020203"},
    {"POINT(0.0625 -0.0625)", 0, true, "00010101027c7b"},
    {"POINT(4e15 -1e-300)", 0, true, "0001010102dafeffd8d3b3ed826f00"},
    {"POINT Z(1 2 3)", 0, true, "0101010102d00fa01fd804"},
    {"POINT M(1 2 3)", 0, true, "0201010102d00fa01fd804"},
    {"POINT ZM(1 2 " NAN_TEXT " -1e39)", 0, true, "0001010102d00fa01f"},
    {"LINESTRING(2 1,2 1.0001,-0.0 0)", 0, true, "0001020106a01fd00f00009f1fcf0f"},
    {"LINESTRING(2 1,2 1,-0.0 0)", 0, true, "0001020104a01fd00f9f1fcf0f"},
    {"LINESTRING(" INF_TEXT " -" INF_TEXT ",-" INF_TEXT " " NAN_TEXT ",1 1)", 0, true,
     "000102010680808080808080808001ffffffffffffffff7fffffffffffffffffff01fdffffffffffffffff01d08f80808080808"
     "08001b1f0ffffffffffff7f"},
    {"LINESTRING ZM(0 0 1 -1e39,1 1 2 5)", 0, true,
     "03010201040000c80182808080808080808001d00fd00fc80199f8ffffffffffff7f"},
    {"POLYGON((4 0,0 0,0 3,4 0))", 0, true, "0001030106000000f02ec03eef2e"},
    {"POLYGON((9 9,0 9,0 0,9 0),(5 5,6 5,6 6,5 5),(2 2,1 1,2 1,2 2))", 0, true,
     "0001030308000000d08c01d08c010000cf8c0106904e904ed00f0000d00f06d00fd00fd00f0000d00f"},
    {"POLYGON((1 1,1 1,1 1,1 1))", 0, true, "0001030102d00fd00f"},
    {"POLYGON((0 0,1 2,0 0,1 1,0 0,1 3,0 0))", 0, true,
     "000103010c0000d00fd00fcf0fcf0fd00fa01fcf0f9f1fd00ff02e"},
    {"POLYGON(EMPTY,(1 1,2 1,2 2,1 1))", 0, true, "000103020006d00fd00fd00f0000d00f"},
    {"MULTIPOINT(1 1,-1 -1,0 0,1 1)", 0, true, "00040101020000010102cf0fcf0f010102d00fd00f010102d00fd00f"},
    {"MULTILINESTRING((3 3,2 2,1 0),(1 1,0 0))", 0, true,
     "0002020104d00fd00fcf0fcf0f020106f02ef02ecf0fcf0fcf0f9f1f"},
    {"MULTIPOLYGON(((5 5,6 5,6 6,5 5)),((1 1,2 1,2 2,1 1)))", 0, true,
     "0002030106904e904ed00f0000d00f030106d00fd00fd00f0000d00f"},
    {"GEOMETRYCOLLECTION(LINESTRING(0 0,1 1),POLYGON EMPTY,GEOMETRYCOLLECTION(POINT(1 2)))", 0, true,
     "0002010102d00fa01f0201040000d00fd00f"},
    {"CIRCULARSTRING(2 0,2 0,2 0,1 1,0 0)", 0, true, "000102010700a01f0001cf0fd00f00cf0fcf0f"},
    {"COMPOUNDCURVE((3 0,2 0),CIRCULARSTRING(2 0,1 1,0 0))", 0, true,
     "000102010900f02e0000cf0f0001cf0fd00f00cf0fcf0f"},
    {"CURVEPOLYGON(COMPOUNDCURVE((0 2,3 1,0 0),CIRCULARSTRING(0 0,-1 1,0 2)))", 0, true,
     "000103010900000000f02ed00f00ef2ed00f01cf0fcf0f"},
    {"MULTICURVE(CIRCULARSTRING(0 0,1 1,2 0),(0 0,1 1,2 0))", 0, true,
     "00020201060000d00fd00fd00fcf0f02010700000001d00fd00f00d00fcf0f"},
    {"MULTISURFACE(CURVEPOLYGON(CIRCULARSTRING(2 0,0 0,2 0)),((1 1,2 1,2 2,1 1)))", 0, true,
     "000203010500a01f00019f1f00030106d00fd00fd00f0000d00f"},
    {"POLYHEDRALSURFACE Z(((0 0 1,0 0 0,1 0 0,0 0 1)),((0 0 0,0 1 0,1 0 0,0 0 0)))", 0, true,
     "01020301060000000000c801d00f00c70103010600000000d00f00d00fcf0f00"},
    {"TIN Z(((0 0 0,1 0 2,0 1 1,0 0 0)))", 0, true, "010103010600000000d00fc801d00fcf0fc801"},
    {"TRIANGLE((4 0,0 0,0 3,4 0))", 0, true, "0001030106000000f02ec03eef2e"},
    {"POINT ZM(1 2 3 4)", OD_IGNORE_Z, true, "0201010102d00fa01fa006"},
    {"POINT ZM(1 2 3 4)", OD_IGNORE_M, true, "0101010102d00fa01fd804"},
    {"LINESTRING(2 1,5 5,0 0)", OD_IGNORE_LINE_DIRECTION, true, "00010201060000904e904eef2ebf3e"},
    {"LINESTRING Z(0 0 0,1 1 1,2 2 2,3 3 2,1 1 2)", OD_IGNORE_EXTRA_VERTICES, true,
     "0101020108000000a01fa01f9003d00fd00f009f1f9f1f00"},
    {"POLYGON((2 0,4 0,0 4,0 2,0 0,2 0))", OD_IGNORE_EXTRA_VERTICES, true, "0001030106000000c03ec03ebf3e"},
    {"POLYGON((2 0,4 0,0 4,0 2,0 0,2 0))", OD_IGNORE_EXTRA_VERTICES, false,
     "0001030108a01f00a01f00bf3ec03e00bf3e"},
    {"POLYGON((4 0,0 0,0 3,4 0))", 0, false, "0001030106c03e00bf3e0000f02e"},
};

static const int rounding_modes[] = {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO, FE_TONEAREST};

static void test_vectors_in_every_rounding_mode(void **state)
{
    (void)state;
    for (size_t i = 0; i < OD_COUNT(vectors); i++) {
        od_grid grid = {0.001, 0.01, 0, 0, vectors[i].normalize_rings, vectors[i].ignore};
        od_span wkb = wkb_of(vectors[i].wkt);
        for (size_t mode = 0; mode < OD_COUNT(rounding_modes); mode++) {
            assert_int_equal(fesetround(rounding_modes[mode]), 0);
            od_span form = canonical(&grid, wkb);
            char *hex = od_arena_alloc(&memory, 2 * form.size + 1, 1);
            od_hex(form.data, form.size, hex);
            assert_string_equal(hex, vectors[i].hex);
        }
    }
}

static void test_halves_go_away_from_zero(void **state)
{
    (void)state;
    const double values[] = {0.125, -0.125, 0.375, 0x1.fffffffffffffp-4, 5e-324, 0x1p59};
    const int64_t cells[] = {1, -1, 2, 0, 0, (int64_t)1 << 61};
    for (size_t i = 0; i < OD_COUNT(values); i++) {
        int64_t cell = 99;
        assert_true(od_snap(values[i], 0.25, 4, &cell));
        assert_int_equal(cell, cells[i]);
    }
}

/* A fused multiply-add has the sign of the exact result, so it can judge the quotient. */
static void test_rounding_at_the_edges_of_cells(void **state)
{
    (void)state;
    const double steps[] = {0.001, 0.1, 1e-7, 0.25, 3, 1 / 111319.49};
    seed = 1;
    for (size_t round = 0; round < 200000; round++) {
        double step = steps[round % OD_COUNT(steps)];
        double value = ((double)random_below((size_t)1 << random_below(51)) + 0.5) * step;
        for (size_t left = random_below(20); left > 0; left--)
            value = nextafter(value, round % 5 < 2 ? 0 : INFINITY);
        for (size_t mode = 0; mode < OD_COUNT(rounding_modes); mode++) {
            int64_t cell = -1;
            assert_int_equal(fesetround(rounding_modes[mode]), 0);
            assert_true(od_snap(value, step, 1 / step, &cell));
            assert_true(fma(0.5 - (double)cell, step, value) >= 0);
            assert_true(fma(-0.5 - (double)cell, step, value) < 0);
        }
    }
}

static void test_differences_are_varints(void **state)
{
    (void)state;
    for (unsigned bits = 0; bits < 64; bits++) {
        for (uint64_t number = ((uint64_t)1 << bits) - 1; number <= (uint64_t)1 << bits; number++) {
            uint8_t bytes[OD_DELTA_ROOM];
            od_buffer expected = {0};
            od_put_varint(&expected, number);
            const uint8_t *end = od_save_delta(bytes, (int64_t)od_unzigzag(number), 0);
            assert_true(od_span_equal((od_span){bytes, (size_t)(end - bytes)}, keep(&expected)));
        }
    }
}

static void check_refused(const char *wkt, const char *coordinate, const char *key)
{
    od_buffer form = {0};
    od_error error;
    assert_int_equal(od_shape_canonical(shaper, &millimetre, wkb_of(wkt), &form, &error), OGRDELTA_FAILED);
    assert_non_null(strstr(error.message, coordinate));
    assert_non_null(strstr(error.message, key));
    assert_int_equal(form.size, 0);
    od_buffer_free(&form);
}

static void test_a_coordinate_beyond_the_grid_is_refused(void **state)
{
    (void)state;
    check_refused("POINT(5e15 0)", "X coordinate 5000000000000000", "hash.geometry.grid_size");
    check_refused("LINESTRING(0 0,1 -1e300)", "Y coordinate -1e+300", "hash.geometry.grid_size");
    check_refused("POINT Z(0 0 1e30)", "Z coordinate 1e+30", "hash.geometry.z_grid_size");
    od_grid flat = ignoring(OD_IGNORE_Z);
    assert_true(same_canonical(&flat, wkb_of("POINT Z(0 0 1e30)"), wkb_of("POINT(0 0)")));
}

static void test_forms_are_appended(void **state)
{
    (void)state;
    od_span multi = wkb_of("MULTIPOINT(2 2,1 1)"), single = wkb_of("POINT(1 1)");
    od_buffer forms = {0}, expected = {0};
    for (int i = 0; i < 4; i++) {
        od_span wkb = i % 2 ? multi : single, form = canonical(&millimetre, wkb);
        assert_int_equal(od_shape_canonical(shaper, &millimetre, wkb, &forms, NULL), OGRDELTA_OK);
        od_put(&expected, form.data, form.size);
    }
    assert_true(od_span_equal(keep(&forms), keep(&expected)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_vectors_in_every_rounding_mode),
        cmocka_unit_test(test_halves_go_away_from_zero),
        cmocka_unit_test(test_rounding_at_the_edges_of_cells),
        cmocka_unit_test(test_differences_are_varints),
        cmocka_unit_test(test_a_coordinate_beyond_the_grid_is_refused),
        cmocka_unit_test(test_forms_are_appended),
    };
    return cmocka_run_group_tests(tests, start_shapes, end_shapes);
}

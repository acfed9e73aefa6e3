/* Each rule of what counts as a change, with its twin. */
#include "canon/shapes.h"

#define SQUARE "(0 0,9 0,9 9,0 9,0 0)"
#define HOLE "(1 1,2 1,2 2,1 1)"
#define OTHER_HOLE "(5 5,6 5,6 6,5 5)"
#define ARC "CIRCULARSTRING(0 0,1 1,2 0)"

typedef enum verdict {
    SAME_EXACT, /* the exact and canonical forms are equal, and they match */
    SAME_FORM,  /* the canonical forms are equal, and they match */
    NEAR,       /* they only match */
    CHANGED,
} verdict;

static void check(const od_grid *grid, verdict expected, const char *a_text, const char *b_text)
{
    od_span a = wkb_of(a_text), b = wkb_of(b_text);
    if (matches(grid, a, b) != (expected != CHANGED) ||
        same_canonical(grid, a, b) != (expected <= SAME_FORM) ||
        (expected != SAME_FORM && same_exact(grid, a, b) != (expected == SAME_EXACT)))
        fail_msg("%s against %s, ignoring %u, is not verdict %d", a_text, b_text, grid->ignore, expected);
}

/* For the rules that hold whether or not extra vertices are ignored. */
static void always(verdict expected, const char *a, const char *b)
{
    od_grid outlines = ignoring(OD_IGNORE_EXTRA_VERTICES);
    check(&millimetre, expected, a, b);
    check(&outlines, expected, a, b);
}

static void unless_ignored(unsigned bit, verdict expected, const char *a, const char *b)
{
    od_grid only = ignoring(bit), others = ignoring(15 & ~bit);
    check(&millimetre, CHANGED, a, b);
    check(&others, CHANGED, a, b);
    check(&only, expected, a, b);
}

static void test_rings_and_order(void **state)
{
    (void)state;
    always(SAME_EXACT, "POLYGON(" SQUARE ")", "POLYGON((9 9,9 0,0 0,0 9,9 9))");
    always(CHANGED, "POLYGON(" SQUARE ")", "POLYGON((0 0,9 9,9 0,0 9,0 0))");
    always(SAME_EXACT, "POLYGON(" SQUARE "," HOLE "," OTHER_HOLE ")",
           "POLYGON(" SQUARE "," OTHER_HOLE "," HOLE ")");
    always(CHANGED, "POLYGON(" SQUARE "," HOLE ")", "POLYGON(" HOLE "," SQUARE ")");
    always(CHANGED, "POLYGON(" SQUARE "," HOLE ")", "MULTIPOLYGON((" SQUARE "),(" HOLE "))");
    always(CHANGED, "MULTIPOLYGON((" SQUARE "," HOLE "),(" OTHER_HOLE "))",
           "MULTIPOLYGON((" SQUARE "),(" OTHER_HOLE "," HOLE "))");
    always(SAME_EXACT, "MULTIPOINT(1 1,2 2)", "MULTIPOINT(2 2,1 1)");
    always(CHANGED, "MULTIPOINT(1 1,1 1,2 2)", "MULTIPOINT(1 1,2 2,2 2)");
    always(SAME_EXACT, "POLYGON((0 0,5 1,5 2,0 0,1 5,2 5,0 0))", "POLYGON((0 0,1 5,2 5,0 0,5 1,5 2,0 0))");
    always(CHANGED, "POLYGON((0 0,5 1,5 2,0 0,1 5,2 5,0 0))", "POLYGON((0 0,5 2,5 1,0 0,1 5,2 5,0 0))");
    always(CHANGED, "LINESTRING" SQUARE, "LINESTRING(9 0,9 9,0 9,0 0,9 0)");
    always(CHANGED, "LINESTRING" SQUARE, "POLYGON(" SQUARE ")");
}

static void test_fixed_rings(void **state)
{
    (void)state;
    for (unsigned ignore = 0; ignore < 16; ignore++) {
        od_grid grid = ignoring(ignore);
        grid.normalize_rings = false;
        check(&grid, CHANGED, "POLYGON(" SQUARE ")", "POLYGON((9 0,9 9,0 9,0 0,9 0))");
        check(&grid, CHANGED, "POLYGON(" SQUARE ")", "POLYGON((0 0,0 9,9 9,9 0,0 0))");
        check(&grid, CHANGED, "POLYGON((0 0,4 0,9 0,9 9,0 0))", "POLYGON((4 0,9 0,9 9,0 0,4 0))");
        check(&grid, NEAR, "POLYGON((0 0,0 0,9 0,9 9,0 9,0 0))", "POLYGON((0 0,9 0,9 9,0 9,0.0009 0,0 0))");
        check(&grid, SAME_EXACT, "POLYGON(" SQUARE "," HOLE "," OTHER_HOLE ")",
              "POLYGON(" SQUARE "," OTHER_HOLE "," HOLE ")");
    }
}

static void test_types_and_nesting(void **state)
{
    (void)state;
    always(SAME_EXACT, "POINT(1 2)", "MULTIPOINT(1 2)");
    always(CHANGED, "POINT(1 2)", "MULTIPOINT(1 2,1 2)");
    always(SAME_EXACT, "POLYGON(" SQUARE ")", "GEOMETRYCOLLECTION(MULTIPOLYGON((" SQUARE ")))");
    always(SAME_EXACT, "MULTIPOINT(1 1,2 2,3 3)", "GEOMETRYCOLLECTION(POINT(3 3),MULTIPOINT(1 1,2 2))");
    always(SAME_EXACT, "TRIANGLE(" HOLE ")", "POLYGON(" HOLE ")");
    always(SAME_EXACT, "TIN((" HOLE "),(" OTHER_HOLE "))", "MULTIPOLYGON((" OTHER_HOLE "),(" HOLE "))");
    always(SAME_EXACT, "TIN((" HOLE "))", "POLYHEDRALSURFACE((" HOLE "))");
    always(CHANGED, "TIN((" HOLE "))", "TIN((" OTHER_HOLE "))");
    always(SAME_FORM, "POLYGON(" SQUARE ")",
           "MULTISURFACE(CURVEPOLYGON(COMPOUNDCURVE((9 0,9 9),(9 9,0 9,0 0),(0 0,9 0))))");
    always(SAME_FORM, "LINESTRING(0 0,1 1,2 0)", "MULTICURVE(COMPOUNDCURVE((0 0,1 1),(1 1,2 0)))");
    always(CHANGED, "LINESTRING(0 0,1 1,2 0)", "MULTILINESTRING((0 0,1 1),(1 1,2 0))");
}

static void test_repeats_and_collapses(void **state)
{
    (void)state;
    always(SAME_FORM, "LINESTRING(0 0,0 0,1 1,1 1,2 0)", "LINESTRING(0 0,1 1,2 0)");
    always(CHANGED, "LINESTRING(0 0,1 1,0 0,1 1,2 0)", "LINESTRING(0 0,1 1,2 0)");
    always(SAME_FORM, "POLYGON((0 0,0 0,9 0,9 9,0 9,0 0,0 0))", "POLYGON(" SQUARE ")");
    always(SAME_FORM, "POLYGON((0 0,9 0,9 9,0 9))", "POLYGON(" SQUARE ")");
    always(NEAR, "POLYGON((0.0009 0,9 0,9 9,0 9,-0.0009 0,0 0.0009,0.0009 0))",
           "POLYGON((0 0,0 0,0 0,9 0,9 9,0 9,0 0))");
    always(NEAR, "POLYGON((0 0,9 0,9 9,0 9,0.0009 0))", "POLYGON(" SQUARE ")");
    unless_ignored(OD_IGNORE_EXTRA_VERTICES, SAME_FORM, "POLYGON((0 0,9 0,9 1e-13,9 9,0 9,0 0))",
                   "POLYGON(" SQUARE ")");
    always(CHANGED, "LINESTRING(0 0,0 0.0009,0 0.0018,5 0)", "LINESTRING(0 0,5 0)");
    always(CHANGED, "LINESTRING(1 1,1 1)", "POINT(1 1)");
    always(CHANGED, "POLYGON((1 1,1 1,1 1,1 1))", "LINESTRING(1 1,1 1)");
    always(CHANGED, "POLYGON((1 1,1 1,1 1,1 1))", NULL);
    always(NEAR, "POLYGON((1 1,1 1,1 1,1 1))", "POLYGON((1 1,1.0009 1,1 1.0009,1 1))");
    always(CHANGED, "POLYGON((0 0,9 0,9 0.0001,0 0))", "POLYGON((0 0.002,9 0,9 0.0001,0 0.002))");
    always(CHANGED, "POLYGON(" SQUARE ",(1 1,5 1,5 1.0001,1 1))", "POLYGON(" SQUARE ")");
    always(CHANGED, "POLYGON((0 0,4 0,4 -3,4 0,9 0,9 9,0 9,0 0))", "POLYGON(" SQUARE ")");
    always(CHANGED, "POLYGON((0 0,6 0,3 0,9 0,9 9,0 9,0 0))", "POLYGON(" SQUARE ")");
}

static void test_empty_and_special_values(void **state)
{
    (void)state;
    always(SAME_EXACT, NULL, "POINT EMPTY");
    always(SAME_EXACT, "POLYGON Z EMPTY", "GEOMETRYCOLLECTION(LINESTRING EMPTY,MULTIPOINT EMPTY)");
    always(CHANGED, NULL, "POINT(0 0)");
    always(SAME_EXACT, "GEOMETRYCOLLECTION(POLYGON EMPTY,POINT(1 2),POINT EMPTY)", "POINT(1 2)");
    always(SAME_EXACT, "POLYGON(" SQUARE ",EMPTY)", "POLYGON(" SQUARE ")");
    always(CHANGED, "POLYGON(EMPTY," SQUARE ")", "POLYGON(" SQUARE ")");
    always(SAME_EXACT, "POLYGON(EMPTY," HOLE "," SQUARE ")", "POLYGON(EMPTY," SQUARE "," HOLE ")");
    always(SAME_FORM, "POINT(-0.0 0)", "POINT(0 -0.0)");
    always(SAME_FORM, "LINESTRING(0 0," NAN_TEXT " 1)", "LINESTRING(0 0,-" NAN_TEXT " 1)");
    always(CHANGED, "LINESTRING(0 0," NAN_TEXT " 1)", "LINESTRING(0 0,0 1)");
    always(CHANGED, "POINT(" NAN_TEXT " 1)", "POINT(" INF_TEXT " 1)");
    always(CHANGED, "POINT(-" INF_TEXT " 1)", "POINT(" INF_TEXT " 1)");
    always(NEAR, "MULTILINESTRING((0 0," INF_TEXT " 1),(" NAN_TEXT " 0,2 2))",
           "MULTILINESTRING((" NAN_TEXT " 0.0009,2 2),(0 0," INF_TEXT " 1.0009))");
}

static void test_tolerance(void **state)
{
    (void)state;
    always(NEAR, "POINT(500000 5000000)", "POINT(500000.00099 4999999.99901)");
    always(CHANGED, "POINT(500000 5000000)", "POINT(500000 5000000.001)");
    always(NEAR, "POINT ZM(0 0 1 1)", "POINT ZM(0 0 1.00099 0.99901)");
    od_grid wide = millimetre;
    wide.tolerance = 0.1;
    check(&wide, NEAR, "POINT Z(0 0 1)", "POINT Z(0.099 0 1)");
    check(&wide, CHANGED, "POINT Z(0 0 1)", "POINT Z(0.101 0 1)");
    check(&wide, CHANGED, "POINT Z(0 0 1)", "POINT Z(0 0 1.001)");
    /* The first point fits both partners, and the second only the first. */
    always(NEAR, "MULTIPOINT(0.0008 0,-0.0008 0)", "MULTIPOINT(0 0,0.0016 0)");
    always(CHANGED, "MULTIPOINT(-0.0007 0,-0.0008 0)", "MULTIPOINT(0 0,0.0016 0)");
}

static void test_z_m_and_direction(void **state)
{
    (void)state;
    unless_ignored(OD_IGNORE_Z, SAME_EXACT, "POINT ZM(1 2 3 4)", "POINT ZM(1 2 3.001 4)");
    unless_ignored(OD_IGNORE_Z, SAME_EXACT, "POINT Z(1 2 0)", "POINT(1 2)");
    unless_ignored(OD_IGNORE_Z, SAME_FORM, "LINESTRING Z(0 0 0,0 0 5,1 1 5)", "LINESTRING Z(0 0 5,1 1 5)");
    unless_ignored(OD_IGNORE_M, SAME_EXACT, "POINT ZM(1 2 3 4)", "POINT ZM(1 2 3 4.001)");
    unless_ignored(OD_IGNORE_M, SAME_EXACT, "POINT M(1 2 0)", "POINT(1 2)");
    always(CHANGED, "POINT Z(1 2 3)", "POINT M(1 2 3)");
    always(SAME_EXACT, "LINESTRING ZM(0 0 " NAN_TEXT " -1.7e308,1 1 " NAN_TEXT " -2e38)",
           "LINESTRING(0 0,1 1)");
    always(SAME_EXACT, "LINESTRING M(0 0 1,1 1 -1.7e308)", "LINESTRING M(0 0 1,1 1 " NAN_TEXT ")");
    always(CHANGED, "LINESTRING M(0 0 1,1 1 -1.7e308)", "LINESTRING M(0 0 1,1 1 0)");
    unless_ignored(OD_IGNORE_LINE_DIRECTION, SAME_EXACT, "LINESTRING(0 0,9 9)", "LINESTRING(9 9,0 0)");
    unless_ignored(OD_IGNORE_LINE_DIRECTION, SAME_EXACT, "LINESTRING" HOLE, "LINESTRING(1 1,2 2,2 1,1 1)");
    unless_ignored(OD_IGNORE_LINE_DIRECTION, SAME_EXACT, ARC, "CIRCULARSTRING(2 0,1 1,0 0)");
    unless_ignored(OD_IGNORE_LINE_DIRECTION, NEAR, "MULTILINESTRING((0 0,0 9),(1 1,2 2))",
                   "MULTILINESTRING((1 1,2 2),(0 9,0.0009 0))");
}

static void test_curves(void **state)
{
    (void)state;
    const char *ring = "CURVEPOLYGON(COMPOUNDCURVE(" ARC ",(2 0,2 -2,0 0)))";
    always(CHANGED, ARC, "CIRCULARSTRING(0 0,1 1.002,2 0)");
    always(CHANGED, ARC, "CIRCULARSTRING(0 0,0.4 0.8,2 0)");
    always(NEAR, ARC, "CIRCULARSTRING(0 0,1 1.0009,2 0)");
    always(CHANGED, ARC, "LINESTRING(0 0,1 1,2 0)");
    always(CHANGED, "CIRCULARSTRING(0 0,1 0,2 0)", "LINESTRING(0 0,2 0)");
    always(SAME_FORM, "CIRCULARSTRING(0 0,1 1,2 0,3 -1,4 0)",
           "COMPOUNDCURVE(" ARC ",CIRCULARSTRING(2 0,3 -1,4 0))");
    always(SAME_EXACT, ring,
           "CURVEPOLYGON(COMPOUNDCURVE((2 -2,2 0),CIRCULARSTRING(2 0,1 1,0 0),(0 0,2 -2)))");
    always(CHANGED, ring, "CURVEPOLYGON(COMPOUNDCURVE((0 0,1 1),CIRCULARSTRING(1 1,2 0,2 -2),(2 -2,0 0)))");
    always(CHANGED, "CURVEPOLYGON(CIRCULARSTRING(0 0,1 2,2 0,1 -1,0 0))",
           "CURVEPOLYGON(CIRCULARSTRING(1 2,2 0,1 -1,0 0,1 2))");
    always(CHANGED, "CURVEPOLYGON(CIRCULARSTRING(0 0,2 0,0 0))", "POLYGON((0 0,2 0,0 0))");
    always(SAME_FORM, ARC, "CIRCULARSTRING(0 0,0 0,0 0,1 1,2 0)");
    always(NEAR, "CIRCULARSTRING(0 0,0 0,0 0,1 1,2 0)", "CIRCULARSTRING(0 0,0.0009 0,-0.0009 0,1 1,2 0)");
    always(CHANGED, ARC, "CIRCULARSTRING(0 0,0 0,1 1,1 1,2 0)");
    unless_ignored(
        OD_IGNORE_EXTRA_VERTICES, NEAR, ring,
        "CURVEPOLYGON(COMPOUNDCURVE((2 -1,2.0009 0),CIRCULARSTRING(2.0009 0,1 1,0 0),(0 0,2 -2,2 -1)))");
}

static void test_extra_vertices(void **state)
{
    (void)state;
    const unsigned bit = OD_IGNORE_EXTRA_VERTICES;
    unless_ignored(bit, SAME_FORM, "LINESTRING(0 0,9 3)", "LINESTRING(0 0,3 1,6 2,9 3)");
    unless_ignored(bit, SAME_FORM, "POLYGON(" SQUARE ")", "POLYGON((4 0,2 0,0 0,0 9,9 9,9 0,6 0,4 0))");
    unless_ignored(bit, NEAR, "POLYGON((0 0,3 -0.0009,9 0,9 9,0 9,0 0))",
                   "POLYGON((-0.0009 4,0 9,9 9,9 0,0 0,-0.0009 4))");
    always(CHANGED, "POLYGON(" SQUARE ")", "POLYGON((0 0,4 0.00101,9 0,9 9,0 9,0 0))");
    unless_ignored(bit, SAME_FORM, "LINESTRING ZM(0 0 0 8,4 0 4 0)",
                   "LINESTRING ZM(0 0 0 8,1 0 1 6,4 0 4 0)");
    unless_ignored(bit, NEAR, "LINESTRING Z(0 0 0,4 0 4)", "LINESTRING Z(0 0 0,1 0.0009 1.0009,4 0 4)");
    always(CHANGED, "LINESTRING Z(0 0 0,4 0 4)", "LINESTRING Z(0 0 0,1 0 1.01,4 0 4)");
    always(CHANGED, "LINESTRING M(0 0 0,4 0 4)", "LINESTRING M(0 0 0,1 0 2,4 0 4)");
    always(CHANGED, "LINESTRING M(0 0 0,4 0 4)", "LINESTRING M(0 0 0,1 0 " NAN_TEXT ",4 0 4)");
    always(CHANGED, "LINESTRING(0 0,9 0)", "LINESTRING(0 0,6 0,3 0,9 0)");
    always(CHANGED, "LINESTRING(0 0,9 0)", "LINESTRING(0 0,4 0,8 0)");
    always(CHANGED, "POLYGON(" HOLE ")", "POLYGON((1 1,2 1,2 2,1 1,2 1,2 2,1 1))");
}

static void check_shift(const char *a, const char *b, double expected)
{
    double forward = shift_of(wkb_of(a), wkb_of(b));
    double backward = shift_of(wkb_of(b), wkb_of(a));
    if (!(fabs(forward - expected) < 1e-9 && fabs(backward - expected) < 1e-9))
        fail_msg("%s against %s moved %g and %g, not %g", a, b, forward, backward, expected);
}

static void test_shift(void **state)
{
    (void)state;
    check_shift("POINT Z(0 0 0)", "POINT Z(3 4 100)", 5);
    check_shift("POLYGON(" SQUARE ")", "POLYGON((39 49,39 40,30 40,30 49,39 49))", 50);
    check_shift("LINESTRING(0 0,2 0,9 0)", "LINESTRING(0 0,5 0,9 0)", 0);
    check_shift("LINESTRING(0 0,9 0)", "LINESTRING(0 0,5 2,9 0)", 2);
    check_shift("LINESTRING(0 0,9 0)", "LINESTRING(9 0,0 0)", 0);
    check_shift("MULTILINESTRING((0 0,2 0,9 0),(0 50,2 50,9 50))",
                "MULTILINESTRING((0 50,2 50,9 50),(0 0,5 3,9 0))", 3);
    check_shift("POLYGON((0 0,500 0.02,1000 0,1000 1000,0 1000,0 0))",
                "POLYGON((0 0,1000 0,1000 1000,500 1000.02,0 1000,0 0))", 0.02);
    check_shift("POLYGON(" SQUARE ")", "POLYGON(" SQUARE "," HOLE ")", 2);
    check_shift("LINESTRING(0 0," NAN_TEXT " 0,9 0)", "POINT(0 0)", 9);
    assert_true(isnan(shift_of(wkb_of(NULL), wkb_of("POINT(0 0)"))));
    assert_true(isnan(shift_of(wkb_of("POINT(0 0)"), wkb_of("POLYGON EMPTY"))));
}

static void check_metres(const char *a, const char *b, double expected)
{
    const od_crs_units degrees = {.known = true, .angular = true, .size = 1};
    double shift = NAN;
    assert_int_equal(od_shapes_shift(shaper, wkb_of(a), wkb_of(b), degrees, &shift, NULL), OGRDELTA_OK);
    if (!(fabs(shift - expected) <= expected / 1000 + 1e-6))
        fail_msg("%s against %s moved %g m, not %g", a, b, shift, expected);
}

static void test_shift_in_degrees(void **state)
{
    (void)state;
    check_metres("POINT(179.9999 0)", "POINT(-179.9999 0)", 22.264);
    check_metres("POINT(180 10)", "POINT(-180 10)", 0);
    check_metres("POINT(0 89.9999)", "POINT(180 89.9999)", 22.339);
    check_metres("LINESTRING(179 0,-179 1)", "LINESTRING(179 0,180 0.5,181 1)", 0);
    check_metres("LINESTRING(0 0,0 60)", "LINESTRING(0 0,0.001 60)", 55.8);
    check_metres("POLYGON((-180 -90,180 -90,180 -80,-180 -80,-180 -90))",
                 "POLYGON((-180 -90,180 -90,180 -80,0 -79.999,-180 -80,-180 -90))", 111.66);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_rings_and_order),          cmocka_unit_test(test_fixed_rings),
        cmocka_unit_test(test_types_and_nesting),        cmocka_unit_test(test_repeats_and_collapses),
        cmocka_unit_test(test_empty_and_special_values), cmocka_unit_test(test_tolerance),
        cmocka_unit_test(test_z_m_and_direction),        cmocka_unit_test(test_curves),
        cmocka_unit_test(test_extra_vertices),           cmocka_unit_test(test_shift),
        cmocka_unit_test(test_shift_in_degrees),
    };
    return cmocka_run_group_tests(tests, start_shapes, end_shapes);
}

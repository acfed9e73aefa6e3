/* Records, and the WKB that they pack. */
#include "unit.h"

#include <math.h>

#include "base/field.h"
#include "base/record.h"
#include "base/wkb.h"

static od_arena arena;

static const char *const shapes[] = {
    "POINT EMPTY",
    "POINT ZM (1 -2 1e300 1e-300)",
    "LINESTRING EMPTY",
    "LINESTRING M (0 0 1,0 0 1)",
    "POLYGON ((500000.1 5600000.2,500009.1 5600000.2,500009 5600009,500000.1 5600000.2),(1 1,2 1,2 2,1 1))",
    "MULTIPOINT Z ((0 0 0),(1 2 3))",
    "MULTIPOLYGON EMPTY",
    "MULTISURFACE (CURVEPOLYGON (COMPOUNDCURVE (CIRCULARSTRING (0 0,1 1,2 0),(2 0,0 0))))",
    "TIN Z (((0 0 0,1 0 0,0 1 1,0 0 0)))",
    "POLYHEDRALSURFACE Z (((0 0 0,1 0 0,0 1 1,0 0 0)))",
    "GEOMETRYCOLLECTION (POINT (1 1),GEOMETRYCOLLECTION (MULTILINESTRING ((0 0,1 1))))"};

static int free_arena(void **state)
{
    (void)state;
    od_arena_free(&arena);
    return 0;
}

static od_value shape_of(const char *wkt)
{
    OGRGeometryH geometry = NULL;
    char *rest = (char *)wkt;
    od_value value;
    assert_int_equal(OGR_G_CreateFromWkt(&rest, NULL, &geometry), OGRERR_NONE);
    assert_int_equal(od_geometry_get(geometry, &arena, &value, NULL), OGRDELTA_OK);
    OGR_G_DestroyGeometry(geometry);
    return value;
}

static od_span record_of(const od_value *values, size_t count)
{
    od_buffer record = {0};
    for (size_t i = 0; i < count; i++)
        od_record_put(&record, &values[i]);
    od_span copy = od_arena_span(&arena, od_buffer_span(&record));
    od_buffer_free(&record);
    return copy;
}

static void the_bytes_are_pinned(void **state)
{
    (void)state;
    const od_value values[] = {od_text(NULL),
                               od_integer(-65),
                               od_real(1),
                               od_text("a"),
                               {.tag = OD_DATETIME, .moment = {2026, 1, 31, 12, 30, 104, 1500, 0}},
                               shape_of("POINT (0 2)")};
    od_span record = record_of(values, OD_COUNT(values));
    char hex[128];
    od_hex(record.data, record.size, hex);
    assert_string_equal(hex, "00"
                             "018101"
                             "02000000000000f03f"
                             "040161"
                             "08ea07011f0c1e68dc05"
                             "0a150102800000000000000080");
}

static void values_come_back(void **state)
{
    (void)state;
    const od_value values[] = {od_text(NULL),
                               od_integer(INT64_MIN),
                               od_integer(INT64_MAX),
                               od_real(-0.0),
                               od_real(NAN),
                               {.tag = OD_FLOAT32, .real = 0.1F},
                               od_text(""),
                               od_bytes(OD_BINARY, (od_span){(const uint8_t *)"\0\xFF", 2}),
                               {.tag = OD_DATE, .moment = {.year = -44, .month = 2, .day = 30}},
                               od_bytes(OD_LIST, od_span_of("\x01\x02\x04\x01z"))};
    od_value back[OD_COUNT(values) + 1];
    od_span record = record_of(values, OD_COUNT(values));
    assert_true(od_record_read(record, NULL, back, OD_COUNT(values)));
    for (size_t i = 0; i < OD_COUNT(values); i++) {
        assert_int_equal(back[i].tag, values[i].tag);
        assert_string_equal(od_value_show(&back[i]).text, od_value_show(&values[i]).text);
    }
    assert_true(signbit(back[3].real));
    assert_string_equal(od_value_show(&back[9]).text, "[1,\"z\"]");
    assert_false(od_record_read(record, NULL, back, OD_COUNT(values) - 1));
    assert_false(od_record_read(record, NULL, back, OD_COUNT(values) + 1));
    while (record.size--)
        assert_false(od_record_read(record, NULL, back, OD_COUNT(values)));
}

static void assert_comes_back(od_value shape)
{
    od_value back;
    assert_true(od_record_read(record_of(&shape, 1), &arena, &back, 1));
    assert_int_equal(back.tag, OD_GEOMETRY);
    assert_true(od_span_equal(back.bytes, shape.bytes));
}

static void shapes_come_back_bit_for_bit(void **state)
{
    (void)state;
    for (size_t i = 0; i < OD_COUNT(shapes); i++)
        assert_comes_back(shape_of(shapes[i]));
    od_buffer line = {0}; /* steps of every length, NaNs among them */
    od_put_byte(&line, 1);
    od_put_u32(&line, 1002);
    od_put_u32(&line, 1000);
    for (uint64_t i = 0, bits = 1; i < 3000; i++) {
        bits = bits * 6364136223846793005U + 1442695040888963407U;
        od_put_u64(&line, ~(bits >> (i / 30 % 64)));
    }
    assert_comes_back(od_bytes(OD_GEOMETRY, od_buffer_span(&line)));
    od_buffer_free(&line);
}

static void damage_never_gives_malformed_wkb(void **state)
{
    (void)state;
    for (size_t i = 0; i < OD_COUNT(shapes); i++) {
        od_value shape = shape_of(shapes[i]), back;
        od_span record = record_of(&shape, 1);
        for (size_t at = 1; at < record.size; at++) {
            assert_false(od_record_read((od_span){record.data, at}, &arena, &back, 1));
            for (int bit = 0; bit < 8; bit++) {
                od_span damaged = od_arena_span(&arena, record);
                ((uint8_t *)damaged.data)[at] ^= (uint8_t)(1 << bit);
                assert_true(!od_record_read(damaged, &arena, &back, 1) || od_wkb_check(back.bytes));
            }
        }
        assert_false(od_record_read(record, NULL, &back, 1));
        for (od_span cut = shape.bytes; cut.size--;)
            assert_false(od_wkb_check(cut));
        assert_false(od_wkb_check((od_span){shape.bytes.data, shape.bytes.size + 1}));
    }
}

static void malformed_records_are_refused(void **state)
{
    (void)state;
    static const char *const cases[] = {"\x0B", "\x01\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x01",
                                        "\x04\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\x01",
                                        "\x0A\xFF\xFF\xFF\xFF\xFF\xFF\x7F\x01", "\x0A\x09\x0D\x01"};
    od_value value;
    for (size_t i = 0; i < OD_COUNT(cases); i++)
        assert_false(od_record_read(od_span_of(cases[i]), &arena, &value, 1));
    assert_false(arena.failed);
}

static void nesting_is_limited(void **state)
{
    (void)state;
    for (unsigned depth = OD_WKB_MAX_DEPTH; depth <= OD_WKB_MAX_DEPTH + 1; depth++) {
        od_buffer wkb = {0}, record = {0};
        od_value back;
        od_put_byte(&record, OD_GEOMETRY);
        od_put_varint(&record, 9 * depth);
        for (unsigned level = 1; level <= depth; level++) {
            od_put_byte(&wkb, 1);
            od_put_u32(&wkb, wkbGeometryCollection);
            od_put_u32(&wkb, level < depth);
            od_put_varint(&record, wkbGeometryCollection);
            od_put_varint(&record, level < depth);
        }
        assert_int_equal(od_wkb_check(od_buffer_span(&wkb)), depth == OD_WKB_MAX_DEPTH);
        assert_int_equal(od_record_read(od_buffer_span(&record), &arena, &back, 1),
                         depth == OD_WKB_MAX_DEPTH);
        od_buffer_free(&wkb);
        od_buffer_free(&record);
    }
}

static void boxes_hold_the_shape(void **state)
{
    (void)state;
    od_box box = od_wkb_box(shape_of("MULTIPOINT Z ((1 7 99),(-3 2 -99))").bytes);
    assert_true(box.min_x == -3 && box.min_y == 2 && box.max_x == 1 && box.max_y == 7);
    box = od_wkb_box(shape_of("CIRCULARSTRING (-5 0,3 4,5 0)").bytes);
    assert_true(fabs(box.max_y - 5) < 1e-9);
    box = od_wkb_box(shape_of("POINT EMPTY").bytes);
    assert_true(box.min_x > box.max_x);
    for (size_t i = 0; i < OD_COUNT(shapes); i++)
        assert_int_equal(od_wkb_is_empty(shape_of(shapes[i]).bytes), strstr(shapes[i], "EMPTY") != NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_bytes_are_pinned),          cmocka_unit_test(values_come_back),
        cmocka_unit_test(shapes_come_back_bit_for_bit),  cmocka_unit_test(damage_never_gives_malformed_wkb),
        cmocka_unit_test(malformed_records_are_refused), cmocka_unit_test(nesting_is_limited),
        cmocka_unit_test(boxes_hold_the_shape)};
    return cmocka_run_group_tests(tests, NULL, free_arena);
}

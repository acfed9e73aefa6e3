/* Values in OGR's fields, and the schemas that describe them. */
#include "unit.h"

#include <math.h>

#include "base/field.h"
#include "base/record.h"

#define COLUMN(...) ((od_column){.name = "c", .type = __VA_ARGS__})

static od_arena arena;

static int free_arena(void **state)
{
    (void)state;
    od_arena_free(&arena);
    return 0;
}

static od_value moment(const char *text)
{
    od_value value = {0};
    assert_true(od_moment_parse(od_span_of(text), &value));
    return value;
}

static od_value pair_of(od_value first, od_value second)
{
    od_buffer items = {0};
    od_record_put(&items, &first);
    od_record_put(&items, &second);
    od_value list = od_bytes(OD_LIST, od_arena_span(&arena, od_buffer_span(&items)));
    od_buffer_free(&items);
    return list;
}

/* The column holds the value, and a real feature gives it back as `shown`. */
static void assert_held(od_column column, od_value value, const char *shown)
{
    OGRFeatureDefnH definition = OGR_FD_Create("t");
    OGRFieldDefnH field = od_field_of_column(&column);
    od_buffer scratch = {0};
    OGR_FD_Reference(definition);
    OGR_FD_AddFieldDefn(definition, field);
    OGRFeatureH feature = OGR_F_Create(definition);
    od_column described = od_column_of_field(field);
    assert_true(od_field_holds(&described, &value));
    od_field_set(feature, 0, &described, &value, &scratch);
    od_value back = od_field_get(feature, 0, &described, &arena);
    assert_string_equal(od_value_show(&back).text, shown);
    od_buffer_free(&scratch);
    OGR_F_Destroy(feature);
    OGR_Fld_Destroy(field);
    OGR_FD_Release(definition);
}

static void assert_not_held(od_column column, od_value value)
{
    assert_false(od_field_holds(&column, &value));
}

static void numbers_fit_or_do_not(void **state)
{
    (void)state;
    assert_held(COLUMN(OFTInteger), od_text(NULL), "null");
    assert_held(COLUMN(OFTInteger), od_real(7), "7");
    assert_not_held(COLUMN(OFTInteger), od_real(7.5));
    assert_held(COLUMN(OFTInteger), od_text("7"), "7");
    assert_not_held(COLUMN(OFTInteger), od_text("007"));
    assert_held(COLUMN(OFTInteger), od_integer(INT32_MIN), "-2147483648");
    assert_not_held(COLUMN(OFTInteger), od_integer(2147483648));
    assert_held(COLUMN(OFTInteger64), od_integer(INT64_MAX), "9223372036854775807");
    assert_held(COLUMN(OFTInteger, .subtype = OFSTBoolean), od_integer(1), "1");
    assert_not_held(COLUMN(OFTInteger, .subtype = OFSTBoolean), od_integer(2));
    assert_not_held(COLUMN(OFTInteger, .subtype = OFSTInt16), od_integer(32768));
    assert_held(COLUMN(OFTReal), od_integer(9007199254740992), "9007199254740992");
    assert_not_held(COLUMN(OFTReal), od_integer(9007199254740993));
    assert_held(COLUMN(OFTReal), od_real(NAN), "nan");
    assert_held(COLUMN(OFTReal, .subtype = OFSTFloat32), od_real(0.1F), "0.1");
    assert_not_held(COLUMN(OFTReal, .subtype = OFSTFloat32), od_real(0.1));
}

static void widths_count(void **state)
{
    (void)state;
    assert_held(COLUMN(OFTString, .width = 3), od_text("abc"), "\"abc\"");
    assert_not_held(COLUMN(OFTString, .width = 3), od_text("abcd"));
    assert_not_held(COLUMN(OFTInteger, .width = 2), od_integer(100));
    assert_held(COLUMN(OFTReal, .width = 5, .precision = 2), od_real(12.25), "12.25");
    assert_not_held(COLUMN(OFTReal, .width = 5, .precision = 2), od_real(1.125));
    assert_not_held(COLUMN(OFTReal, .width = 5, .precision = 2), od_real(123.5));
}

static void moments_fit_or_do_not(void **state)
{
    (void)state;
    assert_held(COLUMN(OFTDateTime), moment("2026-01-31T12:00:59.999-03:30"),
                "2026-01-31T12:00:59.999-03:30");
    assert_held(COLUMN(OFTDateTime), moment("2026-01-31"), "2026-01-31T00:00:00");
    assert_held(COLUMN(OFTDate), od_text("2026-01-31"), "2026-01-31");
    assert_not_held(COLUMN(OFTDate), moment("2026-01-31T12:00"));
    assert_held(COLUMN(OFTTime), moment("23:59:01.001"), "23:59:01.001");
    assert_not_held(COLUMN(OFTDateTime), moment("12:00"));
    assert_not_held(COLUMN(OFTDate), od_integer(20260131));
}

static void text_bytes_and_lists_fit_or_do_not(void **state)
{
    (void)state;
    assert_held(COLUMN(OFTString), od_text(""), "\"\"");
    assert_held(COLUMN(OFTString), od_real(0.1), "\"0.1\"");
    assert_held(COLUMN(OFTString), pair_of(od_integer(1), od_integer(2)), "\"[1,2]\"");
    assert_held(COLUMN(OFTBinary), od_bytes(OD_BINARY, (od_span){(const uint8_t *)"\0\xFF", 2}), "00FF");
    assert_held(COLUMN(OFTBinary), od_bytes(OD_BINARY, (od_span){0}), "");
    assert_not_held(COLUMN(OFTBinary), od_text("00"));
    assert_held(COLUMN(OFTIntegerList), pair_of(od_integer(1), od_real(-2)), "[1,-2]");
    assert_not_held(COLUMN(OFTIntegerList), pair_of(od_integer(1), od_integer(INT64_MAX)));
    assert_held(COLUMN(OFTInteger64List), pair_of(od_integer(1), od_integer(1LL << 40)), "[1,1099511627776]");
    assert_held(COLUMN(OFTRealList), pair_of(od_integer(1), od_real(0.5)), "[1,0.5]");
    assert_held(COLUMN(OFTStringList), pair_of(od_text(""), od_text("a,b")), "[\"\",\"a,b\"]");
    assert_not_held(COLUMN(OFTStringList), pair_of(od_text("a"), od_integer(1)));
    assert_held(COLUMN(OFTIntegerList), od_bytes(OD_LIST, (od_span){0}), "[]");
    assert_held(COLUMN(OFTStringList), od_bytes(OD_LIST, (od_span){0}), "[]");
}

static void assert_widens(od_column a, od_column b, od_column expected)
{
    od_column widened[] = {a, b};
    od_column_widen(&widened[0], &b);
    od_column_widen(&widened[1], &a);
    for (size_t i = 0; i < OD_COUNT(widened); i++) {
        assert_int_equal(widened[i].type, expected.type);
        assert_int_equal(widened[i].subtype, expected.subtype);
        assert_int_equal(widened[i].width, expected.width);
    }
}

static void columns_widen_without_loss(void **state)
{
    (void)state;
    assert_widens(COLUMN(OFTInteger, .subtype = OFSTBoolean), COLUMN(OFTInteger), COLUMN(OFTInteger));
    assert_widens(COLUMN(OFTInteger, .width = 4), COLUMN(OFTInteger64), COLUMN(OFTInteger64));
    assert_widens(COLUMN(OFTInteger), COLUMN(OFTReal, .subtype = OFSTFloat32), COLUMN(OFTReal));
    assert_widens(COLUMN(OFTInteger64), COLUMN(OFTReal), COLUMN(OFTString));
    assert_widens(COLUMN(OFTDate), COLUMN(OFTDateTime), COLUMN(OFTDateTime));
    assert_widens(COLUMN(OFTString, .width = 3), COLUMN(OFTString, .width = 9),
                  COLUMN(OFTString, .width = 9));
    assert_widens(COLUMN(OFTString, .width = 3), COLUMN(OFTString), COLUMN(OFTString));
    assert_int_equal(od_shape_widen(wkbNone, wkbPoint), wkbPoint);
    assert_int_equal(od_shape_widen(wkbPolygon, wkbMultiPolygon), wkbUnknown);
    assert_int_equal(od_shape_widen(wkbPoint, wkbPoint25D), wkbUnknown);
}

static void schemas_come_back(void **state)
{
    (void)state;
    od_schema schema = {0}, back;
    od_buffer bytes = {0};
    od_schema_add(&schema, &arena, &COLUMN(OFTReal, .subtype = OFSTFloat32, .width = 9, .precision = 2));
    od_schema_add(&schema, &arena,
                  &(od_column){.name = "", .is_geometry = true, .shape = wkbPoint25D, .crs = "W"});
    od_schema_put(&bytes, &schema);
    assert_true(od_schema_get(od_buffer_span(&bytes), &arena, &back));
    assert_int_equal(back.count, 2);
    const od_column *field = &back.columns[0], *shape = &back.columns[1];
    assert_string_equal(field->name, "c");
    assert_true(field->type == OFTReal && field->subtype == OFSTFloat32 && !field->crs &&
                !field->is_geometry);
    assert_true(field->width == 9 && field->precision == 2);
    assert_true(shape->is_geometry && shape->shape == wkbPoint25D);
    assert_string_equal(shape->crs, "W");
    for (od_span cut = od_buffer_span(&bytes); cut.size--;)
        assert_false(od_schema_get(cut, &arena, &back));
    od_put_byte(&bytes, 0);
    assert_false(od_schema_get(od_buffer_span(&bytes), &arena, &back));
    od_buffer_free(&bytes);
}

static void columns_find_their_partners(void **state)
{
    (void)state;
    od_schema old = {0}, fresh = {0};
    od_column shape = {.name = "geom", .is_geometry = true};
    od_schema_add(&fresh, &arena, &shape);
    od_schema_add(&old, &arena, &(od_column){.name = "GEOM"});
    od_schema_add(&old, &arena, &(od_column){.name = "shape", .is_geometry = true});
    assert_int_equal(od_schema_find(&old, "geom", false), 0);
    assert_int_equal(od_schema_partner(&old, &fresh, &shape), 1);
    od_schema_add(&old, &arena, &(od_column){.name = "centre", .is_geometry = true});
    assert_int_equal(od_schema_partner(&old, &fresh, &shape), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_fit_or_do_not),      cmocka_unit_test(widths_count),
        cmocka_unit_test(moments_fit_or_do_not),      cmocka_unit_test(text_bytes_and_lists_fit_or_do_not),
        cmocka_unit_test(columns_widen_without_loss), cmocka_unit_test(schemas_come_back),
        cmocka_unit_test(columns_find_their_partners)};
    return cmocka_run_group_tests(tests, NULL, free_arena);
}

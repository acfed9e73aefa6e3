#include "base/field.h"

#include <cpl_error.h>
#include <float.h>
#include <math.h>

#include "base/names.h"
#include "base/number.h"
#include "base/record.h"
#include "base/wkb.h"

#if GDAL_VERSION_NUM < GDAL_COMPUTE_VERSION(3, 7, 0)
#define OGR_Fld_GetComment(field) ""
#define OGR_Fld_SetComment(field, comment) (void)0
#endif

static const char *unless_empty(const char *text)
{
    return *text ? text : NULL;
}

od_column od_column_of_field(OGRFieldDefnH field)
{
    return (od_column){.name = OGR_Fld_GetNameRef(field),
                       .type = OGR_Fld_GetType(field),
                       .subtype = OGR_Fld_GetSubType(field),
                       .width = OGR_Fld_GetWidth(field),
                       .precision = OGR_Fld_GetPrecision(field),
                       .alias = unless_empty(OGR_Fld_GetAlternativeNameRef(field)),
                       .comment = unless_empty(OGR_Fld_GetComment(field))};
}

OGRFieldDefnH od_field_of_column(const od_column *column)
{
    OGRFieldDefnH field = OGR_Fld_Create(column->name, column->type);
    OGR_Fld_SetSubType(field, column->subtype);
    OGR_Fld_SetWidth(field, column->width);
    OGR_Fld_SetPrecision(field, column->precision);
    OGR_Fld_SetAlternativeName(field, column->alias ? column->alias : "");
    OGR_Fld_SetComment(field, column->comment ? column->comment : "");
    return field;
}

static od_value real_of(const od_column *column, double real)
{
    if (column->subtype == OFSTFloat32)
        return (od_value){.tag = OD_FLOAT32, .real = (float)real};
    return od_real(real);
}

static od_value list_of(const OGRField *raw, const od_column *column, od_arena *arena)
{
    od_buffer items = {0};
    /* All of OGR's lists start with their count. */
    for (int i = 0; i < raw->IntegerList.nCount; i++) {
        od_value item = column->type == OFTIntegerList     ? od_integer(raw->IntegerList.paList[i])
                        : column->type == OFTInteger64List ? od_integer(raw->Integer64List.paList[i])
                        : column->type == OFTRealList      ? real_of(column, raw->RealList.paList[i])
                                                           : od_text(raw->StringList.paList[i]);
        od_record_put(&items, &item);
    }
    return od_bytes(OD_LIST, od_arena_take(arena, &items));
}

static od_value moment_of(const OGRField *raw, OGRFieldType type)
{
    od_value value = {.tag = type == OFTDate   ? OD_DATE
                             : type == OFTTime ? OD_TIME
                                               : OD_DATETIME,
                      .moment = {0}};
    if (type != OFTTime) {
        value.moment.year = raw->Date.Year;
        value.moment.month = raw->Date.Month;
        value.moment.day = raw->Date.Day;
    }
    if (type != OFTDate) {
        double second = raw->Date.Second;
        value.moment.hour = raw->Date.Hour;
        value.moment.minute = raw->Date.Minute;
        value.moment.zone = raw->Date.TZFlag;
        value.moment.millis = (uint16_t)(second > 0 && second < 65 ? lround(second * 1000) : 0);
    }
    return value;
}

od_value od_field_get(OGRFeatureH feature, int index, const od_column *column, od_arena *arena)
{
    return od_raw_field_get(OGR_F_GetRawFieldRef(feature, index), column, arena);
}

od_value od_raw_field_get(const OGRField *raw, const od_column *column, od_arena *arena)
{
    if (OGR_RawField_IsUnset(raw) || OGR_RawField_IsNull(raw))
        return (od_value){.tag = OD_NULL};
    switch (column->type) {
    case OFTInteger:
        return od_integer(raw->Integer);
    case OFTInteger64:
        return od_integer(raw->Integer64);
    case OFTReal:
        return real_of(column, raw->Real);
    case OFTBinary:
        return od_bytes(OD_BINARY, (od_span){raw->Binary.paData, (size_t)raw->Binary.nCount});
    case OFTDate:
    case OFTTime:
    case OFTDateTime:
        return moment_of(raw, column->type);
    case OFTIntegerList:
    case OFTInteger64List:
    case OFTRealList:
    case OFTStringList:
        return list_of(raw, column, arena);
    default:
        return od_text(raw->String);
    }
}

od_status od_geometry_get(OGRGeometryH geometry, od_arena *arena, od_value *value, od_error *error)
{
    *value = (od_value){.tag = OD_NULL};
    if (!geometry)
        return OGRDELTA_OK;
    size_t size = OGR_G_WkbSizeEx(geometry);
    uint8_t *wkb = od_arena_alloc(arena, size, 1);
    if (!wkb)
        return od_no_memory(error);
    if (OGR_G_ExportToIsoWkb(geometry, wkbNDR, wkb) != OGRERR_NONE || !od_wkb_check((od_span){wkb, size}))
        return od_fail(error, "the geometry is malformed, or nested more than %d levels deep",
                       OD_WKB_MAX_DEPTH);
    *value = od_bytes(OD_GEOMETRY, (od_span){wkb, size});
    return OGRDELTA_OK;
}

/* Whether a real field will do for a decimal. Of one with a fraction, no more than a double's digits count.
 */
static bool rounds_harmlessly(od_span decimal, double real)
{
    char whole[DBL_MAX_10_EXP + 3];
    od_print_c(whole, sizeof whole, "%.0f", real);
    return memchr(decimal.data, '.', decimal.size) || od_span_equal(decimal, od_span_of(whole));
}

/* Text stands for a number or a moment only if that prints as the same text: "7" does, "007" does not. */
static od_value typed(const od_value *value, OGRFieldType type, od_buffer *scratch)
{
    od_value parsed;
    bool moment = type == OFTDate || type == OFTTime || type == OFTDateTime;
    if (value->tag != OD_TEXT || !(moment ? od_moment_parse : od_number_parse)(value->bytes, &parsed))
        return *value;
    if (value->decimal && type == OFTReal && parsed.tag == OD_REAL)
        return rounds_harmlessly(value->bytes, parsed.real) ? parsed : *value;
    if (moment)
        parsed.moment.micros = 0;
    scratch->size = 0;
    od_value_print(&parsed, scratch);
    return od_span_equal(od_buffer_span(scratch), value->bytes) ? parsed : *value;
}

static bool as_integer(const od_value *value, int64_t *integer)
{
    *integer = value->tag == OD_INTEGER ? value->integer : 0;
    return value->tag == OD_INTEGER || (od_is_number(value) && od_real_is_integer(value->real, integer));
}

static double as_real(const od_value *value)
{
    return value->tag == OD_INTEGER ? (double)value->integer : od_is_number(value) ? value->real : 0;
}

static bool holds_integer(const od_column *column, const od_value *value)
{
    int64_t integer;
    if (!as_integer(value, &integer))
        return false;
    if (column->subtype == OFSTBoolean)
        return integer == 0 || integer == 1;
    if (column->subtype == OFSTInt16)
        return integer >= INT16_MIN && integer <= INT16_MAX;
    return column->type == OFTInteger64 || (integer >= INT32_MIN && integer <= INT32_MAX);
}

static bool holds_real(const od_column *column, const od_value *value)
{
    double real = as_real(value);
    int64_t back;
    if (value->tag == OD_INTEGER && !(od_real_is_integer(real, &back) && back == value->integer))
        return false;
    return od_is_number(value) && (column->subtype != OFSTFloat32 || isnan(real) || (float)real == real);
}

od_column od_column_of_items(const od_column *list)
{
    OGRFieldType type = list->type == OFTIntegerList     ? OFTInteger
                        : list->type == OFTInteger64List ? OFTInteger64
                        : list->type == OFTRealList      ? OFTReal
                        : list->type == OFTStringList    ? OFTString
                                                         : list->type;
    return (od_column){.name = list->name, .type = type, .subtype = list->subtype};
}

static bool holds_items(const od_column *column, od_span items)
{
    od_column single = od_column_of_items(column);
    od_reader reader = od_reader_of(items);
    od_value item;
    while (reader.left && od_record_get(&reader, NULL, &item))
        if (item.tag == OD_NULL || (item.tag == OD_TEXT && !item.decimal) != (single.type == OFTString) ||
            !od_field_holds(&single, &item))
            return false;
    return true;
}

static bool holds_type(const od_column *column, const od_value *value)
{
    /* GDAL's writers know only years of four digits. */
    if (column->type != OFTString && od_is_moment(value) &&
        (value->moment.year < 0 || value->moment.year > 9999))
        return false;
    switch (column->type) {
    case OFTInteger:
    case OFTInteger64:
        return holds_integer(column, value);
    case OFTReal:
        return holds_real(column, value);
    case OFTString:
        return true;
    case OFTBinary:
        return value->tag == OD_BINARY;
    case OFTTime:
        return value->tag == OD_TIME;
    case OFTDateTime:
        return value->tag == OD_DATE || value->tag == OD_DATETIME;
    case OFTDate:
        return value->tag == OD_DATE;
    default:
        return value->tag == OD_LIST && holds_items(column, value->bytes);
    }
}

static bool holds_width(const od_column *column, const od_value *value, od_buffer *scratch)
{
    scratch->size = 0;
    od_value_print(value, scratch);
    const char *text = od_buffer_text(scratch), *point = strchr(text, '.');
    if (column->type != OFTReal)
        return scratch->size <= (size_t)column->width;
    size_t whole = point ? (size_t)(point - text) : scratch->size, decimals = point ? strlen(point + 1) : 0;
    return !strchr(text, 'e') && decimals <= (size_t)column->precision &&
           whole + (size_t)column->precision + (column->precision > 0) <= (size_t)column->width;
}

bool od_field_holds(const od_column *column, const od_value *value)
{
    if (value->tag == OD_NULL)
        return true;
    if (!column->width && (value->tag != OD_TEXT || column->type == OFTString))
        return holds_type(column, value);
    od_buffer scratch = {0};
    od_value converted = column->type == OFTString ? *value : typed(value, column->type, &scratch);
    bool holds = holds_type(column, &converted) && (!column->width || holds_width(column, value, &scratch));
    od_buffer_free(&scratch);
    return holds;
}

bool od_field_type_holds(const od_column *column, const od_value *value)
{
    return od_field_holds(&(od_column){.type = column->type, .subtype = column->subtype}, value);
}

static void set_list(OGRFeatureH feature, int index, OGRFieldType type, od_span items, od_buffer *array)
{
    od_arena texts = {0};
    od_reader reader = od_reader_of(items);
    od_value item;
    int count = 0;
    for (array->size = 0; reader.left && od_record_get(&reader, NULL, &item); count++) {
        int64_t integer;
        as_integer(&item, &integer);
        double real = item.decimal ? od_number_of(&item) : as_real(&item);
        const char *text = item.tag == OD_TEXT ? od_arena_copy(&texts, item.bytes) : "";
        if (type == OFTStringList)
            od_put(array, &text, sizeof text);
        else if (type == OFTIntegerList)
            od_put(array, &(int){(int)integer}, sizeof(int));
        else
            od_put(array, type == OFTRealList ? (const void *)&real : &integer, 8);
    }
    od_put_u64(array, 0);
    array->failed |= texts.failed;
    if (array->failed)
        OGR_F_SetFieldNull(feature, index);
    else if (type == OFTStringList)
        OGR_F_SetFieldStringList(feature, index, OD_ITEMS(array, char *));
    else if (type == OFTRealList)
        OGR_F_SetFieldDoubleList(feature, index, count, OD_ITEMS(array, double));
    else if (type == OFTIntegerList) /* GDAL's own narrowing leaves an empty list unset */
        OGR_F_SetFieldIntegerList(feature, index, count, OD_ITEMS(array, int));
    else
        OGR_F_SetFieldInteger64List(feature, index, count, OD_ITEMS(array, GIntBig));
    od_arena_free(&texts);
}

void od_field_set(OGRFeatureH feature, int index, const od_column *column, const od_value *value,
                  od_buffer *scratch)
{
    od_value given = column->type == OFTString ? *value : typed(value, column->type, scratch);
    int64_t integer;
    if (given.tag == OD_NULL) {
        OGR_F_SetFieldNull(feature, index);
    } else if (column->type == OFTString || given.tag == OD_TEXT) {
        scratch->size = 0;
        od_value_print(&given, scratch);
        OGR_F_SetFieldString(feature, index, od_buffer_text(scratch));
    } else if (od_is_moment(&given)) {
        const od_moment *at = &given.moment;
        OGR_F_SetFieldDateTimeEx(feature, index, at->year, at->month, at->day, at->hour, at->minute,
                                 (float)(at->millis / 1000.0), at->zone);
    } else if (given.tag == OD_BINARY) {
        OGR_F_SetFieldBinary(feature, index, (int)given.bytes.size,
                             given.bytes.size ? given.bytes.data : (const uint8_t *)"");
    } else if (given.tag == OD_LIST) {
        set_list(feature, index, column->type, given.bytes, scratch);
    } else if (column->type != OFTReal && as_integer(&given, &integer)) {
        OGR_F_SetFieldInteger64(feature, index, integer);
    } else {
        OGR_F_SetFieldDouble(feature, index, as_real(&given));
    }
}

#include "source/read/direct_values.h"

#include <inttypes.h>
#include <math.h>

#include "base/field.h"
#include "base/gdal_errors.h"
#include "base/number.h"
#include "base/wkb.h"

enum { DATE_SIZE = 10, DATETIME_SIZE = 19, MAX_ZONE_HOURS = 12 };

static bool skip_run(od_reader *reader, unsigned width)
{
    uint64_t count = od_get_u32(reader);
    return count && od_get(reader, count * width * 8);
}

/* A point, a line or a polygon, after its header. */
static bool skip_single(od_reader *reader, unsigned flat, unsigned width)
{
    if (flat == wkbPoint) {
        const uint8_t *vertex = od_get(reader, width * 8);
        return vertex && !isnan(od_load_double(vertex)) && !isnan(od_load_double(vertex + 8));
    }
    uint32_t runs = flat == wkbPolygon ? od_get_u32(reader) : 1;
    for (uint32_t i = 0; i < runs; i++)
        if (!skip_run(reader, width))
            return false;
    return runs > 0;
}

bool od_direct_wkb(od_span wkb)
{
    od_reader reader = od_reader_of(wkb);
    od_wkb_type type;
    if (!od_wkb_header(&reader, &type) || type.flat > wkbMultiPolygon)
        return false;
    if (type.flat <= wkbPolygon)
        return skip_single(&reader, type.flat, type.width) && !reader.left;
    uint32_t parts = od_get_u32(&reader), member = od_load_u32(wkb.data + 1) - 3;
    for (uint32_t i = 0; i < parts; i++)
        if (od_get_byte(&reader) != 1 || od_get_u32(&reader) != member ||
            !skip_single(&reader, type.flat - 3, type.width))
            return false;
    return parts && !reader.left;
}

bool od_convert_wkb(od_span wkb, od_arena *arena, od_value *value)
{
    if (od_direct_wkb(wkb)) {
        *value = (od_value){.tag = OD_GEOMETRY, .bytes = wkb};
        return true;
    }
    od_gdal_errors catcher;
    od_gdal_errors_begin(&catcher, NULL, "");
    OGRGeometryH geometry = NULL;
    bool converted = wkb.size && OGR_G_CreateFromWkbEx(wkb.data, NULL, &geometry, wkb.size) == OGRERR_NONE &&
                     geometry && od_geometry_get(geometry, arena, value, NULL) == OGRDELTA_OK &&
                     !catcher.caught;
    OGR_G_DestroyGeometry(geometry);
    od_gdal_errors_end(&catcher, OGRDELTA_OK, NULL);
    return converted;
}

uint8_t *od_geometry_of_run(OGRwkbGeometryType shape, uint32_t vertices, od_arena *arena, od_value *value)
{
    unsigned single = shape > wkbPolygon ? shape - 3 : shape;
    size_t start = shape > wkbPolygon ? 9 : 0, header = start + 1 + 4 * (size_t)single;
    uint8_t *wkb = od_arena_alloc(arena, header + 16 * (size_t)vertices, 1);
    if (!wkb)
        return NULL;
    /* Each count is 1, but the last. */
    wkb[0] = wkb[start] = wkbNDR;
    od_save_u32(wkb + 1, shape);
    od_save_u32(wkb + 5, 1);
    od_save_u32(wkb + start + 1, single);
    od_save_u32(wkb + start + 5, 1);
    if (single != wkbPoint)
        od_save_u32(wkb + header - 4, vertices);
    *value = od_bytes(OD_GEOMETRY, (od_span){wkb, header + 16 * (size_t)vertices});
    return wkb + header;
}

/* -1 unless they are all digits. */
static int digits(const uint8_t *at, size_t count)
{
    int number = 0;
    for (size_t i = 0; i < count; i++) {
        if (at[i] < '0' || at[i] > '9')
            return -1;
        number = 10 * number + at[i] - '0';
    }
    return number;
}

bool od_direct_date(od_span text, od_value *value)
{
    const uint8_t *at = text.data;
    if (text.size != DATE_SIZE || at[4] != '-' || at[7] != '-')
        return false;
    int year = digits(at, 4), month = digits(at + 5, 2), day = digits(at + 8, 2);
    *value = (od_value){.tag = OD_DATE,
                        .moment = {.year = (int16_t)year, .month = (uint8_t)month, .day = (uint8_t)day}};
    return year >= 100 && month >= 1 && month <= 12 && day >= 1 && day <= 31;
}

static bool read_zone(const uint8_t *at, size_t size, od_moment *moment)
{
    if (size <= 1) {
        moment->zone = size ? OD_ZONE_UTC : 0;
        return !size || *at == 'Z';
    }
    if (size != 6 || (*at != '+' && *at != '-') || at[3] != ':')
        return false;
    int hours = digits(at + 1, 2), minutes = digits(at + 4, 2), quarters = hours * 4 + minutes / 15;
    moment->zone = (uint8_t)(OD_ZONE_UTC + (*at == '+' ? quarters : -quarters));
    return hours >= 1 && hours <= MAX_ZONE_HOURS ? minutes >= 0 && minutes < 60 && minutes % 15 == 0
                                                 : hours == 0 && minutes == 0;
}

bool od_direct_datetime(od_span text, od_value *value)
{
    const uint8_t *at = text.data;
    if (text.size < DATETIME_SIZE || (at[10] != 'T' && at[10] != ' ') || at[13] != ':' || at[16] != ':' ||
        !od_direct_date((od_span){at, DATE_SIZE}, value))
        return false;
    bool fraction = text.size >= DATETIME_SIZE + 4 && at[DATETIME_SIZE] == '.';
    int hour = digits(at + 11, 2), minute = digits(at + 14, 2), second = digits(at + 17, 2);
    int millis = fraction ? digits(at + DATETIME_SIZE + 1, 3) : 0;
    size_t used = DATETIME_SIZE + (fraction ? 4 : 0);
    value->tag = OD_DATETIME;
    value->moment.hour = (uint8_t)hour;
    value->moment.minute = (uint8_t)minute;
    value->moment.millis = (uint16_t)(second * 1000 + millis);
    return hour >= 0 && hour < 24 && minute >= 0 && minute < 60 && second >= 0 && second < 60 &&
           millis >= 0 && read_zone(at + used, text.size - used, &value->moment);
}

od_value od_value_of_unsigned(const od_column *column, uint64_t integer, od_arena *arena)
{
    if (integer <= INT64_MAX)
        return od_value_of_integer(column, (int64_t)integer);
    return od_value_of_text(column, od_span_of(od_arena_printf(arena, "%" PRIu64, integer)));
}

/* A Float32 column of SQLite may hold any double. */
od_value od_value_of_real(const od_column *column, double real)
{
    od_value narrow = {.tag = OD_FLOAT32, .real = (float)real};
    char text[OD_NUMBER_TEXT];
    if (column->subtype != OFSTFloat32)
        return od_real(real);
    if (narrow.real == real || isnan(real))
        return narrow;
    od_real_print(narrow.real, true, text);
    return od_strtod_c(text) == real ? narrow : od_real(real);
}

void od_round_to_field(od_moment *moment, float seconds)
{
    long millis = lround((double)seconds * 1000);
    moment->micros = (int16_t)(moment->micros + (moment->millis - millis) * 1000);
    moment->millis = (uint16_t)millis;
}

/* GDAL is asked for the seconds, as its versions differ on 59.999999. */
static void round_as_gdal(od_span text, od_moment *moment)
{
    const uint8_t *point = memchr(text.data, '.', text.size);
    char time[OD_MOMENT_TEXT];
    OGRField field;
    if (!moment->micros || !point)
        return;
    od_print_c(time, sizeof time, "00:00:%.*s", (int)(text.data + text.size - point) + 2, point - 2);
    time[strlen("00:00:00.") + strspn(time + strlen("00:00:00."), "0123456789")] = '\0';
    if (OGRParseDate(time, &field, 0))
        od_round_to_field(moment, field.Date.Second);
}

/* An offset that is no multiple of 15 minutes, as old dates have: +00:19 or +00:53:28. The result is in UTC.
 */
static bool read_with_odd_zone(od_span text, od_value *value)
{
    size_t sign = text.size - 1;
    while (sign > 0 && text.data[sign] != '+' && text.data[sign] != '-')
        sign--;
    od_value offset;
    if (!od_moment_parse((od_span){text.data + sign + 1, text.size - sign - 1}, &offset) ||
        offset.tag != OD_TIME || offset.moment.zone || !od_moment_parse((od_span){text.data, sign}, value) ||
        value->tag != OD_DATETIME || value->moment.zone)
        return false;
    int64_t shift = od_moment_micros(&offset.moment);
    value->moment =
        od_moment_at_micros(od_moment_micros(&value->moment) - (text.data[sign] == '+' ? shift : -shift));
    return true;
}

static bool read_moment(OGRFieldType type, od_span text, od_value *value)
{
    if (!od_direct_date(text, value) && !od_direct_datetime(text, value)) {
        if (!od_moment_parse(text, value))
            return read_with_odd_zone(text, value);
        round_as_gdal(text, &value->moment);
    }
    od_moment *at = &value->moment;
    bool midnight =
        !at->hour && !at->minute && !at->millis && !at->micros && (!at->zone || at->zone == OD_ZONE_UTC);
    if (value->tag != OD_TIME)
        value->tag = type == OFTDate && midnight ? OD_DATE : OD_DATETIME;
    at->zone = value->tag == OD_DATE ? 0 : at->zone;
    return true;
}

od_value od_value_of_text(const od_column *column, od_span text)
{
    od_value value = od_value_of_string(text);
    OGRFieldType type = column->type;
    if (type == OFTString)
        return value;
    text = value.bytes;
    if (!od_trim(text).size)
        return od_text(NULL);
    if (type == OFTDate || type == OFTTime || type == OFTDateTime)
        return read_moment(type, text, &value) ? value : od_loose(text);
    if (!od_number_parse_exact(text, &value))
        return od_loose(text);
    return value.tag == OD_INTEGER ? od_value_of_integer(column, value.integer) : value;
}

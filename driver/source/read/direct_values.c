#include "source/read/direct_values.h"

#include <math.h>

#include "base/field.h"
#include "base/gdal_errors.h"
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
        *value = od_bytes(OD_GEOMETRY, wkb);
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
    if (text.size < DATETIME_SIZE || at[10] != 'T' || at[13] != ':' || at[16] != ':' ||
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

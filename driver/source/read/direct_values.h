/* The readers that go round GDAL convert only ordinary values: those that every release of GDAL reads in one
 * way. They leave the rest to GDAL, with od_cursor_ask. */
#ifndef OD_DIRECT_VALUES_H
#define OD_DIRECT_VALUES_H

#include "base/schema.h"
#include "base/value.h"

/* Whether GDAL would write this WKB back as it is: little-endian, linear, of one dimension throughout, and
 * with nothing empty in it. It then passes od_wkb_check. */
bool od_direct_wkb(od_span wkb);

/* The geometry that GDAL makes of any WKB. False if GDAL has anything to say about it. */
bool od_convert_wkb(od_span wkb, od_arena *arena, od_value *value);

/* YYYY-MM-DD. */
bool od_direct_date(od_span text, od_value *value);

/* YYYY-MM-DDTHH:MM:SS, then perhaps .SSS, then perhaps Z or an offset of whole quarters of an hour. */
bool od_direct_datetime(od_span text, od_value *value);

/* False if the column is not one of integers, or does not hold it. */
static inline bool od_direct_integer(const od_column *column, int64_t integer, od_value *value)
{
    *value = od_integer(integer);
    if (column->subtype == OFSTBoolean)
        return column->type == OFTInteger && (integer == 0 || integer == 1);
    if (column->subtype == OFSTInt16)
        return column->type == OFTInteger && integer == (int16_t)integer;
    return column->type == OFTInteger64 || (column->type == OFTInteger && integer == (int32_t)integer);
}

static inline bool od_direct_real(const od_column *column, double real, od_value *value)
{
    *value =
        column->subtype == OFSTFloat32 ? (od_value){.tag = OD_FLOAT32, .real = (float)real} : od_real(real);
    return column->type == OFTReal;
}

/* GDAL's text ends at the first NUL. */
static inline od_value od_direct_text(const uint8_t *bytes, size_t size)
{
    const uint8_t *end = size ? memchr(bytes, 0, size) : NULL;
    return od_bytes(OD_TEXT, (od_span){bytes, end ? (size_t)(end - bytes) : size});
}

#endif

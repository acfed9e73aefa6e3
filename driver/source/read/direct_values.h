/* Makes values out of what a file holds, for the readers that do not take them from OGR's fields. A value
 * that GDAL reads rightly comes out just as GDAL gives it; any other comes out as it was written. */
#ifndef OD_DIRECT_VALUES_H
#define OD_DIRECT_VALUES_H

#include "base/field.h"

/* Up to here, a double holds every whole number. */
#define OD_EXACT_IN_DOUBLE ((int64_t)1 << 53)

/* Whether GDAL would write this WKB back as it is: little-endian, linear, of one dimension throughout, and
 * with nothing empty in it. It then passes od_wkb_check. */
bool od_direct_wkb(od_span wkb);

/* The geometry that GDAL makes of any WKB. False if GDAL has anything to say about it. */
bool od_convert_wkb(od_span wkb, od_arena *arena, od_value *value);

/* Makes `value` a flat geometry of one point, line or ring, perhaps as a Multi. Returns where its vertices
 * go, or NULL. */
uint8_t *od_geometry_of_run(OGRwkbGeometryType shape, uint32_t vertices, od_arena *arena, od_value *value);

static inline od_value od_value_of_integer(const od_column *column, int64_t integer)
{
    bool as_real = column->type == OFTReal && integer >= -OD_EXACT_IN_DOUBLE && integer <= OD_EXACT_IN_DOUBLE;
    return as_real ? od_real((double)integer) : od_integer(integer);
}

od_value od_value_of_unsigned(const od_column *column, uint64_t integer, od_arena *arena);
od_value od_value_of_real(const od_column *column, double real);

/* Text without the NULs that pad it. */
static inline od_span od_unpadded(od_span text)
{
    while (text.size && !text.data[text.size - 1])
        text.size--;
    return text;
}

static inline od_value od_value_of_string(od_span text)
{
    return od_bytes(OD_TEXT, od_unpadded(text));
}

/* Rounds the time to the milliseconds of an OGR field with these seconds, as od_moment_round_as_gdal does
 * where the seconds have no digit beyond the microseconds. */
void od_round_to_field(od_moment *moment, float seconds);

/* Quick ways to read YYYY-MM-DD; and that with THH:MM:SS, then perhaps .SSS, then perhaps Z or an offset of
 * whole quarters of an hour. The day need not exist. */
bool od_direct_date(od_span text, od_value *value);
bool od_direct_datetime(od_span text, od_value *value);

/* The number, date or time that the text spells, if the column is for those. Then blank text is null, and
 * other text is loose. The value may borrow from the text. */
od_value od_value_of_text(const od_column *column, od_span text);

#endif

/* Each value comes out just as postgres_cells.c makes it from the server's text. */
#include <math.h>

#include "source/read/direct_values.h"
#include "source/read/postgres.h"

enum { BOOL = 16, BYTEA = 17, INT8 = 20, INT2 = 21, INT4 = 23, TEXT = 25, FLOAT8 = 701, VARCHAR = 1043 };
enum { TIMESTAMP = 1114, TIMESTAMPTZ = 1184, FIRST_OF_EXTENSIONS = 16384 };

bool od_postgres_takes_binary(const od_column *column, unsigned type, bool in_utc)
{
    if (column->is_geometry)
        return type == BYTEA || type >= FIRST_OF_EXTENSIONS;
    if (column->subtype != OFSTNone && column->subtype != OFSTInt16)
        return column->subtype == OFSTBoolean && column->type == OFTInteger && type == BOOL;
    switch (column->type) {
    case OFTInteger:
    case OFTInteger64:
        return type == INT2 || type == INT4 || type == INT8;
    case OFTReal:
        return type == FLOAT8;
    case OFTString:
        return type == TEXT || type == VARCHAR;
    case OFTBinary:
        return type == BYTEA;
    case OFTDateTime: /* only the text has the offset of another zone */
        return type == TIMESTAMP || (type == TIMESTAMPTZ && in_utc);
    default:
        return false;
    }
}

int64_t od_postgres_integer(od_span bytes)
{
    uint64_t number = bytes.size && bytes.data[0] & 0x80 ? UINT64_MAX : 0;
    for (size_t i = 0; i < bytes.size; i++)
        number = number << 8 | bytes.data[i];
    return (int64_t)number;
}

/* It counts microseconds from 2000, and the calendar repeats after 400 years. */
static od_value read_timestamp(const od_column *column, int64_t micros, bool zoned, od_arena *arena)
{
    const int64_t year_2000 = 946684800000, cycle = INT64_C(146097) * 86400 * 1000000;
    if (micros == INT64_MAX || micros == INT64_MIN)
        return od_value_of_text(column, od_span_of(micros > 0 ? "infinity" : "-infinity"));
    int64_t cycles = micros / cycle - (micros % cycle < 0), rest = (micros % cycle + cycle) % cycle;
    od_moment at = od_moment_at(year_2000 + rest / 1000);
    int year = at.year + 400 * (int)cycles, fraction = (int)(rest % 1000000), digits = 6;
    if (year >= 100 && year <= 9999 && fraction % 1000 == 0) {
        at.year = (int16_t)year;
        at.zone = zoned ? OD_ZONE_UTC : 0;
        return (od_value){.tag = OD_DATETIME, .moment = at};
    }
    for (; digits && fraction % 10 == 0; digits--)
        fraction /= 10;
    return od_value_of_text(
        column, od_span_of(od_arena_printf(arena, "%.4d-%02d-%02d %02d:%02d:%02d%s%.*d%s", year, at.month,
                                           at.day, at.hour, at.minute, at.millis / 1000, digits ? "." : "",
                                           digits, fraction, zoned ? "+00" : "")));
}

bool od_postgres_binary_cell(const od_column *column, unsigned type, od_span bytes, od_arena *arena,
                             od_value *value)
{
    if (column->is_geometry)
        return od_postgres_geometry((uint8_t *)od_arena_span(arena, bytes).data, bytes.size, arena, value);
    if (column->type == OFTString || column->type == OFTBinary) {
        *value = od_bytes(column->type == OFTString ? OD_TEXT : OD_BINARY, bytes);
        return true;
    }
    int64_t integer = od_postgres_integer(bytes);
    double real;
    memcpy(&real, &integer, sizeof real);
    *value = column->type == OFTReal       ? od_real(isnan(real) ? NAN : real)
             : column->type == OFTDateTime ? read_timestamp(column, integer, type == TIMESTAMPTZ, arena)
                                           : od_integer(integer);
    return true;
}

bool od_postgres_split_rows(od_buffer *copied, bool is_first, size_t width, od_buffer *cells)
{
    enum { HEADER = 19, END = 0xFFFF };
    od_reader input = od_reader_of((od_span){(const uint8_t *)od_buffer_text(copied), copied->size});
    od_get(&input, is_first ? HEADER : 0);
    cells->size = 0;
    if (copied->failed)
        return false;
    while (input.left) {
        unsigned high = od_get_byte(&input), count = high << 8 | od_get_byte(&input);
        if (count != width && (count != END || input.left))
            return false;
        for (size_t i = 0; count != END && i < width; i++) {
            uint32_t size = od_get_u32(&input);
            od_span cell = {0};
            if (size != UINT32_MAX)
                cell.data = od_get(&input, cell.size = CPL_SWAP32(size));
            od_put(cells, &cell, sizeof cell);
        }
    }
    /* A terminator takes the place of the next length. */
    for (size_t i = 0; !input.failed && i < OD_ITEM_COUNT(cells, od_span); i++) {
        od_span cell = OD_ITEMS(cells, od_span)[i];
        if (cell.data)
            copied->data[cell.data + cell.size - copied->data] = '\0';
    }
    return !input.failed;
}

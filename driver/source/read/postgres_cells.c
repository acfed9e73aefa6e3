/* The text is as the server writes it under DateStyle ISO and bytea_output hex, and has a terminator. */
#include <stdlib.h>

#include "base/ascii.h"
#include "base/field.h"
#include "base/gdal_errors.h"
#include "base/number.h"
#include "base/record.h"
#include "source/read/direct_values.h"
#include "source/read/postgres.h"

enum { FLOAT4 = 700, FLOAT8 = 701, FLOAT4_ARRAY = 1021, FLOAT8_ARRAY = 1022 };
enum { WKB_HEADER = 5, SRID_SIZE = 4, HAS_SRID = 0x20 };

static uint8_t *from_hex(od_span text, od_arena *arena, size_t *size)
{
    size_t start = text.size >= 2 && text.data[0] == '\\' ? 2 : 0;
    *size = (text.size - start) / 2;
    uint8_t *bytes = od_arena_alloc(arena, *size + 1, 1);
    for (size_t i = 0; bytes && i < *size; i++) {
        unsigned high = text.data[start + 2 * i], low = text.data[start + 2 * i + 1];
        bytes[i] = (uint8_t)(((high & 15) + 9 * (high >> 6)) << 4 | ((low & 15) + 9 * (low >> 6)));
    }
    return bytes;
}

/* GDAL takes the column of a query for a geometry if it is named after ST_AsText or ST_AsEWKT. */
static bool read_wkt(char *text, od_arena *arena, od_value *value)
{
    OGRGeometryH geometry = NULL;
    od_gdal_errors catcher;
    od_gdal_errors_begin(&catcher, NULL, "");
    text = strchr(text, ';') ? strchr(text, ';') + 1 : text;
    bool read = OGR_G_CreateFromWkt(&text, NULL, &geometry) == OGRERR_NONE &&
                od_geometry_get(geometry, arena, value, NULL) == OGRDELTA_OK;
    OGR_G_DestroyGeometry(geometry);
    od_gdal_errors_end(&catcher, OGRDELTA_OK, NULL);
    return read;
}

bool od_postgres_geometry(uint8_t *wkb, size_t size, od_arena *arena, od_value *value)
{
    uint8_t *flags = wkb && size > WKB_HEADER + SRID_SIZE ? &wkb[wkb[0] ? WKB_HEADER - 1 : 1] : NULL;
    if (flags && *flags & HAS_SRID) {
        *flags ^= HAS_SRID;
        wkb = memmove(wkb + SRID_SIZE, wkb, WKB_HEADER);
        size -= SRID_SIZE;
    }
    *value = od_text(NULL);
    return wkb && (!size || od_convert_wkb((od_span){wkb, size}, arena, value));
}

static bool read_geometry(od_span text, od_arena *arena, od_value *value)
{
    size_t size;
    if (text.data[0] != '0' && text.data[0] != '\\')
        return read_wkt((char *)text.data, arena, value);
    uint8_t *wkb = from_hex(text, arena, &size);
    return od_postgres_geometry(wkb, size, arena, value);
}

static od_value read_single(const od_column *column, unsigned type, od_span text, od_arena *arena)
{
    if (column->subtype == OFSTBoolean && text.size == 1 && !od_is_digit(*text.data))
        return od_integer(*text.data == 't');
    bool is_float = type == FLOAT4 || type == FLOAT8 || type == FLOAT4_ARRAY || type == FLOAT8_ARRAY;
    if (column->type == OFTReal && is_float) {
        double real = od_strtod_c((const char *)text.data);
        return column->subtype == OFSTFloat32 ? (od_value){.tag = OD_FLOAT32, .real = (float)real}
                                              : od_real(real);
    }
    if (column->type == OFTBinary) {
        od_value value = {.tag = OD_BINARY};
        value.bytes.data = from_hex(text, arena, &value.bytes.size);
        return value;
    }
    bool dated = column->type == OFTDate || column->type == OFTDateTime;
    if (dated && text.size > 3 && od_is_digit(*text.data) &&
        memcmp(text.data + text.size - 3, " BC", 3) == 0) {
        char *rest;
        long year = 1 - strtol((const char *)text.data, &rest, 10);
        text = od_span_of(od_arena_printf(arena, "%.4ld%.*s", year, (int)strlen(rest) - 3, rest));
    }
    return od_value_of_text(column, text);
}

/* {1,NULL,"a \"b\""}. An array of several dimensions, or with bounds of its own, stays text. */
static od_value read_array(const od_column *column, unsigned type, od_span text, od_arena *arena)
{
    if (text.size < 2 || text.data[0] != '{' || text.data[1] == '{')
        return od_loose(text);
    od_column single = od_column_of_items(column);
    od_buffer items = {0};
    uint8_t *room = od_arena_alloc(arena, text.size, 1);
    for (const uint8_t *at = text.data + 1, *end = text.data + text.size - 1; room && at < end; at++) {
        bool quoted = *at == '"';
        size_t size = 0;
        for (at += quoted; at < end && *at != (quoted ? '"' : ','); at++)
            room[size++] = *at == '\\' ? *++at : *at;
        room[size] = '\0';
        at += quoted && at < end;
        bool null = !quoted && strcmp((char *)room, "NULL") == 0;
        od_value item = null ? od_text(NULL) : read_single(&single, type, (od_span){room, size}, arena);
        od_record_put(&items, &item);
    }
    return od_bytes(OD_LIST, od_arena_take(arena, &items));
}

bool od_postgres_cell(const od_column *column, unsigned type, od_span text, od_arena *arena, od_value *value)
{
    if (column->is_geometry)
        return read_geometry(text, arena, value);
    bool is_list = od_column_of_items(column).type != column->type;
    *value = (is_list ? read_array : read_single)(column, type, text, arena);
    return true;
}

#include "source/read/arrow_cells.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/record.h"
#include "source/read/direct_values.h"

enum {
    DAY_SECONDS = 86400,
    QUARTER_SECONDS = 900,
    MILLION = 1000000,
    MOST_DECIMAL_BYTES = 32,
    MOST_SCALE = 999
};

typedef enum kind { FLAT, STRUCT, DICTIONARY, LIST, DECIMAL, MOMENT } kind;

struct od_arrow_layout {
    kind kind;
    char format; /* Arrow's letter for the items of its first buffer of data */
    int64_t
        size; /* a struct's child; the items of a fixed list; a decimal's bytes; a moment's ticks a second */
    int scale, zone;
    od_column column;
    const od_arrow_layout *inner;
};

typedef struct finder {
    od_arena *arena;
    int zone; /* that GDAL gives the field's times */
    bool lossy;
} finder;

static const char *formats_for(const od_column *column)
{
    if (column->is_geometry || column->type == OFTBinary)
        return "zZ";
    if (column->type == OFTInteger || column->type == OFTInteger64)
        return "bcCsSiIl";
    return column->type == OFTReal ? "fgL" : column->type == OFTString ? "uU" : "";
}

/* "d:precision,scale", and then the bits unless they are 128. */
static bool describe_decimal(const char *format, od_arrow_layout *layout)
{
    char *end = strchr(format, ',');
    long scale = end ? strtol(end + 1, &end, 10) : 0;
    layout->kind = DECIMAL;
    layout->scale = (int)scale;
    layout->size = end && *end ? strtol(end + 1, NULL, 10) / 8 : 16;
    return CPL_IS_LSB && labs(scale) <= MOST_SCALE && layout->size >= 4 && layout->size <= MOST_DECIMAL_BYTES;
}

static bool describe_moment(finder *find, const char *format, od_arrow_layout *layout)
{
    OGRFieldType type = layout->column.type;
    char unit = format[2];
    layout->kind = MOMENT;
    layout->format = unit == 'D' ? 'i' : 'l';
    layout->size = unit == 'm' ? 1000 : unit == 'u' ? MILLION : unit == 'n' ? 1000 * MILLION : 1;
    layout->zone = type == OFTDate ? 0 : find->zone;
    find->lossy |= layout->size > 1;
    /* Neither local nor mixed. */
    return type == OFTDate ? strcmp(format, "tdD") == 0
                           : type == OFTDateTime && format[1] == 's' && (find->zone == 0 || find->zone > 2);
}

static const od_arrow_layout *describe(finder *find, const struct ArrowSchema *schema, od_column column)
{
    const char *format = schema->format;
    od_arrow_layout *layout = od_arena_alloc(find->arena, 1, sizeof *layout);
    if (!layout)
        return NULL;
    *layout = (od_arrow_layout){.format = format[0], .column = column};
    od_column items = od_column_of_items(&column);
    if (schema->dictionary) {
        layout->kind = DICTIONARY;
        layout->inner = describe(find, schema->dictionary, column);
    } else if (format[0] == '+' && format[1] && strchr("lLw", format[1]) && items.type != column.type) {
        layout->kind = LIST;
        layout->format = format[1];
        layout->size = format[1] == 'w' ? strtol(format + 3, NULL, 10) : 0;
        layout->inner = describe(find, schema->children[0], items);
    } else if (format[0] == 't') {
        return describe_moment(find, format, layout) ? layout : NULL;
    } else if (format[0] == 'd') {
        find->lossy = true;
        return describe_decimal(format, layout) ? layout : NULL;
    } else {
        find->lossy |= format[0] == 'L';
        return format[0] && !format[1] && strchr(formats_for(&column), format[0]) ? layout : NULL;
    }
    find->lossy = true;
    return layout->inner ? layout : NULL;
}

/* GDAL makes a field "a.b" of the member b of a struct a. */
static const od_arrow_layout *find_member(finder *find, const struct ArrowSchema *parent, const char *name,
                                          const od_column *column)
{
    for (int64_t i = 0; i < parent->n_children; i++) {
        const struct ArrowSchema *child = parent->children[i];
        size_t size = strlen(child->name);
        const od_arrow_layout *inner = NULL;
        if (strcmp(child->name, name) == 0)
            inner = describe(find, child, *column);
        else if (strncmp(child->name, name, size) == 0 && name[size] == '.' &&
                 strcmp(child->format, "+s") == 0)
            inner = find_member(find, child, name + size + 1, column);
        od_arrow_layout *layout = inner ? od_arena_alloc(find->arena, 1, sizeof *layout) : NULL;
        if (layout) {
            *layout = (od_arrow_layout){.kind = STRUCT, .size = i, .inner = inner};
            return layout;
        }
    }
    return NULL;
}

const od_arrow_layout *od_arrow_layout_find(const struct ArrowSchema *schema, OGRLayerH layer,
                                            const od_link *link, od_arena *arena, bool *lossy)
{
    finder find = {.arena = arena};
#if GDAL_VERSION_NUM >= GDAL_COMPUTE_VERSION(3, 8, 0)
    if (link->kind == OD_LINK_FIELD)
        find.zone = OGR_Fld_GetTZFlag(OGR_FD_GetFieldDefn(OGR_L_GetLayerDefn(layer), link->index));
#else
    (void)layer;
#endif
    const od_arrow_layout *layout = find_member(&find, schema, link->own.name, &link->own);
    *lossy |= layout && find.lossy;
    return layout;
}

static bool bit_at(const void *bits, int64_t index)
{
    return ((const uint8_t *)bits)[index / 8] >> index % 8 & 1;
}

static int64_t integer_at(char format, const void *data, int64_t index)
{
    switch (format) {
    case 'b':
        return bit_at(data, index);
    case 'c':
        return ((const int8_t *)data)[index];
    case 'C':
        return ((const uint8_t *)data)[index];
    case 's':
        return ((const int16_t *)data)[index];
    case 'S':
        return ((const uint16_t *)data)[index];
    case 'i':
        return ((const int32_t *)data)[index];
    case 'I':
        return ((const uint32_t *)data)[index];
    default:
        return ((const int64_t *)data)[index];
    }
}

/* Where the bytes or the items of a cell start. A capital letter stands for offsets of 64 bits. */
static int64_t offset_at(const od_arrow_layout *layout, const struct ArrowArray *array, int64_t index)
{
    if (layout->format == 'w')
        return index * layout->size;
    const void *offsets = array->buffers[1];
    return layout->format < 'a' ? ((const int64_t *)offsets)[index] : ((const int32_t *)offsets)[index];
}

/* The common values are built in place: copying one that a function has just made stalls the CPU. */
static void flat_at(const od_arrow_layout *layout, const struct ArrowArray *array, int64_t index,
                    od_arena *arena, od_value *value)
{
    const void *data = array->buffers[1];
    char format = layout->format;
    bool is_text = format == 'u' || format == 'U';
    if (is_text || format == 'z' || format == 'Z') {
        int64_t from = offset_at(layout, array, index), to = offset_at(layout, array, index + 1);
        od_span bytes = to > from ? (od_span){(const uint8_t *)array->buffers[2] + from, (size_t)(to - from)}
                                  : od_span_of("");
        *value =
            (od_value){.tag = is_text ? OD_TEXT : OD_BINARY, .bytes = is_text ? od_unpadded(bytes) : bytes};
    } else if (format == 'g' && layout->column.subtype != OFSTFloat32) {
        *value = (od_value){.tag = OD_REAL, .real = ((const double *)data)[index]};
    } else if (format == 'g' || format == 'f') {
        *value = od_value_of_real(&layout->column, format == 'g' ? ((const double *)data)[index]
                                                                 : ((const float *)data)[index]);
    } else if (format == 'L') {
        *value = od_value_of_unsigned(&layout->column, ((const uint64_t *)data)[index], arena);
    } else {
        *value = (od_value){.tag = OD_INTEGER, .integer = integer_at(format, data, index)};
    }
}

/* Divides a number of `*count` words by 10, drops its leading zero words, and returns the remainder. */
static unsigned take_digit(uint32_t *words, size_t *count)
{
    uint64_t rest = 0;
    while (*count && !words[*count - 1])
        --*count;
    for (size_t i = *count; i-- > 0; rest %= 10) {
        rest = rest << 32 | words[i];
        words[i] = (uint32_t)(rest / 10);
    }
    return (unsigned)rest;
}

/* A decimal is a whole number in two's complement, times 10 to the power of minus its scale. */
static od_value decimal_at(const od_arrow_layout *layout, const uint8_t *bytes, od_arena *arena)
{
    uint32_t words[MOST_DECIMAL_BYTES / 4];
    size_t count = (size_t)layout->size / 4;
    bool negative = bytes[layout->size - 1] & 0x80, carry = negative;
    for (size_t i = 0; i < count; i++) {
        words[i] = (negative ? ~od_load_u32(bytes + 4 * i) : od_load_u32(bytes + 4 * i)) + carry;
        carry = carry && !words[i];
    }
    uint8_t text[3 * MOST_DECIMAL_BYTES + MOST_SCALE], *end = text + sizeof text, *at = end;
    for (int zeros = layout->scale; zeros < 0; zeros++)
        *--at = '0';
    for (int digits = 0; count || digits <= layout->scale; digits++) {
        if (digits && digits == layout->scale)
            *--at = '.';
        *--at = (uint8_t)('0' + take_digit(words, &count));
    }
    while (*at == '0' && at + 1 < end && at[1] != '.')
        at++;
    if (negative)
        *--at = '-';
    od_value value = od_value_of_text(&layout->column, (od_span){at, (size_t)(end - at)});
    if (value.tag == OD_TEXT)
        value.bytes = od_arena_span(arena, value.bytes);
    return value;
}

static od_value moment_at(const od_arrow_layout *layout, int64_t ticks, od_arena *arena)
{
    static const int64_t farthest = 970000000000; /* in seconds from 1970, so that the year has 16 bits */
    bool date = layout->column.type == OFTDate;
    int64_t seconds = date ? ticks * DAY_SECONDS : ticks / layout->size, rest = ticks % layout->size;
    if (seconds < -farthest || seconds > farthest)
        return od_loose(
            od_span_of(od_arena_printf(arena, "%" PRId64 " %s from 1970", ticks, date ? "days" : "ticks")));
    seconds += layout->zone ? (int64_t)(layout->zone - OD_ZONE_UTC) * QUARTER_SECONDS : 0;
    if (rest < 0) {
        seconds--;
        rest += layout->size;
    }
    od_value value = {.tag = date ? OD_DATE : OD_DATETIME,
                      .moment = od_moment_at_micros(seconds * MILLION + rest * MILLION / layout->size)};
    od_round_to_field(&value.moment,
                      (float)((double)((seconds % 60 + 60) % 60) + (double)rest / (double)layout->size));
    value.moment.zone = (uint8_t)layout->zone;
    return value;
}

static od_value list_at(const od_arrow_layout *layout, const struct ArrowArray *array, int64_t index,
                        od_arena *arena)
{
    od_buffer items = {0};
    for (int64_t at = offset_at(layout, array, index); at < offset_at(layout, array, index + 1); at++) {
        od_value item;
        od_arrow_cell(layout->inner, array->children[0], at, arena, &item);
        od_record_put(&items, &item);
    }
    return od_bytes(OD_LIST, od_arena_take(arena, &items));
}

/* An entry is loose, as a store may have taken the type of the indexes that GDAL gives. */
static od_value entry_at(const od_arrow_layout *layout, const struct ArrowArray *dictionary, int64_t index,
                         od_arena *arena)
{
    od_value entry;
    if (index < 0 || index >= dictionary->length)
        return od_bytes(OD_GEOMETRY, od_span_of(""));
    od_arrow_cell(layout, dictionary, index, arena, &entry);
    entry.loose = true;
    return entry;
}

/* Not inlined, so that the plain cells do not pay for its large frame. */
static __attribute__((noinline)) od_value
compound_at(const od_arrow_layout *layout, const struct ArrowArray *array, int64_t index, od_arena *arena)
{
    switch (layout->kind) {
    case DICTIONARY:
        return entry_at(layout->inner, array->dictionary,
                        integer_at(layout->format, array->buffers[1], index), arena);
    case LIST:
        return list_at(layout, array, index, arena);
    case DECIMAL:
        return decimal_at(layout, (const uint8_t *)array->buffers[1] + index * layout->size, arena);
    default:
        return moment_at(layout, integer_at(layout->format, array->buffers[1], index), arena);
    }
}

void od_arrow_cell(const od_arrow_layout *layout, const struct ArrowArray *batch, int64_t row,
                   od_arena *arena, od_value *value)
{
    for (;; batch = batch->children[layout->size], layout = layout->inner) {
        row += batch->offset;
        if (batch->null_count && batch->buffers[0] && !bit_at(batch->buffers[0], row)) {
            *value = (od_value){.tag = OD_NULL};
            return;
        }
        if (layout->kind != STRUCT)
            break;
    }
    if (layout->kind == FLAT)
        flat_at(layout, batch, row, arena, value);
    else
        *value = compound_at(layout, batch, row, arena);
}

#include "base/schema.h"

#include "base/names.h"
#include "base/record.h"

bool od_same_domain(const od_column *a, const od_column *b)
{
    return a->domain && b->domain && strcmp(a->domain, b->domain) == 0 &&
           od_span_equal(a->domain_bytes, b->domain_bytes);
}

/* The first column with the domain of column `at`. Many may share one of thousands of codes. */
static size_t first_with_domain(const od_schema *schema, size_t at)
{
    size_t first = 0;
    while (first < at && !od_same_domain(&schema->columns[first], &schema->columns[at]))
        first++;
    return first;
}

int od_schema_add(od_schema *schema, od_arena *arena, const od_column *column)
{
    if (schema->count == schema->capacity) {
        size_t capacity = 2 * schema->count + 16;
        od_column *columns = od_arena_alloc(arena, capacity, sizeof *columns);
        if (!columns)
            return -1;
        if (schema->count)
            memcpy(columns, schema->columns, schema->count * sizeof *columns);
        schema->columns = columns;
        schema->capacity = capacity;
    }
    od_column *added = &schema->columns[schema->count];
    *added = *column;
    added->name = od_arena_text(arena, column->name);
    added->crs = od_arena_text(arena, column->crs);
    added->alias = od_arena_text(arena, column->alias);
    added->comment = od_arena_text(arena, column->comment);
    added->domain = od_arena_text(arena, column->domain);
    if (column->domain) {
        size_t first = first_with_domain(schema, schema->count);
        added->domain_bytes = first < schema->count ? schema->columns[first].domain_bytes
                                                    : od_arena_span(arena, column->domain_bytes);
    }
    return (int)schema->count++;
}

od_schema od_schema_copy(const od_schema *schema, od_arena *arena)
{
    od_schema copy = {.alias = od_arena_text(arena, schema->alias),
                      .comment = od_arena_text(arena, schema->comment),
                      .relationships = od_arena_span(arena, schema->relationships)};
    for (size_t i = 0; i < schema->count; i++)
        od_schema_add(&copy, arena, &schema->columns[i]);
    return copy;
}

int od_schema_find(const od_schema *schema, const char *name, bool is_geometry)
{
    for (size_t i = 0; i < schema->count; i++)
        if (schema->columns[i].is_geometry == is_geometry && od_name_equal(schema->columns[i].name, name))
            return (int)i;
    return -1;
}

size_t od_schema_geometry_count(const od_schema *schema)
{
    size_t count = 0;
    for (size_t i = 0; i < schema->count; i++)
        count += schema->columns[i].is_geometry;
    return count;
}

int od_schema_partner(const od_schema *schema, const od_schema *from, const od_column *column)
{
    if (column->is_geometry && od_schema_geometry_count(schema) == 1 && od_schema_geometry_count(from) == 1)
        for (size_t i = 0; i < schema->count; i++)
            if (schema->columns[i].is_geometry)
                return (int)i;
    return od_schema_find(schema, column->name, column->is_geometry);
}

OGRwkbGeometryType od_shape_widen(OGRwkbGeometryType a, OGRwkbGeometryType b)
{
    if (a == b || a == wkbNone || b == wkbNone)
        return a == wkbNone ? b : a;
    /* A writer pads a flat shape to the Z or M of its layer, so those make another type too. */
    return wkbUnknown;
}

/* The narrowest type that holds both without loss. */
static OGRFieldType common_type(OGRFieldType a, OGRFieldType b)
{
    static const OGRFieldType holds[][2] = {{OFTInteger64, OFTInteger},
                                            {OFTReal, OFTInteger},
                                            {OFTDateTime, OFTDate},
                                            {OFTInteger64List, OFTIntegerList},
                                            {OFTRealList, OFTIntegerList}};
    for (size_t i = 0; i < OD_COUNT(holds); i++)
        if ((holds[i][0] == a && holds[i][1] == b) || (holds[i][0] == b && holds[i][1] == a))
            return holds[i][0];
    return a == b ? a : OFTString;
}

void od_column_widen(od_column *column, const od_column *other)
{
    if (column->is_geometry) {
        column->shape = od_shape_widen(column->shape, other->shape);
        return;
    }
    bool same_type = column->type == other->type;
    if (!same_type || column->subtype != other->subtype)
        column->subtype = OFSTNone;
    if (!same_type || !column->width || !other->width || column->precision != other->precision)
        column->width = column->precision = 0;
    else if (other->width > column->width)
        column->width = other->width;
    if (common_type(column->type, other->type) != column->type)
        column->domain = NULL;
    column->type = common_type(column->type, other->type);
}

static void put_notes(od_buffer *out, const od_schema *schema)
{
    bool any = schema->alias || schema->comment || schema->relationships.size;
    for (size_t i = 0; i < schema->count; i++)
        any |= schema->columns[i].alias || schema->columns[i].comment || schema->columns[i].domain;
    if (!any)
        return;
    od_record_put_text(out, schema->alias);
    od_record_put_text(out, schema->comment);
    od_put_span(out, schema->relationships);
    for (size_t i = 0; i < schema->count; i++) {
        const od_column *column = &schema->columns[i];
        od_record_put_text(out, column->alias);
        od_record_put_text(out, column->comment);
        od_record_put_text(out, column->domain);
        if (!column->domain)
            continue;
        size_t first = first_with_domain(schema, i);
        od_put_varint(out, first);
        if (first == i)
            od_put_span(out, column->domain_bytes);
    }
}

static void get_notes(od_reader *reader, od_arena *arena, od_schema *schema)
{
    schema->alias = od_record_get_text(reader, arena);
    schema->comment = od_record_get_text(reader, arena);
    schema->relationships = od_arena_span(arena, od_get_span(reader));
    for (size_t i = 0; i < schema->count; i++) {
        od_column *column = &schema->columns[i];
        column->alias = od_record_get_text(reader, arena);
        column->comment = od_record_get_text(reader, arena);
        column->domain = od_record_get_text(reader, arena);
        if (!column->domain)
            continue;
        uint64_t first = od_get_varint(reader);
        reader->failed |= first > i || column->is_geometry;
        column->domain_bytes =
            first < i ? schema->columns[first].domain_bytes : od_arena_span(arena, od_get_span(reader));
    }
}

void od_schema_put(od_buffer *out, const od_schema *schema)
{
    od_put_varint(out, schema->count);
    for (size_t i = 0; i < schema->count; i++) {
        const od_column *column = &schema->columns[i];
        od_record_put_text(out, column->name);
        od_record_put_text(out, column->crs);
        od_put_varint(out, column->is_geometry);
        od_put_varint(out, column->type);
        od_put_varint(out, column->subtype);
        od_put_varint(out, (unsigned)column->width);
        od_put_varint(out, (unsigned)column->precision);
        od_put_varint(out, (unsigned)column->shape);
    }
    put_notes(out, schema);
}

bool od_schema_get(od_span bytes, od_arena *arena, od_schema *schema)
{
    od_reader reader = od_reader_of(bytes);
    *schema = (od_schema){0};
    for (uint64_t left = od_get_varint(&reader); left && !reader.failed; left--) {
        od_column column = {0};
        column.name = od_record_get_text(&reader, arena);
        column.crs = od_record_get_text(&reader, arena);
        column.is_geometry = od_get_varint(&reader) != 0;
        uint64_t type = od_get_varint(&reader), subtype = od_get_varint(&reader);
        column.width = (int)(od_get_varint(&reader) & INT32_MAX);
        column.precision = (int)(od_get_varint(&reader) & INT32_MAX);
        column.shape = (OGRwkbGeometryType)od_get_varint(&reader);
        if (!column.name || type > OFTMaxType || subtype > OFSTMaxSubType)
            return false;
        column.type = (OGRFieldType)type;
        column.subtype = (OGRFieldSubType)subtype;
        od_schema_add(schema, arena, &column);
    }
    if (reader.left)
        get_notes(&reader, arena, schema);
    return !reader.failed && !reader.left && !arena->failed;
}

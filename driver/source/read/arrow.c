/* Reads Parquet and Arrow files through the Arrow stream. A cursor locks the stream, takes a record
 * batch (a chunk), and borrows its values after unlocking. */
#include <math.h>
#include <ogr_recordbatch.h>
#include <stdlib.h>

#include "source/internal.h"
#include "source/read/direct_values.h"

enum { DAY_MILLIS = 86400000, QUARTER_MILLIS = 900000, MULTI_STEP = wkbMultiPolygon - wkbPolygon };

/* From the year 1000 to the year 9000, in seconds since 1970. */
static const int64_t earliest = -30610224000, latest = 221845392000;

/* How one child of a chunk is laid out. */
typedef struct layout {
    int64_t child;
    char format;        /* the first letter of Arrow's; for a date 'D', and for a timestamp 'T' */
    int64_t per_second; /* of a timestamp */
    int zone;
} layout;

typedef struct stream_feed {
    struct ArrowArrayStream stream;
    layout *layouts; /* for each column of the schema */
    layout fid;      /* its format is 0 if rows are simply numbered */
    int64_t taken;
    bool done;
} stream_feed;

typedef struct chunk {
    struct ArrowArray array;
    int64_t first, next; /* rows of the part */
} chunk;

/* Before 3.8 a field does not say which zone GDAL gives its values, and the stream is not trustworthy. */
static int zone_of(OGRLayerH layer, const od_link *link)
{
#if GDAL_VERSION_NUM >= GDAL_COMPUTE_VERSION(3, 8, 0)
    return OGR_Fld_GetTZFlag(OGR_FD_GetFieldDefn(OGR_L_GetLayerDefn(layer), link->index));
#else
    (void)layer;
    (void)link;
    return -1;
#endif
}

static const char *formats_for(const od_column *column)
{
    if (column->is_geometry || column->type == OFTBinary)
        return "zZ";
    if (column->type == OFTInteger || column->type == OFTInteger64)
        return "bcCsSiIl";
    return column->type == OFTReal ? "fg" : column->type == OFTString ? "uU" : "";
}

static bool find_layout(const struct ArrowSchema *schema, OGRLayerH layer, const od_link *link, layout *found)
{
    found->child = 0;
    while (found->child < schema->n_children &&
           strcmp(schema->children[found->child]->name, link->own.name) != 0)
        found->child++;
    if (found->child == schema->n_children || schema->children[found->child]->dictionary)
        return false;
    const char *format = schema->children[found->child]->format;
    if (link->kind == OD_LINK_FIELD && link->own.type == OFTDate) {
        found->format = 'D';
        return strcmp(format, "tdD") == 0;
    }
    if (link->kind == OD_LINK_FIELD && link->own.type == OFTDateTime && STARTS_WITH(format, "ts")) {
        found->format = 'T';
        found->per_second = format[2] == 's'   ? 1
                            : format[2] == 'm' ? 1000
                            : format[2] == 'u' ? 1000000
                                               : 1000000000;
        found->zone = zone_of(layer, link);
        return found->zone == 0 || found->zone > 2; /* neither local nor mixed */
    }
    found->format = format[0];
    return format[0] && !format[1] && strchr(formats_for(&link->own), format[0]);
}

static bool find_layouts(const od_feed *feed, stream_feed *shared)
{
    OGRLayerH layer = feed->input->handle.layer;
    const od_links *links = &feed->input->links;
    struct ArrowSchema schema = {0};
    if (shared->stream.get_schema(&shared->stream, &schema) != 0)
        return false;
    od_link fid = {.kind = OD_LINK_FID, .own = {.name = OGR_L_GetFIDColumn(layer), .type = OFTInteger64}};
    bool known =
        !*fid.own.name || (find_layout(&schema, layer, &fid, &shared->fid) && shared->fid.format == 'l');
    for (const od_link *link = links->items; known && link < links->items + links->count; link++)
        known =
            link->kind == OD_LINK_FID || find_layout(&schema, layer, link, &shared->layouts[link->column]);
    schema.release(&schema);
    return known;
}

static void stop(od_feed *feed)
{
    stream_feed *shared = feed->shared;
    if (shared->stream.release)
        shared->stream.release(&shared->stream);
    feed->shared = NULL;
}

static od_status start(od_feed *feed, od_error *error)
{
    const od_input *input = feed->input;
    const od_source_policy *policy = &feed->source->opener.policy.source;
    VSIStatBufL info;
    if (policy->where || input->handle.from_sql || GDAL_VERSION_NUM < GDAL_COMPUTE_VERSION(3, 8, 0) ||
        !(od_handle_is(&input->handle, "Parquet") || od_handle_is(&input->handle, "Arrow")) ||
        VSIStatL(input->part->name, &info) != 0 || !VSI_ISREG(info.st_mode))
        return OGRDELTA_OK;
    stream_feed *shared = od_arena_alloc(&feed->arena, 1, sizeof *shared);
    if (!shared ||
        !(shared->layouts = od_arena_alloc(&feed->arena, feed->source->schema.count, sizeof(layout))))
        return od_no_memory(error);
    feed->shared = shared;
    OGR_L_ResetReading(input->handle.layer);
    if (!OGR_L_GetArrowStream(input->handle.layer, &shared->stream, NULL) || !find_layouts(feed, shared))
        stop(feed);
    feed->ask_in_order = feed->shared != NULL;
    return OGRDELTA_OK;
}

static void drop_chunk(od_cursor *cursor)
{
    chunk *own = cursor->own;
    if (own->array.release)
        own->array.release(&own->array);
    *own = (chunk){0};
}

static od_status take_chunk(od_cursor *cursor, od_error *error)
{
    od_feed *feed = cursor->feed;
    stream_feed *shared = feed->shared;
    chunk *own = cursor->own;
    od_status status = OGRDELTA_OK;
    od_gdal_errors catcher;
    od_gdal_errors_begin(&catcher, &feed->source->opener.warnings, feed->input->part->label);
    drop_chunk(cursor);
    od_lock(&feed->lock);
    if (!shared->done && shared->stream.get_next(&shared->stream, &own->array) != 0)
        status = od_fail(error, "%s cannot be read whole: %s", catcher.label,
                         od_gdal_errors_reason(&catcher, "its Arrow stream fails"));
    if (status != OGRDELTA_OK || !own->array.release)
        own->array = (struct ArrowArray){0};
    shared->done = !own->array.release || catcher.failed;
    own->first = own->next = shared->taken;
    shared->taken += own->array.length;
    od_unlock(&feed->lock);
    return od_gdal_errors_end(&catcher, status, error);
}

static bool bit_at(const void *bits, int64_t index)
{
    return ((const uint8_t *)bits)[index / 8] >> index % 8 & 1;
}

/* The child that holds the cell of one of the part's rows, and its index there. NULL for a null. */
static const struct ArrowArray *cell_of(const chunk *own, int64_t row, const layout *at, int64_t *index)
{
    const struct ArrowArray *child = own->array.children[at->child];
    *index = child->offset + own->array.offset + row - own->first;
    return child->null_count && child->buffers[0] && !bit_at(child->buffers[0], *index) ? NULL : child;
}

static od_status next(od_cursor *cursor, od_error *error)
{
    const stream_feed *shared = cursor->feed->shared;
    chunk *own = cursor->own;
    while (own->next == own->first + own->array.length) {
        OD_TRY(take_chunk(cursor, error));
        if (!own->array.release)
            return OGRDELTA_OK;
    }
    for (; own->next < own->first + own->array.length && !od_cursor_is_full(cursor); own->next++) {
        od_raw_row row = {.fid = own->next, .order = (uint64_t)own->next};
        if (shared->fid.format) {
            int64_t index;
            const struct ArrowArray *child = cell_of(own, own->next, &shared->fid, &index);
            row.fid = child ? ((const int64_t *)child->buffers[1])[index] : OGRNullFID;
        }
        OD_TRY(od_cursor_add(cursor, row, error));
    }
    return OGRDELTA_OK;
}

static od_span bytes_at(const struct ArrowArray *child, int64_t index, bool wide)
{
    const void *offsets = child->buffers[1];
    int64_t from = wide ? ((const int64_t *)offsets)[index] : ((const int32_t *)offsets)[index];
    int64_t to = wide ? ((const int64_t *)offsets)[index + 1] : ((const int32_t *)offsets)[index + 1];
    return to > from ? (od_span){(const uint8_t *)child->buffers[2] + from, (size_t)(to - from)}
                     : od_span_of("");
}

/* GDAL makes a geometry fit its layer: a line or polygon becomes a Multi, and a flat one gets a Z. */
static bool convert_geometry(const od_column *column, od_span wkb, od_arena *arena, od_value *value)
{
    od_wkb_type type;
    if (!od_convert_wkb(wkb, arena, value))
        return false;
    wkb = value->bytes;
    uint32_t code = od_load_u32(wkb.data + 1);
    od_wkb_type_of(code, &type);
    unsigned wanted = wkbFlatten(column->shape);
    if (wkbHasZ(column->shape) && !type.z)
        return false;
    if (wanted == wkbUnknown || wanted == type.flat)
        return true;
    if (type.flat == wkbPoint || type.flat > wkbPolygon || wanted != type.flat + MULTI_STEP ||
        !od_direct_wkb(wkb))
        return false;
    uint8_t *multi = od_arena_alloc(arena, 9 + wkb.size, 1);
    if (!multi)
        return false;
    multi[0] = 1;
    od_save_u32(multi + 1, code + MULTI_STEP);
    od_save_u32(multi + 5, 1);
    memcpy(multi + 9, wkb.data, wkb.size);
    value->bytes = (od_span){multi, 9 + wkb.size};
    return true;
}

static bool convert_timestamp(const layout *at, int64_t ticks, od_value *value)
{
    int64_t seconds = ticks / at->per_second, rest = ticks % at->per_second;
    if (rest < 0 || seconds < earliest || seconds > latest)
        return false;
    int64_t shift = at->zone ? (int64_t)(at->zone - OD_ZONE_UTC) * QUARTER_MILLIS : 0;
    *value = (od_value){.tag = OD_DATETIME, .moment = od_moment_at(seconds * 1000 + shift)};
    /* An OGR field has its seconds in a float. */
    float second = (float)(value->moment.millis / 1000.0 + (double)rest / (double)at->per_second);
    value->moment.millis = (uint16_t)lround((double)second * 1000);
    value->moment.zone = (uint8_t)at->zone;
    return true;
}

static bool convert_date(int64_t days, od_value *value)
{
    if (days * 86400 < earliest || days * 86400 > latest)
        return false;
    *value = (od_value){.tag = OD_DATE, .moment = od_moment_at(days * DAY_MILLIS)};
    value->moment.zone = 0;
    return true;
}

static bool convert(od_cursor *cursor, const od_link *link, const layout *at, size_t *row_bytes)
{
    const od_column *column = &link->own;
    od_value *value = &cursor->values[link->column];
    int64_t index;
    const struct ArrowArray *child = cell_of(cursor->own, (int64_t)cursor->row.order, at, &index);
    value->tag = OD_NULL;
    if (!child)
        return true;
    const void *data = child->buffers[1];
    switch (at->format) {
    case 'b':
        return od_direct_integer(column, bit_at(data, index), value);
    case 'c':
        return od_direct_integer(column, ((const int8_t *)data)[index], value);
    case 'C':
        return od_direct_integer(column, ((const uint8_t *)data)[index], value);
    case 's':
        return od_direct_integer(column, ((const int16_t *)data)[index], value);
    case 'S':
        return od_direct_integer(column, ((const uint16_t *)data)[index], value);
    case 'i':
        return od_direct_integer(column, ((const int32_t *)data)[index], value);
    case 'I':
        return od_direct_integer(column, ((const uint32_t *)data)[index], value);
    case 'l':
        return od_direct_integer(column, ((const int64_t *)data)[index], value);
    case 'f':
        return od_direct_real(column, ((const float *)data)[index], value);
    case 'g':
        return od_direct_real(column, ((const double *)data)[index], value);
    case 'D':
        return convert_date(((const int32_t *)data)[index], value);
    case 'T':
        return convert_timestamp(at, ((const int64_t *)data)[index], value);
    default:
        break;
    }
    od_span bytes = bytes_at(child, index, at->format == 'U' || at->format == 'Z');
    *row_bytes += bytes.size;
    if (column->is_geometry)
        return bytes.size > OD_MAX_ROW_BYTES || convert_geometry(column, bytes, cursor->arena, value);
    *value = column->type == OFTString ? od_direct_text(bytes.data, bytes.size) : od_bytes(OD_BINARY, bytes);
    return true;
}

static od_status read_values(od_cursor *cursor, const od_links *links, od_error *error)
{
    const stream_feed *shared = cursor->feed->shared;
    size_t row_bytes = 0;
    for (const od_link *link = links->items; link < links->items + links->count; link++) {
        if (link->kind == OD_LINK_FID)
            cursor->values[link->column] = od_integer(cursor->row.fid);
        else if (!convert(cursor, link, &shared->layouts[link->column], &row_bytes))
            OD_TRY(od_cursor_ask(cursor, link, error));
    }
    return row_bytes > OD_MAX_ROW_BYTES ? od_cursor_refuse(cursor, OD_TOO_LARGE, error) : OGRDELTA_OK;
}

/* A stream cannot start at a given row, so ranges are read as features. */
const od_row_reader od_arrow_reader = {start,      stop, sizeof(chunk), NULL,
                                       drop_chunk, next, read_values,   od_feature_split};

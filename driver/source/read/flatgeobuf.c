/* Reads a FlatGeobuf file without OGR features. A cursor locks the file, takes a chunk of whole features, and
 * decodes them after unlocking. GDAL cannot start at a given feature, so it could not share the work out. */
#include <stdlib.h>

#include "source/internal.h"
#include "source/read/direct_values.h"
#include "source/read/flatgeobuf_file.h"

enum { CHUNK_BYTES = 256 * 1024 };
enum { FEATURE_GEOMETRY, FEATURE_PROPERTIES };
enum { SHAPE_ENDS, SHAPE_XY, SHAPE_Z, SHAPE_M, SHAPE_TYPE = 6, SHAPE_PARTS };
enum {
    BYTE,
    UBYTE,
    BOOL,
    SHORT,
    USHORT,
    INT,
    UINT,
    LONG,
    ULONG,
    FLOAT,
    DOUBLE,
    STRING,
    JSON,
    DATETIME,
    BINARY
};

typedef struct file_feed {
    VSILFILE *file;
    od_flatgeobuf header;
    uint64_t taken, end;
    bool done;
} file_feed;

typedef struct decoder {
    od_buffer chunk, wkb;
    size_t at;
    uint64_t next, end; /* features */

    const uint8_t *decoded; /* the feature that the rest is about */
    od_span *cells;         /* for each column; `data` is NULL for a null */
    od_flat_table feature;
    bool odd; /* GDAL must judge this feature */
} decoder;

static void stop(od_feed *feed)
{
    file_feed *shared = feed->shared;
    if (shared->file)
        VSIFCloseL(shared->file);
    od_buffer_free(&shared->header.types);
    feed->shared = NULL;
}

static od_status start(od_feed *feed, od_error *error)
{
    const od_input *input = feed->input;
    if (!od_handle_is(&input->handle, "FlatGeobuf") || input->handle.from_sql)
        return OGRDELTA_OK;
    file_feed *shared = feed->shared = od_arena_alloc(&feed->arena, 1, sizeof *shared);
    if (!shared)
        return od_no_memory(error);
    const od_range *range = &feed->source->request.range;
    od_flatgeobuf *header = &shared->header;
    shared->file = VSIFOpenL(input->part->name, "rb");
    bool known = shared->file && od_flatgeobuf_read_header(shared->file, header) &&
                 header->types.size == (size_t)OGR_FD_GetFieldCount(OGR_L_GetLayerDefn(input->handle.layer));
    feed->gdal_is_exact = known;
    for (size_t i = 0; i < header->types.size; i++)
        feed->gdal_is_exact &= header->types.data[i] != ULONG && header->types.data[i] != DATETIME;
    if (!known || (feed->gdal_is_exact && feed->source->opener.policy.source.where) ||
        VSIFSeekL(shared->file, range->reader ? range->offset : header->features_at, SEEK_SET) != 0) {
        stop(feed);
        return OGRDELTA_OK;
    }
    /* A count of 0 stands for an unknown one. */
    shared->taken = (uint64_t)range->first;
    shared->end = header->count ? header->count : UINT64_MAX;
    if (range->reader && (uint64_t)range->last < shared->end)
        shared->end = (uint64_t)range->last + 1;
    feed->ask_in_order = !OGR_L_TestCapability(input->handle.layer, OLCRandomRead);
    return od_feed_select(feed, error);
}

static od_status join(od_cursor *cursor, od_error *error)
{
    const file_feed *shared = cursor->feed->shared;
    decoder *own = cursor->own;
    own->cells = calloc(shared->header.types.size + 1, sizeof *own->cells);
    return own->cells ? OGRDELTA_OK : od_no_memory(error);
}

static void leave(od_cursor *cursor)
{
    decoder *own = cursor->own;
    od_buffer_free(&own->chunk);
    od_buffer_free(&own->wkb);
    free(own->cells);
}

/* Reads on until the chunk has `size` bytes. It grows step by step, as a damaged size may be huge. */
static bool extend(VSILFILE *file, od_buffer *chunk, size_t size)
{
    while (chunk->size < size) {
        size_t wanted = size - chunk->size < CHUNK_BYTES ? size - chunk->size : CHUNK_BYTES;
        uint8_t *at = od_buffer_reserve(chunk, wanted);
        size_t got = at ? VSIFReadL(at, 1, wanted, file) : 0;
        chunk->size += got;
        if (got < wanted)
            return false;
    }
    return true;
}

/* Under the feed's lock. */
static od_status read_chunk(const od_feed *feed, decoder *own, od_error *error)
{
    file_feed *shared = feed->shared;
    own->chunk.size = own->at = 0;
    own->decoded = NULL;
    own->next = own->end = shared->taken;
    if (shared->done)
        return OGRDELTA_OK;
    extend(shared->file, &own->chunk, CHUNK_BYTES);
    for (size_t at = 0; shared->taken < shared->end && (at < own->chunk.size || !at); shared->taken++) {
        bool whole = extend(shared->file, &own->chunk, at + 4);
        if (!shared->header.count && own->chunk.size == at && !own->chunk.failed) {
            shared->end = shared->taken;
            break;
        }
        size_t size = whole ? od_load_u32(own->chunk.data + at) : 0;
        if (size > OD_MAX_ROW_BYTES)
            return od_fail(error, "%s: it is damaged, or larger than 1 GiB",
                           od_source_location(feed->source, (uint32_t)(feed->input - feed->source->inputs),
                                              (int64_t)shared->taken)
                               .text);
        at += 4 + size;
        if (!whole || !extend(shared->file, &own->chunk, at)) {
            OD_TRY(od_buffer_check(&own->chunk, error));
            return od_damage_short(feed->input->part->label,
                                   shared->header.count ? shared->header.count : shared->taken + 1,
                                   shared->taken, "", error);
        }
    }
    own->end = shared->taken;
    shared->done = shared->taken >= shared->end;
    return OGRDELTA_OK;
}

static od_status take_chunk(od_cursor *cursor, od_error *error)
{
    od_feed *feed = cursor->feed;
    decoder *own = cursor->own;
    od_gdal_errors catcher;
    od_gdal_errors_begin(&catcher, &feed->source->opener.warnings, feed->input->part->label);
    od_lock(&feed->lock);
    od_status status = read_chunk(feed, own, error);
    ((file_feed *)feed->shared)->done |= status != OGRDELTA_OK;
    od_unlock(&feed->lock);
    return od_gdal_errors_end(&catcher, status, error);
}

/* Properties are pairs of a column's number and a value, which has its size in front if that varies. */
static void decode(decoder *own, const uint8_t *feature, od_span types)
{
    static const uint8_t sizes[] = {1, 1, 1, 2, 2, 4, 4, 8, 8, 4, 8};
    own->decoded = feature;
    own->odd = false;
    own->feature = od_flat_table_at((od_span){feature + 4, od_load_u32(feature)}, 0, &own->odd);
    od_flat_allow_only(&own->feature, 1U << FEATURE_GEOMETRY | 1U << FEATURE_PROPERTIES);
    memset(own->cells, 0, types.size * sizeof *own->cells);
    od_reader reader = od_reader_of(od_flat_vector(&own->feature, FEATURE_PROPERTIES, 1));
    while (reader.left && !own->odd) {
        const uint8_t *number = od_get(&reader, 2);
        size_t column = number ? number[0] | (size_t)number[1] << 8 : SIZE_MAX;
        own->odd |= column >= types.size || own->cells[column].data || types.data[column] > BINARY;
        if (own->odd)
            return;
        size_t size = types.data[column] < STRING ? sizes[types.data[column]] : od_get_u32(&reader);
        own->cells[column] = (od_span){od_get(&reader, size), size};
        own->odd = reader.failed;
    }
}

static od_status next(od_cursor *cursor, od_error *error)
{
    decoder *own = cursor->own;
    if (own->next == own->end)
        OD_TRY(take_chunk(cursor, error));
    for (; own->next < own->end && !od_cursor_is_full(cursor); own->next++) {
        const uint8_t *feature = own->chunk.data + own->at;
        own->at += 4 + (size_t)od_load_u32(feature);
        OD_TRY(od_cursor_add(
            cursor, (od_raw_row){.fid = (int64_t)own->next, .order = own->next, .data = feature}, error));
    }
    return OGRDELTA_OK;
}

static od_value convert_cell(const od_column *column, unsigned type, od_span cell, od_arena *arena)
{
    const uint8_t *at = cell.data;
    float narrow;
    if (!at)
        return od_text(NULL);
    switch (type) {
    case BOOL:
    case UBYTE:
        return od_integer(*at);
    case BYTE:
        return od_integer((int8_t)*at);
    case SHORT:
        return od_integer((int16_t)(at[0] | at[1] << 8));
    case USHORT:
        return od_integer(at[0] | at[1] << 8);
    case INT:
        return od_integer((int32_t)od_load_u32(at));
    case UINT:
        return od_integer(od_load_u32(at));
    case LONG:
        return od_integer((int64_t)od_load_u64(at));
    case ULONG:
        return od_value_of_unsigned(column, od_load_u64(at), arena);
    case FLOAT:
        memcpy(&narrow, &(uint32_t){od_load_u32(at)}, 4);
        return od_value_of_real(column, narrow);
    case DOUBLE:
        return od_real(od_load_double(at));
    case BINARY:
        return od_bytes(OD_BINARY, cell);
    default:
        return od_value_of_text(column, cell);
    }
}

/* The vertices of a shape. `z` and `m` have no data unless the file has that axis. */
typedef struct vertices {
    od_span xy, z, m;
    size_t count;
    uint32_t axes; /* what they add to a WKB type */
} vertices;

static void put_header(od_buffer *out, unsigned flat, uint32_t axes)
{
    od_put_byte(out, 1);
    od_put_u32(out, flat + axes);
}

static void put_vertices(od_buffer *out, const vertices *all, size_t from, size_t to)
{
    if (!all->axes)
        od_put(out, all->xy.data + from * 16, (to - from) * 16);
    for (size_t i = from; all->axes && i < to; i++) {
        od_put(out, all->xy.data + i * 16, 16);
        if (all->z.data)
            od_put(out, all->z.data + i * 8, 8);
        if (all->m.data)
            od_put(out, all->m.data + i * 8, 8);
    }
}

/* The rings of a polygon, or the lines of a MultiLineString. */
static bool put_runs(od_buffer *out, const vertices *all, od_span ends, bool as_lines)
{
    size_t count = ends.size ? ends.size / 4 : 1, from = 0;
    if (as_lines && !ends.size) /* releases of GDAL differ on this */
        return false;
    od_put_u32(out, (uint32_t)count);
    for (size_t i = 0; i < count; i++) {
        size_t to = ends.size ? od_load_u32(ends.data + 4 * i) : all->count;
        if (to <= from || to > all->count)
            return false;
        if (as_lines)
            put_header(out, wkbLineString, all->axes);
        od_put_u32(out, (uint32_t)(to - from));
        put_vertices(out, all, from, to);
        from = to;
    }
    return from == all->count;
}

static uint32_t axes_of(const od_flatgeobuf *header)
{
    return (header->z ? 1000 : 0) + (header->m ? 2000 : 0);
}

/* Any linear shape without parts. */
static bool put_simple(od_buffer *out, const od_flatgeobuf *header, const od_flat_table *shape, unsigned flat)
{
    od_flat_allow_only(shape, 1U << SHAPE_ENDS | 1U << SHAPE_XY | 1U << SHAPE_TYPE |
                                  (unsigned)header->z << SHAPE_Z | (unsigned)header->m << SHAPE_M);
    od_span ends = od_flat_vector(shape, SHAPE_ENDS, 4);
    vertices all = {.xy = od_flat_vector(shape, SHAPE_XY, 8), .axes = axes_of(header)};
    all.count = all.xy.size / 16;
    all.z = header->z ? od_flat_vector(shape, SHAPE_Z, 8) : (od_span){0};
    all.m = header->m ? od_flat_vector(shape, SHAPE_M, 8) : (od_span){0};
    if (!all.count || all.xy.size % 16 || (header->z && all.z.size != all.count * 8) ||
        (header->m && all.m.size != all.count * 8))
        return false;
    put_header(out, flat, all.axes);
    if (flat == wkbPolygon || flat == wkbMultiLineString)
        return put_runs(out, &all, ends, flat == wkbMultiLineString);
    if (flat != wkbPoint)
        od_put_u32(out, (uint32_t)all.count);
    if (flat != wkbMultiPoint)
        put_vertices(out, &all, 0, all.count);
    for (size_t i = 0; flat == wkbMultiPoint && i < all.count; i++) {
        put_header(out, wkbPoint, all.axes);
        put_vertices(out, &all, i, i + 1);
    }
    return true;
}

static bool put_shape(od_buffer *out, const od_flatgeobuf *header, const od_flat_table *shape)
{
    unsigned flat = header->shape ? header->shape : (unsigned)od_flat_number(shape, SHAPE_TYPE, 1, 0);
    if (flat != wkbMultiPolygon)
        return flat >= wkbPoint && flat < wkbMultiPolygon && put_simple(out, header, shape, flat);
    od_flat_allow_only(shape, 1U << SHAPE_TYPE | 1U << SHAPE_PARTS);
    od_span parts = od_flat_vector(shape, SHAPE_PARTS, 4);
    put_header(out, flat, axes_of(header));
    od_put_u32(out, (uint32_t)(parts.size / 4));
    /* Parts may all point at the same vertices, so the result is limited too. */
    for (size_t at = 0; at < parts.size; at += 4) {
        od_flat_table part =
            od_flat_table_at(shape->bytes, (size_t)(parts.data - shape->bytes.data) + at, shape->failed);
        if (!put_simple(out, header, &part, wkbPolygon) || out->size > 2 * shape->bytes.size)
            return false;
    }
    return true;
}

static bool convert_geometry(od_cursor *cursor, const od_flatgeobuf *header, od_value *value)
{
    decoder *own = cursor->own;
    od_flat_table shape;
    value->tag = OD_NULL;
    if (!od_flat_child(&own->feature, FEATURE_GEOMETRY, &shape))
        return true;
    own->wkb.size = 0;
    if (!put_shape(&own->wkb, header, &shape) || own->wkb.failed)
        return false;
    *value = od_bytes(OD_GEOMETRY, od_buffer_span(&own->wkb));
    od_cursor_keep(cursor, value);
    return od_direct_wkb(value->bytes);
}

/* Text that is no date may be damage, which GDAL can tell. */
static od_status check_for_damage(od_cursor *cursor, const od_link *link, od_error *error)
{
    od_value written = cursor->values[link->column];
    OD_TRY(od_cursor_ask(cursor, link, error));
    cursor->values[link->column] = written;
    return OGRDELTA_OK;
}

static od_status read_values(od_cursor *cursor, const od_links *links, od_error *error)
{
    const od_flatgeobuf *header = &((const file_feed *)cursor->feed->shared)->header;
    decoder *own = cursor->own;
    if (own->decoded != cursor->row.data)
        decode(own, cursor->row.data, od_buffer_span(&header->types));
    for (const od_link *link = links->items; link < links->items + links->count; link++) {
        od_value *value = &cursor->values[link->column];
        bool direct = !own->odd;
        if (link->kind == OD_LINK_FID)
            *value = od_integer(cursor->row.fid);
        else if (direct && link->kind == OD_LINK_GEOMETRY)
            direct = cursor->source->fast && convert_geometry(cursor, header, value);
        else if (direct)
            *value = convert_cell(&link->own, header->types.data[link->index], own->cells[link->index],
                                  cursor->arena);
        if (!direct || own->odd)
            OD_TRY(od_cursor_ask(cursor, link, error));
        else if (od_is_loose(value))
            OD_TRY(check_for_damage(cursor, link, error));
    }
    return OGRDELTA_OK;
}

/* Follows the features' sizes. Where they end early, the last range takes the rest, and whoever reads it
 * meets the fault. */
static void split(od_feed *feed, int64_t rows, od_buffer *ranges)
{
    const file_feed *shared = feed->shared;
    od_buffer chunk = {0};
    uint64_t chunk_at = 0, at = shared->header.features_at;
    for (int64_t row = 0; row < feed->input->declared; row++) {
        if (row % rows == 0)
            od_put(ranges, &(od_range){OD_BY_FLATGEOBUF, row, 0, at}, sizeof(od_range));
        if (!chunk.data || at + 4 > chunk_at + chunk.size) {
            chunk_at = at;
            chunk.size = 0;
            if (VSIFSeekL(shared->file, at, SEEK_SET) != 0 ||
                (!extend(shared->file, &chunk, CHUNK_BYTES) && chunk.size < 4) || !chunk.data)
                break;
        }
        at += 4 + (uint64_t)od_load_u32(chunk.data + (at - chunk_at));
    }
    od_buffer_free(&chunk);
}

const od_row_reader od_flatgeobuf_reader = {start, stop, sizeof(decoder), join,
                                            leave, next, read_values,     split};

/* Reads Parquet and Arrow files through the Arrow stream. A cursor locks the stream, takes a record
 * batch (a chunk), and borrows its values after unlocking. */
#include "source/locate/dataset_name.h"
#include "source/read/arrow_cells.h"
#include "source/read/direct_values.h"

enum { MULTI_STEP = wkbMultiPolygon - wkbPolygon };

typedef struct stream_feed {
    struct ArrowArrayStream stream;
    const od_arrow_layout **layouts; /* for each column of the schema; NULL leaves it to GDAL */
    const od_arrow_layout *fid;      /* NULL if rows are simply numbered */
    bool lossy, complete; /* whether GDAL's features may lose values, and whether every column has a layout */
    int64_t taken;
    bool done;
} stream_feed;

typedef struct chunk {
    struct ArrowArray array;
    int64_t first, next, end; /* rows of the part; those outside the range are not wanted */
} chunk;

static bool find_layouts(od_feed *feed, stream_feed *shared)
{
    OGRLayerH layer = feed->input->handle.layer;
    const od_links *links = &feed->input->links;
    struct ArrowSchema schema = {0};
    od_gdal_errors catcher; /* it fails if the file has a column that GDAL ignores */
    od_gdal_errors_begin(&catcher, NULL, "");
    bool described = OGR_L_GetArrowStream(layer, &shared->stream, NULL) &&
                     shared->stream.get_schema(&shared->stream, &schema) == 0;
    od_gdal_errors_end(&catcher, OGRDELTA_OK, NULL);
    if (!described)
        return false;
    od_link fid = {.kind = OD_LINK_FID, .own = {.name = OGR_L_GetFIDColumn(layer), .type = OFTInteger64}};
    if (*fid.own.name)
        shared->fid = od_arrow_layout_find(&schema, layer, &fid, &feed->arena, &shared->lossy);
    shared->complete = true;
    for (const od_link *link = links->items; link < links->items + links->count; link++) {
        if (link->kind == OD_LINK_FID)
            continue;
        const od_arrow_layout *layout =
            od_arrow_layout_find(&schema, layer, link, &feed->arena, &shared->lossy);
        shared->layouts[link->column] = feed->source->fast || !link->own.is_geometry ? layout : NULL;
        shared->complete &= layout != NULL;
    }
    schema.release(&schema);
    return shared->fid || !*fid.own.name;
}

static void stop(od_feed *feed)
{
    stream_feed *shared = feed->shared;
    if (shared->stream.release)
        shared->stream.release(&shared->stream);
    feed->shared = NULL;
}

/* Before 3.8 a field does not say which zone GDAL gives its values, and the stream is not trustworthy. In a
 * folder of files, a filter changes the FIDs. */
static od_status start(od_feed *feed, od_error *error)
{
    const od_input *input = feed->input;
    if (input->handle.from_sql || GDAL_VERSION_NUM < GDAL_COMPUTE_VERSION(3, 8, 0) ||
        !od_is_arrow(&input->handle))
        return OGRDELTA_OK;
    const char *where = feed->source->opener.policy.source.where;
    bool folder = od_path_is_folder(input->part->name);
    stream_feed *shared = od_arena_alloc(&feed->arena, 1, sizeof *shared);
    if (!shared ||
        !(shared->layouts = od_arena_alloc(&feed->arena, feed->source->schema.count, sizeof(void *))))
        return od_no_memory(error);
    feed->shared = shared;
    if (!folder)
        OD_TRY(od_feed_select(feed, error));
    bool found = find_layouts(feed, shared);
    feed->gdal_is_exact = found && !shared->lossy;
    if (!found || (where && folder) || (feed->gdal_is_exact && (folder || !shared->complete)))
        stop(feed);
    feed->ask_in_order = feed->shared != NULL;
    return od_arena_check(&feed->arena, error);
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
    const od_range *range = &feed->source->request.range;
    own->first = shared->taken;
    own->end = shared->taken += own->array.length;
    own->end = range->reader && range->last < own->end ? range->last + 1 : own->end;
    own->next = range->first > own->first ? range->first : own->first;
    shared->done = !own->array.release || catcher.failed || own->end < shared->taken;
    od_unlock(&feed->lock);
    return od_gdal_errors_end(&catcher, status, error);
}

static od_status next(od_cursor *cursor, od_error *error)
{
    const stream_feed *shared = cursor->feed->shared;
    chunk *own = cursor->own;
    while (own->next >= own->end) {
        OD_TRY(take_chunk(cursor, error));
        if (!own->array.release)
            return OGRDELTA_OK;
    }
    for (; own->next < own->end && !od_cursor_is_full(cursor); own->next++) {
        od_raw_row row = {.fid = own->next, .order = (uint64_t)own->next};
        if (shared->fid) {
            od_value fid = od_arrow_cell(shared->fid, &own->array, own->next - own->first, cursor->arena);
            row.fid = fid.tag == OD_INTEGER ? fid.integer : OGRNullFID;
        }
        OD_TRY(od_cursor_add(cursor, row, error));
    }
    return OGRDELTA_OK;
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

static od_status read_values(od_cursor *cursor, const od_links *links, od_error *error)
{
    const stream_feed *shared = cursor->feed->shared;
    const chunk *own = cursor->own;
    size_t row_bytes = 0;
    for (const od_link *link = links->items; link < links->items + links->count; link++) {
        const od_arrow_layout *layout = shared->layouts[link->column];
        od_value *value = &cursor->values[link->column];
        if (link->kind == OD_LINK_FID) {
            *value = od_integer(cursor->row.fid);
            continue;
        }
        *value = layout ? od_arrow_cell(layout, &own->array, (int64_t)cursor->row.order - own->first,
                                        cursor->arena)
                        : od_text(NULL);
        if (value->tag == OD_GEOMETRY)
            return od_cursor_blame(cursor, link,
                                   od_fail(error, "its dictionary lacks the index; get the delivery again"),
                                   error);
        row_bytes += od_has_bytes(value) ? value->bytes.size : 0;
        if (row_bytes > OD_MAX_ROW_BYTES)
            return od_cursor_refuse(cursor, OD_TOO_LARGE, error);
        if (!layout || (link->own.is_geometry && value->tag != OD_NULL &&
                        !convert_geometry(&link->own, value->bytes, cursor->arena, value)))
            OD_TRY(od_cursor_ask(cursor, link, error));
    }
    return od_arena_check(cursor->arena, error);
}

/* A stream has to pass the rows before a range, so ranges are read as features where that loses nothing. */
static void split(od_feed *feed, int64_t rows, od_buffer *ranges)
{
    size_t first = OD_ITEM_COUNT(ranges, od_range);
    od_feature_split(feed, rows, ranges);
    for (size_t i = first; !feed->gdal_is_exact && i < OD_ITEM_COUNT(ranges, od_range); i++)
        OD_ITEMS(ranges, od_range)[i].reader = OD_BY_ARROW;
}

const od_row_reader od_arrow_reader = {start,      stop, sizeof(chunk), NULL,
                                       drop_chunk, next, read_values,   split};

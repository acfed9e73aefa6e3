/* Reads Parquet and Arrow files through the Arrow stream. A cursor locks a lane, takes a record batch (a
 * chunk) from its stream, and borrows the values after unlocking. A Parquet file is cut into sections of
 * whole row groups, and has several lanes, each with a handle of its own that takes the next section. */
#include <cpl_conv.h>
#include <cpl_string.h>

#include "base/min_max.h"
#include "source/locate/dataset_name.h"
#include "source/read/arrow_cells.h"
#include "source/read/direct_values.h"
#include "tabular/config_option.h"

enum { MULTI_STEP = wkbMultiPolygon - wkbPolygon };

/* Arrow reads up to 32 MiB of a file at once, and keeps all that it has read until GDAL seeks. A section
 * has several batches, as the last may be read twice. */
enum { SECTION_BYTES = 30 << 20, LEAST_SECTION_ROWS = 16384, MAX_LANES = 4 };

typedef struct lane {
    od_mutex lock;
    od_handle handle; /* unless the part is one section, which is read through the input's */
    struct ArrowArrayStream stream;
    int64_t position, end; /* in its section, as rows of the part */
    bool done;
} lane;

typedef struct stream_feed {
    lane lanes[MAX_LANES];
    od_buffer cuts;  /* the first row of each section, and then INT64_MAX */
    int64_t width;   /* of each batch, in columns */
    bool may_ignore; /* see keeps_order */
    atomic_size_t joined, next_section;
    const od_arrow_layout **layouts; /* for each column of the schema; NULL leaves it to GDAL */
    const od_arrow_layout *fid;      /* NULL if rows are simply numbered */
    bool lossy, complete; /* whether GDAL's features may lose values, and whether every column has a layout */
} stream_feed;

typedef struct chunk {
    lane *lane;
    struct ArrowArray array;
    int64_t first, next, end; /* rows of the part; those outside the range are not wanted */
} chunk;

/* Once a field is ignored, GDAL's batches have the FID, the fields and then the geometries, though its schema
 * goes on in the file's order. This tells whether the two are the same, with a column for each field. */
static bool keeps_order(const struct ArrowSchema *schema, OGRLayerH layer)
{
    OGRFeatureDefnH layout = OGR_L_GetLayerDefn(layer);
    int first = *OGR_L_GetFIDColumn(layer) != 0, fields = OGR_FD_GetFieldCount(layout);
    bool same = OGR_FD_GetGeomFieldCount(layout) == 1 && schema->n_children == first + fields + 1 &&
                strcmp(schema->children[first + fields]->name, OGR_L_GetGeometryColumn(layer)) == 0;
    for (int i = 0; same && i < fields; i++)
        same = !schema->children[first + i]->n_children &&
               strcmp(schema->children[first + i]->name,
                      OGR_Fld_GetNameRef(OGR_FD_GetFieldDefn(layout, i))) == 0;
    return same && !schema->children[first + fields]->n_children;
}

static bool find_layouts(od_feed *feed, stream_feed *shared)
{
    OGRLayerH layer = feed->input->handle.layer;
    const od_links *links = &feed->input->links;
    struct ArrowSchema schema = {0};
    od_gdal_errors catcher; /* it fails if the file has a column that GDAL ignores */
    od_gdal_errors_begin(&catcher, NULL, "");
    struct ArrowArrayStream *stream = &shared->lanes->stream;
    bool described = OGR_L_GetArrowStream(layer, stream, NULL) && stream->get_schema(stream, &schema) == 0;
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
    shared->width = schema.n_children;
    shared->may_ignore = keeps_order(&schema, layer);
    schema.release(&schema);
    return shared->fid || !*fid.own.name;
}

static int64_t parquet_number(OGRLayerH layer, const char *name)
{
    const char *text = GDALGetMetadataItem(layer, name, "_PARQUET_");
    return text ? CPLAtoGIntBig(text) : -1;
}

/* Seeking within an archive, or over a network, is not cheap; and a further handle would have the filter. */
static void cut_sections(const od_feed *feed, stream_feed *shared)
{
    const od_input *input = feed->input;
    VSIStatBufL info;
    bool cuts = feed->source->fast && !feed->selects && input->expected > 0 &&
                !STARTS_WITH(input->part->name, "/vsi") && VSIStatL(input->part->name, &info) == 0;
    int64_t groups = cuts ? parquet_number(input->handle.layer, "NUM_ROW_GROUPS") : 0, row = 0, first = 0;
    double most_rows = cuts ? (double)input->expected * SECTION_BYTES / (double)(info.st_size + 1) : 0;
    od_put(&shared->cuts, &first, sizeof first);
    for (int i = 0; i < groups; i++) {
        int64_t rows = parquet_number(input->handle.layer, CPLSPrintf("ROW_GROUPS[%d].NUM_ROWS", i));
        if (rows < 0 || rows > input->expected - row)
            break;
        if (rows && row - first >= LEAST_SECTION_ROWS && (double)(row + rows - first) > most_rows) {
            first = row;
            od_put(&shared->cuts, &first, sizeof first);
        }
        row += rows;
    }
    od_put(&shared->cuts, &(int64_t){INT64_MAX}, sizeof(int64_t));
}

static void stop(od_feed *feed)
{
    stream_feed *shared = feed->shared;
    for (lane *each = shared->lanes; each < shared->lanes + MAX_LANES; each++) {
        if (each->stream.release)
            each->stream.release(&each->stream);
        od_handle_close(&each->handle);
    }
    od_buffer_free(&shared->cuts);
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
    for (size_t i = 0; i < MAX_LANES; i++)
        shared->lanes[i].lock = OD_NEW_MUTEX;
    feed->shared = shared;
    if (!folder)
        OD_TRY(od_feed_select(feed, error));
    cut_sections(feed, shared);
    OD_TRY(od_buffer_check(&shared->cuts, error));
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
    *own = (chunk){.lane = own->lane};
}

static od_status join(od_cursor *cursor, od_error *error)
{
    (void)error;
    stream_feed *shared = cursor->feed->shared;
    size_t lanes = OD_MIN(OD_ITEM_COUNT(&shared->cuts, int64_t) - 1, MAX_LANES);
    ((chunk *)cursor->own)->lane = &shared->lanes[atomic_fetch_add(&shared->joined, 1) % lanes];
    return OGRDELTA_OK;
}

static od_status fail_to_read(const od_gdal_errors *catcher, od_error *error)
{
    return od_fail(error, "%s cannot be read whole: %s", catcher->label,
                   od_gdal_errors_reason(catcher, "its Arrow stream fails"));
}

/* A batch that ran on into the next section would have Arrow read that too. So if it can, it takes a size
 * that divides the section's rows. */
static bool restart(lane *own, int64_t rows)
{
    enum { MOST_ROWS = 1024, LEAST_ROWS = 128 };
    int size = MOST_ROWS;
    while (size >= LEAST_ROWS && rows % size)
        size--;
    char option[64], *options[] = {option, NULL};
    (void)snprintf(option, sizeof option, "MAX_FEATURES_IN_BATCH=%d",
                   size < LEAST_ROWS || own->end == INT64_MAX ? MOST_ROWS : size);
    if (own->stream.release)
        own->stream.release(&own->stream);
    return OGR_L_GetArrowStream(own->handle.layer, &own->stream, options) &&
           (!own->position || OGR_L_SetNextByIndex(own->handle.layer, own->position) == OGRERR_NONE);
}

/* GDAL decodes GeoParquet's column of boxes even though it hides it. Without OGR_PARQUET_USE_BBOX that makes
 * fields, which can be ignored. This fails if they come before another field. */
static bool open_without_boxes(od_feed *feed, lane *own)
{
    od_error unused;
    od_config_option boxes = od_config_option_push("OGR_PARQUET_USE_BBOX", "NO");
    od_status status = od_input_open(feed->source, feed->input, &own->handle, &unused);
    od_config_option_pop(boxes);
    if (status != OGRDELTA_OK)
        return false;
    OGRFeatureDefnH layout = OGR_L_GetLayerDefn(own->handle.layer);
    char **names = NULL;
    for (int i = OGR_FD_GetFieldCount(OGR_L_GetLayerDefn(feed->input->handle.layer));
         i < OGR_FD_GetFieldCount(layout); i++)
        names = CSLAddString(names, OGR_Fld_GetNameRef(OGR_FD_GetFieldDefn(layout, i)));
    OGR_L_SetIgnoredFields(own->handle.layer, (const char **)names);
    CSLDestroy(names);
    return true;
}

/* The lanes keep the CPUs busy, so Arrow's threads would only get in their way. */
static od_status open_lane(od_feed *feed, lane *own, od_error *error)
{
    static const char option[] = "OGR_PARQUET_USE_THREADS";
    od_config_option threads =
        od_config_option_push(option, CPLTestBoolean(CPLGetConfigOption(option, "NO")) ? "YES" : "NO");
    bool opened = ((const stream_feed *)feed->shared)->may_ignore && open_without_boxes(feed, own);
    od_status status = opened ? OGRDELTA_OK : od_input_open(feed->source, feed->input, &own->handle, error);
    od_config_option_pop(threads);
    return status;
}

/* Puts the lane at the start of the next section that has wanted rows, or marks it as done. */
static od_status next_section(od_feed *feed, lane *own, const od_gdal_errors *catcher, od_error *error)
{
    stream_feed *shared = feed->shared;
    const od_range *range = &feed->source->request.range;
    const int64_t *cuts = OD_ITEMS(&shared->cuts, int64_t);
    size_t count = OD_ITEM_COUNT(&shared->cuts, int64_t) - 1, section;
    do
        section = atomic_fetch_add(&shared->next_section, 1);
    while (section < count && cuts[section + 1] <= range->first);
    own->done = section >= count || (range->reader && cuts[section] > range->last);
    if (own->done)
        return OGRDELTA_OK;
    if (count > 1 && !own->handle.dataset)
        OD_TRY(open_lane(feed, own, error));
    own->position = cuts[section];
    own->end = cuts[section + 1];
    own->end = range->reader && range->last < own->end ? range->last + 1 : own->end;
    return count == 1 || restart(own, cuts[section + 1] - cuts[section]) ? OGRDELTA_OK
                                                                         : fail_to_read(catcher, error);
}

/* Under the lane's lock. A batch may run on into the next section; those rows are left to that section. */
static od_status fill_chunk(od_feed *feed, chunk *own, const od_gdal_errors *catcher, od_error *error)
{
    lane *from = own->lane;
    struct ArrowArray array = {0};
    if (!from->done && from->position >= from->end)
        OD_TRY(next_section(feed, from, catcher, error));
    if (from->done)
        return OGRDELTA_OK;
    if (from->stream.get_next(&from->stream, &array) != 0 || (!array.release && from->end != INT64_MAX))
        return fail_to_read(catcher, error);
    from->done = !array.release;
    own->array = array;
    if (array.release && array.n_children != ((const stream_feed *)feed->shared)->width)
        return fail_to_read(catcher, error);
    own->first = from->position;
    from->position += array.release ? array.length : 0;
    own->next = OD_MAX(own->first, feed->source->request.range.first);
    own->end = OD_MIN(from->position, from->end);
    return OGRDELTA_OK;
}

static od_status take_chunk(od_cursor *cursor, od_error *error)
{
    od_feed *feed = cursor->feed;
    chunk *own = cursor->own;
    od_gdal_errors catcher;
    od_gdal_errors_begin(&catcher, &feed->source->opener.warnings, feed->input->part->label);
    drop_chunk(cursor);
    od_lock(&own->lane->lock);
    od_status status = fill_chunk(feed, own, &catcher, error);
    own->lane->done |= status != OGRDELTA_OK || catcher.failed;
    od_unlock(&own->lane->lock);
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
            od_value fid;
            od_arrow_cell(shared->fid, &own->array, own->next - own->first, cursor->arena, &fid);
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
    if (code == (uint32_t)column->shape)
        return true;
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
        if (!layout) {
            OD_TRY(od_cursor_ask(cursor, link, error));
            continue;
        }
        od_arrow_cell(layout, &own->array, (int64_t)cursor->row.order - own->first, cursor->arena, value);
        if (value->tag == OD_GEOMETRY)
            return od_cursor_blame(cursor, link,
                                   od_fail(error, "its dictionary lacks the index; get the delivery again"),
                                   error);
        row_bytes += od_has_bytes(value) ? value->bytes.size : 0;
        if (row_bytes > OD_MAX_ROW_BYTES)
            return od_cursor_refuse(cursor, OD_TOO_LARGE, error);
        if (link->own.is_geometry && value->tag != OD_NULL &&
            !convert_geometry(&link->own, value->bytes, cursor->arena, value))
            OD_TRY(od_cursor_ask(cursor, link, error));
    }
    return od_arena_check(cursor->arena, error);
}

/* A stream has to pass the rows of a section that lie before a range, so ranges are read as features where
 * that loses nothing. */
static void split(od_feed *feed, int64_t rows, od_buffer *ranges)
{
    size_t first = OD_ITEM_COUNT(ranges, od_range);
    od_feature_split(feed, rows, ranges);
    for (size_t i = first; !feed->gdal_is_exact && i < OD_ITEM_COUNT(ranges, od_range); i++)
        OD_ITEMS(ranges, od_range)[i].reader = OD_BY_ARROW;
}

const od_row_reader od_arrow_reader = {start,      stop, sizeof(chunk), join,
                                       drop_chunk, next, read_values,   split};

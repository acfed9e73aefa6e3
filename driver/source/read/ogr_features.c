/* Reads any layer with GetNextFeature. A cursor locks a lane, takes a chunk of features, and converts and
 * frees them after unlocking, so that one thread reads while the others hash. Most layers have one lane. A
 * Shapefile, a FileGDB or a large CSV file has several, each with a handle of its own that takes the next
 * range. Of the first two, GDAL reads only the records that are not plain. */
#include <math.h>
#include <stdlib.h>

#include "base/min_max.h"
#include "source/locate/dataset_name.h"
#include "source/read/direct_values.h"
#include "source/read/plain_records.h"
#include "source/read/sqlite_cells.h"

/* A large chunk makes up for the time that a waiting thread takes to wake. Where nobody waits, a small one is
 * faster, because malloc hands the same few blocks out again. */
enum { CHUNK_ROWS = 512, LONE_CHUNK_ROWS = 6, CHUNK_BYTES = 1 << 20 };
enum { RANGE_ROWS = 4096, FEW_ROWS = 100, BYTES_PER_FIELD = 16, LARGE_CSV = 1 << 20 };

/* Each handle on a Shapefile holds the whole index, 8 bytes a record. */
enum { MAX_LANES = 4 };

typedef struct lane {
    od_mutex lock;
    od_handle *handle, extra;
    atomic_uint users;
    bool done, must_seek;
    int64_t position, range_end;
    OGRFeatureH ahead; /* read past the end of a range, because deleted records were skipped */
    od_file_window windows[OD_SIDECARS];
} lane;

typedef struct layer_feed {
    lane lanes[MAX_LANES];
    bool ranged, lazy_ignored;
    int first_fid; /* that of the record at position 0 */
    atomic_uint joined;
    atomic_int_least64_t next_range;
    od_links sized; /* those whose values have no fixed size */

    /* At most one of these is set, and says what is done about values that GDAL may have got wrong. */
    bool from_sqlite, from_dbase, from_csv, unverifiable;
    od_sqlite_statement statement;
    od_dbase_table table;
    od_plain_reader plain;
} layer_feed;

typedef struct record {
    int64_t fid;
    od_value *plain; /* for each column of the schema, in place of the rest */
    OGRFeatureH feature;
    od_value *corrected; /* for each link of the part; NULL if the feature's own fields will do */
    const char *fault;
} record;

typedef struct chunk {
    lane *lane;
    record records[CHUNK_ROWS];
    od_arena arena;
    uint64_t first_order;
    size_t count, next;
    od_shapefile_probe probe;
} chunk;

/* A row whose eager columns are empty must be read again whole, to tell whether it is blank. That has to be
 * possible, and rare. */
static bool can_ignore_lazy(const od_feed *feed)
{
    const od_source *source = feed->source;
    const od_handle *handle = &feed->input->handle;
    bool has_field = false;
    for (size_t i = 0; i < feed->eager.count; i++)
        has_field |= feed->eager.items[i].kind == OD_LINK_FIELD;
    /* SQLite evaluates a filter itself. OGR does it on the feature, where an ignored field is null. */
    bool filter_safe =
        feed->input->is_geopackage || !(source->opener.policy.source.where || feed->input->filtered);
    return source->fast && source->pass.eager_only && has_field && filter_safe && !handle->from_sql &&
           OGR_L_TestCapability(handle->layer, OLCIgnoreFields) &&
           OGR_L_TestCapability(handle->layer, OLCRandomRead) && !od_handle_is(handle, "OGR_VRT") &&
           (!feed->input->is_geopackage || *OGR_L_GetFIDColumn(handle->layer));
}

static void ignore_lazy(const od_feed *feed, OGRLayerH layer)
{
    od_arena scratch = {0};
    od_strings names = {0};
    for (size_t i = 0; i < feed->lazy.count; i++) {
        const od_link *link = &feed->lazy.items[i];
        if (link->kind == OD_LINK_FIELD || (link->kind == OD_LINK_GEOMETRY && link->index == 0))
            od_strings_add(&names, &scratch, link->kind == OD_LINK_FIELD ? link->own.name : "OGR_GEOMETRY");
    }
    if (!scratch.failed)
        OGR_L_SetIgnoredFields(layer, names.items);
    od_arena_free(&scratch);
}

static void list_sized(const od_links *links, od_links *sized)
{
    for (size_t i = 0; i < links->count; i++) {
        OGRFieldType type = links->items[i].own.type;
        bool fixed = type == OFTInteger || type == OFTInteger64 || type == OFTReal || type == OFTDate ||
                     type == OFTTime || type == OFTDateTime;
        if (links->items[i].own.is_geometry || !(fixed || links->items[i].is_dictionary))
            sized->items[sized->count++] = links->items[i];
    }
}

/* Seeking within an archive, or over a network, is not cheap. Nor is it in a FileGDB from which rows were
 * deleted; and there an index may serve the pass's minimum. */
static bool has_ranges(const od_input *input, const od_pass *pass)
{
    VSIStatBufL info;
    const char *table = input->shapefile.paths[OD_DBF], *name = input->part->name;
    if (table)
        return !STARTS_WITH(table, "/vsi") && input->shapefile.records > (pass->minimum.tag ? RANGE_ROWS : 0);
    if (od_handle_is(&input->handle, "OpenFileGDB"))
        return input->declared > FEW_ROWS && pass->minimum.tag == OD_NULL && od_path_is_folder(name) &&
               !STARTS_WITH(name, "/vsi") && OGR_L_TestCapability(input->handle.layer, OLCFastSetNextByIndex);
    return od_handle_is(&input->handle, "CSV") && !input->handle.from_sql && !STARTS_WITH(name, "/vsi") &&
           VSIStatL(name, &info) == 0 && VSI_ISREG(info.st_mode) && info.st_size > LARGE_CSV;
}

/* These have whole numbers that no field of OGR holds, or may hide a format that does. */
static bool may_round(const od_handle *handle)
{
    return od_is_arrow(handle) || od_handle_is(handle, "FlatGeobuf") ||
           od_handle_is(handle, "ESRI Shapefile") || od_handle_is(handle, "OGR_VRT");
}

static od_status start(od_feed *feed, od_error *error)
{
    od_source *source = feed->source;
    od_input *input = feed->input;
    layer_feed *shared = od_arena_alloc(&feed->arena, 1, sizeof *shared);
    if (!shared || !(shared->sized.items = od_arena_alloc(&feed->arena, input->links.count, sizeof(od_link))))
        return od_no_memory(error);
    for (size_t i = 0; i < MAX_LANES; i++) {
        shared->lanes[i].lock = OD_NEW_MUTEX;
        shared->lanes[i].handle = i ? &shared->lanes[i].extra : &input->handle;
    }
    feed->shared = shared;

    const char *where = source->opener.policy.source.where;
    const od_range *range = &source->request.range;
    shared->ranged = source->fast && !range->reader && !where && has_ranges(input, &source->pass);
    shared->first_fid = !input->shapefile.records;
    const char *filter = shared->ranged ? NULL : od_pushdown_filter(feed);
    input->filtered = filter != NULL;
    shared->lazy_ignored = can_ignore_lazy(feed);
    list_sized(&input->links, &shared->sized);
    if (!source->request.as_gdal) {
        shared->from_sqlite = od_sqlite_connection_of(&input->handle) != NULL;
        shared->from_csv = od_handle_is(&input->handle, "CSV");
        shared->from_dbase = input->shapefile.paths[OD_DBF] != NULL;
        shared->unverifiable =
            !shared->from_dbase && !feed->gdal_is_exact && !range->reader && may_round(&input->handle);
    }
    if (shared->from_dbase)
        OD_TRY(od_dbase_table_read(input, &feed->arena, &shared->table, error));
    if (shared->ranged && !shared->from_csv && !source->request.as_gdal)
        shared->plain = shared->from_dbase ? od_plain_shapefile(input, &shared->table)
                                           : od_plain_geodatabase(input, &feed->arena);
    if (shared->lazy_ignored)
        ignore_lazy(feed, input->handle.layer);
    if (filter || where)
        return od_handle_filter(&source->opener, input->part, &input->handle, filter, error);
    OGR_L_ResetReading(input->handle.layer);
    shared->lanes->position = range->first;
    if (range->first && OGR_L_SetNextByIndex(input->handle.layer, range->first) != OGRERR_NONE)
        return od_fail(error, "%s cannot be read whole: GDAL cannot seek in it", input->part->label);
    return OGRDELTA_OK;
}

static void stop(od_feed *feed)
{
    layer_feed *shared = feed->shared;
    od_input *input = feed->input;
    for (size_t i = 0; i < MAX_LANES; i++) {
        OGR_F_Destroy(shared->lanes[i].ahead);
        od_handle_close(&shared->lanes[i].extra);
        for (size_t file = 0; file < OD_SIDECARS; file++)
            od_file_window_close(&shared->lanes[i].windows[file]);
    }
    od_gdal_errors catcher;
    od_gdal_errors_begin(&catcher, NULL, "");
    if (shared->lazy_ignored)
        OGR_L_SetIgnoredFields(input->handle.layer, NULL);
    if (input->filtered)
        OGR_L_SetAttributeFilter(input->handle.layer, NULL);
    /* The next pass must not inherit this one's view, so a handle in doubt is opened anew. */
    if (od_gdal_errors_end(&catcher, OGRDELTA_OK, NULL) != OGRDELTA_OK)
        od_handle_close(&input->handle);
}

static od_status join(od_cursor *cursor, od_error *error)
{
    (void)error;
    layer_feed *shared = cursor->feed->shared;
    chunk *own = cursor->own;
    own->lane = &shared->lanes[shared->ranged ? atomic_fetch_add(&shared->joined, 1) % MAX_LANES : 0];
    atomic_fetch_add(&own->lane->users, 1);
    return OGRDELTA_OK;
}

static void drop_features(chunk *own)
{
    for (size_t i = 0; i < own->count; i++)
        OGR_F_Destroy(own->records[i].feature);
    od_arena_reset(&own->arena);
    own->count = own->next = 0;
}

static void leave(od_cursor *cursor)
{
    chunk *own = cursor->own;
    drop_features(own);
    od_arena_free(&own->arena);
    od_shapefile_probe_close(&own->probe);
}

static size_t size_of_value(OGRFeatureH feature, const od_link *link)
{
    if (link->kind == OD_LINK_GEOMETRY) {
        OGRGeometryH geometry = OGR_F_GetGeomFieldRef(feature, link->index);
        return geometry ? OGR_G_WkbSizeEx(geometry) : 0;
    }
    const OGRField *raw = OGR_F_GetRawFieldRef(feature, link->index);
    if (OGR_RawField_IsUnset(raw) || OGR_RawField_IsNull(raw))
        return 0;
    if (link->own.type == OFTString)
        return strlen(raw->String);
    if (link->own.type == OFTBinary)
        return (size_t)raw->Binary.nCount;
    size_t size = (size_t)raw->IntegerList.nCount * sizeof(double);
    for (int i = 0; link->own.type == OFTStringList && i < raw->StringList.nCount; i++)
        size += strlen(raw->StringList.paList[i]);
    return size;
}

static size_t size_of(OGRFeatureH feature, const od_feed *feed)
{
    const od_links *sized = &((const layer_feed *)feed->shared)->sized;
    size_t size = feed->input->links.count * BYTES_PER_FIELD;
    for (size_t i = 0; i < sized->count; i++)
        size += size_of_value(feature, &sized->items[i]);
    return size;
}

/* Gives the lane the next range, if it has left its own. False if there is none. */
static bool stay_in_range(layer_feed *shared, lane *from, int64_t records)
{
    if (from->position < from->range_end)
        return true;
    int64_t first = atomic_fetch_add(&shared->next_range, RANGE_ROWS);
    if (first >= records)
        return false;
    if (!from->ahead || OGR_F_GetFID(from->ahead) - shared->first_fid < first) {
        OGR_F_Destroy(from->ahead);
        from->ahead = NULL;
        from->position = first;
        from->must_seek = true;
    }
    from->range_end = OD_MIN(first + RANGE_ROWS, records);
    return true;
}

/* Returns the size of the lane's next record, if that is plain and has been taken; else 0. */
static size_t take_plain(od_feed *feed, chunk *own)
{
    layer_feed *shared = feed->shared;
    lane *from = own->lane;
    if (!shared->plain.read || from->ahead || !stay_in_range(shared, from, feed->input->expected))
        return 0;
    od_plain_request request = {from->position, shared->lazy_ignored ? &feed->eager : &feed->input->links,
                                from->windows, &own->arena,
                                od_arena_alloc(&own->arena, feed->source->schema.count, sizeof(od_value))};
    size_t size = request.values ? shared->plain.read(shared->plain.table, &request) : 0;
    if (size)
        own->records[own->count++] =
            (record){.fid = shared->first_fid + from->position++, .plain = request.values};
    from->must_seek |= size > 0;
    return size;
}

/* GetNextFeature skips deleted records, so it may land in a later range, which may be another lane's. */
static OGRFeatureH next_in_ranges(layer_feed *shared, lane *from, int64_t records)
{
    while (stay_in_range(shared, from, records)) {
        if (from->must_seek && OGR_L_SetNextByIndex(from->handle->layer, from->position) != OGRERR_NONE) {
            CPLError(CE_Failure, CPLE_FileIO, "GDAL cannot seek in it");
            return NULL;
        }
        from->must_seek = false;
        OGRFeatureH feature = from->ahead ? from->ahead : OGR_L_GetNextFeature(from->handle->layer);
        from->ahead = NULL;
        if (!feature)
            return NULL;
        from->position = OGR_F_GetFID(feature) - shared->first_fid + 1;
        if (from->position <= from->range_end)
            return feature;
        from->ahead = feature;
    }
    return NULL;
}

/* In a CSV file FIDs count from 1. GetFeature goes on from the last line, and only splits those that it
 * passes, which is a small part of reading them. */
static OGRFeatureH next_in_lines(layer_feed *shared, lane *from)
{
    if (from->position++ < from->range_end)
        return OGR_L_GetNextFeature(from->handle->layer);
    int64_t first = atomic_fetch_add(&shared->next_range, RANGE_ROWS);
    from->position = first + 1;
    from->range_end = first + RANGE_ROWS;
    return OGR_L_GetFeature(from->handle->layer, first + 1);
}

/* A Shapefile's range counts its deleted records too. */
static OGRFeatureH next_in_layer(const od_feed *feed, const lane *from)
{
    const od_range *range = &feed->source->request.range;
    OGRFeatureH feature = OGR_L_GetNextFeature(from->handle->layer);
    if (!feature || !range->reader ||
        (feed->input->shapefile.records ? OGR_F_GetFID(feature) : from->position) <= range->last)
        return feature;
    OGR_F_Destroy(feature);
    return NULL;
}

/* A real field that may stand for a longer whole number, or NULL. Behind a query or a VRT, only the fields
 * that could be of such numbers count: those with a width and no decimals, and those within a uint64. */
static const od_link *find_long_number(const od_feed *feed, OGRFeatureH feature, bool any_field)
{
    const od_links *links = &feed->input->links;
    for (const od_link *link = links->items; link < links->items + links->count; link++) {
        if (link->kind != OD_LINK_FIELD || link->own.type != OFTReal || link->own.subtype == OFSTFloat32)
            continue;
        double size = fabs(OGR_F_GetFieldAsDouble(feature, link->index));
        if (size >= (double)OD_EXACT_IN_DOUBLE && isfinite(size) &&
            (any_field || size <= 0x1p64 || (link->own.width && !link->own.precision)))
            return link;
    }
    return NULL;
}

/* Newer releases of GDAL clamp a whole number of a CSV file without a word. */
static const od_link *find_clamped(const od_links *links, OGRFeatureH feature)
{
    for (const od_link *link = links->items; link < links->items + links->count; link++) {
        int64_t value = link->kind == OD_LINK_FIELD && link->own.type == OFTInteger64
                            ? OGR_F_GetFieldAsInteger64(feature, link->index)
                            : 0;
        if (value == INT64_MAX || value == INT64_MIN)
            return link;
    }
    return NULL;
}

/* Under the lane's lock, right after GDAL has read the feature. */
static od_status correct(od_cursor *cursor, record *row, const od_gdal_errors *catcher, od_error *error)
{
    od_feed *feed = cursor->feed;
    layer_feed *shared = feed->shared;
    chunk *own = cursor->own;
    const od_links *links = &feed->input->links;
    const od_link *rounded = shared->from_dbase || shared->unverifiable
                                 ? find_long_number(feed, row->feature, shared->from_dbase)
                                 : NULL;
    if (rounded && shared->unverifiable)
        return od_cursor_blame(cursor, rounded,
                               od_fail(error, "GDAL may have rounded %.0f. " OD_READ_DIRECTLY,
                                       OGR_F_GetFieldAsDouble(row->feature, rounded->index)),
                               error);
    if (catcher->lost_value && !shared->from_sqlite && !shared->from_dbase &&
        !feed->source->request.as_gdal) {
        od_status status = od_fail(
            error,
            "GDAL cannot give one of its values as it is (%s). Correct it, or have its column read as text",
            catcher->message);
        /* After a warning that is given only once, the other bad rows would pass for good. */
        bool once = strstr(catcher->message, "emitted") || strstr(catcher->message, "suppressed");
        return once ? od_cursor_blame(cursor, NULL, status, error)
                    : od_cursor_reject(cursor, NULL, status, error);
    }
    const od_link *clamped = shared->from_csv && !feed->source->request.as_gdal &&
                                     GDAL_VERSION_NUM >= GDAL_COMPUTE_VERSION(3, 7, 0)
                                 ? find_clamped(links, row->feature)
                                 : NULL;
    if (clamped)
        return od_cursor_blame(cursor, clamped,
                               od_fail(error, "its value is at the limit of Integer64, where GDAL also puts "
                                              "one that would overflow. Have its column read as text"),
                               error);
    if (!shared->from_sqlite && !(shared->from_dbase && (rounded || catcher->lost_value)))
        return OGRDELTA_OK;
    if (!(row->corrected = od_arena_alloc(&own->arena, links->count, sizeof(od_value))))
        return od_no_memory(error);
    for (size_t i = 0; i < links->count; i++)
        if (links->items[i].kind == OD_LINK_FIELD)
            row->corrected[i] =
                od_field_get(row->feature, links->items[i].index, &links->items[i].own, &own->arena);
    return shared->from_sqlite
               ? od_sqlite_correct(feed, &shared->statement, row->corrected, &own->arena, error)
               : od_dbase_correct(feed->input, &shared->table, &own->probe, cursor->row.fid, row->corrected,
                                  &own->arena, error);
}

/* Under the lane's lock. */
static od_status fill_chunk(od_cursor *cursor, od_gdal_errors *catcher, od_error *error)
{
    od_feed *feed = cursor->feed;
    layer_feed *shared = feed->shared;
    chunk *own = cursor->own;
    lane *from = own->lane;
    own->first_order = (uint64_t)from->position;
    size_t most = atomic_load(&from->users) > 1 || shared->plain.read ? CHUNK_ROWS : LONE_CHUNK_ROWS;
    for (size_t bytes = 0; !from->done && own->count < most && bytes < CHUNK_BYTES;) {
        int64_t records = feed->input->expected;
        size_t plain = take_plain(feed, own);
        bytes += plain;
        if (plain)
            continue;
        if (!from->handle->dataset) {
            OD_TRY(od_input_open(feed->source, feed->input, from->handle, error));
            if (shared->lazy_ignored)
                ignore_lazy(feed, from->handle->layer);
        }
        catcher->lost_value = false;
        OGRFeatureH feature = !shared->ranged ? next_in_layer(feed, from)
                              : records > 0   ? next_in_ranges(shared, from, records)
                                              : next_in_lines(shared, from);
        from->done = !feature;
        if (!feature)
            break;
        from->position += !shared->ranged;
        record *row = &own->records[own->count++];
        *row = (record){.fid = OGR_F_GetFID(feature), .feature = feature};
        cursor->row = (od_raw_row){.fid = row->fid};
        if (!shared->lazy_ignored)
            OD_TRY(od_feature_check_geometry(cursor, feature, catcher, error));
        if (catcher->failed)
            break;
        size_t size = size_of(feature, feed);
        if (size > OD_MAX_ROW_BYTES)
            return od_cursor_refuse(cursor, OD_TOO_LARGE, error);
        bytes += size;
        OD_TRY(correct(cursor, row, catcher, error));
        row->fault = cursor->row.fault ? od_arena_text(&own->arena, cursor->row.fault) : NULL;
    }
    return od_arena_check(&own->arena, error);
}

static od_status take_chunk(od_cursor *cursor, od_error *error)
{
    od_feed *feed = cursor->feed;
    chunk *own = cursor->own;
    drop_features(own);
    od_gdal_errors catcher;
    od_gdal_errors_begin(&catcher, &feed->source->opener.warnings, feed->input->part->label);
    od_lock(&own->lane->lock);
    od_service *service = own->lane->done ? NULL : own->lane->handle->service;
    od_service_watch(service);
    od_status status = fill_chunk(cursor, &catcher, error);
    od_service_unwatch(service, own->lane->done);
    own->lane->done |= status != OGRDELTA_OK || catcher.failed;
    od_unlock(&own->lane->lock);
    if (status == OGRDELTA_OK && catcher.failed && feed->source->opener.policy.source.where)
        status = od_fail(error, "%s cannot be read whole, or source.where fails on it: %s", catcher.label,
                         catcher.message);
    return od_gdal_errors_end(&catcher, status, error);
}

/* Zeros in a Shapefile read as a record without a shape, or without values. */
static od_status check_record(od_cursor *cursor, OGRFeatureH feature, od_error *error)
{
    const od_feed *feed = cursor->feed;
    const od_shapefile *shapefile = &feed->input->shapefile;
    chunk *own = cursor->own;
    if (shapefile->paths[OD_SHP] && !OGR_F_GetGeometryRef(feature) &&
        !OGR_FD_IsGeometryIgnored(OGR_F_GetDefnRef(feature)))
        OD_TRY(od_shapefile_check_shape(shapefile, &own->probe, OGR_F_GetFID(feature), error));
    for (int i = 0, count = OGR_F_GetFieldCount(feature); i < count; i++)
        if (OGR_F_IsFieldSetAndNotNull(feature, i))
            return OGRDELTA_OK;
    return od_shapefile_check_values(shapefile, &own->probe, OGR_F_GetFID(feature), error);
}

static od_status next(od_cursor *cursor, od_error *error)
{
    const layer_feed *shared = cursor->feed->shared;
    chunk *own = cursor->own;
    if (own->next == own->count)
        OD_TRY(take_chunk(cursor, error));
    for (; own->next < own->count && !od_cursor_is_full(cursor); own->next++) {
        OGRFeatureH feature = own->records[own->next].feature;
        od_raw_row row = {.fid = own->records[own->next].fid,
                          .data = &own->records[own->next],
                          .fault = own->records[own->next].fault};
        row.order = shared->ranged ? (uint64_t)row.fid : own->first_order + own->next;
        if (feature && cursor->feed->input->shapefile.paths[OD_DBF])
            OD_TRY(check_record(cursor, feature, error));
        OD_TRY(od_cursor_add(cursor, row, error));
    }
    return OGRDELTA_OK;
}

static od_status read_values(od_cursor *cursor, const od_links *links, od_error *error)
{
    const od_feed *feed = cursor->feed;
    bool ignored = links != &feed->eager && ((const layer_feed *)feed->shared)->lazy_ignored;
    const record *row = cursor->row.data;
    /* The fields come in order among the part's links, after the FID if that is one. */
    int first_field = feed->input->links.count && feed->input->links.items->kind == OD_LINK_FID;
    for (const od_link *link = links->items; link < links->items + links->count; link++) {
        if (ignored)
            OD_TRY(od_cursor_ask(cursor, link, error));
        else if (row->plain && link->kind != OD_LINK_FID)
            cursor->values[link->column] = row->plain[link->column];
        else if (row->corrected && link->kind == OD_LINK_FIELD)
            cursor->values[link->column] = row->corrected[first_field + link->index];
        else
            OD_TRY(od_feature_read(cursor, row->feature, link, error));
    }
    return OGRDELTA_OK;
}

void od_feature_split(od_feed *feed, int64_t rows, od_buffer *ranges)
{
    const od_input *input = feed->input;
    const od_handle *handle = &input->handle;
    if (feed->source->opener.policy.source.where || handle->from_sql ||
        !(input->shapefile.records || od_handle_is(handle, "Parquet")) ||
        !OGR_L_TestCapability(handle->layer, OLCFastSetNextByIndex))
        return;
    for (int64_t row = 0; row < input->expected; row += rows)
        od_put(ranges, &(od_range){.reader = OD_BY_FEATURE, .first = row}, sizeof(od_range));
}

const od_row_reader od_feature_reader = {start, stop, sizeof(chunk), join,
                                         leave, next, read_values,   od_feature_split};

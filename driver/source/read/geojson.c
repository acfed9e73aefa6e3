/* Reads GeoJSON and GeoJSONSeq. Under the lock a cursor takes the next few features, and it makes their
 * values and geometries after unlocking. Of a file that has a sample it takes them as text, and parses that
 * after unlocking too. */
#include "source/read/geojson.h"

#include "base/ascii.h"
#include "base/number.h"
#include "source/read/guessed_types.h"
#include "source/read/json_cutter.h"
#include "source/read/row_filter.h"
#include "tabular/header.h"

const char *const od_path_to_features[] = {"features", NULL};

typedef struct json_feed {
    od_json_items *items; /* of the file, or of its sample */
    od_json_cutter cutter;
    const char *condition;
    od_properties properties;
    int id_field; /* the field named id, or -1 */
    bool id_field_is_fid;
    enum { ID_UNSEEN, ID_IS_FID, ID_IS_FIELD } id; /* what a feature's own id is. The first one decides */
    uint64_t taken;
    od_error failure;
} json_feed;

typedef struct json_cursor {
    od_json_piece piece;
    od_json_items *parser;
    od_buffer items;
    size_t at;
    uint64_t order;
    bool id_is_fid;
    od_row_filter filter;
} json_cursor;

typedef struct json_row {
    const od_item *feature;
    const od_item *cells[]; /* for each field */
} json_row;

/* The file's name, without a driver's prefix. */
static const char *file_of(const od_input *input)
{
    const char *name = input->part->name,
               *driver = GDALGetDriverShortName(GDALGetDatasetDriver(input->handle.dataset));
    return STARTS_WITH_CI(name, driver) && name[strlen(driver)] == ':' ? name + strlen(driver) + 1 : name;
}

bool od_geojson_is_plain(const od_policy *policy, const od_handle *handle)
{
    return (od_handle_is(handle, "GeoJSON") || od_handle_is(handle, "GeoJSONSeq")) && !handle->from_sql &&
           !od_open_option(policy, "OGR_SCHEMA") && !od_open_option(policy, "FOREIGN_MEMBERS") &&
           OGR_FD_GetFieldIndex(OGR_L_GetLayerDefn(handle->layer), "stac_version") < 0;
}

static bool as_integer(const od_item *item, int64_t *integer)
{
    od_value value;
    if (!item || item->kind != OD_ITEM_NUMBER || memchr(od_item_text(item).data, '.', item->text_size) ||
        !od_number_parse(od_item_text(item), &value) || value.tag != OD_INTEGER)
        return false;
    *integer = value.integer;
    return true;
}

static od_status fail_as_changed(const od_feed *feed, od_error *error)
{
    return od_fail(error, "%s changed while it was read; try again when it is complete",
                   feed->input->part->label);
}

static od_status read_items(json_feed *shared, od_buffer *items, od_error *error)
{
    OD_TRY(od_json_items_read(shared->items, items, error));
    OD_EACH_ITEM (feature, items) {
        const od_item *id = shared->id ? NULL : od_item_member(feature, "id");
        const od_item *properties = shared->id ? NULL : od_item_member(feature, "properties");
        int64_t fid;
        if (id || (properties && shared->id_field >= 0 && od_item_member(properties, "id")))
            shared->id = as_integer(id, &fid) && fid >= 0 ? ID_IS_FID : ID_IS_FIELD;
        shared->taken++;
    }
    return OGRDELTA_OK;
}

/* The first feature that has an id is in the sample. */
static od_status start_cutting(od_feed *feed, od_error *error)
{
    json_feed *shared = feed->shared;
    od_buffer items = {0};
    od_status status;
    do
        status = read_items(shared, &items, error);
    while (status == OGRDELTA_OK && items.size && !shared->id);
    od_buffer_free(&items);
    OD_TRY(status);
    return od_json_cutter_open(&shared->cutter, file_of(feed->input)) ? OGRDELTA_OK
                                                                      : fail_as_changed(feed, error);
}

static od_status start(od_feed *feed, od_error *error)
{
    const od_input *input = feed->input;
    const od_policy *policy = &feed->source->opener.policy;
    if (!od_geojson_is_plain(policy, &input->handle))
        return od_json_check(feed, file_of(input), error);
    OGRFeatureDefnH layout = OGR_L_GetLayerDefn(input->handle.layer);
    json_feed *shared = od_arena_alloc(&feed->arena, 1, sizeof *shared);
    if (!shared)
        return od_no_memory(error);
    *shared = (json_feed){.properties = od_properties_of(layout, policy, &feed->arena), .id_field = -1};
    for (int i = 0; i < OGR_FD_GetFieldCount(layout); i++)
        if (!strcmp(OGR_Fld_GetNameRef(OGR_FD_GetFieldDefn(layout, i)), "id"))
            shared->id_field = i;
    shared->id_field_is_fid = shared->id_field >= 0 && *OGR_L_GetFIDColumn(input->handle.layer);
    shared->condition = od_row_condition(feed);
    OD_TRY(od_arena_check(&feed->arena, error));
    const char *sample = input->sample.path;
    OD_TRY(od_json_items_open(sample ? sample : file_of(input), input->part->label, od_path_to_features,
                              &shared->items, error));
    if (!shared->items && sample)
        return fail_as_changed(feed, error);
    if (!shared->items && input->handle.has_bad_geometry)
        return od_fail(error, "%s has a malformed geometry; correct it", input->part->label);
    feed->shared = shared->items ? shared : NULL;
    return sample ? start_cutting(feed, error) : OGRDELTA_OK;
}

static void stop(od_feed *feed)
{
    json_feed *shared = feed->shared;
    od_json_items_close(shared->items);
    od_json_cutter_close(&shared->cutter);
}

static od_status join(od_cursor *cursor, od_error *error)
{
    const json_feed *shared = cursor->feed->shared;
    return od_row_filter_open(&((json_cursor *)cursor->own)->filter, cursor->feed, shared->condition, error);
}

static void leave(od_cursor *cursor)
{
    json_cursor *own = cursor->own;
    od_json_piece_free(&own->piece);
    od_json_items_close(own->parser);
    od_buffer_free(&own->items);
    od_row_filter_close(&own->filter);
}

/* Under the feed's lock. */
static od_status take_features(od_feed *feed, json_cursor *own, od_error *error)
{
    json_feed *shared = feed->shared;
    od_status status;
    od_gdal_errors catcher;
    od_gdal_errors_begin(&catcher, &feed->source->opener.warnings, feed->input->part->label);
    if (feed->input->sample.path) {
        bool cut = od_json_cutter_next(&shared->cutter, &own->piece);
        status = cut || catcher.failed ? OGRDELTA_OK : fail_as_changed(feed, error);
        own->order = own->piece.first;
    } else {
        own->order = shared->taken;
        status = read_items(shared, &own->items, error);
    }
    own->id_is_fid = shared->id == ID_IS_FID;
    return od_gdal_errors_end(&catcher, status, error);
}

static od_status take_items(od_feed *feed, json_cursor *own, od_error *error)
{
    json_feed *shared = feed->shared;
    own->at = own->items.size = 0;
    od_lock(&feed->lock);
    if (shared->failure.status == OGRDELTA_OK)
        take_features(feed, own, &shared->failure);
    od_status status = shared->failure.status;
    od_unlock(&feed->lock);
    if (status != OGRDELTA_OK)
        return od_fail_as(error, status, "%s", shared->failure.message);
    bool tidied;
    for (size_t i = 0; i < OD_ITEM_COUNT(&own->piece.features, od_span); i++)
        if (!od_json_items_parse(&own->parser, OD_ITEMS(&own->piece.features, od_span)[i], &own->items,
                                 &tidied))
            return own->items.failed ? od_no_memory(error) : fail_as_changed(feed, error);
    return OGRDELTA_OK;
}

/* A feature that has no `properties` at all may have them as its own members. */
static void find_own_members(const od_properties *names, json_row *row, od_arena *arena)
{
    OD_EACH_CHILD (member, row->feature)
        if (od_equal_any_case(od_item_name(member), "properties"))
            return;
    od_properties_find(names, row->feature, row->cells, arena);
    const od_item *type = od_item_member(row->feature, "type");
    for (size_t i = 0; i < names->count; i++)
        row->cells[i] = row->cells[i] == type ? NULL : row->cells[i];
}

static od_status find_cells(const od_properties *names, json_row *row, od_arena *arena, od_error *error)
{
    const od_item *properties = od_item_member(row->feature, "properties");
    bool odd =
        properties && properties->kind != OD_ITEM_OBJECT && (properties->count || properties->text_size);
    if (row->feature->kind != OD_ITEM_OBJECT || odd)
        return od_fail(error, "a feature and its properties must be JSON objects; mend it");
    if (!properties)
        find_own_members(names, row, arena);
    const char *stranger = od_properties_find(names, properties, row->cells, arena);
    if (stranger)
        return od_fail(error, "GDAL has no column for its property %s; see that its type is Feature",
                       stranger);
    return OGRDELTA_OK;
}

static od_status add_feature(od_cursor *cursor, const od_item *feature, uint64_t order, od_error *error)
{
    const json_feed *shared = cursor->feed->shared;
    json_cursor *own = cursor->own;
    json_row *row =
        od_arena_alloc(cursor->arena, 1, sizeof *row + shared->properties.count * sizeof(od_item *));
    if (!row)
        return od_no_memory(error);
    row->feature = feature;
    cursor->row = (od_raw_row){.fid = (int64_t)order, .order = order, .data = row};
    OD_TRY(od_cursor_blame(cursor, NULL, find_cells(&shared->properties, row, cursor->arena, error), error));
    const od_item *id = od_item_member(feature, "id");
    if (shared->id_field >= 0 && !own->id_is_fid && !row->cells[shared->id_field])
        row->cells[shared->id_field] = id;
    if (own->id_is_fid || shared->id_field_is_fid)
        as_integer(own->id_is_fid ? id : row->cells[shared->id_field], &cursor->row.fid);
    return od_row_filter_add(&own->filter, cursor, cursor->row, error);
}

static od_status next(od_cursor *cursor, od_error *error)
{
    json_cursor *own = cursor->own;
    while (!od_cursor_is_full(cursor) && !(own->at == own->items.size && cursor->added)) {
        if (!cursor->added)
            od_arena_reset(cursor->arena);
        if (own->at == own->items.size) {
            OD_TRY(take_items(cursor->feed, own, error));
            if (!own->items.size)
                break;
        }
        const od_item *feature = (const void *)(own->items.data + own->at);
        own->at += feature->size;
        own->order++;
        if (feature->kind != OD_ITEM_NULL)
            OD_TRY(add_feature(cursor, feature, own->order - 1, error));
    }
    return OGRDELTA_OK;
}

static od_status read_value(od_cursor *cursor, const od_link *link, od_value *value, od_error *error)
{
    const json_row *row = cursor->row.data;
    const od_source *source = cursor->source;
    if (link->kind == OD_LINK_GEOMETRY)
        return od_geojson_geometry(row->feature, !(source->opener.policy.geometry.ignore & OD_IGNORE_M),
                                   cursor->arena, value, error);
    if (link->kind == OD_LINK_FIELD) {
        *value =
            od_property_value(row->cells[link->index], &link->own, od_link_type(source, link), cursor->arena);
        return OGRDELTA_OK;
    }
    const od_item *id =
        ((const json_cursor *)cursor->own)->id_is_fid ? od_item_member(row->feature, "id") : NULL;
    *value =
        id ? od_property_value(id, &link->own, OD_TYPE_UNSET, cursor->arena) : od_integer(cursor->row.fid);
    return OGRDELTA_OK;
}

static od_status read_values(od_cursor *cursor, const od_links *links, od_error *error)
{
    for (const od_link *link = links->items; link < links->items + links->count; link++)
        OD_TRY(od_cursor_reject(cursor, link, read_value(cursor, link, &cursor->values[link->column], error),
                                error));
    return OGRDELTA_OK;
}

const od_row_reader od_geojson_reader = {start, stop, sizeof(json_cursor), join,
                                         leave, next, read_values,         NULL};

/* Reads a GML file that has no schema. GDAL then guesses each column's type from its values, and makes 7 of
 * 007. The columns keep those types, but the values come from a second handle on which every column is text.
 */
#include "base/number.h"
#include "base/record.h"
#include "source/read/guessed_types.h"
#include "source/read/row_filter.h"
#include "tabular/config_option.h"

typedef struct gml_feed {
    od_handle as_text;
    const char *condition;
    uint64_t taken;
} gml_feed;

typedef struct gml_cursor {
    OGRFeatureH features[OD_BATCH_ROWS];
    size_t count;
    od_row_filter filter;
} gml_cursor;

/* How many fields are not text. */
static int typed_fields(OGRLayerH layer)
{
    OGRFeatureDefnH layout = OGR_L_GetLayerDefn(layer);
    int count = 0;
    for (int i = 0; i < OGR_FD_GetFieldCount(layout); i++) {
        OGRFieldType type = OGR_Fld_GetType(OGR_FD_GetFieldDefn(layout, i));
        count += type != OFTString && type != OFTStringList;
    }
    return count;
}

/* Also where the store has numbers: one code among them, and newer GDALs guess text. */
static bool may_hide_codes(const od_feed *feed)
{
    const od_links *links = &feed->input->links;
    for (size_t i = 0; i < links->count; i++)
        if (od_link_type(feed->source, &links->items[i]) == OD_TYPE_NUMBER)
            return true;
    return typed_fields(feed->input->handle.layer) > 0;
}

static od_status start(od_feed *feed, od_error *error)
{
    const od_handle *handle = &feed->input->handle;
    if (!od_handle_is(handle, "GML") || handle->from_sql || !may_hide_codes(feed))
        return OGRDELTA_OK;
    gml_feed *shared = od_arena_alloc(&feed->arena, 1, sizeof *shared);
    if (!shared)
        return od_no_memory(error);
    shared->condition = od_row_condition(feed);
    OD_TRY(od_arena_check(&feed->arena, error));
    od_config_option types = od_config_option_push("GML_FIELDTYPES", "ALWAYS_STRING");
    od_status status = od_handle_open(&feed->source->opener, feed->input->part, &shared->as_text, error);
    od_config_option_pop(types);
    /* Types that come from a schema stay. */
    if (status == OGRDELTA_OK && !typed_fields(shared->as_text.layer) &&
        OGR_FD_GetFieldCount(OGR_L_GetLayerDefn(shared->as_text.layer)) ==
            OGR_FD_GetFieldCount(OGR_L_GetLayerDefn(handle->layer)))
        feed->shared = shared;
    else
        od_handle_close(&shared->as_text);
    return status;
}

static void stop(od_feed *feed)
{
    od_handle_close(&((gml_feed *)feed->shared)->as_text);
}

static od_status join(od_cursor *cursor, od_error *error)
{
    const gml_feed *shared = cursor->feed->shared;
    return od_row_filter_open(&((gml_cursor *)cursor->own)->filter, cursor->feed, shared->condition, error);
}

static void drop_features(gml_cursor *own)
{
    while (own->count)
        OGR_F_Destroy(own->features[--own->count]);
}

static void leave(od_cursor *cursor)
{
    drop_features(cursor->own);
    od_row_filter_close(&((gml_cursor *)cursor->own)->filter);
}

static od_status next(od_cursor *cursor, od_error *error)
{
    od_feed *feed = cursor->feed;
    gml_feed *shared = feed->shared;
    gml_cursor *own = cursor->own;
    drop_features(own);
    while (own->count < OD_BATCH_ROWS && !od_cursor_is_full(cursor)) {
        if (!cursor->added) {
            drop_features(own);
            od_arena_reset(cursor->arena);
        }
        od_gdal_errors catcher;
        od_gdal_errors_begin(&catcher, &feed->source->opener.warnings, feed->input->part->label);
        od_lock(&feed->lock);
        OGRFeatureH feature = own->features[own->count++] = OGR_L_GetNextFeature(shared->as_text.layer);
        cursor->row =
            (od_raw_row){feature ? OGR_F_GetFID(feature) : 0, shared->taken++, feature, false, NULL};
        od_unlock(&feed->lock);
        od_status status =
            feature ? od_feature_check_geometry(cursor, feature, &catcher, error) : OGRDELTA_OK;
        OD_TRY(od_gdal_errors_end(&catcher, status, error));
        if (!feature)
            break;
        OD_TRY(od_row_filter_add(&own->filter, cursor, cursor->row, error));
    }
    return OGRDELTA_OK;
}

static od_value value_of(const od_column *column, od_type type, const char *cell)
{
    od_span text = od_span_of(cell);
    od_value value = {.tag = OD_NULL};
    if (!od_trim(text).size)
        return value;
    if (column->subtype == OFSTBoolean && (!strcmp(cell, "true") || !strcmp(cell, "false")))
        return od_integer(*cell == 't');
    bool number = type != OD_TYPE_TEXT && !od_is_code(cell) && od_number_parse_exact(text, &value);
    return number ? value : od_guessed_text(column, type, text);
}

static od_status read_values(od_cursor *cursor, const od_links *links, od_error *error)
{
    OGRFeatureH feature = (OGRFeatureH)cursor->row.data;
    for (const od_link *link = links->items; link < links->items + links->count; link++) {
        od_value *value = &cursor->values[link->column];
        od_type type = od_link_type(cursor->source, link);
        if (link->kind != OD_LINK_FIELD || link->own.type == OFTString || link->own.type == OFTStringList ||
            !OGR_F_IsFieldSetAndNotNull(feature, link->index)) {
            OD_TRY(od_feature_read(cursor, feature, link, error));
            value->loose = value->tag == OD_TEXT && type == OD_TYPE_NUMBER &&
                           od_is_code((const char *)value->bytes.data);
        } else if (!od_is_list_type(link->own.type)) {
            *value = value_of(&link->own, type, OGR_F_GetFieldAsString(feature, link->index));
        } else {
            od_buffer items = {0};
            for (char **item = OGR_F_GetFieldAsStringList(feature, link->index); item && *item; item++) {
                *value = value_of(&link->own, type, *item);
                od_record_put(&items, value);
            }
            *value = od_bytes(OD_LIST, od_arena_take(cursor->arena, &items));
        }
    }
    return OGRDELTA_OK;
}

const od_row_reader od_gml_reader = {start, stop, sizeof(gml_cursor), join, leave, next, read_values, NULL};

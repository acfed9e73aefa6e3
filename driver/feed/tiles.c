/* The web map tiles that a delta's old and new shapes touch. */
#include <cpl_string.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/number.h"
#include "base/progress.h"
#include "feed/changes.h"
#include "feed/mercator.h"

enum { DEFAULT_LIMIT = 10000000, WIDEST_BUFFER = 8 };

/* The pieces of an arc then stay within a millionth of its radius. */
static const double ARC_DEGREES = 0.15;

typedef struct map_of_crs {
    const char *crs;
    od_mercator *mercator;
} map_of_crs;

typedef struct lister {
    int lowest, highest; /* zooms */
    od_tile_set set;
    od_buffer maps, points, line;
    GDALProgressFunc progress;
    void *progress_data;
    ogrdelta_line_func emit;
    void *data;
} lister;

static bool read_within(od_span text, double least, double most, bool whole, double *number)
{
    od_value value;
    if (!od_number_parse(text, &value) || (whole && value.tag != OD_INTEGER))
        return false;
    *number = od_number_of(&value);
    return *number >= least && *number <= most;
}

static od_status take_option(lister *state, const char *option, od_error *error)
{
    double number = 0, highest = 0;
    const char *value = strchr(option, '=') ? strchr(option, '=') + 1 : "", *dash = strchr(value, '-');
    if (STARTS_WITH_CI(option, "ZOOM=")) {
        if (!read_within((od_span){(const uint8_t *)value, strcspn(value, "-")}, 0, OD_HIGHEST_ZOOM, true,
                         &number) ||
            !read_within(od_span_of(dash ? dash + 1 : value), number, OD_HIGHEST_ZOOM, true, &highest))
            return od_fail_as(error, OGRDELTA_USAGE,
                              "%s: ZOOM must be a level from 0 to %d, or a range such as 10-16", option,
                              OD_HIGHEST_ZOOM);
        state->lowest = (int)number;
        state->highest = (int)highest;
    } else if (STARTS_WITH_CI(option, "BUFFER=")) {
        if (!read_within(od_span_of(value), 0, WIDEST_BUFFER, false, &state->set.buffer))
            return od_fail_as(error, OGRDELTA_USAGE,
                              "%s: BUFFER must be a share of a tile from 0 to %d, such as 0.1", option,
                              WIDEST_BUFFER);
    } else if (STARTS_WITH_CI(option, "LIMIT=")) {
        if (!read_within(od_span_of(value), 1, 1e15, true, &number))
            return od_fail_as(error, OGRDELTA_USAGE, "%s: LIMIT must be a number of tiles, from 1", option);
        state->set.limit = (uint64_t)number;
    } else {
        return od_fail_as(error, OGRDELTA_USAGE, "tiles take ZOOM, BUFFER and LIMIT, but not %s", option);
    }
    return OGRDELTA_OK;
}

static od_status find_map(lister *state, const char *crs, od_mercator **mercator, od_error *error)
{
    if (!crs)
        return od_fail(error, "it has no CRS, so it lies on no web map; set source.crs");
    for (size_t i = 0; i < OD_ITEM_COUNT(&state->maps, map_of_crs); i++) {
        *mercator = OD_ITEMS(&state->maps, map_of_crs)[i].mercator;
        if (OD_ITEMS(&state->maps, map_of_crs)[i].crs == crs)
            return OGRDELTA_OK;
    }
    if (!od_buffer_reserve(&state->maps, sizeof(map_of_crs)))
        return od_no_memory(error);
    od_status status = od_mercator_new(crs, state->highest, mercator, error);
    od_put(&state->maps, &(map_of_crs){crs, *mercator}, sizeof(map_of_crs));
    return status;
}

static od_status draw(lister *state, od_mercator *mercator, OGRGeometryH shape, od_error *error)
{
    OGRwkbGeometryType type = wkbFlatten(OGR_G_GetGeometryType(shape));
    bool is_path = type == wkbPoint || type == wkbLineString,
         is_polygon = type == wkbPolygon || type == wkbTriangle;
    state->points.size = 0;
    if (is_path)
        OD_TRY(od_mercator_trace(mercator, shape, false, &state->points, error));
    for (int i = 0; i < OGR_G_GetGeometryCount(shape) && !state->set.is_full; i++) {
        OGRGeometryH part = OGR_G_GetGeometryRef(shape, i);
        OD_TRY(is_polygon ? od_mercator_trace(mercator, part, true, &state->points, error)
                          : draw(state, mercator, part, error));
    }
    /* The highest zoom comes first, since it is the one that may pass the limit. */
    for (int zoom = state->highest; (is_path || is_polygon) && zoom >= state->lowest; zoom--)
        OD_TRY(od_tile_set_draw(&state->set, zoom, OD_ITEMS(&state->points, od_map_point),
                                OD_ITEM_COUNT(&state->points, od_map_point), is_polygon, error));
    return OGRDELTA_OK;
}

static od_status draw_side(lister *state, const od_feed_change *change, const od_side *side, od_error *error)
{
    if (!side->version.record.size)
        return od_fail_as(error, OGRDELTA_USAGE,
                          "the store lacks its old shape, as under \"keep: hashes\" or after pruning; tiles "
                          "need \"keep: features\"");
    const od_schema *schema = od_feed_schema(change, side);
    for (size_t i = 0; i < schema->count; i++) {
        od_mercator *mercator = NULL;
        OGRGeometryH shape = NULL;
        if (side->values[i].tag != OD_GEOMETRY)
            continue;
        OD_TRY(find_map(state, od_feed_crs(change, side, i), &mercator, error));
        OD_TRY(od_feed_geometry(side->values[i].bytes, ARC_DEGREES, &shape, NULL, error));
        od_status status = draw(state, mercator, shape, error);
        OGR_G_DestroyGeometry(shape);
        OD_TRY(status);
    }
    return OGRDELTA_OK;
}

static od_status check_limit(const lister *state, od_error *error)
{
    if (!state->set.is_full)
        return OGRDELTA_OK;
    return od_fail(
        error,
        "the changes touch more than %s tiles up to zoom %d. Each zoom has about four times the tiles of "
        "the one before: lower -zoom, raise -limit, or redraw the whole map",
        od_grouped(state->set.limit).text, state->highest);
}

static od_status draw_change(void *context, const od_feed_change *change, od_error *error)
{
    lister *state = context;
    od_error cause;
    OD_TRY(od_progress(state->progress, state->progress_data,
                       (double)change->row / (double)change->reader->table->count, error));
    if ((change->before && draw_side(state, change, change->before, &cause) != OGRDELTA_OK) ||
        (change->after && draw_side(state, change, change->after, &cause) != OGRDELTA_OK))
        return od_fail_as(error, cause.status, "the tiles of the feature %s of %s cannot be listed: %s",
                          od_key_show(change->reader->change.now.version.key).text,
                          change->reader->table->of.name, cause.message);
    return check_limit(state, error);
}

/* A dataset may have tables beside its layers on the map. */
static od_status draw_layers(lister *state, ogrdelta_delta *delta, od_error *error)
{
    const ogrdelta_table *table = NULL;
    bool has_rows = false, has_shapes = false;
    for (int layer = 0;; layer++) {
        OD_TRY(od_feed_table(delta, layer, &table, error));
        if (!table)
            break;
        has_rows |= table->count > 0;
        has_shapes |= od_schema_geometry_count(&table->schema) > 0;
        if (od_schema_geometry_count(&table->schema))
            OD_TRY(od_feed_walk(table, draw_change, state, error));
    }
    return has_rows && !has_shapes
               ? od_fail_as(error, OGRDELTA_USAGE, "%s has no geometry, so it is on no tile",
                            ogrdelta_item(delta, "LAYER"))
               : OGRDELTA_OK;
}

static od_status print_tile(void *context, int zoom, uint32_t x, uint32_t y, od_error *error)
{
    lister *state = context;
    od_buffer_printf(&state->line, "%d/%" PRIu32 "/%" PRIu32, zoom, x, y);
    return od_feed_emit(state->emit, state->data, &state->line, error);
}

ogrdelta_status ogrdelta_tiles(ogrdelta_delta *delta, const char *const *options, GDALProgressFunc progress,
                               void *progress_data, ogrdelta_line_func emit, void *data,
                               ogrdelta_error *error)
{
    od_status status;
    lister state = {.highest = -1,
                    .set.limit = DEFAULT_LIMIT,
                    .progress = progress,
                    .progress_data = progress_data,
                    .emit = emit,
                    .data = data};
    for (; options && *options; options++)
        OD_TRY(take_option(&state, *options, error));
    if (state.highest < 0)
        return od_fail_as(error, OGRDELTA_USAGE, "tiles need a zoom, as in -zoom 10-16");
    OD_GOTO(draw_layers(&state, delta, error));
    od_tile_set_merge(&state.set);
    OD_GOTO(check_limit(&state, error));
    status = od_tile_set_each(&state.set, print_tile, &state, error);
cleanup:
    for (size_t i = 0; i < OD_ITEM_COUNT(&state.maps, map_of_crs); i++)
        od_mercator_free(OD_ITEMS(&state.maps, map_of_crs)[i].mercator);
    od_tile_set_free(&state.set);
    od_buffer_free(&state.maps);
    od_buffer_free(&state.points);
    od_buffer_free(&state.line);
    return status;
}

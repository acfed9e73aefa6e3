/* Hands parts to cursors. Each takes the next part that nobody has; when there is none, it helps with one
 * that still has rows. */
#include <stdlib.h>

#include "source/internal.h"
#include "source/locate/download.h"

enum { PARTS_KEPT_OPEN = 8, PROGRESS_STEPS = 1 << 16 };

/* In the order of OD_BY_GEOPACKAGE and the others. The last reads anything. */
static const od_row_reader *const readers[] = {&od_geopackage_reader, &od_flatgeobuf_reader, &od_arrow_reader,
                                               &od_postgres_reader,   &od_geojson_reader,    &od_gml_reader,
                                               &od_feature_reader};

bool od_input_is_kept(const od_source *source, const od_input *input)
{
    return input - source->inputs < PARTS_KEPT_OPEN;
}

static uint64_t steps_for(const od_input *input, int64_t rows)
{
    if (input->expected <= 0)
        return 0;
    return rows >= input->expected ? PROGRESS_STEPS
                                   : (uint64_t)((double)rows / (double)input->expected * PROGRESS_STEPS);
}

void od_feed_count(od_feed *feed, int64_t rows)
{
    int64_t before = atomic_fetch_add(&feed->input->rows, rows);
    atomic_fetch_add(&feed->source->progress,
                     steps_for(feed->input, before + rows) - steps_for(feed->input, before));
}

double od_source_progress(od_source *source)
{
    size_t parts = source->request.part_count;
    return parts ? (double)atomic_load(&source->progress) / PROGRESS_STEPS / (double)parts : 0;
}

static bool is_spelt(const od_pass *pass, const od_link *link)
{
    od_type type = pass->types ? pass->types[link->column] : OD_TYPE_UNSET;
    return link->kind == OD_LINK_FIELD && (link->own.type == OFTString || link->declared) &&
           (type == OD_TYPE_NUMBER || type == OD_TYPE_DATETIME || type == OD_TYPE_BOOLEAN);
}

static od_status sort_links(od_feed *feed, od_error *error)
{
    const od_source *source = feed->source;
    const od_input *input = feed->input;
    size_t count = input->links.count;
    od_link *room = od_arena_alloc(&feed->arena, 4 * count, sizeof *room);
    if (!room)
        return od_no_memory(error);
    feed->eager.items = room;
    feed->lazy.items = room + count;
    feed->eager_fixes.items = room + 2 * count;
    feed->lazy_fixes.items = room + 3 * count;
    bool any_spelt = false;
    for (size_t i = 0; i < input->links.count; i++) {
        od_link link = input->links.items[i];
        bool eager = !source->pass.eager || source->pass.eager[link.column];
        od_links *list = eager ? &feed->eager : &feed->lazy,
                 *fixes = eager ? &feed->eager_fixes : &feed->lazy_fixes;
        link.declared =
            od_policy_rule(source->request.policy, source->schema.columns[link.column].name, false).type !=
            OD_TYPE_UNSET;
        link.spelt = is_spelt(&source->pass, &link);
        any_spelt |= link.spelt;
        list->items[list->count++] = link;
        if (link.spelt || link.declared || link.pipeline ||
            (input->empty_is_null && link.own.type == OFTString))
            fixes->items[fixes->count++] = link;
    }
    if (!any_spelt)
        return OGRDELTA_OK;
    char separator = '\0';
    if (input->handle.table)
        separator = od_table_file_separator(input->handle.table);
    OD_TRY(od_speller_new(&source->opener.policy.source.dialect, separator, source->pass.types,
                          source->schema.count, od_feature_walk_column, feed, &feed->speller, error));
    for (size_t i = 0; i < source->schema.count; i++)
        od_speller_recall(feed->speller, i, source->schema.columns[i].name);
    return OGRDELTA_OK;
}

static od_status start(od_feed *feed, od_error *error)
{
    od_input *input = feed->input;
    if (!input->handle.dataset)
        OD_TRY(od_input_open(feed->source, input, &input->handle, error));
    OD_TRY(sort_links(feed, error));
    unsigned wanted = feed->source->request.range.reader;
    size_t first = wanted ? wanted - 1 : feed->source->request.as_gdal ? OD_COUNT(readers) - 1 : 0;
    for (size_t i = first; i < OD_COUNT(readers) && !feed->shared && (!wanted || i == first); i++) {
        feed->reader = readers[i];
        feed->selects = false;
        od_gdal_errors catcher;
        od_gdal_errors_begin(&catcher, &feed->source->opener.warnings, input->part->label);
        od_service_watch(input->handle.service);
        od_status status = feed->reader->start(feed, error);
        od_service_unwatch(input->handle.service, false);
        OD_TRY(od_gdal_errors_end(&catcher, status, error));
    }
    if (!feed->shared)
        return od_fail(error, "%s changed after it was split into ranges; try again when it is complete",
                       input->part->label);
    return OGRDELTA_OK;
}

static void finish(od_feed *feed)
{
    od_input *input = feed->input;
    if (feed->shared && feed->reader->stop)
        feed->reader->stop(feed);
    if (!od_input_is_kept(feed->source, input))
        od_handle_close(&input->handle);
    atomic_fetch_add(&feed->source->progress, PROGRESS_STEPS - steps_for(input, atomic_load(&input->rows)));
    od_speller_remember(feed->speller);
    od_speller_free(feed->speller);
    od_buffer_free(&feed->selected);
    od_arena_free(&feed->arena);
    free(feed);
}

static od_status find_cuts(od_source *source, od_input *input, int64_t rows, od_buffer *ranges,
                           od_error *error)
{
    od_feed *feed = calloc(1, sizeof *feed);
    if (!feed)
        return od_no_memory(error);
    *feed = (od_feed){.source = source, .input = input};
    feed->lock = OD_NEW_MUTEX;
    source->pass = (od_pass){0};
    od_gdal_errors catcher;
    od_gdal_errors_begin(&catcher, NULL, input->part->label);
    od_status status = start(feed, error);
    if (status == OGRDELTA_OK && feed->reader->split)
        feed->reader->split(feed, rows, ranges);
    finish(feed);
    return od_gdal_errors_end(&catcher, status, error);
}

od_status od_source_split(od_source *source, size_t part, int64_t rows, od_buffer *ranges, od_error *error)
{
    size_t first = OD_ITEM_COUNT(ranges, od_range);
    od_input *input = &source->inputs[part];
    /* Only GDAL keeps a count in a GeoPackage. */
    bool large = input->expected / 2 >= rows || (input->expected < 0 && input->is_geopackage);
    /* Each process would fetch a copy of its own, and they could be of different versions. */
    if (large && !od_name_is_on_server(source->request.parts[part].name, &source->arena))
        OD_TRY(find_cuts(source, input, rows, ranges, error));
    size_t end = OD_ITEM_COUNT(ranges, od_range);
    od_range *items = OD_ITEMS(ranges, od_range);
    for (size_t i = first; i < end; i++)
        items[i].last = i + 1 < end ? items[i + 1].first - 1 : INT64_MAX;
    if (end == first)
        od_put(ranges, &(od_range){0}, sizeof(od_range));
    return od_buffer_check(ranges, error);
}

/* Under the source's lock. */
static od_status claim(od_source *source, od_feed **feed, od_error *error)
{
    if (source->unclaimed < source->request.part_count) {
        if (!(*feed = calloc(1, sizeof **feed)))
            return od_no_memory(error);
        **feed = (od_feed){.source = source, .input = &source->inputs[source->unclaimed++], .users = 1};
        (*feed)->lock = OD_NEW_MUTEX;
        (*feed)->input->feed = *feed;
        return OGRDELTA_OK;
    }
    for (; source->first_busy < source->request.part_count; source->first_busy++) {
        od_input *input = &source->inputs[source->first_busy];
        if (input->feed && !input->exhausted) {
            *feed = input->feed;
            input->feed->users++;
            break;
        }
    }
    return OGRDELTA_OK;
}

od_status od_feed_join(od_cursor *cursor, od_error *error)
{
    od_source *source = cursor->source;
    od_lock(&source->lock);
    od_status status = claim(source, &cursor->feed, error);
    od_unlock(&source->lock);
    od_feed *feed = cursor->feed;
    if (!feed)
        return status;

    od_lock(&feed->lock);
    if (!feed->started)
        feed->failure.status = start(feed, &feed->failure);
    feed->started = true;
    od_unlock(&feed->lock);
    status = feed->failure.status;
    if (status != OGRDELTA_OK)
        od_error_set(error, status, "%s", feed->failure.message);
    else if (!(cursor->own = calloc(1, feed->reader->own_size + 1)))
        status = od_no_memory(error);
    else if (feed->reader->join)
        status = feed->reader->join(cursor, error);
    if (status != OGRDELTA_OK)
        od_feed_leave(cursor, false);
    return status;
}

void od_feed_leave(od_cursor *cursor, bool at_end)
{
    od_source *source = cursor->source;
    od_feed *feed = cursor->feed;
    if (cursor->own && feed->reader->leave)
        feed->reader->leave(cursor);
    for (size_t i = 0; i < OD_COUNT(cursor->fallbacks); i++) {
        OGR_F_Destroy(cursor->fallbacks[i].feature);
        od_handle_close(&cursor->fallbacks[i].handle);
        cursor->fallbacks[i] = (od_fallback){0};
    }
    free(cursor->own);
    cursor->own = NULL;
    cursor->feed = NULL;

    od_lock(&source->lock);
    source->cut_short |= !at_end;
    feed->input->exhausted |= at_end;
    bool last = --feed->users == 0;
    if (last)
        feed->input->feed = NULL;
    od_unlock(&source->lock);
    if (last)
        finish(feed);
}

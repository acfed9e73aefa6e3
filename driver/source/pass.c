/* Hands parts to cursors. Each takes the next part that nobody has; when there is none, it helps with one
 * that still has rows. */
#include <stdlib.h>

#include "source/internal.h"

enum { PARTS_KEPT_OPEN = 8, PROGRESS_STEPS = 1 << 16 };

enum { FAST_METHODS = 3 };

/* In the order of OD_BY_GEOPACKAGE and the others. The last reads anything. */
static const od_method *const methods[FAST_METHODS + 1] = {&od_geopackage_method, &od_flatgeobuf_method,
                                                           &od_arrow_method, &od_feature_method};

bool od_input_is_kept(const od_source *source, const od_input *input)
{
    return input - source->inputs < PARTS_KEPT_OPEN;
}

bool od_source_is_quick(const od_source *source)
{
    const od_source_policy *policy = &source->opener.policy.source;
    const od_input *first = source->inputs;
    return source->fast && !policy->where && !policy->sql && source->request.part_count &&
           first->handle.dataset &&
           (first->is_geopackage || od_handle_is(&first->handle, "FlatGeobuf") || first->shapefile.records);
}

static uint64_t steps_for(const od_input *input, int64_t rows)
{
    if (input->expected <= 0)
        return 0;
    return rows >= input->expected ? PROGRESS_STEPS
                                   : (uint64_t)((double)rows / (double)input->expected * PROGRESS_STEPS);
}

void od_scan_count(od_scan *scan, int64_t rows)
{
    int64_t before = atomic_fetch_add(&scan->input->rows, rows);
    atomic_fetch_add(&scan->source->progress,
                     steps_for(scan->input, before + rows) - steps_for(scan->input, before));
}

double od_source_progress(od_source *source)
{
    size_t parts = source->request.part_count;
    return parts ? (double)atomic_load(&source->progress) / PROGRESS_STEPS / (double)parts : 0;
}

static bool is_spelt(const od_pass *pass, const od_link *link)
{
    od_type type = pass->types ? pass->types[link->column] : OD_TYPE_UNSET;
    return link->kind == OD_LINK_FIELD && link->own.type == OFTString &&
           (type == OD_TYPE_NUMBER || type == OD_TYPE_DATETIME || type == OD_TYPE_BOOLEAN);
}

static od_status sort_links(od_scan *scan, od_error *error)
{
    const od_source *source = scan->source;
    const od_input *input = scan->input;
    size_t count = input->links.count;
    od_link *room = od_arena_alloc(&scan->arena, 4 * count, sizeof *room);
    if (!room)
        return od_no_memory(error);
    scan->eager.items = room;
    scan->lazy.items = room + count;
    scan->eager_fixes.items = room + 2 * count;
    scan->lazy_fixes.items = room + 3 * count;
    bool any_spelt = false;
    for (size_t i = 0; i < input->links.count; i++) {
        od_link link = input->links.items[i];
        bool eager = !source->pass.eager || source->pass.eager[link.column];
        od_links *list = eager ? &scan->eager : &scan->lazy,
                 *fixes = eager ? &scan->eager_fixes : &scan->lazy_fixes;
        link.spelt = is_spelt(&source->pass, &link);
        any_spelt |= link.spelt;
        list->items[list->count++] = link;
        if (link.spelt || link.pipeline || (input->empty_is_null && link.own.type == OFTString))
            fixes->items[fixes->count++] = link;
    }
    if (!any_spelt)
        return OGRDELTA_OK;
    char separator = '\0';
    if (input->handle.table)
        separator = od_table_file_separator(input->handle.table);
    return od_speller_new(&source->request.policy->source.dialect, separator, source->pass.types,
                          source->schema.count, od_feature_walk_column, scan, &scan->speller, error);
}

static od_status start(od_scan *scan, od_error *error)
{
    od_input *input = scan->input;
    if (!input->handle.dataset)
        OD_TRY(od_input_open(scan->source, input, &input->handle, error));
    OD_TRY(sort_links(scan, error));
    unsigned wanted = scan->source->request.range.method;
    size_t first = wanted ? wanted - 1 : scan->source->fast ? 0 : FAST_METHODS;
    for (size_t i = first; i <= FAST_METHODS && !scan->shared && (!wanted || i == first); i++) {
        scan->method = methods[i];
        od_gdal_errors catcher;
        od_gdal_errors_begin(&catcher, &scan->source->opener.warnings, input->part->label);
        OD_TRY(od_gdal_errors_end(&catcher, scan->method->start(scan, error), error));
    }
    if (!scan->shared)
        return od_fail(error, "%s changed after it was split into ranges; try again when it is complete",
                       input->part->label);
    return OGRDELTA_OK;
}

static void finish(od_scan *scan)
{
    od_input *input = scan->input;
    if (scan->shared)
        scan->method->stop(scan);
    if (!od_input_is_kept(scan->source, input))
        od_handle_close(&input->handle);
    atomic_fetch_add(&scan->source->progress, PROGRESS_STEPS - steps_for(input, atomic_load(&input->rows)));
    od_speller_free(scan->speller);
    od_arena_free(&scan->arena);
    free(scan);
}

static od_status find_cuts(od_source *source, od_input *input, int64_t rows, od_buffer *ranges,
                           od_error *error)
{
    od_scan *scan = calloc(1, sizeof *scan);
    if (!scan)
        return od_no_memory(error);
    *scan = (od_scan){.source = source, .input = input};
    scan->lock = OD_NEW_MUTEX;
    source->pass = (od_pass){.bounded_column = -1};
    od_gdal_errors catcher;
    od_gdal_errors_begin(&catcher, NULL, input->part->label);
    od_status status = start(scan, error);
    if (status == OGRDELTA_OK)
        scan->method->split(scan, rows, ranges);
    finish(scan);
    return od_gdal_errors_end(&catcher, status, error);
}

od_status od_source_split(od_source *source, size_t part, int64_t rows, od_buffer *ranges, od_error *error)
{
    size_t first = OD_ITEM_COUNT(ranges, od_range);
    od_input *input = &source->inputs[part];
    /* Only GDAL keeps a count in a GeoPackage. */
    if (input->expected / 2 >= rows || (input->expected < 0 && input->is_geopackage))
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
static od_status claim(od_source *source, od_scan **scan, od_error *error)
{
    if (source->unclaimed < source->request.part_count) {
        if (!(*scan = calloc(1, sizeof **scan)))
            return od_no_memory(error);
        **scan = (od_scan){.source = source, .input = &source->inputs[source->unclaimed++], .users = 1};
        (*scan)->lock = OD_NEW_MUTEX;
        (*scan)->input->scan = *scan;
        return OGRDELTA_OK;
    }
    for (; source->first_busy < source->request.part_count; source->first_busy++) {
        od_input *input = &source->inputs[source->first_busy];
        if (input->scan && !input->exhausted) {
            *scan = input->scan;
            input->scan->users++;
            break;
        }
    }
    return OGRDELTA_OK;
}

od_status od_scan_join(od_cursor *cursor, od_error *error)
{
    od_source *source = cursor->source;
    od_lock(&source->lock);
    od_status status = claim(source, &cursor->scan, error);
    od_unlock(&source->lock);
    od_scan *scan = cursor->scan;
    if (!scan)
        return status;

    od_lock(&scan->lock);
    if (!scan->started)
        scan->failure.status = start(scan, &scan->failure);
    scan->started = true;
    od_unlock(&scan->lock);
    status = scan->failure.status;
    if (status != OGRDELTA_OK)
        od_error_set(error, status, "%s", scan->failure.message);
    else
        status = scan->method->join(cursor, error);
    if (status != OGRDELTA_OK)
        od_scan_leave(cursor, false);
    return status;
}

void od_scan_leave(od_cursor *cursor, bool at_end)
{
    od_source *source = cursor->source;
    od_scan *scan = cursor->scan;
    if (cursor->own)
        scan->method->leave(cursor);
    OGR_F_Destroy(cursor->asked);
    od_handle_close(&cursor->spare);
    cursor->spare_position = 0;
    cursor->asked = NULL;
    cursor->own = NULL;
    cursor->scan = NULL;

    od_lock(&source->lock);
    source->cut_short |= !at_end;
    scan->input->exhausted |= at_end;
    bool last = --scan->users == 0;
    if (last)
        scan->input->scan = NULL;
    od_unlock(&source->lock);
    if (last)
        finish(scan);
}

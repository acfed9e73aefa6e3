/* Gathers a reader's rows in batches, drops the blank ones, and finishes their values. */
#include <cpl_conv.h>
#include <cpl_string.h>
#include <stdlib.h>

#include "base/sort.h"
#include "source/internal.h"

struct od_mover {
    const char *pipeline;
    od_projector *projector;
};

od_status od_cursor_open(od_source *source, od_cursor **cursor, od_error *error)
{
    od_cursor *opened = *cursor = calloc(1, sizeof *opened);
    if (!opened)
        return od_no_memory(error);
    opened->source = source;
    opened->outer_config = CPLGetThreadLocalConfigOptions();
    CPLSetThreadLocalConfigOptions((const char *const *)source->config);
    size_t width = source->schema.count + 1, fitting = OD_BATCH_BYTES / sizeof(od_value) / width + 1;
    opened->capacity = fitting < OD_BATCH_ROWS ? fitting : OD_BATCH_ROWS;
    opened->cells = calloc(opened->capacity * width, sizeof *opened->cells);
    opened->movers = calloc(width, sizeof *opened->movers);
    if (opened->cells && opened->movers)
        return OGRDELTA_OK;
    od_cursor_close(opened);
    *cursor = NULL;
    return od_no_memory(error);
}

void od_cursor_close(od_cursor *cursor)
{
    if (!cursor)
        return;
    if (cursor->feed)
        od_feed_leave(cursor, false);
    for (size_t i = 0; cursor->movers && i < cursor->source->schema.count; i++)
        od_projector_free(cursor->movers[i].projector);
    CPLSetThreadLocalConfigOptions((const char *const *)cursor->outer_config);
    CSLDestroy(cursor->outer_config);
    od_arena_free(&cursor->batch_arena);
    od_arena_free(&cursor->fill_arena);
    free(cursor->movers);
    free(cursor->cells);
    free(cursor);
}

static od_row row_of(const od_cursor *cursor)
{
    const od_input *input = cursor->feed->input;
    uint32_t part = (uint32_t)(input - cursor->source->inputs);
    return (od_row){cursor->values, (uint64_t)part << OD_ORDER_BITS | cursor->row.order, part,
                    cursor->row.fid + input->row_offset, cursor->row.fault};
}

od_status od_cursor_blame(const od_cursor *cursor, const od_link *link, od_status status, od_error *error)
{
    if (status == OGRDELTA_OK || !error)
        return status;
    od_row row = row_of(cursor);
    const char *name = link ? cursor->source->schema.columns[link->column].name : "";
    return od_fail_as(error, status, "%s%s%s: %s",
                      od_source_location(cursor->source, row.part, row.number).text, *name ? ", column " : "",
                      name, error->message);
}

od_status od_cursor_reject(od_cursor *cursor, const od_link *link, od_status status, od_error *error)
{
    status = od_cursor_blame(cursor, link, status, error);
    if (status != OGRDELTA_FAILED || !cursor->source->pass.wants_bad_rows)
        return status;
    if (link)
        cursor->values[link->column].tag = OD_NULL;
    if (!cursor->row.fault)
        cursor->row.fault = od_arena_text(cursor->arena, error->message);
    return od_arena_check(cursor->arena, error);
}

od_status od_cursor_refuse(const od_cursor *cursor, const char *reason, od_error *error)
{
    return od_cursor_blame(cursor, NULL, od_fail(error, "it cannot be read: %s", reason), error);
}

static od_status move(od_cursor *cursor, const od_link *link, od_value *value, od_error *error)
{
    struct od_mover *mover = &cursor->movers[link->column];
    if (mover->pipeline != link->pipeline) {
        od_projector_free(mover->projector);
        *mover = (struct od_mover){0};
        OD_TRY(od_projector_new(link->pipeline, &mover->projector, error));
        mover->pipeline = link->pipeline;
    }
    return od_projector_move(mover->projector, &value->bytes, cursor->arena, error);
}

static od_status fix(od_cursor *cursor, const od_links *fixes, od_error *error)
{
    const od_feed *feed = cursor->feed;
    for (const od_link *link = fixes->items; link < fixes->items + fixes->count; link++) {
        od_value *value = &cursor->values[link->column];
        od_status status = OGRDELTA_OK;
        if (link->declared)
            value->loose = false;
        if (value->tag == OD_GEOMETRY && link->pipeline)
            OD_TRY(od_cursor_reject(cursor, link, move(cursor, link, value, error), error));
        else if (value->tag == OD_TEXT && !value->bytes.size && feed->input->empty_is_null)
            value->tag = OD_NULL;
        else if (value->tag == OD_TEXT && link->spelt && !value->loose && !value->decimal)
            status = od_speller_fix(feed->speller, link->column, value, cursor->arena, error);
        if (status != OGRDELTA_OK)
            return od_cursor_blame(cursor, link, status, error);
    }
    return od_arena_check(cursor->arena, error);
}

static bool has_content(const od_cursor *cursor, const od_links *links)
{
    for (const od_link *link = links->items; link < links->items + links->count; link++) {
        const od_value *value = &cursor->values[link->column];
        if (value->tag == OD_NULL || (link->kind == OD_LINK_FID && !link->is_key))
            continue;
        if (value->tag != OD_TEXT || !cursor->feed->input->empty_is_null || od_trim(value->bytes).size)
            return true;
    }
    return false;
}

static void clear(od_value *values, const od_links *links)
{
    for (size_t i = 0; values && i < links->count; i++)
        values[links->items[i].column].tag = OD_NULL;
}

/* Lazy columns are read one by one, and only as far as it takes to find something. */
static od_status find_content(od_cursor *cursor, bool *found, od_error *error)
{
    const od_feed *feed = cursor->feed;
    *found = cursor->row.not_blank || has_content(cursor, &feed->eager);
    for (size_t i = 0; !*found && !cursor->row.fault && i < feed->lazy.count; i++) {
        od_links one = {&feed->lazy.items[i], 1};
        OD_TRY(feed->reader->read(cursor, &one, error));
        *found = has_content(cursor, &one);
        clear(cursor->values, &one);
    }
    return OGRDELTA_OK;
}

static int by_number(const void *a, const void *b)
{
    return OD_ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

static bool is_selected(const od_feed *feed, int64_t fid)
{
    const od_buffer *fids = &feed->selected;
    return !feed->selects ||
           (fids->size && bsearch(&fid, fids->data, OD_ITEM_COUNT(fids, int64_t), sizeof fid, by_number));
}

od_status od_cursor_add(od_cursor *cursor, od_raw_row row, od_error *error)
{
    const od_feed *feed = cursor->feed;
    bool found = false;
    cursor->added++;
    if (!is_selected(feed, row.fid))
        return OGRDELTA_OK;
    cursor->row = row;
    cursor->values = cursor->cells + cursor->count * cursor->source->schema.count;
    OD_TRY(feed->reader->read(cursor, &feed->eager, error));
    OD_TRY(find_content(cursor, &found, error));
    if (!found && !cursor->row.fault)
        return OGRDELTA_OK;
    for (size_t i = 0; i < feed->eager.count; i++) {
        const od_value *value = &cursor->values[feed->eager.items[i].column];
        if (od_has_bytes(value))
            cursor->bytes += value->bytes.size;
    }
    OD_TRY(fix(cursor, &feed->eager_fixes, error));
    cursor->raw_rows[cursor->count] = cursor->row;
    cursor->rows[cursor->count++] = row_of(cursor);
    return OGRDELTA_OK;
}

static od_status next_in_part(od_cursor *cursor, od_error *error)
{
    enum { ROWS_COUNTED_AT_ONCE = 512 }; /* as all threads write to one counter */
    clear(cursor->filled, &cursor->feed->lazy);
    cursor->filled = NULL;
    cursor->count = cursor->added = cursor->bytes = 0;
    cursor->arena = &cursor->batch_arena;
    od_arena_reset(cursor->arena);
    OGR_F_Destroy(cursor->fallbacks->feature);
    cursor->fallbacks->feature = NULL;
    OD_TRY(cursor->feed->reader->next(cursor, error));
    cursor->uncounted += (int64_t)cursor->added;
    if (cursor->uncounted >= ROWS_COUNTED_AT_ONCE || !cursor->added) {
        od_feed_count(cursor->feed, cursor->uncounted);
        cursor->uncounted = 0;
    }
    return OGRDELTA_OK;
}

od_status od_cursor_next(od_cursor *cursor, od_batch *batch, od_error *error)
{
    *batch = (od_batch){cursor->rows, 0};
    while (!batch->count) {
        if (!cursor->feed) {
            memset(cursor->cells, 0, cursor->capacity * cursor->source->schema.count * sizeof *cursor->cells);
            OD_TRY(od_feed_join(cursor, error));
            if (!cursor->feed)
                return OGRDELTA_OK;
        }
        od_status status = next_in_part(cursor, error);
        if (status != OGRDELTA_OK || !cursor->added)
            od_feed_leave(cursor, status == OGRDELTA_OK);
        OD_TRY(od_source_cache_explain(cursor->source->cache, status, error));
        batch->count = cursor->count;
    }
    return OGRDELTA_OK;
}

od_status od_cursor_fill(od_cursor *cursor, const od_row *row, od_error *error)
{
    const od_feed *feed = cursor->feed;
    size_t index = (size_t)(row - cursor->rows);
    if (cursor->filled == row->values || !feed->lazy.count)
        return OGRDELTA_OK;
    clear(cursor->filled, &feed->lazy);
    cursor->row = cursor->raw_rows[index];
    cursor->values = cursor->filled = cursor->cells + index * cursor->source->schema.count;
    cursor->arena = &cursor->fill_arena;
    od_arena_reset(cursor->arena);
    OD_TRY(feed->reader->read(cursor, &feed->lazy, error));
    OD_TRY(fix(cursor, &feed->lazy_fixes, error));
    cursor->rows[index].fault = cursor->row.fault;
    return OGRDELTA_OK;
}

od_status od_source_has_rows(od_source *source, bool *any, od_error *error)
{
    od_status status;
    od_cursor *cursor = NULL;
    od_batch batch = {0};
    bool *none = od_arena_alloc(&source->arena, source->schema.count, sizeof *none);
    OD_GOTO(od_arena_check(&source->arena, error));
    OD_GOTO(od_source_begin(source, &(od_pass){.eager = none, .wants_bad_rows = true}, error));
    OD_GOTO(od_cursor_open(source, &cursor, error));
    OD_GOTO(od_cursor_next(cursor, &batch, error));
cleanup:
    *any = batch.count > 0;
    od_cursor_close(cursor);
    return status != OGRDELTA_OK || *any ? status : od_source_end(source, error);
}

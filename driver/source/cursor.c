#include <cpl_conv.h>
#include <cpl_string.h>
#include <stdlib.h>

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
    opened->values = calloc(source->schema.count + 1, sizeof *opened->values);
    opened->movers = calloc(source->schema.count + 1, sizeof *opened->movers);
    if (opened->values && opened->movers)
        return OGRDELTA_OK;
    od_cursor_close(opened);
    *cursor = NULL;
    return od_no_memory(error);
}

void od_cursor_close(od_cursor *cursor)
{
    if (!cursor)
        return;
    if (cursor->scan)
        od_scan_leave(cursor, false);
    for (size_t i = 0; cursor->movers && i < cursor->source->schema.count; i++)
        od_projector_free(cursor->movers[i].projector);
    CPLSetThreadLocalConfigOptions((const char *const *)cursor->outer_config);
    CSLDestroy(cursor->outer_config);
    od_arena_free(&cursor->arena);
    free(cursor->movers);
    free(cursor->values);
    free(cursor);
}

static od_row row_of(const od_cursor *cursor)
{
    const od_input *input = cursor->scan->input;
    uint32_t part = (uint32_t)(input - cursor->source->inputs);
    return (od_row){cursor->values, (uint64_t)part << OD_ORDER_BITS | cursor->order, part,
                    cursor->fid + input->row_offset};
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
    return od_projector_move(mover->projector, &value->bytes, &cursor->arena, error);
}

static od_status fix(od_cursor *cursor, const od_links *fixes, od_error *error)
{
    const od_scan *scan = cursor->scan;
    for (const od_link *link = fixes->items; link < fixes->items + fixes->count; link++) {
        od_value *value = &cursor->values[link->column];
        od_status status = OGRDELTA_OK;
        if (value->tag == OD_GEOMETRY && link->pipeline)
            status = move(cursor, link, value, error);
        else if (value->tag == OD_TEXT && !value->bytes.size && scan->input->empty_is_null)
            value->tag = OD_NULL;
        else if (value->tag == OD_TEXT && link->spelt)
            status = od_speller_fix(scan->speller, link->column, value, &cursor->arena, error);
        if (status != OGRDELTA_OK)
            return od_cursor_blame(cursor, link, status, error);
    }
    return od_arena_check(&cursor->arena, error);
}

static bool has_content(const od_cursor *cursor, const od_links *links)
{
    for (const od_link *link = links->items; link < links->items + links->count; link++) {
        const od_value *value = &cursor->values[link->column];
        if (value->tag == OD_NULL || link->kind == OD_LINK_FID)
            continue;
        if (value->tag != OD_TEXT || !cursor->scan->input->empty_is_null || od_trim(value->bytes).size)
            return true;
    }
    return false;
}

static void clear(od_cursor *cursor, const od_links *links)
{
    for (size_t i = 0; i < links->count; i++)
        cursor->values[links->items[i].column].tag = OD_NULL;
}

/* Lazy columns are read one by one, and only as far as it takes to find something. */
static od_status find_content(od_cursor *cursor, bool *found, od_error *error)
{
    const od_scan *scan = cursor->scan;
    *found = cursor->not_blank || has_content(cursor, &scan->eager);
    for (size_t i = 0; !*found && i < scan->lazy.count; i++) {
        od_links one = {&scan->lazy.items[i], 1};
        OD_TRY(scan->method->read(cursor, &one, error));
        *found = has_content(cursor, &one);
        clear(cursor, &one);
    }
    return OGRDELTA_OK;
}

/* Moves to the next row of the part that is not blank. */
static od_status next_in_part(od_cursor *cursor, bool *found, od_error *error)
{
    const od_scan *scan = cursor->scan;
    if (cursor->filled)
        clear(cursor, &scan->lazy);
    cursor->filled = false;
    do {
        od_arena_reset(&cursor->arena);
        if (cursor->asked)
            OGR_F_Destroy(cursor->asked);
        cursor->asked = NULL;
        cursor->not_blank = false;
        OD_TRY(scan->method->step(cursor, found, error));
        if (!*found)
            return OGRDELTA_OK;
        OD_TRY(scan->method->read(cursor, &scan->eager, error));
        OD_TRY(find_content(cursor, found, error));
    } while (!*found);
    return fix(cursor, &scan->eager_fixes, error);
}

od_status od_cursor_next(od_cursor *cursor, od_row *row, od_error *error)
{
    *row = (od_row){0};
    for (;;) {
        if (!cursor->scan) {
            memset(cursor->values, 0, cursor->source->schema.count * sizeof *cursor->values);
            OD_TRY(od_scan_join(cursor, error));
            if (!cursor->scan)
                return OGRDELTA_OK;
        }
        bool found = false;
        od_status status = next_in_part(cursor, &found, error);
        if (status == OGRDELTA_OK && found) {
            *row = row_of(cursor);
            return OGRDELTA_OK;
        }
        od_scan_leave(cursor, status == OGRDELTA_OK);
        if (status != OGRDELTA_OK)
            return status;
    }
}

od_status od_cursor_fill(od_cursor *cursor, od_error *error)
{
    const od_scan *scan = cursor->scan;
    if (cursor->filled || !scan)
        return OGRDELTA_OK;
    cursor->filled = true;
    OD_TRY(scan->method->read(cursor, &scan->lazy, error));
    return fix(cursor, &scan->lazy_fixes, error);
}

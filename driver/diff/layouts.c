#include "diff/layouts.h"

#include "base/record.h"
#include "store/state.h"

static bool parse_layout(od_span bytes, od_arena *arena, od_layout *layout)
{
    od_reader reader = od_reader_of(bytes);
    *layout = (od_layout){.bytes = bytes};
    return od_layout_get(&reader, arena, &layout->definition, &layout->schema);
}

od_status od_layouts_load(od_store *store, od_arena *arena, od_layouts *layouts, od_error *error)
{
    od_status status = OGRDELTA_OK;
    od_buffer found = {0};
    *layouts = (od_layouts){0};
    while (store) {
        od_span bytes;
        od_layout layout;
        OD_GOTO(od_layouts_get(store, layouts->count + 1, arena, &bytes, error));
        if (!bytes.size)
            break;
        if (!parse_layout(bytes, arena, &layout))
            OD_GOTO(od_store_damaged(store, "its list of columns", error));
        od_put(&found, &layout, sizeof layout);
        layouts->stored = ++layouts->count;
    }
    layouts->items = od_arena_alloc(arena, (size_t)layouts->count + 1, sizeof(od_layout));
    if (!layouts->items || found.failed)
        OD_GOTO(od_no_memory(error));
    if (found.size)
        memcpy(layouts->items, found.data, found.size);
cleanup:
    od_buffer_free(&found);
    return status;
}

od_status od_layouts_adopt(od_layouts *layouts, const od_definition *definition, const od_schema *schema,
                           od_arena *arena, od_error *error)
{
    od_buffer out = {0};
    od_layout_put(&out, definition, schema);
    od_span bytes = od_arena_take(arena, &out);
    for (layouts->current = 1; layouts->current <= layouts->count; layouts->current++)
        if (od_span_equal(od_current_layout(layouts)->bytes, bytes))
            return OGRDELTA_OK;
    if (arena->failed || !parse_layout(bytes, arena, &layouts->items[layouts->count++]))
        return od_no_memory(error);
    return OGRDELTA_OK;
}

static void relate_shapes(od_layout *layout, const od_layout *current, od_operations *pinned, od_arena *arena)
{
    const od_definition *definition = &current->definition;
    for (size_t i = 0; i < definition->shape_count; i++) {
        int column = layout->binding.slots[definition->column_count + i];
        const char *from = column < 0 ? NULL : layout->schema.columns[column].crs,
                   *to = definition->shapes[i].crs;
        if (!from || !to || od_crs_same(from, to))
            continue;
        /* A layout that no row needs any more must not stop a run, so a failure waits for od_decode. */
        od_error ignored;
        const char *pipeline = od_operations_find(pinned, from, to);
        if (!pipeline && od_operations_pin(pinned, arena, from, to, OD_NO_BOX, &pipeline, &ignored))
            pipeline = "";
        layout->pipelines[column] = pipeline;
    }
}

od_status od_layouts_relate(od_layouts *layouts, od_operations *pinned, od_arena *arena, od_error *error)
{
    if (layouts->current < 1 || layouts->current > layouts->count)
        return od_fail(error, "the store is damaged: a run names columns that it does not hold");
    const od_layout *current = od_current_layout(layouts);
    const od_definition *definition = &current->definition;
    for (od_layout *layout = layouts->items; layout < layouts->items + layouts->count; layout++) {
        layout->same_slots = od_arena_alloc(arena, od_slot_count(definition), sizeof(int));
        layout->pipelines = od_arena_alloc(arena, layout->schema.count, sizeof(char *));
        OD_TRY(od_binding_make(definition, &layout->schema, arena, &layout->binding, error));
        layout->stale = od_definition_digest_change(&layout->definition, definition, arena) != NULL;
        for (size_t slot = 0; slot < od_slot_count(definition); slot++)
            layout->same_slots[slot] =
                layout->stale ? od_definition_same_slot(definition, slot, &layout->definition) : (int)slot;
        relate_shapes(layout, current, pinned, arena);
    }
    return od_arena_check(arena, error);
}

typedef struct running {
    const char *pipeline;
    od_projector *projector;
} running;

static od_status move(od_row_decoder *decoder, const char *pipeline, od_span *wkb, od_error *error)
{
    const running *known = OD_ITEMS(&decoder->projectors, running);
    for (size_t i = 0; i < OD_ITEM_COUNT(&decoder->projectors, running); i++)
        if (known[i].pipeline == pipeline)
            return od_projector_move(known[i].projector, wkb, &decoder->arena, error);
    if (!*pipeline)
        return od_fail(error, "PROJ has no operation from the CRS of a stored feature to the policy's crs");
    running added = {pipeline, NULL};
    if (!od_buffer_reserve(&decoder->projectors, sizeof added))
        return od_no_memory(error);
    OD_TRY(od_projector_new(pipeline, &added.projector, error));
    od_put(&decoder->projectors, &added, sizeof added);
    return od_projector_move(added.projector, wkb, &decoder->arena, error);
}

od_status od_decode(od_row_decoder *decoder, od_side *side, od_error *error)
{
    const od_version *version = &side->version;
    side->values = NULL;
    if (version->kind == OGRDELTA_DELETED)
        return OGRDELTA_OK;
    if (version->layout < 1 || version->layout > decoder->layouts->count)
        return od_fail(error, "the store is damaged: a feature names columns that it does not hold");
    if (!version->record.size)
        return OGRDELTA_OK;
    const od_layout *layout = od_layout_of(decoder->layouts, version->layout);
    od_value *values = od_arena_alloc(&decoder->arena, layout->schema.count, sizeof *values);
    if (!values || !od_record_read(version->record, &decoder->arena, values, layout->schema.count))
        return decoder->arena.failed ? od_no_memory(error)
                                     : od_fail(error, "the store is damaged: a feature cannot be read");
    for (size_t i = 0; i < layout->schema.count; i++) {
        if (values[i].tag != OD_NULL &&
            (values[i].tag == OD_GEOMETRY) != layout->schema.columns[i].is_geometry)
            return od_fail(error, "the store is damaged: a feature does not fit its columns");
        if (layout->pipelines[i] && values[i].tag == OD_GEOMETRY)
            OD_TRY(move(decoder, layout->pipelines[i], &values[i].bytes, error));
    }
    side->values = values;
    return OGRDELTA_OK;
}

void od_row_decoder_free(od_row_decoder *decoder)
{
    for (size_t i = 0; i < OD_ITEM_COUNT(&decoder->projectors, running); i++)
        od_projector_free(OD_ITEMS(&decoder->projectors, running)[i].projector);
    od_buffer_free(&decoder->projectors);
    od_arena_free(&decoder->arena);
}

#include "store/state.h"

#include "base/record.h"

void od_layout_put(od_buffer *out, const od_definition *definition, const od_schema *schema)
{
    od_buffer part = {0};
    od_definition_put(&part, definition);
    od_put_span(out, od_buffer_span(&part));
    part.size = 0;
    od_schema_put(&part, schema);
    od_put_span(out, od_buffer_span(&part));
    out->failed |= part.failed;
    od_buffer_free(&part);
}

bool od_layout_get(od_reader *reader, od_arena *arena, od_definition *definition, od_schema *schema)
{
    return od_definition_get(od_get_span(reader), arena, definition) &&
           od_schema_get(od_get_span(reader), arena, schema);
}

void od_state_put(od_buffer *out, const od_state *state)
{
    od_record_put_text(out, state->policy_version);
    od_layout_put(out, &state->definition, &state->schema);
    od_record_put_text(out, state->where);
    od_record_put_text(out, state->sql);
    od_put_varint(out, state->complete);
    od_record_put(out, &state->date);
    od_record_put_text(out, state->mark_column);
    od_record_put(out, &state->mark);
    od_put_varint(out, (uint64_t)state->started);
    od_record_put_text(out, state->input_digest);
    od_put_varint(out, state->operations.count);
    for (size_t i = 0; i < state->operations.count; i++) {
        od_record_put_text(out, state->operations.items[i].from);
        od_record_put_text(out, state->operations.items[i].to);
        od_record_put_text(out, state->operations.items[i].pipeline);
    }
    od_record_put_strings(out, &state->undeclared);
    od_put_varint(out, state->read_as_gdal);
    od_put_span(out, state->conventions);
    od_put_varint(out, state->holds_rows);
    od_record_put_text(out, state->format);
    od_record_put_strings(out, &state->schema_changes);
    od_put_varint(out, (uint64_t)state->base_run);
    od_record_put_strings(out, &state->other_layers);
    od_record_put_strings(out, &state->all_layers);
}

static od_operations get_operations(od_reader *reader, od_arena *arena)
{
    od_operations pinned = {0};
    pinned.items = od_record_get_array(reader, arena, sizeof(od_operation), &pinned.count);
    for (size_t i = 0; i < pinned.count; i++) {
        od_operation *operation = &pinned.items[i];
        operation->from = od_record_get_text(reader, arena);
        operation->to = od_record_get_text(reader, arena);
        operation->pipeline = od_record_get_text(reader, arena);
        reader->failed |= !operation->from || !operation->to || !operation->pipeline;
    }
    return pinned;
}

bool od_state_get(od_span bytes, od_arena *arena, od_state *state)
{
    od_reader reader = od_reader_of(bytes);
    *state = (od_state){.policy_version = od_record_get_text(&reader, arena)};
    if (!state->policy_version || !od_layout_get(&reader, arena, &state->definition, &state->schema))
        return false;
    state->where = od_record_get_text(&reader, arena);
    state->sql = od_record_get_text(&reader, arena);
    state->complete = od_get_varint(&reader);
    od_record_get(&reader, NULL, &state->date);
    state->mark_column = od_record_get_text(&reader, arena);
    od_record_get(&reader, NULL, &state->mark);
    state->started = (int64_t)od_get_varint(&reader);
    state->input_digest = od_record_get_text(&reader, arena);
    state->operations = get_operations(&reader, arena);
    state->undeclared = od_record_get_strings(&reader, arena);
    state->read_as_gdal = !reader.left || od_get_varint(&reader);
    if (reader.left)
        state->conventions = od_arena_span(arena, od_get_span(&reader));
    state->holds_rows = reader.left && od_get_varint(&reader);
    if (reader.left) {
        state->format = od_record_get_text(&reader, arena);
        state->schema_changes = od_record_get_strings(&reader, arena);
        state->base_run = (int64_t)od_get_varint(&reader);
    }
    if (reader.left)
        state->other_layers = od_record_get_strings(&reader, arena);
    if (reader.left)
        state->all_layers = od_record_get_strings(&reader, arena);
    bool mark_fits = state->mark.tag == OD_NULL || od_is_number(&state->mark) || od_is_moment(&state->mark);
    return !reader.failed && !reader.left && !arena->failed && mark_fits && state->date.tag <= OD_INTEGER;
}

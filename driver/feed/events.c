/* A delta as change events: a line of JSON for each change, in Debezium's envelope. The values come from the
 * store's own records, since a feature of OGR has no room for long decimals and microseconds. */
#include <cpl_conv.h>
#include <cpl_string.h>
#include <math.h>

#include "base/ascii.h"
#include "base/number.h"
#include "base/record.h"
#include "canon/key.h"
#include "feed/changes.h"
#include "feed/geojson.h"

typedef struct writer {
    ogrdelta_delta *delta;
    ogrdelta_line_func emit;
    void *data;
    size_t rows_before; /* of the earlier layers */
    od_buffer line, text;
    od_arena arena;
    od_strings systems, system_names; /* each CRS met so far, and what GeoJSON calls it: "" for WGS 84 */
} writer;

/* JSON allows no plus, no leading zero, and no point without a digit on each side. */
static void put_decimal(od_buffer *out, od_span text)
{
    text = od_trim(text);
    const uint8_t *at = text.data, *end = at + text.size - (text.data[text.size - 1] == '.');
    od_put_text(out, *at == '-' ? "-" : "");
    at += *at == '-' || *at == '+';
    while (at + 1 < end && *at == '0' && od_is_digit(at[1]))
        at++;
    od_put_text(out, *at == '.' ? "0" : "");
    od_put(out, at, (size_t)(end - at));
}

static void put_value(writer *state, const char *name, const od_column *column, const od_value *value)
{
    od_buffer *out = &state->line;
    od_json_raw(out, name, "");
    if (value->tag == OD_NULL) {
        od_put_text(out, "null");
    } else if (value->tag == OD_INTEGER && column->subtype == OFSTBoolean && (uint64_t)value->integer <= 1) {
        od_put_text(out, value->integer ? "true" : "false");
    } else if (value->tag == OD_INTEGER || (od_is_number(value) && isfinite(value->real))) {
        od_value_print(value, out);
    } else if (od_is_number(value)) {
        od_put_text(out, isnan(value->real) ? "\"NaN\"" : value->real > 0 ? "\"Infinity\"" : "\"-Infinity\"");
    } else if (od_is_decimal(value) && value->bytes.size) {
        put_decimal(out, value->bytes);
    } else if (value->tag == OD_LIST) {
        od_value item;
        od_put_byte(out, '[');
        for (od_reader items = od_reader_of(value->bytes); items.left && od_record_get(&items, NULL, &item);)
            put_value(state, NULL, column, &item);
        od_put_byte(out, ']');
    } else if (value->tag == OD_BINARY) {
        char *encoded = CPLBase64Encode((int)value->bytes.size, value->bytes.data);
        od_put_json_string(out, od_span_of(encoded));
        CPLFree(encoded);
    } else {
        state->text.size = 0;
        od_value_print(value, &state->text);
        od_put_json_string(out, od_buffer_span(&state->text));
    }
}

/* NULL for WGS 84, which GeoJSON takes for granted, and where there is no CRS. */
static const char *system_name(writer *state, const char *crs)
{
    size_t at = 0;
    while (crs && at < state->systems.count && strcmp(state->systems.items[at], crs) != 0)
        at++;
    if (crs && at == state->systems.count) {
        const char *name = od_crs_spelt(crs, &state->arena);
        od_strings_add(&state->systems, &state->arena, crs);
        od_strings_add(&state->system_names, &state->arena,
                       EQUAL(name, "EPSG:4326") || EQUAL(name, "OGC:CRS84") ? "" : name);
    }
    return crs && !state->arena.failed && *state->system_names.items[at] ? state->system_names.items[at]
                                                                         : NULL;
}

/* Formats call a layer's only geometry geom, SHAPE or nothing at all. */
static const char *member_name(const od_schema *schema, const od_column *column)
{
    if (!column->is_geometry || (*column->name && od_schema_geometry_count(schema) > 1))
        return column->name;
    return od_schema_find(schema, "geometry", false) < 0 ? "geometry" : "_geometry";
}

/* Where the store kept no feature, the key's parts stand for its values, and those are text. */
static void put_key_part(writer *state, const char *name, const od_column *column, const od_value *part)
{
    od_value number;
    bool numeric = column->type == OFTInteger || column->type == OFTInteger64 || column->type == OFTReal;
    put_value(state, name, column,
              numeric && part->tag == OD_TEXT && od_number_parse_exact(part->bytes, &number) ? &number
                                                                                             : part);
}

static od_status put_row(writer *state, const char *name, const od_feed_change *change, const od_side *side,
                         od_error *error)
{
    if (!side || !side->values) {
        od_json_text(&state->line, name, NULL);
        return OGRDELTA_OK;
    }
    const od_schema *schema = od_feed_schema(change, side);
    od_json_open(&state->line, name, '{');
    for (size_t i = 0; i < schema->count; i++) {
        const od_column *column = &schema->columns[i];
        const od_value *value = &side->values[i];
        if (value->tag == OD_GEOMETRY)
            OD_TRY(od_geojson_put(&state->line, member_name(schema, column), value->bytes,
                                  system_name(state, od_feed_crs(change, side, i)), error));
        else if (side->version.record.size)
            put_value(state, member_name(schema, column), column, value);
        else if (value->tag != OD_NULL)
            put_key_part(state, column->name, column, value);
    }
    od_json_close(&state->line, '}');
    return OGRDELTA_OK;
}

static void put_source(writer *state, const od_feed_change *change)
{
    od_buffer *out = &state->line;
    const ogrdelta_table *table = change->reader->table;
    od_json_open(out, "source", '{');
    od_json_text(out, "connector", "ogrdelta");
    od_json_text(out, "version", ogrdelta_version());
    od_json_text(out, "table", table->of.name);
    od_json_text(out, "store_id", ogrdelta_item(state->delta, "STORE_ID"));
    od_json_integer(out, "base_run", table->of.changeset->base_run);
    od_json_text(out, "delta_id", table->of.changeset->id);
    od_json_integer(out, "position", (int64_t)(state->rows_before + change->row) + 1);
    state->text.size = 0;
    od_key_print(change->reader->change.now.version.key, &state->text);
    od_json_raw(out, "key", "");
    od_put_json_string(out, od_buffer_span(&state->text));
    for (od_own own = 0; own < OD_OWN_COUNT; own++)
        if (table->own[own] >= 0)
            put_value(state, od_own_columns[own].name, &od_own_columns[own],
                      &change->reader->values[table->own[own]]);
    od_json_close(out, '}');
}

static od_status put_event(void *context, const od_feed_change *change, od_error *error)
{
    writer *state = context;
    od_json_open(&state->line, NULL, '{');
    od_json_text(&state->line, "op", !change->before ? "c" : !change->after ? "d" : "u");
    OD_TRY(put_row(state, "before", change, change->before, error));
    OD_TRY(put_row(state, "after", change, change->after, error));
    put_source(state, change);
    od_json_integer(&state->line, "ts_ms", od_now() / 1000);
    od_json_close(&state->line, '}');
    OD_TRY(od_buffer_check(&state->text, error));
    OD_TRY(od_arena_check(&state->arena, error));
    return od_feed_emit(state->emit, state->data, &state->line, error);
}

ogrdelta_status ogrdelta_events(ogrdelta_delta *delta, ogrdelta_line_func emit, void *data,
                                ogrdelta_error *error)
{
    writer state = {.delta = delta, .emit = emit, .data = data};
    const ogrdelta_table *table = NULL;
    od_status status;
    for (int layer = 0; !(status = od_feed_table(delta, layer, &table, error)) && table; layer++) {
        OD_GOTO(od_feed_walk(table, put_event, &state, error));
        state.rows_before += table->count;
    }
cleanup:
    od_buffer_free(&state.line);
    od_buffer_free(&state.text);
    od_arena_free(&state.arena);
    return status;
}

/* The input is a letter that names a stored structure, then its bytes. What can be read must be usable, and
 * must be written again as bytes that read back the same. */
#include "base/domain.h"
#include "base/record.h"
#include "base/relationship.h"
#include "base/wkb.h"
#include "diff/changes.h"
#include "fuzz.h"
#include "store/state.h"

/* Reads the structure, and writes it to `out`. */
typedef bool copier(od_span bytes, od_arena *arena, od_buffer *out);

static void use_value(const od_value *value)
{
    od_buffer text = {0};
    od_value_print(value, &text);
    REQUIRE(strlen(od_value_show(value).text) < sizeof(od_value_text));
    REQUIRE(value->tag != OD_GEOMETRY || od_wkb_check(value->bytes));
    od_cells *cells = od_cells_new();
    REQUIRE(cells);
    for (od_type type = OD_TYPE_UNSET; type <= OD_TYPE_JSON && value->tag != OD_GEOMETRY; type++) {
        od_rule rule = {.type = type};
        bool match = false;
        if (od_cell_canonical(cells, &rule, od_span_of("null"), value, &text, NULL) == OGRDELTA_OK)
            REQUIRE(od_cells_match(cells, &rule, value, value, &match, NULL) == OGRDELTA_OK && match);
        (void)od_cell_rank(cells, &rule, value, false, &text, NULL);
        (void)od_key_put_value(cells, &rule, value, &text, NULL);
    }
    od_cells_free(cells);
    od_buffer_free(&text);
}

static bool copy_record(od_span bytes, od_arena *arena, od_buffer *out)
{
    od_reader reader = od_reader_of(bytes);
    for (od_value value; reader.left && od_record_get(&reader, arena, &value);) {
        use_value(&value);
        od_record_put(out, &value);
    }
    return !reader.failed;
}

static bool copy_version(od_span bytes, od_arena *arena, od_buffer *out)
{
    od_reader reader = od_reader_of(bytes);
    od_version version;
    if (!od_version_get(&reader, &version))
        return false;
    od_version_keep(&version, arena);
    od_buffer key = {0};
    if (!od_key_is_null(version.key))
        od_key_print(version.key, &key);
    od_buffer_free(&key);
    od_version_put(out, &version);
    return true;
}

static bool copy_change(od_span bytes, od_arena *arena, od_buffer *out)
{
    (void)arena;
    od_change change;
    if (!od_change_get(bytes, &change))
        return false;
    od_change_put(out, &change);
    return true;
}

static bool copy_definition(od_span bytes, od_arena *arena, od_buffer *out)
{
    od_definition definition;
    if (!od_definition_get(bytes, arena, &definition))
        return false;
    (void)od_definition_key_change(&definition, &definition);
    (void)od_definition_digest_change(&definition, &definition, arena);
    od_definition_put(out, &definition);
    return true;
}

static bool copy_schema(od_span bytes, od_arena *arena, od_buffer *out)
{
    od_schema schema;
    if (!od_schema_get(bytes, arena, &schema))
        return false;
    for (const od_column *column = schema.columns; column && column < schema.columns + schema.count;
         column++) {
        od_domain domain;
        REQUIRE(od_schema_find(&schema, column->name, column->is_geometry) >= 0);
        if (od_domain_get(column->domain_bytes, arena, &domain))
            REQUIRE(!domain.pairs[domain.count].pszCode);
    }
    od_reader reader = od_reader_of(schema.relationships);
    for (od_relationship next; od_relationship_get(&reader, arena, &next);)
        GDALDestroyRelationship(od_relationship_make(&next));
    od_schema_put(out, &schema);
    return true;
}

static bool copy_state(od_span bytes, od_arena *arena, od_buffer *out)
{
    od_state state;
    if (!od_state_get(bytes, arena, &state))
        return false;
    od_binding binding;
    if (od_binding_make(&state.definition, &state.schema, arena, &binding, NULL) == OGRDELTA_OK)
        for (size_t i = 0; i < od_slot_count(&state.definition); i++)
            REQUIRE(binding.slots[i] < (int)state.schema.count);
    use_value(&state.mark);
    od_state_put(out, &state);
    return true;
}

static copier *copier_of(unsigned letter)
{
    switch (letter) {
    case 'v':
        return copy_version;
    case 'c':
        return copy_change;
    case 'd':
        return copy_definition;
    case 's':
        return copy_schema;
    case 'S':
        return copy_state;
    default:
        return copy_record;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    od_reader input = od_reader_of((od_span){data, size});
    copier *copy = copier_of(od_get_byte(&input));
    od_arena arena = {0};
    od_buffer once = {0}, twice = {0};
    if (copy(rest_of(&input), &arena, &once))
        REQUIRE(copy(od_buffer_span(&once), &arena, &twice) && same_bytes(&once, &twice));
    od_buffer_free(&once);
    od_buffer_free(&twice);
    od_arena_free(&arena);
    return 0;
}

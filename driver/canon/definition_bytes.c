/* A definition as it is stored. Names and CRSs are record values; all else is a varint or a double.
 *
 *   definition  terms (the keys), terms (the columns), a count and that many shapes, shapes_hashed, paired,
 *               the null token's length and bytes, and the mode of matching unless there is none
 *   terms       a count; for each: name, type, tolerance, trim, ignore_case, a count and the null values
 *   shape       name, CRS, size, z_size, tolerance, z_tolerance, normalize_rings, ignore
 */
#include "canon/definition.h"

#include "base/record.h"

static void put_terms(od_buffer *out, const od_term *terms, size_t count)
{
    od_put_varint(out, count);
    for (const od_term *term = terms; term < terms + count; term++) {
        od_record_put_text(out, term->name);
        od_put_varint(out, term->rule.type);
        od_put_double(out, term->rule.tolerance);
        od_put_varint(out, term->rule.trim);
        od_put_varint(out, term->rule.ignore_case);
        od_record_put_strings(out, &term->rule.null_values);
    }
}

void od_definition_put(od_buffer *out, const od_definition *definition)
{
    put_terms(out, definition->keys, definition->key_count);
    put_terms(out, definition->columns, definition->column_count);
    od_put_varint(out, definition->shape_count);
    for (size_t i = 0; i < definition->shape_count; i++) {
        const od_shape_term *shape = &definition->shapes[i];
        od_record_put_text(out, shape->name);
        od_record_put_text(out, shape->crs);
        od_put_double(out, shape->grid.size);
        od_put_double(out, shape->grid.z_size);
        od_put_double(out, shape->grid.tolerance);
        od_put_double(out, shape->grid.z_tolerance);
        od_put_varint(out, shape->grid.normalize_rings);
        od_put_varint(out, shape->grid.ignore);
    }
    od_put_varint(out, definition->shapes_hashed);
    od_put_varint(out, definition->paired);
    od_put_span(out, definition->null_token);
    if (definition->match)
        od_put_varint(out, definition->match);
}

static od_term *get_terms(od_reader *reader, od_arena *arena, size_t *count)
{
    od_term *terms = od_record_get_array(reader, arena, sizeof *terms, count);
    for (size_t i = 0; i < *count; i++) {
        od_rule *rule = &terms[i].rule;
        terms[i].name = od_record_get_text(reader, arena);
        uint64_t type = od_get_varint(reader);
        reader->failed |= !terms[i].name || type > OD_TYPE_JSON;
        rule->type = (od_type)type;
        rule->tolerance = od_get_double(reader);
        rule->trim = od_get_varint(reader);
        rule->ignore_case = od_get_varint(reader);
        rule->null_values = od_record_get_strings(reader, arena);
    }
    return terms;
}

bool od_definition_get(od_span bytes, od_arena *arena, od_definition *definition)
{
    od_reader reader = od_reader_of(bytes);
    definition->keys = get_terms(&reader, arena, &definition->key_count);
    definition->columns = get_terms(&reader, arena, &definition->column_count);
    definition->shapes = od_record_get_array(&reader, arena, sizeof(od_shape_term), &definition->shape_count);
    for (size_t i = 0; i < definition->shape_count; i++) {
        od_shape_term *shape = &definition->shapes[i];
        shape->name = od_record_get_text(&reader, arena);
        shape->crs = od_record_get_text(&reader, arena);
        shape->grid.size = od_get_double(&reader);
        shape->grid.z_size = od_get_double(&reader);
        shape->grid.tolerance = od_get_double(&reader);
        shape->grid.z_tolerance = od_get_double(&reader);
        shape->grid.normalize_rings = od_get_varint(&reader);
        shape->grid.ignore = (unsigned)od_get_varint(&reader);
        reader.failed |= !shape->name;
    }
    definition->shapes_hashed = od_get_varint(&reader);
    definition->paired = od_get_varint(&reader);
    definition->null_token = od_arena_span(arena, od_get_span(&reader));
    uint64_t match = reader.left ? od_get_varint(&reader) : OD_MATCH_NONE;
    reader.failed |= match > OD_MATCH_LINKS;
    definition->match = (od_match_mode)match;
    return !reader.failed && !reader.left && !arena->failed && definition->shape_count > 0;
}

/* Whether two definitions mean the same. */
#include "canon/definition.h"

#include "crs/crs.h"

static const char *rule_change(const od_rule *a, const od_rule *b)
{
    if (a->type != b->type)
        return "type";
    if (a->trim != b->trim)
        return "trim";
    if (a->ignore_case != b->ignore_case)
        return "ignore_case";
    if (a->null_values.count != b->null_values.count)
        return "null_values";
    for (size_t i = 0; i < a->null_values.count; i++)
        if (strcmp(a->null_values.items[i], b->null_values.items[i]) != 0)
            return "null_values";
    return NULL;
}

static bool crs_changed(const od_shape_term *a, const od_shape_term *b)
{
    return a->crs && b->crs && !od_crs_same(a->crs, b->crs);
}

static const char *shape_change(const od_shape_term *a, const od_shape_term *b)
{
    if (crs_changed(a, b))
        return "crs";
    if (a->grid.size != b->grid.size)
        return "hash.geometry.grid_size";
    if (a->grid.z_size != b->grid.z_size)
        return "hash.geometry.z_grid_size";
    if (a->grid.normalize_rings != b->grid.normalize_rings)
        return "hash.geometry.normalize_ring_order";
    return a->grid.ignore != b->grid.ignore ? "hash.geometry.ignore" : NULL;
}

const char *od_definition_key_change(const od_definition *a, const od_definition *b)
{
    if ((a->match == OD_MATCH_ASSIGN) != (b->match == OD_MATCH_ASSIGN))
        return "match";
    if (a->key_count != b->key_count)
        return "identity_column";
    for (size_t i = 0; i < a->key_count; i++) {
        if (!od_name_equal(a->keys[i].name, b->keys[i].name))
            return "identity_column";
        if (rule_change(&a->keys[i].rule, &b->keys[i].rule))
            return "hash.columns, for a column of identity_column,";
        if (od_name_equal(a->keys[i].name, "geometry") && shape_change(a->shapes, b->shapes))
            return "crs or hash.geometry, with geometry in identity_column,";
    }
    return a->paired != b->paired ? "duplicates.mode" : NULL;
}

static const char *columns_change(const od_definition *a, const od_definition *b, od_arena *arena)
{
    if (a->column_count != b->column_count)
        return "hash.attributes";
    for (size_t i = 0; i < a->column_count; i++)
        if (!od_name_equal(a->columns[i].name, b->columns[i].name))
            return "hash.attributes";
    for (size_t i = 0; i < a->column_count; i++) {
        const char *rule = rule_change(&a->columns[i].rule, &b->columns[i].rule);
        if (rule)
            return od_arena_printf(arena, "hash.columns.%s.%s", b->columns[i].name, rule);
    }
    return od_span_equal(a->null_token, b->null_token) ? NULL : "hash.null_token";
}

static bool same_shape_names(const od_definition *a, const od_definition *b)
{
    for (size_t i = 0; i < a->shape_count && i < b->shape_count; i++)
        if (!od_name_equal(a->shapes[i].name, b->shapes[i].name))
            return false;
    return a->shape_count == b->shape_count;
}

const char *od_definition_digest_change(const od_definition *a, const od_definition *b, od_arena *arena)
{
    const char *key = columns_change(a, b, arena);
    if (key || a->shapes_hashed != b->shapes_hashed)
        return key ? key : "hash.geometry.method";
    if (!same_shape_names(a, b))
        return a->shapes_hashed ? "the set of geometry columns (see source.rename)" : NULL;
    for (size_t i = 0; i < a->shape_count && !key; i++) {
        if (a->shapes_hashed)
            key = shape_change(&a->shapes[i], &b->shapes[i]);
        else if (crs_changed(&a->shapes[i], &b->shapes[i]))
            key = "crs";
    }
    return key;
}

int od_definition_same_slot(const od_definition *definition, size_t slot, const od_definition *other)
{
    const char *name = od_slot_name(definition, slot);
    if (slot < definition->column_count) {
        for (size_t i = 0; i < other->column_count; i++)
            if (od_name_equal(other->columns[i].name, name) &&
                !rule_change(&other->columns[i].rule, &definition->columns[slot].rule) &&
                od_span_equal(other->null_token, definition->null_token))
                return (int)i;
        return -1;
    }
    for (size_t i = 0; other->shapes_hashed && i < other->shape_count; i++)
        if (od_name_equal(other->shapes[i].name, name) &&
            !shape_change(&other->shapes[i], &definition->shapes[slot - definition->column_count]))
            return (int)(other->column_count + i);
    return -1;
}

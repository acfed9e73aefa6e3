#include "canon/definition.h"

#include <math.h>
#include <stdlib.h>

#include "base/number.h"
#include "crs/crs.h"

typedef struct folded_term {
    const char *name;
    const uint8_t *term;
} folded_term;

static int by_name(const void *a, const void *b)
{
    return strcmp(((const folded_term *)a)->name, ((const folded_term *)b)->name);
}

/* Both kinds of term start with their name. */
static od_status sort_terms(void *terms, size_t count, size_t size, od_arena *arena, od_error *error)
{
    const uint8_t *copy = od_arena_span(arena, (od_span){terms, count * size}).data;
    folded_term *order = od_arena_alloc(arena, count, sizeof *order);
    OD_TRY(od_arena_check(arena, error));
    for (size_t i = 0; i < count; i++, copy += size)
        order[i] = (folded_term){od_name_fold(arena, *(const char *const *)(const void *)copy), copy};
    qsort(order, count, sizeof *order, by_name);
    for (size_t i = 0; i < count; i++)
        memcpy((uint8_t *)terms + i * size, order[i].term, size);
    return od_arena_check(arena, error);
}

static od_type chosen_type(const od_policy *policy, const char *name, const od_schema *schema,
                           const od_definition *stored)
{
    bool has_tolerance = od_policy_rule(policy, name, false).tolerance > 0;
    int column = od_schema_find(schema, name, false);
    od_type type = column < 0 ? OD_TYPE_TEXT : od_type_of_column(&schema->columns[column]);
    for (size_t i = 0; stored && i < stored->column_count; i++)
        if (od_name_equal(stored->columns[i].name, name))
            type = stored->columns[i].rule.type;
    return type == OD_TYPE_TEXT && has_tolerance ? OD_TYPE_NUMBER : type;
}

static od_status make_terms(const od_policy *policy, const od_schema *schema, const od_definition *stored,
                            od_arena *arena, od_definition *definition, od_error *error)
{
    definition->key_count = policy->identity.count;
    definition->column_count = policy->attributes.count;
    definition->keys = od_arena_alloc(arena, definition->key_count, sizeof(od_term));
    definition->columns = od_arena_alloc(arena, definition->column_count, sizeof(od_term));
    OD_TRY(od_arena_check(arena, error));
    for (size_t i = 0; i < definition->key_count; i++) {
        const char *name = policy->identity.items[i];
        definition->keys[i] = (od_term){name, od_policy_rule(policy, name, false)};
    }
    for (size_t i = 0; i < definition->column_count; i++) {
        od_term *term = &definition->columns[i];
        term->name = policy->attributes.items[i];
        term->rule = od_policy_rule(policy, term->name, true);
        if (term->rule.type == OD_TYPE_UNSET)
            term->rule.type = chosen_type(policy, term->name, schema, stored);
    }
    return sort_terms(definition->columns, definition->column_count, sizeof(od_term), arena, error);
}

/* In the units of the CRS. Twelve digits make "1 mm" and 0.001 the same number. */
static double in_crs_units(od_length length, od_crs_units units)
{
    double amount = length.amount;
    if (length.unit == OD_UNIT_CRS || !units.known)
        return amount;
    if (length.unit == OD_UNIT_METRE && units.angular)
        amount /= OD_METRES_PER_DEGREE;
    if (length.unit == OD_UNIT_DEGREE && !units.angular)
        amount *= OD_METRES_PER_DEGREE;
    char text[OD_NUMBER_TEXT];
    od_value rounded = od_real(0);
    od_print_c(text, sizeof text, "%.11e", amount / units.size);
    od_number_parse(od_span_of(text), &rounded);
    return rounded.real;
}

/* `known` is the same geometry in the store, or NULL. */
static od_status make_grid(const od_policy *policy, bool has_geometry, const od_shape_term *known,
                           od_shape_term *shape, od_error *error)
{
    const od_geometry_policy *rules = &policy->geometry;
    od_crs_units units = shape->crs ? od_crs_units_of(shape->crs) : (od_crs_units){0};
    od_location location = od_policy_location(policy, "hash.geometry.grid_size");
    bool metric = rules->grid_size.unit == OD_UNIT_METRE || rules->tolerance.unit == OD_UNIT_METRE;
    if (has_geometry && !units.known && metric)
        return od_fail_as(error, OGRDELTA_USAGE,
                          "%s: hash.geometry.grid_size or tolerance has a unit, but the delivery has no CRS. "
                          "Set source.crs, or give the size in the units of the coordinates",
                          location.text);
    if (units.known && units.angular && rules->grid_size.unit == OD_UNIT_CRS &&
        rules->grid_size.amount >= 1e-4 && !(known && known->grid.size == rules->grid_size.amount))
        return od_fail_as(
            error, OGRDELTA_USAGE,
            "%s: hash.geometry.grid_size has no unit and the layer is in degrees, so it would hide "
            "moves of %.0f m. Give it a unit, as in \"grid_size: 1 mm\" or \"grid_size: 1e-7 deg\"",
            location.text, rules->grid_size.amount * units.size * OD_METRES_PER_DEGREE);

    od_grid *grid = &shape->grid;
    *grid = (od_grid){.size = in_crs_units(rules->grid_size, units),
                      .z_size = rules->z_grid_size,
                      .tolerance = in_crs_units(rules->tolerance, units),
                      .normalize_rings = rules->normalize_ring_order,
                      .ignore = rules->ignore};
    if (has_geometry && grid->tolerance > 0 && grid->tolerance < grid->size * (1 - 1e-9))
        return od_fail_as(
            error, OGRDELTA_USAGE,
            "%s: hash.geometry.tolerance is smaller than grid_size. Make it at least as large, or 0",
            od_policy_location(policy, "hash.geometry.tolerance").text);
    /* A tolerance wider than the grid is meant for heights too. */
    if (grid->tolerance > 0) {
        double metres = !units.known ? 1 : units.size * (units.angular ? OD_METRES_PER_DEGREE : 1);
        bool widened = grid->tolerance > grid->size * (1 + 1e-9);
        grid->z_tolerance = widened ? fmax(grid->z_size, grid->tolerance * metres) : grid->z_size;
    }
    return OGRDELTA_OK;
}

static const od_shape_term *stored_shape(const od_definition *stored, const char *name)
{
    for (size_t i = 0; stored && i < stored->shape_count; i++)
        if (od_name_equal(stored->shapes[i].name, name))
            return &stored->shapes[i];
    return NULL;
}

/* Keeps the store's spelling of the CRS, so that a supplier's new spelling changes nothing. */
static od_status choose_crs(const od_policy *policy, od_column *column, const od_definition *stored,
                            od_arena *arena, od_shape_term *shape, od_error *error)
{
    const od_shape_term *known = stored_shape(stored, shape->name);
    shape->crs = column ? column->crs : NULL;
    if (!known || !known->crs)
        return OGRDELTA_OK;
    if (!shape->crs || od_crs_same_for(column->shape, shape->crs, known->crs))
        shape->crs = known->crs;
    else if (!policy->crs)
        return od_fail(
            error,
            "the delivery is in %s, but the store is in %s. To reproject it, add \"crs: %s\" to %s; if "
            "the delivery is only labelled wrongly, set source.crs",
            od_crs_label(shape->crs, arena), od_crs_label(known->crs, arena), od_crs_label(known->crs, arena),
            policy->path);
    if (column)
        column->crs = shape->crs;
    return OGRDELTA_OK;
}

static od_status make_shapes(const od_policy *policy, od_schema *schema, const od_definition *stored,
                             od_arena *arena, od_definition *definition, od_error *error)
{
    size_t delivered = od_schema_geometry_count(schema), next = 0;
    bool gridded = policy->geometry.hashed || od_strings_find_name(&policy->identity, "geometry") >= 0;
    definition->shape_count = delivered ? delivered : 1;
    definition->shapes = od_arena_alloc(arena, definition->shape_count, sizeof(od_shape_term));
    OD_TRY(od_arena_check(arena, error));
    for (size_t i = 0; i < definition->shape_count; i++) {
        while (next < schema->count && !schema->columns[next].is_geometry)
            next++;
        od_column *column = next < schema->count ? &schema->columns[next++] : NULL;
        od_shape_term *shape = &definition->shapes[i];
        shape->name = column && delivered > 1 ? column->name : "geometry";
        OD_TRY(choose_crs(policy, column, stored, arena, shape, error));
        if (gridded)
            OD_TRY(make_grid(policy, column != NULL, stored_shape(stored, shape->name), shape, error));
    }
    return sort_terms(definition->shapes, definition->shape_count, sizeof(od_shape_term), arena, error);
}

od_status od_definition_make(const od_policy *policy, od_schema *schema, const od_definition *stored,
                             od_arena *arena, od_definition *definition, od_error *error)
{
    *definition = (od_definition){.shapes_hashed = policy->geometry.hashed,
                                  .paired = policy->duplicates == OD_DUPLICATES_PAIR,
                                  .null_token = policy->null_token,
                                  .match = policy->match.mode};
    OD_TRY(make_terms(policy, schema, stored, arena, definition, error));
    return make_shapes(policy, schema, stored, arena, definition, error);
}

static int find_shape(const od_definition *definition, size_t shape, const od_schema *schema)
{
    if (definition->shape_count == 1 && od_schema_geometry_count(schema) == 1)
        for (size_t i = 0; i < schema->count; i++)
            if (schema->columns[i].is_geometry)
                return (int)i;
    return od_schema_find(schema, definition->shapes[shape].name, true);
}

od_status od_binding_make(const od_definition *definition, const od_schema *schema, od_arena *arena,
                          od_binding *binding, od_error *error)
{
    binding->keys = od_arena_alloc(arena, definition->key_count, sizeof(int));
    binding->slots = od_arena_alloc(arena, definition->column_count + definition->shape_count, sizeof(int));
    OD_TRY(od_arena_check(arena, error));
    for (size_t i = 0; i < definition->column_count; i++)
        binding->slots[i] = od_schema_find(schema, definition->columns[i].name, false);
    int *shapes = binding->slots + definition->column_count;
    for (size_t i = 0; i < definition->shape_count; i++)
        shapes[i] = find_shape(definition, i, schema);
    for (size_t i = 0; i < definition->key_count; i++) {
        const char *name = definition->keys[i].name;
        bool is_shape = od_name_equal(name, "geometry") && shapes[0] >= 0;
        binding->keys[i] = is_shape ? shapes[0] : od_schema_find(schema, name, false);
    }
    return OGRDELTA_OK;
}

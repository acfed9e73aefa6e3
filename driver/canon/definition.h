/* A definition says which columns make the key, which are hashed, and by what rules. It is the policy's
 * hash settings, completed with the types and the CRS of the first delivery. The store keeps it, so that a
 * later change to it is noticed. */
#ifndef OD_DEFINITION_H
#define OD_DEFINITION_H

#include "canon/cell.h"
#include "canon/geometry/shape.h"

/* A key or a hashed column. */
typedef struct od_term {
    const char *name;
    od_rule rule;
} od_term;

typedef struct od_shape_term {
    const char *name; /* "geometry" where there is only one */
    const char *crs;  /* NULL if unknown */
    od_grid grid;
} od_shape_term;

/* An arena owns it. */
typedef struct od_definition {
    od_term *keys;
    size_t key_count;
    od_term *columns; /* sorted by folded name */
    size_t column_count;
    od_shape_term *shapes; /* sorted too. A table has one, which is always null */
    size_t shape_count;
    bool shapes_hashed, paired;
    od_span null_token;
    od_match_mode match;
} od_definition;

/* A slot is a hashed column or, after those, a hashed geometry. */
static inline size_t od_slot_count(const od_definition *definition)
{
    return definition->column_count + (definition->shapes_hashed ? definition->shape_count : 0);
}

static inline const char *od_slot_name(const od_definition *definition, size_t slot)
{
    return slot < definition->column_count ? definition->columns[slot].name
                                           : definition->shapes[slot - definition->column_count].name;
}

/* `stored` is the store's definition, or NULL. It gives the types that the policy leaves open, and the CRS
 * of a delivery that has none, which is written into `schema`. A delivery in another CRS is an error. */
od_status od_definition_make(const od_policy *policy, od_schema *schema, const od_definition *stored,
                             od_arena *arena, od_definition *definition, od_error *error);

/* The policy key under which the two give other keys, or NULL. */
const char *od_definition_key_change(const od_definition *a, const od_definition *b);

/* The policy key under which the two give other digests, or NULL. Tolerances are no part of a digest. */
const char *od_definition_digest_change(const od_definition *a, const od_definition *b, od_arena *arena);

/* The slot of `other` that has the same canonical form as `slot` of `definition`, or -1. */
int od_definition_same_slot(const od_definition *definition, size_t slot, const od_definition *other);

/* The bytes are given in definition_bytes.c. */
void od_definition_put(od_buffer *out, const od_definition *definition);
bool od_definition_get(od_span bytes, od_arena *arena, od_definition *definition);

/* Where a definition's terms are in the rows of one schema; -1 for those that it lacks. */
typedef struct od_binding {
    int *keys;
    int *slots; /* the columns, then all shapes, hashed or not */
} od_binding;

od_status od_binding_make(const od_definition *definition, const od_schema *schema, od_arena *arena,
                          od_binding *binding, od_error *error);

#endif

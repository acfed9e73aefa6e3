#include "canon/hasher.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/record.h"

/* The first byte of every canonical form. */
enum { CANONICAL_VERSION = 1 };

/* Raise this when a release finds other rows unchanged, so that all are looked at again. */
enum { FINGERPRINT_VERSION = 1 };

enum { KEY_GEOMETRY_SIZE = 16 };

static od_fingerprint fingerprint_of(const od_hasher *hasher)
{
    XXH128_hash_t hash =
        XXH3_128bits_withSecret(hasher->form.data, hasher->form.size, hasher->secret, OD_SECRET_SIZE);
    /* The index keeps 0 for itself. */
    return (od_fingerprint){{hash.low64 | 1, hash.high64}};
}

od_status od_hasher_init(od_hasher *hasher, const od_definition *definition, const uint8_t *secret,
                         od_error *error)
{
    *hasher = (od_hasher){
        .definition = definition, .secret = secret, .cells = od_cells_new(), .shaper = od_shaper_new()};
    od_put_byte(&hasher->form, FINGERPRINT_VERSION);
    od_definition_put(&hasher->form, definition);
    if (!hasher->cells || !hasher->shaper || hasher->form.failed)
        return od_no_memory(error);
    hasher->salt = fingerprint_of(hasher);
    return OGRDELTA_OK;
}

void od_hasher_free(od_hasher *hasher)
{
    od_cells_free(hasher->cells);
    od_shaper_free(hasher->shaper);
    od_sha_free(&hasher->sha);
    od_buffer_free(&hasher->key);
    od_buffer_free(&hasher->form);
    od_buffer_free(&hasher->sketch);
    *hasher = (od_hasher){0};
}

static od_status in_column(const char *name, od_error *error)
{
    return od_fail(error, "column %s: %s", name, error->message);
}

static od_status put_key_geometry(od_hasher *hasher, od_span wkb, od_error *error)
{
    uint8_t digest[OD_DIGEST_SIZE];
    hasher->form.size = 0;
    OD_TRY(
        od_shape_canonical(hasher->shaper, &hasher->definition->shapes[0].grid, wkb, &hasher->form, error));
    OD_TRY(od_buffer_check(&hasher->form, error));
    OD_TRY(od_sha_digest(&hasher->sha, od_buffer_span(&hasher->form), digest, error));
    if (hasher->form.size)
        od_key_put(&hasher->key, OD_KEY_GEOMETRY, (od_span){digest, KEY_GEOMETRY_SIZE});
    else
        od_key_put(&hasher->key, OD_KEY_NULL, (od_span){0});
    return OGRDELTA_OK;
}

od_status od_hasher_key(od_hasher *hasher, const od_binding *binding, const od_value *row, od_error *error)
{
    hasher->key.size = 0;
    for (size_t i = 0; i < hasher->definition->key_count; i++) {
        const od_term *term = &hasher->definition->keys[i];
        const od_value *value = od_cell_at(row, binding->keys[i]);
        if ((value->tag == OD_GEOMETRY
                 ? put_key_geometry(hasher, value->bytes, error)
                 : od_key_put_value(hasher->cells, &term->rule, value, &hasher->key, error)))
            return in_column(term->name, error);
    }
    return od_buffer_check(&hasher->key, error);
}

typedef od_status shape_form(od_shaper *, const od_grid *, od_span, od_buffer *, od_error *);

/* The form's length in four bytes, then the form. */
static od_status put_shape(od_hasher *hasher, shape_form *form, size_t slot, od_span wkb, od_error *error)
{
    const od_shape_term *shape = &hasher->definition->shapes[slot - hasher->definition->column_count];
    size_t start = hasher->form.size;
    od_put_u32(&hasher->form, 0);
    OD_TRY(form(hasher->shaper, &shape->grid, wkb, &hasher->form, error));
    OD_TRY(od_buffer_check(&hasher->form, error));
    od_save_u32(hasher->form.data + start, (uint32_t)(hasher->form.size - start - 4));
    return OGRDELTA_OK;
}

od_status od_hasher_fingerprint(od_hasher *hasher, const od_binding *binding, const od_value *row,
                                od_fingerprint *fingerprint, od_error *error)
{
    const od_definition *definition = hasher->definition;
    size_t slot = 0;
    hasher->form.size = 0;
    od_put_u64(&hasher->form, hasher->salt.words[1]);
    for (; slot < definition->column_count; slot++)
        od_record_put(&hasher->form, od_cell_at(row, binding->slots[slot]));
    for (; slot < od_slot_count(definition); slot++)
        if (put_shape(hasher, od_shape_exact, slot, od_shape_at(row, binding->slots[slot]), error))
            return in_column(od_slot_name(definition, slot), error);
    OD_TRY(od_buffer_check(&hasher->form, error));
    *fingerprint = fingerprint_of(hasher);
    return OGRDELTA_OK;
}

static od_status put_cell(od_hasher *hasher, size_t slot, const od_value *value, od_error *error)
{
    const od_definition *definition = hasher->definition;
    if (!od_cell_canonical(hasher->cells, &definition->columns[slot].rule, definition->null_token, value,
                           &hasher->form, error))
        return OGRDELTA_OK;
    OD_TRY(od_buffer_check(&hasher->form, error));
    return od_fail(
        error,
        "%s. Correct it; or, under hash.columns, list it in the column's null_values or set another type",
        error->message);
}

od_status od_hasher_digest(od_hasher *hasher, const od_binding *binding, const od_value *row,
                           uint8_t digest[OD_DIGEST_SIZE], od_error *error)
{
    const od_definition *definition = hasher->definition;
    hasher->form.size = hasher->sketch.size = 0;
    od_put_byte(&hasher->form, CANONICAL_VERSION);
    for (size_t slot = 0; slot < od_slot_count(definition); slot++) {
        size_t start = hasher->form.size;
        int column = binding->slots[slot];
        if (slot < definition->column_count
                ? put_cell(hasher, slot, od_cell_at(row, column), error)
                : put_shape(hasher, od_shape_canonical, slot, od_shape_at(row, column), error))
            return in_column(od_slot_name(definition, slot), error);
        OD_TRY(od_buffer_check(&hasher->form, error));
        uint8_t mark[8];
        od_save_u64(mark, XXH3_64bits(hasher->form.data + start, hasher->form.size - start));
        od_put(&hasher->sketch, mark, OD_SKETCH_SIZE);
    }
    OD_TRY(od_buffer_check(&hasher->form, error));
    OD_TRY(od_buffer_check(&hasher->sketch, error));
    return od_sha_digest(&hasher->sha, od_buffer_span(&hasher->form), digest, error);
}

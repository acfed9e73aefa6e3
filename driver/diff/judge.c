#include "diff/judge.h"

#include <math.h>
#include <stdlib.h>

#include "base/record.h"

od_status od_judge_init(od_judge *judge, const od_layouts *layouts, const uint8_t *secret, od_error *error)
{
    const od_definition *definition = &od_current_layout(layouts)->definition;
    *judge = (od_judge){.layouts = layouts, .definition = definition, .decoder = {.layouts = layouts}};
    judge->differs = calloc(od_slot_count(definition) + 1, sizeof *judge->differs);
    return judge->differs ? od_hasher_init(&judge->hasher, definition, secret, error) : od_no_memory(error);
}

void od_judge_free(od_judge *judge)
{
    od_hasher_free(&judge->hasher);
    od_row_decoder_free(&judge->decoder);
    od_buffer_free(&judge->record);
    od_buffer_free(&judge->names);
    od_buffer_free(&judge->forms[0]);
    od_buffer_free(&judge->forms[1]);
    free(judge->differs);
    free(judge->units);
    *judge = (od_judge){0};
}

static od_span shape_of(const od_judge *judge, const od_side *side, size_t slot)
{
    return od_shape_at(od_judge_value(judge, side, slot), 0);
}

/* Whether the key's bytes give its values back as they were delivered. They do not for a folded case, a time
 * in another zone, or a geometry. */
static bool key_has_values(const od_judge *judge, const od_side *row)
{
    const int *columns = od_current_layout(judge->layouts)->binding.keys;
    od_reader key = od_reader_of(row->version.key);
    od_value part;
    for (size_t i = 0; od_key_get(&key, &part); i++) {
        const od_value *value = od_cell_at(row->values, columns[i]);
        bool same = value->tag == OD_INTEGER
                        ? part.tag == OD_TEXT && judge->definition->keys[i].rule.type != OD_TYPE_BOOLEAN
                    : value->tag == OD_TEXT ? part.tag == OD_TEXT && od_span_equal(value->bytes, part.bytes)
                                            : value->tag == OD_NULL;
        if (!same)
            return false;
    }
    return true;
}

od_status od_judge_describe(od_judge *judge, od_side *row, od_error *error)
{
    const od_layout *layout = od_current_layout(judge->layouts);
    OD_TRY(od_hasher_digest(&judge->hasher, &layout->binding, row->values, judge->digest, error));
    judge->record.size = 0;
    for (size_t i = 0; i < layout->schema.count; i++)
        od_record_put(&judge->record, &row->values[i]);
    size_t key_values = key_has_values(judge, row) ? 0 : judge->definition->key_count;
    for (size_t i = 0; i < key_values; i++)
        od_record_put(&judge->hasher.sketch, od_cell_at(row->values, layout->binding.keys[i]));
    OD_TRY(od_buffer_check(&judge->hasher.sketch, error));
    row->version.digest = judge->digest;
    row->version.sketch = od_buffer_span(&judge->hasher.sketch);
    row->version.record = od_buffer_span(&judge->record);
    for (size_t slot = judge->definition->column_count; slot < od_slot_count(judge->definition); slot++) {
        od_span wkb = shape_of(judge, row, slot);
        row->version.has_shape |= wkb.size && !od_wkb_is_empty(wkb);
    }
    return od_buffer_check(&judge->record, error);
}

static od_status same_form(od_judge *judge, const od_side *const sides[2], size_t slot, bool *same,
                           od_error *error)
{
    const od_definition *definition = judge->definition;
    bool readable = true;
    for (size_t i = 0; i < 2 && readable; i++) {
        od_error unreadable; /* such a value equals nothing; if it was delivered, its digest reports it */
        od_buffer *form = &judge->forms[i];
        form->size = 0;
        if (slot < definition->column_count)
            readable = !od_cell_canonical(judge->hasher.cells, &definition->columns[slot].rule,
                                          definition->null_token, od_judge_value(judge, sides[i], slot), form,
                                          &unreadable);
        else
            readable = !od_shape_canonical(judge->hasher.shaper,
                                           &definition->shapes[slot - definition->column_count].grid,
                                           shape_of(judge, sides[i], slot), form, &unreadable);
        OD_TRY(od_buffer_check(form, error));
    }
    *same = readable && od_span_equal(od_buffer_span(&judge->forms[0]), od_buffer_span(&judge->forms[1]));
    return OGRDELTA_OK;
}

static od_status same_value(od_judge *judge, const od_side *const sides[2], size_t slot, bool *same,
                            od_error *error)
{
    const od_definition *definition = judge->definition;
    if (slot < definition->column_count)
        return od_cells_match(judge->hasher.cells, &definition->columns[slot].rule,
                              od_judge_value(judge, sides[0], slot), od_judge_value(judge, sides[1], slot),
                              same, error);
    const od_grid *grid = &definition->shapes[slot - definition->column_count].grid;
    od_span a = shape_of(judge, sides[0], slot), b = shape_of(judge, sides[1], slot);
    *same = od_span_equal(a, b);
    if (!*same && grid->tolerance > 0)
        OD_TRY(od_shapes_match(judge->hasher.shaper, grid, a, b, same, error));
    return *same ? OGRDELTA_OK : same_form(judge, sides, slot, same, error);
}

typedef od_status slot_test(od_judge *, const od_side *const[2], size_t, bool *, od_error *);

static od_status compare_values(od_judge *judge, slot_test *test, const od_side *const sides[2],
                                od_error *error)
{
    const od_layout *old = od_layout_of(judge->layouts, sides[1]->version.layout);
    judge->differences = 0;
    for (size_t slot = 0; slot < od_slot_count(judge->definition); slot++) {
        bool same = true;
        if (!old->stale || old->binding.slots[slot] >= 0)
            OD_TRY(test(judge, sides, slot, &same, error));
        judge->differs[slot] = !same;
        judge->differences += !same;
    }
    return OGRDELTA_OK;
}

/* The sketch of a current slot in a version, or NULL. */
static const uint8_t *sketch_of(const od_judge *judge, const od_version *version, size_t slot)
{
    int own = od_layout_of(judge->layouts, version->layout)->same_slots[slot];
    if (own < 0 || (size_t)(own + 1) * OD_SKETCH_SIZE > version->sketch.size)
        return NULL;
    return version->sketch.data + (size_t)own * OD_SKETCH_SIZE;
}

static void compare_digests(od_judge *judge, const od_version *now, const od_version *before)
{
    size_t slots = od_slot_count(judge->definition);
    bool comparable = !od_layout_of(judge->layouts, now->layout)->stale &&
                      !od_layout_of(judge->layouts, before->layout)->stale;
    judge->differences = 0;
    for (size_t slot = 0; slot < slots; slot++) {
        const uint8_t *a = sketch_of(judge, now, slot), *b = sketch_of(judge, before, slot);
        judge->differs[slot] = a && b && memcmp(a, b, OD_SKETCH_SIZE) != 0;
        judge->differences += judge->differs[slot];
    }
    /* The digests decide. Where the sketches cannot say what differs, anything may. */
    if (comparable && !judge->differences && memcmp(now->digest, before->digest, OD_DIGEST_SIZE) != 0)
        for (; judge->differences < slots; judge->differences++)
            judge->differs[judge->differences] = true;
}

od_status od_judge_compare(od_judge *judge, const od_side *now, const od_side *before, od_error *error)
{
    if (now->values && before->values)
        return compare_values(judge, same_value, (const od_side *[]){now, before}, error);
    compare_digests(judge, &now->version, &before->version);
    return OGRDELTA_OK;
}

od_status od_judge_compare_exactly(od_judge *judge, const od_side *now, const od_side *before,
                                   od_error *error)
{
    return compare_values(judge, same_form, (const od_side *[]){now, before}, error);
}

od_status od_judge_names(od_judge *judge, od_span *names, od_error *error)
{
    judge->names.size = 0;
    for (size_t slot = 0; slot < od_slot_count(judge->definition); slot++) {
        if (!judge->differs[slot])
            continue;
        od_put_text(&judge->names, judge->names.size ? "," : "");
        od_put_text(&judge->names, od_slot_name(judge->definition, slot));
    }
    *names = od_buffer_span(&judge->names);
    return od_buffer_check(&judge->names, error);
}

od_status od_judge_shift(od_judge *judge, const od_side *now, const od_side *before, size_t slot,
                         double *metres, od_error *error)
{
    const od_definition *definition = judge->definition;
    *metres = NAN;
    if (!now->values || !before->values)
        return OGRDELTA_OK;
    if (!judge->units) {
        judge->units = calloc(definition->shape_count, sizeof *judge->units);
        if (!judge->units)
            return od_no_memory(error);
        for (size_t i = 0; i < definition->shape_count; i++)
            if (definition->shapes[i].crs)
                judge->units[i] = od_crs_units_of(definition->shapes[i].crs);
    }
    return od_shapes_shift(judge->hasher.shaper, shape_of(judge, now, slot), shape_of(judge, before, slot),
                           judge->units[slot - definition->column_count], metres, error);
}

od_status od_judge_decode(od_judge *judge, od_change *change, od_error *error)
{
    od_arena_reset(&judge->decoder.arena);
    OD_TRY(od_decode(&judge->decoder, &change->now, error));
    if (change->now.version.kind == OGRDELTA_INSERTED)
        return OGRDELTA_OK;
    return od_decode(&judge->decoder, &change->before, error);
}

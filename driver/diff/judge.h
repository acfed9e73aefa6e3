/* Whether two versions of a row are the same, under the current definition. This is the only place that
 * decides it. */
#ifndef OD_JUDGE_H
#define OD_JUDGE_H

#include "diff/changes.h"

/* One thread at a time may use it. */
typedef struct od_judge {
    const od_layouts *layouts;
    const od_definition *definition;
    od_hasher hasher;
    od_row_decoder decoder;

    /* Of the last comparison. */
    bool *differs; /* for each slot */
    size_t differences;

    uint8_t digest[OD_DIGEST_SIZE];
    od_buffer record, names, forms[2];
    od_crs_units *units; /* for each shape, once a shift was asked for */
} od_judge;

/* Free the judge after a failure too. Freeing accepts {0}. */
od_status od_judge_init(od_judge *judge, const od_layouts *layouts, const uint8_t *secret, od_error *error);
void od_judge_free(od_judge *judge);

/* Gives a delivered row, which has all its values, its digest, sketch and record. They are valid until the
 * next call. */
od_status od_judge_describe(od_judge *judge, od_side *row, od_error *error);

/* Compares values, within the tolerances, where both sides have them, and else digests and sketches. What a
 * stale side cannot answer for does not differ. */
od_status od_judge_compare(od_judge *judge, const od_side *now, const od_side *before, od_error *error);

/* As od_judge_compare, but by the canonical forms alone. Both sides have values. */
od_status od_judge_compare_exactly(od_judge *judge, const od_side *now, const od_side *before,
                                   od_error *error);

/* The names of what differed, with commas between them; valid until the next call. */
od_status od_judge_names(od_judge *judge, od_span *names, od_error *error);

/* How far the geometry of `slot` moved, in metres; NaN if either side has none. */
od_status od_judge_shift(od_judge *judge, const od_side *now, const od_side *before, size_t slot,
                         double *metres, od_error *error);

/* Forgets the values that were decoded so far, and decodes both sides. */
od_status od_judge_decode(od_judge *judge, od_change *change, od_error *error);

/* A side's value for a slot. The side has values. */
static inline const od_value *od_judge_value(const od_judge *judge, const od_side *side, size_t slot)
{
    return od_cell_at(side->values, od_layout_of(judge->layouts, side->version.layout)->binding.slots[slot]);
}

#endif

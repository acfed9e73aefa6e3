/* An outcome is what an apply or a verify did to one table and found in it. A dry run's says what would be
 * done. */
#ifndef OD_OUTCOME_H
#define OD_OUTCOME_H

#include "apply/request.h"
#include "tracker/dataset.h"

typedef enum od_difference { OD_MISSING, OD_EDITED, OD_EXTRA, OD_DIFFERENCE_COUNT } od_difference;

/* Starts as {0}. Its own arena holds its texts. */
typedef struct od_apply_outcome {
    od_arena arena;
    const char *database; /* its label, once it is open */
    const char *table;    /* if apply.schema or apply.names has a say in its name */
    od_strings metadata;  /* of the delta, as NAME=value */
    od_strings delta_warnings, warnings;

    uint64_t inserted, updated, retired, deleted;
    size_t partitions;
    int64_t runs; /* caught up with */
    bool made_table;
    od_strings added_columns, widened_columns;

    bool compared; /* with the store */
    uint64_t differences[OD_DIFFERENCE_COUNT];
    od_strings examples[OD_DIFFERENCE_COUNT]; /* the first few keys */

    int64_t run; /* the number of the pending delta */
    bool committed, made_store;
} od_apply_outcome;

#define OD_WARN(outcome, ...)                                                                                \
    od_strings_add(&(outcome)->warnings, &(outcome)->arena, od_arena_printf(&(outcome)->arena, __VA_ARGS__))

/* Counts a row that differs from the store. */
void od_outcome_add_difference(od_apply_outcome *outcome, od_difference difference, od_span key);

/* Such as "1 missing (key 7), 2 extra (keys 8, 9)"; NULL if no row differs. */
const char *od_outcome_list_differences(od_apply_outcome *outcome);

typedef struct od_layer_outcome {
    od_apply_outcome *outcome;
    const od_apply_request *request;
} od_layer_outcome;

/* The items that ogrdelta_apply documents, for at least one layer. `warning`, about the whole, may be NULL.
 * The caller frees them with CSLDestroy. */
char **od_outcome_items(const od_dataset *dataset, const od_layer_outcome *layers, size_t count,
                        const char *warning);

#endif

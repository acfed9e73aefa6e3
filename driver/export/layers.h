/* The layers of a delta that an export writes, and the check that each has arrived in a layer of its own.
 *
 *   od_layers_find,  for an append od_layers_note_existing,  write,  od_layers_compare,  od_layers_free */
#ifndef OD_EXPORT_LAYERS_H
#define OD_EXPORT_LAYERS_H

#include "base/arena.h"
#include "export/read_back.h"

/* The caller sets the first three, of which the last two may be NULL, and leaves the rest 0. */
typedef struct od_layers {
    const od_command *command;
    GDALProgressFunc progress;
    void *progress_data;

    ogrdelta_delta *delta;
    size_t count;
    int64_t rows; /* of them all */
    ogrdelta_table **tables;
    od_read_back **checks;
    OGRFeatureDefnH *definitions;
    od_arena arena;
} od_layers;

/* Free them after a failure too. */
od_status od_layers_find(od_layers *layers, ogrdelta_delta *delta, od_error *error);
void od_layers_free(od_layers *layers);

/* Notes the rows that the output has now, which must still be there afterwards. */
od_status od_layers_note_existing(od_layers *layers, od_error *error);

/* As od_read_back_compare, for each. */
od_status od_layers_compare(od_layers *layers, od_verdict *verdict, od_error *error);

/* Whether a row of the layer was inserted, updated, deleted or rehashed. */
bool od_layer_has_changes(const ogrdelta_delta *layer);

/* Whether -nln sends more than one of the delta's tables to the same layer. */
bool od_layers_are_merged(const ogrdelta_delta *delta, const od_command *command);

/* Objects if the command or LAYER leaves out a layer that is needed, or if they are merged. */
void od_layers_judge_choice(ogrdelta_delta *delta, const od_command *command, od_verdict *verdict);

#endif

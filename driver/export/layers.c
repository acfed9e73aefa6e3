#include "export/layers.h"

#include <cpl_string.h>

#include "api/delta.h"
#include "table/table.h"

/* Of the audit's tables, the first stands for all. */
static const char *table_name(const ogrdelta_delta *delta, int index)
{
    return index && od_delta_options(delta)->mode == OD_MODE_AUDIT ? NULL : ogrdelta_table_name(delta, index);
}

static bool is_written(const od_command *command, const char *name)
{
    char **named = command->layers;
    while (named && *named && !od_name_equal(*named, name))
        named++;
    return !named || *named;
}

od_status od_layers_find(od_layers *layers, ogrdelta_delta *delta, od_error *error)
{
    size_t most = 1;
    while (table_name(delta, (int)most))
        most++;
    layers->delta = delta;
    layers->tables = od_arena_alloc(&layers->arena, most, sizeof(void *));
    layers->checks = od_arena_alloc(&layers->arena, most, sizeof(void *));
    layers->definitions = od_arena_alloc(&layers->arena, most, sizeof(void *));
    OD_TRY(od_arena_check(&layers->arena, error));
    const char *name = NULL;
    for (int i = 0; (name = table_name(delta, i)) != NULL; i++) {
        if (!is_written(layers->command, name))
            continue;
        OD_TRY(ogrdelta_table_get(delta, name, &layers->tables[layers->count], error));
        layers->rows += ogrdelta_table_rows(layers->tables[layers->count++]);
    }
    return OGRDELTA_OK;
}

void od_layers_free(od_layers *layers)
{
    for (size_t i = 0; i < layers->count; i++)
        od_read_back_free(layers->checks[i]);
    od_arena_free(&layers->arena);
}

/* Without a verdict, it notes what is there. A layer without rows need not arrive, but may own a name. */
static od_status read_output(od_layers *layers, od_verdict *verdict, od_error *error)
{
    od_status status = OGRDELTA_OK;
    od_reopened output;
    for (size_t i = 0; i < layers->count; i++) {
        if (!layers->checks[i])
            OD_TRY(od_read_back_new(layers->tables[i], ogrdelta_is_dataset(layers->delta), layers->command,
                                    layers->progress, layers->progress_data, &layers->checks[i], error));
        layers->definitions[i] = od_read_back_definition(layers->checks[i]);
    }
    od_reopen(layers->command, layers->definitions, layers->count, verdict != NULL, &output);
    for (size_t i = 0; i < layers->count && status == OGRDELTA_OK; i++)
        if (ogrdelta_table_rows(layers->tables[i]))
            status = verdict ? od_read_back_compare(layers->checks[i], &output.layers[i],
                                                    ogrdelta_is_pending(layers->delta), verdict, error)
                             : od_read_back_existing(layers->checks[i], &output.layers[i], error);
    od_reopened_close(&output);
    return status;
}

od_status od_layers_note_existing(od_layers *layers, od_error *error)
{
    return layers->rows ? read_output(layers, NULL, error) : OGRDELTA_OK;
}

od_status od_layers_compare(od_layers *layers, od_verdict *verdict, od_error *error)
{
    return read_output(layers, verdict, error);
}

bool od_layer_has_changes(const ogrdelta_delta *layer)
{
    for (ogrdelta_kind kind = OGRDELTA_INSERTED; kind < OGRDELTA_UNCHANGED; kind++)
        if (ogrdelta_count(layer, kind))
            return true;
    return false;
}

bool od_layers_are_merged(const ogrdelta_delta *delta, const od_command *command)
{
    return command->layer && (command->layers ? CSLCount(command->layers) > 1 : table_name(delta, 1) != NULL);
}

void od_layers_judge_choice(ogrdelta_delta *delta, const od_command *command, od_verdict *verdict)
{
    ogrdelta_delta *layer = NULL;
    if (od_delta_dataset(delta)->left_out)
        od_verdict_object(verdict, "LAYER leaves out layers");
    if (od_layers_are_merged(delta, command))
        od_verdict_object(verdict, "several layers are written under one name");
    for (int i = 0; (layer = ogrdelta_layer(delta, i)) != NULL; i++)
        if (od_layer_has_changes(layer) && !is_written(command, ogrdelta_item(layer, "LAYER")))
            od_verdict_object(verdict, "the layer %s has changes, and was not read to its end",
                              ogrdelta_item(layer, "LAYER"));
}

/* A delta as JSON, for `ogrdelta -json` and `gdal driver delta`. Each function adds members to the object
 * that is open in `json`. This file uses only the public header and base/, and the command compiles it too.
 */
#ifndef OD_EXPORT_DELTA_JSON_H
#define OD_EXPORT_DELTA_JSON_H

#include "base/json.h"

/* In the outcome of a dataset, the items of the layer that follows these; or NULL. */
const char *const *od_next_layer(const char *const *items);

/* An array of the texts between the separators. It is empty for NULL. */
void od_json_split(od_buffer *json, const char *name, const char *joined, const char *separator);

/* NAME=value items, with lower-case names. Counts and run numbers are numbers, and the warnings and the
 * changes of schema are lists. The layers of an outcome go into the member "layers". */
void od_json_members(od_buffer *json, const char *const *items);

/* The members "causes" and "consumers". */
od_status od_json_causes(od_buffer *json, ogrdelta_delta *delta, od_error *error);
od_status od_json_consumers(od_buffer *json, ogrdelta_delta *delta, od_error *error);

/* The member "layers", unless the delta is of a single layer. With `causes`, each has those and its refusal;
 * only that can fail. */
od_status od_json_layers(od_buffer *json, ogrdelta_delta *delta, bool causes, bool mark_is_text,
                         od_error *error);

/* All that `status` says. A high-water mark that is a number is one for `ogrdelta`, and a text for `gdal`. */
od_status od_json_status(od_buffer *json, const char *policy, ogrdelta_delta *delta, bool mark_is_text,
                         od_error *error);

/* All that `commit` says. `objection` is NULL if the delta was committed. */
void od_json_commit(od_buffer *json, const char *policy, ogrdelta_delta *delta, int64_t run,
                    const char *objection, bool mark_is_text);

#endif

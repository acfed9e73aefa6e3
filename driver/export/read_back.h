/* The evidence that a layer arrived: its rows in the output are compared with the delta's. Each side is read
 * once and summed up in a few digests, so the order of the rows does not matter, and memory does not grow
 * with them. Keys and values count as the same if the policy calls them that.
 *
 *   od_read_back_new,  for an append od_read_back_existing,  write,  od_read_back_compare */
#ifndef OD_EXPORT_READ_BACK_H
#define OD_EXPORT_READ_BACK_H

#include "export/reopen.h"
#include "export/verdict.h"

typedef struct od_read_back od_read_back;

/* Sums up the rows of one table of a delta. It borrows the arguments, and `progress` may be NULL.
 * `is_named` has messages name the layer. Free it after a failure too. */
od_status od_read_back_new(ogrdelta_table *table, bool is_named, const od_command *command,
                           GDALProgressFunc progress, void *progress_data, od_read_back **check,
                           od_error *error);
void od_read_back_free(od_read_back *check);

/* The table's name and fields, for od_reopen. */
OGRFeatureDefnH od_read_back_definition(const od_read_back *check);

/* Notes the rows that the output has now, which must still be there afterwards. */
od_status od_read_back_existing(od_read_back *check, const od_found_layer *output, od_error *error);

/* Fails unless the output has every row, with its kind and its key. With `keys_matter` false, a changed kind
 * or key is only an objection. What else the output lacks goes into the verdict. */
od_status od_read_back_compare(od_read_back *check, const od_found_layer *output, bool keys_matter,
                               od_verdict *verdict, od_error *error);

#endif

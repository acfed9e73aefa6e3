/* The evidence that an export arrived: the output is opened again, and its rows are compared with the
 * delta's. Each side is read once and summed up in a few digests, so the order of the rows does not matter,
 * and memory does not grow with them. Keys and values count as the same if the policy calls them that.
 *
 *   od_read_back_new,  for an append od_read_back_existing,  write,  od_read_back_compare */
#ifndef OD_EXPORT_READ_BACK_H
#define OD_EXPORT_READ_BACK_H

#include "export/verdict.h"

typedef struct od_read_back od_read_back;

/* Sums up the rows of one table of a delta. It borrows the arguments, and `progress` may be NULL. Free it
 * after a failure too. */
od_status od_read_back_new(ogrdelta_table *table, const od_command *command, GDALProgressFunc progress,
                           void *progress_data, od_read_back **check, od_error *error);
void od_read_back_free(od_read_back *check);

/* Notes the rows that the output has now, which must still be there afterwards. */
od_status od_read_back_existing(od_read_back *check, od_error *error);

/* Fails unless the output has every row, with its kind and its key. With `keys_matter` false, a changed kind
 * or key is only an objection. What else the output lacks goes into the verdict. */
od_status od_read_back_compare(od_read_back *check, bool keys_matter, od_verdict *verdict, od_error *error);

#endif

/* Applies source.where, and the filter of an incremental pass, for a reader that does not get its rows from
 * the open layer. */
#ifndef OD_ROW_FILTER_H
#define OD_ROW_FILTER_H

#include "base/where.h"
#include "source/internal.h"

/* One cursor's. It starts as {0}, and stays so without a condition. */
typedef struct od_row_filter {
    od_where *where;
    OGRFeatureH feature; /* each row is put into it */
    od_links links;      /* those that the filter may look at */
    od_value *values;
    od_buffer scratch;
    od_arena arena;
} od_row_filter;

/* For a reader's `start`: what the rows of this pass must meet, in the feed's arena; or NULL. */
const char *od_row_condition(od_feed *feed);

/* Close it after a failure too. */
od_status od_row_filter_open(od_row_filter *filter, od_feed *feed, const char *condition, od_error *error);
void od_row_filter_close(od_row_filter *filter);

/* As od_cursor_add, if the row passes. */
od_status od_row_filter_add(od_row_filter *filter, od_cursor *cursor, od_raw_row row, od_error *error);

#endif

/* What `log` shares with its view of one feature. */
#ifndef CLI_LOG_H
#define CLI_LOG_H

#include "cli.h"

/* Starts as {0}. A NULL follows the last. */
typedef struct rows {
    OGRFeatureH *items;
    int64_t count;
} rows;

/* All rows of the table of that name. Returns an exit status. Free them after a failure too. */
int rows_read(const cli_call *call, ogrdelta_delta *delta, const char *name, rows *all);
void rows_free(rows *all);

/* A field as text; "" if there is none of that name. */
const char *row_text(OGRFeatureH feature, const char *name);

/* Under -json, begins the object. */
void log_begin_json(const cli_call *call, ogrdelta_delta *delta);

/* log_history.c: the events of the key, in each layer that has it. Returns an exit status. */
int log_show_history(const cli_call *call, ogrdelta_delta *delta, const char *key);

#endif

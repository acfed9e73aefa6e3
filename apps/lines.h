/* What `events` and `tiles` share: they print a delta as lines, and may commit it once those have arrived. */
#ifndef LINES_H
#define LINES_H

#include "cli.h"

extern const cli_flag lines_flags[]; /* -commit */

/* Hands the delta's lines to `emit`, with `data`. */
typedef ogrdelta_status lines_maker(const cli_call *call, ogrdelta_delta *delta, ogrdelta_line_func emit,
                                    void *data, ogrdelta_error *error);

/* The whole command. Returns an exit status. */
int lines_run(const cli_call *call, lines_maker *make);

#endif

/* One HTML page that shows a delta to the person who must approve it. */
#ifndef REPORT_H
#define REPORT_H

#include "cli.h"

/* Writes the page to `path`, whole or not at all, and prints only warnings and errors. The delta was opened
 * with DETAIL=YES. `policy` is NULL if there is no store, and so no earlier runs. Warnings that nobody has
 * taken from the delta go on the page too. Returns an exit status. */
int report_write(const cli_call *call, const char *policy, ogrdelta_delta *delta, const char *path);

#endif

/* What apply, rollback and verify share. */
#ifndef CLI_APPLY_H
#define CLI_APPLY_H

#include "cli.h"

extern const cli_flag cli_target_flags[]; /* -target */

/* ogrdelta_apply with the call's options and `extra`, which may be NULL. Reports it, and returns an exit
 * status. */
int cli_apply_policy(const cli_call *call, const char *policy, const char *extra);

/* Of the outcome of ogrdelta_apply or ogrdelta_verify_target. */
int64_t cli_outcome_count(char **outcome, const char *name);
void cli_outcome_print_rows(char **outcome, bool planned);

#endif

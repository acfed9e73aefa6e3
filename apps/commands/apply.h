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

/* A copy of the items up to the next layer's. The caller frees it with CSLDestroy. */
char **cli_outcome_own(const char *const *items);

/* Starts the line of one layer of a dataset, given its own items. */
void cli_outcome_name_layer(char **layer);

#endif

#include "apply.h"

/* Without -target only the store moves, even if the policy has a target: the next apply delivers the rollback
 * as it does any run. */
static int run(const cli_call *call)
{
    const char *policy = call->arguments[0];
    ogrdelta_error error;
    ogrdelta_delta *delta = NULL;
    if (cli_given(call, "target"))
        return cli_apply_policy(call, policy, "ROLLBACK=YES");
    if (ogrdelta_open_rollback(policy, cli_options(call), &delta, &error) != OGRDELTA_OK)
        return cli_fail(call, policy, &error);
    int status = cli_commit_delta(call, policy, delta, NULL);
    ogrdelta_close(delta);
    return status;
}

static const cli_flag FLAGS[] = {
    {"target", "DST", "TARGET", "Undo it in this target too; else the next apply does that"}, {0}};

const cli_command cli_rollback = {.name = "rollback",
                                  .usage = "POLICY [-target DST]",
                                  .summary = "Undoes the last run by a new one, and keeps the audit trail",
                                  .example = "ogrdelta rollback policy.yaml -target PG:service=gis",
                                  .flags = {FLAGS, cli_store_flags},
                                  .fewest = 1,
                                  .most = 1,
                                  .run = run};

#include "cli.h"

static int run(const cli_call *call)
{
    const char *policy = call->arguments[0];
    ogrdelta_delta *delta = NULL;
    int status = cli_open(call, policy, NULL, &delta);
    if (status == CLI_DONE)
        status = cli_commit_delta(call, policy, delta, NULL);
    ogrdelta_close(delta);
    return status;
}

static const cli_flag FLAGS[] = {
    {"consumer", "NAME", "CONSUMER", "Move that consumer to the last run instead"}, {0}};

const cli_command cli_commit = {.name = "commit",
                                .usage = "POLICY [-id DELTA_ID]",
                                .summary = "Commits the pending delta, so that it is not handed on again",
                                .example = "ogrdelta commit policy.yaml -id \"$DELTA_ID\"",
                                .flags = {FLAGS, cli_source_flags, cli_store_flags},
                                .fewest = 1,
                                .most = 1,
                                .run = run};

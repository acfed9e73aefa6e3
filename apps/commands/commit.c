#include "cli.h"

static int run(const cli_call *call)
{
    const char *policy = call->arguments[0], *wanted = cli_given(call, "id");
    ogrdelta_delta *delta = NULL;
    int status = cli_open(call, policy, NULL, &delta);
    if (status != CLI_DONE)
        return status;
    if (wanted && !EQUAL(wanted, ogrdelta_item(delta, "DELTA_ID")))
        status = cli_complain(
            call, policy, CLI_FAILED,
            "the pending delta is %s, not %s: the delivery or the store has changed since. Nothing "
            "was committed",
            ogrdelta_item(delta, "DELTA_ID"), wanted);
    else
        status = cli_commit_delta(call, policy, delta, NULL);
    ogrdelta_close(delta);
    return status;
}

static const cli_flag FLAGS[] = {
    {"id", "DELTA_ID", NULL, "Commit only if the pending delta is still this one"}, {0}};

const cli_command cli_commit = {.name = "commit",
                                .usage = "POLICY [-id DELTA_ID]",
                                .summary = "Commits the pending delta, so that it is not handed on again",
                                .example = "ogrdelta commit policy.yaml -id \"$DELTA_ID\"",
                                .flags = {FLAGS, cli_source_flags, cli_store_flags},
                                .fewest = 1,
                                .most = 1,
                                .run = run};

#include "cli.h"

static int run(const cli_call *call)
{
    const char *policy = call->arguments[0];
    ogrdelta_error error;
    if (ogrdelta_reset(policy, cli_options(call), &error) != OGRDELTA_OK)
        return cli_fail(call, policy, &error);
    if (!call->json) {
        cli_print(CLI_PLAIN,
                  "The store is reset: the next run inserts every row. Its audit trail is kept.\n");
        return CLI_DONE;
    }
    cli_json_begin();
    od_json_text(CLI_JSON, "policy", policy);
    od_json_bool(CLI_JSON, "reset", true);
    cli_json_end();
    return CLI_DONE;
}

const cli_command cli_reset = {.name = "reset",
                               .usage = "POLICY",
                               .summary =
                                   "Starts afresh, as after a new identity_column. Keeps the audit trail",
                               .example = "ogrdelta reset policy.yaml",
                               .flags = {cli_store_flags},
                               .fewest = 1,
                               .most = 1,
                               .run = run};

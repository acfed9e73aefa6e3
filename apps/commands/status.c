#include "cli.h"

static void print_line(const char *label, const char *text)
{
    if (!text)
        return;
    cli_print(CLI_DIM, "  %-10s", label);
    cli_print(CLI_PLAIN, "%s\n", text);
}

static int print_status(const cli_call *call, ogrdelta_delta *delta)
{
    const char *run_at = ogrdelta_item(delta, "LAST_RUN_AT"), *scan_at = ogrdelta_item(delta, "LAST_SCAN_AT");
    cli_print(CLI_BOLD, "%s", ogrdelta_item(delta, "LAYER"));
    cli_print(CLI_PLAIN, ": %s",
              ogrdelta_refusal(delta)      ? "refused: "
              : ogrdelta_is_pending(delta) ? "pending: "
                                           : "");
    cli_print_counts(ogrdelta_metadata(delta));
    cli_print(CLI_PLAIN, "\n");
    int status = cli_show_layers(call, delta, true);
    print_line("source", ogrdelta_item(delta, "SOURCE"));
    print_line("delta id", ogrdelta_item(delta, "DELTA_ID"));
    print_line("last run",
               run_at ? CPLSPrintf("%s, at %s", ogrdelta_item(delta, "LAST_RUN"), run_at) : "none yet");
    print_line("scans", scan_at
                            ? CPLSPrintf("%s, the last at %s", ogrdelta_item(delta, "SCAN_COUNT"), scan_at)
                            : NULL);
    print_line("mark", ogrdelta_item(delta, "HIGH_WATER_MARK"));
    return status == CLI_DONE ? cli_print_consumers(delta, "  consumer  ", "") : status;
}

static int json_status(const cli_call *call, const char *policy, ogrdelta_delta *delta)
{
    ogrdelta_error error;
    cli_json_begin();
    if (od_json_status(CLI_JSON, policy, delta, false, &error) != OGRDELTA_OK)
        return cli_fail(call, policy, &error);
    cli_json_end();
    return CLI_DONE;
}

static int show(const cli_call *call, const char *policy)
{
    ogrdelta_delta *delta = NULL;
    int status = cli_open(call, policy, (const char *[]){"INSPECT=YES", NULL}, &delta);
    if (status == CLI_DONE)
        status = call->json ? json_status(call, policy, delta) : print_status(call, delta);
    if (delta && ogrdelta_refusal(delta))
        status = cli_complain(NULL, policy, CLI_REFUSED, "%s", ogrdelta_refusal(delta));
    ogrdelta_close(delta);
    return status;
}

static int run(const cli_call *call)
{
    return cli_for_each_policy(call, show);
}

const cli_command cli_status = {.name = "status",
                                .usage = "POLICY...",
                                .summary = "Shows what is pending and why, and the last run. Changes nothing",
                                .example = "ogrdelta status policy.yaml -source week12.gpkg",
                                .flags = {cli_source_flags, cli_store_flags, cli_replay_flags},
                                .fewest = 1,
                                .most = -1,
                                .run = run};

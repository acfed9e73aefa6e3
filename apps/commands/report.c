#include "report/report.h"

static void print_outcome(const cli_call *call, const char *policy, ogrdelta_delta *delta, const char *path)
{
    if (call->json) {
        cli_json_begin();
        od_json_text(CLI_JSON, "policy", policy);
        od_json_members(CLI_JSON, ogrdelta_metadata(delta));
        od_json_text(CLI_JSON, "refusal", ogrdelta_refusal(delta));
        od_json_text(CLI_JSON, "report", path);
        cli_show_layers(call, delta, false);
        cli_json_end();
    } else {
        cli_print(CLI_BOLD, "%s", ogrdelta_item(delta, "LAYER"));
        cli_print(CLI_PLAIN, ": ");
        cli_print_counts(ogrdelta_metadata(delta));
        cli_print(CLI_PLAIN, "; wrote %s\n", path);
        cli_show_layers(call, delta, false);
    }
    /* Showing a refused delta is this command's job, and no failure. */
    if (ogrdelta_refusal(delta))
        cli_warn("this delta is refused; the report says why");
}

static int run(const cli_call *call)
{
    const char *policy = call->arguments[0], *path = call->arguments[1];
    ogrdelta_delta *delta = NULL;
    ogrdelta_error error;
    if (cli_given(call, "target") && cli_given(call, "consumer"))
        return cli_complain(call, policy, CLI_USAGE,
                            "-target does not go with -consumer, as a target keeps its own position");
    /* Not cli_open, which would take the warnings that belong on the page. */
    char **options = CSLAddString(CSLAddString(CSLDuplicate(call->options), "INSPECT=ALL"), "DETAIL=YES");
    bool opened = ogrdelta_open(policy, (const char *const *)options, cli_progress, "Reading", &delta,
                                &error) == OGRDELTA_OK;
    CSLDestroy(options);
    int status = opened ? report_write(call, policy, delta, path) : cli_fail(call, policy, &error);
    if (status == CLI_DONE)
        print_outcome(call, policy, delta, path);
    ogrdelta_close(delta);
    return status;
}

static const cli_flag FLAGS[] = {
    {"kinds", "KIND,...", "KINDS", "Only these of inserted, updated, deleted, rehashed and unchanged"},
    {"target", "DST", NULL, "The target of the command that the page offers, in place of apply.target"},
    {0}};

const cli_command cli_report = {.name = "report",
                                .usage = "POLICY OUT.html",
                                .summary = "Writes one page with the counts and a map of the delta",
                                .example = "ogrdelta report policy.yaml week12.html -source week12.gpkg",
                                .flags = {cli_source_flags, cli_store_flags, cli_replay_flags, FLAGS},
                                .fewest = 2,
                                .most = 2,
                                .run = run};

#include "apply.h"

#include <cpl_conv.h>

const cli_flag cli_target_flags[] = {
    {"target", "DST", "TARGET", "PG:..., a GeoPackage or a SpatiaLite file, in place of apply.target"}, {0}};

int64_t cli_outcome_count(char **outcome, const char *name)
{
    return CPLAtoGIntBig(CSLFetchNameValueDef(outcome, name, "0"));
}

static void print_count(char **outcome, const char *name, const char *verb, const char *noun)
{
    int64_t count = cli_outcome_count(outcome, name);
    if (count)
        cli_print(CLI_PLAIN, "    %s %s %s%s\n", verb, cli_grouped(count), noun, count == 1 ? "" : "s");
}

void cli_outcome_print_rows(char **outcome, bool planned)
{
    static const char *const steps[][4] = {{"RUNS_CAUGHT_UP", "caught up with", "would catch up with", "run"},
                                           {"PARTITIONS", "rewrote", "would rewrite", "partition"},
                                           {"ROWS_INSERTED", "inserted", "would insert", "row"},
                                           {"ROWS_UPDATED", "updated", "would update", "row"},
                                           {"ROWS_RETIRED", "retired", "would retire", "row"},
                                           {"ROWS_DELETED", "deleted", "would delete", "row"}};
    const char *columns = CSLFetchNameValue(outcome, "ADDED_COLUMNS");
    const char *widened = CSLFetchNameValue(outcome, "WIDENED_COLUMNS");
    bool made = CSLFetchNameValue(outcome, "MADE_TABLE"), idle = !made && !columns && !widened;
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++)
        idle &= !cli_outcome_count(outcome, steps[i][0]);
    cli_print(CLI_PLAIN, "  %s in %s%s\n", CSLFetchNameValueDef(outcome, "TABLE", ""),
              CSLFetchNameValueDef(outcome, "TARGET", ""), idle ? " is up to date" : ":");
    if (made)
        cli_print(CLI_PLAIN, "    %s the table\n", planned ? "would make" : "made");
    if (columns)
        cli_print(CLI_PLAIN, "    %s %s\n", planned ? "would add" : "added", columns);
    if (widened)
        cli_print(CLI_PLAIN, "    %s %s\n", planned ? "would widen" : "widened", widened);
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++)
        print_count(outcome, steps[i][0], steps[i][1 + planned], steps[i][3]);
}

static void print_outcome(const cli_call *call, char **outcome, bool dry_run)
{
    const char *run = CSLFetchNameValue(outcome, "RUN");
    cli_print(CLI_BOLD, "%s", CSLFetchNameValueDef(outcome, "LAYER", ""));
    if (cli_given(call, "catch-up")) {
        cli_print(CLI_PLAIN, ": %sthe store is at run %s", dry_run ? "dry run: " : "",
                  CSLFetchNameValueDef(outcome, "BASE_RUN", ""));
    } else {
        if (run)
            cli_print(CLI_PLAIN, ": run %s committed: ", run);
        else
            cli_print(CLI_PLAIN, ": %s",
                      dry_run                    ? "dry run: "
                      : cli_given(call, "delta") ? ""
                                                 : "no changes, so no run: ");
        cli_print_counts((const char *const *)outcome);
    }
    if (CSLFetchNameValue(outcome, "MADE_STORE"))
        cli_print(CLI_PLAIN, "; made the new store %s", CSLFetchNameValueDef(outcome, "STORE", ""));
    cli_print(CLI_PLAIN, "\n");
    cli_outcome_print_rows(outcome, dry_run);
}

static void json_outcome(const char *policy, char **outcome, bool dry_run)
{
    cli_json_begin();
    od_json_text(CLI_JSON, "policy", policy);
    cli_json_items((const char *const *)outcome);
    if (!CSLFetchNameValue(outcome, "RUN"))
        od_json_text(CLI_JSON, "run", NULL);
    od_json_bool(CLI_JSON, "committed", !dry_run);
    od_json_bool(CLI_JSON, "dry_run", dry_run);
    cli_json_end();
}

int cli_apply_policy(const cli_call *call, const char *policy, const char *extra)
{
    ogrdelta_error error;
    char **outcome = NULL, **options = CSLAddString(CSLDuplicate(call->options), extra);
    bool dry_run = cli_given(call, "dry-run");
    ogrdelta_status status =
        ogrdelta_apply(policy, (const char *const *)options, cli_progress, "Applying", &outcome, &error);
    cli_progress_end();
    cli_outcome_warn(outcome);
    if (status == OGRDELTA_OK && call->json)
        json_outcome(policy, outcome, dry_run);
    else if (status == OGRDELTA_OK)
        print_outcome(call, outcome, dry_run);
    CSLDestroy(options);
    CSLDestroy(outcome);
    return status == OGRDELTA_OK ? CLI_DONE : cli_fail(call, policy, &error);
}

static int apply(const cli_call *call, const char *policy)
{
    return cli_apply_policy(call, policy, NULL);
}

static int run(const cli_call *call)
{
    return cli_for_each_policy(call, apply);
}

static const cli_flag FLAGS[] = {
    {"delta", "FILE", "DELTA_FILE",
     "Apply just this exported delta: the whole of a run, or of the pending one"},
    {"catch-up", NULL, "CATCH_UP_ONLY", "Only bring the table to the store's last run, and read no delivery"},
    {"dry-run", NULL, "DRY_RUN", "Print the plan, and change nothing"},
    {0}};

const cli_command cli_apply = {
    .name = "apply",
    .usage = "POLICY... [-target DST] [-id DELTA_ID | -delta FILE | -catch-up] [-dry-run]",
    .summary = "Brings a PostGIS, GeoPackage or SpatiaLite table up to date, then commits",
    .example = "ogrdelta apply policy.yaml -target PG:service=gis",
    .flags = {cli_target_flags, FLAGS, cli_source_flags, cli_store_flags},
    .fewest = 1,
    .most = -1,
    .run = run};

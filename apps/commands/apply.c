#include "apply.h"

#include <cpl_conv.h>

const cli_flag cli_target_flags[] = {
    {"target", "DST", "TARGET", "PG:..., a GeoPackage or a SpatiaLite file, in place of apply.target"}, {0}};

int64_t cli_outcome_count(char **outcome, const char *name)
{
    return CPLAtoGIntBig(CSLFetchNameValueDef(outcome, name, "0"));
}

char **cli_outcome_own(const char *const *items)
{
    char **own = NULL;
    for (const char *const *end = od_next_layer(items); items && items != end && *items; items++)
        own = CSLAddString(own, *items);
    return own;
}

/* What was done to one table, such as "inserted 3 rows". */
static char **list_steps(char **outcome, bool planned)
{
    static const char *const lists[][3] = {{"ADDED_COLUMNS", "added", "would add"},
                                           {"WIDENED_COLUMNS", "widened", "would widen"}};
    static const char *const counts[][4] = {
        {"RUNS_CAUGHT_UP", "caught up with", "would catch up with", "run"},
        {"PARTITIONS", "rewrote", "would rewrite", "partition"},
        {"ROWS_INSERTED", "inserted", "would insert", "row"},
        {"ROWS_UPDATED", "updated", "would update", "row"},
        {"ROWS_RETIRED", "retired", "would retire", "row"},
        {"ROWS_DELETED", "deleted", "would delete", "row"}};
    char **steps = NULL;
    if (CSLFetchNameValue(outcome, "MADE_TABLE"))
        steps = CSLAddString(steps, planned ? "would make the table" : "made the table");
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++) {
        const char *columns = CSLFetchNameValue(outcome, lists[i][0]);
        if (columns)
            steps = CSLAppendPrintf(steps, "%s %s", lists[i][1 + planned], columns);
    }
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
        int64_t count = cli_outcome_count(outcome, counts[i][0]);
        if (count)
            steps = CSLAppendPrintf(steps, "%s %s %s%s", counts[i][1 + planned], cli_grouped(count),
                                    counts[i][3], count == 1 ? "" : "s");
    }
    return steps;
}

void cli_outcome_name_layer(char **layer)
{
    const char *name = CSLFetchNameValueDef(layer, "LAYER", ""),
               *table = CSLFetchNameValueDef(layer, "TABLE", name);
    cli_print(CLI_BOLD, "  %s", name);
    if (strcmp(name, table) != 0)
        cli_print(CLI_PLAIN, " (%s)", table);
    cli_print(CLI_PLAIN, ": ");
}

static void print_layer(const char *const *items, bool planned)
{
    char **layer = cli_outcome_own(items), **steps = list_steps(layer, planned);
    cli_outcome_name_layer(layer);
    for (char **step = steps; step && *step; step++)
        cli_print(CLI_PLAIN, "%s%s", step == steps ? "" : ", ", *step);
    cli_print(CLI_PLAIN, "%s", steps ? "" : "up to date");
    if (cli_outcome_count(layer, "HELD"))
        cli_print(CLI_PLAIN, "; %s held", cli_grouped(cli_outcome_count(layer, "HELD")));
    cli_print(CLI_PLAIN, "\n");
    CSLDestroy(steps);
    CSLDestroy(layer);
}

void cli_outcome_print_rows(char **outcome, bool planned)
{
    const char *const *layer = od_next_layer((const char *const *)outcome);
    const char *target = CSLFetchNameValueDef(outcome, "TARGET", "");
    if (layer) {
        cli_print(CLI_PLAIN, "in %s:\n", target);
        for (; layer; layer = od_next_layer(layer))
            print_layer(layer, planned);
        return;
    }
    char **steps = list_steps(outcome, planned);
    cli_print(CLI_PLAIN, "  %s in %s%s\n", CSLFetchNameValueDef(outcome, "TABLE", ""), target,
              steps ? ":" : " is up to date");
    for (char **step = steps; step && *step; step++)
        cli_print(CLI_PLAIN, "    %s\n", *step);
    CSLDestroy(steps);
}

static void print_outcome(const cli_call *call, char **outcome, bool dry_run)
{
    const char *run = CSLFetchNameValue(outcome, "RUN");
    char **total = cli_outcome_own((const char *const *)outcome);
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
        cli_print_counts((const char *const *)total);
    }
    if (CSLFetchNameValue(outcome, "MADE_STORE"))
        cli_print(CLI_PLAIN, "; made the new store %s", CSLFetchNameValueDef(outcome, "STORE", ""));
    cli_print(CLI_PLAIN, "\n");
    cli_print_schema_changes((const char *const *)total, "  ");
    cli_outcome_print_rows(outcome, dry_run);
    CSLDestroy(total);
}

static void json_outcome(const char *policy, char **outcome, bool dry_run)
{
    cli_json_begin();
    od_json_text(CLI_JSON, "policy", policy);
    od_json_members(CLI_JSON, (const char *const *)outcome);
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
    {"catch-up", NULL, "CATCH_UP_ONLY",
     "Only bring the target to the store's last run, and read no delivery"},
    {"dry-run", NULL, "DRY_RUN", "Print the plan, and change nothing"},
    {"layer", "NAME,...", "LAYER", "With -dry-run: only these layers of a dataset"},
    {0}};

const cli_command cli_apply = {
    .name = "apply",
    .usage = "POLICY... [-target DST] [-id DELTA_ID | -delta FILE | -catch-up] [-dry-run]",
    .summary = "Brings tables in PostGIS, a GeoPackage or SpatiaLite up to date, then commits",
    .example = "ogrdelta apply policy.yaml -target PG:service=gis",
    .flags = {cli_target_flags, FLAGS, cli_source_flags, cli_store_flags},
    .fewest = 1,
    .most = -1,
    .run = run};

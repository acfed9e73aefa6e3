#include "apply.h"

static void print_layers(const char *const *items)
{
    while ((items = od_next_layer(items)) != NULL) {
        char **layer = cli_outcome_own(items);
        cli_outcome_name_layer(layer);
        if (CSLFetchNameValue(layer, "LIVE_ROWS"))
            cli_print(CLI_PLAIN, "%s live rows\n", cli_grouped(cli_outcome_count(layer, "LIVE_ROWS")));
        else
            cli_print(CLI_PLAIN, "no runs yet\n");
        CSLDestroy(layer);
    }
}

static void print_outcome(char **outcome, bool repair)
{
    const char *const *items = (const char *const *)outcome;
    cli_print(CLI_BOLD, "%s", CSLFetchNameValueDef(outcome, "LAYER", ""));
    cli_print(CLI_PLAIN, ": the store is sound");
    if (repair) {
        cli_print(CLI_PLAIN, "; the target had %s missing, %s edited and %s extra\n",
                  cli_grouped(cli_outcome_count(outcome, "MISSING")),
                  cli_grouped(cli_outcome_count(outcome, "EDITED")),
                  cli_grouped(cli_outcome_count(outcome, "EXTRA")));
        cli_outcome_print_rows(outcome, false);
    } else if (CSLFetchNameValue(outcome, "TARGET") && od_next_layer(items)) {
        cli_print(CLI_PLAIN, ", and %s has its %s live rows\n", CSLFetchNameValue(outcome, "TARGET"),
                  cli_grouped(cli_outcome_count(outcome, "LIVE_ROWS")));
        print_layers(items);
    } else if (CSLFetchNameValue(outcome, "TARGET")) {
        cli_print(CLI_PLAIN, ", and %s in %s has its %s live rows\n",
                  CSLFetchNameValueDef(outcome, "TABLE", ""), CSLFetchNameValue(outcome, "TARGET"),
                  cli_grouped(cli_outcome_count(outcome, "LIVE_ROWS")));
    } else {
        cli_print(CLI_PLAIN, "\n");
        print_layers(items);
    }
}

/* The counts of the delta that the rows were read through say nothing about the target. */
static void json_outcome(const char *policy, char **outcome, const ogrdelta_error *error)
{
    static const char *const dropped[] = {"INSERTED",  "UPDATED",  "DELETED", "REHASHED",
                                          "UNCHANGED", "BASE_RUN", "DELTA_ID"};
    char **items = CSLDuplicate(outcome);
    for (size_t i = 0; !CSLFetchNameValue(items, "RUN") && i < sizeof dropped / sizeof *dropped; i++)
        while (CSLFetchNameValue(items, dropped[i]))
            items = CSLSetNameValue(items, dropped[i], NULL);
    cli_json_begin();
    od_json_text(CLI_JSON, "policy", policy);
    od_json_bool(CLI_JSON, "ok", !error);
    od_json_members(CLI_JSON, (const char *const *)items);
    if (error) {
        od_json_text(CLI_JSON, "error", error->message);
        od_json_integer(CLI_JSON, "exit_status", CLI_FAILED);
    }
    cli_json_end();
    CSLDestroy(items);
}

static int run(const cli_call *call)
{
    const char *policy = call->arguments[0];
    ogrdelta_error error;
    char **outcome = NULL;
    int exit_status = CLI_DONE;
    ogrdelta_status status =
        ogrdelta_verify_target(policy, cli_options(call), cli_progress, "Verifying", &outcome, &error);
    cli_progress_end();
    cli_outcome_warn(outcome);
    if (call->json && (status == OGRDELTA_OK || status == OGRDELTA_FAILED)) {
        json_outcome(policy, outcome, status == OGRDELTA_OK ? NULL : &error);
        exit_status =
            status == OGRDELTA_OK ? CLI_DONE : cli_complain(NULL, policy, CLI_FAILED, "%s", error.message);
    } else if (status == OGRDELTA_OK) {
        print_outcome(outcome, cli_given(call, "repair"));
    } else {
        exit_status = cli_fail(call, policy, &error);
    }
    CSLDestroy(outcome);
    return exit_status;
}

static const cli_flag FLAGS[] = {
    {"repair", NULL, "REPAIR", "Mend the target; from the delivery, if the store was lost or reset"},
    {"layer", "NAME,...", "LAYER", "Only the tables of these layers of a dataset"},
    {0}};

const cli_command cli_verify = {.name = "verify",
                                .usage = "POLICY [-target DST] [-repair]",
                                .summary =
                                    "Checks the store, and the target against it; status 1 if they differ",
                                .example = "ogrdelta verify policy.yaml -target PG:service=gis -repair",
                                .flags = {cli_target_flags, FLAGS, cli_source_flags, cli_store_flags},
                                .fewest = 1,
                                .most = 1,
                                .run = run};

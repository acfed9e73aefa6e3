#include <inttypes.h>

#include "cli.h"

static void print_consumer(const char *label, const ogrdelta_consumer *consumer)
{
    cli_print(CLI_DIM, "%s", label);
    cli_print(CLI_PLAIN, "%s: at run %" PRId64 ", ", consumer->name, consumer->run);
    if (consumer->was_reset)
        cli_print(CLI_RED, "before the store was reset; drop it, so that it starts again\n");
    else if (consumer->runs_behind)
        cli_print(CLI_YELLOW, "%s run%s behind, with %s change%s\n", cli_grouped(consumer->runs_behind),
                  consumer->runs_behind == 1 ? "" : "s", cli_grouped(consumer->changes_behind),
                  consumer->changes_behind == 1 ? "" : "s");
    else
        cli_print(CLI_PLAIN, "up to date\n");
}

int cli_print_consumers(ogrdelta_delta *delta, const char *label, const char *none)
{
    const ogrdelta_consumer *const *consumers = NULL;
    ogrdelta_error error;
    if (ogrdelta_consumers(delta, &consumers, &error) != OGRDELTA_OK)
        return cli_complain(NULL, NULL, CLI_FAILED, "%s", error.message);
    if (!*consumers)
        cli_print(CLI_PLAIN, "%s", none);
    for (; *consumers; consumers++)
        print_consumer(label, *consumers);
    return CLI_DONE;
}

static int run(const cli_call *call)
{
    const char *policy = call->arguments[0], *dropped = cli_given(call, "drop");
    ogrdelta_delta *delta = NULL;
    ogrdelta_error error;
    if (dropped && ogrdelta_drop_consumer(policy, cli_options(call), dropped, &error) != OGRDELTA_OK)
        return cli_fail(call, policy, &error);
    int status = cli_open(call, policy, (const char *[]){"AUDIT=YES", NULL}, &delta);
    if (status != CLI_DONE)
        return status;
    if (call->json) {
        cli_json_begin();
        od_json_text(CLI_JSON, "policy", policy);
        od_json_text(CLI_JSON, "layer", ogrdelta_item(delta, "LAYER"));
        od_json_raw(CLI_JSON, "last_run", ogrdelta_item(delta, "LAST_RUN"));
        if (od_json_consumers(CLI_JSON, delta, &error) == OGRDELTA_OK)
            cli_json_end();
        else
            status = cli_fail(call, policy, &error);
    } else {
        if (dropped)
            cli_print(CLI_PLAIN, "The consumer %s is dropped.\n", dropped);
        status = cli_print_consumers(delta, "", "No consumers.\n");
    }
    ogrdelta_close(delta);
    return status;
}

static const cli_flag FLAGS[] = {
    {"drop", "NAME", NULL, "Forget this one; if it comes back, it gets all rows"}, {0}};

const cli_command cli_consumers = {.name = "consumers",
                                   .usage = "POLICY [-drop NAME]",
                                   .summary = "Lists the store's consumers, and how far behind each is",
                                   .example = "ogrdelta consumers policy.yaml -drop webmap",
                                   .flags = {FLAGS, cli_store_flags},
                                   .fewest = 1,
                                   .most = 1,
                                   .run = run};

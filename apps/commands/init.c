#include "cli.h"
#include "os/process.h"

static int run(const cli_call *call)
{
    ogrdelta_error error;
    char path[FILENAME_MAX], *yaml = NULL, **options = CSLDuplicate(call->options);
    /* A policy's relative paths start at its folder. */
    if (!call->json && od_standard_output_path(path, sizeof path))
        options = CSLAddNameValue(options, "POLICY", path);
    ogrdelta_status status =
        ogrdelta_suggest_policy(call->arguments[0], call->arguments[1], (const char *const *)options,
                                cli_progress, "Reading", &yaml, &error);
    CSLDestroy(options);
    cli_progress_end();
    if (status != OGRDELTA_OK)
        return cli_fail(call, NULL, &error);
    if (call->json) {
        cli_json_begin();
        od_json_text(CLI_JSON, "yaml", yaml);
        cli_json_end();
    } else {
        (void)fputs(yaml, stdout); /* also under -quiet; main checks the stream */
    }
    ogrdelta_free(yaml);
    return CLI_DONE;
}

static const cli_flag FLAGS[] = {
    {"all", NULL, "ALL", "Take every layer, as one dataset"},
    {"key", "COL,...", "IDENTITY",
     "The key, in place of the one that would be found; with -all, also LAYER: COL,..."},
    {"match", NULL, "MATCH",
     "Give the rows lasting ids by matching them; with -key, only find splits and merges"},
    {"layer", "NAME", "SOURCE_LAYER",
     "The layer; else the one named as the file, else the largest. With -all, a list"},
    {"signals", NULL, "SIGNALS", "For a catalogue: hash only the strongest signal of change"},
    {"oo", "NAME=VALUE", "SOURCE_OPTION", "An open option for the source; may be repeated"},
    {"if", "DRIVER", "SOURCE_DRIVER", "A driver to try for the source; may be repeated"},
    {0}};

const cli_command cli_init = {.name = "init",
                              .usage = "SRC [NEWER_SRC]",
                              .summary =
                                  "Prints a commented policy; with two deliveries, it measures the noise",
                              .example = "ogrdelta init week1.gpkg week2.gpkg > policy.yaml",
                              .flags = {FLAGS},
                              .fewest = 1,
                              .most = 2,
                              .run = run};

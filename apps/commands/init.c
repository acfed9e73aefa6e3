#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli.h"

/* The file that standard output goes to, or NULL. A policy's relative paths start at its folder. */
static const char *output_file(char path[PATH_MAX])
{
    struct stat file;
    if (fstat(STDOUT_FILENO, &file) != 0 || !S_ISREG(file.st_mode) || file.st_nlink == 0)
        return NULL;
    ssize_t size = readlink("/proc/self/fd/1", path, PATH_MAX - 1);
    path[size > 0 ? size : 0] = '\0';
    return size > 0 ? path : NULL;
}

static int run(const cli_call *call)
{
    ogrdelta_error error;
    char path[PATH_MAX], *yaml = NULL, **options = CSLDuplicate(call->options);
    if (!call->json && output_file(path))
        options = CSLAddNameValue(options, "POLICY", path);
    ogrdelta_status status =
        ogrdelta_suggest_policy(call->arguments[0], call->arguments[1], (const char *const *)options,
                                cli_progress, "Reading", &yaml, &error);
    CSLDestroy(options);
    cli_progress_end();
    if (status != OGRDELTA_OK)
        return cli_fail(call, NULL, &error);
    if (call->json) {
        cli_json_open(NULL, '{');
        cli_json_text("yaml", yaml);
        cli_json_close('}');
    } else {
        (void)fputs(yaml, stdout); /* also under -quiet; main checks the stream */
    }
    ogrdelta_free(yaml);
    return CLI_DONE;
}

static const cli_flag FLAGS[] = {
    {"key", "COL,...", "IDENTITY", "The key, in place of the one that would be found"},
    {"layer", "NAME", "SOURCE_LAYER", "The layer; else the one named as the file, else the largest"},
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

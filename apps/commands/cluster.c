/* Hands over to the Python package in apps/python, and tells it where this library is. */
#include <cpl_conv.h>
#include <errno.h>
#include <stdlib.h>

#include "cli.h"
#include "os/process.h"

#define HOW_TO_INSTALL                                                                                       \
    "Install it, with Dask, by `pip install ./apps/cluster` in the source folder; or set OGRDELTA_PYTHON "   \
    "to "                                                                                                    \
    "a Python that has it"

/* It looks in no folder that the user happens to be in. */
static const char LAUNCHER[] =
    "import sys\n"
    "sys.path[:] = filter(None, sys.path)\n"
    "from importlib.util import find_spec\n"
    "if not find_spec('ogrdelta_cluster'):\n"
    "    sys.exit('ogrdelta: error: cluster needs the Python package ogrdelta-cluster, "
    "which %s lacks. " HOW_TO_INSTALL "' % sys.executable)\n"
    "from ogrdelta_cluster.command import main\n"
    "sys.exit(main())\n";

static const cli_flag FLAGS[] = {
    {"scheduler", "ADDRESS", NULL, "A Dask scheduler; without it, a cluster starts on this machine"},
    {"workers", "N", NULL, "The processes of that local cluster; else one for each CPU"},
    {"output", "DIR", NULL, "Write the delta there, a file for each shard"},
    {"f", "FORMAT", NULL, "Parquet or GPKG; else Parquet if GDAL has it"},
    {"overwrite", NULL, NULL, "Replace the output of an earlier run"},
    {"dry-run", NULL, NULL, "Commit nothing"},
    {"shards", "N", "SHARDS", "For a new store; else one for every 2 million rows"},
    {"range_rows", "N", "RANGE_ROWS", "The rows of a task, where a file can be split (250000)"},
    {0}};

static char **add_word(char **words, const char *flag, const char *value)
{
    words = CSLAddString(words, "");
    char **last = words + CSLCount(words) - 1;
    size_t size = strlen(flag) + strlen(value) + sizeof "--=";
    *last = CPLRealloc(*last, size);
    (void)snprintf(*last, size, "--%s=%s", flag, value);
    return words;
}

static char **list_words(const cli_call *call, const char *python)
{
    char **words = CSLAddString(CSLAddString(CSLAddString(NULL, python), "-c"), LAUNCHER);
    char **config = CPLGetConfigOptions();
    for (const cli_flag *flag = FLAGS; flag->name; flag++)
        if (!flag->option && cli_given(call, flag->name))
            words = flag->value ? add_word(words, flag->name, cli_given(call, flag->name))
                                : CSLAddString(words, CPLSPrintf("--%s", flag->name));
    for (char **option = call->options; option && *option; option++)
        words = add_word(words, "option", *option);
    for (char **option = config; option && *option; option++)
        words = add_word(words, "config", *option);
    CSLDestroy(config);
    if (call->json)
        words = CSLAddString(words, "--json");
    if (call->quiet)
        words = CSLAddString(words, "--quiet");
    return CSLAddString(CSLAddString(words, "--"), call->arguments[0]);
}

static int run(const cli_call *call)
{
    const char *chosen = getenv("OGRDELTA_PYTHON"), *python = chosen && *chosen ? chosen : "python3";
    char **words = list_words(call, python);
    od_name_library("OGRDELTA_LIBRARY", ogrdelta_version());
    od_become(words);
    int cause = errno;
    CSLDestroy(words);
    return cli_complain(
        call, call->arguments[0], CLI_FAILED,
        "cannot start %s: %s. cluster needs the Python package ogrdelta-cluster. " HOW_TO_INSTALL, python,
        strerror(cause));
}

const cli_command cli_cluster = {.name = "cluster",
                                 .usage = "POLICY [-scheduler ADDRESS] [-output DIR]",
                                 .summary = "Finds, writes and commits the same delta on a Dask cluster",
                                 .example =
                                     "ogrdelta cluster policy.yaml -scheduler tcp://head:8786 -output week12",
                                 .flags = {FLAGS, cli_source_flags, cli_store_flags, cli_view_flags},
                                 .fewest = 1,
                                 .most = 1,
                                 .run = run};

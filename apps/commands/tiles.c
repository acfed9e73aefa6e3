#include "lines.h"

static const cli_flag FLAGS[] = {
    {"zoom", "N|MIN-MAX", NULL, "The zoom levels, from 0 to 24; required"},
    {"buffer", "SHARE", NULL, "Also list tiles within this share of a tile, such as 0.1"},
    {"limit", "N", NULL, "Refuse to list more tiles than this; else 10000000"},
    {0}};

static ogrdelta_status make(const cli_call *call, ogrdelta_delta *delta, ogrdelta_line_func emit, void *data,
                            ogrdelta_error *error)
{
    char **options = NULL;
    for (const cli_flag *flag = FLAGS; flag->name; flag++)
        options = CSLSetNameValue(options, flag->name, cli_given(call, flag->name));
    ogrdelta_status status =
        ogrdelta_tiles(delta, (const char *const *)options, cli_progress, "Tiles", emit, data, error);
    CSLDestroy(options);
    return status;
}

static int run(const cli_call *call)
{
    if (!cli_given(call, "zoom"))
        return cli_complain(call, call->arguments[0], CLI_USAGE, "tiles need a zoom, as in -zoom 10-16");
    return lines_run(call, make);
}

const cli_command cli_tiles = {
    .name = "tiles",
    .usage = "POLICY -zoom MIN-MAX",
    .summary = "Prints z/x/y for each web map tile that a changed feature touches, or touched",
    .example = "ogrdelta tiles policy.yaml -zoom 10-16 -buffer 0.1 > expired.txt",
    .flags = {FLAGS, cli_source_flags, cli_store_flags, cli_replay_flags, lines_flags},
    .fewest = 1,
    .most = 1,
    .run = run};

#include <cpl_conv.h>
#include <errno.h>

#include "cli.h"

/* GDAL goes by a file's ending as well as by its content. */
static const char *ending_of(const char *start)
{
    static const char *const signs[][2] = {
        {"SQLite format 3", "gpkg"}, {"fgb", "fgb"}, {"PAR1", "parquet"}, {"PK\3\4", "zip"}, {"{", "json"},
        {"\x1E", "geojsons"},        {"<", "gml"}};
    start += STARTS_WITH(start, "\xEF\xBB\xBF") ? 3 : 0;
    start += strspn(start, " \t\r\n");
    for (size_t i = 0; i < sizeof signs / sizeof *signs; i++)
        if (STARTS_WITH(start, signs[i][0]))
            return signs[i][1];
    return "csv";
}

/* Most drivers read a file twice, which a pipe does not allow. Returns the copy's name, or NULL with errno.
 */
static const char *keep_standard_input(void)
{
    char start[256] = "";
    const char *folder = cli_scratch_folder(), *draft = folder ? CPLSPrintf("%s/stdin", folder) : NULL;
    FILE *file = draft ? fopen(draft, "w+b") : NULL;
    if (!file)
        return NULL;
    bool kept = cli_copy(stdin, file) && fseek(file, 0, SEEK_SET) == 0 &&
                (fread(start, 1, sizeof start - 1, file) || !ferror(file));
    const char *name = CPLSPrintf("%s.%s", draft, ending_of(start));
    return fclose(file) == 0 && kept && rename(draft, name) == 0 ? name : NULL;
}

static int name_source(const cli_call *call, char **names, char ***extra)
{
    const char *source = names[2] ? names[2] : cli_given(call, "source");
    if (source && strstr(source, "/vsistdin") && !(source = keep_standard_input()))
        return cli_complain(call, names[0], CLI_FAILED, "cannot keep standard input: %s", strerror(errno));
    if (source)
        *extra = CSLAddNameValue(*extra, "SOURCE", source);
    return CLI_DONE;
}

/* The names behind SRC choose among a dataset's layers, as in ogr2ogr. A policy of one layer takes one name,
 * which is that of the source's layer. */
static int name_layers(const cli_call *call, char **names, char ***extra, char ***words)
{
    ogrdelta_error error;
    ogrdelta_delta *audit = NULL;
    char **options = CSLSetNameValue(CSLAddString(NULL, "AUDIT=YES"), "STORE", cli_given(call, "store"));
    ogrdelta_status status =
        ogrdelta_open(names[0], (const char *const *)options, NULL, NULL, &audit, &error);
    bool is_dataset = audit && ogrdelta_is_dataset(audit);
    ogrdelta_close(audit);
    CSLDestroy(options);
    if (status != OGRDELTA_OK)
        return cli_fail(call, names[0], &error);
    if (is_dataset)
        *words = CSLInsertStrings(*words, -1, names + 3);
    else if (names[4])
        return cli_complain(call, NULL, CLI_USAGE,
                            "this policy describes one layer. Usage: ogrdelta filter %s",
                            call->command->usage);
    else
        *extra = CSLAddNameValue(*extra, "SOURCE_LAYER", names[3]);
    return CLI_DONE;
}

static int conclude(const cli_call *call, const char *policy, ogrdelta_delta *delta, char **outcome)
{
    const char *commit = cli_given(call, "commit"), *objection = CSLFetchNameValue(outcome, "OBJECTION");
    const char *lacks = CSLFetchNameValue(outcome, "LACKS");
    if (commit && !EQUAL(commit, "AUTO"))
        objection = CPLTestBool(commit) ? NULL : "of -commit NO";
    if (!ogrdelta_is_pending(delta))
        objection = "it only looks at the store";
    if (!objection)
        return cli_commit_delta(call, policy, delta, lacks);
    if (lacks)
        cli_warn("%s", lacks);
    if (call->json || !cli_given(call, "audit"))
        cli_report_uncommitted(call, policy, delta, objection);
    return CLI_DONE;
}

static int run(const cli_call *call)
{
    int status = CLI_DONE;
    char **names = NULL, **words = NULL, **extra = NULL, **outcome = NULL;
    ogrdelta_delta *delta = NULL;
    cli_ogr2ogr_split(call->arguments, &names, &words);
    int count = CSLCount(names);
    if (!names || count < 2)
        status = cli_complain(call, NULL, CLI_USAGE, "too few arguments. Usage: ogrdelta filter %s",
                              call->command->usage);
    else if (STARTS_WITH(names[1], "/vsistdout"))
        cli_results = stderr;
    if (names && status == CLI_DONE) {
        status = name_source(call, names, &extra);
        if (status == CLI_DONE && count > 3)
            status = name_layers(call, names, &extra, &words);
        if (status == CLI_DONE)
            status = cli_open(call, names[0], (const char *const *)extra, &delta);
        const char *commit = cli_given(call, "commit");
        if (status == CLI_DONE && commit && EQUAL(commit, "YES") && cli_given(call, "layer") &&
            ogrdelta_is_dataset(delta) && ogrdelta_hides_changes(delta))
            status = cli_complain(call, names[0], CLI_USAGE, CLI_LAYER_AND_COMMIT);
        if (status == CLI_DONE)
            status = cli_translate(call, names[0], delta, names[1], words, &outcome);
        if (status == CLI_DONE)
            status = conclude(call, names[0], delta, outcome);
    }
    ogrdelta_close(delta);
    CSLDestroy(names);
    CSLDestroy(words);
    CSLDestroy(extra);
    CSLDestroy(outcome);
    return status;
}

static const cli_flag FLAGS[] = {
    {"history", NULL, "HISTORY", "Write every version of every feature instead"},
    {"audit", NULL, "AUDIT", "Write the three audit layers instead"},
    {"commit", "AUTO|YES|NO", "COMMIT", "YES commits although the output is narrowed; NO never does"},
    {0}};

const cli_command cli_filter = {
    .name = "filter",
    .usage = "POLICY [ogr2ogr options] DST [SRC [LAYER...]]",
    .summary = "Writes only the changes, as ogr2ogr would; checks the output, then commits",
    .example = "ogrdelta filter policy.yaml -f GPKG -t_srs EPSG:4326 changes.gpkg parcels.shp",
    .flags = {cli_source_flags, cli_store_flags, cli_view_flags, cli_replay_flags, FLAGS},
    .fewest = 2,
    .most = -1,
    .passes_on = true,
    .run = run};

/* Writes a delta for `filter` and `diff`, to a dataset or through standard output. */
#include <cpl_conv.h>
#include <cpl_vsi.h>
#include <errno.h>

#include "cli.h"
#include "export/command.h"

void cli_ogr2ogr_split(char *const *arguments, char ***names, char ***words)
{
    for (char *const *word = arguments; *word;) {
        int arity = od_ogr2ogr_arity((const char *const *)word);
        if (!arity)
            *names = CSLAddString(*names, *word++);
        for (; arity && *word; arity--)
            *words = CSLAddString(*words, *word++);
    }
}

static const char *scratch;

static void remove_scratch(void)
{
    VSIRmdirRecursive(scratch);
}

const char *cli_scratch_folder(void)
{
    /* The library removes it only after the process has ended. */
    if (!scratch && (scratch = ogrdelta_scratch_folder()) != NULL)
        (void)atexit(remove_scratch);
    return scratch;
}

bool cli_copy(FILE *from, FILE *to)
{
    char bytes[1 << 16];
    for (size_t size; !feof(from);) {
        size = fread(bytes, 1, sizeof bytes, from);
        if (ferror(from) || cli_interrupted() || fwrite(bytes, 1, size, to) < size)
            return false;
    }
    return fflush(to) == 0;
}

/* A stream cannot be read again, so it is written to the file `path` first. */
static int divert_stream(const cli_call *call, const char *policy, const char *format,
                         char path[FILENAME_MAX])
{
    cli_results = stderr;
    GDALDriverH driver = format ? GDALGetDriverByName(format) : NULL;
    if (!driver)
        return cli_complain(call, policy, CLI_USAGE, "/vsistdout/ needs a format, as in -f GeoJSON");
    if (EQUAL(format, "OpenFileGDB") || EQUAL(format, "ESRI Shapefile") || EQUAL(format, "MapInfo File"))
        return cli_complain(call, policy, CLI_USAGE, "%s is several files, so it cannot go to /vsistdout/",
                            format);
    const char *endings = GDALGetMetadataItem(driver, GDAL_DMD_EXTENSIONS, NULL),
               *folder = cli_scratch_folder();
    if (!folder)
        return cli_complain(call, policy, CLI_FAILED, "cannot make a temporary folder: %s", strerror(errno));
    (void)snprintf(path, FILENAME_MAX, "%s/delta.%.*s", folder, endings ? (int)strcspn(endings, " ") : 0,
                   endings ? endings : "");
    return CLI_DONE;
}

static ogrdelta_status send_stream(const char *path, ogrdelta_error *error)
{
    FILE *file = fopen(path, "rb");
    bool sent = file && cli_copy(file, stdout);
    int cause = errno;
    if (file)
        (void)fclose(file);
    clearerr(stdout); /* or main would report it again */
    return sent ? OGRDELTA_OK : od_fail(error, "cannot write to standard output: %s", strerror(cause));
}

int cli_translate(const cli_call *call, const char *policy, ogrdelta_delta *delta, const char *output,
                  char **ogr2ogr_options, char ***outcome)
{
    const char *const *words = (const char *const *)ogr2ogr_options;
    char diverted[FILENAME_MAX];
    ogrdelta_error error;
    od_command command;
    od_ogr2ogr_read(words, &command);
    od_command_free(&command);
    bool streams = STARTS_WITH(output, "/vsistdout") || strcmp(output, "/dev/stdout") == 0;
    int refusal = streams ? divert_stream(call, policy, command.format, diverted) : CLI_DONE;
    if (refusal != CLI_DONE)
        return refusal;
    ogrdelta_status status =
        ogrdelta_export(delta, streams ? diverted : output, words, cli_progress, "Writing", outcome, &error);
    cli_progress_end();
    cli_outcome_warn(*outcome);
    const char *lacks = CSLFetchNameValue(*outcome, "LACKS");
    if (lacks && streams && STARTS_WITH(lacks, diverted))
        *outcome = CSLSetNameValue(*outcome, "LACKS", CPLSPrintf("the output%s", lacks + strlen(diverted)));
    if (status == OGRDELTA_OK && streams)
        status = send_stream(diverted, &error);
    if (status == OGRDELTA_OK)
        return CLI_DONE;
    /* A comparison has no policy, and nothing to commit. */
    return cli_complain(call, policy, status == OGRDELTA_USAGE ? CLI_USAGE : CLI_FAILED, "%s%s",
                        error.message, policy ? ". Nothing was committed" : "");
}

/* Writes a delta as ogr2ogr would, and checks what was written. */
#include <cpl_conv.h>
#include <errno.h>
#include <fcntl.h>
#include <gdal_utils.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli.h"

typedef struct job {
    const cli_call *call;
    const char *policy;
    ogrdelta_delta *delta;
    char **words;
    char *output;
    char *driver, *layer; /* as written */
    int64_t rows;         /* that the delta's table has */
} job;

/* A comparison has no policy, and nothing to commit. */
static int fail(const job *work, int status, const char *message)
{
    return cli_complain(work->call, work->policy, status, "%s%s", message,
                        work->policy ? ". Nothing was committed" : "");
}

static const char *value_of(char **words, const char *name)
{
    char **found = cli_ogr2ogr_find(words, name);
    return found ? found[1] : NULL;
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat left, right;
    return a && b && stat(a, &left) == 0 && stat(b, &right) == 0 && left.st_dev == right.st_dev &&
           left.st_ino == right.st_ino;
}

static bool adds_rows(char **words)
{
    return cli_ogr2ogr_find(words, "-append") || cli_ogr2ogr_find(words, "-addfields");
}

static int check_output(const job *work)
{
    bool updates = adds_rows(work->words) || cli_ogr2ogr_find(work->words, "-update") ||
                   cli_ogr2ogr_find(work->words, "-overwrite");
    if (is_same_file(work->output, ogrdelta_item(work->delta, "STORE")) ||
        is_same_file(work->output, work->policy) ||
        (is_same_file(work->output, ogrdelta_item(work->delta, "SOURCE")) &&
         !(updates && value_of(work->words, "-nln"))))
        return cli_complain(
            work->call, work->policy, CLI_USAGE,
            "%s is the delivery, the policy or the store. The output comes first: ogrdelta %s %s",
            work->output, work->call->command->name, work->call->command->usage);
    return CLI_DONE;
}

/* A stream cannot be read again, so it is written to a file first. */
static int divert_stream(job *work)
{
    const char *format =
        value_of(work->words, "-f") ? value_of(work->words, "-f") : value_of(work->words, "-of");
    GDALDriverH driver = format ? GDALGetDriverByName(format) : NULL;
    if (!driver)
        return cli_complain(work->call, work->policy, CLI_USAGE,
                            "/vsistdout/ needs a format, as in -f GeoJSON");
    const char *endings = GDALGetMetadataItem(driver, GDAL_DMD_EXTENSIONS, NULL),
               *folder = cli_scratch_folder();
    if (!folder)
        return cli_complain(work->call, work->policy, CLI_FAILED, "cannot make a temporary folder: %s",
                            strerror(errno));
    CPLFree(work->output);
    work->output = CPLStrdup(CPLSPrintf("%s/delta.%.*s", folder, endings ? (int)strcspn(endings, " ") : 0,
                                        endings ? endings : ""));
    if (EQUAL(format, "ESRI Shapefile") || EQUAL(format, "OpenFileGDB") || EQUAL(format, "MapInfo File"))
        return cli_complain(work->call, work->policy, CLI_USAGE,
                            "%s is several files, so it cannot go to /vsistdout/", format);
    return CLI_DONE;
}

static int send_stream(const job *work)
{
    int file = open(work->output, O_RDONLY | O_CLOEXEC);
    bool sent = file >= 0 && cli_copy(file, STDOUT_FILENO);
    int cause = errno;
    if (file >= 0)
        close(file);
    return sent ? CLI_DONE
                : fail(work, CLI_FAILED, CPLSPrintf("cannot write to standard output: %s", strerror(cause)));
}

/* A driver may launder the layer's name. It is then the last one made. */
static void note_names(job *work, GDALDatasetH written)
{
    CPLPushErrorHandler(CPLQuietErrorHandler);
    OGRLayerH layer = GDALDatasetGetLayerByName(written, work->layer);
    if (!layer && GDALDatasetGetLayerCount(written) > 0)
        layer = GDALDatasetGetLayer(written, GDALDatasetGetLayerCount(written) - 1);
    CPLPopErrorHandler();
    work->driver = CPLStrdup(GDALGetDriverShortName(GDALGetDatasetDriver(written)));
    if (layer) {
        CPLFree(work->layer);
        work->layer = CPLStrdup(OGR_L_GetName(layer));
    }
}

static int write_rows(job *work)
{
    int failures = cli_gdal_failures(), usage_error = FALSE;
    char **words = CSLDuplicate(work->words);
    if (!cli_ogr2ogr_find(words, "-progress"))
        words = CSLAddString(words, "-progress");
    GDALVectorTranslateOptions *options = GDALVectorTranslateOptionsNew(words, NULL);
    CSLDestroy(words);
    if (!options)
        return cli_complain(work->call, work->policy, CLI_USAGE, "ogr2ogr's options are wrong: %s",
                            CPLGetLastErrorMsg());
    GDALVectorTranslateOptionsSetProgress(options, cli_progress, "Writing");
    GDALDatasetH source = ogrdelta_dataset(work->delta);
    GDALDatasetH written =
        source ? GDALVectorTranslate(work->output, NULL, 1, &source, options, &usage_error) : NULL;
    if (written) {
        work->rows = OGR_L_GetFeatureCount(GDALDatasetGetLayer(source, 0), TRUE);
        note_names(work, written);
        GDALClose(written);
    }
    if (source)
        GDALClose(source);
    GDALVectorTranslateOptionsFree(options);
    cli_progress_end();
    if (cli_interrupted())
        return fail(work, CLI_FAILED, "interrupted");
    if (!written || cli_gdal_failures() > failures)
        return fail(work, usage_error ? CLI_USAGE : CLI_FAILED,
                    CPLSPrintf("writing %s failed", work->output));
    return CLI_DONE;
}

static int check_rows(const job *work, int64_t before, const char **objection)
{
    GDALDriverH driver = GDALGetDriverByName(work->driver);
    if (!work->rows)
        return CLI_DONE;
    if (EQUAL(work->driver, "Memory") || EQUAL(work->driver, "MEM") ||
        STARTS_WITH(work->output, "/vsimem/") ||
        (!EQUAL(work->driver, "PGDump") && !GDALGetMetadataItem(driver, GDAL_DCAP_OPEN, NULL))) {
        *objection = "that output cannot be read again";
        return CLI_DONE;
    }
    cli_written found = cli_read_back(work->output, work->driver, work->layer);
    if (cli_interrupted())
        return fail(work, CLI_FAILED, "interrupted");
    if (!found.opens)
        return fail(work, CLI_FAILED,
                    CPLSPrintf("%s cannot be read again; the disk may be full", work->output));
    if (found.rows >= 0 && found.rows - before != work->rows)
        return fail(work, CLI_FAILED,
                    CPLSPrintf("%s got %s of the delta's %s rows. The disk may be full, or %s may drop some, "
                               "such as rows without geometry",
                               work->output, cli_grouped(found.rows - before), cli_grouped(work->rows),
                               work->driver));
    if (!found.has_kind && strcmp(ogrdelta_table_name(work->delta, 0), "delta_events") != 0)
        *objection = "the output has no delta_kind";
    return CLI_DONE;
}

int cli_translate(const cli_call *call, const char *policy, ogrdelta_delta *delta, const char *output,
                  char **ogr2ogr_options, const char **objection)
{
    static char narrowed[80];
    const char *name = value_of(ogr2ogr_options, "-nln"), *narrowing = cli_ogr2ogr_narrowing(ogr2ogr_options);
    job work = {call,
                policy,
                delta,
                ogr2ogr_options,
                CPLStrdup(output),
                NULL,
                CPLStrdup(name ? name : ogrdelta_table_name(delta, 0)),
                0};
    bool streams = STARTS_WITH(output, "/vsistdout") || strcmp(output, "/dev/stdout") == 0;
    if (streams)
        cli_results = stderr;
    (void)snprintf(narrowed, sizeof narrowed, "%s may leave out rows or fields", narrowing ? narrowing : "");
    *objection = narrowing ? narrowed : ogrdelta_hides_changes(delta) ? "-kinds leaves out changes" : NULL;

    int status = streams ? divert_stream(&work) : check_output(&work);
    int64_t before =
        status == CLI_DONE && adds_rows(work.words) ? cli_read_back(work.output, NULL, work.layer).rows : 0;
    if (status == CLI_DONE)
        status = write_rows(&work);
    if (status == CLI_DONE && !narrowing)
        status = check_rows(&work, before, objection);
    ogrdelta_error error;
    if (status == CLI_DONE && !streams && ogrdelta_secure_output(work.output, &error) != OGRDELTA_OK)
        status = fail(&work, CLI_FAILED, error.message);
    if (status == CLI_DONE && streams)
        status = send_stream(&work);
    CPLFree(work.output);
    CPLFree(work.driver);
    CPLFree(work.layer);
    return status;
}

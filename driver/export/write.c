/* Writes a delta as ogr2ogr would, for `filter` and the cluster, and checks what was written. */
#include <cpl_conv.h>
#include <cpl_string.h>
#include <gdal_utils.h>

#include "base/names.h"
#include "export/verdict.h"

typedef struct writing {
    od_command command;
    GDALProgressFunc progress;
    void *progress_data;
    char ***outcome;
    od_error failure;     /* the first that GDAL reported */
    char *driver, *layer; /* as written */
} writing;

static void CPL_STDCALL note_message(CPLErr level, CPLErrorNum number, const char *message)
{
    enum { MOST_WARNINGS = 1000 };
    (void)number;
    writing *work = CPLGetErrorHandlerUserData();
    od_error masked;
    od_error_set(&masked, OGRDELTA_FAILED, "%s", message);
    /* PROJ reports each code that it does not know, though GDAL goes on to use the definition beside it. */
    bool fails = level >= CE_Failure && !STARTS_WITH(message, "PROJ: ");
    if (fails && !work->failure.status)
        work->failure = masked;
    else if (!fails && CSLCount(*work->outcome) < MOST_WARNINGS)
        *work->outcome = CSLAddNameValue(*work->outcome, "WARNING", masked.message);
}

/* A driver may launder the layer's name. It is then the last one made. */
static void note_names(writing *work, GDALDatasetH written)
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

static od_status go_on(const writing *work, od_error *error)
{
    return work->progress(1, NULL, work->progress_data)
               ? OGRDELTA_OK
               : od_fail_as(error, OGRDELTA_CANCELLED, "interrupted");
}

static od_status write_rows(writing *work, GDALDatasetH source, const char *const *arguments, od_error *error)
{
    int usage_error = FALSE;
    char **words = CSLDuplicate((char **)arguments);
    if (CSLFindString(words, "-progress") < 0)
        words = CSLAddString(words, "-progress");
    CPLPushErrorHandlerEx(note_message, work);
    CPLSetCurrentErrorHandlerCatchDebug(FALSE);
    GDALVectorTranslateOptions *options = GDALVectorTranslateOptionsNew(words, NULL);
    if (options) {
        GDALVectorTranslateOptionsSetProgress(options, work->progress, work->progress_data);
        GDALDatasetH written =
            GDALVectorTranslate(work->command.output, NULL, 1, &source, options, &usage_error);
        if (written) {
            note_names(work, written);
            GDALClose(written);
        }
    }
    CPLPopErrorHandler();
    CSLDestroy(words);
    if (!options)
        return od_fail_as(error, OGRDELTA_USAGE, "ogr2ogr's options are wrong: %s", work->failure.message);
    GDALVectorTranslateOptionsFree(options);
    OD_TRY(go_on(work, error));
    if (work->driver && !work->failure.status)
        return OGRDELTA_OK;
    return od_fail_as(error, usage_error ? OGRDELTA_USAGE : OGRDELTA_FAILED, "writing %s failed: %s",
                      work->command.output,
                      work->failure.status ? work->failure.message : "GDAL gave no reason");
}

static od_status check_rows(const writing *work, OGRLayerH source, int64_t before, od_verdict *verdict,
                            od_error *error)
{
    const char *output = work->command.output;
    int64_t rows = OGR_L_GetFeatureCount(source, TRUE);
    if (!rows)
        return OGRDELTA_OK;
    if (EQUAL(work->driver, "Memory") || EQUAL(work->driver, "MEM") || STARTS_WITH(output, "/vsimem/") ||
        (!EQUAL(work->driver, "PGDump") &&
         !GDALGetMetadataItem(GDALGetDriverByName(work->driver), GDAL_DCAP_OPEN, NULL))) {
        od_verdict_object(verdict, "that output cannot be read again");
        return OGRDELTA_OK;
    }
    od_written found = od_read_back(output, work->driver, work->layer, work->progress, work->progress_data);
    OD_TRY(go_on(work, error));
    if (!found.opens)
        return od_fail(error, "%s cannot be read again; the disk may be full", output);
    if (found.rows >= 0 && found.rows - before != rows)
        return od_fail(error,
                       "%s got %s of the delta's %s rows. The disk may be full, or %s may drop some, such as "
                       "rows without geometry",
                       output, od_grouped((uint64_t)(found.rows - before)).text,
                       od_grouped((uint64_t)rows).text, work->driver);
    if (!found.has_kind && OGR_L_FindFieldIndex(source, "delta_kind", TRUE) >= 0)
        od_verdict_object(verdict, "the output has no delta_kind");
    return OGRDELTA_OK;
}

od_status od_export_write(ogrdelta_delta *delta, GDALDatasetH source, const char *output,
                          const char *const *arguments, GDALProgressFunc progress, void *progress_data,
                          od_verdict *verdict, char ***outcome, od_error *error)
{
    od_status status;
    writing work = {.progress = progress ? progress : GDALDummyProgress,
                    .progress_data = progress_data,
                    .outcome = outcome};
    od_ogr2ogr_read(arguments, &work.command);
    work.command.output = output;
    work.layer = CPLStrdup(work.command.layer ? work.command.layer : ogrdelta_table_name(delta, 0));
    if (work.command.narrowing)
        od_verdict_object(verdict, "%s may leave out rows or fields", work.command.narrowing);
    if (ogrdelta_hides_changes(delta))
        od_verdict_object(verdict, "-kinds leaves out changes");
    int64_t before =
        work.command.appends ? od_read_back(output, NULL, work.layer, work.progress, progress_data).rows : 0;
    OD_GOTO(write_rows(&work, source, arguments, error));
    if (!work.command.narrowing)
        OD_GOTO(check_rows(&work, GDALDatasetGetLayer(source, 0), before, verdict, error));
    status = od_secure_output(output, NULL, 0, error);
cleanup:
    CPLFree(work.driver);
    CPLFree(work.layer);
    return status;
}

/* Writes a delta as ogr2ogr would, for `filter` and the cluster, and checks what was written. */
#include <cpl_conv.h>
#include <cpl_string.h>
#include <gdal_utils.h>

#include "api/delta.h"
#include "export/read_back.h"

typedef struct writing {
    od_command command;
    GDALProgressFunc progress;
    void *progress_data;
    char ***outcome;
    od_error failure; /* the first that GDAL reported */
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

static od_status write_rows(writing *work, GDALDatasetH source, const char *const *arguments, od_error *error)
{
    int usage_error = FALSE;
    bool is_written = false;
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
            work->command.format = GDALGetDriverShortName(GDALGetDatasetDriver(written));
            is_written = true;
            GDALClose(written);
        }
    }
    CPLPopErrorHandler();
    CSLDestroy(words);
    if (!options)
        return od_fail_as(error, OGRDELTA_USAGE, "ogr2ogr's options are wrong: %s", work->failure.message);
    GDALVectorTranslateOptionsFree(options);
    if (!work->progress(1, NULL, work->progress_data))
        return od_fail_as(error, OGRDELTA_CANCELLED, "interrupted");
    if (is_written && !work->failure.status)
        return OGRDELTA_OK;
    return od_fail_as(error, usage_error ? OGRDELTA_USAGE : OGRDELTA_FAILED, "writing %s failed: %s",
                      od_command_label(&work->command).text,
                      work->failure.status ? work->failure.message : "GDAL gave no reason");
}

od_status od_export_write(ogrdelta_delta *delta, GDALDatasetH source, const od_command *command,
                          const char *const *arguments, GDALProgressFunc progress, void *progress_data,
                          char ***outcome, od_error *error)
{
    od_status status;
    ogrdelta_table *table = NULL;
    od_read_back *before = NULL;
    od_verdict verdict = {0};
    writing work = {*command, progress ? progress : GDALDummyProgress, progress_data, .outcome = outcome};
    const char *older = ogrdelta_item(delta, "OLD_SOURCE"), *newer = ogrdelta_item(delta, "NEW_SOURCE");
    if (older)
        OD_GOTO(od_spare_inputs(od_delta_tracker(delta), older, command, error));
    OD_GOTO(od_spare_inputs(od_delta_tracker(delta), newer ? newer : od_delta_options(delta)->scan.source,
                            command, error));
    if (command->narrowing)
        od_verdict_object(&verdict, "%s may leave out rows or fields", command->narrowing);
    if (ogrdelta_hides_changes(delta))
        od_verdict_object(&verdict, "-kinds leaves out changes");
    OD_GOTO(ogrdelta_table_get(delta, ogrdelta_table_name(delta, 0), &table, error));
    if (command->appends && !command->narrowing && ogrdelta_table_rows(table)) {
        OD_GOTO(od_read_back_new(table, &work.command, progress, progress_data, &before, error));
        OD_GOTO(od_read_back_existing(before, error));
    }
    OD_GOTO(write_rows(&work, source, arguments, error));
    if (!command->narrowing)
        OD_GOTO(od_judge_output(delta, &work.command, before, progress, progress_data, &verdict, error));
    status = od_secure_output(command->output, NULL, 0, error);
    if (*verdict.objection)
        *outcome = CSLAddNameValue(*outcome, "OBJECTION", verdict.objection);
    if (*verdict.lacks)
        *outcome = CSLAddNameValue(*outcome, "LACKS", verdict.lacks);
cleanup:
    od_read_back_free(before);
    return status;
}

/* Writes a delta as ogr2ogr would, for `filter` and the cluster, and checks what was written. */
#include <cpl_conv.h>
#include <cpl_string.h>
#include <gdal_utils.h>

#include "api/delta.h"
#include "export/layers.h"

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
        words = CSLInsertString(words, 0, "-progress");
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

static od_status spare_inputs(const ogrdelta_delta *delta, const od_command *command, od_error *error)
{
    const od_options *options = od_delta_options(delta);
    const char *older = ogrdelta_item(delta, "OLD_SOURCE"), *newer = ogrdelta_item(delta, "NEW_SOURCE");
    if (older)
        OD_TRY(od_spare_inputs(od_delta_dataset(delta), older, command, error));
    return od_spare_inputs(od_delta_dataset(delta), newer ? newer : options->scan.source, command, error);
}

od_status od_export_write(ogrdelta_delta *delta, GDALDatasetH source, const od_command *command,
                          const char *const *arguments, GDALProgressFunc progress, void *progress_data,
                          char ***outcome, od_error *error)
{
    od_status status;
    od_verdict verdict = {0};
    writing work = {*command, progress ? progress : GDALDummyProgress, progress_data, .outcome = outcome};
    od_layers written = {.command = &work.command, .progress = progress, .progress_data = progress_data};
    bool merges = od_layers_are_merged(delta, command), is_checked = !command->narrowing && !merges;
    OD_GOTO(spare_inputs(delta, command, error));
    if (merges && !command->appends && !command->narrowing)
        OD_GOTO(od_fail_as(error, OGRDELTA_USAGE,
                           "-nln would give several layers one name. Leave it out, or choose one layer"));
    if (command->narrowing)
        od_verdict_object(&verdict, "%s may leave out rows or fields", command->narrowing);
    od_layers_judge_choice(delta, command, &verdict);
    if (ogrdelta_hides_changes(delta))
        od_verdict_object(&verdict, "-kinds leaves out changes");
    OD_GOTO(od_layers_find(&written, delta, error));
    if (is_checked && command->appends)
        OD_GOTO(od_layers_note_existing(&written, error));
    OD_GOTO(write_rows(&work, source, arguments, error));
    if (is_checked)
        OD_GOTO(od_judge_output(&written, &verdict, error));
    status = od_secure_output(command->output, NULL, 0, error);
    if (*verdict.objection)
        *outcome = CSLAddNameValue(*outcome, "OBJECTION", verdict.objection);
    if (*verdict.lacks)
        *outcome = CSLAddNameValue(*outcome, "LACKS", verdict.lacks);
cleanup:
    od_layers_free(&written);
    return status;
}

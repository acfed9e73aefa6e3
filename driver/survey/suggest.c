#include "base/progress.h"
#include "survey/survey.h"

ogrdelta_status ogrdelta_suggest_policy(const char *source, const char *newer, const char *const *options,
                                        GDALProgressFunc progress, void *progress_data, char **yaml,
                                        ogrdelta_error *error)
{
    od_status status;
    od_survey survey = {.progress = progress, .progress_data = progress_data};
    const char *text = NULL;
    *yaml = NULL;
    if (!source)
        return od_fail_as(error, OGRDELTA_USAGE, "a policy is made from a delivery, and none was named");
    OD_GOTO(od_survey_take_options(&survey, options, error));
    OD_GOTO(od_survey_make(&survey, source, newer, error));
    if (newer)
        OD_GOTO(od_survey_measure_noise(&survey, error));
    OD_GOTO(od_survey_write(&survey, &text, error));
    OD_GOTO(od_progress(progress, progress_data, 1, error));
    *yaml = od_format("%s", text);
    if (!*yaml)
        status = od_no_memory(error);
cleanup:
    od_survey_free(&survey);
    return status;
}

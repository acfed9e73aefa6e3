#include "base/progress.h"
#include "survey/survey.h"

ogrdelta_status ogrdelta_suggest_policy(const char *source, const char *newer, const char *const *options,
                                        GDALProgressFunc progress, void *progress_data, char **yaml,
                                        ogrdelta_error *error)
{
    od_status status;
    od_survey survey = {.progress = progress, .progress_data = progress_data};
    const char *text = NULL;
    od_policy *policy = NULL;
    *yaml = NULL;
    if (!source)
        return od_fail_as(error, OGRDELTA_USAGE, "a policy is made from a delivery, and none was named");
    OD_GOTO(od_survey_take_options(&survey, options, error));
    OD_GOTO((survey.all ? od_survey_make_all : od_survey_make)(&survey, source, newer, error));
    if (newer)
        OD_GOTO(od_survey_measure_noise(&survey, error));
    else
        od_survey_choose_ceilings(&survey, NULL);
    OD_GOTO(od_survey_write(&survey, &text, error));
    if (survey.all) /* so many layers and columns may be past a policy's limits */
        OD_GOTO(od_policy_parse("the policy from init", od_span_of(text), &policy, error));
    OD_GOTO(od_progress(progress, progress_data, 1, error));
    *yaml = od_format("%s", text);
    if (!*yaml)
        status = od_no_memory(error);
cleanup:
    od_policy_free(policy);
    od_survey_free(&survey);
    return status;
}

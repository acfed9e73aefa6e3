/* One shard's part of the output. It is written and checked as `filter` would do it. */
#include <cpl_string.h>

#include "cluster/plan.h"

static od_status write_part(ogrdelta_delta *delta, const char *path, const char *format, od_error *error)
{
    const char *const arguments[] = {"-f", format, "-nomd", NULL};
    char **outcome = NULL;
    if (!GDALGetDriverByName(format))
        return od_fail(error, "a worker's GDAL has no %s driver. Install it, or choose another format",
                       format);
    od_status status = ogrdelta_export(delta, path, arguments, NULL, NULL, &outcome, error);
    const char *objection = CSLFetchNameValue(outcome, "OBJECTION"),
               *lacks = CSLFetchNameValue(outcome, "LACKS");
    if (status == OGRDELTA_OK && objection)
        status = od_fail(error, "%s is not the whole of its shard's delta: %s", path, objection);
    else if (lacks)
        CPLError(CE_Warning, CPLE_AppDefined, "%s. To get that too, replay the run to a format that holds it",
                 lacks);
    CSLDestroy(outcome);
    return status;
}

ogrdelta_status ogrdelta_cluster_write(ogrdelta_bytes plan, size_t shard, const char *path,
                                       const char *format, ogrdelta_error *error)
{
    od_status status;
    od_stage stage = {0};
    ogrdelta_delta *delta = NULL;
    OD_GOTO(od_stage_join(&stage, plan, shard, error));
    OD_GOTO(od_stage_load(&stage, shard, &delta, error));
    status = write_part(delta, path, format, error);
cleanup:
    ogrdelta_close(delta);
    od_stage_leave(&stage);
    return status;
}

/* The public way to write a delta. export/ does the work, but the dataset that it reads is this folder's. */
#include <cpl_string.h>

#include "export/verdict.h"

ogrdelta_status ogrdelta_export(ogrdelta_delta *delta, const char *output, const char *const *arguments,
                                GDALProgressFunc progress, void *progress_data, char ***outcome,
                                ogrdelta_error *error)
{
    od_verdict verdict = {0};
    ogrdelta_table *table = NULL;
    *outcome = NULL;
    OD_TRY(ogrdelta_table_get(delta, ogrdelta_table_name(delta, 0), &table, error));
    GDALDatasetH source = ogrdelta_dataset(delta);
    if (!source)
        return od_fail(error, "%s", CPLGetLastErrorMsg());
    od_status status =
        od_export_write(delta, source, output, arguments, progress, progress_data, &verdict, outcome, error);
    GDALClose(source);
    if (*verdict.objection)
        *outcome = CSLAddNameValue(*outcome, "OBJECTION", verdict.objection);
    return status;
}

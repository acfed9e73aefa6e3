/* What the page says of the delta as a whole, and of the runs before it. */
#include <cpl_conv.h>
#include <inttypes.h>

#include "parts.h"

static void put_masked(FILE *out, const char *text)
{
    char *masked = text ? CPLStrdup(text) : NULL;
    if (masked)
        ogrdelta_redact(masked);
    report_put_text(out, masked);
    CPLFree(masked);
}

static void put_member(FILE *out, const char *name, const char *text)
{
    report_put_text(out, name);
    (void)fputc(':', out);
    put_masked(out, text);
    (void)fputc(',', out);
}

static void put_facts(FILE *out, const cli_call *call, const char *policy, ogrdelta_delta *delta)
{
    for (const char *const *item = ogrdelta_metadata(delta); *item; item++) {
        int size = (int)strcspn(*item, "=");
        put_member(out, CPLSPrintf("%.*s", size, *item), *item + size + 1);
    }
    put_member(out, "policy", policy);
    put_member(out, "older", !policy && call->count > 1 ? call->arguments[0] : NULL);
    put_member(out, "newer", !policy && call->count > 1 ? call->arguments[1] : NULL);
    put_member(out, "refusal", ogrdelta_refusal(delta));
    put_member(out, "version", ogrdelta_version());
    (void)fputs("\"options\":[", out);
    for (char **option = call->options; option && *option; option++) {
        (void)fputs(option == call->options ? "" : ",", out);
        put_masked(out, *option);
    }
    (void)fputs("],\"warnings\":[", out);
    for (const char *warning, *comma = ""; (warning = ogrdelta_take_warning(delta)) != NULL; comma = ",") {
        cli_warn("%s", warning);
        (void)fputs(comma, out);
        put_masked(out, warning);
    }
    (void)fputs("],", out);
}

static ogrdelta_status put_causes(FILE *out, ogrdelta_delta *delta, ogrdelta_error *error)
{
    const ogrdelta_cause *const *causes = NULL;
    if (ogrdelta_causes(delta, &causes, error))
        return error->status;
    (void)fputs("\"causes\":[", out);
    for (int i = 0; causes[i]; i++) {
        const ogrdelta_cause *cause = causes[i];
        (void)fprintf(out, "%s{\"rows\":%" PRId64 ",\"alone\":%" PRId64 ",", i ? "," : "", cause->rows,
                      cause->alone);
        put_member(out, "column", cause->column);
        put_member(out, "old", cause->old_value);
        put_member(out, "new", cause->new_value);
        (void)fputs("\"shift\":", out);
        report_put_real(out, cause->shift);
        (void)fputc('}', out);
    }
    (void)fputs("],", out);
    return OGRDELTA_OK;
}

static void put_run(FILE *out, OGRFeatureH run)
{
    static const char *const texts[] = {"applied_at", "source_name", "status", "overrides"};
    static const char *const counts[] = {"inserted", "updated", "deleted", "rehashed", "run_id"};
    (void)fputc('{', out);
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        put_member(out, texts[i], cli_field_text(run, OGR_F_GetFieldIndex(run, texts[i])));
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++)
        (void)fprintf(out, "%s\"%s\":%" PRId64, i ? "," : "", counts[i],
                      (int64_t)OGR_F_GetFieldAsInteger64(run, OGR_F_GetFieldIndex(run, counts[i])));
    (void)fputc('}', out);
}

/* The latest runs, up to the one that is shown. */
static ogrdelta_status put_runs(FILE *out, const cli_call *call, const char *policy, ogrdelta_error *error)
{
    enum { MOST_RUNS = 30 };
    const char *store = CSLFetchNameValue(call->options, "STORE");
    int64_t last = CPLAtoGIntBig(CSLFetchNameValueDef(call->options, "RUN", "0"));
    const char *options[] = {"AUDIT=YES", store ? CPLSPrintf("STORE=%s", store) : NULL, NULL};
    ogrdelta_delta *audit = NULL;
    ogrdelta_table *runs = NULL;
    ogrdelta_cursor *cursor = NULL;
    ogrdelta_status status;
    if ((status = ogrdelta_open(policy, options, NULL, NULL, &audit, error)) != OGRDELTA_OK ||
        (status = ogrdelta_table_get(audit, "delta_runs", &runs, error)) != OGRDELTA_OK ||
        (status = ogrdelta_cursor_open(runs, &cursor, error)) != OGRDELTA_OK)
        goto cleanup;
    int shown = 0;
    for (int64_t row = ogrdelta_table_rows(runs) - 1; row >= 0 && shown < MOST_RUNS; row--) {
        OGRFeatureH run = NULL;
        if ((status = ogrdelta_cursor_read(cursor, row, &run, error)) != OGRDELTA_OK)
            goto cleanup;
        if (!last || OGR_F_GetFieldAsInteger64(run, OGR_F_GetFieldIndex(run, "run_id")) <= last) {
            (void)fputs(shown++ ? "," : "", out);
            put_run(out, run);
        }
        OGR_F_Destroy(run);
    }
cleanup:
    ogrdelta_cursor_close(cursor);
    ogrdelta_close(audit);
    return status;
}

ogrdelta_status report_put_data(FILE *out, const cli_call *call, const char *policy, ogrdelta_delta *delta,
                                ogrdelta_error *error)
{
    const char *last_run = ogrdelta_item(delta, "LAST_RUN");
    (void)fputc('{', out);
    put_facts(out, call, policy, delta);
    (void)fputs("\"runs\":[", out);
    if (policy && last_run && CPLAtoGIntBig(last_run) && put_runs(out, call, policy, error))
        return error->status;
    (void)fputs("],", out);
    if (put_causes(out, delta, error) || report_put_rows(out, delta, error))
        return error->status;
    (void)fputc('}', out);
    return OGRDELTA_OK;
}

/* What the page says of the delta as a whole, and of the runs before it. */
#include <cpl_conv.h>

#include "parts.h"

/* Returns whether the text held a password. */
static bool put_masked(od_buffer *out, const char *name, const char *text)
{
    char *masked = text ? CPLStrdup(text) : NULL;
    if (masked)
        ogrdelta_redact(masked);
    od_json_text(out, name, masked);
    bool differs = masked && strcmp(masked, text) != 0;
    CPLFree(masked);
    return differs;
}

/* The words that make another command find the same delta. */
static void put_flags(od_buffer *out, const cli_call *call)
{
    const cli_flag *const lists[] = {cli_source_flags, cli_store_flags, cli_replay_flags};
    bool masked = put_masked(out, "target", cli_given(call, "target"));
    od_json_open(out, "flags", '[');
    for (size_t i = 0; i < sizeof lists / sizeof(void *); i++) {
        for (const cli_flag *flag = lists[i]; flag->name; flag++) {
            bool carries = flag->option && strcmp(flag->name, "id") != 0; /* the page adds that itself */
            char **values = carries ? CSLFetchNameValueMultiple(call->options, flag->option) : NULL;
            for (char **value = values; value && *value; value++) {
                if (flag->value || CPLTestBool(*value))
                    od_json_text(out, NULL, CPLSPrintf("-%s", flag->name));
                if (flag->value)
                    masked |= put_masked(out, NULL, *value);
            }
            CSLDestroy(values);
        }
    }
    od_json_close(out, ']');
    /* A comparison has no command, so its page need not tell where it was made. */
    char *folder = cli_given(call, "report") ? NULL : CPLGetCurrentDir();
    od_json_text(out, "folder", folder);
    CPLFree(folder);
    od_json_bool(out, "masked", masked);
    od_json_bool(out, "configured", cli_given(call, "config"));
}

static void put_items(od_buffer *out, const ogrdelta_delta *delta)
{
    for (const char *const *item = ogrdelta_metadata(delta); *item; item++) {
        int size = (int)strcspn(*item, "=");
        put_masked(out, CPLSPrintf("%.*s", size, *item), *item + size + 1);
    }
    put_masked(out, "refusal", ogrdelta_refusal(delta));
}

static void put_facts(od_buffer *out, const cli_call *call, const char *policy, ogrdelta_delta *delta)
{
    put_masked(out, "policy", policy);
    put_masked(out, "older", ogrdelta_item(delta, "OLD_SOURCE"));
    put_masked(out, "newer", ogrdelta_item(delta, "NEW_SOURCE"));
    put_masked(out, "version", ogrdelta_version());
    od_json_bool(out, "pending", policy && ogrdelta_is_pending(delta));
    put_flags(out, call);
    od_json_open(out, "options", '[');
    for (char **option = call->options; option && *option; option++)
        put_masked(out, NULL, *option);
    od_json_close(out, ']');
    od_json_open(out, "warnings", '[');
    for (const char *warning; (warning = ogrdelta_take_warning(delta)) != NULL;) {
        cli_warn("%s", warning);
        put_masked(out, NULL, warning);
    }
    od_json_close(out, ']');
}

static ogrdelta_status put_causes(od_buffer *out, ogrdelta_delta *delta, ogrdelta_error *error)
{
    const ogrdelta_cause *const *causes = NULL;
    if (ogrdelta_causes(delta, &causes, error))
        return error->status;
    od_json_open(out, "causes", '[');
    for (int i = 0; causes[i]; i++) {
        const ogrdelta_cause *cause = causes[i];
        od_json_open(out, NULL, '{');
        od_json_integer(out, "rows", cause->rows);
        od_json_integer(out, "alone", cause->alone);
        put_masked(out, "column", cause->column);
        put_masked(out, "old", cause->old_value);
        put_masked(out, "new", cause->new_value);
        od_json_real(out, "shift", cause->shift);
        od_json_close(out, '}');
    }
    od_json_close(out, ']');
    return OGRDELTA_OK;
}

static int64_t number_of(OGRFeatureH run, const char *name)
{
    return OGR_F_GetFieldAsInteger64(run, OGR_F_GetFieldIndex(run, name));
}

static void put_run(od_buffer *out, OGRFeatureH run, bool undone)
{
    static const char *const texts[] = {"applied_at", "source_name", "status", "overrides"};
    static const char *const counts[] = {"inserted", "updated", "deleted",
                                         "rehashed", "run_id",  "undoes_run"};
    od_json_open(out, NULL, '{');
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        put_masked(out, texts[i], cli_field_text(run, OGR_F_GetFieldIndex(run, texts[i])));
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++)
        od_json_integer(out, counts[i], number_of(run, counts[i]));
    /* The status does not tell this once the store has been reset. */
    od_json_bool(out, "undone", undone);
    od_json_close(out, '}');
}

/* The latest runs, up to the one that is shown. */
static ogrdelta_status put_runs(od_buffer *out, const cli_call *call, const char *policy, const char *until,
                                ogrdelta_error *error)
{
    enum { MOST_RUNS = 30 };
    const char *store = CSLFetchNameValue(call->options, "STORE");
    int64_t last = CPLAtoGIntBig(CSLFetchNameValueDef(call->options, "RUN", until ? until : "0"));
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
    int64_t undone = 0; /* by the next run, as only the last can be rolled back */
    for (int64_t row = ogrdelta_table_rows(runs) - 1; row >= 0 && shown < MOST_RUNS; row--) {
        OGRFeatureH run = NULL;
        if ((status = ogrdelta_cursor_read(cursor, row, &run, error)) != OGRDELTA_OK)
            goto cleanup;
        if (!last || number_of(run, "run_id") <= last) {
            shown++;
            put_run(out, run, number_of(run, "run_id") == undone);
        }
        undone = number_of(run, "undoes_run");
        OGR_F_Destroy(run);
    }
cleanup:
    ogrdelta_cursor_close(cursor);
    ogrdelta_close(audit);
    return status;
}

/* A single layer's members stand in the whole object. */
static ogrdelta_status put_layers(od_buffer *out, ogrdelta_delta *delta, report_rows *rows,
                                  ogrdelta_error *error)
{
    if (!ogrdelta_is_dataset(delta))
        return put_causes(out, delta, error) ? error->status : report_put_rows(out, rows, 0, error);
    od_json_open(out, "layers", '[');
    ogrdelta_delta *layer;
    for (int i = 0; (layer = ogrdelta_layer(delta, i)) != NULL; i++) {
        od_json_open(out, NULL, '{');
        put_items(out, layer);
        if (put_causes(out, layer, error) || report_put_rows(out, rows, i, error))
            return error->status;
        od_json_close(out, '}');
    }
    od_json_close(out, ']');
    return OGRDELTA_OK;
}

ogrdelta_status report_put_data(od_buffer *out, const cli_call *call, const char *policy,
                                ogrdelta_delta *delta, ogrdelta_error *error)
{
    const char *last_run = ogrdelta_item(delta, "LAST_RUN");
    od_json_open(out, NULL, '{');
    put_items(out, delta);
    put_facts(out, call, policy, delta);
    od_json_open(out, "runs", '[');
    if (policy && last_run && CPLAtoGIntBig(last_run) &&
        put_runs(out, call, policy, ogrdelta_item(delta, "UNTIL_RUN"), error))
        return error->status;
    od_json_close(out, ']');
    report_rows *rows = NULL;
    ogrdelta_status status = report_choose_rows(delta, &rows, error);
    if (status == OGRDELTA_OK)
        status = put_layers(out, delta, rows, error);
    report_rows_free(rows);
    od_json_close(out, '}');
    return status;
}

#include <cpl_conv.h>

#include "base/min_max.h"
#include "log.h"

void rows_free(rows *all)
{
    for (int64_t i = 0; i < all->count; i++)
        OGR_F_Destroy(all->items[i]);
    CPLFree(all->items);
}

int rows_read(const cli_call *call, ogrdelta_delta *delta, const char *name, rows *all)
{
    ogrdelta_error error;
    ogrdelta_table *table = NULL;
    ogrdelta_cursor *cursor = NULL;
    bool read =
        !ogrdelta_table_get(delta, name, &table, &error) && !ogrdelta_cursor_open(table, &cursor, &error);
    if (read)
        all->items = CPLCalloc((size_t)ogrdelta_table_rows(table) + 1, sizeof(OGRFeatureH));
    while (read && all->count < ogrdelta_table_rows(table)) {
        read = !ogrdelta_cursor_read(cursor, all->count, &all->items[all->count], &error);
        all->count += read;
    }
    ogrdelta_cursor_close(cursor);
    return read ? CLI_DONE : cli_fail(call, call->arguments[0], &error);
}

const char *row_text(OGRFeatureH feature, const char *name)
{
    int index = OGR_F_GetFieldIndex(feature, name);
    return index < 0 ? "" : cli_field_text(feature, index);
}

void log_begin_json(const cli_call *call, ogrdelta_delta *delta)
{
    if (!call->json)
        return;
    cli_json_begin();
    od_json_text(CLI_JSON, "policy", call->arguments[0]);
    od_json_text(CLI_JSON, "layer", ogrdelta_item(delta, "LAYER"));
}

static od_count_text count_of(OGRFeatureH feature, const char *name)
{
    return od_grouped((uint64_t)CPLAtoGIntBig(row_text(feature, name)));
}

/* Whether it speaks of another time than its commit's. */
static bool is_dated(OGRFeatureH run)
{
    char applied[64];
    (void)snprintf(applied, sizeof applied, "%s", row_text(run, "applied_at"));
    return strcmp(applied, row_text(run, "effective_at")) != 0;
}

/* The runs of each layer of a dataset. */
typedef struct layer_runs {
    const char *name;
    rows runs;
    int64_t next;
} layer_runs;

/* The layer's part of `run`, or NULL. Ask for the runs in their order. */
static OGRFeatureH part_of(layer_runs *layer, OGRFeatureH run)
{
    OGRFeatureH own = layer->runs.items[layer->next];
    if (!own || OGR_F_GetFieldAsInteger64(own, 0) != OGR_F_GetFieldAsInteger64(run, 0))
        return NULL;
    layer->next++;
    return own;
}

static void print_counts(OGRFeatureH run)
{
    for (ogrdelta_kind kind = OGRDELTA_INSERTED; kind < OGRDELTA_UNCHANGED; kind++)
        cli_print(cli_style_of_kind(ogrdelta_kind_name(kind)), "%10s ",
                  count_of(run, ogrdelta_kind_name(kind)).text);
}

/* Only those with changes. */
static void print_layers(layer_runs *layers, OGRFeatureH run)
{
    for (layer_runs *layer = layers; layer->name; layer++) {
        OGRFeatureH part = part_of(layer, run);
        bool changed = false;
        for (ogrdelta_kind kind = OGRDELTA_INSERTED; part && kind < OGRDELTA_UNCHANGED; kind++)
            changed |= CPLAtoGIntBig(row_text(part, ogrdelta_kind_name(kind))) > 0;
        if (!changed)
            continue;
        cli_print(CLI_DIM, "%7s%s%*s  ", "", layer->name, OD_MAX(0, 19 - cli_width(layer->name)), "");
        print_counts(part);
        cli_print(CLI_PLAIN, "\n");
    }
}

static void print_runs(const rows *runs, layer_runs *layers)
{
    if (!runs->count) {
        cli_print(CLI_PLAIN, "No runs yet.\n");
        return;
    }
    cli_print(CLI_BOLD, "%5s  %-19s  %10s %10s %10s %10s  %-11s  %s\n", "run", "time (UTC)", "inserted",
              "updated", "deleted", "rehashed", "status", "source");
    for (int64_t i = 0; i < runs->count; i++) {
        OGRFeatureH run = runs->items[i];
        cli_print(CLI_PLAIN, "%5s  ", count_of(run, "run_id").text);
        cli_print(CLI_PLAIN, "%-19.19s  ", row_text(run, "applied_at"));
        print_counts(run);
        cli_print(CLI_PLAIN, " %-11s  ", row_text(run, "status"));
        if (*row_text(run, "undoes_run"))
            cli_print(CLI_PLAIN, "undoes run %s", row_text(run, "undoes_run"));
        cli_print(CLI_PLAIN, "%s", row_text(run, "source_name"));
        if (is_dated(run))
            cli_print(CLI_PLAIN, ", effective %.19s", row_text(run, "effective_at"));
        if (*row_text(run, "overrides"))
            cli_print(CLI_DIM, " (%s)", row_text(run, "overrides"));
        cli_print(CLI_PLAIN, "\n");
        char **changes = CSLTokenizeString2(row_text(run, "schema_changes"), "\n", 0);
        for (char **change = changes; *change; change++)
            cli_print(CLI_PLAIN, "%7sschema: %s\n", "", *change);
        CSLDestroy(changes);
        print_layers(layers, run);
    }
}

static void json_run(const char *name, OGRFeatureH run, layer_runs *layers)
{
    od_json_open(CLI_JSON, name, '{');
    for (int field = 0; field < OGR_F_GetFieldCount(run); field++)
        if (field != OGR_F_GetFieldIndex(run, "schema_changes"))
            cli_json_field(OGR_Fld_GetNameRef(OGR_F_GetFieldDefnRef(run, field)), run, field);
    od_json_split(CLI_JSON, "schema_changes", row_text(run, "schema_changes"), "\n");
    if (layers->name)
        od_json_open(CLI_JSON, "layers", '{');
    for (layer_runs *layer = layers; layer->name; layer++) {
        OGRFeatureH part = part_of(layer, run);
        if (part)
            json_run(layer->name, part, &(layer_runs){0});
    }
    if (layers->name)
        od_json_close(CLI_JSON, '}');
    od_json_close(CLI_JSON, '}');
}

static void json_runs(const rows *runs, layer_runs *layers)
{
    od_json_open(CLI_JSON, "runs", '[');
    for (int64_t i = 0; i < runs->count; i++)
        json_run(NULL, runs->items[i], layers);
    od_json_close(CLI_JSON, ']');
}

static int show_runs(const cli_call *call, ogrdelta_delta *delta)
{
    rows runs = {0};
    int count = 0;
    while (ogrdelta_is_dataset(delta) && ogrdelta_layer(delta, count))
        count++;
    layer_runs *layers = CPLCalloc((size_t)count + 1, sizeof *layers);
    int status = rows_read(call, delta, "delta_runs", &runs);
    for (int i = 0; i < count && status == CLI_DONE; i++) {
        layers[i].name = ogrdelta_item(ogrdelta_layer(delta, i), "LAYER");
        status = rows_read(call, ogrdelta_layer(delta, i), "delta_runs", &layers[i].runs);
    }
    if (status == CLI_DONE) {
        log_begin_json(call, delta);
        (call->json ? json_runs : print_runs)(&runs, layers);
        if (call->json)
            cli_json_end();
    }
    for (int i = 0; i < count; i++)
        rows_free(&layers[i].runs);
    CPLFree(layers);
    rows_free(&runs);
    return status;
}

static int show_lineage(const cli_call *call, const char *policy)
{
    ogrdelta_error error;
    char *json = NULL;
    if (ogrdelta_lineage(policy, cli_options(call), &json, &error) != OGRDELTA_OK)
        return cli_fail(call, policy, &error);
    (void)fprintf(cli_results, "%s\n", json);
    ogrdelta_free(json);
    return CLI_DONE;
}

static int run(const cli_call *call)
{
    const char *policy = call->arguments[0], *key = cli_given(call, "key");
    ogrdelta_delta *delta = NULL;
    if (cli_given(call, "lineage") ? key != NULL : cli_given(call, "run") != NULL)
        return cli_complain(call, policy, CLI_USAGE, "-run goes with -lineage, and -key with neither");
    if (cli_given(call, "lineage"))
        return show_lineage(call, policy);
    int status =
        cli_open(call, policy, (const char *[]){key ? NULL : "AUDIT=YES", "DETAIL=YES", NULL}, &delta);
    if (status == CLI_DONE)
        status = key ? log_show_history(call, delta, key) : show_runs(call, delta);
    ogrdelta_close(delta);
    return status;
}

static const cli_flag FLAGS[] = {
    {"key", "KEY", "KEY", "One feature's history; join the parts of a key with |"},
    {"layer", "NAME,...", "LAYER", "Only these layers of a dataset"},
    {"lineage", NULL, NULL, "The manifest of a run, as JSON"},
    {"run", "N|LAST", "RUN", "The run for -lineage; else the last"},
    {0}};

const cli_command cli_log = {.name = "log",
                             .usage = "POLICY [-key KEY] [-lineage [-run N]]",
                             .summary = "Shows the runs, one feature's history, or a run's lineage",
                             .example = "ogrdelta log policy.yaml -key PARCEL-0042",
                             .flags = {FLAGS, cli_store_flags},
                             .fewest = 1,
                             .most = 1,
                             .run = run};

#include <cpl_conv.h>

#include "cli.h"

typedef struct rows {
    OGRFeatureH *items;
    int64_t count;
} rows;

static void rows_free(rows *all)
{
    for (int64_t i = 0; i < all->count; i++)
        OGR_F_Destroy(all->items[i]);
    CPLFree(all->items);
}

static int read_rows(const cli_call *call, ogrdelta_delta *delta, const char *name, rows *all)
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

static const char *text_of(OGRFeatureH feature, const char *name)
{
    int index = OGR_F_GetFieldIndex(feature, name);
    return index < 0 ? "" : cli_field_text(feature, index);
}

static od_count_text count_of(OGRFeatureH feature, const char *name)
{
    return od_grouped((uint64_t)CPLAtoGIntBig(text_of(feature, name)));
}

/* Whether it speaks of another time than its commit's. */
static bool is_dated(OGRFeatureH run)
{
    char applied[64];
    (void)snprintf(applied, sizeof applied, "%s", text_of(run, "applied_at"));
    return strcmp(applied, text_of(run, "effective_at")) != 0;
}

static void print_runs(const rows *runs)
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
        cli_print(CLI_PLAIN, "%-19.19s  ", text_of(run, "applied_at"));
        for (ogrdelta_kind kind = OGRDELTA_INSERTED; kind < OGRDELTA_UNCHANGED; kind++)
            cli_print(cli_style_of_kind(ogrdelta_kind_name(kind)), "%10s ",
                      count_of(run, ogrdelta_kind_name(kind)).text);
        cli_print(CLI_PLAIN, " %-11s  ", text_of(run, "status"));
        if (*text_of(run, "undoes_run"))
            cli_print(CLI_PLAIN, "undoes run %s", text_of(run, "undoes_run"));
        cli_print(CLI_PLAIN, "%s", text_of(run, "source_name"));
        if (is_dated(run))
            cli_print(CLI_PLAIN, ", effective %.19s", text_of(run, "effective_at"));
        if (*text_of(run, "overrides"))
            cli_print(CLI_DIM, " (%s)", text_of(run, "overrides"));
        cli_print(CLI_PLAIN, "\n");
    }
}

static void json_runs(const rows *runs)
{
    od_json_open(CLI_JSON, "runs", '[');
    for (int64_t i = 0; i < runs->count; i++) {
        od_json_open(CLI_JSON, NULL, '{');
        for (int field = 0; field < OGR_F_GetFieldCount(runs->items[i]); field++)
            cli_json_field(OGR_Fld_GetNameRef(OGR_F_GetFieldDefnRef(runs->items[i], field)), runs->items[i],
                           field);
        od_json_close(CLI_JSON, '}');
    }
    od_json_close(CLI_JSON, ']');
}

/* The source's fields come before ours. */
static int source_fields(OGRFeatureH event)
{
    return OGR_F_GetFieldIndex(event, "delta_kind");
}

/* The geometry as WKT, or NULL. The caller frees it with CPLFree. */
static char *wkt_of(OGRFeatureH event, int field)
{
    char *wkt = NULL;
    if (field >= 0 && field < OGR_F_GetGeomFieldCount(event) && OGR_F_GetGeomFieldRef(event, field))
        OGR_G_ExportToIsoWkt(OGR_F_GetGeomFieldRef(event, field), &wkt);
    return wkt;
}

static const char *geometry_name(OGRFeatureH event, int field)
{
    return OGR_F_GetGeomFieldCount(event) == 1 ? "geometry"
                                               : OGR_GFld_GetNameRef(OGR_F_GetGeomFieldDefnRef(event, field));
}

/* A version that was pruned, or kept as hashes, has only its key. */
static bool has_values(OGRFeatureH event, const char *identity)
{
    char **keys = CSLTokenizeString2(identity, ",", 0);
    bool found = OGR_F_GetGeometryRef(event) != NULL;
    for (int field = 0; field < source_fields(event); field++)
        found |= OGR_F_IsFieldSetAndNotNull(event, field) &&
                 CSLFindString(keys, OGR_Fld_GetNameRef(OGR_F_GetFieldDefnRef(event, field))) < 0;
    CSLDestroy(keys);
    return found;
}

static void print_value(OGRFeatureH event, const char *name)
{
    int field = OGR_F_GetFieldIndex(event, name);
    if (field >= 0) {
        bool text = OGR_Fld_GetType(OGR_F_GetFieldDefnRef(event, field)) == OFTString;
        if (OGR_F_IsFieldSetAndNotNull(event, field))
            cli_print(CLI_PLAIN, text ? "\"%s\"" : "%s", cli_field_text(event, field));
        else
            cli_print(CLI_DIM, "null");
        return;
    }
    char *wkt = wkt_of(event, OGR_F_GetGeomFieldCount(event) == 1 ? 0 : OGR_F_GetGeomFieldIndex(event, name));
    cli_print(wkt ? CLI_PLAIN : CLI_DIM, "%.48s%s", wkt ? wkt : "null", wkt && strlen(wkt) > 48 ? "..." : "");
    CPLFree(wkt);
}

/* The version that event `index` replaced: the one before it with the same delta_seq. */
static OGRFeatureH previous_of(const rows *events, int64_t index)
{
    int seq = OGR_F_GetFieldIndex(events->items[index], "delta_seq");
    if (strcmp(text_of(events->items[index], "delta_kind"), "inserted") == 0)
        return NULL;
    for (int64_t i = index - 1; i >= 0; i--)
        if (seq < 0 || OGR_F_GetFieldAsInteger(events->items[i], seq) ==
                           OGR_F_GetFieldAsInteger(events->items[index], seq))
            return events->items[i];
    return NULL;
}

/* The columns worth showing: those that changed, or all that a new row has. */
static char **names_to_show(OGRFeatureH event)
{
    char **names = CSLTokenizeString2(text_of(event, "delta_changed_fields"), ",", 0);
    if (strcmp(text_of(event, "delta_kind"), "inserted") != 0)
        return names;
    for (int field = 0; field < source_fields(event); field++)
        if (OGR_F_IsFieldSetAndNotNull(event, field))
            names = CSLAddString(names, OGR_Fld_GetNameRef(OGR_F_GetFieldDefnRef(event, field)));
    for (int field = 0; field < OGR_F_GetGeomFieldCount(event); field++)
        if (OGR_F_GetGeomFieldRef(event, field))
            names = CSLAddString(names, geometry_name(event, field));
    return names;
}

/* One way along the rows of delta_links: from the key's own column to the other. */
static const struct way {
    const char *name, *own, *other;
} WAYS[] = {{"parents", "child_id", "parent_id"}, {"children", "parent_id", "child_id"}};

static void show_relatives(const cli_call *call, OGRFeatureH event, const rows *links, const struct way *way)
{
    bool any = false;
    if (call->json)
        od_json_open(CLI_JSON, way->name, '[');
    for (int64_t i = 0; i < links->count; i++) {
        OGRFeatureH link = links->items[i];
        if (strcmp(text_of(link, way->own), cli_given(call, "key")) != 0 ||
            CPLAtoGIntBig(text_of(link, "run_id")) != CPLAtoGIntBig(text_of(event, "delta_run")))
            continue;
        if (call->json)
            od_json_text(CLI_JSON, NULL, text_of(link, way->other));
        else
            cli_print(CLI_PLAIN, "  %-8s  %s  %.0f %%\n", any ? "" : way->name, text_of(link, way->other),
                      100 * CPLAtof(text_of(link, "share")));
        any = true;
    }
    if (call->json)
        od_json_close(CLI_JSON, ']');
}

static void print_event(OGRFeatureH event, OGRFeatureH previous, const char *identity)
{
    char **names = names_to_show(event);
    int width = 0;
    cli_print(CLI_BOLD, "run %s", text_of(event, "delta_run"));
    cli_print(CLI_PLAIN, "  %.19sZ  ", text_of(event, "delta_time"));
    cli_print(cli_style_of_kind(text_of(event, "delta_kind")), "%s", text_of(event, "delta_kind"));
    if (*text_of(event, "delta_seq"))
        cli_print(CLI_PLAIN, "  (delta_seq %s)", text_of(event, "delta_seq"));
    if (*text_of(event, "delta_relation"))
        cli_print(CLI_PLAIN, "  %s", text_of(event, "delta_relation"));
    if (*text_of(event, "delta_confidence"))
        cli_print(CLI_PLAIN, "  confidence %s", text_of(event, "delta_confidence"));
    if (CPLAtof(text_of(event, "delta_shift")) > 0)
        cli_print(CLI_PLAIN, "  moved %.4g %s", CPLAtof(text_of(event, "delta_shift")),
                  OGR_GFld_GetSpatialRef(OGR_F_GetGeomFieldDefnRef(event, 0)) ? "m" : "units");
    cli_print(CLI_PLAIN, "\n");
    for (char **name = names; name && *name; name++)
        width = cli_width(*name) > width ? cli_width(*name) : width;
    for (char **name = names; name && *name; name++) {
        cli_print(CLI_PLAIN, "  %s%*s  ", *name, width - cli_width(*name), "");
        if (previous && has_values(previous, identity))
            print_value(previous, *name);
        else if (previous)
            cli_print(CLI_DIM, "(not kept)");
        cli_print(CLI_PLAIN, "%s", previous ? " → " : "");
        if (!previous || has_values(event, identity))
            print_value(event, *name);
        else
            cli_print(CLI_DIM, "(not kept)");
        cli_print(CLI_PLAIN, "\n");
    }
    CSLDestroy(names);
}

static void json_values(const char *name, OGRFeatureH event)
{
    if (!event) {
        od_json_text(CLI_JSON, name, NULL);
        return;
    }
    od_json_open(CLI_JSON, name, '{');
    for (int field = 0; field < source_fields(event); field++)
        cli_json_field(OGR_Fld_GetNameRef(OGR_F_GetFieldDefnRef(event, field)), event, field);
    for (int field = 0; field < OGR_F_GetGeomFieldCount(event); field++) {
        char *wkt = wkt_of(event, field);
        od_json_text(CLI_JSON, geometry_name(event, field), wkt);
        CPLFree(wkt);
    }
    od_json_close(CLI_JSON, '}');
}

static void json_event(OGRFeatureH event, OGRFeatureH previous)
{
    static const char *const members[][2] = {{"run_id", "delta_run"},
                                             {"applied_at", "delta_time"},
                                             {"kind", "delta_kind"},
                                             {"delta_seq", "delta_seq"},
                                             {"old_hash", "delta_old_hash"},
                                             {"new_hash", "delta_new_hash"},
                                             {"shift", "delta_shift"},
                                             {"changed_fields", "delta_changed_fields"},
                                             {"confidence", "delta_confidence"},
                                             {"relation", "delta_relation"}};
    for (size_t i = 0; i < sizeof members / sizeof *members; i++)
        if (OGR_F_GetFieldIndex(event, members[i][1]) >= 0)
            cli_json_field(members[i][0], event, OGR_F_GetFieldIndex(event, members[i][1]));
    json_values("old", previous);
    json_values("new", strcmp(text_of(event, "delta_kind"), "deleted") == 0 ? NULL : event);
}

/* Only a policy with `match` has that item. */
static bool has_links(const ogrdelta_delta *delta)
{
    return ogrdelta_item(delta, "SPLITS") != NULL;
}

static int read_links(const cli_call *call, rows *links)
{
    ogrdelta_delta *audit = NULL;
    cli_call without_key = *call;
    without_key.options = CSLSetNameValue(CSLDuplicate(call->options), "KEY", NULL);
    int status = cli_open(&without_key, call->arguments[0], (const char *[]){"AUDIT=YES", NULL}, &audit);
    if (status == CLI_DONE)
        status = read_rows(call, audit, "delta_links", links);
    ogrdelta_close(audit);
    CSLDestroy(without_key.options);
    return status;
}

static void show_events(const cli_call *call, ogrdelta_delta *delta, const rows *events, const rows *links)
{
    if (call->json) {
        od_json_text(CLI_JSON, "key", cli_given(call, "key"));
        od_json_open(CLI_JSON, "events", '[');
    }
    for (int64_t i = 0; i < events->count; i++) {
        if (call->json) {
            od_json_open(CLI_JSON, NULL, '{');
            json_event(events->items[i], previous_of(events, i));
        } else {
            print_event(events->items[i], previous_of(events, i), ogrdelta_item(delta, "IDENTITY_COLUMN"));
        }
        for (size_t way = 0; has_links(delta) && way < sizeof WAYS / sizeof *WAYS; way++)
            show_relatives(call, events->items[i], links, &WAYS[way]);
        if (call->json)
            od_json_close(CLI_JSON, '}');
    }
    if (call->json)
        od_json_close(CLI_JSON, ']');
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

static void show(const cli_call *call, ogrdelta_delta *delta, const rows *found, const rows *links)
{
    if (call->json) {
        cli_json_begin();
        od_json_text(CLI_JSON, "policy", call->arguments[0]);
        od_json_text(CLI_JSON, "layer", ogrdelta_item(delta, "LAYER"));
    }
    if (cli_given(call, "key"))
        show_events(call, delta, found, links);
    else
        (call->json ? json_runs : print_runs)(found);
    if (call->json)
        cli_json_end();
}

static int run(const cli_call *call)
{
    const char *policy = call->arguments[0], *key = cli_given(call, "key");
    ogrdelta_delta *delta = NULL;
    rows found = {0}, links = {0};
    if (cli_given(call, "lineage") ? key != NULL : cli_given(call, "run") != NULL)
        return cli_complain(call, policy, CLI_USAGE, "-run goes with -lineage, and -key with neither");
    if (cli_given(call, "lineage"))
        return show_lineage(call, policy);
    int status =
        cli_open(call, policy, (const char *[]){key ? NULL : "AUDIT=YES", "DETAIL=YES", NULL}, &delta);
    if (status == CLI_DONE)
        status = read_rows(call, delta, key ? "delta_history" : "delta_runs", &found);
    if (status == CLI_DONE && key && !found.count)
        status = cli_complain(call, policy, CLI_FAILED,
                              "no run has touched the key \"%s\". The key is %s; join its parts with |", key,
                              ogrdelta_item(delta, "IDENTITY_COLUMN"));
    if (status == CLI_DONE && key && has_links(delta))
        status = read_links(call, &links);
    if (status == CLI_DONE)
        show(call, delta, &found, &links);
    rows_free(&links);
    rows_free(&found);
    ogrdelta_close(delta);
    return status;
}

static const cli_flag FLAGS[] = {
    {"key", "KEY", "KEY", "One feature's history; join the parts of a key with |"},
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

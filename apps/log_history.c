/* `log -key`: what each run did to one feature. */
#include <cpl_conv.h>

#include "commands/log.h"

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
    if (strcmp(row_text(events->items[index], "delta_kind"), "inserted") == 0)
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
    char **names = CSLTokenizeString2(row_text(event, "delta_changed_fields"), ",", 0);
    if (strcmp(row_text(event, "delta_kind"), "inserted") != 0)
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
        if (strcmp(row_text(link, way->own), cli_given(call, "key")) != 0 ||
            CPLAtoGIntBig(row_text(link, "run_id")) != CPLAtoGIntBig(row_text(event, "delta_run")))
            continue;
        if (call->json)
            od_json_text(CLI_JSON, NULL, row_text(link, way->other));
        else
            cli_print(CLI_PLAIN, "  %-8s  %s  %.0f %%\n", any ? "" : way->name, row_text(link, way->other),
                      100 * CPLAtof(row_text(link, "share")));
        any = true;
    }
    if (call->json)
        od_json_close(CLI_JSON, ']');
}

static void print_event(OGRFeatureH event, OGRFeatureH previous, const char *identity)
{
    char **names = names_to_show(event);
    int width = 0;
    cli_print(CLI_BOLD, "run %s", row_text(event, "delta_run"));
    cli_print(CLI_PLAIN, "  %.19sZ  ", row_text(event, "delta_time"));
    cli_print(cli_style_of_kind(row_text(event, "delta_kind")), "%s", row_text(event, "delta_kind"));
    if (*row_text(event, "delta_seq"))
        cli_print(CLI_PLAIN, "  (delta_seq %s)", row_text(event, "delta_seq"));
    if (*row_text(event, "delta_relation"))
        cli_print(CLI_PLAIN, "  %s", row_text(event, "delta_relation"));
    if (*row_text(event, "delta_confidence"))
        cli_print(CLI_PLAIN, "  confidence %s", row_text(event, "delta_confidence"));
    if (CPLAtof(row_text(event, "delta_shift")) > 0)
        cli_print(CLI_PLAIN, "  moved %.4g %s", CPLAtof(row_text(event, "delta_shift")),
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
    json_values("new", strcmp(row_text(event, "delta_kind"), "deleted") == 0 ? NULL : event);
}

/* Only a policy with `match` has that item. */
static bool has_links(const ogrdelta_delta *delta)
{
    return ogrdelta_item(delta, "SPLITS") != NULL;
}

static int read_links(const cli_call *call, const char *layer, rows *links)
{
    ogrdelta_delta *audit = NULL;
    cli_call without_key = *call;
    without_key.options = CSLSetNameValue(CSLDuplicate(call->options), "KEY", NULL);
    while (CSLFindName(without_key.options, "LAYER") >= 0)
        without_key.options = CSLSetNameValue(without_key.options, "LAYER", NULL);
    without_key.options = CSLSetNameValue(without_key.options, "LAYER", layer);
    int status = cli_open(&without_key, call->arguments[0], (const char *[]){"AUDIT=YES", NULL}, &audit);
    if (status == CLI_DONE)
        status = rows_read(call, audit, "delta_links", links);
    ogrdelta_close(audit);
    CSLDestroy(without_key.options);
    return status;
}

static void show_events(const cli_call *call, ogrdelta_delta *layer, bool named, const rows *events,
                        const rows *links)
{
    if (named && events->count && !call->json)
        cli_print(CLI_BOLD, "%s\n", ogrdelta_item(layer, "LAYER"));
    for (int64_t i = 0; i < events->count; i++) {
        if (call->json) {
            od_json_open(CLI_JSON, NULL, '{');
            if (named)
                od_json_text(CLI_JSON, "layer", ogrdelta_item(layer, "LAYER"));
            json_event(events->items[i], previous_of(events, i));
        } else {
            print_event(events->items[i], previous_of(events, i), ogrdelta_item(layer, "IDENTITY_COLUMN"));
        }
        for (size_t way = 0; has_links(layer) && way < sizeof WAYS / sizeof *WAYS; way++)
            show_relatives(call, events->items[i], links, &WAYS[way]);
        if (call->json)
            od_json_close(CLI_JSON, '}');
    }
}

int log_show_history(const cli_call *call, ogrdelta_delta *delta, const char *key)
{
    int status = CLI_DONE;
    int64_t found = 0;
    ogrdelta_delta *layer = NULL;
    log_begin_json(call, delta);
    if (call->json) {
        od_json_text(CLI_JSON, "key", key);
        od_json_open(CLI_JSON, "events", '[');
    }
    for (int i = 0; status == CLI_DONE && (layer = ogrdelta_layer(delta, i)) != NULL; i++) {
        rows events = {0}, links = {0};
        status = rows_read(call, layer, "delta_history", &events);
        if (status == CLI_DONE && events.count && has_links(layer))
            status = read_links(call, ogrdelta_item(layer, "LAYER"), &links);
        if (status == CLI_DONE)
            show_events(call, layer, ogrdelta_is_dataset(delta), &events, &links);
        found += events.count;
        rows_free(&links);
        rows_free(&events);
    }
    if (status == CLI_DONE && !found)
        return cli_complain(call, call->arguments[0], CLI_FAILED,
                            "no run has touched the key \"%s\". The key is %s; join its parts with |", key,
                            ogrdelta_is_dataset(delta) ? "a layer's identity_column"
                                                       : ogrdelta_item(delta, "IDENTITY_COLUMN"));
    if (status == CLI_DONE && call->json) {
        od_json_close(CLI_JSON, ']');
        cli_json_end();
    }
    return status;
}

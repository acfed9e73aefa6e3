#include <cpl_conv.h>

#include "cli.h"
#include "os/file.h"
#include "report/report.h"

enum { ROWS_SHOWN = 10, FIELDS_SHOWN = 3, BYTES_SHOWN = 40 };

/* Reads the delta's rows, each with its previous version if it was updated. */
typedef struct walk {
    char **key;
    bool has_made_ids; /* they mean nothing to a reader, so a row is shown by its place */
    ogrdelta_cursor *cursors[2];
    int64_t rows, updates;
} walk;

typedef void row_printer(const walk *state, OGRFeatureH now, OGRFeatureH before);

static const char *text_of(OGRFeatureH feature, const char *name)
{
    int index = OGR_F_GetFieldIndex(feature, name);
    return index >= 0 && OGR_F_IsFieldSetAndNotNull(feature, index) ? cli_field_text(feature, index) : NULL;
}

/* On one line, and cut between characters. */
static void print_value(OGRFeatureH feature, const char *name, bool quoted)
{
    const char *text = text_of(feature, name);
    if (!text) {
        cli_print(CLI_DIM, "null");
        return;
    }
    OGRFieldDefnH field = OGR_F_GetFieldDefnRef(feature, OGR_F_GetFieldIndex(feature, name));
    const char *quote = quoted && OGR_Fld_GetType(field) == OFTString ? "\"" : "";
    size_t size = strcspn(text, "\r\n");
    for (size = size < BYTES_SHOWN ? size : BYTES_SHOWN; size && (text[size] & 0xC0) == 0x80;)
        size--;
    cli_print(CLI_PLAIN, "%s%.*s%s%s", quote, (int)size, text, text[size] ? "…" : "", quote);
}

static void print_key(const walk *state, OGRFeatureH feature)
{
    for (char **name = state->key; name && *name; name++) {
        OGRGeometryH shape = state->has_made_ids || OGR_F_GetFieldIndex(feature, *name) < 0
                                 ? OGR_F_GetGeometryRef(feature)
                                 : NULL;
        OGREnvelope box;
        cli_print(CLI_PLAIN, "%s", name == state->key ? "" : "|");
        if (!shape) {
            print_value(feature, *name, false);
            continue;
        }
        OGR_G_GetEnvelope(shape, &box);
        cli_print(CLI_PLAIN, "at %.9g %.9g", (box.MinX + box.MaxX) / 2, (box.MinY + box.MaxY) / 2);
    }
}

/* The caller frees them with CSLDestroy. */
static char **changed_fields(OGRFeatureH feature)
{
    const char *names = text_of(feature, "delta_changed_fields");
    return CSLTokenizeString2(names ? names : "", ",", 0);
}

static void print_row(const walk *state, OGRFeatureH now, OGRFeatureH before)
{
    char **names = before ? changed_fields(now) : NULL;
    int count = CSLCount(names);
    cli_print(cli_style_of_kind(text_of(now, "delta_kind")), "  %-10s", text_of(now, "delta_kind"));
    print_key(state, now);
    for (int i = 0; names && i < count && i < FIELDS_SHOWN; i++) {
        cli_print(CLI_DIM, "%s%s", i ? ", " : "  ", names[i]);
        if (OGR_F_GetFieldIndex(now, names[i]) >= 0) {
            cli_print(CLI_PLAIN, " ");
            print_value(before, names[i], true);
            cli_print(CLI_DIM, " → ");
            print_value(now, names[i], true);
        }
    }
    if (count > FIELDS_SHOWN)
        cli_print(CLI_DIM, ", and %d more", count - FIELDS_SHOWN);
    cli_print(CLI_PLAIN, "\n");
    CSLDestroy(names);
}

static void json_fields(const char *member, OGRFeatureH feature, char **names)
{
    od_json_open(CLI_JSON, member, '{');
    for (char **name = names; name && *name; name++)
        if (OGR_F_GetFieldIndex(feature, *name) >= 0)
            cli_json_field(*name, feature, OGR_F_GetFieldIndex(feature, *name));
    od_json_close(CLI_JSON, '}');
}

static void json_row(const walk *state, OGRFeatureH now, OGRFeatureH before)
{
    od_json_open(CLI_JSON, NULL, '{');
    od_json_text(CLI_JSON, "kind", text_of(now, "delta_kind"));
    json_fields("key", now, state->key);
    if (before) {
        char **names = changed_fields(now);
        od_json_split(CLI_JSON, "changed_fields", text_of(now, "delta_changed_fields"), ",");
        json_fields("old", before, names);
        json_fields("new", now, names);
        CSLDestroy(names);
    }
    od_json_close(CLI_JSON, '}');
}

static ogrdelta_status show_row(walk *state, int64_t row, row_printer *print, ogrdelta_error *error)
{
    OGRFeatureH now = NULL, before = NULL;
    ogrdelta_status status = ogrdelta_cursor_read(state->cursors[0], row, &now, error);
    if (status == OGRDELTA_OK && EQUAL(text_of(now, "delta_kind"), "updated"))
        status = ogrdelta_cursor_read(state->cursors[1], state->updates++, &before, error);
    if (status == OGRDELTA_OK)
        print(state, now, before);
    OGR_F_Destroy(now);
    OGR_F_Destroy(before);
    return status;
}

/* `*left` gets how many rows were not shown. */
static int show_rows(ogrdelta_delta *delta, bool by_place, row_printer *print, int64_t *left)
{
    const char *const tables[] = {ogrdelta_table_name(delta, 0), "delta_before"};
    walk state = {.key = CSLTokenizeString2(ogrdelta_item(delta, "IDENTITY_COLUMN"), ",", 0),
                  .has_made_ids = by_place};
    ogrdelta_error error;
    ogrdelta_status status = OGRDELTA_OK;
    for (int i = 0; i < 2 && status == OGRDELTA_OK; i++) {
        ogrdelta_table *table = NULL;
        status = ogrdelta_table_get(delta, tables[i], &table, &error);
        if (status == OGRDELTA_OK)
            status = ogrdelta_cursor_open(table, &state.cursors[i], &error);
        if (status == OGRDELTA_OK && i == 0)
            state.rows = ogrdelta_table_rows(table);
    }
    for (int64_t row = 0; row < state.rows && row < ROWS_SHOWN && status == OGRDELTA_OK; row++)
        status = show_row(&state, row, print, &error);
    *left = state.rows > ROWS_SHOWN ? state.rows - ROWS_SHOWN : 0;
    ogrdelta_cursor_close(state.cursors[0]);
    ogrdelta_cursor_close(state.cursors[1]);
    CSLDestroy(state.key);
    return status == OGRDELTA_OK ? CLI_DONE : cli_complain(NULL, NULL, CLI_FAILED, "%s", error.message);
}

static void print_item(ogrdelta_delta *delta, const char *label, const char *item, const char *reason)
{
    if (!ogrdelta_item(delta, item))
        return;
    cli_print(CLI_DIM, "%-10s", label);
    cli_print(CLI_PLAIN, "%s", ogrdelta_item(delta, item));
    cli_print(CLI_DIM, "%s%s\n", reason ? "  " : "", reason ? reason : "");
}

/* Only a delta with `match` has these. */
static const char *const MATCH_COUNTS[][2] = {
    {"splits", "SPLITS"}, {"merges", "MERGES"}, {"unsure", "UNSURE"}};

/* Whether the key is a column that this comparison made up. */
static bool has_made_ids(const cli_call *call, ogrdelta_delta *delta)
{
    return ogrdelta_item(delta, "UNSURE") && !cli_given(call, "policy") &&
           !(cli_given(call, "key") && cli_given(call, "match"));
}

static int print_delta(const cli_call *call, ogrdelta_delta *delta, bool with_rows)
{
    int64_t left = 0;
    cli_print_counts(ogrdelta_metadata(delta));
    cli_print(CLI_PLAIN, "\n");
    print_item(delta, "key", "IDENTITY_COLUMN", ogrdelta_item(delta, "IDENTITY_REASON"));
    for (size_t i = 0; i < OD_COUNT(MATCH_COUNTS); i++)
        if (!EQUAL(CSLFetchNameValueDef((CSLConstList)ogrdelta_metadata(delta), MATCH_COUNTS[i][1], "0"),
                   "0"))
            print_item(delta, MATCH_COUNTS[i][0], MATCH_COUNTS[i][1], NULL);
    print_item(delta, "left out", "IGNORED_COLUMNS", NULL);
    print_item(delta, "came", "ADDED_COLUMNS", NULL);
    print_item(delta, "went", "REMOVED_COLUMNS", NULL);
    print_item(delta, "renamed", "RENAMED_COLUMNS", NULL);
    print_item(delta, "crs", "CRS_NOTE", NULL);
    cli_print_schema_changes(ogrdelta_metadata(delta), "");
    if (ogrdelta_count(delta, OGRDELTA_UPDATED))
        cli_print(CLI_BOLD, "\nColumns that changed\n");
    int status = cli_print_causes(call, delta);
    if (status != CLI_DONE || !with_rows ||
        !(ogrdelta_count(delta, OGRDELTA_INSERTED) + ogrdelta_count(delta, OGRDELTA_UPDATED) +
          ogrdelta_count(delta, OGRDELTA_DELETED)))
        return status;
    cli_print(CLI_BOLD, "\nRows\n");
    status = show_rows(delta, has_made_ids(call, delta), print_row, &left);
    if (left)
        cli_print(CLI_DIM, "  and %s more; name an output to get them all\n", cli_grouped(left));
    return status;
}

static void print_lone_layers(ogrdelta_delta *delta, const char *item, const char *source)
{
    char **names =
        CSLTokenizeString2(CSLFetchNameValueDef((CSLConstList)ogrdelta_metadata(delta), item, ""), "\n", 0);
    for (char **name = names; name && *name; name++) {
        cli_print(CLI_BOLD, "  %s", *name);
        cli_print(CLI_YELLOW, ": only in %s\n", ogrdelta_item(delta, source));
    }
    CSLDestroy(names);
}

static int print_dataset(const cli_call *call, ogrdelta_delta *delta)
{
    ogrdelta_delta *layer;
    cli_print_counts(ogrdelta_metadata(delta));
    cli_print(CLI_PLAIN, "\n");
    for (int i = 0; (layer = ogrdelta_layer(delta, i)) != NULL; i++) {
        bool matched = has_made_ids(call, layer);
        cli_print(CLI_BOLD, "  %s", ogrdelta_item(layer, "LAYER"));
        cli_print(CLI_PLAIN, ": ");
        cli_print_counts(ogrdelta_metadata(layer));
        cli_print(CLI_DIM, "; %s%s\n", matched ? "matched" : "key ",
                  matched ? "" : ogrdelta_item(layer, "IDENTITY_COLUMN"));
        cli_print_schema_changes(ogrdelta_metadata(layer), "    ");
    }
    print_lone_layers(delta, "ADDED_LAYERS", "NEW_SOURCE");
    print_lone_layers(delta, "REMOVED_LAYERS", "OLD_SOURCE");
    return CLI_DONE;
}

static void json_counts(ogrdelta_delta *delta)
{
    for (ogrdelta_kind kind = OGRDELTA_INSERTED; kind <= OGRDELTA_UNCHANGED; kind++)
        od_json_integer(CLI_JSON, ogrdelta_kind_name(kind), ogrdelta_count(delta, kind));
    for (size_t i = 0; i < OD_COUNT(MATCH_COUNTS); i++)
        if (ogrdelta_item(delta, MATCH_COUNTS[i][1]))
            od_json_integer(CLI_JSON, MATCH_COUNTS[i][0],
                            CPLAtoGIntBig(ogrdelta_item(delta, MATCH_COUNTS[i][1])));
    od_json_split(CLI_JSON, "schema_changes", ogrdelta_item(delta, "SCHEMA_CHANGES"), "\n");
}

static int json_layer(ogrdelta_delta *delta, bool with_rows)
{
    int64_t left = 0;
    json_counts(delta);
    od_json_text(CLI_JSON, "layer", ogrdelta_item(delta, "LAYER"));
    od_json_split(CLI_JSON, "key", ogrdelta_item(delta, "IDENTITY_COLUMN"), ",");
    od_json_text(CLI_JSON, "key_reason", ogrdelta_item(delta, "IDENTITY_REASON"));
    od_json_split(CLI_JSON, "ignored_columns", ogrdelta_item(delta, "IGNORED_COLUMNS"), ",");
    od_json_split(CLI_JSON, "added_columns", ogrdelta_item(delta, "ADDED_COLUMNS"), ",");
    od_json_split(CLI_JSON, "removed_columns", ogrdelta_item(delta, "REMOVED_COLUMNS"), ",");
    od_json_split(CLI_JSON, "renamed_columns", ogrdelta_item(delta, "RENAMED_COLUMNS"), ",");
    od_json_text(CLI_JSON, "crs_note", ogrdelta_item(delta, "CRS_NOTE"));
    int status = cli_json_causes(delta);
    if (status == CLI_DONE && with_rows) {
        od_json_open(CLI_JSON, "rows", '[');
        status = show_rows(delta, false, json_row, &left);
        od_json_close(CLI_JSON, ']');
    }
    return status;
}

static int json_dataset(ogrdelta_delta *delta, bool with_rows)
{
    int status = CLI_DONE;
    ogrdelta_delta *layer;
    json_counts(delta);
    od_json_split(CLI_JSON, "added_layers", ogrdelta_item(delta, "ADDED_LAYERS"), "\n");
    od_json_split(CLI_JSON, "removed_layers", ogrdelta_item(delta, "REMOVED_LAYERS"), "\n");
    od_json_open(CLI_JSON, "layers", '{');
    for (int i = 0; status == CLI_DONE && (layer = ogrdelta_layer(delta, i)) != NULL; i++) {
        od_json_open(CLI_JSON, ogrdelta_item(layer, "LAYER"), '{');
        status = json_layer(layer, with_rows);
        od_json_close(CLI_JSON, '}');
    }
    od_json_close(CLI_JSON, '}');
    return status;
}

/* Of a dataset, `-layer` with one name gets that layer's columns and rows too. */
static int show(const cli_call *call, ogrdelta_delta *delta, bool with_rows)
{
    if (call->json) {
        cli_json_begin();
        int status = (ogrdelta_is_dataset(delta) ? json_dataset : json_layer)(delta, with_rows);
        cli_json_end();
        return status;
    }
    if (ogrdelta_is_dataset(delta) && (!cli_given(call, "layer") || ogrdelta_layer(delta, 1)))
        return print_dataset(call, delta);
    return print_delta(call, ogrdelta_layer(delta, 0), with_rows);
}

/* An output must not replace what is compared. */
static int check_output(const cli_call *call, const char *output, char **names)
{
    const char *const inputs[] = {names[0], names[1], cli_given(call, "policy")};
    for (size_t i = 0; output && i < sizeof inputs / sizeof *inputs; i++)
        if (inputs[i] && (strcmp(output, inputs[i]) == 0 ? !STARTS_WITH_CI(output, "PG:")
                                                         : od_paths_are_same(output, inputs[i])))
            return cli_complain(call, NULL, CLI_USAGE, "%s is one of the inputs; write to another file",
                                output);
    return CLI_DONE;
}

static int compare(const cli_call *call, char **names, char **words)
{
    const char *output = names[2], *report = cli_given(call, "report");
    ogrdelta_delta *delta = NULL;
    ogrdelta_error error;
    char **options = CSLDuplicate(call->options), **outcome = NULL;
    if (!output || report)
        options = CSLSetNameValue(options, "DETAIL", "YES");
    ogrdelta_status compared = ogrdelta_compare(names[0], names[1], (const char *const *)options,
                                                cli_progress, "Comparing", &delta, &error);
    CSLDestroy(options);
    cli_progress_end();
    if (compared != OGRDELTA_OK)
        return cli_fail(call, NULL, &error);
    if (!report) /* which takes them for its page, and prints them */
        cli_take_warnings(delta);
    int status = output ? cli_translate(call, NULL, delta, output, words, &outcome) : CLI_DONE;
    if (CSLFetchNameValue(outcome, "LACKS"))
        cli_warn("%s", CSLFetchNameValue(outcome, "LACKS"));
    CSLDestroy(outcome);
    if (status == CLI_DONE && report)
        status = report_write(call, NULL, delta, report);
    if (status == CLI_DONE)
        status = show(call, delta, !output);
    ogrdelta_close(delta);
    return status;
}

static int check_and_compare(const cli_call *call, char **names, char **words)
{
    int count = CSLCount(names);
    if (!names || count < 2 || count > 3)
        return cli_complain(call, NULL, CLI_USAGE, "too %s arguments. Usage: ogrdelta diff %s",
                            count < 2 ? "few" : "many", call->command->usage);
    if (words && !names[2])
        return cli_complain(call, NULL, CLI_USAGE,
                            "%s is for an output, and none is named. Usage: ogrdelta diff %s", words[0],
                            call->command->usage);
    if (names[2] && STARTS_WITH(names[2], "/vsistdout"))
        cli_results = stderr;
    int status = check_output(call, names[2], names);
    if (status == CLI_DONE)
        status = check_output(call, cli_given(call, "report"), names);
    return status == CLI_DONE ? compare(call, names, words) : status;
}

static int run(const cli_call *call)
{
    char **names = NULL, **words = NULL;
    cli_ogr2ogr_split(call->arguments, &names, &words);
    int status = check_and_compare(call, names, words);
    CSLDestroy(names);
    CSLDestroy(words);
    return status;
}

static const cli_flag FLAGS[] = {
    {"all", NULL, "ALL", "Compare every layer"},
    {"key", "COL,...", "IDENTITY",
     "The key, in place of the one that would be found; with -all, also LAYER: COL,..."},
    {"match", NULL, "MATCH",
     "Match the rows by their shapes and values; with -key, only find splits and merges"},
    {"policy", "POLICY", "POLICY", "Compare by this policy's rules; its store is not touched"},
    {"layer", "NAME", "SOURCE_LAYER",
     "The layer; else the one named as the file, else the largest. With -all, a list"},
    {"signals", NULL, "SIGNALS", "For catalogues: compare only the strongest signal of change"},
    {"report", "OUT.html", NULL, "Also write a page with a map of the changes"},
    {"oo", "NAME=VALUE", "SOURCE_OPTION", "An open option for both datasets; may be repeated"},
    {"if", "DRIVER", "SOURCE_DRIVER", "A driver to try for them; may be repeated"},
    {"force", NULL, "FORCE", "Write the unchanged rows too"},
    {"num_threads", "N", "NUM_THREADS", "Else GDAL_NUM_THREADS, else all CPUs"},
    {0}};

const cli_command cli_diff = {.name = "diff",
                              .usage = "OLD NEW [[ogr2ogr options] DST]",
                              .summary = "Compares two datasets, with no policy and no store",
                              .example =
                                  "ogrdelta diff week1.shp week2.gpkg -key parcel_id -f GPKG changes.gpkg",
                              .flags = {FLAGS, cli_view_flags},
                              .fewest = 2,
                              .most = -1,
                              .passes_on = true,
                              .run = run};

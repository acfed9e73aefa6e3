/* How every command speaks of a delta. */
#include <cpl_conv.h>
#include <inttypes.h>
#include <math.h>

#include "cli.h"
#include "export/commit_words.h"
#include "export/losses.h"

void cli_take_warnings(ogrdelta_delta *delta)
{
    for (const char *warning; (warning = ogrdelta_take_warning(delta)) != NULL;)
        cli_warn("%s", warning);
}

void cli_outcome_warn(char **outcome)
{
    static const char name[] = "WARNING=";
    for (; outcome && *outcome; outcome++)
        if (STARTS_WITH(*outcome, name))
            cli_warn("%s", *outcome + sizeof name - 1);
}

int cli_open(const cli_call *call, const char *policy, const char *const *extra, ogrdelta_delta **delta)
{
    ogrdelta_error error;
    char **options = CSLDuplicate(call->options);
    for (; extra && *extra; extra++)
        options = CSLAddString(options, *extra);
    ogrdelta_status status =
        ogrdelta_open(policy, (const char *const *)options, cli_progress, "Reading", delta, &error);
    CSLDestroy(options);
    cli_progress_end();
    if (status != OGRDELTA_OK)
        return cli_fail(call, policy, &error);
    cli_take_warnings(*delta);
    return CLI_DONE;
}

int cli_width(const char *text)
{
    int width = 0;
    for (; *text; text++)
        width += (*text & 0xC0) != 0x80;
    return width;
}

const char *cli_field_text(OGRFeatureH feature, int index)
{
    OGRFieldType type = OGR_Fld_GetType(OGR_F_GetFieldDefnRef(feature, index));
    const char *text = OGR_F_GetFieldAsString(feature, index);
    if ((type != OFTDate && type != OFTDateTime) || strlen(text) < 10)
        return text;
    /* OGR writes 2026/03/01 12:00:00+00. */
    char *iso = (char *)CPLSPrintf("%.4s-%.2s-%.2s%s%s", text, text + 5, text + 8, text[10] ? "T" : "",
                                   text[10] ? text + 11 : "");
    char *zone = text[10] ? strpbrk(iso + 11, "+-") : NULL;
    if (zone && strcmp(zone, "+00") == 0)
        return CPLSPrintf("%.*sZ", (int)(zone - iso), iso);
    return zone ? CPLSPrintf("%.*s:%s", (int)(zone - iso) + 3, iso, zone[3] ? zone + 3 : "00") : iso;
}

od_buffer cli_json_line;

void cli_json_begin(void)
{
    cli_json_line.size = 0; /* an error takes the place of what was begun */
    od_json_open(CLI_JSON, NULL, '{');
}

void cli_json_end(void)
{
    od_json_close(CLI_JSON, '}');
    cli_progress_end();
    (void)fprintf(cli_results, "%s\n", od_buffer_text(&cli_json_line));
    od_buffer_free(&cli_json_line);
}

void cli_json_field(const char *name, OGRFeatureH feature, int index)
{
    OGRFieldDefnH field = OGR_F_GetFieldDefnRef(feature, index);
    OGRFieldType type = OGR_Fld_GetType(field);
    if (!OGR_F_IsFieldSetAndNotNull(feature, index))
        od_json_text(CLI_JSON, name, NULL);
    else if (OGR_Fld_GetSubType(field) == OFSTBoolean && type == OFTInteger)
        od_json_bool(CLI_JSON, name, OGR_F_GetFieldAsInteger(feature, index));
    else if (type == OFTInteger || type == OFTInteger64)
        od_json_integer(CLI_JSON, name, OGR_F_GetFieldAsInteger64(feature, index));
    else if (type == OFTReal)
        od_json_real(CLI_JSON, name, OGR_F_GetFieldAsDouble(feature, index));
    else
        od_json_text(CLI_JSON, name, cli_field_text(feature, index));
}

void cli_print_counts(const char *const *items)
{
    for (ogrdelta_kind kind = OGRDELTA_INSERTED; kind <= OGRDELTA_UNCHANGED; kind++) {
        const char *name = ogrdelta_kind_name(kind);
        int64_t count = CPLAtoGIntBig(CSLFetchNameValueDef((CSLConstList)items, name, "0"));
        if (kind == OGRDELTA_REHASHED && !count)
            continue;
        cli_print(CLI_PLAIN, "%s", kind == OGRDELTA_INSERTED ? "" : ", ");
        cli_print(count ? cli_style_of_kind(name) : CLI_PLAIN, "%s %s", cli_grouped(count), name);
    }
    static const char *const more[][3] = {{"HELD", "held", "held"},
                                          {"SPLITS", "split", "splits"},
                                          {"MERGES", "merge", "merges"},
                                          {"UNSURE", "unsure", "unsure"}};
    for (size_t i = 0; i < sizeof more / sizeof *more; i++) {
        int64_t count = CPLAtoGIntBig(CSLFetchNameValueDef((CSLConstList)items, more[i][0], "0"));
        if (count)
            cli_print(CLI_PLAIN, ", %s %s", cli_grouped(count), more[i][count == 1 ? 1 : 2]);
    }
}

void cli_print_schema_changes(const char *const *items, const char *indent)
{
    char **changes = CSLTokenizeString2(CSLFetchNameValue((CSLConstList)items, "SCHEMA_CHANGES"), "\n", 0);
    for (char **change = changes; change && *change; change++) {
        cli_print(CLI_DIM, "%s%-10s", indent, "schema");
        cli_print(CLI_YELLOW, "%s\n", *change);
    }
    CSLDestroy(changes);
}

static int print_causes(const cli_call *call, ogrdelta_delta *delta, const char *indent)
{
    enum { MOST_SHOWN = 10 };
    const ogrdelta_cause *const *causes = NULL;
    ogrdelta_error error;
    int count = 0, name_width = 0;
    if (ogrdelta_causes(delta, &causes, &error) != OGRDELTA_OK)
        return cli_fail(call, NULL, &error);
    for (; causes[count]; count++)
        if (count < MOST_SHOWN && cli_width(causes[count]->column) > name_width)
            name_width = cli_width(causes[count]->column);
    for (int i = 0; i < count && i < MOST_SHOWN; i++) {
        const ogrdelta_cause *cause = causes[i];
        cli_print(CLI_PLAIN, "%s%s%*s  %*s row%s", indent, cause->column,
                  name_width - cli_width(cause->column), "", (int)strlen(cli_grouped(causes[0]->rows)),
                  cli_grouped(cause->rows), cause->rows == 1 ? " " : "s");
        if (cause->old_value)
            cli_print(CLI_DIM, "  e.g. %s: %s → %s", cause->key, cause->old_value, cause->new_value);
        else
            cli_print(CLI_DIM, "  e.g. %s", cause->key);
        if (cause->shift > 0)
            cli_print(CLI_DIM, "; moved by up to %.*g %s", cause->shift < 1000 ? 3 : 8,
                      cause->shift < 1000 ? cause->shift : round(cause->shift),
                      cause->in_metres ? "m" : "units");
        cli_print(CLI_PLAIN, "\n");
    }
    if (count > MOST_SHOWN)
        cli_print(CLI_DIM, "%sand %d more columns\n", indent, count - MOST_SHOWN);
    return CLI_DONE;
}

int cli_print_causes(const cli_call *call, ogrdelta_delta *delta)
{
    return print_causes(call, delta, "  ");
}

int cli_json_causes(ogrdelta_delta *delta)
{
    ogrdelta_error error;
    return od_json_causes(CLI_JSON, delta, &error) ? cli_complain(NULL, NULL, CLI_FAILED, "%s", error.message)
                                                   : CLI_DONE;
}

static int print_layer(const cli_call *call, ogrdelta_delta *layer, bool causes)
{
    cli_print(CLI_BOLD, "  %s", ogrdelta_item(layer, "LAYER"));
    cli_print(CLI_PLAIN, ": %s", ogrdelta_refusal(layer) ? "refused: " : "");
    cli_print_counts(ogrdelta_metadata(layer));
    cli_print(CLI_PLAIN, "\n");
    return causes ? print_causes(call, layer, "    ") : CLI_DONE;
}

int cli_show_layers(const cli_call *call, ogrdelta_delta *delta, bool causes)
{
    int status = CLI_DONE;
    ogrdelta_error error;
    if (call->json)
        return od_json_layers(CLI_JSON, delta, causes, false, &error) ? cli_fail(call, NULL, &error)
                                                                      : CLI_DONE;
    if (causes && !ogrdelta_is_dataset(delta))
        status = cli_print_causes(call, delta);
    for (int i = 0; status == CLI_DONE && ogrdelta_is_dataset(delta) && ogrdelta_layer(delta, i); i++)
        status = print_layer(call, ogrdelta_layer(delta, i), causes);
    cli_print_schema_changes(ogrdelta_metadata(delta), "  ");
    return status;
}

/* `objection` is NULL if the delta was committed. */
static void report_outcome(const cli_call *call, const char *policy, ogrdelta_delta *delta, int64_t run,
                           const char *objection, const char *lacks)
{
    if (call->json) {
        cli_json_begin();
        od_json_commit(CLI_JSON, policy, delta, run, objection, false);
        if (lacks)
            od_json_text(CLI_JSON, "lacks", lacks);
        cli_json_end();
        return;
    }
    cli_print(CLI_BOLD, "%s", ogrdelta_item(delta, "LAYER"));
    if (!objection)
        cli_print(CLI_PLAIN, ": %s", od_commit_words(delta, run).text);
    cli_print(CLI_PLAIN, ": ");
    cli_print_counts(ogrdelta_metadata(delta));
    if (!objection && ogrdelta_makes_store(delta))
        cli_print(CLI_PLAIN, "; made the new store %s", ogrdelta_item(delta, "STORE"));
    cli_print(CLI_PLAIN, "\n");
    cli_show_layers(call, delta, false);
}

int cli_commit_delta(const cli_call *call, const char *policy, ogrdelta_delta *delta, const char *lacks)
{
    ogrdelta_error error;
    int64_t run = 0;
    if (cli_interrupted())
        return cli_complain(call, policy, CLI_FAILED, "interrupted; nothing was committed");
    if (ogrdelta_commit(delta, &run, &error) != OGRDELTA_OK)
        return cli_fail(call, policy, &error);
    char note[sizeof error.message];
    od_losses_print(lacks, delta, run, "-run ", note, sizeof note);
    report_outcome(call, policy, delta, run, NULL, lacks);
    if (*note)
        cli_warn("%s", note);
    return CLI_DONE;
}

void cli_report_uncommitted(const cli_call *call, const char *policy, ogrdelta_delta *delta,
                            const char *objection)
{
    report_outcome(call, policy, delta, 0, objection, NULL);
    if (ogrdelta_is_pending(delta) && cli_given(call, "layer") && ogrdelta_hides_changes(delta))
        cli_warn("nothing committed, because %s. " OD_NARROWED_WORDS, objection);
    else if (ogrdelta_is_pending(delta))
        cli_warn("nothing committed, because %s. The delta stays pending; commit it with `ogrdelta commit "
                 "%s%s` and the same options, or add -commit YES",
                 objection, policy, od_commit_flags(delta).text);
}

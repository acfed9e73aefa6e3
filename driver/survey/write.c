/* A survey as a commented policy. */
#include <cpl_conv.h>
#include <cpl_string.h>
#include <stdlib.h>
#include <utf8proc.h>

#include "base/number.h"
#include "os/real_path.h"
#include "survey/survey.h"

enum { COMMENT_WIDTH = 100 };

/* Escapes what YAML forbids or takes for a line break. A byte that is not UTF-8 becomes U+FFFD. */
static void put_escaped(od_buffer *out, od_span text, bool quoted)
{
    for (size_t at = 0; at < text.size;) {
        int32_t code = 0;
        utf8proc_ssize_t size = utf8proc_iterate(text.data + at, (utf8proc_ssize_t)(text.size - at), &code);
        if (size <= 0)
            od_put_text(out, "\\uFFFD");
        else if (code < ' ' || (code >= 0x7F && code < 0xA0) || code == 0x2028 || code == 0x2029 ||
                 code == 0xFEFF || code == 0xFFFE || code == 0xFFFF)
            od_buffer_printf(out, "\\u%04X", (unsigned)code);
        else if (quoted && (code == '"' || code == '\\'))
            od_buffer_printf(out, "\\%c", code);
        else
            od_put(out, text.data + at, (size_t)size);
        at += size > 0 ? (size_t)size : 1;
    }
}

/* Bare only if every YAML reader takes it for text. */
static void put_scalar(od_buffer *out, const char *text)
{
    static const char *const special[] = {"y", "n", "yes", "no", "on", "off", "true", "false", "null", NULL};
    static const char starts[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_/";
    bool bare = *text && strchr(starts, *text) && CSLFindString((CSLConstList)special, text) < 0;
    for (const char *at = text; bare && *at; at++)
        bare = strchr(starts, *at) || strchr("0123456789.-", *at);
    od_put_text(out, bare ? "" : "\"");
    put_escaped(out, od_span_of(text), true);
    od_put_text(out, bare ? "" : "\"");
}

/* Lines of their own. `text` may be NULL. */
static void put_comment(od_buffer *out, int indent, const char *text)
{
    while (text && *text) {
        size_t size = strcspn(text, " ");
        while (text[size] && size + 1 + strcspn(text + size + 1, " ") + (size_t)indent + 2 <= COMMENT_WIDTH)
            size += 1 + strcspn(text + size + 1, " ");
        od_buffer_printf(out, "%*s# ", indent, "");
        put_escaped(out, (od_span){(const uint8_t *)text, size}, false);
        od_put_byte(out, '\n');
        text += size + (text[size] == ' ');
    }
}

static void end_line(od_buffer *out, const char *comment)
{
    if (comment) {
        od_put_text(out, "  # ");
        put_escaped(out, od_span_of(comment), false);
    }
    od_put_byte(out, '\n');
}

/* Nothing for a NULL value. */
static void put_entry(od_buffer *out, int indent, const char *key, const char *value, const char *comment)
{
    if (!value)
        return;
    od_buffer_printf(out, "%*s", indent, "");
    put_scalar(out, key);
    od_put_text(out, ": ");
    put_scalar(out, value);
    end_line(out, comment);
}

static void put_list(od_buffer *out, const char *const *items, size_t count)
{
    od_put_byte(out, '[');
    for (size_t i = 0; i < count; i++) {
        od_put_text(out, i ? ", " : "");
        put_scalar(out, items[i]);
    }
    od_put_byte(out, ']');
}

/* Without an exponent, which not every YAML reader takes for a number. */
static void put_decimal(od_buffer *out, double number)
{
    char text[OD_NUMBER_TEXT * 10];
    int decimals = 0;
    for (double scaled = number; scaled < 0.999 && decimals < 330; scaled *= 10)
        decimals++;
    od_print_c(text, sizeof text, "%.*f", decimals, number);
    od_put_text(out, text);
}

/* Relative if the delivery lies in or below the policy's folder. Else, and if that is unknown, absolute. */
static const char *source_path(od_survey *survey)
{
    od_arena *arena = &survey->arena;
    char *here = CPLGetCurrentDir();
    const char *path = od_resolve_path(arena, here ? here : "", od_newest(survey)->name);
    char *folder = survey->policy_path ? od_real_path(CPLGetDirname(survey->policy_path)) : NULL;
    const char *inside = folder ? strstr(path, od_arena_printf(arena, "%s/", folder)) : NULL;
    if (inside) {
        const char *relative =
            od_arena_printf(arena, "%.*s%s", (int)(inside - path), path, inside + strlen(folder) + 1);
        if (strcmp(od_resolve_path(arena, folder, relative), path) == 0)
            path = relative;
    }
    free(folder);
    CPLFree(here);
    return path;
}

static void put_without_password(od_survey *survey, od_buffer *out, int indent, const char *key,
                                 const char *value)
{
    char *masked = (char *)od_arena_printf(&survey->arena, "%s=%s", key, value);
    if (!*masked)
        return;
    od_redact(masked);
    const char *shown = masked + strlen(key) + 1;
    put_entry(out, indent, key, shown,
              strcmp(shown, value) != 0
                  ? "the password is masked: put it back, or keep it where the driver looks for one"
                  : NULL);
}

static void put_source(od_survey *survey, od_buffer *out)
{
    static const char *const orders[] = {NULL, "dmy", "mdy", "ymd"};
    od_arena *arena = &survey->arena;
    const od_extract *newest = od_newest(survey);
    od_put_text(out, "\nsource:\n");
    put_comment(
        out, 2,
        "A run reads this unless -source names another delivery, so a forgotten -source goes back to it. "
        "Save each delivery under this name; or, if their names hold a date, write a pattern such as "
        "parcels_{date}.gpkg, which takes the newest.");
    put_without_password(survey, out, 2, "path", source_path(survey));
    if (newest->other_layers.count)
        put_comment(out, 2,
                    od_arena_printf(arena, "It also has %s. Each layer needs its own policy: see -layer.",
                                    od_strings_joined(&newest->other_layers, ", ", arena)));
    if (od_survey_names_source_layer(survey))
        put_entry(out, 2, "layer", newest->layer, NULL);
    od_put_text(out, survey->options.scan.source_options.count ? "  open_options:\n" : "");
    for (size_t i = 0; i < survey->options.scan.source_options.count; i++) {
        char *name = NULL;
        const char *value = CPLParseNameValue(survey->options.scan.source_options.items[i], &name);
        if (name)
            put_without_password(survey, out, 4, name, value);
        CPLFree(name);
    }
    put_comment(out, 2, survey->crs_reason);
    put_entry(out, 2, "fallback_crs", survey->fallback_crs, NULL);
    od_put_text(out, survey->rename_from.count ? "  rename:\n" : "");
    for (size_t i = 0; i < survey->rename_from.count; i++)
        put_entry(out, 4, survey->rename_from.items[i], survey->rename_to.items[i],
                  survey->rename_reasons.items[i]);
    for (size_t i = 0; i < survey->dialect_reasons.count; i++)
        put_comment(out, 2, survey->dialect_reasons.items[i]);
    if (survey->dialect.decimal_separator)
        put_entry(out, 2, "decimal_separator", (char[]){survey->dialect.decimal_separator, 0},
                  "as the numbers show");
    put_entry(out, 2, "date_order", orders[survey->dialect.date_order], "as the dates show");
}

static void put_geometry(const od_survey *survey, od_buffer *out)
{
    od_put_text(out, "  geometry:\n");
    put_entry(out, 4, "method", survey->hashes_geometry ? "wkb_precision" : "none", NULL);
    if (!survey->hashes_geometry && od_strings_find_name(&survey->key, "geometry") < 0)
        return;
    od_buffer_printf(out, "    grid_size: %s\n",
                     survey->bare_degrees ? "1e-8 deg  # about 1 mm"
                     : survey->bare_units ? "0.001  # 1 mm, if the units are metres"
                                          : "1 mm");
    put_comment(out, 4, survey->geometry_reason);
    if (survey->tolerance > 0) {
        od_put_text(out, "    tolerance: ");
        put_decimal(out, survey->bare_degrees ? survey->tolerance * 1e-5 : survey->tolerance);
        od_put_text(out, survey->bare_degrees ? " deg\n" : survey->bare_units ? "\n" : " m\n");
    }
}

static void put_columns(const od_survey *survey, od_buffer *out, const char *key, od_use use)
{
    bool any = false;
    for (const od_trait *trait = survey->traits; trait < survey->traits + survey->trait_count; trait++) {
        if (trait->use != use)
            continue;
        if (!any)
            od_buffer_printf(out, "  %s:\n", key);
        any = true;
        od_put_text(out, "    - ");
        put_scalar(out, trait->name);
        end_line(out, trait->reason ? trait->reason : trait->remark);
    }
    if (!any)
        od_buffer_printf(out, "  %s: []\n", key);
}

static void put_rule(od_buffer *out, const od_trait *trait)
{
    const char *words[OD_NULL_WORD_COUNT];
    size_t count = 0;
    for (size_t i = 0; i < OD_NULL_WORD_COUNT; i++)
        if (trait->null_words >> i & 1)
            words[count++] = od_null_words[i];
    od_put_text(out, "    ");
    put_scalar(out, trait->name);
    od_buffer_printf(out, ": {type: %s", od_type_name(trait->type));
    if (trait->tolerance > 0) {
        od_put_text(out, ", tolerance: ");
        put_decimal(out, trait->tolerance);
    }
    if (count) {
        od_put_text(out, ", null_values: ");
        put_list(out, words, count);
    }
    od_put_byte(out, '}');
    end_line(out, trait->type_reason);
}

static void put_hash(od_survey *survey, od_buffer *out)
{
    const char *heading = "  columns:\n";
    od_put_text(out, "\nhash:\n");
    put_geometry(survey, out);
    put_comment(out, 2,
                survey->hash_reason ? survey->hash_reason
                                    : "A change in one of these makes a row `updated`.");
    put_columns(survey, out, "attributes", OD_USE_HASHED);
    put_comment(out, 2, "These are written with each row, but never compared.");
    put_columns(survey, out, "exclude", OD_USE_EXCLUDED);
    for (const od_trait *trait = survey->traits; trait < survey->traits + survey->trait_count; trait++)
        if (trait->use == OD_USE_NONE && trait->reason)
            put_comment(out, 2,
                        od_arena_printf(&survey->arena, "The column \"%s\" is not compared: %s.", trait->name,
                                        trait->reason));
    od_put_text(out, "  null_token: \"\\x00NULL\"\n");
    for (const od_trait *trait = survey->traits; trait < survey->traits + survey->trait_count; trait++) {
        if (trait->type == OD_TYPE_UNSET || trait->use == OD_USE_EXCLUDED)
            continue;
        od_put_text(out, heading);
        heading = "";
        put_rule(out, trait);
    }
}

static void put_apply(const od_survey *survey, od_buffer *out)
{
    char ceilings[128];
    od_put_text(out, "\napply:\n");
    put_comment(out, 2, "A run that changes, or deletes, more than this share of the rows is refused.");
    put_comment(out, 2, survey->ceiling_reason);
    od_print_c(ceilings, sizeof ceilings,
               "  require_delta_ratio_below: %g\n  require_delete_ratio_below: %g\n", OD_DELTA_CEILING,
               OD_DELETE_CEILING);
    od_put_text(out, ceilings);
    put_comment(out, 2, "For `ogrdelta apply`, which also needs a target.");
    od_put_text(out, "  mode: upsert\n  deletes: soft  # sets retired_at; hard removes the row\n");
}

od_status od_survey_write(od_survey *survey, const char **yaml, od_error *error)
{
    od_buffer out = {0};
    const od_extract *older = survey->extracts, *newest = od_newest(survey);
    put_comment(&out, 0,
                od_arena_printf(
                    &survey->arena, "Written by `ogrdelta init` from %s%s%s. Check it before the first run.",
                    older->label, older == newest ? "" : " and ", older == newest ? "" : newest->label));
    od_put_text(&out, "policy_version: \"1\"  # change it whenever you change what is hashed\n");
    put_entry(&out, 0, "layer", od_survey_layer_name(survey), NULL);
    put_comment(&out, 0, survey->key_reason);
    od_put_text(&out, "identity_column: ");
    if (survey->key.count == 1)
        put_scalar(&out, survey->key.items[0]);
    else
        put_list(&out, survey->key.items, survey->key.count);
    od_put_text(&out, survey->paired ? "\nduplicates: {mode: pair}\n" : "\n");
    if (survey->match)
        od_put_text(&out, survey->match == OD_MATCH_LINKS
                              ? "match: {mode: links}  # finds splits and merges\n"
                              : "match: {}\n");
    put_entry(&out, 0, "crs", survey->crs, "deliveries are reprojected to it");
    put_source(survey, &out);
    put_hash(survey, &out);
    put_apply(survey, &out);
    *yaml = (const char *)od_arena_take(&survey->arena, &out).data;
    return od_arena_check(&survey->arena, error);
}

/* A refusal in words: what tripped, what caused it, and the policy line that would mend it. */
#include <math.h>

#include "base/number.h"
#include "diff/guards.h"

enum { CAUSES_NAMED = 5 };

/* With two digits, rounded up. */
static void put_length(od_buffer *out, double length, bool metres)
{
    const char *unit = !metres ? "" : length < 0.1 ? " mm" : length < 1e4 ? " m" : " km";
    double amount = !metres ? length : length < 0.1 ? length * 1e3 : length < 1e4 ? length : length / 1e3;
    double step = amount > 0 ? pow(10, floor(log10(amount)) - 1) : 1;
    char text[OD_NUMBER_TEXT];
    od_print_c(text, sizeof text, "%g", ceil(amount / step - 1e-4) * step);
    od_buffer_printf(out, "%s%s", text, unit);
}

static void explain_geometry(const od_cause *cause, od_buffer *out)
{
    const ogrdelta_cause *shown = &cause->shown;
    od_buffer_printf(out, " (e.g. key %s)", shown->key);
    if (cause->rule) {
        od_buffer_printf(
            out, ". If that is noise, set \"ignore: [%s]\" under hash.geometry, and raise policy_version",
            cause->rule);
        return;
    }
    if (isnan(shown->shift))
        return;
    if (shown->shift < 1e-9) {
        od_put_text(out,
                    ". Nothing moved in the plane; if Z, M, the direction of lines or added vertices do not "
                    "matter, list them in hash.geometry.ignore and raise policy_version");
        return;
    }
    od_put_text(out, ". Geometries moved by up to ");
    put_length(out, shown->shift, cause->shown.in_metres);
    if (cause->shown.in_metres && shown->shift > 2) {
        od_put_text(out, "; if the supplier changed the CRS without saying so, set source.crs");
        return;
    }
    od_put_text(out, "; if that is noise, set \"tolerance: ");
    put_length(out, shown->shift * 1.02, cause->shown.in_metres);
    od_put_text(out, "\" under hash.geometry");
}

static void explain_column(const od_cause *cause, od_buffer *out)
{
    const ogrdelta_cause *shown = &cause->shown;
    if (shown->old_value)
        od_buffer_printf(out, " (e.g. %s → %s, key %s)", shown->old_value, shown->new_value, shown->key);
    else
        od_buffer_printf(out, " (e.g. key %s)", shown->key);
    od_put_text(out, ". If that is noise, ");
    if (cause->rule) {
        od_buffer_printf(out, "set \"%s: {%s}\" under hash.columns, or ", shown->column, cause->rule);
    } else if (cause->gap > 0 && cause->gap < 1 && cause->gap < cause->size / 100) {
        od_buffer_printf(out, "set \"%s: {tolerance: ", shown->column);
        put_length(out, cause->gap * 1.02, false);
        od_put_text(out, "}\" under hash.columns; or ");
    }
    od_put_text(out, "move it from hash.attributes to hash.exclude, and raise policy_version");
}

static void explain_causes(const od_causes *causes, uint64_t updated, od_buffer *out)
{
    for (size_t i = 0; i < causes->count && i < CAUSES_NAMED; i++) {
        const od_cause *cause = &causes->items[i];
        od_buffer_printf(out, "\n  %s of %s rows differ %sin %s",
                         od_grouped((uint64_t)cause->shown.rows).text, od_grouped(updated).text,
                         cause->shown.alone == cause->shown.rows ? "only " : "", cause->shown.column);
        (cause->is_geometry ? explain_geometry : explain_column)(cause, out);
        od_put_text(out, ".");
    }
    if (causes->count > CAUSES_NAMED)
        od_buffer_printf(out, "\n  %zu more columns differ less often.", causes->count - CAUSES_NAMED);
}

static od_status first_key(const od_changes *changes, od_kind kind, od_value_text *key, od_error *error)
{
    od_spool_reader reader = {0};
    od_change change;
    size_t i = 0;
    while (od_ref_kind(changes->refs[i]) != kind)
        i++;
    od_status status = od_changes_read(changes, &reader, changes->refs[i], &change, error);
    if (status == OGRDELTA_OK)
        *key = od_key_show(change.now.version.key);
    od_buffer_free(&reader.window);
    return status;
}

static od_status explain_deletes(const od_case *facts, od_buffer *out, od_error *error)
{
    const od_changes *changes = &facts->findings->changes;
    const uint64_t *counts = changes->tally.counts;
    od_value_text gone, added;
    if (!counts[OGRDELTA_DELETED] || counts[OGRDELTA_DELETED] < counts[OGRDELTA_UPDATED] / 4)
        return OGRDELTA_OK;
    if (facts->policy->match.mode == OD_MATCH_ASSIGN) {
        od_put_text(
            out, 2 * counts[OGRDELTA_INSERTED] < counts[OGRDELTA_DELETED]
                     ? "\n  The delivery has fewer rows than the store. It may be cut short."
                     : "\n  Matching took few of the new rows for stored ones. If they have moved far, check "
                       "source.crs, or set match.distance.");
        return OGRDELTA_OK;
    }
    OD_TRY(first_key(changes, OGRDELTA_DELETED, &gone, error));
    if (2 * counts[OGRDELTA_INSERTED] < counts[OGRDELTA_DELETED]) {
        od_buffer_printf(
            out,
            "\n  The delivery has %s rows, and lacks keys such as %s. It may be cut short; if it is "
            "meant as a batch, set \"complete: false\" under source.",
            od_grouped(facts->findings->rows).text, gone.text);
        return OGRDELTA_OK;
    }
    OD_TRY(first_key(changes, OGRDELTA_INSERTED, &added, error));
    od_buffer_printf(
        out,
        "\n  Keys such as %s went, and keys such as %s came. If the supplier renumbers or respells "
        "them, choose another identity_column.",
        gone.text, added.text);
    return OGRDELTA_OK;
}

od_status od_guards_explain(const od_case *facts, const od_objections *objections, const od_causes *causes,
                            od_buffer *out, od_error *error)
{
    const uint64_t *counts = facts->findings->changes.tally.counts;
    /* A dataset puts the layer's name in front. */
    od_buffer_printf(out, facts->policy->dataset ? "the delta" : "the delta of %s", facts->policy->layer);
    od_buffer_printf(out, " is refused: %s inserted, %s updated, %s deleted. Nothing was changed.",
                     od_grouped(counts[OGRDELTA_INSERTED]).text, od_grouped(counts[OGRDELTA_UPDATED]).text,
                     od_grouped(counts[OGRDELTA_DELETED]).text);
    for (size_t i = 0; i < objections->guards.count; i++)
        od_buffer_printf(out, "\n  %s: %s.", objections->guards.items[i], objections->reasons.items[i]);
    if (objections->about_rows) {
        explain_causes(
            causes, counts[OGRDELTA_UPDATED] + counts[OGRDELTA_UNCHANGED] + counts[OGRDELTA_REHASHED], out);
        OD_TRY(explain_deletes(facts, out, error));
    }
    od_put_text(out,
                "\n  If the delivery is right, pass the guards with -oo ACCEPT=YES, or ogrdelta's -accept.");
    return od_buffer_check(out, error);
}

#include "diff/key_faults.h"

#include "canon/key.h"

od_value_text od_key_show(od_span key)
{
    od_buffer text = {0};
    od_key_print(key, &text);
    od_value value = od_bytes(OD_TEXT, od_buffer_span(&text));
    od_value_text shown = od_value_show(&value);
    od_buffer_free(&text);
    return shown;
}

void od_key_faults_null(od_key_faults *faults, const od_row *row)
{
    od_lock(&faults->lock);
    size_t at = faults->nulls < OD_FAULTS_NAMED ? faults->nulls : OD_FAULTS_NAMED;
    for (; at > 0 && faults->null_rows[at - 1].order > row->order; at--)
        if (at < OD_FAULTS_NAMED)
            faults->null_rows[at] = faults->null_rows[at - 1];
    if (at < OD_FAULTS_NAMED)
        faults->null_rows[at] = *row;
    faults->nulls++;
    od_unlock(&faults->lock);
}

void od_key_faults_repeat(od_key_faults *faults, od_key_fault fault, od_span key)
{
    od_value_text shown = od_key_show(key);
    od_lock(&faults->lock);
    size_t at = 0;
    while (at < faults->key_count && strcmp(faults->keys[at].text, shown.text) < 0)
        at++;
    if (at < OD_FAULTS_NAMED && (at == faults->key_count || strcmp(faults->keys[at].text, shown.text) != 0)) {
        faults->key_count += faults->key_count < OD_FAULTS_NAMED;
        memmove(&faults->keys[at + 1], &faults->keys[at], (faults->key_count - at - 1) * sizeof shown);
        faults->keys[at] = shown;
    }
    faults->fault = fault;
    faults->repeats++;
    od_unlock(&faults->lock);
}

static void describe_nulls(const od_key_faults *faults, const od_source *source, const char *key,
                           od_buffer *out)
{
    od_buffer_printf(out, "the key (%s) is null in %s row%s: ", key, od_grouped(faults->nulls).text,
                     faults->nulls == 1 ? "" : "s");
    for (size_t i = 0; i < faults->nulls && i < OD_FAULTS_NAMED; i++)
        od_buffer_printf(
            out, "%s%s", i ? "; " : "",
            od_source_location(source, faults->null_rows[i].part, faults->null_rows[i].number).text);
    od_put_text(out, ". Choose an identity_column that every row has, or set duplicates.mode to pair");
}

static void describe_repeats(const od_key_faults *faults, const char *key, od_buffer *out)
{
    bool tied = faults->fault == OD_KEY_TIED;
    od_buffer_printf(out,
                     tied ? "different rows of one key (%s) tie in duplicates.order_by, %s time%s: "
                          : "the key (%s) is repeated, %s time%s: ",
                     key, od_grouped(faults->repeats).text, faults->repeats == 1 ? "" : "s");
    for (size_t i = 0; i < faults->key_count; i++)
        od_buffer_printf(out, "%s%s", i ? ", " : "", faults->keys[i].text);
    od_put_text(out, tied ? ". Add a column to duplicates.order_by that tells them apart"
                          : ". Add a column to identity_column that tells those rows apart, or set "
                            "duplicates.mode to pair or deduplicate");
}

od_status od_key_faults_check(const od_key_faults *faults, const od_policy *policy, const od_source *source,
                              od_error *error)
{
    if (!faults->nulls && !faults->repeats)
        return OGRDELTA_OK;
    od_buffer key = {0}, message = {0};
    od_strings_join(&policy->identity, ", ", &key);
    if (faults->nulls)
        describe_nulls(faults, source, od_buffer_text(&key), &message);
    od_put_text(&message, faults->nulls && faults->repeats ? ". Also, " : "");
    if (faults->repeats)
        describe_repeats(faults, od_buffer_text(&key), &message);
    od_status status = od_fail(error, "%s", od_buffer_text(&message));
    od_buffer_free(&key);
    od_buffer_free(&message);
    return status;
}

#include "diff/row_faults.h"

#include <cpl_string.h>
#include <stdlib.h>

#include "base/sort.h"
#include "canon/key.h"

void od_row_faults_add(od_row_faults *faults, od_first_rows *rows, uint64_t order, const char *text)
{
    od_lock(&faults->lock);
    size_t at = rows->count < OD_FAULTS_NAMED ? rows->count : OD_FAULTS_NAMED;
    for (; at > 0 && rows->items[at - 1].order > order; at--)
        if (at < OD_FAULTS_NAMED)
            rows->items[at] = rows->items[at - 1];
    if (at < OD_FAULTS_NAMED) {
        rows->items[at].order = order;
        CPLStrlcpy(rows->items[at].text, text, OD_FAULT_TEXT);
    }
    rows->count++;
    od_unlock(&faults->lock);
}

void od_row_faults_repeat(od_row_faults *faults, od_repeat repeat, od_span key)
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
    od_put(&faults->repeated, &repeat, sizeof repeat);
    faults->fault = repeat.fault;
    faults->repeats++;
    od_unlock(&faults->lock);
}

void od_row_faults_clear(od_row_faults *faults)
{
    faults->nulls.count = faults->values.count = faults->repeats = faults->key_count = faults->repeated.size =
        0;
}

static int by_key_and_date(const void *a, const void *b)
{
    const od_repeat *left = a, *right = b;
    return left->key.high != right->key.high ? OD_ORDER(left->key.high, right->key.high)
           : left->key.low != right->key.low ? OD_ORDER(left->key.low, right->key.low)
                                             : OD_ORDER(left->date, right->date);
}

od_buffer od_row_faults_repeats(od_row_faults *faults)
{
    od_sort(faults->repeated.data, OD_ITEM_COUNT(&faults->repeated, od_repeat), sizeof(od_repeat), 0,
            by_key_and_date);
    return faults->repeated;
}

const od_repeat *od_repeat_find(od_span repeats, od_repeat wanted)
{
    return bsearch(&wanted, repeats.data, repeats.size / sizeof wanted, sizeof wanted, by_key_and_date);
}

/* The first row, and as many more as leave the message under `room` bytes. */
static void list_rows(const od_first_rows *rows, const char *between, size_t room, od_buffer *out)
{
    size_t named = 0;
    for (; named < rows->count && named < OD_FAULTS_NAMED &&
           (!named || out->size + strlen(rows->items[named].text) < room);
         named++)
        od_buffer_printf(out, "%s%s", named ? between : "", rows->items[named].text);
    if (named < rows->count)
        od_buffer_printf(out, "%sand %s more", between, od_grouped(rows->count - named).text);
}

static void describe_nulls(const od_row_faults *faults, const char *key, od_buffer *out)
{
    od_buffer_printf(out, "the key (%s) is null in %s row%s: ", key, od_grouped(faults->nulls.count).text,
                     faults->nulls.count == 1 ? "" : "s");
    list_rows(&faults->nulls, "; ", 1200, out);
    od_put_text(out, ". Choose an identity_column that every row has, or set duplicates.mode to pair");
}

static void describe_repeats(const od_row_faults *faults, const char *key, od_buffer *out)
{
    bool tied = faults->fault == OD_KEY_TIED;
    od_buffer_printf(out,
                     tied ? "different rows of one key (%s) tie in duplicates.order_by, %s time%s: "
                          : "the key (%s) is repeated, %s time%s: ",
                     key, od_grouped(faults->repeats).text, faults->repeats == 1 ? "" : "s");
    for (size_t i = 0; i < faults->key_count && (!i || out->size < 1800); i++)
        od_buffer_printf(out, "%s%s", i ? ", " : "", faults->keys[i].text);
    od_put_text(out, tied ? ". Add a column to duplicates.order_by that tells them apart"
                          : ". Add a column to identity_column that tells those rows apart, or set "
                            "duplicates.mode to pair or deduplicate");
}

od_status od_row_faults_check(const od_row_faults *faults, const od_policy *policy, od_error *error)
{
    if (!od_row_faults_any(faults))
        return OGRDELTA_OK;
    od_buffer key = {0}, message = {0};
    od_strings_join(&policy->identity, ", ", &key);
    if (faults->nulls.count)
        describe_nulls(faults, od_buffer_text(&key), &message);
    od_put_text(&message, faults->nulls.count && faults->repeats ? ". Also, " : "");
    if (faults->repeats)
        describe_repeats(faults, od_buffer_text(&key), &message);
    od_put_text(&message, message.size && faults->values.count ? "\n" : "");
    list_rows(&faults->values, "\n", 3700, &message);
    if (faults->nulls.count + faults->values.count + faults->repeats > 1)
        od_put_text(
            &message,
            "\n`ogrdelta report` shows the bad rows, and `bad_rows: hold` in the policy loads the rest");
    od_status status = od_fail(error, "%s", od_buffer_text(&message));
    od_buffer_free(&key);
    od_buffer_free(&message);
    return status;
}

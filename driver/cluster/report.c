#include "cluster/report.h"

#include <math.h>

#include "base/record.h"
#include "store/prepared.h"

/* Every task may have the same to say of its own file. */
enum { MOST_WARNINGS = 20 };

void od_receipt_put(od_buffer *out, uint64_t part, int64_t rows, const od_strings *warnings)
{
    od_put_varint(out, part);
    od_put_varint(out, (uint64_t)rows);
    od_record_put_strings(out, warnings);
}

static void add_receipt(od_totals *totals, od_reader *reader)
{
    uint64_t part = od_get_varint(reader), rows = od_get_varint(reader);
    od_strings warnings = od_record_get_strings(reader, totals->arena);
    reader->failed |= part >= totals->parts;
    if (reader->failed)
        return;
    totals->taken[part] += (int64_t)rows;
    totals->receipts++;
    for (size_t i = 0; i < warnings.count && totals->warnings->count < MOST_WARNINGS; i++)
        if (od_strings_find_name(totals->warnings, warnings.items[i]) < 0)
            od_strings_add(totals->warnings, totals->arena, warnings.items[i]);
}

static void put_cause(od_buffer *out, const od_cause *cause)
{
    const ogrdelta_cause *shown = &cause->shown;
    const char *const texts[] = {shown->column, shown->key, shown->old_value, shown->new_value, cause->rule};
    for (size_t i = 0; i < OD_COUNT(texts); i++)
        od_record_put_text(out, texts[i]);
    od_put_byte(out, cause->is_geometry);
    od_put_byte(out, shown->in_metres != 0);
    od_put_varint(out, (uint64_t)shown->rows);
    od_put_varint(out, (uint64_t)shown->alone);
    od_put_double(out, shown->shift);
    od_put_double(out, cause->gap);
    od_put_double(out, cause->size);
}

/* The first shard that has a cause gives its example. */
static void add_cause(od_totals *totals, od_reader *reader)
{
    od_cause one = {0};
    const char **const texts[] = {&one.shown.column, &one.shown.key, &one.shown.old_value,
                                  &one.shown.new_value, &one.rule};
    for (size_t i = 0; i < OD_COUNT(texts); i++)
        *texts[i] = od_record_get_text(reader, totals->arena);
    one.is_geometry = od_get_byte(reader);
    one.shown.in_metres = od_get_byte(reader) != 0;
    one.shown.shift = NAN;
    od_causes *causes = totals->causes;
    size_t at = 0;
    while (one.shown.column && at < causes->count &&
           (causes->items[at].is_geometry != one.is_geometry ||
            strcmp(causes->items[at].shown.column, one.shown.column) != 0))
        at++;
    reader->failed |= !one.shown.column || at == totals->slots;
    if (reader->failed)
        return;
    if (at == causes->count)
        causes->items[causes->count++] = one;
    od_cause *sum = &causes->items[at];
    sum->shown.rows += (int64_t)od_get_varint(reader);
    sum->shown.alone += (int64_t)od_get_varint(reader);
    sum->shown.shift = fmax(sum->shown.shift, od_get_double(reader));
    sum->gap = fmax(sum->gap, od_get_double(reader));
    sum->size = fmax(sum->size, od_get_double(reader));
}

od_status od_report_put(od_buffer *out, const od_findings *findings, const od_causes *causes,
                        uint64_t shuffled, od_span receipts, od_error *error)
{
    od_status status = OGRDELTA_OK;
    const od_changes *changes = &findings->changes;
    od_spool_reader reader = {0};
    od_tally_put(out, &changes->tally);
    od_put_varint(out, findings->rows);
    od_put_varint(out, shuffled);
    od_put_span(out, receipts);
    od_put_varint(out, causes->count);
    for (size_t i = 0; i < causes->count; i++)
        put_cause(out, &causes->items[i]);
    unsigned quoted = 0;
    for (size_t i = 0; i < changes->count && status == OGRDELTA_OK; i++) {
        unsigned bit = 1U << od_ref_kind(changes->refs[i]);
        if (!(quoted & bit))
            status = od_parcel_add(out, changes, &reader, changes->refs[i], error);
        quoted |= bit;
    }
    od_buffer_free(&reader.window);
    return status == OGRDELTA_OK ? od_buffer_check(out, error) : status;
}

static od_status add_quotes(od_totals *totals, od_reader *report, od_sink *sink, od_error *error)
{
    for (od_change change; report->left && od_change_get_sized(report, &change);) {
        od_kind kind = change.now.version.kind;
        if (!(totals->quoted >> kind & 1))
            OD_TRY(od_sink_hold(sink, &change, (od_locator){.order = kind}, error));
        totals->quoted |= 1U << kind;
    }
    return od_sink_flush(sink, error);
}

od_status od_totals_add(od_totals *totals, od_reader *report, od_error *error)
{
    od_sink sink = {.changes = &totals->findings->changes, .tally = od_tally_get(report)};
    totals->findings->rows += od_get_varint(report);
    totals->shuffled += od_get_varint(report);
    od_reader receipts = od_reader_of(od_get_span(report));
    while (receipts.left && !receipts.failed)
        add_receipt(totals, &receipts);
    for (uint64_t count = od_get_varint(report); count && !report->failed; count--)
        add_cause(totals, report);
    od_status status = add_quotes(totals, report, &sink, error);
    od_sink_free(&sink);
    OD_TRY(status);
    OD_TRY(od_arena_check(totals->arena, error));
    return report->failed || report->left || receipts.failed ? od_fail(error, "a shard's report is malformed")
                                                             : OGRDELTA_OK;
}

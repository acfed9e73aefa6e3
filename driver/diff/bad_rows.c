/* The rows that a scan cannot take: it notes them for one message, or spools them to be held back. */
#include "base/record.h"
#include "diff/worker.h"

void od_worker_note_repeat(od_worker *worker, od_key_fault fault, od_span key, const od_locator *locator)
{
    od_row_faults_repeat(&worker->scanner->faults,
                         (od_repeat){locator->key, fault, od_file_date(worker->scanner, locator)}, key);
}

/* With all of its values but a malformed geometry, and with what can be had of its sketch and its rank. */
static od_status spool(od_worker *worker, const od_delivered *row, const char *reason, od_error *error)
{
    od_judge *judge = &worker->judge;
    const od_layout *layout = od_current_layout(judge->layouts);
    const od_value *values = row->row->values;
    od_error known;
    OD_TRY(od_cursor_fill(worker->cursor, row->row, error));
    judge->record.size = 0;
    for (const od_value *value = values; value < values + layout->schema.count; value++)
        od_record_put(&judge->record, value->tag != OD_GEOMETRY || od_wkb_check(value->bytes)
                                          ? value
                                          : od_cell_at(values, -1));
    OD_TRY(od_buffer_check(&judge->record, error));
    if (od_hasher_digest(&judge->hasher, &layout->binding, values, judge->digest, &known))
        memset(judge->digest, 0, sizeof judge->digest);
    if (od_worker_rank(worker, worker->order_columns, values, &known))
        worker->rank.size = 0;
    od_change bad = {.now.version = {.kind = OGRDELTA_INSERTED,
                                     .key = row->side.version.key,
                                     .layout = judge->layouts->current,
                                     .digest = judge->digest,
                                     .record = od_buffer_span(&judge->record),
                                     .sketch = od_buffer_span(&judge->hasher.sketch)},
                     .rank = od_buffer_span(&worker->rank),
                     .reason = od_span_of(reason),
                     .is_bad = true};
    return od_sink_hold(&worker->bad, &bad, row->locator, error);
}

static od_location location_of(const od_worker *worker, const od_delivered *row)
{
    return od_source_location(worker->scanner->request->source, row->row->part, row->row->number);
}

od_status od_worker_excuse(od_worker *worker, od_delivered *row, od_status status, od_error *error)
{
    od_row_faults *faults = &worker->scanner->faults;
    od_error fault;
    if (!worker->row_is_bad)
        return status;
    worker->row_is_bad = false;
    if (row->row->fault)
        (void)od_fail(&fault, "%s", row->row->fault);
    else
        (void)od_fail(&fault, "%s: %s", location_of(worker, row).text, error->message);
    od_row_faults_add(faults, &faults->values, row->locator.order, fault.message);
    return worker->scanner->spools_bad_rows ? spool(worker, row, fault.message, error) : OGRDELTA_OK;
}

static od_status reject_key(od_worker *worker, od_delivered *row, const od_repeat *repeat, od_error *error)
{
    od_scanner *scanner = worker->scanner;
    od_location location = location_of(worker, row);
    od_error fault;
    od_row_faults_add(&scanner->faults, &scanner->faults.nulls, row->locator.order, location.text);
    if (!repeat)
        (void)od_fail(&fault, "%s: its key is null", location.text);
    else
        (void)od_fail(
            &fault, "%s: its key %s is repeated%s", location.text, od_key_show(row->side.version.key).text,
            repeat->fault == OD_KEY_TIED ? ", in different rows that tie in duplicates.order_by" : "");
    return scanner->spools_bad_rows ? spool(worker, row, fault.message, error) : OGRDELTA_OK;
}

od_status od_worker_check_key(od_worker *worker, od_delivered *row, bool *sound, od_error *error)
{
    od_span repeats = worker->scanner->repeats;
    const od_repeat *repeat =
        repeats.size
            ? od_repeat_find(repeats, (od_repeat){row->locator.key,
                                                  .date = od_file_date(worker->scanner, &row->locator)})
            : NULL;
    *sound = !repeat && (worker->judge.definition->paired || !od_key_is_null(row->side.version.key));
    return *sound ? OGRDELTA_OK : reject_key(worker, row, repeat, error);
}

/* Whether one of the waiting rows from `first` on has the key, is of a later file, and does not rank behind
 * it. */
static od_status is_mended(od_worker *worker, const od_locator *bad, const od_locator *first,
                           const od_locator *end, bool *mended, od_error *error)
{
    od_change change;
    od_spool_reader reader = {0}; /* the worker's is on the spool of the waiting rows */
    od_arena_reset(&worker->judge.decoder.arena);
    od_status status = od_changes_read(&worker->scanner->bad, &reader, bad->ref, &change, error);
    od_span bad_rank = status ? (od_span){0} : od_arena_span(&worker->judge.decoder.arena, change.rank), rank;
    od_buffer_free(&reader.window);
    OD_TRY(status);
    for (const od_locator *good = first; !*mended && good < end && good->key.high == bad->key.high; good++) {
        od_delivered row;
        OD_TRY(od_waiting_read(worker, good, false, &row, &rank, error));
        *mended = good->key.low == bad->key.low &&
                  od_file_date(worker->scanner, good) > od_file_date(worker->scanner, bad) &&
                  (!bad_rank.size || od_span_compare(rank, bad_rank) <= 0);
    }

    return OGRDELTA_OK;
}

od_status od_bad_rows_supersede(od_worker *worker, od_error *error)
{
    od_changes *bad = &worker->scanner->bad;
    const od_buffer *waiting = &worker->scanner->waiting.locators;
    od_locator *rows = OD_ITEMS(&bad->locators, od_locator);
    const od_locator *good = OD_ITEMS(waiting, od_locator);
    size_t kept = 0, at = 0, count = OD_ITEM_COUNT(waiting, od_locator);
    od_changes_group(bad);

    for (size_t i = 0; i < OD_ITEM_COUNT(&bad->locators, od_locator); i++) {
        bool mended = false;
        while (at < count && good[at].key.high < rows[i].key.high)
            at++;
        if (at < count && !od_key_hash_equal(rows[i].key, (od_key_hash){0}))
            OD_TRY(is_mended(worker, &rows[i], &good[at], &good[count], &mended, error));
        if (!mended)
            rows[kept++] = rows[i];
    }
    bad->locators.size = kept * sizeof *rows;
    return OGRDELTA_OK;
}

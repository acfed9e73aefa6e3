/* What a scan does with each row as it is read. */
#include "diff/worker.h"

/* Up to this many rows of one key are searched for an equal fingerprint; more wait for od_pair. */
enum { FEW_ENTRIES = 16 };

/* Finds the row's key and where it lies in the window. A null key is noted, and leaves no key. */
static od_status identify(od_worker *worker, const od_row *row, od_arrival *arrival, od_value *stamp,
                          od_reach *reach, od_error *error)
{
    const od_scan_request *request = worker->scanner->request;
    od_hasher *hasher = &worker->judge.hasher;
    *reach = OD_WANTED;
    *arrival =
        (od_arrival){.side = {.version = {.layout = request->layouts->current}, .values = row->values}};
    worker->rows++;
    if (request->window.column >= 0) {
        OD_TRY(od_window_locate(&request->window, row->values, stamp, reach, error));
        if (*reach == OD_WANTED)
            od_window_raise(&request->window, &worker->mark, stamp);
    }
    OD_TRY(od_hasher_key(hasher, &od_current_layout(request->layouts)->binding, row->values, error));
    od_span key = od_buffer_span(&hasher->key);
    if (od_key_is_null(key) && !hasher->definition->paired) {
        if (*reach != OD_NEVER)
            od_key_faults_null(&worker->scanner->faults, row);
        return OGRDELTA_OK;
    }
    arrival->side.version.key = key;
    arrival->ticket = (od_ticket){od_key_hash_of(request->head, key), row->part, row->order,
                                  *reach == OD_OLD ? OD_REF_HIDDEN : 0};
    return OGRDELTA_OK;
}

/* Marks the entry, and notes a repeated key if it had that mark already. */
static bool mark_once(od_worker *worker, od_entry *entry, unsigned mark, const od_arrival *arrival)
{
    bool first = !(od_entry_mark(entry, mark) & mark);
    if (!first)
        od_key_faults_repeat(&worker->scanner->faults, OD_KEY_REPEATED, arrival->side.version.key);
    return first;
}

static void spare(od_worker *worker, const od_arrival *arrival)
{
    size_t count = 0;
    od_entry *entries = od_index_find(&worker->scanner->index, arrival->ticket.key, &count);
    for (size_t i = 0; i < count && i < FEW_ENTRIES; i++)
        if (!od_entry_mark(&entries[i], OD_MARK_SPARED))
            break;
}

od_status od_pass_keys(od_worker *worker, const od_row *row, od_error *error)
{
    od_arrival arrival;
    od_value stamp = {0};
    od_reach reach;
    size_t count = 0;
    OD_TRY(identify(worker, row, &arrival, &stamp, &reach, error));
    if (!arrival.side.version.key.size)
        return OGRDELTA_OK;
    od_entry *entry = od_index_find(&worker->scanner->index, arrival.ticket.key, &count);
    if (reach == OD_NEVER)
        spare(worker, &arrival);
    else if (entry)
        mark_once(worker, entry, OD_MARK_KEYED, &arrival);
    else
        od_stamp_lower(&worker->oldest_late, &stamp);
    return OGRDELTA_OK;
}

static od_status fingerprint(od_worker *worker, od_arrival *arrival, od_error *error)
{
    return od_hasher_fingerprint(&worker->judge.hasher, &od_current_layout(worker->judge.layouts)->binding,
                                 arrival->side.values, &arrival->fingerprint, error);
}

/* Leaves the row parked, with its way into the index being fetched. */
static od_status park(od_worker *worker, bool old, od_error *error)
{
    od_index_prefetch_start(&worker->scanner->index, worker->parked.ticket.key);
    worker->is_parked = true;
    worker->parked_is_old = old;
    return old ? OGRDELTA_OK : fingerprint(worker, &worker->parked, error);
}

od_status od_pass_unpark(od_worker *worker, od_error *error)
{
    od_arrival *arrival = &worker->parked;
    bool old = worker->parked_is_old;
    size_t count = 0;
    od_side stored;
    worker->is_parked = false;
    od_entry *entry = od_index_find(&worker->scanner->index, arrival->ticket.key, &count);
    if (!entry) {
        if (old)
            OD_TRY(fingerprint(worker, arrival, error));
        return od_worker_settle(worker, arrival, NULL, NULL, error);
    }
    if (!mark_once(worker, entry, OD_MARK_CLAIMED, arrival))
        return OGRDELTA_OK;
    worker->sink.tally.counts[OGRDELTA_UNCHANGED] += old;
    if (old || od_worker_recognise(worker, arrival, entry))
        return OGRDELTA_OK;
    od_arena_reset(&worker->judge.decoder.arena);
    OD_TRY(od_worker_fetch(worker, entry, false, &stored, error));
    return od_worker_settle(worker, arrival, entry, &stored, error);
}

/* Under `pair`, a row that equals a stored one of its key need not wait. One thread reads, in order, so the
 * same rows cancel every time. */
bool od_pass_cancel(od_worker *worker, const od_arrival *arrival)
{
    size_t count = 0;
    od_entry *entries = od_index_find(&worker->scanner->index, arrival->ticket.key, &count);
    for (size_t i = 0; i < count && count <= FEW_ENTRIES; i++) {
        if (!(entries[i].low & OD_MARK_CLAIMED) && od_worker_recognise(worker, arrival, &entries[i])) {
            od_entry_mark(&entries[i], OD_MARK_CLAIMED);
            return true;
        }
    }
    return false;
}

static od_status put_aside(od_worker *worker, od_arrival *arrival, od_error *error)
{
    OD_TRY(fingerprint(worker, arrival, error));
    if (worker->judge.definition->paired && od_pass_cancel(worker, arrival))
        return OGRDELTA_OK;
    od_arena_reset(&worker->judge.decoder.arena);
    OD_TRY(od_worker_describe(worker, arrival, error));
    OD_TRY(od_worker_rank(worker, worker->order_columns, arrival->side.values, error));
    od_change waiting = {
        .now = arrival->side, .fingerprint = arrival->fingerprint, .rank = od_buffer_span(&worker->rank)};
    return od_sink_hold(&worker->waiting, &waiting, arrival->ticket, error);
}

od_status od_pass_rows(od_worker *worker, const od_row *row, od_error *error)
{
    od_arrival *arrival = &worker->parked;
    od_value stamp;
    od_reach reach;
    OD_TRY(identify(worker, row, arrival, &stamp, &reach, error));
    if (!arrival->side.version.key.size)
        return OGRDELTA_OK;
    if (reach == OD_NEVER) {
        spare(worker, arrival);
        return OGRDELTA_OK;
    }
    bool old = reach == OD_OLD && worker->scanner->request->window.narrows;
    if (worker->scanner->settles_at_once)
        return park(worker, old, error);
    return old ? OGRDELTA_OK : put_aside(worker, arrival, error);
}

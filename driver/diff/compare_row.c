/* One delivered row against its stored version. */
#include "base/field.h"
#include "diff/worker.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

od_status od_worker_open_store(od_worker *worker, od_error *error)
{
    const od_scan_request *request = worker->scanner->request;
    if (!worker->store && request->store)
        OD_TRY(od_store_open_at(request->store->path, request->head, &worker->store, error));
    return OGRDELTA_OK;
}

od_status od_worker_fetch(od_worker *worker, const od_entry *entry, bool keep, od_side *stored,
                          od_error *error)
{
    od_row_decoder *decoder = &worker->judge.decoder;
    OD_TRY(od_worker_open_store(worker, error));
    OD_TRY(od_versions_get(worker->store, entry->version, &stored->version, error));
    if (stored->version.kind == OGRDELTA_DELETED)
        return od_store_damaged(worker->store, "its index", error);
    if (keep)
        od_version_keep(&stored->version, &decoder->arena);
    OD_TRY(od_arena_check(&decoder->arena, error));
    return od_decode(decoder, stored, error);
}

/* What a table needs to know to choose its columns without reading the delivered rows again. */
static void note_values(od_worker *worker, const od_value *row, const od_schema *schema)
{
    for (const od_value *value = row; value < row + schema->count; value++) {
        od_wkb_type type;
        if (value->tag != OD_GEOMETRY && !worker->has_odd_values)
            worker->has_odd_values = (od_is_moment(value) && value->moment.micros) ||
                                     !od_field_type_holds(&schema->columns[value - row], value);
        if (value->tag != OD_GEOMETRY || od_load_u32(value->bytes.data + 1) == worker->last_shape)
            continue;
        worker->last_shape = od_load_u32(value->bytes.data + 1);
        od_wkb_type_of(worker->last_shape, &type);
        worker->shape =
            od_shape_widen(worker->shape, OGR_GT_SetModifier((OGRwkbGeometryType)type.flat, type.z, type.m));
    }
}

od_status od_worker_describe(od_worker *worker, od_delivered *row, od_error *error)
{
    if (row->side.version.digest)
        return OGRDELTA_OK;
    OD_TRY(od_cursor_fill(worker->cursor, row->row, error));
    if (row->row->fault)
        return od_worker_blame(worker, OGRDELTA_FAILED);
    note_values(worker, row->side.values, &od_current_layout(worker->judge.layouts)->schema);
    return od_worker_blame(worker, od_judge_describe(&worker->judge, &row->side, error));
}

bool od_worker_recognise(od_worker *worker, const od_delivered *row, const od_entry *entry)
{
    const od_judge *judge = &worker->judge;
    if (!od_fingerprints_equal(entry->fingerprint, row->fingerprint) ||
        worker->scanner->request->emit_unchanged)
        return false;
    bool has_shape = row->side.version.has_shape;
    for (size_t slot = judge->definition->column_count;
         row->side.values && slot < od_slot_count(judge->definition); slot++)
        has_shape |= od_judge_value(judge, &row->side, slot)->tag == OD_GEOMETRY;
    worker->sink.tally.counts[OGRDELTA_UNCHANGED]++;
    worker->sink.tally.shapeless += !has_shape;
    return true;
}

bool od_worker_mark_once(od_worker *worker, od_entry *entry, unsigned mark, const od_delivered *row)
{
    bool first = !(od_entry_mark(entry, mark) & mark);
    if (!first)
        od_worker_note_repeat(worker, OD_KEY_REPEATED, row->side.version.key, &row->locator);
    return first;
}

static od_status emit(od_worker *worker, od_delivered *row, od_kind kind, const od_entry *entry,
                      const od_side *stored, od_error *error)
{
    OD_TRY(od_worker_describe(worker, row, error));
    od_change change = {.now = row->side, .fingerprint = row->fingerprint};
    od_version *now = &change.now.version;
    now->kind = kind;
    if (kind > OGRDELTA_DELETED)
        now->links = (od_span){0};
    if (stored) {
        now->seq = stored->version.seq;
        now->previous = entry->version;
        change.before = *stored;
    }
    if (kind == OGRDELTA_UPDATED) {
        OD_TRY(od_judge_names(&worker->judge, &now->changed, error));
        worker->sink.tally.gone_null += change.before.version.has_shape && !now->has_shape;
    } else if (kind != OGRDELTA_REHASHED ||
               worker->scanner->request->policy->apply.mode != OD_APPLY_HISTORY) {
        /* Only a history table asks whether a rehash kept every byte. */
        change.before.version.record = (od_span){0};
    }
    return od_sink_add(stored ? &worker->sink : &worker->unmatched, &change, row->locator, error);
}

od_status od_worker_compare(od_worker *worker, od_delivered *row, const od_entry *entry,
                            const od_side *stored, od_error *error)
{
    od_judge *judge = &worker->judge;
    if (!stored)
        return emit(worker, row, OGRDELTA_INSERTED, NULL, NULL, error);
    if (!od_span_equal(stored->version.key, row->side.version.key))
        return od_store_damaged(worker->store, "its index", error);
    if (!stored->values)
        OD_TRY(od_worker_describe(worker, row, error));
    else if (!row->side.values)
        OD_TRY(od_decode(&judge->decoder, &row->side, error));
    OD_TRY(od_judge_compare(judge, &row->side, stored, error));
    worker->sink.tally.shapeless += !stored->version.has_shape;
    if (judge->differences)
        return emit(worker, row, OGRDELTA_UPDATED, entry, stored, error);
    if (od_layout_of(judge->layouts, stored->version.layout)->stale)
        return emit(worker, row, OGRDELTA_REHASHED, entry, stored, error);

    /* Only noise. The stored feature stays, so drift adds up, but this exact row need not be judged again. */
    if (!od_fingerprints_equal(entry->fingerprint, row->fingerprint)) {
        od_entry refreshed = {row->locator.key.high, row->locator.key.low, entry->version, row->fingerprint};
        od_put(&worker->refreshed, &refreshed, sizeof refreshed);
    }
    if (worker->scanner->request->emit_unchanged)
        return emit(worker, row, OGRDELTA_UNCHANGED, entry, stored, error);
    worker->sink.tally.counts[OGRDELTA_UNCHANGED]++;
    return OGRDELTA_OK;
}

static od_status compare_with(od_worker *worker, od_delivered *row, const od_entry *entry, od_error *error)
{
    od_side stored;
    if (od_worker_recognise(worker, row, entry))
        return OGRDELTA_OK;
    od_arena_reset(&worker->judge.decoder.arena);
    OD_TRY(od_worker_fetch(worker, entry, false, &stored, error));
    return od_worker_compare(worker, row, entry, &stored, error);
}

od_status od_worker_look_up(od_worker *worker, od_delivered *row, od_error *error)
{
    size_t count = 0;
    od_entry *entry = od_index_find(&worker->scanner->index, row->locator.key, &count);
    if (!entry)
        return od_worker_compare(worker, row, NULL, NULL, error);
    return od_worker_mark_once(worker, entry, OD_MARK_CLAIMED, row) ? compare_with(worker, row, entry, error)
                                                                    : OGRDELTA_OK;
}

/* One thread reads, in order, so the same rows cancel every time, whether or not unchanged rows are shown. */
od_status od_worker_cancel(od_worker *worker, od_delivered *row, bool *cancelled, od_error *error)
{
    size_t count = 0;
    od_entry *entries = worker->judge.definition->paired
                            ? od_index_find(&worker->scanner->index, row->locator.key, &count)
                            : NULL;
    *cancelled = false;
    for (size_t i = 0; i < count && count <= OD_FEW_ENTRIES; i++) {
        *cancelled = !(entries[i].low & OD_MARK_CLAIMED) &&
                     od_fingerprints_equal(entries[i].fingerprint, row->fingerprint);
        if (*cancelled) {
            od_entry_mark(&entries[i], OD_MARK_CLAIMED);
            return compare_with(worker, row, &entries[i], error);
        }
    }
    return OGRDELTA_OK;
}

/* Four bytes stand for the `order_by` itself, so that a rank stored under another one is not trusted. */
od_status od_worker_rank(od_worker *worker, const int *columns, const od_value *row, od_error *error)
{
    const od_policy *policy = worker->scanner->request->policy;
    uint64_t terms = 0;
    worker->rank.size = 0;
    if (!policy->order_by_count)
        return OGRDELTA_OK;
    for (size_t i = 0; i < policy->order_by_count; i++) {
        const char *name = od_name_fold(&worker->judge.decoder.arena, policy->order_by[i].column);
        terms = XXH3_64bits_withSeed(name, strlen(name), terms + policy->order_by[i].descending);
    }
    od_put_u32(&worker->rank, (uint32_t)terms);
    for (size_t i = 0; i < policy->order_by_count; i++) {
        const od_order *order = &policy->order_by[i];
        od_rule rule = od_policy_rule(policy, order->column, false);
        if (od_cell_rank(worker->judge.hasher.cells, &rule, od_cell_at(row, columns[i]), order->descending,
                         &worker->rank, error))
            return od_fail(error, "column %s: %s", order->column, error->message);
    }
    return od_buffer_check(&worker->rank, error);
}

/* The rows of one key under `duplicates: pair`. Equal rows cancel, the rest pair up, the most alike first,
 * and the surplus is inserted or left to be deleted. The order of the delivered rows plays no part. */
#include <math.h>
#include <stdlib.h>

#include "base/number.h"
#include "diff/worker.h"

enum {
    MOST_TRIALS = 1 << 16, /* up to here, every delivered row is tried against every stored one */
    NEIGHBOURS = 6,        /* beyond, against this many on each side of it in the order of by_likeness */
    MOST_ROUNDS = 32,
};

typedef struct member {
    od_delivered row; /* of a stored member, only the side */
    od_entry *entry;
    bool paired;
    uint64_t likeness; /* a hash of the values that noise cannot change */
    double anchor;     /* a number that noise changes only a little */
} member;

typedef struct members {
    member *items;
    size_t count;
} members;

typedef struct trial {
    size_t differences;
    double distance;
    uint32_t delivered, stored;
} trial;

static int by_digest(const void *a, const void *b)
{
    const od_version *left = &((const member *)a)->row.side.version,
                     *right = &((const member *)b)->row.side.version;
    int order = memcmp(left->digest, right->digest, OD_DIGEST_SIZE);
    if (!order)
        order = OD_ORDER(left->seq, right->seq);
    return order ? order : od_span_compare(left->record, right->record);
}

static int by_likeness(const void *a, const void *b)
{
    const member *left = a, *right = b;
    if (left->likeness != right->likeness)
        return OD_ORDER(left->likeness, right->likeness);
    return left->anchor != right->anchor ? OD_ORDER(left->anchor, right->anchor) : by_digest(a, b);
}

static int by_merit(const void *a, const void *b)
{
    const trial *left = a, *right = b;
    if (left->differences != right->differences)
        return OD_ORDER(left->differences, right->differences);
    if (left->distance != right->distance)
        return OD_ORDER(left->distance, right->distance);
    return left->delivered != right->delivered ? OD_ORDER(left->delivered, right->delivered)
                                               : OD_ORDER(left->stored, right->stored);
}

static od_status join(od_worker *worker, member *delivered, member *stored, od_error *error)
{
    delivered->paired = stored->paired = true;
    od_entry_mark(stored->entry, OD_MARK_CLAIMED);
    return od_worker_compare(worker, &delivered->row, stored->entry, &stored->row.side, error);
}

static void drop_paired(members *list)
{
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (!list->items[i].paired)
            list->items[kept++] = list->items[i];
    list->count = kept;
}

static od_status join_equal_digests(od_worker *worker, members *delivered, members *stored, od_error *error)
{
    for (size_t d = 0, s = 0; d < delivered->count && s < stored->count;) {
        int order = memcmp(delivered->items[d].row.side.version.digest,
                           stored->items[s].row.side.version.digest, OD_DIGEST_SIZE);
        if (order == 0)
            OD_TRY(join(worker, &delivered->items[d], &stored->items[s], error));
        d += order <= 0;
        s += order >= 0;
    }
    return OGRDELTA_OK;
}

/* Only what `like`, a stored member, has takes part, as a rehash may add columns. */
static od_status measure(od_judge *judge, member *one, const member *like, od_error *error)
{
    const od_definition *definition = judge->definition;
    const od_layout *known = od_layout_of(judge->layouts, like->row.side.version.layout);
    const od_side *side = &one->row.side;
    if (!side->values)
        OD_TRY(od_decode(&judge->decoder, &one->row.side, error));
    for (size_t slot = 0; side->values && like->row.side.values && slot < od_slot_count(definition); slot++) {
        const od_value *value = od_judge_value(judge, side, slot);
        const od_rule *rule = slot < definition->column_count ? &definition->columns[slot].rule : NULL;
        od_buffer *form = &judge->forms[0];
        od_error unreadable;
        double part = 0;
        form->size = 0;
        if (known->binding.slots[slot] < 0)
            continue;
        if (value->tag == OD_GEOMETRY) {
            od_box box = od_wkb_box(value->bytes);
            part = box.min_x + box.min_y * sqrt(0.5);
        } else if (rule && rule->type == OD_TYPE_NUMBER) {
            part = od_number_of(value);
        } else if (rule && !(rule->type == OD_TYPE_DATETIME && rule->tolerance > 0)) {
            od_cell_canonical(judge->hasher.cells, rule, definition->null_token, value, form, &unreadable);
        }
        one->anchor += isfinite(one->anchor + part) ? part : 0;
        for (size_t i = 0; i < form->size; i++)
            one->likeness = (one->likeness ^ form->data[i]) * 0x100000001B3;
    }
    return OGRDELTA_OK;
}

static od_status try_all(od_judge *judge, const members *delivered, const members *stored, od_buffer *trials,
                         od_error *error)
{
    bool few = delivered->count * stored->count <= MOST_TRIALS;
    for (size_t d = 0, near = 0; d < delivered->count; d++) {
        const member *row = &delivered->items[d];
        while (near < stored->count && by_likeness(&stored->items[near], row) < 0)
            near++;
        size_t from = few || near < NEIGHBOURS ? 0 : near - NEIGHBOURS;
        for (size_t s = from; s < stored->count && (few || s < near + NEIGHBOURS); s++) {
            OD_TRY(od_judge_compare(judge, &row->row.side, &stored->items[s].row.side, error));
            trial found = {judge->differences, fabs(row->anchor - stored->items[s].anchor), (uint32_t)d,
                           (uint32_t)s};
            od_put(trials, &found, sizeof found);
        }
    }
    return od_buffer_check(trials, error);
}

/* One round of trials. With `equal_only`, rows that differ are left for a later round. */
static od_status join_tried(od_worker *worker, members *delivered, members *stored, bool equal_only,
                            od_error *error)
{
    od_status status = OGRDELTA_OK;
    od_buffer trials = {0};
    OD_GOTO(try_all(&worker->judge, delivered, stored, &trials, error));
    if (trials.size)
        qsort(trials.data, OD_ITEM_COUNT(&trials, trial), sizeof(trial), by_merit);
    for (size_t i = 0; i < OD_ITEM_COUNT(&trials, trial); i++) {
        const trial *best = &OD_ITEMS(&trials, trial)[i];
        member *row = &delivered->items[best->delivered], *partner = &stored->items[best->stored];
        if (!row->paired && !partner->paired && !(equal_only && best->differences))
            OD_GOTO(join(worker, row, partner, error));
    }
    drop_paired(delivered);
    drop_paired(stored);
cleanup:
    od_buffer_free(&trials);
    return status;
}

static od_status join_most_alike(od_worker *worker, members *delivered, members *stored, od_error *error)
{
    for (size_t i = 0; i < delivered->count; i++)
        OD_TRY(measure(&worker->judge, &delivered->items[i], stored->items, error));
    for (size_t i = 0; i < stored->count; i++)
        OD_TRY(measure(&worker->judge, &stored->items[i], stored->items, error));
    qsort(delivered->items, delivered->count, sizeof(member), by_likeness);
    qsort(stored->items, stored->count, sizeof(member), by_likeness);
    /* In a crowd, a row's equal may lie beyond its neighbours. Each round thins the crowd, and brings it
     * nearer. */
    for (int round = 0; round < MOST_ROUNDS && delivered->count * stored->count > MOST_TRIALS; round++) {
        size_t before = delivered->count;
        OD_TRY(join_tried(worker, delivered, stored, true, error));
        if (delivered->count == before)
            break;
    }
    OD_TRY(join_tried(worker, delivered, stored, false, error));
    for (size_t i = 0; i < delivered->count && i < stored->count; i++)
        OD_TRY(join(worker, &delivered->items[i], &stored->items[i], error));
    drop_paired(delivered);
    return OGRDELTA_OK;
}

/* New rows are numbered on from the highest `delta_seq` that the key has. */
static od_status insert_surplus(od_worker *worker, const members *delivered, const od_entry *entries,
                                size_t entry_count, od_error *error)
{
    uint32_t seq = 0;
    for (size_t i = 0; delivered->count && i < entry_count; i++) {
        od_version version;
        OD_TRY(od_versions_get(worker->store, entries[i].version, &version, error));
        seq = version.seq > seq ? version.seq : seq;
    }
    for (size_t i = 0; i < delivered->count; i++) {
        delivered->items[i].row.side.version.seq = ++seq;
        OD_TRY(od_worker_compare(worker, &delivered->items[i].row, NULL, NULL, error));
    }
    return OGRDELTA_OK;
}

od_status od_pair(od_worker *worker, const od_ticket *tickets, size_t ticket_count, od_entry *entries,
                  size_t entry_count, od_error *error)
{
    od_arena *arena = &worker->judge.decoder.arena;
    members delivered = {od_arena_alloc(arena, ticket_count, sizeof(member)), ticket_count};
    members stored = {od_arena_alloc(arena, entry_count, sizeof(member)), 0};
    if (!delivered.items || !stored.items)
        return od_no_memory(error);
    for (size_t i = 0; i < ticket_count; i++)
        OD_TRY(od_waiting_read(worker, &tickets[i], true, &delivered.items[i].row, NULL, error));
    for (size_t i = 0; i < entry_count; i++) {
        if (entries[i].low & OD_MARK_CLAIMED)
            continue;
        stored.items[stored.count].entry = &entries[i];
        OD_TRY(od_worker_fetch(worker, &entries[i], true, &stored.items[stored.count++].row.side, error));
    }
    qsort(delivered.items, delivered.count, sizeof(member), by_digest);
    qsort(stored.items, stored.count, sizeof(member), by_digest);
    OD_TRY(join_equal_digests(worker, &delivered, &stored, error));
    drop_paired(&delivered);
    drop_paired(&stored);
    if (delivered.count && stored.count)
        OD_TRY(join_most_alike(worker, &delivered, &stored, error));
    return insert_surplus(worker, &delivered, entries, entry_count, error);
}

/* The rows of one key under `duplicates: pair`. Equal rows cancel, the rest pair up, the most alike first,
 * and the surplus is left unmatched. The order of the delivered rows plays no part.
 *
 * One key may have all rows of a layer. So only a few numbers of each row stay in memory, and the rows
 * themselves are loaded when they are needed. */
#include <math.h>
#include <stdlib.h>

#include "base/number.h"
#include "diff/worker.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    MOST_TRIALS = 1 << 16, /* up to here, every delivered row is tried against every stored one */
    NEIGHBOURS = 6,        /* beyond, against this many on each side of it in the order of by_likeness */
    MOST_ROUNDS = 32,
    MOST_LOADED = 16 << 20, /* bytes */
};

typedef struct member {
    uint64_t digest;   /* its first bytes */
    uint64_t likeness; /* a hash of the values that noise cannot change */
    double anchor;     /* a number that noise changes only a little */
    od_delivered *row; /* while `loaded_at` is current. Of a stored member, only the side */
    uint32_t loaded_at;
    uint32_t tie; /* orders equal digests: a stored member's delta_seq, a hash of a delivered one's record */
    uint32_t number; /* of its locator or entry */
    bool is_stored, paired;
} member;

typedef struct members {
    member *items;
    size_t count;
} members;

typedef struct pairing {
    od_worker *worker;
    const od_locator *locators;
    od_entry *entries;
    members delivered, stored;
    uint32_t unloads; /* from 1 */
    size_t loaded;    /* about this many bytes */
} pairing;

typedef struct trial {
    size_t differences;
    double distance;
    uint32_t delivered, stored;
} trial;

static int by_digest(const void *a, const void *b)
{
    const member *left = a, *right = b;
    return left->digest != right->digest ? OD_ORDER(left->digest, right->digest)
                                         : OD_ORDER(left->tie, right->tie);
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

/* Forgets the loaded rows if there are too many. */
static void make_room(pairing *state)
{
    if (state->loaded < MOST_LOADED)
        return;
    od_arena_reset(&state->worker->judge.decoder.arena);
    state->unloads++;
    state->loaded = 0;
}

/* Sets the member's row, with its values. It is valid until make_room. */
static od_status load(pairing *state, member *one, od_error *error)
{
    od_worker *worker = state->worker;
    od_row_decoder *decoder = &worker->judge.decoder;
    if (one->loaded_at == state->unloads)
        return OGRDELTA_OK;
    od_delivered *row = one->row = od_arena_alloc(&decoder->arena, 1, sizeof *row);
    if (!row)
        return od_no_memory(error);
    if (one->is_stored) {
        OD_TRY(od_worker_fetch(worker, &state->entries[one->number], true, &row->side, error));
    } else {
        OD_TRY(od_waiting_read(worker, &state->locators[one->number], true, row, NULL, error));
        OD_TRY(od_decode(decoder, &row->side, error));
    }
    const od_version *version = &row->side.version;
    one->loaded_at = state->unloads;
    /* The record, and its geometry unpacked. */
    state->loaded += sizeof *row + version->key.size + 3 * version->record.size +
                     od_layout_of(decoder->layouts, version->layout)->schema.count * sizeof(od_value);
    return OGRDELTA_OK;
}

static od_status join(pairing *state, member *delivered, member *stored, od_error *error)
{
    od_entry *entry = &state->entries[stored->number];
    delivered->paired = stored->paired = true;
    od_entry_mark(entry, OD_MARK_CLAIMED);
    make_room(state);
    OD_TRY(load(state, delivered, error));
    if (od_worker_recognise(state->worker, delivered->row, entry))
        return OGRDELTA_OK;
    OD_TRY(load(state, stored, error));
    return od_worker_compare(state->worker, delivered->row, entry, &stored->row->side, error);
}

static void drop_paired(members *list)
{
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (!list->items[i].paired)
            list->items[kept++] = list->items[i];
    list->count = kept;
}

static od_status join_equal_digests(pairing *state, od_error *error)
{
    members *delivered = &state->delivered, *stored = &state->stored;
    qsort(delivered->items, delivered->count, sizeof(member), by_digest);
    qsort(stored->items, stored->count, sizeof(member), by_digest);
    for (size_t d = 0, s = 0; d < delivered->count && s < stored->count;) {
        int order = OD_ORDER(delivered->items[d].digest, stored->items[s].digest);
        if (order == 0)
            OD_TRY(join(state, &delivered->items[d], &stored->items[s], error));
        d += order <= 0;
        s += order >= 0;
    }
    drop_paired(delivered);
    drop_paired(stored);
    return OGRDELTA_OK;
}

/* Only what the `known` layout has takes part, as a rehash may add columns. It is NULL if stored rows have no
 * values. */
static void measure(od_judge *judge, member *one, const od_layout *known)
{
    const od_definition *definition = judge->definition;
    const od_side *side = &one->row->side;
    for (size_t slot = 0; side->values && known && slot < od_slot_count(definition); slot++) {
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
}

static od_status sort_by_likeness(pairing *state, members *list, const od_layout *known, od_error *error)
{
    for (member *one = list->items; one < list->items + list->count; one++) {
        make_room(state);
        OD_TRY(load(state, one, error));
        measure(&state->worker->judge, one, known);
    }
    qsort(list->items, list->count, sizeof(member), by_likeness);
    return OGRDELTA_OK;
}

/* Joins the best of the trials, and empties the list. */
static od_status join_best(pairing *state, od_buffer *trials, od_error *error)
{
    size_t count = OD_ITEM_COUNT(trials, trial);
    OD_TRY(od_buffer_check(trials, error));
    if (count)
        qsort(trials->data, count, sizeof(trial), by_merit);
    trials->size = 0;
    for (size_t i = 0; i < count; i++) {
        const trial *best = &OD_ITEMS(trials, trial)[i];
        member *row = &state->delivered.items[best->delivered], *partner = &state->stored.items[best->stored];
        if (!row->paired && !partner->paired)
            OD_TRY(join(state, row, partner, error));
    }
    return OGRDELTA_OK;
}

/* One round of trials. With `equal_only`, rows that differ are left for a later round. */
static od_status join_tried(pairing *state, bool equal_only, od_error *error)
{
    od_status status;
    od_judge *judge = &state->worker->judge;
    members *delivered = &state->delivered, *stored = &state->stored;
    od_buffer trials = {0};
    bool few = delivered->count * stored->count <= MOST_TRIALS;
    for (size_t d = 0, near = 0; d < delivered->count; d++) {
        member *row = &delivered->items[d];
        while (near < stored->count && by_likeness(&stored->items[near], row) < 0)
            near++;
        size_t from = few || near < NEIGHBOURS ? 0 : near - NEIGHBOURS;
        for (size_t s = from; s < stored->count && (few || s < near + NEIGHBOURS); s++) {
            member *partner = &stored->items[s];
            if (partner->paired)
                continue;
            make_room(state);
            OD_GOTO(load(state, row, error));
            OD_GOTO(load(state, partner, error));
            OD_GOTO(od_judge_compare(judge, &row->row->side, &partner->row->side, error));
            trial found = {judge->differences, fabs(row->anchor - partner->anchor), (uint32_t)d, (uint32_t)s};
            if (!equal_only || !found.differences)
                od_put(&trials, &found, sizeof found);
        }
        if (OD_ITEM_COUNT(&trials, trial) > MOST_TRIALS)
            OD_GOTO(join_best(state, &trials, error));
    }
    OD_GOTO(join_best(state, &trials, error));
    drop_paired(delivered);
    drop_paired(stored);
cleanup:
    od_buffer_free(&trials);
    return status;
}

static od_status join_most_alike(pairing *state, od_error *error)
{
    members *delivered = &state->delivered, *stored = &state->stored;
    OD_TRY(load(state, stored->items, error));
    const od_side *like = &stored->items->row->side;
    const od_layout *known =
        like->values ? od_layout_of(state->worker->judge.layouts, like->version.layout) : NULL;
    OD_TRY(sort_by_likeness(state, delivered, known, error));
    OD_TRY(sort_by_likeness(state, stored, known, error));
    /* In a crowd, a row's equal may lie beyond its neighbours. Each round thins the crowd, and brings it
     * nearer. */
    for (int round = 0; round < MOST_ROUNDS && delivered->count * stored->count > MOST_TRIALS; round++) {
        size_t before = delivered->count;
        OD_TRY(join_tried(state, true, error));
        if (delivered->count == before)
            break;
    }
    OD_TRY(join_tried(state, false, error));
    for (size_t i = 0; i < delivered->count && i < stored->count; i++)
        OD_TRY(join(state, &delivered->items[i], &stored->items[i], error));
    drop_paired(delivered);
    return OGRDELTA_OK;
}

/* New rows are numbered on from the highest `delta_seq` that the key has. */
static od_status number_surplus(pairing *state, size_t entry_count, od_error *error)
{
    members *delivered = &state->delivered;
    uint32_t seq = 0;
    for (size_t i = 0; delivered->count && i < entry_count; i++) {
        od_version version;
        OD_TRY(od_versions_get(state->worker->store, state->entries[i].version, &version, error));
        seq = version.seq > seq ? version.seq : seq;
    }
    for (member *one = delivered->items; one < delivered->items + delivered->count; one++) {
        make_room(state);
        OD_TRY(load(state, one, error));
        one->row->side.version.seq = ++seq;
        OD_TRY(od_worker_compare(state->worker, one->row, NULL, NULL, error));
    }
    return OGRDELTA_OK;
}

static od_status add_member(pairing *state, size_t number, bool is_stored, od_error *error)
{
    members *list = is_stored ? &state->stored : &state->delivered;
    member *one = &list->items[list->count++];
    *one = (member){.number = (uint32_t)number, .is_stored = is_stored};
    make_room(state);
    OD_TRY(load(state, one, error));
    const od_version *version = &one->row->side.version;
    for (size_t i = 0; i < sizeof one->digest; i++)
        one->digest = one->digest << 8 | version->digest[i];
    one->tie = is_stored ? version->seq : (uint32_t)XXH3_64bits(version->record.data, version->record.size);
    return OGRDELTA_OK;
}

od_status od_pair(od_worker *worker, const od_locator *locators, size_t locator_count, od_entry *entries,
                  size_t entry_count, od_error *error)
{
    od_status status;
    member *all = calloc(locator_count + entry_count, sizeof *all);
    if (!all)
        return od_no_memory(error);
    pairing state = {worker, locators, entries, {all, 0}, {all + locator_count, 0}, .unloads = 1};
    for (size_t i = 0; i < locator_count; i++)
        OD_GOTO(add_member(&state, i, false, error));
    for (size_t i = 0; i < entry_count; i++)
        if (!(entries[i].low & OD_MARK_CLAIMED))
            OD_GOTO(add_member(&state, i, true, error));
    OD_GOTO(join_equal_digests(&state, error));
    if (state.delivered.count && state.stored.count)
        OD_GOTO(join_most_alike(&state, error));
    status = number_surplus(&state, entry_count, error);
cleanup:
    free(all);
    return status;
}

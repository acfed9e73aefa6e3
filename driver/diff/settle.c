/* Finds, for rows without a key, the stored rows that are the same within the tolerances. When a supplier
 * reprojects, that is every row, so only a locator of each stays in memory.
 *
 * A row has a likeness, which is a hash of the values that noise cannot change, and a place in a plane, which
 * noise moves by at most STEPS on each axis. The waiting rows are sorted by likeness and cell of that plane.
 * Threads then read the store in order, and look up each stored row's cells. */
#include <math.h>
#include <stdlib.h>

#include "base/number.h"
#include "base/progress.h"
#include "diff/matching.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

/* The `high` of a locator's key has the hash of likeness and cell, and below it a byte for each axis. The
 * other bits put the rows of one place in an order that is not the delivery's. */
enum { STEPS = 16, CELL = 256, CELL_SHIFT = 32, X_SHIFT = 24, Y_SHIFT = 16 };

/* What one stored row in a crowd may cost. */
enum { MOST_TRIALS = 48, MOST_LOOKS = 1024, MOST_DEPTH = 6 };

#define CONTESTED UINT32_MAX

typedef struct place {
    uint64_t likeness;
    int64_t at[2];
} place;

/* The waiting rows of one cell that are near enough in X, and how near they must be in Y. */
typedef struct strip {
    size_t from, to;
    int64_t least_y, most_y;
} strip;

typedef struct settler {
    od_entry *entries;
    od_buffer *left;
    od_locator *rows;
    size_t row_count;
    uint32_t *starts; /* of the rows whose keys begin with each `bits` bits */
    unsigned bits;
    uint32_t *owners; /* for each row, 1 + the position of its entry */
    atomic_size_t next;

    /* For crowds. */
    uint32_t *skips; /* for each row that has an owner, a later row to try */
    bool *moved;     /* its owner was asked to take another */
    int trials, looks;
} settler;

static place place_of(od_worker *worker, const od_side *row)
{
    od_judge *judge = &worker->judge;
    const od_definition *definition = judge->definition;
    double sums[2] = {0}, counts[2] = {0};
    od_buffer *form = &judge->forms[0];
    form->size = 0;
    for (size_t slot = 0, axis = 0; slot < definition->column_count; slot++) {
        const od_rule *rule = &definition->columns[slot].rule;
        const od_value *value = od_judge_value(judge, row, slot);
        size_t start = form->size;
        od_error unreadable;
        if (!worker->scanner->matching->known[slot] ||
            od_cell_canonical(judge->hasher.cells, rule, definition->null_token, value, form, &unreadable) ||
            !(rule->tolerance > 0))
            continue;
        form->size = start + 1; /* the tag, which tells a null */
        double number = rule->type == OD_TYPE_NUMBER ? od_number_of(value) / rule->tolerance : 0;
        sums[axis] += isfinite(number) && form->data[start] ? number : 0;
        counts[axis]++;
        axis = !axis;
    }
    od_span wkb = definition->shapes_hashed
                      ? od_shape_at(od_judge_value(judge, row, definition->column_count), 0)
                      : (od_span){0};
    od_box box = wkb.size ? od_wkb_box(wkb) : OD_NO_BOX;
    if (box.min_x <= box.max_x) {
        /* Off the middle, so that shapes round one centre have different places. */
        double reach = fmax(definition->shapes->grid.tolerance, definition->shapes->grid.size);
        sums[0] += (0.25 * box.min_x + 0.75 * box.max_x) / reach;
        sums[1] += (0.625 * box.min_y + 0.375 * box.max_y) / reach;
        counts[0]++;
        counts[1]++;
    }
    place made = {XXH3_64bits(form->data, form->size), {0}};
    for (size_t axis = 0; axis < 2; axis++) {
        double steps = floor(STEPS * sums[axis] / fmax(1, counts[axis]));
        made.at[axis] = ((int64_t)1 << 60) + (fabs(steps) < 0x1p59 ? (int64_t)steps : 0);
    }
    return made;
}

static uint64_t key_at(place where, int64_t x, int64_t y)
{
    uint64_t cell[] = {od_little64((uint64_t)(x / CELL)), od_little64((uint64_t)(y / CELL))};
    return XXH3_64bits_withSeed(cell, sizeof cell, where.likeness) >> CELL_SHIFT << CELL_SHIFT |
           (uint64_t)(x % CELL) << X_SHIFT;
}

od_key_hash od_settle_key(od_worker *worker, const od_side *row)
{
    place where = place_of(worker, row);
    uint64_t tie = XXH3_64bits(row->version.record.data, row->version.record.size);
    return (od_key_hash){key_at(where, where.at[0], where.at[1]) | (uint64_t)(where.at[1] % CELL) << Y_SHIFT |
                             (uint64_t)row->version.digest[0] << 8 | tie >> 56,
                         (uint32_t)tie};
}

/* The first row whose key is at least `key`, or with `above` the first with a greater X. */
static size_t search(const settler *state, uint64_t key, bool above)
{
    const uint32_t *start = state->starts + (key >> (64 - state->bits));
    size_t from = start[0], to = start[1];
    while (from < to) {
        size_t middle = from + (to - from) / 2;
        uint64_t found = state->rows[middle].key.high >> X_SHIFT << X_SHIFT;
        if (found < key || (above && found == key))
            from = middle + 1;
        else
            to = middle;
    }
    return from;
}

static size_t strips_of(const settler *state, place where, strip strips[4])
{
    size_t count = 0;
    int64_t last_x = where.at[0] + STEPS + 1, last_y = where.at[1] + STEPS + 1;
    for (int64_t x = where.at[0] - STEPS - 1; x <= last_x; x = (x / CELL + 1) * CELL) {
        for (int64_t y = where.at[1] - STEPS - 1; y <= last_y; y = (y / CELL + 1) * CELL) {
            int64_t end_x = x / CELL == last_x / CELL ? last_x : x / CELL * CELL + CELL - 1;
            strips[count++] =
                (strip){search(state, key_at(where, x, y), false),
                        search(state, key_at(where, end_x, y), true), y % CELL, last_y - y / CELL * CELL};
        }
    }
    return count;
}

static bool is_in(const settler *state, const strip *near, size_t row)
{
    int64_t y = (int64_t)(state->rows[row].key.high >> Y_SHIFT) % CELL;
    return y >= near->least_y && y <= near->most_y;
}

/* `*fingerprint` is the row's if it is the same as the stored one, and else has no bits set. */
static od_status try_row(od_worker *worker, const od_locator *locator, const od_side *stored,
                         od_fingerprint *fingerprint, od_error *error)
{
    od_delivered row;
    OD_TRY(od_waiting_read(worker, locator, false, &row, NULL, error));
    OD_TRY(od_decode(&worker->judge.decoder, &row.side, error));
    OD_TRY(od_judge_compare(&worker->judge, &row.side, stored, error));
    *fingerprint = worker->judge.differences ? (od_fingerprint){{0}} : row.fingerprint;
    return OGRDELTA_OK;
}

static void refresh(od_entry *entry, od_fingerprint fingerprint)
{
    entry->low |= od_fingerprints_equal(entry->fingerprint, fingerprint) ? 0 : OD_MARK_REFRESHED;
    entry->fingerprint = fingerprint;
}

static od_status load(od_worker *worker, const od_entry *entry, bool keep, od_side *stored, od_error *error)
{
    OD_TRY(od_worker_fetch(worker, entry, keep, stored, error));
    return stored->values
               ? OGRDELTA_OK
               : od_fail(error, "the store holds only hashes of its rows, and match needs the features");
}

/* Claims the only row that is near, if it is the same. A row that two claim is contested. */
static od_status court(settler *state, od_worker *worker, uint32_t position, od_error *error)
{
    od_entry *entry = &state->entries[position];
    od_side stored;
    od_fingerprint fingerprint;
    strip strips[4];
    size_t near = 0, only = 0;
    od_arena_reset(&worker->judge.decoder.arena);
    OD_TRY(load(worker, entry, false, &stored, error));
    entry->low |= (od_layout_of(worker->judge.layouts, stored.version.layout)->stale ? OD_MARK_STALE : 0) |
                  (stored.version.has_shape ? 0 : OD_MARK_SHAPELESS);
    for (size_t i = strips_of(state, place_of(worker, &stored), strips); i--;) {
        near += strips[i].to - strips[i].from > MOST_TRIALS ? 2 : 0;
        for (size_t row = strips[i].from; row < strips[i].to && near < 2; row++) {
            only = is_in(state, &strips[i], row) ? row : only;
            near += is_in(state, &strips[i], row);
        }
    }
    if (near == 1)
        OD_TRY(try_row(worker, &state->rows[only], &stored, &fingerprint, error));
    if (near == 0 || (near == 1 && !fingerprint.words[0]))
        return OGRDELTA_OK;
    entry->low |= OD_MARK_COURTED;
    if (near == 1 && __atomic_compare_exchange_n(&state->owners[only], &(uint32_t){0}, position + 1, false,
                                                 __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        refresh(entry, fingerprint);
    else if (near == 1)
        __atomic_store_n(&state->owners[only], CONTESTED, __ATOMIC_RELAXED);
    return OGRDELTA_OK;
}

static od_status court_all(od_worker *worker, void *context, od_error *error)
{
    enum { AT_A_TIME = 4096 };
    settler *state = context;
    const od_scan_request *request = worker->scanner->request;
    size_t count = OD_ITEM_COUNT(state->left, uint64_t);
    for (size_t first; !atomic_load(&worker->scanner->stop) &&
                       (first = atomic_fetch_add(&state->next, AT_A_TIME)) < count;) {
        for (size_t i = first; i < first + AT_A_TIME && i < count; i++)
            OD_TRY(court(state, worker, (uint32_t)OD_ITEMS(state->left, uint64_t)[i], error));
        od_store_release(worker->store);
        if (worker->reports)
            OD_TRY(od_progress(request->progress, request->progress_data, 1, error));
    }
    return OGRDELTA_OK;
}

/* The first row from this one on that has no owner. */
static size_t next_free(settler *state, size_t row)
{
    size_t found = row;
    while (found < state->row_count && state->owners[found])
        found = state->skips[found] ? state->skips[found] : found + 1;
    while (row < found) {
        size_t next = state->skips[row] ? state->skips[row] : row + 1;
        state->skips[row] = (uint32_t)found;
        row = next;
    }
    return found;
}

/* Gives the entry the first free row that is the same; or else one whose owner can take another. */
static od_status seat(settler *state, od_worker *worker, uint32_t position, int depth, bool *seated,
                      od_error *error)
{
    od_side stored;
    strip strips[4];
    OD_TRY(load(worker, &state->entries[position], true, &stored, error));
    size_t count = strips_of(state, place_of(worker, &stored), strips);
    for (size_t turn = 0; turn < (depth < MOST_DEPTH ? 2 : 1) * count; turn++) {
        const strip *near = &strips[turn % count];
        bool free_ones = turn < count;
        for (size_t row = near->from; row < near->to && state->trials > 0 && state->looks-- > 0; row++) {
            od_fingerprint fingerprint;
            row = free_ones ? next_free(state, row) : row;
            if (row >= near->to || !is_in(state, near, row) ||
                (!free_ones && (!state->owners[row] || state->moved[row])))
                continue;
            state->trials--;
            OD_TRY(try_row(worker, &state->rows[row], &stored, &fingerprint, error));
            *seated = free_ones && fingerprint.words[0];
            if (!free_ones && fingerprint.words[0]) {
                state->moved[row] = true;
                OD_TRY(seat(state, worker, state->owners[row] - 1, depth + 1, seated, error));
            }
            if (*seated) {
                state->owners[row] = position + 1;
                state->entries[position].low |= OD_MARK_SETTLED;
                refresh(&state->entries[position], fingerprint);
                return OGRDELTA_OK;
            }
        }
    }
    return OGRDELTA_OK;
}

typedef struct suitor {
    uint64_t place, key;
    uint32_t position;
} suitor;

static int by_key(const void *a, const void *b)
{
    return OD_ORDER(((const suitor *)a)->key, ((const suitor *)b)->key);
}

/* One thread seats the stored rows that had a choice or a rival, in an order that their ids decide. */
static od_status seat_crowds(settler *state, od_worker *worker, od_error *error)
{
    od_status status;
    const od_scan_request *request = worker->scanner->request;
    od_buffer suitors = {0};
    for (size_t i = 0; i < OD_ITEM_COUNT(state->left, uint64_t); i++) {
        uint32_t position = (uint32_t)OD_ITEMS(state->left, uint64_t)[i];
        od_side stored;
        if ((state->entries[position].low & (OD_MARK_COURTED | OD_MARK_SETTLED)) != OD_MARK_COURTED)
            continue;
        od_arena_reset(&worker->judge.decoder.arena);
        OD_GOTO(load(worker, &state->entries[position], false, &stored, error));
        place where = place_of(worker, &stored);
        suitor one = {key_at(where, where.at[0], where.at[1]) | (uint64_t)(where.at[1] % CELL) << Y_SHIFT,
                      XXH3_64bits(stored.version.key.data, stored.version.key.size), position};
        od_put(&suitors, &one, sizeof one);
    }
    state->skips = calloc(state->row_count + 1, sizeof *state->skips);
    state->moved = calloc(state->row_count + 1, sizeof *state->moved);
    OD_GOTO(state->skips && state->moved ? od_buffer_check(&suitors, error) : od_no_memory(error));
    od_sort(suitors.data, OD_ITEM_COUNT(&suitors, suitor), sizeof(suitor), 0, by_key);
    for (size_t i = 0; i < OD_ITEM_COUNT(&suitors, suitor); i++) {
        bool seated = false;
        state->trials = MOST_TRIALS;
        state->looks = MOST_LOOKS;
        od_arena_reset(&worker->judge.decoder.arena);
        OD_GOTO(seat(state, worker, OD_ITEMS(&suitors, suitor)[i].position, 0, &seated, error));
        if (i % 4096 == 0)
            OD_GOTO(od_progress(request->progress, request->progress_data, 1, error));
    }
cleanup:
    od_buffer_free(&suitors);
    return status;
}

/* Counts or emits the rows that have an owner, and keeps the others waiting. */
static od_status hand_on(settler *state, od_worker *worker, od_error *error)
{
    size_t kept = 0;
    for (size_t i = 0; i < state->row_count; i++) {
        od_delivered row;
        if (!state->owners[i]) {
            state->rows[kept++] = state->rows[i];
            continue;
        }
        od_entry *entry = &state->entries[state->owners[i] - 1], refreshed = *entry;
        refreshed.low &= ~(uint32_t)OD_ENTRY_MARKS;
        if ((entry->low & (OD_MARK_REFRESHED | OD_MARK_STALE)) == OD_MARK_REFRESHED)
            od_put(&worker->refreshed, &refreshed, sizeof refreshed);
        if (entry->low & OD_MARK_STALE || worker->scanner->request->emit_unchanged) {
            OD_TRY(od_waiting_read(worker, &state->rows[i], false, &row, NULL, error));
            OD_TRY(od_row_inherit(worker, &row, entry, error));
            continue;
        }
        entry->low |= OD_MARK_CLAIMED;
        worker->sink.tally.counts[OGRDELTA_UNCHANGED]++;
        worker->sink.tally.shapeless += (entry->low & OD_MARK_SHAPELESS) != 0;
    }
    worker->scanner->waiting.locators.size = kept * sizeof(od_locator);
    return OGRDELTA_OK;
}

static od_status list_unclaimed(const od_scanner *scanner, od_buffer *left, od_error *error)
{
    od_entry *entries = OD_ITEMS(&scanner->index.entries, od_entry);
    left->size = 0;
    for (size_t i = 0; i < OD_ITEM_COUNT(&scanner->index.entries, od_entry); i++) {
        if (entries[i].low & OD_MARK_CLAIMED)
            continue;
        entries[i].low &= ~(uint32_t)OD_ENTRY_MARKS;
        od_put(left, &(uint64_t){(uint64_t)entries[i].version << 32 | i}, sizeof(uint64_t));
    }
    od_sort(left->data, OD_ITEM_COUNT(left, uint64_t), sizeof(uint64_t), 0, NULL);
    return od_buffer_check(left, error);
}

od_status od_settle(od_worker *workers, size_t count, od_buffer *left, od_error *error)
{
    od_status status;
    od_scanner *scanner = workers->scanner;
    settler state = {.entries = OD_ITEMS(&scanner->index.entries, od_entry),
                     .left = left,
                     .rows = OD_ITEMS(&scanner->waiting.locators, od_locator),
                     .row_count = OD_ITEM_COUNT(&scanner->waiting.locators, od_locator),
                     .bits = 1};
    OD_TRY(list_unclaimed(scanner, left, error));
    if (!state.row_count || !left->size)
        return OGRDELTA_OK;
    od_changes_group(&scanner->waiting);
    while ((size_t)2 << state.bits < state.row_count)
        state.bits++;
    state.starts = calloc(((size_t)1 << state.bits) + 1, sizeof *state.starts);
    state.owners = calloc(state.row_count, sizeof *state.owners);
    OD_GOTO(state.starts && state.owners ? OGRDELTA_OK : od_no_memory(error));
    for (size_t i = 0; i < state.row_count; i++)
        state.starts[(state.rows[i].key.high >> (64 - state.bits)) + 1]++;
    for (size_t i = 0; i < (size_t)1 << state.bits; i++)
        state.starts[i + 1] += state.starts[i];

    OD_GOTO(od_run_workers(workers, count, court_all, &state, error));
    for (size_t i = 0; i < state.row_count; i++) {
        state.owners[i] = state.owners[i] == CONTESTED ? 0 : state.owners[i];
        if (state.owners[i])
            state.entries[state.owners[i] - 1].low |= OD_MARK_SETTLED;
    }
    OD_GOTO(seat_crowds(&state, workers, error));
    OD_GOTO(hand_on(&state, workers, error));
    status = list_unclaimed(scanner, left, error);
cleanup:
    free(state.starts);
    free(state.owners);
    free(state.skips);
    free(state.moved);
    return status;
}

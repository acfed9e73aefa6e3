/* Between a scan and the matcher: rows go in as features, and what it finds comes back as ids and links. */
#include <math.h>
#include <stdlib.h>

#include "base/uuid_print.h"
#include "diff/matching.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { SAMPLE_SIZE = 2000 };

/* A stored row that the matcher was given. */
typedef struct elder {
    od_span key;
    uint32_t version;
    od_entry *entry; /* under `mode: assign` */
} elder;

typedef struct linker {
    od_worker *worker;
    od_matcher *matcher;
    od_arena keys;
    od_buffer elders, links;
    bool has_run;
} linker;

static double in_metres(od_length length, od_crs_units units)
{
    double unit = !units.known ? 1 : units.size * (units.angular ? OD_METRES_PER_DEGREE : 1);
    return length.amount * (length.unit == OD_UNIT_CRS      ? unit
                            : length.unit == OD_UNIT_DEGREE ? OD_METRES_PER_DEGREE
                                                            : 1);
}

od_status od_matching_start(od_scanner *scanner, od_error *error)
{
    const od_scan_request *request = scanner->request;
    const od_layout *layout = od_current_layout(request->layouts);
    const od_definition *definition = &layout->definition;
    const od_shape_term *shape = definition->shapes;
    od_matching *matching = scanner->matching;
    od_length distance = request->policy->match.distance;
    if (distance.amount > 0 && distance.unit != OD_UNIT_CRS && !shape->crs &&
        od_schema_geometry_count(&layout->schema))
        return od_fail_as(
            error, OGRDELTA_USAGE,
            "%s: match.distance has a unit, but the delivery has no CRS. Set source.crs, or give "
            "the distance in the units of the coordinates",
            od_policy_location(request->policy, "match.distance").text);
    if (!request->head->live)
        return OGRDELTA_OK;
    matching->evidence = od_arena_alloc(&scanner->arena, definition->column_count + 1, sizeof(size_t));
    OD_TRY(od_arena_check(&scanner->arena, error));
    for (size_t slot = 0; slot < definition->column_count; slot++)
        if (od_strings_find_name(&request->policy->match.attributes, definition->columns[slot].name) >= 0)
            matching->evidence[matching->evidence_count++] = slot;
    od_crs_units units = shape->crs ? od_crs_units_of(shape->crs) : (od_crs_units){0};
    od_length grain = {.amount = fmax(shape->grid.tolerance, shape->grid.size), .unit = OD_UNIT_CRS};
    od_match_rules rules = {.column_count = matching->evidence_count,
                            .units = units,
                            .grain = grain.amount > 0 ? in_metres(grain, units) : 1,
                            .distance = in_metres(distance, units),
                            .sample_share = fmin(1, SAMPLE_SIZE / (double)request->head->live),
                            .progress = request->progress,
                            .progress_data = request->progress_data};
    matching->sampled = (uint64_t)(rules.sample_share * UINT32_MAX);
    return od_matcher_new(&rules, &matching->matcher, error);
}

void od_matching_free(od_matching *matching)
{
    od_matcher_free(matching->matcher);
    free(matching->by_fingerprint);
}

static uint64_t hash_of(od_span bytes)
{
    return XXH3_64bits(bytes.data, bytes.size);
}

/* `feature` has its rank and tie. */
static od_status add_feature(od_worker *worker, od_group group, const od_side *row, od_match_feature feature,
                             od_error *error)
{
    od_matching *matching = worker->scanner->matching;
    od_judge *judge = &worker->judge;
    const od_definition *definition = judge->definition;
    od_match_value *values =
        od_arena_alloc(&judge->decoder.arena, matching->evidence_count + 1, sizeof *values);
    if (!values)
        return od_no_memory(error);
    for (size_t i = 0; row->values && i < matching->evidence_count; i++) {
        size_t slot = matching->evidence[i];
        const od_value *value = od_judge_value(judge, row, slot);
        od_error unreadable;
        judge->forms[0].size = 0;
        od_cell_canonical(judge->hasher.cells, &definition->columns[slot].rule, definition->null_token, value,
                          &judge->forms[0], &unreadable);
        values[i] = od_match_value_of(od_buffer_span(&judge->forms[0]),
                                      value->tag == OD_TEXT ? value->bytes : (od_span){0});
    }
    feature.values = values;
    if (row->values && definition->shapes_hashed)
        feature.wkb = od_shape_at(od_judge_value(judge, row, definition->column_count), 0);
    od_lock(&matching->lock);
    od_status status = od_matcher_add(matching->matcher, group, &feature, error);
    od_unlock(&matching->lock);
    return status;
}

od_status od_matching_sample(od_worker *worker, const od_side *row, od_error *error)
{
    const od_matching *matching = worker->scanner->matching;
    if (!matching->matcher)
        return OGRDELTA_OK;
    /* The form starts with a salt, which differs from store to store. */
    od_span form = od_buffer_span(&worker->judge.hasher.form);
    uint64_t hash = hash_of((od_span){form.data + sizeof(uint64_t), form.size - sizeof(uint64_t)});
    if ((uint32_t)hash > matching->sampled)
        return OGRDELTA_OK;
    od_arena_reset(&worker->judge.decoder.arena);
    return add_feature(worker, OD_SAMPLE, row, (od_match_feature){.rank = hash}, error);
}

/* The side is decoded. */
static od_status add_elder(linker *state, const od_side *stored, elder known, bool keyed, od_error *error)
{
    known.key = od_arena_span(&state->keys, stored->version.key);
    od_put(&state->elders, &known, sizeof known);
    OD_TRY(od_buffer_check(&state->elders, error));
    OD_TRY(od_arena_check(&state->keys, error));
    return add_feature(state->worker, OD_OLDS, stored,
                       (od_match_feature){.rank = hash_of(stored->version.key), .keyed = keyed}, error);
}

static od_status add_stored(linker *state, uint32_t version, od_entry *entry, od_error *error)
{
    od_side stored;
    od_arena_reset(&state->worker->judge.decoder.arena);
    OD_TRY(od_worker_fetch(state->worker, &(od_entry){.version = version}, false, &stored, error));
    return add_elder(state, &stored, (elder){.version = version, .entry = entry}, false, error);
}

static od_status run_matcher(linker *state, od_error *error)
{
    od_store_release(state->worker->store);
    state->has_run = true;
    return od_matcher_run(state->matcher, error);
}

static void put_parent(linker *state, od_match_parent parent)
{
    const elder *known = &OD_ITEMS(&state->elders, elder)[parent.old];
    od_links_put_parent(&state->links, &(od_parent){known->key, known->version, parent.share});
}

static od_span links_of(linker *state, const od_match_outcome *outcome, double confidence)
{
    state->links.size = 0;
    od_links_put(&state->links, confidence, outcome->relation);
    for (size_t i = 0; i < outcome->parent_count; i++)
        put_parent(state, outcome->parents[i]);
    return od_buffer_span(&state->links);
}

static od_status end_linker(linker *state, od_status status, od_error *error)
{
    status = status ? status : od_buffer_check(&state->links, error);
    od_arena_free(&state->keys);
    od_buffer_free(&state->elders);
    od_buffer_free(&state->links);
    od_buffer_free(&state->worker->reader.window);
    return status;
}

/* mode: assign */

typedef struct twin {
    uint64_t digest, tie;
    uint32_t row;
} twin;

static int by_tie(const void *a, const void *b)
{
    return OD_ORDER(((const twin *)a)->tie, ((const twin *)b)->tie);
}

/* Gives the matcher the waiting rows, if it has stored ones. Rows with one digest get the numbers from 0 on,
 * in the `low` of their locators' keys. */
static od_status add_waiting(linker *state, od_locator *rows, size_t count, od_error *error)
{
    od_status status = OGRDELTA_OK;
    od_worker *worker = state->worker;
    twin *twins = calloc(count + 1, sizeof *twins);
    if (!twins)
        return od_no_memory(error);
    for (uint32_t i = 0; i < count; i++) {
        od_delivered row;
        OD_GOTO(od_waiting_read(worker, &rows[i], false, &row, NULL, error));
        twins[i] = (twin){od_load_u64(row.side.version.digest), hash_of(row.side.version.record), i};
        if (!state->elders.size)
            continue;
        od_arena_reset(&worker->judge.decoder.arena);
        OD_GOTO(od_decode(&worker->judge.decoder, &row.side, error));
        OD_GOTO(add_feature(worker, OD_NEWS, &row.side,
                            (od_match_feature){.rank = twins[i].digest, .tie = twins[i].tie}, error));
    }
    od_sort(twins, count, sizeof *twins, 0, by_tie);
    for (size_t i = 0; i < count; i++)
        rows[twins[i].row].key.low =
            i && twins[i].digest == twins[i - 1].digest ? rows[twins[i - 1].row].key.low + 1 : 0;
cleanup:
    free(twins);
    return status;
}

/* A UUID of version 8, from the SHA-256 of the layer, the last run, the row's digest and its number among the
 * rows with that digest. Run numbers only rise, so no id comes twice. A store that is yet to be made has no
 * id of its own that could go in. */
static od_status make_id(od_worker *worker, const od_delivered *row, od_error *error)
{
    const od_head *head = worker->scanner->request->head;
    od_hasher *hasher = &worker->judge.hasher;
    uint8_t bits[OD_DIGEST_SIZE];
    char text[OD_UUID_TEXT];
    hasher->form.size = hasher->key.size = 0;
    od_put_span(&hasher->form, od_span_of(head->layer));
    od_put_u64(&hasher->form, (uint64_t)head->last_run);
    od_put(&hasher->form, row->side.version.digest, OD_DIGEST_SIZE);
    od_put_u32(&hasher->form, row->locator.key.low);
    OD_TRY(od_buffer_check(&hasher->form, error));
    OD_TRY(od_sha_digest(&hasher->sha, od_buffer_span(&hasher->form), bits, error));
    od_uuid_print(bits, 8, text);
    od_key_put(&hasher->key, OD_KEY_TEXT, od_span_of(text));
    return od_buffer_check(&hasher->key, error);
}

static od_status name_row(linker *state, const od_locator *locator, uint32_t number, od_error *error)
{
    od_worker *worker = state->worker;
    const od_match_outcome *outcome =
        state->has_run ? od_matcher_outcome(state->matcher, number) : &(od_match_outcome){.old = OD_NOBODY};
    od_delivered row;
    OD_TRY(od_waiting_read(worker, locator, false, &row, NULL, error));
    if (outcome->old != OD_NOBODY) {
        row.side.version.links = links_of(state, outcome, outcome->confidence);
        return od_row_inherit(worker, &row, OD_ITEMS(&state->elders, elder)[outcome->old].entry, error);
    }
    if (outcome->relation)
        row.side.version.links = links_of(state, outcome, NAN);
    od_arena_reset(&worker->judge.decoder.arena);
    OD_TRY(make_id(worker, &row, error));
    OD_TRY(od_row_name(worker, &row, od_buffer_span(&worker->judge.hasher.key), error));
    return od_worker_compare(worker, &row, NULL, NULL, error);
}

od_status od_assign_ids(od_worker *workers, size_t count, od_error *error)
{
    od_status status;
    od_scanner *scanner = workers->scanner;
    linker state = {.worker = workers, .matcher = scanner->matching->matcher};
    od_buffer left = {0};
    free(scanner->matching->by_fingerprint);
    scanner->matching->by_fingerprint = NULL;
    OD_GOTO(od_settle(workers, count, &left, error));
    od_locator *rows = OD_ITEMS(&scanner->waiting.locators, od_locator);
    size_t row_count = OD_ITEM_COUNT(&scanner->waiting.locators, od_locator);
    od_sort(rows, row_count, sizeof *rows, offsetof(od_locator, ref), NULL);
    for (size_t i = 0; row_count && i < OD_ITEM_COUNT(&left, uint64_t); i++) {
        od_entry *entry =
            OD_ITEMS(&scanner->index.entries, od_entry) + (uint32_t)OD_ITEMS(&left, uint64_t)[i];
        OD_GOTO(add_stored(&state, entry->version, entry, error));
    }
    od_buffer_free(&left);
    OD_GOTO(add_waiting(&state, rows, row_count, error));
    if (state.elders.size)
        OD_GOTO(run_matcher(&state, error));
    for (uint32_t i = 0; i < row_count; i++)
        OD_GOTO(name_row(&state, &rows[i], i, error));
cleanup:
    od_buffer_free(&left);
    return end_linker(&state, status, error);
}

/* mode: links */

/* Gives the matcher the inserts, or both sides of the updates whose shapes changed. `given` gets their
 * positions. */
static od_status add_changes(linker *state, const od_changes *changes, od_buffer *given, od_error *error)
{
    od_judge *judge = &state->worker->judge;
    for (size_t i = 0; i < OD_ITEM_COUNT(&changes->locators, od_locator); i++) {
        uint64_t ref = OD_ITEMS(&changes->locators, od_locator)[i].ref;
        bool keyed = od_ref_kind(ref) == OGRDELTA_UPDATED;
        od_change change;
        if (keyed ? !judge->definition->shapes_hashed : od_ref_kind(ref) != OGRDELTA_INSERTED)
            continue;
        OD_TRY(od_changes_read(changes, &state->worker->reader, ref, &change, error));
        OD_TRY(od_judge_decode(judge, &change, error));
        if (keyed)
            OD_TRY(od_judge_compare(judge, &change.now, &change.before, error));
        if (keyed && !judge->differs[judge->definition->column_count])
            continue;
        if (keyed)
            OD_TRY(add_elder(state, &change.before, (elder){.version = change.now.version.previous}, true,
                             error));
        OD_TRY(add_feature(state->worker, OD_NEWS, &change.now,
                           (od_match_feature){.rank = hash_of(change.now.version.key), .keyed = keyed},
                           error));
        od_put(given, &i, sizeof i);
    }
    return od_buffer_check(given, error);
}

/* Spools again those that have parents, with their links. `first` is the matcher's number for the first. */
static od_status relink(linker *state, od_changes *changes, const od_buffer *given, size_t first,
                        od_error *error)
{
    od_status status;
    od_changes again = {.spool = changes->spool, .lock = OD_MUTEX_INIT};
    od_sink sink = {.changes = &again};
    od_locator *locators = OD_ITEMS(&changes->locators, od_locator);
    /* From the end, as the last locator takes the place of each that goes. */
    for (size_t i = OD_ITEM_COUNT(given, size_t); i--;) {
        const od_match_outcome *outcome = od_matcher_outcome(state->matcher, (uint32_t)(first + i));
        od_locator *locator = &locators[OD_ITEMS(given, size_t)[i]];
        bool rekeyed = outcome->old != OD_NOBODY && od_ref_kind(locator->ref) == OGRDELTA_INSERTED;
        od_change change;
        if (!outcome->relation && !rekeyed)
            continue;
        OD_GOTO(od_changes_read(changes, &state->worker->reader, locator->ref, &change, error));
        links_of(state, outcome, NAN);
        if (!outcome->relation)
            put_parent(state, (od_match_parent){outcome->old, 1});
        change.now.version.links = od_buffer_span(&state->links);
        OD_GOTO(od_sink_hold(&sink, &change, *locator, error));
        changes->locators.size -= sizeof *locator;
        *locator = locators[OD_ITEM_COUNT(&changes->locators, od_locator)];
    }
    OD_GOTO(od_sink_flush(&sink, error));
    status = od_changes_take(changes, &again, error);
cleanup:
    od_buffer_free(&again.locators);
    od_sink_free(&sink);
    return status;
}

od_status od_link_changes(od_worker *worker, od_error *error)
{
    od_status status;
    od_unmatched *unmatched = &worker->scanner->unmatched;
    od_changes *updates = &worker->scanner->findings->changes;
    linker state = {.worker = worker, .matcher = worker->scanner->matching->matcher};
    od_buffer updated = {0}, inserted = {0};
    if (!state.matcher || (!unmatched->stored.size && !unmatched->delivered.locators.size))
        return OGRDELTA_OK;
    od_buffer_free(&worker->reader.window);
    for (size_t i = 0; i < OD_ITEM_COUNT(&unmatched->stored, uint64_t); i++)
        OD_GOTO(add_stored(&state, (uint32_t)OD_ITEMS(&unmatched->stored, uint64_t)[i], NULL, error));
    OD_GOTO(add_changes(&state, updates, &updated, error));
    if (state.elders.size)
        OD_GOTO(add_changes(&state, &unmatched->delivered, &inserted, error));
    if (!updated.size && !inserted.size)
        goto cleanup;
    OD_GOTO(run_matcher(&state, error));
    OD_GOTO(relink(&state, updates, &updated, 0, error));
    status = relink(&state, &unmatched->delivered, &inserted, OD_ITEM_COUNT(&updated, size_t), error);
cleanup:
    od_buffer_free(&updated);
    od_buffer_free(&inserted);
    return end_linker(&state, status, error);
}

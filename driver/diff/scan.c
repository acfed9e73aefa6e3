/* The stages of a scan, and its workers. */
#include <stdlib.h>

#include "diff/matching.h"

/* What a scan can only learn too late, so that a second one has to be told. */
typedef struct hindsight {
    od_buffer repeats; /* the keys whose rows are all to be held */
    od_buffer stacked; /* see od_matching */
} hindsight;

/* Rows of one new key met no index entry that could have shown the repeat. */
static od_status find_repeated_keys(od_worker *worker, od_error *error)
{
    od_changes *changes = &worker->scanner->unmatched.delivered;
    const od_locator *locators = OD_ITEMS(&changes->locators, od_locator);
    od_changes_group(changes);
    for (size_t i = 1; i < OD_ITEM_COUNT(&changes->locators, od_locator); i++) {
        od_change change;
        if (!od_key_hash_equal(locators[i].key, locators[i - 1].key))
            continue;
        OD_TRY(od_changes_read(changes, &worker->reader, locators[i].ref, &change, error));
        od_worker_note_repeat(worker, OD_KEY_REPEATED, change.now.version.key, &locators[i]);
    }
    return OGRDELTA_OK;
}

/* Lists the stored rows that the delivery lacks, and frees the index. */
static od_status list_unmatched_stored(od_scanner *scanner, od_error *error)
{
    od_index *index = &scanner->index;
    od_buffer *stored = &scanner->unmatched.stored;
    for (size_t i = 0; i < OD_ITEM_COUNT(&index->entries, od_entry); i++) {
        const od_entry *entry = &OD_ITEMS(&index->entries, od_entry)[i];
        if (!(entry->low & OD_ENTRY_MARKS))
            od_put(stored, &(uint64_t){entry->version}, sizeof(uint64_t));
        else if (!(entry->low & OD_MARK_CLAIMED))
            scanner->findings->changes.tally.counts[OGRDELTA_UNCHANGED]++;
    }
    od_index_free(index);
    od_sort(stored->data, OD_ITEM_COUNT(stored, uint64_t), sizeof(uint64_t), 0, NULL);
    return od_buffer_check(stored, error);
}

static od_status flush_all(od_worker *workers, size_t count, od_error *error)
{
    for (size_t i = 0; i < count; i++) {
        OD_TRY(od_sink_flush(&workers[i].sink, error));
        OD_TRY(od_sink_flush(&workers[i].waiting, error));
        OD_TRY(od_sink_flush(&workers[i].unmatched, error));
        OD_TRY(od_sink_flush(&workers[i].bad, error));
    }
    return OGRDELTA_OK;
}

/* Then the scan stops short, and is done again. */
static bool has_stacked_rows(const od_scanner *scanner)
{
    return scanner->matching && scanner->matching->stacked->size;
}

/* Leaves the updates among the findings, and fills `scanner->unmatched`. */
static od_status compare(od_worker *workers, size_t count, od_error *error)
{
    od_scanner *scanner = workers->scanner;
    const od_scan_request *request = scanner->request;
    bool complete = request->policy->source.complete;
    bool assigns = request->policy->match.mode == OD_MATCH_ASSIGN;
    if (complete)
        OD_TRY(od_index_load(request->store, request->threads, &scanner->index, error));
    od_store_release(request->store);
    if (scanner->matching)
        OD_TRY(od_matching_start(scanner, error));
    if (assigns)
        OD_TRY(od_recognise_prepare(workers, error));
    OD_TRY(request->source ? od_compare_source(workers, count, error) : od_compare_parcels(workers, error));
    OD_TRY(flush_all(workers, count, error));
    if (has_stacked_rows(scanner))
        return OGRDELTA_OK;
    OD_TRY(assigns                    ? od_assign_ids(workers, count, error)
           : scanner->keys_are_unique ? find_repeated_keys(workers, error)
                                      : od_resolve(workers, error));
    OD_TRY(flush_all(workers, 1, error));
    od_changes_free(&scanner->waiting);
    if (!request->holds_bad_rows)
        OD_TRY(od_row_faults_check(&scanner->faults, request->policy, error));
    return complete ? list_unmatched_stored(scanner, error) : OGRDELTA_OK;
}

static od_status emit_deletes(od_worker *worker, const od_buffer *versions, od_error *error)
{
    for (size_t i = 0; i < OD_ITEM_COUNT(versions, uint64_t); i++) {
        uint32_t number = (uint32_t)OD_ITEMS(versions, uint64_t)[i];
        od_change change = {0};
        OD_TRY(od_worker_open_store(worker, error));
        OD_TRY(od_versions_get(worker->store, number, &change.before.version, error));
        change.now.version = od_version_ending(&change.before.version, number);
        OD_TRY(
            od_sink_add(&worker->sink, &change, (od_locator){.order = OD_ORDER_OF_DELETED(number)}, error));
    }
    return od_sink_flush(&worker->sink, error);
}

/* Makes inserts and deletes of the rows that are still unmatched, and gathers what the workers found. */
static od_status finish(od_worker *workers, size_t count, od_error *error)
{
    od_scanner *scanner = workers->scanner;
    od_findings *findings = scanner->findings;
    OD_TRY(od_changes_take(&findings->changes, &scanner->unmatched.delivered, error));
    OD_TRY(emit_deletes(workers, &scanner->unmatched.stored, error));
    findings->shape_known = true;
    findings->shape = wkbNone;
    for (od_worker *worker = workers; worker < workers + count; worker++) {
        OD_TRY(od_buffer_check(&worker->refreshed, error));
        od_put(&findings->refreshed, worker->refreshed.data, worker->refreshed.size);
        od_buffer_free(&worker->refreshed);
        od_window_raise(&scanner->request->window, &findings->mark, &worker->mark);
        findings->shape = od_shape_widen(findings->shape, worker->shape);
        findings->shape_known &= !worker->has_odd_values;
    }
    od_changes_finish(&findings->changes);
    OD_TRY(od_hold_bad_rows(workers, error));
    return od_buffer_check(&findings->refreshed, error);
}

static od_status run_scan(od_worker *workers, size_t count, od_error *error)
{
    OD_TRY(compare(workers, count, error));
    const od_scanner *scanner = workers->scanner;
    if (scanner->faults.repeats || has_stacked_rows(scanner))
        return OGRDELTA_OK;
    if (scanner->request->policy->match.mode == OD_MATCH_LINKS)
        OD_TRY(od_link_changes(workers, error));
    return finish(workers, count, error);
}

static od_status run_gather(od_worker *worker, od_error *error)
{
    od_scanner *scanner = worker->scanner;
    worker->waiting.changes = &scanner->findings->changes;
    OD_TRY(od_compare_source(worker, 1, error));
    OD_TRY(od_sink_flush(&worker->waiting, error));
    return od_row_faults_check(&scanner->faults, scanner->request->policy, error);
}

static od_status start_worker(od_scanner *scanner, int *order_columns, od_worker *worker, od_error *error)
{
    worker->scanner = scanner;
    worker->sink.changes = &scanner->findings->changes;
    worker->waiting.changes = &scanner->waiting;
    worker->unmatched.changes = &scanner->unmatched.delivered;
    worker->bad.changes = &scanner->bad;
    worker->order_columns = order_columns;
    worker->oldest_late = scanner->request->window.start;
    worker->shape = wkbNone;
    return od_judge_init(&worker->judge, scanner->request->layouts, scanner->request->head->secret, error);
}

static void end_worker(od_worker *worker)
{
    od_judge_free(&worker->judge);
    od_sink_free(&worker->sink);
    od_sink_free(&worker->waiting);
    od_sink_free(&worker->unmatched);
    od_sink_free(&worker->bad);
    od_arena_free(&worker->keys);
    od_store_close(worker->store);
    od_buffer_free(&worker->reader.window);
    od_buffer_free(&worker->refreshed);
    od_buffer_free(&worker->rank);
}

/* It acts on what `learnt` holds, and replaces that with what it learns itself. */
static od_status scan(const od_scan_request *request, bool gathers, hindsight *learnt, od_findings *findings,
                      od_error *error)
{
    od_status status;
    const od_policy *policy = request->policy;
    bool in_order = policy->duplicates == OD_DUPLICATES_PAIR && policy->source.complete;
    size_t count = in_order || request->threads < 1 ? 1 : (size_t)request->threads;
    od_matching matching = {.lock = OD_MUTEX_INIT, .stacked = &learnt->stacked};
    od_scanner scanner = {.request = request,
                          .findings = findings,
                          .faults = {.lock = OD_MUTEX_INIT},
                          .matching = policy->match.mode ? &matching : NULL,
                          .repeats = od_buffer_span(&learnt->repeats),
                          .keys_are_unique = !gathers && policy->source.complete &&
                                             policy->duplicates == OD_DUPLICATES_ERROR};
    od_worker *workers = aligned_alloc(_Alignof(od_worker), count * sizeof *workers);
    if (!workers)
        return od_no_memory(error);
    memset(workers, 0, count * sizeof *workers);

    int *order_columns = od_arena_alloc(&scanner.arena, policy->order_by_count, sizeof *order_columns);
    OD_GOTO(od_arena_check(&scanner.arena, error));
    for (size_t i = 0; i < policy->order_by_count; i++)
        order_columns[i] =
            od_schema_find(&od_current_layout(request->layouts)->schema, policy->order_by[i].column, false);
    OD_GOTO(od_changes_init_in(&findings->changes, request->spool, error));
    OD_GOTO(od_changes_init(&scanner.waiting, error));
    scanner.unmatched.delivered = (od_changes){.spool = findings->changes.spool, .lock = OD_MUTEX_INIT};
    scanner.bad = (od_changes){.spool = findings->changes.spool, .lock = OD_MUTEX_INIT};
    workers->store = request->store;
    for (size_t i = 0; i < count; i++)
        OD_GOTO(start_worker(&scanner, order_columns, &workers[i], error));
    status = gathers ? run_gather(workers, error) : run_scan(workers, count, error);
cleanup:
    od_store_release(request->store);
    workers->store = NULL;
    for (size_t i = 0; i < count; i++)
        end_worker(&workers[i]);
    free(workers);
    od_changes_free(&scanner.waiting);
    od_buffer_free(&scanner.unmatched.delivered.locators);
    od_buffer_free(&scanner.unmatched.stored);
    od_buffer_free(&scanner.bad.locators);
    od_matching_free(&matching);
    od_buffer_free(&learnt->repeats);
    learnt->repeats = od_row_faults_repeats(&scanner.faults);
    od_index_free(&scanner.index);
    od_arena_free(&scanner.arena);
    return status;
}

/* A key is known to be repeated only when its first row is gone by, so holding all of them takes a second
 * scan. */
od_status od_scan(const od_scan_request *request, od_findings *findings, od_error *error)
{
    hindsight learnt = {0};
    od_status status = scan(request, false, &learnt, findings, error);
    if (status == OGRDELTA_OK && (learnt.repeats.size || learnt.stacked.size)) {
        od_findings_free(findings);
        *findings = (od_findings){0};
        status = scan(request, false, &learnt, findings, error);
    }
    if (status == OGRDELTA_OK && learnt.repeats.size)
        status = od_fail(error, "the delivery changed while it was read; try again");
    if (status == OGRDELTA_OK && (learnt.repeats.failed || learnt.stacked.failed))
        status = od_no_memory(error);
    od_buffer_free(&learnt.repeats);
    od_buffer_free(&learnt.stacked);
    return status;
}

od_status od_scan_skip(const od_scan_request *request, od_findings *findings, od_error *error)
{
    OD_TRY(od_changes_init_in(&findings->changes, request->spool, error));
    findings->changes.tally.counts[OGRDELTA_UNCHANGED] =
        request->policy->source.complete ? request->head->live : 0;
    return OGRDELTA_OK;
}

od_status od_scan_gather(const od_scan_request *request, od_findings *findings, od_error *error)
{
    hindsight learnt = {0};
    od_status status = scan(request, true, &learnt, findings, error);
    od_buffer_free(&learnt.repeats);
    return status;
}

void od_findings_free(od_findings *findings)
{
    od_changes_free(&findings->changes);
    od_buffer_free(&findings->held);
    od_buffer_free(&findings->lookalikes);
    od_buffer_free(&findings->refreshed);
    od_buffer_free(&findings->sightings);
}

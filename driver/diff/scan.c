/* The order of a scan. */
#include <stdlib.h>

#include "diff/worker.h"

/* A column that only orders rows is read as a date where the policy shows that it is one. */
static od_type stamp_type(const od_policy *policy)
{
    od_type type = od_policy_rule(policy, policy->incremental.column, false).type;
    bool timed =
        policy->incremental.mode == OD_ROLLING_WINDOW || od_is_moment(&policy->incremental.initial_value);
    return type == OD_TYPE_UNSET && timed ? OD_TYPE_DATETIME : type;
}

static void need(const od_pass *pass, int column, od_type type)
{
    if (column < 0)
        return;
    ((bool *)pass->eager)[column] = true;
    if (type != OD_TYPE_UNSET)
        ((od_type *)pass->types)[column] = type;
}

static od_status plan_pass(const od_worker *worker, bool keys_only, od_arena *arena, od_pass *pass,
                           od_error *error)
{
    const od_scan_request *request = worker->scanner->request;
    const od_policy *policy = request->policy;
    const od_layout *layout = od_current_layout(request->layouts);
    const od_definition *definition = &layout->definition;
    *pass = (od_pass){.eager = od_arena_alloc(arena, layout->schema.count, sizeof(bool)),
                      .eager_only = keys_only,
                      .types = od_arena_alloc(arena, layout->schema.count, sizeof(od_type)),
                      .bounded_column = -1};
    OD_TRY(od_arena_check(arena, error));
    if (request->window.column >= 0)
        need(pass, request->window.column, stamp_type(policy));
    for (size_t i = 0; i < definition->key_count; i++)
        need(pass, layout->binding.keys[i], definition->keys[i].rule.type);
    for (size_t i = 0; !keys_only && i < policy->order_by_count; i++)
        need(pass, worker->order_columns[i], od_policy_rule(policy, policy->order_by[i].column, false).type);
    for (size_t slot = 0; !keys_only && slot < od_slot_count(definition); slot++)
        need(pass, layout->binding.slots[slot],
             slot < definition->column_count ? definition->columns[slot].rule.type : OD_TYPE_UNSET);
    return OGRDELTA_OK;
}

static od_status read_delivery(od_worker *workers, size_t count, od_arena *arena, od_error *error)
{
    od_scanner *scanner = workers->scanner;
    const od_window *window = &scanner->request->window;
    bool complete = scanner->request->policy->source.complete;
    bool keys_first = complete && window->narrows && scanner->request->remote;
    od_value least = window->narrows ? window->bound : window->floor;
    od_pass pass;
    if (keys_first) {
        OD_TRY(plan_pass(workers, true, arena, &pass, error));
        OD_TRY(od_run_pass(workers, count, &pass, od_pass_keys, error));
        OD_TRY(
            od_key_faults_check(&scanner->faults, scanner->request->policy, scanner->request->source, error));
        for (size_t i = 0; i < count; i++) {
            od_stamp_lower(&least, &workers[i].oldest_late);
            scanner->findings->rows += workers[i].rows;
        }
    }
    OD_TRY(plan_pass(workers, false, arena, &pass, error));
    if (least.tag != OD_NULL && (keys_first || !complete)) {
        pass.bounded_column = window->column;
        pass.least = least;
    }
    OD_TRY(od_run_pass(workers, count, &pass, od_pass_rows, error));
    for (size_t i = 0; i < count && !keys_first; i++)
        scanner->findings->rows += workers[i].rows;
    return OGRDELTA_OK;
}

/* Rows of one new key met no index entry that could have shown the repeat. */
static od_status find_repeated_inserts(od_worker *worker, od_error *error)
{
    od_changes *changes = &worker->scanner->findings->changes;
    const od_ticket *tickets = OD_ITEMS(&changes->tickets, od_ticket);
    od_spool_reader reader = {0};
    od_status status = OGRDELTA_OK;
    od_changes_group(changes);
    for (size_t i = 1; i < OD_ITEM_COUNT(&changes->tickets, od_ticket); i++) {
        od_change change;
        if (!od_key_hash_equal(tickets[i].key, tickets[i - 1].key))
            continue;
        OD_GOTO(od_changes_read(changes, &reader, tickets[i].ref, &change, error));
        od_key_faults_repeat(&worker->scanner->faults, OD_KEY_REPEATED, change.now.version.key);
    }
cleanup:
    od_buffer_free(&reader.window);
    return status;
}

/* Emits the stored rows that the delivery lacks, and frees the index. */
static od_status sweep(od_worker *worker, od_error *error)
{
    od_status status = OGRDELTA_OK;
    od_index *index = &worker->scanner->index;
    od_buffer gone = {0};
    od_store *store = NULL;
    for (size_t i = 0; i < OD_ITEM_COUNT(&index->entries, od_entry); i++) {
        const od_entry *entry = &OD_ITEMS(&index->entries, od_entry)[i];
        if (!(entry->low & OD_ENTRY_MARKS))
            od_put(&gone, &(uint64_t){entry->version}, sizeof(uint64_t));
        else if (!(entry->low & OD_MARK_CLAIMED))
            worker->sink.tally.counts[OGRDELTA_UNCHANGED]++;
    }
    od_index_free(index);
    OD_GOTO(od_buffer_check(&gone, error));
    od_sort(gone.data, OD_ITEM_COUNT(&gone, uint64_t), sizeof(uint64_t), 0, NULL);
    for (size_t i = 0; i < OD_ITEM_COUNT(&gone, uint64_t); i++) {
        uint32_t number = (uint32_t)OD_ITEMS(&gone, uint64_t)[i];
        od_change change = {0};
        OD_GOTO(od_worker_store(worker, &store, error));
        OD_GOTO(od_versions_get(store, number, &change.before.version, error));
        change.now.version = od_version_ending(&change.before.version, number);
        OD_GOTO(
            od_sink_add(&worker->sink, &change, (od_ticket){.order = OD_ORDER_OF_DELETED(number)}, error));
    }
cleanup:
    od_buffer_free(&gone);
    return status;
}

static od_status flush_all(od_worker *workers, size_t count, od_error *error)
{
    for (size_t i = 0; i < count; i++) {
        OD_TRY(od_sink_flush(&workers[i].sink, error));
        OD_TRY(od_sink_flush(&workers[i].waiting, error));
    }
    return OGRDELTA_OK;
}

static od_status collect(od_worker *workers, size_t count, od_error *error)
{
    od_findings *findings = workers->scanner->findings;
    findings->shape_known = true;
    findings->shape = wkbNone;
    for (od_worker *worker = workers; worker < workers + count; worker++) {
        OD_TRY(od_buffer_check(&worker->refreshed, error));
        od_put(&findings->refreshed, worker->refreshed.data, worker->refreshed.size);
        od_buffer_free(&worker->refreshed);
        od_window_raise(&worker->scanner->request->window, &findings->mark, &worker->mark);
        findings->shape = od_shape_widen(findings->shape, worker->shape);
    }
    od_changes_finish(&findings->changes);
    return od_buffer_check(&findings->refreshed, error);
}

static od_status run_scan(od_worker *workers, size_t count, od_arena *arena, od_error *error)
{
    od_scanner *scanner = workers->scanner;
    const od_scan_request *request = scanner->request;
    bool complete = request->policy->source.complete;
    if (complete)
        OD_TRY(od_index_load(request->store, &scanner->index, error));
    od_store_release(request->store);
    if (request->source)
        OD_TRY(read_delivery(workers, count, arena, error));
    OD_TRY(od_batches_take(workers, error));
    OD_TRY(flush_all(workers, count, error));
    OD_TRY(scanner->settles_at_once ? find_repeated_inserts(workers, error) : od_resolve(workers, error));
    od_changes_free(&scanner->waiting);
    OD_TRY(od_key_faults_check(&scanner->faults, request->policy, request->source, error));
    if (complete)
        OD_TRY(sweep(workers, error));
    OD_TRY(od_sink_flush(&workers->sink, error));
    return collect(workers, count, error);
}

static od_status run_gather(od_worker *worker, od_arena *arena, od_error *error)
{
    od_scanner *scanner = worker->scanner;
    worker->waiting.changes = &scanner->findings->changes;
    OD_TRY(read_delivery(worker, 1, arena, error));
    OD_TRY(od_sink_flush(&worker->waiting, error));
    return od_key_faults_check(&scanner->faults, scanner->request->policy, scanner->request->source, error);
}

static od_status start_worker(od_scanner *scanner, int *order_columns, od_worker *worker, od_error *error)
{
    worker->scanner = scanner;
    worker->sink.changes = &scanner->findings->changes;
    worker->waiting.changes = &scanner->waiting;
    worker->order_columns = order_columns;
    worker->oldest_late = scanner->request->window.bound;
    worker->shape = wkbNone;
    return od_judge_init(&worker->judge, scanner->request->layouts, scanner->request->head->secret, error);
}

static void end_worker(od_worker *worker)
{
    od_judge_free(&worker->judge);
    od_sink_free(&worker->sink);
    od_sink_free(&worker->waiting);
    od_store_close(worker->store);
    od_buffer_free(&worker->reader.window);
    od_buffer_free(&worker->refreshed);
    od_buffer_free(&worker->rank);
}

static od_status scan(const od_scan_request *request, bool gathers, od_findings *findings, od_error *error)
{
    od_status status;
    const od_policy *policy = request->policy;
    bool in_order = policy->duplicates == OD_DUPLICATES_PAIR && policy->source.complete;
    size_t count = in_order || request->threads < 1 ? 1 : (size_t)request->threads;
    od_arena arena = {0};
    od_scanner scanner = {.request = request,
                          .findings = findings,
                          .faults = {.lock = PTHREAD_MUTEX_INITIALIZER},
                          .settles_at_once = !gathers && policy->source.complete &&
                                             policy->duplicates == OD_DUPLICATES_ERROR};
    scanner.lanes = od_lanes_for(&scanner);
    count *= scanner.lanes;
    od_worker *workers = aligned_alloc(_Alignof(od_worker), count * sizeof *workers);
    if (!workers)
        return od_no_memory(error);
    memset(workers, 0, count * sizeof *workers);

    int *order_columns = od_arena_alloc(&arena, policy->order_by_count, sizeof *order_columns);
    OD_GOTO(od_arena_check(&arena, error));
    for (size_t i = 0; i < policy->order_by_count; i++)
        order_columns[i] =
            od_schema_find(&od_current_layout(request->layouts)->schema, policy->order_by[i].column, false);
    OD_GOTO(od_changes_init(&findings->changes, error));
    OD_GOTO(od_changes_init(&scanner.waiting, error));
    for (size_t i = 0; i < count; i++)
        OD_GOTO(start_worker(&scanner, order_columns, &workers[i], error));
    status = gathers ? run_gather(workers, &arena, error) : run_scan(workers, count, &arena, error);
cleanup:
    for (size_t i = 0; i < count; i++)
        end_worker(&workers[i]);
    free(workers);
    od_changes_free(&scanner.waiting);
    od_index_free(&scanner.index);
    od_arena_free(&arena);
    return status;
}

od_status od_scan(const od_scan_request *request, od_findings *findings, od_error *error)
{
    return scan(request, false, findings, error);
}

od_status od_scan_skip(const od_scan_request *request, od_findings *findings, od_error *error)
{
    OD_TRY(od_changes_init(&findings->changes, error));
    findings->changes.tally.counts[OGRDELTA_UNCHANGED] =
        request->policy->source.complete ? request->head->live : 0;
    return OGRDELTA_OK;
}

od_status od_scan_gather(const od_scan_request *request, od_findings *findings, od_error *error)
{
    return scan(request, true, findings, error);
}

void od_findings_free(od_findings *findings)
{
    od_changes_free(&findings->changes);
    od_buffer_free(&findings->refreshed);
    od_buffer_free(&findings->sightings);
}

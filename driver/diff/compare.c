/* The passes over a delivery, and what they do with each batch of rows. */
#include "diff/matching.h"

/* A row of the batch, on its way to the index. */
typedef struct probe {
    od_delivered delivered; /* without a key if there is no more to do with it */
    od_value stamp;
    od_reach reach;
    bool has_fingerprint;
} probe;

/* Fills a zeroed probe: where the row lies in the window, and its key. A bad row's key still counts, if it
 * has one. */
static od_status identify(od_worker *worker, const od_row *row, probe *found, od_error *error)
{
    const od_scan_request *request = worker->scanner->request;
    od_hasher *hasher = &worker->judge.hasher;
    od_status status = OGRDELTA_OK;
    bool sound = false;
    od_delivered *delivered = &found->delivered;
    found->reach = OD_WANTED;
    delivered->side.version.layout = request->layouts->current;
    delivered->side.values = row->values;
    delivered->locator.part = row->part;
    delivered->locator.order = row->order;
    delivered->row = row;
    worker->row = *row;
    worker->rows++;
    if (request->window.column >= 0) {
        status = od_window_locate(&request->window, row->values, &found->stamp, &found->reach, error);
        if (status == OGRDELTA_OK && found->reach == OD_WANTED)
            od_window_raise(&request->window, &worker->mark, &found->stamp);
    }
    if (od_hasher_key(hasher, &od_current_layout(request->layouts)->binding, row->values, error))
        return od_worker_excuse(worker, delivered, od_worker_blame(worker, OGRDELTA_FAILED), error);
    delivered->side.version.key = od_arena_span(&worker->keys, od_buffer_span(&hasher->key));
    delivered->locator.key = od_key_hash_of(request->head, od_buffer_span(&hasher->key));
    delivered->locator.ref = found->reach == OD_OLD ? OD_REF_HIDDEN : 0;
    OD_TRY(od_arena_check(&worker->keys, error));
    if (found->reach == OD_NEVER)
        return OGRDELTA_OK;
    if (status != OGRDELTA_OK || row->fault)
        OD_TRY(od_worker_excuse(worker, delivered, od_worker_blame(worker, OGRDELTA_FAILED), error));
    else
        OD_TRY(od_worker_check_key(worker, delivered, &sound, error));
    if (!sound)
        delivered->side.version.key.size = 0;
    return OGRDELTA_OK;
}

static od_status take_fingerprint(od_worker *worker, od_delivered *row, od_error *error)
{
    return od_hasher_fingerprint(&worker->judge.hasher, &od_current_layout(worker->judge.layouts)->binding,
                                 row->side.values, &row->fingerprint, error);
}

/* A probe of a large index waits for memory twice, which takes as long as reading the row. In a short loop
 * the CPU waits for several at once. */
static void prefetch_entries(const od_index *index, const probe *probes, size_t count)
{
    const od_entry *starts[OD_BATCH_ROWS];
    for (size_t i = 0; i < count; i++)
        starts[i] = od_index_start(index, probes[i].delivered.locator.key);
    for (size_t ahead = 0; ahead <= 4; ahead += 2)
        for (size_t i = 0; i < count; i++)
            __builtin_prefetch(starts[i] + ahead, 1, 2);
}

/* The rows are hashed while their entries are on the way. A fingerprint that fails is left for its row's
 * turn. */
static od_status prepare_probes(od_worker *worker, od_batch batch, bool fingerprints, probe *probes,
                                od_error *error)
{
    od_arena_reset(&worker->keys);
    memset(probes, 0, batch.count * sizeof *probes);
    for (size_t i = 0; i < batch.count; i++)
        OD_TRY(identify(worker, &batch.rows[i], &probes[i], error));
    if (worker->scanner->index.starts)
        prefetch_entries(&worker->scanner->index, probes, batch.count);
    for (probe *row = probes; fingerprints && row < probes + batch.count; row++)
        if (row->reach == OD_WANTED && row->delivered.side.version.key.size)
            row->has_fingerprint = take_fingerprint(worker, &row->delivered, error) == OGRDELTA_OK;
    return OGRDELTA_OK;
}

static void spare(od_entry *entries, size_t count)
{
    for (size_t i = 0; i < count && i < OD_FEW_ENTRIES; i++)
        if (!od_entry_mark(&entries[i], OD_MARK_SPARED))
            break;
}

/* The pass over the keys alone: which stored rows are still there, and how old the oldest new row is. */
static od_status visit_keys(od_worker *worker, od_batch batch, od_error *error)
{
    probe probes[OD_BATCH_ROWS];
    OD_TRY(prepare_probes(worker, batch, false, probes, error));
    for (const probe *row = probes; row < probes + batch.count; row++) {
        size_t count = 0;
        if (!row->delivered.side.version.key.size)
            continue;
        od_entry *entry = od_index_find(&worker->scanner->index, row->delivered.locator.key, &count);
        if (row->reach == OD_NEVER)
            spare(entry, count);
        else if (entry)
            od_worker_mark_once(worker, entry, OD_MARK_KEYED, &row->delivered);
        else
            od_stamp_lower(&worker->oldest_late, &row->stamp);
    }
    return OGRDELTA_OK;
}

static od_status put_aside(od_worker *worker, od_delivered *row, od_error *error)
{
    bool cancelled = false;
    OD_TRY(od_worker_cancel(worker, row, &cancelled, error));
    if (cancelled)
        return OGRDELTA_OK;
    od_arena_reset(&worker->judge.decoder.arena);
    OD_TRY(od_worker_describe(worker, row, error));
    OD_TRY(od_worker_blame(worker, od_worker_rank(worker, worker->order_columns, row->side.values, error)));
    od_change waiting = {
        .now = row->side, .fingerprint = row->fingerprint, .rank = od_buffer_span(&worker->rank)};
    return od_sink_hold(&worker->waiting, &waiting, row->locator, error);
}

/* Whether the window keeps the row from being compared. In a complete delivery, a new key is never too old.
 */
static bool is_passed_over(od_worker *worker, const probe *row)
{
    od_scanner *scanner = worker->scanner;
    size_t count = 0;
    if (row->reach == OD_WANTED || (row->reach == OD_OLD && !scanner->request->window.skips_old))
        return false;
    od_entry *entry = od_index_find(&scanner->index, row->delivered.locator.key, &count);
    if (row->reach == OD_NEVER)
        spare(entry, count);
    else if (scanner->keys_are_unique && !entry)
        return false;
    else if (scanner->keys_are_unique)
        worker->sink.tally.counts[OGRDELTA_UNCHANGED] +=
            od_worker_mark_once(worker, entry, OD_MARK_CLAIMED, &row->delivered);
    return true;
}

static od_status visit_rows(od_worker *worker, od_batch batch, od_error *error)
{
    probe probes[OD_BATCH_ROWS];
    /* A sample is drawn from the form of the fingerprint that was taken last, so that must be its row's. */
    OD_TRY(prepare_probes(worker, batch, !worker->scanner->matching, probes, error));
    for (size_t i = 0; i < batch.count; i++) {
        od_delivered *row = &probes[i].delivered;
        if (!row->side.version.key.size || is_passed_over(worker, &probes[i]))
            continue;
        worker->row = batch.rows[i];
        od_status status = od_worker_blame(
            worker, probes[i].has_fingerprint ? OGRDELTA_OK : take_fingerprint(worker, row, error));
        if (status == OGRDELTA_OK && worker->scanner->matching)
            status = od_matching_sample(worker, &row->side, error);
        if (status == OGRDELTA_OK)
            status = worker->scanner->keys_are_unique ? od_worker_look_up(worker, row, error)
                                                      : put_aside(worker, row, error);
        if (status != OGRDELTA_OK)
            OD_TRY(od_worker_excuse(worker, row, status, error));
    }
    return OGRDELTA_OK;
}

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

static od_status plan_pass(const od_worker *worker, bool keys_only, od_pass *pass, od_error *error)
{
    const od_scan_request *request = worker->scanner->request;
    const od_policy *policy = request->policy;
    od_arena *arena = &worker->scanner->arena;
    const od_layout *layout = od_current_layout(request->layouts);
    const od_definition *definition = &layout->definition;
    *pass = (od_pass){.eager = od_arena_alloc(arena, layout->schema.count, sizeof(bool)),
                      .eager_only = keys_only,
                      .wants_bad_rows = true,
                      .types = od_arena_alloc(arena, layout->schema.count, sizeof(od_type))};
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
    /* Where no row can be passed by, reading some columns later saves nothing. */
    if (request->window.column < 0 && (!request->head->live || request->emit_unchanged))
        pass->eager = NULL;
    return OGRDELTA_OK;
}

od_status od_compare_source(od_worker *workers, size_t count, od_error *error)
{
    od_scanner *scanner = workers->scanner;
    const od_window *window = &scanner->request->window;
    bool complete = scanner->request->policy->source.complete;
    bool keys_first = complete && window->skips_old && scanner->request->remote;
    od_value least = window->skips_old ? window->start : window->floor;
    od_pass pass;
    if (keys_first) {
        OD_TRY(plan_pass(workers, true, &pass, error));
        OD_TRY(od_run_pass(workers, count, &pass, visit_keys, error));
        /* The second pass must meet every bad row, and notes them anew. */
        if (od_row_faults_any(&scanner->faults))
            least.tag = OD_NULL;
        od_row_faults_clear(&scanner->faults);
        for (size_t i = 0; i < count; i++) {
            od_stamp_lower(&least, &workers[i].oldest_late);
            scanner->findings->rows += workers[i].rows;
        }
    }
    OD_TRY(plan_pass(workers, false, &pass, error));
    scanner->spools_bad_rows = scanner->request->holds_bad_rows;
    if (least.tag != OD_NULL && (keys_first || !complete)) {
        pass.filter_column = (size_t)window->column;
        pass.minimum = od_window_minimum(least);
    }
    bool has_keys = workers->judge.definition->match != OD_MATCH_ASSIGN;
    OD_TRY(od_run_pass(workers, count, &pass, has_keys ? visit_rows : od_recognise_rows, error));
    for (size_t i = 0; i < count && !keys_first; i++)
        scanner->findings->rows += workers[i].rows;
    return OGRDELTA_OK;
}

#include "apply/ledger/ledger.h"

#include <inttypes.h>

#include "base/encoding.h"
#include "os/file.h"
#include "store/sidecar.h"

static const od_field COLUMNS[] = {
    OD_TEXT_FIELD("table_name"), OD_COUNT_FIELD("entry"),    OD_TEXT_FIELD("action"),
    OD_TEXT_FIELD("status"),     OD_TEXT_FIELD("store_id"),  OD_COUNT_FIELD("run_id"),
    OD_TEXT_FIELD("delta_id"),   OD_COUNT_FIELD("inserted"), OD_COUNT_FIELD("updated"),
    OD_COUNT_FIELD("deleted"),   OD_COUNT_FIELD("rehashed"), OD_TIME_FIELD("applied_at"),
    OD_TEXT_FIELD("store_path"), OD_TEXT_FIELD("layer")};

/* A run is known by its delta id, as an export may have given its number to another delta. */
static bool find_run(od_ledger *ledger, const char *delta_id)
{
    for (size_t i = ledger->run_count; i > 0; i--) {
        if (strcmp(ledger->runs[i - 1].delta_id, delta_id) == 0) {
            ledger->run = ledger->runs[i - 1].number;
            ledger->next = i;
            return true;
        }
    }
    return false;
}

/* Reads the target's lines in one of our tables. There are none if the table is missing, or the only column
 * that is asked for. */
static od_status ask(od_target *target, const char *columns, const char *table, const char *clauses,
                     od_answer *found, od_error *error)
{
    od_target log;
    *found = (od_answer){0};
    OD_TRY(od_target_find_log(target, table, &log, error));
    if (!log.exists || (!strchr(columns, ',') && !od_target_column(&log, columns, false)))
        return OGRDELTA_OK;
    const char *sql = od_arena_printf(&target->db->arena, "SELECT %s FROM %s WHERE table_name = $1 %s",
                                      columns, log.sql, clauses);
    return OD_ASK(target->db, found, error, sql, target->name);
}

/* The store that the ledger names may be ours of an earlier day. It is another policy's if it is of another
 * layer, or if it is still there. */
static od_status find_owner(od_ledger *ledger, od_answer layers, od_error *error)
{
    const char *newest = "ORDER BY entry DESC LIMIT 1";
    od_arena *arena = &ledger->target->db->arena;
    od_answer paths;
    od_file_info info;
    if (!*od_answer_at(&layers, 0, 0))
        OD_TRY(ask(ledger->target, "layer", OD_EVENTS, newest, &layers, error));
    OD_TRY(ask(ledger->target, "store_path", OD_LEDGER, newest, &paths, error));
    const char *layer = od_answer_at(&layers, 0, 0), *path = od_answer_at(&paths, 0, 0);
    if (layers.rows && !od_name_equal(layer, ledger->head->layer)) {
        ledger->owner = od_arena_printf(arena, "whose layer is %s", layer);
    } else if (od_path_info(path, &info) && (info.is_file || info.is_folder)) {
        od_sidecar other;
        od_error ignored;
        if (!od_sidecar_open(path, ledger->head->layer, false, &other, &ignored) &&
            strcmp(other.head.id, ledger->other_store) == 0)
            ledger->owner = od_arena_printf(arena, "whose store is %s", path);
        od_sidecar_close(&other);
    }
    return OGRDELTA_OK;
}

static bool is_time(const char *text, int64_t time)
{
    od_value parsed;
    return od_moment_parse(od_span_of(text), &parsed) && od_moment_instant(&parsed.moment) == time / 1000;
}

enum { ENTRY, STATUS, STORE, RUN, DELTA, ACTION, TIME, CHANGES };

/* The layers of a dataset share their store's id and their runs. A ledger of release 1.0 names no layers. */
static bool is_ours(const od_ledger *ledger, const od_answer *entries, const od_answer *layers, size_t row)
{
    const char *layer = od_answer_at(layers, row, 0);
    return strcmp(od_answer_at(entries, row, STORE), ledger->head->id) == 0 &&
           (!*layer || od_name_equal(layer, ledger->head->layer));
}

od_status od_ledger_read(od_ledger *ledger, od_error *error)
{
    od_arena *arena = &ledger->target->db->arena;
    od_answer found, layers = {0};
    od_strings unfinished = {0};
    bool known = false;
    OD_TRY(ask(ledger->target,
               "entry, status, store_id, run_id, delta_id, action, applied_at, "
               "inserted + updated + deleted + rehashed",
               OD_LEDGER, "ORDER BY entry DESC", &found, error));
    if (found.rows)
        OD_TRY(ask(ledger->target, "layer", OD_LEDGER, "ORDER BY entry DESC", &layers, error));
    ledger->last_entry = od_answer_integer(&found, 0, ENTRY);
    if (found.rows && !is_ours(ledger, &found, &layers, 0))
        ledger->other_store = od_answer_at(&found, 0, STORE);
    for (size_t row = 0; row < found.rows; row++) {
        const char *delta_id = od_answer_at(&found, row, DELTA);
        int64_t run = od_answer_integer(&found, row, RUN);
        if (!is_ours(ledger, &found, &layers, row))
            continue;
        ledger->highest_run = run > ledger->highest_run ? run : ledger->highest_run;
        if (known || strcmp(od_answer_at(&found, row, STATUS), "applied") != 0)
            continue;
        known = find_run(ledger, delta_id) || !*delta_id;
        const char *action = od_answer_at(&found, row, ACTION);
        if (ledger->run && (strcmp(action, "apply") == 0 || strcmp(action, "rollback") == 0))
            ledger->retimed = run != ledger->run ||
                              !is_time(od_answer_at(&found, row, TIME), ledger->runs[ledger->next - 1].time);
        if (!known && !unfinished.count) {
            ledger->unfinished_id = delta_id;
            ledger->unfinished_run = run;
        }
        ledger->unfinished_rows |= !known && od_answer_integer(&found, row, CHANGES);
        if (!known)
            od_strings_add(&unfinished, arena,
                           od_arena_printf(arena, "%" PRId64, od_answer_integer(&found, row, ENTRY)));
    }
    ledger->unfinished_count = unfinished.count;
    ledger->unfinished = unfinished.count ? od_strings_joined(&unfinished, ",", arena) : NULL;
    if (ledger->other_store)
        OD_TRY(find_owner(ledger, layers, error));
    return od_arena_check(arena, error);
}

od_status od_ledger_add_unfinished_keys(const od_ledger *ledger, od_row_plan *plan, od_error *error)
{
    od_database *db = ledger->target->db;
    od_answer keys;
    if (!ledger->unfinished_rows)
        return OGRDELTA_OK;
    OD_TRY(ask(ledger->target, "stable_id", OD_EVENTS,
               od_arena_printf(&db->arena, "AND entry IN (%s)", ledger->unfinished), &keys, error));
    if (!keys.rows)
        return od_fail(error,
                       "%s holds a delta that the store lacks, and its events are gone from " OD_EVENTS
                       ". Run `ogrdelta verify %s -repair`",
                       db->label, plan->request->policy->path);
    for (size_t row = 0; row < keys.rows; row++)
        od_hash_set_add(&plan->keys, od_key_hash_of(plan->head, od_span_of(od_answer_at(&keys, row, 0))));
    return OGRDELTA_OK;
}

static od_status add_entry(const od_ledger *ledger, int64_t entry, const char *action, const od_run *run,
                           const od_ledger_update *update, od_error *error)
{
    od_database *db = ledger->target->db;
    od_span path = od_span_of(update->request->store_path);
    const od_value row[] = {od_text(ledger->target->name),
                            od_integer(entry),
                            od_text(action),
                            od_text("applied"),
                            od_text(ledger->head->id),
                            od_integer(run->number),
                            od_text(run->delta_id),
                            od_integer((int64_t)run->counts[OGRDELTA_INSERTED]),
                            od_integer((int64_t)run->counts[OGRDELTA_UPDATED]),
                            od_integer((int64_t)run->counts[OGRDELTA_DELETED]),
                            od_integer((int64_t)run->counts[OGRDELTA_REHASHED]),
                            od_time(update->time),
                            od_text(od_utf8_prefix(path) == path.size ? update->request->store_path : NULL),
                            od_text(ledger->head->layer)};
    _Static_assert(OD_COUNT(row) == OD_COUNT(COLUMNS), "a value for each column");
    return db->backend->put_row(db, NULL, row, error);
}

static od_status add_entries(const od_ledger *ledger, const od_ledger_update *update, od_error *error)
{
    const od_apply_request *request = update->request;
    const od_apply_outcome *outcome = update->outcome;
    size_t held = ledger->next + (size_t)outcome->runs;
    int64_t entry = ledger->last_entry + 1;
    for (size_t i = ledger->next; i < held; i++)
        OD_TRY(add_entry(ledger, entry++, "catch_up", &ledger->runs[i], update, error));
    if (update->pending) {
        od_run run = {.number = outcome->run, .delta_id = update->pending->id};
        memcpy(run.counts, od_changeset_tally(update->pending)->counts, sizeof run.counts);
        return add_entry(ledger, entry,
                         request->repair     ? "repair"
                         : request->rollback ? "rollback"
                                             : "apply",
                         &run, update, error);
    }
    if (!request->repair && outcome->runs)
        return OGRDELTA_OK;
    od_run repair = {.number = held ? ledger->runs[held - 1].number : 0,
                     .delta_id = held ? ledger->runs[held - 1].delta_id : NULL,
                     .counts = {outcome->inserted, outcome->updated, outcome->retired + outcome->deleted}};
    return add_entry(ledger, entry, "repair", &repair, update, error);
}

od_status od_ledger_write(const od_ledger *ledger, const od_ledger_update *update, od_error *error)
{
    od_target *target = ledger->target;
    od_database *db = target->db;
    db->changed = true;
    OD_TRY(od_target_start_log(target, OD_LEDGER, COLUMNS, OD_COUNT(COLUMNS), error));
    OD_TRY(add_entries(ledger, update, error));
    OD_TRY(db->backend->end_rows(db, error));
    if (ledger->unfinished) {
        const char *sql = od_arena_printf(
            &db->arena, "UPDATE %s SET status = 'abandoned' WHERE table_name = $1 AND entry IN (%s)",
            od_target_qualify(target, OD_LEDGER), ledger->unfinished);
        OD_TRY(OD_ASK(db, NULL, error, sql, target->name));
    }
    return od_ledger_write_events(ledger, update, error);
}

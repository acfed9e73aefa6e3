#include "store/runs.h"

#include <inttypes.h>

#include "base/record.h"
#include "base/sort.h"
#include "store/sql.h"

od_status od_runs_add(od_store *store, const od_run *run, od_error *error)
{
    od_buffer out = {0};
    const int64_t numbers[] = {run->base, run->undoes, run->scan, run->time};
    const char *const texts[] = {run->store_id,    run->delta_id,   run->policy_version, run->policy_digest,
                                 run->source_name, run->undeclared, run->overrides,      run->lineage};
    for (size_t i = 0; i < OD_COUNT(numbers); i++)
        od_put_varint(&out, (uint64_t)numbers[i]);
    for (size_t i = 0; i < OD_KIND_COUNT; i++)
        od_put_varint(&out, run->counts[i]);
    od_put_varint(&out, run->first_version);
    od_put_varint(&out, run->version_count);
    od_put_varint(&out, run->layout);
    od_put_varint(&out, (uint64_t)run->source_size);
    for (size_t i = 0; i < OD_COUNT(texts); i++)
        od_record_put_text(&out, texts[i] ? texts[i] : "");
    od_put_span(&out, run->state_before);
    od_put_varint(&out, run->source_mark);
    od_put_varint(&out, run->dating);
    if (run->dating != OD_DATED_BY_COMMIT)
        od_put_varint(&out, od_zigzag((uint64_t)run->effective));
    if (run->schema_changes.count)
        od_record_put_strings(&out, &run->schema_changes);
    return od_sql_put(store, "INSERT INTO runs VALUES (?, ?)", od_row_id(store, (uint32_t)run->number), &out,
                      error);
}

static bool get_run(od_span content, od_arena *arena, od_run *run)
{
    od_reader reader = od_reader_of(content);
    int64_t *const numbers[] = {&run->base, &run->undoes, &run->scan, &run->time};
    const char **const texts[] = {&run->store_id,      &run->delta_id,    &run->policy_version,
                                  &run->policy_digest, &run->source_name, &run->undeclared,
                                  &run->overrides,     &run->lineage};
    for (size_t i = 0; i < OD_COUNT(numbers); i++)
        *numbers[i] = (int64_t)od_get_varint(&reader);
    for (size_t i = 0; i < OD_KIND_COUNT; i++)
        run->counts[i] = od_get_varint(&reader);
    run->first_version = (uint32_t)od_get_varint(&reader);
    run->version_count = (uint32_t)od_get_varint(&reader);
    run->layout = (uint32_t)od_get_varint(&reader);
    run->source_size = (int64_t)od_get_varint(&reader);
    for (size_t i = 0; i < OD_COUNT(texts); i++) {
        *texts[i] = od_record_get_text(&reader, arena);
        reader.failed |= !*texts[i];
    }
    run->state_before = od_arena_span(arena, od_get_span(&reader));
    run->source_mark = reader.left ? od_get_varint(&reader) : 0;
    run->dating = reader.left ? (od_dating)od_get_varint(&reader) : OD_DATED_BY_COMMIT;
    run->effective = run->dating == OD_DATED_BY_COMMIT ? run->time / 1000 * 1000
                                                       : (int64_t)od_unzigzag(od_get_varint(&reader));
    if (reader.left)
        run->schema_changes = od_record_get_strings(&reader, arena);
    return !reader.failed && !reader.left;
}

od_status od_runs_next(od_store *store, int64_t after, od_arena *arena, od_run *run, od_error *error)
{
    static const char RUNS[] = "its list of runs";
    sqlite3_stmt *row = NULL;
    od_span content = {0};
    *run = (od_run){0};
    if (after >= store->head.last_run)
        return OGRDELTA_OK;
    OD_TRY(od_store_hold(store, error));
    OD_TRY(OD_SQL(store, "SELECT id, content FROM runs WHERE id > ? AND id <= ? ORDER BY id LIMIT 1", &row,
                  error, OD_ROW(store, (uint32_t)after), OD_ROW(store, UINT32_MAX)));
    if (!row)
        return od_store_damaged(store, RUNS, error);
    run->number = sqlite3_column_int64(row, 0) - od_row_id(store, 0);
    run->layer = od_arena_text(arena, store->head.layer);
    OD_TRY(
        od_unseal(store, od_sql_span(row, 1), (uint64_t)sqlite3_column_int64(row, 0), RUNS, &content, error));
    if (!get_run(content, arena, run) || run->base > after || run->number <= after ||
        (uint64_t)run->first_version + run->version_count > (uint64_t)store->head.versions + 1)
        return od_store_damaged(store, RUNS, error);
    return od_arena_check(arena, error);
}

od_status od_runs_list(od_store *store, const od_head *head, int64_t after, od_arena *arena, od_buffer *runs,
                       od_error *error)
{
    for (od_run run = {.number = after}; run.number < head->last_run;) {
        OD_TRY(od_runs_next(store, run.number, arena, &run, error));
        if (!run.number || (uint64_t)run.first_version + run.version_count > (uint64_t)head->versions + 1)
            return od_fail_as(error, OGRDELTA_CONFLICT, "the store %s was replaced; open it again",
                              store->path);
        od_put(runs, &run, sizeof run);
    }
    return od_buffer_check(runs, error);
}

od_status od_runs_get(od_store *store, int64_t number, od_arena *arena, od_run *run, od_error *error)
{
    OD_TRY(od_runs_next(store, number > 0 ? number - 1 : INT64_MAX, arena, run, error));
    if (run->number == number && number > 0)
        return OGRDELTA_OK;
    return od_runs_unknown(store->path, number, store->head.last_run, error);
}

od_status od_runs_unknown(const char *path, int64_t number, int64_t last, od_error *error)
{
    if (!last)
        return od_fail(error, "the store %s has no runs yet", path);
    return od_fail(error, "the store %s has no run %" PRId64 "; its last is %" PRId64, path, number, last);
}

/* The items of two lists with commas, each once. */
static const char *united(const char *list, const char *more, od_arena *arena)
{
    for (size_t size; *more; more += size + (more[size] == ',')) {
        size = strcspn(more, ",");
        const char *item = od_arena_printf(arena, ",%.*s,", (int)size, more);
        if (!strstr(od_arena_printf(arena, ",%s,", list), item))
            list = od_arena_printf(arena, "%s%s%.*s", list, *list ? "," : "", (int)size, more);
    }
    return list;
}

static int by_lineage(const void *a, const void *b)
{
    const od_run *left = a, *right = b;
    return OD_ORDER(!strstr(left->lineage, "\"policy_text\""), !strstr(right->lineage, "\"policy_text\""));
}

static void add_schema_changes(od_strings *total, od_run part, od_arena *arena)
{
    for (size_t i = 0; i < part.schema_changes.count; i++) {
        const char *change = part.schema_changes.items[i];
        od_strings_add(
            total, arena,
            STARTS_WITH(change, OD_OF_LAYER) ? change : od_arena_printf(arena, "%s: %s", part.layer, change));
    }
}

void od_runs_merge(od_buffer *runs, od_arena *arena)
{
    od_run *all = OD_ITEMS(runs, od_run);
    size_t count = OD_ITEM_COUNT(runs, od_run), kept = 0;
    /* The policy's first layer has the lineage of the whole, and speaks for it. */
    od_sort(all, count, sizeof *all, offsetof(od_run, number), by_lineage);
    for (size_t i = 0; i < count; i++) {
        if (!kept || all[kept - 1].number != all[i].number) {
            od_run first = all[kept++] = all[i];
            if (i + 1 < count && all[i + 1].number == first.number) {
                all[kept - 1].schema_changes = (od_strings){0};
                add_schema_changes(&all[kept - 1].schema_changes, first, arena);
            }
            continue;
        }
        od_run *total = &all[kept - 1];
        add_schema_changes(&total->schema_changes, all[i], arena);
        for (size_t kind = 0; kind < OD_KIND_COUNT; kind++)
            total->counts[kind] += all[i].counts[kind];
        total->base = total->base > all[i].base ? total->base : all[i].base;
        total->overrides = united(total->overrides, all[i].overrides, arena);
        total->undeclared = united(total->undeclared, all[i].undeclared, arena);
    }
    runs->size = kept * sizeof *all;
}

od_status od_scans_last(od_store *store, bool complete, int64_t *time, od_error *error)
{
    sqlite3_stmt *row = NULL;
    OD_TRY(od_store_hold(store, error));
    OD_TRY(OD_SQL(
        store, "SELECT time FROM scans WHERE complete >= ? AND id BETWEEN ? AND ? ORDER BY id DESC LIMIT 1",
        &row, error, od_integer(complete), OD_ROW(store, 0), OD_ROW(store, UINT32_MAX)));
    *time = row ? sqlite3_column_int64(row, 0) : 0;
    return OGRDELTA_OK;
}

static const char LAYOUTS[] = "its list of columns";

/* A lost layout must not pass for the end of the list: its number would go to other columns. */
static od_status confirm_no_layout(od_store *store, uint32_t number, od_error *error)
{
    sqlite3_stmt *row = NULL;
    od_arena arena = {0};
    od_run last;
    OD_TRY(OD_SQL(store, "SELECT count(*) FROM layouts WHERE id BETWEEN ? AND ?", &row, error,
                  OD_ROW(store, 0), OD_ROW(store, UINT32_MAX)));
    bool lost = !row || sqlite3_column_int64(row, 0) != number - 1;
    od_status status =
        od_runs_next(store, store->head.last_run ? store->head.last_run - 1 : 0, &arena, &last, error);
    od_arena_free(&arena);
    return status == OGRDELTA_OK && (lost || last.layout >= number) ? od_store_damaged(store, LAYOUTS, error)
                                                                    : status;
}

od_status od_layouts_get(od_store *store, uint32_t number, od_arena *arena, od_span *bytes, od_error *error)
{
    sqlite3_stmt *row = NULL;
    *bytes = (od_span){0};
    OD_TRY(od_store_hold(store, error));
    OD_TRY(OD_SQL(store, "SELECT content FROM layouts WHERE id = ?", &row, error, OD_ROW(store, number)));
    if (!row)
        return confirm_no_layout(store, number, error);
    OD_TRY(od_unseal(store, od_sql_span(row, 0), (uint64_t)od_row_id(store, number), LAYOUTS, bytes, error));
    *bytes = od_arena_span(arena, *bytes);
    return od_arena_check(arena, error);
}

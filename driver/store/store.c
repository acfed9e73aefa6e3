#include "store/store.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "os/file.h"
#include "store/read_only_vfs.h"
#include "store/sql.h"

enum { BUSY_MILLISECONDS = 60000, READS_IN_A_HOLD = 4096 };

static od_status read_number(od_store *store, const char *pragma, int64_t *number, od_error *error)
{
    sqlite3_stmt *row = NULL;
    OD_TRY(od_sql_run(store, pragma, NULL, 0, &row, error));
    *number = row ? sqlite3_column_int64(row, 0) : 0;
    sqlite3_reset(row);
    return OGRDELTA_OK;
}

static od_status check_format(od_store *store, od_error *error)
{
    int64_t application = 0;
    OD_TRY(read_number(store, "PRAGMA application_id", &application, error));
    OD_TRY(read_number(store, "PRAGMA user_version", &store->format, error));
    if (application != OD_APPLICATION_ID || store->format < 1)
        return od_fail(
            error,
            "%s is not an ogrdelta store, or is cut short, and was left as it is. Restore it, or set "
            "store.path to another file",
            store->path);
    if (store->format > OD_STORE_FORMAT)
        return od_fail(error,
                       "the store %s has format %" PRId64
                       ", from a newer release; this one reads up to format "
                       "%d. Upgrade ogrdelta",
                       store->path, store->format, OD_STORE_FORMAT);
    return OGRDELTA_OK;
}

/* SQLite misses a cut inside the last page, and reads zeros there. */
static od_status check_pages(od_store *store, od_error *error)
{
    sqlite3_stmt *row = NULL;
    sqlite3_int64 size = 0;
    int64_t page_size = 0;
    OD_TRY(read_number(store, "PRAGMA page_size", &page_size, error));
    /* The statement keeps the lock, so that the size is not one from the middle of a commit. */
    OD_TRY(od_sql_run(store, "SELECT 1 FROM head", NULL, 0, &row, error));
    sqlite3_file *file = od_sql_file(store);
    bool cut = row && file->pMethods->xFileSize(file, &size) == SQLITE_OK && page_size && size % page_size;
    sqlite3_reset(row);
    return cut ? od_store_damaged(store, "it is cut short", error) : OGRDELTA_OK;
}

static od_status open_file(od_store *store, bool writable, od_error *error)
{
    int flags = (writable ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY) | SQLITE_OPEN_NOMUTEX;
    if (sqlite3_open_v2(store->path, &store->db, flags, writable ? NULL : od_read_only_vfs()) != SQLITE_OK)
        return store->db ? od_sql_fail(store, error) : od_no_memory(error);
    sqlite3_extended_result_codes(store->db, 1);
    sqlite3_busy_timeout(store->db, BUSY_MILLISECONDS);
    /* The file may come from anywhere, and a store has no use for code. */
    sqlite3_db_config(store->db, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    sqlite3_db_config(store->db, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    sqlite3_db_config(store->db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    OD_TRY(od_sql_exec(store, "PRAGMA cell_size_check = ON", error));
    OD_TRY(check_format(store, error));
    return check_pages(store, error);
}

static od_status find_layer(od_store *store, const char *layer, od_error *error)
{
    od_directory directory;
    OD_TRY(od_directory_read(store, &directory, error));
    store->layer_count = directory.layers.count;
    int number = layer ? -1 : 0;
    /* Comparing names in any spelling is slow, and a dataset opens its store for each layer. */
    for (size_t i = 0; number < 0 && i < directory.layers.count; i++)
        number = strcmp(directory.layers.items[i], layer) == 0 ? (int)i : -1;
    if (number < 0)
        number = od_strings_find_name(&directory.layers, layer);
    if (number >= 0)
        return od_head_read(store, (uint32_t)number, &store->arena, &store->head, error);
    return od_fail(
        error,
        "the store %s belongs to the layer \"%s\", not to \"%s\". Give each policy a store.path of its own",
        store->path, od_strings_joined(&directory.layers, "\" and \"", &store->arena), layer);
}

od_status od_store_open(const char *path, const char *layer, bool writable, od_store **opened,
                        od_error *error)
{
    od_file_info file;
    *opened = NULL;
    if (!od_path_info(path, &file))
        return errno == ENOENT ? od_store_check_absence(path, error)
                               : od_fail(error, "the store %s: %s", path, strerror(errno));
    if (!file.is_file)
        return od_fail(error, "the store %s is not a file. Set store.path to one", path);

    od_status status;
    od_store *store = calloc(1, sizeof *store);
    if (!store)
        return od_no_memory(error);
    store->path = od_arena_text(&store->arena, path);
    OD_GOTO(od_arena_check(&store->arena, error));
    OD_GOTO(open_file(store, writable, error));
    OD_GOTO(find_layer(store, layer, error));
    *opened = store;
    store = NULL;
cleanup:
    od_store_close(store);
    return status;
}

od_status od_store_open_at(const char *path, const od_head *base, od_store **store, od_error *error)
{
    OD_TRY(od_store_open(path, base->layer, false, store, error));
    od_status status = od_head_expect(path, base, *store ? &(*store)->head : &(od_head){0}, error);
    if (status != OGRDELTA_OK) {
        od_store_close(*store);
        *store = NULL;
    }
    return status;
}

void od_store_close(od_store *store)
{
    if (!store)
        return;
    od_sql_finalize(store);
    sqlite3_close(store->db);
    for (size_t i = 0; i < OD_COUNT(store->blocks); i++) {
        od_buffer_free(&store->blocks[i].bytes);
        od_buffer_free(&store->blocks[i].starts);
    }
    od_arena_free(&store->arena);
    free(store);
}

static bool is_writing(const od_store *store)
{
    return sqlite3_txn_state(store->db, NULL) == SQLITE_TXN_WRITE;
}

void od_store_release(od_store *store)
{
    if (!store || !store->held || is_writing(store))
        return;
    od_sql_reset(store);
    od_sql_run(store, "ROLLBACK", NULL, 0, NULL, NULL);
    store->held = false;
}

static bool has_only_grown(const od_store *store, const od_head *found)
{
    return store->looks_back_to && strcmp(found->id, store->head.id) == 0 &&
           found->last_run > store->head.last_run && found->pruned_run <= store->looks_back_to;
}

od_status od_store_hold(od_store *store, od_error *error)
{
    if (store->held && (++store->reads < READS_IN_A_HOLD || is_writing(store)))
        return OGRDELTA_OK;
    od_store_release(store);
    OD_TRY(od_sql_run(store, "BEGIN", NULL, 0, NULL, error));
    store->held = true;
    store->reads = 0;
    od_arena arena = {0};
    od_head found;
    od_status status = od_head_read(store, store->head.number, &arena, &found, error);
    if (status == OGRDELTA_OK && !has_only_grown(store, &found))
        status = od_head_expect(store->path, &store->head, &found, error);
    od_arena_free(&arena);
    if (status != OGRDELTA_OK)
        od_store_release(store);
    return status;
}

od_status od_store_check_file(od_store *store, od_error *error)
{
    sqlite3_stmt *row = NULL;
    OD_TRY(od_store_hold(store, error));
    OD_TRY(od_sql_run(store, "PRAGMA integrity_check(1)", NULL, 0, &row, error));
    const char *verdict = row ? (const char *)sqlite3_column_text(row, 0) : NULL;
    if (!verdict || strcmp(verdict, "ok") != 0)
        return od_store_damaged(store, verdict ? verdict : "SQLite's check failed", error);
    return OGRDELTA_OK;
}

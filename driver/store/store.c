#include "store/store.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/record.h"
#include "store/read_only_vfs.h"
#include "store/sql.h"

enum { BUSY_MILLISECONDS = 60000, READS_IN_A_HOLD = 4096, MOST_BUCKET_BITS = 24 };

/* The head is: id and layer as record values, the secret, then last_run, reset_run, pruned_run, scans,
 * versions, live and bucket_bits as varints, then the state's length and bytes. */
od_status od_head_write(od_store *store, const od_head *head, od_error *error)
{
    od_buffer out = {0};
    od_record_put_text(&out, head->id);
    od_record_put_text(&out, head->layer);
    od_put(&out, head->secret, sizeof head->secret);
    od_put_varint(&out, (uint64_t)head->last_run);
    od_put_varint(&out, (uint64_t)head->reset_run);
    od_put_varint(&out, (uint64_t)head->pruned_run);
    od_put_varint(&out, (uint64_t)head->scans);
    od_put_varint(&out, head->versions);
    od_put_varint(&out, head->live);
    od_put_varint(&out, head->bucket_bits);
    od_put_span(&out, head->state);
    od_status status = od_seal(&out, 1, error);
    if (status == OGRDELTA_OK)
        status = OD_SQL(store, "REPLACE INTO head VALUES (1, ?)", NULL, error, od_blob(od_buffer_span(&out)));
    od_buffer_free(&out);
    return status;
}

od_status od_head_read(od_store *store, od_arena *arena, od_head *head, od_error *error)
{
    sqlite3_stmt *row = NULL;
    od_span content = {0};
    OD_TRY(od_sql_run(store, "SELECT content FROM head WHERE id = 1", NULL, 0, &row, error));
    OD_TRY(od_unseal(store, row ? od_sql_span(row, 0) : content, 1, "its head", &content, error));
    od_reader reader = od_reader_of(content);
    const char *id = od_record_get_text(&reader, arena);
    head->layer = od_record_get_text(&reader, arena);
    const uint8_t *secret = od_get(&reader, sizeof head->secret);
    head->last_run = (int64_t)od_get_varint(&reader);
    head->reset_run = (int64_t)od_get_varint(&reader);
    head->pruned_run = (int64_t)od_get_varint(&reader);
    head->scans = (int64_t)od_get_varint(&reader);
    head->versions = (uint32_t)od_get_varint(&reader);
    head->live = od_get_varint(&reader);
    head->bucket_bits = (unsigned)od_get_varint(&reader);
    head->state = od_arena_span(arena, od_get_span(&reader));
    OD_TRY(od_arena_check(arena, error));
    if (reader.failed || !id || strlen(id) != OD_UUID_TEXT - 1 || !head->layer || !secret ||
        head->bucket_bits > MOST_BUCKET_BITS || head->live > head->versions)
        return od_store_damaged(store, "its head", error);
    memcpy(head->id, id, OD_UUID_TEXT);
    memcpy(head->secret, secret, sizeof head->secret);
    sqlite3_reset(row);
    return OGRDELTA_OK;
}

od_status od_head_expect(const char *path, const od_head *base, const od_head *found, od_error *error)
{
    if (strcmp(base->id, found->id) != 0 ||
        (base->last_run == found->last_run &&
         (base->versions != found->versions || base->live != found->live)))
        return od_fail_as(
            error, OGRDELTA_CONFLICT,
            "another process made, replaced or reset the store %s after this delta was found, so "
            "its base is gone. Run again to get the delta that is pending now",
            path);
    if (base->last_run != found->last_run)
        return od_fail_as(error, OGRDELTA_CONFLICT,
                          "the base of this delta is run %" PRId64 ", but run %" PRId64
                          " has been committed to %s since. Run again to get the delta that is pending now",
                          base->last_run, found->last_run, path);
    return OGRDELTA_OK;
}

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
    int64_t application = 0, format = 0;
    OD_TRY(read_number(store, "PRAGMA application_id", &application, error));
    OD_TRY(read_number(store, "PRAGMA user_version", &format, error));
    if (application != OD_APPLICATION_ID || format < 1)
        return od_fail(
            error,
            "%s is not an ogrdelta store, or is cut short, and was left as it is. Restore it, or set "
            "store.path to another file",
            store->path);
    if (format > OD_STORE_FORMAT)
        return od_fail(error,
                       "the store %s has format %" PRId64
                       ", from a newer release; this one reads up to format "
                       "%d. Upgrade ogrdelta",
                       store->path, format, OD_STORE_FORMAT);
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

static od_status connect(od_store *store, bool writable, od_error *error)
{
    int flags = (writable ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY) | SQLITE_OPEN_NOMUTEX;
    bool nameless = strncmp(store->path, OD_NAMELESS_STORE, strlen(OD_NAMELESS_STORE)) == 0;
    const char *vfs = nameless ? OD_NAMELESS_STORE : writable ? NULL : od_read_only_vfs();
    if (sqlite3_open_v2(store->path, &store->db, flags, vfs) != SQLITE_OK)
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

od_status od_store_open(const char *path, const char *layer, bool writable, od_store **opened,
                        od_error *error)
{
    struct stat file;
    *opened = NULL;
    if (stat(path, &file) != 0)
        return errno == ENOENT ? od_store_check_absence(path, error)
                               : od_fail(error, "the store %s: %s", path, strerror(errno));
    if (!S_ISREG(file.st_mode))
        return od_fail(error, "the store %s is not a file. Set store.path to one", path);

    od_status status;
    od_store *store = calloc(1, sizeof *store);
    if (!store)
        return od_no_memory(error);
    store->path = od_arena_text(&store->arena, path);
    OD_GOTO(od_arena_check(&store->arena, error));
    OD_GOTO(connect(store, writable, error));
    OD_GOTO(od_head_read(store, &store->arena, &store->head, error));
    if (!od_name_equal(store->head.layer, layer))
        OD_GOTO(od_fail(
            error,
            "the store %s belongs to the layer \"%s\", not to \"%s\". Give each policy a store.path of "
            "its own",
            path, store->head.layer, layer));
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
    od_status status = od_head_read(store, &arena, &found, error);
    if (status == OGRDELTA_OK)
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

#include "store/sql.h"

#include "store/read_only_vfs.h"

typedef struct prepared {
    const char *sql;
    sqlite3_stmt *statement;
} prepared;

od_status od_store_damaged(const od_store *store, const char *what, od_error *error)
{
    return od_fail(
        error,
        "the store %s is damaged (%s), and was left as it is. Restore it from a backup, or move it "
        "away to start again with a first run",
        store->path, what);
}

sqlite3_file *od_sql_file(const od_store *store)
{
    sqlite3_file *file = NULL;
    sqlite3_file_control(store->db, "main", SQLITE_FCNTL_FILE_POINTER, (void *)&file);
    return file;
}

static bool is_in_wal_mode(const od_store *store)
{
    enum { READ_VERSION_AT = 19, WAL_VERSION = 2 };
    uint8_t version = 0;
    sqlite3_file *file = od_sql_file(store);
    return file && file->pMethods && file->pMethods->xRead(file, &version, 1, READ_VERSION_AT) == SQLITE_OK &&
           version == WAL_VERSION;
}

od_status od_sql_fail(const od_store *store, od_error *error)
{
    int code = sqlite3_extended_errcode(store->db), cause = sqlite3_system_errno(store->db);
    char message[256];
    sqlite3_snprintf(sizeof message, message, "%s", sqlite3_errmsg(store->db));
    /* It may quote damaged bytes, and Python shows nothing of a message that is not UTF-8. */
    for (char *at = message; *at; at++)
        if ((uint8_t)*at < ' ' || (uint8_t)*at > '~')
            *at = '?';
    if (code == OD_JOURNAL_UNREADABLE)
        return od_fail(error,
                       "a commit to the store %s was cut short, and its journal %s-journal cannot be read",
                       store->path, sqlite3_db_filename(store->db, "main"));
    if (code == OD_JOURNAL_FOREIGN)
        return od_fail(error,
                       "%s-journal belongs to another copy of the store, and both were left as they are. If "
                       "the store was restored from a backup, remove the journal",
                       sqlite3_db_filename(store->db, "main"));
    if (code == SQLITE_CANTOPEN && is_in_wal_mode(store))
        return od_fail(error,
                       "%s is in WAL mode, which a store never is, and was left as it is. If it is a store, "
                       "run \"PRAGMA journal_mode = DELETE\" on it; else set store.path to another file",
                       store->path);
    switch (code & 0xFF) {
    case SQLITE_NOTADB:
        return od_fail(error,
                       "%s is not an ogrdelta store, and was left as it is. Restore it, or set store.path to "
                       "another file",
                       store->path);
    case SQLITE_CORRUPT:
    case SQLITE_ERROR:
        return od_store_damaged(store, message, error);
    case SQLITE_BUSY:
        return od_fail(error, "the store %s is locked by another process. Try again when that has finished",
                       store->path);
    case SQLITE_FULL:
        return od_fail(error, "cannot write the store %s: the disk is full", store->path);
    case SQLITE_READONLY:
        return od_fail(error, "cannot write the store %s: it and its folder must both be writable",
                       store->path);
    case SQLITE_IOERR:
    case SQLITE_CANTOPEN:
        return od_fail(error, "the store %s: %s%s%s", store->path, message, cause ? ": " : "",
                       cause ? strerror(cause) : "");
    default:
        return od_fail(error, "the store %s: %s", store->path, message);
    }
}

od_status od_sql_exec(od_store *store, const char *sql, od_error *error)
{
    return sqlite3_exec(store->db, sql, NULL, NULL, NULL) == SQLITE_OK ? OGRDELTA_OK
                                                                       : od_sql_fail(store, error);
}

/* Removing the journal is the commit. What fails after that must not be reported: the user would throw the
 * output away, and the next delta would lack its rows. If the folder's sync failed, a power cut can at worst
 * bring the same delta back. */
od_status od_sql_commit(od_store *store, od_error *error)
{
    od_sql_reset(store);
    int code = sqlite3_exec(store->db, "COMMIT", NULL, NULL, NULL);
    bool done = code == SQLITE_OK || code == SQLITE_IOERR_DIR_FSYNC || code == SQLITE_IOERR_RDLOCK ||
                code == SQLITE_IOERR_UNLOCK;
    return done ? OGRDELTA_OK : od_sql_fail(store, error);
}

static od_status prepare(od_store *store, const char *sql, sqlite3_stmt **statement, od_error *error)
{
    const prepared *known = OD_ITEMS(&store->statements, prepared);
    for (size_t i = 0; i < OD_ITEM_COUNT(&store->statements, prepared); i++) {
        if (known[i].sql == sql) {
            *statement = known[i].statement;
            sqlite3_reset(*statement);
            return OGRDELTA_OK;
        }
    }
    if (!od_buffer_reserve(&store->statements, sizeof(prepared)))
        return od_no_memory(error);
    if (sqlite3_prepare_v2(store->db, sql, -1, statement, NULL) != SQLITE_OK)
        return od_sql_fail(store, error);
    od_put(&store->statements, &(prepared){sql, *statement}, sizeof(prepared));
    return OGRDELTA_OK;
}

static int bind(sqlite3_stmt *statement, int position, const od_value *value)
{
    if (value->tag == OD_NULL)
        return sqlite3_bind_null(statement, position);
    if (value->tag == OD_INTEGER)
        return sqlite3_bind_int64(statement, position, value->integer);
    const char *bytes = value->bytes.size ? (const char *)value->bytes.data : "";
    if (value->tag == OD_TEXT)
        return sqlite3_bind_text64(statement, position, bytes, value->bytes.size, SQLITE_STATIC, SQLITE_UTF8);
    return sqlite3_bind_blob64(statement, position, bytes, value->bytes.size, SQLITE_STATIC);
}

od_status od_sql_next(od_store *store, sqlite3_stmt **row, od_error *error)
{
    int result = sqlite3_step(*row);
    if (result == SQLITE_ROW)
        return OGRDELTA_OK;
    od_status status = result == SQLITE_DONE ? OGRDELTA_OK : od_sql_fail(store, error);
    sqlite3_reset(*row);
    *row = NULL;
    return status;
}

od_status od_sql_run(od_store *store, const char *sql, const od_value *values, size_t count,
                     sqlite3_stmt **row, od_error *error)
{
    sqlite3_stmt *statement = NULL;
    OD_TRY(prepare(store, sql, &statement, error));
    for (size_t i = 0; i < count; i++)
        if (bind(statement, (int)i + 1, &values[i]) != SQLITE_OK)
            return od_sql_fail(store, error);
    od_status status = od_sql_next(store, &statement, error);
    if (row)
        *row = statement;
    return status;
}

void od_sql_reset(od_store *store)
{
    for (size_t i = 0; i < OD_ITEM_COUNT(&store->statements, prepared); i++)
        sqlite3_reset(OD_ITEMS(&store->statements, prepared)[i].statement);
}

void od_sql_finalize(od_store *store)
{
    for (size_t i = 0; i < OD_ITEM_COUNT(&store->statements, prepared); i++)
        sqlite3_finalize(OD_ITEMS(&store->statements, prepared)[i].statement);
    od_buffer_free(&store->statements);
}

od_span od_sql_span(sqlite3_stmt *row, int column)
{
    const uint8_t *data = sqlite3_column_blob(row, column);
    return (od_span){data, data ? (size_t)sqlite3_column_bytes(row, column) : 0};
}

od_status od_unseal(const od_store *store, od_span sealed, uint64_t row_id, const char *what,
                    od_span *content, od_error *error)
{
    *content = sealed;
    return od_open_seal(content, row_id) ? OGRDELTA_OK : od_store_damaged(store, what, error);
}

od_status od_sql_put(od_store *store, const char *sql, int64_t row_id, od_buffer *content, od_error *error)
{
    od_status status = od_seal(content, (uint64_t)row_id, error);
    if (status == OGRDELTA_OK)
        status = OD_SQL(store, sql, NULL, error, od_integer(row_id), od_blob(od_buffer_span(content)));
    od_buffer_free(content);
    return status;
}

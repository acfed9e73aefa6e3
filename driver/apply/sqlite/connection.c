/* GeoPackage and SpatiaLite: the lock and the transaction. */
#include "apply/sqlite/sqlite.h"

#include <errno.h>
#include <stdlib.h>

#include "base/gdal_errors.h"
#include "os/file.h"
#include "os/lock.h"

/* SQLite's own locks end with the transaction. Ours is on a byte just past those that it uses. */
enum { LOCK_BYTE = 0x40000400, BUSY_MILLISECONDS = 60000 };

od_status od_sqlite_fail(od_sqlite *lite, od_error *error)
{
    int code = sqlite3_extended_errcode(lite->connection), kind = code & 0xFF;
    if (code == SQLITE_CONSTRAINT_UNIQUE || code == SQLITE_CONSTRAINT_PRIMARYKEY)
        lite->base.rejection = OD_REJECTED_CONFLICT;
    else if (kind == SQLITE_CONSTRAINT || kind == SQLITE_MISMATCH || kind == SQLITE_TOOBIG)
        lite->base.rejection = OD_REJECTED_ROW;
    if (sqlite3_get_autocommit(lite->connection)) /* the failure has ended the transaction */
        lite->base.rejection = OD_NOT_REJECTED;
    int cause =
        sqlite3_errcode(lite->connection) == SQLITE_IOERR ? sqlite3_system_errno(lite->connection) : 0;
    return od_fail(error, "%s: %s%s%s", lite->base.label, sqlite3_errmsg(lite->connection), cause ? ": " : "",
                   cause ? strerror(cause) : "");
}

static od_status collect(od_sqlite *lite, sqlite3_stmt *statement, od_answer *answer, od_error *error)
{
    od_buffer cells = {0};
    od_answer found = {.width = (size_t)sqlite3_column_count(statement)};
    int code;
    for (; (code = sqlite3_step(statement)) == SQLITE_ROW; found.rows++) {
        for (size_t i = 0; answer && i < found.width; i++) {
            const char *text =
                od_arena_text(&lite->base.arena, (const char *)sqlite3_column_text(statement, (int)i));
            od_put(&cells, &text, sizeof text);
        }
    }
    found.cells = od_arena_alloc(&lite->base.arena, cells.size + 1, 1);
    bool whole = found.cells && !cells.failed && !lite->base.arena.failed;
    if (whole && cells.size)
        memcpy(found.cells, cells.data, cells.size);
    od_buffer_free(&cells);
    if (answer)
        *answer = found;
    return code != SQLITE_DONE ? od_sqlite_fail(lite, error) : whole ? OGRDELTA_OK : od_no_memory(error);
}

static od_status query(od_database *db, const char *sql, const char *const *values, od_answer *answer,
                       od_error *error)
{
    od_sqlite *lite = od_sqlite_of(db);
    sqlite3_stmt *statement = NULL;
    OD_TRY(od_arena_check(&db->arena, error));
    if (sqlite3_prepare_v2(lite->connection, sql, -1, &statement, NULL) != SQLITE_OK)
        return od_sqlite_fail(lite, error);
    for (char name[] = "$1"; *values; values++, name[1]++)
        sqlite3_bind_text(statement, sqlite3_bind_parameter_index(statement, name), *values, -1,
                          SQLITE_STATIC);
    CPLPushErrorHandler(CPLQuietErrorHandler); /* for GDAL's SQL functions */
    od_status status = collect(lite, statement, answer, error);
    CPLPopErrorHandler();
    sqlite3_finalize(statement);
    return status;
}

static od_status try_lock(od_database *db, bool *locked, od_error *error)
{
    od_sqlite *lite = od_sqlite_of(db);
    *locked = lite->lock < 0 || od_lock_byte(lite->lock, LOCK_BYTE, db->writable);
    if (!*locked && errno != EAGAIN)
        return od_fail(error, "cannot lock %s: %s", db->label, strerror(errno));
    if (!*locked) /* so another apply may be filling it */
        lite->made = false;
    if (*locked && lite->lock >= 0 && od_file_is_removed(lite->lock))
        return od_fail_as(error, OGRDELTA_CONFLICT, "the target %s was removed meanwhile", db->label);
    return OGRDELTA_OK;
}

/* Also a look opens the file for update if it can, as only then is a dead writer's journal played back. */
static od_status open_dataset(od_sqlite *lite, od_error *error)
{
    od_gdal_errors catcher;
    unsigned mode = od_path_is_writable(lite->path) ? GDAL_OF_UPDATE : GDAL_OF_READONLY;
    od_gdal_errors_begin(&catcher, NULL, lite->base.label);
    lite->dataset = GDALOpenEx(lite->path, GDAL_OF_VECTOR | GDAL_OF_VERBOSE_ERROR | mode,
                               (const char *[]){lite->is_geopackage ? "GPKG" : "SQLite", NULL}, NULL, NULL);
    lite->connection = lite->dataset ? GDALGetInternalHandle(lite->dataset, "SQLITE_HANDLE") : NULL;
    od_status status = lite->connection ? OGRDELTA_OK
                                        : od_fail(error, "cannot open the target %s: %s", lite->base.label,
                                                  od_gdal_errors_reason(&catcher, "GDAL gives no reason"));
    od_error ignored; /* a complaint about another layer is not ours */
    od_gdal_errors_end(&catcher, status, &ignored);
    return status;
}

/* GDAL must know of the transaction, or it would start its own; but the one that it starts takes no lock. */
static od_status begin_writing(od_sqlite *lite, od_error *error)
{
    od_database *db = &lite->base;
    od_answer mode;
    OD_TRY(OD_ASK(db, &mode, error, "PRAGMA journal_mode", NULL));
    if (!EQUAL(od_answer_at(&mode, 0, 0), "wal"))
        OD_TRY(od_database_run(db, error, "PRAGMA journal_mode = DELETE"));
    OD_TRY(od_database_run(db, error, "PRAGMA synchronous = EXTRA"));
    OD_TRY(od_database_run(db, error, "PRAGMA cache_size = -64000"));
    OD_TRY(od_database_run(db, error, "PRAGMA foreign_keys = ON"));
    if (GDALDatasetStartTransaction(lite->dataset, FALSE) != OGRERR_NONE)
        return od_sqlite_fail(lite, error);
    OD_TRY(od_database_run(db, error, "COMMIT"));
    OD_TRY(od_database_run(db, error, "BEGIN IMMEDIATE"));
    return od_database_run(db, error, "PRAGMA defer_foreign_keys = ON");
}

static od_status begin(od_database *db, od_error *error)
{
    od_sqlite *lite = od_sqlite_of(db);
    od_answer found;
    if (lite->lock < 0)
        return OGRDELTA_OK;
    db->recodes_geometry = !lite->is_geopackage;
    OD_TRY(open_dataset(lite, error));
    sqlite3_busy_timeout(lite->connection, BUSY_MILLISECONDS);
    OD_TRY(db->writable ? begin_writing(lite, error) : od_database_run(db, error, "BEGIN"));
    OD_TRY(OD_ASK(db, &found, error,
                  "SELECT 1 FROM pragma_table_info($1) WHERE name = 'spatial_index_enabled'",
                  "geometry_columns"));
    if (!lite->is_geopackage && !found.rows)
        return od_fail_as(
            error, OGRDELTA_USAGE,
            "%s is a SQLite file, but neither a GeoPackage nor SpatiaLite, so it cannot be a target",
            db->label);
    /* An apply that got the lock first may have filled the file that this one made. */
    OD_TRY(OD_ASK(db, &found, error, "SELECT 1 FROM sqlite_master WHERE name = $1", OD_LEDGER));
    lite->made &= !found.rows;
    return OGRDELTA_OK;
}

static od_status find_schema(od_target *target, bool qualified, od_error *error)
{
    (void)qualified;
    (void)error;
    target->schema = "main";
    return OGRDELTA_OK;
}

/* The transaction keeps other writers out of the whole file. */
static od_status check_transaction(od_database *db, od_error *error)
{
    if (sqlite3_get_autocommit(od_sqlite_of(db)->connection))
        return od_fail(error, "%s: the transaction has ended early", db->label);
    return OGRDELTA_OK;
}

static od_status expect_many(od_target *target, od_error *error)
{
    return od_sqlite_of(target->db)->is_geopackage ? od_geopackage_suspend_index(target, error) : OGRDELTA_OK;
}

static od_status finish(od_target *target, od_error *error)
{
    bool stale = od_sqlite_of(target->db)->is_geopackage && target->changed;
    return stale ? od_geopackage_update_metadata(target, error) : OGRDELTA_OK;
}

static od_status commit(od_database *db, od_error *error)
{
    od_sqlite *lite = od_sqlite_of(db);
    OD_TRY(check_transaction(db, error));
    od_status status = od_database_run(db, error, "COMMIT");
    /* The folder is synced after the journal has gone, and that is the moment of the commit. */
    int code = sqlite3_extended_errcode(lite->connection);
    db->in_doubt = status != OGRDELTA_OK && (code & 0xFF) == SQLITE_IOERR && code != SQLITE_IOERR_WRITE;
    lite->made &= status != OGRDELTA_OK && !db->in_doubt;
    return status;
}

static void close_database(od_database *db)
{
    od_sqlite *lite = od_sqlite_of(db);
    sqlite3_finalize(lite->prepared);
    CPLPushErrorHandler(CPLQuietErrorHandler);
    if (lite->connection) {
        /* The read plays back a journal that a failed write has left. After it, GDAL must not save what it
         * remembers of a table, as that is out of date. */
        sqlite3_exec(lite->connection, "ROLLBACK", NULL, NULL, NULL);
        sqlite3_busy_timeout(lite->connection, 0);
        sqlite3_exec(lite->connection, "PRAGMA schema_version", NULL, NULL, NULL);
        sqlite3_exec(lite->connection, "PRAGMA query_only = ON", NULL, NULL, NULL);
    }
    if (lite->dataset)
        GDALClose(lite->dataset);
    CPLPopErrorHandler();
    if (lite->made) {
        od_path_remove(od_arena_printf(&db->arena, "%s-journal", lite->path));
        od_path_remove(lite->path);
    }
    od_file_close(lite->lock);
    od_buffer_free(&lite->cell);
}

/* Rows are addressed by it. */
static const char *const RESERVED_NAMES[] = {"_rowid_", "_ROWID_", NULL};

static const od_backend BACKEND = {.try_lock = try_lock,
                                   .begin = begin,
                                   .find_schema = find_schema,
                                   .describe = od_sqlite_describe,
                                   .expect_many = expect_many,
                                   .finish = finish,
                                   .exclude_writers = check_transaction,
                                   .list_foreign_keys = od_sqlite_list_foreign_keys,
                                   .check_constraints = od_sqlite_check_foreign_keys,
                                   .query = query,
                                   .make_log = od_sqlite_make_log,
                                   .add_columns = od_sqlite_add_columns,
                                   .annotate = od_geopackage_annotate,
                                   .widen = od_sqlite_widen,
                                   .add_indexes = od_sqlite_add_indexes,
                                   .read = od_sqlite_read,
                                   .start_rows = od_sqlite_start_rows,
                                   .put_row = od_sqlite_put_row,
                                   .end_rows = od_sqlite_end_rows,
                                   .commit = commit,
                                   .close = close_database,
                                   .rejects_singly = true,
                                   .reserved_names = RESERVED_NAMES};

od_status od_sqlite_open(const char *name, bool writable, od_database **made, od_error *error)
{
    od_sqlite *lite = calloc(1, sizeof *lite);
    if (!lite)
        return od_no_memory(error);
    od_database *db = *made = &lite->base;
    *db = (od_database){.backend = &BACKEND, .writable = writable};
    lite->lock = -1;
    lite->path = od_arena_text(&db->arena, od_database_file(name));
    char *label = (char *)od_arena_text(&db->arena, name);
    OD_TRY(od_arena_check(&db->arena, error));
    od_redact(label);
    db->label = label;
    return od_sqlite_find_file(lite, name, error);
}

/* GeoPackage and SpatiaLite: the lock and the transaction. */
#include "apply/sqlite.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/gdal_errors.h"

/* SQLite's own locks end with the transaction. Ours is on a byte just past those that it uses. */
enum { LOCK_BYTE = 0x40000400, BUSY_MILLISECONDS = 60000 };

od_status od_sqlite_fail(const od_sqlite *lite, od_error *error)
{
    int cause = sqlite3_errcode(lite->db) == SQLITE_IOERR ? sqlite3_system_errno(lite->db) : 0;
    return od_fail(error, "%s: %s%s%s", lite->base.label, sqlite3_errmsg(lite->db), cause ? ": " : "",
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

static od_status query(od_target *target, const char *sql, const char *const *values, od_answer *answer,
                       od_error *error)
{
    od_sqlite *lite = od_sqlite_of(target);
    sqlite3_stmt *statement = NULL;
    OD_TRY(od_arena_check(&target->arena, error));
    if (sqlite3_prepare_v2(lite->db, sql, -1, &statement, NULL) != SQLITE_OK)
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

static od_status try_lock(od_target *target, bool *locked, od_error *error)
{
    od_sqlite *lite = od_sqlite_of(target);
    struct flock range = {.l_type = target->writable ? F_WRLCK : F_RDLCK, .l_start = LOCK_BYTE, .l_len = 1};
    struct stat file;
    *locked = lite->lock < 0 || fcntl(lite->lock, F_OFD_SETLK, &range) == 0;
    if (!*locked && errno != EAGAIN && errno != EACCES)
        return od_fail(error, "cannot lock %s: %s", target->label, strerror(errno));
    if (!*locked) /* so another apply may be filling it */
        lite->made = false;
    if (*locked && lite->lock >= 0 && fstat(lite->lock, &file) == 0 && file.st_nlink == 0)
        return od_fail_as(error, OGRDELTA_CONFLICT, "the target %s was removed meanwhile", target->label);
    return OGRDELTA_OK;
}

/* Also a look opens the file for update if it can, as only then is a dead writer's journal played back. */
static od_status open_dataset(od_sqlite *lite, od_error *error)
{
    od_gdal_errors catcher;
    unsigned mode = access(lite->path, W_OK) == 0 ? GDAL_OF_UPDATE : GDAL_OF_READONLY;
    od_gdal_errors_begin(&catcher, NULL, lite->base.label);
    lite->dataset = GDALOpenEx(lite->path, GDAL_OF_VECTOR | GDAL_OF_VERBOSE_ERROR | mode,
                               (const char *[]){lite->is_geopackage ? "GPKG" : "SQLite", NULL}, NULL, NULL);
    lite->db = lite->dataset ? GDALGetInternalHandle(lite->dataset, "SQLITE_HANDLE") : NULL;
    od_status status = lite->db ? OGRDELTA_OK
                                : od_fail(error, "cannot open the target %s: %s", lite->base.label,
                                          od_gdal_errors_reason(&catcher, "GDAL gives no reason"));
    od_error ignored; /* a complaint about another layer is not ours */
    od_gdal_errors_end(&catcher, status, &ignored);
    return status;
}

/* GDAL must know of the transaction, or it would start its own; but the one that it starts takes no lock. */
static od_status begin_writing(od_sqlite *lite, od_error *error)
{
    od_target *target = &lite->base;
    od_answer mode;
    OD_TRY(OD_ASK(target, &mode, error, "PRAGMA journal_mode", NULL));
    if (!EQUAL(od_answer_at(&mode, 0, 0), "wal"))
        OD_TRY(od_target_run(target, error, "PRAGMA journal_mode = DELETE"));
    OD_TRY(od_target_run(target, error, "PRAGMA synchronous = EXTRA"));
    OD_TRY(od_target_run(target, error, "PRAGMA cache_size = -64000"));
    if (GDALDatasetStartTransaction(lite->dataset, FALSE) != OGRERR_NONE)
        return od_sqlite_fail(lite, error);
    OD_TRY(od_target_run(target, error, "COMMIT"));
    return od_target_run(target, error, "BEGIN IMMEDIATE");
}

static od_status begin(od_target *target, od_error *error)
{
    od_sqlite *lite = od_sqlite_of(target);
    od_answer found;
    if (lite->lock < 0)
        return OGRDELTA_OK;
    OD_TRY(open_dataset(lite, error));
    sqlite3_busy_timeout(lite->db, BUSY_MILLISECONDS);
    OD_TRY(target->writable ? begin_writing(lite, error) : od_target_run(target, error, "BEGIN"));
    OD_TRY(OD_ASK(target, &found, error,
                  "SELECT 1 FROM pragma_table_info($1) WHERE name = 'spatial_index_enabled'",
                  "geometry_columns"));
    if (!lite->is_geopackage && !found.rows)
        return od_fail_as(
            error, OGRDELTA_USAGE,
            "%s is a SQLite file, but neither a GeoPackage nor SpatiaLite, so it cannot be a target",
            target->label);
    OD_TRY(od_sqlite_describe(target, error));
    bool filled = false; /* by an apply that got the lock first */
    OD_TRY(od_sqlite_has_table(target, OD_LEDGER, &filled, error));
    lite->made &= !filled;
    return OGRDELTA_OK;
}

static od_status claim(od_target *target, od_error *error)
{
    if (sqlite3_get_autocommit(od_sqlite_of(target)->db))
        return od_fail(error, "%s: the transaction has ended early", target->label);
    return OGRDELTA_OK;
}

static od_status commit(od_target *target, od_error *error)
{
    od_sqlite *lite = od_sqlite_of(target);
    if (lite->is_geopackage && lite->changed)
        OD_TRY(od_geopackage_settle(lite, error));
    OD_TRY(claim(target, error));
    od_status status = od_target_run(target, error, "COMMIT");
    /* The folder is synced after the journal has gone, and that is the moment of the commit. */
    int code = sqlite3_extended_errcode(lite->db);
    target->in_doubt = status != OGRDELTA_OK && (code & 0xFF) == SQLITE_IOERR && code != SQLITE_IOERR_WRITE;
    lite->made &= status != OGRDELTA_OK && !target->in_doubt;
    return status;
}

static void close_target(od_target *target)
{
    od_sqlite *lite = od_sqlite_of(target);
    sqlite3_finalize(lite->prepared);
    CPLPushErrorHandler(CPLQuietErrorHandler);
    if (lite->db) {
        /* The read plays back a journal that a failed write has left. After it, GDAL must not save what it
         * remembers of a table, as that is out of date. */
        sqlite3_exec(lite->db, "ROLLBACK", NULL, NULL, NULL);
        sqlite3_busy_timeout(lite->db, 0);
        sqlite3_exec(lite->db, "PRAGMA schema_version", NULL, NULL, NULL);
        sqlite3_exec(lite->db, "PRAGMA query_only = ON", NULL, NULL, NULL);
    }
    if (lite->dataset)
        GDALClose(lite->dataset);
    CPLPopErrorHandler();
    if (lite->made) {
        unlink(od_arena_printf(&target->arena, "%s-journal", lite->path));
        unlink(lite->path);
    }
    if (lite->lock >= 0)
        close(lite->lock);
    od_buffer_free(&lite->cell);
}

static const od_backend BACKEND = {.try_lock = try_lock,
                                   .begin = begin,
                                   .claim = claim,
                                   .query = query,
                                   .has_table = od_sqlite_has_table,
                                   .make_log = od_sqlite_make_log,
                                   .add_columns = od_sqlite_add_columns,
                                   .add_indexes = od_sqlite_add_indexes,
                                   .read = od_sqlite_read,
                                   .start_rows = od_sqlite_start_rows,
                                   .put_row = od_sqlite_put_row,
                                   .end_rows = od_sqlite_end_rows,
                                   .commit = commit,
                                   .close = close_target};

od_status od_sqlite_open(const od_target_request *request, od_target **made, od_error *error)
{
    od_sqlite *lite = calloc(1, sizeof *lite);
    if (!lite)
        return od_no_memory(error);
    od_target *target = *made = &lite->base;
    *target = (od_target){.backend = &BACKEND, .writable = request->writable, .prefix = "main."};
    lite->lock = -1;
    lite->path = od_arena_text(&target->arena, od_target_file(request->name));
    target->table = od_arena_text(&target->arena, request->table);
    char *label = (char *)od_arena_text(&target->arena, request->name);
    OD_TRY(od_arena_check(&target->arena, error));
    od_redact(label);
    target->label = label;
    return od_sqlite_find_file(lite, request->name, error);
}

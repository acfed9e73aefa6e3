#include "source/locate/sqlite_file.h"

#include <cpl_conv.h>
#include <cpl_string.h>
#include <cpl_vsi.h>
#include <stdlib.h>

#include "base/ascii.h"
#include "os/file.h"
#include "os/real_path.h"
#include "source/locate/file_bytes.h"

enum { HEADER_SIZE = 72, READ_VERSION_AT = 19, APPLICATION_AT = 68, WAL_VERSION = 2, BUSY_MILLIS = 5000 };

static bool read_header(const char *path, char header[HEADER_SIZE])
{
    return !STARTS_WITH(path, "/vsi") && od_file_read(path, 0, header, HEADER_SIZE) == HEADER_SIZE &&
           memcmp(header, "SQLite format 3", 16) == 0;
}

bool od_is_sqlite_file(const char *path)
{
    return read_header(path, (char[HEADER_SIZE]){0});
}

/* -1 if there is no such file. */
static int64_t size_beside(const char *path, const char *suffix)
{
    od_file_info info;
    return od_path_info(CPLSPrintf("%s%s", path, suffix), &info) ? (int64_t)info.size : -1;
}

bool od_sqlite_file_is_live(const char *path)
{
    char *real = od_is_sqlite_file(path) ? od_real_path(path) : NULL;
    bool is_live = real && size_beside(real, "-wal") >= 0 && size_beside(real, "-shm") >= 0;
    free(real);
    return is_live;
}

static void put_uri(od_buffer *out, const char *path, bool immutable)
{
    od_put_text(out, *path == '/' ? "file://" : "file:");
    for (; *path; path++)
        if (strchr("%?#", *path))
            od_buffer_printf(out, "%%%02X", (unsigned)*path);
        else
            od_put(out, path, 1);
    od_put_text(out, immutable ? "?immutable=1" : "");
}

sqlite3 *od_sqlite_connect(const char *path, bool immutable)
{
    od_buffer uri = {0};
    sqlite3 *connection = NULL;
    put_uri(&uri, path, immutable);
    if (uri.failed || sqlite3_open_v2(od_buffer_text(&uri), &connection,
                                      SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_URI, NULL)) {
        sqlite3_close(connection);
        connection = NULL;
    } else {
        sqlite3_busy_timeout(connection, BUSY_MILLIS);
    }
    od_buffer_free(&uri);
    return connection;
}

od_status od_sqlite_file_copy(const char *path, const char *copy, od_error *error)
{
    char header[HEADER_SIZE], *real = od_real_path(path);
    bool logless = real && read_header(real, header) && header[READ_VERSION_AT] == WAL_VERSION &&
                   size_beside(real, "-wal") < 0;
    sqlite3 *from = od_sqlite_connect(path, logless), *to = NULL;
    int result = from ? sqlite3_open(copy, &to) : SQLITE_CANTOPEN;
    if (result == SQLITE_OK)
        result = sqlite3_exec(to, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF", NULL, NULL, NULL);
    if (result == SQLITE_OK) {
        sqlite3_backup *backup = sqlite3_backup_init(to, "main", from, "main");
        result = backup ? sqlite3_backup_step(backup, -1) : sqlite3_errcode(to);
        sqlite3_backup_finish(backup);
    }
    sqlite3_close(to);
    sqlite3_close(from);
    free(real);
    if (result != SQLITE_DONE)
        return od_fail(
            error,
            "%s is open in this program or another, so it is read from a copy in %s, which cannot be made: "
            "%s. Close it, or set CPL_TMPDIR",
            path, od_temporary_folder(), sqlite3_errstr(result));
    return OGRDELTA_OK;
}

/* A log without its index can only be read by making one beside it, so that is done elsewhere. */
static od_status copy_away(const od_part *part, const char *path, od_sqlite_file *file, od_error *error)
{
    const char *temporary = od_temporary_folder();
    char *folder = od_scratch_path("");
    if (!folder || VSIMkdir(folder, 0700) != 0) {
        free(folder);
        return od_fail(error, "%s has a -wal file, and %s has no room for a copy to read; set CPL_TMPDIR",
                       part->label, temporary);
    }
    file->folder = folder;
    file->name = CPLStrdup(CPLSPrintf("%s/%s", folder, CPLGetFilename(part->name)));
    char *log = CPLStrdup(CPLSPrintf("%s-wal", path)),
         *log_copy = CPLStrdup(CPLSPrintf("%s-wal", file->name));
    bool copied = CPLCopyFile(file->name, path) == 0 && CPLCopyFile(log_copy, log) == 0;
    CPLFree(log);
    CPLFree(log_copy);
    if (!copied)
        return od_fail(error, "%s has a -wal file, and cannot be copied to %s to be read; set CPL_TMPDIR",
                       part->label, temporary);
    return OGRDELTA_OK;
}

static od_status leave_log_alone(const od_part *part, const char *path, const char *header,
                                 od_sqlite_file *file, od_error *error)
{
    int64_t log_size = size_beside(path, "-wal");
    if (log_size >= 0 && size_beside(path, "-shm") >= 0) {
        file->companion = od_sqlite_connect(path, false);
        if (file->companion)
            sqlite3_exec(file->companion, "PRAGMA schema_version", NULL, NULL, NULL);
        return OGRDELTA_OK;
    }
    if (log_size >= 0)
        return copy_away(part, path, file, error);
    file->path = part->name;
    file->immutable = true;
    /* Only the GeoPackage driver has an open option for it. */
    if (memcmp(header + APPLICATION_AT, "GP", 2) != 0 &&
        !od_find_any_case(CPLGetFilename(part->name), ".gpkg")) {
        od_buffer uri = {0};
        od_put_text(&uri, "SQLITE:");
        put_uri(&uri, path, true);
        file->name = CPLStrdup(od_buffer_text(&uri));
        od_buffer_free(&uri);
    }
    return OGRDELTA_OK;
}

od_status od_sqlite_file_open(const od_part *part, od_sqlite_file *file, od_error *error)
{
    *file = (od_sqlite_file){0};
    char header[HEADER_SIZE];
    /* SQLite keeps the log beside the file that a link leads to. */
    char *path = read_header(part->name, header) ? od_real_path(part->name) : NULL;
    od_status status = OGRDELTA_OK;
    if (path && (header[READ_VERSION_AT] == WAL_VERSION || size_beside(path, "-wal") > 0))
        status = leave_log_alone(part, path, header, file, error);
    else if (path)
        file->path = part->name;
    free(path);
    return status;
}

void od_sqlite_file_close(od_sqlite_file *file)
{
    sqlite3_close(file->companion);
    if (file->folder)
        VSIRmdirRecursive(file->folder);
    free(file->folder);
    CPLFree(file->name);
    *file = (od_sqlite_file){0};
}

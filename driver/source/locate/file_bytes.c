#include "source/locate/file_bytes.h"
#include "base/min_max.h"

#include <cpl_vsi.h>
#include <sqlite3.h>
#include <stdbool.h>
#include <stdlib.h>

uint64_t od_file_size(const char *path)
{
    VSIStatBufL info;
    return VSIStatL(path, &info) == 0 && !VSI_ISDIR(info.st_mode) ? (uint64_t)info.st_size : 0;
}

/* SQLite's file layer puts off the close for as long as the process holds a lock on the file. */
static size_t read_through_sqlite(const char *path, uint64_t offset, void *bytes, size_t size)
{
    sqlite3_vfs *system = sqlite3_vfs_find(NULL);
    sqlite3_file *file = system ? calloc(1, (size_t)system->szOsFile) : NULL;
    char *full = file ? calloc(1, (size_t)system->mxPathname + 1) : NULL;
    /* The low byte of a result is 0 also when a link was followed. */
    bool named = full && (system->xFullPathname(system, path, system->mxPathname, full) & 0xFF) == SQLITE_OK;
    char *name = named ? (char *)sqlite3_create_filename(full, "", "", 0, NULL) : NULL;
    bool done =
        name &&
        system->xOpen(system, name, file, SQLITE_OPEN_MAIN_DB | SQLITE_OPEN_READONLY, NULL) == SQLITE_OK &&
        file->pMethods->xRead(file, bytes, (int)size, (sqlite3_int64)offset) == SQLITE_OK;
    if (file && file->pMethods)
        file->pMethods->xClose(file);
    sqlite3_free_filename(name);
    free(full);
    free(file);
    return done ? size : 0;
}

size_t od_file_read(const char *path, uint64_t offset, void *bytes, size_t size)
{
    enum { LONGEST_SQLITE_PATH = 500 };
    if (!STARTS_WITH(path, "/vsi")) {
        uint64_t total = od_file_size(path);
        if (offset >= total)
            return 0;
        if (strlen(path) < LONGEST_SQLITE_PATH)
            return read_through_sqlite(path, offset, bytes, OD_MIN(size, total - offset));
    }
    VSILFILE *file = VSIFOpenL(path, "rb");
    size = file && VSIFSeekL(file, offset, SEEK_SET) == 0 ? VSIFReadL(bytes, 1, size, file) : 0;
    if (file)
        (void)VSIFCloseL(file);
    return size;
}

size_t od_file_read_tail(const char *path, void *bytes, size_t size)
{
    uint64_t total = od_file_size(path);
    return od_file_read(path, total - OD_MIN(size, total), bytes, size);
}

/* SQLite opens files by name, so a nameless store needs a file system of its own. One writer and then only
 * readers use it, and nothing outlives the process, so it neither locks nor syncs. */
#include "survey/nameless.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/file.h"
#include "os/thread.h"
#include "store/store.h"

typedef struct open_file {
    sqlite3_file base;
    int descriptor;
} open_file;

static int descriptor_of(sqlite3_file *file)
{
    return ((open_file *)file)->descriptor;
}

static int file_close(sqlite3_file *file)
{
    close(descriptor_of(file));
    return SQLITE_OK;
}

static int file_size(sqlite3_file *file, sqlite3_int64 *size)
{
    struct stat status;
    if (fstat(descriptor_of(file), &status) != 0)
        return SQLITE_IOERR_FSTAT;
    *size = status.st_size;
    return SQLITE_OK;
}

static int file_read(sqlite3_file *file, void *bytes, int size, sqlite3_int64 offset)
{
    for (int done = 0; done < size;) {
        ssize_t got = pread(descriptor_of(file), (char *)bytes + done, (size_t)(size - done), offset + done);
        if (got < 0 && errno != EINTR)
            return SQLITE_IOERR_READ;
        if (got == 0) {
            memset((char *)bytes + done, 0, (size_t)(size - done));
            return SQLITE_IOERR_SHORT_READ;
        }
        done += got > 0 ? (int)got : 0;
    }
    return SQLITE_OK;
}

static int file_write(sqlite3_file *file, const void *bytes, int size, sqlite3_int64 offset)
{
    if (od_write_at(descriptor_of(file), bytes, (size_t)size, (uint64_t)offset))
        return SQLITE_OK;
    return errno == ENOSPC ? SQLITE_FULL : SQLITE_IOERR_WRITE;
}

static int file_truncate(sqlite3_file *file, sqlite3_int64 size)
{
    return ftruncate(descriptor_of(file), size) == 0 ? SQLITE_OK : SQLITE_IOERR_TRUNCATE;
}

static int file_grant(sqlite3_file *file, int request)
{
    (void)file, (void)request;
    return SQLITE_OK;
}

static int file_is_reserved(sqlite3_file *file, int *reserved)
{
    (void)file;
    *reserved = 0;
    return SQLITE_OK;
}

static int file_control(sqlite3_file *file, int request, void *argument)
{
    (void)file, (void)request, (void)argument;
    return SQLITE_NOTFOUND;
}

static int file_has_nothing_special(sqlite3_file *file)
{
    (void)file;
    return 0;
}

static int system_open(sqlite3_vfs *system, const char *name, sqlite3_file *file, int flags, int *granted)
{
    static const sqlite3_io_methods methods = {.iVersion = 1,
                                               .xClose = file_close,
                                               .xRead = file_read,
                                               .xWrite = file_write,
                                               .xTruncate = file_truncate,
                                               .xSync = file_grant,
                                               .xFileSize = file_size,
                                               .xLock = file_grant,
                                               .xUnlock = file_grant,
                                               .xCheckReservedLock = file_is_reserved,
                                               .xFileControl = file_control,
                                               .xSectorSize = file_has_nothing_special,
                                               .xDeviceCharacteristics = file_has_nothing_special};
    int descriptor = name && flags & SQLITE_OPEN_MAIN_DB
                         ? fcntl((int)strtol(name + strlen(system->zName), NULL, 10), F_DUPFD_CLOEXEC, 0)
                         : od_temporary_file(od_temporary_folder());
    *(open_file *)file = (open_file){{descriptor < 0 ? NULL : &methods}, descriptor};
    if (granted)
        *granted = flags;
    return descriptor < 0 ? SQLITE_CANTOPEN : SQLITE_OK;
}

static int system_delete(sqlite3_vfs *system, const char *name, int sync)
{
    (void)system, (void)name, (void)sync;
    return SQLITE_OK;
}

static int system_access(sqlite3_vfs *system, const char *name, int flags, int *found)
{
    (void)system, (void)name, (void)flags;
    *found = 0;
    return SQLITE_OK;
}

static int system_full_name(sqlite3_vfs *system, const char *name, int size, char *full)
{
    (void)system;
    sqlite3_snprintf(size, full, "%s", name);
    return SQLITE_OK;
}

static void register_system(void)
{
    static sqlite3_vfs system;
    const sqlite3_vfs *usual = sqlite3_vfs_find(NULL);
    if (!usual)
        return;
    system = *usual;
    system.szOsFile = sizeof(open_file);
    system.zName = OD_NAMELESS_STORE;
    system.xOpen = system_open;
    system.xDelete = system_delete;
    system.xAccess = system_access;
    system.xFullPathname = system_full_name;
    sqlite3_vfs_register(&system, 0);
}

od_status od_nameless_open(od_nameless *store, const char *layer, od_error *error)
{
    static od_once_flag once = OD_ONCE_INIT;
    od_head head;
    od_once(&once, register_system);
    store->file = od_temporary_file(od_temporary_folder());
    if (store->file < 0)
        return od_fail(error, "cannot make a temporary file in %s: %s. Set TMPDIR to another folder",
                       od_temporary_folder(), strerror(errno));
    (void)snprintf(store->path, sizeof store->path, "%s%d", OD_NAMELESS_STORE, store->file);
    if (access(store->path, F_OK) != 0)
        return od_fail(error, "cannot reach a temporary store as %s: %s. Mount /proc", store->path,
                       strerror(errno));
    OD_TRY(od_head_new(layer, &head, error));
    return od_store_create_in(store->file, &head, error);
}

void od_nameless_close(od_nameless *store)
{
    if (store->file >= 0)
        close(store->file);
    store->file = -1;
}

#include "store/read_only_vfs.h"

#include <stdatomic.h>

#include "os/file.h"
#include "os/thread.h"
#include "store/journal.h"

/* In the first page of an SQLite file. */
enum { CHANGES_AT = 24, PAGE_COUNT_AT = 28, HEADER_SIZE = 32 };

enum { MOST_MILLISECONDS_OF_WAY = 2000 };

/* It lies behind the system's file, whose methods are replaced by `own`. */
typedef struct reading {
    const sqlite3_io_methods *system;
    sqlite3_io_methods own;
    const char *journal_path;
    od_journal journal;
    bool locked;
} reading;

static sqlite3_vfs *system_vfs;
static atomic_int locked_files;

static reading *reading_of(sqlite3_file *file)
{
    return (reading *)(void *)((char *)file + system_vfs->szOsFile);
}

/* SQLite never reads across the end of a page. */
static int read_old(sqlite3_file *file, void *bytes, int size, sqlite3_int64 offset)
{
    const od_journal *journal = &reading_of(file)->journal;
    uint64_t saved = journal->hot ? od_journal_find(journal, (uint32_t)(offset / journal->page_size) + 1) : 0;
    if (!saved)
        return reading_of(file)->system->xRead(file, bytes, size, offset);
    return od_read_at(journal->file, bytes, (size_t)size, saved + (uint64_t)offset % journal->page_size)
               ? SQLITE_OK
               : SQLITE_IOERR_READ;
}

static int old_size(sqlite3_file *file, sqlite3_int64 *size)
{
    const od_journal *journal = &reading_of(file)->journal;
    int result = reading_of(file)->system->xFileSize(file, size);
    if (journal->hot && *size > (sqlite3_int64)journal->page_count * journal->page_size)
        *size = (sqlite3_int64)journal->page_count * journal->page_size;
    return result;
}

/* A store that was restored from a backup while a journal lay beside it would get pages of another age. */
static bool journal_fits(sqlite3_file *file)
{
    const reading *self = reading_of(file);
    uint8_t old[HEADER_SIZE], now[HEADER_SIZE];
    return read_old(file, old, sizeof old, 0) == SQLITE_OK &&
           self->system->xRead(file, now, sizeof now, 0) == SQLITE_OK &&
           od_load_big_u32(old + PAGE_COUNT_AT) == self->journal.page_count &&
           od_load_big_u32(now + CHANGES_AT) - od_load_big_u32(old + CHANGES_AT) <= 1;
}

static bool writer_is_alive(sqlite3_file *file)
{
    int reserved = 0;
    return file->pMethods->xCheckReservedLock(file, &reserved) == SQLITE_OK && reserved;
}

static int unlock(sqlite3_file *file, int level)
{
    reading *self = reading_of(file);
    int result = self->system->xUnlock(file, level);
    if (self->locked && level == SQLITE_LOCK_NONE) {
        self->locked = false;
        atomic_fetch_sub(&locked_files, 1);
    }
    return result;
}

/* While the shared lock is held nobody can change the store, nor play its journal back. */
static int lock(sqlite3_file *file, int level)
{
    reading *self = reading_of(file);
    if (level != SQLITE_LOCK_SHARED || self->locked)
        return level == SQLITE_LOCK_SHARED ? SQLITE_OK : SQLITE_READONLY;
    for (int i = 0; i < MOST_MILLISECONDS_OF_WAY && atomic_load(&locked_files) && writer_is_alive(file); i++)
        sqlite3_sleep(1);
    int result = self->system->xLock(file, level);
    if (result != SQLITE_OK)
        return result;
    self->locked = true;
    atomic_fetch_add(&locked_files, 1);
    if (writer_is_alive(file))
        od_journal_close(&self->journal);
    else if (!od_journal_refresh(&self->journal, self->journal_path))
        result = OD_JOURNAL_UNREADABLE;
    else if (self->journal.hot && !journal_fits(file))
        result = OD_JOURNAL_FOREIGN;
    if (result != SQLITE_OK)
        unlock(file, SQLITE_LOCK_NONE);
    return result;
}

static int close_file(sqlite3_file *file)
{
    unlock(file, SQLITE_LOCK_NONE);
    od_journal_close(&reading_of(file)->journal);
    return reading_of(file)->system->xClose(file);
}

static int open_file(sqlite3_vfs *vfs, const char *path, sqlite3_file *file, int flags, int *granted)
{
    (void)vfs;
    int result = system_vfs->xOpen(system_vfs, path, file, flags, granted);
    if (result != SQLITE_OK || !(flags & SQLITE_OPEN_MAIN_DB))
        return result;
    reading *self = reading_of(file);
    *self = (reading){file->pMethods, *file->pMethods, .journal_path = sqlite3_filename_journal(path)};
    self->own.iVersion = 1; /* no write-ahead log, and no mapping past read_old */
    self->own.xClose = close_file;
    self->own.xRead = read_old;
    self->own.xFileSize = old_size;
    self->own.xLock = lock;
    self->own.xUnlock = unlock;
    file->pMethods = &self->own;
    return SQLITE_OK;
}

/* SQLite asks only about the journal and the write-ahead log. */
static int find_nothing(sqlite3_vfs *vfs, const char *path, int flags, int *found)
{
    (void)vfs, (void)path, (void)flags;
    *found = 0;
    return SQLITE_OK;
}

static const char NAME[] = "ogrdelta-read-only";

static void register_vfs(void)
{
    static sqlite3_vfs vfs;
    system_vfs = sqlite3_vfs_find("unix");
    if (!system_vfs)
        return;
    vfs = *system_vfs;
    vfs.zName = NAME;
    vfs.szOsFile += (int)sizeof(reading);
    vfs.xOpen = open_file;
    vfs.xAccess = find_nothing;
    sqlite3_vfs_register(&vfs, 0);
}

const char *od_read_only_vfs(void)
{
    static od_once_flag once = OD_ONCE_INIT;
    od_once(&once, register_vfs);
    return NAME;
}

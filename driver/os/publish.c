/* Giving a file its name only once it is whole and synced, and never in place of another. */
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "os/file.h"

bool od_publish_draft(int file, const char *draft, const char *path)
{
    int cause = fsync(file) != 0 ? errno : 0;
    if (close(file) != 0 && !cause)
        cause = errno;
    if (!cause && link(draft, path) != 0 &&
        (errno == EEXIST || renameat2(AT_FDCWD, draft, AT_FDCWD, path, RENAME_NOREPLACE) != 0))
        cause = errno;
    unlink(draft);
    errno = cause;
    return !cause;
}

static bool fill(int file, const void *bytes, size_t size)
{
    return file >= 0 && od_write_at(file, bytes, size, 0) && fsync(file) == 0;
}

static bool publish_unnamed(const char *path, const void *bytes, size_t size)
{
    char name[PATH_MAX];
    (void)snprintf(name, sizeof name, "%s", path);
    int file = open(dirname(name), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    (void)snprintf(name, sizeof name, "/proc/self/fd/%d", file);
    bool done = fill(file, bytes, size) &&
                (linkat(AT_FDCWD, name, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0 || errno == EEXIST);
    od_file_close(file);
    return done;
}

/* Whoever holds the lock on the draft may write it and rename it. The draft has one name, so what a killed
 * process left is used up by the next. */
static int lock_draft(const char *draft)
{
    for (;;) {
        od_file_info opened, named;
        int file = open(draft, O_CREAT | O_WRONLY | O_NOFOLLOW | O_CLOEXEC, 0666);
        if (file < 0)
            return -1;
        bool locked = flock(file, LOCK_EX) == 0;
        if (locked && od_file_get_info(file, &opened) && od_path_info(draft, &named) &&
            opened.inode == named.inode)
            return file;
        od_file_close(file);
        if (!locked && errno != EINTR)
            return -1;
    }
}

bool od_publish_bytes(const char *path, const void *bytes, size_t size)
{
    if (publish_unnamed(path, bytes, size))
        return true;
    /* Some file systems, such as network drives, have neither files without a name nor links. */
    char draft[PATH_MAX + sizeof "-draft"];
    (void)snprintf(draft, sizeof draft, "%s-draft", path);
    int file = lock_draft(draft);
    if (file < 0)
        return false;
    bool beaten = od_path_exists(path);
    bool renamed = !beaten && ftruncate(file, 0) == 0 && fill(file, bytes, size) && rename(draft, path) == 0;
    int cause = errno;
    if (!renamed)
        unlink(draft);
    close(file);
    errno = cause;
    return beaten || renamed;
}

#include "os/replace.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/file.h"

bool od_replace_file(const char *path, const void *bytes, size_t size)
{
    char real[PATH_MAX], draft[PATH_MAX + sizeof ".XXXXXX"];
    struct stat old;
    mode_t mask = umask(0);
    umask(mask);
    path = realpath(path, real) ? real : path;
    (void)snprintf(draft, sizeof draft, "%s.XXXXXX", path);
    int file = mkstemp(draft);
    if (file < 0)
        return false;
    /* Some network drives have no modes. */
    (void)fchmod(file, stat(path, &old) == 0 ? old.st_mode & 0777 : 0666 & ~mask);
    int cause = od_write_at(file, bytes, size, 0) && fsync(file) == 0 ? 0 : errno;
    if ((close(file) != 0 && !cause) || (!cause && rename(draft, path) != 0))
        cause = errno;
    if (cause)
        unlink(draft);
    errno = cause;
    return !cause;
}

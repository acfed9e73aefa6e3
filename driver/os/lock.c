#include "os/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

int od_open_to_lock(const char *path, bool exclusive)
{
    return open(path, (exclusive ? O_RDWR : O_RDONLY) | O_CLOEXEC);
}

bool od_lock_byte(int file, int64_t offset, bool exclusive)
{
    struct flock range = {.l_type = exclusive ? F_WRLCK : F_RDLCK, .l_start = offset, .l_len = 1};
    if (fcntl(file, F_OFD_SETLK, &range) == 0)
        return true;
    if (errno == EACCES)
        errno = EAGAIN;
    return false;
}

bool od_file_is_removed(int file)
{
    struct stat status;
    return fstat(file, &status) == 0 && status.st_nlink == 0;
}

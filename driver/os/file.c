#include "os/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int64_t nanoseconds(struct timespec time)
{
    return (int64_t)((uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec);
}

static bool describe(const struct stat *found, od_file_info *info)
{
    *info = (od_file_info){
        S_ISREG(found->st_mode), S_ISDIR(found->st_mode),     (uint64_t)found->st_size,   found->st_dev,
        found->st_ino,           nanoseconds(found->st_mtim), nanoseconds(found->st_ctim)};
    return true;
}

bool od_path_info(const char *path, od_file_info *info)
{
    struct stat found;
    return stat(path, &found) == 0 && describe(&found, info);
}

bool od_file_get_info(int file, od_file_info *info)
{
    struct stat found;
    return fstat(file, &found) == 0 && describe(&found, info);
}

bool od_path_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

bool od_path_is_writable(const char *path)
{
    return access(path, W_OK) == 0;
}

bool od_paths_are_same(const char *a, const char *b)
{
    od_file_info one, other;
    return od_path_info(a, &one) && od_path_info(b, &other) && one.device == other.device &&
           one.inode == other.inode;
}

bool od_link_target(const char *path, char *target, size_t size)
{
    ssize_t length = readlink(path, target, size - 1);
    target[length > 0 ? length : 0] = '\0';
    return length > 0;
}

bool od_path_remove(const char *path)
{
    return unlink(path) == 0 || (errno == EISDIR && rmdir(path) == 0);
}

bool od_folder_each(const char *path, void (*visit)(const char *name, void *context), void *context)
{
    DIR *folder = opendir(path);
    if (!folder)
        return false;
    errno = 0;
    for (const struct dirent *entry; (entry = readdir(folder)) != NULL; errno = 0)
        visit(entry->d_name, context);
    int cause = errno;
    closedir(folder);
    errno = cause;
    return !cause;
}

bool od_sync_folder_of(const char *path)
{
    char *copy = strdup(path);
    int folder = copy ? open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    /* Some file systems cannot sync a folder, and have no need to. */
    bool done = folder >= 0 && (fsync(folder) == 0 || errno == EINVAL);
    od_file_close(folder);
    free(copy);
    return done;
}

int od_file_open(const char *path)
{
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

int od_file_create(const char *path)
{
    return open(path, O_CREAT | O_TRUNC | O_WRONLY | O_CLOEXEC, 0666);
}

void od_file_close(int file)
{
    int cause = errno;
    if (file >= 0)
        close(file);
    errno = cause;
}

bool od_write_at(int file, const void *bytes, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t put = pwrite(file, (const char *)bytes + done, size - done, (off_t)(offset + done));
        if (put < 0 && errno != EINTR)
            return false;
        done += put > 0 ? (size_t)put : 0;
    }
    return true;
}

bool od_read_at(int file, void *bytes, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(file, (char *)bytes + done, size - done, (off_t)(offset + done));
        if (got == 0)
            errno = EIO;
        if (got <= 0 && errno != EINTR)
            return false;
        done += got > 0 ? (size_t)got : 0;
    }
    return true;
}

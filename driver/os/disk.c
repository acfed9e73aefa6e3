#include "os/disk.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "os/file.h"

/* The files in `folder` whose names start with `stem`. */
typedef struct dataset {
    char folder[PATH_MAX], stem[NAME_MAX + 1];
    uint64_t size, limit;
    int cause;
} dataset;

static bool find_dataset(const char *path, dataset *found)
{
    struct rlimit limit;
    od_file_info file;
    *found = (dataset){.limit = getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY};
    if (!od_path_info(path, &file) || !realpath(path, found->folder))
        return false;
    if (!file.is_folder) {
        char *name = strrchr(found->folder, '/') + 1;
        (void)snprintf(found->stem, sizeof found->stem, "%.*s", (int)strcspn(name + 1, ".") + 1, name);
        *name = '\0';
        found->size = file.size;
    }
    return true;
}

bool od_means_no_room(int cause)
{
    return cause == ENOSPC || cause == EDQUOT || cause == EFBIG;
}

/* Only a write shows a quota, or whether this user may have the disk's reserve. */
int od_check_room(const char *path, bool for_a_copy)
{
    static const uint8_t probe[64 << 10];
    struct statvfs disk;
    dataset found;
    if (!find_dataset(path, &found))
        return 0;
    if (for_a_copy && statvfs(found.folder, &disk) == 0 && disk.f_blocks &&
        (uint64_t)disk.f_bavail * disk.f_frsize < found.size + sizeof probe)
        return ENOSPC;
    int file = od_temporary_file(found.folder);
    size_t size = found.limit < sizeof probe ? found.limit : sizeof probe;
    int cause = file >= 0 && od_write_at(file, probe, size, 0) ? 0 : errno;
    od_file_close(file);
    return cause == ENOSPC || cause == EDQUOT ? cause : 0;
}

static void sync_entry(const char *name, void *context)
{
    dataset *found = context;
    char path[PATH_MAX + NAME_MAX + 2];
    od_file_info info;
    if (found->cause || (strcmp(name, ".") != 0 && strncmp(name, found->stem, strlen(found->stem)) != 0))
        return;
    (void)snprintf(path, sizeof path, "%s/%s", found->folder, name);
    int file = od_file_open(path);
    if (file < 0)
        return;
    if (fsync(file) != 0 && errno != EINVAL && errno != EROFS && errno != ENOTSUP)
        found->cause = errno;
    if (od_file_get_info(file, &info) && info.is_file && info.size == found->limit)
        found->cause = EFBIG;
    close(file);
}

int od_sync_dataset(const char *path)
{
    dataset found;
    if (find_dataset(path, &found))
        od_folder_each(found.folder, sync_entry, &found);
    return found.cause;
}

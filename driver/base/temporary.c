#include "base/temporary.h"

#include <cpl_conv.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

const char *od_temporary_folder(void)
{
    const char *folder = CPLGetConfigOption("CPL_TMPDIR", CPLGetConfigOption("TMPDIR", ""));
    return *folder && strncmp(folder, "/vsi", 4) != 0 ? folder : "/tmp";
}

int od_temporary_file(const char *folder)
{
    int file = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    char *path = NULL;
    if (file >= 0 || asprintf(&path, "%s/ogrdelta-XXXXXX", folder) < 0)
        return file;
    file = mkostemp(path, O_CLOEXEC);
    if (file >= 0)
        unlink(path);
    free(path);
    return file;
}

bool od_write_at(int file, od_span bytes, uint64_t offset)
{
    for (size_t done = 0; done < bytes.size;) {
        ssize_t size = pwrite(file, bytes.data + done, bytes.size - done, (off_t)(offset + done));
        if (size < 0 && errno != EINTR)
            return false;
        done += size > 0 ? (size_t)size : 0;
    }
    return true;
}

bool od_read_at(int file, uint8_t *bytes, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(file, bytes + done, size - done, (off_t)(offset + done));
        if (got == 0)
            errno = EIO;
        if (got <= 0 && errno != EINTR)
            return false;
        done += got > 0 ? (size_t)got : 0;
    }
    return true;
}

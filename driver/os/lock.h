/* A lock on one byte of a file, which other processes and other threads respect. It belongs to the open
 * file, and so lasts until that is closed, whatever else the process does with the same path. */
#ifndef OD_LOCK_H
#define OD_LOCK_H

#include <stdbool.h>
#include <stdint.h>

/* Opens an existing file, or gives -1 and sets errno. Close it with od_file_close. */
int od_open_to_lock(const char *path, bool exclusive);

/* It does not wait. If another holds the lock, errno is EAGAIN. */
bool od_lock_byte(int file, int64_t offset, bool exclusive);

/* Whether an open file has lost its last name. */
bool od_file_is_removed(int file);

#endif

/* Checks on a dataset that GDAL has written: a folder, or a file with those beside it whose names start as
 * its own does. Both functions return 0 or an errno, and pass a name that is nothing on this machine. They
 * call nothing in GDAL. */
#ifndef OD_DISK_H
#define OD_DISK_H

#include <stdbool.h>

/* Whether its disk and the user's quota have 64 KiB left, and with `for_a_copy` the file's size more. */
int od_check_room(const char *path, bool for_a_copy);

/* Syncs its files. One that has reached the process's limit on file size gives EFBIG. */
int od_sync_dataset(const char *path);

/* Whether a failed write with this errno was for lack of room. */
bool od_means_no_room(int cause);

#endif

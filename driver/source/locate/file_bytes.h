/* Reads bytes of a file that may be a SQLite database, without harm to its other users.
 *
 * When a process closes any descriptor of a file, the system drops all of its locks on that file, also those
 * of a connection in the program that hosts us. So never open a file of a delivery by other means before
 * you know that it is no database. */
#ifndef OD_FILE_BYTES_H
#define OD_FILE_BYTES_H

#include <stddef.h>
#include <stdint.h>

/* Returns how many bytes it read: fewer than `size` at the end of the file, and 0 if `path`, which may be a
 * /vsi name, is no regular file that can be read. */
size_t od_file_read(const char *path, uint64_t offset, void *bytes, size_t size);

/* The last bytes, or all if the file is smaller than `size`. */
size_t od_file_read_tail(const char *path, void *bytes, size_t size);

/* 0 if it is no regular file. */
uint64_t od_file_size(const char *path);

#endif

/* Files without a name, which go away with the process however it ends. */
#ifndef OD_TEMPORARY_H
#define OD_TEMPORARY_H

#include "base/buffer.h"

/* CPL_TMPDIR, else TMPDIR, else /tmp. */
const char *od_temporary_folder(void);

/* A descriptor open for reading and writing, or -1 with errno set. */
int od_temporary_file(const char *folder);

/* These finish a short or interrupted transfer. They return false with errno set. */
bool od_write_at(int file, od_span bytes, uint64_t offset);
bool od_read_at(int file, uint8_t *bytes, size_t size, uint64_t offset);

#endif

/* A stretch of a file in memory, for a reader that takes its records mostly in order. */
#ifndef OD_FILE_WINDOW_H
#define OD_FILE_WINDOW_H

#include <cpl_vsi.h>

#include "base/buffer.h"

/* Starts as {0}, and is for one file and one thread at a time. */
typedef struct od_file_window {
    VSILFILE *file;
    od_buffer bytes;
    uint64_t start, next; /* `next` follows what was last asked for */
} od_file_window;

/* Those bytes of the file, until the next call. NULL unless it has them all, and they are at most 1 MiB. */
const uint8_t *od_file_window_get(od_file_window *window, const char *path, uint64_t at, uint64_t size);

void od_file_window_close(od_file_window *window);

#endif

/* Replaces a file that a person may be reading, so that they see the old one or the new one, whole. */
#ifndef OD_REPLACE_H
#define OD_REPLACE_H

#include <stdbool.h>
#include <stddef.h>

/* A file that is there keeps its mode, and a symbolic link stays one. Sets errno on failure. */
bool od_replace_file(const char *path, const void *bytes, size_t size);

#endif

/* What the system gives besides files and threads. */
#ifndef OD_SYSTEM_H
#define OD_SYSTEM_H

#include <stdbool.h>
#include <stddef.h>

/* At most 256 bytes that nobody can guess. Sets errno on failure. */
bool od_random_bytes(void *bytes, size_t size);

/* A hint for memory that is probed at random: large pages save a miss each time. */
void od_prefer_large_pages(void *memory, size_t size);

/* Whether the process has loaded a shared library whose path contains `name`. */
bool od_library_is_loaded(const char *name);

/* Sets the variable unless it is set. Call it before any thread starts. */
void od_environment_default(const char *name, const char *value);

/* The process's NAME=value items, NULL-terminated. */
char *const *od_environment(void);

#endif

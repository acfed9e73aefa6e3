/* An arena hands out many small pieces of memory, which are all freed together. It owns things that live
 * equally long, such as the parts of a policy or the values of one row. */
#ifndef OD_ARENA_H
#define OD_ARENA_H

#include "base/buffer.h"

/* Starts as {0}. Like a buffer, it remembers a failure. */
typedef struct od_arena {
    struct od_arena_block *block;
    size_t used;
    bool failed;
} od_arena;

/* Zeroed, aligned memory for `count` items, or NULL. */
void *od_arena_alloc(od_arena *arena, size_t count, size_t size);

/* These return terminated copies. After a failure they return "", so only `failed` needs checking. */
const char *od_arena_copy(od_arena *arena, od_span bytes);
const char *od_arena_printf(od_arena *arena, const char *format, ...) OD_PRINTF(2);

/* As od_arena_copy, but NULL stays NULL. */
const char *od_arena_text(od_arena *arena, const char *text);

od_span od_arena_span(od_arena *arena, od_span bytes);

/* Moves a buffer's content, or its failure, into the arena, and frees the buffer. A terminator follows. */
od_span od_arena_take(od_arena *arena, od_buffer *buffer);

/* Forgets all allocations, and keeps the newest block for the next ones. */
void od_arena_reset(od_arena *arena);
void od_arena_free(od_arena *arena);

static inline od_status od_arena_check(const od_arena *arena, od_error *error)
{
    return arena->failed ? od_no_memory(error) : OGRDELTA_OK;
}

#endif

#include "base/arena.h"

#include <stdlib.h>

#include "base/min_max.h"

/* A block is about a quarter of those before it, as each layer of a dataset keeps several small arenas. */
enum { SMALLEST_BLOCK = 1024, LARGEST_BLOCK = 32 * 1024, ALIGNMENT = 16 };

struct od_arena_block {
    struct od_arena_block *older;
    size_t capacity, total; /* the second with all blocks before it */
    _Alignas(ALIGNMENT) uint8_t bytes[];
};

static uint8_t *take(od_arena *arena, size_t size)
{
    size = (size + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    if (!arena->block || arena->block->capacity - arena->used < size) {
        size_t total = arena->block ? arena->block->total : 0;
        size_t usual = OD_MIN(OD_MAX(total / 4, SMALLEST_BLOCK), LARGEST_BLOCK),
               capacity = OD_MAX(size, usual);
        struct od_arena_block *block = malloc(sizeof *block + capacity);
        if (!block) {
            arena->failed = true;
            return NULL;
        }
        block->older = arena->block;
        block->capacity = capacity;
        block->total = total + capacity;
        arena->block = block;
        arena->used = 0;
    }
    arena->used += size;
    return arena->block->bytes + arena->used - size;
}

void *od_arena_alloc(od_arena *arena, size_t count, size_t size)
{
    if (size && count > SIZE_MAX / 2 / size) {
        arena->failed = true;
        return NULL;
    }
    uint8_t *memory = take(arena, count * size);
    return memory ? memset(memory, 0, count * size) : NULL;
}

const char *od_arena_copy(od_arena *arena, od_span bytes)
{
    char *copy = (char *)take(arena, bytes.size + 1);
    if (!copy)
        return "";
    if (bytes.size)
        memcpy(copy, bytes.data, bytes.size);
    copy[bytes.size] = '\0';
    return copy;
}

od_span od_arena_span(od_arena *arena, od_span bytes)
{
    const char *copy = od_arena_copy(arena, bytes);
    return (od_span){(const uint8_t *)copy, arena->failed ? 0 : bytes.size};
}

od_span od_arena_take(od_arena *arena, od_buffer *buffer)
{
    arena->failed |= buffer->failed;
    od_span taken = od_arena_span(arena, od_buffer_span(buffer));
    od_buffer_free(buffer);
    return taken;
}

const char *od_arena_text(od_arena *arena, const char *text)
{
    return text ? od_arena_copy(arena, od_span_of(text)) : NULL;
}

const char *od_arena_printf(od_arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = od_vformat(format, arguments);
    va_end(arguments);
    arena->failed |= !text;
    const char *copy = text ? od_arena_text(arena, text) : "";
    free(text);
    return copy;
}

static void free_blocks(struct od_arena_block *block)
{
    while (block) {
        struct od_arena_block *older = block->older;
        free(block);
        block = older;
    }
}

void od_arena_reset(od_arena *arena)
{
    if (arena->block && arena->block->older) {
        free_blocks(arena->block->older);
        arena->block->older = NULL;
    }
    arena->used = 0;
}

void od_arena_free(od_arena *arena)
{
    free_blocks(arena->block);
    *arena = (od_arena){0};
}

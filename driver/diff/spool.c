#include "diff/spool.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "os/file.h"
#include "os/thread.h"

enum { IN_MEMORY = 16 << 20, SHARED_IN_MEMORY = 4 << 20, LEAST_READ = 1024, MOST_READ = 256 << 10 };

/* Offsets below IN_MEMORY are in `memory`; the others are in the file, less IN_MEMORY. */
struct od_spool {
    od_mutex lock;
    atomic_uint owners;
    od_buffer memory;
    size_t most_in_memory;
    int file;
    atomic_uint_least64_t file_size;
    char folder[];
};

od_status od_spool_new(od_spool **made, od_error *error)
{
    const char *folder = od_temporary_folder();
    size_t size = strlen(folder) + 1;
    od_spool *spool = calloc(1, sizeof *spool + size);
    if (!spool)
        return od_no_memory(error);
    spool->lock = OD_NEW_MUTEX;
    memcpy(spool->folder, folder, size);
    spool->file = -1;
    spool->owners = 1;
    spool->most_in_memory = IN_MEMORY;
    *made = spool;
    return OGRDELTA_OK;
}

/* Its memory never moves. */
od_status od_spool_new_shared(od_spool **made, od_error *error)
{
    OD_TRY(od_spool_new(made, error));
    (*made)->most_in_memory = SHARED_IN_MEMORY;
    od_buffer_reserve(&(*made)->memory, SHARED_IN_MEMORY);
    return od_buffer_check(&(*made)->memory, error);
}

od_spool *od_spool_retain(od_spool *spool)
{
    spool->owners++;
    return spool;
}

void od_spool_free(od_spool *spool)
{
    if (!spool || --spool->owners)
        return;
    od_file_close(spool->file);
    od_buffer_free(&spool->memory);
    free(spool);
}

size_t od_item_begin(od_buffer *items)
{
    size_t start = items->size;
    od_put_u32(items, 0);
    return start;
}

void od_item_end(od_buffer *items, size_t start)
{
    items->failed |= items->size - start > UINT32_MAX;
    if (!items->failed)
        od_save_u32(items->data + start, (uint32_t)(items->size - start - 4));
}

static od_status file_failed(const od_spool *spool, const char *verb, od_error *error)
{
    return od_fail(error,
                   "cannot %s the changed rows in a temporary file in %s: %s. Make room, or set CPL_TMPDIR",
                   verb, spool->folder, strerror(errno));
}

static od_status append_locked(od_spool *spool, od_span items, uint64_t *offset, od_error *error)
{
    if (spool->file < 0 && spool->memory.size + items.size < spool->most_in_memory) {
        *offset = spool->memory.size;
        od_put(&spool->memory, items.data, items.size);
        return od_buffer_check(&spool->memory, error);
    }
    if (spool->file < 0)
        spool->file = od_temporary_file(spool->folder);
    if (spool->file < 0 || !od_write_at(spool->file, items.data, items.size, spool->file_size))
        return file_failed(spool, "keep", error);
    *offset = IN_MEMORY + spool->file_size;
    spool->file_size += items.size;
    return OGRDELTA_OK;
}

od_status od_spool_append(od_spool *spool, const od_buffer *items, uint64_t *offset, od_error *error)
{
    OD_TRY(od_buffer_check(items, error));
    od_lock(&spool->lock);
    od_status status = append_locked(spool, od_buffer_span(items), offset, error);
    od_unlock(&spool->lock);
    return status;
}

/* Brings `size` bytes at `offset` of the file into the window. */
static od_status reach(const od_spool *spool, od_spool_reader *reader, uint64_t offset, size_t size,
                       const uint8_t **bytes, od_error *error)
{
    od_buffer *window = &reader->window;
    if (offset < reader->start || offset + size > reader->start + window->size) {
        bool onward = offset >= reader->start && offset <= reader->start + window->size;
        size_t wanted = !onward ? LEAST_READ : 4 * window->size < MOST_READ ? 4 * window->size : MOST_READ;
        uint64_t left = spool->file_size - offset;
        wanted = wanted < left ? wanted : left;
        wanted = wanted > size ? wanted : size;
        window->size = 0;
        if (!od_buffer_reserve(window, wanted))
            return od_no_memory(error);
        if (!od_read_at(spool->file, window->data, wanted, offset))
            return file_failed(spool, "read", error);
        window->size = wanted;
        reader->start = offset;
    }
    *bytes = window->data + (offset - reader->start);
    return OGRDELTA_OK;
}

od_status od_spool_read(const od_spool *spool, od_spool_reader *reader, uint64_t offset, od_span *item,
                        od_error *error)
{
    const uint8_t *bytes = NULL;
    if (offset < IN_MEMORY) {
        bytes = spool->memory.data + offset;
    } else {
        OD_TRY(reach(spool, reader, offset - IN_MEMORY, 4, &bytes, error));
        OD_TRY(reach(spool, reader, offset - IN_MEMORY, (size_t)od_load_u32(bytes) + 4, &bytes, error));
    }
    *item = (od_span){bytes + 4, od_load_u32(bytes)};
    return OGRDELTA_OK;
}

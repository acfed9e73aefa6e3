#include "source/read/file_window.h"

#include "base/min_max.h"

enum { READ_AHEAD = 64 << 10, MOST_BYTES = 1 << 20 };

const uint8_t *od_file_window_get(od_file_window *window, const char *path, uint64_t at, uint64_t size)
{
    if (!size || size > MOST_BYTES || at > INT64_MAX)
        return NULL;
    if (at < window->start || at + size > window->start + window->bytes.size) {
        /* A record that was edited may lie anywhere, and says nothing of where the next one is. */
        size_t wanted = at == window->next ? OD_MAX(size, READ_AHEAD) : size;
        window->bytes.size = 0;
        window->start = at;
        window->file = window->file ? window->file : VSIFOpenL(path, "rb");
        uint8_t *room = od_buffer_reserve(&window->bytes, wanted);
        /* After a long read, GDAL 3.13 answers a short step back with stale bytes. Hence the first seek. */
        if (room && window->file && !VSIFSeekL(window->file, 0, SEEK_END) &&
            !VSIFSeekL(window->file, at, SEEK_SET))
            window->bytes.size = VSIFReadL(room, 1, wanted, window->file);
        if (window->bytes.size < size)
            return NULL;
    }
    window->next = at + size;
    return window->bytes.data + (at - window->start);
}

void od_file_window_close(od_file_window *window)
{
    if (window->file)
        VSIFCloseL(window->file);
    od_buffer_free(&window->bytes);
}

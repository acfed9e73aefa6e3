#include "base/buffer.h"

#include <stdio.h>
#include <stdlib.h>

void od_buffer_free(od_buffer *buffer)
{
    free(buffer->data);
    *buffer = (od_buffer){0};
}

uint8_t *od_buffer_grow(od_buffer *buffer, size_t more)
{
    uint8_t *data = NULL;
    size_t capacity = 0;
    if (!buffer->failed && more < SIZE_MAX / 4 - buffer->size) {
        capacity = buffer->size + more + buffer->size / 2 + 64;
        data = realloc(buffer->data, capacity);
    }
    if (!data) {
        buffer->failed = true;
        return NULL;
    }
    buffer->data = data;
    buffer->capacity = capacity;
    return data + buffer->size;
}

char *od_vformat(const char *format, va_list arguments)
{
    char start[256];
    va_list again;
    va_copy(again, arguments);
    int size = vsnprintf(start, sizeof start, format, arguments);
    char *text = size < 0 ? NULL : malloc((size_t)size + 1);
    if (text && (size_t)size < sizeof start)
        memcpy(text, start, (size_t)size + 1);
    else if (text)
        (void)vsnprintf(text, (size_t)size + 1, format, again);
    va_end(again);
    return text;
}

char *od_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = od_vformat(format, arguments);
    va_end(arguments);
    return text;
}

void od_buffer_printf(od_buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = od_vformat(format, arguments);
    va_end(arguments);
    buffer->failed |= !text;
    od_put_text(buffer, text ? text : "");
    free(text);
}

const char *od_buffer_text(od_buffer *buffer)
{
    uint8_t *end = od_buffer_reserve(buffer, 1);
    if (!end || buffer->failed)
        return "";
    *end = '\0';
    return (const char *)buffer->data;
}

void od_hex(const uint8_t *bytes, size_t size, char *out)
{
    for (size_t i = 0; i < size; i++) {
        *out++ = "0123456789abcdef"[bytes[i] >> 4];
        *out++ = "0123456789abcdef"[bytes[i] & 15];
    }
    *out = '\0';
}

int od_span_compare(od_span a, od_span b)
{
    size_t common = a.size < b.size ? a.size : b.size;
    int order = common ? memcmp(a.data, b.data, common) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

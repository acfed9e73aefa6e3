/* A growing run of bytes, and a reader over one. Both remember a failure, so that a caller checks once,
 * at the end. Numbers are little-endian; a varint is LEB128. */
#ifndef OD_BUFFER_H
#define OD_BUFFER_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/error.h"

/* Between the CPU's byte order and little-endian, in either direction. */
#define od_little32(number) (CPL_IS_LSB ? (number) : CPL_SWAP32(number))
#define od_little64(number) (CPL_IS_LSB ? (number) : CPL_SWAP64(number))

/* Borrowed bytes. Text in a span has no terminator. */
typedef struct od_span {
    const uint8_t *data;
    size_t size;
} od_span;

/* Starts as {0}. It also serves as an array of structs: see OD_ITEMS. */
typedef struct od_buffer {
    uint8_t *data;
    size_t size, capacity;
    bool failed;
} od_buffer;

#define OD_ITEMS(buffer, type) ((type *)(void *)(buffer)->data)
#define OD_ITEM_COUNT(buffer, type) ((buffer)->size / sizeof(type))

void od_buffer_free(od_buffer *buffer);
uint8_t *od_buffer_grow(od_buffer *buffer, size_t more);
void od_buffer_printf(od_buffer *buffer, const char *format, ...) OD_PRINTF(2);

/* The formatted text, which the caller frees; NULL without memory. */
char *od_format(const char *format, ...) OD_PRINTF(1);
char *od_vformat(const char *format, va_list arguments) __attribute__((format(printf, 1, 0)));

/* The content as a C string, valid until the next change; "" after a failure. */
const char *od_buffer_text(od_buffer *buffer);

/* Lower-case hexadecimal. `out` takes 2 * size + 1 bytes. */
void od_hex(const uint8_t *bytes, size_t size, char *out);

/* Byte order, with a prefix before what extends it. */
int od_span_compare(od_span a, od_span b);

static inline od_span od_span_of(const char *text)
{
    return (od_span){(const uint8_t *)text, strlen(text)};
}

static inline bool od_span_equal(od_span a, od_span b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline od_span od_buffer_span(const od_buffer *buffer)
{
    return (od_span){buffer->data, buffer->size};
}

static inline od_status od_buffer_check(const od_buffer *buffer, od_error *error)
{
    return buffer->failed ? od_no_memory(error) : OGRDELTA_OK;
}

/* Makes room for `more` bytes and returns where they go, or NULL. The caller advances `size`. */
static inline uint8_t *od_buffer_reserve(od_buffer *buffer, size_t more)
{
    return buffer->capacity - buffer->size > more ? buffer->data + buffer->size
                                                  : od_buffer_grow(buffer, more);
}

static inline void od_put(od_buffer *buffer, const void *bytes, size_t size)
{
    uint8_t *at = od_buffer_reserve(buffer, size);
    if (at && size) {
        memcpy(at, bytes, size);
        buffer->size += size;
    }
}

static inline void od_put_text(od_buffer *buffer, const char *text)
{
    od_put(buffer, text, strlen(text));
}

static inline void od_put_byte(od_buffer *buffer, unsigned byte)
{
    uint8_t narrow = (uint8_t)byte;
    od_put(buffer, &narrow, 1);
}

static inline void od_put_u32(od_buffer *buffer, uint32_t number)
{
    number = od_little32(number);
    od_put(buffer, &number, 4);
}

static inline void od_put_u64(od_buffer *buffer, uint64_t number)
{
    number = od_little64(number);
    od_put(buffer, &number, 8);
}

static inline void od_put_double(od_buffer *buffer, double number)
{
    uint64_t bits;
    memcpy(&bits, &number, 8);
    od_put_u64(buffer, bits);
}

static inline void od_put_varint(od_buffer *buffer, uint64_t number)
{
    uint8_t *at = od_buffer_reserve(buffer, 10);
    if (!at)
        return;
    for (; number >= 0x80; number >>= 7)
        *at++ = (uint8_t)(number | 0x80);
    *at++ = (uint8_t)number;
    buffer->size = (size_t)(at - buffer->data);
}

/* A varint length, then the bytes. */
static inline void od_put_span(od_buffer *buffer, od_span span)
{
    od_put_varint(buffer, span.size);
    od_put(buffer, span.data, span.size);
}

static inline uint64_t od_zigzag(uint64_t twos_complement)
{
    return (twos_complement << 1) ^ (0 - (twos_complement >> 63));
}

static inline uint64_t od_unzigzag(uint64_t zigzag)
{
    return (zigzag >> 1) ^ (0 - (zigzag & 1));
}

static inline uint32_t od_load_u32(const uint8_t *at)
{
    uint32_t number;
    memcpy(&number, at, 4);
    return od_little32(number);
}

static inline uint64_t od_load_u64(const uint8_t *at)
{
    uint64_t number;
    memcpy(&number, at, 8);
    return od_little64(number);
}

static inline double od_load_double(const uint8_t *at)
{
    uint64_t bits = od_load_u64(at);
    double number;
    memcpy(&number, &bits, 8);
    return number;
}

static inline void od_save_u32(uint8_t *at, uint32_t number)
{
    number = od_little32(number);
    memcpy(at, &number, 4);
}

static inline void od_save_u64(uint8_t *at, uint64_t number)
{
    number = od_little64(number);
    memcpy(at, &number, 8);
}

static inline void od_save_double(uint8_t *at, double number)
{
    uint64_t bits;
    memcpy(&bits, &number, 8);
    od_save_u64(at, bits);
}

/* Past its end a reader yields zeros and empty spans, and sets `failed`. */
typedef struct od_reader {
    const uint8_t *at;
    size_t left;
    bool failed;
} od_reader;

static inline od_reader od_reader_of(od_span span)
{
    return (od_reader){span.data, span.size, false};
}

/* The next `size` bytes, or NULL. */
static inline const uint8_t *od_get(od_reader *reader, uint64_t size)
{
    const uint8_t *at = reader->at;
    if (size > reader->left || !at) {
        reader->failed |= size > 0;
        reader->left = 0;
        return NULL;
    }
    reader->at += size;
    reader->left -= size;
    return at;
}

static inline unsigned od_get_byte(od_reader *reader)
{
    const uint8_t *at = od_get(reader, 1);
    return at ? *at : 0;
}

static inline uint32_t od_get_u32(od_reader *reader)
{
    const uint8_t *at = od_get(reader, 4);
    return at ? od_load_u32(at) : 0;
}

static inline uint64_t od_get_u64(od_reader *reader)
{
    const uint8_t *at = od_get(reader, 8);
    return at ? od_load_u64(at) : 0;
}

static inline double od_get_double(od_reader *reader)
{
    const uint8_t *at = od_get(reader, 8);
    return at ? od_load_double(at) : 0;
}

static inline uint64_t od_get_varint(od_reader *reader)
{
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        unsigned byte = od_get_byte(reader);
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
    reader->failed = true;
    return 0;
}

static inline od_span od_get_span(od_reader *reader)
{
    uint64_t size = od_get_varint(reader);
    const uint8_t *at = od_get(reader, size);
    return (od_span){at, at ? size : 0};
}

#endif

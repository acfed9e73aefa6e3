#include "policy/encoding.h"

#include <utf8proc.h>

static bool skip_prefix(od_span *bytes, const char *prefix)
{
    size_t size = strlen(prefix);
    if (bytes->size < size || memcmp(bytes->data, prefix, size) != 0)
        return false;
    *bytes = (od_span){bytes->data + size, bytes->size - size};
    return true;
}

static void put_code(od_buffer *out, unsigned code)
{
    uint8_t bytes[4];
    od_put(out, bytes, (size_t)utf8proc_encode_char((utf8proc_int32_t)code, bytes));
}

static unsigned get_unit(od_reader *reader, bool big_endian)
{
    const uint8_t *at = od_get(reader, 2);
    return at ? (unsigned)at[!big_endian] << 8 | at[big_endian] : 0;
}

static void decode_utf16(od_span bytes, bool big_endian, od_buffer *out)
{
    for (od_reader reader = od_reader_of(bytes); reader.left;) {
        unsigned code = get_unit(&reader, big_endian);
        if ((code & 0xF800) == 0xD800) {
            unsigned low = get_unit(&reader, big_endian);
            bool paired = code < 0xDC00 && (low & 0xFC00) == 0xDC00;
            code = paired ? 0x10000 + ((code & 0x3FF) << 10 | (low & 0x3FF)) : 0;
        }
        put_code(out, code);
    }
}

static void decode_windows_1252(od_span bytes, od_buffer *out)
{
    /* 0x80 to 0x9F; all other bytes are their own code points. */
    static const uint16_t codes[32] = {0x20AC, 0xFFFD, 0x201A, 0x0192, 0x201E, 0x2026, 0x2020, 0x2021,
                                       0x02C6, 0x2030, 0x0160, 0x2039, 0x0152, 0xFFFD, 0x017D, 0xFFFD,
                                       0xFFFD, 0x2018, 0x2019, 0x201C, 0x201D, 0x2022, 0x2013, 0x2014,
                                       0x02DC, 0x2122, 0x0161, 0x203A, 0x0153, 0xFFFD, 0x017E, 0x0178};
    for (size_t i = 0; i < bytes.size; i++)
        put_code(out, (bytes.data[i] & 0xE0) == 0x80 ? codes[bytes.data[i] & 0x1F] : bytes.data[i]);
}

static bool is_utf8(od_span bytes)
{
    for (size_t i = 0; i < bytes.size;) {
        utf8proc_int32_t code;
        utf8proc_ssize_t size = utf8proc_iterate(bytes.data + i, (utf8proc_ssize_t)(bytes.size - i), &code);
        if (size < 1)
            return false;
        i += (size_t)size;
    }
    return true;
}

static void unify_line_ends(od_buffer *text)
{
    size_t kept = 0;
    for (size_t i = 0; i < text->size; i++) {
        uint8_t byte = text->data[i];
        if (byte != '\r' || i + 1 == text->size || text->data[i + 1] != '\n')
            text->data[kept++] = byte == '\r' ? '\n' : byte;
    }
    text->size = kept;
}

void od_policy_decode(od_span bytes, od_buffer *out)
{
    /* A policy starts with an ASCII character, so UTF-16 without a mark has a zero in its first two bytes. */
    if (skip_prefix(&bytes, "\xFF\xFE"))
        decode_utf16(bytes, false, out);
    else if (skip_prefix(&bytes, "\xFE\xFF"))
        decode_utf16(bytes, true, out);
    else if (bytes.size >= 2 && (bytes.data[0] == 0 || bytes.data[1] == 0))
        decode_utf16(bytes, bytes.data[0] == 0, out);
    else if (skip_prefix(&bytes, "\xEF\xBB\xBF") || is_utf8(bytes))
        od_put(out, bytes.data, bytes.size);
    else
        decode_windows_1252(bytes, out);
    unify_line_ends(out);
}

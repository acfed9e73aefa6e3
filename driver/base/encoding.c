#include "base/encoding.h"

#include <utf8proc.h>

#include "os/converter.h"

enum { SNIFFED_BYTES = 4096 };

/* The index of the first byte above ASCII from `at` on, or the size. */
static inline size_t skip_ascii(od_span bytes, size_t at)
{
    while (at + 16 <= bytes.size &&
           !((od_load_u64(bytes.data + at) | od_load_u64(bytes.data + at + 8)) & 0x8080808080808080U))
        at += 16;
    while (at < bytes.size && bytes.data[at] < 0x80)
        at++;
    return at;
}

size_t od_utf8_prefix(od_span bytes)
{
    size_t at = 0;
    while ((at = skip_ascii(bytes, at)) < bytes.size) {
        utf8proc_int32_t code;
        utf8proc_ssize_t size = utf8proc_iterate(bytes.data + at, (utf8proc_ssize_t)(bytes.size - at), &code);
        if (size < 1)
            break;
        at += (size_t)size;
    }
    return at;
}

static bool take_mark(od_span *start, const char *mark)
{
    size_t size = strlen(mark);
    if (start->size < size || memcmp(start->data, mark, size) != 0)
        return false;
    *start = (od_span){start->data + size, start->size - size};
    return true;
}

/* In any script, separators, digits and line ends are ASCII, which in UTF-16 is one byte and a zero. */
static const char *unmarked_utf16(od_span start)
{
    size_t little = 0, big = 0, units = 0;
    for (size_t i = 0; i + 1 < start.size && i < SNIFFED_BYTES; i += 2) {
        little += start.data[i] && !start.data[i + 1];
        big += !start.data[i] && start.data[i + 1];
        units += start.data[i] || start.data[i + 1];
    }
    size_t most = little > big ? little : big;
    if (most < 2 || most * 10 < units || (little + big - most) * 3 > most)
        return NULL;
    return little > big ? "UTF-16LE" : "UTF-16BE";
}

static bool is_named(const char *encoding, const char *name)
{
    for (; *encoding; encoding++)
        if (*encoding != '-' && *encoding != '_' && (*encoding | 0x20) != *name++)
            return false;
    return !*name;
}

od_decoder od_decoder_new(od_span *start, const char *encoding)
{
    const char *sniffed = unmarked_utf16(*start);
    if (take_mark(start, "\xEF\xBB\xBF"))
        encoding = "UTF-8";
    else if (take_mark(start, "\xFF\xFE"))
        encoding = "UTF-16LE";
    else if (take_mark(start, "\xFE\xFF"))
        encoding = "UTF-16BE";
    else if (!encoding || (sniffed && is_named(encoding, "utf16")))
        encoding = sniffed;
    if (!encoding || is_named(encoding, "utf8"))
        return (od_decoder){.encoding = "UTF-8", .assumed = !encoding};
    bool big = is_named(encoding, "utf16be"),
         utf16 = big || is_named(encoding, "utf16le") || is_named(encoding, "utf16");
    if (utf16)
        encoding = big ? "UTF-16BE" : "UTF-16LE";
    /* Under a name that the system does not know, such as utf-8-sig, only UTF-8 passes. */
    return (od_decoder){encoding, false, utf16, od_converter_open(encoding)};
}

void od_decoder_free(od_decoder *decoder)
{
    od_converter_close(decoder->converter);
    decoder->converter = NULL;
}

size_t od_decode_text(const od_decoder *decoder, od_span bytes, od_buffer *out)
{
    if (!decoder->converter) {
        size_t size = od_utf8_prefix(bytes);
        od_put(out, bytes.data, size);
        return size;
    }
    size_t at = 0;
    for (size_t end = 0; at == end && at < bytes.size;) {
        /* ASCII stays as it is, although Shift JIS has a yen sign for the backslash. No byte below '0' is
         * part of a longer character in any code page. */
        end = decoder->utf16 ? 0 : skip_ascii(bytes, at);
        od_put(out, bytes.data + at, end - at);
        for (at = end; end < bytes.size && (decoder->utf16 || bytes.data[end] >= '0');)
            end++;
        size_t room = OD_LONGEST_CHARACTER * (end - at);
        uint8_t *to = od_buffer_reserve(out, room);
        if (!to)
            break;
        at += od_convert(decoder->converter, bytes.data + at, end - at, to, &room);
        out->size += room;
    }
    return at;
}

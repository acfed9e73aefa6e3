#include "canon/text.h"

#include <utf8proc.h>

#include "base/names.h"

static uint8_t lower(uint8_t byte)
{
    return byte >= 'A' && byte <= 'Z' ? (uint8_t)(byte + ('a' - 'A')) : byte;
}

static od_span lower_ascii(od_arena *arena, od_span text)
{
    uint8_t *out = od_arena_alloc(arena, text.size + 1, 1);
    if (!out)
        return text;
    for (size_t i = 0; i < text.size; i++)
        out[i] = lower(text.data[i]);
    return (od_span){out, text.size};
}

/* Text below U+0300, whose first byte is 0xCC, is in NFC already. */
static bool is_latin(od_span text)
{
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] >= 0xCC)
            return false;
    return true;
}

/* Composes in place, and returns the size in UTF-8. Older versions of utf8proc swallow U+11A7 after a Hangul
 * syllable. Nothing composes with it, so each one starts a piece of its own. */
static utf8proc_ssize_t encode_composed(utf8proc_int32_t *codes, utf8proc_ssize_t count)
{
    utf8proc_ssize_t done = 0;
    for (utf8proc_ssize_t start = 0, end = 1; end <= count; end++) {
        if (end < count && codes[end] != 0x11A7)
            continue;
        utf8proc_ssize_t kept =
            utf8proc_normalize_utf32(codes + start, end - start, UTF8PROC_STABLE | UTF8PROC_COMPOSE);
        memmove(codes + done, codes + start, (size_t)kept * sizeof *codes);
        done += kept;
        start = end;
    }
    return utf8proc_reencode(codes, done, UTF8PROC_STABLE);
}

static od_span compose(od_arena *arena, od_span text, bool fold)
{
    utf8proc_option_t options = UTF8PROC_STABLE | UTF8PROC_COMPOSE | (fold ? UTF8PROC_CASEFOLD : 0);
    utf8proc_ssize_t size = (utf8proc_ssize_t)text.size, count = size, room = 0;
    utf8proc_int32_t *codes = NULL;
    while (count > room) {
        room = count;
        codes = od_arena_alloc(arena, (size_t)room + 1, sizeof *codes);
        count = codes ? utf8proc_decompose(text.data, size, codes, room, options) : -1;
    }
    size = count > 0 ? encode_composed(codes, count) : -1;
    return size < 0 ? text : (od_span){(const uint8_t *)codes, (size_t)size};
}

od_span od_text_normal(od_arena *arena, od_span text, bool trim, bool fold)
{
    if (trim)
        text = od_trim(text);
    if (od_text_is_ascii(text))
        return fold ? lower_ascii(arena, text) : text;
    /* Folding turns one combining mark into a letter, so the marks must be in order before it. */
    if (!is_latin(text))
        text = compose(arena, text, false);
    return fold ? compose(arena, text, true) : text;
}

bool od_text_is(od_span text, const char *word)
{
    size_t i = 0;
    while (i < text.size && word[i] && lower(text.data[i]) == (uint8_t)word[i])
        i++;
    return i == text.size && !word[i];
}

int od_hex_digit(unsigned byte)
{
    if (byte >= '0' && byte <= '9')
        return (int)byte - '0';
    byte = lower((uint8_t)byte);
    return byte >= 'a' && byte <= 'f' ? (int)byte - 'a' + 10 : -1;
}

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
    size = count > 0 ? utf8proc_reencode(codes, count, options) : -1;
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

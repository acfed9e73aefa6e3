#include "canon/text.h"

#include "base/names.h"
#include "base/unicode.h"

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

od_span od_text_normal(od_arena *arena, od_span text, bool trim, bool fold)
{
    if (trim)
        text = od_trim(text);
    if (od_text_is_ascii(text))
        return fold ? lower_ascii(arena, text) : text;
    /* Folding turns one combining mark into a letter, so the marks must be in order before it. */
    if (!is_latin(text))
        od_compose(arena, false, &text);
    if (fold)
        od_compose(arena, true, &text);
    return text;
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

#include "canon/text.h"

#include "base/names.h"
#include "base/unicode.h"

static od_span lower_ascii(od_arena *arena, od_span text)
{
    uint8_t *out = od_arena_alloc(arena, text.size + 1, 1);
    if (!out)
        return text;
    for (size_t i = 0; i < text.size; i++)
        out[i] = od_lower(text.data[i]);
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
    if (od_is_ascii(text))
        return fold ? lower_ascii(arena, text) : text;
    /* Folding turns one combining mark into a letter, so the marks must be in order before it. */
    if (!is_latin(text))
        od_compose(arena, false, &text);
    if (fold)
        od_compose(arena, true, &text);
    return text;
}

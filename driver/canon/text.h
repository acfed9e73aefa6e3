/* The one spelling of a text. */
#ifndef OD_TEXT_H
#define OD_TEXT_H

#include "base/arena.h"

/* The text in NFC; trimmed, and case-folded, on request. What is not UTF-8 is only trimmed. The result is
 * borrowed from `text` or lies in the arena, where a failure shows. */
od_span od_text_normal(od_arena *arena, od_span text, bool trim, bool fold);

/* Whether the text is `word`, which is lower-case ASCII, in any case. */
bool od_text_is(od_span text, const char *word);

/* The value of a hexadecimal digit, or -1. */
int od_hex_digit(unsigned byte);

static inline bool od_text_is_ascii(od_span text)
{
    uint64_t bits = 0;
    size_t i = 0;
    for (; i + 8 <= text.size; i += 8)
        bits |= od_load_u64(text.data + i);
    for (; i < text.size; i++)
        bits |= text.data[i];
    return !(bits & 0x8080808080808080);
}

#endif

/* Gives the one spelling in which a text is hashed and compared. */
#ifndef OD_TEXT_H
#define OD_TEXT_H

#include "base/arena.h"
#include "base/ascii.h"

/* The text in NFC; trimmed, and case-folded, on request. What is not UTF-8 is only trimmed. The result is
 * borrowed from `text` or lies in the arena, where a failure shows. */
od_span od_text_normal(od_arena *arena, od_span text, bool trim, bool fold);

#endif

/* Unicode can spell one letter in several ways, such as an accented letter as one character or as two.
 * This gives the composed spelling (NFC), in time that is linear in the text. */
#ifndef OD_UNICODE_H
#define OD_UNICODE_H

#include "base/arena.h"

/* Replaces `text` with its NFC, case-folded on request, which lies in the arena and is terminated. False, and
 * no change, if the text is empty or not UTF-8, or if the arena fails. */
bool od_compose(od_arena *arena, bool fold, od_span *text);

#endif

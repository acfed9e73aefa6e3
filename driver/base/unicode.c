#include "base/unicode.h"

#include <utf8proc.h>

enum { CLASSES = 256 };

/* Returns how many code points the text has, also if that is more than `room`; or -1. */
static utf8proc_ssize_t decompose(od_span text, bool fold, utf8proc_int32_t *codes, utf8proc_ssize_t room)
{
    utf8proc_option_t options = UTF8PROC_STABLE | UTF8PROC_COMPOSE | (fold ? UTF8PROC_CASEFOLD : 0);
    utf8proc_ssize_t count = 0;
    for (size_t at = 0; at < text.size;) {
        utf8proc_int32_t code;
        utf8proc_ssize_t size = utf8proc_iterate(text.data + at, (utf8proc_ssize_t)(text.size - at), &code);
        utf8proc_ssize_t used = count < room ? count : room;
        utf8proc_ssize_t more =
            size > 0 ? utf8proc_decompose_char(code, codes + used, room - used, options, NULL) : -1;
        if (more < 0)
            return -1;
        count += more;
        at += (size_t)size;
    }
    return count;
}

static uint8_t class_of(utf8proc_int32_t code)
{
    return code < 0x300 ? 0 : (uint8_t)utf8proc_get_property(code)->combining_class;
}

/* A stable counting sort. That of utf8proc_decompose is quadratic in the marks on one letter. */
static bool sort_marks(od_arena *arena, utf8proc_int32_t *marks, size_t count)
{
    size_t starts[CLASSES + 1] = {0};
    utf8proc_int32_t *sorted = od_arena_alloc(arena, count, sizeof *sorted);
    if (!sorted)
        return false;
    for (size_t i = 0; i < count; i++)
        starts[class_of(marks[i]) + 1]++;
    for (size_t i = 1; i < CLASSES; i++)
        starts[i] += starts[i - 1];
    for (size_t i = 0; i < count; i++)
        sorted[starts[class_of(marks[i])]++] = marks[i];
    memcpy(marks, sorted, count * sizeof *marks);
    return true;
}

static bool order_marks(od_arena *arena, utf8proc_int32_t *codes, size_t count)
{
    for (size_t start = 0, end; start < count; start = end + 1) {
        bool in_order = true;
        uint8_t last = 0, next;
        for (end = start; end < count && (next = class_of(codes[end])) != 0; end++, last = next)
            in_order &= last <= next;
        if (!in_order && !sort_marks(arena, codes + start, end - start))
            return false;
    }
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

bool od_compose(od_arena *arena, bool fold, od_span *text)
{
    utf8proc_ssize_t count = (utf8proc_ssize_t)text->size, room = 0;
    utf8proc_int32_t *codes = NULL;
    while (count > room) {
        room = count;
        codes = od_arena_alloc(arena, (size_t)room + 1, sizeof *codes);
        count = codes ? decompose(*text, fold, codes, room) : -1;
    }
    if (count <= 0 || !order_marks(arena, codes, (size_t)count))
        return false;
    utf8proc_ssize_t size = encode_composed(codes, count);
    if (size >= 0)
        *text = (od_span){(const uint8_t *)codes, (size_t)size};
    return size >= 0;
}

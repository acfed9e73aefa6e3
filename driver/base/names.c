#include "base/names.h"

#include <inttypes.h>
#include <stdio.h>
#include <utf8proc.h>

#include "base/ascii.h"
#include "base/unicode.h"

void od_strings_add(od_strings *list, od_arena *arena, const char *text)
{
    if (list->count + 1 >= list->capacity) {
        size_t capacity = 2 * list->count + 8;
        const char **items = od_arena_alloc(arena, capacity, sizeof *items);
        if (!items)
            return;
        if (list->count)
            memcpy(items, list->items, list->count * sizeof *items);
        list->items = items;
        list->capacity = capacity;
    }
    list->items[list->count++] = od_arena_text(arena, text);
}

int od_strings_find_name(const od_strings *list, const char *name)
{
    for (size_t i = 0; i < list->count; i++)
        if (od_name_equal(list->items[i], name))
            return (int)i;
    return -1;
}

void od_strings_join(const od_strings *list, const char *separator, od_buffer *out)
{
    for (size_t i = 0; i < list->count; i++) {
        od_put_text(out, i ? separator : "");
        od_put_text(out, list->items[i]);
    }
}

const char *od_strings_joined(const od_strings *list, const char *separator, od_arena *arena)
{
    od_buffer joined = {0};
    od_strings_join(list, separator, &joined);
    return (const char *)od_arena_take(arena, &joined).data;
}

const char *od_strings_some(const od_strings *list, od_arena *arena)
{
    enum { MOST = 20 };
    if (list->count <= MOST)
        return od_strings_joined(list, ", ", arena);
    const char *first = od_strings_joined(&(od_strings){.items = list->items, .count = MOST}, ", ", arena);
    return od_arena_printf(arena, "%s and %zu more", first, list->count - MOST);
}

static bool is_blank(uint8_t byte)
{
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

od_span od_trim(od_span text)
{
    while (text.size) {
        const uint8_t *end = text.data + text.size;
        size_t front = is_blank(text.data[0]), back = is_blank(end[-1]);
        if (text.size >= 2 && text.data[0] == 0xC2 && text.data[1] == 0xA0)
            front = 2;
        if (text.size >= 2 && end[-2] == 0xC2 && end[-1] == 0xA0)
            back = 2;
        if (!front && !back)
            break;
        text.data += front;
        text.size -= front ? front : back;
    }
    return text;
}

const char *od_name_fold(od_arena *arena, const char *name)
{
    od_span text = od_trim(od_span_of(name));
    if (!od_is_ascii(text) && od_compose(arena, true, &text))
        return (const char *)text.data;
    uint8_t *folded = od_arena_alloc(arena, text.size + 1, 1);
    for (size_t i = 0; folded && i < text.size; i++)
        folded[i] = od_lower(text.data[i]);
    return folded ? (const char *)folded : "";
}

enum { MOST_PIECES = 8 };

/* Takes one character off the text, and gives it case-folded and decomposed. 0 at the end, or if it is not
 * UTF-8. */
static size_t take_pieces(od_span *text, int32_t pieces[MOST_PIECES])
{
    int32_t character = text->size ? od_lower(text->data[0]) : 0;
    utf8proc_ssize_t size = text->size > 0, count = size;
    pieces[0] = character;
    if (character >= 0x80) {
        size = utf8proc_iterate(text->data, (utf8proc_ssize_t)text->size, &character);
        if (size < 0)
            return 0;
        count = utf8proc_decompose_char(character, pieces, MOST_PIECES,
                                        UTF8PROC_DECOMPOSE | UTF8PROC_CASEFOLD, NULL);
    }
    *text = (od_span){text->data + size, text->size - (size_t)size};
    return count > 0 && count <= MOST_PIECES ? (size_t)count : 0;
}

static bool is_base(int32_t character)
{
    return character < 0x80 || utf8proc_get_property(character)->combining_class == 0;
}

/* Looking a name up compares it with each of a list, so most pairs must be told apart without folding them
 * whole. Normalising moves and joins accents, but never changes the order of the base characters. */
static bool surely_differ(od_span a, od_span b)
{
    size_t same = 0;
    while (same < a.size && same < b.size && a.data[same] == b.data[same])
        same++;
    while (same && same < a.size && (a.data[same] & 0xC0) == 0x80)
        same--;
    a = (od_span){a.data + same, a.size - same};
    b = (od_span){b.data + same, b.size - same};
    for (;;) {
        int32_t left[MOST_PIECES], right[MOST_PIECES];
        size_t left_count = take_pieces(&a, left), right_count = take_pieces(&b, right);
        if (!left_count || !right_count)
            return false;
        if (left[0] != right[0])
            return is_base(left[0]) && is_base(right[0]);
        if (left_count != right_count || memcmp(left, right, left_count * sizeof *left) != 0)
            return false;
    }
}

bool od_name_equal(const char *a, const char *b)
{
    od_span left = od_trim(od_span_of(a)), right = od_trim(od_span_of(b));
    if (surely_differ(left, right))
        return false;
    if (od_is_ascii(left) && od_is_ascii(right))
        return left.size == right.size; /* one starts with the other */
    od_arena arena = {0};
    bool equal = strcmp(od_name_fold(&arena, a), od_name_fold(&arena, b)) == 0 && !arena.failed;
    od_arena_free(&arena);
    return equal;
}

enum { LONGEST_WORD = 64 };

static unsigned least(unsigned a, unsigned b)
{
    return a < b ? a : b;
}

/* Edits between two words, in any letter case. Swapping two neighbours is one edit. */
static unsigned edit_distance(od_span a, od_span b)
{
    unsigned edits[LONGEST_WORD + 1][LONGEST_WORD + 1] = {{0}};
    for (size_t i = 0; i <= a.size; i++) {
        for (size_t j = 0; j <= b.size; j++) {
            if (i == 0 || j == 0) {
                edits[i][j] = (unsigned)(i + j);
                continue;
            }
            unsigned best = edits[i - 1][j - 1] + (od_lower(a.data[i - 1]) != od_lower(b.data[j - 1]));
            best = least(best, least(edits[i - 1][j], edits[i][j - 1]) + 1);
            if (i > 1 && j > 1 && a.data[i - 1] == b.data[j - 2] && a.data[i - 2] == b.data[j - 1])
                best = least(best, edits[i - 2][j - 2] + 1);
            edits[i][j] = best;
        }
    }
    return edits[a.size][b.size];
}

const char *od_nearest(const char *word, const char *const *candidates, size_t count)
{
    od_span typed = od_span_of(word);
    const char *nearest = NULL;
    unsigned best = ~0U;
    for (size_t i = 0; i < count && typed.size <= LONGEST_WORD; i++) {
        od_span candidate = od_span_of(candidates[i]);
        if (candidate.size > LONGEST_WORD)
            continue;
        unsigned edits = edit_distance(typed, candidate);
        bool part = (typed.size >= 3 && od_find_any_case(candidates[i], word)) ||
                    (candidate.size >= 3 && od_find_any_case(word, candidates[i]));
        if (edits < best && (part || edits <= 1 + typed.size / 3)) {
            best = edits;
            nearest = candidates[i];
        }
    }
    return nearest;
}

od_count_text od_grouped(uint64_t count)
{
    char digits[21];
    od_count_text grouped = {{0}};
    int size = snprintf(digits, sizeof digits, "%" PRIu64, count);
    for (int i = 0, at = 0; i < size; i++) {
        if (i && (size - i) % 3 == 0)
            grouped.text[at++] = ',';
        grouped.text[at++] = digits[i];
    }
    return grouped;
}

#include "tabular/split.h"

#include "os/simd.h"

static bool ends_cell(uint8_t byte, char separator)
{
    return byte == (uint8_t)separator || byte == '\n' || byte == '\r';
}

static size_t skip_blanks(od_span text, size_t at, char separator)
{
    while (at < text.size && text.data[at] == ' ' && separator != ' ')
        at++;
    return at;
}

size_t od_count_line_ends(od_span text)
{
    size_t count = 0;
    if (!memchr(text.data, '\n', text.size) && !memchr(text.data, '\r', text.size))
        return 0;
    for (size_t i = 0; i < text.size; i++)
        count += text.data[i] == '\r' || (text.data[i] == '\n' && (i == 0 || text.data[i - 1] != '\r'));
    return count;
}

static od_span undouble(od_span text, od_arena *arena)
{
    uint8_t *copy = od_arena_alloc(arena, text.size, 1);
    size_t size = 0;
    for (size_t i = 0; copy && i < text.size; i += text.data[i] == '"' ? 2 : 1)
        copy[size++] = text.data[i];
    return (od_span){copy ? copy : text.data, size};
}

/* The index of the quote that closes the one at `open`, or the size. */
static size_t find_closing(od_span text, size_t open, bool *doubled)
{
    for (size_t at = open + 1;; at += 2) {
        const uint8_t *quote = memchr(text.data + at, '"', text.size - at);
        if (!quote)
            return text.size;
        at = (size_t)(quote - text.data);
        if (at + 1 == text.size || quote[1] != '"')
            return at;
        *doubled = true;
    }
}

/* Takes the cell at `*at`, and leaves `*at` on what ends it. */
static od_split_result take_cell(od_span text, size_t *at, bool last, char separator, od_split *split,
                                 od_span *cell)
{
    size_t start = *at, open = skip_blanks(text, start, separator), end = open;
    if (open < text.size && text.data[open] == '"') {
        bool doubled = false;
        size_t close = find_closing(text, open, &doubled);
        if (close == text.size)
            return last ? OD_SPLIT_UNCLOSED : OD_SPLIT_SHORT;
        od_span inside = {text.data + open + 1, close - open - 1};
        size_t lines = od_count_line_ends(inside);
        end = skip_blanks(text, close + 1, separator);
        if (end == text.size || ends_cell(text.data[end], separator)) {
            split->irregular |= open != start || end != close + 1;
            split->lines += lines;
            *cell = doubled ? undouble(inside, &split->arena) : inside;
            *at = end;
            return OD_SPLIT_ROW;
        }
        /* Text follows the quote. On one line, as in "Lion" Inn, the quotes are part of the value. */
        if (lines)
            return OD_SPLIT_UNCLOSED;
        split->irregular = true;
    }
    bool quote = false;
    for (; end < text.size && !ends_cell(text.data[end], separator); end++)
        quote |= text.data[end] == '"';
    split->irregular |= quote;
    *cell = (od_span){text.data + start, end - start};
    *at = end;
    return OD_SPLIT_ROW;
}

static size_t skip_separators(od_span text, size_t at, char separator)
{
    while (at < text.size && text.data[at] == (uint8_t)separator)
        at++;
    return at;
}

od_split_result od_split_row(od_span text, bool last, od_syntax syntax, od_split *split)
{
    od_arena_reset(&split->arena);
    split->cells.size = 0;
    split->lines = 1;
    split->irregular = false;
    size_t at = syntax.merged && syntax.separator == ' ' ? skip_separators(text, 0, ' ') : 0;
    for (;;) {
        od_span cell;
        od_split_result result = take_cell(text, &at, last, syntax.separator, split, &cell);
        if (result != OD_SPLIT_ROW)
            return result;
        od_put(&split->cells, &cell, sizeof cell);
        if (at == text.size || text.data[at] != (uint8_t)syntax.separator)
            break;
        at = syntax.merged ? skip_separators(text, at, syntax.separator) : at + 1;
        at += syntax.padded && at < text.size && text.data[at] == ' ';
    }
    if (!last && at + 1 >= text.size)
        return OD_SPLIT_SHORT;
    split->ended = at < text.size;
    split->size = at + split->ended + (at + 1 < text.size && memcmp(text.data + at, "\r\n", 2) == 0);
    return OD_SPLIT_ROW;
}

void od_split_free(od_split *split)
{
    od_buffer_free(&split->cells);
    od_arena_free(&split->arena);
}

/* Each bit becomes the parity of those up to it. */
static inline uint64_t running_parity(uint64_t bits)
{
    for (unsigned shift = 1; shift < OD_SIMD_BLOCK; shift *= 2)
        bits ^= bits << shift;
    return bits;
}

od_skim od_skim_rows(od_span text, char separator, size_t width)
{
    od_skim done = {0};
    size_t separators = 0, lines = 0;
    /* What the block before leaves for this one: all bits for `inside`, the lowest for the others. */
    uint64_t inside = 0, after_mark = 1, after_closing = 0, after_return = 0;
    for (size_t at = 0; at + OD_SIMD_BLOCK <= text.size; at += OD_SIMD_BLOCK) {
        const uint8_t *block = text.data + at;
        uint64_t quotes = od_simd_find(block, '"'), feeds = od_simd_find(block, '\n');
        uint64_t returns = od_simd_find(block, '\r'), gaps = od_simd_find(block, separator);
        uint64_t quoted = running_parity(quotes) ^ inside, marks = quotes | feeds | returns | gaps;
        uint64_t closing = quotes & ~quoted;
        uint64_t faults = od_simd_find(block, 0) | (quotes & quoted & ~(marks << 1 | after_mark)) |
                          ((closing << 1 | after_closing) & ~marks) |
                          ((returns << 1 | after_return) & ~feeds);
        inside = 0 - (quoted >> 63);
        after_mark = marks >> 63;
        after_closing = closing >> 63;
        after_return = returns >> 63;
        gaps &= ~quoted;
        for (; feeds; feeds &= feeds - 1) {
            uint64_t through = feeds ^ (feeds - 1);
            size_t end = at + (size_t)__builtin_ctzll(feeds) + 1;
            lines++;
            if (quoted & feeds & through)
                continue;
            separators += (size_t)__builtin_popcountll(gaps & through);
            gaps &= ~through;
            if (faults & through || separators + 1 != width || end - done.size <= width + 1)
                return done;
            done = (od_skim){end, done.rows + 1, lines};
            separators = 0;
        }
        if (faults)
            break;
        separators += (size_t)__builtin_popcountll(gaps);
    }
    return done;
}

#include "tabular/sniff.h"

#include <cpl_string.h>

/* How well one separator reads the file. Earlier scores count first. */
enum { NAMED_COLUMNS, LABELLED, EVEN_ROWS, WIDTH, SCORES };

typedef struct trial {
    od_layout layout;
    size_t scores[SCORES];
} trial;

/* Excel's hint: a first line that reads sep=; */
static char hinted_separator(od_span head)
{
    size_t at = head.size && head.data[0] == '"';
    if (head.size < at + 5 || !EQUALN((const char *)head.data + at, "sep=", 4))
        return 0;
    char separator = (char)head.data[at + 4];
    return (char)(separator && strchr(",;|\t :^~", separator) ? separator : 0);
}

static char declared_separator(const od_policy *policy)
{
    static const char *const names[] = {"COMMA", "SEMICOLON", "TAB", "SPACE", "PIPE"};
    const char *option = od_open_option(policy, "SEPARATOR");
    for (size_t i = 0; option && !policy->source.dialect.separator && i < OD_COUNT(names); i++)
        if (EQUAL(option, names[i]))
            return ",;\t |"[i];
    return policy->source.dialect.separator;
}

/* The first rows of the file under one separator. */
typedef struct sample {
    od_buffer rows;    /* of od_cells_row, whose cells the arena owns */
    od_buffer spacing; /* a byte for each row */
    bool filled;
    od_arena arena;
} sample;

/* What follows a row's separators. A quote shows nothing, since CSV wants it right behind one. */
enum { SOME_BLANK = 1, SOME_VALUE = 2, SOME_QUOTE = 4 };

/* The splitter drops a blank before a quote, so the raw text of the row is looked at. */
static unsigned spacing_of(od_span row, char separator)
{
    unsigned spacing = 0;
    bool quoted = false;
    for (size_t i = 0; i + 1 < row.size; i++) {
        uint8_t next = row.data[i + 1];
        quoted ^= row.data[i] == '"';
        if (!quoted && row.data[i] == (uint8_t)separator && next != (uint8_t)separator)
            spacing |= next == ' ' ? SOME_BLANK : next == '"' ? SOME_QUOTE : next > ' ' ? SOME_VALUE : 0;
    }
    return spacing;
}

static void take_sample(od_span head, bool whole, od_syntax syntax, size_t most, sample *out)
{
    od_split split = {0};
    for (size_t n = 1; n <= most && head.size && od_split_row(head, whole, syntax, &split) == OD_SPLIT_ROW;
         n++) {
        od_cells_row row = od_split_cells(&split);
        od_span *cells = od_arena_alloc(&out->arena, row.count, sizeof *cells);
        for (size_t i = 0; cells && i < row.count; i++)
            cells[i] = od_arena_span(&out->arena, row.cells[i]);
        od_put(&out->rows, &(od_cells_row){cells, cells ? row.count : 0}, sizeof row);
        out->filled |= od_cells_reach(row) > 0;
        od_put_byte(&out->spacing, spacing_of((od_span){head.data, split.size}, syntax.separator));
        head = (od_span){head.data + split.size, head.size - split.size};
    }
    out->arena.failed |= out->rows.failed || out->spacing.failed || split.cells.failed || split.arena.failed;
    od_split_free(&split);
}

static trial score(const od_policy *policy, od_layout layout, sample *from)
{
    const od_cells_row *rows = OD_ITEMS(&from->rows, od_cells_row);
    size_t count = OD_ITEM_COUNT(&from->rows, od_cells_row);
    od_header header = layout.headless ? (od_header){0} : od_header_find(policy, rows, count, &from->arena);
    trial result = {.layout = layout};
    if (count && !from->filled) /* nothing but separators, which under another one would pass for a name */
        result.scores[NAMED_COLUMNS] = SIZE_MAX;
    if (header.row >= count || from->arena.failed)
        return result;
    od_cells_row names = rows[header.row];
    result.layout.rows_before = layout.headless ? 0 : header.row + 1;
    result.layout.width = names.count;
    result.layout.syntax.padded = od_cells_filled(names) > 1 && from->spacing.data[header.row] & SOME_BLANK;
    result.scores[NAMED_COLUMNS] = header.matches;
    result.scores[LABELLED] = od_cells_filled(names) < 2 ? 0 : 1 + od_cells_are_labels(names);
    result.scores[WIDTH] = names.count;
    unsigned tight = SOME_VALUE | (policy->source.dialect.as_release_1 ? SOME_QUOTE : 0);
    for (size_t i = header.row; i < count; i++) {
        result.scores[EVEN_ROWS] += rows[i].count == names.count;
        result.layout.syntax.padded &= !(from->spacing.data[i] & tight);
    }
    return result;
}

static bool beats(const trial *a, const trial *b)
{
    /* Labels alone do not make up for a separator that fits far fewer rows. */
    if (a->scores[NAMED_COLUMNS] == b->scores[NAMED_COLUMNS] && a->scores[LABELLED] && b->scores[LABELLED]) {
        if (a->scores[EVEN_ROWS] > 2 * b->scores[EVEN_ROWS] ||
            b->scores[EVEN_ROWS] > 2 * a->scores[EVEN_ROWS])
            return a->scores[EVEN_ROWS] > b->scores[EVEN_ROWS];
    }
    for (size_t i = 0; i < SCORES; i++)
        if (a->scores[i] != b->scores[i])
            return a->scores[i] > b->scores[i];
    return false;
}

od_status od_sniff(const od_policy *policy, od_span head, bool whole, char usual, od_layout *layout,
                   od_error *error)
{
    const char *headers = od_open_option(policy, "HEADERS");
    const char *merge = od_open_option(policy, "MERGE_SEPARATOR");
    char hint = hinted_separator(head), known = declared_separator(policy);
    if (!known)
        known = hint;
    const char candidates[] = {(char)(known ? known : usual), ',', '\t', '|', ';'};
    trial best = {0};
    bool failed = false;
    for (size_t i = 0; i < (known ? 1 : sizeof candidates); i++) {
        if (i && candidates[i] == candidates[0])
            continue;
        sample start = {0};
        od_layout tried = {.syntax = {.separator = candidates[i], .merged = merge && CPLTestBoolean(merge)},
                           .headless = headers && !CPLTestBoolean(headers)};
        take_sample(head, whole, tried.syntax, OD_HEAD_ROWS + (size_t)policy->source.dialect.header_row,
                    &start);
        if (hint && start.rows.size && !tried.headless)
            OD_ITEMS(&start.rows, od_cells_row)->count = 0;
        trial result = score(policy, tried, &start);
        if (i == 0 || beats(&result, &best))
            best = result;
        failed |= start.arena.failed;
        od_buffer_free(&start.rows);
        od_buffer_free(&start.spacing);
        od_arena_free(&start.arena);
    }
    *layout = best.layout;
    return failed ? od_no_memory(error) : OGRDELTA_OK;
}

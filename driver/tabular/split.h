/* Splits delimited text into rows and cells, by the rules of RFC 4180 and the usual departures from them.
 * These functions take any bytes, and read no file. */
#ifndef OD_SPLIT_H
#define OD_SPLIT_H

#include "base/arena.h"

typedef struct od_syntax {
    char separator;
    bool padded; /* a blank follows each separator */
    bool merged; /* a run of separators is one */
} od_syntax;

/* The cells of one row of a text file or a sheet. */
typedef struct od_cells_row {
    const od_span *cells;
    size_t count;
} od_cells_row;

typedef enum od_split_result {
    OD_SPLIT_ROW,
    OD_SPLIT_SHORT,    /* more text is needed */
    OD_SPLIT_UNCLOSED, /* a quote opens a cell and never closes it */
} od_split_result;

/* Starts as {0}, and is used again for each row. */
typedef struct od_split {
    od_buffer cells; /* of od_span, in the text or in `arena` */
    od_arena arena;
    size_t size;    /* with the line end */
    size_t lines;   /* that the row spans */
    bool ended;     /* it has a line end */
    bool irregular; /* it has quotes that RFC 4180 does not allow, so readers differ on it */
} od_split;

/* Splits the first row of `text`. `last` says that no text follows. */
od_split_result od_split_row(od_span text, bool last, od_syntax syntax, od_split *split);
void od_split_free(od_split *split);

static inline od_cells_row od_split_cells(const od_split *split)
{
    return (od_cells_row){OD_ITEMS(&split->cells, od_span), OD_ITEM_COUNT(&split->cells, od_span)};
}

/* LF, CRLF and CR each count as one. */
size_t od_count_line_ends(od_span text);

typedef struct od_skim {
    size_t size, rows, lines;
} od_skim;

/* Passes quickly over the first rows of `text` that are regular, not blank, free of NUL, end in LF or CRLF
 * and have exactly `width` cells, which is 2 or more. It may stop early. */
od_skim od_skim_rows(od_span text, char separator, size_t width);

#endif

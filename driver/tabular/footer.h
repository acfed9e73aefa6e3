/* Finds the lines below a table that are no rows of it: a count such as "Total: 2 rows", a row of totals, or
 * a note. A count is checked and skipped. The others might be data, so they are refused. */
#ifndef OD_FOOTER_H
#define OD_FOOTER_H

#include "tabular/header.h"

/* Starts as {0}. */
typedef struct od_footer {
    enum { OD_FOOTER_NONE, OD_FOOTER_COUNT, OD_FOOTER_TOTALS, OD_FOOTER_NOTE } kind;
    int64_t row, line; /* where it starts */
    uint64_t declared; /* by a count */
    uint64_t rows;     /* above it, without blank ones */
    uint64_t below;    /* its own rows */
    char text[80];
    bool after_blank, wordy; /* of the row before: it is blank; its first value is several words */
} od_footer;

/* Takes the rows below the header in order. `width` is the header's reach. */
void od_footer_add(od_footer *footer, od_cells_row cells, size_t width, int64_t row, int64_t line);

/* Takes rows that are known to be data. */
void od_footer_pass(od_footer *footer, uint64_t rows);

/* Sets `*end` to the first row that is not to be read, or INT64_MAX. A count that is wrong, and a footer that
 * might be data, are errors; `unit` is "line" or "row". */
od_status od_footer_check(const od_footer *footer, const od_policy *policy, const char *location,
                          const char *unit, int64_t *end, od_error *error);

#endif

/* Reads a delimited text file of any encoding row by row, as UTF-8. Only a window of the text is in memory,
 * however large the file is. */
#ifndef OD_ROWS_H
#define OD_ROWS_H

#include <cpl_vsi.h>

#include "base/encoding.h"
#include "tabular/split.h"

/* Starts as {0}. */
typedef struct od_rows {
    const char *path;
    VSILFILE *file;
    od_decoder decoder;
    od_buffer raw; /* read, and not yet decoded */
    bool ended;    /* all text has reached the window, or all before the bad bytes */
    bool bad;      /* what follows the window is not in the encoding */
    od_syntax syntax;
    od_buffer window;
    size_t at;         /* in the window: where the next row starts */
    od_split split;    /* the current row */
    int64_t row, line; /* of the current row, from 1 */
    int64_t lines_read;
    bool undecodable; /* the last failure was bytes that are not in the encoding */
} od_rows;

/* The window then holds the start of the file. `encoding` may be NULL; it and `path` are borrowed. Close
 * the rows after a failure too. */
od_status od_rows_open(od_rows *rows, const char *path, const char *encoding, od_syntax syntax,
                       od_error *error);
void od_rows_close(od_rows *rows);

/* Whether a file that is not UTF-8 has too little UTF-8 in it to be a damaged one. */
od_status od_is_code_page(const char *path, bool *code_page, od_error *error);

/* The next row, valid until the next call; it has no cells at the end of the file. Bad bytes, a NUL and an
 * unclosed quote are errors that name the line. */
od_status od_rows_next(od_rows *rows, od_cells_row *row, od_error *error);

/* Passes the next rows that od_skim_rows does, but never the file's last ones. Returns how many. */
size_t od_rows_skim(od_rows *rows, size_t width);

#endif

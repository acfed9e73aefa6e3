/* The rows of a text file, one at a time, in memory that does not grow with the file. */
#ifndef OD_ROWS_H
#define OD_ROWS_H

#include "tabular/decode.h"
#include "tabular/split.h"

/* Starts as {0}. */
typedef struct od_rows {
    od_decoder decoder;
    od_syntax syntax;
    od_buffer window;
    size_t at;         /* in the window: where the next row starts */
    od_split split;    /* the current row */
    int64_t row, line; /* of the current row, from 1 */
    int64_t lines_read;
    bool undecodable; /* the last failure was bytes that are not in the encoding */
} od_rows;

/* As od_decoder_open. The window then holds the start of the file. */
od_status od_rows_open(od_rows *rows, const char *path, const char *encoding, od_syntax syntax,
                       od_error *error);
void od_rows_close(od_rows *rows);

/* The next row, valid until the next call; it has no cells at the end of the file. Bad bytes, a NUL and an
 * unclosed quote are errors that name the line. */
od_status od_rows_next(od_rows *rows, od_cells_row *row, od_error *error);

/* Passes the next rows that od_skim_rows does, but never the file's last ones. Returns how many. */
size_t od_rows_skim(od_rows *rows, size_t width);

#endif

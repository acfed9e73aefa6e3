#include "tabular/rows.h"

#include <inttypes.h>

enum { HEAD = 1 << 20, TAIL = 1 << 14, LONGEST_ROW = 128 << 20 };

static od_span unread(const od_rows *rows)
{
    return (od_span){rows->window.data + rows->at, rows->window.size - rows->at};
}

static od_status fill(od_rows *rows, size_t wanted, od_error *error)
{
    if (rows->at)
        memmove(rows->window.data, rows->window.data + rows->at, rows->window.size -= rows->at);
    rows->at = 0;
    while (rows->window.size < wanted && !rows->decoder.ended)
        OD_TRY(od_decoder_read(&rows->decoder, &rows->window, error));
    return OGRDELTA_OK;
}

od_status od_rows_open(od_rows *rows, const char *path, const char *encoding, od_syntax syntax,
                       od_error *error)
{
    *rows = (od_rows){.syntax = syntax};
    OD_TRY(od_decoder_open(&rows->decoder, path, encoding, error));
    return fill(rows, HEAD, error);
}

void od_rows_close(od_rows *rows)
{
    od_decoder_close(&rows->decoder);
    od_buffer_free(&rows->window);
    od_split_free(&rows->split);
    *rows = (od_rows){0};
}

/* The line that the unread text has reached after `size` bytes. */
static int64_t line_at(const od_rows *rows, size_t size)
{
    const uint8_t *text = unread(rows).data;
    int64_t line = rows->lines_read + 1;
    for (size_t i = 0; i < size; i++)
        line += text[i] == '\r' || (text[i] == '\n' && (i == 0 || text[i - 1] != '\r'));
    return line;
}

static od_status refuse_nul(const od_rows *rows, size_t size, od_error *error)
{
    od_span text = unread(rows);
    const uint8_t *nul = memchr(text.data, 0, size);
    if (!nul)
        return OGRDELTA_OK;
    return od_fail(error,
                   "%s, line %" PRId64
                   ": NUL bytes, so the file is damaged or is not text; get a whole copy, or "
                   "set source.encoding",
                   rows->decoder.path, line_at(rows, (size_t)(nul - text.data)));
}

static od_status refuse_bytes(od_rows *rows, od_error *error)
{
    OD_TRY(refuse_nul(rows, unread(rows).size, error));
    rows->undecodable = true;
    return od_fail(error,
                   "%s, line %" PRId64
                   ": bytes that are not %s, so the file is damaged or in another encoding; "
                   "mend it, or set source.encoding",
                   rows->decoder.path, line_at(rows, unread(rows).size), rows->decoder.encoding);
}

static od_status split_next(od_rows *rows, od_error *error)
{
    for (;;) {
        od_span text = unread(rows);
        od_split_result result = od_split_row(text, rows->decoder.ended, rows->syntax, &rows->split);
        if (result == OD_SPLIT_ROW)
            return refuse_nul(rows, rows->split.size, error);
        OD_TRY(refuse_nul(rows, text.size, error));
        if (result == OD_SPLIT_UNCLOSED)
            return od_fail(error,
                           "%s, line %" PRId64
                           ": a quote is not closed, so the file is cut or damaged; get a "
                           "whole copy, or close the quote",
                           rows->decoder.path, rows->line);
        if (text.size >= LONGEST_ROW)
            return od_fail(error,
                           "%s, line %" PRId64 ": the row is longer than %d MB; is a quote not closed?",
                           rows->decoder.path, rows->line, LONGEST_ROW >> 20);
        OD_TRY(fill(rows, text.size < LONGEST_ROW / 2 ? 2 * text.size : LONGEST_ROW, error));
        if (rows->decoder.bad)
            return refuse_bytes(rows, error);
    }
}

od_status od_rows_next(od_rows *rows, od_cells_row *row, od_error *error)
{
    *row = (od_cells_row){0};
    if (unread(rows).size < 2 * (size_t)TAIL && !rows->decoder.ended)
        OD_TRY(fill(rows, 4 * (size_t)TAIL, error));
    if (rows->decoder.bad)
        return refuse_bytes(rows, error);
    if (unread(rows).size == 0)
        return OGRDELTA_OK;
    rows->row++;
    rows->line = rows->lines_read + 1;
    OD_TRY(split_next(rows, error));
    if (rows->split.cells.failed || rows->split.arena.failed)
        return od_no_memory(error);
    rows->at += rows->split.size;
    rows->lines_read += (int64_t)rows->split.lines;
    od_span *first = OD_ITEMS(&rows->split.cells, od_span);
    *row = od_split_cells(&rows->split);
    if (row->count == 1 && od_span_equal(*first, od_span_of("\x1A"))) { /* the end of a file under DOS */
        first->size = 0;
        rows->split.irregular = true;
    }
    return OGRDELTA_OK;
}

size_t od_rows_skim(od_rows *rows, size_t width)
{
    od_span text = unread(rows);
    if (text.size <= TAIL)
        return 0;
    od_skim skim = od_skim_rows((od_span){text.data, text.size - TAIL}, rows->syntax.separator, width);
    rows->at += skim.size;
    rows->row += (int64_t)skim.rows;
    rows->lines_read += (int64_t)skim.lines;
    return skim.rows;
}

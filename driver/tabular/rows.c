#include "tabular/rows.h"

#include <cpl_error.h>
#include <errno.h>
#include <inttypes.h>

enum { CHUNK = 1 << 18, HEAD = 1 << 20, TAIL = 1 << 14, LONGEST_ROW = 128 << 20 };

static od_span unread(const od_rows *rows)
{
    return (od_span){rows->window.data + rows->at, rows->window.size - rows->at};
}

static void drop_front(od_buffer *buffer, size_t size)
{
    if (size)
        memmove(buffer->data, buffer->data + size, buffer->size -= size);
}

/* Appends a chunk to `raw`. An archive that is cut or corrupt shows only as an error of GDAL's. */
static od_status read_chunk(od_rows *rows, od_error *error)
{
    errno = 0;
    if (!rows->file && !(rows->file = VSIFOpenL(rows->path, "rb")))
        return od_fail(error, "cannot open %s: %s", rows->path, VSIStrerror(errno ? errno : ENOENT));
    uint8_t *at = od_buffer_reserve(&rows->raw, CHUNK);
    if (!at)
        return od_no_memory(error);
    GUInt32 errors = CPLGetErrorCounter();
    CPLPushErrorHandler(CPLQuietErrorHandler);
    size_t size = VSIFReadL(at, 1, CHUNK, rows->file);
    if (size && size < CHUNK) /* in a zip file, only a read that gets nothing marks the end */
        size += VSIFReadL(at + size, 1, CHUNK - size, rows->file);
    CPLPopErrorHandler();
    rows->raw.size += size;
    rows->ended = size < CHUNK;
    if (CPLGetErrorCounter() != errors && CPLGetLastErrorType() >= CE_Failure)
        return od_fail(error, "%s is damaged: %s", rows->path, CPLGetLastErrorMsg());
    if (rows->ended && !VSIFEofL(rows->file))
        return od_fail(error, "%s cannot be read to its end", rows->path);
    return OGRDELTA_OK;
}

static od_status decode_chunk(od_rows *rows, od_error *error)
{
    drop_front(&rows->raw, od_decode_text(&rows->decoder, od_buffer_span(&rows->raw), &rows->window));
    rows->bad = rows->raw.size >= (rows->ended ? 1 : OD_LONGEST_CHARACTER);
    rows->ended |= rows->bad;
    return od_buffer_check(&rows->window, error);
}

static od_status fill(od_rows *rows, size_t wanted, od_error *error)
{
    drop_front(&rows->window, rows->at);
    rows->at = 0;
    while (rows->window.size < wanted && !rows->ended) {
        OD_TRY(read_chunk(rows, error));
        OD_TRY(decode_chunk(rows, error));
    }
    return OGRDELTA_OK;
}

od_status od_rows_open(od_rows *rows, const char *path, const char *encoding, od_syntax syntax,
                       od_error *error)
{
    *rows = (od_rows){.path = path, .syntax = syntax};
    OD_TRY(read_chunk(rows, error));
    od_span start = od_buffer_span(&rows->raw);
    rows->decoder = od_decoder_new(&start, encoding);
    drop_front(&rows->raw, rows->raw.size - start.size);
    OD_TRY(decode_chunk(rows, error));
    return fill(rows, HEAD, error);
}

void od_rows_close(od_rows *rows)
{
    if (rows->file)
        (void)VSIFCloseL(rows->file);
    od_decoder_free(&rows->decoder);
    od_buffer_free(&rows->raw);
    od_buffer_free(&rows->window);
    od_split_free(&rows->split);
    *rows = (od_rows){0};
}

od_status od_is_code_page(const char *path, bool *code_page, od_error *error)
{
    od_rows rows = {.path = path};
    uint64_t sequences = 0, strays = 0;
    od_status status = OGRDELTA_OK;
    while (!rows.ended && (status = read_chunk(&rows, error)) == OGRDELTA_OK) {
        size_t at = 0, spared = rows.ended ? 0 : OD_LONGEST_CHARACTER;
        while (at + spared < rows.raw.size) {
            size_t end = at + od_utf8_prefix((od_span){rows.raw.data + at, rows.raw.size - at});
            if (end == at)
                strays++, at++;
            for (; at < end; at++)
                sequences += rows.raw.data[at] >= 0xC0;
        }
        drop_front(&rows.raw, at);
    }
    od_rows_close(&rows);
    /* A letter before a quotation mark or a no-break space can be UTF-8 by chance, but that is rare. */
    *code_page = strays > 10 * sequences;
    return status;
}

/* The line that the unread text has reached after `size` bytes. */
static int64_t line_at(const od_rows *rows, size_t size)
{
    return rows->lines_read + 1 + (int64_t)od_count_line_ends((od_span){unread(rows).data, size});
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
                   rows->path, line_at(rows, (size_t)(nul - text.data)));
}

static od_status refuse_bytes(od_rows *rows, od_error *error)
{
    OD_TRY(refuse_nul(rows, unread(rows).size, error));
    rows->undecodable = true;
    return od_fail(error,
                   "%s, line %" PRId64
                   ": bytes that are not %s, so the file is damaged or in another encoding; "
                   "mend it, or set source.encoding",
                   rows->path, line_at(rows, unread(rows).size), rows->decoder.encoding);
}

static od_status split_next(od_rows *rows, od_error *error)
{
    for (;;) {
        od_span text = unread(rows);
        od_split_result result = od_split_row(text, rows->ended, rows->syntax, &rows->split);
        if (result == OD_SPLIT_ROW)
            return refuse_nul(rows, rows->split.size, error);
        OD_TRY(refuse_nul(rows, text.size, error));
        if (result == OD_SPLIT_UNCLOSED)
            return od_fail(error,
                           "%s, line %" PRId64
                           ": a quote is not closed, so the file is cut or damaged; get a "
                           "whole copy, or close the quote",
                           rows->path, rows->line);
        if (text.size >= LONGEST_ROW)
            return od_fail(error,
                           "%s, line %" PRId64 ": the row is longer than %d MB; is a quote not closed?",
                           rows->path, rows->line, LONGEST_ROW >> 20);
        OD_TRY(fill(rows, text.size < LONGEST_ROW / 2 ? 2 * text.size : LONGEST_ROW, error));
        if (rows->bad)
            return refuse_bytes(rows, error);
    }
}

od_status od_rows_next(od_rows *rows, od_cells_row *row, od_error *error)
{
    *row = (od_cells_row){0};
    if (unread(rows).size < 2 * (size_t)TAIL && !rows->ended)
        OD_TRY(fill(rows, 4 * (size_t)TAIL, error));
    if (rows->bad)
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

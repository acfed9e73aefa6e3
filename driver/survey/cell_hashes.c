#include "survey/cell_hashes.h"

#include <errno.h>
#include <stdlib.h>

#include "os/file.h"

enum { BLOCK_CELLS = 1 << 18, LEAST_BLOCK_ROWS = 256 };

static od_status fail(od_error *error)
{
    return od_fail(error, "cannot use a temporary file in %s: %s. Set TMPDIR to another folder",
                   od_temporary_folder(), strerror(errno));
}

od_status od_cell_hashes_open(od_cell_hashes *hashes, size_t width, od_error *error)
{
    *hashes =
        (od_cell_hashes){.file = -1, .width = width, .block_rows = BLOCK_CELLS / width + LEAST_BLOCK_ROWS};
    hashes->block = calloc(hashes->block_rows * width, sizeof *hashes->block);
    return hashes->block ? OGRDELTA_OK : od_no_memory(error);
}

void od_cell_hashes_close(od_cell_hashes *hashes)
{
    if (hashes->width)
        od_file_close(hashes->file);
    free(hashes->block);
    *hashes = (od_cell_hashes){.rows = hashes->rows};
}

static uint64_t offset_of(const od_cell_hashes *hashes, size_t first_row, size_t column)
{
    return ((uint64_t)first_row * hashes->width + column * hashes->block_rows) * sizeof *hashes->block;
}

od_status od_cell_hashes_add(od_cell_hashes *hashes, const uint64_t *row, od_error *error)
{
    size_t at = hashes->rows++ % hashes->block_rows;
    for (size_t column = 0; column < hashes->width; column++)
        hashes->block[column * hashes->block_rows + at] = row[column];
    if (at + 1 < hashes->block_rows)
        return OGRDELTA_OK;
    if (hashes->file < 0)
        hashes->file = od_temporary_file(od_temporary_folder());
    od_span bytes = {(const uint8_t *)hashes->block, (size_t)offset_of(hashes, hashes->block_rows, 0)};
    if (hashes->file < 0 || !od_write_at(hashes->file, bytes.data, bytes.size,
                                         offset_of(hashes, hashes->rows - hashes->block_rows, 0)))
        return fail(error);
    return OGRDELTA_OK;
}

od_status od_cell_hashes_load(const od_cell_hashes *hashes, size_t column, uint64_t *out, od_error *error)
{
    size_t row = 0;
    for (; row + hashes->block_rows <= hashes->rows; row += hashes->block_rows)
        if (!od_read_at(hashes->file, (uint8_t *)(out + row), hashes->block_rows * sizeof *out,
                        offset_of(hashes, row, column)))
            return fail(error);
    memcpy(out + row, hashes->block + column * hashes->block_rows, (hashes->rows - row) * sizeof *out);
    return OGRDELTA_OK;
}

#include "survey/cell_hashes.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "os/file.h"

enum { BLOCK_CELLS = 1 << 18, LEAST_BLOCK_ROWS = 256 };

static od_status fail(od_error *error)
{
    return od_fail(error, "cannot use a temporary file in %s: %s. Set TMPDIR to another folder",
                   od_temporary_folder(), strerror(errno));
}

od_status od_cell_hashes_open(od_cell_hashes *prints, size_t width, od_error *error)
{
    *prints =
        (od_cell_hashes){.file = -1, .width = width, .block_rows = BLOCK_CELLS / width + LEAST_BLOCK_ROWS};
    prints->block = calloc(prints->block_rows * width, sizeof *prints->block);
    return prints->block ? OGRDELTA_OK : od_no_memory(error);
}

void od_cell_hashes_close(od_cell_hashes *prints)
{
    if (prints->width && prints->file >= 0)
        close(prints->file);
    free(prints->block);
    *prints = (od_cell_hashes){0};
}

static uint64_t offset_of(const od_cell_hashes *prints, size_t first_row, size_t column)
{
    return ((uint64_t)first_row * prints->width + column * prints->block_rows) * sizeof *prints->block;
}

od_status od_cell_hashes_add(od_cell_hashes *prints, const uint64_t *row, od_error *error)
{
    size_t place = prints->rows++ % prints->block_rows;
    for (size_t column = 0; column < prints->width; column++)
        prints->block[column * prints->block_rows + place] = row[column];
    if (place + 1 < prints->block_rows)
        return OGRDELTA_OK;
    if (prints->file < 0)
        prints->file = od_temporary_file(od_temporary_folder());
    od_span bytes = {(const uint8_t *)prints->block, (size_t)offset_of(prints, prints->block_rows, 0)};
    if (prints->file < 0 || !od_write_at(prints->file, bytes.data, bytes.size,
                                         offset_of(prints, prints->rows - prints->block_rows, 0)))
        return fail(error);
    return OGRDELTA_OK;
}

od_status od_cell_hashes_load(const od_cell_hashes *prints, size_t column, uint64_t *out, od_error *error)
{
    size_t row = 0;
    for (; row + prints->block_rows <= prints->rows; row += prints->block_rows)
        if (!od_read_at(prints->file, (uint8_t *)(out + row), prints->block_rows * sizeof *out,
                        offset_of(prints, row, column)))
            return fail(error);
    memcpy(out + row, prints->block + column * prints->block_rows, (prints->rows - row) * sizeof *out);
    return OGRDELTA_OK;
}

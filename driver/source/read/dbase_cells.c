#include "source/read/dbase_cells.h"

#include <math.h>

#include "base/number.h"
#include "source/read/direct_values.h"

/* The header, and each field's descriptor after it, have DESCRIPTOR bytes. */
enum { DESCRIPTOR = 32, TYPE_AT = 11, WIDTH_AT = 16 };

static od_value corrected(const od_column *column, od_span text, od_value read)
{
    od_value written = od_value_of_text(column, text);
    /* Writers print a double with more decimals than it has. */
    bool fraction = od_is_decimal(&written) && memchr(written.bytes.data, '.', written.bytes.size);
    return fraction && column->type == OFTReal && od_number_of(&written) == read.real ? read : written;
}

od_status od_dbase_correct(const od_input *input, od_shapefile_probe *probe, int64_t record, od_value *values,
                           od_arena *arena, od_error *error)
{
    const od_shapefile *file = &input->shapefile;
    uint8_t *header = od_arena_alloc(arena, file->header_size + file->record_size, 1);
    if (!header)
        return od_no_memory(error);
    uint8_t *row = header + file->header_size;
    OD_TRY(od_shapefile_read(file, probe, OD_DBF, 0, header, file->header_size, error));
    OD_TRY(od_shapefile_read(file, probe, OD_DBF, file->header_size + (uint64_t)record * file->record_size,
                             row, file->record_size, error));
    od_reader fields = od_reader_of((od_span){header, file->header_size});
    od_reader cells = od_reader_of((od_span){row, file->record_size});
    od_get(&fields, DESCRIPTOR);
    od_get(&cells, 1); /* the mark of a deleted record */
    for (size_t i = 0; i < input->links.count; i++) {
        const od_link *link = &input->links.items[i];
        const uint8_t *field = link->kind == OD_LINK_FIELD ? od_get(&fields, DESCRIPTOR) : NULL;
        const uint8_t *cell = field ? od_get(&cells, field[WIDTH_AT]) : NULL;
        if (cell && od_is_number(&values[i]) && (field[TYPE_AT] == 'N' || field[TYPE_AT] == 'F'))
            values[i] = corrected(&link->own, (od_span){cell, field[WIDTH_AT]}, values[i]);
    }
    return OGRDELTA_OK;
}

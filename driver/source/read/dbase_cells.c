#include "source/read/dbase_cells.h"

#include <cpl_string.h>
#include <math.h>

#include "base/number.h"
#include "source/read/direct_values.h"

/* The header, and each field's descriptor after it, have DESCRIPTOR bytes. */
enum { DESCRIPTOR = 32, TYPE_AT = 11, WIDTH_AT = 16 };
enum { FIRST_PRINTABLE = ' ', PRINTABLES = '~' - ' ' + 1 };

static bool keeps_ascii(const char *encoding)
{
    char ascii[PRINTABLES + 1] = "";
    for (int i = 0; i < PRINTABLES; i++)
        ascii[i] = (char)(FIRST_PRINTABLE + i);
    char *recoded = CPLRecode(ascii, encoding, CPL_ENC_UTF8);
    bool same = strcmp(recoded, ascii) == 0;
    CPLFree(recoded);
    return same;
}

od_status od_dbase_table_read(const od_input *input, od_arena *arena, od_dbase_table *table, od_error *error)
{
    const od_shapefile *file = &input->shapefile;
    size_t count = (size_t)OGR_FD_GetFieldCount(OGR_L_GetLayerDefn(input->handle.layer));
    uint8_t *header = od_arena_alloc(arena, count, DESCRIPTOR);
    od_dbase_field *fields = od_arena_alloc(arena, count, sizeof *fields);
    const char *encoding = GDALGetMetadataItem(input->handle.layer, "SOURCE_ENCODING", "SHAPEFILE");
    encoding =
        encoding && *encoding && !EQUAL(encoding, CPL_ENC_UTF8) ? od_arena_text(arena, encoding) : NULL;
    OD_TRY(od_arena_check(arena, error));
    od_shapefile_probe probe = {0};
    od_status status = od_shapefile_read(file, &probe, OD_DBF, DESCRIPTOR, header, count * DESCRIPTOR, error);
    od_shapefile_probe_close(&probe);
    OD_TRY(status);
    /* A record starts with the mark of a deleted one. */
    for (uint32_t i = 0, at = 1; i < count; at += fields[i++].width, header += DESCRIPTOR) {
        fields[i] = (od_dbase_field){at, header[WIDTH_AT], header[TYPE_AT]};
        if (at + fields[i].width > file->record_size)
            return od_fail(error,
                           "%s is damaged: its columns are wider than its rows; get the delivery again",
                           file->paths[OD_DBF]);
    }
    *table = (od_dbase_table){file, fields, encoding, encoding && keeps_ascii(encoding)};
    return OGRDELTA_OK;
}

/* What GDAL takes of a cell: all up to a NUL, without the outer blanks. */
static od_span content_of(const uint8_t *at, size_t width)
{
    const uint8_t *end = memchr(at, 0, width);
    for (end = end ? end : at + width; end > at && end[-1] == ' ';)
        end--;
    while (at < end && *at == ' ')
        at++;
    return (od_span){at, (size_t)(end - at)};
}

static od_value text_of(const od_dbase_table *table, od_span cell, od_arena *arena)
{
    bool same = !table->encoding || table->keeps_ascii;
    for (size_t i = 0; table->encoding && i < cell.size; i++)
        same &= (unsigned)cell.data[i] - FIRST_PRINTABLE < PRINTABLES;
    const char *text = od_arena_copy(arena, cell);
    if (same)
        return od_bytes(OD_TEXT, (od_span){(const uint8_t *)text, arena->failed ? 0 : cell.size});
    char *recoded = CPLRecode(text, table->encoding, CPL_ENC_UTF8);
    text = od_arena_text(arena, recoded);
    CPLFree(recoded);
    return od_text(text);
}

/* Digits, perhaps after a minus, and in a real perhaps with a point. */
static bool read_number(od_span cell, OGRFieldType type, od_value *value)
{
    char text[UINT8_MAX + 1];
    size_t sign = *cell.data == '-', digits = 0, points = 0;
    uint64_t whole = 0;
    for (size_t i = sign; i < cell.size; i++) {
        unsigned digit = (unsigned)cell.data[i] - '0';
        digits += digit < 10;
        points += cell.data[i] == '.';
        whole = 10 * whole + digit;
    }
    if (!digits || sign + digits + points != cell.size || points > (type == OFTReal))
        return false;
    if (type != OFTReal) {
        *value = od_integer((int64_t)(sign ? 0 - whole : whole));
        return digits <= (type == OFTInteger ? 9U : 18U);
    }
    memcpy(text, cell.data, cell.size);
    text[cell.size] = '\0';
    *value = od_real(od_strtod_c(text));
    return fabs(value->real) < (double)OD_EXACT_IN_DOUBLE;
}

static bool read_date(od_span cell, od_value *value)
{
    const uint8_t *at = cell.data;
    return cell.size == 8 &&
           od_direct_date(
               (od_span){(uint8_t[]){at[0], at[1], at[2], at[3], '-', at[4], at[5], '-', at[6], at[7]}, 10},
               value);
}

bool od_dbase_cell(const od_dbase_table *table, const uint8_t *row, const od_link *link, od_arena *arena,
                   od_value *value)
{
    const od_dbase_field *field = &table->fields[link->index];
    od_span cell = content_of(row + field->at, field->width);
    OGRFieldType type = link->own.type;
    *value = od_text(NULL);
    if (type == OFTString) {
        *value = cell.size ? text_of(table, cell, arena) : *value;
        return true;
    }
    if (type == OFTDate)
        return !cell.size || od_span_equal(cell, od_span_of("00000000")) || read_date(cell, value);
    if (field->type == 'L') {
        *value = od_integer(cell.size && *cell.data == 'T');
        return cell.size == 1 && (*cell.data == 'T' || *cell.data == 'F');
    }
    return !cell.size || *cell.data == '*' || read_number(cell, type, value);
}

static od_value corrected(const od_column *column, od_span text, od_value read)
{
    od_value written = od_value_of_text(column, text);
    /* Writers print a double with more decimals than it has. */
    bool fraction = od_is_decimal(&written) && memchr(written.bytes.data, '.', written.bytes.size);
    bool is_real = column->type == OFTReal && (fraction || written.tag == OD_REAL);
    return is_real && od_number_of(&written) == read.real ? read : written;
}

od_status od_dbase_correct(const od_input *input, const od_dbase_table *table, od_shapefile_probe *probe,
                           int64_t record, od_value *values, od_arena *arena, od_error *error)
{
    const od_shapefile *file = &input->shapefile;
    uint8_t *row = od_arena_alloc(arena, file->record_size, 1);
    if (!row)
        return od_no_memory(error);
    OD_TRY(od_shapefile_read(file, probe, OD_DBF, file->header_size + (uint64_t)record * file->record_size,
                             row, file->record_size, error));
    for (size_t i = 0; i < input->links.count; i++) {
        const od_link *link = &input->links.items[i];
        const od_dbase_field *field = link->kind == OD_LINK_FIELD ? &table->fields[link->index] : NULL;
        if (field && od_is_number(&values[i]) && (field->type == 'N' || field->type == 'F'))
            values[i] = corrected(&link->own, (od_span){row + field->at, field->width}, values[i]);
    }
    return OGRDELTA_OK;
}

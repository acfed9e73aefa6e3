#include "canon/cell.h"

#include <stdlib.h>

#include "canon/reading.h"
#include "canon/text.h"

od_cells *od_cells_new(void)
{
    return calloc(1, sizeof(od_cells));
}

void od_cells_free(od_cells *cells)
{
    if (!cells)
        return;
    od_arena_free(&cells->arena);
    od_buffer_free(&cells->scratch);
    free(cells);
}

od_type od_type_of_column(const od_column *column)
{
    switch (column->type) {
    case OFTInteger:
    case OFTInteger64:
    case OFTReal:
        return column->subtype == OFSTBoolean ? OD_TYPE_BOOLEAN : OD_TYPE_NUMBER;
    case OFTDate:
    case OFTTime:
    case OFTDateTime:
        return OD_TYPE_DATETIME;
    case OFTBinary:
        return OD_TYPE_BINARY;
    case OFTIntegerList:
    case OFTInteger64List:
    case OFTRealList:
    case OFTStringList:
        return OD_TYPE_JSON;
    default:
        return column->subtype == OFSTJSON ? OD_TYPE_JSON : OD_TYPE_TEXT;
    }
}

static od_status put_form(od_buffer *out, od_form form, od_span payload, od_error *error)
{
    od_put_byte(out, form);
    od_put_span(out, payload);
    return od_buffer_check(out, error);
}

od_status od_cell_canonical(od_cells *cells, const od_rule *rule, od_span null_token, const od_value *value,
                            od_buffer *out, od_error *error)
{
    if (rule->type == OD_TYPE_TEXT && value->tag == OD_TEXT && !value->decimal && od_rule_is_plain(rule) &&
        od_is_ascii(value->bytes))
        return put_form(out, OD_FORM_TEXT, value->bytes, error);
    od_reading reading;
    od_cells_reset(cells);
    OD_TRY(od_read_or_fail(cells, rule, rule->type, value, &reading, error));
    return put_form(out, reading.form, reading.form == OD_FORM_NULL ? null_token : reading.payload, error);
}

/* A sheet's cells into typed fields. A column gets the narrowest type that loses nothing, else it is text. */
#include <cpl_string.h>
#include <ogr_api.h>

#include "base/field.h"
#include "base/number.h"
#include "tabular/conventions.h"
#include "tabular/footer.h"
#include "tabular/readings.h"
#include "tabular/sheet.h"

static const int64_t from_1900_to_1904 = 1462 * INT64_C(86400000), exact_in_double = INT64_C(1) << 53;

/* What a column holds: a bit for each od_tag, and these. */
enum { HAS_TRUTH = 1 << 16, HAS_LONG = 1 << 17, HAS_HUGE = 1 << 18 };

typedef struct sheet_column {
    od_column column;
    unsigned holds;
    int field;      /* -1 for a column with no name and no value */
    bool only_text; /* the policy says so */
} sheet_column;

typedef struct table {
    od_sheet *sheet;
    size_t first, end; /* rows */
    sheet_column *columns;
    bool decimal_commas; /* in some text */
    od_buffer text;
} table;

static od_cell_kind kind_at(const od_sheet *sheet, size_t row, size_t column)
{
    return (od_cell_kind)sheet->kinds.kinds[row * sheet->kinds.columns + column];
}

/* Whether a program may have printed a number so: 007, +7 and 1.50 were typed as text. */
static bool is_printed_number(od_span text)
{
    const char *digits = (const char *)text.data + (text.data[0] == '-');
    char last = (char)text.data[text.size - 1];
    return od_is_digit(digits[0]) && od_is_digit(last) && (digits[0] != '0' || !od_is_digit(digits[1])) &&
           !(last == '0' && strchr(digits, '.')) && (strchr(digits, '.') || !strpbrk(digits, "eE"));
}

/* ODS writes a time of day as a duration: PT10H06M31S. One of a day or more is not a time. */
static bool parse_duration(od_span text, od_value *time)
{
    char hours[3], minutes[3], seconds[16], clock[OD_MOMENT_TEXT];
    if (sscanf((const char *)text.data, "PT%2[0-9]H%2[0-9]M%15[0-9.]S", hours, minutes, seconds) != 3)
        return false;
    (void)snprintf(clock, sizeof clock, "%s:%s%s:%s%s", hours, minutes[1] ? "" : "0", minutes,
                   strcspn(seconds, ".") > 1 ? "" : "0", seconds);
    return od_moment_parse(od_span_of(clock), time);
}

static od_value cell_value(const od_sheet *sheet, size_t row, size_t column)
{
    od_span text = sheet->rows[row].cells[column];
    od_cell_kind kind = kind_at(sheet, row, column);
    od_value value = od_bytes(text.size ? OD_TEXT : OD_NULL, text), parsed;
    if (kind > OD_CELL_TRUTH && !sheet->as_release_1)
        return od_integer(kind == OD_CELL_TRUE);
    if (!text.size || kind == OD_CELL_TEXT)
        return value;
    if (kind >= OD_CELL_TRUTH)
        return od_integer(strchr("1tT", text.data[0]) != NULL);
    if (od_number_parse(text, &parsed)) {
        bool too_long = parsed.tag == OD_REAL && !strpbrk((const char *)text.data, ".eE");
        return !too_long && (kind == OD_CELL_VALUE || is_printed_number(text)) ? parsed : value;
    }
    if (kind == OD_CELL_VALUE && !sheet->as_release_1 && parse_duration(text, &parsed))
        return parsed;
    if (!od_moment_parse(text, &parsed))
        return value;
    if (sheet->kinds.from_1904 && parsed.tag != OD_TIME && text.data[4] == '/') {
        parsed.moment = od_moment_at(od_moment_instant(&parsed.moment) + from_1900_to_1904);
        parsed.moment.zone = 0;
    }
    return parsed;
}

static void survey_cell(table *from, size_t row, size_t index)
{
    od_value value = cell_value(from->sheet, row, index);
    unsigned *holds = &from->columns[index].holds;
    if (value.tag == OD_TEXT && !from->decimal_commas && strpbrk((const char *)value.bytes.data, ",.")) {
        od_readings readings;
        od_number_readings(value.bytes, &readings);
        from->decimal_commas = readings.valid == 1U << OD_COMMA;
    }
    if (value.tag == OD_NULL)
        return;
    *holds |= kind_at(from->sheet, row, index) >= OD_CELL_TRUTH ? HAS_TRUTH : 1U << value.tag;
    if (value.tag == OD_INTEGER && value.integer != (int32_t)value.integer)
        *holds |= value.integer > exact_in_double || value.integer < -exact_in_double ? HAS_HUGE : HAS_LONG;
}

static OGRFieldType type_for(unsigned holds)
{
    const unsigned integers = 1U << OD_INTEGER | HAS_TRUTH | HAS_LONG;
    if (holds == 0)
        return OFTString;
    if (!(holds & ~(integers | HAS_HUGE)))
        return holds & (HAS_LONG | HAS_HUGE) ? OFTInteger64 : OFTInteger;
    if (!(holds & ~(integers | 1U << OD_REAL)))
        return OFTReal;
    if (!(holds & ~(1U << OD_DATE | 1U << OD_DATETIME)))
        return holds == 1U << OD_DATE ? OFTDate : OFTDateTime;
    return holds == 1U << OD_TIME ? OFTTime : OFTString;
}

static od_status find_end(table *from, const od_policy *policy, od_error *error)
{
    const od_sheet *sheet = from->sheet;
    size_t width = od_cells_reach(sheet->rows[sheet->header.row]);
    od_footer footer = {0};
    int64_t end;
    for (size_t i = from->first; i < sheet->kinds.rows; i++)
        od_footer_add(&footer, sheet->rows[i], width, (int64_t)i, (int64_t)i + 1);
    OD_TRY(od_footer_check(&footer, policy, sheet->location, "row", &end, error));
    from->end = end == INT64_MAX ? sheet->kinds.rows : (size_t)end;
    return OGRDELTA_OK;
}

static bool had_decimal_commas(const od_policy *policy, const char *column)
{
    od_conventions *earlier = policy->source.dialect.conventions;
    return earlier && od_conventions_recall(earlier, od_renamed(policy, column), OD_TYPE_NUMBER).possible ==
                          1U << OD_COMMA;
}

static od_status plan_columns(table *from, const od_policy *policy, od_error *error)
{
    od_sheet *sheet = from->sheet;
    od_strings names = {0};
    const char *location =
        od_arena_printf(&sheet->arena, "%s, row %zu", sheet->location, sheet->header.row + 1);
    if (from->first)
        OD_TRY(od_header_names(sheet->rows[sheet->header.row], location, &sheet->arena, &names, error));
    for (size_t row = from->first; row < from->end; row++)
        for (size_t i = 0; i < sheet->kinds.columns; i++)
            survey_cell(from, row, i);
    const char *types = od_open_option(policy, "FIELD_TYPES");
    int fields = 0;
    for (size_t i = 0; i < sheet->kinds.columns; i++) {
        sheet_column *column = &from->columns[i];
        bool named = i < names.count && *names.items[i];
        column->field = named || column->holds ? fields++ : -1;
        if (column->field < 0)
            continue;
        column->column.name = named         ? names.items[i]
                              : from->first ? od_header_stand_in(&names, i, &sheet->arena)
                                            : od_arena_printf(&sheet->arena, "Field%zu", i + 1);
        column->column.type = types && EQUAL(types, "STRING") ? OFTString : type_for(column->holds);
        column->column.subtype =
            column->column.type == OFTInteger && column->holds == HAS_TRUTH ? OFSTBoolean : OFSTNone;
        column->only_text = od_rule_for(policy, column->column.name).type == OD_TYPE_TEXT;
        from->decimal_commas |= had_decimal_commas(policy, column->column.name);
    }
    return od_arena_check(&sheet->arena, error);
}

/* Among decimal commas the number 1.234, once it is text, would be read as 1234. A zero behind prevents it.
 */
static void set_text(table *from, OGRFeatureH feature, const sheet_column *column, const od_value *value)
{
    from->text.size = 0;
    od_value_print(value, &from->text);
    if (value->tag == OD_REAL && from->decimal_commas && !column->only_text) {
        od_readings readings;
        od_number_readings(od_buffer_span(&from->text), &readings);
        if (readings.valid && !od_readings_agree(&readings, OD_ANY_CONVENTION))
            od_put_byte(&from->text, '0');
    }
    OGR_F_SetFieldString(feature, column->field, od_buffer_text(&from->text));
}

static bool add_row(table *from, OGRLayerH layer, size_t row)
{
    OGRFeatureH feature = OGR_F_Create(OGR_L_GetLayerDefn(layer));
    for (size_t i = 0; i < from->sheet->kinds.columns; i++) {
        const sheet_column *column = &from->columns[i];
        od_value value = cell_value(from->sheet, row, i);
        if (value.tag == OD_NULL)
            continue;
        if (column->column.type == OFTString)
            set_text(from, feature, column, &value);
        else
            od_field_set(feature, column->field, &column->column, &value, &from->text);
    }
    bool added = OGR_F_SetFID(feature, (GIntBig)row + 1) == OGRERR_NONE &&
                 OGR_L_CreateFeature(layer, feature) == OGRERR_NONE;
    OGR_F_Destroy(feature);
    return added && !from->text.failed;
}

static bool add_layer(table *from, GDALDatasetH dataset)
{
    char *options[] = {"ADVERTIZE_UTF8=YES", NULL};
    OGRLayerH layer = GDALDatasetCreateLayer(dataset, from->sheet->name, NULL, wkbNone, options);
    bool added = layer != NULL;
    for (size_t i = 0; added && i < from->sheet->kinds.columns; i++) {
        if (from->columns[i].field < 0)
            continue;
        OGRFieldDefnH field = od_field_of_column(&from->columns[i].column);
        added = OGR_L_CreateField(layer, field, FALSE) == OGRERR_NONE;
        OGR_Fld_Destroy(field);
    }
    for (size_t row = from->first; added && row < from->end; row++)
        added = add_row(from, layer, row);
    if (layer && !added)
        (void)GDALDatasetDeleteLayer(dataset, GDALDatasetGetLayerCount(dataset) - 1);
    return added;
}

od_status od_sheet_to_layer(od_sheet *sheet, const od_policy *policy, GDALDatasetH dataset, od_error *error)
{
    const char *headers = od_open_option(policy, "HEADERS");
    table from = {.sheet = sheet,
                  .first = headers && EQUAL(headers, "DISABLE") ? 0 : sheet->header.row + 1,
                  .columns = od_arena_alloc(&sheet->arena, sheet->kinds.columns, sizeof(sheet_column)),
                  .decimal_commas = policy->source.dialect.decimal_separator == ','};
    if (!from.columns)
        return od_no_memory(error);
    OD_TRY(find_end(&from, policy, error));
    OD_TRY(plan_columns(&from, policy, error));
    bool added = add_layer(&from, dataset);
    od_buffer_free(&from.text);
    return added ? OGRDELTA_OK : od_no_memory(error);
}

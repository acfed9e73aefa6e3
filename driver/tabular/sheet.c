#include "tabular/sheet.h"

#include <cpl_string.h>
#include <ogr_api.h>

#include "tabular/config_option.h"
#include "tabular/table.h"

static const char *const settings[][2] = {
    {"OGR_XLSX_HEADERS", "DISABLE"},    {"OGR_ODS_HEADERS", "DISABLE"},    {"OGR_XLS_HEADERS", "DISABLE"},
    {"OGR_XLSX_FIELD_TYPES", "STRING"}, {"OGR_ODS_FIELD_TYPES", "STRING"}, {"OGR_XLS_FIELD_TYPES", "STRING"},
};

typedef struct book {
    const od_policy *policy;
    const char *path;
    GDALDatasetH raw, out;
    od_status passed_over; /* the first failure of a sheet that may not be the table */
    od_error why;
} book;

static od_status read_row(od_sheet *sheet, OGRFeatureH feature, od_buffer *rows, od_error *error)
{
    size_t width = sheet->kinds.columns;
    od_span *cells = od_arena_alloc(&sheet->arena, width + 1, sizeof *cells);
    for (size_t i = 0; cells && i < width; i++) {
        const char *text = OGR_F_GetFieldAsString(feature, (int)i);
        cells[i] = od_span_of(*text ? od_arena_text(&sheet->arena, text) : "");
    }
    od_put(rows, &(od_cells_row){cells, width}, sizeof(od_cells_row));
    OD_TRY(od_buffer_check(rows, error));
    return od_arena_check(&sheet->arena, error);
}

static od_status read_sheet(const book *from, int index, od_sheet *sheet, od_buffer *rows, od_error *error)
{
    OGRLayerH layer = GDALDatasetGetLayer(from->raw, index);
    od_sheet_kinds *kinds = &sheet->kinds;
    od_status status = OGRDELTA_OK;
    CPLErrorReset();
    sheet->name = OGR_L_GetName(layer);
    sheet->location = od_arena_printf(&sheet->arena, "%s, sheet %s", from->path, sheet->name);
    kinds->columns = (size_t)OGR_FD_GetFieldCount(OGR_L_GetLayerDefn(layer));
    for (OGRFeatureH feature; status == OGRDELTA_OK && (feature = OGR_L_GetNextFeature(layer));) {
        status = read_row(sheet, feature, rows, error);
        OGR_F_Destroy(feature);
    }
    OD_TRY(status);
    if (CPLGetLastErrorType() >= CE_Failure)
        return od_fail(error, "%s is damaged: %s", sheet->location, CPLGetLastErrorMsg());
    sheet->rows = OD_ITEMS(rows, od_cells_row);
    kinds->rows = OD_ITEM_COUNT(rows, od_cells_row);
    size_t head = OD_HEAD_ROWS + (size_t)from->policy->source.dialect.header_row;
    head = head < kinds->rows ? head : kinds->rows;
    sheet->header = od_header_find(from->policy, sheet->rows, head, &sheet->arena);
    if (sheet->header.row == head)
        return od_fail(error, "%s is empty, or has no header where source.header_row says", sheet->location);
    kinds->kinds = od_arena_alloc(&sheet->arena, kinds->rows, kinds->columns);
    return od_arena_check(&sheet->arena, error);
}

static od_status add_sheet(book *from, int index, bool *complete, bool *blank, od_error *error)
{
    od_sheet sheet = {.as_release_1 = from->policy->source.dialect.as_release_1};
    od_buffer rows = {0};
    const char *driver = GDALGetDriverShortName(GDALGetDatasetDriver(from->raw));
    od_status status;
    OD_GOTO(read_sheet(from, index, &sheet, &rows, error));
    if (EQUAL(driver, "XLSX"))
        od_xlsx_kinds(from->path, sheet.name, &sheet.kinds);
    else if (EQUAL(driver, "ODS"))
        od_ods_kinds(from->path, index, &sheet.kinds);
    status = od_sheet_to_layer(&sheet, from->policy, from->out, error);
cleanup:
    /* A sheet that GDAL could not read may have been the table. */
    *complete = sheet.header.complete || (!sheet.rows && CPLGetLastErrorType() >= CE_Failure);
    *blank = !sheet.kinds.kinds;
    od_buffer_free(&rows);
    od_arena_free(&sheet.arena);
    return status;
}

/* The index of the sheet that the policy names, or -1. */
static int named_sheet(const book *from)
{
    const char *name = od_policy_source_layer(from->policy);
    for (int i = 0; name && i < GDALDatasetGetLayerCount(from->raw); i++)
        if (od_name_equal(OGR_L_GetName(GDALDatasetGetLayer(from->raw, i)), name))
            return i;
    return -1;
}

/* Where each layer of a dataset has its sheet, it converts no other. */
static od_status add_own_sheet(book *from, od_error *error)
{
    int named = named_sheet(from);
    bool complete, blank;
    if (named >= 0)
        return add_sheet(from, named, &complete, &blank, error);
    return od_fail(
        error,
        "%s has no sheet \"%s\"; get the delivery again, take the layer out of the policy, or name its "
        "sheet in source.layer",
        from->path, od_policy_source_layer(from->policy));
}

/* If some sheets hold the policy's columns, the others are notes, unless the policy names them. */
static od_status add_sheets(book *from, od_error *error)
{
    int named = named_sheet(from);
    od_buffer notes = {0}; /* a flag for each layer made */
    bool found = false;
    od_status status = OGRDELTA_OK;
    for (int i = 0; status == OGRDELTA_OK && i < GDALDatasetGetLayerCount(from->raw); i++) {
        bool complete, blank;
        od_error cause;
        od_status added = add_sheet(from, i, &complete, &blank, &cause);
        bool queried = od_query_mentions(from->policy, OGR_L_GetName(GDALDatasetGetLayer(from->raw, i)));
        if (added == OGRDELTA_OK) {
            od_put_byte(&notes, !complete && i != named && !queried);
            found |= complete;
        } else if (i == named || (named < 0 && complete)) {
            status = od_fail_as(error, added, "%s", cause.message);
        } else if (!blank && from->passed_over == OGRDELTA_OK) {
            from->passed_over = added;
            from->why = cause;
        }
    }
    for (size_t i = notes.size; found && i-- > 0;)
        if (notes.data[i])
            (void)GDALDatasetDeleteLayer(from->out, (int)i);
    if (status == OGRDELTA_OK && named < 0 && !found && from->passed_over != OGRDELTA_OK)
        status = od_fail_as(error, from->passed_over, "%s", from->why.message);
    if (status == OGRDELTA_OK)
        status = od_buffer_check(&notes, error);
    od_buffer_free(&notes);
    return status;
}

static od_status convert(book *from, od_error *error)
{
    static const char *const drivers[] = {"XLSX", "ODS", "XLS", NULL};
    CPLErrorReset();
    from->raw = GDALOpenEx(from->path, GDAL_OF_VECTOR | GDAL_OF_VERBOSE_ERROR, drivers, NULL, NULL);
    if (!from->raw)
        return od_fail(
            error, "cannot open %s as a spreadsheet: it is empty or damaged, or GDAL lacks the driver (%s)",
            from->path, CPLGetLastErrorMsg());
    /* An ODS file is parsed here, and its reader keeps the rows that came before a fault. */
    (void)GDALDatasetGetLayerCount(from->raw);
    if (CPLGetLastErrorType() >= CE_Failure)
        return od_fail(error, "%s is damaged: %s", from->path, CPLGetLastErrorMsg());
    from->out = od_memory_dataset();
    if (!from->out)
        return od_fail(error, "cannot read %s: GDAL lacks its Memory driver", from->path);
    bool is_layer = from->policy->source.is_shared && !from->policy->source.sql;
    OD_TRY(is_layer ? add_own_sheet(from, error) : add_sheets(from, error));
    if (GDALDatasetGetLayerCount(from->out) > 0)
        return OGRDELTA_OK;
    return od_fail(error, "%s is empty, or has no header where source.header_row says", from->path);
}

od_status od_sheets_open(const od_policy *policy, const char *path, GDALDatasetH *dataset, od_error *error)
{
    book from = {.policy = policy, .path = path};
    od_config_option pushed[OD_COUNT(settings)];
    for (size_t i = 0; i < OD_COUNT(settings); i++)
        pushed[i] = od_config_option_push(settings[i][0], settings[i][1]);
    od_status status = convert(&from, error);
    if (from.raw)
        GDALClose(from.raw);
    for (size_t i = 0; i < OD_COUNT(settings); i++)
        od_config_option_pop(pushed[i]);
    *dataset = from.out;
    return status;
}

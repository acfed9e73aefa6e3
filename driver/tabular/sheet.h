/* Opens a spreadsheet. GDAL types a column by all its cells, titles included, so each sheet is read as text
 * and typed here, from the cells below the header alone. */
#ifndef OD_SHEET_H
#define OD_SHEET_H

#include <gdal.h>

#include "tabular/header.h"
#include "tabular/workbook.h"

/* One sheet as text. Starts as {0}. */
typedef struct od_sheet {
    const char *name, *location;
    od_cells_row *rows; /* each has `kinds.columns` cells, which are terminated */
    od_sheet_kinds kinds;
    od_header header;
    bool as_release_1; /* see od_dialect */
    od_arena arena;
} od_sheet;

/* A dataset in memory with a layer for each sheet that may be the table. A feature's FID is its row. The
 * caller closes the dataset, after a failure too. */
od_status od_sheets_open(const od_policy *policy, const char *path, GDALDatasetH *dataset, od_error *error);

/* Adds the rows below the sheet's header as a layer. */
od_status od_sheet_to_layer(od_sheet *sheet, const od_policy *policy, GDALDatasetH dataset, od_error *error);

#endif

/* Reads from the XML of an XLSX or ODS file what GDAL does not tell: which cells are numbers and which are
 * text, and from which day dates count. */
#ifndef OD_WORKBOOK_H
#define OD_WORKBOOK_H

#include "base/arena.h"

typedef enum od_cell_kind {
    OD_CELL_UNKNOWN, /* its text has to tell */
    OD_CELL_TEXT,
    OD_CELL_VALUE, /* a number, a date or a time */
    OD_CELL_TRUTH, /* as its text says */
    OD_CELL_TRUE,  /* whatever its text says: of an ODS file, GDAL gives the word that is shown */
    OD_CELL_FALSE,
} od_cell_kind;

typedef struct od_sheet_kinds {
    uint8_t *kinds; /* an od_cell_kind for each cell, row by row */
    size_t rows, columns;
    bool from_1904;
} od_sheet_kinds;

/* These fill in `kinds` as far as it goes. What cannot be read is left unknown. */
void od_xlsx_kinds(const char *path, const char *sheet, od_sheet_kinds *kinds);
void od_ods_kinds(const char *path, int sheet, od_sheet_kinds *kinds);

#endif

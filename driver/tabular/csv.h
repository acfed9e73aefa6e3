/* Opens a delimited text file. We read it once to find its header and any damage, and GDAL then parses it. If
 * GDAL would misread the file's own bytes, it is given a view instead: the same table as tidy UTF-8 with
 * commas, made as it is read. */
#ifndef OD_CSV_H
#define OD_CSV_H

#include <gdal.h>

#include "tabular/rows.h"
#include "tabular/sniff.h"
#include "tabular/spelling.h"

typedef struct od_csv_column {
    const char *name;
    bool kept;        /* false for a column with no name and no value */
    bool whole;       /* GDAL reads it as an integer */
    od_strings nulls; /* the policy's null_values, in a column that GDAL converts */
} od_csv_column;

typedef struct od_csv {
    const char *path;
    const char *stem;     /* the path without its extensions, as sidecars have it */
    const char *encoding; /* NULL: as the first bytes show */
    od_layout layout;
    od_csv_column *columns; /* layout.width of them */
    od_type *types;         /* of the columns that GDAL converts: X, Y, Z, and those typed by a .csvt */
    od_speller *speller;    /* NULL if there are none */
    int64_t end_row;        /* the first that is not read */
    bool clean;             /* GDAL reads the file's own bytes as we do */

    const char *view; /* the name of the view while it is offered */
    struct od_csv *next_offered;
    od_arena arena;
} od_csv;

/* `csv` starts as {0} and must not move. Close the dataset, then free `csv`, after a failure too. */
od_status od_csv_open(od_csv *csv, const od_policy *policy, const char *path, size_t stem_size,
                      GDALDatasetH *dataset, od_error *error);
void od_csv_free(od_csv *csv);

/* Opens `rows` at the first row below the header. Close it after a failure too. */
od_status od_csv_rows(const od_csv *csv, od_rows *rows, od_error *error);

/* Reads the rest of `rows` for damage, and sets `end_row`, `clean` and `kept`. */
od_status od_csv_check(od_csv *csv, const od_policy *policy, od_rows *rows, od_error *error);

/* An od_column_walker of an od_csv. */
od_status od_csv_survey(void *context, size_t column, od_survey_sink *sink, void *sink_context,
                        od_error *error);

/* Rewrites a cell of a column that GDAL converts, which would turn any other spelling into a null. */
od_status od_csv_respell(const od_csv *csv, const od_rows *rows, size_t column, od_span *cell,
                         od_arena *arena, od_error *error);

/* Sets `view` to a VSI name under which the table streams as UTF-8 with commas and its header first, with the
 * file's sidecars beside it. */
od_status od_view_offer(od_csv *csv, od_error *error);
void od_view_withdraw(od_csv *csv);

#endif

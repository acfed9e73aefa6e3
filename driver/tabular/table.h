/* The way into this folder. It opens a CSV file or a spreadsheet as people save them, with titles, footers
 * and any separator or encoding, and gives a GDAL dataset that holds just the table. */
#ifndef OD_TABLE_H
#define OD_TABLE_H

#include <gdal.h>

#include "policy/policy.h"

typedef struct od_table_file od_table_file;

/* Whether `name` is a delimited text file or a spreadsheet, zipped or not. It goes by the name. */
bool od_table_file_handles(const char *name);

/* Opens `name` with the dialect and the open options of `policy`; `name` is already resolved. The header is
 * the row that holds the columns that the policy names. A damaged file is an error that names it. */
od_status od_table_file_open(const od_policy *policy, const char *name, od_table_file **file,
                             od_error *error);

/* The file owns the dataset. Its layers have the header's names for fields, and no rows from above the
 * header. Text is UTF-8. Blank rows and empty strings are still there. */
GDALDatasetH od_table_file_dataset(const od_table_file *file);

/* The separator of a text file, or 0 for a spreadsheet. */
char od_table_file_separator(const od_table_file *file);

/* What to add to a feature's FID to get the row that a person sees in the file. */
int64_t od_table_file_row_offset(const od_table_file *file, OGRLayerH layer);

void od_table_file_close(od_table_file *file);

/* An empty dataset in memory, or NULL if GDAL lacks that driver. */
GDALDatasetH od_memory_dataset(void);

#endif

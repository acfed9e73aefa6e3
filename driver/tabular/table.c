#include "tabular/table.h"

#include <cpl_error.h>
#include <stdlib.h>

#include "tabular/csv.h"
#include "tabular/sheet.h"

struct od_table_file {
    GDALDatasetH dataset;
    od_csv csv; /* {0} for a spreadsheet */
};

static bool ends_with(const char *name, size_t size, const char *end)
{
    return size > strlen(end) && EQUALN(name + size - strlen(end), end, strlen(end));
}

static size_t size_without_gz(const char *name)
{
    size_t size = strlen(name);
    return ends_with(name, size, ".gz") ? size - 3 : size;
}

static bool is_text(const char *name)
{
    size_t size = size_without_gz(name);
    return STARTS_WITH_CI(name, "CSV:") || ends_with(name, size, ".csv") || ends_with(name, size, ".tsv") ||
           ends_with(name, size, ".psv") || ends_with(name, size, ".txt");
}

static bool is_spreadsheet(const char *name)
{
    size_t size = strlen(name);
    return ends_with(name, size, ".xlsx") || ends_with(name, size, ".xlsm") ||
           ends_with(name, size, ".ods") || ends_with(name, size, ".xls");
}

bool od_table_file_handles(const char *name)
{
    /* Another driver's prefix or a URL, unless a file has that odd name. */
    size_t prefix = strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_");
    VSIStatBufL stat;
    if (prefix > 1 && name[prefix] == ':' && !STARTS_WITH_CI(name, "CSV:") && VSIStatL(name, &stat) != 0)
        return false;
    return is_text(name) || is_spreadsheet(name);
}

static od_status open_text(od_table_file *file, const od_policy *policy, const char *path, od_error *error)
{
    VSIStatBufL stat;
    path += STARTS_WITH_CI(path, "CSV:") ? 4 : 0;
    if (VSIStatExL(path, &stat, VSI_STAT_NATURE_FLAG) == 0 && !VSI_ISREG(stat.st_mode))
        return od_fail(error, "%s is a folder or a pipe; name a file, or several with a glob", path);
    if (path[size_without_gz(path)] && !STARTS_WITH(path, "/vsigzip/"))
        path = od_arena_printf(&file->csv.arena, "/vsigzip/%s", path);
    size_t size = size_without_gz(path), dot = size;
    while (dot && path[dot - 1] != '.' && path[dot - 1] != '/')
        dot--;
    return od_csv_open(&file->csv, policy, path, dot && path[dot - 1] == '.' ? dot - 1 : size, &file->dataset,
                       error);
}

od_status od_table_file_open(const od_policy *policy, const char *name, od_table_file **file, od_error *error)
{
    od_table_file *made = calloc(1, sizeof *made);
    *file = NULL;
    if (!made)
        return od_no_memory(error);
    CPLPushErrorHandler(CPLQuietErrorHandler);
    od_status status = is_text(name) ? open_text(made, policy, name, error)
                                     : od_sheets_open(policy, name, &made->dataset, error);
    CPLErrorReset();
    CPLPopErrorHandler();
    if (status == OGRDELTA_OK)
        *file = made;
    else
        od_table_file_close(made);
    return status;
}

GDALDatasetH od_memory_dataset(void)
{
    GDALDriverH memory =
        GDALGetDriverByName(GDAL_VERSION_NUM >= GDAL_COMPUTE_VERSION(3, 11, 0) ? "MEM" : "Memory");
    return memory ? GDALCreate(memory, "", 0, 0, 0, GDT_Unknown, NULL) : NULL;
}

GDALDatasetH od_table_file_dataset(const od_table_file *file)
{
    return file->dataset;
}

char od_table_file_separator(const od_table_file *file)
{
    return file->csv.layout.syntax.separator;
}

int64_t od_table_file_row_offset(const od_table_file *file, OGRLayerH layer)
{
    (void)layer; /* in every sheet the FID is the row */
    return (int64_t)file->csv.layout.rows_before;
}

void od_table_file_close(od_table_file *file)
{
    if (!file)
        return;
    if (file->dataset)
        GDALClose(file->dataset);
    od_csv_free(&file->csv);
    free(file);
}

/* Opens one dataset of a delivery in GDAL, and chooses its layer or runs `source.sql`. Each thread that reads
 * through GDAL has a handle of its own. Opening never changes a file. */
#ifndef OD_HANDLE_H
#define OD_HANDLE_H

#include "base/gdal_errors.h"
#include "source/check/service.h"
#include "source/pool.h"
#include "tabular/table.h"

/* What all parts are opened with. */
typedef struct od_opener {
    od_policy policy; /* a shallow copy, with the request's layer and open options laid over it */
    od_strings drivers;
    od_warnings warnings;
    od_pool *pool; /* or NULL */
} od_opener;

/* Starts as {0}. One thread at a time may use it. */
typedef struct od_handle {
    GDALDatasetH dataset;
    OGRLayerH layer;
    od_table_file *table;
    od_sqlite_file sqlite;
    od_pooled *pooled;   /* owns the dataset and `sqlite`, unless it is NULL */
    od_service *service; /* NULL unless the features may come from one */
    bool from_sql, failed;
    bool has_bad_geometry; /* GDAL met one while it opened a GeoJSON file */
} od_handle;

/* It changes no file. After a failure the handle is closed. */
od_status od_handle_open(od_opener *opener, const od_part *part, od_handle *handle, od_error *error);
void od_handle_close(od_handle *handle);

/* Adds the names of the part's layers, less the tables that a format or a viewer keeps for itself. */
od_status od_handle_list(od_opener *opener, const od_part *part, od_arena *arena, od_strings *names,
                         od_error *error);

/* The error for a delivery that has these layers, and not the policy's. */
od_status od_refuse_layer(const od_policy *policy, const char *label, const od_strings *names,
                          od_error *error);

/* Whether the driver of that short name has it open. */
bool od_handle_is(const od_handle *handle, const char *driver);

/* Keeps the rows that pass both `source.where` and `also`, which may be NULL, and goes back to the first. */
od_status od_handle_filter(od_opener *opener, const od_part *part, od_handle *handle, const char *also,
                           od_error *error);

/* Appends `name` as SQL quotes it: between two of `quote`, and with each inner one doubled. */
void od_put_quoted(od_buffer *out, const char *name, char quote);

#endif

/* A source is a delivery that is open for reading. It gives rows of typed values, whatever the format, and
 * several threads can share the work. A pass reads the delivery once:
 *
 *   od_source_begin
 *   on each thread: od_cursor_open, od_cursor_next until a batch is empty, od_cursor_close
 *   od_source_end
 */
#ifndef OD_SOURCE_H
#define OD_SOURCE_H

#include "base/schema.h"
#include "crs/crs.h"
#include "source/locate/delivery.h"

typedef struct od_source od_source;
typedef struct od_cursor od_cursor;

/* Some of a part's rows, from od_source_split. {0} is all of them. */
typedef struct od_range {
    unsigned reader;     /* from 1: the reader that the other numbers are meant for */
    int64_t first, last; /* FIDs, or positions among the rows */
    uint64_t offset;     /* of the first row in the file */
} od_range;

/* All of it is borrowed, and outlives the source. */
typedef struct od_source_request {
    const od_policy *policy;
    const od_part *parts; /* read as one delivery, in this order */
    size_t part_count;
    const char *layer;         /* replaces source.layer, or NULL */
    od_strings open_options;   /* NAME=value, laid over the policy's */
    od_strings drivers;        /* the drivers to try, or none for all */
    od_operations *operations; /* those pinned so far; new ones are added, in `arena` */
    od_strings *warnings;      /* added to, in `arena`, by od_source_open and od_source_end alone */
    od_arena *arena;

    int threads;                   /* that opening may use */
    struct od_source_cache *cache; /* shared with the sources of other layers, or NULL: see cache.h */

    od_span conventions; /* from od_source_put_conventions in the last run, or empty */

    /* Take every value as GDAL's features give it, rounded and cut, as release 1.0 did. */
    bool as_gdal;

    /* For one part of a larger delivery: the columns of the whole, and which rows to read. */
    const od_schema *schema;
    od_range range;
} od_source_request;

/* Opens the parts and applies `layer`, `where`, `sql`, `rename`, `source.crs` and `crs`. */
od_status od_source_open(const od_source_request *request, od_source **source, od_error *error);
void od_source_close(od_source *source);

/* Adds the layers that a delivery has, each once and in the request's arena, and opens none of them. The
 * policy has source.is_shared, so that each file of a folder, an archive or a glob counts. */
od_status od_source_layers(const od_source_request *request, od_strings *names, od_error *error);

/* The first part that od_source_open would read, under the name that GDAL is given. That is in the request's
 * arena, and may be a copy, which lasts as long as the request's cache. */
od_status od_source_first_part(const od_source_request *request, od_part *part, od_error *error);

/* The parts that it reads. Under source.is_shared, these are the layer's own files. */
const od_part *od_source_parts(const od_source *source);

/* Whether this thread is inside GDAL on behalf of a source. A policy that is opened then, as through a VRT,
 * must be refused before it waits for any lock. od_source_open refuses it too. */
bool od_source_is_reading(void);

/* The columns of all parts together, renamed, without outer blanks in their names, with the CRS that the
 * rows come in. The FID is a column if the policy names it as a key, a hashed or an ordering column. */
const od_schema *od_source_schema(const od_source *source);

/* What gave the columns their types: the name of GDAL's driver, or "SQL" for a query. NULL for a CSV file or
 * a spreadsheet, which has none of its own. */
const char *od_source_format(const od_source *source);

/* The first part that lacks the column, or NULL. Its rows hold a null there. */
const od_part *od_source_lacks(const od_source *source, size_t column);

/* Whether there is a row that is not blank. This is a pass of its own. */
od_status od_source_has_rows(od_source *source, bool *any, od_error *error);

/* Adds a column that no part has, and in which every row is null. Call it before any pass. */
od_status od_source_add_column(od_source *source, const od_column *column, od_error *error);

/* Appends the decimal marks and date orders that are known so far: see tabular/conventions.h. */
void od_source_put_conventions(const od_source *source, od_buffer *out);

/* How many rows all parts say that they have, or -1. */
int64_t od_source_size(const od_source *source);

/* How many rows the part says that it has, or -1. */
int64_t od_source_expects(const od_source *source, size_t part);

/* Appends the od_ranges, of about `rows` rows, that make up the part, for other processes to read. A part
 * that is small, or in which no reader can start at a given row, gives one. Call it outside a pass. */
od_status od_source_split(od_source *source, size_t part, int64_t rows, od_buffer *ranges, od_error *error);

/* How many rows the last pass took from the part, blank ones too. */
int64_t od_source_taken(const od_source *source, size_t part);

/* Fails if `rows`, which were taken from all ranges of the part, are fewer than it declares. */
od_status od_source_confirm(od_source *source, size_t part, int64_t rows, od_error *error);

/* What one pass needs. Its arrays have an item for each column, and outlive the pass. {0} reads everything as
 * it is. */
typedef struct od_pass {
    const bool *eager;    /* od_cursor_next fills these; the other, lazy columns wait for od_cursor_fill */
    bool eager_only;      /* od_cursor_fill will not be called, so the others need not be fetched */
    const od_type *types; /* text in a number, datetime or boolean column is put in standard spelling */

    /* A row with a malformed geometry, or a value that cannot be had, comes with its `fault`. Else it fails
     * the pass. */
    bool wants_bad_rows;

    /* A hint, which is pushed down to a source that can use it: rows whose value in `filter_column` is below
     * `minimum` (a number or a datetime) are not wanted. Rows where it is null are. The caller checks again.
     */
    od_value minimum; /* null for no filter */
    size_t filter_column;
} od_pass;

od_status od_source_begin(od_source *source, const od_pass *pass, od_error *error);

/* Ends a pass whose cursors all reached the end and are closed. It fails if a part had fewer rows than it
 * declares, shows other damage, or was written to or replaced since od_source_open. */
od_status od_source_end(od_source *source, od_error *error);

/* How much of the pass is done, from 0 to 1; 0 if that is unknown. Any thread may ask. */
double od_source_progress(od_source *source);

typedef struct od_row {
    const od_value *values; /* one for each column */
    uint64_t order;         /* rises in the order of GetNextFeature, whatever the threads do */
    uint32_t part;
    int64_t number;    /* what a person would look for: the row of a table, else the FID */
    const char *fault; /* what is wrong with it, and where it is; or NULL. od_cursor_fill may set it */
} od_row;

enum { OD_BATCH_ROWS = 32 };

/* Some rows of one part, in order: at most OD_BATCH_ROWS, and fewer if they are large. */
typedef struct od_batch {
    const od_row *rows;
    size_t count; /* 0 at the end of the delivery */
} od_batch;

/* A cursor belongs to the thread that opened it. Each row goes to exactly one cursor, and a lone cursor
 * gets them in order. Close a cursor before the thread ends. */
od_status od_cursor_open(od_source *source, od_cursor **cursor, od_error *error);
void od_cursor_close(od_cursor *cursor);

/* The rows are valid until the next call. Rows with nothing in them are skipped, and where the format cannot
 * tell null from empty, an empty cell is null. Any failure that GDAL reports is an error naming the part. */
od_status od_cursor_next(od_cursor *cursor, od_batch *batch, od_error *error);

/* Fills the lazy columns of one row of the batch, and lets go of those of the row that was filled before. Ask
 * for rows in their order. */
od_status od_cursor_fill(od_cursor *cursor, const od_row *row, od_error *error);

/* "parcels.csv, row 17" or "parcels.gpkg, feature 17". */
od_location od_source_location(const od_source *source, uint32_t part, int64_t number);

#endif

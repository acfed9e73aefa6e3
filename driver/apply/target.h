/* One table in a database that has transactions. A backend speaks SQL to it and decides nothing.
 *
 * Rows do not pass through GDAL's writers, which cut text and reals to fit, and can report a failed
 * transaction as committed. */
#ifndef OD_TARGET_H
#define OD_TARGET_H

#include "base/names.h"
#include "base/schema.h"
#include "base/value.h"

typedef enum od_storage {
    OD_AS_TEXT,
    OD_AS_INTEGER,
    OD_AS_BOOLEAN,
    OD_AS_REAL,
    OD_AS_DECIMAL,
    OD_AS_DATE,
    OD_AS_TIME,
    OD_AS_DATETIME,
    OD_AS_BINARY,
    OD_AS_JSON,
    OD_AS_UUID,
    OD_AS_OTHER, /* the database parses it from text */
    OD_AS_GEOMETRY,
} od_storage;

/* Whether geometries have a Z or an M. The numbers are GeoPackage's. */
typedef enum od_axis { OD_AXIS_NEVER = 0, OD_AXIS_ALWAYS = 1, OD_AXIS_EITHER = 2 } od_axis;

enum { OD_NO_LIMIT = -1 };

/* Our tables beside the target's. */
#define OD_LEDGER "ogrdelta_ledger"
#define OD_EVENTS "ogrdelta_events"

/* A column of the target. */
typedef struct od_field {
    const char *name, *declared;
    od_storage storage;
    int limit;      /* bits of a number, characters of a text, decimals of a decimal or of a second */
    bool is_list;   /* an array of `storage` */
    bool is_fid;    /* the database numbers the rows in it */
    bool is_fixed;  /* no update may name it */
    bool is_formed; /* the database computes it */

    OGRwkbGeometryType shape; /* flat */
    od_axis z, m;
    bool has_srid;
    int srid;
    const char *crs; /* NULL if unknown */
} od_field;

#define OD_FIELD(name_, storage_, limit_)                                                                    \
    {                                                                                                        \
        .name = (name_), .declared = "", .storage = (storage_), .limit = (limit_)                            \
    }
#define OD_TEXT_FIELD(name) OD_FIELD(name, OD_AS_TEXT, OD_NO_LIMIT)
#define OD_COUNT_FIELD(name) OD_FIELD(name, OD_AS_INTEGER, 64)
#define OD_TIME_FIELD(name) OD_FIELD(name, OD_AS_DATETIME, OD_NO_LIMIT)

/* A query's rows as text, with NULL for null. The target's arena owns them. */
typedef struct od_answer {
    const char **cells;
    size_t rows, width;
} od_answer;

/* Which rows to read. */
typedef struct od_selection {
    const od_field *const *columns;
    size_t count;
    const od_field *filter; /* NULL for all rows */
    const char *among;      /* the filter's values in printable ASCII, as the items of a JSON array */
    bool or_null;
    /* `handle` names the row until it is written. All is valid during the call. */
    od_status (*visit)(void *context, const char *handle, const od_value *values, od_error *error);
    void *context;
} od_selection;

typedef enum od_verb { OD_INSERT, OD_UPDATE, OD_DELETE } od_verb;

/* Rows that are all written in one way. */
typedef struct od_statement {
    od_verb verb;
    const char *table; /* as SQL */
    const od_field *const *columns;
    size_t count;
} od_statement;

typedef struct od_target od_target;

typedef struct od_backend {
    /* Takes the lock that keeps other applies out until the target is closed, if it is free. */
    od_status (*try_lock)(od_target *target, bool *locked, od_error *error);
    /* Starts the transaction, and describes the table. */
    od_status (*begin)(od_target *target, od_error *error);
    /* Keeps all other writers out of the table. */
    od_status (*claim)(od_target *target, od_error *error);
    /* `values` fill $1 and on, and end with NULL. `answer` may be NULL. */
    od_status (*query)(od_target *target, const char *sql, const char *const *values, od_answer *answer,
                       od_error *error);
    od_status (*has_table)(od_target *target, const char *name, bool *has, od_error *error);
    /* Makes a table of ours beside the target's, unless it is there. */
    od_status (*make_log)(od_target *target, const char *name, const od_field *columns, size_t count,
                          od_error *error);
    /* Adds the columns, and makes the table if it is missing. */
    od_status (*add_columns)(od_target *target, const od_field *columns, size_t count, od_error *error);
    /* Gives a new table, once it is filled, its unique key and its spatial index. */
    od_status (*add_indexes)(od_target *target, const od_field *const *key, size_t count, od_error *error);

    od_status (*read)(od_target *target, const od_selection *what, od_error *error);

    /* `what` outlives the writing. Values have been fitted to their columns. */
    od_status (*start_rows)(od_target *target, const od_statement *what, od_error *error);
    od_status (*put_row)(od_target *target, const char *handle, const od_value *values, od_error *error);
    od_status (*end_rows)(od_target *target, od_error *error);

    od_status (*commit)(od_target *target, od_error *error);
    /* Undoes what was not committed. */
    void (*close)(od_target *target);

    bool has_lists, has_nan;
} od_backend;

struct od_target {
    const od_backend *backend;
    od_arena arena;
    const char *label; /* without passwords */
    bool writable;
    int64_t batch_size;

    const char *table;  /* as the ledger names it */
    const char *prefix; /* SQL that puts a name into the table's schema */
    bool exists;
    od_field *columns;
    size_t column_count;

    bool in_doubt; /* a commit failed, but may have taken effect */
};

typedef struct od_target_request {
    const char *name, *table;
    bool table_given; /* by apply.table, so that a dot surely follows a schema */
    bool writable;
    int64_t batch_size;
} od_target_request;

/* target.c */

/* A writable target that is a missing file is made, and goes away again unless something is committed. */
od_status od_target_open(const od_target_request *request, od_target **target, od_error *error);
void od_target_close(od_target *target);

/* The file that a target's name stands for, or NULL for a connection. */
const char *od_target_file(const char *name);

/* Waits for other applies, and starts the transaction. */
od_status od_target_begin(od_target *target, GDALProgressFunc progress, void *progress_data, od_error *error);

/* Makes a table of ours if it is missing, and starts inserting rows into it. */
od_status od_target_start_log(od_target *target, const char *name, const od_field *columns, size_t count,
                              od_error *error);

/* Runs one statement. */
od_status od_target_run(od_target *target, od_error *error, const char *format, ...) OD_PRINTF(3);

#define OD_ASK(target, answer, error, sql, ...)                                                              \
    (target)->backend->query((target), (sql), (const char *const[]){__VA_ARGS__, NULL}, (answer), (error))

static inline const char *od_answer_at(const od_answer *answer, size_t row, size_t column)
{
    const char *cell = row < answer->rows ? answer->cells[row * answer->width + column] : NULL;
    return cell ? cell : "";
}

int64_t od_answer_integer(const od_answer *answer, size_t row, size_t column);

/* A name as SQL, and the same for a table in the target's schema. The arena owns them. */
const char *od_target_quote(od_target *target, const char *name);
const char *od_target_qualify(od_target *target, const char *name);

/* The column that a source column of that name goes to, or NULL. */
const od_field *od_target_column(const od_target *target, const char *name, bool is_geometry);

/* `usual`, or a name like it that none of these columns has. */
const char *od_target_free_name(od_target *target, const char *usual, const od_field *columns, size_t count);

/* The value of a text that the database holds in that column. It borrows the text. */
od_value od_target_parse(const od_field *column, od_span text);

/* A flat geometry type as SQL spells it, and back, with any Z and M. An unknown name is wkbUnknown. */
const char *od_shape_name(OGRwkbGeometryType shape);
OGRwkbGeometryType od_shape_named(const char *name);

/* Any WKB as a geometry value, which may lie in the arena. */
od_status od_wkb_adopt(od_span wkb, od_arena *arena, od_value *value, od_error *error);

/* srid.c: the table spatial_ref_sys of PostGIS and SpatiaLite. */

/* Fills in the column's `crs` from its `srid`. */
od_status od_srid_resolve(od_target *target, od_field *column, od_error *error);

/* The SRID of a CRS, which is added if the database lacks it. */
od_status od_srid_find(od_target *target, const char *crs, int *srid, od_error *error);

/* The backends. Close the target after a failure too. */

od_status od_postgres_open(const od_target_request *request, od_target **target, od_error *error);
od_status od_sqlite_open(const od_target_request *request, od_target **target, od_error *error);

#endif

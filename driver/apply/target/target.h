/* A target is the table that deltas are applied to. A database is the connection to the server or the file
 * that holds it, with one transaction, which may span several tables. A back end speaks SQL to one kind of
 * database, and decides nothing.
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

enum { OD_NO_LIMIT = INT16_MIN }; /* -1 is a decimal that is rounded to tens */

/* Our tables beside the target's. */
#define OD_LEDGER "ogrdelta_ledger"
#define OD_EVENTS "ogrdelta_events"
#define OD_LINKS "ogrdelta_links"

/* The column that marks a row under `deletes: soft`. */
#define OD_RETIRED_AT "retired_at"

/* A column of the target. */
typedef struct od_field {
    const char *name, *declared;
    od_storage storage;
    int limit;             /* bits of a number, characters of a text, decimals of a decimal or of a second */
    int digits;            /* of a decimal, in all; 0 if there is no limit */
    bool is_list;          /* an array of `storage` */
    bool is_fid;           /* the database numbers the rows in it */
    bool is_identity;      /* no update may name it */
    bool is_generated;     /* the database computes it */
    bool is_unique;        /* it is part of a unique index or an exclusion constraint */
    bool is_written;       /* this transaction gives it values */
    bool keeps_type;       /* more hangs on its type than its values, as on a domain, so it is not widened */
    const char *base_type; /* PostgreSQL: its type as SQL, without domains and modifiers; or NULL */
    const char *sequence;  /* PostgreSQL: the one that fills it, as SQL; or NULL */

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

/* The columns that a history table has besides the source's. */
enum { OD_VALID_FROM, OD_VALID_TO, OD_RUN_ID, OD_SPAN_COLUMNS };
extern const od_field od_span_columns[OD_SPAN_COLUMNS];

/* A query's rows as text, with NULL for null. The database's arena owns them. */
typedef struct od_answer {
    const char **cells;
    size_t rows, width;
} od_answer;

/* Which rows to read. */
typedef struct od_selection {
    const od_field *const *columns;
    size_t count;
    const od_field *filter; /* NULL for all rows */
    bool by_handle;         /* in place of a filter: `among` has handles. Some other rows may come too */
    const char *among;      /* the filter's values in printable ASCII, as the items of a JSON array */
    bool or_null;
    /* `handle` names the row until it is written. All is valid during the call. */
    od_status (*visit)(void *context, const char *handle, const od_value *values, od_error *error);
    void *context;
} od_selection;

typedef struct od_backend od_backend;

/* Why a statement failed, where another row or another value might have passed. */
typedef enum od_rejection {
    OD_NOT_REJECTED,
    OD_REJECTED_CONFLICT,  /* with another row's unique values, so it may pass later */
    OD_REJECTED_REFERENCE, /* by a foreign key, so it may pass later too */
    OD_REJECTED_RIGHTS,
    OD_REJECTED_ROW,
} od_rejection;

typedef struct od_database {
    const od_backend *backend;
    od_arena arena;    /* also for its targets */
    const char *label; /* without passwords */
    bool writable;
    bool changed;           /* the transaction has written something */
    bool in_doubt;          /* a commit failed, but may have taken effect */
    bool recodes_geometry;  /* into a format of its own, which does not hold every geometry */
    od_rejection rejection; /* of the last failure */

    struct od_target *targets; /* the tables of all layers */
    size_t target_count;
    bool rehearses;   /* it is written to, but will not be committed */
    bool is_locked;   /* other writers are kept out of the targets */
    bool defers;      /* the foreign keys that `can_defer` wait for the end of the transaction */
    bool may_defer;   /* they do not, and there are some */
    size_t key_waits; /* how often a foreign key has made a row wait */
} od_database;

/* One column of a foreign key of a target. */
typedef struct od_foreign_key {
    const char *name, *column;
    struct od_target *parent; /* NULL if that table is no target */
    bool cascades;            /* it deletes or alters rows, and a write to a target can set that off */
    bool can_defer; /* it is not deferrable, but this role can make it so. Set in its first column */
} od_foreign_key;

/* The columns of a back end's list of foreign keys. The last two are 0 or 1. */
enum {
    OD_KEY_SCHEMA,
    OD_KEY_TABLE,
    OD_KEY_COLUMN,
    OD_KEY_PARENT_SCHEMA,
    OD_KEY_PARENT_TABLE,
    OD_KEY_PARENT_COLUMN,
    OD_KEY_NAME,
    OD_KEY_ACTS,
    OD_KEY_CAN_DEFER
};

typedef struct od_target {
    od_database *db;
    const char *schema, *name; /* `name` is also how the ledger names it */
    const char *sql;           /* both, as SQL */
    int64_t batch_size;
    bool lower_names;   /* apply.names */
    bool keeps_history; /* apply.mode is history */
    bool exists;
    bool is_ours; /* it is as ogrdelta makes a table */
    od_field *columns;
    size_t column_count;
    bool has_triggers;   /* or rules or constraints, that can alter a write or delete other rows */
    bool hides_rows;     /* row-level security applies to this role */
    bool is_read_only;   /* for this role or process */
    const char *warning; /* from `finish`, or NULL */

    /* From od_targets_link. */
    od_foreign_key *foreign_keys;
    size_t foreign_key_count;
    bool cascades;         /* one of them does */
    od_strings referenced; /* its columns that a foreign key of any table refers to */

    /* For the back ends. */
    bool schema_exists;
    const char *row_number;    /* PostgreSQL: the primary key as SQL, if that is one integer; else NULL */
    bool changed;              /* SQLite: the table was written to */
    od_answer index_sql;       /* SQLite: what makes the R-tree and its triggers, while those are gone */
    bool seen_z[2], seen_m[2]; /* SQLite: whether geometries without and with the axis were written */
    uint32_t seen_shapes;      /* SQLite: a bit for each flat type that was written */
} od_target;

typedef enum od_verb { OD_INSERT, OD_UPDATE, OD_DELETE, OD_SELECT } od_verb;

/* Rows that are all written in one way. */
typedef struct od_statement {
    od_verb verb;
    od_target *target;
    const od_field *const *columns;
    size_t count;
    const char **moved; /* if not NULL, it gets the handle that each updated row has afterwards */
} od_statement;

struct od_backend {
    /* The connection. */

    /* Takes the locks that keep other applies out of the targets until the database is closed: all of them,
     * or none if one is not free. It comes before the transaction. */
    od_status (*try_lock)(od_database *db, bool *locked, od_error *error);
    od_status (*begin)(od_database *db, od_error *error);
    /* A row for each column of each foreign key of any table, in the order of the tables. */
    od_status (*list_foreign_keys)(od_database *db, od_answer *answer, od_error *error);
    /* Keeps all other writers out of the targets until the transaction ends. */
    od_status (*exclude_writers)(od_database *db, od_error *error);
    /* `values` fill $1 and on, and end with NULL. `answer` may be NULL. */
    od_status (*query)(od_database *db, const char *sql, const char *const *values, od_answer *answer,
                       od_error *error);
    /* One statement is written at a time. `what` outlives it. Values have been cast for their columns.
     * A failure ends the statement, and may be that of an earlier row. */
    od_status (*start_rows)(od_database *db, const od_statement *what, od_error *error);
    od_status (*put_row)(od_database *db, const char *handle, const od_value *values, od_error *error);
    od_status (*end_rows)(od_database *db, od_error *error);
    /* Whether `found` is only the column's own spelling of `sent`, as 01:00:00 is of "1 hour". May be NULL.
     */
    od_status (*spells)(od_database *db, const od_field *column, const od_value *sent, od_span found,
                        bool *same, od_error *error);
    /* Once the rows of all targets are written: runs the checks and triggers that wait for that. */
    od_status (*check_constraints)(od_database *db, od_error *error);
    od_status (*commit)(od_database *db, od_error *error);
    /* Undoes what was not committed. */
    void (*close)(od_database *db);

    /* A table. */

    /* Sets `schema`, which may hold the usual one, and takes it out of `name`. With `qualified`, a dot surely
     * follows a schema. */
    od_status (*find_schema)(od_target *target, bool qualified, od_error *error);
    /* Finds out whether the table exists, and its columns. */
    od_status (*describe)(od_target *target, od_error *error);
    /* Fails if the role lacks a privilege that some later delta will need. May be NULL. */
    od_status (*check_rights)(od_target *target, bool deletes, od_error *error);
    /* Makes a table of ours beside the target's. */
    od_status (*make_log)(od_target *target, const char *name, const od_field *columns, size_t count,
                          od_error *error);
    /* Adds the columns, and makes the table if it is missing. */
    od_status (*add_columns)(od_target *target, const od_field *columns, size_t count, od_error *error);
    /* Records the alias, comment and domain of `about` for a column, or with a NULL `field` for the table, as
     * far as the database has a place for them. Unless that is new, only its domain is brought up to date. */
    od_status (*annotate)(od_target *target, const od_field *field, const od_column *about, bool is_new,
                          od_error *error);
    /* Gives a column the type of `wider`, keeps its values, and describes the table again. */
    od_status (*widen)(od_target *target, const od_field *column, const od_field *wider, od_error *error);
    /* Gives a new table its unique key and its spatial index. In a history table, the key
     * is unique among the open versions. */
    od_status (*add_indexes)(od_target *target, const od_field *const *key, size_t count, od_error *error);
    od_status (*read)(od_target *target, const od_selection *what, od_error *error);
    /* Says that much of the table is about to be written, so that an index is better left to `finish`.
     * May be NULL. */
    od_status (*expect_many)(od_target *target, od_error *error);
    /* Brings up to date what the database keeps about the table, such as its extent or its sequences. */
    od_status (*finish)(od_target *target, od_error *error);

    const char *const *reserved_names; /* that no column may have; NULL ends them */
    bool rejects_singly; /* a row that put_row fails for is the one at fault, and those before it stay written
                          */
    bool has_lists, has_nan, has_decimals;
    bool has_all_dates; /* infinite ones, and years without four digits */
};

/* database.c */

/* A writable database that is a missing file is made, and goes away again unless something is committed. */
od_status od_database_open(const char *name, bool writable, od_database **db, od_error *error);
void od_database_close(od_database *db);

/* Waits until no other apply has any of the targets. It comes before the transaction. */
od_status od_database_lock(od_database *db, GDALProgressFunc progress, void *progress_data, od_error *error);

/* Comes before the first write to a target that exists. A second call does nothing. */
od_status od_database_exclude_writers(od_database *db, od_error *error);

/* The file that a database's name stands for, or NULL for a server. */
const char *od_database_file(const char *name);

/* Runs one statement. */
od_status od_database_run(od_database *db, od_error *error, const char *format, ...) OD_PRINTF(3);

#define OD_ASK(db, answer, error, sql, ...)                                                                  \
    (db)->backend->query((db), (sql), (const char *const[]){__VA_ARGS__, NULL}, (answer), (error))

static inline const char *od_answer_at(const od_answer *answer, size_t row, size_t column)
{
    const char *cell = row < answer->rows ? answer->cells[row * answer->width + column] : NULL;
    return cell ? cell : "";
}

int64_t od_answer_integer(const od_answer *answer, size_t row, size_t column);

/* A name as SQL. The arena owns it. */
const char *od_database_quote(od_database *db, const char *name);

/* target.c */

/* Works out which table `name` means. `schema`, for a name without one, may be NULL. `qualified` is as for
 * find_schema. */
od_status od_target_find(od_database *db, const char *schema, const char *name, bool qualified,
                         od_target *target, od_error *error);

/* Describes the table. One that is missing under its name is sought, and will be made, under `lower_names`.
 */
od_status od_target_describe(od_target *target, od_error *error);

/* Describes a table of ours beside the target. */
od_status od_target_find_log(const od_target *target, const char *name, od_target *log, od_error *error);

/* Makes a table of ours if it is missing, and starts inserting rows into it. One that an earlier
 * release made may lack the last columns, whose values are then left out. */
od_status od_target_start_log(od_target *target, const char *name, const od_field *columns, size_t count,
                              od_error *error);

/* A table in the target's schema, as SQL. */
const char *od_target_qualify(const od_target *target, const char *name);

/* The column that a source column of that name goes to, or NULL. */
const od_field *od_target_column(const od_target *target, const char *name, bool is_geometry);

/* The column that `column` of `schema` goes to, or NULL. */
const od_field *od_target_column_for(const od_target *target, const od_schema *schema,
                                     const od_column *column);

/* Whether a source column of that name would go to one of the history table's own. */
bool od_target_is_span(const od_target *target, const char *name);

/* `usual`, or a name like it that none of these columns has. */
const char *od_target_free_name(od_target *target, const char *usual, const od_field *columns, size_t count);

/* The value of a text that the database holds in that column. It borrows the text. */
od_value od_field_parse(const od_field *column, od_span text);

/* A flat geometry type as SQL spells it, and back, with any Z and M. An unknown name is wkbUnknown. */
const char *od_shape_name(OGRwkbGeometryType shape);
OGRwkbGeometryType od_shape_named(const char *name);

/* Any WKB as a geometry value, which may lie in the arena. */
od_status od_wkb_adopt(od_span wkb, od_arena *arena, od_value *value, od_error *error);

/* foreign_keys.c: once the targets are described, finds the foreign keys from and to them. */
od_status od_targets_link(od_database *db, od_error *error);

/* lower_name.c: the name in lower case, with an underscore wherever it would need quotes. */
const char *od_lower_name(od_arena *arena, const char *name);

/* srid.c: the table spatial_ref_sys of PostGIS and SpatiaLite. */

/* Fills in the column's `crs` from its `srid`. */
od_status od_srid_resolve(od_database *db, od_field *column, od_error *error);

/* The SRID of a CRS, which is added if the database lacks it. */
od_status od_srid_find(od_database *db, const char *crs, int *srid, od_error *error);

/* The back ends. Close the database after a failure too. */

od_status od_postgres_open(const char *name, bool writable, od_database **db, od_error *error);
od_status od_sqlite_open(const char *name, bool writable, od_database **db, od_error *error);

#endif

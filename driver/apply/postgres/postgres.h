/* The back end for PostgreSQL and PostGIS, through libpq. This is what its files share. */
#ifndef OD_POSTGRES_H
#define OD_POSTGRES_H

#include <libpq-fe.h>

#include "apply/target/target.h"

typedef struct od_postgres {
    od_database base;
    PGconn *connection;
    const char *schema; /* that the connection string names, or NULL */
    bool was_locked;    /* the last failure was for a lock that another session has */

    /* While rows are written. */
    const od_statement *statement;
    const char *sql;
    od_buffer arrays; /* an od_buffer for each parameter: the values of a column, and last the handles */
    int64_t batched;
    size_t batched_size;
    od_buffer cell;
} od_postgres;

static inline od_postgres *od_postgres_of(od_database *db)
{
    return (od_postgres *)db;
}

/* Fails with the server's reason unless the result is a success. It clears the result after a failure. */
od_status od_postgres_check(od_postgres *pg, PGresult *result, od_error *error);

/* locks.c */

od_status od_postgres_try_lock(od_database *db, bool *locked, od_error *error);
od_status od_postgres_lock_tables(od_database *db, od_error *error);

/* foreign_keys.c */

od_status od_postgres_list_foreign_keys(od_database *db, od_answer *answer, od_error *error);

/* If the database `defers`: makes the keys that `can_defer` deferred, or makes them again what they were. */
od_status od_postgres_defer_foreign_keys(od_database *db, bool defer, od_error *error);

/* table.c */

od_status od_postgres_find_schema(od_target *target, bool qualified, od_error *error);
od_status od_postgres_describe(od_target *target, od_error *error);
od_status od_postgres_check_rights(od_target *target, bool deletes, od_error *error);
od_status od_postgres_finish(od_target *target, od_error *error);

/* Has a rollback undo what is drawn from the table's sequences, as far as this role owns them. */
od_status od_postgres_protect_sequences(od_target *target, od_error *error);

od_status od_postgres_make_log(od_target *target, const char *name, const od_field *columns, size_t count,
                               od_error *error);
od_status od_postgres_add_columns(od_target *target, const od_field *columns, size_t count, od_error *error);
od_status od_postgres_widen(od_target *target, const od_field *column, const od_field *wider,
                            od_error *error);
od_status od_postgres_add_indexes(od_target *target, const od_field *const *key, size_t count,
                                  od_error *error);

/* The type that a column's values are cast to, as SQL. */
const char *od_postgres_type(const od_field *column);

/* comments.c */

od_status od_postgres_annotate(od_target *target, const od_field *field, const od_column *about, bool is_new,
                               od_error *error);

/* rows.c */

od_status od_postgres_read(od_target *target, const od_selection *what, od_error *error);
od_status od_postgres_start_rows(od_database *db, const od_statement *what, od_error *error);
od_status od_postgres_put_row(od_database *db, const char *handle, const od_value *values, od_error *error);
od_status od_postgres_end_rows(od_database *db, od_error *error);

od_status od_postgres_spells(od_database *db, const od_field *column, const od_value *sent, od_span found,
                             bool *same, od_error *error);
void od_postgres_drop_batch(od_postgres *pg);

#endif

/* What the files of the store share: statements, errors and sealed blobs. */
#ifndef OD_SQL_H
#define OD_SQL_H

#include "store/seal.h"
#include "store/store.h"

enum { OD_APPLICATION_ID = 0x4F474454 /* "OGDT" */ };

/* SQLite's last error on this connection, with the remedy. */
od_status od_sql_fail(const od_store *store, od_error *error);

od_status od_sql_exec(od_store *store, const char *sql, od_error *error);

/* Ends the writer's transaction. It fails only if the store keeps its old state. */
od_status od_sql_commit(od_store *store, od_error *error);

sqlite3_file *od_sql_file(const od_store *store);

/* Binds the values, which are null, integers, text or binary and are borrowed, and takes the first step.
 * `sql` is a literal: its address finds the prepared statement again. `*row` is NULL if there is no row.
 * `row` itself may be NULL. */
od_status od_sql_run(od_store *store, const char *sql, const od_value *values, size_t count,
                     sqlite3_stmt **row, od_error *error);

#define OD_SQL(store, sql, row, error, ...)                                                                  \
    od_sql_run((store), (sql), (const od_value[]){__VA_ARGS__},                                              \
               sizeof((const od_value[]){__VA_ARGS__}) / sizeof(od_value), (row), (error))

od_status od_sql_next(od_store *store, sqlite3_stmt **row, od_error *error);

/* Ends every statement, as a transaction must before it lets go of its lock. */
void od_sql_reset(od_store *store);
void od_sql_finalize(od_store *store);

od_span od_sql_span(sqlite3_stmt *row, int column);

/* Layers share the tables. A row's id is the layer's number above 32 bits of its own. */
static inline int64_t od_row_id(const od_store *store, uint32_t number)
{
    return (int64_t)store->head.number << 32 | number;
}
#define OD_ROW(store, number) od_integer(od_row_id((store), (number)))

static inline od_value od_blob(od_span bytes)
{
    return od_bytes(OD_BINARY, bytes);
}

/* A blob's seal is seeded with the id of its row. `what` names the blob if it is damaged. */
od_status od_unseal(const od_store *store, od_span sealed, uint64_t row_id, const char *what,
                    od_span *content, od_error *error);

/* Seals `content`, has `sql` write it under that id, and frees it. */
od_status od_sql_put(od_store *store, const char *sql, int64_t row_id, od_buffer *content, od_error *error);

/* create.c */

/* A missing store means a first run, in which every row is new. This fails on the signs of one that is only
 * out of reach: a dead link, a missing folder, a journal. */
od_status od_store_check_absence(const char *path, od_error *error);

/* head.c */

/* A store of format 1 has no directory, and gets that of its one layer. */
od_status od_directory_read(od_store *store, od_directory *directory, od_error *error);
od_status od_directory_write(od_store *store, const od_directory *directory, od_error *error);

od_status od_head_read(od_store *store, uint32_t number, od_arena *arena, od_head *head, od_error *error);
od_status od_head_write(od_store *store, const od_head *head, od_error *error);

/* OGRDELTA_CONFLICT, with the reason, unless `found` is at `base`. */
od_status od_head_expect(const char *path, const od_head *base, const od_head *found, od_error *error);

#endif

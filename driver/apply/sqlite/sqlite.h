/* The back end for GeoPackage and SpatiaLite; this is what its files share. GDAL opens the file, so that the
 * functions which its triggers call are there, and the rows go through SQLite's own interface. */
#ifndef OD_SQLITE_H
#define OD_SQLITE_H

#include <sqlite3.h>

#include "apply/target/target.h"

typedef struct od_sqlite {
    od_database base;
    const char *path;
    bool is_geopackage;
    int lock;  /* a descriptor of the file, or -1 if that is missing */
    bool made; /* by this apply, and nothing has been committed to it */
    GDALDatasetH dataset;
    sqlite3 *connection; /* NULL if the file is missing */
    int drafts;          /* of domains, so far */

    /* While rows are written. */
    const od_statement *statement;
    size_t rows_put; /* with it */
    sqlite3_stmt *prepared;
    od_buffer cell;
} od_sqlite;

static inline od_sqlite *od_sqlite_of(od_database *db)
{
    return (od_sqlite *)db;
}

/* Fails with SQLite's reason. */
od_status od_sqlite_fail(od_sqlite *lite, od_error *error);

/* file.c */

/* Finds out what the file is, makes it if it is missing and may be written, and opens `lock`. */
od_status od_sqlite_find_file(od_sqlite *lite, const char *name, od_error *error);

/* table.c */

od_status od_sqlite_describe(od_target *target, od_error *error);
od_status od_sqlite_has_table(od_target *target, const char *name, bool *has, od_error *error);
od_status od_sqlite_make_log(od_target *target, const char *name, const od_field *columns, size_t count,
                             od_error *error);
od_status od_sqlite_add_columns(od_target *target, const od_field *columns, size_t count, od_error *error);
od_status od_sqlite_add_indexes(od_target *target, const od_field *const *key, size_t count, od_error *error);

/* The type of a new column, as SQL. */
const char *od_sqlite_type(const od_sqlite *lite, const od_field *column);

/* foreign_keys.c */

od_status od_sqlite_list_foreign_keys(od_database *db, od_answer *answer, od_error *error);

/* Fails, and names a row, if a commit would fail for a foreign key. */
od_status od_sqlite_check_foreign_keys(od_database *db, od_error *error);

/* widen.c */

od_status od_sqlite_widen(od_target *target, const od_field *column, const od_field *wider, od_error *error);

/* geopackage.c */

/* Fills in what the GeoPackage says of its geometry column. */
od_status od_geopackage_describe(od_target *target, od_error *error);

/* Makes the table with its FID, and with `geometry` unless that is NULL. */
od_status od_geopackage_make_table(od_target *target, const char *fid, const od_field *geometry,
                                   od_error *error);

/* Drops the R-tree's triggers, until od_geopackage_update_metadata brings it up to date. */
od_status od_geopackage_suspend_index(od_target *target, od_error *error);

/* Brings the table's extent, count, time and kinds of geometry up to date. */
od_status od_geopackage_update_metadata(od_target *target, od_error *error);

void od_geopackage_put_geometry(od_buffer *out, od_span wkb, int srid);

/* The WKB in a blob; the whole of a blob that has no header. */
od_span od_geopackage_wkb(od_span blob);

/* data_columns.c */

od_status od_geopackage_annotate(od_target *target, const od_field *field, const od_column *about,
                                 bool is_new, od_error *error);

/* rows.c */

/* The visitor may write rows. */
od_status od_sqlite_read(od_target *target, const od_selection *what, od_error *error);
od_status od_sqlite_start_rows(od_database *db, const od_statement *what, od_error *error);
od_status od_sqlite_put_row(od_database *db, const char *handle, const od_value *values, od_error *error);
od_status od_sqlite_end_rows(od_database *db, od_error *error);

#endif

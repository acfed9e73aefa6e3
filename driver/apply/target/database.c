/* What the back ends share of a connection. */
#include <cpl_multiproc.h>
#include <cpl_string.h>
#include <stdarg.h>
#include <stdlib.h>

#include "apply/target/target.h"
#include "base/progress.h"

const char *od_database_file(const char *name)
{
    if (STARTS_WITH_CI(name, "PG:") || STARTS_WITH(name, "postgresql://") || STARTS_WITH(name, "postgres://"))
        return NULL;
    return STARTS_WITH_CI(name, "GPKG:") || STARTS_WITH_CI(name, "SQLITE:") ? strchr(name, ':') + 1 : name;
}

od_status od_database_open(const char *name, bool writable, od_database **db, od_error *error)
{
    *db = NULL;
    return (od_database_file(name) ? od_sqlite_open : od_postgres_open)(name, writable, db, error);
}

void od_database_close(od_database *db)
{
    if (!db)
        return;
    db->backend->close(db);
    od_arena_free(&db->arena);
    free(db);
}

od_status od_database_lock(od_database *db, GDALProgressFunc progress, void *progress_data, od_error *error)
{
    for (;;) {
        bool locked = false;
        OD_TRY(db->backend->try_lock(db, &locked, error));
        if (locked)
            return OGRDELTA_OK;
        OD_TRY(od_progress(progress, progress_data, 0, error));
        CPLSleep(0.05);
    }
}

od_status od_database_exclude_writers(od_database *db, od_error *error)
{
    if (db->is_locked || !db->writable)
        return OGRDELTA_OK;
    db->is_locked = true;
    return db->backend->exclude_writers(db, error);
}

od_status od_database_run(od_database *db, od_error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *sql = od_vformat(format, arguments);
    va_end(arguments);
    if (!sql)
        return od_no_memory(error);
    od_status status = OD_ASK(db, NULL, error, sql, NULL);
    free(sql);
    return status;
}

int64_t od_answer_integer(const od_answer *answer, size_t row, size_t column)
{
    return CPLAtoGIntBig(od_answer_at(answer, row, column));
}

const char *od_database_quote(od_database *db, const char *name)
{
    od_buffer quoted = {0};
    od_put_byte(&quoted, '"');
    for (; *name; name++) {
        if (*name == '"')
            od_put_byte(&quoted, '"');
        od_put(&quoted, name, 1);
    }
    od_put_byte(&quoted, '"');
    return (const char *)od_arena_take(&db->arena, &quoted).data;
}

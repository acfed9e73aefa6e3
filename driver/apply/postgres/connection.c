/* PostGIS: the connection and the transaction. */
#include "apply/postgres/postgres.h"

#include <cpl_port.h>
#include <stdlib.h>

#include "base/ascii.h"
#include "source/read/postgres.h"

/* The server's own settings must not change a value, nor let a commit return before it is on disk. */
static const char SETTINGS[] =
    "SET client_encoding = 'UTF8'; SET TimeZone = 'UTC'; SET DateStyle = 'ISO, YMD';"
    "SET extra_float_digits = 3; SET bytea_output = 'hex';"
    "SET standard_conforming_strings = on; SET cursor_tuple_fraction = 1; SET jit = off;"
    "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = "
    "'off'";

static od_rejection rejection_of(const char *sqlstate)
{
    if (!sqlstate)
        return OD_NOT_REJECTED;
    if (EQUAL(sqlstate, "23505") || EQUAL(sqlstate, "23P01"))
        return OD_REJECTED_CONFLICT; /* unique, exclusion */
    if (EQUAL(sqlstate, "23503") || EQUAL(sqlstate, "23001"))
        return OD_REJECTED_REFERENCE; /* foreign key, RESTRICT */
    if (EQUAL(sqlstate, "42501"))
        return OD_REJECTED_RIGHTS;
    /* These classes are of the connection, the transaction, resources, locks, an operator and the system. */
    static const char *const others[] = {"08", "25", "40", "53", "55", "57", "58"};
    for (size_t i = 0; i < OD_COUNT(others); i++)
        if (STARTS_WITH(sqlstate, others[i]))
            return OD_NOT_REJECTED;
    return OD_REJECTED_ROW;
}

od_status od_postgres_check(od_postgres *pg, PGresult *result, od_error *error)
{
    ExecStatusType state = PQresultStatus(result);
    if (state == PGRES_COMMAND_OK || state == PGRES_TUPLES_OK)
        return OGRDELTA_OK;
    const char *reason = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    const char *detail = PQresultErrorField(result, PG_DIAG_MESSAGE_DETAIL);
    const char *context = PQresultErrorField(result, PG_DIAG_CONTEXT);
    bool lost = PQstatus(pg->connection) != CONNECTION_OK;
    const char *sqlstate = lost ? NULL : PQresultErrorField(result, PG_DIAG_SQLSTATE);
    /* The server ends a deadlock by failing one side, which can then try again. */
    od_status status = sqlstate && EQUAL(sqlstate, "40P01") ? OGRDELTA_CONFLICT : OGRDELTA_FAILED;
    pg->base.rejection = rejection_of(sqlstate);
    pg->was_locked = sqlstate && EQUAL(sqlstate, "55P03");
    if (!reason)
        reason = PQerrorMessage(pg->connection);
    /* A dataset of many tables can use up the server's locks, and the hint names the setting. */
    if (!detail && sqlstate && STARTS_WITH(sqlstate, "53"))
        detail = PQresultErrorField(result, PG_DIAG_MESSAGE_HINT);
    od_error_set(error, status, "%s: %s%.*s%s%.600s%s%.300s", pg->base.label,
                 lost ? "the connection was lost: " : "", (int)strcspn(reason, "\n"), reason,
                 detail ? ". " : "", detail ? detail : "", context && !detail ? ", in " : "",
                 context && !detail ? context : "");
    PQclear(result);
    if (pg->base.rejection == OD_REJECTED_RIGHTS)
        return od_fail(error, "%s. Grant the role %s what it lacks, or connect as another", error->message,
                       PQuser(pg->connection));
    return status;
}

static od_status query(od_database *db, const char *sql, const char *const *values, od_answer *answer,
                       od_error *error)
{
    od_postgres *pg = od_postgres_of(db);
    int count = 0;
    while (values[count])
        count++;
    OD_TRY(od_arena_check(&db->arena, error));
    PGresult *result = PQexecParams(pg->connection, sql, count, NULL, values, NULL, NULL, 0);
    OD_TRY(od_postgres_check(pg, result, error));
    if (answer) {
        *answer = (od_answer){.rows = (size_t)PQntuples(result), .width = (size_t)PQnfields(result)};
        answer->cells = od_arena_alloc(&db->arena, answer->rows * answer->width + 1, sizeof(char *));
        for (size_t i = 0; answer->cells && i < answer->rows * answer->width; i++) {
            int row = (int)(i / answer->width), column = (int)(i % answer->width);
            if (!PQgetisnull(result, row, column))
                answer->cells[i] = od_arena_text(&db->arena, PQgetvalue(result, row, column));
        }
    }
    PQclear(result);
    return od_arena_check(&db->arena, error);
}

static od_status begin(od_database *db, od_error *error)
{
    OD_TRY(od_database_run(db, error, "BEGIN ISOLATION LEVEL %s",
                           db->writable ? "READ COMMITTED" : "REPEATABLE READ READ ONLY"));
    return od_database_run(db, error, "SET CONSTRAINTS ALL DEFERRED");
}

static od_status exclude_writers(od_database *db, od_error *error)
{
    OD_TRY(od_postgres_lock_tables(db, error));
    for (size_t i = 0; db->rehearses && i < db->target_count; i++)
        OD_TRY(od_postgres_protect_sequences(&db->targets[i], error));
    return od_postgres_defer_foreign_keys(db, true, error);
}

static od_status check_constraints(od_database *db, od_error *error)
{
    OD_TRY(od_database_run(db, error, "SET CONSTRAINTS ALL IMMEDIATE"));
    return od_postgres_defer_foreign_keys(db, false, error);
}

static od_status commit(od_database *db, od_error *error)
{
    od_postgres *pg = od_postgres_of(db);
    if (PQtransactionStatus(pg->connection) != PQTRANS_INTRANS)
        return od_fail(error, "%s: the transaction has failed", db->label);
    od_status status = od_database_run(db, error, "COMMIT");
    db->in_doubt = status != OGRDELTA_OK && PQstatus(pg->connection) != CONNECTION_OK;
    return status;
}

static void close_database(od_database *db)
{
    od_postgres *pg = od_postgres_of(db);
    PQfinish(pg->connection);
    od_postgres_drop_batch(pg);
    od_buffer_free(&pg->cell);
}

static const char *const SYSTEM_COLUMNS[] = {"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid", NULL};

static const od_backend BACKEND = {.try_lock = od_postgres_try_lock,
                                   .list_foreign_keys = od_postgres_list_foreign_keys,
                                   .check_constraints = check_constraints,
                                   .begin = begin,
                                   .find_schema = od_postgres_find_schema,
                                   .describe = od_postgres_describe,
                                   .finish = od_postgres_finish,
                                   .spells = od_postgres_spells,
                                   .exclude_writers = exclude_writers,
                                   .query = query,
                                   .check_rights = od_postgres_check_rights,
                                   .make_log = od_postgres_make_log,
                                   .add_columns = od_postgres_add_columns,
                                   .annotate = od_postgres_annotate,
                                   .widen = od_postgres_widen,
                                   .add_indexes = od_postgres_add_indexes,
                                   .read = od_postgres_read,
                                   .start_rows = od_postgres_start_rows,
                                   .put_row = od_postgres_put_row,
                                   .end_rows = od_postgres_end_rows,
                                   .commit = commit,
                                   .close = close_database,
                                   .has_lists = true,
                                   .has_nan = true,
                                   .has_decimals = true,
                                   .has_all_dates = true,
                                   .reserved_names = SYSTEM_COLUMNS};

/* libpq takes the rest of a password that is quoted or escaped wrongly for other settings, whose values it
 * would then print. Returns how to write the password if that may have happened, and else NULL. */
static const char *doubt_password(const char *settings)
{
    const char *rest = STARTS_WITH(settings, "postgres") ? strstr(settings, "://") : NULL;
    if (rest) {
        const char *at = strrchr(rest, '@'), *colon = strchr(rest + 3, ':');
        bool is_user = at && at == rest + 3 + strcspn(rest + 3, "@/?");
        return at && colon && colon < at && !is_user
                   ? "write an @, / or ? in a URL's password as %40, %2F or %3F"
                   : NULL;
    }
    rest = od_find_any_case(settings, "password");
    return rest && rest[strspn(rest + 8, " =") + 8] == '"'
               ? "put a password in single quotes, not in double ones"
               : NULL;
}

/* The label is built from harmless settings, so no spelling of a password can get into it. */
static od_status make_label(od_postgres *pg, const char *settings, od_error *error)
{
    static const char *const shown[] = {"service", "dbname", "host", "port"};
    od_buffer label = {0};
    PQconninfoOption *options = PQconninfoParse(settings, NULL);
    if (!options)
        return od_fail_as(
            error, OGRDELTA_USAGE,
            "the target is not a PostgreSQL connection string. Write it as PG:dbname=gis host=db, "
            "with single quotes around a value that has blanks");
    od_put_text(&label, "PG:");
    for (size_t i = 0; i < OD_COUNT(shown) && !doubt_password(settings); i++)
        for (const PQconninfoOption *option = options; option->keyword; option++)
            if (option->val && strcmp(option->keyword, shown[i]) == 0 && !strchr(option->val, '@'))
                od_buffer_printf(&label, "%s%s=%s", label.size > 3 ? " " : "", shown[i], option->val);
    PQconninfoFree(options);
    pg->base.label = (const char *)od_arena_take(&pg->base.arena, &label).data;
    return OGRDELTA_OK;
}

static void ignore_notice(void *context, const char *message)
{
    (void)context;
    (void)message;
}

static od_status connect_to(od_postgres *pg, const char *name, od_error *error)
{
    const char *settings = od_postgres_settings(name, &pg->base.arena, &pg->schema);
    OD_TRY(od_arena_check(&pg->base.arena, error));
    OD_TRY(make_label(pg, settings, error));
    pg->connection = PQconnectdbParams((const char *[]){"fallback_application_name", "dbname", NULL},
                                       (const char *[]){"ogrdelta", settings, NULL}, 1);
    if (PQstatus(pg->connection) != CONNECTION_OK) {
        const char *reason = doubt_password(settings);
        if (!reason)
            reason = PQerrorMessage(pg->connection);
        return od_fail(error, "cannot connect to the target %s: %.*s", pg->base.label,
                       (int)strcspn(reason, "\n"), reason);
    }
    PQsetNoticeProcessor(pg->connection, ignore_notice, NULL);
    PGresult *result = PQexec(pg->connection, SETTINGS);
    OD_TRY(od_postgres_check(pg, result, error));
    PQclear(result);
    return OGRDELTA_OK;
}

od_status od_postgres_open(const char *name, bool writable, od_database **db, od_error *error)
{
    od_postgres *pg = calloc(1, sizeof *pg);
    if (!pg)
        return od_no_memory(error);
    pg->base = (od_database){.backend = &BACKEND, .writable = writable};
    *db = &pg->base;
    return connect_to(pg, name, error);
}

#include "source/read/postgres_snapshot.h"

#include <stdlib.h>

typedef struct od_snapshot {
    struct od_snapshot *next;
    PGconn *holder;
    PGresult *exported; /* its one cell is the snapshot's id */
} od_snapshot;

static od_status refuse(const od_feed *feed, const PGconn *connection, od_error *error)
{
    const char *reason = PQerrorMessage(connection);
    return od_fail(error, "%s cannot be read in one snapshot: %.*s", feed->input->part->label,
                   (int)strcspn(reason, "\n"), reason);
}

static bool is_same_database(const PGconn *a, const PGconn *b)
{
    return strcmp(PQhost(a), PQhost(b)) == 0 && strcmp(PQport(a), PQport(b)) == 0 &&
           strcmp(PQdb(a), PQdb(b)) == 0;
}

static PGconn *connect_like(PGconn *connection)
{
    enum { MOST_SETTINGS = 100 };
    const char *keys[MOST_SETTINGS + 1] = {0}, *values[MOST_SETTINGS + 1] = {0};
    PQconninfoOption *settings = PQconninfo(connection);
    for (size_t i = 0; settings && settings[i].keyword && i < MOST_SETTINGS; i++) {
        keys[i] = settings[i].keyword;
        values[i] = settings[i].val;
    }
    PGconn *another = settings ? PQconnectdbParams(keys, values, 0) : NULL;
    PQconninfoFree(settings);
    return another;
}

static od_status take_snapshot(const od_feed *feed, PGconn *connection, od_snapshot **made, od_error *error)
{
    od_snapshot *snapshot = calloc(1, sizeof *snapshot);
    if (!snapshot)
        return od_no_memory(error);
    snapshot->holder = connect_like(connection);
    if (PQstatus(snapshot->holder) == CONNECTION_OK)
        snapshot->exported =
            PQexec(snapshot->holder,
                   "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;"
                   "SET LOCAL idle_in_transaction_session_timeout = 0; SELECT pg_export_snapshot()");
    if (PQntuples(snapshot->exported)) {
        *made = snapshot;
        return OGRDELTA_OK;
    }
    od_status status = refuse(feed, snapshot->holder, error);
    od_snapshots_free(snapshot);
    return status;
}

od_status od_snapshot_join(od_feed *feed, PGconn *connection, od_error *error)
{
    od_source_cache *cache = feed->source->request.cache;
    if (!cache)
        return OGRDELTA_OK;
    od_lock(&cache->snapshot_lock);
    od_snapshot **link = &cache->snapshots;
    while (*link && !is_same_database((*link)->holder, connection))
        link = &(*link)->next;
    od_status status = *link ? OGRDELTA_OK : take_snapshot(feed, connection, link, error);
    od_unlock(&cache->snapshot_lock);
    OD_TRY(status);
    char sql[256];
    (void)snprintf(sql, sizeof sql,
                   "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SET TRANSACTION SNAPSHOT '%s'",
                   PQgetvalue((*link)->exported, 0, 0));
    PGresult *result = PQexec(connection, sql);
    status = PQresultStatus(result) == PGRES_COMMAND_OK ? OGRDELTA_OK : refuse(feed, connection, error);
    PQclear(result);
    return status;
}

/* pg_class shows each table as of the snapshot, and the functions show it as it is now. */
od_status od_snapshot_check(od_feed *feed, PGconn *connection, od_error *error)
{
    static const char query[] =
        "SELECT present.identity FROM pg_locks, pg_identify_object('pg_class'::regclass, relation, 0) AS "
        "present "
        "WHERE pid = pg_backend_pid() AND locktype = 'relation' AND present.schema <> 'pg_catalog' "
        "AND present.type IN ('table', 'materialized view') AND NOT EXISTS (SELECT FROM pg_class "
        "WHERE oid = relation AND relfilenode = coalesce(pg_relation_filenode(relation), 0) "
        "AND format('%s.%I', relnamespace::regnamespace, relname) = present.identity) ORDER BY 1";
    if (!feed->source->request.cache)
        return OGRDELTA_OK;
    PGresult *result = PQexec(connection, query);
    od_status status =
        PQresultStatus(result) == PGRES_TUPLES_OK ? OGRDELTA_OK : refuse(feed, connection, error);
    if (PQntuples(result))
        status =
            od_fail(error,
                    "%s changed while it was read: the table %s was truncated, rewritten or replaced. Try "
                    "again when it is complete",
                    feed->input->part->label, PQgetvalue(result, 0, 0));
    PQclear(result);
    return status;
}

void od_snapshots_free(od_snapshot *snapshots)
{
    while (snapshots) {
        od_snapshot *next = snapshots->next;
        PQclear(snapshots->exported);
        PQfinish(snapshots->holder);
        free(snapshots);
        snapshots = next;
    }
}

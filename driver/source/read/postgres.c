/* Reads a table or a query of PostgreSQL through libpq, as GDAL's driver rounds long numbers and
 * microseconds, and drops infinite dates and the nulls in arrays. GDAL still finds the layer, its columns and
 * their CRSs. A pass is one cursor on the server, in a read-only transaction. One of our cursors locks the
 * connection, takes a page of rows, asks for the next, and converts its own after unlocking. */
#include "source/read/postgres.h"

#include <cpl_string.h>
#include <libpq-fe.h>
#include <stdlib.h>

#include "source/read/postgres_snapshot.h"

#define FETCH "FETCH 500 FROM ogrdelta"
#define CONTENT "ogrdelta has content"

/* Without the first, a scan of a large table starts wherever another one has got to. */
static const char SETTINGS[] = "BEGIN; SET TRANSACTION READ ONLY; SET LOCAL synchronize_seqscans = off;"
                               "SET LOCAL standard_conforming_strings = on; SET LOCAL DateStyle = ISO;"
                               "SET LOCAL bytea_output = hex; SET LOCAL extra_float_digits = 3";

typedef struct query_feed {
    PGconn *connection;
    int *columns;     /* in a page, for each column of the schema; or -1 */
    int fid, content; /* likewise */
    int64_t taken;
    bool done;
} query_feed;

typedef struct page {
    PGresult *rows;
    int64_t first;
    int next;
} page;

/* The length of the setting at `text`: name=value, where the value may be quoted. */
static size_t setting_size(const char *text, char separator)
{
    const char *at = text;
    for (bool quoted = false; *at && (quoted || *at != separator); at++) {
        quoted ^= *at == '\'' && separator == ' ';
        at += *at == '\\' && at[1];
    }
    return (size_t)(at - text);
}

const char *od_postgres_settings(const char *name, od_arena *arena, const char **schema)
{
    const char *text = name + (STARTS_WITH_CI(name, "PG:") ? 3 : STARTS_WITH_CI(name, "PGB:") ? 4 : 0);
    od_buffer kept = {0};
    bool is_url = STARTS_WITH(text, "postgresql://") || STARTS_WITH(text, "postgres://");
    char separator = is_url ? '&' : ' ';
    size_t start = is_url ? strcspn(text, "?") : 0;
    od_put(&kept, text, start);
    for (const char *at = text + start + (is_url && text[start]); *at; at += *at != '\0') {
        size_t size = setting_size(at, separator);
        bool active = STARTS_WITH_CI(at, "active_schema=");
        if (active || STARTS_WITH_CI(at, "schemas=")) {
            const char *value = strchr(at, '=') + 1;
            value += *value == '\'';
            od_span first = {(const uint8_t *)value, strcspn(value, value[-1] == '\'' ? "'," : " &,")};
            *schema = active || !*schema ? od_arena_copy(arena, first) : *schema;
        } else if (!STARTS_WITH_CI(at, "tables=")) {
            od_put_byte(&kept, is_url && kept.size == start ? '?' : (unsigned)separator);
            od_put(&kept, at, size);
        }
        at += size;
    }
    const char *settings = (const char *)od_arena_take(arena, &kept).data;
    return strpbrk(settings, "=:") ? settings : "";
}

static od_status refuse(const od_feed *feed, od_error *error)
{
    const od_source_policy *policy = &feed->source->opener.policy.source;
    const char *reason = PQerrorMessage(((const query_feed *)feed->shared)->connection);
    return od_fail(error, "%s cannot be read whole%s: %.*s", feed->input->part->label,
                   policy->where ? ", or source.where fails on it"
                   : policy->sql ? ", or source.sql fails on it"
                                 : "",
                   (int)strcspn(reason, "\n"), reason);
}

/* Frees the result. Its first cell goes to `*answer` unless that is NULL, or there is no row. */
static od_status finish_command(od_feed *feed, PGresult *result, const char **answer, od_error *error)
{
    ExecStatusType outcome = PQresultStatus(result);
    if (answer && PQntuples(result))
        *answer = od_arena_text(&feed->arena, PQgetvalue(result, 0, 0));
    PQclear(result);
    return outcome == PGRES_COMMAND_OK || outcome == PGRES_TUPLES_OK ? OGRDELTA_OK : refuse(feed, error);
}

/* One statement, with one parameter or none. */
static od_status ask(od_feed *feed, const char *sql, const char *parameter, const char **answer,
                     od_error *error)
{
    PGconn *connection = ((query_feed *)feed->shared)->connection;
    return finish_command(feed,
                          PQexecParams(connection, sql, parameter != NULL, NULL, &parameter, NULL, NULL, 0),
                          answer, error);
}

static void ignore_notice(void *context, const char *message)
{
    (void)context;
    (void)message;
}

/* GDAL sets it from the name, the open options and the configuration. */
static const char *search_path_of(od_feed *feed)
{
    GDALDatasetH dataset = feed->input->handle.dataset;
    OGRLayerH result = GDALDatasetExecuteSQL(dataset, "SELECT current_setting('search_path')", NULL, NULL);
    OGRFeatureH row = result ? OGR_L_GetNextFeature(result) : NULL;
    const char *path = od_arena_text(&feed->arena, row ? OGR_F_GetFieldAsString(row, 0) : "");
    OGR_F_Destroy(row);
    if (result)
        GDALDatasetReleaseResultSet(dataset, result);
    return path;
}

/* Opens a session like GDAL's. */
static od_status open_session(od_feed *feed, od_error *error)
{
    enum { FIRST_OPTION = 2 };
    static const char *const keys[] = {
        "fallback_application_name", "dbname", "dbname", "host", "port", "user", "password", "service", NULL};
    query_feed *shared = feed->shared;
    CSLConstList options = (CSLConstList)feed->source->opener.policy.source.open_options.items;
    const char *schema = NULL, *prelude = CSLFetchNameValueDef(options, "PRELUDE_STATEMENTS", "");
    const char *values[OD_COUNT(keys)] = {
        "ogrdelta", od_postgres_settings(feed->input->part->name, &feed->arena, &schema)};
    for (size_t i = FIRST_OPTION; keys[i]; i++)
        values[i] = CSLFetchNameValue(options, keys[i]);
    OD_TRY(od_arena_check(&feed->arena, error));
    shared->connection = PQconnectdbParams(keys, values, 1);
    if (PQstatus(shared->connection) != CONNECTION_OK ||
        (!CPLGetConfigOption("PGCLIENTENCODING", NULL) && PQsetClientEncoding(shared->connection, "UTF8")))
        return refuse(feed, error);
    PQsetNoticeProcessor(shared->connection, ignore_notice, NULL);
    if (*prelude)
        OD_TRY(finish_command(feed, PQexec(shared->connection, prelude), NULL, error));
    OD_TRY(finish_command(feed, PQexec(shared->connection, SETTINGS), NULL, error));
    OD_TRY(od_snapshot_join(feed, shared->connection, error));
    return ask(feed, "SELECT set_config('search_path', $1, true)", search_path_of(feed), NULL, error);
}

/* GDAL names a layer "table" in the current schema and "schema.table" elsewhere, perhaps with the name of a
 * geometry column in brackets. */
static od_status find_table(od_feed *feed, const char **table, od_error *error)
{
    static const char query[] =
        "SELECT format('%I.%I', nspname, relname) FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace, "
        "(VALUES (1, $1), (2, regexp_replace($1, '\\(.*\\)$', ''))) AS layer (rank, name) "
        "WHERE relkind NOT IN ('i', 'I', 'c') AND (nspname || '.' || relname = name OR "
        "(relname::text = name AND pg_table_is_visible(pg_class.oid))) ORDER BY rank, relname::text <> name";
    const char *layer = OGR_L_GetName(feed->input->handle.layer);
    OD_TRY(ask(feed, query, layer, table, error));
    return *table ? OGRDELTA_OK : od_fail(error, "%s has no table %s", feed->input->part->label, layer);
}

/* Each link's column between `before` and `after`. */
static void put_columns(od_buffer *sql, const od_links *links, const char *before, const char *after)
{
    for (const od_link *link = links->items; link < links->items + links->count; link++) {
        if (link->kind == OD_LINK_FID)
            continue;
        od_put_text(sql, before);
        od_put_quoted(sql, link->own.name, '"');
        od_put_text(sql, after);
    }
}

/* Of the columns that the pass does not need, it only asks whether any has a value. */
static od_status put_table_query(od_feed *feed, od_buffer *sql, od_error *error)
{
    const char *fid = OGR_L_GetFIDColumn(feed->input->handle.layer), *table = NULL;
    const char *where = feed->source->opener.policy.source.where, *filter = od_pushdown_filter(feed);
    bool keys_only = feed->source->pass.eager_only;
    OD_TRY(find_table(feed, &table, error));
    feed->input->filtered = filter != NULL;
    od_put_text(sql, "SELECT false");
    if (keys_only)
        put_columns(sql, &feed->lazy, " OR num_nonnulls(", ") > 0");
    od_put_text(sql, " AS \"" CONTENT "\"");
    if (*fid) {
        od_put_text(sql, ", ");
        od_put_quoted(sql, fid, '"');
    }
    put_columns(sql, keys_only ? &feed->eager : &feed->input->links, ", ", "");
    /* `where` may end in a comment. */
    od_buffer_printf(sql, " FROM %s WHERE (%s\n) AND (%s)", table, where ? where : "true",
                     filter ? filter : "true");
    return OGRDELTA_OK;
}

static int column_named(const PGresult *result, const char *name)
{
    int column = PQnfields(result) - 1;
    while (column >= 0 && strcmp(PQfname(result, column), name) != 0)
        column--;
    return column;
}

static od_status find_columns(od_feed *feed, od_error *error)
{
    query_feed *shared = feed->shared;
    const od_input *input = feed->input;
    PGresult *result = PQdescribePortal(shared->connection, "ogrdelta");
    shared->fid = column_named(result, OGR_L_GetFIDColumn(input->handle.layer));
    shared->content = input->handle.from_sql ? -1 : column_named(result, CONTENT);
    const od_link *missing = NULL;
    for (const od_link *link = input->links.items; link < input->links.items + input->links.count; link++) {
        shared->columns[link->column] = column_named(result, link->own.name);
        if (input->handle.from_sql && link->kind != OD_LINK_FID && shared->columns[link->column] < 0)
            missing = link;
    }
    OD_TRY(finish_command(feed, result, NULL, error));
    if (missing)
        return od_fail(error, "%s: the result of source.sql has no column %s; name each column with AS",
                       input->part->label, missing->own.name);
    return OGRDELTA_OK;
}

static od_status start(od_feed *feed, od_error *error)
{
    if (!od_handle_is(&feed->input->handle, "PostgreSQL"))
        return OGRDELTA_OK;
    od_status status;
    od_buffer sql = {0};
    const char *query = feed->source->opener.policy.source.sql;
    query_feed *shared = feed->shared = od_arena_alloc(&feed->arena, 1, sizeof *shared);
    if (!shared || !(shared->columns = od_arena_alloc(&feed->arena, feed->source->schema.count, sizeof(int))))
        return od_no_memory(error);
    OD_GOTO(open_session(feed, error));
    od_buffer_printf(&sql, "DECLARE ogrdelta NO SCROLL CURSOR FOR %s", query ? query : "");
    if (!query)
        OD_GOTO(put_table_query(feed, &sql, error));
    OD_GOTO(od_buffer_check(&sql, error));
    OD_GOTO(ask(feed, od_buffer_text(&sql), NULL, NULL, error));
    OD_GOTO(od_snapshot_check(feed, shared->connection, error));
    OD_GOTO(find_columns(feed, error));
    status = PQsendQuery(shared->connection, FETCH) ? OGRDELTA_OK : refuse(feed, error);
cleanup:
    od_buffer_free(&sql);
    return status;
}

static void stop(od_feed *feed)
{
    PQfinish(((query_feed *)feed->shared)->connection);
}

static void drop_page(od_cursor *cursor)
{
    page *own = cursor->own;
    PQclear(own->rows);
    *own = (page){0};
}

/* Under the feed's lock. */
static od_status take_page(od_feed *feed, page *own, od_error *error)
{
    query_feed *shared = feed->shared;
    if (shared->done)
        return OGRDELTA_OK;
    shared->done = true;
    own->rows = PQgetResult(shared->connection);
    if (PQresultStatus(own->rows) != PGRES_TUPLES_OK)
        return refuse(feed, error);
    PQclear(PQgetResult(shared->connection));
    own->first = shared->taken;
    shared->taken += PQntuples(own->rows);
    if (PQntuples(own->rows) && !PQsendQuery(shared->connection, FETCH))
        return refuse(feed, error);
    shared->done = !PQntuples(own->rows);
    return OGRDELTA_OK;
}

static od_status next(od_cursor *cursor, od_error *error)
{
    od_feed *feed = cursor->feed;
    const query_feed *shared = feed->shared;
    page *own = cursor->own;
    if (own->next == PQntuples(own->rows)) {
        drop_page(cursor);
        od_lock(&feed->lock);
        od_status status = take_page(feed, own, error);
        od_unlock(&feed->lock);
        OD_TRY(status);
    }
    for (; own->next < PQntuples(own->rows) && !od_cursor_is_full(cursor); own->next++) {
        od_raw_row row = {.fid = own->first + own->next, .order = (uint64_t)(own->first + own->next)};
        if (shared->fid >= 0)
            row.fid = strtoll(PQgetvalue(own->rows, own->next, shared->fid), NULL, 10);
        row.not_blank = shared->content >= 0 && *PQgetvalue(own->rows, own->next, shared->content) == 't';
        OD_TRY(od_cursor_add(cursor, row, error));
    }
    return OGRDELTA_OK;
}

static od_status read_values(od_cursor *cursor, const od_links *links, od_error *error)
{
    const query_feed *shared = cursor->feed->shared;
    const page *own = cursor->own;
    int row = (int)((int64_t)cursor->row.order - own->first);
    for (const od_link *link = links->items; link < links->items + links->count; link++) {
        int column = shared->columns[link->column];
        od_value *value = &cursor->values[link->column];
        *value = link->kind == OD_LINK_FID ? od_integer(cursor->row.fid) : od_text(NULL);
        if (link->kind == OD_LINK_FID || column < 0 || PQgetisnull(own->rows, row, column))
            continue;
        od_span text = {(const uint8_t *)PQgetvalue(own->rows, row, column),
                        (size_t)PQgetlength(own->rows, row, column)};
        if (!od_postgres_cell(&link->own, PQftype(own->rows, column), text, cursor->arena, value))
            OD_TRY(od_cursor_reject(cursor, link, od_fail(error, "the geometry is malformed; correct it"),
                                    error));
    }
    return od_arena_check(cursor->arena, error);
}

const od_row_reader od_postgres_reader = {start,     stop, sizeof(page), NULL,
                                          drop_page, next, read_values,  NULL};

/* Reads a table or a query of PostgreSQL through libpq, as GDAL's driver rounds long numbers and
 * microseconds, and drops infinite dates and the nulls in arrays. GDAL still finds the layer, its columns and
 * their CRSs. A pass is one read-only transaction. A table comes by a binary COPY, and a query as text
 * from a cursor on the server. One of our cursors locks the connection, takes a page of rows, and converts
 * them after unlocking. */
#include "source/read/postgres.h"

#include <cpl_string.h>
#include <libpq-fe.h>
#include <stdlib.h>

#include "source/read/postgres_snapshot.h"

#define DECLARE "DECLARE ogrdelta NO SCROLL CURSOR FOR "
#define FETCH "FETCH 500 FROM ogrdelta"
#define CONTENT "ogrdelta has content"

/* Without the first two, a scan of a large table starts wherever another one has got to, or has no order. */
static const char SETTINGS[] = "BEGIN; SET TRANSACTION READ ONLY; SET LOCAL synchronize_seqscans = off;"
                               "SET LOCAL max_parallel_workers_per_gather = 0;"
                               "SET LOCAL standard_conforming_strings = on; SET LOCAL DateStyle = ISO;"
                               "SET LOCAL bytea_output = hex; SET LOCAL extra_float_digits = 3";

enum { COPIED_PAGE = 1 << 16 };

typedef struct page_column {
    unsigned type;
    bool is_binary;
} page_column;

typedef struct query_feed {
    PGconn *connection;
    bool copies;
    page_column *layout;
    size_t width;
    int *columns;     /* in a page, for each column of the schema; or -1 */
    int fid, content; /* likewise */
    int64_t taken;
    bool done;
} query_feed;

typedef struct page {
    PGresult *rows;
    od_buffer copied;
    od_buffer cells; /* od_span, within one of those two. A null has no `data` */
    int64_t first;
    size_t count, next;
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
    return outcome == PGRES_COMMAND_OK || outcome == PGRES_TUPLES_OK || outcome == PGRES_COPY_OUT
               ? OGRDELTA_OK
               : refuse(feed, error);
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
    od_put_text(sql, keys_only ? "SELECT false" : "SELECT NULL::boolean"); /* the cheapest to send */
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
    shared->width = (size_t)PQnfields(result);
    shared->layout = od_arena_alloc(&feed->arena, shared->width, sizeof *shared->layout);
    for (int i = 0; shared->layout && i < PQnfields(result); i++)
        shared->layout[i].type = PQftype(result, i);
    OD_TRY(finish_command(feed, result, NULL, error));
    OD_TRY(od_arena_check(&feed->arena, error));
    if (missing)
        return od_fail(error, "%s: the result of source.sql has no column %s; name each column with AS",
                       input->part->label, missing->own.name);
    return OGRDELTA_OK;
}

static void choose_format(query_feed *shared, int at, const od_column *column)
{
    const char *zone = PQparameterStatus(shared->connection, "TimeZone");
    bool in_utc = zone && (EQUAL(zone, "UTC") || EQUAL(zone, "Etc/UTC") || EQUAL(zone, "GMT"));
    if (at >= 0)
        shared->layout[at].is_binary = od_postgres_takes_binary(column, shared->layout[at].type, in_utc);
}

/* Copies the result of the cursor's query, whose locks keep the types as they are. A column that is not read
 * as binary is made the text that a cursor sends. */
static od_status start_copy(od_feed *feed, const char *query, od_error *error)
{
    query_feed *shared = feed->shared;
    const od_links *links = &feed->input->links;
    for (const od_link *link = links->items; link < links->items + links->count; link++)
        choose_format(shared, shared->columns[link->column], &link->own);
    choose_format(shared, shared->fid, &(od_column){.type = OFTInteger64});
    choose_format(shared, shared->content, &(od_column){.type = OFTInteger, .subtype = OFSTBoolean});
    od_buffer sql = {0};
    od_put_text(&sql, "COPY (SELECT");
    for (size_t i = 0; i < shared->width; i++) {
        od_put_text(&sql, i ? ", " : " ");
        if (shared->layout[i].is_binary)
            od_buffer_printf(&sql, "c%zu", i);
        else
            od_buffer_printf(&sql, "CASE num_nulls(c%zu) WHEN 0 THEN concat(c%zu) END", i, i);
    }
    od_buffer_printf(&sql, " FROM (%s) AS q (c0", query);
    for (size_t i = 1; i < shared->width; i++)
        od_buffer_printf(&sql, ", c%zu", i);
    od_put_text(&sql, ")) TO STDOUT (FORMAT binary)");
    shared->copies = true;
    od_status status = sql.failed ? od_no_memory(error) : ask(feed, od_buffer_text(&sql), NULL, NULL, error);
    od_buffer_free(&sql);
    return status;
}

/* A COPY is one long statement, which could run into a limit that each FETCH stays under. */
static od_status ask_for_rows(od_feed *feed, const char *query, od_error *error)
{
    const char *limit = NULL;
    if (feed->source->fast && !feed->input->handle.from_sql)
        OD_TRY(ask(feed, "SHOW statement_timeout", NULL, &limit, error));
    if (limit && strcmp(limit, "0") == 0)
        return start_copy(feed, query, error);
    return PQsendQuery(((query_feed *)feed->shared)->connection, FETCH) ? OGRDELTA_OK : refuse(feed, error);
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
    od_buffer_printf(&sql, DECLARE "%s", query ? query : "");
    if (!query)
        OD_GOTO(put_table_query(feed, &sql, error));
    OD_GOTO(od_buffer_check(&sql, error));
    OD_GOTO(ask(feed, od_buffer_text(&sql), NULL, NULL, error));
    OD_GOTO(od_snapshot_check(feed, shared->connection, error));
    OD_GOTO(find_columns(feed, error));
    status = ask_for_rows(feed, od_buffer_text(&sql) + strlen(DECLARE), error);
cleanup:
    od_buffer_free(&sql);
    return status;
}

static void stop(od_feed *feed)
{
    PQfinish(((query_feed *)feed->shared)->connection);
}

static void leave(od_cursor *cursor)
{
    page *own = cursor->own;
    PQclear(own->rows);
    od_buffer_free(&own->copied);
    od_buffer_free(&own->cells);
}

/* This and the next are called under the feed's lock. They leave `done` set unless there is more. */
static od_status fetch_rows(od_feed *feed, page *own, od_error *error)
{
    query_feed *shared = feed->shared;
    own->rows = PQgetResult(shared->connection);
    if (PQresultStatus(own->rows) != PGRES_TUPLES_OK)
        return refuse(feed, error);
    PQclear(PQgetResult(shared->connection));
    shared->taken += PQntuples(own->rows);
    if (PQntuples(own->rows) && !PQsendQuery(shared->connection, FETCH))
        return refuse(feed, error);
    shared->done = !PQntuples(own->rows);
    return OGRDELTA_OK;
}

/* Each message is a row, but for the last. */
static od_status copy_rows(od_feed *feed, page *own, od_error *error)
{
    query_feed *shared = feed->shared;
    for (; own->copied.size < COPIED_PAGE; shared->taken++) {
        char *row;
        int size = PQgetCopyData(shared->connection, &row, false);
        if (size < 0)
            return finish_command(feed, PQgetResult(shared->connection), NULL, error);
        od_put(&own->copied, row, (size_t)size);
        PQfreemem(row);
        OD_TRY(od_buffer_check(&own->copied, error));
    }
    shared->done = false;
    return OGRDELTA_OK;
}

static od_status take_page(od_feed *feed, page *own, od_error *error)
{
    query_feed *shared = feed->shared;
    PQclear(own->rows);
    own->rows = NULL;
    own->copied.size = own->cells.size = own->count = own->next = 0;
    od_lock(&feed->lock);
    bool done = shared->done;
    shared->done = true;
    own->first = shared->taken;
    od_status status = done ? OGRDELTA_OK : (shared->copies ? copy_rows : fetch_rows)(feed, own, error);
    od_unlock(&feed->lock);
    OD_TRY(status);
    if (own->copied.size && !od_postgres_split_rows(&own->copied, !own->first, shared->width, &own->cells))
        return od_fail(error,
                       "%s cannot be read whole: the server's COPY is malformed; set OGRDELTA_FAST_READ=NO",
                       feed->input->part->label);
    for (int row = 0; row < PQntuples(own->rows); row++) {
        for (int i = 0; (size_t)i < shared->width; i++) {
            od_span cell = {PQgetisnull(own->rows, row, i) ? NULL : (uint8_t *)PQgetvalue(own->rows, row, i),
                            (size_t)PQgetlength(own->rows, row, i)};
            od_put(&own->cells, &cell, sizeof cell);
        }
    }
    own->count =
        shared->width ? OD_ITEM_COUNT(&own->cells, od_span) / shared->width : (size_t)PQntuples(own->rows);
    return od_buffer_check(&own->cells, error);
}

static od_status next(od_cursor *cursor, od_error *error)
{
    const query_feed *shared = cursor->feed->shared;
    page *own = cursor->own;
    if (own->next == own->count)
        OD_TRY(take_page(cursor->feed, own, error));
    for (; own->next < own->count && !od_cursor_is_full(cursor); own->next++) {
        const od_span *cells =
            shared->width ? OD_ITEMS(&own->cells, od_span) + own->next * shared->width : NULL;
        int64_t order = own->first + (int64_t)own->next;
        od_raw_row row = {.fid = order, .order = (uint64_t)order, .data = cells};
        if (cells && shared->fid >= 0)
            row.fid = shared->layout[shared->fid].is_binary || !cells[shared->fid].data
                          ? od_postgres_integer(cells[shared->fid])
                          : strtoll((const char *)cells[shared->fid].data, NULL, 10);
        row.not_blank = cells && shared->content >= 0 && cells[shared->content].size &&
                        *cells[shared->content].data == (shared->copies ? 1 : 't');
        OD_TRY(od_cursor_add(cursor, row, error));
    }
    return OGRDELTA_OK;
}

static od_status read_values(od_cursor *cursor, const od_links *links, od_error *error)
{
    const query_feed *shared = cursor->feed->shared;
    const od_span *cells = cursor->row.data;
    for (const od_link *link = links->items; link < links->items + links->count; link++) {
        int at = shared->columns[link->column];
        od_value *value = &cursor->values[link->column];
        *value = link->kind == OD_LINK_FID ? od_integer(cursor->row.fid) : od_text(NULL);
        if (link->kind == OD_LINK_FID || at < 0 || !cells[at].data)
            continue;
        if (!(shared->layout[at].is_binary ? od_postgres_binary_cell : od_postgres_cell)(
                &link->own, shared->layout[at].type, cells[at], cursor->arena, value))
            OD_TRY(od_cursor_reject(cursor, link, od_fail(error, "the geometry is malformed; correct it"),
                                    error));
    }
    return od_arena_check(cursor->arena, error);
}

const od_row_reader od_postgres_reader = {start, stop, sizeof(page), NULL, leave, next, read_values, NULL};

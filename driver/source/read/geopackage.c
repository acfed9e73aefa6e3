/* Reads a GeoPackage table straight from SQLite. Each cursor has a connection, and takes the next range of
 * FIDs. The connections see one state of the file: it has no log, and a write to it fails the pass. */
#include <stdlib.h>

#include "source/internal.h"
#include "source/read/direct_values.h"
#include "source/read/sqlite_cells.h"

/* A range has at most RANGE_ROWS rows. FIDs count as dense if SAMPLE_ROWS of them lie within DENSE_SPAN. */
enum { RANGE_BITS = 12, RANGE_ROWS = 1 << RANGE_BITS, SAMPLE_ROWS = 8, DENSE_SPAN = 128 };

/* A new connection parses the whole schema, which takes longer than reading a small table among many. So its
 * first cursor borrows GDAL's. */
enum { SMALL_TABLE_ROWS = 1 << 16 };

enum { BLOB_HEADER = 8, FIRST_ODD_FLAG = 0x10 /* empty, extended */, MAX_ENVELOPE_KIND = 4 };

typedef struct table_feed {
    const char *rows_sql, *lazy_sql, *seek_sql;
    int64_t next_fid, last_fid;
    uint64_t next_range;
    bool done;
    atomic_bool has_lent;
} table_feed;

typedef struct reader {
    sqlite3 *connection;
    sqlite3_stmt *rows, *lazy, *seek; /* `lazy` follows `rows`, to those that need their lazy columns */
    bool borrows, in_range, has_lazy;
    uint64_t lazy_order; /* of the row that `lazy` is on */
    uint64_t range;
    int64_t taken; /* from this range */
} reader;

static const char *quoted(od_arena *arena, const char *name, char quote)
{
    od_buffer text = {0};
    od_put_quoted(&text, name, quote);
    return (const char *)od_arena_take(arena, &text).data;
}

/* Each with a comma in front. The table's alias keeps SQLite from taking an unknown name for a string. */
static const char *column_list(od_arena *arena, const od_links *links)
{
    od_buffer text = {0};
    for (size_t i = 0; i < links->count; i++) {
        od_put_text(&text, ", m.");
        od_put_quoted(&text, links->items[i].own.name, '"');
    }
    return (const char *)od_arena_take(arena, &text).data;
}

/* 1 if the query has a row, 0 if it has none, -1 if it fails. */
static int has_row(sqlite3 *connection, const char *query)
{
    sqlite3_stmt *statement = NULL;
    int result = sqlite3_prepare_v2(connection, query, -1, &statement, NULL);
    if (result == SQLITE_OK)
        result = sqlite3_step(statement);
    sqlite3_finalize(statement);
    return result == SQLITE_ROW ? 1 : result == SQLITE_DONE ? 0 : -1;
}

/* Whether it is an ordinary table whose FID is its rowid, and whose coordinates GDAL does not round. */
static bool is_ordinary_table(sqlite3 *connection, OGRLayerH layer, od_arena *arena)
{
    const char *table = quoted(arena, OGR_L_GetName(layer), '\'');
    const char *query = od_arena_printf(
        arena,
        "SELECT 1 FROM sqlite_master WHERE type = 'table' AND rootpage > 0 AND name = %s COLLATE NOCASE "
        "AND EXISTS (SELECT 1 FROM pragma_table_info(%s) WHERE pk AND name = %s COLLATE NOCASE) "
        "AND NOT EXISTS (SELECT 1 FROM pragma_index_list(%s) WHERE origin = 'pk')",
        table, table, quoted(arena, OGR_L_GetFIDColumn(layer), '\''), table);
    return has_row(connection, query) == 1 &&
           has_row(connection, "SELECT 1 FROM gpkg_metadata WHERE metadata LIKE "
                               "'%undo_discard_coord_lsb_on_reading=\"true\"%'") != 1;
}

/* Where SQLite would use an index, GDAL's rows come in that order, and for a filter it is faster too. */
static bool reads_in_fid_order(sqlite3 *connection, const char *query, od_arena *arena)
{
    sqlite3_stmt *plan = NULL;
    sqlite3_prepare_v2(connection, od_arena_printf(arena, "EXPLAIN QUERY PLAN %s", query), -1, &plan, NULL);
    bool in_order = plan && sqlite3_step(plan) == SQLITE_ROW;
    const char *detail = in_order ? (const char *)sqlite3_column_text(plan, 3) : NULL;
    in_order = detail && STARTS_WITH(detail, "SCAN") && !strstr(detail, " USING ");
    sqlite3_finalize(plan);
    return in_order;
}

static table_feed *plan_queries(od_feed *feed, sqlite3 *connection, const char *filter)
{
    od_arena *arena = &feed->arena;
    OGRLayerH layer = feed->input->handle.layer;
    const char *table = quoted(arena, OGR_L_GetName(layer), '"');
    const char *fid = quoted(arena, OGR_L_GetFIDColumn(layer), '"');
    const char *eager = column_list(arena, &feed->eager), *lazy = column_list(arena, &feed->lazy);
    table_feed *shared = od_arena_alloc(arena, 1, sizeof *shared);
    if (!shared || !is_ordinary_table(connection, layer, arena) ||
        !reads_in_fid_order(
            connection,
            od_arena_printf(arena, "SELECT %s%s%s FROM %s m WHERE %s", fid, eager, lazy, table, filter),
            arena))
        return NULL;
    static const char select[] = "SELECT %s%s FROM %s m NOT INDEXED WHERE %s BETWEEN ? AND ? AND (%s)";
    shared->rows_sql = od_arena_printf(arena, select, fid, eager, table, fid, filter);
    shared->lazy_sql = od_arena_printf(arena, select, fid, lazy, table, fid, "1");
    shared->seek_sql = od_arena_printf(
        arena, "SELECT %s FROM %s NOT INDEXED WHERE %s >= ? ORDER BY 1 LIMIT 1 OFFSET ?", fid, table, fid);
    const od_range *range = &feed->source->request.range;
    shared->next_fid = range->reader ? range->first : INT64_MIN;
    shared->last_fid = range->reader ? range->last : INT64_MAX;
    return shared;
}

static od_status start(od_feed *feed, od_error *error)
{
    const od_sqlite_file *file = &feed->input->handle.sqlite;
    const od_source_policy *policy = &feed->source->opener.policy.source;
    if (!feed->source->fast || !feed->input->is_geopackage || !file->path || policy->where || policy->sql ||
        policy->open_options.count)
        return OGRDELTA_OK;
    sqlite3 *connection = od_sqlite_connection_of(&feed->input->handle);
    const char *filter = od_pushdown_filter(feed);
    feed->shared = connection ? plan_queries(feed, connection, filter ? filter : "1") : NULL;
    feed->input->filtered = feed->shared && filter;
    return od_arena_check(&feed->arena, error);
}

static od_status refuse(const od_cursor *cursor, od_error *error)
{
    const reader *own = cursor->own;
    return od_fail(error, "%s cannot be read whole: %s", cursor->feed->input->part->label,
                   own->connection ? sqlite3_errmsg(own->connection) : "SQLite cannot open it");
}

static od_status join(od_cursor *cursor, od_error *error)
{
    table_feed *shared = cursor->feed->shared;
    const od_input *input = cursor->feed->input;
    const od_sqlite_file *file = &input->handle.sqlite;
    reader *own = cursor->own;
    own->borrows = input->expected < SMALL_TABLE_ROWS && !atomic_exchange(&shared->has_lent, true);
    own->connection = own->borrows ? od_sqlite_connection_of(&input->handle)
                                   : od_sqlite_connect(file->path, file->immutable);
    /* No page is needed again after its batch, and a small cache keeps its pages in the CPU's. */
    if (!own->connection ||
        (!own->borrows && sqlite3_exec(own->connection, "PRAGMA mmap_size = 0; PRAGMA cache_size = 16; BEGIN",
                                       NULL, NULL, NULL)) ||
        sqlite3_prepare_v2(own->connection, shared->rows_sql, -1, &own->rows, NULL) ||
        sqlite3_prepare_v2(own->connection, shared->seek_sql, -1, &own->seek, NULL) ||
        sqlite3_prepare_v2(own->connection, shared->lazy_sql, -1, &own->lazy, NULL))
        return refuse(cursor, error);
    return OGRDELTA_OK;
}

static void leave(od_cursor *cursor)
{
    reader *own = cursor->own;
    sqlite3_finalize(own->rows);
    sqlite3_finalize(own->lazy);
    sqlite3_finalize(own->seek);
    if (!own->borrows)
        sqlite3_close(own->connection);
}

/* The FID that lies `rows` after the first one from `from` on. Returns SQLite's result. */
static int seek(reader *own, int64_t from, int rows, int64_t *fid)
{
    sqlite3_bind_int64(own->seek, 1, from);
    sqlite3_bind_int(own->seek, 2, rows);
    int result = sqlite3_step(own->seek);
    *fid = result == SQLITE_ROW ? sqlite3_column_int64(own->seek, 0) : INT64_MAX;
    sqlite3_reset(own->seek);
    return result;
}

/* Under the feed's lock. The ranges depend on the file alone, and so does each row's order. */
static bool claim_range(table_feed *shared, reader *own)
{
    int64_t first, last;
    int result = seek(own, shared->next_fid, 0, &first);
    if (result == SQLITE_ROW)
        result = seek(own, first, SAMPLE_ROWS, &last);
    else
        last = INT64_MAX;
    if (result == SQLITE_ROW && (uint64_t)last - (uint64_t)first <= DENSE_SPAN &&
        first < INT64_MAX - RANGE_ROWS)
        last = first + RANGE_ROWS - 1;
    else if (result == SQLITE_ROW)
        result = seek(own, first, RANGE_ROWS - 1, &last);
    /* FIDs that go backwards mean a damaged tree, in which this would never end. */
    bool sound =
        (result == SQLITE_ROW || result == SQLITE_DONE) && first >= shared->next_fid && last >= first;
    last = last < shared->last_fid ? last : shared->last_fid;
    shared->done = !sound || last == shared->last_fid;
    shared->next_fid = shared->done ? last : last + 1;
    own->range = shared->next_range++;
    sqlite3_bind_int64(own->rows, 1, first);
    sqlite3_bind_int64(own->rows, 2, last);
    return sound;
}

static od_status next_range(od_cursor *cursor, od_error *error)
{
    od_feed *feed = cursor->feed;
    table_feed *shared = feed->shared;
    reader *own = cursor->own;
    own->taken = 0;
    sqlite3_reset(own->rows);
    od_lock(&feed->lock);
    own->in_range = !shared->done;
    bool sound = shared->done || claim_range(shared, own);
    od_unlock(&feed->lock);
    if (!sound && sqlite3_errcode(own->connection) == SQLITE_OK)
        return od_fail(error, "%s is damaged: its rows are out of order; get the delivery again",
                       feed->input->part->label);
    return sound ? OGRDELTA_OK : refuse(cursor, error);
}

static od_status next(od_cursor *cursor, od_error *error)
{
    reader *own = cursor->own;
    while (!od_cursor_is_full(cursor)) {
        int result = own->in_range ? sqlite3_step(own->rows) : SQLITE_DONE;
        if (result == SQLITE_ROW) {
            od_raw_row row = {.fid = sqlite3_column_int64(own->rows, 0),
                              .order = own->range << RANGE_BITS | (uint64_t)own->taken++};
            OD_TRY(od_cursor_add(cursor, row, error));
            continue;
        }
        OD_TRY(result == SQLITE_DONE ? next_range(cursor, error) : refuse(cursor, error));
        if (!own->in_range)
            break;
    }
    return OGRDELTA_OK;
}

static od_span bytes_of(sqlite3_value *cell)
{
    const uint8_t *data = sqlite3_value_blob(cell);
    return (od_span){data, data ? (size_t)sqlite3_value_bytes(cell) : 0};
}

/* The blob is "GP", a version, flags, a CRS code, an envelope, then WKB. */
static bool convert_geometry(od_span blob, od_arena *arena, od_value *value)
{
    static const uint8_t envelope_sizes[] = {0, 32, 48, 48, 64};
    if (blob.size < BLOB_HEADER || memcmp(blob.data, "GP", 3) != 0)
        return false;
    unsigned flags = blob.data[3], kind = flags >> 1 & 7;
    if (flags >= FIRST_ODD_FLAG || kind > MAX_ENVELOPE_KIND ||
        blob.size < (size_t)BLOB_HEADER + envelope_sizes[kind])
        return false;
    size_t header = (size_t)BLOB_HEADER + envelope_sizes[kind];
    return od_convert_wkb((od_span){blob.data + header, blob.size - header}, arena, value);
}

static bool convert(const od_column *column, sqlite3_value *cell, od_arena *arena, od_value *value)
{
    if (!column->is_geometry || sqlite3_value_type(cell) == SQLITE_NULL)
        return od_sqlite_cell(column, cell, value);
    return sqlite3_value_type(cell) == SQLITE_BLOB && convert_geometry(bytes_of(cell), arena, value);
}

/* Where every row is wanted, as in a first run, a step leads to the next one, and saves a search. */
static bool find_lazy(reader *own, const od_raw_row *row)
{
    if (own->has_lazy && own->lazy_order == row->order)
        return true;
    own->has_lazy = own->has_lazy && own->lazy_order + 1 == row->order &&
                    sqlite3_step(own->lazy) == SQLITE_ROW && sqlite3_column_int64(own->lazy, 0) == row->fid;
    own->lazy_order = row->order;
    if (!own->has_lazy) {
        sqlite3_reset(own->lazy);
        sqlite3_bind_int64(own->lazy, 1, row->fid);
        sqlite3_bind_int64(own->lazy, 2, INT64_MAX);
        own->has_lazy =
            sqlite3_step(own->lazy) == SQLITE_ROW && sqlite3_column_int64(own->lazy, 0) == row->fid;
    }
    return own->has_lazy;
}

static od_status read_values(od_cursor *cursor, const od_links *links, od_error *error)
{
    const od_feed *feed = cursor->feed;
    reader *own = cursor->own;
    bool eager = links == &feed->eager;
    if (!eager && !find_lazy(own, &cursor->row))
        return refuse(cursor, error);
    int column = eager ? 1 : 1 + (int)(links->items - feed->lazy.items);
    for (const od_link *link = links->items; link < links->items + links->count; link++) {
        /* One thread has the connection, so the cell needs no protection. */
        sqlite3_value *cell = sqlite3_column_value(eager ? own->rows : own->lazy, column++);
        od_value *value = &cursor->values[link->column];
        if (!convert(&link->own, cell, cursor->arena, value))
            OD_TRY(od_cursor_ask(cursor, link, error));
        else if (eager)
            od_cursor_keep(cursor, value);
    }
    return OGRDELTA_OK;
}

/* Without a count, about as many as the file has room for. */
static int64_t most_rows(const od_input *input)
{
    enum { BYTES_IN_A_SMALL_ROW = 64 };
    VSIStatBufL info;
    if (input->expected >= 0)
        return input->expected;
    return VSIStatL(input->handle.sqlite.path, &info) == 0 ? info.st_size / BYTES_IN_A_SMALL_ROW : 0;
}

/* Dense FIDs are cut by arithmetic; others by counting. Where that fails, the last range takes the rest, and
 * whoever reads it meets the fault. */
static void split(od_feed *feed, int64_t rows, od_buffer *ranges)
{
    const table_feed *shared = feed->shared;
    const od_sqlite_file *file = &feed->input->handle.sqlite;
    reader own = {.connection = od_sqlite_connect(file->path, file->immutable)};
    int64_t count = most_rows(feed->input), first = 0, beyond = 0;
    od_put(ranges, &(od_range){.reader = OD_BY_GEOPACKAGE, .first = INT64_MIN}, sizeof(od_range));
    bool found = own.connection &&
                 sqlite3_prepare_v2(own.connection, shared->seek_sql, -1, &own.seek, NULL) == SQLITE_OK &&
                 seek(&own, INT64_MIN, 0, &first) == SQLITE_ROW;
    bool dense = found && count < INT64_MAX / 4 && first < INT64_MAX / 4 &&
                 seek(&own, first + count + count / 4, 0, &beyond) == SQLITE_DONE;
    while (found) {
        int64_t before = first;
        int result = dense ? seek(&own, before + rows, 0, &first) : seek(&own, before, (int)rows, &first);
        found = result == SQLITE_ROW && first > before;
        if (found)
            od_put(ranges, &(od_range){.reader = OD_BY_GEOPACKAGE, .first = first}, sizeof(od_range));
    }
    sqlite3_finalize(own.seek);
    sqlite3_close(own.connection);
}

const od_row_reader od_geopackage_reader = {start, NULL, sizeof(reader), join,
                                            leave, next, read_values,    split};

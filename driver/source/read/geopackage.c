/* Reads a GeoPackage table straight from SQLite. Each cursor has a connection, and takes the next range of
 * FIDs. It gets the rows from the file's pages, and asks a query for any value that is not plainly there. The
 * connections see one state of the file: it has no log, and a write to it fails the pass. */
#include <stdlib.h>

#include "source/read/direct_values.h"
#include "source/read/geopackage_plan.h"
#include "source/read/sqlite_cells.h"
#include "source/read/sqlite_pages.h"

/* A range has at most RANGE_ROWS rows. FIDs count as dense if SAMPLE_ROWS of them lie within DENSE_SPAN. */
enum { RANGE_BITS = 12, RANGE_ROWS = 1 << RANGE_BITS, SAMPLE_ROWS = 8, DENSE_SPAN = 128 };

/* A new connection parses the whole schema, which takes longer than reading a small table among many. So its
 * first cursor borrows GDAL's. */
enum { SMALL_TABLE_ROWS = 1 << 16 };

enum { BLOB_HEADER = 8, FIRST_ODD_FLAG = 0x10 /* empty, extended */, MAX_ENVELOPE_KIND = 4 };

typedef struct table_feed {
    od_geopackage_plan plan;
    int64_t next_fid, last_fid;
    uint64_t next_range;
    bool done;
    atomic_bool has_lent;
} table_feed;

typedef struct query {
    sqlite3_stmt *statement;
    bool is_on_row;
    uint64_t order; /* of that row */
} query;

typedef struct reader {
    sqlite3 *connection;
    od_page_walk *walk; /* it leads the way; or if it is NULL, `rows` does */
    query rows, lazy;
    sqlite3_stmt *seek;
    od_span records[OD_BATCH_ROWS];
    od_stored_cell *cells;
    bool borrows, in_range;
    uint64_t range;
    int64_t taken; /* from this range */
} reader;

static od_status start(od_feed *feed, od_error *error)
{
    const od_sqlite_file *file = &feed->input->handle.sqlite;
    const od_source_policy *policy = &feed->source->opener.policy.source;
    if (!feed->source->fast || !feed->input->is_geopackage || !file->path || policy->where || policy->sql ||
        policy->open_options.count)
        return OGRDELTA_OK;
    sqlite3 *connection = od_sqlite_connection_of(&feed->input->handle);
    const char *filter = od_pushdown_filter(feed);
    const od_range *range = &feed->source->request.range;
    table_feed *shared = od_arena_alloc(&feed->arena, 1, sizeof *shared);
    if (shared && connection && od_geopackage_plan_make(feed, connection, filter, &shared->plan)) {
        shared->next_fid = range->reader ? range->first : INT64_MIN;
        shared->last_fid = range->reader ? range->last : INT64_MAX;
        feed->shared = shared;
    }
    feed->input->filtered = feed->shared && filter;
    return od_arena_check(&feed->arena, error);
}

static od_status fail_to_read(const od_cursor *cursor, const char *reason, od_error *error)
{
    return od_fail(error, "%s cannot be read whole: %s", cursor->feed->input->part->label, reason);
}

/* A query that does not fail may still miss a row that is there, if the tree is damaged. */
static od_status refuse(const od_cursor *cursor, od_error *error)
{
    sqlite3 *connection = ((const reader *)cursor->own)->connection;
    int code = sqlite3_errcode(connection);
    return fail_to_read(cursor,
                        !connection                                 ? "SQLite cannot open it"
                        : code == SQLITE_ROW || code == SQLITE_DONE ? sqlite3_errstr(SQLITE_CORRUPT)
                                                                    : sqlite3_errmsg(connection),
                        error);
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
        sqlite3_prepare_v2(own->connection, shared->plan.rows_sql, -1, &own->rows.statement, NULL) ||
        sqlite3_prepare_v2(own->connection, shared->plan.seek_sql, -1, &own->seek, NULL) ||
        sqlite3_prepare_v2(own->connection, shared->plan.lazy_sql, -1, &own->lazy.statement, NULL))
        return refuse(cursor, error);
    sqlite3_file *pages = NULL;
    sqlite3_file_control(own->connection, "main", SQLITE_FCNTL_FILE_POINTER, (void *)&pages);
    if (pages && shared->plan.root_page && (own->cells = calloc(shared->plan.cell_count, sizeof *own->cells)))
        own->walk = od_page_walk_new(pages, shared->plan.root_page);
    return OGRDELTA_OK;
}

static void leave(od_cursor *cursor)
{
    reader *own = cursor->own;
    od_page_walk_free(own->walk);
    free(own->cells);
    sqlite3_finalize(own->rows.statement);
    sqlite3_finalize(own->lazy.statement);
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
    int64_t from = shared->next_fid, first, last;
    int result = seek(own, from, 0, &first);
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
    bool sound = (result == SQLITE_ROW || result == SQLITE_DONE) && first >= from && last >= first;
    last = last < shared->last_fid ? last : shared->last_fid;
    shared->done = !sound || last == shared->last_fid;
    shared->next_fid = shared->done ? last : last + 1;
    own->range = shared->next_range++;
    if (own->walk) {
        od_page_walk_range(own->walk, from, last);
    } else {
        sqlite3_reset(own->rows.statement);
        sqlite3_bind_int64(own->rows.statement, 1, first);
        sqlite3_bind_int64(own->rows.statement, 2, last);
    }
    return sound;
}

static od_status next_range(od_cursor *cursor, od_error *error)
{
    od_feed *feed = cursor->feed;
    table_feed *shared = feed->shared;
    reader *own = cursor->own;
    own->taken = 0;
    od_lock(&feed->lock);
    own->in_range = !shared->done;
    bool sound = shared->done || claim_range(shared, own);
    od_unlock(&feed->lock);
    if (!sound && sqlite3_errcode(own->connection) == SQLITE_OK)
        return od_fail(error, "%s is damaged: its rows are out of order; get the delivery again",
                       feed->input->part->label);
    return sound ? OGRDELTA_OK : refuse(cursor, error);
}

static int step(od_cursor *cursor, int64_t *fid, od_span *record)
{
    reader *own = cursor->own;
    if (own->walk) /* the rows of the batch borrow from the pages that it has */
        return od_page_walk_next(own->walk, !cursor->added, fid, record);
    int result = sqlite3_step(own->rows.statement);
    *fid = result == SQLITE_ROW ? sqlite3_column_int64(own->rows.statement, 0) : 0;
    return result;
}

static od_status next(od_cursor *cursor, od_error *error)
{
    reader *own = cursor->own;
    while (!od_cursor_is_full(cursor)) {
        od_span *record = &own->records[cursor->added];
        int64_t fid = 0;
        int result = own->in_range ? step(cursor, &fid, record) : SQLITE_DONE;
        if (result == SQLITE_ROW) {
            uint64_t order = own->range << RANGE_BITS | (uint64_t)own->taken++;
            OD_TRY(od_cursor_add(cursor, (od_raw_row){.fid = fid, .order = order, .data = record}, error));
            continue;
        }
        if (own->walk && result == SQLITE_BUSY && cursor->added)
            break;
        if (result != SQLITE_DONE)
            return own->walk ? fail_to_read(cursor, sqlite3_errstr(result), error) : refuse(cursor, error);
        OD_TRY(next_range(cursor, error));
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

static bool steps_to(sqlite3_stmt *statement, int64_t fid)
{
    return sqlite3_step(statement) == SQLITE_ROW && sqlite3_column_int64(statement, 0) == fid;
}

/* Where every row is wanted, as in a first run, a step leads to the next one, and saves a search. */
static bool go_to(query *to, const od_raw_row *row)
{
    if (to->is_on_row && to->order == row->order)
        return true;
    to->is_on_row = to->is_on_row && to->order + 1 == row->order && steps_to(to->statement, row->fid);
    to->order = row->order;
    if (!to->is_on_row) {
        sqlite3_reset(to->statement);
        sqlite3_bind_int64(to->statement, 1, row->fid);
        sqlite3_bind_int64(to->statement, 2, INT64_MAX);
        to->is_on_row = steps_to(to->statement, row->fid);
    }
    return to->is_on_row;
}

static od_status read_by_query(od_cursor *cursor, const od_link *link, bool eager, od_error *error)
{
    const od_feed *feed = cursor->feed;
    reader *own = cursor->own;
    query *from = eager ? &own->rows : &own->lazy;
    if ((own->walk || !eager) && !go_to(from, &cursor->row))
        return refuse(cursor, error);
    /* One thread has the connection, so the cell needs no protection. */
    sqlite3_value *cell =
        sqlite3_column_value(from->statement, 1 + (int)(link - (eager ? feed->eager : feed->lazy).items));
    od_value *value = &cursor->values[link->column];
    if (!convert(&link->own, cell, cursor->arena, value))
        return od_cursor_ask(cursor, link, error);
    if (eager)
        od_cursor_keep(cursor, value);
    return OGRDELTA_OK;
}

/* As `convert`, in place. False for a value that is not of its column's kind. */
static bool convert_stored(const od_column *column, bool is_real, od_arena *arena, od_value *value)
{
    OGRFieldType type = column->type;
    if (column->is_geometry)
        return value->tag == OD_NULL ||
               (value->tag == OD_BINARY && convert_geometry(value->bytes, arena, value));
    if (value->tag == OD_TEXT && type == OFTString)
        value->bytes = od_unpadded(value->bytes);
    else if (value->tag == OD_TEXT && (type == OFTDate || type == OFTTime || type == OFTDateTime))
        *value = od_value_of_text(column, value->bytes);
    else if (value->tag == OD_INTEGER && type == OFTReal && is_real)
        *value = od_value_of_real(column, (double)value->integer);
    else if (value->tag == OD_REAL && type == OFTReal && column->subtype == OFSTFloat32)
        *value = od_value_of_real(column, value->real);
    else
        return value->tag == OD_NULL || (value->tag == OD_REAL && type == OFTReal) ||
               (value->tag == OD_INTEGER && (type == OFTInteger || type == OFTInteger64) && !is_real) ||
               (value->tag == OD_BINARY && type == OFTBinary);
    return true;
}

static od_status read_values(od_cursor *cursor, const od_links *links, od_error *error)
{
    const od_geopackage_plan *plan = &((const table_feed *)cursor->feed->shared)->plan;
    reader *own = cursor->own;
    od_span record = *(const od_span *)cursor->row.data;
    size_t count = od_stored_cells(record, own->cells, plan->cell_count);
    for (const od_link *link = links->items, *end = link + links->count; link < end; link++) {
        od_value *value = &cursor->values[link->column];
        const od_stored_column *stored = count ? &plan->columns[link->column] : NULL;
        if (link->kind == OD_LINK_FID) {
            *value = od_integer(cursor->row.fid);
            continue;
        }
        if (stored && (stored->place < count || !stored->has_default)) {
            od_stored_value(record, stored->place < count ? own->cells[stored->place] : (od_stored_cell){0},
                            value);
            if (convert_stored(&link->own, stored->is_real, cursor->arena, value))
                continue;
        }
        OD_TRY(read_by_query(cursor, link, links == &cursor->feed->eager, error));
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
    bool found =
        own.connection &&
        sqlite3_prepare_v2(own.connection, shared->plan.seek_sql, -1, &own.seek, NULL) == SQLITE_OK &&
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

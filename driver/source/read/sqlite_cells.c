#include "source/read/sqlite_cells.h"

#include <math.h>

#include "base/ascii.h"
#include "source/read/direct_values.h"

static od_span bytes_of(sqlite3_value *cell, bool as_text)
{
    const uint8_t *data = as_text ? sqlite3_value_text(cell) : sqlite3_value_blob(cell);
    return data ? (od_span){data, (size_t)sqlite3_value_bytes(cell)} : od_span_of("");
}

bool od_sqlite_cell(const od_column *column, sqlite3_value *cell, od_value *value)
{
    int storage = sqlite3_value_type(cell);
    OGRFieldType type = column->type;
    bool numeric = type == OFTInteger || type == OFTInteger64 || type == OFTReal;
    if (storage == SQLITE_NULL)
        *value = od_text(NULL);
    else if (numeric && storage == SQLITE_INTEGER)
        *value = od_value_of_integer(column, sqlite3_value_int64(cell));
    else if (numeric && storage == SQLITE_FLOAT)
        *value = od_value_of_real(column, sqlite3_value_double(cell));
    else if (type == OFTBinary)
        *value = od_bytes(OD_BINARY, bytes_of(cell, false));
    else if (numeric || type == OFTString || type == OFTDate || type == OFTTime || type == OFTDateTime)
        *value = od_value_of_text(column, bytes_of(cell, true));
    else
        return false;
    return true;
}

sqlite3 *od_sqlite_connection_of(const od_handle *handle)
{
    bool is_sqlite = od_handle_is(handle, "GPKG") || od_handle_is(handle, "SQLite");
    return is_sqlite ? GDALGetInternalHandle(handle->dataset, "SQLITE_HANDLE") : NULL;
}

/* Returns how many of the part's fields the statement has. */
static size_t find_columns(sqlite3_stmt *statement, const od_links *links, int *columns)
{
    size_t found = 0;
    for (size_t i = 0; i < links->count; i++) {
        int at = links->items[i].kind == OD_LINK_FIELD ? sqlite3_column_count(statement) - 1 : -1;
        while (at >= 0 && sqlite3_stricmp(sqlite3_column_name(statement, at), links->items[i].own.name) != 0)
            at--;
        /* GDAL's own way to compress a column. */
        const char *declared = at >= 0 ? sqlite3_column_decltype(statement, at) : NULL;
        columns[i] = declared && od_find_any_case(declared, "_deflate") ? -1 : at;
        found += at >= 0;
    }
    return found;
}

static od_status find_statement(od_feed *feed, od_sqlite_statement *reading, od_error *error)
{
    sqlite3 *connection = od_sqlite_connection_of(&feed->input->handle);
    const od_links *links = &feed->input->links;
    size_t most = 0;
    if (!(reading->columns = od_arena_alloc(&feed->arena, links->count, sizeof(int))))
        return od_no_memory(error);
    for (sqlite3_stmt *each = NULL; (each = sqlite3_next_stmt(connection, each));) {
        size_t found = sqlite3_stmt_busy(each) ? find_columns(each, links, reading->columns) : 0;
        reading->statement = found > most ? each : reading->statement;
        most = found > most ? found : most;
    }
    if (reading->statement)
        find_columns(reading->statement, links, reading->columns);
    return OGRDELTA_OK;
}

/* GDAL's SQLite driver takes a number among dates for a Julian day, or for seconds since 1970. */
static bool is_same_time(sqlite3_value *cell, const od_value *read)
{
    static const double julian_1970 = 2440587.5;
    if (!od_is_moment(read) || sqlite3_value_type(cell) > SQLITE_FLOAT)
        return false;
    double number = sqlite3_value_double(cell), millis = (double)od_moment_instant(&read->moment);
    return fabs((number - julian_1970) * 86400e3 - millis) < 1 || number * 1000 == millis;
}

/* GDAL may go by the first row to tell dates from numbers, and that must not decide how the others are read.
 */
static od_column column_to_read(const od_pass *pass, const od_link *link)
{
    od_type type = pass->types ? pass->types[link->column] : OD_TYPE_UNSET;
    OGRFieldType own = link->own.type;
    if (type == OD_TYPE_DATETIME && (own == OFTInteger || own == OFTInteger64 || own == OFTReal))
        return (od_column){.type = OFTDateTime};
    if (type == OD_TYPE_NUMBER && (own == OFTDate || own == OFTTime || own == OFTDateTime))
        return (od_column){.type = OFTReal};
    return link->own;
}

od_status od_sqlite_correct(od_feed *feed, od_sqlite_statement *reading, od_value *values, od_arena *arena,
                            od_error *error)
{
    const od_links *links = &feed->input->links;
    if (!reading->columns)
        OD_TRY(find_statement(feed, reading, error));
    for (size_t i = 0; reading->statement && i < links->count; i++) {
        sqlite3_value *cell =
            reading->columns[i] < 0 ? NULL : sqlite3_column_value(reading->statement, reading->columns[i]);
        od_column column = column_to_read(&feed->source->pass, &links->items[i]);
        if (cell && !is_same_time(cell, &values[i]) && od_sqlite_cell(&column, cell, &values[i]) &&
            od_has_bytes(&values[i]))
            values[i].bytes = od_arena_span(arena, values[i].bytes);
    }
    return od_arena_check(arena, error);
}

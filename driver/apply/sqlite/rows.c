/* GeoPackage and SpatiaLite: reading and writing rows. A row's handle is its rowid. */
#include <cpl_conv.h>

#include "apply/sqlite/sqlite.h"
#include "base/wkb.h"

static od_status prepare(od_sqlite *lite, od_buffer *sql, sqlite3_stmt **statement, od_error *error)
{
    const char *text = (const char *)od_arena_take(&lite->base.arena, sql).data;
    OD_TRY(od_arena_check(&lite->base.arena, error));
    sqlite3_finalize(*statement);
    if (sqlite3_prepare_v2(lite->connection, text, -1, statement, NULL) != SQLITE_OK)
        return od_sqlite_fail(lite, error);
    return OGRDELTA_OK;
}

static od_status read_cell(sqlite3_stmt *row, int position, const od_field *column, od_arena *arena,
                           od_value *value, od_error *error)
{
    int type = sqlite3_column_type(row, position);
    if (type == SQLITE_INTEGER) {
        *value = od_integer(sqlite3_column_int64(row, position));
    } else if (type == SQLITE_FLOAT) {
        *value = od_real(sqlite3_column_double(row, position));
        if (column->storage == OD_AS_REAL && column->limit == 32)
            *value = (od_value){.tag = OD_FLOAT32, .real = (float)value->real};
    } else if (type != SQLITE_NULL) {
        od_span bytes = {.data = sqlite3_column_blob(row, position)};
        bytes.size = (size_t)sqlite3_column_bytes(row, position);
        bytes.data = bytes.size ? bytes.data : (const uint8_t *)"";
        if (column->storage == OD_AS_GEOMETRY)
            return od_wkb_adopt(od_geopackage_wkb(bytes), arena, value, error);
        *value = type == SQLITE_BLOB ? od_bytes(OD_BINARY, bytes) : od_field_parse(column, bytes);
    }
    return OGRDELTA_OK;
}

static od_status prepare_selection(od_target *target, const od_selection *what, sqlite3_stmt **rows,
                                   od_error *error)
{
    od_sqlite *lite = od_sqlite_of(target->db);
    od_buffer sql = {0};
    od_put_text(&sql, "SELECT _rowid_");
    for (size_t i = 0; i < what->count; i++) {
        bool packed = what->columns[i]->storage == OD_AS_GEOMETRY && !lite->is_geopackage;
        od_buffer_printf(&sql, ", %s(%s)", packed ? "AsBinary" : "",
                         od_database_quote(target->db, what->columns[i]->name));
    }
    od_buffer_printf(&sql, " FROM %s", target->sql);
    if (!what->filter && !what->by_handle)
        return prepare(lite, &sql, rows, error);
    const char *name = what->filter ? od_database_quote(target->db, what->filter->name) : "_rowid_";
    const char *among = od_arena_printf(&target->db->arena, "[%s]", what->among);
    od_buffer_printf(&sql, " WHERE %s IN (SELECT value%s FROM json_each(?))", name,
                     what->filter ? "" : " + 0");
    if (what->or_null)
        od_buffer_printf(&sql, " OR %s IS NULL", name);
    OD_TRY(prepare(lite, &sql, rows, error));
    return sqlite3_bind_text(*rows, 1, among, -1, SQLITE_STATIC) ? od_sqlite_fail(lite, error) : OGRDELTA_OK;
}

od_status od_sqlite_read(od_target *target, const od_selection *what, od_error *error)
{
    od_status status;
    od_sqlite *lite = od_sqlite_of(target->db);
    od_arena arena = {0};
    int code;
    sqlite3_stmt *rows = NULL;
    OD_GOTO(prepare_selection(target, what, &rows, error));
    while ((code = sqlite3_step(rows)) == SQLITE_ROW) {
        od_arena_reset(&arena);
        od_value *values = od_arena_alloc(&arena, what->count + 1, sizeof *values);
        const char *handle = (const char *)sqlite3_column_text(rows, 0);
        if (!values || !handle)
            OD_GOTO(od_no_memory(error));
        for (size_t i = 0; i < what->count; i++)
            OD_GOTO(read_cell(rows, (int)i + 1, what->columns[i], &arena, &values[i], error));
        OD_GOTO(what->visit(what->context, handle, values, error));
    }
    if (code != SQLITE_DONE)
        status = od_sqlite_fail(lite, error);
cleanup:
    od_arena_free(&arena);
    sqlite3_finalize(rows);
    return status;
}

/* SpatiaLite gives null for WKB that it cannot take. The blob itself fails the column's trigger instead. */
static void put_placeholder(od_buffer *sql, const od_sqlite *lite, const od_field *column, size_t position)
{
    if (column->storage == OD_AS_GEOMETRY && !lite->is_geopackage)
        od_buffer_printf(sql, "coalesce(GeomFromWKB(?%zu, %d), ?%zu)", position, column->srid, position);
    else
        od_buffer_printf(sql, "?%zu", position);
}

od_status od_sqlite_start_rows(od_database *db, const od_statement *what, od_error *error)
{
    static const char *const verbs[] = {"INSERT INTO", "UPDATE", "DELETE FROM"};
    od_sqlite *lite = od_sqlite_of(db);
    od_buffer sql = {0};
    lite->statement = what;
    lite->rows_put = 0;
    what->target->changed = true;
    od_buffer_printf(&sql, "%s %s", verbs[what->verb], what->target->sql);
    for (size_t i = 0; i < what->count; i++)
        od_buffer_printf(&sql, "%s%s",
                         i                         ? ", "
                         : what->verb == OD_INSERT ? " ("
                                                   : " SET (",
                         od_database_quote(db, what->columns[i]->name));
    for (size_t i = 0; i < what->count; i++) {
        od_put_text(&sql, i ? ", " : what->verb == OD_INSERT ? ") VALUES (" : ") = (");
        put_placeholder(&sql, lite, what->columns[i], i + 1);
    }
    od_put_text(&sql, what->count ? ")" : "");
    if (what->verb != OD_INSERT)
        od_buffer_printf(&sql, " WHERE _rowid_ = ?%zu", what->count + 1);
    od_put_text(&sql, what->moved ? " RETURNING _rowid_" : "");
    return prepare(lite, &sql, &lite->prepared, error);
}

static int bind_geometry(od_sqlite *lite, int position, const od_field *column, od_span wkb)
{
    od_wkb_type type;
    od_wkb_type_of(od_load_u32(wkb.data + 1), &type);
    od_target *target = lite->statement->target;
    target->seen_z[type.z] = target->seen_m[type.m] = true;
    target->seen_shapes |= 1U << type.flat;
    if (!lite->is_geopackage)
        return od_wkb_is_empty(wkb)
                   ? sqlite3_bind_null(lite->prepared, position)
                   : sqlite3_bind_blob64(lite->prepared, position, wkb.data, wkb.size, SQLITE_STATIC);
    od_geopackage_put_geometry(&lite->cell, wkb, column->srid);
    return sqlite3_bind_blob64(lite->prepared, position, lite->cell.data, lite->cell.size, SQLITE_TRANSIENT);
}

static int bind(od_sqlite *lite, int position, const od_field *column, const od_value *value)
{
    sqlite3_stmt *statement = lite->prepared;
    const od_moment *at = &value->moment;
    lite->cell.size = 0;
    switch (value->tag) {
    case OD_NULL:
        return sqlite3_bind_null(statement, position);
    case OD_INTEGER:
        return sqlite3_bind_int64(statement, position, value->integer);
    case OD_REAL:
    case OD_FLOAT32:
        return sqlite3_bind_double(statement, position, value->real);
    case OD_TEXT:
        return sqlite3_bind_text64(statement, position,
                                   value->bytes.size ? (const char *)value->bytes.data : "",
                                   value->bytes.size, SQLITE_STATIC, SQLITE_UTF8);
    case OD_BINARY:
        return sqlite3_bind_blob64(statement, position,
                                   value->bytes.size ? (const void *)value->bytes.data : "",
                                   value->bytes.size, SQLITE_STATIC);
    case OD_GEOMETRY:
        return bind_geometry(lite, position, column, value->bytes);
    case OD_DATETIME: /* GeoPackage's one spelling */
        od_buffer_printf(&lite->cell, "%04d-%02d-%02dT%02d:%02d:%02d.%0*dZ", at->year, at->month, at->day,
                         at->hour, at->minute, (at->millis * 1000 + at->micros) / 1000000, at->micros ? 6 : 3,
                         at->micros ? (at->millis * 1000 + at->micros) % 1000000 : at->millis % 1000);
        break;
    default:
        od_value_print(value, &lite->cell);
    }
    return sqlite3_bind_text(statement, position, od_buffer_text(&lite->cell), -1, SQLITE_TRANSIENT);
}

od_status od_sqlite_put_row(od_database *db, const char *handle, const od_value *values, od_error *error)
{
    od_sqlite *lite = od_sqlite_of(db);
    const od_statement *what = lite->statement;
    for (size_t i = 0; i < what->count; i++)
        if (bind(lite, (int)i + 1, what->columns[i], &values[i]) != SQLITE_OK)
            return od_sqlite_fail(lite, error);
    OD_TRY(od_buffer_check(&lite->cell, error));
    if (what->verb != OD_INSERT)
        sqlite3_bind_int64(lite->prepared, (int)what->count + 1, CPLAtoGIntBig(handle));
    int code = sqlite3_step(lite->prepared);
    if (code == SQLITE_ROW && what->moved) {
        what->moved[lite->rows_put] =
            od_arena_text(&db->arena, (const char *)sqlite3_column_text(lite->prepared, 0));
        code = sqlite3_step(lite->prepared);
    }
    od_status status = code == SQLITE_DONE ? OGRDELTA_OK : od_sqlite_fail(lite, error);
    sqlite3_reset(lite->prepared);
    lite->rows_put++;
    return status;
}

od_status od_sqlite_end_rows(od_database *db, od_error *error)
{
    od_sqlite *lite = od_sqlite_of(db);
    (void)error;
    sqlite3_finalize(lite->prepared);
    lite->prepared = NULL;
    return OGRDELTA_OK;
}

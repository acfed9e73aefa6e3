/* PostGIS: rows are read through a cursor, and written by COPY. Updates and deletes go to a staging table,
 * and from there into the target by one statement a batch, which joins on the row's handle: its primary key,
 * or else its address. Neither is ever null, and both have a direct way to the row. */
#include <cpl_conv.h>
#include <stdlib.h>

#include "apply/postgres/postgres.h"
#include "base/ascii.h"
#include "base/record.h"
#include "base/wkb.h"

#define STAGE "pg_temp.ogrdelta_stage"

enum { SEND_SIZE = 256 << 10, EWKB_HAS_SRID = 0x20000000, EWKB_HAS_M = 0x40000000 };
#define EWKB_HAS_Z 0x80000000U

static const char *select_sql(od_target *target, const od_selection *what)
{
    od_buffer sql = {0};
    od_buffer_printf(&sql, "DECLARE ogrdelta_rows NO SCROLL CURSOR FOR SELECT %s",
                     target->row_number ? target->row_number : "tableoid::text || ' ' || ctid::text");
    for (size_t i = 0; i < what->count; i++) {
        const od_field *column = what->columns[i];
        const char *name = od_database_quote(target->db, column->name);
        if (column->storage == OD_AS_GEOMETRY)
            od_buffer_printf(&sql, ", ST_AsBinary(%s, 'NDR')", name);
        else if (column->is_list)
            od_buffer_printf(&sql, ", to_json(%s)", name);
        else /* the cast drops the padding of char(n) */
            od_buffer_printf(&sql, ", %s%s", name, column->storage == OD_AS_TEXT ? "::text" : "");
    }
    od_buffer_printf(&sql, " FROM %s", target->sql);
    if (what->filter) {
        const char *name = od_database_quote(target->db, what->filter->name);
        const char *type = what->filter->storage == OD_AS_INTEGER ? "int8" : "text";
        /* In order, the keys meet each page of the index once. An OR would keep the planner from both the
         * index and a hash. */
        const char *select = strstr(od_arena_copy(&target->db->arena, od_buffer_span(&sql)), "SELECT");
        od_buffer_printf(&sql, " WHERE %s IN (SELECT DISTINCT unnest($1::%s[]) ORDER BY 1)", name, type);
        if (what->or_null && select)
            od_buffer_printf(&sql, " UNION ALL %s WHERE %s IS NULL", select, name);
    }
    return (const char *)od_arena_take(&target->db->arena, &sql).data;
}

static od_status read_cell(const od_field *column, od_span text, od_arena *arena, od_value *value,
                           od_error *error)
{
    if (column->is_list || (column->storage != OD_AS_BINARY && column->storage != OD_AS_GEOMETRY)) {
        *value = od_field_parse(column, text);
        return OGRDELTA_OK;
    }
    size_t size = text.size / 2 - 1; /* after \x */
    uint8_t *bytes = od_arena_alloc(arena, size + 1, 1);
    if (!bytes)
        return od_no_memory(error);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)(od_hex_digit(text.data[2 * i + 2]) * 16 + od_hex_digit(text.data[2 * i + 3]));
    *value = od_bytes(OD_BINARY, (od_span){bytes, size});
    return column->storage == OD_AS_BINARY ? OGRDELTA_OK : od_wkb_adopt(value->bytes, arena, value, error);
}

static od_status visit_rows(const PGresult *result, const od_selection *what, od_error *error)
{
    od_status status = OGRDELTA_OK;
    od_arena arena = {0};
    for (int row = 0; row < PQntuples(result); row++) {
        od_arena_reset(&arena);
        od_value *values = od_arena_alloc(&arena, what->count + 1, sizeof *values);
        OD_GOTO(od_arena_check(&arena, error));
        for (int i = 0; i < (int)what->count; i++) {
            od_span text = {(const uint8_t *)PQgetvalue(result, row, i + 1),
                            (size_t)PQgetlength(result, row, i + 1)};
            if (!PQgetisnull(result, row, i + 1))
                OD_GOTO(read_cell(what->columns[i], text, &arena, &values[i], error));
        }
        OD_GOTO(what->visit(what->context, PQgetvalue(result, row, 0), values, error));
    }
cleanup:
    od_arena_free(&arena);
    return status;
}

od_status od_postgres_read(od_target *target, const od_selection *what, od_error *error)
{
    od_postgres *pg = od_postgres_of(target->db);
    const char *among = what->filter ? od_arena_printf(&target->db->arena, "{%s}", what->among) : NULL;
    OD_TRY(OD_ASK(target->db, NULL, error, select_sql(target, what), among));
    for (int rows = 1; rows;) {
        PGresult *result = PQexec(pg->connection, "FETCH 4000 FROM ogrdelta_rows");
        OD_TRY(od_postgres_check(pg, result, error));
        rows = PQntuples(result);
        od_status status = visit_rows(result, what, error);
        PQclear(result);
        OD_TRY(status);
    }
    return od_database_run(target->db, error, "CLOSE ogrdelta_rows");
}

static const char *merge_sql(const od_statement *what)
{
    od_target *target = what->target;
    od_buffer sql = {0};
    od_buffer_printf(&sql, "%s %s t", what->verb == OD_DELETE ? "DELETE FROM" : "UPDATE", what->target->sql);
    for (size_t i = 0; i < what->count; i++)
        od_buffer_printf(&sql, "%s %s = s.c%zu", i ? "," : " SET",
                         od_database_quote(target->db, what->columns[i]->name), i);
    od_buffer_printf(&sql, " %s " STAGE " s WHERE ", what->verb == OD_DELETE ? "USING" : "FROM");
    if (target->row_number)
        od_buffer_printf(&sql, "t.%s = s.handle::int8", target->row_number);
    else
        od_put_text(
            &sql,
            "t.ctid = split_part(s.handle, ' ', 2)::tid AND t.tableoid = split_part(s.handle, ' ', 1)::oid");
    return (const char *)od_arena_take(&target->db->arena, &sql).data;
}

od_status od_postgres_start_rows(od_database *db, const od_statement *what, od_error *error)
{
    od_postgres *pg = od_postgres_of(db);
    od_buffer list = {0};
    for (size_t i = 0; i < what->count; i++) {
        const char *name = od_database_quote(db, what->columns[i]->name);
        if (what->verb == OD_INSERT)
            od_buffer_printf(&list, "%s%s", i ? ", " : "", name);
        else
            od_buffer_printf(&list, ", %s AS c%zu", name, i);
    }
    const char *names = (const char *)od_arena_take(&db->arena, &list).data;
    pg->statement = what;
    pg->batched = 0;
    pg->merge = what->verb == OD_INSERT ? NULL : merge_sql(what);
    pg->copy = pg->merge ? "COPY " STAGE " FROM STDIN"
                         : od_arena_printf(&db->arena, "COPY %s (%s) FROM STDIN", what->target->sql, names);
    if (!pg->merge)
        return od_arena_check(&db->arena, error);
    return od_database_run(db, error,
                           "CREATE TEMP TABLE " STAGE " AS SELECT ''::text AS handle%s FROM %s WITH NO DATA",
                           names, what->target->sql);
}

static void put_hex(od_buffer *out, od_span bytes)
{
    uint8_t *at = od_buffer_reserve(out, 2 * bytes.size + 1);
    if (!at)
        return;
    od_hex(bytes.data, bytes.size, (char *)at);
    out->size += 2 * bytes.size;
}

/* PostGIS reads the parts of a geometry in either dialect, so only the outer header changes. */
static void put_geometry(od_buffer *out, od_span wkb, int srid)
{
    uint8_t header[9] = {1};
    od_wkb_type type;
    od_wkb_type_of(od_load_u32(wkb.data + 1), &type);
    od_save_u32(header + 1,
                type.flat | (type.z ? EWKB_HAS_Z : 0) | (type.m ? EWKB_HAS_M : 0) | EWKB_HAS_SRID);
    od_save_u32(header + 5, (uint32_t)srid);
    put_hex(out, (od_span){header, sizeof header});
    put_hex(out, (od_span){wkb.data + 5, wkb.size - 5});
}

static void put_array(od_buffer *out, od_span items)
{
    od_reader reader = od_reader_of(items);
    od_value item;
    od_put_byte(out, '{');
    for (bool first = true; reader.left && od_record_get(&reader, NULL, &item); first = false) {
        od_put_text(out, first ? "\"" : ",\"");
        if (item.tag != OD_TEXT)
            od_value_print(&item, out);
        for (size_t i = 0; item.tag == OD_TEXT && i < item.bytes.size; i++) {
            if (item.bytes.data[i] == '"' || item.bytes.data[i] == '\\')
                od_put_byte(out, '\\');
            od_put_byte(out, item.bytes.data[i]);
        }
        od_put_byte(out, '"');
    }
    od_put_byte(out, '}');
}

static void put_escaped(od_buffer *out, od_span text)
{
    uint8_t *at = od_buffer_reserve(out, 2 * text.size);
    for (size_t i = 0; at && text.data && i < text.size; i++) {
        uint8_t byte = text.data[i];
        if (byte == '\\' || byte == '\t' || byte == '\n' || byte == '\r')
            *at++ = '\\';
        *at++ = byte == '\t' ? 't' : byte == '\n' ? 'n' : byte == '\r' ? 'r' : byte;
    }
    if (at)
        out->size = (size_t)(at - out->data);
}

static void put_cell(od_postgres *pg, const od_field *column, const od_value *value)
{
    od_buffer *out = &pg->lines;
    if (value->tag == OD_NULL) {
        od_put_text(out, "\\N");
    } else if (value->tag == OD_GEOMETRY) {
        put_geometry(out, value->bytes, column->srid);
    } else if (value->tag == OD_BINARY) {
        od_put_text(out, "\\\\x");
        put_hex(out, value->bytes);
    } else if (value->tag == OD_TEXT) {
        put_escaped(out, value->bytes);
    } else if (value->tag == OD_LIST) {
        pg->cell.size = 0;
        put_array(&pg->cell, value->bytes);
        put_escaped(out, od_buffer_span(&pg->cell));
    } else {
        od_value_print(value, out);
    }
}

/* Takes every result that is waiting, and returns the first failure. */
static od_status finish_copy(od_postgres *pg, od_error *error)
{
    od_status status = OGRDELTA_OK;
    for (PGresult *result; status == OGRDELTA_OK && (result = PQgetResult(pg->connection)) != NULL;) {
        bool stuck = PQresultStatus(result) == PGRES_COPY_IN;
        status = od_postgres_check(pg, result, error);
        if (status == OGRDELTA_OK)
            PQclear(result);
        if (stuck)
            status = od_postgres_check(pg, NULL, error);
    }
    return status;
}

static od_status send_lines(od_postgres *pg, od_error *error)
{
    OD_TRY(od_buffer_check(&pg->lines, error));
    OD_TRY(od_buffer_check(&pg->cell, error));
    for (size_t sent = 0; sent < pg->lines.size; sent += SEND_SIZE) {
        size_t left = pg->lines.size - sent;
        if (PQputCopyData(pg->connection, (const char *)pg->lines.data + sent,
                          left < SEND_SIZE ? (int)left : SEND_SIZE) == 1)
            continue;
        OD_TRY(finish_copy(pg, error));
        return od_postgres_check(pg, NULL, error);
    }
    pg->lines.size = 0;
    return OGRDELTA_OK;
}

static od_status merge_batch(od_postgres *pg, od_error *error)
{
    PGresult *result = PQexec(pg->connection, pg->merge);
    OD_TRY(od_postgres_check(pg, result, error));
    int64_t written = CPLAtoGIntBig(PQcmdTuples(result));
    PQclear(result);
    if (!pg->statement->target->row_number && written != pg->batched)
        return od_fail(
            error, "%s: a trigger on %s has moved or held back rows. Give the table an integer primary key",
            pg->base.label, pg->statement->target->name);
    return od_database_run(&pg->base, error, "TRUNCATE " STAGE);
}

static od_status end_batch(od_postgres *pg, od_error *error)
{
    if (!pg->batched)
        return OGRDELTA_OK;
    OD_TRY(send_lines(pg, error));
    bool ended = PQputCopyEnd(pg->connection, NULL) == 1;
    OD_TRY(finish_copy(pg, error));
    if (!ended)
        return od_postgres_check(pg, NULL, error);
    if (pg->merge)
        OD_TRY(merge_batch(pg, error));
    pg->batched = 0;
    return OGRDELTA_OK;
}

od_status od_postgres_put_row(od_database *db, const char *handle, const od_value *values, od_error *error)
{
    od_postgres *pg = od_postgres_of(db);
    if (!pg->batched++) {
        PGresult *result = PQexec(pg->connection, pg->copy);
        OD_TRY(od_postgres_check(pg, result, error));
        PQclear(result);
    }
    if (pg->merge)
        od_put_text(&pg->lines, handle);
    for (size_t i = 0; i < pg->statement->count; i++) {
        if (i || pg->merge)
            od_put_byte(&pg->lines, '\t');
        put_cell(pg, pg->statement->columns[i], &values[i]);
    }
    od_put_byte(&pg->lines, '\n');
    if (pg->batched >= pg->statement->target->batch_size)
        return end_batch(pg, error);
    return pg->lines.size < SEND_SIZE ? OGRDELTA_OK : send_lines(pg, error);
}

od_status od_postgres_end_rows(od_database *db, od_error *error)
{
    od_postgres *pg = od_postgres_of(db);
    OD_TRY(end_batch(pg, error));
    return pg->merge ? od_database_run(db, error, "DROP TABLE " STAGE) : OGRDELTA_OK;
}

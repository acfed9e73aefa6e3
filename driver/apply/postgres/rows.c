/* PostGIS: rows are read through a cursor. They are written by one statement for each batch, whose parameters
 * are arrays, one for each column. That needs no temporary table, and unlike COPY it obeys rules and
 * row-level security. Updates and deletes join on the row's handle: its primary key, or else its address.
 * Neither is ever null, and both have a direct way to the row. */
#include <cpl_conv.h>
#include <stdlib.h>

#include "apply/postgres/postgres.h"
#include "base/ascii.h"
#include "base/record.h"
#include "base/wkb.h"

enum {
    LARGEST_BATCH = 32 << 20,
    BYTEA_OID = 17,
    TEXT_OID = 25,
    EWKB_HAS_SRID = 0x20000000,
    EWKB_HAS_M = 0x40000000
};
#define EWKB_HAS_Z 0x80000000U

static const char *handle_sql(const od_target *target)
{
    return target->row_number ? target->row_number : "tableoid::text || ' ' || ctid::text";
}

static const char *select_sql(od_target *target, const od_selection *what)
{
    od_buffer sql = {0};
    od_buffer_printf(&sql, "DECLARE ogrdelta_rows NO SCROLL CURSOR FOR SELECT %s", handle_sql(target));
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
    if (what->by_handle && target->row_number)
        od_buffer_printf(&sql, " WHERE %s = ANY ($1::int8[])", target->row_number);
    else if (what->by_handle)
        od_put_text(&sql, " WHERE ctid = ANY (ARRAY(SELECT split_part(unnest($1::text[]), ' ', 2)::tid))");
    if (what->filter) {
        const char *name = od_database_quote(target->db, what->filter->name);
        const char *type = what->filter->storage == OD_AS_INTEGER ? "int8"
                           : what->filter->storage == OD_AS_UUID  ? "uuid"
                                                                  : "text";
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
    const char *among =
        what->filter || what->by_handle ? od_arena_printf(&target->db->arena, "{%s}", what->among) : NULL;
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

static bool is_bytes(const od_field *column)
{
    return !column->is_list && (column->storage == OD_AS_BINARY || column->storage == OD_AS_GEOMETRY);
}

static const char *write_sql(od_database *db, const od_statement *what)
{
    static const char *const verbs[] = {"INSERT INTO", "UPDATE", "DELETE FROM"};
    const od_target *target = what->target;
    bool inserts = what->verb == OD_INSERT;
    od_buffer sql = {0};
    od_buffer_printf(&sql, "%s %s AS t", verbs[what->verb], target->sql);
    for (size_t i = 0; i < what->count; i++)
        od_buffer_printf(&sql, "%s%s",
                         i         ? ", "
                         : inserts ? " ("
                                   : " SET (",
                         od_database_quote(db, what->columns[i]->name));
    for (size_t i = 0; i < what->count; i++)
        od_buffer_printf(&sql, "%s s.ogrdelta_%zu::%s",
                         i         ? ","
                         : inserts ? ") OVERRIDING SYSTEM VALUE SELECT"
                                   : ") = ROW(",
                         i, od_postgres_type(what->columns[i]));
    od_put_text(&sql, inserts ? " FROM (" : what->verb == OD_UPDATE ? ") FROM (" : " USING (");
    /* A foreign key's action gives a row a new address, to which currtid2 follows it. */
    bool follows = !inserts && !target->row_number && target->cascades;
    const char *table = od_arena_printf(&db->arena, "split_part(s.ogrdelta_%zu, ' ', 1)::oid", what->count),
               *address = od_arena_printf(&db->arena, "split_part(s.ogrdelta_%zu, ' ', 2)::tid", what->count);
    if (follows)
        od_buffer_printf(&sql, "SELECT *, currtid2(%s::regclass::text, %s) AS address FROM (", table,
                         address);
    for (size_t i = 0; i < what->count + !inserts; i++)
        od_buffer_printf(&sql, "%s unnest($%zu::%s[]) AS ogrdelta_%zu", i ? "," : "SELECT", i + 1,
                         i < what->count && is_bytes(what->columns[i]) ? "bytea" : "text", i);
    if (what->moved)
        od_buffer_printf(&sql, ", generate_series(0, cardinality($%zu::text[]) - 1) AS place",
                         what->count + 1);
    od_put_text(&sql, follows ? ") s) s" : ") s");
    if (!inserts && target->row_number)
        od_buffer_printf(&sql, " WHERE t.%s = s.ogrdelta_%zu::int8", target->row_number, what->count);
    else if (!inserts)
        od_buffer_printf(&sql, " WHERE t.ctid = %s AND t.tableoid = %s", follows ? "s.address" : address,
                         table);
    if (what->moved)
        od_buffer_printf(&sql, " RETURNING s.place, %s", handle_sql(target));
    return (const char *)od_arena_take(&db->arena, &sql).data;
}

void od_postgres_drop_batch(od_postgres *pg)
{
    for (size_t i = 0; i < OD_ITEM_COUNT(&pg->arrays, od_buffer); i++)
        od_buffer_free(&OD_ITEMS(&pg->arrays, od_buffer)[i]);
    od_buffer_free(&pg->arrays);
    pg->batched = 0;
}

od_status od_postgres_start_rows(od_database *db, const od_statement *what, od_error *error)
{
    od_postgres *pg = od_postgres_of(db);
    od_postgres_drop_batch(pg);
    pg->statement = what;
    pg->sql = write_sql(db, what);
    for (size_t i = 0; i < what->count + (what->verb != OD_INSERT); i++)
        od_put(&pg->arrays, &(od_buffer){0}, sizeof(od_buffer));
    OD_TRY(od_buffer_check(&pg->arrays, error));
    return od_arena_check(&db->arena, error);
}

/* PostGIS reads the parts of a geometry in either dialect, so only the outer header changes. */
static void put_geometry(od_buffer *out, od_span wkb, int srid)
{
    od_wkb_type type;
    od_wkb_type_of(od_load_u32(wkb.data + 1), &type);
    od_put_byte(out, 1);
    od_put_u32(out, type.flat | (type.z ? EWKB_HAS_Z : 0) | (type.m ? EWKB_HAS_M : 0) | EWKB_HAS_SRID);
    od_put_u32(out, (uint32_t)srid);
    od_put(out, wkb.data + 5, wkb.size - 5);
}

static void put_list(od_buffer *out, od_span items)
{
    od_reader reader = od_reader_of(items);
    od_value item;
    od_put_byte(out, '{');
    for (bool first = true; reader.left && od_record_get(&reader, NULL, &item); first = false) {
        od_put_text(out, first ? "" : ",");
        od_put_text(out, item.tag == OD_NULL ? "NULL" : "\"");
        if (item.tag != OD_TEXT)
            od_value_print(&item, out);
        for (size_t i = 0; item.tag == OD_TEXT && i < item.bytes.size; i++) {
            if (item.bytes.data[i] == '"' || item.bytes.data[i] == '\\')
                od_put_byte(out, '\\');
            od_put_byte(out, item.bytes.data[i]);
        }
        od_put_text(out, item.tag == OD_NULL ? "" : "\"");
    }
    od_put_byte(out, '}');
}

static void put_value(od_buffer *out, const od_value *value, int srid)
{
    if (value->tag == OD_GEOMETRY) {
        put_geometry(out, value->bytes, srid);
    } else if (value->tag == OD_BINARY || value->tag == OD_TEXT) {
        od_put(out, value->bytes.data, value->bytes.size);
    } else if (value->tag == OD_LIST) {
        put_list(out, value->bytes);
    } else if ((value->tag == OD_DATE || value->tag == OD_DATETIME) && value->moment.year < 1) {
        od_value mirrored = *value;
        mirrored.moment.year = (int16_t)(1 - value->moment.year);
        od_value_print(&mirrored, out);
        od_put_text(out, " BC");
    } else {
        od_value_print(value, out);
    }
}

static void save_big_endian(uint8_t *at, size_t number)
{
    for (int i = 0; i < 4; i++)
        at[i] = (uint8_t)(number >> (24 - 8 * i));
}

/* In the protocol's binary form, an array is five numbers, and then each item behind its length. */
enum { ARRAY_HEADER = 20, ARRAY_COUNT_AT = 12 };

static void put_item(od_postgres *pg, od_buffer *array, const od_field *column, const od_value *value)
{
    if (!pg->batched) {
        /* One dimension; it may have nulls; the items' type; their count; the first index. */
        uint8_t header[ARRAY_HEADER] = {
            [3] = 1, [7] = 1, [11] = column && is_bytes(column) ? BYTEA_OID : TEXT_OID, [19] = 1};
        array->size = 0;
        od_put(array, header, sizeof header);
    }
    size_t start = array->size;
    od_put_u32(array, UINT32_MAX);
    put_value(array, value, column ? column->srid : 0);
    if (value->tag != OD_NULL && !array->failed)
        save_big_endian(array->data + start, array->size - start - 4);
    pg->batched_size += array->size - start;
}

/* Waits for the batch that the server is working on, if there is one. */
static od_status await_batch(od_postgres *pg, od_error *error)
{
    od_status status = OGRDELTA_OK;
    for (PGresult *result; (result = PQgetResult(pg->connection)) != NULL;) {
        if (status == OGRDELTA_OK && (status = od_postgres_check(pg, result, error)) != OGRDELTA_OK)
            continue;
        for (int row = 0; pg->statement->moved && row < PQntuples(result); row++)
            pg->statement->moved[CPLAtoGIntBig(PQgetvalue(result, row, 0))] =
                od_arena_text(&pg->base.arena, PQgetvalue(result, row, 1));
        PQclear(result);
    }
    return status;
}

/* It does not wait for the answer, so the next batch is made while the server writes this one. */
static od_status send_batch(od_postgres *pg, od_error *error)
{
    od_status status;
    od_arena arena = {0};
    od_buffer *arrays = OD_ITEMS(&pg->arrays, od_buffer);
    size_t count = OD_ITEM_COUNT(&pg->arrays, od_buffer);
    const char **values = od_arena_alloc(&arena, count, sizeof *values);
    int *sizes = od_arena_alloc(&arena, count, sizeof *sizes),
        *binary = od_arena_alloc(&arena, count, sizeof *binary);
    OD_GOTO(od_arena_check(&arena, error));
    for (size_t i = 0; i < count; i++) {
        OD_GOTO(od_buffer_check(&arrays[i], error));
        save_big_endian(arrays[i].data + ARRAY_COUNT_AT, (size_t)pg->batched);
        values[i] = (const char *)arrays[i].data;
        sizes[i] = arrays[i].size < INT32_MAX ? (int)arrays[i].size : INT32_MAX;
        binary[i] = 1;
    }
    OD_GOTO(await_batch(pg, error));
    if (!PQsendQueryParams(pg->connection, pg->sql, (int)count, NULL, values, sizes, binary, 0))
        status = od_postgres_check(pg, NULL, error);
cleanup:
    pg->batched = 0;
    pg->batched_size = 0;
    od_arena_free(&arena);
    return status;
}

od_status od_postgres_put_row(od_database *db, const char *handle, const od_value *values, od_error *error)
{
    od_postgres *pg = od_postgres_of(db);
    const od_statement *what = pg->statement;
    od_buffer *arrays = OD_ITEMS(&pg->arrays, od_buffer);
    const od_value address = od_text(handle);
    for (size_t i = 0; i < what->count; i++)
        put_item(pg, &arrays[i], what->columns[i], &values[i]);
    if (what->verb != OD_INSERT)
        put_item(pg, &arrays[what->count], NULL, &address);
    bool full = ++pg->batched >= what->target->batch_size || pg->batched_size >= LARGEST_BATCH;
    return full && !what->moved ? send_batch(pg, error) : OGRDELTA_OK;
}

od_status od_postgres_end_rows(od_database *db, od_error *error)
{
    od_postgres *pg = od_postgres_of(db);
    if (pg->batched)
        OD_TRY(send_batch(pg, error));
    return await_batch(pg, error);
}

/* A cast to the type without its modifiers keeps all that the value says. Only a few types cut or round by
 * themselves, and for money the digits are compared. */
od_status od_postgres_spells(od_database *db, const od_field *column, const od_value *sent, od_span found,
                             bool *same, od_error *error)
{
    od_postgres *pg = od_postgres_of(db);
    const char *type = od_postgres_type(column);
    *same = false;
    if (EQUAL(type, "name") || EQUAL(type, "\"char\"") || EQUAL(type, "money[]") || is_bytes(column))
        return OGRDELTA_OK;
    od_buffer *texts = &pg->cell;
    texts->size = 0;
    if (EQUAL(type, "money"))
        od_put_text(texts, "SELECT $1::text::money = $2::text::money AND trim(BOTH '0' FROM "
                           "regexp_replace($1, '\\D', '', 'g'))"
                           " = trim(BOTH '0' FROM regexp_replace($2, '\\D', '', 'g'))");
    else
        od_buffer_printf(texts,
                         "SELECT %s($1::text::%s)::text = $2::text OR format('%%s', $1::text::%s) = $2",
                         column->is_list ? "to_json" : "", type, type);
    od_put_byte(texts, 0);
    size_t first = texts->size;
    put_value(texts, sent, 0);
    od_put_byte(texts, 0);
    size_t second = texts->size;
    od_put(texts, found.data, found.size);
    const char *sql = od_buffer_text(texts);
    OD_TRY(od_buffer_check(texts, error));
    PGresult *result = PQexecParams(pg->connection, sql, 2, NULL, (const char *[]){sql + first, sql + second},
                                    NULL, NULL, 0);
    OD_TRY(od_postgres_check(pg, result, error));
    *same = *PQgetvalue(result, 0, 0) == 't';
    PQclear(result);
    return OGRDELTA_OK;
}

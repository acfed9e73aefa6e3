/* PostGIS: what a table is like, and making one. */
#include <cpl_conv.h>

#include "apply/postgres/postgres.h"

enum { LONGEST_NAME = 63, TYPMOD_HEADER = 4 };

static const struct {
    const char *name;
    od_storage storage;
    int limit;
} TYPES[] = {
    /* A new column gets the first that suits it. */
    {"text", OD_AS_TEXT, OD_NO_LIMIT},
    {"int2", OD_AS_INTEGER, 16},
    {"int4", OD_AS_INTEGER, 32},
    {"int8", OD_AS_INTEGER, 64},
    {"bool", OD_AS_BOOLEAN, OD_NO_LIMIT},
    {"float4", OD_AS_REAL, 32},
    {"float8", OD_AS_REAL, 64},
    {"numeric", OD_AS_DECIMAL, OD_NO_LIMIT},
    {"date", OD_AS_DATE, OD_NO_LIMIT},
    {"time", OD_AS_TIME, OD_NO_LIMIT},
    {"timestamptz", OD_AS_DATETIME, OD_NO_LIMIT},
    {"bytea", OD_AS_BINARY, OD_NO_LIMIT},
    {"json", OD_AS_JSON, OD_NO_LIMIT},
    {"uuid", OD_AS_UUID, OD_NO_LIMIT},
    {"geometry", OD_AS_GEOMETRY, OD_NO_LIMIT},
    {"varchar", OD_AS_TEXT, OD_NO_LIMIT},
    {"bpchar", OD_AS_TEXT, OD_NO_LIMIT},
    {"timestamp", OD_AS_DATETIME, OD_NO_LIMIT},
    {"jsonb", OD_AS_JSON, OD_NO_LIMIT},
    {"geography", OD_AS_GEOMETRY, OD_NO_LIMIT},
};

enum {
    NAME,
    DECLARED,
    TYPE,
    MODIFIER,
    IS_LIST,
    BASE_TYPE,
    IS_PRIMARY,
    HAS_DEFAULT,
    IS_IDENTITY,
    IS_GENERATED,
    IS_UNIQUE,
    SEQUENCE,
    IS_DOMAIN
};

/* A domain counts as its base type, however deep that lies, and an array as its items'. */
static const char COLUMNS[] =
    "WITH RECURSIVE types (number, type, modifier, list) AS ("
    " SELECT attnum, atttypid, atttypmod, 0::oid FROM pg_attribute"
    "  WHERE attrelid = $1::oid AND attnum > 0 AND NOT attisdropped"
    " UNION ALL SELECT number, coalesce(nullif(typbasetype, 0), typelem), greatest(modifier, typtypmod),"
    "  CASE WHEN typbasetype = 0 AND list = 0 THEN type ELSE list END"
    "  FROM types JOIN pg_type t ON t.oid = type WHERE typbasetype <> 0 OR typcategory = 'A' AND typelem <> "
    "0)"
    " SELECT attname, format_type(atttypid, atttypmod), typname, modifier, list <> 0,"
    " format_type(coalesce(nullif(list, 0), type), -1),"
    " EXISTS (SELECT FROM pg_index WHERE indrelid = attrelid AND indisprimary AND indnkeyatts = 1"
    "  AND indkey[0] = attnum),"
    " atthasdef OR attidentity <> '', attidentity = 'a', attgenerated <> '',"
    " EXISTS (SELECT FROM pg_index WHERE indrelid = attrelid AND (indisunique OR indisexclusion)"
    "  AND (attnum = ANY (indkey) OR EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass"
    "   AND objid = indexrelid AND refobjid = attrelid AND refobjsubid = attnum))),"
    " coalesce((SELECT min(seqrelid::regclass::text) FROM pg_attrdef d JOIN pg_depend ON objid = d.oid"
    "  AND classid = 'pg_attrdef'::regclass JOIN pg_sequence ON seqrelid = refobjid"
    "  WHERE adrelid = attrelid AND adnum = attnum),"
    "  CASE WHEN attidentity <> '' THEN pg_get_serial_sequence(attrelid::regclass::text, attname) END),"
    " atttypid <> coalesce(nullif(list, 0), type)"
    " FROM types JOIN pg_attribute ON attrelid = $1::oid AND attnum = number JOIN pg_type t ON t.oid = type"
    " WHERE typbasetype = 0 AND NOT (typcategory = 'A' AND typelem <> 0) ORDER BY attnum";

enum { TABLE_OID, TABLE_NAME, TABLE_KIND, HAS_HEIRS, HAS_TRIGGERS, HIDES_ROWS, IS_OURS, IS_READ_ONLY };

/* Partitions and heirs may have triggers of their own. A foreign key to the table itself can cascade. Our own
 * tables are known by what make_table gives them. */
static const char TABLE[] =
    "SELECT c.oid, relname, relkind, relhassubclass, relhassubclass AND relkind = 'r' OR relhasrules"
    " OR EXISTS (SELECT FROM pg_trigger WHERE (NOT tgisinternal OR tgconstrrelid = c.oid)"
    "  AND tgrelid IN (SELECT c.oid UNION SELECT relid FROM pg_partition_tree(c.oid))),"
    " row_security_active(c.oid), 'fillfactor=90' = ANY (reloptions) AND EXISTS (SELECT FROM pg_attribute"
    "  WHERE attrelid = c.oid AND attnum = 1 AND attname ~ '^ogc_fid' AND atttypid = 'int8'::regtype),"
    " NOT has_any_column_privilege(c.oid, 'UPDATE') OR pg_is_in_recovery()"
    "  OR current_setting('default_transaction_read_only')::bool"
    " FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace"
    " WHERE nspname::text = $1 AND relname::text IN ($2, lower($2)) ORDER BY relname::text <> $2";

static bool is_true(const od_answer *answer, size_t row, size_t column)
{
    return *od_answer_at(answer, row, column) == 't';
}

static od_field field_of_row(const od_answer *found, size_t row)
{
    od_field column = {.name = od_answer_at(found, row, NAME),
                       .declared = od_answer_at(found, row, DECLARED),
                       .storage = OD_AS_OTHER,
                       .limit = OD_NO_LIMIT,
                       .base_type = od_answer_at(found, row, BASE_TYPE),
                       .sequence = found->cells[row * found->width + SEQUENCE],
                       .keeps_type = is_true(found, row, IS_DOMAIN),
                       .is_unique = is_true(found, row, IS_UNIQUE),
                       .is_list = is_true(found, row, IS_LIST),
                       .is_identity = is_true(found, row, IS_IDENTITY),
                       .is_generated = is_true(found, row, IS_GENERATED)};
    int modifier = (int)od_answer_integer(found, row, MODIFIER);
    for (size_t i = 0; i < OD_COUNT(TYPES); i++) {
        if (strcmp(TYPES[i].name, od_answer_at(found, row, TYPE)) == 0) {
            column.storage = TYPES[i].storage;
            column.limit = TYPES[i].limit;
        }
    }
    if (modifier >= 0 && column.storage == OD_AS_TEXT)
        column.limit = modifier - TYPMOD_HEADER;
    if (modifier >= 0 && column.storage == OD_AS_DECIMAL) { /* the scale is in 11 bits with a sign */
        column.limit = (((modifier - TYPMOD_HEADER) & 0x7FF) ^ 0x400) - 0x400;
        column.digits = (modifier - TYPMOD_HEADER) >> 16;
    }
    if (modifier >= 0 && (column.storage == OD_AS_TIME || column.storage == OD_AS_DATETIME))
        column.limit = modifier;
    if (column.storage == OD_AS_GEOMETRY && column.is_list)
        column.storage = OD_AS_OTHER;
    return column;
}

/* A column without a modifier may have constraints, which geometry_columns knows. The server enforces them.
 */
static od_status describe_geometry(od_target *target, od_field *column, const char *modifier, od_error *error)
{
    od_answer found;
    bool modified = *modifier != '-';
    if (modified)
        OD_TRY(OD_ASK(target->db, &found, error, "SELECT postgis_typmod_type($1), postgis_typmod_srid($1)",
                      modifier));
    else
        OD_TRY(
            OD_ASK(target->db, &found, error,
                   "SELECT type, srid FROM geometry_columns WHERE f_table_schema = $1 AND f_table_name = $2 "
                   "AND f_geometry_column = $3",
                   target->schema, target->name, column->name));
    OGRwkbGeometryType shape = od_shape_named(od_answer_at(&found, 0, 0));
    column->shape = wkbFlatten(shape);
    column->keeps_type |= !modified;
    column->z = !modified ? OD_AXIS_EITHER : OGR_GT_HasZ(shape) ? OD_AXIS_ALWAYS : OD_AXIS_NEVER;
    column->m = !modified ? OD_AXIS_EITHER : OGR_GT_HasM(shape) ? OD_AXIS_ALWAYS : OD_AXIS_NEVER;
    column->srid = (int)od_answer_integer(&found, 0, 1);
    column->has_srid = column->srid > 0;
    return od_srid_resolve(target->db, column, error);
}

static od_status describe_columns(od_target *target, const char *oid, bool has_heirs, od_error *error)
{
    od_answer found;
    OD_TRY(OD_ASK(target->db, &found, error, COLUMNS, oid));
    target->columns = od_arena_alloc(&target->db->arena, found.rows + 1, sizeof(od_field));
    OD_TRY(od_arena_check(&target->db->arena, error));
    target->column_count = found.rows;
    for (size_t row = 0; row < found.rows; row++) {
        od_field *column = &target->columns[row];
        *column = field_of_row(&found, row);
        if (column->storage == OD_AS_GEOMETRY)
            OD_TRY(describe_geometry(target, column, od_answer_at(&found, row, MODIFIER), error));
        if (column->storage != OD_AS_INTEGER || column->is_list || !is_true(&found, row, IS_PRIMARY))
            continue;
        column->is_fid = is_true(&found, row, HAS_DEFAULT);
        target->row_number = has_heirs ? NULL : od_database_quote(target->db, column->name);
    }
    return OGRDELTA_OK;
}

/* Takes the schema with that name, or else with it in lower case. */
static od_status use_schema(od_target *target, const char *name, od_error *error)
{
    od_answer found;
    OD_TRY(OD_ASK(target->db, &found, error,
                  "SELECT nspname FROM pg_namespace WHERE nspname::text IN ($1, lower($1)) ORDER BY "
                  "nspname::text <> $1",
                  name));
    target->schema_exists = found.rows > 0;
    target->schema = found.rows ? od_answer_at(&found, 0, 0) : name;
    return OGRDELTA_OK;
}

od_status od_postgres_find_schema(od_target *target, bool qualified, od_error *error)
{
    od_answer found;
    const char *name = target->name, *dot = strchr(name, '.'),
               *usual = target->schema ? target->schema : od_postgres_of(target->db)->schema;
    if (dot)
        OD_TRY(
            use_schema(target, od_arena_printf(&target->db->arena, "%.*s", (int)(dot - name), name), error));
    if (dot && (target->schema_exists || qualified)) {
        target->name = dot + 1;
        return OGRDELTA_OK;
    }
    if (usual)
        return use_schema(target, usual, error);
    /* The schema in which the search path finds the table, else the one in which it would be made. */
    OD_TRY(OD_ASK(
        target->db, &found, error,
        "SELECT coalesce((SELECT nspname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace "
        "WHERE relname::text IN ($1, lower($1)) AND nspname <> 'pg_catalog' AND pg_table_is_visible(c.oid) "
        "ORDER BY relname::text <> $1 LIMIT 1), current_schema(), 'public')",
        name));
    return use_schema(target, od_answer_at(&found, 0, 0), error);
}

od_status od_postgres_describe(od_target *target, od_error *error)
{
    od_answer found;
    OD_TRY(OD_ASK(target->db, &found, error, TABLE, target->schema, target->name));
    target->exists = found.rows > 0;
    if (!target->exists)
        return OGRDELTA_OK;
    target->name = od_answer_at(&found, 0, TABLE_NAME);
    target->has_triggers = is_true(&found, 0, HAS_TRIGGERS);
    target->hides_rows = is_true(&found, 0, HIDES_ROWS);
    target->is_ours = is_true(&found, 0, IS_OURS);
    target->is_read_only = is_true(&found, 0, IS_READ_ONLY);
    target->sql = od_target_qualify(target, target->name);
    char kind = *od_answer_at(&found, 0, TABLE_KIND);
    if (kind != 'r' && kind != 'p')
        return od_fail_as(error, OGRDELTA_USAGE, "%s: %s is not a table. Name one in apply.table",
                          target->db->label, target->name);
    return describe_columns(target, od_answer_at(&found, 0, TABLE_OID),
                            kind == 'r' && is_true(&found, 0, HAS_HEIRS), error);
}

od_status od_postgres_check_rights(od_target *target, bool deletes, od_error *error)
{
    od_answer found;
    OD_TRY(OD_ASK(target->db, &found, error,
                  "SELECT string_agg(what, ', '), t::regclass, quote_ident(current_user) FROM"
                  " (SELECT to_regclass($1), unnest(string_to_array($2, ' '))"
                  "  UNION ALL SELECT to_regclass($3), unnest('{SELECT,INSERT,UPDATE}'::text[])"
                  "  UNION ALL SELECT to_regclass($4), unnest('{SELECT,INSERT}'::text[])) needed (t, what)"
                  " WHERE NOT CASE what WHEN 'DELETE' THEN has_table_privilege(t, what)"
                  "  ELSE has_any_column_privilege(t, what) END GROUP BY t",
                  target->sql, deletes ? "SELECT INSERT UPDATE DELETE" : "SELECT INSERT UPDATE",
                  od_target_qualify(target, OD_LEDGER), od_target_qualify(target, OD_EVENTS)));
    if (!found.rows)
        return OGRDELTA_OK;
    return od_fail(
        error, "%s: this role lacks a privilege that this or a later delta needs. Run GRANT %s ON %s TO %s",
        target->db->label, od_answer_at(&found, 0, 0), od_answer_at(&found, 0, 1),
        od_answer_at(&found, 0, 2));
}

/* So that a later INSERT that leaves the column to its default does not collide. It never moves back. */
static od_status move_sequence(od_target *target, const od_field *column, od_error *error)
{
    od_database *db = target->db;
    od_answer allowed;
    const char *name = od_database_quote(db, column->name);
    OD_TRY(
        OD_ASK(db, &allowed, error,
               "SELECT 1 WHERE has_sequence_privilege($1, 'SELECT') AND has_sequence_privilege($1, 'UPDATE')",
               column->sequence));
    if (!allowed.rows) {
        target->warning = od_arena_printf(
            &db->arena,
            "the sequence %s was not moved past the values of %s. Grant this role SELECT and UPDATE on it",
            column->sequence, column->name);
        return OGRDELTA_OK;
    }
    const char *sql = od_arena_printf(
        &db->arena,
        "SELECT setval(seqrelid, x.last) FROM pg_sequence q, %s s, LATERAL (SELECT CASE WHEN q.seqincrement "
        "> 0"
        " THEN max(t.%s) ELSE min(t.%s) END FROM %s t WHERE t.%s BETWEEN q.seqmin AND q.seqmax) x (last)"
        " WHERE seqrelid = $1::regclass AND (x.last::numeric - s.last_value) * seqincrement >= 0",
        column->sequence, name, name, target->sql, name);
    return OD_ASK(db, NULL, error, sql, column->sequence);
}

od_status od_postgres_finish(od_target *target, od_error *error)
{
    for (const od_field *column = target->columns; column < target->columns + target->column_count; column++)
        if (column->is_written && column->sequence && column->storage == OD_AS_INTEGER && !column->is_list)
            OD_TRY(move_sequence(target, column, error));
    return OGRDELTA_OK;
}

/* A sequence that is altered gets a new file, which a rollback drops. */
od_status od_postgres_protect_sequences(od_target *target, od_error *error)
{
    for (size_t i = 0; i < target->column_count; i++) {
        const char *sequence = target->columns[i].sequence;
        od_answer owned = {0};
        if (sequence)
            OD_TRY(
                OD_ASK(target->db, &owned, error,
                       "SELECT 1 FROM pg_class WHERE oid = $1::regclass AND pg_has_role(relowner, 'USAGE')",
                       sequence));
        if (owned.rows)
            OD_TRY(od_database_run(target->db, error, "ALTER SEQUENCE %s CACHE 1", sequence));
    }
    return OGRDELTA_OK;
}

/* The server would cut a longer one without a word. */
static od_status check_name(const od_target *target, const char *name, const char *remedy, od_error *error)
{
    if (strlen(name) <= LONGEST_NAME)
        return OGRDELTA_OK;
    return od_fail(error, "%s: the name %s is longer than PostgreSQL's %d bytes. Give a shorter one in %s",
                   target->db->label, name, LONGEST_NAME, remedy);
}

const char *od_postgres_type(const od_field *column)
{
    for (size_t i = 0; !column->base_type && i < OD_COUNT(TYPES); i++)
        if (TYPES[i].storage == column->storage && TYPES[i].limit == column->limit)
            return TYPES[i].name;
    return column->base_type ? column->base_type : "text";
}

static od_status declare_geometry(od_target *target, const od_field *column, od_buffer *sql, od_error *error)
{
    int srid = 0;
    od_answer found;
    OD_TRY(OD_ASK(target->db, &found, error, "SELECT 1 WHERE to_regtype($1) IS NOT NULL", "geometry"));
    if (!found.rows)
        return od_fail(error, "%s has no PostGIS on its search path. Run CREATE EXTENSION postgis in it",
                       target->db->label);
    if (column->crs)
        OD_TRY(od_srid_find(target->db, column->crs, &srid, error));
    if (column->z == OD_AXIS_EITHER || column->m == OD_AXIS_EITHER)
        od_buffer_printf(sql, "geometry CHECK (st_srid(%s) = %d)",
                         od_database_quote(target->db, column->name), srid);
    else
        od_buffer_printf(sql, "geometry(%s%s%s, %d)", od_shape_name(column->shape), column->z ? "Z" : "",
                         column->m ? "M" : "", srid);
    return OGRDELTA_OK;
}

static od_status declare(od_target *target, const od_field *column, od_buffer *sql, od_error *error)
{

    OD_TRY(check_name(target, column->name, "source.rename", error));
    od_buffer_printf(sql, "%s ", od_database_quote(target->db, column->name));
    if (column->storage == OD_AS_GEOMETRY)
        return declare_geometry(target, column, sql, error);
    od_buffer_printf(sql, "%s%s", od_postgres_type(column), column->is_list ? "[]" : "");
    return OGRDELTA_OK;
}

/* Runs `start`, then the columns, each after `each`, then `end`. */
static od_status declare_all(od_target *target, const char *start, const char *each, const char *end,
                             const od_field *columns, size_t count, od_error *error)
{
    od_status status;
    od_buffer sql = {0};
    od_put_text(&sql, start);
    for (size_t i = 0; i < count; i++) {
        od_buffer_printf(&sql, "%s%s", i ? ", " : "", each);
        OD_GOTO(declare(target, &columns[i], &sql, error));
    }
    OD_GOTO(od_buffer_check(&sql, error));
    status = od_database_run(target->db, error, "%s%s", od_buffer_text(&sql), end);
cleanup:
    od_buffer_free(&sql);
    return status;
}

/* Applies to other tables may be making the same schema or ledger. */
static od_status wait_for_makers(od_target *target, od_error *error)
{
    return od_database_run(target->db, error, "SELECT pg_advisory_xact_lock(hashtext('ogrdelta tables'))");
}

od_status od_postgres_make_log(od_target *target, const char *name, const od_field *columns, size_t count,
                               od_error *error)
{

    OD_TRY(wait_for_makers(target, error));
    const char *start = od_arena_printf(&target->db->arena, "CREATE TABLE IF NOT EXISTS %s (",
                                        od_target_qualify(target, name));
    return declare_all(target, start, "", ")", columns, count, error);
}

static od_status make_table(od_target *target, const od_field *columns, size_t count, od_error *error)
{
    OD_TRY(check_name(target, target->name, "apply.table", error));
    OD_TRY(check_name(target, target->schema, "apply.table or apply.schema", error));
    if (!target->schema_exists) {
        OD_TRY(wait_for_makers(target, error));
        OD_TRY(od_database_run(target->db, error, "CREATE SCHEMA IF NOT EXISTS %s",
                               od_database_quote(target->db, target->schema)));
    }
    const char *start = od_arena_printf(&target->db->arena, "CREATE TABLE %s (%s bigserial PRIMARY KEY, ",
                                        target->sql, od_target_free_name(target, "ogc_fid", columns, count));
    /* With room in its page, a row whose key and shape stay is updated without a write to any index. */
    return declare_all(target, start, "", ") WITH (fillfactor = 90)", columns, count, error);
}

od_status od_postgres_add_columns(od_target *target, const od_field *columns, size_t count, od_error *error)
{
    const char *start = od_arena_printf(&target->db->arena, "ALTER TABLE %s ", target->sql);
    OD_TRY(target->exists ? declare_all(target, start, "ADD COLUMN ", "", columns, count, error)
                          : make_table(target, columns, count, error));
    return od_postgres_describe(target, error);
}

od_status od_postgres_add_indexes(od_target *target, const od_field *const *key, size_t count,
                                  od_error *error)
{
    const char *table = target->sql, *parts = "";
    for (size_t i = 0; i < count; i++) {
        const char *name = od_database_quote(target->db, key[i]->name);
        /* A geometry may be too large for an index, and JSON has no order. */
        if (key[i]->storage == OD_AS_GEOMETRY || key[i]->storage == OD_AS_JSON)
            name = od_arena_printf(&target->db->arena, "md5(%s::text)", name);
        parts = od_arena_printf(&target->db->arena, "%s%s%s", parts, i ? ", " : "", name);
    }
    bool nulls_count = PQserverVersion(od_postgres_of(target->db)->connection) >= 150000;
    OD_TRY(od_database_run(target->db, error, "CREATE UNIQUE INDEX ON %s (%s)%s%s", table, parts,
                           nulls_count ? " NULLS NOT DISTINCT" : "",
                           target->keeps_history ? " WHERE valid_to IS NULL" : ""));
    if (target->keeps_history)
        OD_TRY(od_database_run(target->db, error, "CREATE INDEX ON %s (%s, valid_from)", table, parts));
    for (size_t i = 0; i < target->column_count; i++)
        if (target->columns[i].storage == OD_AS_GEOMETRY)
            OD_TRY(od_database_run(target->db, error, "CREATE INDEX ON %s USING gist (%s)", table,
                                   od_database_quote(target->db, target->columns[i].name)));
    return od_database_run(target->db, error, "ANALYZE %s", table);
}

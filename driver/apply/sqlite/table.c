/* GeoPackage and SpatiaLite: what a table is like, and making one. */
#include <cpl_conv.h>

#include "apply/sqlite/sqlite.h"
#include "base/ascii.h"

static const struct {
    const char *name;
    od_storage storage;
    int limit;
} TYPES[] = {
    /* A new column gets the first that suits it. */
    {"TEXT", OD_AS_TEXT, OD_NO_LIMIT},
    {"SMALLINT", OD_AS_INTEGER, 16},
    {"MEDIUMINT", OD_AS_INTEGER, 32},
    {"INTEGER", OD_AS_INTEGER, 64},
    {"BOOLEAN", OD_AS_BOOLEAN, OD_NO_LIMIT},
    {"FLOAT", OD_AS_REAL, 32},
    {"REAL", OD_AS_REAL, 64},
    {"DATE", OD_AS_DATE, OD_NO_LIMIT},
    {"DATETIME", OD_AS_DATETIME, OD_NO_LIMIT},
    {"BLOB", OD_AS_BINARY, OD_NO_LIMIT},
    {"TINYINT", OD_AS_INTEGER, 8},
    {"TIMESTAMP", OD_AS_DATETIME, OD_NO_LIMIT},
    {"TIME", OD_AS_TIME, OD_NO_LIMIT},
};

/* How GDAL spells the types that differ in SpatiaLite. */
static const char *const SPATIALITE_NAMES[][2] = {
    {"SMALLINT", "INTEGER_INT16"},  {"MEDIUMINT", "INTEGER"},   {"INTEGER", "BIGINT"},
    {"BOOLEAN", "INTEGER_BOOLEAN"}, {"FLOAT", "FLOAT_FLOAT32"}, {"REAL", "FLOAT"},
    {"DATETIME", "TIMESTAMP"}};

static const char *respell(const od_sqlite *lite, const char *name, int from)
{
    for (size_t i = 0; !lite->is_geopackage && i < OD_COUNT(SPATIALITE_NAMES); i++)
        if (EQUAL(SPATIALITE_NAMES[i][from], name))
            return SPATIALITE_NAMES[i][!from];
    return name;
}

/* Past the known names, SQLite's own rules say how a column treats a value. */
static od_field field_of(const od_sqlite *lite, const char *name, const char *declared)
{
    od_field column = {.name = name, .declared = declared, .storage = OD_AS_OTHER, .limit = OD_NO_LIMIT};
    const char *type = respell(lite, declared, 1), *bracket = strchr(type, '(');
    for (size_t i = 0; i < OD_COUNT(TYPES); i++) {
        if (EQUAL(TYPES[i].name, type)) {
            column.storage = TYPES[i].storage;
            column.limit = TYPES[i].limit;
            return column;
        }
    }
    if (STARTS_WITH_CI(type, "JSON") || !*type)
        return column;
    if (od_find_any_case(type, "CHAR") || od_find_any_case(type, "TEXT") || od_find_any_case(type, "CLOB")) {
        column.storage = OD_AS_TEXT;
        column.limit =
            bracket && CPLAtoGIntBig(bracket + 1) > 0 ? (int)CPLAtoGIntBig(bracket + 1) : OD_NO_LIMIT;
    } else if (od_find_any_case(type, "BLOB")) {
        column.storage = OD_AS_BINARY;
    } else if (od_find_any_case(type, "INT")) {
        column.storage = OD_AS_INTEGER;
        column.limit = 64;
    } else if (od_find_any_case(type, "DOUB") || od_find_any_case(type, "FLOA") ||
               od_find_any_case(type, "NUMERIC") || od_find_any_case(type, "DECIMAL")) {
        column.storage = OD_AS_REAL;
        column.limit = 64;
    }
    return column;
}

static od_status describe_spatialite(od_target *target, od_error *error)
{
    od_answer found;
    for (od_field *column = target->columns; column < target->columns + target->column_count; column++) {
        OD_TRY(OD_ASK(
            target->db, &found, error,
            "SELECT geometry_type, srid FROM geometry_columns WHERE lower(f_table_name) = lower($1) AND "
            "lower(f_geometry_column) = lower($2)",
            target->name, column->name));
        if (!found.rows)
            continue;
        int64_t code = od_answer_integer(&found, 0, 0);
        column->storage = OD_AS_GEOMETRY;
        column->shape = (OGRwkbGeometryType)(code % 1000);
        column->z = code / 1000 & 1 ? OD_AXIS_ALWAYS : OD_AXIS_NEVER;
        column->m = code / 1000 & 2 ? OD_AXIS_ALWAYS : OD_AXIS_NEVER;
        column->has_srid = true;
        column->srid = (int)od_answer_integer(&found, 0, 1);
        OD_TRY(od_srid_resolve(target->db, column, error));
    }
    return OGRDELTA_OK;
}

/* An index on an expression names its columns only in its text. */
static const char COLUMNS[] =
    "SELECT name, type, pk AND upper(type) = 'INTEGER' AND max(pk) OVER () = 1, hidden,"
    " pk OR EXISTS (SELECT 1 FROM pragma_index_list($1) i, pragma_index_info(i.name) part WHERE i.\"unique\""
    "  AND (part.cid = c.cid OR part.cid = -2"
    "   AND instr(lower((SELECT sql FROM sqlite_master WHERE name = i.name)), lower(c.name)))), pk"
    " FROM pragma_table_xinfo($1) c ORDER BY cid";

/* The triggers that GDAL and SpatiaLite make for their indexes and counts alter no row. */
static const char TRIGGERS[] =
    "SELECT 1 FROM sqlite_master WHERE lower(tbl_name) = lower($1) AND (type = 'table' AND sql LIKE '%ON "
    "CONFLICT%'"
    " OR type = 'trigger' AND NOT (name GLOB 'rtree_*' OR name GLOB 'trigger_*_feature_count_*'"
    "  OR name GLOB 'g[gic][iud]_*' OR name GLOB 'tm[iud]_*'))";

od_status od_sqlite_describe(od_target *target, od_error *error)
{
    od_sqlite *lite = od_sqlite_of(target->db);
    od_answer found = {0};
    if (lite->connection)
        OD_TRY(OD_ASK(target->db, &found, error,
                      "SELECT name, type FROM sqlite_master WHERE lower(name) = lower($1)", target->name));
    target->exists = found.rows > 0;
    if (!target->exists)
        return OGRDELTA_OK;
    target->name = od_answer_at(&found, 0, 0);
    if (strcmp(od_answer_at(&found, 0, 1), "table") != 0)
        return od_fail_as(error, OGRDELTA_USAGE, "%s: %s is not a table. Name one in apply.table",
                          target->db->label, target->name);
    OD_TRY(OD_ASK(target->db, &found, error, TRIGGERS, target->name));
    target->has_triggers = found.rows > 0;
    target->is_read_only = sqlite3_db_readonly(lite->connection, "main") == 1;
    OD_TRY(OD_ASK(target->db, &found, error,
                  "SELECT 1 FROM pragma_index_list($1) WHERE name GLOB '*_delta_key*'", target->name));
    target->is_ours = found.rows > 0;
    OD_TRY(OD_ASK(target->db, &found, error, COLUMNS, target->name));
    target->columns = od_arena_alloc(&target->db->arena, found.rows + 1, sizeof(od_field));
    OD_TRY(od_arena_check(&target->db->arena, error));
    target->column_count = found.rows;
    for (size_t row = 0; row < found.rows; row++) {
        od_field *column = &target->columns[row];
        *column = field_of(lite, od_answer_at(&found, row, 0), od_answer_at(&found, row, 1));
        column->is_fid = od_answer_integer(&found, row, 2);
        column->is_generated = od_answer_integer(&found, row, 3);
        column->is_unique = od_answer_integer(&found, row, 4);
        column->keeps_type = od_answer_integer(&found, row, 5); /* as an INTEGER it would be the rowid */
        column->limit = column->is_fid ? 64 : column->limit;
    }
    return lite->is_geopackage ? od_geopackage_describe(target, error) : describe_spatialite(target, error);
}

od_status od_sqlite_has_table(od_target *target, const char *name, bool *has, od_error *error)
{
    od_answer found = {0};
    if (od_sqlite_of(target->db)->connection)
        OD_TRY(OD_ASK(target->db, &found, error, "SELECT 1 FROM sqlite_master WHERE name = $1", name));
    *has = found.rows > 0;
    return OGRDELTA_OK;
}

const char *od_sqlite_type(const od_sqlite *lite, const od_field *column)
{
    if (column->storage == OD_AS_GEOMETRY)
        return od_shape_name(column->shape);
    const char *name = "TEXT";
    for (size_t i = OD_COUNT(TYPES); i-- > 0;)
        if (TYPES[i].storage == column->storage && TYPES[i].limit == column->limit)
            name = TYPES[i].name;
    if (lite->is_geopackage && column->storage == OD_AS_TIME)
        name = "TEXT";
    return respell(lite, name, 0);
}

static const char *declaration(od_sqlite *lite, const od_field *column)
{
    return od_arena_printf(&lite->base.arena, "%s %s", od_database_quote(&lite->base, column->name),
                           od_sqlite_type(lite, column));
}

od_status od_sqlite_make_log(od_target *target, const char *name, const od_field *columns, size_t count,
                             od_error *error)
{
    od_sqlite *lite = od_sqlite_of(target->db);
    const char *list = "fid INTEGER PRIMARY KEY";

    for (size_t i = 0; i < count; i++)
        list = od_arena_printf(&target->db->arena, "%s, %s", list, declaration(lite, &columns[i]));
    OD_TRY(od_database_run(target->db, error, "CREATE TABLE %s (%s)", od_target_qualify(target, name), list));
    if (!lite->is_geopackage)
        return OGRDELTA_OK;
    return OD_ASK(target->db, NULL, error,
                  "INSERT OR REPLACE INTO gpkg_contents (table_name, data_type, identifier) VALUES ($1, "
                  "'attributes', $1)",
                  name);
}

/* Calls a function of GDAL's or SpatiaLite's on the table and a column. These report a failure as 0. */
static od_status call(od_target *target, const char *sql, const od_field *column, od_error *error)
{
    od_answer done;
    OD_TRY(OD_ASK(target->db, &done, error, sql, target->name, column->name));
    if (od_answer_integer(&done, 0, 0) == 1 && !sqlite3_get_autocommit(od_sqlite_of(target->db)->connection))
        return OGRDELTA_OK;
    return od_fail(error, "%s: %.*s failed for the column %s of %s. Is the disk full?", target->db->label,
                   (int)strcspn(sql, "("), sql, column->name, target->name);
}

static od_status add_spatialite_geometry(od_target *target, const od_field *column, od_error *error)
{
    int srid = -1;
    if (column->z == OD_AXIS_EITHER || column->m == OD_AXIS_EITHER || column->shape > wkbGeometryCollection)
        return od_fail(
            error,
            "%s: SpatiaLite holds no curves, nor geometries with and without Z or M in one column. Use a "
            "GeoPackage or PostGIS",
            target->db->label);
    if (strpbrk(target->name, "'\"") || strpbrk(column->name, "'\""))
        return od_fail(
            error,
            "%s: SpatiaLite allows no quote in the name of a spatial table or a geometry column. Set "
            "another apply.table, or use a GeoPackage",
            target->db->label);
    if (column->crs)
        OD_TRY(od_srid_find(target->db, column->crs, &srid, error));
    return call(target,
                od_arena_printf(&target->db->arena, "SELECT AddGeometryColumn($1, $2, %d, '%s', 'XY%s%s')",
                                srid, od_shape_name(column->shape), column->z ? "Z" : "",
                                column->m ? "M" : ""),
                column, error);
}

static od_status make_table(od_target *target, const od_field *columns, size_t count,
                            const od_field *geometry, od_error *error)
{
    od_sqlite *lite = od_sqlite_of(target->db);
    const char *fid = od_target_free_name(target, lite->is_geopackage ? "fid" : "ogc_fid", columns, count);
    if (lite->is_geopackage)
        return od_geopackage_make_table(target, fid, geometry, error);
    return od_database_run(target->db, error, "CREATE TABLE %s (%s INTEGER PRIMARY KEY AUTOINCREMENT)",
                           target->sql, fid);
}

od_status od_sqlite_add_columns(od_target *target, const od_field *columns, size_t count, od_error *error)
{
    od_sqlite *lite = od_sqlite_of(target->db);
    const od_field *first = NULL;
    for (const od_field *column = columns; column < columns + count; column++) {
        if (column->storage != OD_AS_GEOMETRY)
            continue;
        if (lite->is_geopackage && (first || target->exists))
            return od_fail(error,
                           "%s: a GeoPackage's table has one geometry column at most, and cannot gain it "
                           "later, so %s has no room for %s. Use another table, or PostGIS",
                           target->db->label, target->name, column->name);
        first = column;
    }
    target->changed = true;
    if (!target->exists)
        OD_TRY(make_table(target, columns, count, first, error));
    for (const od_field *column = columns; column < columns + count; column++) {
        if (column->storage != OD_AS_GEOMETRY)
            OD_TRY(od_database_run(target->db, error, "ALTER TABLE %s ADD COLUMN %s", target->sql,
                                   declaration(lite, column)));
        else if (!lite->is_geopackage)
            OD_TRY(add_spatialite_geometry(target, column, error));
    }
    return od_sqlite_describe(target, error);
}

static od_status add_index(od_target *target, const char *kind, const char *suffix, const char *parts,
                           const char *rows, od_error *error)
{
    const char *name = od_arena_printf(&target->db->arena, "%s_delta_%s", target->name, suffix);
    /* A table that was renamed has kept its index's name. */
    for (bool taken = true; taken; name = taken ? od_arena_printf(&target->db->arena, "%s_", name) : name)
        OD_TRY(od_sqlite_has_table(target, name, &taken, error));
    return od_database_run(target->db, error, "CREATE %s %s ON %s (%s)%s", kind,
                           od_target_qualify(target, name), od_database_quote(target->db, target->name),
                           parts, rows);
}

od_status od_sqlite_add_indexes(od_target *target, const od_field *const *key, size_t count, od_error *error)
{
    const char *parts = "";
    for (size_t i = 0; i < count; i++)
        parts = od_arena_printf(&target->db->arena, "%s%s%s", parts, i ? ", " : "",
                                od_database_quote(target->db, key[i]->name));
    OD_TRY(add_index(target, "UNIQUE INDEX", "key", parts,
                     target->keeps_history ? " WHERE valid_to IS NULL" : "", error));
    if (target->keeps_history)
        OD_TRY(add_index(target, "INDEX", "versions", parts, "", error));
    for (size_t i = 0; i < target->column_count; i++)
        if (target->columns[i].storage == OD_AS_GEOMETRY)
            OD_TRY(call(target, "SELECT CreateSpatialIndex($1, $2)", &target->columns[i], error));
    return OGRDELTA_OK;
}

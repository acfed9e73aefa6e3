/* GeoPackage and SpatiaLite: giving a column a wider type. SQLite has no statement for that, so the type is
 * replaced in the table's own CREATE TABLE, as SQLite's manual describes. All else in that stays as it is. */
#include <cpl_port.h>
#include <inttypes.h>

#include "apply/sqlite/sqlite.h"
#include "apply/target/cast.h"
#include "base/ascii.h"

static const char BLANKS[] = " \t\r\n";

/* Where the column's type starts in `sql`, or NULL. */
static const char *find_type(od_database *db, const char *sql, const od_field *column)
{
    static const char *const quotes[][2] = {{"", ""}, {"'", "'"}, {"`", "`"}, {"[", "]"}};
    for (size_t i = 0; i <= OD_COUNT(quotes); i++) {
        const char *name =
            i ? od_arena_printf(&db->arena, "%s%s%s", quotes[i - 1][0], column->name, quotes[i - 1][1])
              : od_database_quote(db, column->name);
        for (const char *at = sql; *at && (at = strstr(at + 1, name)) != NULL;) {
            const char *type = at + strlen(name) + strspn(at + strlen(name), BLANKS);
            if ((strchr("(,", at[-1]) || strchr(BLANKS, at[-1])) && STARTS_WITH_CI(type, column->declared))
                return type;
        }
    }
    return NULL;
}

static od_status replace_type(od_target *target, const od_field *column, const char *type, od_error *error)
{
    od_database *db = target->db;
    od_answer found;
    OD_TRY(OD_ASK(db, &found, error,
                  "SELECT sql, schema_version FROM sqlite_master, pragma_schema_version WHERE type = 'table' "
                  "AND name = $1",
                  target->name));
    const char *sql = od_answer_at(&found, 0, 0), *old = find_type(db, sql, column);
    if (!old)
        return OGRDELTA_OK; /* the caller sees that the column is as it was */
    sql =
        od_arena_printf(&db->arena, "%.*s%s%s", (int)(old - sql), sql, type, old + strlen(column->declared));
    OD_TRY(od_database_run(db, error, "PRAGMA writable_schema = ON"));
    OD_TRY(OD_ASK(db, NULL, error, "UPDATE sqlite_master SET sql = $1 WHERE type = 'table' AND name = $2",
                  sql, target->name));
    OD_TRY(
        od_database_run(db, error, "PRAGMA schema_version = %" PRId64, od_answer_integer(&found, 0, 1) + 1));
    return od_database_run(db, error, "PRAGMA writable_schema = RESET");
}

static od_status register_multi(od_target *target, const od_field *wider, od_error *error)
{
    if (od_sqlite_of(target->db)->is_geopackage)
        return OD_ASK(
            target->db, NULL, error,
            "UPDATE gpkg_geometry_columns SET geometry_type_name = $2 WHERE lower(table_name) = lower($1)",
            target->name, od_shape_name(wider->shape));
    return OD_ASK(target->db, NULL, error,
                  "UPDATE geometry_columns SET geometry_type = geometry_type + 3 WHERE lower(f_table_name) = "
                  "lower($1) AND lower(f_geometry_column) = lower($2)",
                  target->name, wider->name);
}

typedef struct converter {
    od_database *db;
    od_caster caster;
    od_mapping mapping;
} converter;

static od_status convert_value(void *context, const char *handle, const od_value *value, od_error *error)
{
    converter *state = context;
    od_value converted;
    od_arena_reset(&state->caster.arena);
    bool writes = value->tag != OD_NULL && od_cast(&state->caster, &state->mapping, value, &converted);
    OD_TRY(od_arena_check(&state->caster.arena, error));
    return writes ? od_sqlite_put_row(state->db, handle, &converted, error) : OGRDELTA_OK;
}

static od_status convert_values(od_target *target, const od_field *column, const od_field *wider,
                                od_error *error)
{
    od_status status;
    od_database *db = target->db;
    converter state = {db, {.backend = db->backend, .cells = od_cells_new()}, {.field = wider}};
    const od_statement update = {OD_UPDATE, target, &wider, 1, NULL};
    const od_selection all = {.columns = &column, .count = 1, .visit = convert_value, .context = &state};
    OD_GOTO(state.caster.cells ? od_sqlite_start_rows(db, &update, error) : od_no_memory(error));
    status = od_sqlite_read(target, &all, error);
cleanup:
    od_sqlite_end_rows(db, error);
    od_caster_free(&state.caster);
    return status;
}

od_status od_sqlite_widen(od_target *target, const od_field *column, const od_field *wider, od_error *error)
{
    const char *type = od_sqlite_type(od_sqlite_of(target->db), wider);
    bool is_geometry = column->storage == OD_AS_GEOMETRY;
    target->changed = true;
    OD_TRY(replace_type(target, column, type, error));
    if (is_geometry)
        OD_TRY(register_multi(target, wider, error));
    OD_TRY(od_sqlite_describe(target, error));
    if (!EQUAL(od_target_column(target, column->name, is_geometry)->declared, type))
        return od_fail(error, "%s: its type cannot be found in the table's SQL. Change it by hand",
                       target->db->label);
    /* Whole numbers are stored alike in any type of number, and text in any length. */
    if (column->storage == (wider->storage == OD_AS_TEXT ? OD_AS_TEXT : OD_AS_INTEGER))
        return OGRDELTA_OK;
    return convert_values(target, column, wider, error);
}

/* GeoPackage and SpatiaLite: foreign keys. The transaction defers them all, so they refuse no single row. */
#include "apply/sqlite/sqlite.h"

static const char FOREIGN_KEYS[] =
    "SELECT 'main', t.name, k.\"from\", 'main',"
    " coalesce((SELECT name FROM sqlite_master WHERE lower(name) = lower(k.\"table\")), k.\"table\"),"
    " coalesce(k.\"to\", (SELECT name FROM pragma_table_info(k.\"table\") WHERE pk = k.seq + 1)), k.id,"
    " on_delete NOT IN ('NO ACTION', 'RESTRICT') OR on_update NOT IN ('NO ACTION', 'RESTRICT'), 0"
    " FROM sqlite_master t, pragma_foreign_key_list(t.name) k"
    " WHERE t.type = 'table' AND t.sql LIKE '%REFERENCES%' ORDER BY t.name";

od_status od_sqlite_list_foreign_keys(od_database *db, od_answer *answer, od_error *error)
{
    return od_sqlite_of(db)->connection ? OD_ASK(db, answer, error, FOREIGN_KEYS, NULL) : OGRDELTA_OK;
}

/* Fails for the table's last row that has no parent, if there is one. */
static od_status check_table(od_database *db, const char *table, od_error *error)
{
    enum { ROW, PARENT, KEY };
    od_answer orphan, columns, value;
    od_strings values = {0};
    OD_TRY(OD_ASK(db, &orphan, error,
                  "SELECT rowid, parent, fkid FROM pragma_foreign_key_check($1) ORDER BY 1 DESC LIMIT 1",
                  table));
    if (!orphan.rows)
        return OGRDELTA_OK;
    OD_TRY(OD_ASK(db, &columns, error, "SELECT \"from\" FROM pragma_foreign_key_list($1) WHERE id = $2 + 0",
                  table, od_answer_at(&orphan, 0, KEY)));
    for (size_t i = 0; i < columns.rows && *od_answer_at(&orphan, 0, ROW); i++) {
        const char *name = od_answer_at(&columns, i, 0);
        OD_TRY(OD_ASK(db, &value, error,
                      od_arena_printf(&db->arena, "SELECT quote(%s) FROM %s WHERE _rowid_ = $1",
                                      od_database_quote(db, name), od_database_quote(db, table)),
                      od_answer_at(&orphan, 0, ROW)));
        od_strings_add(&values, &db->arena,
                       od_arena_printf(&db->arena, "%s = %.200s", name, od_answer_at(&value, 0, 0)));
    }
    return od_fail(error, "%s: a row of %s violates its foreign key, as it refers to no row of %s%s%s",
                   db->label, table, od_answer_at(&orphan, 0, PARENT), values.count ? " with " : "",
                   od_strings_joined(&values, " and ", &db->arena));
}

static bool was_written(const od_database *db, const char *table)
{
    for (size_t i = 0; i < db->target_count; i++)
        if (db->targets[i].changed && strcmp(db->targets[i].name, table) == 0)
            return true;
    return false;
}

od_status od_sqlite_check_foreign_keys(od_database *db, od_error *error)
{
    int violated = 0, highest = 0;
    od_answer keys = {0};
    sqlite3_db_status(od_sqlite_of(db)->connection, SQLITE_DBSTATUS_DEFERRED_FKS, &violated, &highest, 0);
    if (!violated)
        return OGRDELTA_OK;
    db->rejection = OD_REJECTED_REFERENCE;
    OD_TRY(od_sqlite_list_foreign_keys(db, &keys, error));
    for (size_t row = 0; row < keys.rows; row++)
        if (was_written(db, od_answer_at(&keys, row, OD_KEY_TABLE)) ||
            was_written(db, od_answer_at(&keys, row, OD_KEY_PARENT_TABLE)))
            OD_TRY(check_table(db, od_answer_at(&keys, row, OD_KEY_TABLE), error));
    return od_fail(error, "%s: a trigger or a cascade violates a foreign key", db->label);
}

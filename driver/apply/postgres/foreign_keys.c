/* PostGIS: foreign keys. */
#include "apply/postgres/postgres.h"

/* A partition's copy of a key is altered with the original. */
static const char FOREIGN_KEYS[] =
    "SELECT cn.nspname, c.relname, ca.attname, pn.nspname, p.relname, pa.attname, conname,"
    " (confdeltype IN ('c', 'n', 'd') OR confupdtype IN ('c', 'n', 'd'))::int,"
    " (NOT condeferrable AND conparentid = 0 AND part.place = 1 AND pg_has_role(c.relowner, 'USAGE'))::int"
    " FROM pg_constraint, unnest(conkey, confkey) WITH ORDINALITY part (own, other, place),"
    " pg_class c, pg_namespace cn, pg_attribute ca, pg_class p, pg_namespace pn, pg_attribute pa"
    " WHERE contype = 'f'"
    " AND c.oid = conrelid AND cn.oid = c.relnamespace AND ca.attrelid = c.oid AND ca.attnum = part.own"
    " AND p.oid = confrelid AND pn.oid = p.relnamespace AND pa.attrelid = p.oid AND pa.attnum = part.other"
    " ORDER BY c.oid, conname, part.place";

od_status od_postgres_list_foreign_keys(od_database *db, od_answer *answer, od_error *error)
{
    return OD_ASK(db, answer, error, FOREIGN_KEYS, NULL);
}

od_status od_postgres_defer_foreign_keys(od_database *db, bool defer, od_error *error)
{
    for (const od_target *target = db->targets; db->defers && target < db->targets + db->target_count;
         target++)
        for (size_t i = 0; i < target->foreign_key_count; i++)
            if (target->foreign_keys[i].can_defer)
                OD_TRY(od_database_run(db, error, "ALTER TABLE %s ALTER CONSTRAINT %s %s", target->sql,
                                       od_database_quote(db, target->foreign_keys[i].name),
                                       defer ? "DEFERRABLE INITIALLY DEFERRED" : "NOT DEFERRABLE"));
    return OGRDELTA_OK;
}

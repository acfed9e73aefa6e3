/* PostGIS: the locks on the targets. To wait for one while holding another could deadlock, so all are given
 * up before any wait. */
#include "apply/postgres/postgres.h"

/* These locks belong to the session, so they are still held while the store commits. */
od_status od_postgres_try_lock(od_database *db, bool *locked, od_error *error)
{
    od_answer answer;
    for (size_t i = 0; i < db->target_count; i++) {
        OD_TRY(OD_ASK(db, &answer, error,
                      "SELECT pg_try_advisory_lock(hashtext('ogrdelta'), hashtext(lower($1)))",
                      db->targets[i].sql));
        *locked = *od_answer_at(&answer, 0, 0) == 't';
        if (!*locked)
            return od_database_run(db, error, "SELECT pg_advisory_unlock_all()");
    }
    return OGRDELTA_OK;
}

/* It waits only for the first table. If a later one is taken, it starts again with that one. */
od_status od_postgres_lock_tables(od_database *db, od_error *error)
{
    OD_TRY(od_database_run(db, error, "SAVEPOINT ogrdelta_locks"));
    for (size_t at = 0, seen = 0, held = 0; seen < db->target_count;) {
        const od_target *target = &db->targets[at];
        od_status status = target->exists
                               ? od_database_run(db, error, "LOCK TABLE %s IN SHARE ROW EXCLUSIVE MODE%s",
                                                 target->sql, held ? " NOWAIT" : "")
                               : OGRDELTA_OK;
        if (status != OGRDELTA_OK && held && od_postgres_of(db)->was_locked) {
            OD_TRY(od_database_run(db, error, "ROLLBACK TO ogrdelta_locks"));
            seen = held = 0;
            continue;
        }
        OD_TRY(status);
        held += target->exists;
        seen++;
        at = (at + 1) % db->target_count;
    }
    return od_database_run(db, error, "RELEASE ogrdelta_locks");
}

/* Has all layers of a dataset see a PostgreSQL database as it was at one moment, as pg_dump's workers do. One
 * idle session holds the snapshot for the others. Without a cache in the source's request, these do nothing.
 */
#ifndef OD_POSTGRES_SNAPSHOT_H
#define OD_POSTGRES_SNAPSHOT_H

#include <libpq-fe.h>

#include "source/internal.h"

/* Call it right after BEGIN, before any query. */
od_status od_snapshot_join(od_feed *feed, PGconn *connection, od_error *error);

/* A table that was truncated or made anew after the snapshot looks empty in it. This fails for such a table.
 * Call it in the same transaction, once the query has locked its tables. */
od_status od_snapshot_check(od_feed *feed, PGconn *connection, od_error *error);

void od_snapshots_free(struct od_snapshot *snapshots);

#endif

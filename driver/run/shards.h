/* A sharded store behind a delta. The delta's own store is then the ledger: a store without rows, whose runs
 * have the totals. Every shard is an ordinary store with the same id, secret, layouts and runs. */
#ifndef OD_SHARDS_H
#define OD_SHARDS_H

#include "run/delta.h"

/* Reads the manifest, and opens the ledger if there is one, else the store itself. */
od_status od_shards_open_ledger(ogrdelta_delta *delta, od_error *error);

/* The ledger of the delta's manifest. The caller closes it, after a failure too. */
od_status od_ledger_open(const ogrdelta_delta *delta, od_store **ledger, od_error *error);

/* Copies an open store to `path`, which is a new or empty file. */
od_status od_store_copy(od_store *store, const char *path, od_error *error);

/* Writes the manifest's generation into the shard, unless it has it. Any number of processes may try. */
od_status od_shard_catch_up(ogrdelta_delta *delta, int64_t shard, od_error *error);

typedef od_status od_store_visitor(od_store *store, void *context, od_error *error);

/* Visits what holds the rows: each shard as of the manifest, or `store` itself if it is not a ledger. It
 * writes nothing: a shard that is behind catches up in a temporary copy. */
od_status od_shards_each(const ogrdelta_delta *delta, od_store *store, od_store_visitor *visit, void *context,
                         od_error *error);

/* Fills and finishes `changes` from one store. */
typedef od_status od_replay(ogrdelta_delta *delta, od_store *store, od_changes *changes, od_error *error);

/* Fills the delta's changes from all that holds rows. */
od_status od_shards_replay(ogrdelta_delta *delta, od_replay *replay, od_error *error);

/* OGRDELTA_CONFLICT, for a delta whose manifest is no longer the newest. */
od_status od_shards_moved_on(const ogrdelta_delta *delta, od_error *error);

/* Fails, naming `what`, if the store is sharded. */
od_status od_shards_refuse(const ogrdelta_delta *delta, const char *what, od_error *error);

#endif

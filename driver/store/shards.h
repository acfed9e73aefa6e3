/* The files of a sharded store. A cluster commits by publishing a manifest, and each shard takes its prepared
 * changes in afterwards. Only sidecar.c and the cluster use this. */
#ifndef OD_SHARDS_H
#define OD_SHARDS_H

#include "store/sidecar.h"

/* The caller closes it, after a failure too. */
od_status od_summary_open(const od_sidecar *sidecar, od_store **summary, od_error *error);

/* The shard as of the manifest. It writes nothing: a shard that is behind catches up in a temporary copy. */
od_status od_shard_open(const od_sidecar *sidecar, int64_t shard, od_store **store, od_error *error);

/* Writes the last commit into the shard, unless it has it. Any number of processes may try. */
od_status od_shard_catch_up(const od_sidecar *sidecar, int64_t shard, od_error *error);

/* Copies an open store to `path`, which is a new or empty file. */
od_status od_store_copy(od_store *store, const char *path, od_error *error);

/* OGRDELTA_CONFLICT if a later manifest has been published, and else `otherwise`. */
od_status od_shards_check_newest(const od_sidecar *sidecar, od_status otherwise, od_error *error);
od_status od_shards_moved_on(const od_sidecar *sidecar, od_error *error);

#endif

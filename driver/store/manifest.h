/* The files of a sharded store, which docs/internals/cluster.md describes. Its newest manifest says where it
 * stands. */
#ifndef OD_MANIFEST_H
#define OD_MANIFEST_H

#include "base/arena.h"

enum { OD_MANIFEST_FORMAT = 1, OD_MOST_SHARDS = 65536, OD_TOKEN_TEXT = 17 };

typedef struct od_manifest {
    int64_t generation;        /* how many scans were committed; 0 if there is no manifest */
    char token[OD_TOKEN_TEXT]; /* names the attempt that became this generation */
    int64_t shards, run, live;

    /* What the policy said about this commit. */
    int64_t complete, keep_features, history;
} od_manifest;

/* Random hexadecimal digits. */
od_status od_token_new(char token[OD_TOKEN_TEXT], od_error *error);

/* The folder of that attempt; in it, its summary and the prepared changes of a shard. */
const char *od_attempt_path(od_arena *arena, const char *store, const od_manifest *manifest);
const char *od_summary_path(od_arena *arena, const char *store, const od_manifest *manifest);
const char *od_prepared_path(od_arena *arena, const char *store, const od_manifest *manifest, int64_t shard);

const char *od_shard_path(od_arena *arena, const char *store, int64_t shard);

/* The generation that an entry of the store's folder is an attempt at, or 0. */
int64_t od_attempt_generation(const char *name);

/* The newest manifest. `*foreign` says whether, without one, there is anything at `store` but attempts. */
od_status od_manifest_load(const char *store, od_manifest *manifest, bool *foreign, od_error *error);

/* Whether this attempt is the one that became its generation. An unreadable manifest may be. */
bool od_manifest_may_stand(const char *store, const od_manifest *manifest);

/* The commit. It is OGRDELTA_CONFLICT if another attempt became that generation. */
od_status od_manifest_publish(const char *store, const od_manifest *manifest, od_error *error);

#endif

/* The store that a policy names, whether it is one file or a cluster's folder of shards. Code that reads a
 * store goes through this, and need not know which.
 *
 * Each shard is an ordinary store file with some of the rows, and the same id, secret, layouts and runs as
 * the others. One more file without rows, the summary, has the runs with their totals. */
#ifndef OD_SIDECAR_H
#define OD_SIDECAR_H

#include "store/manifest.h"
#include "store/store.h"

/* Starts as {0}. One thread at a time may use it. */
typedef struct od_sidecar {
    od_arena arena;
    const char *path;
    od_head head;      /* as it was opened. A store that is yet to be made has a random id and secret */
    od_store *summary; /* the file to read runs and layouts from; NULL if there is none, or after a pause */
    od_manifest manifest; /* {0} unless it is sharded */
    bool is_layer;        /* of a dataset. The file is then open only between enter and leave */
    bool is_stored;       /* the file has the layer */

    /* If the caller sets this, the next entering takes the connection from there and leaving puts it back, so
     * that many layers take turns on one. `*spare` starts as NULL, and the caller closes it in the end. */
    od_store **spare;
} od_sidecar;

/* With `sharded`, anything at `path` but a cluster's store is an error. Close it after a failure too. */
od_status od_sidecar_open(const char *path, const char *layer, bool sharded, od_sidecar *sidecar,
                          od_error *error);
void od_sidecar_close(od_sidecar *sidecar);

/* One for each layer of the file at `path`, all as of one moment; none if there is no file. `arena` owns
 * them. */
od_status od_sidecar_layers(const char *path, od_arena *arena, od_sidecar **layers, size_t *count,
                            od_error *error);

/* Reading `summary` goes between these two. Leaving gives up its lock, and returns `status`. */
od_status od_sidecar_enter(od_sidecar *sidecar, od_error *error);
od_status od_sidecar_leave(od_sidecar *sidecar, od_status status);

/* A pause closes the file, for a handle that may lie idle for hours. Its head stays. */
void od_sidecar_pause(od_sidecar *sidecar);
od_status od_sidecar_resume(od_sidecar *sidecar, od_error *error);

/* `head` is the file's as of the sidecar's opening. */
typedef od_status od_store_visitor(od_store *store, const od_head *head, void *context, od_error *error);

/* Visits each file that holds rows. It writes nothing: a shard that is behind catches up in a copy. */
od_status od_sidecar_each(const od_sidecar *sidecar, od_store_visitor *visit, void *context, od_error *error);

/* Whether only a cluster can find and commit its deltas. */
static inline bool od_sidecar_is_sharded(const od_sidecar *sidecar)
{
    return sidecar->manifest.generation > 0;
}

/* Fails if it is sharded. `consequence` ends the sentence that says so. */
od_status od_sidecar_need_one_file(const od_sidecar *sidecar, const char *consequence, od_error *error);

#endif

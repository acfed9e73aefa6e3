/* A connection to one store file, an SQLite database whose tables docs/internals/store.md describes, on one
 * of its layers. Versions of features are only ever appended, so a reader needs a lock for moments, not for
 * its whole scan.
 *
 * Nothing that writes a store calls GDAL or OpenSSL: an export is committed after both have shut down. */
#ifndef OD_STORE_H
#define OD_STORE_H

#include <sqlite3.h>

#include "canon/hasher.h"

enum { OD_STORE_FORMAT = 2, OD_UUID_TEXT = 37 };

/* Where a layer of a store stands. `id` and `last_run` name a base: while they hold, so do its rows. */
typedef struct od_head {
    char id[OD_UUID_TEXT];
    uint8_t secret[OD_SECRET_SIZE];
    const char *layer;
    uint32_t number; /* of the layer: its position in the directory */
    int64_t last_run;
    int64_t reset_run;  /* the last run before the last reset, or 0 */
    int64_t pruned_run; /* the features that runs up to this one replaced are gone */
    int64_t scans;
    uint32_t versions;
    uint64_t live;
    unsigned bucket_bits;
    od_span state; /* see state.h; no bytes before the first scan */
} od_head;

/* The head of a store that is yet to be made, with a random id and secret. */
od_status od_head_new(const char *layer, od_head *head, od_error *error);

/* Whether a run has been committed since the store was made or reset. */
static inline bool od_head_has_runs(const od_head *head)
{
    return head->last_run > head->reset_run;
}

/* Someone who reads the store's runs at their own pace, and the last run that they have had. */
typedef struct od_consumer {
    const char *name;
    int64_t run;
} od_consumer;

/* What the layers of a store share. An arena owns it. */
typedef struct od_directory {
    int64_t last_run, scans; /* the highest of any layer */
    od_strings layers;
    od_consumer *consumers;
    size_t consumer_count;
} od_directory;

typedef struct od_cached_block {
    od_buffer bytes, starts;
    uint32_t first;
} od_cached_block;

/* One connection. One thread at a time may use it. */
typedef struct od_store {
    sqlite3 *db;
    const char *path;
    int64_t format;
    size_t layer_count;
    od_head head;
    od_arena arena;
    od_buffer statements; /* those prepared so far */
    bool held;            /* in a transaction */
    unsigned reads;       /* in that transaction */

    /* A reader of past runs may set this to the first whose rows it needs. A commit is then no conflict,
     * unless it prunes those. */
    int64_t looks_back_to;

    od_cached_block blocks[2]; /* see versions.h */
} od_store;

/* `*store` is NULL if there is no file. A file that is not a sound store of `layer` is an error. NULL is the
 * first layer. */
od_status od_store_open(const char *path, const char *layer, bool writable, od_store **store,
                        od_error *error);

/* Another connection, for reading at `base`. */
od_status od_store_open_at(const char *path, const od_head *base, od_store **store, od_error *error);

void od_store_close(od_store *store);

/* Makes a store without runs, whole or not at all. A file that is there already is left alone. */
od_status od_store_create(const char *path, const od_head *head, od_error *error);

/* Every read starts with this. It takes a shared lock, gives it up now and then so that a commit can get
 * in, and is OGRDELTA_CONFLICT if one did. */
od_status od_store_hold(od_store *store, od_error *error);

/* Gives up the lock. Call it before any wait. */
void od_store_release(od_store *store);

/* SQLite's own check of the file. */
od_status od_store_check_file(od_store *store, od_error *error);

od_status od_store_damaged(const od_store *store, const char *what, od_error *error);

#endif

/* The changed rows of a delta. They lie in a spool, each with all that is needed to hand it on and to commit
 * it, and only a small locator for each stays in memory. Threads add them through sinks, in any order;
 * finishing sorts them. */
#ifndef OD_CHANGES_H
#define OD_CHANGES_H

#include "diff/layouts.h"
#include "diff/spool.h"
#include "os/thread.h"
#include "store/index.h"

/* A ref is a change's offset in the spool, above these bits. */
enum { OD_REF_KIND = 7, OD_REF_HIDDEN = 8 /* its timestamp would have hidden it */, OD_REF_SHIFT = 4 };

static inline od_kind od_ref_kind(uint64_t ref)
{
    return (od_kind)(ref & OD_REF_KIND);
}

/* What stays in memory of a change until the changes are finished. */
typedef struct od_locator {
    od_key_hash key;
    uint32_t part;
    uint64_t order;
    uint64_t ref;
} od_locator;

/* Deleted rows follow the delivered ones. */
#define OD_ORDER_OF_DELETED(version) ((uint64_t)1 << 63 | (version))

typedef struct od_changes {
    od_spool *spool;
    od_mutex lock;
    od_buffer locators;
    od_tally tally;

    /* Once finished, in the order of the delta. */
    uint64_t *refs;
    size_t count;
} od_changes;

/* Freeing accepts {0} too. */
od_status od_changes_init(od_changes *changes, od_error *error);
void od_changes_free(od_changes *changes);

/* As od_changes_init, but in that spool, unless it is NULL. */
od_status od_changes_init_in(od_changes *changes, od_spool *spool, od_error *error);

/* Moves the changes of `other`, which lie in the same spool, over to `changes`. */
od_status od_changes_take(od_changes *changes, od_changes *other, od_error *error);

/* Brings the locators of each key together, in order. */
void od_changes_group(od_changes *changes);

/* How many locators from `first` on have its key. */
size_t od_changes_group_size(const od_changes *changes, const od_locator *first);

/* Turns the locators into `refs`. */
void od_changes_finish(od_changes *changes);

/* The sides are not decoded yet. The change is valid until the reader's next call. */
od_status od_changes_read(const od_changes *changes, od_spool_reader *reader, uint64_t ref, od_change *change,
                          od_error *error);

/* DELTA_ID: a digest of the base and the changes. */
od_status od_changes_id(const od_changes *changes, const char *store_id, int64_t base_run,
                        char id[OD_DIGEST_TEXT], od_error *error);

/* One thread's way into the changes. Starts as {.changes = ...}. */
typedef struct od_sink {
    od_changes *changes;
    od_buffer items, locators, message;
    od_tally tally;
    od_sha sha;
} od_sink;

/* Counts and spools the change. `locator.ref` has the hidden bit at most. */
od_status od_sink_add(od_sink *sink, const od_change *change, od_locator locator, od_error *error);

/* The two halves of that. */
od_status od_sink_count(od_sink *sink, const od_version *version, od_error *error);
od_status od_sink_hold(od_sink *sink, const od_change *change, od_locator locator, od_error *error);

od_status od_sink_flush(od_sink *sink, od_error *error);
void od_sink_free(od_sink *sink);

#endif

/* Versions lie in sealed blocks of about a page. A block's row is numbered as its first version. */
#ifndef OD_VERSIONS_H
#define OD_VERSIONS_H

#include "store/store.h"
#include "store/version.h"

/* The version is valid until the next call of this function on the store. Neighbours cost almost nothing. */
od_status od_versions_get(od_store *store, uint32_t number, od_version *version, od_error *error);

/* The same with a block of its own, for a version that another one replaced. */
od_status od_versions_get_previous(od_store *store, uint32_t number, od_version *version, od_error *error);

/* The rest is for a transaction. */

/* Starts as {.first = the next version's number}. */
typedef struct od_block {
    od_buffer bytes, last;
    uint32_t first, count;
} od_block;

od_status od_block_add(od_store *store, od_block *block, const od_version *version, od_error *error);
od_status od_block_flush(od_store *store, od_block *block, od_error *error);
void od_block_free(od_block *block);

/* Drops the records of the versions that those from `first` to `last` replaced, and packs the blocks
 * that have grown thin into fewer, which frees their pages. */
od_status od_versions_prune(od_store *store, uint32_t first, uint32_t last, od_error *error);

#endif

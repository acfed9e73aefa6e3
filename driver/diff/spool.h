/* A spool holds items of bytes, such as changed rows, that may be too many for memory. The first 16 MB stay
 * in memory; the rest spill into a file without a name, so that nothing is left behind however the process
 * ends. */
#ifndef OD_SPOOL_H
#define OD_SPOOL_H

#include "base/buffer.h"

typedef struct od_spool od_spool;

od_status od_spool_new(od_spool **spool, od_error *error);
void od_spool_free(od_spool *spool);

/* One for all layers of a dataset, so that together they keep at most 4 MB in memory, and one file open. It
 * may be read while others append. */
od_status od_spool_new_shared(od_spool **spool, od_error *error);

/* Returns it. Each who has it calls od_spool_free. */
od_spool *od_spool_retain(od_spool *spool);

/* An item is its length in four bytes, then its bytes. These frame one at the end of a buffer. */
size_t od_item_begin(od_buffer *items);
void od_item_end(od_buffer *items, size_t start);

/* Appends framed items, and says where they start. Threads may call this at once. */
od_status od_spool_append(od_spool *spool, const od_buffer *items, uint64_t *offset, od_error *error);

/* Starts as {0}. It reads further ahead for as long as items are asked for in order. */
typedef struct od_spool_reader {
    od_buffer window;
    uint64_t start;
} od_spool_reader;

/* The item is valid until the reader's next call. Nothing may append meanwhile, unless the spool is shared.
 */
od_status od_spool_read(const od_spool *spool, od_spool_reader *reader, uint64_t offset, od_span *item,
                        od_error *error);

#endif

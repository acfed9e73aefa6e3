/* The changes of one shard, in a file that outlives the process that found them.
 *
 * The file is chunks: a size in eight bytes, then that many bytes, the last eight of which are the XXH3-64 of
 * the others, seeded with shard * 2^32 + the chunk's number. They hold the tally as varints, the note, the
 * refreshed entries, the sightings, then the changes, each behind its size in four bytes; an empty chunk ends
 * the file. */
#ifndef OD_PREPARED_H
#define OD_PREPARED_H

#include "store/change.h"

/* Starts as {0}. Close it after a failure too. */
typedef struct od_prepared {
    od_tally tally;
    od_buffer note, refreshed, sightings;

    const char *path; /* NULL unless the file is open */
    int file;
    uint64_t offset, size, seed;
    od_buffer chunk, draft;
    od_reader items;
} od_prepared;

void od_prepared_close(od_prepared *prepared);

/* Starts a draft with the first four members, which the caller has filled in. */
od_status od_prepared_create(const char *path, int64_t shard, od_prepared *prepared, od_error *error);
od_status od_prepared_add(od_prepared *prepared, const od_change *change, od_error *error);

/* The file appears whole or not at all. One that is there already is left alone. */
od_status od_prepared_publish(od_prepared *prepared, od_error *error);

od_status od_prepared_open(const char *path, int64_t shard, od_prepared *prepared, od_error *error);

/* The change is valid until the next call. */
od_status od_prepared_next(od_prepared *prepared, od_change *change, bool *found, od_error *error);

#endif

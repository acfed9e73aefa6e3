/* Neither SQLite nor a network notices every changed byte. So bytes that we keep or send end in a seal: the
 * XXH3-64 of the rest, with a seed that says where they belong. */
#ifndef OD_SEAL_H
#define OD_SEAL_H

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/buffer.h"

static inline od_status od_seal(od_buffer *content, uint64_t seed, od_error *error)
{
    if (od_buffer_reserve(content, sizeof seed))
        od_put_u64(content, XXH3_64bits_withSeed(content->data, content->size, seed));
    return od_buffer_check(content, error);
}

/* Takes the seal off, or returns false if it does not fit. */
static inline bool od_open_seal(od_span *sealed, uint64_t seed)
{
    if (sealed->size < sizeof seed)
        return false;
    sealed->size -= sizeof seed;
    return od_load_u64(sealed->data + sealed->size) == XXH3_64bits_withSeed(sealed->data, sealed->size, seed);
}

#endif

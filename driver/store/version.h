/* What one run did to one row. It is the audit event and the stored feature at once.
 *
 *   flags     one byte: the kind in bits 0 to 2; then has_shape; whether seq, record and sketch follow;
 *             and whether the key is a single part
 *             A version with links has a byte 7, which is no kind, in front of this one
 *   key       a single part as it is, since that starts with its length; else varint length, bytes
 *   seq       varint, if flagged
 *   previous  varint, unless inserted
 *   layout    varint, and
 *   digest    32 bytes, unless deleted
 *   changed   varint length, bytes, if updated
 *   record    varint length, bytes, if flagged
 *   sketch    the same
 *   links     the same, if it has any
 */
#ifndef OD_VERSION_H
#define OD_VERSION_H

#include "canon/hasher.h"

/* These numbers are stored, except OGRDELTA_UNCHANGED. */
typedef ogrdelta_kind od_kind;
enum { OD_KIND_COUNT = OGRDELTA_UNCHANGED + 1 };

/* It borrows its bytes. Versions are numbered from 1, in the order of their runs. */
typedef struct od_version {
    od_kind kind;
    bool has_shape;
    od_span key;
    uint32_t seq;      /* under `pair`, from 1; else 0 */
    uint32_t previous; /* the version that this one replaces, or 0 */
    uint32_t layout;
    const uint8_t *digest; /* NULL if deleted */
    od_span changed;       /* names, with commas between them */
    od_span record;        /* no bytes if deleted, pruned, or under `keep: hashes` */
    od_span sketch; /* under `keep: hashes`: see od_hasher. Where the key does not spell out its values, a
                       record of them follows */
    od_span links;  /* how matching related it to older rows: see store/links.h. Pruning keeps them */
} od_version;

void od_version_put(od_buffer *out, const od_version *version);
bool od_version_get(od_reader *reader, od_version *version);

/* The version that deletes `live`, which is version `number`. */
static inline od_version od_version_ending(const od_version *live, uint32_t number)
{
    return (od_version){.kind = OGRDELTA_DELETED, .key = live->key, .seq = live->seq, .previous = number};
}

/* Makes the version borrow from `arena`. */
void od_version_keep(od_version *version, od_arena *arena);

#endif

#include "store/version.h"

enum { KIND_BITS = 7, HAS_SHAPE = 8, HAS_SEQ = 16, HAS_RECORD = 32, HAS_SKETCH = 64, SINGLE_PART = 128 };

enum { HAS_LINKS = KIND_BITS }; /* a byte of its own */

const char *ogrdelta_kind_name(ogrdelta_kind kind)
{
    static const char *const names[OD_KIND_COUNT] = {"inserted", "updated", "deleted", "rehashed",
                                                     "unchanged"};
    return (unsigned)kind < OD_KIND_COUNT ? names[kind] : NULL;
}

/* See canon/key.h. */
static od_span get_key_part(od_reader *reader)
{
    od_span part = {reader->at, reader->left};
    od_get(reader, od_get_varint(reader) / 4);
    part.size -= reader->left;
    return part;
}

void od_version_put(od_buffer *out, const od_version *version)
{
    od_reader key = od_reader_of(version->key);
    get_key_part(&key);
    bool single = !key.failed && !key.left;
    if (version->links.size)
        od_put_byte(out, HAS_LINKS);
    od_put_byte(out, version->kind | (single ? SINGLE_PART : 0) | (version->has_shape ? HAS_SHAPE : 0) |
                         (version->seq ? HAS_SEQ : 0) | (version->record.size ? HAS_RECORD : 0) |
                         (version->sketch.size ? HAS_SKETCH : 0));
    if (!single)
        od_put_varint(out, version->key.size);
    od_put(out, version->key.data, version->key.size);
    if (version->seq)
        od_put_varint(out, version->seq);
    if (version->kind != OGRDELTA_INSERTED)
        od_put_varint(out, version->previous);
    if (version->kind != OGRDELTA_DELETED) {
        od_put_varint(out, version->layout);
        od_put(out, version->digest, OD_DIGEST_SIZE);
    }
    if (version->kind == OGRDELTA_UPDATED)
        od_put_span(out, version->changed);
    if (version->record.size)
        od_put_span(out, version->record);
    if (version->sketch.size)
        od_put_span(out, version->sketch);
    if (version->links.size)
        od_put_span(out, version->links);
}

bool od_version_get(od_reader *reader, od_version *version)
{
    unsigned first = od_get_byte(reader), flags = first == HAS_LINKS ? od_get_byte(reader) : first;
    *version = (od_version){.kind = (od_kind)(flags & KIND_BITS), .has_shape = flags & HAS_SHAPE};
    version->key = flags & SINGLE_PART ? get_key_part(reader) : od_get_span(reader);
    if (flags & HAS_SEQ)
        version->seq = (uint32_t)od_get_varint(reader);
    if (version->kind != OGRDELTA_INSERTED)
        version->previous = (uint32_t)od_get_varint(reader);
    if (version->kind != OGRDELTA_DELETED) {
        version->layout = (uint32_t)od_get_varint(reader);
        version->digest = od_get(reader, OD_DIGEST_SIZE);
    }
    if (version->kind == OGRDELTA_UPDATED)
        version->changed = od_get_span(reader);
    if (flags & HAS_RECORD)
        version->record = od_get_span(reader);
    if (flags & HAS_SKETCH)
        version->sketch = od_get_span(reader);
    if (first == HAS_LINKS)
        version->links = od_get_span(reader);
    return !reader->failed && (flags & KIND_BITS) < OD_KIND_COUNT;
}

void od_version_keep(od_version *version, od_arena *arena)
{
    version->key = od_arena_span(arena, version->key);
    version->changed = od_arena_span(arena, version->changed);
    version->record = od_arena_span(arena, version->record);
    version->sketch = od_arena_span(arena, version->sketch);
    version->links = od_arena_span(arena, version->links);
    if (version->digest)
        version->digest = od_arena_span(arena, (od_span){version->digest, OD_DIGEST_SIZE}).data;
}

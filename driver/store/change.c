#include "store/change.h"

void od_change_put(od_buffer *out, const od_change *change)
{
    od_version_put(out, &change->now.version);
    if (change->now.version.kind != OGRDELTA_INSERTED)
        od_version_put(out, &change->before.version);
    od_put_u64(out, change->fingerprint.words[0]);
    od_put_u64(out, change->fingerprint.words[1]);
    od_put_span(out, change->rank);
    od_put_varint(out, (uint64_t)change->run);
    od_put_varint(out, (uint64_t)change->time);
    if (change->reason.size || change->ended) {
        od_put_span(out, change->reason);
        od_put_varint(out, change->is_bad);
        od_put_varint(out, change->ended);
        od_put_varint(out, (uint64_t)change->end);
    }
}

bool od_change_get(od_span bytes, od_change *change)
{
    od_reader reader = od_reader_of(bytes);
    *change = (od_change){0};
    if (!od_version_get(&reader, &change->now.version) ||
        (change->now.version.kind != OGRDELTA_INSERTED && !od_version_get(&reader, &change->before.version)))
        return false;
    change->fingerprint.words[0] = od_get_u64(&reader);
    change->fingerprint.words[1] = od_get_u64(&reader);
    change->rank = od_get_span(&reader);
    change->run = (int64_t)od_get_varint(&reader);
    change->time = (int64_t)od_get_varint(&reader);
    if (reader.left) {
        change->reason = od_get_span(&reader);
        change->is_bad = od_get_varint(&reader);
        change->ended = od_get_varint(&reader);
        change->end = (int64_t)od_get_varint(&reader);
    }
    return !reader.failed && !reader.left;
}

void od_change_put_sized(od_buffer *out, const od_change *change)
{
    size_t start = out->size;
    od_put_u32(out, 0);
    od_change_put(out, change);
    out->failed |= out->size - start > UINT32_MAX;
    if (!out->failed)
        od_save_u32(out->data + start, (uint32_t)(out->size - start - 4));
}

bool od_change_get_sized(od_reader *reader, od_change *change)
{
    uint32_t size = od_get_u32(reader);
    const uint8_t *bytes = od_get(reader, size);
    return !reader->failed && od_change_get((od_span){bytes, size}, change);
}

void od_tally_add(od_tally *total, const od_tally *more)
{
    for (size_t i = 0; i < OD_KIND_COUNT; i++)
        total->counts[i] += more->counts[i];
    for (size_t i = 0; i < OD_COUNT(total->sum); i++)
        total->sum[i] += more->sum[i];
    total->gone_null += more->gone_null;
    total->shapeless += more->shapeless;
}

uint64_t od_tally_changes(const od_tally *tally)
{
    return tally->counts[OGRDELTA_INSERTED] + tally->counts[OGRDELTA_UPDATED] +
           tally->counts[OGRDELTA_DELETED] + tally->counts[OGRDELTA_REHASHED];
}

void od_tally_put(od_buffer *out, const od_tally *tally)
{
    for (size_t i = 0; i < OD_KIND_COUNT; i++)
        od_put_varint(out, tally->counts[i]);
    od_put_varint(out, tally->gone_null);
    od_put_varint(out, tally->shapeless);
    for (size_t i = 0; i < OD_COUNT(tally->sum); i++)
        od_put_varint(out, tally->sum[i]);
}

od_tally od_tally_get(od_reader *reader)
{
    od_tally tally = {0};
    for (size_t i = 0; i < OD_KIND_COUNT; i++)
        tally.counts[i] = od_get_varint(reader);
    tally.gone_null = od_get_varint(reader);
    tally.shapeless = od_get_varint(reader);
    for (size_t i = 0; i < OD_COUNT(tally.sum); i++)
        tally.sum[i] = od_get_varint(reader);
    return tally;
}

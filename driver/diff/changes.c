#include "diff/changes.h"

#include <stdlib.h>

enum { FLUSH_SIZE = 256 << 10 };

od_status od_changes_init_in(od_changes *changes, od_spool *spool, od_error *error)
{
    *changes = (od_changes){.spool = spool ? od_spool_retain(spool) : NULL, .lock = OD_MUTEX_INIT};
    return spool ? OGRDELTA_OK : od_spool_new(&changes->spool, error);
}

od_status od_changes_init(od_changes *changes, od_error *error)
{
    return od_changes_init_in(changes, NULL, error);
}

void od_changes_free(od_changes *changes)
{
    od_spool_free(changes->spool);
    od_buffer_free(&changes->locators);
    free(changes->refs);
    *changes = (od_changes){0};
}

od_status od_changes_take(od_changes *changes, od_changes *other, od_error *error)
{
    bool swap = other->locators.size > changes->locators.size;
    od_buffer shorter = swap ? changes->locators : other->locators;
    changes->locators = swap ? other->locators : changes->locators;
    other->locators = (od_buffer){0};
    od_put(&changes->locators, shorter.data, shorter.size);
    od_buffer_free(&shorter);
    od_tally_add(&changes->tally, &other->tally);
    return od_buffer_check(&changes->locators, error);
}

static int locator_tie(const void *a, const void *b)
{
    const od_locator *left = a, *right = b;
    return left->key.low != right->key.low ? OD_ORDER(left->key.low, right->key.low)
                                           : OD_ORDER(left->order, right->order);
}

void od_changes_group(od_changes *changes)
{
    od_sort(changes->locators.data, OD_ITEM_COUNT(&changes->locators, od_locator), sizeof(od_locator), 0,
            locator_tie);
}

size_t od_changes_group_size(const od_changes *changes, const od_locator *first)
{
    const od_locator *end =
        OD_ITEMS(&changes->locators, od_locator) + OD_ITEM_COUNT(&changes->locators, od_locator);
    size_t size = 1;
    while (first + size < end && od_key_hash_equal(first[size].key, first->key))
        size++;
    return size;
}

void od_changes_finish(od_changes *changes)
{
    uint8_t *memory = changes->locators.data;
    changes->count = OD_ITEM_COUNT(&changes->locators, od_locator);
    od_sort(memory, changes->count, sizeof(od_locator), offsetof(od_locator, order), NULL);
    for (size_t i = 0; i < changes->count; i++)
        memcpy(memory + i * sizeof(uint64_t), memory + i * sizeof(od_locator) + offsetof(od_locator, ref),
               sizeof(uint64_t));
    void *smaller = realloc(memory, (changes->count + 1) * sizeof(uint64_t));
    changes->refs = smaller ? smaller : memory;
    changes->locators = (od_buffer){0};
}

od_status od_changes_read(const od_changes *changes, od_spool_reader *reader, uint64_t ref, od_change *change,
                          od_error *error)
{
    od_span item;
    OD_TRY(od_spool_read(changes->spool, reader, ref >> OD_REF_SHIFT, &item, error));
    return od_change_get(item, change) ? OGRDELTA_OK
                                       : od_fail(error, "the temporary file of the changed rows is damaged");
}

od_status od_changes_id(const od_changes *changes, const char *store_id, int64_t base_run,
                        char id[OD_DIGEST_TEXT], od_error *error)
{
    od_buffer message = {0};
    /* Before its first run a store may not exist, and each look would then invent another id for it. */
    od_put_span(&message, od_span_of(base_run ? store_id : ""));
    od_put_u64(&message, (uint64_t)base_run);
    for (size_t i = 0; i < OD_COUNT(changes->tally.sum); i++)
        od_put_u64(&message, changes->tally.sum[i]);
    od_status status =
        message.failed ? od_no_memory(error) : od_sha_text(od_buffer_span(&message), id, error);
    od_buffer_free(&message);
    return status;
}

od_status od_sink_count(od_sink *sink, const od_version *version, od_error *error)
{
    sink->tally.counts[version->kind]++;
    if (version->kind != OGRDELTA_UNCHANGED) {
        uint8_t digest[OD_DIGEST_SIZE];
        sink->message.size = 0;
        od_put_byte(&sink->message, version->kind);
        od_put_span(&sink->message, version->key);
        od_put_varint(&sink->message, version->seq);
        if (version->digest)
            od_put(&sink->message, version->digest, OD_DIGEST_SIZE);
        OD_TRY(od_buffer_check(&sink->message, error));
        OD_TRY(od_sha_digest(&sink->sha, od_buffer_span(&sink->message), digest, error));
        for (size_t i = 0; i < OD_COUNT(sink->tally.sum); i++)
            sink->tally.sum[i] += od_load_u64(digest + 8 * i);
    }
    return OGRDELTA_OK;
}

od_status od_sink_add(od_sink *sink, const od_change *change, od_locator locator, od_error *error)
{
    OD_TRY(od_sink_count(sink, &change->now.version, error));
    return od_sink_hold(sink, change, locator, error);
}

od_status od_sink_hold(od_sink *sink, const od_change *change, od_locator locator, od_error *error)
{
    size_t start = od_item_begin(&sink->items);
    od_change_put(&sink->items, change);
    od_item_end(&sink->items, start);
    locator.ref = (locator.ref & OD_REF_HIDDEN) | (uint64_t)start << OD_REF_SHIFT | change->now.version.kind;
    od_put(&sink->locators, &locator, sizeof locator);
    return sink->items.size < FLUSH_SIZE ? OGRDELTA_OK : od_sink_flush(sink, error);
}

od_status od_sink_flush(od_sink *sink, od_error *error)
{
    od_changes *changes = sink->changes;
    uint64_t offset = 0;
    OD_TRY(od_buffer_check(&sink->locators, error));
    OD_TRY(od_spool_append(changes->spool, &sink->items, &offset, error));
    for (size_t i = 0; i < OD_ITEM_COUNT(&sink->locators, od_locator); i++)
        OD_ITEMS(&sink->locators, od_locator)[i].ref += offset << OD_REF_SHIFT;
    od_lock(&changes->lock);
    od_put(&changes->locators, sink->locators.data, sink->locators.size);
    od_tally_add(&changes->tally, &sink->tally);
    od_status status = od_buffer_check(&changes->locators, error);
    od_unlock(&changes->lock);
    sink->items.size = sink->locators.size = 0;
    sink->tally = (od_tally){0};
    return status;
}

void od_sink_free(od_sink *sink)
{
    od_buffer_free(&sink->items);
    od_buffer_free(&sink->locators);
    od_buffer_free(&sink->message);
    od_sha_free(&sink->sha);
}

/* The table `head`: the store's directory in row 0, and where layer n stands in row n + 1. */
#include <inttypes.h>

#include "base/record.h"
#include "store/sql.h"

enum { MOST_BUCKET_BITS = 24 };

static const char HEAD[] = "its head", SELECT_ROW[] = "SELECT content FROM head WHERE id = ?",
                  REPLACE_ROW[] = "REPLACE INTO head VALUES (?, ?)";

/* The directory is: last_run and scans as varints, the layers' names as a record's strings, then a varint
 * count of consumers, and for each its name as a record value and its run as a varint. */
od_status od_directory_write(od_store *store, const od_directory *directory, od_error *error)
{
    od_buffer out = {0};
    od_put_varint(&out, (uint64_t)directory->last_run);
    od_put_varint(&out, (uint64_t)directory->scans);
    od_record_put_strings(&out, &directory->layers);
    od_put_varint(&out, directory->consumer_count);
    for (size_t i = 0; i < directory->consumer_count; i++) {
        od_record_put_text(&out, directory->consumers[i].name);
        od_put_varint(&out, (uint64_t)directory->consumers[i].run);
    }
    return od_sql_put(store, REPLACE_ROW, 0, &out, error);
}

od_status od_directory_read(od_store *store, od_directory *directory, od_error *error)
{
    od_arena *arena = &store->arena;
    sqlite3_stmt *row = NULL;
    od_span content = {0};
    *directory = (od_directory){0};
    OD_TRY(OD_SQL(store, SELECT_ROW, &row, error, od_integer(0)));
    if (!row && store->format == 1) {
        od_head only;
        OD_TRY(od_head_read(store, 0, arena, &only, error));
        *directory = (od_directory){.last_run = only.last_run, .scans = only.scans};
        od_strings_add(&directory->layers, arena, only.layer);
        return od_arena_check(arena, error);
    }
    OD_TRY(od_unseal(store, row ? od_sql_span(row, 0) : content, 0, HEAD, &content, error));
    od_reader reader = od_reader_of(content);
    directory->last_run = (int64_t)od_get_varint(&reader);
    directory->scans = (int64_t)od_get_varint(&reader);
    directory->layers = od_record_get_strings(&reader, arena);
    directory->consumers =
        od_record_get_array(&reader, arena, sizeof(od_consumer), &directory->consumer_count);
    for (size_t i = 0; i < directory->consumer_count; i++) {
        directory->consumers[i].name = od_record_get_text(&reader, arena);
        directory->consumers[i].run = (int64_t)od_get_varint(&reader);
        reader.failed |= !directory->consumers[i].name;
    }
    sqlite3_reset(row);
    OD_TRY(od_arena_check(arena, error));
    return reader.failed ? od_store_damaged(store, HEAD, error) : OGRDELTA_OK;
}

/* A head is: id and layer as record values, the secret, then last_run, reset_run, pruned_run, scans,
 * versions, live and bucket_bits as varints, then the state's length and bytes. */
od_status od_head_write(od_store *store, const od_head *head, od_error *error)
{
    od_buffer out = {0};
    od_record_put_text(&out, head->id);
    od_record_put_text(&out, head->layer);
    od_put(&out, head->secret, sizeof head->secret);
    od_put_varint(&out, (uint64_t)head->last_run);
    od_put_varint(&out, (uint64_t)head->reset_run);
    od_put_varint(&out, (uint64_t)head->pruned_run);
    od_put_varint(&out, (uint64_t)head->scans);
    od_put_varint(&out, head->versions);
    od_put_varint(&out, head->live);
    od_put_varint(&out, head->bucket_bits);
    od_put_span(&out, head->state);
    return od_sql_put(store, REPLACE_ROW, (int64_t)head->number + 1, &out, error);
}

od_status od_head_read(od_store *store, uint32_t number, od_arena *arena, od_head *head, od_error *error)
{
    sqlite3_stmt *row = NULL;
    od_span content = {0};
    OD_TRY(OD_SQL(store, SELECT_ROW, &row, error, od_integer((int64_t)number + 1)));
    OD_TRY(
        od_unseal(store, row ? od_sql_span(row, 0) : content, (uint64_t)number + 1, HEAD, &content, error));
    od_reader reader = od_reader_of(content);
    const char *id = od_record_get_text(&reader, arena);
    head->layer = od_record_get_text(&reader, arena);
    head->number = number;
    const uint8_t *secret = od_get(&reader, sizeof head->secret);
    head->last_run = (int64_t)od_get_varint(&reader);
    head->reset_run = (int64_t)od_get_varint(&reader);
    head->pruned_run = (int64_t)od_get_varint(&reader);
    head->scans = (int64_t)od_get_varint(&reader);
    head->versions = (uint32_t)od_get_varint(&reader);
    head->live = od_get_varint(&reader);
    head->bucket_bits = (unsigned)od_get_varint(&reader);
    head->state = od_arena_span(arena, od_get_span(&reader));
    OD_TRY(od_arena_check(arena, error));
    if (reader.failed || !id || strlen(id) != OD_UUID_TEXT - 1 || !head->layer || !secret ||
        head->bucket_bits > MOST_BUCKET_BITS || head->live > head->versions)
        return od_store_damaged(store, HEAD, error);
    memcpy(head->id, id, OD_UUID_TEXT);
    memcpy(head->secret, secret, sizeof head->secret);
    sqlite3_reset(row);
    return OGRDELTA_OK;
}

od_status od_head_expect(const char *path, const od_head *base, const od_head *found, od_error *error)
{
    if (strcmp(base->id, found->id) != 0 ||
        (base->last_run == found->last_run &&
         (base->versions != found->versions || base->live != found->live)))
        return od_fail_as(
            error, OGRDELTA_CONFLICT,
            "another process made, replaced or reset the store %s after this delta was found, so "
            "its base is gone. Run again to get the delta that is pending now",
            path);
    if (base->last_run != found->last_run)
        return od_fail_as(error, OGRDELTA_CONFLICT,
                          "the base of this delta is run %" PRId64 ", but run %" PRId64
                          " has been committed to %s since. Run again to get the delta that is pending now",
                          base->last_run, found->last_run, path);
    return OGRDELTA_OK;
}

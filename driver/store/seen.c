#include "store/seen.h"

#include "store/sql.h"

enum { KEY_SIZE = 12 };

od_status od_taken_has(od_store *store, const char *name, const char *sha256, bool *taken, od_error *error)
{
    sqlite3_stmt *row = NULL;
    OD_TRY(od_store_hold(store, error));
    OD_TRY(OD_SQL(store, "SELECT sha256 FROM taken WHERE name = ? ORDER BY scan DESC LIMIT 1", &row, error,
                  od_text(name)));
    *taken = row && od_span_equal(od_sql_span(row, 0), od_span_of(sha256));
    return OGRDELTA_OK;
}

od_status od_taken_add(od_store *store, int64_t scan, const char *name, const char *sha256, od_error *error)
{
    return OD_SQL(store, "REPLACE INTO taken VALUES (?, ?, ?)", NULL, error, od_text(name), od_integer(scan),
                  od_text(sha256));
}

/* Big-endian, so that the table is in the order in which a scan visits it. */
static void key_bytes(od_key_hash key, uint8_t bytes[KEY_SIZE])
{
    od_save_u64(bytes, __builtin_bswap64(key.high));
    od_save_u32(bytes + 8, __builtin_bswap32(key.low));
}

od_status od_sighting_get(od_store *store, od_key_hash key, od_sighting *sighting, od_error *error)
{
    sqlite3_stmt *row = NULL;
    uint8_t bytes[KEY_SIZE];
    od_span content = {0};
    *sighting = (od_sighting){0};
    key_bytes(key, bytes);
    OD_TRY(od_store_hold(store, error));
    OD_TRY(OD_SQL(store, "SELECT scan, content FROM sightings WHERE key = ? ORDER BY scan DESC LIMIT 1", &row,
                  error, od_blob((od_span){bytes, sizeof bytes})));
    if (!row)
        return OGRDELTA_OK;
    OD_TRY(od_unseal(store, od_sql_span(row, 1), (uint64_t)sqlite3_column_int64(row, 0), "its sightings",
                     &content, error));
    od_reader reader = od_reader_of(content);
    sighting->time = (int64_t)od_get_varint(&reader);
    sighting->rank = (od_span){reader.at, reader.left};
    return OGRDELTA_OK;
}

void od_sightings_put(od_buffer *list, od_key_hash key, od_span rank)
{
    uint8_t bytes[KEY_SIZE];
    key_bytes(key, bytes);
    od_put(list, bytes, sizeof bytes);
    od_put_span(list, rank);
}

od_status od_sightings_write(od_store *store, od_span list, int64_t scan, int64_t run_scan, int64_t time,
                             od_error *error)
{
    od_status status = OGRDELTA_OK;
    od_buffer content = {0};
    for (od_reader reader = od_reader_of(list); reader.left;) {
        od_value key = od_blob((od_span){od_get(&reader, KEY_SIZE), KEY_SIZE});
        od_span rank = od_get_span(&reader);
        content.size = 0;
        od_put_varint(&content, (uint64_t)time);
        od_put(&content, rank.data, rank.size);
        OD_GOTO(od_seal(&content, (uint64_t)scan, error));
        if (od_head_has_runs(&store->head))
            OD_GOTO(OD_SQL(store,
                           "DELETE FROM sightings WHERE key = ?1 AND scan IS NOT"
                           " (SELECT max(scan) FROM sightings WHERE key = ?1 AND scan < ?2)",
                           NULL, error, key, od_integer(run_scan)));
        OD_GOTO(OD_SQL(store, "REPLACE INTO sightings VALUES (?, ?, ?)", NULL, error, key, od_integer(scan),
                       od_blob(od_buffer_span(&content))));
    }
cleanup:
    od_buffer_free(&content);
    return status;
}

od_status od_seen_forget(od_store *store, int64_t scan, od_error *error)
{
    OD_TRY(OD_SQL(store, "DELETE FROM taken WHERE scan >= ?", NULL, error, od_integer(scan)));
    return OD_SQL(store, "DELETE FROM sightings WHERE scan >= ?", NULL, error, od_integer(scan));
}

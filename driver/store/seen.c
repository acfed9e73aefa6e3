#include "store/seen.h"

#include "store/sql.h"

enum { KEY_SIZE = 12 };

/* The layers after the first have their number and a line break in front of a file's name. */
static od_value taken_name(od_store *store, const char *name)
{
    uint32_t layer = store->head.number;
    return od_text(layer ? od_arena_printf(&store->arena, "%u\n%s", layer, name) : name);
}

od_status od_taken_list(od_store *store, od_arena *arena, od_strings *names, od_strings *notes,
                        od_error *error)
{
    sqlite3_stmt *row = NULL;
    OD_TRY(od_store_hold(store, error));
    OD_TRY(OD_SQL(store,
                  "SELECT substr(name, length(?1) + 1), sha256, max(scan) FROM taken "
                  "WHERE substr(name, 1, instr(name, char(10))) = ?1 "
                  "GROUP BY name HAVING sha256 != '' ORDER BY name",
                  &row, error, taken_name(store, "")));
    while (row) {
        od_strings_add(names, arena, od_arena_copy(arena, od_sql_span(row, 0)));
        od_strings_add(notes, arena, od_arena_copy(arena, od_sql_span(row, 1)));
        OD_TRY(od_sql_next(store, &row, error));
    }
    return od_arena_check(arena, error);
}

od_status od_taken_add(od_store *store, int64_t scan, const char *name, const char *note, od_error *error)
{
    return OD_SQL(store, "REPLACE INTO taken VALUES (?, ?, ?)", NULL, error, taken_name(store, name),
                  od_integer(scan), od_text(note));
}

/* Big-endian, so that the table is in the order in which a scan visits it. */
static void key_bytes(od_key_hash key, uint8_t bytes[KEY_SIZE])
{
    od_save_u64(bytes, __builtin_bswap64(key.high));
    od_save_u32(bytes + 8, __builtin_bswap32(key.low));
}

/* A row of the table. It borrows `seen`, which is its sightings, the newest first. */
typedef struct chain_link {
    uint8_t key[KEY_SIZE], next[KEY_SIZE];
    od_span seen;
} chain_link;

static int key_order(const uint8_t *a, const uint8_t *b)
{
    return memcmp(a, b, KEY_SIZE);
}

static uint64_t seed_of(const uint8_t *key)
{
    return od_load_u64(key) ^ od_load_u32(key + 8);
}

static bool covers(const chain_link *link, const uint8_t *key)
{
    return key_order(link->key, key) <= 0 && key_order(key, link->next) < 0;
}

/* The key's own row, or else the one before it, which proves that there is none. */
static od_status find_link(od_store *store, const uint8_t *key, chain_link *link, od_error *error)
{
    static const char SIGHTINGS[] = "its sightings";
    sqlite3_stmt *row = NULL;
    od_span content = {0};
    OD_TRY(OD_SQL(store, "SELECT key, content FROM sightings WHERE key <= ? ORDER BY key DESC LIMIT 1", &row,
                  error, od_blob((od_span){key, KEY_SIZE})));
    od_span found = row ? od_sql_span(row, 0) : content;
    if (found.size != KEY_SIZE)
        return od_store_damaged(store, SIGHTINGS, error);
    memcpy(link->key, found.data, KEY_SIZE);
    OD_TRY(od_unseal(store, od_sql_span(row, 1), seed_of(link->key), SIGHTINGS, &content, error));
    if (content.size < KEY_SIZE)
        return od_store_damaged(store, SIGHTINGS, error);
    memcpy(link->next, content.data, KEY_SIZE);
    link->seen = (od_span){content.data + KEY_SIZE, content.size - KEY_SIZE};
    return covers(link, key) ? OGRDELTA_OK : od_store_damaged(store, SIGHTINGS, error);
}

static od_status write_link(od_store *store, const chain_link *link, od_buffer *content, od_error *error)
{
    content->size = 0;
    od_put(content, link->next, KEY_SIZE);
    if (link->seen.data)
        od_put(content, link->seen.data, link->seen.size);
    OD_TRY(od_seal(content, seed_of(link->key), error));
    return OD_SQL(store, "REPLACE INTO sightings VALUES (?, ?)", NULL, error,
                  od_blob((od_span){link->key, KEY_SIZE}), od_blob(od_buffer_span(content)));
}

/* The bytes of the newest sighting from before `scan`; none if there is none. */
static od_span seen_before(od_span seen, int64_t scan)
{
    for (od_reader reader = od_reader_of(seen); reader.left && !reader.failed;) {
        const uint8_t *start = reader.at;
        bool before = (int64_t)od_get_varint(&reader) < scan;
        od_get_varint(&reader);
        od_get_span(&reader);
        if (before && !reader.failed)
            return (od_span){start, (size_t)(reader.at - start)};
    }
    return (od_span){0};
}

/* The first of these; {0} if there is none. */
static od_sighting sighting_in(od_span seen)
{
    od_sighting sighting = {0};
    od_reader reader = od_reader_of(seen);
    if (seen.size) {
        od_get_varint(&reader);
        sighting.time = (int64_t)od_get_varint(&reader);
        sighting.rank = od_get_span(&reader);
    }
    return sighting;
}

static void put_sighting(od_buffer *out, int64_t scan, od_sighting sighting, od_span older)
{
    od_put_varint(out, (uint64_t)scan);
    od_put_varint(out, (uint64_t)sighting.time);
    od_put_span(out, sighting.rank);
    od_put(out, older.data, older.size);
}

od_status od_sighting_get(od_store *store, od_key_hash key, od_sighting *sighting, od_error *error)
{
    uint8_t bytes[KEY_SIZE];
    chain_link link = {0};
    *sighting = (od_sighting){0};
    key_bytes(key, bytes);
    OD_TRY(od_store_hold(store, error));
    OD_TRY(find_link(store, bytes, &link, error));
    if (key_order(link.key, bytes) == 0)
        *sighting = sighting_in(link.seen);
    return OGRDELTA_OK;
}

void od_sightings_put(od_buffer *list, od_key_hash key, od_span rank)
{
    uint8_t bytes[KEY_SIZE];
    key_bytes(key, bytes);
    od_put(list, bytes, sizeof bytes);
    od_put_span(list, rank);
}

/* Keys mostly come in order, so a row is written only when the next key is known. */
typedef struct chainer {
    od_store *store;
    chain_link open; /* not written yet; it borrows from `seen` */
    bool has_open;
    od_buffer seen, spare, content;
} chainer;

static od_status close_link(chainer *state, od_error *error)
{
    bool due = state->has_open;
    state->has_open = false;
    return due ? write_link(state->store, &state->open, &state->content, error) : OGRDELTA_OK;
}

/* Makes `open` the row of `key`. Its `seen` is valid until the next statement. */
static od_status open_link(chainer *state, const uint8_t *key, od_error *error)
{
    chain_link *link = &state->open;
    if (!state->has_open || !covers(link, key)) {
        OD_TRY(close_link(state, error));
        OD_TRY(find_link(state->store, key, link, error));
    }
    state->has_open = true;
    if (key_order(link->key, key) == 0)
        return OGRDELTA_OK;
    chain_link before = *link;
    memcpy(before.next, key, KEY_SIZE);
    memcpy(link->key, key, KEY_SIZE);
    link->seen = (od_span){0};
    return write_link(state->store, &before, &state->content, error);
}

od_status od_sightings_write(od_store *store, od_span list, int64_t scan, int64_t run_scan, int64_t time,
                             od_error *error)
{
    od_status status;
    chainer state = {.store = store};
    for (od_reader reader = od_reader_of(list); reader.left;) {
        OD_GOTO(open_link(&state, od_get(&reader, KEY_SIZE), error));
        od_span kept = seen_before(state.open.seen, run_scan);
        od_buffer seen = state.spare;
        seen.size = 0;
        put_sighting(&seen, scan, (od_sighting){time, od_get_span(&reader)}, kept);
        state.spare = state.seen;
        state.seen = seen;
        state.open.seen = od_buffer_span(&seen);
        OD_GOTO(od_buffer_check(&seen, error));
    }
    status = close_link(&state, error);
cleanup:
    od_buffer_free(&state.seen);
    od_buffer_free(&state.spare);
    od_buffer_free(&state.content);
    return status;
}

od_status od_seen_start(od_store *store, od_error *error)
{
    od_buffer content = {0};
    chain_link link = {0};
    memset(link.next, 0xFF, KEY_SIZE);
    OD_TRY(od_sql_exec(store, "DELETE FROM taken; DELETE FROM sightings", error));
    od_status status = write_link(store, &link, &content, error);
    od_buffer_free(&content);
    return status;
}

od_status od_seen_undo(od_store *store, int64_t first, int64_t scan, od_error *error)
{
    od_status status;
    od_buffer seen = {0}, content = {0};
    chain_link link = {0};
    uint8_t key[KEY_SIZE] = {0}, end[KEY_SIZE];
    memset(end, 0xFF, sizeof end);
    OD_GOTO(OD_SQL(store,
                   "REPLACE INTO taken SELECT DISTINCT name, ?2, coalesce((SELECT sha256 FROM taken WHERE "
                   "name = t.name AND "
                   "scan < ?1 ORDER BY scan DESC LIMIT 1), '') FROM taken t WHERE scan >= ?1",
                   NULL, error, od_integer(first), od_integer(scan)));
    for (; key_order(key, end) < 0; memcpy(key, link.next, KEY_SIZE)) {
        OD_GOTO(find_link(store, key, &link, error));
        od_span kept = seen_before(link.seen, first), undone = seen_before(link.seen, scan);
        if (!link.seen.size || kept.data == link.seen.data || undone.data != link.seen.data)
            continue;
        od_sighting restored = sighting_in(kept);
        seen.size = 0;
        put_sighting(&seen, scan, restored, undone);
        OD_GOTO(od_buffer_check(&seen, error));
        link.seen = od_buffer_span(&seen);
        OD_GOTO(write_link(store, &link, &content, error));
    }
cleanup:
    od_buffer_free(&seen);
    od_buffer_free(&content);
    return status;
}

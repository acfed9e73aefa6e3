#include "store/manifest.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "os/file.h"
#include "os/system.h"

enum { MOST_BYTES = 1024 };

od_status od_token_new(char token[OD_TOKEN_TEXT], od_error *error)
{
    uint8_t bytes[OD_TOKEN_TEXT / 2];
    if (!od_random_bytes(bytes, sizeof bytes))
        return od_fail(error, "cannot get random bytes: %s", strerror(errno));
    od_hex(bytes, sizeof bytes, token);
    return OGRDELTA_OK;
}

const char *od_attempt_path(od_arena *arena, const char *store, const od_manifest *manifest)
{
    return od_arena_printf(arena, "%s/generation-%06" PRId64 "-%s", store, manifest->generation,
                           manifest->token);
}

const char *od_summary_path(od_arena *arena, const char *store, const od_manifest *manifest)
{
    return od_arena_printf(arena, "%s/ledger.store", od_attempt_path(arena, store, manifest));
}

const char *od_prepared_path(od_arena *arena, const char *store, const od_manifest *manifest, int64_t shard)
{
    return od_arena_printf(arena, "%s/shard-%05" PRId64 ".changes", od_attempt_path(arena, store, manifest),
                           shard);
}

const char *od_shard_path(od_arena *arena, const char *store, int64_t shard)
{
    return od_arena_printf(arena, "%s/shard-%05" PRId64 ".store", store, shard);
}

static const char *manifest_path(od_arena *arena, const char *store, int64_t generation)
{
    return od_arena_printf(arena, "%s/manifest-%06" PRId64, store, generation);
}

/* The number between `prefix` and the character `end`, or 0. */
static int64_t number_in(const char *name, const char *prefix, char end)
{
    char *rest = NULL;
    if (strncmp(name, prefix, strlen(prefix)) != 0)
        return 0;
    int64_t number = strtoll(name + strlen(prefix), &rest, 10);
    return *rest == end && number > 0 && number < INT64_MAX ? number : 0;
}

int64_t od_attempt_generation(const char *name)
{
    return number_in(name, "generation-", '-');
}

static void print(const od_manifest *manifest, od_buffer *out)
{
    od_buffer_printf(out,
                     "ogrdelta sharded store\nformat=%d\ngeneration=%" PRId64 "\ntoken=%s\nshards=%" PRId64
                     "\nrun=%" PRId64 "\nlive=%" PRId64 "\ncomplete=%" PRId64 "\nkeep_features=%" PRId64
                     "\nhistory=%" PRId64 "\n",
                     OD_MANIFEST_FORMAT, manifest->generation, manifest->token, manifest->shards,
                     manifest->run, manifest->live, manifest->complete, manifest->keep_features,
                     manifest->history);
    od_buffer_printf(out, "check=%016" PRIx64 "\n", (uint64_t)XXH3_64bits(out->data, out->size));
}

static const char *value_of(const char *text, const char *key)
{
    const char *found = strstr(text, key);
    return found ? found + strlen(key) : "";
}

static int64_t number_of(const char *text, const char *key)
{
    return strtoll(value_of(text, key), NULL, 10);
}

/* A manifest is sound if what was read from it prints as the same text. */
static bool parse(const char *text, int64_t generation, od_manifest *manifest)
{
    od_buffer again = {0};
    *manifest = (od_manifest){.generation = generation,
                              .shards = number_of(text, "\nshards="),
                              .run = number_of(text, "\nrun="),
                              .live = number_of(text, "\nlive="),
                              .complete = number_of(text, "\ncomplete="),
                              .keep_features = number_of(text, "\nkeep_features="),
                              .history = number_of(text, "\nhistory=")};
    (void)snprintf(manifest->token, sizeof manifest->token, "%.16s", value_of(text, "\ntoken="));
    print(manifest, &again);
    bool sound = strcmp(od_buffer_text(&again), text) == 0 && manifest->shards >= 1 &&
                 manifest->shards <= OD_MOST_SHARDS && manifest->live >= 0 && manifest->history >= 0 &&
                 strspn(manifest->token, "0123456789abcdef") == OD_TOKEN_TEXT - 1;
    od_buffer_free(&again);
    return sound;
}

static od_status read_manifest(const char *path, int64_t generation, od_manifest *manifest, od_error *error)
{
    char text[MOST_BYTES] = "";
    od_file_info info;
    int file = od_file_open(path);
    bool done = file >= 0 && od_file_get_info(file, &info) &&
                od_read_at(file, text, info.size < sizeof text ? info.size : sizeof text - 1, 0);
    od_file_close(file);
    if (!done)
        return od_fail(error, "cannot read %s: %s", path, strerror(errno));
    int64_t format = number_of(text, "\nformat=");
    if (format > OD_MANIFEST_FORMAT)
        return od_fail(error,
                       "%s has format %" PRId64
                       ", from a newer release; this one reads up to format %d. Upgrade ogrdelta",
                       path, format, OD_MANIFEST_FORMAT);
    if (!parse(text, generation, manifest))
        return od_fail(error, "%s is damaged. Restore the whole store from a backup", path);
    return OGRDELTA_OK;
}

typedef struct listing {
    bool opened, foreign;
    int64_t newest;
} listing;

static void note_entry(const char *name, void *context)
{
    listing *found = context;
    found->opened = true;
    int64_t generation = number_in(name, "manifest-", '\0');
    found->newest = generation > found->newest ? generation : found->newest;
    found->foreign |= name[0] != '.' && !od_attempt_generation(name);
}

od_status od_manifest_load(const char *store, od_manifest *manifest, bool *foreign, od_error *error)
{
    od_arena arena = {0};
    listing found = {0};
    *manifest = (od_manifest){0};
    bool listed = od_folder_each(store, note_entry, &found);
    if (!listed && found.opened)
        return od_fail(error, "cannot list the store %s: %s", store, strerror(errno));
    *foreign = listed ? found.foreign && !found.newest : errno != ENOENT;
    od_status status = found.newest ? read_manifest(manifest_path(&arena, store, found.newest), found.newest,
                                                    manifest, error)
                                    : OGRDELTA_OK;
    od_arena_free(&arena);
    return status;
}

bool od_manifest_may_stand(const char *store, const od_manifest *manifest)
{
    od_arena arena = {0};
    od_manifest found;
    od_error ignored;
    const char *path = manifest_path(&arena, store, manifest->generation);
    bool absent = !arena.failed && !od_path_exists(path) && (errno == ENOENT || errno == ENOTDIR);
    bool stands = !absent && (read_manifest(path, manifest->generation, &found, &ignored) != OGRDELTA_OK ||
                              strcmp(found.token, manifest->token) == 0);
    od_arena_free(&arena);
    return stands;
}

static int write_manifest(const char *draft, const char *path, od_span text)
{
    int file = od_file_create(draft);
    if (file >= 0 && od_write_at(file, text.data, text.size, 0))
        return od_publish_draft(file, draft, path) ? 0 : errno;
    od_file_close(file);
    return errno;
}

od_status od_manifest_publish(const char *store, const od_manifest *manifest, od_error *error)
{
    od_status status;
    od_arena arena = {0};
    od_buffer text = {0};
    od_manifest found;
    od_error unread;
    const char *path = manifest_path(&arena, store, manifest->generation);
    const char *draft = od_arena_printf(&arena, "%s/manifest", od_attempt_path(&arena, store, manifest));
    print(manifest, &text);
    OD_GOTO(od_buffer_check(&text, error));
    OD_GOTO(od_arena_check(&arena, error));
    /* All that the manifest names must outlast a power cut before the manifest can. */
    const char *const named[] = {draft, path, store};
    int cause = 0;
    for (size_t i = 0; i < OD_COUNT(named) && !cause; i++)
        cause = od_sync_folder_of(named[i]) ? 0 : errno;
    if (!cause)
        cause = write_manifest(draft, path, od_buffer_span(&text));
    /* Over a network a link can be made and still be reported as failed, so the file has the last word. */
    if (cause && read_manifest(path, manifest->generation, &found, &unread) != OGRDELTA_OK)
        OD_GOTO(od_fail(error, "cannot write %s: %s", path, strerror(cause)));
    if (cause && strcmp(found.token, manifest->token) != 0)
        OD_GOTO(od_fail_as(error, OGRDELTA_CONFLICT,
                           "another run was committed to %s after this delta was found. Run again to get the "
                           "delta that is pending now",
                           store));
    od_sync_folder_of(path); /* the run is committed, whatever this says */
cleanup:
    od_buffer_free(&text);
    od_arena_free(&arena);
    return status;
}

#include "run/prepared.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "os/file.h"
#include "run/manifest.h"

enum { WORD = 8, BATCH_SIZE = 1 << 20 };

typedef struct output {
    const char *path;
    int file;
    uint64_t offset, seed;
    od_buffer batch;
    od_spool_reader reader;
} output;

static od_status cannot_write(const char *path, int cause, od_error *error)
{
    return od_fail(error, "cannot write %s: %s", path, strerror(cause));
}

static od_status put_chunk(output *out, od_span content, od_error *error)
{
    uint8_t size[WORD], seal[WORD];
    od_save_u64(size, content.size + WORD);
    od_save_u64(seal, XXH3_64bits_withSeed(content.data, content.size, out->seed++));
    const od_span pieces[] = {{size, WORD}, content, {seal, WORD}};
    for (size_t i = 0; i < OD_COUNT(pieces); out->offset += pieces[i++].size)
        if (!od_write_at(out->file, pieces[i].data, pieces[i].size, out->offset))
            return cannot_write(out->path, errno, error);
    return OGRDELTA_OK;
}

static od_status put_batch(output *out, od_error *error)
{
    OD_TRY(od_buffer_check(&out->batch, error));
    OD_TRY(put_chunk(out, od_buffer_span(&out->batch), error));
    out->batch.size = 0;
    return OGRDELTA_OK;
}

static od_status put_all(output *out, const od_findings *findings, od_span note, od_error *error)
{
    const od_changes *changes = &findings->changes;
    od_tally_put(&out->batch, &changes->tally);
    OD_TRY(put_batch(out, error));
    OD_TRY(put_chunk(out, note, error));
    OD_TRY(put_chunk(out, od_buffer_span(&findings->refreshed), error));
    OD_TRY(put_chunk(out, od_buffer_span(&findings->sightings), error));
    for (size_t i = 0; i < changes->count; i++) {
        OD_TRY(od_batch_add(&out->batch, changes, &out->reader, changes->refs[i], error));
        if (out->batch.size >= BATCH_SIZE || i + 1 == changes->count)
            OD_TRY(put_batch(out, error));
    }
    return put_batch(out, error);
}

od_status od_prepared_write(const char *path, int64_t shard, const od_findings *findings, od_span note,
                            od_error *error)
{
    od_status status;
    od_buffer draft = {0};
    output out = {.path = path, .file = -1, .seed = (uint64_t)shard << 32};
    char token[OD_TOKEN_TEXT];
    OD_GOTO(od_token_new(token, error));
    od_buffer_printf(&draft, "%s.%s", path, token);
    out.file = open(od_buffer_text(&draft), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
    OD_GOTO(out.file < 0 ? cannot_write(path, errno, error) : put_all(&out, findings, note, error));
    int cause = od_publish_draft(out.file, od_buffer_text(&draft), path) ? 0 : errno;
    out.file = -1;
    if (!cause || cause == EEXIST)
        cause = od_sync_folder_of(path) ? 0 : errno;
    if (cause)
        status = cannot_write(path, cause, error);
cleanup:
    if (out.file >= 0) {
        close(out.file);
        unlink(od_buffer_text(&draft));
    }
    od_buffer_free(&draft);
    od_buffer_free(&out.batch);
    od_buffer_free(&out.reader.window);
    return status;
}

static od_status damaged(const od_prepared *prepared, od_error *error)
{
    return od_fail(error, "%s is damaged or cut short", prepared->path);
}

static od_status get_chunk(od_prepared *prepared, od_buffer *content, od_error *error)
{
    uint8_t word[WORD];
    if (!od_read_at(prepared->file, word, WORD, prepared->offset))
        return damaged(prepared, error);
    uint64_t size = od_load_u64(word);
    if (size < WORD || size > prepared->size)
        return damaged(prepared, error);
    content->size = 0;
    if (!od_buffer_reserve(content, size))
        return od_no_memory(error);
    if (!od_read_at(prepared->file, content->data, size, prepared->offset + WORD))
        return damaged(prepared, error);
    prepared->offset += WORD + size;
    content->size = size - WORD;
    uint64_t seal = XXH3_64bits_withSeed(content->data, content->size, prepared->seed++);
    return od_load_u64(content->data + content->size) == seal ? OGRDELTA_OK : damaged(prepared, error);
}

od_status od_prepared_open(const char *path, int64_t shard, od_prepared *prepared, od_error *error)
{
    struct stat info;
    *prepared = (od_prepared){.file = open(path, O_RDONLY | O_CLOEXEC), .seed = (uint64_t)shard << 32};
    prepared->path = prepared->file < 0 ? NULL : path;
    if (!prepared->path || fstat(prepared->file, &info) != 0)
        return od_fail(error, "cannot read %s: %s", path, strerror(errno));
    prepared->size = (uint64_t)info.st_size;
    OD_TRY(get_chunk(prepared, &prepared->chunk, error));
    od_reader reader = od_reader_of(od_buffer_span(&prepared->chunk));
    prepared->tally = od_tally_get(&reader);
    if (reader.failed)
        return damaged(prepared, error);
    OD_TRY(get_chunk(prepared, &prepared->note, error));
    OD_TRY(get_chunk(prepared, &prepared->refreshed, error));
    return get_chunk(prepared, &prepared->sightings, error);
}

void od_prepared_close(od_prepared *prepared)
{
    if (prepared->path)
        close(prepared->file);
    od_buffer_free(&prepared->note);
    od_buffer_free(&prepared->refreshed);
    od_buffer_free(&prepared->sightings);
    od_buffer_free(&prepared->chunk);
    *prepared = (od_prepared){0};
}

od_status od_prepared_next(od_prepared *prepared, od_change *change, bool *found, od_error *error)
{
    if (!prepared->items.left) {
        OD_TRY(get_chunk(prepared, &prepared->chunk, error));
        prepared->items = od_reader_of(od_buffer_span(&prepared->chunk));
    }
    *found = prepared->items.left > 0;
    return !*found || od_batch_next(&prepared->items, change) ? OGRDELTA_OK : damaged(prepared, error);
}

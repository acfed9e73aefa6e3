#include "store/prepared.h"

#include <errno.h>

#include "os/file.h"
#include "store/manifest.h"
#include "store/seal.h"

enum { WORD = 8, CHUNK_SIZE = 1 << 20 };

static od_status cannot_write(const od_prepared *prepared, od_error *error)
{
    return od_fail(error, "cannot write %s: %s", prepared->path, strerror(errno));
}

/* Empties `content`. */
static od_status put_chunk(od_prepared *prepared, od_buffer *content, od_error *error)
{
    uint8_t size[WORD];
    OD_TRY(od_seal(content, prepared->seed++, error));
    od_save_u64(size, content->size);
    if (!od_write_at(prepared->file, size, WORD, prepared->offset) ||
        !od_write_at(prepared->file, content->data, content->size, prepared->offset + WORD))
        return cannot_write(prepared, error);
    prepared->offset += WORD + content->size;
    content->size = 0;
    return OGRDELTA_OK;
}

od_status od_prepared_create(const char *path, int64_t shard, od_prepared *prepared, od_error *error)
{
    char token[OD_TOKEN_TEXT];
    OD_TRY(od_token_new(token, error));
    od_buffer_printf(&prepared->draft, "%s.%s", path, token);
    prepared->path = path;
    prepared->seed = (uint64_t)shard << 32;
    prepared->file = od_file_create(od_buffer_text(&prepared->draft));
    if (prepared->file < 0)
        return cannot_write(prepared, error);
    od_tally_put(&prepared->chunk, &prepared->tally);
    OD_TRY(put_chunk(prepared, &prepared->chunk, error));
    OD_TRY(put_chunk(prepared, &prepared->note, error));
    OD_TRY(put_chunk(prepared, &prepared->refreshed, error));
    return put_chunk(prepared, &prepared->sightings, error);
}

od_status od_prepared_add(od_prepared *prepared, const od_change *change, od_error *error)
{
    od_change_put_sized(&prepared->chunk, change);
    return prepared->chunk.size < CHUNK_SIZE ? OGRDELTA_OK : put_chunk(prepared, &prepared->chunk, error);
}

od_status od_prepared_publish(od_prepared *prepared, od_error *error)
{
    if (prepared->chunk.size)
        OD_TRY(put_chunk(prepared, &prepared->chunk, error));
    OD_TRY(put_chunk(prepared, &prepared->chunk, error));
    bool there =
        od_publish_draft(prepared->file, od_buffer_text(&prepared->draft), prepared->path) || errno == EEXIST;
    prepared->file = -1;
    return there && od_sync_folder_of(prepared->path) ? OGRDELTA_OK : cannot_write(prepared, error);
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
    return od_open_seal(&(od_span){content->data, size}, prepared->seed++) ? OGRDELTA_OK
                                                                           : damaged(prepared, error);
}

od_status od_prepared_open(const char *path, int64_t shard, od_prepared *prepared, od_error *error)
{
    od_file_info info;
    *prepared = (od_prepared){.path = path, .file = od_file_open(path), .seed = (uint64_t)shard << 32};
    if (prepared->file < 0 || !od_file_get_info(prepared->file, &info))
        return od_fail(error, "cannot read %s: %s", path, strerror(errno));
    prepared->size = info.size;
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
        od_file_close(prepared->file);
    if (prepared->draft.size)
        od_path_remove(od_buffer_text(&prepared->draft));
    od_buffer_free(&prepared->draft);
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
    return !*found || od_change_get_sized(&prepared->items, change) ? OGRDELTA_OK : damaged(prepared, error);
}

#include "source/check/zip.h"

#include <cpl_string.h>
#include <cpl_vsi.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <zlib.h>

#include "base/min_max.h"
#include "os/thread.h"
#include "source/locate/archive.h"
#include "source/locate/dataset_name.h"
#include "source/locate/file_bytes.h"

enum { CHUNK_SIZE = 1 << 16 };

typedef struct zip_member {
    const char *name, *path, *copy; /* the last may be NULL */
    bool is_damaged, is_copied;
} zip_member;

/* Threads take the members in turn. */
typedef struct member_queue {
    const od_buffer *checksums;
    zip_member *items;
    size_t count;
    atomic_size_t next;
} member_queue;

static int compare_checksums(const void *a, const void *b)
{
    uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    return (left > right) - (left < right);
}

/* Appends the CRC of each record in the directory at the end of a zip file, sorted. GDAL does not hand them
 * out. */
static void list_checksums(const char *archive, size_t members, od_buffer *checksums)
{
    enum { CRC_AT = 16, ROOM_FOR_RECORD = 1024, ROOM_FOR_COMMENTS = 1 << 18 };
    size_t size = OD_MIN(od_file_size(archive), ROOM_FOR_COMMENTS + members * ROOM_FOR_RECORD);
    uint8_t *tail = malloc(size + 1);
    checksums->failed |= !tail;
    size = tail ? od_file_read_tail(archive, tail, size) : 0;
    for (size_t at = 0; at + CRC_AT + 4 <= size; at++)
        if (memcmp(tail + at, "PK\1\2", 4) == 0)
            od_put(checksums, &(uint32_t){od_load_u32(tail + at + CRC_AT)}, sizeof(uint32_t));
    if (checksums->size)
        qsort(checksums->data, OD_ITEM_COUNT(checksums, uint32_t), sizeof(uint32_t), compare_checksums);
    free(tail);
}

/* A member that cannot be opened, as when it is encrypted, is left to its reader. `copy`, unless it is NULL,
 * gets the bytes. */
static bool has_listed_checksum(const char *member, const od_buffer *checksums, VSILFILE *copy)
{
    uint8_t chunk[CHUNK_SIZE];
    uint32_t checksum = 0;
    VSILFILE *file = VSIFOpenL(member, "rb");
    if (!file)
        return true;
    uint64_t total = 0;
    for (size_t size; (size = VSIFReadL(chunk, 1, sizeof chunk, file)) > 0; total += size) {
        checksum = (uint32_t)crc32(checksum, chunk, (unsigned)size);
        if (copy)
            (void)VSIFWriteL(chunk, 1, size, copy);
    }
    (void)VSIFCloseL(file);
    return total == od_file_size(member) && checksums->size &&
           bsearch(&checksum, checksums->data, OD_ITEM_COUNT(checksums, uint32_t), sizeof checksum,
                   compare_checksums);
}

void od_zip_listing_free(od_zip_listing *listing)
{
    CSLDestroy(listing->names);
    od_buffer_free(&listing->checksums);
    *listing = (od_zip_listing){0};
}

static od_status list_zip(const char *archive, od_zip_listing *zip, od_arena *arena, od_error *error)
{
    const char *root = od_archive_root(OD_ZIP, archive, arena);
    if (!zip->root || strcmp(zip->root, root) != 0) {
        od_zip_listing_free(zip);
        *zip = (od_zip_listing){.root = root, .names = VSIReadDirRecursive(root)};
        list_checksums(archive, (size_t)CSLCount(zip->names), &zip->checksums);
    }
    return od_buffer_check(&zip->checksums, error);
}

static void *read_members(void *context)
{
    member_queue *queue = context;
    CPLPushErrorHandler(CPLQuietErrorHandler);
    for (size_t i; (i = atomic_fetch_add(&queue->next, 1)) < queue->count;) {
        zip_member *item = &queue->items[i];
        VSILFILE *copy = item->copy ? VSIFOpenL(item->copy, "wb") : NULL;
        item->is_damaged = !has_listed_checksum(item->path, queue->checksums, copy);
        item->is_copied =
            copy && VSIFCloseL(copy) == 0 && od_file_size(item->copy) == od_file_size(item->path);
    }
    CPLPopErrorHandler();
    return NULL;
}

od_status od_zip_check(od_zip_request *request, od_zip_listing *zip, od_arena *arena, od_error *error)
{
    const char *stem = od_path_beside(arena, request->inner, "", false), *folder = request->folder;
    OD_TRY(list_zip(request->archive, zip, arena, error));
    od_buffer list = {0};
    for (char **name = zip->names; name && *name; name++) {
        if (!STARTS_WITH_CI(*name, stem) || (*od_path_leaf(stem) && !strchr("./", (*name)[strlen(stem)])) ||
            !*od_path_leaf(*name))
            continue;
        /* Its name must not lead out of the folder. */
        bool copies = folder && !STARTS_WITH(*name, "../") && !strstr(*name, "/../");
        zip_member item = {.name = *name,
                           .path = od_path_join(arena, zip->root, *name),
                           .copy = copies ? od_path_join(arena, folder, *name) : NULL};
        if (copies)
            (void)VSIMkdirRecursive(od_path_folder(arena, item.copy), 0700);
        od_put(&list, &item, sizeof item);
    }
    member_queue queue = {&zip->checksums, OD_ITEMS(&list, zip_member), OD_ITEM_COUNT(&list, zip_member), 0};
    od_status status = list.failed || arena->failed ? od_no_memory(error) : OGRDELTA_OK;
    if (status == OGRDELTA_OK)
        od_run_on_threads((int)OD_MIN((size_t)request->threads, queue.count), read_members, &queue);
    for (size_t i = 0; status == OGRDELTA_OK && i < queue.count; i++) {
        const zip_member *item = &queue.items[i];
        if (item->copy && !item->is_copied && !request->not_copied)
            request->not_copied = item->name;
        if (item->is_damaged)
            status = od_fail(error,
                             "%s is damaged: its member %s fails the checksum (CRC); get the delivery again",
                             request->label, item->name);
    }
    od_buffer_free(&list);
    return status;
}

#include "source/check/file.h"

#include <cpl_string.h>
#include <cpl_vsi.h>
#include <stdlib.h>
#include <zlib.h>

#include "base/min_max.h"
#include "os/file.h"
#include "source/locate/archive.h"
#include "source/locate/dataset_name.h"
#include "source/locate/file_bytes.h"

enum { CHUNK_SIZE = 1 << 16 };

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

static od_status refuse_member(const char *label, const char *member, od_error *error)
{
    return od_fail(error, "%s is damaged: its member %s fails the checksum (CRC); get the delivery again",
                   label, member);
}

/* Reads the members that are named as `inner`, whatever their extension, or lie within it. */
static od_status check_zip(const char *archive, const char *inner, const char *label, od_zip_listing *zip,
                           od_arena *arena, od_error *error)
{
    const char *stem = od_path_beside(arena, inner, "", false);
    OD_TRY(list_zip(archive, zip, arena, error));
    for (char **name = zip->names; name && *name; name++)
        if (STARTS_WITH_CI(*name, stem) && (!*od_path_leaf(stem) || strchr("./", (*name)[strlen(stem)])) &&
            *od_path_leaf(*name) &&
            !has_listed_checksum(od_path_join(arena, zip->root, *name), &zip->checksums, NULL))
            return refuse_member(label, *name, error);
    return OGRDELTA_OK;
}

static od_status unpack_member(const od_zip_listing *zip, const char *name, const char *folder,
                               const char *label, od_arena *arena, od_error *error)
{
    const char *member = od_path_join(arena, zip->root, name), *path = od_path_join(arena, folder, name);
    /* Its name must not lead out of the folder. */
    if (!*od_path_leaf(name) || strstr(path + strlen(folder), "/../"))
        return OGRDELTA_OK;
    (void)VSIMkdirRecursive(od_path_folder(arena, path), 0700);
    VSILFILE *copy = VSIFOpenL(path, "wb");
    bool is_sound = !copy || has_listed_checksum(member, &zip->checksums, copy);
    bool is_whole = copy && VSIFCloseL(copy) == 0 && od_file_size(path) == od_file_size(member);
    if (!is_sound)
        return refuse_member(label, name, error);
    if (!is_whole)
        return od_fail(
            error, "%s: its member %s cannot be unpacked. It is encrypted, or %s has no room; set CPL_TMPDIR",
            label, name, od_temporary_folder());
    return OGRDELTA_OK;
}

od_status od_zip_unpack(const char *archive, const char *folder, const char *label, od_arena *arena,
                        od_error *error)
{
    od_zip_listing zip = {0};
    od_status status = list_zip(archive, &zip, arena, error);
    for (char **name = zip.names; status == OGRDELTA_OK && name && *name; name++)
        status = unpack_member(&zip, *name, folder, label, arena, error);
    od_zip_listing_free(&zip);
    return status;
}

static uint32_t load_big_u16(const uint8_t *at)
{
    return (uint32_t)at[0] << 8 | at[1];
}

/* SQLite takes the missing end of a page for zeros, and zeros for rows without values. */
static od_status check_sqlite(const char *path, const uint8_t *header, const char *label, od_error *error)
{
    enum {
        PAGE_SIZE_AT = 16,
        PAGES_AT = 28,
        LARGEST_PAGE = 65536,
        TABLE_LEAF = 13,
        CELLS_AT = 3,
        POINTERS_AT = 8
    };
    uint8_t page[LARGEST_PAGE];
    uint64_t size = od_file_size(path), pages = CPL_SWAP32(od_load_u32(header + PAGES_AT));
    uint32_t page_size =
        load_big_u16(header + PAGE_SIZE_AT) > 1 ? load_big_u16(header + PAGE_SIZE_AT) : LARGEST_PAGE;
    if (size % page_size && (!pages || size < pages * page_size))
        return od_fail(error, "%s is cut short: it ends within a page; get the delivery again", label);
    if (size % page_size || od_file_read_tail(path, page, page_size) != page_size || page_size < 512 ||
        page[0] != TABLE_LEAF)
        return OGRDELTA_OK;
    /* Each row starts with its length, which is never 0. */
    for (size_t i = 0, at = POINTERS_AT; i < load_big_u16(page + CELLS_AT) && at < page_size - 1;
         i++, at += 2)
        if (load_big_u16(page + at) < page_size && !page[load_big_u16(page + at)])
            return od_fail(error,
                           "%s is damaged: it has zeros in place of its last rows; get the delivery again",
                           label);
    return OGRDELTA_OK;
}

/* Counts the lines that start outside quotes and, if there are `words`, with one of those. */
static uint64_t count_records(const char *path, CSLConstList words)
{
    uint64_t count = 0;
    bool quoted = false;
    VSILFILE *file = VSIFOpenL(path, "rb");
    for (const char *line; file && (line = CPLReadLineL(file)) != NULL;) {
        char word[16];
        line += strspn(line, " \t");
        (void)snprintf(word, sizeof word, "%.*s", (int)strcspn(line, " \t"), line);
        count += words ? CSLFindString(words, word) >= 0 : !quoted && *line && *line != '\x1A';
        for (; !words && (line = strchr(line, '"')) != NULL; line++)
            quoted = !quoted;
    }
    CPLReadLineL(NULL);
    if (file)
        (void)VSIFCloseL(file);
    return count;
}

/* Whether the last line stops within quotes or braces, as that of a file that was cut does. */
static bool last_line_is_open(const char *path, bool is_json)
{
    char tail[CHUNK_SIZE];
    size_t size = od_file_read_tail(path, tail, sizeof tail), start = size;
    while (start && tail[start - 1] != '\n' && tail[start - 1] != '\r')
        start--;
    int depth = 0;
    bool quoted = false;
    for (size_t at = start; at < size; at++) {
        quoted ^= tail[at] == '"';
        depth += quoted || !is_json ? 0 : (tail[at] == '{') - (tail[at] == '}');
        at += tail[at] == '\\' && is_json;
    }
    /* Of a very long line, only the end is at hand. */
    return start || size < sizeof tail ? quoted || depth > 0 : is_json && !strchr("} \t", tail[size - 1]);
}

static od_status check_last_line(const char *path, bool is_json, const char *label, od_error *error)
{
    if (last_line_is_open(path, is_json))
        return od_fail(error, "%s is cut short: it ends within a row; get the delivery again", label);
    return OGRDELTA_OK;
}

/* The parts of a collection count as objects too, so a few that are missing can hide behind those. */
static od_status check_mif(const char *path, const char *label, od_arena *arena, od_error *error)
{
    static const char *const objects[] = {"none",       "point",      "line", "pline",     "region",
                                          "arc",        "text",       "rect", "roundrect", "ellipse",
                                          "multipoint", "collection", NULL};
    const char *mif = od_path_sidecar(arena, path, ".mif"), *mid = od_path_sidecar(arena, path, ".mid");
    uint64_t rows = mif && mid ? count_records(mid, NULL) : 0;
    uint64_t found = rows ? count_records(mif, (CSLConstList)objects) : 0;
    if (found < rows)
        return od_fail(
            error,
            "%s is cut short: its .mid has %s rows, but its .mif has %s objects; get the delivery again",
            label, od_grouped(rows).text, od_grouped(found).text);
    return mid ? check_last_line(mid, false, label, error) : OGRDELTA_OK;
}

od_status od_file_check(const char *path, const char *label, od_zip_listing *zip, od_arena *arena,
                        od_error *error)
{
    for (od_archive_name name = od_archive_name_split(path, arena); name.kind != OD_NO_ARCHIVE;
         name = od_archive_name_split(name.outer, arena))
        if (name.kind == OD_ZIP)
            OD_TRY(check_zip(name.outer, name.inner, label, zip, arena, error));
    uint8_t header[100] = {0};
    od_file_read(path, 0, header, sizeof header);
    if (memcmp(header, "PK\3\4", 4) == 0) /* a workbook, a .kmz or a .shz */
        return check_zip(path, "", label, zip, arena, error);
    if (memcmp(header, "SQLite format 3", 16) == 0)
        return check_sqlite(path, header, label, error);
    if (od_path_ending(path, ".geojsonl .geojsons .jsonl .ndjson"))
        return check_last_line(path, true, label, error);
    return od_path_ending(path, ".mif .mid") ? check_mif(path, label, arena, error) : OGRDELTA_OK;
}

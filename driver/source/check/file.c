#include "source/check/file.h"

#include <cpl_string.h>
#include <cpl_vsi.h>

#include "source/locate/archive.h"
#include "source/locate/dataset_name.h"
#include "source/locate/file_bytes.h"

enum { CHUNK_SIZE = 1 << 16 };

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
            OD_TRY(od_zip_check(&(od_zip_request){.archive = name.outer, .label = label, .inner = name.inner},
                                zip, arena, error));
    uint8_t header[100] = {0};
    od_file_read(path, 0, header, sizeof header);
    if (memcmp(header, "PK\3\4", 4) == 0) /* a workbook, a .kmz or a .shz */
        return od_zip_check(&(od_zip_request){.archive = path, .label = label, .inner = ""}, zip, arena,
                            error);
    if (memcmp(header, "SQLite format 3", 16) == 0)
        return check_sqlite(path, header, label, error);
    if (od_path_ending(path, ".geojsonl .geojsons .jsonl .ndjson"))
        return check_last_line(path, true, label, error);
    return od_path_ending(path, ".mif .mid") ? check_mif(path, label, arena, error) : OGRDELTA_OK;
}

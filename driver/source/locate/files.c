#include <cpl_conv.h>
#include <cpl_string.h>
#include <errno.h>
#include <openssl/evp.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/ascii.h"
#include "os/file.h"
#include "source/locate/archive.h"
#include "source/locate/dataset_name.h"
#include "source/locate/delivery.h"
#include "source/locate/file_bytes.h"

enum { DEEPEST = 16, HEAD_SIZE = 4096, CHUNK_SIZE = 1 << 20 };

/* The formats whose files are all known, with the sidecars that bear on what is read. Spatial indexes do
 * not, and viewers add them. Any other format may read files that we do not know of. */
static const struct format {
    const char *extensions, *sidecars;
} formats[] = {
    {".shp .shx .dbf", ".shp .shx .dbf .prj .cpg"},
    {".csv .tsv .psv .txt", ".csvt .prj"},
    {".gml .xml", ".xsd .gfs"},
    {".tab", ".dat .map .id .ind .dbf .csvt .prj"},
    {".mif .mid", ".mif .mid"},
    {".gpkg .sqlite .sqlite3 .spatialite .db .mbtiles .fgb .geojson .json .topojson .geojsonl .geojsons "
     ".jsonl "
     ".ndjson .xlsx .xlsm .xls .ods .kml .kmz .shz .gpx .parquet .geoparquet .arrow .arrows .feather .dxf "
     ".dgn "
     ".mdb .accdb .pbf .osm .pmtiles .jml .gmt .vrt .zip .tar .tgz .gz",
     ""},
};

typedef struct listing {
    od_arena *arena;
    od_buffer files; /* od_file */
    od_strings open_vrts;
    bool whole;
} listing;

bool od_file_describe(const char *path, od_file *file)
{
    od_file_info local;
    VSIStatBufL memory;
    if (STARTS_WITH(path, "/vsimem/")) { /* its clock counts in seconds, so the content is the stamp */
        vsi_l_offset size = 0;
        if (VSIStatL(path, &memory) != 0 || !VSI_ISREG(memory.st_mode))
            return false;
        const GByte *bytes = VSIGetMemFileBuffer(path, &size, FALSE);
        *file = (od_file){.path = path, .size = (int64_t)size, .changed = (int64_t)memory.st_mtime * 1000000};
        file->stamp = bytes ? XXH64(bytes, size, 0) : 0;
        return true;
    }
    if (!od_path_info(path, &local) || !local.is_file)
        return false;
    /* SQLite sets the owner of a WAL whenever root opens the database, which moves its time of change. */
    if (od_path_ending(path, "-wal"))
        local.changed = local.modified;
    int64_t facts[] = {(int64_t)local.size, (int64_t)local.inode, local.modified, local.changed};
    *file = (od_file){.path = path,
                      .size = (int64_t)local.size,
                      .stamp = XXH64(facts, sizeof facts, 0),
                      .changed = (local.modified > local.changed ? local.modified : local.changed) / 1000};
    return true;
}

/* False if it is missing. Merely reading a database makes a -shm and an empty -wal. */
static bool add_file(listing *list, const char *path)
{
    od_file file;
    if (!od_file_describe(path, &file))
        return false;
    if (!od_path_ending(path, "-shm") && (file.size || !od_path_ending(path, "-wal -journal")))
        od_put(&list->files, &file, sizeof file);
    return true;
}

static void add_folder(listing *list, const char *folder, int depth)
{
    char **names = depth < DEEPEST ? VSIReadDir(folder) : NULL;
    list->whole &= names != NULL || STARTS_WITH(folder, "/vsimem/");
    for (char **name = names; name && *name; name++) {
        if (**name == '.' || od_path_ending(*name, ".lock .qix .store .store-wal .store-journal"))
            continue;
        const char *path = od_path_join(list->arena, folder, *name);
        if (!add_file(list, path) && od_path_is_folder(path))
            add_folder(list, path, depth + 1);
    }
    CSLDestroy(names);
}

static const struct format *format_of(const char *path)
{
    for (size_t i = 0; i < OD_COUNT(formats); i++)
        if (od_path_ending(path, formats[i].extensions))
            return &formats[i];
    return NULL;
}

const char *od_sidecar_extensions(const char *path)
{
    const struct format *format = format_of(path);
    return format ? format->sidecars : "";
}

/* It tries names rather than list the folder, which may hold thousands of other deliveries. */
static void add_sidecars(listing *list, const char *path, const char *extensions)
{
    for (const char *at = extensions; (at = strchr(at, '.')) != NULL; at++) {
        add_file(list, od_path_beside(list->arena, path, at, false));
        add_file(list, od_path_beside(list->arena, path, at, true));
    }
    path = od_path_behind_link(path,
                               list->arena); /* SQLite keeps its logs beside the file that a link leads to */
    add_file(list, od_arena_printf(list->arena, "%s-wal", path));
    add_file(list, od_arena_printf(list->arena, "%s-journal", path));
}

static bool add_dataset(listing *list, const char *name);

bool od_is_vrt(const char *path)
{
    char head[HEAD_SIZE + 1] = {0};
    od_file_read(path, 0, head, HEAD_SIZE);
    return strstr(head, "<OGRVRTDataSource") != NULL;
}

const char *od_vrt_source(const char *vrt, const CPLXMLNode *node, od_arena *arena)
{
    const char *source = od_arena_text(arena, CPLGetXMLValue(node, "", ""));
    od_dataset_name name = od_dataset_name_split(source, arena);
    if (!CPLTestBool(CPLGetXMLValue(node, "relativeToVRT", "0")) || !name.path || *name.path == '/' ||
        od_path_is_url(name.path))
        return source;
    return od_arena_printf(arena, "%s%s%s%s", name.prefix, od_path_folder(arena, vrt), name.path,
                           name.suffix);
}

/* SQL can join a table of another dataset, as "other.shp".other, or ask for the time. */
static bool sql_reaches_out(const char *sql)
{
    return strstr(sql, "\".") || strstr(sql, "'.") || od_find_any_case(sql, "'now'") ||
           od_find_any_case(sql, "current_");
}

static void add_vrt_nodes(listing *list, const char *vrt, const CPLXMLNode *node)
{
    for (; node; node = node->psNext) {
        if (node->eType == CXT_Element && EQUAL(node->pszValue, "SrcDataSource"))
            list->whole = add_dataset(list, od_vrt_source(vrt, node, list->arena)) && list->whole;
        else if (node->eType == CXT_Element && EQUAL(node->pszValue, "SrcSQL"))
            list->whole &= !sql_reaches_out(CPLGetXMLValue(node, "", ""));
        else
            add_vrt_nodes(list, vrt, node->psChild);
    }
}

static void add_vrt(listing *list, const char *path)
{
    path = od_path_behind_link(path, list->arena); /* as GDAL does before it resolves relative sources */
    bool circular = list->open_vrts.count >= DEEPEST;
    for (size_t i = 0; i < list->open_vrts.count; i++)
        circular |= strcmp(list->open_vrts.items[i], path) == 0;
    CPLXMLNode *tree = circular ? NULL : CPLParseXMLFile(path);
    if (!tree) {
        list->whole = false;
        return;
    }
    size_t depth = list->open_vrts.count;
    od_strings_add(&list->open_vrts, list->arena, path);
    add_vrt_nodes(list, path, tree);
    list->open_vrts.count = depth;
    CPLDestroyXMLNode(tree);
}

/* Looks at the start of a text file that may only point to the data. */
static void follow_description(listing *list, const char *path)
{
    static const char *const pointers[] = {"<OGRWFSDataSource", "WFS_Capabilities",  "<GDAL_WMS",
                                           "<GDALTileIndex",    "gdal_streamed_alg", "\\IsSeamless",
                                           "Create View",       "Open Table",        "Type LINKED"};
    char head[HEAD_SIZE + 1] = {0};
    if (!od_path_ending(path, ".vrt .xml .gml .json .tab .txt .vrt.gz .xml.gz"))
        return;
    list->whole &= od_file_read(path, 0, head, HEAD_SIZE) > 0;
    if (strstr(head, "<OGRVRTDataSource"))
        add_vrt(list, path);
    else if (od_path_ending(path, ".vrt"))
        list->whole = false;
    for (size_t i = 0; i < OD_COUNT(pointers); i++)
        list->whole &= !od_find_any_case(head, pointers[i]);
}

/* False if it should be a file or a folder, and is missing. */
static bool add_dataset(listing *list, const char *name)
{
    od_dataset_name split = od_dataset_name_split(name, list->arena);
    const char *holder = split.path ? od_archive_holder(split.path, list->arena) : NULL;
    if (!holder || od_path_is_remote(holder)) {
        list->whole = false;
        return true;
    }
    if (!add_file(list, holder)) {
        if (od_path_is_folder(holder))
            add_folder(list, holder, 0);
        else /* a pipe or a device, if it is there at all */
            list->whole = false;
        return od_vsi_exists(holder);
    }
    if (holder == split.path) {
        const struct format *format = format_of(EQUAL(split.prefix, "CSV:") ? ".csv" : holder);
        add_sidecars(list, holder, format ? format->sidecars : "");
        list->whole &= format || *split.prefix;
    }
    follow_description(list, split.path);
    return true;
}

static int compare_files(const void *a, const void *b)
{
    return strcmp(((const od_file *)a)->path, ((const od_file *)b)->path);
}

static od_status keep_sorted(listing *list, od_files *files, od_error *error)
{
    od_file *found = OD_ITEMS(&list->files, od_file);
    size_t count = OD_ITEM_COUNT(&list->files, od_file);
    OD_TRY(od_buffer_check(&list->files, error));
    *files = (od_files){od_arena_alloc(list->arena, count + 1, sizeof *found), 0, list->whole};
    if (count)
        qsort(found, count, sizeof *found, compare_files);
    for (size_t i = 0; files->items && i < count; i++) {
        if (i && compare_files(&found[i - 1], &found[i]) == 0)
            continue;
        files->items[files->count] = found[i];
        files->items[files->count++].path = od_arena_text(list->arena, found[i].path);
    }
    return od_arena_check(list->arena, error);
}

od_status od_files_list(const od_part *part, od_arena *arena, od_files *files, od_error *error)
{
    listing list = {.arena = arena, .whole = true};
    *files = (od_files){0};
    CPLPushErrorHandler(CPLQuietErrorHandler);
    bool exists = add_dataset(&list, part->name);
    CPLPopErrorHandler();
    od_status status =
        exists
            ? keep_sorted(&list, files, error)
            : od_fail(error, "%s: no such file or folder; check that the delivery has arrived", part->label);
    od_buffer_free(&list.files);
    return status;
}

uint64_t od_files_stamp(const od_files *files)
{
    uint64_t stamp = files->count;
    for (size_t i = 0; i < files->count; i++) {
        const od_file *file = &files->items[i];
        stamp = XXH64(&file->stamp, sizeof file->stamp, XXH64(file->path, strlen(file->path), stamp));
    }
    return stamp;
}

uint64_t od_files_mark(const od_files *files, uint64_t mark)
{
    enum { SAMPLES = 64, SAMPLE_SIZE = 32 << 10 };
    uint8_t sample[SAMPLE_SIZE];
    for (const od_file *file = files->items; file < files->items + files->count; file++) {
        uint64_t size = (uint64_t)file->size;
        uint64_t step =
            size > (uint64_t)SAMPLES * SAMPLE_SIZE ? (size - SAMPLE_SIZE) / (SAMPLES - 1) : SAMPLE_SIZE;
        for (uint64_t i = 0; i < SAMPLES && i * step < size; i++)
            mark = XXH3_64bits_withSeed(sample, od_file_read(file->path, i * step, sample, sizeof sample),
                                        mark + size);
    }
    return mark;
}

static bool finish_digest(EVP_MD_CTX *context, char hex[65])
{
    uint8_t digest[32] = {0};
    bool done = EVP_DigestFinal_ex(context, digest, NULL);
    od_hex(digest, sizeof digest, hex);
    return done;
}

static od_status digest_file(od_file *file, EVP_MD_CTX *context, uint8_t *chunk, od_error *error)
{
    int64_t total = 0;
    bool done = EVP_DigestInit_ex(context, EVP_sha256(), NULL);
    errno = 0;
    for (size_t size; done && (size = od_file_read(file->path, (uint64_t)total, chunk, CHUNK_SIZE)) > 0;
         total += (int64_t)size)
        done = EVP_DigestUpdate(context, chunk, size);
    if (!total && file->size && errno)
        return od_fail(error, "%s: the file cannot be read (%s)", file->path, strerror(errno));
    if (total != file->size)
        return od_fail(error,
                       "%s: the file changed or failed while it was read; try again once it is complete",
                       file->path);
    return done && finish_digest(context, file->sha256) ? OGRDELTA_OK : od_fail(error, "SHA-256 failed");
}

od_status od_files_digest(od_files *files, char all[65], od_error *error)
{
    od_status status = OGRDELTA_OK;
    uint8_t *chunk = malloc(CHUNK_SIZE);
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    if (!chunk || !context)
        OD_GOTO(od_no_memory(error));
    for (size_t i = 0; i < files->count; i++)
        OD_GOTO(digest_file(&files->items[i], context, chunk, error));
    bool done = EVP_DigestInit_ex(context, EVP_sha256(), NULL);
    for (size_t i = 0; done && i < files->count; i++)
        done = EVP_DigestUpdate(context, files->items[i].sha256, 64);
    if (!done || !finish_digest(context, all))
        status = od_fail(error, "SHA-256 failed");
cleanup:
    EVP_MD_CTX_free(context);
    free(chunk);
    return status;
}

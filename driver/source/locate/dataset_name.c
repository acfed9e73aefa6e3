#include "source/locate/dataset_name.h"

#include <cpl_string.h>
#include <cpl_vsi.h>
#include <stdlib.h>

#include "os/file.h"
#include "os/real_path.h"

#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

static const char wrappers[] = ".tar.gz .tgz .tar .zip .gz";
static const char datasets[] =
    ".gpkg .shp .shz .gdb .fgb .geojson .json .topojson .geojsonl .geojsons .jsonl "
    ".ndjson .csv .tsv .psv .xlsx .xlsm .xls .ods .gml .kml .kmz .gpx .parquet "
    ".geoparquet .arrow .arrows .feather .sqlite .sqlite3 .spatialite .tab .mif "
    ".dxf .dgn .vrt .mdb .accdb .pbf .osm .mbtiles .pmtiles .jml .gmt";
static const char others[] =
    ".shx .prj .qpj .cpg .cst .sbn .sbx .fbn .fbx .ain .aih .atx .ixs .mxs .qix .idm .ind .csvt .xsd .gfs "
    ".mid "
    ".shp.xml .aux.xml .gpkg.xml .resolved.gml .properties -wal -shm -journal .lock .qml .qmd .qlr .qgs .qgz "
    ".sld .lyr .lyrx .mxd .aprx .wor .yaml .yml .delta .store .md .rst .rtf .doc .docx .pdf .htm .html .png "
    ".jpg .jpeg .log .md5 .sha1 .sha256 .sig .bak .tmp .part .crdownload .swp ~";

static bool is_inline(const char *name)
{
    name += strspn(name, " \t\r\n");
    return *name == '<' || (*name == '{' && name[1 + strspn(name + 1, " \t\r\n")] == '"');
}

/* A word and a colon, unless it is the name of a file, such as T12:30.gpkg. */
static bool is_connection(const char *name)
{
    size_t word = strspn(name, LETTERS "0123456789_");
    return word > 1 && strchr(LETTERS, *name) && name[word] == ':' && !od_vsi_exists(name) &&
           !(od_path_ending(name, datasets) && strspn(name + word + 1, "0123456789") == 2);
}

od_dataset_name od_dataset_name_split(const char *name, od_arena *arena)
{
    static const char *const prefixes[] = {"CSV:",    "GPKG:",   "GeoJSON:", "GeoJSONSeq:", "ESRIJSON:",
                                           "JSONFG:", "SQLite:", "PARQUET:", "TopoJSON:",   "NAS:"};
    od_dataset_name split = {"", name, ""};
    for (size_t i = 0; i < OD_COUNT(prefixes); i++)
        if (STARTS_WITH_CI(name, prefixes[i]))
            split = (od_dataset_name){prefixes[i], name + strlen(prefixes[i]), ""};
    const char *colon = EQUAL(split.prefix, "GPKG:") ? strchr(od_path_leaf(split.path), ':') : NULL;
    if (colon && !od_vsi_exists(split.path)) {
        split.suffix = colon;
        split.path = od_arena_printf(arena, "%.*s", (int)(colon - split.path), split.path);
    }
    bool url = STARTS_WITH_CI(split.path, "http://") || STARTS_WITH_CI(split.path, "https://") ||
               STARTS_WITH_CI(split.path, "ftp://");
    if (*split.path == '"' || is_inline(split.path) || (!url && is_connection(split.path)))
        split.path = NULL;
    return split;
}

bool od_path_is_url(const char *path)
{
    return strstr(path, "://") || strstr(path, "/vsicurl?");
}

bool od_path_is_remote(const char *path)
{
    if (od_path_is_url(path))
        return true;
    if (!STARTS_WITH(path, "/vsi") || STARTS_WITH(path, "/vsimem/"))
        return false;
    bool remote = STARTS_WITH(path, "/vsistdin");
    char **systems = VSIGetFileSystemsPrefixes();
    for (char **system = systems; system && *system; system++)
        remote |= STARTS_WITH(path, *system);
    CSLDestroy(systems);
    return remote;
}

bool od_vsi_exists(const char *path)
{
    VSIStatBufL status;
    return VSIStatExL(path, &status, VSI_STAT_EXISTS_FLAG) == 0;
}

bool od_path_is_folder(const char *path)
{
    VSIStatBufL status;
    return VSIStatExL(path, &status, VSI_STAT_EXISTS_FLAG | VSI_STAT_NATURE_FLAG) == 0 &&
           VSI_ISDIR(status.st_mode);
}

const char *od_path_join(od_arena *arena, const char *folder, const char *name)
{
    bool joined = !*folder || !*name || folder[strlen(folder) - 1] == '/';
    return od_arena_printf(arena, "%s%s%s", folder, joined ? "" : "/", name);
}

const char *od_path_leaf(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *od_path_folder(od_arena *arena, const char *path)
{
    return od_arena_printf(arena, "%.*s", (int)(od_path_leaf(path) - path), path);
}

const char *od_path_behind_link(const char *path, od_arena *arena)
{
    char *target = od_link_target(path, (char[2]){0}, 2) ? od_real_path(path) : NULL;
    path = target ? od_arena_text(arena, target) : path;
    free(target);
    return path;
}

const char *od_path_label(od_arena *arena, const char *path)
{
    char *label = (char *)od_arena_text(arena, path);
    if (*label)
        od_redact(label);
    return label;
}

static char fold(char letter, bool upper_case)
{
    char from = upper_case ? 'a' : 'A', to = upper_case ? 'A' : 'a';
    return (char)(letter >= from && letter < from + 26 ? letter - from + to : letter);
}

size_t od_path_ending(const char *path, const char *endings)
{
    size_t length = strlen(path);
    while (*endings) {
        size_t size = strcspn(endings, " "), same = 0;
        while (size <= length && same < size && fold(path[length - size + same], false) == endings[same])
            same++;
        if (same == size)
            return size;
        endings += size + (endings[size] == ' ');
    }
    return 0;
}

const char *od_path_beside(od_arena *arena, const char *path, const char *extension, bool upper_case)
{
    const char *dot = strrchr(od_path_leaf(path), '.');
    size_t stem = dot ? (size_t)(dot - path) : strlen(path), size = strcspn(extension, " ");
    char *beside = od_arena_alloc(arena, stem + size + 1, 1);
    if (!beside)
        return "";
    for (size_t i = 0; i < stem; i++)
        beside[i] = path[i];
    for (size_t i = 0; i < size; i++)
        beside[stem + i] = fold(extension[i], upper_case);
    return beside;
}

bool od_path_is_named(const char *path, const char *name, od_arena *arena)
{
    const char *leaf = od_path_leaf(path);
    size_t wrapper = od_path_ending(leaf, wrappers);
    const char *inner = od_arena_printf(arena, "%.*s", (int)(strlen(leaf) - wrapper), leaf);
    if (od_name_equal(inner, name))
        return true;
    return (!wrapper || od_path_ending(inner, datasets)) &&
           od_name_equal(od_path_beside(arena, inner, "", false), name);
}

const char *od_path_only_layer(const char *path, od_arena *arena)
{
    static const char formats[] =
        ".shp .dbf .fgb .geojson .json .geojsonl .geojsons .jsonl .ndjson .csv .tsv .psv .txt "
        ".parquet .geoparquet .arrow .arrows .feather .tab .mif";
    const char *leaf = od_path_leaf(path);
    leaf = od_arena_printf(arena, "%.*s", (int)(strlen(leaf) - od_path_ending(leaf, ".gz")), leaf);
    return od_path_ending(leaf, formats) ? od_path_beside(arena, leaf, "", false) : NULL;
}

const char *od_path_sidecar(od_arena *arena, const char *path, const char *extension)
{
    const char *sidecar = od_path_beside(arena, path, extension, false);
    if (od_vsi_exists(sidecar))
        return sidecar;
    sidecar = od_path_beside(arena, path, extension, true);
    return od_vsi_exists(sidecar) ? sidecar : NULL;
}

static bool is_litter(const char *leaf, od_arena *arena)
{
    static const char *const names[] = {"__MACOSX", "Thumbs.db", "desktop.ini", NULL};
    static const char *const notes[] = {"readme", "read_me", "license", "licence", "copying", NULL};
    return *leaf == '.' || STARTS_WITH(leaf, "~$") || CSLFindString((CSLConstList)names, leaf) >= 0 ||
           (!od_path_ending(leaf, datasets) &&
            CSLFindString((CSLConstList)notes, od_path_beside(arena, leaf, "", false)) >= 0);
}

od_role od_path_role(const char *path, od_arena *arena)
{
    const char *leaf = od_path_leaf(path);
    if (is_litter(leaf, arena) || od_path_ending(leaf, others))
        return OD_ROLE_NONE;
    if (od_path_ending(leaf, ".dbf .dat .map .id") && od_path_sidecar(arena, path, ".tab"))
        return OD_ROLE_NONE;
    /* With an index and no shapes, the Shapefile is damaged, and its table must not pass for the delivery. */
    if (od_path_ending(leaf, ".dbf"))
        return od_path_sidecar(arena, path, ".shp") || od_path_sidecar(arena, path, ".shx") ? OD_ROLE_NONE
                                                                                            : OD_ROLE_DATASET;
    return od_path_ending(leaf, datasets) || od_path_ending(leaf, wrappers) ? OD_ROLE_DATASET : OD_ROLE_MAYBE;
}

#include "policy/path.h"

#include <cpl_vsi.h>

#include "policy/policy.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define WORD LETTERS "0123456789_+"

/* The length of the first of the blank-separated prefixes that `name` starts with, in any case; or 0. */
static size_t prefix_size(const char *name, const char *prefixes)
{
    while (*prefixes) {
        size_t size = strcspn(prefixes, " ");
        if (EQUALN(name, prefixes, size))
            return size;
        prefixes += size + (prefixes[size] == ' ');
    }
    return 0;
}

/* How much of the name is virtual file systems, which wrap the path that follows. */
static size_t wrappers_size(const char *name)
{
    const char *at = name;
    for (;;) {
        /* After another, a file system may go without its first slash. */
        const char *start = at > name && at[-1] == '/' && !strncmp(at, "vsi", 3) ? at - 1 : at;
        size_t size =
            prefix_size(start, "/vsizip/ /vsitar/ /vsi7z/ /vsirar/ /vsigzip/ /vsisparse/ /vsipmtiles/");
        if (prefix_size(start, "/vsisubfile/") && strchr(start, ','))
            size = strcspn(start, ",") + 1;
        if (!size && start < at &&
            prefix_size(at, "vsicurl vsis3 vsigs vsiaz vsiadls vsioss vsiswift vsimem/"))
            return (size_t)(start - name);
        if (!size)
            return (size_t)(at - name);
        at = start + size;
        at += *at == '{' && strncmp(at, "{date}", 6) != 0;
    }
}

const char *od_resolve_file(od_arena *arena, const char *folder, const char *name)
{
    size_t wrappers = wrappers_size(name), folder_size = strlen(folder);
    const char *path = name + wrappers;
    if (*path == '/')
        return od_arena_text(arena, name);
    while (path[0] == '.' && path[1] == '/')
        path += 1 + strspn(path + 1, "/");
    return od_arena_printf(arena, "%.*s%s%s%s", (int)wrappers, name, folder,
                           folder_size && folder[folder_size - 1] != '/' ? "/" : "", path);
}

/* A URL, or the dataset itself as XML or JSON. {date}.csv is neither. */
static bool is_url_or_inline(const char *name)
{
    static const char blanks[] = " \t\r\n";
    const char *start = name + strspn(name, blanks);
    size_t scheme = strspn(name, WORD);
    return (scheme > 1 && !strncmp(name + scheme, "://", 3)) || *start == '<' ||
           (*start == '{' && start[1 + strspn(start + 1, blanks)] == '"');
}

/* Whether the name is DRIVER:something that is no file. A list of drivers keeps the answer the same whichever
 * are installed; for one that it lacks, the look of the rest decides, unless there is such a file. */
static bool is_connection(const char *name, const char *as_file)
{
    size_t driver = strspn(name, WORD);
    VSIStatBufL status;
    if (prefix_size(name,
                    "PG: MySQL: MSSQL: OCI: ODBC: HANA: IDB: MongoDBv3: ES: Elasticsearch: CouchDB: WFS: "
                    "WFS3: OAPIF: OAPIF_COLLECTION: OGCAPI: CSW: CARTO: CARTODB: AmigoCloud: NGW: EEDA: "
                    "PLScenes: gltp: MEM:"))
        return true;
    return driver > 1 && name[driver] == ':' && (strchr(name, '=') || strstr(name, "://")) &&
           VSIStatExL(as_file, &status, VSI_STAT_EXISTS_FLAG) != 0;
}

static const char *resolve_behind_prefix(od_arena *arena, const char *folder, const char *name, size_t prefix)
{
    bool quoted = name[prefix] == '"';
    const char *rest = name + prefix + quoted;
    if (!*rest || is_url_or_inline(rest))
        return od_arena_text(arena, name);
    if (quoted || *rest == '/' || !strchr(folder, ':') || !prefix_size(name, "GPKG: NETCDF:"))
        return od_arena_printf(arena, "%.*s%s", (int)(rest - name), name,
                               od_resolve_file(arena, folder, rest));
    /* These drivers split their names at colons, and the folder has one. */
    size_t size = strcspn(rest, ":");
    const char *file =
        od_resolve_file(arena, folder, od_arena_copy(arena, (od_span){(const uint8_t *)rest, size}));
    return od_arena_printf(arena, "%.*s\"%s\"%s", (int)prefix, name, file, rest + size);
}

const char *od_resolve_path(od_arena *arena, const char *folder, const char *name)
{
    if (is_url_or_inline(name))
        return od_arena_text(arena, name);
    size_t prefix =
        prefix_size(name, "GPKG: CSV: SQLite: GeoJSON: GeoJSONSeq: ESRIJSON: TopoJSON: JSONFG: GMLAS: "
                          "NAS: GTFS: MVT: PARQUET: NETCDF: XLSX: ODS: PGeo: DELTA:");
    if (prefix)
        return resolve_behind_prefix(arena, folder, name, prefix);
    const char *file = od_resolve_file(arena, folder, name);
    return is_connection(name, file) ? od_arena_text(arena, name) : file;
}

#include "source/locate/download.h"

#include <cpl_vsi_error.h>

#include "base/ascii.h"
#include "os/file.h"
#include "source/locate/archive.h"
#include "source/locate/dataset_name.h"
#include "source/locate/delivery.h"
#include "source/locate/file_bytes.h"
#include "source/locate/http.h"

enum { CHUNK_SIZE = 8 << 20, MOST_ROUNDS = 3, LONGEST_NAME = 200 };

typedef struct transfer {
    const char *remote, *local;
    bool optional, absent;
    const char *version; /* what the server said of the copy: an ETag or a date; else "" */
    const char *offered_name, *media_type;
} transfer;

bool od_path_is_on_server(const char *path)
{
    static const char *const starts[] = {"http://", "https://",  "ftp://",      "/vsicurl",
                                         "/vsis3",  "/vsigs",    "/vsiaz",      "/vsiadls",
                                         "/vsioss", "/vsiswift", "/vsiwebhdfs", "/vsihdfs"};
    for (size_t i = 0; i < OD_COUNT(starts); i++)
        if (STARTS_WITH_CI(path, starts[i]))
            return *path != '/' || strchr("/_?", path[strlen(starts[i])]);
    return false;
}

bool od_name_is_on_server(const char *name, od_arena *arena)
{
    const char *path = od_dataset_name_split(name, arena).path;
    return path && od_path_is_on_server(od_archive_holder(path, arena));
}

/* The URL that gives the whole file in one request, or NULL if only GDAL's file system can ask for it. */
static const char *url_of(const char *remote)
{
    if (STARTS_WITH(remote, "/vsicurl/") || STARTS_WITH(remote, "/vsicurl_streaming/"))
        remote = strchr(remote + 1, '/') + 1;
    return *remote != '/' && od_path_is_on_server(remote) ? remote : NULL;
}

/* A URL's path ends at its query. */
static size_t path_length(const char *remote)
{
    return url_of(remote) ? strcspn(remote, "?#") : strlen(remote);
}

static const char *header(CSLConstList headers, const char *name, od_arena *arena)
{
    return od_arena_copy(arena, od_trim(od_span_of(CSLFetchNameValueDef(headers, name, ""))));
}

static const char *version_in(CSLConstList headers, od_arena *arena)
{
    const char *tag = header(headers, "ETag", arena), *date = header(headers, "Last-Modified", arena);
    /* A file can change again within the second in which it was written. */
    if (!*tag && (!*date || strcmp(date, header(headers, "Date", arena)) == 0))
        return "";
    return od_arena_printf(arena, "%s %s %s", tag, date, header(headers, "Content-Length", arena));
}

/* Without a file, it asks only for the headers. */
static CPLHTTPResult *request(const char *remote, VSILFILE *file)
{
    /* A program may have set these for the /vsicurl/ path alone. */
    static const char *const settings[][2] = {
        {"HEADERS", "GDAL_HTTP_HEADERS"},    {"HEADER_FILE", "GDAL_HTTP_HEADER_FILE"},
        {"USERPWD", "GDAL_HTTP_USERPWD"},    {"HTTPAUTH", "GDAL_HTTP_AUTH"},
        {"HTTP_BEARER", "GDAL_HTTP_BEARER"}, {"COOKIE", "GDAL_HTTP_COOKIE"}};
    char **options = CSLSetNameValue(NULL, "NO_BODY", file ? NULL : "YES");
    for (size_t i = 0; i < OD_COUNT(settings); i++) {
        const char *value = VSIGetPathSpecificOption(remote, settings[i][1], NULL);
        if (value != CPLGetConfigOption(settings[i][1], NULL))
            options = CSLSetNameValue(options, settings[i][0], value);
    }
    od_buffer url = {0};
    for (const char *at = url_of(remote); *at; at++)
        od_put(&url, *at == ' ' ? "%20" : at, *at == ' ' ? 3 : 1);
    CPLHTTPResult *result = od_http_get(od_buffer_text(&url), options, file);
    od_buffer_free(&url);
    CSLDestroy(options);
    return result;
}

/* GDAL would answer from what it remembers of the file, or of its folder. */
static void forget(const char *remote, od_arena *arena)
{
    const char *folder = od_path_folder(arena, remote);
    VSICurlPartialClearCache(remote);
    VSICurlPartialClearCache(od_arena_printf(arena, "%.*s", (int)strlen(folder) - 1, folder));
}

static const char *version_now(const char *remote, od_arena *arena)
{
    const char *version;
    if (url_of(remote)) {
        CPLHTTPResult *result = request(remote, NULL);
        version = result->pszErrBuf ? "" : version_in(result->papszHeaders, arena);
        CPLHTTPDestroyResult(result);
    } else {
        forget(remote, arena);
        char **headers = VSIGetFileMetadata(remote, "HEADERS", NULL);
        version = version_in(headers, arena);
        CSLDestroy(headers);
    }
    return version;
}

/* These two return the reason of a failure, or NULL. */
static const char *copy_from_url(transfer *item, VSILFILE *copy, od_arena *arena)
{
    enum { NOT_ON_FTP_SERVER = 78 };
    CPLHTTPResult *result = request(item->remote, copy);
    const char *reason = od_arena_text(arena, result->pszErrBuf);
    item->version = version_in(result->papszHeaders, arena);
    item->offered_name = header(result->papszHeaders, "Content-Disposition", arena);
    item->media_type = header(result->papszHeaders, "Content-Type", arena);
    /* Some servers answer any name with a web page. */
    item->absent = reason
                       ? od_http_is_refusal(od_http_status_in(reason)) || result->nStatus == NOT_ON_FTP_SERVER
                       : item->optional && STARTS_WITH_CI(item->media_type, "text/html");
    CPLHTTPDestroyResult(result);
    return reason;
}

static const char *copy_from_bucket(transfer *item, VSILFILE *copy, od_arena *arena)
{
    VSIStatBufL info;
    item->version = version_now(item->remote, arena);
    forget(item->remote, arena);
    VSIErrorReset();
    VSILFILE *file = VSIFOpenExL(item->remote, "rb", TRUE);
    if (!file) {
        const char *reason = od_arena_text(arena, VSIGetLastErrorMsg());
        item->absent = VSIGetLastErrorNo() != VSIE_HttpError || od_http_is_refusal(od_http_status_in(reason));
        return *reason ? reason : "there is no such file";
    }
    uint64_t size = VSIStatL(item->remote, &info) == 0 ? (uint64_t)info.st_size : UINT64_MAX, done = 0;
    void *chunk = malloc(CHUNK_SIZE);
    bool writing = chunk && VSIFSeekL(copy, 0, SEEK_SET) == 0 && VSIFTruncateL(copy, 0) == 0;
    for (size_t got; writing && (got = VSIFReadL(chunk, 1, CHUNK_SIZE, file)) > 0; done += got)
        writing = VSIFWriteL(chunk, 1, got, copy) == got;
    free(chunk);
    (void)VSIFCloseL(file);
    return !writing ? "the copy cannot be written" : done != size ? "the transfer broke off" : NULL;
}

static od_status fetch(transfer *item, od_arena *arena, od_error *error)
{
    const char *reason = NULL;
    VSILFILE *copy = VSIFOpenL(item->local, "wb");
    int tries = 0;
    item->absent = false;
    if (copy && url_of(item->remote))
        reason = copy_from_url(item, copy, arena);
    else if (copy)
        while ((reason = copy_from_bucket(item, copy, arena)) && !item->absent && od_http_may_retry(&tries))
            continue;
    if (!copy || VSIFCloseL(copy) != 0 || (reason && od_find_any_case(reason, "writ")))
        return od_fail(error, "%s cannot be fetched: %s has no room for a copy; set CPL_TMPDIR", item->remote,
                       od_temporary_folder());
    if (item->absent && item->optional)
        VSIUnlink(item->local);
    else if (reason)
        return od_fail(error, "%s cannot be fetched: %s; %s", item->remote, reason,
                       item->absent ? "check the name, and what it needs to log in" : "try again later");
    return OGRDELTA_OK;
}

/* All zeros if there is no copy. */
static od_file digest_of(const char *path)
{
    od_file file = {0};
    if (od_file_describe(path, &file))
        od_files_digest(&(od_files){&file, 1, true}, (char[65]){0}, NULL);
    return file;
}

/* Fetches again what may have changed since it was fetched, until a whole round finds no change. */
static od_status confirm(transfer *items, size_t count, od_arena *arena, od_error *error)
{
    size_t present = 0;
    for (size_t i = 0; i < count; i++)
        present += !items[i].absent;
    /* One request gives one version, unless the file is written in place. It may also be made anew for each
     * request, and so never be the same twice. */
    bool one_request = present == 1 && url_of(items->remote);
    if (one_request && !*items->version)
        return OGRDELTA_OK;
    for (int round = 0; round < MOST_ROUNDS; round++) {
        bool changed = false;
        for (transfer *item = items; item < items + count; item++) {
            if (item->absent && round == 0)
                continue;
            const char *now = !item->absent && *item->version ? version_now(item->remote, arena) : "";
            if (*now ? strcmp(now, item->version) == 0 : one_request)
                continue;
            od_file before = digest_of(item->local);
            OD_TRY(fetch(item, arena, error));
            changed |= strcmp(before.sha256, digest_of(item->local).sha256) != 0;
        }
        if (!changed || one_request)
            return OGRDELTA_OK;
    }
    return od_fail(error, "%s keeps changing while it is fetched; try again when it is complete",
                   items->remote);
}

static void add_folder(const char *remote, const char *local, od_arena *arena, od_buffer *items)
{
    char **names = VSIReadDirRecursive(remote);
    for (char **name = names; name && *name; name++) {
        transfer item = {.remote = od_path_join(arena, remote, *name),
                         .local = od_path_join(arena, local, *name)};
        if (!*od_path_leaf(*name) || **name == '.' || strstr(*name, "/."))
            continue;
        VSIMkdirRecursive(od_path_folder(arena, item.local), 0700);
        od_put(items, &item, sizeof item);
    }
    CSLDestroy(names);
}

static od_status fetch_sidecars(transfer main, od_arena *arena, od_buffer *items, od_error *error)
{
    const char *query = main.remote + path_length(main.remote);
    const char *path = od_arena_printf(arena, "%.*s", (int)(query - main.remote), main.remote);
    /* With a query it is more likely a program than a file, and what it makes of other names is unknown. */
    if (*query && !od_path_ending(path, ".shp .dbf .tab .mif .mid"))
        return OGRDELTA_OK;
    for (const char *at = od_sidecar_extensions(path); (at = strchr(at, '.')) != NULL; at++) {
        transfer item = {.absent = !EQUAL(od_path_beside(arena, path, at, false), path), .optional = true};
        for (int upper_case = 0; item.absent && upper_case < 2; upper_case++) {
            item.remote = od_arena_printf(arena, "%s%s", od_path_beside(arena, path, at, upper_case), query);
            item.local = od_path_beside(arena, main.local, at, upper_case);
            OD_TRY(fetch(&item, arena, error));
            /* Others answer any name with the same file. */
            if (!item.absent && od_file_size(item.local) == od_file_size(main.local) &&
                strcmp(digest_of(item.local).sha256, digest_of(main.local).sha256) == 0)
                item.absent = VSIUnlink(item.local) == 0;
            else
                od_put(items, &item, sizeof item);
        }
    }
    return OGRDELTA_OK;
}

static const char *file_name(const char *text, size_t size, od_arena *arena)
{
    const char *leaf = od_path_leaf(od_arena_printf(arena, "%.*s", (int)size, text));
    if (STARTS_WITH(text, "/vsicurl?") &&
        strstr(text, "url=")) { /* the URL is one of its escaped parameters */
        text = strstr(text, "url=");
        char *url =
            CPLUnescapeString(od_arena_printf(arena, "%.*s", (int)strcspn(text, "&"), text), NULL, CPLES_URL);
        leaf = od_path_leaf(od_arena_printf(arena, "%.*s", (int)strcspn(url, "?"), url));
        CPLFree(url);
    }
    leaf += strlen(leaf) > LONGEST_NAME ? strlen(leaf) - LONGEST_NAME : 0;
    return leaf[strspn(leaf, ".")] ? leaf : "download";
}

/* Formats are told by the extension, and a URL may have none. */
static const char *better_name(const transfer *item, od_arena *arena)
{
    const char *name = od_path_leaf(item->local),
               *offered = od_find_any_case(item->offered_name, "filename=");
    char first = 0;
    od_file_read(item->local, 0, &first, 1);
    /* The name that GDAL gives such a layer, which a policy or a VRT may use. */
    if (first == '{' && *item->remote != '/' && strchr(item->remote, '?') &&
        !od_path_ending(name, ".geojsonl .geojsons .jsonl .ndjson"))
        return "OGRGeoJSON.json";
    if (od_path_role(item->local, arena) == OD_ROLE_DATASET)
        return name;
    if (offered) {
        offered += strlen("filename=");
        bool quoted = *offered == '"';
        return file_name(offered + quoted, strcspn(offered + quoted, quoted ? "\"" : ";"), arena);
    }
    bool is_zip = strstr(item->media_type, "/zip") || strstr(item->media_type, "/x-zip");
    return od_arena_printf(arena, "%s%s", name,
                           is_zip                             ? ".zip"
                           : strstr(item->media_type, "/csv") ? ".csv"
                                                              : "");
}

static od_status download(const char *remote, const char *folder, od_arena *arena, od_buffer *items,
                          const char **local, od_error *error)
{
    size_t size = path_length(remote);
    const char *name = file_name(remote, size - (remote[size - 1] == '/'), arena);
    transfer main = {
        .remote = remote, .local = od_path_join(arena, folder, name), .offered_name = "", .media_type = ""};
    bool is_geodatabase = od_path_ending(name, ".gdb");
    bool may_be_folder =
        !url_of(remote) || (*remote == '/' && !remote[size] &&
                            (is_geodatabase || od_path_role(main.local, arena) != OD_ROLE_DATASET));
    *local = main.local;
    if (may_be_folder && (is_geodatabase || od_path_is_folder(remote))) {
        add_folder(remote, main.local, arena, items);
        *local = items->size ? main.local : remote;
        for (size_t i = 0; i < OD_ITEM_COUNT(items, transfer); i++)
            OD_TRY(fetch(&OD_ITEMS(items, transfer)[i], arena, error));
    } else {
        OD_TRY(fetch(&main, arena, error));
        od_put(items, &main, sizeof main);
        OD_TRY(fetch_sidecars(main, arena, items, error));
    }
    OD_TRY(od_buffer_check(items, error));
    if (items->size)
        OD_TRY(confirm(OD_ITEMS(items, transfer), OD_ITEM_COUNT(items, transfer), arena, error));
    const char *better = od_path_join(arena, folder, better_name(&main, arena));
    if (*local == main.local && strcmp(better, main.local) != 0 && VSIRename(main.local, better) == 0)
        *local = better;
    return od_arena_check(arena, error);
}

od_status od_download(const char *remote, const char *folder, od_arena *arena, const char **local,
                      od_error *error)
{
    od_buffer items = {0};
    char **before = CPLGetThreadLocalConfigOptions();
    /* A server may call a .gz file's own packing that of the transfer, which would then be undone. */
    if (od_path_ending(file_name(remote, path_length(remote), arena), ".gz .tgz"))
        CPLSetThreadLocalConfigOption("CPL_CURL_GZIP", "NO");
    CPLSetThreadLocalConfigOption("GDAL_DISABLE_READDIR_ON_OPEN", "YES");
    CPLPushErrorHandler(CPLQuietErrorHandler);
    od_status status = download(remote, folder, arena, &items, local, error);
    CPLPopErrorHandler();
    CPLSetThreadLocalConfigOptions((const char *const *)before);
    CSLDestroy(before);
    od_buffer_free(&items);
    return status;
}

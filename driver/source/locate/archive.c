#include "source/locate/archive.h"

#include <cpl_string.h>
#include <cpl_vsi.h>
#include <inttypes.h>
#include <stdatomic.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/ascii.h"
#include "source/locate/dataset_name.h"
#include "source/locate/delivery.h"
#include "source/locate/file_bytes.h"

enum { TAR_BLOCK = 512 };

static const char *const systems[] = {"", "/vsizip/", "/vsitar/", "/vsigzip/"};

/* A view of a whole file: a negative size means "to the end", whatever its digits are. Ours carry the
 * file's version. Through a view GDAL also cannot leave a .properties file beside a .gz. */
static const char view[] = "/vsisubfile/0_-";

od_archive od_archive_kind(const char *path)
{
    if (od_path_ending(path, ".zip"))
        return OD_ZIP;
    if (od_path_ending(path, ".tar .tar.gz .tgz"))
        return OD_TAR;
    return od_path_ending(path, ".gz") ? OD_GZIP : OD_NO_ARCHIVE;
}

static const char *without_view(const char *path)
{
    const char *comma = STARTS_WITH(path, view) ? strchr(path, ',') : NULL;
    return comma ? comma + 1 : path;
}

static size_t braced_length(const char *text)
{
    size_t length = 0;
    for (int depth = 0; text[length]; length++) {
        depth += (text[length] == '{') - (text[length] == '}');
        if (depth == 0)
            break;
    }
    return length;
}

/* As GDAL has it, the archive ends at the first file with the extension of one. */
static size_t bare_length(const char *text, od_arena *arena)
{
    for (const char *slash = text; (slash = strchr(slash + 1, '/')) != NULL;) {
        const char *head = od_arena_printf(arena, "%.*s", (int)(slash - text), text);
        if (od_path_ending(head, ".zip .kmz .shz .ods .xlsx .xlsm .tar .tar.gz .tgz") &&
            (od_path_is_remote(without_view(head)) || !od_path_is_folder(without_view(head))))
            return (size_t)(slash - text);
    }
    return strlen(text);
}

od_archive_name od_archive_name_split(const char *name, od_arena *arena)
{
    od_archive kind = OD_GZIP;
    while (kind != OD_NO_ARCHIVE && !STARTS_WITH(name, systems[kind]))
        kind--;
    const char *text = name + strlen(systems[kind]);
    if (kind == OD_NO_ARCHIVE || !*text)
        return (od_archive_name){OD_NO_ARCHIVE, name, 0, ""};
    if (STARTS_WITH(text, "vsi") && od_path_is_remote(text - 1)) /* GDAL lets two systems share a slash */
        text--;
    bool braced = kind != OD_GZIP && *text == '{' && !STARTS_WITH(text, "{date}");
    size_t end = braced ? braced_length(text) : kind == OD_GZIP ? strlen(text) : bare_length(text, arena);
    const char *outer = without_view(text + braced), *inner = text + end + (braced && text[end]);
    return (od_archive_name){kind, od_arena_printf(arena, "%.*s", (int)(text + end - outer), outer),
                             (size_t)(outer - name), inner + strspn(inner, "/")};
}

const char *od_archive_holder(const char *name, od_arena *arena)
{
    od_archive_name split = od_archive_name_split(name, arena);
    return split.kind == OD_NO_ARCHIVE ? name : od_archive_holder(split.outer, arena);
}

const char *od_archive_member(od_archive kind, const char *path, const char *inner, od_arena *arena)
{
    if (kind == OD_GZIP)
        return od_arena_printf(arena, "%s%s", systems[kind], path);
    return od_path_join(arena, od_arena_printf(arena, "%s{%s}", systems[kind], path), inner);
}

const char *od_archive_with_holder(const char *name, const char *holder, od_arena *arena)
{
    od_archive_name split = od_archive_name_split(name, arena);
    if (split.kind == OD_NO_ARCHIVE)
        return holder;
    return od_archive_member(split.kind, od_archive_with_holder(split.outer, holder, arena), split.inner,
                             arena);
}

/* Clocks are coarse, but a zip and a gzip file end in checksums of their content. */
static uint64_t version_of(const char *path)
{
    uint8_t tail[4096] = {0};
    od_file file = {0};
    od_file_describe(path, &file);
    return XXH64(tail, od_file_read_tail(path, tail, sizeof tail), file.stamp);
}

const char *od_archive_root(od_archive kind, const char *path, od_arena *arena)
{
    bool nested = od_archive_name_split(path, arena).kind != OD_NO_ARCHIVE;
    bool braced = kind != OD_GZIP && (nested || od_archive_kind(path) != kind);
    const char *version = nested ? "" : od_arena_printf(arena, "%s%" PRIu64 ",", view, version_of(path));
    return od_arena_printf(arena, "%s%s%s%s%s", systems[kind], braced ? "{" : "", version, path,
                           braced ? "}" : "");
}

static void CPL_STDCALL note_failure(CPLErr level, CPLErrorNum number, const char *message)
{
    (void)number;
    (void)message;
    *(bool *)CPLGetErrorHandlerUserData() |= level >= CE_Failure;
}

/* Only reading a gzip stream to its end shows that it has one. */
static bool unpacks(const char *stream)
{
    uint8_t chunk[1 << 16];
    bool failed = false;
    CPLPushErrorHandlerEx(note_failure, &failed);
    VSILFILE *file = VSIFOpenL(stream, "rb");
    while (file && !failed && VSIFReadL(chunk, 1, sizeof chunk, file) > 0)
        continue;
    if (file)
        (void)VSIFCloseL(file);
    CPLPopErrorHandler();
    return file && !failed;
}

/* GDAL lists a cut tar file without complaint. A whole one ends in a block of zeros. */
static bool tar_has_end(const char *path)
{
    static const uint8_t zeros[TAR_BLOCK];
    uint8_t tail[TAR_BLOCK] = {0};
    return od_file_read_tail(path, tail, sizeof tail) == sizeof tail && od_file_size(path) % TAR_BLOCK == 0 &&
           memcmp(tail, zeros, sizeof tail) == 0;
}

static bool is_sound(od_archive kind, const char *path, const char *root, od_arena *arena)
{
    if (kind == OD_GZIP)
        return unpacks(root);
    if (kind == OD_TAR) {
        bool packed = od_path_ending(path, ".gz .tgz");
        const char *stream = packed ? od_archive_root(OD_GZIP, path, arena) : path;
        if ((packed && !unpacks(stream)) || !tar_has_end(stream))
            return false;
    }
    char **names = VSIReadDir(root);
    bool listed = names != NULL;
    CSLDestroy(names);
    return listed;
}

od_status od_archive_check(od_archive kind, const char *path, const char *label, od_arena *arena,
                           od_error *error)
{
    /* Hashes of roots that passed, as a viewer opens one delivery many times. */
    static _Atomic uint64_t passed[256];
    if (!od_vsi_exists(path))
        return od_fail(error, "%s: the archive cannot be reached; check source.path", label);
    const char *root = od_archive_root(kind, path, arena);
    uint64_t hash = XXH64(root, strlen(root), 0);
    _Atomic uint64_t *slot = &passed[hash % OD_COUNT(passed)];
    if (atomic_load(slot) != hash && !is_sound(kind, path, root, arena))
        return od_fail(error, "%s: the archive is cut short, damaged, empty or unreadable; fetch it again%s",
                       label,
                       od_path_is_url(path) ? ". A glob within it needs a server that sends ranges" : "");
    atomic_store(slot, hash);
    return OGRDELTA_OK;
}

/* The dataset that an entry of the listing stands for, or NULL. */
static const char *dataset_of(const char *root, const char *entry, od_role *role, od_arena *arena)
{
    const char *leaf = od_path_leaf(entry);
    if (!*leaf || *entry == '.' || strstr(entry, "/.") || strstr(entry, "__MACOSX/"))
        return NULL;
    *role = OD_ROLE_DATASET;
    if (EQUAL(leaf, "a00000001.gdbtable"))
        return od_arena_printf(arena, "%.*s", (int)(leaf - entry) - (leaf > entry), entry);
    if (od_find_any_case(entry, ".gdb/"))
        return NULL;
    *role = od_path_role(od_path_join(arena, root, entry), arena);
    return *role == OD_ROLE_NONE ? NULL : entry;
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static od_strings list_datasets(const char *root, bool deep, od_arena *arena)
{
    od_strings sure = {0}, unsure = {0};
    char **entries = deep ? VSIReadDirRecursive(root) : VSIReadDir(root);
    for (char **entry = entries; entry && *entry; entry++) {
        od_role role;
        const char *dataset = dataset_of(root, *entry, &role, arena);
        if (dataset)
            od_strings_add(role == OD_ROLE_DATASET ? &sure : &unsure, arena, dataset);
    }
    CSLDestroy(entries);
    od_strings found = sure.count ? sure : unsure;
    if (found.count)
        qsort(found.items, found.count, sizeof *found.items, compare_texts);
    return found;
}

od_strings od_folder_datasets(const char *path, bool deep, od_arena *arena)
{
    bool is_dataset = od_path_is_remote(od_archive_holder(path, arena)) ||
                      !od_dataset_name_split(path, arena).path || !od_path_is_folder(path) ||
                      od_path_ending(path, ".gdb .gdb/") ||
                      od_vsi_exists(od_path_join(arena, path, "a00000001.gdbtable"));
    return is_dataset ? (od_strings){0} : list_datasets(path, deep, arena);
}

static od_strings those_named(const od_strings *datasets, const char *name, od_arena *arena)
{
    od_strings named = {0};
    for (size_t i = 0; name && i < datasets->count; i++)
        if (od_path_is_named(datasets->items[i], name, arena))
            od_strings_add(&named, arena, datasets->items[i]);
    return named;
}

od_status od_archive_dataset(const od_policy *policy, const char *root, const char *label, od_arena *arena,
                             const char **name, od_error *error)
{
    od_strings all = list_datasets(root, true, arena), chosen = all;
    if (all.count > 1 && policy->source.is_shared) {
        *name = root;
        return OGRDELTA_OK;
    }
    if (all.count > 1)
        chosen = those_named(&all, policy->source.layer, arena);
    if (!chosen.count)
        chosen = those_named(&all, policy->layer, arena);
    OD_TRY(od_arena_check(arena, error));
    if (chosen.count == 1) {
        *name = od_path_join(arena, root, chosen.items[0]);
        return OGRDELTA_OK;
    }
    if (!all.count)
        return od_fail(error, "%s: the archive holds no dataset; ask for the delivery again", label);
    od_buffer list = {0};
    od_strings_join(&all, ", ", &list);
    od_status status =
        od_fail(error,
                "%s: the archive holds several datasets; name one in source.layer, or set "
                "source.path to %s%s/NAME, where NAME may be a glob. It holds %s",
                label, systems[od_archive_name_split(root, arena).kind], label, od_buffer_text(&list));
    od_buffer_free(&list);
    return status;
}

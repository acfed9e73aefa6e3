#include "source/local.h"

#include <cpl_minixml.h>
#include <cpl_string.h>
#include <stdlib.h>

#include "base/min_max.h"
#include "os/file.h"
#include "os/open_files.h"
#include "source/check/file.h"
#include "source/check/service.h"
#include "source/locate/archive.h"
#include "source/locate/dataset_name.h"
#include "source/locate/download.h"
#include "source/locate/file_bytes.h"
#include "source/locate/sqlite_file.h"

enum { DEEPEST_VRT = 16, LARGE_ZIP = 1 << 18 };

typedef struct copy {
    const char *original, *folder, *path;
    const char *failure; /* why it could not be made, or NULL */
} copy;

typedef struct known_name {
    const char *name, *local;
} known_name;

typedef struct work {
    const od_local_request *request;
    od_copies *copies;
    od_arena *arena, *lasting; /* the second is that of the copies */
    od_buffer answers;         /* od_saved_answer */
    size_t files;
    od_strings open_vrts;
    od_zip_listing zip;
    od_error *error;
} work;

static copy *copy_of(const od_copies *copies, const char *original)
{
    copy *items = OD_ITEMS(&copies->items, copy);
    for (size_t i = OD_ITEM_COUNT(&copies->items, copy); i-- > 0;)
        if (strcmp(items[i].original, original) == 0)
            return &items[i];
    return NULL;
}

/* Makes a folder for a copy. `made` is valid until the next call. */
static od_status add_copy(work *w, const char *original, copy **made)
{
    char *folder = od_scratch_path("");
    *made = (copy *)od_buffer_reserve(&w->copies->items, sizeof **made);
    bool done = folder && *made && VSIMkdir(folder, 0700) == 0;
    if (done) {
        **made = (copy){od_arena_text(w->lasting, original), od_arena_text(w->lasting, folder),
                        od_path_join(w->lasting, folder, od_path_leaf(original)), NULL};
        w->copies->items.size += sizeof **made;
    }
    free(folder);
    return done ? OGRDELTA_OK
                : od_fail(w->error, "%s has to be copied, and %s has no room; set CPL_TMPDIR", original,
                          od_temporary_folder());
}

static bool is_service(const work *w, const char *url)
{
    return od_url_is_arcgis_query(url) ||
           (*url != '/' && (od_strings_find_name(&w->request->drivers, "OAPIF") >= 0 ||
                            od_strings_find_name(&w->request->drivers, "WFS") >= 0));
}

static od_status make_local(work *w, const char *label, const od_part *part, const char **name);

static od_status localize_sources(work *w, const char *vrt, CPLXMLNode *node, bool *changed)
{
    for (; node; node = node->psNext) {
        if (node->eType != CXT_Element || !EQUAL(node->pszValue, "SrcDataSource")) {
            OD_TRY(localize_sources(w, vrt, node->psChild, changed));
            continue;
        }
        const char *source = od_vrt_source(vrt, node, w->arena), *local = source;
        OD_TRY(make_local(w, od_path_label(w->arena, source), NULL, &local));
        *changed |= local != source;
        CPLSetXMLValue(node, "", local);
        CPLSetXMLValue(node, "#relativeToVRT", "0");
    }
    return OGRDELTA_OK;
}

/* If one of its sources is copied, so is the VRT, with the new name in it. `original` is where it came from.
 */
static od_status localize_vrt(work *w, const char *original, const char **path)
{
    size_t depth = w->open_vrts.count;
    bool circular = depth >= DEEPEST_VRT, changed = od_path_is_on_server(original);
    for (size_t i = 0; i < depth; i++)
        circular |= strcmp(w->open_vrts.items[i], original) == 0;
    CPLXMLNode *tree = circular ? NULL : CPLParseXMLFile(*path);
    if (!tree)
        return OGRDELTA_OK;
    od_status status;
    copy *made;
    od_strings_add(&w->open_vrts, w->arena, original);
    OD_GOTO(localize_sources(w, od_path_behind_link(original, w->arena), tree, &changed));
    if (changed) {
        OD_GOTO(add_copy(w, *path, &made));
        *path = made->path;
        if (!CPLSerializeXMLTreeToFile(tree, *path))
            status = od_fail(w->error, "%s cannot be copied to %s; set CPL_TMPDIR", original,
                             od_temporary_folder());
    }
cleanup:
    w->open_vrts.count = OD_MIN(depth, w->open_vrts.count);
    CPLDestroyXMLNode(tree);
    return status;
}

static od_status note_answer(work *w, const char *path, const char *label)
{
    od_saved_answer saved = {.label = label};
    w->files++;
    if (!od_answer_of_file(path, &saved.answer))
        return OGRDELTA_OK;
    od_buffer_free(&saved.answer.next);
    if (*saved.answer.error)
        return od_fail(w->error, "%s is the answer of a service that failed: %s. Fetch it again", label,
                       saved.answer.error);
    if (saved.answer.is_collection)
        od_put(&w->answers, &saved, sizeof saved);
    return od_buffer_check(&w->answers, w->error);
}

/* Replaces `*path`, which is or lies in the remote file `holder`. */
static od_status fetch(work *w, const char *holder, bool is_part, const char **path)
{
    copy *made = copy_of(w->copies, holder);
    if (!made) {
        OD_TRY(add_copy(w, holder, &made));
        if (od_download(holder, made->folder, w->lasting, &made->path, w->error))
            made->failure = od_arena_text(w->lasting, w->error->message);
    }
    if (made->failure)
        return od_fail(w->error, "%s", made->failure);
    *path = od_archive_with_holder(*path, made->path, w->arena);
    if (!is_part || od_path_is_remote(od_archive_holder(*path, w->arena)))
        return OGRDELTA_OK;
    od_parts unpacked;
    OD_TRY(od_parts_find(w->request->policy, *path, w->arena, &unpacked, w->error));
    *path = unpacked.items->name;
    return OGRDELTA_OK;
}

/* Replaces `*path` if it lies in a zip file. Many layers seek all over it, and each seek there inflates anew.
 */
static od_status unpack(work *w, const char *label, const char **path)
{
    od_archive_name zip = od_archive_name_split(*path, w->arena);
    if (zip.kind != OD_ZIP)
        return OGRDELTA_OK;
    copy *made = copy_of(w->copies, zip.outer);
    if (!made) {
        const char *root = od_archive_root(OD_ZIP, zip.outer, w->arena);
        bool is_geodatabase = od_vsi_exists(od_path_join(w->arena, root, "a00000001.gdbtable"));
        OD_TRY(add_copy(w, zip.outer, &made));
        made->path = od_path_join(w->lasting, made->folder, is_geodatabase ? "unpacked.gdb" : "unpacked");
        od_zip_request all = {zip.outer, label, "", made->path, w->request->threads, NULL};
        od_status status = od_zip_check(&all, &w->zip, w->arena, w->error);
        if (status == OGRDELTA_OK && all.not_copied)
            status = od_fail(
                w->error,
                "%s: its member %s cannot be unpacked. It is encrypted, or %s has no room; set CPL_TMPDIR",
                label, all.not_copied, od_temporary_folder());
        if (status != OGRDELTA_OK)
            made->failure = od_arena_text(w->lasting, w->error->message);
    }
    *path = od_path_join(w->arena, made->path, zip.inner);
    return made->failure ? od_fail(w->error, "%s", made->failure) : OGRDELTA_OK;
}

/* Replaces `*path` if it is a large Shapefile or FileGDB in a zip file. Checking inflates it anyway, and
 * threads can then read it in ranges. Without room it stays where it is. */
static od_status unpack_for_ranges(work *w, const char *label, const char **path)
{
    od_archive_name zip = od_archive_name_split(*path, w->arena);
    copy *made;
    if (zip.kind != OD_ZIP || !od_path_ending(zip.inner, ".shp .gdb") || strstr(zip.inner, "../") ||
        STARTS_WITH(zip.outer, "/vsi") || od_file_size(zip.outer) < LARGE_ZIP || add_copy(w, *path, &made))
        return OGRDELTA_OK;
    made->path = od_path_join(w->lasting, made->folder, zip.inner);
    od_zip_request own = {zip.outer, label, zip.inner, made->folder, w->request->threads, NULL};
    OD_TRY(od_zip_check(&own, &w->zip, w->arena, w->error));
    if (own.not_copied || !od_vsi_exists(made->path))
        (void)VSIRmdirRecursive(made->folder);
    else
        *path = made->path;
    return OGRDELTA_OK;
}

/* Replaces `*path` if it is copied. `part` is NULL for the source of a VRT. */
static od_status copy_and_check(work *w, const char *label, const od_part *part, const char **path)
{
    const char *original = *path, *holder = od_archive_holder(original, w->arena);
    bool on_server = od_path_is_on_server(holder);
    if (on_server)
        OD_TRY(fetch(w, holder, part != NULL, path));
    if (od_path_is_remote(od_archive_holder(*path, w->arena)))
        return OGRDELTA_OK;
    if (w->request->policy->source.is_shared)
        OD_TRY(unpack(w, label, path));
    else if (part && w->request->threads)
        OD_TRY(unpack_for_ranges(w, label, path));
    if (on_server || !w->request->is_piece)
        OD_TRY(od_file_check(*path, label, &w->zip, w->arena, w->error));
    if (!w->request->is_piece && od_is_sqlite_file(*path) &&
        ((part && part->is_live) || od_process_has_open(*path))) {
        copy *made;
        OD_TRY(add_copy(w, *path, &made));
        OD_TRY(od_sqlite_file_copy(*path, made->path, w->error));
        *path = made->path;
    } else if (od_is_vrt(*path)) {
        OD_TRY(localize_vrt(w, holder == original && !od_archive_kind(holder) ? holder : *path, path));
    }
    return OGRDELTA_OK;
}

static unsigned long hash_of_known(const void *known)
{
    return CPLHashSetHashStr(((const known_name *)known)->name);
}

static int is_same_known(const void *a, const void *b)
{
    return strcmp(((const known_name *)a)->name, ((const known_name *)b)->name) == 0;
}

static void remember(work *w, const char *name, const char *local)
{
    od_copies *copies = w->copies;
    known_name *known = copies->is_shared ? od_arena_alloc(w->lasting, 2, sizeof *known) : NULL;
    if (!known)
        return;
    if (!copies->known)
        copies->known = CPLHashSetNew(hash_of_known, is_same_known, NULL);
    local = od_arena_text(w->lasting, local);
    known[0] = (known_name){od_arena_text(w->lasting, name), local};
    known[1] = (known_name){local, local};
    CPLHashSetInsert(copies->known, &known[0]);
    CPLHashSetInsert(copies->known, &known[1]);
}

/* Leaves `*name` alone unless it is copied. */
static od_status make_local(work *w, const char *label, const od_part *part, const char **name)
{
    od_dataset_name split = od_dataset_name_split(*name, w->arena);
    const char *holder = split.path ? od_archive_holder(split.path, w->arena) : NULL;
    if (!holder || is_service(w, holder))
        return OGRDELTA_OK;
    const known_name *known =
        w->copies->known ? CPLHashSetLookup(w->copies->known, &(known_name){.name = split.path}) : NULL;
    const char *path = known ? known->local : split.path;
    if (!known) {
        OD_TRY(copy_and_check(w, label, part, &path));
        remember(w, split.path, path);
        OD_TRY(od_arena_check(w->lasting, w->error));
    }
    if (!od_path_is_remote(od_archive_holder(path, w->arena)) &&
        (!w->request->is_piece || od_path_is_on_server(holder)))
        OD_TRY(note_answer(w, path, label));
    if (strcmp(path, split.path) != 0)
        *name = od_arena_printf(w->arena, "%s%s%s", split.prefix, path, split.suffix);
    return od_arena_check(w->arena, w->error);
}

/* Without `complete`, a page is a batch like any other, unless what it lacks would fall behind a high-water
 * mark. */
static od_status check_answers(work *w)
{
    const od_local_request *request = w->request;
    od_error why;
    if (request->is_piece ||
        !od_saved_answers_check(OD_ITEMS(&w->answers, od_saved_answer),
                                OD_ITEM_COUNT(&w->answers, od_saved_answer), w->files, &why))
        return OGRDELTA_OK;
    if (request->policy->source.complete || request->policy->incremental.column)
        return od_fail(w->error, "%s", why.message);
    if (request->warnings)
        od_strings_add(request->warnings, request->arena, why.message);
    return OGRDELTA_OK;
}

static od_status make_all_local(const od_local_request *request, od_copies *copies, od_part *parts,
                                size_t count, bool are_all, od_error *error)
{
    work w = {.request = request,
              .copies = copies,
              .arena = request->names ? request->names : &copies->arena,
              .lasting = &copies->arena,
              .error = error};
    od_status status = OGRDELTA_OK;
    CPLPushErrorHandler(CPLQuietErrorHandler);
    for (size_t i = 0; i < count && status == OGRDELTA_OK; i++)
        status = make_local(&w, parts[i].label, &parts[i], &parts[i].name);
    CPLPopErrorHandler();
    status = status == OGRDELTA_OK && are_all ? check_answers(&w) : status;
    od_buffer_free(&w.answers);
    od_zip_listing_free(&w.zip);
    return od_copies_explain(copies, status, error);
}

od_status od_parts_make_local(const od_local_request *request, const od_part *parts, size_t count,
                              od_copies *copies, const od_part **local, od_error *error)
{
    od_part *items =
        od_arena_alloc(request->names ? request->names : &copies->arena, count + 1, sizeof *items);
    if (!items)
        return od_no_memory(error);
    for (size_t i = 0; i < count; i++)
        items[i] = parts[i];
    *local = items;
    return make_all_local(request, copies, items, count, true, error);
}

od_status od_part_make_local(const od_local_request *request, od_copies *copies, od_part *part,
                             od_error *error)
{
    return make_all_local(request, copies, part, 1, false, error);
}

static void replace(od_error *error, const char *from, const char *to)
{
    od_buffer text = {0};
    const char *rest = error->message;
    for (const char *at; *from && (at = strstr(rest, from)) != NULL; rest = at + strlen(from))
        od_buffer_printf(&text, "%.*s%s", (int)(at - rest), rest, to);
    if (text.size)
        od_error_set(error, error->status, "%s%s", od_buffer_text(&text), rest);
    od_buffer_free(&text);
}

od_status od_copies_explain(const od_copies *copies, od_status status, od_error *error)
{
    od_arena scratch = {0};
    for (size_t i = OD_ITEM_COUNT(&copies->items, copy); status != OGRDELTA_OK && error && i-- > 0;) {
        const copy *item = &OD_ITEMS(&copies->items, copy)[i];
        const char *label = od_path_label(&scratch, item->original);
        replace(error, item->path, label);
        replace(error, od_path_folder(&scratch, item->path), od_path_folder(&scratch, label));
    }
    od_arena_free(&scratch);
    return status;
}

void od_copies_free(od_copies *copies)
{
    for (size_t i = 0; i < OD_ITEM_COUNT(&copies->items, copy); i++)
        VSIRmdirRecursive(OD_ITEMS(&copies->items, copy)[i].folder);
    od_buffer_free(&copies->items);
    if (copies->known)
        CPLHashSetDestroy(copies->known);
    od_arena_free(&copies->arena);
}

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
#include "source/locate/sqlite_file.h"

enum { DEEPEST_VRT = 16 };

typedef struct copy {
    const char *original, *folder, *path;
} copy;

typedef struct work {
    const od_local_request *request;
    od_copies *copies;
    od_arena *arena;
    od_buffer answers; /* od_saved_answer */
    size_t files;
    od_strings open_vrts;
    od_zip_listing zip;
    od_error *error;
} work;

static const char *copy_of(const od_copies *copies, const char *original)
{
    const copy *items = OD_ITEMS(&copies->items, copy);
    for (size_t i = OD_ITEM_COUNT(&copies->items, copy); i-- > 0;)
        if (strcmp(items[i].original, original) == 0)
            return items[i].path;
    return NULL;
}

/* Makes a folder for a copy. `made` is valid until the next call. */
static od_status add_copy(work *w, const char *original, copy **made)
{
    char *folder = od_scratch_path("");
    *made = (copy *)od_buffer_reserve(&w->copies->items, sizeof **made);
    bool done = folder && *made && VSIMkdir(folder, 0700) == 0;
    if (done) {
        **made = (copy){original, od_arena_text(w->arena, folder),
                        od_path_join(w->arena, folder, od_path_leaf(original))};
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

static od_status make_local(work *w, const char *label, bool is_part, const char **name);

static od_status localize_sources(work *w, const char *vrt, CPLXMLNode *node, bool *changed)
{
    for (; node; node = node->psNext) {
        if (node->eType != CXT_Element || !EQUAL(node->pszValue, "SrcDataSource")) {
            OD_TRY(localize_sources(w, vrt, node->psChild, changed));
            continue;
        }
        const char *source = od_vrt_source(vrt, node, w->arena), *local = source;
        OD_TRY(make_local(w, od_path_label(w->arena, source), false, &local));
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
    copy *made;
    if (!copy_of(w->copies, holder)) {
        OD_TRY(add_copy(w, holder, &made));
        OD_TRY(od_download(holder, made->folder, w->arena, &made->path, w->error));
    }
    *path = od_archive_with_holder(*path, copy_of(w->copies, holder), w->arena);
    if (!is_part || od_path_is_remote(od_archive_holder(*path, w->arena)))
        return OGRDELTA_OK;
    od_parts unpacked;
    OD_TRY(od_parts_find(w->request->policy, *path, w->arena, &unpacked, w->error));
    *path = unpacked.items->name;
    return OGRDELTA_OK;
}

/* Leaves `*name` alone unless it is copied. */
static od_status make_local(work *w, const char *label, bool is_part, const char **name)
{
    od_dataset_name split = od_dataset_name_split(*name, w->arena);
    const char *path = split.path, *holder = path ? od_archive_holder(path, w->arena) : NULL;
    if (!path || is_service(w, holder))
        return OGRDELTA_OK;
    bool on_server = od_path_is_on_server(holder);
    if (on_server)
        OD_TRY(fetch(w, holder, is_part, &path));
    if (od_path_is_remote(od_archive_holder(path, w->arena)))
        return OGRDELTA_OK;
    if (on_server || !w->request->is_piece) {
        OD_TRY(od_file_check(path, label, &w->zip, w->arena, w->error));
        OD_TRY(note_answer(w, path, label));
    }
    if (!w->request->is_piece && od_is_sqlite_file(path) && od_process_has_open(path)) {
        copy *made;
        OD_TRY(add_copy(w, path, &made));
        OD_TRY(od_sqlite_file_copy(path, made->path, w->error));
        path = made->path;
    } else if (od_is_vrt(path)) {
        OD_TRY(localize_vrt(w, holder == split.path && !od_archive_kind(holder) ? holder : path, &path));
    }
    if (path != split.path)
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

od_status od_parts_make_local(const od_local_request *request, const od_part *parts, size_t count,
                              od_copies *copies, const od_part **local, od_error *error)
{
    work w = {.request = request, .copies = copies, .arena = &copies->arena, .error = error};
    od_part *items = od_arena_alloc(w.arena, count + 1, sizeof *items);
    od_status status = od_arena_check(w.arena, error);
    CPLPushErrorHandler(CPLQuietErrorHandler);
    for (size_t i = 0; i < count && status == OGRDELTA_OK; i++) {
        items[i] = parts[i];
        status = make_local(&w, parts[i].label, true, &items[i].name);
    }
    CPLPopErrorHandler();
    status = status == OGRDELTA_OK ? check_answers(&w) : status;
    od_buffer_free(&w.answers);
    od_zip_listing_free(&w.zip);
    *local = items;
    return od_copies_explain(copies, status, error);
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
    od_arena_free(&copies->arena);
}

/* Which layers a delivery has, and in which of its files. A layer of a dataset takes what has its name, and
 * nothing else: from a folder or an archive one file, and from a glob all but the files of other layers. */
#include <cpl_string.h>

#include "source/internal.h"
#include "source/locate/archive.h"
#include "source/locate/dataset_name.h"

/* The layers of a folder. */
typedef struct od_catalog {
    struct od_catalog *next;
    const char *name;
    od_strings layers, files, labels; /* the last two for each layer */
    od_error unread;                  /* why the first file that could not be listed could not */
} od_catalog;

typedef struct lister {
    const od_local_request *request;
    od_source_cache *cache;
    od_opener *opener;
    od_arena *arena;
} lister;

static void add_layer(const lister *l, od_catalog *catalog, const char *layer, const od_part *file)
{
    od_strings_add(&catalog->layers, l->arena, layer);
    od_strings_add(&catalog->files, l->arena, file->name);
    od_strings_add(&catalog->labels, l->arena, file->label);
}

static od_status add_dataset(const lister *l, od_catalog *catalog, const od_part *file, od_error *error)
{
    od_strings names = {0};
    OD_TRY(od_handle_list(l->opener, file, l->arena, &names, error));
    for (size_t i = 0; i < names.count; i++)
        add_layer(l, catalog, names.items[i], file);
    return OGRDELTA_OK;
}

/* Makes the part local, and finds the datasets in it if it is a folder. Only an archive is searched below its
 * top. */
static od_status find_members(const lister *l, od_part *part, od_strings *members, od_error *error)
{
    od_arena *arena = l->request->names;
    bool is_packed = od_archive_name_split(part->name, arena).kind || od_archive_kind(part->name);
    OD_TRY(od_part_make_local(l->request, &l->cache->copies, part, error));
    *members = od_folder_datasets(part->name, is_packed, arena);
    return od_arena_check(arena, error);
}

static void add_members(const lister *l, od_catalog *catalog, const od_part *folder,
                        const od_strings *members, unsigned depth);

static od_status add_member(const lister *l, od_catalog *catalog, od_part file, unsigned depth,
                            od_error *error)
{
    enum { DEEPEST_FOLDER = 2 };
    od_parts inner;
    od_strings members = {0};
    if (od_archive_kind(file.name)) {
        OD_TRY(od_parts_find(l->request->policy, file.name, l->arena, &inner, error));
        file.name = inner.items->name;
    }
    const char *only = od_path_only_layer(file.name, l->arena);
    if (only) {
        add_layer(l, catalog, only, &file);
        return OGRDELTA_OK;
    }
    OD_TRY(find_members(l, &file, &members, error));
    if (members.count && depth < DEEPEST_FOLDER)
        add_members(l, catalog, &file, &members, depth + 1);
    return members.count ? OGRDELTA_OK : add_dataset(l, catalog, &file, error);
}

static void add_members(const lister *l, od_catalog *catalog, const od_part *folder,
                        const od_strings *members, unsigned depth)
{
    for (size_t i = 0; i < members->count; i++) {
        od_error why;
        od_part file = {.name = od_path_join(l->arena, folder->name, members->items[i]),
                        .label = od_path_join(l->arena, folder->label, members->items[i])};
        if (add_member(l, catalog, file, depth, &why) && !catalog->unread.status)
            catalog->unread = why;
    }
}

/* NULL unless the part is a folder of datasets. Whichever layer asks first, it is the same. */
static od_status catalog_of(od_source *source, const od_local_request *request, od_part part,
                            const od_catalog **found, od_error *error)
{
    od_source_cache *cache = source->cache;
    const char *name = part.name;
    for (*found = cache->folders; *found; *found = (*found)->next)
        if (strcmp((*found)->name, name) == 0)
            return OGRDELTA_OK;
    od_opener plain = {
        .drivers = request->drivers, .warnings.lock = OD_MUTEX_INIT, .pool = source->opener.pool};
    lister l = {request, cache, &plain, &cache->copies.arena};
    od_strings members = {0};
    OD_TRY(find_members(&l, &part, &members, error));
    od_catalog *catalog = members.count ? od_arena_alloc(l.arena, 1, sizeof *catalog) : NULL;
    if (catalog) {
        *catalog = (od_catalog){.next = cache->folders, .name = od_arena_text(l.arena, name)};
        add_members(&l, catalog, &part, &members, 1);
        *found = cache->folders = catalog;
    }
    return od_arena_check(l.arena, error);
}

static od_status explain_unread(const od_catalog *catalog, od_error *error)
{
    const od_error *why = &catalog->unread;
    return why->status ? od_fail_as(error, why->status, "%s", why->message) : OGRDELTA_OK;
}

/* A query over several files gets the whole folder. */
static od_status choose_file(od_source *source, const od_catalog *catalog, od_part *part, od_error *error)
{
    const od_policy *policy = &source->opener.policy;
    const od_part folder = *part;
    const char *file = NULL;
    for (size_t i = 0; i < catalog->layers.count; i++) {
        if (!od_policy_reads(policy, catalog->layers.items[i]) ||
            (file && strcmp(file, catalog->files.items[i]) == 0))
            continue;
        if (file && policy->source.sql) {
            *part = folder;
            return OGRDELTA_OK;
        }
        if (file)
            return od_fail(error,
                           "both %s and %s have a layer \"%s\"; choose one with this layer's source.path",
                           part->label, catalog->labels.items[i], catalog->layers.items[i]);
        part->name = file = catalog->files.items[i];
        part->label = catalog->labels.items[i];
        part->base = od_path_leaf(part->label);
    }
    if (file || policy->source.sql)
        return OGRDELTA_OK;
    OD_TRY(explain_unread(catalog, error));
    return od_refuse_layer(policy, part->label, &catalog->layers, error);
}

od_status od_catalog_choose(od_source *source, const od_local_request *request, od_error *error)
{
    const od_policy *policy = &source->opener.policy;
    const od_part *parts = source->request.parts;
    size_t count = source->request.part_count;
    od_status status = OGRDELTA_OK;
    od_buffer chosen = {0};
    od_strings others = {0};
    for (const od_part *part = parts; part < parts + count; part++) {
        const char *only = od_path_only_layer(part->name, &source->arena);
        const od_catalog *catalog = NULL;
        od_part own = *part;
        if (only && count > 1 && !od_policy_reads(policy, only)) {
            od_strings_add(&others, &source->arena, only);
            continue;
        }
        if (!only)
            OD_GOTO(catalog_of(source, request, own, &catalog, error));
        if (catalog)
            OD_GOTO(choose_file(source, catalog, &own, error));
        od_put(&chosen, &own, sizeof own);
    }
    if (others.count == count)
        status = od_refuse_layer(policy, "the delivery", &others, error);
cleanup:
    source->request.part_count = OD_ITEM_COUNT(&chosen, od_part);
    source->request.parts = (const void *)od_arena_take(&source->arena, &chosen).data;
    return status == OGRDELTA_OK ? od_arena_check(&source->arena, error) : status;
}

static od_status list_part(od_source *source, const od_local_request *request, const od_part *part,
                           od_strings *layers, od_error *error)
{
    const od_catalog *catalog = NULL;
    const char *only = od_path_only_layer(part->name, &source->arena);
    if (only) {
        od_strings_add(layers, &source->arena, only);
        return OGRDELTA_OK;
    }
    od_part local = *part;
    od_lock(&source->cache->lock);
    od_status status = catalog_of(source, request, local, &catalog, error);
    if (status == OGRDELTA_OK && !catalog)
        status = od_part_make_local(request, &source->cache->copies, &local, error);
    od_unlock(&source->cache->lock);
    OD_TRY(status);
    if (!catalog)
        return od_handle_list(&source->opener, &local, &source->arena, layers, error);
    *layers = catalog->layers;
    return layers->count ? OGRDELTA_OK : explain_unread(catalog, error);
}

od_status od_catalog_list(od_source *source, const od_local_request *request, od_strings *names,
                          od_error *error)
{
    for (size_t part = 0; part < source->request.part_count; part++) {
        od_strings layers = {0};
        OD_TRY(list_part(source, request, &source->request.parts[part], &layers, error));
        for (size_t i = 0; i < layers.count; i++)
            if (od_strings_find_name(names, layers.items[i]) < 0)
                od_strings_add(names, source->request.arena, layers.items[i]);
    }
    OD_TRY(od_arena_check(&source->arena, error));
    return od_arena_check(source->request.arena, error);
}

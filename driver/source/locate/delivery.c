#include "source/locate/delivery.h"

#include <cpl_string.h>
#include <cpl_vsi.h>
#include <errno.h>

#include "os/file.h"
#include "source/locate/archive.h"
#include "source/locate/dataset_name.h"
#include "source/locate/download.h"
#include "source/locate/pattern.h"

enum { DEEPEST_ARCHIVE = 4 };

/* A file or folder that a pattern has led to. */
typedef struct match {
    const char *path;  /* for GDAL */
    const char *label; /* as the user knows it */
    od_date_fields fields;
    int64_t date;
    od_archive archive; /* if set, `path` is the root of one */
} match;

typedef struct search {
    const od_policy *policy;
    od_arena *arena;
    od_error *error;
    bool series, patterned;
} search;

static bool same_file(const char *a, const char *b)
{
    return a && b && (strcmp(a, b) == 0 || od_paths_are_same(a, b));
}

static bool is_ours(const od_policy *policy, const char *path)
{
    return same_file(path, policy->path) || same_file(path, policy->store.path);
}

/* An extension that the pattern spells out is the user's word that such files are datasets. */
static bool is_wanted(search *s, const char *pattern, const char *path)
{
    const char *extension = strrchr(pattern, '.');
    if (is_ours(s->policy, path) || STARTS_WITH(od_path_leaf(path), "~$"))
        return false;
    return (extension && od_pattern_is_literal(extension)) || od_path_role(path, s->arena) != OD_ROLE_NONE;
}

static match below(search *s, const match *folder, const char *name)
{
    return (match){.path = od_path_join(s->arena, folder->path, name),
                   .label = od_path_join(s->arena, folder->label, name),
                   .fields = folder->fields};
}

/* Adds what the compiled `pattern` matches below `at`. A folder that cannot be listed is an error: to skip
 * it would delete its features. */
static od_status walk(search *s, const match *at, const char *pattern, od_buffer *found)
{
    pattern += strspn(pattern, "/");
    if (!*pattern) {
        od_put(found, at, sizeof *at);
        return od_buffer_check(found, s->error);
    }
    const char *rest = pattern + strcspn(pattern, "/");
    const char *name = od_arena_printf(s->arena, "%.*s", (int)(rest - pattern), pattern);
    bool last = !rest[strspn(rest, "/")];
    match next = below(s, at, name);
    errno = 0;
    if (od_vsi_exists(next.path))
        return walk(s, &next, rest, found);
    if (od_pattern_is_literal(name) && errno != EACCES)
        return OGRDELTA_OK;

    s->patterned = true;
    errno = 0;
    char **names = od_pattern_is_literal(name) ? NULL : VSIReadDir(*at->path ? at->path : ".");
    od_status status = OGRDELTA_OK;
    if (!names && (errno == EACCES || errno == EIO || od_pattern_is_literal(name)))
        status = od_fail(s->error, "%s: the folder cannot be read; check its permissions", at->label);
    for (char **entry = names; entry && *entry && status == OGRDELTA_OK; entry++) {
        od_date_fields fields = at->fields;
        if (!od_pattern_match(name, *entry, &fields) || EQUAL(*entry, ".") || EQUAL(*entry, "..") ||
            EQUAL(*entry, "__MACOSX"))
            continue;
        next = below(s, at, *entry);
        next.fields = fields;
        if (last ? is_wanted(s, name, next.path) : od_path_is_folder(next.path))
            status = walk(s, &next, rest, found);
    }
    CSLDestroy(names);
    return status;
}

static od_status walk_text(search *s, const match *at, const char *text, od_buffer *found)
{
    const char *pattern = text, *format = s->policy->source.date_format;
    if (strstr(text, "{date}") && !od_vsi_exists(od_path_join(s->arena, at->path, text))) {
        s->series = true;
        OD_TRY(od_pattern_compile(text, format ? format : "%Y%m%d", s->arena, &pattern, s->error));
    }
    return walk(s, at, pattern, found);
}

static od_status expand(search *s, const char *path, size_t literal, od_buffer *found);

/* A /vsizip/ name may have patterns on both sides of the archive. */
static od_status expand_archives(search *s, od_archive_name name, size_t literal, od_buffer *found)
{
    od_buffer archives = {0};
    od_status status;
    OD_GOTO(expand(s, name.outer, literal > name.outer_at ? literal - name.outer_at : 0, &archives));
    for (size_t i = 0; i < OD_ITEM_COUNT(&archives, match); i++) {
        match root = OD_ITEMS(&archives, match)[i];
        if (od_path_is_on_server(od_archive_holder(root.path, s->arena)) && !strpbrk(name.inner, "*?[{")) {
            root.path = od_archive_member(name.kind, root.path, name.inner, s->arena);
            root.label = od_path_join(s->arena, root.label, name.inner);
            OD_GOTO(walk(s, &root, "", found));
            continue;
        }
        OD_GOTO(od_archive_check(name.kind, root.path, root.label, s->arena, s->error));
        root.path = od_archive_root(name.kind, root.path, s->arena);
        root.archive = name.kind;
        size_t before = found->size;
        OD_GOTO(walk_text(s, &root, name.inner, found));
        if (found->size == before && !strstr(name.inner, "{date}"))
            OD_GOTO(
                od_fail(s->error, "%s: the archive holds no %s; check source.path", root.label, name.inner));
    }
cleanup:
    od_buffer_free(&archives);
    return status;
}

/* Adds what `path` matches. Its first `literal` bytes are no pattern. */
static od_status expand(search *s, const char *path, size_t literal, od_buffer *found)
{
    od_archive_name archive = od_archive_name_split(path, s->arena);
    if (archive.kind != OD_NO_ARCHIVE)
        return expand_archives(s, archive, literal, found);
    bool remote = od_path_is_remote(path);
    size_t start = literal < strlen(path) ? literal : strlen(path);
    start += strcspn(path + start, "*?[{");
    if (remote && !STARTS_WITH(path, "/vsistdin")) /* GDAL would answer from what it fetched before */
        VSICurlPartialClearCache(od_arena_printf(s->arena, "%.*s", (int)start, path));
    if (remote && (od_path_is_url(path) || STARTS_WITH(path, "/vsistdin") || !path[start]))
        return walk(s, &(match){.path = path, .label = path}, "", found);
    while (start && path[start - 1] != '/')
        start--;
    const char *folder = od_arena_printf(s->arena, "%.*s", (int)start, path);
    if (!path[start] && !od_vsi_exists(folder))
        return OGRDELTA_OK;
    return walk_text(s, &(match){.path = folder, .label = folder}, path + start, found);
}

static od_role role_of_folder(const char *path, od_arena *arena)
{
    od_role role = OD_ROLE_NONE;
    char **names = VSIReadDir(path);
    for (char **name = names; name && *name && role == OD_ROLE_NONE; name++)
        if (od_path_role(od_path_join(arena, path, *name), arena) == OD_ROLE_DATASET)
            role = OD_ROLE_DATASET;
    CSLDestroy(names);
    return role;
}

static od_status find_beside_policy(search *s, const char **path)
{
    const od_policy *policy = s->policy;
    od_strings by_role[OD_ROLE_DATASET + 1] = {{0}};
    char **names = VSIReadDir(policy->folder);
    for (char **name = names; name && *name; name++) {
        const char *file = od_path_join(s->arena, policy->folder, *name);
        if (!od_path_is_named(*name, policy->layer, s->arena) || is_ours(policy, file))
            continue;
        od_role role = od_path_role(file, s->arena);
        if (role == OD_ROLE_MAYBE && od_path_is_folder(file))
            role = role_of_folder(file, s->arena);
        od_strings_add(&by_role[role], s->arena, *name);
    }
    CSLDestroy(names);
    const od_strings *found = &by_role[by_role[OD_ROLE_DATASET].count ? OD_ROLE_DATASET : OD_ROLE_MAYBE];
    if (found->count == 1) {
        *path = od_path_join(s->arena, policy->folder, found->items[0]);
        return OGRDELTA_OK;
    }
    if (!found->count)
        return od_fail(
            s->error,
            "%s: there is no dataset named %s in %s; put the delivery there, such as %s.gpkg, or set "
            "source.path",
            policy->path, policy->layer, policy->folder, policy->layer);
    od_buffer list = {0};
    od_strings_join(found, " and ", &list);
    od_status status = od_fail(s->error, "%s: several datasets are named %s: %s; choose one with source.path",
                               policy->path, policy->layer, od_buffer_text(&list));
    od_buffer_free(&list);
    return status;
}

/* Turns an archive into the dataset inside it. One on a server waits until it has been fetched. */
static od_status unwrap(search *s, match *item)
{
    if (od_path_is_on_server(od_archive_holder(item->path, s->arena)))
        return OGRDELTA_OK;
    od_archive kind = item->archive;
    for (int depth = 0; depth < DEEPEST_ARCHIVE && kind != OD_GZIP; depth++) {
        if (kind == OD_NO_ARCHIVE) {
            kind = od_archive_kind(item->path);
            if (kind == OD_NO_ARCHIVE || od_path_is_folder(item->path))
                break;
            OD_TRY(od_archive_check(kind, item->path, item->label, s->arena, s->error));
            item->path = od_archive_root(kind, item->path, s->arena);
        }
        if (kind != OD_GZIP) {
            OD_TRY(od_archive_dataset(s->policy, item->path, item->label, s->arena, &item->path, s->error));
            kind = OD_NO_ARCHIVE;
        }
    }
    return OGRDELTA_OK;
}

static int compare_matches(const void *a, const void *b)
{
    const match *left = a, *right = b;
    if (left->date != right->date)
        return left->date < right->date ? -1 : 1;
    return strcmp(left->label, right->label);
}

static od_status put_in_order(search *s, match *matches, size_t count)
{
    for (size_t i = 0; i < count && s->series; i++)
        if (!od_date_fields_instant(&matches[i].fields, &matches[i].date))
            return od_fail(
                s->error,
                "%s: the name has the shape of source.date_format, but is no date; rename the file or "
                "correct the format",
                matches[i].label);
    qsort(matches, count, sizeof *matches, compare_matches);
    return OGRDELTA_OK;
}

static od_status refuse_policy(search *s, const char *name)
{
    return od_fail_as(
        s->error, OGRDELTA_USAGE,
        "%s is a policy, a store or a delta, and cannot be the source of %s; name the delivery itself", name,
        s->policy->path);
}

static od_status make_parts(search *s, od_dataset_name name, match *matches, size_t count, od_parts *parts)
{
    OD_TRY(put_in_order(s, matches, count));
    od_part *items = od_arena_alloc(s->arena, count, sizeof *items);
    for (size_t i = 0; items && i < count; i++) {
        match *item = &matches[i];
        if (od_path_ending(item->path, ".yaml .yml .delta") || is_ours(s->policy, item->path))
            return refuse_policy(s, item->label);
        /* An older file of a complete series is never read, so its damage must not stop the newest. */
        if (!s->policy->source.complete || item->date == matches[count - 1].date)
            OD_TRY(unwrap(s, item));
        const char *label = od_path_label(s->arena, item->label);
        items[i] = (od_part){od_arena_printf(s->arena, "%s%s%s", name.prefix, item->path, name.suffix),
                             label,
                             od_path_leaf(label),
                             s->series,
                             item->date,
                             false};
    }
    *parts = (od_parts){items, items ? count : 0, s->series};
    return od_arena_check(s->arena, s->error);
}

static od_status find_connection(search *s, const char *name, od_parts *parts)
{
    od_part *part = od_arena_alloc(s->arena, 1, sizeof *part);
    if (!part)
        return od_no_memory(s->error);
    const char *label = od_path_label(s->arena, name);
    *part = (od_part){.name = od_arena_text(s->arena, name), .label = label, .base = label};
    *parts = (od_parts){part, 1, false};
    return od_arena_check(s->arena, s->error);
}

static od_status fail_unmatched(search *s, const char *path)
{
    const char *format = s->policy->source.date_format;
    if (s->series)
        return od_fail(
            s->error, "%s: no file matches, with \"%s\" for {date}; check source.path and source.date_format",
            path, format ? format : "%Y%m%d");
    return od_fail(s->error, "%s: %s; check that the delivery has arrived, and source.path", path,
                   s->patterned ? "no file matches" : "no such file or folder");
}

/* How much of the start of `resolved` the user did not write. */
static size_t added_length(const char *resolved, const char *written)
{
    size_t length = strlen(resolved), left = strlen(written);
    for (; length && left && resolved[length - 1] == written[left - 1]; left--)
        length--;
    return length;
}

static od_status find(search *s, const char *given, od_buffer *found, od_parts *parts)
{
    const char *written = given ? given : s->policy->source.path, *resolved = given;
    if (!written)
        OD_TRY(find_beside_policy(s, &resolved));
    else if (STARTS_WITH_CI(written, "DELTA:"))
        return refuse_policy(s, written);
    else if (!given)
        resolved = od_resolve_path(s->arena, s->policy->folder, written);
    if (!*resolved)
        return od_fail_as(s->error, OGRDELTA_USAGE, "%s: the name of the source is empty", s->policy->path);

    od_dataset_name name = od_dataset_name_split(resolved, s->arena);
    if ((!name.path || od_path_is_url(name.path)) && strstr(resolved, "{date}"))
        return od_fail_as(s->error, OGRDELTA_USAGE,
                          "%s: {date} needs a folder that can be listed; fetch the files into one", resolved);
    if (!name.path)
        return find_connection(s, resolved, parts);
    size_t literal = added_length(resolved, written ? written : ""), prefix = strlen(name.prefix);
    OD_TRY(expand(s, name.path, literal > prefix ? literal - prefix : 0, found));
    OD_TRY(od_arena_check(s->arena, s->error));
    if (!found->size)
        return fail_unmatched(s, name.path);
    return make_parts(s, name, OD_ITEMS(found, match), OD_ITEM_COUNT(found, match), parts);
}

od_status od_parts_find(const od_policy *policy, const char *name, od_arena *arena, od_parts *parts,
                        od_error *error)
{
    search s = {.policy = policy, .arena = arena, .error = error};
    od_buffer found = {0};
    *parts = (od_parts){0};
    CPLPushErrorHandler(CPLQuietErrorHandler);
    od_status status = find(&s, name, &found, parts);
    CPLPopErrorHandler();
    od_buffer_free(&found);
    return status;
}

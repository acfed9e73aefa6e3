/* Keeps an export from destroying what it is made from. ogr2ogr deletes an output that exists, unasked. */
#include <cpl_conv.h>
#include <cpl_string.h>

#include "export/reopen.h"
#include "export/verdict.h"
#include "os/file.h"
#include "os/real_path.h"
#include "source/locate/delivery.h"
#include "tracker/dataset.h"

typedef struct output {
    const od_command *command;
    const od_output_format *format; /* or NULL */
    od_strings layers;              /* the names that it writes */
    const char *path;               /* absolute and without links */
    bool is_folder;
    const char *folder; /* where each layer gets a file of its name; or NULL */
    od_arena arena;
} output;

/* The file need not exist, as a store does not before its first run. */
static const char *resolved(od_arena *arena, const char *path)
{
    const char *name = CPLGetFilename(path);
    char *whole = od_real_path(path);
    char *folder = whole ? NULL : od_real_path(od_arena_printf(arena, "%.*s.", (int)(name - path), path));
    path = od_arena_printf(arena, "%s%s%s",
                           whole    ? whole
                           : folder ? folder
                                    : path,
                           folder ? "/" : "", folder ? name : "");
    free(whole);
    free(folder);
    return path;
}

static bool is_inside(const char *path, const char *folder)
{
    return STARTS_WITH(path, folder) && path[strlen(folder)] == '/';
}

static size_t stem_size(const char *path)
{
    const char *dot = strrchr(CPLGetFilename(path), '.');
    return dot ? (size_t)(dot - path) : strlen(path);
}

static bool is_named_as_a_layer(const output *out, const char *file)
{
    const char *name = CPLGetFilename(file);
    size_t size = stem_size(name);
    if (!out->folder || !is_inside(file, out->folder) || name != file + strlen(out->folder) + 1)
        return false;
    for (size_t i = 0; i < out->layers.count; i++)
        if (strlen(out->layers.items[i]) == size && od_names_may_collide(out->layers.items[i], name, size))
            return true;
    return false;
}

/* Whether the writer makes or removes `file` beside the output, or for one of its layers. */
static bool goes_with(const output *out, const char *file)
{
    size_t size = stem_size(file);
    const char *ending = file + size + (file[size] == '.');
    if (!out->format)
        return false;
    bool is_companion =
        out->format->companions && od_words_hold(out->format->companions, ending, strlen(ending));
    if (is_companion && !out->is_folder && size == stem_size(out->path) &&
        strncmp(file, out->path, size) == 0)
        return true;
    return (is_companion || od_words_hold(out->format->endings, ending, strlen(ending))) &&
           is_named_as_a_layer(out, file);
}

static bool writes_over(output *out, const char *input)
{
    const char *path = resolved(&out->arena, input);
    return strcmp(out->path, path) == 0 || od_paths_are_same(out->path, path) || goes_with(out, path);
}

/* Whether it only writes layers of its own into a dataset that has many. No delivery has a delta_kind. */
static bool only_adds_layers(const output *out)
{
    const od_command *command = out->command;
    bool is_server = out->format && !*out->format->endings && out->format->transactional;
    if (!command->updates && !is_server)
        return false;
    od_reopened existing;
    size_t count = out->layers.count;
    OGRFeatureDefnH *written = CPLCalloc(count + 1, sizeof(void *));
    for (size_t i = 0; i < count; i++)
        written[i] = OGR_FD_Create(out->layers.items[i]);
    od_reopen(command, written, count, false, &existing);
    bool adds =
        existing.dataset && (out->is_folder || GDALGetMetadataItem(GDALGetDatasetDriver(existing.dataset),
                                                                   GDAL_DCAP_MULTIPLE_VECTOR_LAYERS, NULL));
    for (size_t i = 0; i < count; i++) {
        OGRLayerH layer = existing.layers[i].layer;
        adds &= !layer || OGR_L_FindFieldIndex(layer, "delta_kind", TRUE) >= 0;
        OGR_FD_Destroy(written[i]);
    }
    od_reopened_close(&existing);
    CPLFree(written);
    return adds;
}

static bool writes_over_part(output *out, const od_part *part)
{
    od_files files = {0};
    if (strcmp(part->name, out->command->output) == 0 || od_paths_are_same(part->name, out->path))
        return !only_adds_layers(out);
    od_files_list(part, &out->arena, &files, NULL);
    for (size_t i = 0; !out->is_folder && i < files.count; i++)
        if (goes_with(out, resolved(&out->arena, files.items[i].path)))
            return true;
    for (size_t i = 0; i < files.count; i++)
        if (writes_over(out, files.items[i].path))
            return !only_adds_layers(out);
    return false;
}

static bool writes_over_delivery(output *out, const od_dataset *dataset, const char *source)
{
    od_strings seen = {0};
    for (size_t i = 0; i < dataset->tracked; i++) {
        const od_policy *policy = dataset->trackers[i]->policy;
        od_parts parts = {0};
        /* A replay needs no delivery, so there may be none. */
        if (od_parts_find(policy, policy->source.is_own ? NULL : source, &out->arena, &parts, NULL) !=
            OGRDELTA_OK)
            continue;
        for (const od_part *part = parts.items; parts.count--; part++) {
            size_t at = 0;
            while (at < seen.count && strcmp(seen.items[at], part->name) != 0)
                at++;
            if (at < seen.count)
                continue;
            if (writes_over_part(out, part))
                return true;
            od_strings_add(&seen, &out->arena, part->name);
        }
    }
    return false;
}

static void name_layers(output *out, const od_dataset *dataset)
{
    const od_command *command = out->command;
    if (command->layer) {
        od_strings_add(&out->layers, &out->arena, command->layer);
        return;
    }
    for (char **name = command->layers; name && *name; name++)
        od_strings_add(&out->layers, &out->arena, *name);
    /* The value of an option that is not known may have been taken for a name. */
    for (size_t i = 0; (!command->layers || command->narrowing) && i < dataset->count; i++)
        if (!dataset->left_out || !dataset->left_out[i])
            od_strings_add(&out->layers, &out->arena, dataset->trackers[i]->policy->layer);
}

static const char *folder_of_layers(output *out, bool exists)
{
    const od_command *command = out->command;
    if (out->is_folder)
        return out->path;
    /* For several layers, ogr2ogr makes a folder in place of a Shapefile that is not there yet. */
    bool spills = out->format && out->format->spills &&
                  (exists ? out->layers.count > 1 || (command->layer && command->updates)
                          : out->layers.count > 1 && EQUAL(out->format->driver, "CSV"));
    return spills ? od_arena_printf(&out->arena, "%s", CPLGetPath(out->path)) : NULL;
}

od_status od_spare_inputs(const od_dataset *dataset, const char *source, const od_command *command,
                          od_error *error)
{
    char path[FILENAME_MAX];
    od_file_info info;
    output out = {command, od_output_format_of(command), .path = path};
    od_output_path(command->output, path);
    out.path = resolved(&out.arena, path);
    bool exists = od_path_info(out.path, &info);
    out.is_folder = exists && info.is_folder;
    name_layers(&out, dataset);
    out.folder = folder_of_layers(&out, exists);
    const char *victim = NULL, *store = dataset->trackers[0]->store_path;
    if (writes_over(&out, store) || is_inside(out.path, resolved(&out.arena, store)))
        victim = "store";
    else if (writes_over(&out, dataset->policy->path))
        victim = "policy";
    else if (writes_over_delivery(&out, dataset, source))
        victim = "delivery";
    od_status status = od_arena_check(&out.arena, error);
    od_arena_free(&out.arena);
    return victim ? od_fail_as(error, OGRDELTA_USAGE,
                               "the output %s would overwrite the %s, so nothing was written. Name another "
                               "output; it comes before the source",
                               od_command_label(command).text, victim)
                  : status;
}

/* Keeps an export from destroying what it is made from. ogr2ogr deletes an output that exists, unasked. */
#include <cpl_conv.h>
#include <cpl_string.h>

#include "export/reopen.h"
#include "export/verdict.h"
#include "os/file.h"
#include "os/real_path.h"
#include "source/locate/delivery.h"
#include "tracker/tracker.h"

typedef struct output {
    const od_command *command;
    const od_output_format *format; /* or NULL */
    const char *layer;
    const char *path; /* absolute and without links */
    bool is_folder;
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

/* Whether the writer makes or removes `file` beside the output, or as a layer of an output that is a folder.
 */
static bool goes_with(output *out, const char *file)
{
    size_t size = stem_size(file);
    const char *ending = file + size + (file[size] == '.');
    const char *stem =
        out->is_folder ? od_arena_printf(&out->arena, "%s/%s.", out->path, out->layer) : out->path;
    if (size != stem_size(stem) || strncmp(file, stem, size) != 0 || !out->format)
        return false;
    return (out->is_folder && od_words_hold(out->format->endings, ending, strlen(ending))) ||
           (out->format->companions && od_words_hold(out->format->companions, ending, strlen(ending)));
}

static bool writes_over(output *out, const char *input)
{
    const char *path = resolved(&out->arena, input);
    return strcmp(out->path, path) == 0 || od_paths_are_same(out->path, path) || goes_with(out, path);
}

/* Whether it only writes a layer of its own into a dataset that has many. No delivery has a delta_kind. */
static bool only_adds_a_layer(const output *out)
{
    const od_command *command = out->command;
    bool is_server = out->format && !*out->format->endings && out->format->transactional;
    if (!command->updates && !is_server)
        return false;
    od_reopened existing;
    OGRFeatureDefnH written = OGR_FD_Create(out->layer);
    od_reopen(command, written, false, &existing);
    bool adds = existing.dataset &&
                (!existing.layer || OGR_L_FindFieldIndex(existing.layer, "delta_kind", TRUE) >= 0) &&
                (out->is_folder || GDALGetMetadataItem(GDALGetDatasetDriver(existing.dataset),
                                                       GDAL_DCAP_MULTIPLE_VECTOR_LAYERS, NULL));
    od_reopened_close(&existing);
    OGR_FD_Destroy(written);
    return adds;
}

static bool writes_over_part(output *out, const od_part *part)
{
    od_files files = {0};
    if (strcmp(part->name, out->command->output) == 0 || od_paths_are_same(part->name, out->path))
        return !only_adds_a_layer(out);
    od_files_list(part, &out->arena, &files, NULL);
    for (size_t i = 0; i < files.count; i++)
        if (writes_over(out, files.items[i].path))
            return !only_adds_a_layer(out);
    return false;
}

od_status od_spare_inputs(const od_tracker *tracker, const char *source, const od_command *command,
                          od_error *error)
{
    char path[FILENAME_MAX];
    od_file_info info;
    output out = {command, od_output_format_of(command),
                  command->layer ? command->layer : tracker->policy->layer, .path = path};
    od_output_path(command->output, path);
    out.path = resolved(&out.arena, path);
    out.is_folder = od_path_info(out.path, &info) && info.is_folder;
    const char *victim = NULL;
    if (writes_over(&out, tracker->policy->path))
        victim = "policy";
    if (writes_over(&out, tracker->store_path) ||
        is_inside(out.path, resolved(&out.arena, tracker->store_path)))
        victim = "store";
    /* A replay needs no delivery, so there may be none. */
    od_parts parts = {0};
    if (od_parts_find(tracker->policy, source, &out.arena, &parts, NULL) != OGRDELTA_OK)
        parts.count = 0;
    for (size_t i = 0; i < parts.count && !victim; i++)
        victim = writes_over_part(&out, &parts.items[i]) ? "delivery" : NULL;
    od_status status = od_arena_check(&out.arena, error);
    od_arena_free(&out.arena);
    return victim ? od_fail_as(error, OGRDELTA_USAGE,
                               "the output %s would overwrite the %s, so nothing was written. Name another "
                               "output; it comes before the source",
                               od_command_label(command).text, victim)
                  : status;
}

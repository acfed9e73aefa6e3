/* The manifest of a run: what went in, what made it, and what came out. */
#include <geos_c.h>
#include <inttypes.h>
#include <openssl/crypto.h>
#include <proj.h>

#include "base/json.h"
#include "tracker/builder.h"
#include "tracker/dataset.h"

static void put_sources(od_buffer *out, const od_intake *intake)
{
    od_json_open(out, "sources", '[');
    for (size_t i = 0; i < intake->parts.count; i++) {
        od_json_open(out, NULL, '{');
        od_json_text(out, "name", intake->parts.items[i].label);
        od_json_open(out, "files", '[');
        for (size_t j = 0; j < intake->files[i].count; j++) {
            const od_file *file = &intake->files[i].items[j];
            od_json_open(out, NULL, '{');
            od_json_text(out, "path", file->path);
            od_json_integer(out, "size", file->size);
            od_json_text(out, "sha256", *file->sha256 ? file->sha256 : NULL);
            od_json_close(out, '}');
        }
        od_json_close(out, ']');
        od_json_close(out, '}');
    }
    od_json_close(out, ']');
}

/* Whether an earlier layer reads the same files, and so records them. */
static bool has_shared_source(const od_policy *policy)
{
    for (size_t i = 0; policy->dataset && policy->dataset->layers[i] != policy; i++)
        if (policy->source.is_shared && !policy->source.is_own && !policy->dataset->layers[i]->source.is_own)
            return true;
    return false;
}

/* What the layers of a dataset share, only the first records. */
const char *od_lineage_of(const od_policy *policy, const od_intake *intake, const od_operations *operations,
                          od_arena *arena)
{
    od_buffer out = {0};
    bool is_first = !policy->dataset || policy->dataset->layers[0] == policy;
    if (!has_shared_source(policy))
        put_sources(&out, intake);
    if (is_first)
        od_json_text(&out, "policy_text", policy->text);
    od_json_open(&out, "operations", '[');
    for (size_t i = 0; i < operations->count; i++)
        od_json_text(&out, NULL, operations->items[i].pipeline);
    od_json_close(&out, ']');
    if (!is_first)
        return (const char *)od_arena_take(arena, &out).data;
    od_json_open(&out, "versions", '{');
    od_json_text(&out, "ogrdelta", OGRDELTA_VERSION);
    od_json_text(&out, "gdal", GDALVersionInfo("RELEASE_NAME"));
    od_json_text(&out, "geos", GEOSversion());
    od_json_text(&out, "proj", proj_info().version);
    od_json_text(&out, "sqlite", sqlite3_libversion());
    od_json_text(&out, "openssl", OpenSSL_version(OPENSSL_VERSION_STRING));
    od_json_close(&out, '}');
    return (const char *)od_arena_take(arena, &out).data;
}

static void put_list(od_buffer *out, const char *name, const char *with_commas, od_arena *arena)
{
    od_json_open(out, name, '[');
    for (const char *at = with_commas; *at;) {
        size_t size = strcspn(at, ",");
        od_json_text(out, NULL, od_arena_copy(arena, (od_span){(const uint8_t *)at, size}));
        at += size + (at[size] == ',');
    }
    od_json_close(out, ']');
}

static void put_run(od_buffer *out, const od_run *run, const char *layer, od_arena *arena)
{
    char second[OD_MOMENT_TEXT];
    od_moment moment = od_moment_at(run->time / 1000000 * 1000);
    moment.zone = 0;
    od_moment_print(&moment, true, true, second);
    od_json_text(out, "layer", layer);
    od_json_integer(out, "run", run->number);
    od_json_integer(out, "base_run", run->base);
    if (run->undoes)
        od_json_integer(out, "undoes_run", run->undoes);
    od_json_text(out, "applied_at", od_arena_printf(arena, "%s.%06" PRId64 "Z", second, run->time % 1000000));
    od_value effective = od_time(run->effective);
    od_moment_print(&effective.moment, true, true, second);
    od_json_text(out, "effective_at", second);
    od_json_text(out, "store_id", run->store_id);
    od_json_text(out, "delta_id", run->delta_id);
    for (unsigned kind = 0; kind < OD_KIND_COUNT; kind++)
        od_json_integer(out, ogrdelta_kind_name((ogrdelta_kind)kind), (int64_t)run->counts[kind]);
    put_list(out, "overrides", run->overrides, arena);
    put_list(out, "undeclared_columns", run->undeclared, arena);
    od_json_strings(out, "schema_changes", &run->schema_changes);
    od_json_text(out, "policy_version", run->policy_version);
    od_json_text(out, "policy_digest", run->policy_digest);
    od_json_raw(out, NULL, run->lineage);
}

/* Its number is 0 if the layer lacks it. */
static od_status find_run(od_sidecar *store, int64_t number, od_arena *arena, od_run *run, od_error *error)
{
    if (number < 1 || number > store->head.last_run)
        return OGRDELTA_OK;
    OD_TRY(od_sidecar_enter(store, error));
    OD_TRY(od_sidecar_leave(store, od_runs_next(store->summary, number - 1, arena, run, error)));
    run->number = run->number == number ? number : 0;
    return OGRDELTA_OK;
}

od_status od_dataset_lineage(od_dataset *dataset, int64_t number, od_buffer *json, od_error *error)
{
    const od_tracker *lead = dataset->lead;
    od_arena *arena = &dataset->arena;
    od_run *runs = od_arena_alloc(arena, dataset->count, sizeof *runs);
    od_buffer found = {0};
    if (!runs)
        return od_no_memory(error);
    OD_TRY(od_tracker_need_store(lead, error));
    number = number == OD_LAST_RUN ? lead->store.head.last_run : number;
    for (size_t i = 0; i < dataset->count; i++)
        OD_TRY(find_run(&dataset->trackers[i]->store, number, arena, &runs[i], error));
    for (size_t i = 0; i < dataset->count; i++)
        od_put(&found, &runs[i], runs[i].number ? sizeof *runs : 0);
    od_runs_merge(&found, arena);
    od_span total = od_arena_take(arena, &found);
    OD_TRY(od_arena_check(arena, error));
    if (!total.size)
        return od_runs_unknown(lead->store_path, number, lead->store.head.last_run, error);
    bool has_layers = od_dataset_has_layers(dataset);
    od_json_open(json, NULL, '{');
    put_run(json, (const void *)total.data, has_layers ? dataset->policy->layer : lead->store.head.layer,
            arena);
    if (has_layers) {
        od_json_open(json, "layers", '{');
        for (size_t i = 0; i < dataset->count; i++) {
            if (!runs[i].number || (dataset->left_out && dataset->left_out[i]))
                continue;
            od_json_open(json, dataset->trackers[i]->policy->layer, '{');
            put_run(json, &runs[i], dataset->trackers[i]->policy->layer, arena);
            od_json_close(json, '}');
        }
        od_json_close(json, '}');
    }
    od_json_close(json, '}');
    return od_arena_check(arena, error);
}

/* The manifest of a run: what went in, what made it, and what came out. */
#include <geos_c.h>
#include <inttypes.h>
#include <openssl/crypto.h>
#include <proj.h>

#include "base/json.h"
#include "tracker/builder.h"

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

const char *od_lineage_of(const od_policy *policy, const od_intake *intake, const od_operations *operations,
                          od_arena *arena)
{
    od_buffer out = {0};
    put_sources(&out, intake);
    od_json_text(&out, "policy_text", policy->text);
    od_json_open(&out, "operations", '[');
    for (size_t i = 0; i < operations->count; i++)
        od_json_text(&out, NULL, operations->items[i].pipeline);
    od_json_close(&out, ']');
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
    od_json_open(out, NULL, '{');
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
    od_json_text(out, "policy_version", run->policy_version);
    od_json_text(out, "policy_digest", run->policy_digest);
    od_json_raw(out, NULL, run->lineage);
    od_json_close(out, '}');
}

od_status od_tracker_lineage(od_tracker *tracker, int64_t number, od_buffer *json, od_error *error)
{
    const od_head *head = &tracker->store.head;
    od_run run;
    OD_TRY(od_tracker_need_store(tracker, error));
    od_status status = od_runs_get(tracker->store.summary, number == OD_LAST_RUN ? head->last_run : number,
                                   &tracker->arena, &run, error);
    od_store_release(tracker->store.summary);
    OD_TRY(status);
    put_run(json, &run, head->layer, &tracker->arena);
    return od_arena_check(&tracker->arena, error);
}

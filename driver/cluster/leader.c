/* Opening a cluster: what it refuses, and its plan. */
#include "cluster/leader.h"

#include <cpl_conv.h>
#include <cpl_string.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/number.h"

enum {
    KEYS_IN_A_SHARD = 2000000,
    ROWS_IN_A_RANGE = 250000,
    BYTES_IN_A_ROW = 250 /* where none are declared */
};

static od_status read_count(const char *option, int64_t most, int64_t *count, od_error *error)
{
    od_value number;
    size_t name = strcspn(option, "=");
    if (!od_number_parse(od_span_of(option + name + 1), &number) || number.tag != OD_INTEGER ||
        number.integer < 1 || number.integer > most)
        return od_fail_as(error, OGRDELTA_USAGE, "%s: %.*s must be a number from 1 to %s", option, (int)name,
                          option, od_grouped((uint64_t)most).text);
    *count = number.integer;
    return OGRDELTA_OK;
}

static od_status check_option(const char *option, od_error *error)
{
    static const char *const refused[][2] = {
        {"RUN=", "open DELTA: with it, which reads a sharded store too"},
        {"SINCE=", "open DELTA: with it, which reads a sharded store too"},
        {"AS_OF=", "open DELTA: with it, which reads a sharded store too"},
        {"HISTORY=", "open DELTA: with it, which reads a sharded store too"},
        {"CONSUMER=", "open DELTA: with it, which reads a sharded store too"},
        {"AUDIT=", "open DELTA: with it, which reads a sharded store too"},
        {"KEY=", "use `ogrdelta log -key`"},
        {"KINDS=", "the output must hold the whole delta. Replay the run with RUN and KINDS"},
        {"NUM_THREADS=", "each task is one thread. Start more workers"},
        {"HOLD=", "hold rows on a single machine"},
        {"LAYER=", "it takes a policy of one layer"},
        {"DELTA_ID=", "its output has the id of what it committed"},
        {"COMMIT=", "use -dry-run to commit nothing"},
        {"INSPECT=", "a refusal explains itself"},
        {"SHARE=", "each run reads the delivery"},
        {"CATCH_UP=", "each run reads the delivery"}};
    for (size_t i = 0; i < OD_COUNT(refused); i++)
        if (STARTS_WITH_CI(option, refused[i][0]))
            return od_fail_as(error, OGRDELTA_USAGE, "%.*s does not work on a cluster: %s",
                              (int)strlen(refused[i][0]) - 1, refused[i][0], refused[i][1]);
    return OGRDELTA_OK;
}

static od_status make_tracker(ogrdelta_cluster *cluster, const char *policy, const char *const *options,
                              od_error *error)
{
    od_status status;
    char **passed = NULL;
    for (; options && *options; options++) {
        OD_GOTO(check_option(*options, error));
        if (STARTS_WITH_CI(*options, "SHARDS="))
            OD_GOTO(read_count(*options, OD_MOST_SHARDS, &cluster->shards_wanted, error));
        else if (STARTS_WITH_CI(*options, "RANGE_ROWS="))
            OD_GOTO(read_count(*options, INT32_MAX, &cluster->range_rows, error));
        else
            passed = CSLAddString(passed, *options);
    }
    OD_GOTO(od_options_parse((const char *const *)passed, &cluster->arena, &cluster->options, error));
    status = od_tracker_new(policy, cluster->options.policy_text, cluster->options.store, &cluster->tracker,
                            error);
cleanup:
    CSLDestroy(passed);
    return status;
}

static od_status check_policy(const od_policy *policy, od_error *error)
{
    if (policy->match.mode)
        return od_fail_as(error, OGRDELTA_USAGE,
                          "%s: match does not work on a cluster, as it must see all changed rows together. "
                          "Remove it, or run on one machine",
                          od_policy_location(policy, "match").text);
    if (policy->bad_rows.hold)
        return od_fail_as(error, OGRDELTA_USAGE,
                          "%s: bad_rows.mode hold does not work on a cluster. Set it to error",
                          od_policy_location(policy, "bad_rows.mode").text);
    if (policy->incremental.mode == OD_FULL)
        return OGRDELTA_OK;
    return od_fail_as(
        error, OGRDELTA_USAGE,
        "%s: incremental.mode %s does not work on a cluster, which hashes every row. Set it to full",
        od_policy_location(policy, "incremental.mode").text,
        policy->incremental.mode == OD_STATEFUL ? "stateful" : "rolling_window");
}

static uint64_t estimate_rows(const od_pending *run)
{
    uint64_t rows = 0;
    for (size_t i = 0; run->source && i < run->intake.parts.count; i++) {
        int64_t declared = od_source_expects(run->source, i);
        rows += declared > 0 ? (uint64_t)declared : 0;
        for (size_t j = 0; declared < 0 && j < run->intake.files[i].count; j++)
            rows += (uint64_t)run->intake.files[i].items[j].size / BYTES_IN_A_ROW;
    }
    return rows;
}

static od_status choose_shards(ogrdelta_cluster *cluster, od_error *error)
{
    const od_tracker *tracker = cluster->tracker;
    int64_t fixed = tracker->store.manifest.shards, wanted = cluster->shards_wanted;
    if (fixed && wanted && wanted != fixed)
        return od_fail_as(error, OGRDELTA_USAGE,
                          "the store %s has %" PRId64 " shards, and their number cannot change. Leave out "
                          "-shards, or start a new store",
                          tracker->store_path, fixed);
    uint64_t needed = (estimate_rows(&cluster->run) + KEYS_IN_A_SHARD / 2) / KEYS_IN_A_SHARD;
    needed = needed < 1 ? 1 : needed > OD_MOST_SHARDS ? OD_MOST_SHARDS : needed;
    cluster->plan.manifest.shards = fixed ? fixed : wanted ? wanted : (int64_t)needed;
    cluster->plan.manifest.generation = tracker->store.manifest.generation + 1;
    return od_token_new(cluster->plan.manifest.token, error);
}

static od_status add_tasks(ogrdelta_cluster *cluster, size_t part, const char *here, od_buffer *tasks,
                           od_error *error)
{
    od_arena *arena = &cluster->arena;
    od_task task = {.part_number = part, .part = cluster->run.intake.parts.items[part]};
    od_buffer ranges = {0};
    if (strstr(task.part.name, "/vsimem/") || strstr(task.part.name, "/vsistdin"))
        return od_fail_as(
            error, OGRDELTA_USAGE,
            "the source %s does not work on a cluster, as no worker can read it. Save it to a file",
            task.part.label);
    task.part.name = od_resolve_path(arena, here, task.part.name);
    od_status status = od_source_split(cluster->run.source, part, cluster->range_rows, &ranges, error);
    for (size_t i = 0; status == OGRDELTA_OK && i < OD_ITEM_COUNT(&ranges, od_range); i++) {
        od_buffer out = {0};
        task.number = cluster->plan.tasks++;
        task.range = OD_ITEMS(&ranges, od_range)[i];
        od_task_put(&out, &task);
        od_span bytes = od_arena_take(arena, &out);
        od_put(tasks, &bytes, sizeof bytes);
    }
    od_buffer_free(&ranges);
    return status;
}

static void add_all(od_strings *list, od_arena *arena, const char *const *items)
{
    for (; items && *items; items++)
        od_strings_add(list, arena, *items);
}

static od_status write_plan(ogrdelta_cluster *cluster, const char *here, od_error *error)
{
    od_tracker *tracker = cluster->tracker;
    od_arena *arena = &cluster->arena;
    od_cluster_plan *plan = &cluster->plan;
    od_buffer out = {0};
    char digest[OD_DIGEST_TEXT];
    OD_TRY(od_sha_text(od_span_of(tracker->policy->text), digest, error));
    plan->policy = *tracker->policy->path == '/'
                       ? tracker->policy->path
                       : od_arena_printf(arena, "%s/%s", here, tracker->policy->path);
    plan->policy_digest = od_arena_text(arena, digest);
    add_all(&plan->options, arena, cluster->options.given.items);
    od_strings_add(&plan->options, arena, od_arena_printf(arena, "STORE=%s", tracker->store_path));
    char **config = CPLGetConfigOptions();
    add_all(&plan->config, arena, (const char *const *)config);
    CSLDestroy(config);
    plan->store_id = tracker->store.head.id;
    plan->secret = (od_span){tracker->store.head.secret, sizeof tracker->store.head.secret};
    plan->skipped = cluster->run.skipped;
    od_state_put(&out, &cluster->run.state);
    plan->state = od_arena_take(arena, &out);
    if (cluster->run.source)
        od_schema_put(&out, od_source_schema(cluster->run.source));
    plan->schema = od_arena_take(arena, &out);
    od_cluster_plan_put(&out, plan);
    cluster->plan_bytes = od_arena_take(arena, &out);
    return od_arena_check(arena, error);
}

static od_status make_plan(ogrdelta_cluster *cluster, od_error *error)
{
    od_status status;
    char *here = CPLGetCurrentDir();
    const char *folder = here ? here : "/";
    OD_GOTO(choose_shards(cluster, error));
    for (size_t i = 0; cluster->run.source && i < cluster->run.intake.parts.count; i++)
        OD_GOTO(add_tasks(cluster, i, folder, &cluster->tasks, error));
    OD_GOTO(od_buffer_check(&cluster->tasks, error));
    status = write_plan(cluster, folder, error);
cleanup:
    CPLFree(here);
    return status;
}

od_status od_cluster_describe(ogrdelta_cluster *cluster, od_error *error)
{
    od_arena *arena = &cluster->arena;
    cluster->metadata = (od_strings){0};
    od_status status =
        od_tracker_describe(cluster->tracker, cluster->run.changeset, arena, &cluster->metadata, error);
    const char *const items[] = {od_arena_printf(arena, "SHARDS=%" PRId64, cluster->plan.manifest.shards),
                                 od_arena_printf(arena, "TASKS=%" PRIu64, cluster->plan.tasks),
                                 od_arena_printf(arena, "SHUFFLED_BYTES=%" PRIu64, cluster->shuffled), NULL};
    add_all(&cluster->metadata, arena, items);
    return status == OGRDELTA_OK ? od_arena_check(arena, error) : status;
}

ogrdelta_status ogrdelta_cluster_open(const char *policy, const char *const *options,
                                      ogrdelta_cluster **opened, ogrdelta_error *error)
{
    od_status status;
    ogrdelta_cluster *cluster = calloc(1, sizeof *cluster);
    *opened = NULL;
    if (!cluster)
        return od_no_memory(error);
    cluster->range_rows = ROWS_IN_A_RANGE;
    OD_GOTO(make_tracker(cluster, policy, options, error));
    cluster->tracker->for_cluster = true;
    cluster->run = (od_pending){.tracker = cluster->tracker, .options = &cluster->options.scan};
    OD_GOTO(check_policy(cluster->tracker->policy, error));
    OD_GOTO(od_tracker_read_store(cluster->tracker, error));
    OD_GOTO(od_pending_begin(&cluster->run, error));
    OD_GOTO(make_plan(cluster, error));
    OD_GOTO(od_cluster_describe(cluster, error));
    OD_GOTO(od_attempt_begin(cluster, error));
    *opened = cluster;
    cluster = NULL;
cleanup:
    ogrdelta_cluster_close(cluster);
    return status;
}

void ogrdelta_cluster_close(ogrdelta_cluster *cluster)
{
    if (!cluster)
        return;
    od_attempt_end(cluster);
    od_source_close(cluster->run.source);
    od_buffer_free(&cluster->tasks);
    od_changeset_free(cluster->run.changeset);
    od_tracker_free(cluster->tracker);
    od_arena_free(&cluster->arena);
    free(cluster);
}

const char *const *ogrdelta_cluster_metadata(const ogrdelta_cluster *cluster)
{
    return cluster->metadata.items;
}

const char *ogrdelta_cluster_take_warning(ogrdelta_cluster *cluster)
{
    const od_strings *warnings = &cluster->run.changeset->warnings;
    return cluster->warnings_taken < warnings->count ? warnings->items[cluster->warnings_taken++] : NULL;
}

ogrdelta_bytes ogrdelta_cluster_plan(const ogrdelta_cluster *cluster)
{
    return (ogrdelta_bytes){(char *)cluster->plan_bytes.data, cluster->plan_bytes.size};
}

ogrdelta_bytes ogrdelta_cluster_task(const ogrdelta_cluster *cluster, size_t task)
{
    od_span bytes = task < cluster->plan.tasks ? OD_ITEMS(&cluster->tasks, od_span)[task] : (od_span){0};
    return (ogrdelta_bytes){(char *)bytes.data, bytes.size};
}

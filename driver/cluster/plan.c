#include "cluster/plan.h"

#include <cpl_conv.h>
#include <cpl_string.h>

#include "base/record.h"
#include "store/seal.h"

void od_cluster_plan_put(od_buffer *out, const od_cluster_plan *plan)
{
    od_record_put_text(out, ogrdelta_version());
    od_record_put_text(out, plan->policy);
    od_record_put_text(out, plan->policy_digest);
    od_record_put_strings(out, &plan->options);
    od_record_put_strings(out, &plan->config);
    od_put_varint(out, (uint64_t)plan->manifest.generation);
    od_put_varint(out, (uint64_t)plan->manifest.shards);
    od_record_put_text(out, plan->manifest.token);
    od_record_put_text(out, plan->store_id);
    od_put_span(out, plan->secret);
    od_put_span(out, plan->state);
    od_put_span(out, plan->schema);
    od_put_varint(out, plan->tasks);
    od_put_varint(out, plan->skipped);
}

static od_status malformed(od_error *error)
{
    return od_fail_as(error, OGRDELTA_USAGE, "these bytes are not the plan of a cluster");
}

static od_status get_plan(od_span bytes, od_arena *arena, od_cluster_plan *plan, od_error *error)
{
    od_reader reader = od_reader_of(bytes);
    const char *version = od_record_get_text(&reader, arena);
    if (version && strcmp(version, ogrdelta_version()) != 0)
        return od_fail(error, "a worker has ogrdelta %s, but the client has %s. Install one release on all",
                       ogrdelta_version(), version);
    plan->policy = od_record_get_text(&reader, arena);
    plan->policy_digest = od_record_get_text(&reader, arena);
    plan->options = od_record_get_strings(&reader, arena);
    plan->config = od_record_get_strings(&reader, arena);
    plan->manifest.generation = (int64_t)od_get_varint(&reader);
    plan->manifest.shards = (int64_t)od_get_varint(&reader);
    const char *token = od_record_get_text(&reader, arena);
    plan->store_id = od_record_get_text(&reader, arena);
    plan->secret = od_get_span(&reader);
    plan->state = od_get_span(&reader);
    plan->schema = od_get_span(&reader);
    plan->tasks = od_get_varint(&reader);
    plan->skipped = od_get_varint(&reader);
    OD_TRY(od_arena_check(arena, error));
    if (reader.failed || reader.left || !version || !plan->policy || !plan->policy_digest || !token ||
        !plan->store_id || plan->secret.size != OD_SECRET_SIZE || plan->manifest.shards < 1)
        return malformed(error);
    (void)snprintf(plan->manifest.token, sizeof plan->manifest.token, "%s", token);
    return OGRDELTA_OK;
}

void od_task_put(od_buffer *out, const od_task *task)
{
    const uint64_t numbers[] = {task->number,
                                task->part_number,
                                task->part.dated,
                                (uint64_t)task->part.date,
                                task->range.reader,
                                (uint64_t)task->range.first,
                                (uint64_t)task->range.last,
                                task->range.offset};
    for (size_t i = 0; i < OD_COUNT(numbers); i++)
        od_put_varint(out, numbers[i]);
    od_record_put_text(out, task->part.name);
    od_record_put_text(out, task->part.label);
    od_record_put_text(out, task->part.base);
}

bool od_task_get(od_span bytes, od_arena *arena, od_task *task)
{
    od_reader reader = od_reader_of(bytes);
    task->number = od_get_varint(&reader);
    task->part_number = od_get_varint(&reader);
    task->part.dated = od_get_varint(&reader);
    task->part.date = (int64_t)od_get_varint(&reader);
    task->range.reader = (unsigned)od_get_varint(&reader);
    task->range.first = (int64_t)od_get_varint(&reader);
    task->range.last = (int64_t)od_get_varint(&reader);
    task->range.offset = od_get_varint(&reader);
    task->part.name = od_record_get_text(&reader, arena);
    task->part.label = od_record_get_text(&reader, arena);
    task->part.base = od_record_get_text(&reader, arena);
    return !reader.failed && !reader.left && task->part.name && task->part.label && task->part.base;
}

/* For this thread alone, as a worker may serve other clients. */
static void configure(od_stage *stage)
{
    stage->outer_config = CPLGetThreadLocalConfigOptions();
    stage->configured = true;
    CPLSetThreadLocalConfigOptions(stage->plan.config.items);
}

od_status od_stage_enter(od_stage *stage, ogrdelta_bytes bytes, size_t shard, od_error *error)
{
    const od_cluster_plan *plan = &stage->plan;
    OD_TRY(get_plan(od_span_from(bytes), &stage->arena, &stage->plan, error));
    if (shard >= (size_t)plan->manifest.shards)
        return od_fail_as(error, OGRDELTA_USAGE, "the store has no shard %zu", shard);
    configure(stage);
    if (od_options_parse(plan->options.items, &stage->arena, &stage->options, error) != OGRDELTA_OK ||
        od_tracker_new(plan->policy, stage->options.policy_text, stage->options.store, &stage->tracker,
                       error) != OGRDELTA_OK)
        return od_fail(error,
                       "on a worker: %s. Every worker must see the policy, the delivery and the store under "
                       "the client's paths",
                       error->message);
    stage->tracker->for_cluster = true;
    return od_tracker_read_store(stage->tracker, error);
}

static od_status check_base(const od_stage *stage, od_error *error)
{
    const od_tracker *tracker = stage->tracker;
    const od_cluster_plan *plan = &stage->plan;
    char digest[OD_DIGEST_TEXT];
    OD_TRY(od_sha_text(od_span_of(tracker->policy->text), digest, error));
    if (strcmp(digest, plan->policy_digest) != 0)
        return od_fail(error, "%s changed during the run, or is another file on a worker. Run again",
                       plan->policy);
    if (tracker->store.manifest.generation + 1 < plan->manifest.generation)
        return od_fail(error,
                       "a worker does not see the store %s as the client does. Put it on a shared drive",
                       tracker->store_path);
    if (tracker->store.manifest.generation >= plan->manifest.generation ||
        (tracker->store.summary && strcmp(tracker->store.head.id, plan->store_id) != 0))
        return od_shards_moved_on(&tracker->store, error);
    return OGRDELTA_OK;
}

od_status od_stage_join(od_stage *stage, ogrdelta_bytes bytes, size_t shard, od_error *error)
{
    OD_TRY(od_stage_enter(stage, bytes, shard, error));
    OD_TRY(check_base(stage, error));
    od_tracker *tracker = stage->tracker;
    od_state *state = &stage->state;
    (void)snprintf(tracker->store.head.id, sizeof tracker->store.head.id, "%s", stage->plan.store_id);
    memcpy(tracker->store.head.secret, stage->plan.secret.data, sizeof tracker->store.head.secret);
    if (!od_state_get(stage->plan.state, &tracker->arena, state))
        return malformed(error);
    OD_TRY(od_changeset_new(tracker, &stage->changeset, error));
    return od_changeset_use_state(tracker, stage->changeset, state, error);
}

void od_stage_leave(od_stage *stage)
{
    od_changeset_free(stage->changeset);
    od_tracker_free(stage->tracker);
    if (stage->configured)
        CPLSetThreadLocalConfigOptions((const char *const *)stage->outer_config);
    CSLDestroy(stage->outer_config);
    od_arena_free(&stage->arena);
    *stage = (od_stage){0};
}

const char *od_stage_prepared(od_stage *stage, size_t shard)
{
    return od_prepared_path(&stage->arena, stage->tracker->store_path, &stage->plan.manifest, (int64_t)shard);
}

static uint64_t seed_of(const od_cluster_plan *plan, size_t shard)
{
    return XXH3_64bits_withSeed(plan->manifest.token, strlen(plan->manifest.token), shard);
}

od_status od_parcel_seal(od_buffer *content, const od_cluster_plan *plan, size_t shard, od_error *error)
{
    return od_seal(content, seed_of(plan, shard), error);
}

bool od_parcel_open(ogrdelta_bytes parcel, const od_cluster_plan *plan, size_t shard, od_reader *content)
{
    od_span bytes = od_span_from(parcel);
    bool sealed = od_open_seal(&bytes, seed_of(plan, shard));
    *content = od_reader_of(bytes);
    return sealed;
}

/* What the leader decides once and hands to every stage, and how a stage starts from it. The bytes only pass
 * between processes of one release. */
#ifndef OD_PLAN_H
#define OD_PLAN_H

#include "store/shards.h"
#include "tracker/builder.h"

typedef struct od_cluster_plan {
    const char *policy, *policy_digest;
    od_strings options;
    od_strings config;    /* GDAL's, as NAME=value */
    od_manifest manifest; /* the generation, token and shards of this attempt */
    const char *store_id;
    od_span secret;
    od_span state;  /* the one to commit */
    od_span schema; /* of the source, before the store had its say */
    uint64_t tasks;
    bool skipped; /* see od_pending */
} od_cluster_plan;

void od_cluster_plan_put(od_buffer *out, const od_cluster_plan *plan);

/* A file, or a range of one. */
typedef struct od_task {
    uint64_t number, part_number;
    od_part part;
    od_range range;
} od_task;

void od_task_put(od_buffer *out, const od_task *task);
bool od_task_get(od_span bytes, od_arena *arena, od_task *task);

/* One stage at work. Starts as {0}, and is left after a failure too. */
typedef struct od_stage {
    od_arena arena;
    od_cluster_plan plan;
    od_options options;
    od_tracker *tracker;
    od_changeset *changeset; /* after od_stage_join; the stage fills it in */
    od_state state;
    bool configured;
    char **outer_config;
} od_stage;

/* Reads the plan and the policy, and opens the store's summary. */
od_status od_stage_enter(od_stage *stage, ogrdelta_bytes plan, size_t shard, od_error *error);

/* As od_stage_enter, for a stage before the commit: it also starts a changeset, with the leader's head and
 * layouts. */
od_status od_stage_join(od_stage *stage, ogrdelta_bytes plan, size_t shard, od_error *error);

void od_stage_leave(od_stage *stage);

/* Where the shard's changes lie. */
const char *od_stage_prepared(od_stage *stage, size_t shard);

/* output.c: the changes that classifying left for a shard, as a delta that only looks. */
od_status od_stage_load(od_stage *stage, size_t shard, ogrdelta_delta **delta, od_error *error);

/* Batches and reports end in a seal, which also ties them to their attempt and shard. */
od_status od_parcel_seal(od_buffer *content, const od_cluster_plan *plan, size_t shard, od_error *error);
bool od_parcel_open(ogrdelta_bytes parcel, const od_cluster_plan *plan, size_t shard, od_reader *content);

static inline od_span od_span_from(ogrdelta_bytes bytes)
{
    return (od_span){(const uint8_t *)bytes.data, bytes.size};
}

/* Hands the buffer's memory to the caller of the library. */
static inline ogrdelta_bytes od_hand_over(od_buffer *buffer)
{
    ogrdelta_bytes bytes = {(char *)buffer->data, buffer->size};
    *buffer = (od_buffer){0};
    return bytes;
}

#endif

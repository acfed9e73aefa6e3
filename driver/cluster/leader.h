/* The process that leads a cluster: it plans, guards and commits. */
#ifndef OD_LEADER_H
#define OD_LEADER_H

#include "cluster/plan.h"
#include "tracker/pending.h"

struct ogrdelta_cluster {
    od_arena arena;
    od_options options;
    od_tracker *tracker;
    od_pending run;
    od_strings metadata;
    size_t warnings_taken;
    od_cluster_plan plan;
    od_span plan_bytes;
    od_buffer tasks; /* an od_span for each */
    int64_t shards_wanted, range_rows;
    uint64_t shuffled;
    bool begun, made_store; /* the folders */
    bool judged, passed, committed;
};

/* Fills in the metadata, with the cluster's own items. */
od_status od_cluster_describe(ogrdelta_cluster *cluster, od_error *error);

/* commit.c */

/* Makes the folder of this attempt, and the store's if need be. */
od_status od_attempt_begin(ogrdelta_cluster *cluster, od_error *error);

/* Removes the attempts that no manifest needs any more. */
void od_attempt_end(ogrdelta_cluster *cluster);

#endif

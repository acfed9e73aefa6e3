/* One shard's part of the delta, read back from its prepared changes. */
#include "api/delta.h"
#include "cluster/plan.h"
#include "store/prepared.h"

od_status od_stage_load(od_stage *stage, size_t shard, ogrdelta_delta **delta, od_error *error)
{
    od_status status;
    od_changes *changes = &stage->changeset->findings.changes;
    od_dataset *dataset = NULL;
    od_prepared prepared = {0};
    od_sink sink = {.changes = changes};
    OD_GOTO(od_changes_init(changes, error));
    OD_GOTO(od_prepared_open(od_stage_prepared(stage, shard), (int64_t)shard, &prepared, error));
    sink.tally = prepared.tally;
    for (uint64_t order = 0;; order++) {
        od_change change;
        bool found = false;
        OD_GOTO(od_prepared_next(&prepared, &change, &found, error));
        if (!found)
            break;
        OD_GOTO(od_sink_hold(&sink, &change, (od_locator){.order = order}, error));
    }
    OD_GOTO(od_sink_flush(&sink, error));
    od_changes_finish(changes);
    status = od_dataset_of(stage->tracker, stage->changeset, &dataset, error);
    stage->tracker = NULL;
    stage->changeset = NULL;
    if (status == OGRDELTA_OK)
        status = od_delta_wrap(dataset, &stage->options, delta, error);
cleanup:
    od_sink_free(&sink);
    od_prepared_close(&prepared);
    return status;
}

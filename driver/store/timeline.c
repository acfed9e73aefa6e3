#include "store/timeline.h"

#include <stdlib.h>

#include "base/min_max.h"
#include "base/sort.h"

od_status od_timeline_load(const od_sidecar *sidecar, od_arena *arena, od_timeline *timeline, od_error *error)
{
    od_status status = OGRDELTA_OK;
    od_arena texts = {0};
    od_buffer found = {0};
    od_timeline_run entry = {0};
    while (entry.number < sidecar->head.last_run) {
        od_run run;
        od_arena_reset(&texts);
        OD_GOTO(od_runs_next(sidecar->summary, entry.number, &texts, &run, error));
        if (strcmp(run.store_id, entry.store_id) != 0)
            entry = (od_timeline_run){.reset_run = entry.number};
        (void)snprintf(entry.store_id, sizeof entry.store_id, "%s", run.store_id);
        entry.number = run.number;
        entry.time = run.effective;
        entry.live += run.counts[OGRDELTA_INSERTED];
        entry.live -= run.counts[OGRDELTA_DELETED];
        od_put(&found, &entry, sizeof entry);
    }
    timeline->count = OD_ITEM_COUNT(&found, od_timeline_run);
    timeline->runs = od_arena_alloc(arena, timeline->count + 1, sizeof entry);
    if (found.failed || !timeline->runs)
        OD_GOTO(od_no_memory(error));
    int64_t least = INT64_MAX;
    for (size_t i = timeline->count; i--;) {
        timeline->runs[i] = OD_ITEMS(&found, od_timeline_run)[i];
        timeline->runs[i].time = least = OD_MIN(least, timeline->runs[i].time);
    }
cleanup:
    od_buffer_free(&found);
    od_arena_free(&texts);
    return status;
}

static int by_number(const void *number, const void *run)
{
    return OD_ORDER(*(const int64_t *)number, ((const od_timeline_run *)run)->number);
}

const od_timeline_run *od_timeline_find(const od_timeline *timeline, int64_t number)
{
    return bsearch(&number, timeline->runs, timeline->count, sizeof *timeline->runs, by_number);
}

const od_timeline_run *od_timeline_at(const od_timeline *timeline, int64_t time)
{
    size_t count = timeline->count;
    while (count && timeline->runs[count - 1].time > time)
        count--;
    return count ? &timeline->runs[count - 1] : NULL;
}

od_status od_standing_run(const od_sidecar *sidecar, od_arena *arena, od_run *run, od_error *error)
{
    for (int64_t number = sidecar->head.last_run; number > sidecar->head.reset_run; number = run->base) {
        OD_TRY(od_runs_get(sidecar->summary, number, arena, run, error));
        if (!run->undoes)
            return OGRDELTA_OK;
        OD_TRY(od_runs_get(sidecar->summary, run->base, arena, run, error));
    }
    *run = (od_run){0};
    return OGRDELTA_OK;
}

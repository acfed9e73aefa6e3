/* How old a delivery is: the time that it speaks of, and whether an earlier run has had it already. */
#include <inttypes.h>

#include "base/min_max.h"
#include "store/timeline.h"
#include "tracker/pending.h"

static void date_run(const od_pending *pending, od_run *run)
{
    const od_parts *parts = &pending->intake.parts;
    if (pending->options->effective.given) {
        run->dating = OD_DATED_BY_OPTION;
        run->effective = pending->options->effective.time;
    } else if (parts->series && parts->count) {
        run->dating = OD_DATED_BY_NAME;
        run->effective = parts->items[parts->count - 1].date * 1000;
    }
}

/* Where neither was given EFFECTIVE, only the guard on {date} judges: a file is often older than the commit
 * before it. */
static void check_time(const od_pending *pending, const od_run *run, const od_run *last,
                       od_objections *objections)
{
    od_arena *arena = &pending->changeset->arena;
    bool is_now = run->dating == OD_DATED_BY_COMMIT;
    od_value now = od_time(is_now ? od_now() : run->effective), before = od_time(last->effective);
    if ((run->dating != OD_DATED_BY_OPTION && last->dating != OD_DATED_BY_OPTION) ||
        (is_now && !od_changeset_makes_run(pending->changeset)) ||
        od_moment_micros(&now.moment) >= last->effective)
        return;
    od_strings_add(&objections->guards, arena, "EFFECTIVE");
    od_strings_add(
        &objections->reasons, arena,
        od_arena_printf(arena, "the delivery's time is %s%s, which is older than that of run %" PRId64 ", %s",
                        is_now ? "the present, " : "", od_value_show(&now).text, last->number,
                        od_value_show(&before).text));
}

/* A delivery whose run was rolled back comes again on purpose. */
static od_status warn_if_old(const od_pending *pending, uint64_t mark, const od_run *last, od_error *error)
{
    enum { MOST_RUNS = 1000 };
    od_status status = OGRDELTA_OK;
    od_changeset *made = pending->changeset;
    od_arena texts = {0};
    const char *warning = NULL, *earlier = NULL;
    od_run run = {.number = OD_MAX(made->head->reset_run, last->number - MOST_RUNS)};
    while (run.number < last->base) {
        od_arena_reset(&texts);
        OD_GOTO(od_runs_next(pending->tracker->store.summary, run.number, &texts, &run, error));
        warning = run.undoes ? earlier : warning;
        earlier = warning;
        if (run.source_mark == mark)
            warning =
                od_arena_printf(&made->arena,
                                "%s is the delivery of run %" PRId64 " (%s), not of the last, run %" PRId64
                                ". Its changes undo what came since. If that is not meant, name the new "
                                "delivery with SOURCE or -source",
                                made->source_name, run.number, run.source_name, last->number);
    }
    if (warning)
        od_strings_add(&made->warnings, &made->arena, warning);
cleanup:
    od_arena_free(&texts);
    return status;
}

od_status od_pending_date(const od_pending *pending, od_run *run, od_objections *objections, od_error *error)
{
    od_status status;
    od_run last;
    bool makes_run = od_changeset_makes_run(pending->changeset) && !pending->tracker->is_temporary;
    date_run(pending, run);
    if (makes_run)
        run->source_mark = od_intake_mark(&pending->intake);
    OD_GOTO(od_standing_run(&pending->tracker->store, &pending->changeset->arena, &last, error));
    if (last.number)
        check_time(pending, run, &last, objections);
    if (run->source_mark && run->source_mark != last.source_mark)
        status = warn_if_old(pending, run->source_mark, &last, error);
cleanup:
    od_store_release(pending->tracker->store.summary);
    return status;
}

int64_t od_tracker_effective(od_tracker *tracker, const od_changeset *changeset)
{
    if (!tracker->commit_time)
        tracker->commit_time = od_now();
    bool dated = changeset->commit && changeset->commit->run.dating != OD_DATED_BY_COMMIT;
    return dated ? changeset->commit->run.effective : tracker->commit_time / 1000 * 1000;
}

#include "diff/guards.h"

#include <math.h>

#include "base/number.h"

static void object(od_objections *objections, od_arena *arena, const char *guard, const char *reason)
{
    od_strings_add(&objections->guards, arena, guard);
    od_strings_add(&objections->reasons, arena, reason);
}

static void check_ceiling(const od_case *facts, const char *key, double ceiling, uint64_t count,
                          const char *what, od_arena *arena, od_objections *objections)
{
    double ratio = (double)count / (double)facts->head->live;
    if (!(ratio > ceiling))
        return;
    char figures[3][OD_NUMBER_TEXT];
    od_print_c(figures[0], OD_NUMBER_TEXT, "%.4g", ratio);
    od_print_c(figures[1], OD_NUMBER_TEXT, "%g", ceiling);
    od_print_c(figures[2], OD_NUMBER_TEXT, "%g", floor(ratio * 100 + 1) / 100);
    object(objections, arena, key,
           od_arena_printf(arena,
                           "%s %s%s against %s stored rows make a ratio of %s, above the ceiling of %s (%s). "
                           "\"%s: %s\" would let them through",
                           od_grouped(count).text, what, count == 1 ? "" : "s",
                           od_grouped(facts->head->live).text, figures[0], figures[1],
                           od_policy_location(facts->policy, key).text, strchr(key, '.') + 1, figures[2]));
    objections->about_rows = true;
}

static void check_rows(const od_case *facts, od_arena *arena, od_objections *objections)
{
    const od_policy *policy = facts->policy;
    const od_tally *tally = &facts->findings->changes.tally;
    uint64_t live = facts->head->live, deleted = tally->counts[OGRDELTA_DELETED];
    if (policy->source.complete && !facts->findings->rows && deleted)
        object(objections, arena, "source.complete",
               od_arena_printf(arena, "the delivery is empty, but the store has %s rows",
                               od_grouped(live).text));
    check_ceiling(facts, "apply.require_delta_ratio_below", policy->apply.delta_ceiling,
                  od_tally_changes(tally) - tally->counts[OGRDELTA_REHASHED], "change", arena, objections);
    check_ceiling(facts, "apply.require_delete_ratio_below", policy->apply.delete_ceiling, deleted, "delete",
                  arena, objections);
    uint64_t had_shape = live - deleted - tally->shapeless;
    if (policy->geometry.hashed && 2 * tally->gone_null > had_shape) {
        object(objections, arena, "hash.geometry",
               od_arena_printf(
                   arena,
                   "%s of %s geometries have gone null or empty. The delivery may be damaged, or need "
                   "source.open_options to find its geometry",
                   od_grouped(tally->gone_null).text, od_grouped(had_shape).text));
        objections->about_rows = true;
    }
}

static void check_setting(const od_case *facts, const char *key, const char *before, const char *now,
                          od_arena *arena, od_objections *objections)
{
    if (before && now ? od_span_equal(od_trim(od_span_of(before)), od_trim(od_span_of(now))) : before == now)
        return;
    od_value old_value = od_text(before), new_value = od_text(now);
    object(objections, arena, key,
           od_arena_printf(arena,
                           "it was %s in the last run, and is %s now (%s), so other rows are delivered",
                           before ? od_value_show(&old_value).text : "not set",
                           now ? od_value_show(&new_value).text : "not set",
                           od_policy_location(facts->policy, key).text));
}

static void check_source(const od_case *facts, od_arena *arena, od_objections *objections)
{
    const od_state *before = facts->stored, *now = facts->state;
    check_setting(facts, "source.where", before->where, now->where, arena, objections);
    check_setting(facts, "source.sql", before->sql, now->sql, arena, objections);
    check_setting(facts, "source.complete", before->complete ? "true" : "false",
                  now->complete ? "true" : "false", arena, objections);
    if (before->date.tag == OD_NULL || now->date.tag == OD_NULL || now->date.integer >= before->date.integer)
        return;
    char dates[2][OD_MOMENT_TEXT];
    const int64_t instants[] = {now->date.integer, before->date.integer};
    for (size_t i = 0; i < 2; i++) {
        od_moment moment = od_moment_at(instants[i]);
        od_moment_print(&moment, true, moment.hour || moment.minute || moment.millis, dates[i]);
    }
    object(objections, arena, "source.path",
           od_arena_printf(arena, "the newest {date} is %s, which is older than the last run's, %s", dates[0],
                           dates[1]));
}

/* A batch deletes nothing, so only an update can undo what a later one said. */
static void check_series(const od_case *facts, od_arena *arena, od_objections *objections)
{
    enum { MOST_NAMED = 5 };
    od_strings named = facts->absent;
    if (!named.count || !facts->findings->changes.tally.counts[OGRDELTA_UPDATED])
        return;
    named.count = named.count < MOST_NAMED ? named.count : MOST_NAMED;
    object(objections, arena, "source.path",
           od_arena_printf(
               arena,
               "an older file was read, whose rows may undo those of later files that are no longer there. "
               "Put back %s%s, so that all are read in order",
               od_strings_joined(&named, ", ", arena),
               facts->absent.count > MOST_NAMED ? " and those after them" : ""));
}

od_status od_guards_check(const od_case *facts, od_arena *arena, od_objections *objections, od_error *error)
{
    if (facts->stored)
        check_source(facts, arena, objections);
    check_series(facts, arena, objections);
    if (facts->head->live)
        check_rows(facts, arena, objections);
    return od_arena_check(arena, error);
}

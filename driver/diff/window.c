#include "diff/window.h"

#include <math.h>

#include "base/number.h"

enum { DAY = 86400000, FURTHEST_WEST = DAY / 2 };

static od_value instant_stamp(int64_t instant)
{
    return (od_value){.tag = OD_DATETIME, .moment = od_moment_at(instant)};
}

static long double size_of(const od_value *stamp)
{
    if (od_is_moment(stamp))
        return (long double)od_moment_instant(&stamp->moment);
    return stamp->tag == OD_INTEGER ? (long double)stamp->integer : stamp->real;
}

/* False if either is null. */
static bool is_below(const od_value *stamp, const od_value *other)
{
    return stamp->tag != OD_NULL && other->tag != OD_NULL && size_of(stamp) < size_of(other);
}

static od_value in_utc(od_value stamp)
{
    return od_is_moment(&stamp) ? instant_stamp(od_moment_instant(&stamp.moment)) : stamp;
}

od_window od_window_make(const od_policy *policy, const od_schema *schema, const od_state *stored,
                         int64_t started, bool everything)
{
    od_window window = {.column = -1, .name = policy->incremental.column, .now = started / 1000};
    if (policy->incremental.mode == OD_FULL)
        return window;
    window.column = od_schema_find(schema, window.name, false);
    window.floor = in_utc(policy->incremental.initial_value);
    if (stored && policy->incremental.mode == OD_STATEFUL) {
        window.start = stored->mark;
    } else if (stored) {
        window.rolls = true;
        /* After a pause, the window reaches back to the last scan. */
        double from = (double)window.now - policy->incremental.lookback_days * DAY;
        window.start = instant_stamp((int64_t)fmax(fmin(from, (double)stored->started / 1000), -6e13));
    }
    /* Among a key's several rows, an old one may matter because of a new one, or of one that is gone. */
    bool grouped = policy->source.complete && policy->duplicates != OD_DUPLICATES_ERROR;
    window.skips_old = !everything && !grouped && window.start.tag != OD_NULL;
    return window;
}

static od_status read_stamp(const od_window *window, const od_value *value, od_value *stamp, od_error *error)
{
    *stamp = *value;
    if (value->tag == OD_TEXT && !od_number_parse(value->bytes, stamp) &&
        !od_moment_parse(value->bytes, stamp) && (value->loose || !od_trim(value->bytes).size))
        stamp->tag = OD_NULL;
    if (stamp->tag != OD_INTEGER && od_is_number(stamp) && !isfinite(stamp->real))
        stamp->tag = OD_NULL;
    if (stamp->tag == OD_NULL)
        return OGRDELTA_OK;
    if (!od_is_number(stamp) && stamp->tag != OD_DATE && stamp->tag != OD_DATETIME)
        return od_fail(
            error,
            "column %s: %s is neither a number nor a date, as incremental.column must be. If it is in "
            "another spelling, give the column a type in hash.columns",
            window->name, od_value_show(value).text);
    const od_value *known = window->start.tag != OD_NULL ? &window->start : &window->floor;
    if (known->tag != OD_NULL && od_is_number(known) != od_is_number(stamp))
        return od_fail(error, "column %s: %s cannot be compared with %s, where the incremental scan starts",
                       window->name, od_value_show(value).text, od_value_show(known).text);
    return OGRDELTA_OK;
}

/* The latest time that a stamp may stand for. A date is its whole day, and so is a midnight, which is what
 * many formats make of a date. Against our clock, a stamp without a zone may be a local time anywhere. */
static od_value latest(const od_window *window, const od_value *stamp)
{
    if (!od_is_moment(stamp))
        return *stamp;
    const od_moment *moment = &stamp->moment;
    bool whole_day = !moment->hour && !moment->minute && !moment->millis;
    bool anywhere = window->rolls && (whole_day || moment->zone <= 1);
    return instant_stamp(od_moment_instant(moment) + (whole_day ? DAY - 1 : 0) +
                         (anywhere ? FURTHEST_WEST : 0));
}

od_value od_window_minimum(od_value start)
{
    return od_is_moment(&start) ? instant_stamp(od_moment_instant(&start.moment) - DAY - FURTHEST_WEST)
                                : start;
}

od_status od_window_locate(const od_window *window, const od_value *row, od_value *stamp, od_reach *reach,
                           od_error *error)
{
    OD_TRY(read_stamp(window, &row[window->column], stamp, error));
    od_value end = latest(window, stamp);
    *reach = is_below(&end, &window->floor) ? OD_NEVER : is_below(&end, &window->start) ? OD_OLD : OD_WANTED;
    return OGRDELTA_OK;
}

void od_window_raise(const od_window *window, od_value *mark, const od_value *stamp)
{
    if (od_is_moment(stamp) && od_moment_instant(&stamp->moment) > window->now)
        return;
    if (mark->tag == OD_NULL || is_below(mark, stamp))
        *mark = in_utc(*stamp);
}

void od_stamp_lower(od_value *least, const od_value *stamp)
{
    if (is_below(stamp, least))
        *least = in_utc(*stamp);
}

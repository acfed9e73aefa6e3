/* Here a row is a segment of `a` and a column is a segment of `b`. The pairs of points within reach form a
 * convex set in each cell, so only the sides of the cells need to be looked at. */
#include "canon/geometry/trail.h"

/* A part of a segment, in fractions of its length. It is empty if `from` is beyond `to`. */
typedef struct stretch {
    double from, to;
} stretch;

/* Where the search stands in one row. */
typedef struct row_state {
    size_t column;
    size_t passed;           /* entering the row before this column gives nothing new */
    double along_a, along_b; /* where the cell was entered */
} row_state;

typedef struct search {
    od_trail *trail;
    row_state *rows;
    size_t row_count;
} search;

static const stretch nowhere = {1, 0};

/* Keeps the part of the stretch where a coordinate that goes from `start` to `end` is near `value`. */
static void narrow(stretch *s, double value, double start, double end, double reach)
{
    double offset = value - start, length = end - start;
    stretch allowed;
    if (length != 0 && isfinite(length) && isfinite(offset)) {
        double signed_reach = copysign(reach, length);
        allowed = (stretch){(offset - signed_reach) / length, (offset + signed_reach) / length};
    } else {
        allowed = (stretch){od_near(value, start, reach) ? 0 : 1, od_near(value, end, reach) ? 1 : 0};
    }
    s->from = allowed.from > s->from ? allowed.from : s->from;
    s->to = allowed.to < s->to ? allowed.to : s->to;
}

/* The part of a segment of the route that is near the vertex. */
static stretch near_part(od_trail *trail, const od_vertex *vertex, const od_route *route, size_t segment)
{
    const od_vertex *start = od_route_at(route, segment), *end = od_route_at(route, segment + 1);
    stretch s = {0, 1};
    trail->work -= 2;
    for (int axis = 0; axis < trail->axes; axis++) {
        narrow(&s, vertex->at[axis], start->at[axis], end->at[axis], trail->reach[axis]);
        if (s.from > s.to)
            return nowhere;
    }
    /* As an axis with no tolerance, being a control point makes arcs pair up vertex for vertex. */
    narrow(&s, vertex->control, start->control, end->control, 0);
    return s;
}

/* The first point at which the cell of `state` can be left for the row below, or a negative number. */
static double exit_below(od_trail *trail, size_t row, const row_state *state)
{
    stretch s = near_part(trail, od_route_at(&trail->a, row + 1), &trail->b, state->column);
    double at = s.from > state->along_b ? s.from : state->along_b;
    return at <= s.to ? at : -1;
}

static bool move_down(od_trail *trail, size_t row, row_state *state)
{
    row_state *below = state + 1;
    double at = state->column < below->passed ? -1 : exit_below(trail, row, state);
    if (at >= 0)
        *below = (row_state){state->column, state->column + 1, 0, at};
    return at >= 0;
}

static bool move_right(od_trail *trail, size_t row, row_state *state, size_t last_column)
{
    stretch s = nowhere;
    if (state->column < last_column)
        s = near_part(trail, od_route_at(&trail->b, state->column + 1), &trail->a, row);
    if (s.from > s.to)
        state->passed = state->column + 1;
    double at = s.from > state->along_a ? s.from : state->along_a;
    if (at > s.to)
        return false;
    *state = (row_state){state->column + 1, state->passed, at, 0};
    return true;
}

/* Whether a way leads from a point of segment `start` of `b` out of the last row, in a column from
 * `first_goal` to `last_goal`. */
static bool descend(const search *s, size_t start, double along, size_t first_goal, size_t last_goal)
{
    size_t row = 0, deepest = 0;
    s->rows[0] = (row_state){start, start + 1, 0, along};
    while (s->trail->work >= 0) {
        row_state *state = &s->rows[row];
        if (row + 1 == s->row_count) {
            if (state->column >= first_goal && exit_below(s->trail, row, state) >= 0)
                return true;
        } else {
            if (row == deepest)
                s->rows[++deepest].passed = 0;
            if (move_down(s->trail, row, state)) {
                row++;
                continue;
            }
        }
        if (!move_right(s->trail, row, state, last_goal) && row-- == 0)
            break;
    }
    return false;
}

/* A vertex on the rim, which is the same wherever the ring starts, and which the other ring seldom passes
 * twice. */
static size_t least_vertex(const od_route *ring)
{
    size_t least = 0;
    for (size_t i = 1; i < ring->count; i++) {
        const double *here = ring->vertices[i].at, *best = ring->vertices[least].at;
        if (!ring->vertices[i].control &&
            (here[OD_X] < best[OD_X] || (here[OD_X] == best[OD_X] && here[OD_Y] < best[OD_Y])))
            least = i;
    }
    return least;
}

static bool vertex_is_near(od_trail *trail, const od_vertex *anchor, size_t column)
{
    const od_vertex *vertex = od_route_at(&trail->b, column);
    trail->work--;
    return vertex->control == anchor->control && od_trail_near(trail, anchor, vertex);
}

/* Tries each pass of `b` by one vertex of `a`. A way starts in that pass, and ends in it a lap later. */
static bool descend_from_anywhere(const search *s)
{
    od_trail *trail = s->trail;
    size_t lap = trail->b.count, first = 0;
    trail->a.start = least_vertex(&trail->a);
    const od_vertex *anchor = od_route_at(&trail->a, 0);
    while (first < lap && vertex_is_near(trail, anchor, first))
        first++;
    if (first == lap)
        return descend(s, 0, 0, lap, 2 * lap);
    trail->b.start = first;
    for (size_t start = 0; start < lap && trail->work >= 0; start++) {
        stretch pass = near_part(trail, anchor, &trail->b, start);
        if (pass.from > pass.to)
            continue;
        size_t end = start;
        while (vertex_is_near(trail, anchor, end + 1))
            end++;
        if (descend(s, start, pass.from, start + lap, end + lap))
            return true;
        start = end;
    }
    return false;
}

/* A lone vertex is a segment of no length. */
static size_t segment_count(const od_trail *trail, const od_route *route)
{
    return route->count == 1 ? 1 : od_trail_last(trail, route);
}

bool od_trail_by_outline(od_trail *trail)
{
    size_t columns = segment_count(trail, &trail->b);
    search s = {trail, NULL, segment_count(trail, &trail->a)};
    s.rows = od_shaper_scratch(trail->shaper, s.row_count * sizeof *s.rows);
    if (!s.rows)
        return false;
    if (trail->ends == OD_TRAIL_CYCLIC)
        return descend_from_anywhere(&s);
    return vertex_is_near(trail, od_route_at(&trail->a, 0), 0) &&
           vertex_is_near(trail, od_route_at(&trail->a, s.row_count), columns) &&
           descend(&s, 0, 0, columns - 1, columns - 1);
}

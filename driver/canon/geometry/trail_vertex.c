#include "canon/geometry/trail.h"

static inline bool near_at(od_trail *trail, size_t row, size_t column)
{
    trail->work--;
    return od_trail_near(trail, od_route_at(&trail->a, row), od_route_at(&trail->b, column));
}

/* The first row whose vertex is far from its partner when `b` is `offset` steps ahead; else the count. */
static size_t first_miss(od_trail *trail, size_t offset)
{
    size_t row = 0;
    while (row < trail->a.count && near_at(trail, row, row + offset))
        row++;
    return row;
}

bool od_trail_in_step(od_trail *trail)
{
    size_t count = trail->a.count;
    if (count != trail->b.count)
        return false;
    if (trail->ends != OD_TRAIL_CYCLIC)
        return first_miss(trail, 0) == count;
    /* One of the two vertices that spoiled the last offset is likely to spoil the next, so they go first. */
    size_t row = 0, column = 0;
    for (size_t offset = 0; offset < count && trail->work >= 0; offset++) {
        if (!near_at(trail, row, row + offset) || !near_at(trail, column + count - offset, column))
            continue;
        row = first_miss(trail, offset);
        if (row == count)
            return true;
        column = row + offset;
    }
    return false;
}

typedef struct search {
    od_trail *trail;
    size_t last_row, last_column;
    size_t *passed; /* for each row, one more than the last column that was visited */
    size_t rows;    /* how many of those are set */
} search;

static bool enter(search *s, size_t row, size_t column)
{
    if (row == s->rows)
        s->passed[s->rows++] = 0;
    if (column < s->passed[row] || column > s->last_column || !near_at(s->trail, row, column))
        return false;
    s->passed[row] = column + 1;
    return true;
}

/* Whether a way leads from `start` in the first row to `goal` or beyond in the last. The least such column
 * is then the last that was visited there. */
static bool descend(search *s, size_t start, size_t goal)
{
    size_t row = 0;
    if (!enter(s, 0, start))
        return false;
    while (s->trail->work >= 0) {
        size_t column = s->passed[row] - 1;
        if (row == s->last_row && column >= goal)
            return true;
        if (row < s->last_row && (enter(s, row + 1, column) || enter(s, row + 1, column + 1)))
            row++;
        else if (!enter(s, row, column + 1) && row-- == 0)
            break;
    }
    return false;
}

bool od_trail_by_vertex(od_trail *trail)
{
    size_t lap = trail->b.count;
    search s = {trail, od_trail_last(trail, &trail->a), od_trail_last(trail, &trail->b), NULL, 0};
    s.passed = od_shaper_scratch(trail->shaper, (s.last_row + 1) * sizeof *s.passed);
    if (!s.passed)
        return false;
    if (trail->ends != OD_TRAIL_CYCLIC)
        return near_at(trail, s.last_row, s.last_column) && descend(&s, 0, s.last_column);
    /* A way must end one lap after its start. Dead ends stay dead for later starts. If the leftmost way ends
     * late, then so do those of all the starts that are more than a lap before its end. */
    s.last_column = 2 * lap - 1;
    for (size_t start = 0; start < lap && trail->work >= 0;) {
        if (!descend(&s, start, start + lap)) {
            start++;
            continue;
        }
        size_t end = s.passed[s.last_row] - 1;
        if (end == start + lap)
            return true;
        start = end - lap;
        s.rows = 0;
    }
    return false;
}

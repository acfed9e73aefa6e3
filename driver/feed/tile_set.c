#include "feed/tile_set.h"

#include <math.h>

#include "base/sort.h"

enum { RUNS_BEFORE_A_MERGE = 1 << 12, SPARE_CROSSINGS = 1 << 22 };

/* A tile's number is its zoom, x and y, in that order of weight. Y has a bit to spare, so that the end of one
 * column is not next to the start of another. */
enum { X_SHIFT = OD_HIGHEST_ZOOM + 1, ZOOM_SHIFT = X_SHIFT + OD_HIGHEST_ZOOM };

typedef struct run {
    uint64_t first, last;
} run;

/* Where a ring crosses the middle of a column. */
typedef struct crossing {
    uint64_t column;
    double y;
} crossing;

void od_tile_set_free(od_tile_set *set)
{
    od_buffer_free(&set->runs);
    od_buffer_free(&set->crossings);
}

void od_tile_set_merge(od_tile_set *set)
{
    run *runs = OD_ITEMS(&set->runs, run);
    size_t count = OD_ITEM_COUNT(&set->runs, run), kept = 0;
    uint64_t tiles = 0;
    if (count)
        od_sort(runs, count, sizeof *runs, 0, NULL);
    for (size_t i = 0; i < count; i++) {
        if (!kept || runs[i].first > runs[kept - 1].last + 1)
            runs[kept++] = runs[i];
        else if (runs[i].last > runs[kept - 1].last)
            runs[kept - 1].last = runs[i].last;
    }
    for (size_t i = 0; i < kept; i++)
        tiles += runs[i].last - runs[i].first + 1;
    set->runs.size = kept * sizeof *runs;
    set->merged = kept;
    set->is_full |= tiles > set->limit;
}

static uint64_t wrapped(int zoom, int64_t column)
{
    return (uint64_t)column & (((uint64_t)1 << zoom) - 1);
}

/* The tiles of one column from `top` to `bottom`, as far as they are on the map. */
static void add_run(od_tile_set *set, int zoom, uint64_t column, double top, double bottom)
{
    double size = ldexp(1, zoom);
    if (bottom < 0 || top >= size)
        return;
    uint64_t start = (uint64_t)zoom << ZOOM_SHIFT | column << X_SHIFT;
    od_put(&set->runs, &(run){start + (uint64_t)fmax(top, 0), start + (uint64_t)fmin(bottom, size - 1)},
           sizeof(run));
    if (OD_ITEM_COUNT(&set->runs, run) > 2 * set->merged + RUNS_BEFORE_A_MERGE)
        od_tile_set_merge(set);
}

/* An edge in units of tiles, from west to east. */
typedef struct edge {
    od_map_point west, east;
} edge;

/* The edge that ends at `to`; at the start of a path, that point alone. */
static edge edge_to(const od_map_point *to, int zoom)
{
    const od_map_point *from = to->starts_path ? to : to - 1;
    od_map_point a = {.x = ldexp(from->x, zoom), .y = ldexp(from->y, zoom)},
                 b = {.x = ldexp(to->x, zoom), .y = ldexp(to->y, zoom)};
    return a.x <= b.x ? (edge){a, b} : (edge){b, a};
}

/* `x` lies between the ends, which differ in it. */
static double y_at(const edge *line, double x)
{
    return line->west.y + (line->east.y - line->west.y) * (x - line->west.x) / (line->east.x - line->west.x);
}

static void draw_edge(od_tile_set *set, int zoom, edge line)
{
    double margin = set->buffer;
    int64_t last = (int64_t)floor(line.east.x + margin);
    if (fmax(line.west.y, line.east.y) < -margin || fmin(line.west.y, line.east.y) >= ldexp(1, zoom) + margin)
        return;
    for (int64_t column = (int64_t)floor(line.west.x - margin); column <= last && !set->is_full; column++) {
        double from = (double)column - margin, to = (double)column + 1 + margin;
        double a = from <= line.west.x ? line.west.y : y_at(&line, from),
               b = to >= line.east.x ? line.east.y : y_at(&line, to);
        add_run(set, zoom, wrapped(zoom, column), fmin(a, b) - margin, fmax(a, b) + margin);
    }
}

static void list_crossings(od_tile_set *set, int zoom, edge line)
{
    int64_t end = (int64_t)ceil(line.east.x - 0.5);
    for (int64_t column = (int64_t)ceil(line.west.x - 0.5); column < end && !set->is_full; column++) {
        od_put(&set->crossings, &(crossing){wrapped(zoom, column), y_at(&line, (double)column + 0.5)},
               sizeof(crossing));
        /* An outline that runs beyond the map's edge has not been counted as tiles. */
        set->is_full = OD_ITEM_COUNT(&set->crossings, crossing) / 4 > set->limit + SPARE_CROSSINGS;
    }
}

static int by_y(const void *a, const void *b)
{
    return OD_ORDER(((const crossing *)a)->y, ((const crossing *)b)->y);
}

od_status od_tile_set_draw(od_tile_set *set, int zoom, const od_map_point *points, size_t count, bool fill,
                           od_error *error)
{
    bool north = true, south = true; /* of the map, all of it */
    for (size_t i = 0; i < count; i++) {
        draw_edge(set, zoom, edge_to(&points[i], zoom));
        north &= points[i].y < 0;
        south &= points[i].y > 1;
    }
    /* A tile that the outline misses is inside if the middle of its column is. */
    set->crossings.size = 0;
    for (size_t i = 0; fill && !north && !south && i < count; i++)
        list_crossings(set, zoom, edge_to(&points[i], zoom));
    OD_TRY(od_buffer_check(&set->crossings, error));
    crossing *crossings = OD_ITEMS(&set->crossings, crossing);
    size_t crossed = set->is_full ? 0 : OD_ITEM_COUNT(&set->crossings, crossing);
    if (crossed)
        od_sort(crossings, crossed, sizeof *crossings, 0, by_y);
    for (size_t i = 0; i + 1 < crossed && !set->is_full; i += 2)
        add_run(set, zoom, crossings[i].column, crossings[i].y, crossings[i + 1].y);
    return od_buffer_check(&set->runs, error);
}

od_status od_tile_set_each(const od_tile_set *set, od_tile_visitor *visit, void *context, od_error *error)
{
    const run *runs = OD_ITEMS(&set->runs, run);
    for (size_t i = 0; i < OD_ITEM_COUNT(&set->runs, run); i++)
        for (uint64_t tile = runs[i].first; tile <= runs[i].last; tile++)
            OD_TRY(visit(context, (int)(tile >> ZOOM_SHIFT),
                         (uint32_t)wrapped(OD_HIGHEST_ZOOM, (int64_t)(tile >> X_SHIFT)),
                         (uint32_t)wrapped(OD_HIGHEST_ZOOM, (int64_t)tile), error));
    return OGRDELTA_OK;
}

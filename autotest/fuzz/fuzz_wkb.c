/* The input is a byte of rules, a byte of flags, the size of one geometry in two bytes, then two geometries.
 */
#include <math.h>

#include "base/wkb_pack.h"
#include "canon/geometry/shape.h"
#include "fuzz.h"

enum { RULE_IGNORE = 15, RULE_FIXED_RINGS = 16, RULE_WIDE = 32, RULE_FINE = 64 };

/* Random doubles are never near each other, so CROWDED puts every vertex on a few points. */
enum { PACKED = 1, CROWDED = 2 };

typedef struct trial {
    od_shaper *shaper;
    od_grid grid;
    od_arena arena;
} trial;

typedef struct edit {
    double (*change)(double coordinate, double tolerance);
    double tolerance;
} edit;

static double crowd(double coordinate, double tolerance)
{
    uint64_t bits;
    memcpy(&bits, &coordinate, sizeof bits);
    return (double)(((bits >> 48) + bits) & 15) * tolerance * 0.7;
}

static double shake(double coordinate, double tolerance)
{
    return coordinate + sin(coordinate / tolerance * 7) * tolerance * 0.98;
}

static void edit_vertices(void *context, const uint8_t *vertices, size_t count, const od_wkb_type *type)
{
    const edit *how = context;
    for (uint8_t *at = (uint8_t *)vertices; at < vertices + count * type->width * 8; at += 8)
        od_save_double(at, how->change(od_load_double(at), how->tolerance));
}

static od_span edited(trial *t, od_span wkb, double (*change)(double, double))
{
    od_span copy = od_arena_span(&t->arena, wkb);
    od_wkb_walk(copy, edit_vertices, &(edit){change, t->grid.tolerance});
    return copy;
}

static void find_last_run(void *context, const uint8_t *vertices, size_t count, const od_wkb_type *type)
{
    if (count)
        *(const uint8_t **)context = vertices + count / 2 * type->width * 8;
}

static bool match(trial *t, od_span a, od_span b)
{
    bool forth = false, back = false;
    REQUIRE(od_shapes_match(t->shaper, &t->grid, a, b, &forth, NULL) == OGRDELTA_OK);
    REQUIRE(od_shapes_match(t->shaper, &t->grid, b, a, &back, NULL) == OGRDELTA_OK);
    REQUIRE(forth == back);
    return forth;
}

static double shift(trial *t, od_span a, od_span b)
{
    double moved = -1;
    od_crs_units units = {.known = true, .angular = t->grid.normalize_rings, .size = 1};
    REQUIRE(od_shapes_shift(t->shaper, a, b, units, &moved, NULL) == OGRDELTA_OK);
    REQUIRE(!(moved < 0));
    return moved;
}

typedef struct forms {
    bool on_grid;
    od_span canonical, exact;
} forms;

static forms forms_of(trial *t, od_span wkb)
{
    od_buffer canonical = {0}, exact = {0};
    forms made = {.on_grid = od_shape_canonical(t->shaper, &t->grid, wkb, &canonical, NULL) == OGRDELTA_OK};
    REQUIRE(od_shape_exact(t->shaper, &t->grid, wkb, &exact, NULL) == OGRDELTA_OK);
    made.canonical = od_arena_take(&t->arena, &canonical);
    made.exact = od_arena_take(&t->arena, &exact);
    REQUIRE(!made.exact.size == od_wkb_is_empty(wkb));
    REQUIRE(!made.on_grid || !made.canonical.size == !made.exact.size);
    return made;
}

static void check_packing(trial *t, od_span wkb)
{
    od_buffer packed = {0};
    od_wkb_pack(wkb, &packed);
    od_reader reader = od_reader_of(od_buffer_span(&packed));
    od_span back;
    REQUIRE(od_wkb_unpack(&reader, &t->arena, &back) && !reader.left && od_span_equal(back, wkb));
    od_buffer_free(&packed);
}

static void check_pair(trial *t, od_span a, od_span b)
{
    forms of_a = forms_of(t, a), of_b = forms_of(t, b);
    bool same = match(t, a, b);
    if (od_span_equal(of_a.exact, of_b.exact)) {
        REQUIRE(same && of_a.on_grid == of_b.on_grid);
        REQUIRE(!of_a.on_grid || od_span_equal(of_a.canonical, of_b.canonical));
    }
    double moved = shift(t, a, b);
    REQUIRE(isnan(moved) || (of_a.exact.size && of_b.exact.size));
}

/* Noise is ignored, and a real edit is caught. */
static void check_edits(trial *t, od_span wkb)
{
    REQUIRE(match(t, wkb, edited(t, wkb, shake)));
    od_span moved = od_arena_span(&t->arena, wkb);
    uint8_t *vertex = NULL;
    od_wkb_walk(moved, find_last_run, &vertex);
    if (!vertex)
        return;
    od_save_double(vertex, -2 * t->grid.tolerance);
    REQUIRE(!match(t, wkb, moved) && shift(t, wkb, moved) > t->grid.tolerance);
    REQUIRE(!od_span_equal(forms_of(t, wkb).canonical, forms_of(t, moved).canonical));
}

/* No bytes unless it is a geometry. */
static od_span geometry_of(trial *t, od_span bytes, unsigned flags)
{
    od_span wkb = bytes;
    od_reader reader = od_reader_of(bytes);
    if (flags & PACKED ? !od_wkb_unpack(&reader, &t->arena, &wkb) : !od_wkb_check(wkb))
        return (od_span){0};
    REQUIRE(od_wkb_check(wkb));
    check_packing(t, wkb);
    if (flags & CROWDED) {
        wkb = edited(t, wkb, crowd);
        check_edits(t, wkb);
    }
    REQUIRE(match(t, wkb, wkb));
    return wkb;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    od_reader input = od_reader_of((od_span){data, size});
    unsigned rules = od_get_byte(&input), flags = od_get_byte(&input);
    size_t first_size = od_get_byte(&input);
    first_size |= od_get_byte(&input) << 8;
    if (first_size > input.left)
        first_size = input.left;
    od_span first = alone((od_span){od_get(&input, first_size), first_size});

    double step = rules & RULE_FINE ? 0.001 : 1, tolerance = rules & RULE_WIDE ? 3 * step : step;
    trial t = {.shaper = od_shaper_new(),
               .grid = {step, step, tolerance, tolerance, !(rules & RULE_FIXED_RINGS), rules & RULE_IGNORE}};
    REQUIRE(t.shaper);
    od_span a = geometry_of(&t, first, flags);
    check_pair(&t, a, geometry_of(&t, rest_of(&input), flags));
    od_shaper_free(t.shaper);
    od_arena_free(&t.arena);
    free((void *)first.data);
    return 0;
}

/* Short ways to write values and rules, for the tests of cells, keys and ranks. */
#ifndef OD_CELL_KIT_H
#define OD_CELL_KIT_H

#include "unit.h"

#include <locale.h>
#include <math.h>
#include <stdio.h>

#include "base/number.h"
#include "base/record.h"
#include "canon/cell.h"

#define NONE ((od_value){.tag = OD_NULL})
#define INT(integer) od_integer(integer)
#define REAL(real) od_real(real)
#define TEXT(text) od_text(text)
#define FLOAT(number) ((od_value){.tag = OD_FLOAT32, .real = (float)(number)})
#define SPAN(literal) ((od_span){(const uint8_t *)(literal), sizeof(literal) - 1})
#define BYTES(literal) od_bytes(OD_BINARY, SPAN(literal))
#define DAY(y, m, d) ((od_value){.tag = OD_DATE, .moment = {.year = (y), .month = (m), .day = (d)}})
#define LIST(...) list_of((od_value[]){__VA_ARGS__}, sizeof((od_value[]){__VA_ARGS__}) / sizeof(od_value))
#define EMPTY_LIST od_bytes(OD_LIST, SPAN(""))
#define RULE(...) (&(od_rule){__VA_ARGS__})
#define AS(name) RULE(.type = OD_TYPE_##name)
#define NULLS(...)                                                                                           \
    .null_values = {(const char *[]){__VA_ARGS__}, sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *), 0}

static od_cells *cells;
static od_arena kept;
static od_error error;

/* The tests take the locale of their environment, which must not matter. */
static inline int set_up(void **state)
{
    (void)state;
    (void)setlocale(LC_ALL, "");
    cells = od_cells_new();
    return cells ? 0 : -1;
}

static inline int tear_down(void **state)
{
    (void)state;
    od_cells_free(cells);
    od_arena_free(&kept);
    return 0;
}

/* Frees the buffer, and returns its bytes, which last until the tests end. */
static inline od_span keep(od_buffer *buffer)
{
    od_span span = od_arena_span(&kept, od_buffer_span(buffer));
    od_buffer_free(buffer);
    return span;
}

static inline const char *hex_of(od_span bytes)
{
    char *hex = od_arena_alloc(&kept, 2 * bytes.size + 1, 1);
    od_hex(bytes.data, bytes.size, hex);
    return hex;
}

static inline od_value list_of(const od_value *items, size_t count)
{
    od_buffer record = {0};
    for (size_t i = 0; i < count; i++)
        od_record_put(&record, &items[i]);
    return od_bytes(OD_LIST, keep(&record));
}

static inline od_value at(const char *text)
{
    od_value value = NONE;
    assert_true(od_moment_parse(od_span_of(text), &value));
    return value;
}

/* As printf's %e, %f or %g. */
static inline od_value printed(char style, int digits, double real)
{
    char text[400];
    od_print_c(text, sizeof text, style == 'e' ? "%.*e" : style == 'f' ? "%.*f" : "%.*g", digits, real);
    return TEXT(od_arena_text(&kept, text));
}

static inline od_span form_of(const od_rule *rule, od_value value)
{
    od_buffer out = {0};
    assert_int_equal(od_cell_canonical(cells, rule, SPAN("\0NULL"), &value, &out, &error), OGRDELTA_OK);
    return keep(&out);
}

/* Asks both ways round. */
static inline bool matches(const od_rule *rule, od_value a, od_value b)
{
    bool there = false, back = true;
    assert_int_equal(od_cells_match(cells, rule, &a, &b, &there, &error), OGRDELTA_OK);
    assert_int_equal(od_cells_match(cells, rule, &b, &a, &back, &error), OGRDELTA_OK);
    assert_int_equal(there, back);
    return there;
}

/* SplitMix64 */
static inline uint64_t draw(uint64_t *seed)
{
    uint64_t bits = *seed += 0x9E3779B97F4A7C15;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return bits ^ bits >> 31;
}

/* A finite real: any bits, a short decimal, a tie in binary, one beside a power of ten, or a plain one. */
static inline double draw_real(uint64_t *seed)
{
    uint64_t bits = draw(seed), kind = draw(seed) % 5;
    int size = (int)(draw(seed) % 40);
    double real = 0, sign = bits % 2 ? -1 : 1;
    memcpy(&real, &bits, sizeof real);
    if (kind == 0 && isfinite(real))
        return real;
    if (kind == 1)
        return sign * (double)(bits >> (20 + size)) / pow(10, size % 9);
    if (kind == 2)
        return sign * ldexp((double)(bits >> (11 + size)), -(int)(draw(seed) % 24));
    if (kind == 3)
        return sign * pow(10, size - 20) * (1 + ((double)(bits >> 58) - 32) * 0x1p-52);
    return sign * ldexp((double)(bits >> 11), size * 3 - 110);
}

#endif

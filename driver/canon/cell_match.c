#include "canon/cell.h"

#include <math.h>

#include "base/ascii.h"
#include "canon/reading.h"

static bool is_list_text(const od_value *value)
{
    size_t count;
    od_span items;
    return value->tag == OD_TEXT && od_json_split_list(value->bytes, &count, &items);
}

/* Whether one value is "(2:a,b)" for the other, which knows its own items. */
static bool lists_match(od_cells *cells, const od_rule *rule, const od_value *a, const od_reading *x,
                        const od_value *b, const od_reading *y)
{
    bool a_is_text = is_list_text(a);
    return a_is_text != is_list_text(b) &&
           od_json_match_list(&cells->arena, rule, (a_is_text ? y : x)->json, (a_is_text ? a : b)->bytes);
}

/* One time can round to two milliseconds: see od_moment_round_as_gdal. */
static bool moments_match(const od_reading *x, const od_reading *y, double seconds)
{
    return fabs((double)(x->millis - y->millis)) / 1000 <= seconds ||
           (x->millis - y->millis) * 1000 == y->moment.micros - x->moment.micros;
}

/* `x` and `y` are the readings of `a` and `b`. */
static bool readings_match(od_cells *cells, const od_rule *rule, const od_value *a, const od_reading *x,
                           const od_value *b, const od_reading *y)
{
    if (x->form != y->form)
        return false;
    if (od_span_equal(x->payload, y->payload))
        return true;
    switch (x->form) {
    case OD_FORM_NUMBER:
        return od_amounts_match(&cells->arena, &x->amount, &y->amount,
                                rule->type == OD_TYPE_BOOLEAN ? 0 : rule->tolerance);
    case OD_FORM_INSTANT:
    case OD_FORM_TIME:
        return moments_match(x, y, rule->tolerance);
    case OD_FORM_JSON:
        return od_json_match(&cells->arena, rule, x->json, y->json) || lists_match(cells, rule, a, x, b, y);
    default:
        return false;
    }
}

/* A number would lose the plus of +49 and the zeros of 007. */
static bool is_code(od_span text)
{
    size_t sign = text.data[0] == '-';
    return text.data[0] == '+' ||
           (text.size > sign + 1 && text.data[sign] == '0' && od_is_digit(text.data[sign + 1]));
}

static bool may_spell(const od_rule *rule, const od_value *value, od_type type)
{
    if (od_natural_type(value) != OD_TYPE_TEXT)
        return od_natural_type(value) == type;
    od_span text = od_trim(value->bytes);
    return text.size && (rule->trim || text.size == value->bytes.size) &&
           !(type == OD_TYPE_NUMBER && is_code(text));
}

/* Whether one value is not text, and the other spells the same in that value's own type. */
static bool spelt_alike(od_cells *cells, const od_rule *rule, const od_value *a, const od_value *b)
{
    od_type type = od_natural_type(od_natural_type(a) == OD_TYPE_TEXT ? b : a);
    od_reading x, y;
    return type != OD_TYPE_TEXT && may_spell(rule, a, type) && may_spell(rule, b, type) &&
           od_read_as(cells, rule, type, a, &x) && od_read_as(cells, rule, type, b, &y) &&
           readings_match(cells, rule, a, &x, b, &y);
}

static bool values_match(od_cells *cells, const od_rule *rule, const od_value *a, const od_value *b)
{
    od_reading x, y;
    /* A loose value comes back from a target or an export as ordinary text. */
    if (a->tag == OD_TEXT && b->tag == OD_TEXT && (a->loose || b->loose) && od_span_equal(a->bytes, b->bytes))
        return true;
    if (!od_read(cells, rule, rule->type, a, &x) || !od_read(cells, rule, rule->type, b, &y))
        return false;
    if (readings_match(cells, rule, a, &x, b, &y))
        return true;
    /* null_values must not come within the tolerance of a real value. */
    od_rule exact = *rule;
    if (x.form == OD_FORM_NULL || y.form == OD_FORM_NULL)
        exact.tolerance = 0;
    bool holds_text = rule->type == OD_TYPE_UNSET || rule->type == OD_TYPE_TEXT || rule->type == OD_TYPE_JSON;
    return holds_text && spelt_alike(cells, &exact, a, b);
}

od_status od_cells_match(od_cells *cells, const od_rule *rule, const od_value *a, const od_value *b,
                         bool *match, od_error *error)
{
    od_cells_reset(cells);
    *match = values_match(cells, rule, a, b) && !cells->arena.failed;
    return od_arena_check(&cells->arena, error);
}

#include "apply/fit.h"

#include <cpl_conv.h>
#include <ctype.h>
#include <math.h>

#include "base/number.h"
#include "base/record.h"
#include "base/wkb.h"
#include "canon/key.h"
#include "canon/reading.h"

enum { DAY = 86400000, WKB_HEADER = 5, MULTI_HEADER = 9 };

static const od_rule PLAIN = {0};

void od_fitter_free(od_fitter *fitter)
{
    od_cells_free(fitter->cells);
    od_arena_free(&fitter->arena);
    od_buffer_free(&fitter->scratch);
    od_buffer_free(&fitter->keys[0]);
    od_buffer_free(&fitter->keys[1]);
}

static bool axis_fits(od_axis axis, bool present)
{
    return axis == OD_AXIS_EITHER || (axis == OD_AXIS_ALWAYS) == present;
}

static od_span wrap(od_fitter *fitter, od_span wkb, unsigned flat)
{
    uint8_t *multi = od_arena_alloc(&fitter->arena, wkb.size + MULTI_HEADER, 1);
    if (!multi)
        return wkb;
    multi[0] = 1;
    od_save_u32(multi + 1, od_load_u32(wkb.data + 1) / 1000 * 1000 + flat);
    od_save_u32(multi + WKB_HEADER, 1);
    memcpy(multi + MULTI_HEADER, wkb.data, wkb.size);
    return (od_span){multi, wkb.size + MULTI_HEADER};
}

/* One part is the same with or without a Multi around it, and an empty geometry is the same as none. */
static bool to_geometry(od_fitter *fitter, const od_field *field, od_value *value)
{
    od_wkb_type type;
    od_span wkb = value->bytes;
    od_wkb_type_of(od_load_u32(wkb.data + 1), &type);
    OGRwkbGeometryType flat = (OGRwkbGeometryType)type.flat;
    bool fits = field->shape == wkbUnknown || OGR_GT_IsSubClassOf(flat, field->shape);
    bool axes = axis_fits(field->z, type.z) && axis_fits(field->m, type.m);
    if (fits && axes)
        return true;
    if (od_wkb_is_empty(wkb)) {
        *value = od_text(NULL);
        return true;
    }
    if (axes && OGR_GT_GetCollection(flat) == field->shape) {
        value->bytes = wrap(fitter, wkb, field->shape);
        return true;
    }
    if (!axes || OGR_GT_GetCollection(field->shape) != flat || od_load_u32(wkb.data + WKB_HEADER) != 1)
        return false;
    value->bytes = (od_span){wkb.data + MULTI_HEADER, wkb.size - MULTI_HEADER};
    return od_load_u32(value->bytes.data + 1) % 1000 == (unsigned)field->shape;
}

static bool to_text(od_fitter *fitter, int limit, od_value *value)
{
    if (value->tag != OD_TEXT) {
        fitter->scratch.size = 0;
        od_value_print(value, &fitter->scratch);
        *value = od_bytes(OD_TEXT, od_arena_span(&fitter->arena, od_buffer_span(&fitter->scratch)));
        fitter->arena.failed |= fitter->scratch.failed;
    }
    size_t characters = 0;
    for (size_t i = 0; limit != OD_NO_LIMIT && i < value->bytes.size; i++)
        characters += (value->bytes.data[i] & 0xC0) != 0x80;
    return limit == OD_NO_LIMIT || characters <= (size_t)limit;
}

static bool to_number(od_fitter *fitter, od_value *value)
{
    od_reading truth;
    od_value text = *value;
    if (text.tag != OD_TEXT)
        return od_is_number(value);
    return od_number_parse(text.bytes, value) ||
           (od_read_as(fitter->cells, &PLAIN, OD_TYPE_BOOLEAN, &text, &truth) &&
            od_number_parse(truth.payload, value));
}

static bool to_integer(const od_field *field, od_value *value)
{
    int64_t whole = value->integer;
    if (value->tag != OD_INTEGER && !od_real_is_integer(value->real, &whole))
        return false;
    *value = od_integer(whole);
    if (field->storage == OD_AS_BOOLEAN)
        return whole == 0 || whole == 1;
    int64_t most = field->limit < 64 ? ((int64_t)1 << (field->limit - 1)) - 1 : INT64_MAX;
    return whole <= most && whole >= -most - 1;
}

static double real_of(const od_value *number)
{
    return number->tag == OD_INTEGER ? (double)number->integer : number->real;
}

/* The decimal that a Float32 stands for: 0.1, not 0.10000000149. */
static double decimal_of(float narrow)
{
    char text[OD_NUMBER_TEXT];
    od_value decimal = od_real(narrow);
    od_real_print(narrow, true, text);
    od_number_parse(od_span_of(text), &decimal);
    return real_of(&decimal);
}

static bool to_real(const od_fitter *fitter, const od_field *field, od_value *value)
{
    double real = real_of(value);
    int64_t whole;
    if (value->tag == OD_INTEGER && !(od_real_is_integer(real, &whole) && whole == value->integer))
        return false;
    if (isnan(real) && !fitter->backend->has_nan)
        *value = od_text(NULL);
    else if (field->limit == 32)
        *value = (od_value){.tag = OD_FLOAT32, .real = (float)real};
    else
        *value = od_real(value->tag == OD_FLOAT32 ? decimal_of((float)real) : real);
    return field->limit != 32 || isnan(real) || (float)real == real || decimal_of((float)real) == real;
}

static bool same_number(od_fitter *fitter, const od_value *a, const od_value *b)
{
    od_error ignored;
    bool match = false;
    od_cells_match(fitter->cells, &(od_rule){.type = OD_TYPE_NUMBER}, a, b, &match, &ignored);
    return match;
}

/* The server checks the digits before the point, but would round those after it. */
static bool to_decimal(od_fitter *fitter, const od_field *field, od_value *value)
{
    char text[400];
    od_value given = *value, rounded;
    if (!to_number(fitter, value))
        return false;
    /* A whole number past 64 bits keeps all its digits. */
    if (given.tag == OD_TEXT && value->tag == OD_REAL &&
        od_target_parse(field, od_trim(given.bytes)).tag == OD_TEXT)
        *value = od_bytes(OD_TEXT, od_trim(given.bytes));
    if (field->limit == OD_NO_LIMIT || value->tag == OD_INTEGER || value->tag == OD_TEXT)
        return true;
    od_print_c(text, sizeof text, "%.*f", field->limit < 60 ? field->limit : 60, value->real);
    return od_number_parse(od_span_of(text), &rounded) && same_number(fitter, value, &rounded);
}

/* Instants are written in UTC. */
static bool to_moment(const od_field *field, od_value *value)
{
    static const int steps[] = {1000, 100, 10};
    od_value at = *value;
    if (!od_is_moment(value) && !(value->tag == OD_TEXT && od_moment_parse(value->bytes, &at)))
        return false;
    if ((at.tag == OD_TIME) != (field->storage == OD_AS_TIME) ||
        (at.tag != OD_TIME && !od_date_exists(at.moment.year, at.moment.month, at.moment.day)))
        return false;
    int64_t instant = od_moment_instant(&at.moment);
    *value = (od_value){.tag = OD_DATETIME, .moment = od_moment_at(instant)};
    if (field->storage != OD_AS_DATETIME) {
        value->tag = field->storage == OD_AS_DATE ? OD_DATE : OD_TIME;
        value->moment.zone = 0;
    }
    if (field->storage == OD_AS_TIME)
        value->moment = (od_moment){
            .hour = value->moment.hour, .minute = value->moment.minute, .millis = value->moment.millis};
    if (field->storage == OD_AS_DATE)
        return instant % DAY == 0;
    return field->limit == OD_NO_LIMIT || field->limit >= (int)OD_COUNT(steps) ||
           instant % steps[field->limit] == 0;
}

static bool to_binary(od_fitter *fitter, od_value *value)
{
    od_reading reading;
    if (value->tag == OD_BINARY)
        return true;
    if (!od_read_as(fitter->cells, &PLAIN, OD_TYPE_BINARY, value, &reading))
        return false;
    *value = od_bytes(OD_BINARY, od_arena_span(&fitter->arena, reading.payload));
    return true;
}

/* As the database will give it back: in lower case, and without braces. */
static bool to_uuid(od_fitter *fitter, od_value *value)
{
    enum { UUID_SIZE = 36 };
    od_span text = value->bytes;
    if (value->tag == OD_TEXT && text.size == UUID_SIZE + 2 && *text.data == '{')
        text = (od_span){text.data + 1, UUID_SIZE};
    uint8_t *lower = od_arena_alloc(&fitter->arena, UUID_SIZE, 1);
    if (value->tag != OD_TEXT || text.size != UUID_SIZE || !lower)
        return false;
    for (size_t i = 0; i < UUID_SIZE; i++)
        lower[i] = text.data[i] >= 'A' && text.data[i] <= 'F' ? text.data[i] | 0x20 : text.data[i];
    value->bytes = (od_span){lower, UUID_SIZE};
    return true;
}

static bool convert(od_fitter *fitter, const od_field *field, od_value *value)
{
    switch (field->storage) {
    case OD_AS_INTEGER:
    case OD_AS_BOOLEAN:
        return to_number(fitter, value) && to_integer(field, value);
    case OD_AS_REAL:
        return to_number(fitter, value) && to_real(fitter, field, value);
    case OD_AS_DECIMAL:
        return to_decimal(fitter, field, value);
    case OD_AS_DATE:
    case OD_AS_TIME:
    case OD_AS_DATETIME:
        return to_moment(field, value);
    case OD_AS_BINARY:
        return to_binary(fitter, value);
    case OD_AS_UUID:
        return to_uuid(fitter, value);
    default:
        return to_text(fitter, field->limit, value);
    }
}

static bool list_fits(od_fitter *fitter, const od_field *field, const od_value *list)
{
    od_field single = *field;
    od_reader reader = od_reader_of(list->bytes);
    od_value item;
    single.is_list = false;
    while (list->tag == OD_LIST && reader.left && od_record_get(&reader, NULL, &item))
        if (!convert(fitter, &single, &item))
            return false;
    return list->tag == OD_LIST;
}

/* In a column that is not for text, a blank is null, and so is what the policy lists as null. */
static bool spells_null(od_fitter *fitter, const od_route *route, const od_value *value)
{
    od_reading reading;
    const od_rule *rule = route->hashed ? route->hashed : route->key;
    if (value->tag != OD_TEXT || route->field->storage == OD_AS_TEXT || route->field->storage == OD_AS_OTHER)
        return false;
    return !od_trim(value->bytes).size ||
           (rule && rule->null_values.count && od_read(fitter->cells, rule, rule->type, value, &reading) &&
            reading.form == OD_FORM_NULL);
}

static bool is_identical(const od_value *a, const od_value *b)
{
    if (a->tag != b->tag || od_is_moment(a))
        return false;
    return od_is_number(a) ? a->integer == b->integer : a->bytes.data == b->bytes.data;
}

static bool keeps_meaning(od_fitter *fitter, const od_route *route, const od_value *value,
                          const od_value *fitted)
{
    od_error ignored;
    bool same = true;
    if (route->key) {
        fitter->keys[0].size = fitter->keys[1].size = 0;
        same = !od_key_put_value(fitter->cells, route->key, value, &fitter->keys[0], &ignored) &&
               !od_key_put_value(fitter->cells, route->key, fitted, &fitter->keys[1], &ignored) &&
               od_span_equal(od_buffer_span(&fitter->keys[0]), od_buffer_span(&fitter->keys[1]));
    }
    if (same && route->hashed) {
        od_rule exact = *route->hashed;
        exact.tolerance = 0;
        return !od_cells_match(fitter->cells, &exact, value, fitted, &same, &ignored) && same;
    }
    /* Where no rule says that it is a number, "007" is a code. */
    od_span text = value->tag == OD_TEXT ? value->bytes : (od_span){0};
    return same && (route->key || !od_is_number(fitted) || text.size < 2 || *text.data != '0' ||
                    !isdigit(text.data[1]));
}

bool od_fit(od_fitter *fitter, const od_route *route, const od_value *value, od_value *fitted)
{
    const od_field *field = route->field;
    *fitted = *value;
    if (value->tag == OD_NULL)
        return true;
    if (value->tag == OD_GEOMETRY)
        return to_geometry(fitter, field, fitted);
    od_cells_reset(fitter->cells);
    if (spells_null(fitter, route, value))
        *fitted = od_text(NULL);
    else if (field->is_list)
        return list_fits(fitter, field, value);
    else if (!convert(fitter, field, fitted))
        return false;
    return is_identical(value, fitted) || keeps_meaning(fitter, route, value, fitted);
}

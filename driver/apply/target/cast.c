#include "apply/target/cast.h"

#include <cpl_conv.h>
#include <float.h>
#include <math.h>

#include "apply/target/uuid.h"
#include "base/ascii.h"
#include "base/encoding.h"
#include "base/number.h"
#include "base/record.h"
#include "base/wkb.h"
#include "canon/key.h"
#include "canon/reading.h"

static const int64_t DAY = 86400000000;
enum { WKB_HEADER = 5, MULTI_HEADER = 9 };

static const od_rule NO_RULE = {0};

static const od_rule *rule_among(const od_term *terms, size_t count, const od_column *column)
{
    for (size_t i = 0; i < count && !column->is_geometry; i++)
        if (od_name_equal(terms[i].name, column->name))
            return &terms[i].rule;
    return NULL;
}

od_mapping od_mapping_of(const od_definition *definition, const od_column *column, const od_field *field)
{
    return (od_mapping){field, rule_among(definition->keys, definition->key_count, column),
                        rule_among(definition->columns, definition->column_count, column)};
}

void od_caster_free(od_caster *caster)
{
    od_cells_free(caster->cells);
    od_arena_free(&caster->arena);
    od_buffer_free(&caster->scratch);
    od_buffer_free(&caster->keys[0]);
    od_buffer_free(&caster->keys[1]);
}

static bool axis_allows(od_axis axis, bool present)
{
    return axis == OD_AXIS_EITHER || (axis == OD_AXIS_ALWAYS) == present;
}

static od_span wrap(od_caster *caster, od_span wkb, unsigned flat)
{
    uint8_t *multi = od_arena_alloc(&caster->arena, wkb.size + MULTI_HEADER, 1);
    if (!multi)
        return wkb;
    multi[0] = 1;
    od_save_u32(multi + 1, od_load_u32(wkb.data + 1) / 1000 * 1000 + flat);
    od_save_u32(multi + WKB_HEADER, 1);
    memcpy(multi + MULTI_HEADER, wkb.data, wkb.size);
    return (od_span){multi, wkb.size + MULTI_HEADER};
}

/* One part is the same with or without a Multi around it, and an empty geometry is the same as none. */
static bool to_geometry(od_caster *caster, const od_field *field, od_value *value)
{
    od_wkb_type type;
    od_span wkb = value->bytes;
    od_wkb_type_of(od_load_u32(wkb.data + 1), &type);
    OGRwkbGeometryType flat = (OGRwkbGeometryType)type.flat;
    bool allowed = field->shape == wkbUnknown || OGR_GT_IsSubClassOf(flat, field->shape);
    bool axes = axis_allows(field->z, type.z) && axis_allows(field->m, type.m);
    if (allowed && axes)
        return true;
    if (od_wkb_is_empty(wkb)) {
        *value = od_text(NULL);
        return true;
    }
    if (axes && OGR_GT_GetCollection(flat) == field->shape) {
        value->bytes = wrap(caster, wkb, field->shape);
        return true;
    }
    if (!axes || OGR_GT_GetCollection(field->shape) != flat || od_load_u32(wkb.data + WKB_HEADER) != 1)
        return false;
    value->bytes = (od_span){wkb.data + MULTI_HEADER, wkb.size - MULTI_HEADER};
    return od_load_u32(value->bytes.data + 1) % 1000 == (unsigned)field->shape;
}

static bool to_text(od_caster *caster, int limit, od_value *value)
{
    if (value->tag != OD_TEXT) {
        caster->scratch.size = 0;
        od_value_print(value, &caster->scratch);
        *value = od_bytes(OD_TEXT, od_arena_span(&caster->arena, od_buffer_span(&caster->scratch)));
        caster->arena.failed |= caster->scratch.failed;
    }
    if (od_utf8_prefix(value->bytes) < value->bytes.size)
        return false;
    size_t characters = 0;
    for (size_t i = 0; limit != OD_NO_LIMIT && i < value->bytes.size; i++)
        characters += (value->bytes.data[i] & 0xC0) != 0x80;
    return limit == OD_NO_LIMIT || characters <= (size_t)limit;
}

static bool to_number(od_caster *caster, od_value *value)
{
    od_reading truth;
    od_value text = *value;
    if (text.tag != OD_TEXT)
        return od_is_number(value);
    return od_number_parse(text.bytes, value) ||
           (od_read_as(caster->cells, &NO_RULE, OD_TYPE_BOOLEAN, &text, &truth) &&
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

static bool to_real(const od_caster *caster, const od_field *field, od_value *value)
{
    double real = real_of(value);
    int64_t whole;
    if (value->tag == OD_INTEGER && !(od_real_is_integer(real, &whole) && whole == value->integer))
        return false;
    if (isnan(real) && !caster->backend->has_nan)
        *value = od_text(NULL);
    else if (field->limit == 32)
        *value = (od_value){.tag = OD_FLOAT32, .real = (float)real};
    else
        *value = od_real(value->tag == OD_FLOAT32 ? decimal_of((float)real) : real);
    return field->limit != 32 || isnan(real) || (float)real == real || decimal_of((float)real) == real;
}

static bool same_as(od_caster *caster, od_type type, const od_value *a, const od_value *b)
{
    od_error ignored;
    bool match = false;
    od_cells_match(caster->cells, &(od_rule){.type = type}, a, b, &match, &ignored);
    return match;
}

/* A number's text from its first digit that counts. */
static od_span without_lead(od_span text)
{
    for (; text.size && strchr("+-0", *text.data); text.size--)
        text.data++;
    return text;
}

static int decimals_of(od_span text)
{
    const uint8_t *point = memchr(text.data, '.', text.size);
    return point ? (int)(text.data + text.size - point - 1) : 0;
}

/* Whether the nearest real has every digit of a long number. Text that only spells a long fraction, as a CSV
 * file's may, is taken for a real that was printed with digits to spare. */
static bool is_exact_as_real(const od_value *given, double real)
{
    char text[400];
    od_value exact;
    if (given->tag != OD_TEXT || !od_number_parse_exact(given->bytes, &exact) || !od_is_decimal(&exact) ||
        (!given->decimal && decimals_of(exact.bytes)))
        return true;
    od_print_c(text, sizeof text, "%.*f", decimals_of(exact.bytes), real);
    return od_span_equal(without_lead(od_span_of(text)), without_lead(exact.bytes));
}

static bool overflows(const od_field *field, const od_value *value)
{
    od_value number = *value;
    if (!field->digits || (value->tag == OD_TEXT && !od_number_parse(value->bytes, &number)))
        return false;
    /* A long number just under the bound is the bound as a real. The server judges that one. */
    double size = fabs(real_of(&number)), bound = pow(10, field->digits - field->limit);
    return od_is_number(&number) && (size > bound || (size == bound && field->digits <= DBL_DIG));
}

/* The server would round the digits after the point, or to a negative scale. */
static bool to_decimal(od_caster *caster, const od_field *field, od_value *value)
{
    char text[400];
    od_value exact, rounded;
    if (value->tag == OD_TEXT && od_number_parse_exact(value->bytes, &exact) && od_is_decimal(&exact)) {
        int decimals = decimals_of(exact.bytes);
        bool kept = field->limit == OD_NO_LIMIT || !decimals || decimals <= field->limit;
        /* Text such as 0.30000000000000004 is a real that was printed in full. */
        if (kept || value->decimal || without_lead(exact.bytes).size > DBL_DECIMAL_DIG + 1) {
            *value = exact;
            return kept;
        }
    }
    if (!to_number(caster, value))
        return false;
    if (field->limit == OD_NO_LIMIT || (value->tag == OD_INTEGER && field->limit >= 0))
        return true;
    if (field->limit < 0)
        return !(fabs(fmod(real_of(value), pow(10, -field->limit))) > 0) || fabs(real_of(value)) > 0x1p53;
    od_print_c(text, sizeof text, "%.*f", field->limit < 60 ? field->limit : 60, value->real);
    return od_number_parse(od_span_of(text), &rounded) && same_as(caster, OD_TYPE_NUMBER, value, &rounded);
}

/* Instants are written in UTC. */
static bool to_moment(const od_caster *caster, const od_field *field, od_value *value)
{
    static const int steps[] = {1000000, 100000, 10000, 1000, 100, 10};
    bool any_date = caster->backend->has_all_dates;
    od_value at = *value;
    if (value->tag == OD_TEXT &&
        (od_equal_any_case(value->bytes, "infinity") || od_equal_any_case(value->bytes, "-infinity"))) {
        *value = od_text(*at.bytes.data == '-' ? "-infinity" : "infinity");
        return any_date && field->storage != OD_AS_TIME;
    }
    if (!od_is_moment(value) && !(value->tag == OD_TEXT && od_moment_parse(value->bytes, &at)))
        return false;
    if ((at.tag == OD_TIME) != (field->storage == OD_AS_TIME) ||
        (at.tag != OD_TIME && !od_date_exists(at.moment.year, at.moment.month, at.moment.day)))
        return false;
    int64_t instant = od_moment_micros(&at.moment);
    od_moment utc = od_moment_at_micros(instant);
    if (field->storage != OD_AS_DATETIME)
        utc.zone = 0;
    if (field->storage == OD_AS_TIME)
        utc = (od_moment){.hour = utc.hour, .minute = utc.minute, .millis = utc.millis, .micros = utc.micros};
    *value = (od_value){.tag = field->storage == OD_AS_DATE   ? OD_DATE
                               : field->storage == OD_AS_TIME ? OD_TIME
                                                              : OD_DATETIME,
                        .moment = utc};
    if (!any_date && (utc.year < 0 || utc.year > 9999))
        return false;
    if (field->storage == OD_AS_DATE)
        return instant % DAY == 0;
    return field->limit == OD_NO_LIMIT || field->limit >= (int)OD_COUNT(steps) ||
           instant % steps[field->limit] == 0;
}

static bool to_binary(od_caster *caster, od_value *value)
{
    od_reading reading;
    if (value->tag == OD_BINARY)
        return true;
    if (!od_read_as(caster->cells, &NO_RULE, OD_TYPE_BINARY, value, &reading))
        return false;
    *value = od_bytes(OD_BINARY, od_arena_span(&caster->arena, reading.payload));
    return true;
}

static bool to_uuid(od_caster *caster, od_value *value)
{
    od_uuid_text uuid;
    if (value->tag != OD_TEXT || !od_uuid_spell(value->bytes, 0, &uuid))
        return false;
    *value = od_text(od_arena_text(&caster->arena, uuid.text));
    return true;
}

/* Whether trying each spelling of what the column gives back finds the value again. */
static bool is_usual_uuid(const od_value *value)
{
    od_uuid_text uuid;
    for (unsigned spelling = 0; spelling < OD_UUID_SPELLINGS; spelling++)
        if (od_uuid_spell(value->bytes, spelling, &uuid) &&
            od_span_equal(od_span_of(uuid.text), value->bytes))
            return true;
    return false;
}

static bool convert(od_caster *caster, const od_field *field, od_value *value)
{
    const od_value given = *value;
    switch (field->storage) {
    case OD_AS_INTEGER:
    case OD_AS_BOOLEAN:
        return to_number(caster, value) && is_exact_as_real(&given, real_of(value)) &&
               to_integer(field, value);
    case OD_AS_REAL:
        return to_number(caster, value) && is_exact_as_real(&given, real_of(value)) &&
               to_real(caster, field, value);
    case OD_AS_DECIMAL:
        return to_decimal(caster, field, value) && !overflows(field, value);
    case OD_AS_DATE:
    case OD_AS_TIME:
    case OD_AS_DATETIME:
        return to_moment(caster, field, value);
    case OD_AS_BINARY:
        return to_binary(caster, value);
    case OD_AS_UUID:
        return to_uuid(caster, value);
    default:
        return to_text(caster, field->limit, value);
    }
}

static bool convert_items(od_caster *caster, const od_field *field, const od_value *list)
{
    od_field single = *field;
    od_reader reader = od_reader_of(list->bytes);
    od_value item;
    single.is_list = false;
    while (list->tag == OD_LIST && reader.left && od_record_get(&reader, NULL, &item))
        if (item.tag != OD_NULL && !convert(caster, &single, &item))
            return false;
    return list->tag == OD_LIST;
}

/* In a column that is not for text, a blank is null, and so is what the policy lists as null. */
static bool spells_null(od_caster *caster, const od_mapping *mapping, const od_value *value)
{
    od_reading reading;
    const od_rule *rule = mapping->hashed ? mapping->hashed : mapping->key;
    if (value->tag != OD_TEXT || mapping->field->storage == OD_AS_TEXT ||
        mapping->field->storage == OD_AS_OTHER)
        return false;
    return !od_trim(value->bytes).size ||
           (rule && rule->null_values.count && od_read(caster->cells, rule, rule->type, value, &reading) &&
            reading.form == OD_FORM_NULL);
}

static bool is_identical(const od_value *a, const od_value *b)
{
    if (a->tag != b->tag || od_is_moment(a))
        return false;
    return od_is_number(a) ? a->integer == b->integer : a->bytes.data == b->bytes.data;
}

static bool keeps_meaning(od_caster *caster, const od_mapping *mapping, const od_value *value,
                          const od_value *converted)
{
    od_error ignored;
    bool same = true;
    if (mapping->key) {
        caster->keys[0].size = caster->keys[1].size = 0;
        same = !od_key_put_value(caster->cells, mapping->key, value, &caster->keys[0], &ignored) &&
               !od_key_put_value(caster->cells, mapping->key, converted, &caster->keys[1], &ignored) &&
               od_span_equal(od_buffer_span(&caster->keys[0]), od_buffer_span(&caster->keys[1]));
    }
    if (same && mapping->hashed) {
        od_rule exact = *mapping->hashed;
        exact.tolerance = 0;
        return !od_cells_match(caster->cells, &exact, value, converted, &same, &ignored) && same;
    }
    /* Where no rule says that it is a number, "007" is a code. */
    od_span text = value->tag == OD_TEXT ? value->bytes : (od_span){0};
    return same && (mapping->key || !od_is_number(converted) || text.size < 2 || *text.data != '0' ||
                    !od_is_digit(text.data[1]));
}

bool od_cast(od_caster *caster, const od_mapping *mapping, const od_value *value, od_value *converted)
{
    const od_field *field = mapping->field;
    *converted = *value;
    if (value->tag == OD_NULL)
        return true;
    if (value->tag == OD_GEOMETRY)
        return to_geometry(caster, field, converted);
    od_cells_reset(caster->cells);
    if (spells_null(caster, mapping, value))
        *converted = od_text(NULL);
    else if (field->is_list)
        return convert_items(caster, field, value);
    else if (!convert(caster, field, converted))
        return false;
    return is_identical(value, converted) || (field->storage == OD_AS_UUID && is_usual_uuid(value)) ||
           keeps_meaning(caster, mapping, value, converted);
}

static bool is_no_geometry(const od_value *value)
{
    return value->tag == OD_NULL || (value->tag == OD_GEOMETRY && od_wkb_is_empty(value->bytes));
}

static bool holds(od_caster *caster, const od_field *field, const od_value *sent, const od_value *found)
{
    if (is_no_geometry(sent) || is_no_geometry(found))
        return is_no_geometry(sent) && is_no_geometry(found);
    if (od_is_moment(sent) && od_is_moment(found))
        return od_moment_micros(&sent->moment) == od_moment_micros(&found->moment);
    if (od_is_number(sent) || od_is_decimal(sent))
        return is_identical(sent, found) || same_as(caster, OD_TYPE_NUMBER, sent, found);
    if (sent->tag == found->tag && od_span_equal(sent->bytes, found->bytes))
        return true;
    if (field->is_list || field->storage == OD_AS_JSON)
        return same_as(caster, OD_TYPE_JSON, sent, found);
    /* SQLite makes a number of text that spells one, unless the column is for text. */
    return sent->tag == OD_TEXT && od_is_number(found) && same_as(caster, OD_TYPE_UNSET, sent, found);
}

od_status od_cast_holds(od_caster *caster, od_database *db, const od_field *field, const od_value *sent,
                        const od_value *found, bool *same, od_error *error)
{
    *same = holds(caster, field, sent, found);
    if (*same || !db->backend->spells || found->tag != OD_TEXT || sent->tag == OD_NULL)
        return OGRDELTA_OK;
    return db->backend->spells(db, field, sent, found->bytes, same, error);
}

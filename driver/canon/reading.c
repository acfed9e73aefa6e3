#include "canon/reading.h"

#include "canon/text.h"

enum { DAY = 86400000 };

od_type od_natural_type(const od_value *value)
{
    if (od_is_number(value) || od_is_decimal(value))
        return OD_TYPE_NUMBER;
    if (od_is_moment(value))
        return OD_TYPE_DATETIME;
    return value->tag == OD_BINARY ? OD_TYPE_BINARY : value->tag == OD_LIST ? OD_TYPE_JSON : OD_TYPE_TEXT;
}

static bool found(od_reading *reading, od_form form, od_span payload)
{
    reading->form = form;
    reading->payload = payload;
    return true;
}

static bool found_null(od_reading *reading)
{
    return found(reading, OD_FORM_NULL, (od_span){NULL, 0});
}

static od_span keep_scratch(od_cells *cells)
{
    od_span kept = od_arena_span(&cells->arena, od_buffer_span(&cells->scratch));
    cells->arena.failed |= cells->scratch.failed;
    cells->scratch.size = 0;
    return kept;
}

/* Bytes or a moment as text. Microseconds do not count. */
static od_span printed(od_cells *cells, od_value value)
{
    if (od_is_moment(&value))
        value.moment.micros = 0;
    od_value_print(&value, &cells->scratch);
    return keep_scratch(cells);
}

/* The text of a value that is not null. It may lie in `room`. */
static bool text_of(od_cells *cells, const od_rule *rule, const od_value *value, char room[OD_MOMENT_TEXT],
                    od_span *text)
{
    od_amount amount;
    if (value->tag == OD_TEXT && !value->decimal) {
        *text = value->bytes;
    } else if (od_amount_read(&cells->arena, value, &amount)) {
        *text = od_amount_print(&amount, false, room);
    } else if (value->tag == OD_LIST) {
        const od_json_node *json = od_json_read(&cells->arena, rule, value);
        if (!json)
            return false;
        od_json_print(json, &cells->scratch);
        *text = keep_scratch(cells);
    } else {
        *text = printed(cells, *value);
    }
    return true;
}

static bool read_text(od_cells *cells, const od_rule *rule, const od_value *value, od_reading *reading)
{
    od_span text;
    return text_of(cells, rule, value, reading->room, &text) &&
           found(reading, OD_FORM_TEXT, od_text_normal(&cells->arena, text, rule->trim, rule->ignore_case));
}

/* 1, 0, or -1 for other text. A number column takes only the first two words. */
static int truth_of(od_span text, od_type type)
{
    static const char *const WORDS[] = {"false", "true", "f", "t", "no", "yes", "n", "y"};
    for (size_t i = 0; i < (type == OD_TYPE_BOOLEAN ? OD_COUNT(WORDS) : 2); i++)
        if (od_equal_any_case(text, WORDS[i]))
            return (int)(i % 2);
    return -1;
}

static bool read_number(od_cells *cells, od_type type, const od_value *value, od_reading *reading)
{
    if (!od_amount_read(&cells->arena, value, &reading->amount)) {
        od_value truth = od_integer(value->tag == OD_TEXT ? truth_of(od_trim(value->bytes), type) : -1);
        if (truth.integer < 0 || !od_amount_read(&cells->arena, &truth, &reading->amount))
            return false;
    } else if (od_is_loose(value) &&
               !od_span_equal(value->bytes, od_amount_print(&reading->amount, true, reading->room))) {
        return false; /* a code such as 007 or 1.10 */
    }
    return found(reading, OD_FORM_NUMBER, od_amount_print(&reading->amount, true, reading->room));
}

od_span od_reading_print_moment(const od_reading *reading, char room[OD_MOMENT_TEXT])
{
    od_moment at = reading->form == OD_FORM_NO_SUCH_DAY ? reading->moment : od_moment_at(reading->millis);
    bool dated = reading->form != OD_FORM_TIME;
    at.micros = 0;
    if (!dated || at.zone <= 1)
        at.zone = dated ? OD_ZONE_UTC : 0;
    od_moment_print(&at, dated, at.hour || at.minute || at.millis || at.zone != OD_ZONE_UTC, room);
    return od_span_of(room);
}

/* PostgreSQL's dates that come before and after all others. */
static bool read_infinity(od_span text, od_reading *reading)
{
    bool after = od_equal_any_case(text, "infinity");
    reading->moment =
        after ? (od_moment){.year = INT16_MAX, .month = 12, .day = 32} : (od_moment){.year = INT16_MIN};
    return (after || od_equal_any_case(text, "-infinity")) &&
           found(reading, OD_FORM_NO_SUCH_DAY, od_span_of(after ? "infinity" : "-infinity"));
}

static bool read_moment(const od_value *value, od_reading *reading)
{
    od_value at = *value;
    if (!od_is_moment(value) && !(value->tag == OD_TEXT && od_moment_parse(value->bytes, &at)))
        return value->tag == OD_TEXT && read_infinity(od_trim(value->bytes), reading);
    reading->moment = at.moment;
    if (at.tag != OD_TIME && !od_date_exists(at.moment.year, at.moment.month, at.moment.day)) {
        reading->form = OD_FORM_NO_SUCH_DAY;
        reading->payload = od_reading_print_moment(reading, reading->room);
        return true;
    }
    reading->millis = od_moment_instant(&at.moment);
    if (at.tag == OD_TIME && at.moment.zone > 1 && at.moment.zone != OD_ZONE_UTC)
        reading->millis = (reading->millis % DAY + DAY) % DAY;
    uint8_t *bytes = (uint8_t *)reading->room;
    od_save_u64(bytes, (uint64_t)reading->millis);
    return found(reading, at.tag == OD_TIME ? OD_FORM_TIME : OD_FORM_INSTANT, (od_span){bytes, 8});
}

static bool read_binary(od_cells *cells, const od_value *value, od_reading *reading)
{
    if (value->tag == OD_BINARY)
        return found(reading, OD_FORM_BINARY, value->bytes);
    if (value->tag != OD_TEXT)
        return false;
    od_span hex = od_trim(value->bytes);
    if (hex.size >= 2 && hex.data[0] == '\\' && hex.data[1] == 'x')
        hex = (od_span){hex.data + 2, hex.size - 2};
    uint8_t *bytes = od_arena_alloc(&cells->arena, hex.size / 2 + 1, 1);
    if (!bytes || hex.size % 2)
        return false;
    for (size_t i = 0; i < hex.size; i += 2) {
        int high = od_hex_digit(hex.data[i]), low = od_hex_digit(hex.data[i + 1]);
        if (high < 0 || low < 0)
            return false;
        bytes[i / 2] = (uint8_t)(high * 16 + low);
    }
    return found(reading, OD_FORM_BINARY, (od_span){bytes, hex.size / 2});
}

static bool read_json(od_cells *cells, const od_rule *rule, const od_value *value, od_reading *reading)
{
    od_value given = *value;
    if (od_is_moment(value) || value->tag == OD_BINARY)
        given = od_bytes(OD_TEXT, printed(cells, *value));
    reading->json = od_json_read(&cells->arena, rule, &given);
    if (!reading->json)
        return false;
    od_json_print(reading->json, &cells->scratch);
    return found(reading, OD_FORM_JSON, keep_scratch(cells));
}

static bool read_typed(od_cells *cells, const od_rule *rule, od_type type, const od_value *value,
                       od_reading *reading)
{
    switch (type) {
    case OD_TYPE_NUMBER:
    case OD_TYPE_BOOLEAN:
        return read_number(cells, type, value, reading);
    case OD_TYPE_DATETIME:
        return read_moment(value, reading);
    case OD_TYPE_BINARY:
        return read_binary(cells, value, reading);
    case OD_TYPE_JSON:
        return read_json(cells, rule, value, reading);
    default:
        return read_text(cells, rule, value, reading);
    }
}

bool od_read_as(od_cells *cells, const od_rule *rule, od_type type, const od_value *value,
                od_reading *reading)
{
    if (type == OD_TYPE_UNSET)
        type = od_natural_type(value);
    if (value->tag == OD_NULL ||
        (type != OD_TYPE_TEXT && value->tag == OD_TEXT && od_trim(value->bytes).size == 0))
        return found_null(reading);
    if (value->tag == OD_GEOMETRY)
        return false;
    return read_typed(cells, rule, type, value, reading) ||
           (od_is_loose(value) && read_text(cells, rule, value, reading));
}

/* Whether the value and one of null_values read the same as `type`. */
static bool is_listed(od_cells *cells, const od_rule *rule, od_type type, const od_value *value)
{
    od_reading own, listed;
    if (!od_read_as(cells, rule, type, value, &own))
        return false;
    for (size_t i = 0; i < rule->null_values.count; i++) {
        od_value text = od_text(rule->null_values.items[i]);
        if (od_read_as(cells, rule, type, &text, &listed) && listed.form == own.form &&
            od_span_equal(listed.payload, own.payload))
            return true;
    }
    return false;
}

static bool stands_for_null(od_cells *cells, const od_rule *rule, od_type type, const od_value *value)
{
    if (type == OD_TYPE_UNSET || type == OD_TYPE_TEXT)
        type = od_natural_type(value);
    return is_listed(cells, rule, OD_TYPE_TEXT, value) ||
           (type != OD_TYPE_TEXT && is_listed(cells, rule, type, value));
}

bool od_read(od_cells *cells, const od_rule *rule, od_type type, const od_value *value, od_reading *reading)
{
    if (rule->null_values.count && stands_for_null(cells, rule, type, value))
        return found_null(reading);
    return od_read_as(cells, rule, type, value, reading);
}

_Static_assert(OD_JSON_MAX_DEPTH == 128, "the message names the limit");

static const char *expectation(od_type type)
{
    switch (type) {
    case OD_TYPE_NUMBER:
        return "a number";
    case OD_TYPE_DATETIME:
        return "a date or a time";
    case OD_TYPE_BOOLEAN:
        return "a boolean";
    case OD_TYPE_BINARY:
        return "binary or hexadecimal";
    case OD_TYPE_JSON:
        return "JSON of at most 128 levels";
    default:
        return "text";
    }
}

od_status od_read_or_fail(od_cells *cells, const od_rule *rule, od_type type, const od_value *value,
                          od_reading *reading, od_error *error)
{
    bool readable = od_read(cells, rule, type, value, reading);
    OD_TRY(od_arena_check(&cells->arena, error));
    if (!readable)
        return od_fail(error, "%s is not %s", od_value_show(value).text, expectation(type));
    return OGRDELTA_OK;
}

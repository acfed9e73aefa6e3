#include "canon/key.h"

#include "canon/reading.h"
#include "canon/text.h"

void od_key_put(od_buffer *key, od_key_kind kind, od_span bytes)
{
    od_put_varint(key, (uint64_t)bytes.size * 4 + kind);
    od_put(key, bytes.data, bytes.size);
}

static bool starts_as_date(od_span text)
{
    return text.size >= 8 && (text.data[4] == '-' || text.data[4] == '/') &&
           (text.data[6] == text.data[4] || text.data[7] == text.data[4]);
}

/* Whether a digit past the milliseconds is not 0. */
static bool is_finer_than_millis(od_span text)
{
    const uint8_t *point = memchr(text.data, '.', text.size), *end = text.data + text.size;
    for (const uint8_t *at = point ? point + 1 : end; at < end && od_is_digit(*at); at++)
        if (at - point > 3 && *at != '0')
            return true;
    return false;
}

/* Reads key text that is a date or a datetime, unless that would make one key of two. */
static bool parse_key_moment(od_span text, bool folded, od_value *moment)
{
    uint8_t upper[OD_MOMENT_TEXT];
    if (!starts_as_date(text) || text.size > sizeof upper || od_trim(text).size != text.size ||
        is_finer_than_millis(text))
        return false;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        upper[i] = folded && byte >= 'a' && byte <= 'z' ? (uint8_t)(byte - ('a' - 'A')) : byte;
    }
    return od_moment_parse((od_span){upper, text.size}, moment) && moment->tag != OD_TIME;
}

static void put_reading(od_cells *cells, const od_rule *rule, const od_reading *reading, od_buffer *key)
{
    char room[OD_MOMENT_TEXT];
    od_span text = reading->payload;
    od_form form = reading->form;
    if (form == OD_FORM_NUMBER)
        text = od_amount_print(&reading->amount, false, room);
    if (form == OD_FORM_INSTANT || form == OD_FORM_TIME)
        text = od_text_normal(&cells->arena, od_reading_print_moment(reading, room), false,
                              rule->type == OD_TYPE_TEXT && rule->ignore_case);
    od_key_put(key,
               form == OD_FORM_NULL     ? OD_KEY_NULL
               : form == OD_FORM_BINARY ? OD_KEY_BINARY
                                        : OD_KEY_TEXT,
               text);
}

static od_status put_any(od_cells *cells, const od_rule *rule, const od_value *value, od_buffer *key,
                         od_error *error)
{
    od_reading reading;
    od_value moment;
    od_cells_reset(cells);
    od_type type = rule->type == OD_TYPE_TEXT && od_is_moment(value) ? OD_TYPE_DATETIME : rule->type;
    OD_TRY(od_read_or_fail(cells, rule, type, value, &reading, error));
    if (type == OD_TYPE_UNSET && reading.form == OD_FORM_TEXT &&
        parse_key_moment(reading.payload, rule->ignore_case, &moment))
        OD_TRY(od_read_or_fail(cells, rule, OD_TYPE_DATETIME, &moment, &reading, error));
    put_reading(cells, rule, &reading, key);
    return od_arena_check(&cells->arena, error);
}

od_status od_key_put_value(od_cells *cells, const od_rule *rule, const od_value *value, od_buffer *key,
                           od_error *error)
{
    char room[OD_AMOUNT_TEXT];
    bool as_delivered = od_rule_is_plain(rule) && (rule->type == OD_TYPE_UNSET || rule->type == OD_TYPE_TEXT);
    if (value->tag == OD_INTEGER &&
        (as_delivered || (rule->type == OD_TYPE_NUMBER && od_rule_is_plain(rule))))
        od_key_put(key, OD_KEY_TEXT, od_integer_print(value->integer, room));
    else if (value->tag == OD_TEXT && !value->decimal && as_delivered && od_is_ascii(value->bytes) &&
             !starts_as_date(value->bytes))
        od_key_put(key, OD_KEY_TEXT, value->bytes);
    else
        OD_TRY(put_any(cells, rule, value, key, error));
    return od_buffer_check(key, error);
}

bool od_key_get(od_reader *key, od_value *part)
{
    if (key->left == 0)
        return false;
    uint64_t header = od_get_varint(key), kind = header % 4;
    od_span bytes = {od_get(key, header / 4), (size_t)(header / 4)};
    if (key->failed)
        return false;
    *part = od_bytes(kind == OD_KEY_NULL ? OD_NULL : kind == OD_KEY_TEXT ? OD_TEXT : OD_BINARY, bytes);
    return true;
}

bool od_key_is_null(od_span key)
{
    /* A null part is one zero byte, and no other part starts with one. */
    for (size_t i = 0; i < key.size; i++)
        if (key.data[i] != OD_KEY_NULL)
            return false;
    return true;
}

void od_key_print(od_span key, od_buffer *out)
{
    od_reader reader = od_reader_of(key);
    od_value part;
    for (bool first = true; od_key_get(&reader, &part); first = false) {
        if (!first)
            od_put_byte(out, '|');
        if (part.tag != OD_BINARY) {
            od_put(out, part.bytes.data, part.bytes.size);
            continue;
        }
        uint8_t *hex = od_buffer_reserve(out, 2 * part.bytes.size + 1);
        if (!hex)
            return;
        od_hex(part.bytes.data, part.bytes.size, (char *)hex);
        out->size += 2 * part.bytes.size;
    }
}

od_value_text od_key_show(od_span key)
{
    od_buffer text = {0};
    od_key_print(key, &text);
    od_value value = od_bytes(OD_TEXT, od_buffer_span(&text));
    od_value_text shown = od_value_show(&value);
    od_buffer_free(&text);
    return shown;
}

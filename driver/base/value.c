#include "base/value.h"

#include <inttypes.h>
#include <stdio.h>
#include <utf8proc.h>

#include "base/number.h"
#include "base/record.h"

void od_put_json_string(od_buffer *out, od_span text)
{
    od_put_byte(out, '"');
    for (size_t i = 0; i < text.size;) {
        utf8proc_int32_t code = 0;
        utf8proc_ssize_t size = utf8proc_iterate(text.data + i, (utf8proc_ssize_t)(text.size - i), &code);
        if (size < 1)
            od_put_text(out, "\xEF\xBF\xBD");
        else if (code == '"' || code == '\\' || code == '\n')
            od_buffer_printf(out, "\\%c", code == '\n' ? 'n' : code);
        else if (code < 0x20 || (code >= 0x7F && code < 0xA0))
            od_buffer_printf(out, "\\u%04x", (unsigned)code);
        else
            od_put(out, text.data + i, (size_t)size);
        i += size < 1 ? 1 : (size_t)size;
    }
    od_put_byte(out, '"');
}

static void print_number(const od_value *value, od_buffer *out)
{
    char text[OD_NUMBER_TEXT];
    if (value->tag == OD_INTEGER)
        (void)snprintf(text, sizeof text, "%" PRId64, value->integer);
    else
        od_real_print(value->real, value->tag == OD_FLOAT32, text);
    od_put_text(out, text);
}

static void print_list(od_span items, od_buffer *out)
{
    od_reader reader = od_reader_of(items);
    od_value item;
    od_put_byte(out, '[');
    for (bool first = true; reader.left && od_record_get(&reader, NULL, &item); first = false) {
        od_put_text(out, first ? "" : ",");
        if (od_is_decimal(&item))
            od_put(out, item.bytes.data, item.bytes.size);
        else if (item.tag == OD_TEXT)
            od_put_json_string(out, item.bytes);
        else if (od_is_number(&item))
            print_number(&item, out);
        else
            od_put_text(out, "null");
    }
    od_put_byte(out, ']');
}

void od_value_print(const od_value *value, od_buffer *out)
{
    if (od_is_number(value)) {
        print_number(value, out);
    } else if (od_is_moment(value)) {
        char text[OD_MOMENT_TEXT];
        od_moment_print(&value->moment, value->tag != OD_TIME, value->tag != OD_DATE, text);
        od_put_text(out, text);
    } else if (value->tag == OD_TEXT) {
        od_put(out, value->bytes.data, value->bytes.size);
    } else if (value->tag == OD_LIST) {
        print_list(value->bytes, out);
    } else if (value->tag == OD_BINARY) {
        for (size_t i = 0; i < value->bytes.size; i++) {
            od_put_byte(out, (uint8_t) "0123456789ABCDEF"[value->bytes.data[i] >> 4]);
            od_put_byte(out, (uint8_t) "0123456789ABCDEF"[value->bytes.data[i] & 15]);
        }
    }
}

od_value_text od_value_show(const od_value *value)
{
    enum { MOST_BYTES = 48 }; /* an escape takes six */
    od_buffer printed = {0}, shown = {0};
    od_value_print(value, &printed);
    bool cut = printed.size > MOST_BYTES;
    if (cut)
        for (printed.size = MOST_BYTES; printed.size && (printed.data[printed.size] & 0xC0) == 0x80;)
            printed.size--;
    if (value->tag == OD_TEXT && !value->decimal)
        od_put_json_string(&shown, od_buffer_span(&printed));
    else if (value->tag == OD_NULL || value->tag == OD_GEOMETRY)
        od_put_text(&shown, value->tag == OD_NULL ? "null" : "(geometry)");
    else
        od_put(&shown, printed.data, printed.size);
    od_value_text result;
    (void)snprintf(result.text, sizeof result.text, "%s%s", od_buffer_text(&shown), cut ? "..." : "");
    od_buffer_free(&printed);
    od_buffer_free(&shown);
    return result;
}

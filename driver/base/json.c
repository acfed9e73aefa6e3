#include "base/json.h"

#include <inttypes.h>
#include <math.h>

#include "base/number.h"

static void put_name(od_buffer *out, const char *name)
{
    if (out->size && !strchr("{[", out->data[out->size - 1]))
        od_put_text(out, ", ");
    if (name) {
        od_put_json_string(out, od_span_of(name));
        od_put_text(out, ": ");
    }
}

void od_json_open(od_buffer *out, const char *name, char bracket)
{
    put_name(out, name);
    od_put(out, &bracket, 1);
}

void od_json_close(od_buffer *out, char bracket)
{
    od_put(out, &bracket, 1);
}

void od_json_raw(od_buffer *out, const char *name, const char *json)
{
    put_name(out, name);
    od_put_text(out, json);
}

void od_json_text(od_buffer *out, const char *name, const char *text)
{
    od_json_raw(out, name, text ? "" : "null");
    if (text)
        od_put_json_string(out, od_span_of(text));
}

void od_json_integer(od_buffer *out, const char *name, int64_t integer)
{
    put_name(out, name);
    od_buffer_printf(out, "%" PRId64, integer);
}

void od_json_real(od_buffer *out, const char *name, double real)
{
    char text[OD_NUMBER_TEXT] = "null";
    if (isfinite(real))
        od_real_print(real, false, text);
    od_json_raw(out, name, text);
}

void od_json_bool(od_buffer *out, const char *name, bool truth)
{
    od_json_raw(out, name, truth ? "true" : "false");
}

void od_json_strings(od_buffer *out, const char *name, const od_strings *list)
{
    od_json_open(out, name, '[');
    for (size_t i = 0; i < list->count; i++)
        od_json_text(out, NULL, list->items[i]);
    od_json_close(out, ']');
}

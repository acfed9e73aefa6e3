#include "survey/yaml.h"

#include <cpl_string.h>
#include <utf8proc.h>

#include "base/number.h"

enum { WIDTH = 100 };

/* Escapes what YAML forbids or takes for a line break. A byte that is not UTF-8 becomes U+FFFD. */
static void put_escaped(od_buffer *out, od_span text, bool quoted)
{
    for (size_t at = 0; at < text.size;) {
        int32_t code = 0;
        utf8proc_ssize_t size = utf8proc_iterate(text.data + at, (utf8proc_ssize_t)(text.size - at), &code);
        if (size <= 0)
            od_put_text(out, "\\uFFFD");
        else if (code < ' ' || (code >= 0x7F && code < 0xA0) || code == 0x2028 || code == 0x2029 ||
                 code == 0xFEFF || code == 0xFFFE || code == 0xFFFF)
            od_buffer_printf(out, "\\u%04X", (unsigned)code);
        else if (quoted && (code == '"' || code == '\\'))
            od_buffer_printf(out, "\\%c", code);
        else
            od_put(out, text.data + at, (size_t)size);
        at += size > 0 ? (size_t)size : 1;
    }
}

void od_yaml_scalar(od_buffer *out, const char *text)
{
    static const char *const special[] = {"y", "n", "yes", "no", "on", "off", "true", "false", "null", NULL};
    static const char starts[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_/";
    bool bare = *text && strchr(starts, *text) && CSLFindString((CSLConstList)special, text) < 0;
    for (const char *at = text; bare && *at; at++)
        bare = strchr(starts, *at) || strchr("0123456789.-", *at);
    od_put_text(out, bare ? "" : "\"");
    put_escaped(out, od_span_of(text), true);
    od_put_text(out, bare ? "" : "\"");
}

void od_yaml_comment(od_buffer *out, int indent, const char *text)
{
    while (text && *text) {
        size_t size = strcspn(text, " ");
        while (text[size] && size + 1 + strcspn(text + size + 1, " ") + (size_t)indent + 2 <= WIDTH)
            size += 1 + strcspn(text + size + 1, " ");
        od_buffer_printf(out, "%*s# ", indent, "");
        put_escaped(out, (od_span){(const uint8_t *)text, size}, false);
        od_put_byte(out, '\n');
        text += size + (text[size] == ' ');
    }
}

void od_yaml_end_line(od_buffer *out, const char *comment)
{
    if (comment) {
        od_put_text(out, "  # ");
        put_escaped(out, od_span_of(comment), false);
    }
    od_put_byte(out, '\n');
}

void od_yaml_entry(od_buffer *out, int indent, const char *key, const char *value, const char *comment)
{
    if (!value)
        return;
    od_buffer_printf(out, "%*s", indent, "");
    od_yaml_scalar(out, key);
    od_put_text(out, ": ");
    od_yaml_scalar(out, value);
    od_yaml_end_line(out, comment);
}

static size_t line_length(const od_buffer *out)
{
    size_t length = 0;
    while (length < out->size && out->data[out->size - length - 1] != '\n')
        length++;
    return length;
}

void od_yaml_list(od_buffer *out, const char *const *items, size_t count)
{
    od_put_byte(out, '[');
    int indent = (int)line_length(out);
    for (size_t i = 0; i < count; i++) {
        if (i && line_length(out) + strlen(items[i]) + 2 > WIDTH)
            od_buffer_printf(out, ",\n%*s", indent, "");
        else
            od_put_text(out, i ? ", " : "");
        od_yaml_scalar(out, items[i]);
    }
    od_put_byte(out, ']');
}

void od_yaml_decimal(od_buffer *out, double number)
{
    char text[OD_NUMBER_TEXT * 10];
    int decimals = 0;
    for (double scaled = number; scaled < 0.999 && decimals < 330; scaled *= 10)
        decimals++;
    od_print_c(text, sizeof text, "%.*f", decimals, number);
    od_put_text(out, text);
}

void od_yaml_block(od_buffer *out, const char *heading, const char *margin, od_buffer *body)
{
    od_put_text(out, body->size ? heading : "");
    for (const char *line = od_buffer_text(body); *line;) {
        size_t size = strcspn(line, "\n");
        od_buffer_printf(out, "%s%.*s\n", margin, (int)size, line);
        line += size + (line[size] != '\0');
    }
    out->failed |= body->failed;
    od_buffer_free(body);
}

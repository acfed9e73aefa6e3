#include "policy/secrets.h"

#include "base/ascii.h"

static const char *const secret_words[] = {"password", "passwd",     "pwd",       "token",
                                           "secret",   "apikey",     "api_key",   "api-key",
                                           "bearer",   "access_key", "signature", "authorization"};

void od_tree_mark_secrets(const od_tree *tree)
{
    bool found;
    const od_entry *options = od_tree_find(tree, "source.open_options", &found);
    if (!found || options->value->kind != OD_MAPPING)
        return;
    for (size_t i = 0; i < options->value->count; i++) {
        const od_entry *option = &options->value->entries[i];
        for (size_t word = 0; word < OD_COUNT(secret_words); word++)
            option->value->secret |= od_find_any_case(option->key->text, secret_words[word]) != NULL;
    }
}

/* The size of a "PASSWORD:" at `text`, or 0. */
static size_t label_size(const char *text)
{
    for (size_t word = 0; word < OD_COUNT(secret_words); word++) {
        size_t size = strlen(secret_words[word]);
        if (!EQUALN(text, secret_words[word], size))
            continue;
        size += strspn(text + size, "\"' ");
        if (text[size] == ':')
            return size + 1;
    }
    return 0;
}

/* Appends free text: a comment or a value. Beyond od_redact, it masks the rest of a line after "PASSWORD:",
 * as in an option that is commented out, or an HTTP header. */
static void put_masked(od_buffer *out, od_span text)
{
    od_buffer copy = {0};
    od_put(&copy, text.data, text.size);
    od_put_byte(&copy, '\0');
    out->failed |= copy.failed;
    if (!copy.failed) {
        char *start = (char *)copy.data;
        od_redact(start);
        for (const char *at = start; *at;) {
            size_t label = at - start >= 5 && !strncmp(at - 5, "null_", 5) ? 0 : label_size(at);
            od_put(out, at, label ? label : 1);
            od_put_text(out, label ? " ***" : "");
            at += label ? strcspn(at, "\n") : 1;
        }
    }
    od_buffer_free(&copy);
}

/* Returns whether anything was masked. */
static bool mask_scalar(const od_node *node, od_buffer *out)
{
    size_t size = strlen(node->text);
    out->size = 0;
    put_masked(out, node->secret ? od_span_of("***") : od_span_of(node->text));
    if (strcmp(od_buffer_text(out), node->text) != 0)
        return true;
    od_put(out, node->text + size, node->size - size);
    return false;
}

od_value_text od_node_show(const od_node *node)
{
    if (node->kind != OD_SCALAR)
        return node->kind == OD_SEQUENCE ? (od_value_text){"a list"} : (od_value_text){"a mapping"};
    od_buffer masked = {0};
    mask_scalar(node, &masked);
    od_value value = od_bytes(OD_TEXT, od_buffer_span(&masked));
    od_value_text shown = od_value_show(&value);
    od_buffer_free(&masked);
    return shown;
}

static od_span take_characters(od_reader *text, size_t count)
{
    size_t size = 0;
    for (; count && size < text->left; count--)
        for (size++; size < text->left && (text->at[size] & 0xC0) == 0x80;)
            size++;
    const uint8_t *start = od_get(text, size);
    return (od_span){start, start ? size : 0};
}

/* What lies between scalars. An open quote in a comment must not swallow the lines after it. */
static void put_gap(od_buffer *out, od_span gap)
{
    while (gap.size) {
        const uint8_t *end = memchr(gap.data, '\n', gap.size);
        size_t size = end ? (size_t)(end - gap.data) : gap.size, step = size + (end != NULL);
        put_masked(out, (od_span){gap.data, size});
        od_put_text(out, end ? "\n" : "");
        gap = (od_span){gap.data + step, gap.size - step};
    }
}

/* Writes `value` instead of the scalar, whose spelling in the file is `written`. */
static void put_replacement(od_buffer *out, const od_node *node, od_span written, od_span value)
{
    size_t end = written.size; /* a block scalar includes its last line end */
    while (end && (written.data[end - 1] == '\n' || written.data[end - 1] == ' '))
        end--;
    if (node->anchor)
        od_buffer_printf(out, "&%s ", node->anchor);
    od_put_json_string(out, value);
    od_put(out, written.data + end, written.size - end);
}

/* Scalars are masked by their values: quotes, escapes and folded lines would mislead a search of the file. */
const char *od_tree_masked_text(const od_tree *tree, od_span text, od_arena *arena)
{
    od_reader rest = od_reader_of(text);
    od_buffer out = {0}, value = {0};
    size_t position = 0;
    for (const od_node *node = tree->first_scalar; node; node = node->next) {
        if (!node->size || node->start < position)
            continue;
        put_gap(&out, take_characters(&rest, node->start - position));
        od_span written = take_characters(&rest, node->end - node->start);
        position = node->end;
        if (mask_scalar(node, &value))
            put_replacement(&out, node, written, od_buffer_span(&value));
        else
            od_put(&out, written.data, written.size);
    }
    put_gap(&out, (od_span){rest.at, rest.left});
    arena->failed |= value.failed;
    od_buffer_free(&value);
    return (const char *)od_arena_take(arena, &out).data;
}

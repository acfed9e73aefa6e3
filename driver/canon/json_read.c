/* CPL's JSON parser will not do here: it rounds whole numbers beyond 64 bits, and differs between GDALs. */
#include "canon/json.h"

#include <stdlib.h>
#include <utf8proc.h>

#include "base/record.h"
#include "canon/text.h"

typedef struct parser {
    od_arena *arena;
    const od_rule *rule;
    od_reader text;
} parser;

static od_json_node *new_node(parser *p, od_json_kind kind)
{
    od_json_node *node = od_arena_alloc(p->arena, 1, sizeof *node);
    if (node)
        node->kind = kind;
    return node;
}

/* NULL if the value is no number. */
static od_json_node *new_number(parser *p, od_value value)
{
    od_json_node *node = new_node(p, OD_JSON_NUMBER);
    return node && od_amount_read(p->arena, &value, &node->amount) ? node : NULL;
}

static od_json_node *new_string(parser *p, od_span text)
{
    od_json_node *node = new_node(p, OD_JSON_STRING);
    if (node)
        node->string = od_text_normal(p->arena, text, p->rule->trim, p->rule->ignore_case);
    return node;
}

static bool is_space(uint8_t byte)
{
    return byte == ' ' || byte == '\t' || byte == '\n' || byte == '\r';
}

static void skip_space(od_reader *text)
{
    while (text->left && is_space(*text->at))
        od_get(text, 1);
}

static bool take(od_reader *text, char wanted)
{
    skip_space(text);
    return text->left && *text->at == (uint8_t)wanted && od_get(text, 1);
}

static int32_t take_hex(od_reader *text)
{
    int32_t code = 0;
    for (int i = 0; i < 4; i++) {
        int digit = od_hex_digit(od_get_byte(text));
        if (digit < 0)
            return -1;
        code = code * 16 + digit;
    }
    return code;
}

/* What follows a backslash, or -1. Half a surrogate pair stays as it is. */
static int32_t take_escape(od_reader *text)
{
    static const char LETTERS[] = "\"\\/bfnrt", CODES[] = "\"\\/\b\f\n\r\t";
    unsigned letter = od_get_byte(text);
    if (letter != 'u') {
        const char *found = letter ? strchr(LETTERS, (int)letter) : NULL;
        return found ? CODES[found - LETTERS] : -1;
    }
    int32_t code = take_hex(text);
    od_reader ahead = *text;
    if (code < 0xD800 || code > 0xDBFF || od_get_byte(&ahead) != '\\' || od_get_byte(&ahead) != 'u')
        return code;
    int32_t low = take_hex(&ahead);
    if (low < 0xDC00 || low > 0xDFFF)
        return code;
    *text = ahead;
    return 0x10000 + (code - 0xD800) * 0x400 + (low - 0xDC00);
}

static bool unescape(od_arena *arena, od_span *string)
{
    od_reader text = od_reader_of(*string);
    uint8_t *out = od_arena_alloc(arena, string->size, 1);
    size_t size = 0;
    while (out && text.left) {
        unsigned byte = od_get_byte(&text);
        if (byte != '\\') {
            out[size++] = (uint8_t)byte;
            continue;
        }
        int32_t code = take_escape(&text);
        if (code < 0)
            return false;
        size += (size_t)utf8proc_encode_char(code, out + size);
    }
    *string = (od_span){out, size};
    return out != NULL;
}

/* After the opening quote. */
static bool take_string(parser *p, od_span *string)
{
    size_t size = 0;
    bool escapes = false;
    for (; size < p->text.left && p->text.at[size] != '"'; size++)
        if (p->text.at[size] == '\\') {
            escapes = true;
            size++;
        }
    *string = (od_span){od_get(&p->text, size + 1), size};
    return string->data && (!escapes || unescape(p->arena, string));
}

static bool is_digit(od_span text, size_t at)
{
    return at < text.size && od_is_digit(text.data[at]);
}

static bool is_word(od_span text, const char *word)
{
    return od_span_equal(text, od_span_of(word));
}

/* NULL for text that is more likely a code than a number, such as 007, +49 or .5. */
static od_json_node *new_spelt_number(parser *p, od_span text)
{
    size_t sign = text.size && text.data[0] == '-';
    od_span rest = {text.data + sign, text.size - sign};
    bool ordinary =
        is_digit(rest, 0) && is_digit(rest, rest.size - 1) && !(rest.data[0] == '0' && is_digit(rest, 1));
    /* JSON lacks these, but GDAL writes them. */
    bool special =
        is_word(rest, "NaN") || is_word(rest, "Infinity") || is_word(rest, "nan") || is_word(rest, "inf");
    return ordinary || special ? new_number(p, od_bytes(OD_TEXT, text)) : NULL;
}

static bool ends_word(uint8_t byte)
{
    return is_space(byte) || byte == ',' || byte == ']' || byte == '}';
}

static od_json_node *take_word(parser *p)
{
    od_span word = {p->text.at, 0};
    while (word.size < p->text.left && !ends_word(word.data[word.size]))
        word.size++;
    od_get(&p->text, word.size);
    if (is_word(word, "null"))
        return new_node(p, OD_JSON_NULL);
    if (is_word(word, "true") || is_word(word, "false"))
        return new_number(p, od_integer(word.data[0] == 't'));
    return word.size ? new_spelt_number(p, word) : NULL;
}

typedef struct member {
    od_json_node *node;
    size_t position;
} member;

static int compare_members(const void *left, const void *right)
{
    const member *a = left, *b = right;
    int order = od_span_compare(a->node->name, b->node->name);
    return order ? order : (a->position > b->position) - (a->position < b->position);
}

static bool sort_members(od_arena *arena, od_json_node *object, size_t count)
{
    member *members = od_arena_alloc(arena, count, sizeof *members);
    if (!members)
        return false;
    count = 0;
    for (od_json_node *node = object->first; node; node = node->next, count++)
        members[count] = (member){node, count};
    qsort(members, count, sizeof *members, compare_members);
    for (object->first = NULL; count-- > 0; object->first = members[count].node)
        members[count].node->next = object->first;
    return true;
}

static od_json_node *take_value(parser *p, int depth);

static od_json_node *take_member(parser *p, int depth)
{
    od_span name;
    if (!take(&p->text, '"') || !take_string(p, &name) || !take(&p->text, ':'))
        return NULL;
    od_json_node *node = take_value(p, depth);
    if (node)
        node->name = od_text_normal(p->arena, name, false, false);
    return node;
}

/* After the opening bracket. */
static od_json_node *take_children(parser *p, od_json_kind kind, int depth)
{
    bool object = kind == OD_JSON_OBJECT;
    char close = object ? '}' : ']';
    od_json_node *parent = depth <= OD_JSON_MAX_DEPTH ? new_node(p, kind) : NULL;
    if (!parent || take(&p->text, close))
        return parent;
    od_json_node **link = &parent->first;
    size_t count = 0;
    do {
        *link = object ? take_member(p, depth) : take_value(p, depth);
        if (!*link)
            return NULL;
        link = &(*link)->next;
        count++;
    } while (take(&p->text, ','));
    return take(&p->text, close) && (!object || sort_members(p->arena, parent, count)) ? parent : NULL;
}

static od_json_node *take_value(parser *p, int depth)
{
    od_span string;
    if (take(&p->text, '{'))
        return take_children(p, OD_JSON_OBJECT, depth + 1);
    if (take(&p->text, '['))
        return take_children(p, OD_JSON_ARRAY, depth + 1);
    if (take(&p->text, '"'))
        return take_string(p, &string) ? new_string(p, string) : NULL;
    return take_word(p);
}

bool od_json_split_list(od_span text, size_t *count, od_span *items)
{
    if (text.size < 4 || text.data[0] != '(' || text.data[text.size - 1] != ')')
        return false;
    size_t at = 1;
    for (*count = 0; is_digit(text, at) && *count <= text.size; at++)
        *count = *count * 10 + (size_t)(text.data[at] - '0');
    if (at == 1 || text.data[at] != ':')
        return false;
    *items = (od_span){text.data + at + 1, text.size - at - 2};
    if (*count == 0 && items->size == 0)
        items->data = NULL;
    return true;
}

od_span od_json_take_pieces(od_span *items, size_t pieces)
{
    od_span taken = {items->data, 0};
    for (; pieces > 0; pieces--) {
        if (!items->data)
            return (od_span){NULL, 0};
        const uint8_t *end = items->data + items->size, *comma = memchr(items->data, ',', items->size);
        taken.size = (size_t)((comma ? comma : end) - taken.data);
        *items = comma ? (od_span){comma + 1, (size_t)(end - comma - 1)} : (od_span){NULL, 0};
    }
    return taken;
}

/* GDAL writes 2.0 but not 1.10 or 1e3. Those are strings, and an edit to their spelling is a change. */
static od_json_node *new_listed_number(parser *p, od_span text)
{
    const uint8_t *point = memchr(text.data, '.', text.size), *last = text.data + text.size - 1;
    const uint8_t *power = memchr(text.data, 'e', text.size);
    bool padded = !power && point && last - point > 1 && *last == '0';
    bool unsigned_power = power && power < last && power[1] != '+' && power[1] != '-';
    return padded || unsigned_power || memchr(text.data, 'E', text.size) ? NULL : new_spelt_number(p, text);
}

/* NULL unless there are exactly `count` items, of that kind. */
static od_json_node *read_pieces(parser *p, size_t count, od_span items, od_json_kind kind)
{
    od_json_node *array = new_node(p, OD_JSON_ARRAY);
    if (!array)
        return NULL;
    for (od_json_node **link = &array->first; count > 0; count--, link = &(*link)->next) {
        od_span piece = od_json_take_pieces(&items, 1);
        if (piece.data)
            *link = kind == OD_JSON_NUMBER ? new_listed_number(p, piece) : new_string(p, piece);
        if (!*link)
            return NULL;
    }
    return items.data ? NULL : array;
}

static od_json_node *read_text(parser *p, od_span text)
{
    size_t count;
    od_span items;
    od_json_node *json = NULL;
    if (od_json_split_list(text, &count, &items)) {
        json = read_pieces(p, count, items, OD_JSON_NUMBER);
        json = json ? json : read_pieces(p, count, items, OD_JSON_STRING);
        return json ? json : new_string(p, text);
    }
    od_reader start = p->text = od_reader_of(text);
    json = take_value(p, 0);
    skip_space(&p->text);
    if (json && p->text.left == 0)
        return json;
    return take(&start, '{') || take(&start, '[') ? NULL : new_string(p, text);
}

static od_json_node *read_record(parser *p, od_span record)
{
    od_json_node *array = new_node(p, OD_JSON_ARRAY);
    if (!array)
        return NULL;
    od_reader reader = od_reader_of(record);
    for (od_json_node **link = &array->first; reader.left; link = &(*link)->next) {
        od_value item;
        if (od_record_get(&reader, NULL, &item))
            *link = item.tag == OD_NULL                    ? new_node(p, OD_JSON_NULL)
                    : item.tag == OD_TEXT && !item.decimal ? new_string(p, item.bytes)
                                                           : new_number(p, item);
        if (!*link)
            return NULL;
    }
    return array;
}

/* Loose text is a string unless it is an array, an object, or a number in the canonical spelling. */
static od_json_node *read_loose(parser *p, od_span text)
{
    char room[OD_AMOUNT_TEXT];
    od_json_node *json = read_text(p, text);
    bool as_read = json && (json->kind == OD_JSON_NUMBER
                                ? od_span_equal(text, od_amount_print(&json->amount, true, room))
                                : json->kind >= OD_JSON_ARRAY);
    return as_read ? json : new_string(p, text);
}

const od_json_node *od_json_read(od_arena *arena, const od_rule *rule, const od_value *value)
{
    parser p = {.arena = arena, .rule = rule};
    if (value->tag == OD_LIST)
        return read_record(&p, value->bytes);
    if (od_is_loose(value))
        return read_loose(&p, value->bytes);
    return value->tag == OD_TEXT && !value->decimal ? read_text(&p, value->bytes) : new_number(&p, *value);
}

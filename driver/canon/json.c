#include "canon/json.h"

#include "canon/text.h"

static void print_string(od_span text, od_buffer *out)
{
    size_t done = 0;
    od_put_byte(out, '"');
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] != '"' && text.data[i] != '\\')
            continue;
        od_put(out, text.data + done, i - done);
        od_put_byte(out, '\\');
        done = i;
    }
    if (done < text.size)
        od_put(out, text.data + done, text.size - done);
    od_put_byte(out, '"');
}

static void print_children(const od_json_node *parent, od_buffer *out)
{
    bool object = parent->kind == OD_JSON_OBJECT;
    od_put_byte(out, object ? '{' : '[');
    for (const od_json_node *child = parent->first; child; child = child->next) {
        if (object) {
            print_string(child->name, out);
            od_put_byte(out, ':');
        }
        od_json_print(child, out);
        if (child->next)
            od_put_byte(out, ',');
    }
    od_put_byte(out, object ? '}' : ']');
}

void od_json_print(const od_json_node *json, od_buffer *out)
{
    if (json->kind == OD_JSON_NULL) {
        od_put_text(out, "null");
    } else if (json->kind == OD_JSON_NUMBER) {
        char room[OD_AMOUNT_TEXT];
        od_span text = od_amount_print(&json->amount, true, room);
        od_put(out, text.data, text.size);
    } else if (json->kind == OD_JSON_STRING) {
        print_string(json->string, out);
    } else {
        print_children(json, out);
    }
}

bool od_json_match(od_arena *arena, const od_rule *rule, const od_json_node *a, const od_json_node *b)
{
    if (a->kind != b->kind || a->kind == OD_JSON_NULL)
        return a->kind == b->kind;
    if (a->kind == OD_JSON_NUMBER)
        return od_amounts_match(arena, &a->amount, &b->amount, rule->tolerance);
    if (a->kind == OD_JSON_STRING)
        return od_span_equal(a->string, b->string);
    for (a = a->first, b = b->first; a && b; a = a->next, b = b->next)
        if (!od_span_equal(a->name, b->name) || !od_json_match(arena, rule, a, b))
            return false;
    return !a && !b;
}

static bool take_item(od_arena *arena, const od_rule *rule, const od_json_node *item, od_span *items)
{
    size_t pieces = 1;
    for (size_t i = 0; item->kind == OD_JSON_STRING && i < item->string.size; i++)
        pieces += item->string.data[i] == ',';
    od_value text = od_bytes(OD_TEXT, od_json_take_pieces(items, pieces));
    if (!text.bytes.data)
        return false;
    if (item->kind == OD_JSON_STRING)
        return od_span_equal(item->string, od_text_normal(arena, text.bytes, rule->trim, rule->ignore_case));
    const od_json_node *number = item->kind == OD_JSON_NUMBER ? od_json_read(arena, rule, &text) : NULL;
    return number && od_json_match(arena, rule, item, number);
}

bool od_json_match_list(od_arena *arena, const od_rule *rule, const od_json_node *array, od_span text)
{
    size_t count, taken = 0;
    od_span items;
    if (array->kind != OD_JSON_ARRAY || !od_json_split_list(text, &count, &items))
        return false;
    for (const od_json_node *item = array->first; item; item = item->next, taken++)
        if (!take_item(arena, rule, item, &items))
            return false;
    return taken == count && !items.data;
}

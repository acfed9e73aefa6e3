#include <cpl_vsi.h>
#include <simdjson.h>

extern "C" {
#include "base/ascii.h"
#include "source/read/json_strict.h"
}

namespace json = simdjson::ondemand;

struct od_json_strict {
    json::parser parser;
    od_buffer padded{}; // simdjson reads a little past the text
};

namespace
{

constexpr int DEEPEST = 64;

od_span Span(std::string_view text)
{
    return {reinterpret_cast<const uint8_t *>(text.data()), text.size()};
}

const char *SkipDigits(const char *at)
{
    while (od_is_digit(static_cast<uint8_t>(*at)))
        at++;
    return at;
}

// Such as -0.25. simdjson checks a number only by converting it, which is slow past 19 digits.
bool IsDecimal(std::string_view text)
{
    const char *first = text.data() + (text[0] == '-'), *point = SkipDigits(first),
               *end = text.data() + text.size();
    return point > first && (*first != '0' || point == first + 1) &&
           (point == end || (*point == '.' && point + 1 < end && SkipDigits(point + 1) == end));
}

// simdjson does not check a value that it is not asked for.
bool PutScalar(json::value value, json::json_type type, std::string_view name, od_buffer *out)
{
    std::string_view text = value.raw_json_token();
    while (text.back() == ' ' || text.back() == '\n' || text.back() == '\r' || text.back() == '\t')
        text.remove_suffix(1);
    double number = 0;
    switch (type) {
    case json::json_type::number:
        return (IsDecimal(text) || !value.get_double().get(number)) &&
               od_item_put(out, OD_ITEM_NUMBER, Span(name), Span(text));
    case json::json_type::string:
        return !value.get_string().get(text) && od_item_put(out, OD_ITEM_STRING, Span(name), Span(text));
    case json::json_type::boolean:
        return (text == "true" || text == "false") &&
               od_item_put(out, OD_ITEM_BOOLEAN, Span(name), Span(text));
    default:
        return text == "null" && od_item_put(out, OD_ITEM_NULL, Span(name), Span(text));
    }
}

bool PutParent(json::value value, bool is_array, std::string_view name, int depth, od_buffer *out);

inline bool Put(json::value value, std::string_view name, int depth, od_buffer *out)
{
    json::json_type type{};
    if (value.type().get(type) || depth > DEEPEST)
        return false;
    const bool is_array = type == json::json_type::array;
    return is_array || type == json::json_type::object ? PutParent(value, is_array, name, depth, out)
                                                       : PutScalar(value, type, name, out);
}

[[gnu::flatten]] bool PutParent(json::value value, bool is_array, std::string_view name, int depth,
                                od_buffer *out)
{
    const size_t start = out->size;
    uint32_t count = 0;
    if (!od_item_put(out, is_array ? OD_ITEM_ARRAY : OD_ITEM_OBJECT, Span(name), Span("")))
        return false;
    if (is_array) {
        for (auto child : value.get_array()) {
            if (child.error() || !Put(child.value_unsafe(), "", depth + 1, out))
                return false;
            count++;
        }
    } else {
        for (auto member : value.get_object()) {
            if (member.unescaped_key().get(name) || !Put(member.value_unsafe().value(), name, depth + 1, out))
                return false;
            count++;
        }
    }
    auto *item = reinterpret_cast<od_item *>(out->data + start);
    item->size = static_cast<uint32_t>(out->size - start);
    item->count = count;
    return true;
}

} // namespace

bool od_json_strict_parse(od_json_strict **parser, od_span text, od_buffer *out)
{
    od_json_strict *own = *parser = *parser ? *parser : new (std::nothrow) od_json_strict;
    const size_t start = out->size, room = text.size + simdjson::SIMDJSON_PADDING;
    uint8_t *copy = own ? od_buffer_reserve(&own->padded, room) : nullptr;
    if (!copy)
        return false;
    memcpy(copy, text.data, text.size);
    copy[text.size] = '\0';
    json::document document;
    json::value root;
    if (!own->parser.iterate(copy, text.size, room).get(document) && !document.get_value().get(root) &&
        Put(root, "", 0, out) && document.current_location().error() && out->size - start <= INT32_MAX)
        return true;
    out->size = start;
    return false;
}

void od_json_strict_free(od_json_strict *parser)
{
    if (parser)
        od_buffer_free(&parser->padded);
    delete parser;
}

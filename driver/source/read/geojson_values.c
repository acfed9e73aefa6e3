/* The properties of a feature: which field each belongs to, and its value. */
#include <cpl_string.h>
#include <stdlib.h>

#include "base/number.h"
#include "base/record.h"
#include "source/read/geojson.h"
#include "source/read/guessed_types.h"
#include "tabular/header.h"

typedef struct od_property_name {
    od_span text;
    int field;
} property_name;

static int compare_names(const void *a, const void *b)
{
    return od_span_compare(((const property_name *)a)->text, ((const property_name *)b)->text);
}

od_properties od_properties_of(OGRFeatureDefnH layout, const od_policy *policy, od_arena *arena)
{
    const char *flatten = od_open_option(policy, "FLATTEN_NESTED_ATTRIBUTES");
    const char *separator = od_open_option(policy, "NESTED_ATTRIBUTE_SEPARATOR");
    size_t count = (size_t)OGR_FD_GetFieldCount(layout);
    property_name *names = od_arena_alloc(arena, count, sizeof *names);
    if (!names)
        return (od_properties){0};
    for (int i = 0; (size_t)i < count; i++)
        names[i] = (property_name){
            od_arena_span(arena, od_span_of(OGR_Fld_GetNameRef(OGR_FD_GetFieldDefn(layout, i)))), i};
    qsort(names, count, sizeof *names, compare_names);
    return (od_properties){names, count,
                           !flatten || !CPLTestBoolean(flatten) ? NULL
                           : separator                          ? separator
                                                                : "_"};
}

static const char *find_members(const od_properties *properties, const char *prefix, const od_item *object,
                                const od_item **cells, od_arena *arena)
{
    const char *stranger = NULL;
    OD_EACH_CHILD (member, object) {
        const char *name = (const char *)od_item_name(member).data;
        if (prefix)
            name = od_arena_printf(arena, "%s%.1s%s", prefix, properties->separator, name);
        const property_name *found = bsearch(&(property_name){od_span_of(name), 0}, properties->names,
                                             properties->count, sizeof *found, compare_names);
        if (properties->separator && member->kind == OD_ITEM_OBJECT) {
            name = find_members(properties, name, member, cells, arena);
            stranger = name ? name : stranger;
        } else if (found) {
            cells[found->field] = member;
        } else {
            stranger = name;
        }
    }
    return stranger;
}

const char *od_properties_find(const od_properties *properties, const od_item *object, const od_item **cells,
                               od_arena *arena)
{
    return object && object->kind == OD_ITEM_OBJECT ? find_members(properties, NULL, object, cells, arena)
                                                    : NULL;
}

/* What an item is by itself. */
static od_value scalar_of(const od_item *item)
{
    od_span text = od_item_text(item);
    od_value value = {.tag = OD_NULL};
    if (item->kind == OD_ITEM_BOOLEAN)
        return od_integer(text.data[0] == 't');
    if (item->kind == OD_ITEM_STRING)
        return od_value_of_string(text);
    return item->kind == OD_ITEM_NULL || od_number_parse_exact(text, &value) ? value : od_loose(text);
}

/* An array of single values is a list if its column is one of lists. All else is JSON text. */
static od_value collection_of(const od_item *item, const od_column *column, od_arena *arena)
{
    bool list = item->kind == OD_ITEM_ARRAY && od_is_list_type(column->type);
    OD_EACH_CHILD (child, item)
        list &= child->kind < OD_ITEM_ARRAY;
    od_buffer bytes = {0};
    if (!list) {
        od_item_print(item, &bytes);
        od_value text = od_bytes(OD_TEXT, od_arena_take(arena, &bytes));
        text.loose = column->type != OFTString;
        return text;
    }
    OD_EACH_CHILD (child, item) {
        od_value value = scalar_of(child);
        od_record_put(&bytes, &value);
    }
    return od_bytes(OD_LIST, od_arena_take(arena, &bytes));
}

od_value od_property_value(const od_item *item, const od_column *column, od_type type, od_arena *arena)
{
    if (!item || item->kind == OD_ITEM_NULL)
        return (od_value){.tag = OD_NULL};
    if (item->kind >= OD_ITEM_ARRAY)
        return collection_of(item, column, arena);
    od_value value = scalar_of(item), text = od_value_of_string(od_item_text(item));
    if (column->type != OFTString)
        return item->kind == OD_ITEM_STRING ? od_guessed_text(column, type, text.bytes) : value;
    /* Among text a number keeps its spelling, and a string is not taken for the JSON or the number that it
     * only resembles. */
    text.decimal = item->kind == OD_ITEM_NUMBER && !value.loose;
    bool json = type == OD_TYPE_JSON || (type == OD_TYPE_UNSET && column->subtype == OFSTJSON);
    text.loose = item->kind == OD_ITEM_STRING &&
                 (json || (type == OD_TYPE_NUMBER && od_is_code((const char *)text.bytes.data)));
    return text;
}

/* Reads the items of one array of a JSON file, such as the features of a FeatureCollection, a few at a time.
 * yajl does the parsing, where simdjson cannot. An item is a tree of nodes in one run of bytes, without
 * pointers, so it can be handed to another thread. Numbers stay the text that the file has. */
#ifndef OD_JSON_ITEMS_H
#define OD_JSON_ITEMS_H

#include <cpl_vsi.h>

#include "base/buffer.h"

typedef enum od_item_kind {
    OD_ITEM_NULL,
    OD_ITEM_BOOLEAN,
    OD_ITEM_NUMBER,
    OD_ITEM_STRING,
    OD_ITEM_ARRAY,
    OD_ITEM_OBJECT,
} od_item_kind;

/* Its name and its text follow it, each with a terminator. Then come its children. */
typedef struct od_item {
    uint32_t size; /* in bytes, with all of that */
    uint32_t name_size, text_size;
    uint32_t count; /* of children */
    od_item_kind kind;
} od_item;

static inline od_span od_item_name(const od_item *item)
{
    return (od_span){(const uint8_t *)(item + 1), item->name_size};
}

/* A string without its quotes and escapes, a number, or true or false. */
static inline od_span od_item_text(const od_item *item)
{
    return (od_span){(const uint8_t *)(item + 1) + item->name_size + 1, item->text_size};
}

static inline size_t od_item_head_size(size_t name_size, size_t text_size)
{
    return (sizeof(od_item) + name_size + text_size + 2 + 3) / 4 * 4;
}

/* Appends an item that has no children yet. False without memory. */
static inline bool od_item_put(od_buffer *out, od_item_kind kind, od_span name, od_span text)
{
    size_t size = od_item_head_size(name.size, text.size);
    od_item *item = (od_item *)(void *)od_buffer_reserve(out, size);
    if (!item)
        return false;
    out->size += size;
    *item = (od_item){(uint32_t)size, (uint32_t)name.size, (uint32_t)text.size, 0, kind};
    uint8_t *at = (uint8_t *)(item + 1);
    if (name.size)
        memcpy(at, name.data, name.size);
    if (text.size)
        memcpy(at + name.size + 1, text.data, text.size);
    at[name.size] = at[name.size + 1 + text.size] = '\0';
    return true;
}

static inline const od_item *od_item_first(const od_item *parent)
{
    return (const od_item *)(const void *)((const char *)parent +
                                           od_item_head_size(parent->name_size, parent->text_size));
}

static inline const od_item *od_item_next(const od_item *item)
{
    return (const od_item *)(const void *)((const char *)item + item->size);
}

#define OD_EACH_CHILD(child, parent)                                                                         \
    for (const od_item *(child) = od_item_first(parent); (child) < od_item_next(parent);                     \
         (child) = od_item_next(child))

/* The last member of that name, in any letter case; or NULL if there is none, or it is null. */
const od_item *od_item_member(const od_item *object, const char *name);

/* Appends the item as JSON, spaced as GDAL spaces it. */
void od_item_print(const od_item *item, od_buffer *out);

typedef struct od_json_items od_json_items;

/* `path` names the members that lead to the array, and ends with NULL; it is borrowed, as is `label`. The
 * file may hold several documents, and one that lacks the array is itself an item. `*items` stays NULL if
 * `name` is not a file that can be read again, or does not start as a JSON object. */
od_status od_json_items_open(const char *name, const char *label, const char *const *path,
                             od_json_items **items, od_error *error);
void od_json_items_close(od_json_items *items);

/* Replaces the content of `out` with the next items, back to back. There are none at the end of the file. */
od_status od_json_items_read(od_json_items *items, od_buffer *out, od_error *error);

/* Appends the item that `text`, one JSON object, makes. False if it is none, or without memory. `*tidied`
 * tells whether it has something that strict JSON lacks. `*parser` starts as NULL, and serves one thread
 * until od_json_items_close. */
bool od_json_items_parse(od_json_items **parser, od_span text, od_buffer *out, bool *tidied);

#define OD_EACH_ITEM(item, buffer)                                                                           \
    for (const od_item *(item) = OD_ITEMS(buffer, od_item);                                                  \
         (buffer)->size && (const uint8_t *)(item) < (buffer)->data + (buffer)->size;                        \
         (item) = od_item_next(item))

#endif

#include "source/read/json_items.h"

#include <cpl_port.h>
#include <stdlib.h>
#include <yajl/yajl_parse.h>

#include "base/ascii.h"
#include "base/names.h"
#include "source/read/json_strict.h"

enum { CHUNK = 1 << 15, LOOK_AHEAD = 16, DEEPEST = 1024, LARGEST_ITEM = INT32_MAX };

/* The numbers that JSON lacks, though GDAL and Python write them, and what yajl is shown instead. No double
 * holds those, so simdjson leaves them to yajl too. */
static const char *const stand_ins[][2] = {
    {"Infinity", "1e+0000999"}, {"-Infinity", "-1e+0000999"}, {"NaN", "2e+0000999"}};

struct od_json_items {
    VSILFILE *file;
    const char *label, *const *path;
    yajl_handle parser;
    od_json_strict *strict;
    od_buffer raw, tidy; /* the file's bytes, and what yajl is shown */
    bool in_string, comma_held, ended;

    od_buffer nodes, name;
    size_t complete;       /* the size of the whole items with which `nodes` starts */
    uint64_t count;        /* of all whole items so far */
    size_t depth, on_path; /* how many arrays and objects are open, and how many of those `path` names */
    bool found;            /* the document has the array, so whatever else it holds is passed over */
    size_t starts[DEEPEST];
    const char *refusal;
};

const od_item *od_item_member(const od_item *object, const char *name)
{
    const od_item *found = NULL;
    OD_EACH_CHILD (child, object)
        if (od_equal_any_case(od_item_name(child), name))
            found = child;
    return found && found->kind != OD_ITEM_NULL ? found : NULL;
}

static void print_string(od_span text, od_buffer *out)
{
    static const char special[] = "\"\\/\b\f\n\r\t";
    od_put_byte(out, '"');
    for (size_t i = 0; i < text.size; i++) {
        const char *found = memchr(special, text.data[i], sizeof special - 1);
        if (found)
            od_put(out, (char[]){'\\', "\"\\/bfnrt"[found - special]}, 2);
        else if (text.data[i] < ' ')
            od_buffer_printf(out, "\\u%04x", text.data[i]);
        else
            od_put_byte(out, text.data[i]);
    }
    od_put_byte(out, '"');
}

void od_item_print(const od_item *item, od_buffer *out)
{
    bool object = item->kind == OD_ITEM_OBJECT;
    if (item->kind == OD_ITEM_STRING) {
        print_string(od_item_text(item), out);
    } else if (item->kind < OD_ITEM_STRING) {
        od_put(out, od_item_text(item).data, item->text_size);
    } else {
        od_put_byte(out, object ? '{' : '[');
        OD_EACH_CHILD (child, item) {
            od_put_text(out, child == od_item_first(item) ? " " : ", ");
            if (object) {
                print_string(od_item_name(child), out);
                od_put_text(out, ": ");
            }
            od_item_print(child, out);
        }
        od_put_text(out, object ? " }" : " ]");
    }
}

/* The depth at which items stand, or SIZE_MAX where nothing is kept. */
static size_t item_depth(const od_json_items *items)
{
    return !items->found ? 0 : items->on_path && !items->path[items->on_path - 1] ? items->on_path : SIZE_MAX;
}

static od_item *open_node(const od_json_items *items, size_t depth)
{
    return (od_item *)(void *)(items->nodes.data + items->starts[depth]);
}

static int end_node(od_json_items *items)
{
    if (items->depth == item_depth(items)) {
        items->complete = items->nodes.size;
        items->count++;
    }
    return true;
}

static int add_node(od_json_items *items, od_item_kind kind, const void *text, size_t text_size)
{
    od_span name = od_buffer_span(&items->name);
    items->name.size = 0;
    if (items->depth < item_depth(items))
        return true;
    if (od_item_head_size(name.size, text_size) + items->nodes.size - items->complete > LARGEST_ITEM)
        items->refusal = "it is too large; split it";
    if (items->refusal || !od_item_put(&items->nodes, kind, name, (od_span){text, text_size}))
        return false;
    if (items->depth > item_depth(items))
        open_node(items, items->depth - 1)->count++;
    return kind >= OD_ITEM_ARRAY || end_node(items);
}

static int on_null(void *items)
{
    return add_node(items, OD_ITEM_NULL, "null", 4);
}

static int on_boolean(void *items, int truth)
{
    return add_node(items, OD_ITEM_BOOLEAN, truth ? "true" : "false", truth ? 4 : 5);
}

static int on_number(void *items, const char *text, size_t size)
{
    for (size_t i = 0; text[size - 1] == '9' && i < OD_COUNT(stand_ins); i++)
        if (od_span_equal((od_span){(const uint8_t *)text, size}, od_span_of(stand_ins[i][1])))
            return add_node(items, OD_ITEM_NUMBER, stand_ins[i][0], strlen(stand_ins[i][0]));
    return add_node(items, OD_ITEM_NUMBER, text, size);
}

static int on_string(void *items, const unsigned char *text, size_t size)
{
    return add_node(items, OD_ITEM_STRING, text, size);
}

static int on_name(void *context, const unsigned char *text, size_t size)
{
    od_json_items *items = context;
    od_put(&items->name, text, size);
    return !items->name.failed;
}

static int begin(od_json_items *items, od_item_kind kind)
{
    if (items->depth == DEEPEST) {
        items->refusal = "it is nested more than 1,024 levels deep";
        return false;
    }
    const char *step = items->depth && items->depth == items->on_path ? items->path[items->depth - 1] : NULL;
    bool last = step && !items->path[items->depth];
    bool follows = step && od_equal_any_case(od_buffer_span(&items->name), step) &&
                   kind == (last ? OD_ITEM_ARRAY : OD_ITEM_OBJECT);
    items->on_path += follows || !items->depth;
    if (follows && last) {
        items->found = true;
        items->nodes.size = items->complete;
    }
    items->starts[items->depth] = items->nodes.size;
    int added = add_node(items, kind, "", 0);
    items->depth++;
    return added;
}

static int on_array(void *items)
{
    return begin(items, OD_ITEM_ARRAY);
}

static int on_object(void *items)
{
    return begin(items, OD_ITEM_OBJECT);
}

static int on_end(void *context)
{
    od_json_items *items = context;
    if (--items->depth >= item_depth(items)) {
        open_node(items, items->depth)->size = (uint32_t)(items->nodes.size - items->starts[items->depth]);
        end_node(items);
    }
    items->on_path -= items->on_path > items->depth;
    items->found &= items->depth > 0;
    return true;
}

/* Whether an escape such as \ud83d starts here, with one of `digits` as its second. */
static bool is_surrogate(const char *at, const char *digits)
{
    return STARTS_WITH_CI(at, "\\ud") && at[3] && strchr(digits, at[3]) && at[4] && at[5];
}

/* Whether the text ended in a comma, which is now a blank. */
static bool drop_comma(od_buffer *text)
{
    size_t end = text->size;
    while (end && text->data[end - 1] <= ' ')
        end--;
    if (!end || text->data[end - 1] != ',')
        return false;
    text->data[end - 1] = ' ';
    return true;
}

/* Rewrites the few things that GDAL reads and yajl does not, or reads otherwise. They are control characters
 * and half surrogate pairs in strings, NaN and Infinity, and a comma that ends an object. Returns the bytes
 * taken. */
static size_t tidy_special(od_json_items *items, const char *at)
{
    od_buffer *out = &items->tidy;
    if (items->in_string && (uint8_t)*at < ' ') {
        od_buffer_printf(out, "\\u%04x", (unsigned)*at);
        return 1;
    }
    if (items->in_string && is_surrogate(at, "89abcdefABCDEF")) {
        bool paired = is_surrogate(at, "89abAB") && is_surrogate(at + 6, "cdefCDEF");
        od_put(out, paired ? at : "\\ufffd", paired ? 12 : 6);
        return paired ? 12 : 6;
    }
    for (size_t i = 0; !items->in_string && i < OD_COUNT(stand_ins); i++) {
        if (STARTS_WITH_CI(at, stand_ins[i][0])) {
            od_put_text(out, stand_ins[i][1]);
            return strlen(stand_ins[i][0]);
        }
    }
    if (*at == '}')
        drop_comma(out);
    size_t size = items->in_string && at[0] == '\\' && at[1] ? 2 : 1;
    od_put(out, *at == '\x1E' ? " " : at, size); /* which starts each record of a sequence */
    return size;
}

static void tidy(od_json_items *items)
{
    const char *raw = od_buffer_text(&items->raw);
    size_t end = items->raw.failed ? 0 : items->raw.size - (items->ended ? 0 : LOOK_AHEAD), done = 0, at = 0;
    bool in_string = items->in_string;
    items->tidy.size = 0;
    od_put(&items->tidy, ",", items->comma_held);
    while (at < end) {
        uint8_t byte = (uint8_t)raw[at];
        in_string ^= byte == '"';
        if (in_string ? byte >= ' ' && byte != '\\'
                      : (byte | 0x20) != 'n' && (byte | 0x20) != 'i' && byte != '}' && byte != 0x1E) {
            at++;
            continue;
        }
        od_put(&items->tidy, raw + done, at - done);
        items->in_string = in_string;
        done = at += tidy_special(items, raw + at);
    }
    items->in_string = in_string;
    od_put(&items->tidy, raw + done, at - done);
    items->comma_held = !in_string && !items->ended && drop_comma(&items->tidy);
    if (at)
        memmove(items->raw.data, raw + at, items->raw.size -= at);
}

static void read_chunk(od_json_items *items)
{
    uint8_t *room = od_buffer_reserve(&items->raw, CHUNK);
    size_t size = room ? VSIFReadL(room, 1, CHUNK, items->file) : 0;
    items->raw.size += size;
    items->ended = size < CHUNK;
}

static od_json_items *new_items(const char *const *path)
{
    static const yajl_callbacks callbacks = {on_null,   on_boolean, NULL,   NULL,     on_number, on_string,
                                             on_object, on_name,    on_end, on_array, on_end};
    od_json_items *made = calloc(1, sizeof *made);
    if (!made || !(made->parser = yajl_alloc(&callbacks, NULL, made))) {
        free(made);
        return NULL;
    }
    yajl_config(made->parser, yajl_dont_validate_strings, 1);
    yajl_config(made->parser, yajl_allow_multiple_values, 1);
    made->path = path;
    return made;
}

od_status od_json_items_open(const char *name, const char *label, const char *const *path,
                             od_json_items **items, od_error *error)
{
    VSIStatBufL info;
    *items = NULL;
    if (STARTS_WITH(name, "/vsistdin") || VSIStatL(name, &info) != 0 ||
        !(VSI_ISREG(info.st_mode) || VSI_ISDIR(info.st_mode))) /* an archive of one file opens as that file */
        return OGRDELTA_OK;
    od_json_items *made = new_items(path);
    if (!made)
        return od_no_memory(error);
    made->label = label;
    if ((made->file = VSIFOpenL(name, "rb")))
        read_chunk(made);
    const char *start = od_buffer_text(&made->raw);
    if (STARTS_WITH(start, "\xEF\xBB\xBF"))
        memset(made->raw.data, ' ', 3);
    od_status status = od_buffer_check(&made->raw, error);
    if (start[strspn(start, " \t\r\n\x1E")] == '{')
        *items = made;
    else
        od_json_items_close(made);
    return status;
}

void od_json_items_close(od_json_items *items)
{
    if (!items)
        return;
    if (items->file)
        (void)VSIFCloseL(items->file);
    yajl_free(items->parser);
    od_json_strict_free(items->strict);
    od_buffer *buffers[] = {&items->raw, &items->tidy, &items->nodes, &items->name};
    for (size_t i = 0; i < OD_COUNT(buffers); i++)
        od_buffer_free(buffers[i]);
    free(items);
}

static od_status parse_chunk(od_json_items *items, od_error *error)
{
    tidy(items);
    yajl_status parsed = yajl_parse(items->parser, items->tidy.data, items->tidy.size);
    if (parsed == yajl_status_ok && items->ended)
        parsed = yajl_complete_parse(items->parser);
    if (items->raw.failed || items->tidy.failed || items->nodes.failed || items->name.failed)
        return od_no_memory(error);
    if (parsed == yajl_status_ok)
        return OGRDELTA_OK;
    if (items->refusal)
        return od_fail(error, "%s, feature %s: %s", items->label, od_grouped(items->count).text,
                       items->refusal);
    unsigned char *why = yajl_get_error(items->parser, 0, NULL, 0);
    const char *reason = why ? (const char *)why : "";
    od_error_set(error, OGRDELTA_FAILED,
                 "%s is cut short or is not valid JSON, at feature %s (%.*s); get a sound copy", items->label,
                 od_grouped(items->count).text, (int)strcspn(reason, "\n"), reason);
    yajl_free_error(items->parser, why);
    return OGRDELTA_FAILED;
}

od_status od_json_items_read(od_json_items *items, od_buffer *out, od_error *error)
{
    while (!items->complete && (items->raw.size || !items->ended)) {
        if (items->raw.size <= LOOK_AHEAD && !items->ended)
            read_chunk(items);
        OD_TRY(parse_chunk(items, error));
    }
    /* The buffers change hands, and only the start of the next item is copied. */
    od_buffer nodes = items->nodes;
    items->nodes = *out;
    items->nodes.size = 0;
    if (nodes.size > items->complete)
        od_put(&items->nodes, nodes.data + items->complete, nodes.size - items->complete);
    for (size_t i = item_depth(items); i < items->depth; i++)
        items->starts[i] -= items->complete;
    *out = nodes;
    out->size = items->complete;
    items->complete = 0;
    return od_buffer_check(&items->nodes, error);
}

static bool parse_object(od_json_items **parser, od_span text, bool tidy_first, od_buffer *out)
{
    static const char *const nowhere[] = {NULL};
    od_json_items *items = *parser = *parser ? *parser : new_items(nowhere);
    if (!items)
        return false;
    if (!tidy_first && od_json_strict_parse(&items->strict, text, out))
        return true;
    if (tidy_first) {
        items->ended = true;
        od_put(&items->raw, text.data, text.size);
        tidy(items);
        text = od_buffer_span(&items->tidy);
    }
    size_t size = items->complete = out->size;
    items->nodes = *out;
    items->count = 0;
    bool parsed = yajl_parse(items->parser, text.data, text.size) == yajl_status_ok && items->count == 1 &&
                  !items->depth && !items->tidy.failed;
    *out = items->nodes;
    items->nodes = (od_buffer){0};
    if (!parsed) { /* yajl does not recover */
        out->size = size;
        od_json_items_close(items);
        *parser = NULL;
    }
    return parsed;
}

static bool may_have_surrogate(od_span text)
{
    const uint8_t *end = text.data + text.size;
    for (const uint8_t *at = text.data; (at = memchr(at, '\\', (size_t)(end - at))) != NULL; at++)
        if (end - at > 2 && at[1] == 'u' && od_lower(at[2]) == 'd')
            return true;
    return false;
}

/* Tidying takes time, and but for surrogates it changes only what yajl would refuse. */
bool od_json_items_parse(od_json_items **parser, od_span text, od_buffer *out, bool *tidied)
{
    *tidied = may_have_surrogate(text) || !parse_object(parser, text, false, out);
    return !*tidied || parse_object(parser, text, true, out);
}

#include "policy/tree.h"

#include <cpl_hash_set.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/names.h"
#include "policy/secrets.h"
#include "policy/syntax.h"

/* What a node amounts to with its aliases expanded. */
typedef struct weight {
    size_t nodes, text, depth;
} weight;

typedef struct anchor {
    const char *name;
    od_node *node;
    weight weight;
} anchor;

typedef struct builder {
    yaml_parser_t parser;
    yaml_event_t event;
    od_span text;
    od_tree *tree;
    od_node **last_scalar;
    CPLHashSet *anchors;
    weight total; /* its depth is the greatest under the node being built */
    od_arena *arena;
    od_error *error;
} builder;

#define REFUSE(build, node, ...) od_tree_fail((build)->tree, (node), "", (build)->error, __VA_ARGS__)

void od_tree_error(const od_tree *tree, const od_node *node, const char *key, od_error *error,
                   const char *format, ...)
{
    char message[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    od_error_set(error, OGRDELTA_USAGE, "%s:%zu:%zu: %.300s%s%s", tree->path, node->line, node->column, key,
                 *key ? ": " : "", message);
}

bool od_node_is_null(const od_node *node)
{
    return node->plain && (!node->size || !strcmp(node->text, "~") || EQUAL(node->text, "null"));
}

const od_entry *od_tree_find(const od_tree *tree, const char *key, bool *found)
{
    const od_entry *nearest = NULL;
    *found = false;
    for (const od_node *node = tree->root; node->kind == OD_MAPPING && !*found; node = nearest->value) {
        size_t longest = 0; /* a column's name may hold a dot */
        for (size_t i = 0; i < node->count; i++) {
            od_span name = od_trim(od_node_span(node->entries[i].key));
            if (name.size > longest && strlen(key) >= name.size &&
                EQUALN(key, (const char *)name.data, name.size) && strchr(".", key[name.size])) {
                longest = name.size;
                nearest = &node->entries[i];
            }
        }
        if (!longest)
            break;
        *found = !key[longest];
        key += longest + !*found;
    }
    return nearest;
}

const od_node *od_tree_nearest(const od_tree *tree, const char *key)
{
    bool found;
    const od_entry *entry = od_tree_find(tree, key, &found);
    return entry ? entry->key : tree->root;
}

static od_status next_event(builder *build)
{
    yaml_event_delete(&build->event);
    if (yaml_parser_parse(&build->parser, &build->event))
        return OGRDELTA_OK;
    if (build->parser.error == YAML_MEMORY_ERROR)
        return od_no_memory(build->error);
    od_syntax_error(build->tree, &build->parser, build->text, build->error);
    return OGRDELTA_USAGE;
}

static od_node node_at_event(const builder *build)
{
    const yaml_mark_t *start = &build->event.start_mark;
    return (od_node){.line = start->line + 1,
                     .column = start->column + 1,
                     .text = "",
                     .start = start->index,
                     .end = build->event.end_mark.index};
}

static od_status add_weight(builder *build, const od_node *at, weight more)
{
    build->total.nodes += more.nodes;
    build->total.text += more.text;
    build->total.depth = more.depth > build->total.depth ? more.depth : build->total.depth;
    if (more.depth > OD_POLICY_MAX_DEPTH)
        return REFUSE(build, at, "nested more than %d levels deep; a policy needs 5", OD_POLICY_MAX_DEPTH);
    if (build->total.nodes > OD_POLICY_MAX_NODES || build->total.text > OD_POLICY_MAX_TEXT)
        return REFUSE(build, at, "more than %s nodes or %d MiB of text with aliases expanded; shorten it",
                      od_grouped(OD_POLICY_MAX_NODES).text, OD_POLICY_MAX_TEXT >> 20);
    return OGRDELTA_OK;
}

static unsigned long hash_anchor(const void *item)
{
    return CPLHashSetHashStr(((const anchor *)item)->name);
}

static int anchors_equal(const void *a, const void *b)
{
    return !strcmp(((const anchor *)a)->name, ((const anchor *)b)->name);
}

static od_status add_anchor(builder *build, od_node *node, weight amount)
{
    anchor *added = od_arena_alloc(build->arena, 1, sizeof *added);
    if (!added)
        return od_no_memory(build->error);
    *added = (anchor){node->anchor, node, amount};
    CPLHashSetInsert(build->anchors, added); /* it replaces an earlier one of that name */
    return OGRDELTA_OK;
}

/* An unquoted password may look like an alias or a tag, so no message repeats one. */
static od_status follow_alias(builder *build, size_t depth, od_node **node)
{
    od_node at = node_at_event(build);
    anchor wanted = {.name = (const char *)build->event.data.alias.anchor};
    const anchor *found = CPLHashSetLookup(build->anchors, &wanted);
    if (!found)
        return REFUSE(build, &at, "this alias has no finished anchor before it; add one, or %s",
                      OD_QUOTE_HINT);
    weight amount = found->weight;
    amount.depth += depth;
    *node = found->node;
    return add_weight(build, &at, amount);
}

static od_status take_properties(builder *build, od_node *node, const yaml_char_t *name,
                                 const yaml_char_t *tag)
{
    static const char *const known[] = {"str", "int", "float",     "bool", "null",
                                        "seq", "map", "timestamp", "merge"};
    static const char core[] = "tag:yaml.org,2002:";
    const char *text = (const char *)tag;
    node->anchor = od_arena_text(build->arena, (const char *)name);
    if (!text || !strcmp(text, "!"))
        return OGRDELTA_OK;
    for (size_t i = 0; i < OD_COUNT(known); i++)
        if (!strncmp(text, core, sizeof core - 1) && !strcmp(text + sizeof core - 1, known[i]))
            return OGRDELTA_OK;
    return REFUSE(build, node, "a policy knows no such YAML tag; remove it, or %s", OD_QUOTE_HINT);
}

static od_status take_scalar(builder *build, od_node *node)
{
    const yaml_event_t *event = &build->event;
    const char *tag = (const char *)event->data.scalar.tag;
    od_span text =
        od_arena_span(build->arena, (od_span){event->data.scalar.value, event->data.scalar.length});
    node->text = (const char *)text.data;
    node->size = text.size;
    node->plain = tag ? !strcmp(tag, YAML_NULL_TAG) || strstr(tag, ":merge")
                      : event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    node->double_quoted = event->data.scalar.style == YAML_DOUBLE_QUOTED_SCALAR_STYLE;
    *build->last_scalar = node;
    build->last_scalar = &node->next;
    OD_TRY(take_properties(build, node, event->data.scalar.anchor, event->data.scalar.tag));
    return add_weight(build, node, (weight){.text = node->size});
}

/* By key, then by position in the array. */
static int compare_entries(const void *a, const void *b)
{
    const od_entry *left = *(od_entry *const *)a, *right = *(od_entry *const *)b;
    int order = od_span_compare(od_node_span(left->key), od_node_span(right->key));
    return order ? order : (left > right) - (left < right);
}

/* Keeps the first entry of each key. The first `written` entries are the mapping's own, and may not repeat.
 */
static od_status drop_repeats(builder *build, od_buffer *list, size_t written)
{
    od_entry *entries = OD_ITEMS(list, od_entry);
    size_t count = OD_ITEM_COUNT(list, od_entry), kept = 0;
    od_entry **sorted = od_arena_alloc(build->arena, count, sizeof(od_entry *));
    if (!sorted)
        return od_no_memory(build->error);
    for (size_t i = 0; i < count; i++)
        sorted[i] = &entries[i];
    qsort((void *)sorted, count, sizeof(od_entry *), compare_entries);
    for (size_t i = 1; i < count; i++) {
        const od_node *first = sorted[i - 1]->key, *again = sorted[i]->key;
        if (!od_span_equal(od_node_span(first), od_node_span(again)))
            continue;
        if ((size_t)(sorted[i] - entries) < written)
            return REFUSE(build, again, "duplicate key %s, first on line %zu; keep one of them",
                          od_node_show(again).text, first->line);
        sorted[i]->value = NULL;
    }
    for (size_t i = 0; i < count; i++)
        if (entries[i].value)
            entries[kept++] = entries[i];
    list->size = kept * sizeof *entries;
    return OGRDELTA_OK;
}

static od_status merge_into(builder *build, od_buffer *list, const od_entry *merge)
{
    bool several = merge->value->kind == OD_SEQUENCE;
    for (size_t i = 0; i < (several ? merge->value->count : 1); i++) {
        const od_node *from = several ? merge->value->entries[i].value : merge->value;
        if (from->kind != OD_MAPPING)
            return REFUSE(build, merge->key, "<<: give it the alias of a mapping, or a list of them");
        od_put(list, from->entries, from->count * sizeof *from->entries);
    }
    return OGRDELTA_OK;
}

static od_status finish_mapping(builder *build, od_buffer *list)
{
    size_t written = OD_ITEM_COUNT(list, od_entry);
    OD_TRY(drop_repeats(build, list, written));
    for (size_t i = 0; i < written; i++) {
        od_entry entry = OD_ITEMS(list, od_entry)[i];
        if (!entry.key->plain || strcmp(entry.key->text, "<<") != 0)
            continue;
        OD_ITEMS(list, od_entry)[i].value = NULL;
        OD_TRY(merge_into(build, list, &entry));
        return drop_repeats(build, list, written);
    }
    return OGRDELTA_OK;
}

static od_status take_node(builder *build, size_t depth, od_node **result);

static od_status take_entries(builder *build, size_t depth, bool keyed, od_buffer *list)
{
    for (;;) {
        od_entry entry = {0};
        OD_TRY(next_event(build));
        if (build->event.type == YAML_SEQUENCE_END_EVENT || build->event.type == YAML_MAPPING_END_EVENT)
            return keyed ? finish_mapping(build, list) : OGRDELTA_OK;
        if (keyed) {
            OD_TRY(take_node(build, depth, &entry.key));
            if (entry.key->kind != OD_SCALAR)
                return REFUSE(build, entry.key, "a key must be a name; %s", OD_QUOTE_HINT);
            OD_TRY(next_event(build));
        }
        OD_TRY(take_node(build, depth, &entry.value));
        od_put(list, &entry, sizeof entry);
    }
}

static od_status take_collection(builder *build, size_t depth, od_node *node)
{
    const yaml_event_t *event = &build->event;
    bool keyed = event->type == YAML_MAPPING_START_EVENT;
    od_buffer list = {0};
    node->kind = keyed ? OD_MAPPING : OD_SEQUENCE;
    OD_TRY(take_properties(build, node,
                           keyed ? event->data.mapping_start.anchor : event->data.sequence_start.anchor,
                           keyed ? event->data.mapping_start.tag : event->data.sequence_start.tag));
    od_status status = take_entries(build, depth + 1, keyed, &list);
    od_span entries = od_arena_take(build->arena, &list);
    node->entries = (void *)entries.data;
    node->count = entries.size / sizeof *node->entries;
    return status == OGRDELTA_OK ? od_arena_check(build->arena, build->error) : status;
}

/* Builds the node that starts at the current event. `depth` levels lie above it. */
static od_status take_node(builder *build, size_t depth, od_node **result)
{
    if (build->event.type == YAML_ALIAS_EVENT)
        return follow_alias(build, depth, result);
    od_node *node = *result = od_arena_alloc(build->arena, 1, sizeof *node);
    if (!node)
        return od_no_memory(build->error);
    *node = node_at_event(build);
    weight before = build->total;
    build->total.depth = 0;
    OD_TRY(add_weight(build, node, (weight){.nodes = 1, .depth = depth + 1}));
    OD_TRY(build->event.type == YAML_SCALAR_EVENT ? take_scalar(build, node)
                                                  : take_collection(build, depth, node));
    weight own = {build->total.nodes - before.nodes, build->total.text - before.text,
                  build->total.depth - depth};
    OD_TRY(add_weight(build, node, (weight){.depth = before.depth}));
    return node->anchor ? add_anchor(build, node, own) : OGRDELTA_OK;
}

/* libyaml takes quadratic time over these, before it yields any event. */
static od_status check_directives(builder *build)
{
    enum { MOST_DIRECTIVES = 32 };
    size_t count = 0;
    for (size_t i = 0; i + 4 <= build->text.size; i++)
        count += memcmp(build->text.data + i, "%TAG", 4) == 0;
    if (count > MOST_DIRECTIVES)
        return REFUSE(build, build->tree->root, "more than %d %%TAG directives; remove them",
                      MOST_DIRECTIVES);
    return OGRDELTA_OK;
}

static od_status take_stream(builder *build)
{
    OD_TRY(check_directives(build));
    OD_TRY(next_event(build)); /* the stream starts */
    OD_TRY(next_event(build));
    if (build->event.type == YAML_STREAM_END_EVENT)
        return OGRDELTA_OK;
    OD_TRY(next_event(build));
    OD_TRY(take_node(build, 0, &build->tree->root));
    OD_TRY(next_event(build)); /* the document ends */
    OD_TRY(next_event(build));
    od_node at = node_at_event(build);
    if (build->event.type != YAML_STREAM_END_EVENT)
        return REFUSE(build, &at,
                      "a second YAML document; list several layers under `layers`, or give each a file");
    return od_arena_check(build->arena, build->error);
}

od_status od_tree_parse(const char *path, od_span text, od_arena *arena, od_tree *tree, od_error *error)
{
    *tree = (od_tree){.path = path, .root = od_arena_alloc(arena, 1, sizeof(od_node))};
    builder build = {
        .text = text, .tree = tree, .last_scalar = &tree->first_scalar, .arena = arena, .error = error};
    if (!tree->root || !yaml_parser_initialize(&build.parser))
        return od_no_memory(error);
    *tree->root = (od_node){.line = 1, .column = 1, .text = "", .plain = true};
    yaml_parser_set_encoding(&build.parser, YAML_UTF8_ENCODING);
    yaml_parser_set_input_string(&build.parser, text.size ? text.data : (const uint8_t *)"", text.size);
    build.anchors = CPLHashSetNew(hash_anchor, anchors_equal, NULL);
    od_status status = take_stream(&build);
    CPLHashSetDestroy(build.anchors);
    yaml_event_delete(&build.event);
    yaml_parser_delete(&build.parser);
    return status;
}

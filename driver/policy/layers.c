/* The tree of each entry of `layers`: its own keys, laid over those that all share. */
#include "policy/keys.h"

enum { MOST_LAYERS = 1000 };

static od_entry *entry_named(const od_node *mapping, const char *name)
{
    for (size_t i = 0; i < mapping->count; i++)
        if (!strcmp(mapping->entries[i].key->text, name))
            return &mapping->entries[i];
    return NULL;
}

/* A copy of `like` that is a mapping with room for so many entries. */
static od_node *new_mapping(const od_node *like, size_t room, od_arena *arena)
{
    od_node *node = od_arena_alloc(arena, 1, sizeof *node);
    od_entry *entries = od_arena_alloc(arena, room + 1, sizeof *entries);
    if (!node || !entries)
        return NULL;
    *node = (od_node){OD_MAPPING, like->line, like->column, .text = "", .entries = entries};
    return node;
}

static bool add_entry(od_node *mapping, const char *name, od_node *value, od_arena *arena)
{
    od_node *key = od_arena_alloc(arena, 1, sizeof *key);
    if (!key || !mapping)
        return false;
    *key = (od_node){OD_SCALAR, value->line, value->column, .text = name, .size = strlen(name)};
    mapping->entries[mapping->count++] = (od_entry){key, value};
    return true;
}

/* `source: city.gdb` stands for `source: {path: city.gdb}`. Only the keys at the top have such short forms.
 */
static od_node *spelt_out(const od_entry *entry, bool at_top, od_arena *arena)
{
    const char *short_for = at_top ? od_key_short_for(entry->key->text) : NULL;
    if (!short_for || entry->value->kind != OD_SCALAR || od_node_is_null(entry->value))
        return entry->value;
    od_node *mapping = new_mapping(entry->value, 1, arena);
    return add_entry(mapping, short_for, entry->value, arena) ? mapping : entry->value;
}

/* A key with nothing behind it keeps the shared value; `null` takes that away. */
static od_node *lay_over(const od_node *shared, od_node *own, bool at_top, od_arena *arena)
{
    od_node *both = shared->kind == OD_MAPPING && own->kind == OD_MAPPING
                        ? new_mapping(own, shared->count + own->count, arena)
                        : NULL;
    if (!both)
        return own;
    for (const od_entry *entry = shared->entries; entry < shared->entries + shared->count; entry++)
        if (!at_top || strcmp(entry->key->text, "layers") != 0)
            both->entries[both->count++] = *entry;
    const od_node inherited = *both;
    for (size_t i = 0; i < own->count; i++) {
        const od_entry *entry = &own->entries[i];
        od_entry *known = entry_named(&inherited, entry->key->text);
        if (!known)
            both->entries[both->count++] = *entry;
        else if (!od_node_is_null(entry->value) || entry->value->size)
            *known = (od_entry){entry->key, lay_over(spelt_out(known, at_top, arena),
                                                     spelt_out(entry, at_top, arena), false, arena)};
    }
    return both;
}

static od_status refuse_any(const od_tree *tree, const char *const *keys, const char *advice, od_error *error)
{
    for (; *keys; keys++) {
        bool found;
        const od_entry *entry = od_tree_find(tree, *keys, &found);
        if (found && !od_node_is_null(entry->value))
            return od_tree_fail(tree, entry->key, *keys, error, "%s", advice);
    }
    return OGRDELTA_OK;
}

od_status od_read_layers(const od_setting *setting)
{
    const od_node *layers = setting->node;
    if (layers->kind != OD_MAPPING || !layers->count)
        return od_setting_expected(setting,
                                   "each layer with its keys, as in parcels: {identity_column: pin}");
    if (layers->count > MOST_LAYERS)
        return od_setting_fail(setting, layers, "more than %d layers; split the policy", MOST_LAYERS);
    OD_TRY(refuse_any(&setting->policy->details->tree, (const char *[]){"layer", "apply.table", NULL},
                      "cannot stand beside `layers`, as each layer has its own; remove it here",
                      setting->error));
    return od_read_key_names(setting, &(od_strings){0});
}

od_status od_layer_tree(od_policy *policy, const od_entry *layer, od_error *error)
{
    static const char *const shared_only[] = {"layers",       "store.path",   "store.must_exist",
                                              "store.commit", "apply.target", NULL};
    const od_tree *shared = &policy->dataset->details->tree;
    od_tree *tree = &policy->details->tree;
    od_arena *arena = &policy->arena;
    *tree =
        (od_tree){.path = shared->path,
                  .root = od_node_is_null(layer->value) ? new_mapping(layer->key, 0, arena) : layer->value};
    if (!tree->root)
        return od_no_memory(error);
    if (tree->root->kind != OD_MAPPING)
        return od_tree_fail(tree, tree->root, "layers", error, "write keys, as in {identity_column: pin}");
    OD_TRY(refuse_any(tree, (const char *[]){"layer", NULL},
                      "the entry's own name is the layer's; name the delivery's with source.layer", error));
    OD_TRY(refuse_any(tree, shared_only, "cannot differ between layers; write it at the top level", error));
    const od_entry *source = od_mapping_get(tree->root, "source");
    policy->source.is_own = source && od_mapping_get(spelt_out(source, true, arena), "path");
    tree->root = lay_over(shared->root, tree->root, true, arena);
    OD_TRY(od_arena_check(arena, error));
    tree->root->line = layer->key->line;
    tree->root->column = layer->key->column;
    od_entry *name = entry_named(tree->root, "layer");
    if (name)
        *name = tree->root->entries[--tree->root->count];
    /* A layer may be called null. */
    od_node *quoted = od_arena_alloc(arena, 1, sizeof *quoted);
    if (!quoted)
        return od_no_memory(error);
    *quoted = *layer->key;
    quoted->plain = false;
    add_entry(tree->root, "layer", quoted, arena);
    return od_arena_check(arena, error);
}

/* Values that are lists, or mappings with keys of the user's choice. */
#include <stdlib.h>

#include "policy/keys.h"

static size_t list_size(const od_node *list)
{
    return list->kind == OD_SEQUENCE ? list->count : 1;
}

static od_status read_part(const od_setting *setting, od_key_reader *read, const od_node *node, void *field)
{
    od_setting part = *setting;
    part.node = node;
    part.field = field;
    return read(&part);
}

static od_status add_name(const od_setting *setting, const od_node *node, od_strings *names)
{
    const char *name = "";
    OD_TRY(read_part(setting, od_read_text, node, (void *)&name));
    od_strings_add(names, &setting->policy->arena, name);
    return OGRDELTA_OK;
}

/* `names` are those of the setting's items or keys. */
static od_status refuse_repeats(const od_setting *setting, const od_strings *names)
{
    const od_node *node = setting->node;
    od_name_set set = od_name_set_of(names, &setting->policy->arena);
    OD_TRY(od_arena_check(&setting->policy->arena, setting->error));
    int index = od_name_set_repeat(&set);
    if (index < 0)
        return OGRDELTA_OK;
    node = node->kind == OD_MAPPING ? node->entries[index].key : od_list_item(node, (size_t)index);
    return od_setting_fail(setting, node, "%s is named twice (letter case does not count); keep one",
                           od_node_show(node).text);
}

static od_status add_names(const od_setting *setting, od_strings *names)
{
    if (setting->node->kind == OD_MAPPING)
        return od_setting_expected(setting, "a name, or a list such as [a, b]");
    for (size_t i = 0; i < list_size(setting->node); i++)
        OD_TRY(add_name(setting, od_list_item(setting->node, i), names));
    return OGRDELTA_OK;
}

od_status od_read_names(const od_setting *setting)
{
    OD_TRY(add_names(setting, setting->field));
    return refuse_repeats(setting, setting->field);
}

od_status od_read_key_names(const od_setting *setting, od_strings *names)
{
    for (size_t i = 0; i < setting->node->count; i++)
        OD_TRY(add_name(setting, setting->node->entries[i].key, names));
    return refuse_repeats(setting, names);
}

od_status od_read_ignore(const od_setting *setting)
{
    od_strings words = {0};
    for (size_t i = 0; i < list_size(setting->node); i++) {
        int index = 0;
        OD_TRY(read_part(setting, od_read_choice, od_list_item(setting->node, i), &index));
        *(unsigned *)setting->field |= 1U << index;
    }
    return read_part(setting, od_read_names, setting->node, &words);
}

static bool is_text(const od_node *node)
{
    return node->kind == OD_SCALAR && strlen(node->text) == node->size;
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

od_status od_read_null_values(const od_setting *setting)
{
    od_strings all = {0};
    for (size_t i = 0; i < list_size(setting->node); i++) {
        const od_node *item = od_list_item(setting->node, i);
        if (!is_text(item))
            return od_setting_fail(setting, item,
                                   "found %s; write texts or numbers, as in [\"\", n/a, -9999]",
                                   od_node_show(item).text);
        od_strings_add(&all, &setting->policy->arena, item->text);
    }
    if (all.count)
        qsort((void *)all.items, all.count, sizeof *all.items, compare_texts);
    for (size_t i = 0; i < all.count; i++)
        if (i == 0 || strcmp(all.items[i - 1], all.items[i]) != 0)
            od_strings_add(setting->field, &setting->policy->arena, all.items[i]);
    return OGRDELTA_OK;
}

/* A slip of the pen can put part of a password anywhere in here, so these messages quote nothing. */
od_status od_read_open_options(const od_setting *setting)
{
    static const char form[] = "write each option as NAME: value, and quote a value that holds punctuation";
    const od_node *node = setting->node;
    od_arena *arena = &setting->policy->arena;
    od_strings names = {0};
    if (node->kind == OD_SCALAR || (node->kind == OD_SEQUENCE && node->count))
        return od_setting_fail(setting, node, "%s", form);
    for (size_t i = 0; i < node->count; i++) {
        const od_node *name = node->entries[i].key, *value = node->entries[i].value;
        if (!is_text(name) || strpbrk(name->text, "=: \t\n") || !is_text(value) ||
            (value->plain && !value->size))
            return od_setting_fail(setting, name, "%s", form);
        od_strings_add(setting->field, arena, od_arena_printf(arena, "%s=%s", name->text, value->text));
    }
    return od_read_key_names(setting, &names);
}

od_status od_read_rename(const od_setting *setting)
{
    od_source_policy *source = setting->field;
    if (setting->node->kind != OD_MAPPING)
        return od_setting_expected(setting, "pairs such as {name_in_the_delivery: new_name}");
    OD_TRY(od_read_key_names(setting, &source->rename_from));
    for (size_t i = 0; i < setting->node->count; i++)
        OD_TRY(add_name(setting, setting->node->entries[i].value, &source->rename_to));
    return OGRDELTA_OK;
}

static bool cut_last_word(od_span *text, const char *word)
{
    size_t size = strlen(word);
    if (text->size <= size)
        return false;
    const char *start = (const char *)text->data + text->size - size;
    if (!strchr(" \t", start[-1]) || !EQUALN(start, word, size))
        return false;
    *text = od_trim((od_span){text->data, text->size - size});
    return true;
}

/* name, name ASC or name DESC. As in SQL, the name may be in double quotes. */
static od_order order_of(const char *term, od_arena *arena)
{
    od_span name = od_span_of(term);
    bool descending = cut_last_word(&name, "DESC");
    if (!descending)
        cut_last_word(&name, "ASC");
    if (name.size > 2 && name.data[0] == '"' && name.data[name.size - 1] == '"')
        name = od_trim((od_span){name.data + 1, name.size - 2});
    return (od_order){od_arena_copy(arena, name), descending};
}

od_status od_read_order_by(const od_setting *setting)
{
    od_policy *policy = setting->policy;
    od_strings terms = {0}, columns = {0};
    OD_TRY(add_names(setting, &terms));
    policy->order_by = od_arena_alloc(&policy->arena, terms.count, sizeof *policy->order_by);
    if (!policy->order_by)
        return od_no_memory(setting->error);
    policy->order_by_count = terms.count;
    for (size_t i = 0; i < terms.count; i++) {
        policy->order_by[i] = order_of(terms.items[i], &policy->arena);
        od_strings_add(&columns, &policy->arena, policy->order_by[i].column);
    }
    return refuse_repeats(setting, &columns);
}

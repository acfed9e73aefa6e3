/* The JSON Schema and the manual, held to the parser's table of keys. JSON is read as YAML. */
#include <cpl_vsi.h>

#include "fixture.h"
#include "policy/keys.h"

static od_arena arena;
static od_tree schema;
static const char *manual;

static const char *read_source(const char *path)
{
    int root = (int)(strlen(__FILE__) - strlen("autotest/unit/policy/test_reference.c"));
    GByte *bytes = NULL;
    assert_true(
        VSIIngestFile(NULL, od_arena_printf(&arena, "%.*s%s", root, __FILE__, path), &bytes, NULL, -1));
    const char *text = od_arena_text(&arena, (const char *)bytes);
    VSIFree(bytes);
    return text;
}

static int read_both(void **state)
{
    (void)state;
    manual = read_source("docs/reference/policy.md");
    return od_tree_parse("schema", od_span_of(read_source("data/policy.schema.json")), &arena, &schema, NULL);
}

static int free_both(void **state)
{
    (void)state;
    od_arena_free(&arena);
    return 0;
}

static const od_node *member(const od_node *node, const char *name)
{
    const od_entry *entry = node ? od_mapping_get(node, name) : NULL;
    return entry ? entry->value : NULL;
}

static od_strings texts_of(const od_node *list)
{
    od_strings texts = {0};
    for (size_t i = 0; list && i < list->count; i++)
        if (!od_node_is_null(list->entries[i].value))
            od_strings_add(&texts, &arena, list->entries[i].value->text);
    return texts;
}

static void check_key(const od_key *key, const od_node *node, const od_node *demands, bool required)
{
    assert_non_null(member(node, "description"));
    assert_true(required || !key->example);
    assert_true(!required || key->example || member(demands, "required"));
    if (key->read != od_read_choice && key->read != od_read_optional_choice && key->read != od_read_switch)
        return;
    od_strings words = texts_of(member(node, "enum"));
    od_buffer text = {0};
    od_strings_join(&words, ", ", &text);
    assert_string_equal(od_buffer_text(&text), key->words);
    od_buffer_free(&text);
}

/* Returns how many keys lie under the node. `demands` is what a policy of one layer must have there. */
static size_t check_section(const od_node *node, const od_node *demands, const char *prefix)
{
    const od_node *keys = member(node, "properties"), *others = member(node, "additionalProperties");
    if (!keys)
        return member(others, "properties")
                   ? check_section(others, NULL, od_arena_printf(&arena, "%s*.", prefix))
                   : 0;
    assert_true(others && !strcmp(others->text, "false"));
    od_strings required = texts_of(member(demands, "required"));
    size_t count = keys->count;
    for (const od_entry *entry = keys->entries; entry < keys->entries + keys->count; entry++) {
        const char *name = od_arena_printf(&arena, "%s%s", prefix, entry->key->text);
        size_t place = 0;
        while (place + 1 < od_key_count && strcmp(od_keys[place].name, name) != 0)
            place++;
        assert_string_equal(name, od_keys[place].name);
        const od_node *own = member(member(demands, "properties"), entry->key->text);
        check_key(&od_keys[place], entry->value, own, od_strings_find_name(&required, entry->key->text) >= 0);
        count += check_section(entry->value, own, od_arena_printf(&arena, "%s.", name));
    }
    return count;
}

static void the_schema_has_the_parsers_keys(void **state)
{
    (void)state;
    assert_int_equal(check_section(schema.root, member(schema.root, "else"), ""), od_key_count);
}

static void the_manual_has_every_key(void **state)
{
    (void)state;
    for (size_t i = 0; i < od_key_count; i++) {
        const char *name = od_keys[i].name, *dot = strrchr(name, '.');
        if (!strstr(manual, od_arena_printf(&arena, "## `%s`", name)))
            assert_holds(manual, od_arena_printf(&arena, "\n| `%s`", dot ? dot + 1 : name));
    }
}

static void the_manuals_example_is_a_policy(void **state)
{
    (void)state;
    const char *start = strstr(manual, "```yaml\n"), *end = strstr(manual, "\n```\n");
    assert_true(start && end > start);
    start += strlen("```yaml\n");
    od_policy_free(accept_bytes((od_span){(const uint8_t *)start, (size_t)(end - start)}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_schema_has_the_parsers_keys),
                                       cmocka_unit_test(the_manual_has_every_key),
                                       cmocka_unit_test(the_manuals_example_is_a_policy)};
    return cmocka_run_group_tests(tests, read_both, free_both);
}

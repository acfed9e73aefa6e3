/* The file as YAML: syntax, encodings, aliases and limits. */
#include <uchar.h>

#include "fixture.h"
#include "policy/tree.h"

static void syntax_errors_get_a_hint(void **state)
{
    (void)state;
    static const refusal cases[] = {
        {BASE "store:\n\tkeep: hashes", ":9:1: not valid YAML", "not tabs"},
        {BASE "source: \"C:\\data\\x.shp\"", ":8:12:", "single quotes"},
        {BASE "source: \"C:\\Users\\x.shp\"", ":8:", "single quotes"},
        {BASE "source: \"C:\\new\\table.shp\"", ":8:9: source.path", "single quotes"},
        {BASE "source: \"a.shp\nstore: {}\n", "from line 8", "close the quote"},
        {BASE "source: *.shp", ":8:", "single quotes"},
        {BASE "source:\n  date_format: %Y", ":9:16:", "single quotes"},
        {BASE "  exclude: [a, b\nstore: {}", "from line 8", "close the bracket"},
        {BASE " crs: x", ":8:2:", "indentation"},
        {BASE "crs: é\x01", ":8:7:", "plain text"},
        {BASE "layer: again", ":8:1: duplicate key \"layer\"", "line 2"},
        {BASE "store: {keep: hashes, 'keep': hashes}", ":8:23: duplicate key", "keep one"},
        {BASE "---\nlayer: b", ":8:1:", "second YAML document"},
        {BASE "source: !ENV x", ":8:9:", "tag"},
        {BASE "[a]: b", ":8:1:", "must be a name"},
        {BASE "store: *nowhere", ":8:8:", "anchor"},
        {BASE "store: &self {path: *self}", ":8:21:", "anchor"},
        {BASE "store: {<<: 1}", ":8:9:", "alias of a mapping"}};
    assert_refusals(cases, OD_COUNT(cases));
    od_policy *policy =
        accept_text("%YAML 1.1\n---\n" BASE "source: 'C:\\new\\x.shp'\ncrs: !!str null\n...\n");
    assert_string_equal(policy->source.path, "C:\\new\\x.shp");
    assert_string_equal(policy->crs, "null");
    od_policy_free(policy);
}

static void assert_reads_as(od_span bytes, const char *excluded)
{
    od_policy *policy = accept_bytes(bytes);
    assert_list(&policy->exclude, excluded);
    assert_memory_equal(policy->text, BASE, strlen(BASE));
    assert_holds(policy->text, excluded);
    od_policy_free(policy);
}

static od_buffer as_utf16(const char16_t *text, bool big_endian)
{
    od_buffer bytes = {0};
    for (; *text; text++) {
        od_put_byte(&bytes, big_endian ? *text >> 8 : *text);
        od_put_byte(&bytes, big_endian ? *text : *text >> 8);
    }
    return bytes;
}

static void notepad_files_open(void **state)
{
    (void)state;
    assert_reads_as(od_span_of("\xEF\xBB\xBF" BASE "  exclude:\r\n  - größe€\r\n"), "größe€");
    assert_reads_as(od_span_of(BASE "  exclude: gr\xF6\xDF\x80\r\n"), "größ€");
    for (int form = 0; form < 4; form++) {
        const char16_t *marked = u"\uFEFF" BASE "  exclude: ö€𝄞\r\n";
        od_buffer bytes = as_utf16(marked + form / 2, form % 2);
        assert_reads_as(od_buffer_span(&bytes), "ö€𝄞");
        bytes.size -= 6; /* inside the surrogate pair */
        assert_holds(refuse_bytes(od_buffer_span(&bytes)).message, ":8:14: not YAML text");
        od_buffer_free(&bytes);
    }
    assert_holds(refuse_bytes(od_span_of("\xEF\xBB\xBFlayer: a\r\n\r\nlayr: b")).message, ":3:1:");
}

static void aliases_and_merges_work(void **state)
{
    (void)state;
    od_policy *policy = accept_text(
        "policy_version: 1\nlayer: &name a\nidentity_column: &id001\n- a\n- b\napply: {table: *name}\n"
        "hash:\n  null_token: x\n  geometry: {method: none}\n  attributes: *id001\n  columns:\n"
        "    a: &first {type: number, tolerance: 1}\n    '*': &second {tolerance: 2, trim: true}\n"
        "    b: {type: datetime, <<: [*first, *second], ignore_case: true}\n");
    od_rule rule = od_policy_rule(policy, "b", false);
    assert_list(&policy->attributes, "a|b");
    assert_true(rule.type == OD_TYPE_DATETIME && rule.tolerance == 1 && rule.trim && rule.ignore_case);
    od_policy_free(policy);
}

static void put_times(od_buffer *text, const char *part, size_t times)
{
    while (times--)
        od_put_text(text, part);
}

static void assert_refused_for(od_buffer *text, const char *reason)
{
    assert_holds(refuse_bytes(od_buffer_span(text)).message, reason);
    od_buffer_free(text);
}

static void size_is_limited(void **state)
{
    (void)state;
    od_buffer text = {0};
    od_put_text(&text, BASE);
    put_times(&text, "#", OD_POLICY_MAX_BYTES - text.size);
    od_policy_free(accept_bytes(od_buffer_span(&text)));
    od_put_text(&text, "#");
    assert_refused_for(&text, "larger than 1 MiB");
    for (int i = 0; i < 50000; i++)
        od_buffer_printf(&text, "%%TAG !t%d! x\n", i);
    assert_refused_for(&text, "directives");
}

static void depth_is_limited(void **state)
{
    (void)state;
    od_buffer text = {0};
    put_times(&text, "- ", OD_POLICY_MAX_DEPTH - 1);
    assert_refused_for(&text, "found a list");
    put_times(&text, "- ", OD_POLICY_MAX_DEPTH);
    assert_refused_for(&text, "32 levels");
    put_times(&text, "[", OD_POLICY_MAX_BYTES);
    assert_refused_for(&text, "32 levels");
    od_put_text(&text, "- &a0 x\n");
    for (int i = 0; i < OD_POLICY_MAX_DEPTH; i++)
        od_buffer_printf(&text, "- &a%d [*a%d]\n", i + 1, i);
    assert_refused_for(&text, "32 levels");
}

static void expansion_is_limited(void **state)
{
    (void)state;
    od_buffer text = {0};
    od_put_text(&text, "- &a0 {k: v}\n");
    for (int i = 0; i < 12; i++)
        od_buffer_printf(&text, "- &a%d {<<: [*a%d, *a%d, *a%d, *a%d]}\n", i + 1, i, i, i, i);
    assert_refused_for(&text, "100,000 nodes");
    od_put_text(&text, "- &long ");
    put_times(&text, "x", 100000);
    put_times(&text, "\n- *long", 100);
    assert_refused_for(&text, "8 MiB");
}

static void a_very_wide_layer_fits(void **state)
{
    (void)state;
    enum { COLUMNS = 15000 };
    od_buffer text = {0};
    od_put_text(&text, HEAD "hash:\n null_token: x\n geometry: {method: none}\n attributes:\n");
    for (int i = 0; i < COLUMNS; i++)
        od_buffer_printf(&text, " - &a%d é%d\n", i, i);
    od_put_text(&text, " columns:\n");
    for (int i = 0; i < COLUMNS; i++)
        od_buffer_printf(&text, "  *a%d : {tolerance: %d}\n", i, i);
    od_policy *policy = accept_bytes(od_buffer_span(&text));
    for (int i = 0; i < COLUMNS; i++)
        assert_true(od_policy_rule(policy, policy->attributes.items[i], true).tolerance == i);
    od_policy_free(policy);
    od_buffer_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(syntax_errors_get_a_hint), cmocka_unit_test(notepad_files_open),
        cmocka_unit_test(aliases_and_merges_work),  cmocka_unit_test(size_is_limited),
        cmocka_unit_test(depth_is_limited),         cmocka_unit_test(expansion_is_limited),
        cmocka_unit_test(a_very_wide_layer_fits)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

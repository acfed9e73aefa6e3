/* Passwords reach GDAL, and neither the stored text nor a message. */
#include "fixture.h"

static void the_text_is_masked_and_still_a_policy(void **state)
{
    (void)state;
    static const char *const cases[] = {
        BASE "source: \"PG:dbname=é password=hunter2\"",
        BASE "source: 'PG:dbname=a password=''my hunter2'' user=b'",
        BASE "source: PG:dbname=a password=\n  hunter2 user=b",
        BASE "source: \"PG:pass\\\n  word=hunter2\"",
        BASE "source:\n  path: >\n    PG:dbname=a\n    password=hunter2\n\n  layer: a",
        BASE "apply: {target: 'postgresql://me:hunter2@db/gis'}",
        BASE "source: {layer: é€𝄞, open_options: {PASSWORD: hunter2, USER: me}}",
        BASE "source:\n  open_options:\n    userpwd: |\n      me:hunter2\n    A: b",
        BASE "source:\n  open_options:\n    HEADERS: 'Authorization: Bearer hunter2'",
        BASE "source:\n  layer: &p hunter2\n  open_options: {<<: {API_KEY: *p}}",
        BASE "# source: PG:password=hunter2",
        BASE "# password='hunter2",
        BASE "source:\n  open_options:\n    # PASSWORD: my hunter2\n    A: b"};
    for (size_t i = 0; i < OD_COUNT(cases); i++) {
        od_arena arena = {0};
        od_policy *policy =
            accept_text(od_arena_printf(&arena, "%s\nstore: {history: 9} # kept\n", cases[i]));
        assert_null(strstr(policy->text, "hunter2"));
        assert_holds(policy->text, "***");
        assert_holds(policy->text, BASE);
        assert_holds(policy->text, "\nstore: {history: 9} # kept\n");
        od_policy_free(accept_text(policy->text));
        od_policy_free(policy);
        od_arena_free(&arena);
    }
}

static void only_the_text_is_masked(void **state)
{
    (void)state;
    od_policy *policy =
        accept_text(BASE "source: {path: 'PG:password=hunter2', open_options: {PWD: hunter3}}");
    assert_string_equal(policy->source.path, "PG:password=hunter2");
    assert_list(&policy->source.open_options, "PWD=hunter3");
    od_policy_free(policy);

    const char *harmless = BASE "source: {rename: {password: pass}}\n# null_token: x\n";
    policy = accept_text(harmless);
    assert_string_equal(policy->text, harmless);
    od_policy_free(policy);
}

static void no_error_echoes_one(void **state)
{
    (void)state;
    static const char *const cases[] = {BASE "apply: PG:password=hunter2",
                                        BASE "apply: {mode: 'PG:password=\"a hunter2\"'}",
                                        BASE
                                        "store: postgresql://me:hunter2_and_so_long_that_it_would_be_cut@db",
                                        BASE "apply: {PG:password=hunter2}",
                                        BASE "source: {PASSWORD:hunter2}",
                                        BASE "source: {open_options: hunter2}",
                                        BASE "source: {open_options: {PASSWORD:hunter2}}",
                                        BASE "source: {open_options: {PASSWORD: a,hunter2}}",
                                        BASE "source: {open_options: {PASSWORD: *hunter2}}",
                                        BASE "source: {open_options: {PASSWORD: !hunter2 }}",
                                        BASE "source: {open_options: {PASSWORD: &p hunter2}, complete: *p}",
                                        BASE "source: \"PG:password=hunter2\\q\""};
    for (size_t i = 0; i < OD_COUNT(cases); i++) {
        od_error error = refuse_bytes(od_span_of(cases[i]));
        assert_holds(error.message, "p.yaml:8:");
        assert_null(strstr(error.message, "hunter2"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_text_is_masked_and_still_a_policy),
                                       cmocka_unit_test(only_the_text_is_masked),
                                       cmocka_unit_test(no_error_echoes_one)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

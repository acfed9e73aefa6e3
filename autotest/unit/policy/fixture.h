/* Policies from pieces of text, and assertions on how they are taken. */
#ifndef OD_POLICY_FIXTURE_H
#define OD_POLICY_FIXTURE_H

#include "unit.h"

#include "policy/policy.h"

/* Lines 1 to 3. */
#define HEAD "policy_version: 1\nlayer: parcels\nidentity_column: id\n"

/* Lines 1 to 7. What follows is on line 8, and continues `hash` if it is indented. */
#define WITH(geometry, attributes)                                                                           \
    HEAD "hash:\n  null_token: NIL\n  attributes: " attributes "\n  geometry: {" geometry "}\n"
#define GRID(more) WITH("method: wkb_precision, grid_size: " more, "[use, area]")
#define BASE GRID("0.001")

/* Lines 1 to 3, without a key. */
#define KEYLESS                                                                                              \
    "policy_version: 1\nlayer: a\nhash: {null_token: x, attributes: [], geometry: {method: none}}\n"

static inline od_policy *accept_bytes(od_span bytes)
{
    od_policy *policy = NULL;
    od_error error = {0};
    od_status status = od_policy_parse("/data/p.yaml", bytes, &policy, &error);
    assert_string_equal(error.message, "");
    assert_int_equal(status, OGRDELTA_OK);
    return policy;
}

static inline od_policy *accept_text(const char *text)
{
    return accept_bytes(od_span_of(text));
}

static inline od_error refuse_bytes(od_span bytes)
{
    od_policy *policy = NULL;
    od_error error = {0};
    if (od_policy_parse("p.yaml", bytes, &policy, &error) != OGRDELTA_USAGE)
        fail_msg("not refused: %.*s", (int)(bytes.size < 600 ? bytes.size : 600), (const char *)bytes.data);
    assert_null(policy);
    assert_int_equal(error.status, OGRDELTA_USAGE);
    return error;
}

static inline void assert_holds(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("\"%s\" lacks \"%s\"", text, part);
}

static inline void assert_list(const od_strings *list, const char *expected)
{
    od_buffer text = {0};
    od_strings_join(list, "|", &text);
    assert_string_equal(od_buffer_text(&text), expected);
    od_buffer_free(&text);
}

typedef struct refusal {
    const char *text, *where, *remedy;
} refusal;

static inline void assert_refusals(const refusal *cases, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        od_error error = refuse_bytes(od_span_of(cases[i].text));
        assert_memory_equal(error.message, "p.yaml:", 7);
        assert_holds(error.message, cases[i].where);
        assert_holds(error.message, cases[i].remedy);
    }
}

#endif

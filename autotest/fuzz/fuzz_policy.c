/* The input is a policy file. */
#include "fuzz.h"
#include "policy/policy.h"

#define PATH "/data/policy.yaml"

static void check_accepted(const od_policy *policy)
{
    REQUIRE(*policy->version && *policy->layer && policy->identity.count && policy->null_token.size);
    REQUIRE(policy->store.path[0] == '/' && policy->apply.batch_size > 0);
    REQUIRE(!policy->geometry.hashed || policy->geometry.grid_size.amount > 0);
    for (size_t i = 0; i < policy->attributes.count; i++) {
        REQUIRE(od_strings_find_name(&policy->exclude, policy->attributes.items[i]) < 0);
        REQUIRE(od_policy_rule(policy, policy->attributes.items[i], true).tolerance >= 0);
    }
    REQUIRE(strncmp(od_policy_location(policy, "hash.geometry.grid_size").text, PATH ":", sizeof PATH) == 0);

    od_arena arena = {0};
    if (policy->source.path)
        REQUIRE(*od_resolve_path(&arena, policy->folder, policy->source.path));
    od_arena_free(&arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    od_policy *policy = NULL;
    od_error error = {0};
    od_status status = od_policy_parse(PATH, (od_span){data, size}, &policy, &error);
    if (status == OGRDELTA_OK)
        check_accepted(policy);
    else
        REQUIRE(!policy && status == OGRDELTA_USAGE && strncmp(error.message, PATH ":", sizeof PATH) == 0);
    od_policy_free(policy);
    return 0;
}

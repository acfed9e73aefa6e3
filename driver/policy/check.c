/* Keys that are right alone and wrong together. */
#include "policy/keys.h"

typedef struct checker {
    od_policy *policy;
    const od_tree *tree;
    od_name_set hashed;
    od_error *error;
} checker;

#define REFUSE_AT(check, node, key, ...)                                                                     \
    od_tree_fail((check)->tree, (node), (key), (check)->error, __VA_ARGS__)
#define REFUSE(check, key, ...) REFUSE_AT((check), od_tree_nearest((check)->tree, (key)), (key), __VA_ARGS__)

static const od_node *item_of(const checker *check, const char *key, size_t index)
{
    return od_list_item(od_key_written(check->policy, key)->value, index);
}

static od_status check_reserved(const checker *check, const char *key, const od_strings *names)
{
    for (size_t i = 0; i < names->count; i++)
        if (od_name_equal(names->items[i], "delta_kind") || od_name_equal(names->items[i], "retired_at"))
            return REFUSE_AT(check, item_of(check, key, i), key,
                             "%s is a column that ogrdelta adds; give the delivery's column another name "
                             "with source.rename, and use that",
                             names->items[i]);
    return OGRDELTA_OK;
}

static od_status check_names(const checker *check)
{
    const od_policy *policy = check->policy;
    if (!policy->identity.count)
        return REFUSE(check, "identity_column", "the list is empty; name the columns that identify a row");
    OD_TRY(check_reserved(check, "identity_column", &policy->identity));
    OD_TRY(check_reserved(check, "hash.attributes", &policy->attributes));
    for (size_t i = 0; i < policy->source.optional_columns.count; i++) {
        if (od_name_set_find(&check->hashed, policy->source.optional_columns.items[i]) >= 0)
            continue;
        const od_node *item = item_of(check, "source.optional_columns", i);
        return REFUSE_AT(check, item, "source.optional_columns",
                         "%s is not hashed; remove it, or add it to hash.attributes",
                         od_node_show(item).text);
    }
    for (size_t i = 0; i < policy->exclude.count; i++) {
        if (od_name_set_find(&check->hashed, policy->exclude.items[i]) < 0)
            continue;
        const od_node *item = item_of(check, "hash.exclude", i);
        return REFUSE_AT(
            check, item, "hash.exclude",
            "%s is both hashed and excluded; remove it from hash.attributes or from hash.exclude",
            od_node_show(item).text);
    }
    return OGRDELTA_OK;
}

static double comparable(od_length length)
{
    return length.unit == OD_UNIT_DEGREE ? length.amount * OD_METRES_PER_DEGREE : length.amount;
}

static od_status check_geometry(const checker *check)
{
    const od_geometry_policy *geometry = &check->policy->geometry;
    od_length grid = geometry->grid_size, tolerance = geometry->tolerance;
    if (grid.amount == 0 &&
        (geometry->hashed || od_strings_find_name(&check->policy->identity, "geometry") >= 0))
        return REFUSE(check, "hash.geometry.grid_size",
                      "required with %s; add a line such as `grid_size: 1 mm`",
                      geometry->hashed ? "method wkb_precision" : "geometry in identity_column");
    /* If only one of them has a unit, it takes the CRS to compare them. */
    if ((grid.unit == OD_UNIT_CRS) == (tolerance.unit == OD_UNIT_CRS) && tolerance.amount > 0 &&
        comparable(tolerance) < comparable(grid) * (1 - 1e-12))
        return REFUSE(check, "hash.geometry.tolerance",
                      "smaller than grid_size, which would hide such a move; write 0 or at least grid_size, "
                      "or make grid_size finer");
    return OGRDELTA_OK;
}

static od_status check_duplicates(const checker *check)
{
    const od_policy *policy = check->policy;
    bool deduplicate = policy->duplicates == OD_DUPLICATES_DEDUPLICATE;
    if (deduplicate && !policy->order_by_count)
        return REFUSE(check, "duplicates.order_by",
                      "required with mode deduplicate; add a line such as `order_by: [updated_at DESC]`");
    /* Under another mode no key has rows to choose between. */
    if (!deduplicate)
        check->policy->order_by_count = 0;
    if (policy->duplicates == OD_DUPLICATES_PAIR && policy->incremental.mode != OD_FULL &&
        !policy->source.complete)
        return REFUSE(
            check, "duplicates.mode",
            "pair must see all rows of a key, which an incremental.mode with `complete: false` hides; "
            "use deduplicate, a longer identity_column, or `mode: full`");
    return OGRDELTA_OK;
}

static od_status check_incremental(const checker *check)
{
    static const struct {
        const char *key, *modes, *example; /* a key with an example is required by its modes */
        bool stateful, rolling;
    } keys[] = {{"incremental.column", "stateful or rolling_window", "column: updated_at", true, true},
                {"incremental.initial_value", "stateful", NULL, true, false},
                {"incremental.lookback_days", "rolling_window", "lookback_days: 7", false, true}};
    od_incremental mode = check->policy->incremental.mode;
    for (size_t i = 0; i < OD_COUNT(keys); i++) {
        bool applies =
            (mode == OD_STATEFUL && keys[i].stateful) || (mode == OD_ROLLING_WINDOW && keys[i].rolling);
        bool written = od_key_written(check->policy, keys[i].key) != NULL;
        if (written && !applies)
            return REFUSE(check, keys[i].key, "only for mode %s; set that mode, or remove it", keys[i].modes);
        if (!written && applies && keys[i].example)
            return REFUSE(check, keys[i].key, "required with mode %s; add a line such as `%s`", keys[i].modes,
                          keys[i].example);
    }
    return OGRDELTA_OK;
}

/* The columns whose values the policy looks at. */
static od_strings used_columns(od_policy *policy)
{
    od_strings used = {0};
    for (size_t i = 0; i < policy->attributes.count; i++)
        od_strings_add(&used, &policy->arena, policy->attributes.items[i]);
    for (size_t i = 0; i < policy->identity.count; i++)
        od_strings_add(&used, &policy->arena, policy->identity.items[i]);
    for (size_t i = 0; i < policy->order_by_count; i++)
        od_strings_add(&used, &policy->arena, policy->order_by[i].column);
    if (policy->incremental.column)
        od_strings_add(&used, &policy->arena, policy->incremental.column);
    return used;
}

/* Whether this layer has the rule only from the keys that all share. One layer with that column is then
 * enough, which this notes. */
static bool is_inherited(const od_policy *policy, const char *name, const od_column_rule *own)
{
    const struct od_policy_details *shared = policy->dataset ? policy->dataset->details : NULL;
    int index = shared ? od_name_set_find(&shared->rule_set, name) : -1;
    if (index < 0)
        return false;
    shared->rules[index].is_used |= own->is_used;
    return shared->rules[index].entry->key == own->entry->key;
}

static od_status check_rules(const checker *check)
{
    od_policy *policy = check->policy;
    od_strings used = used_columns(policy);
    od_name_set known = od_name_set_of(&used, &policy->arena);
    OD_TRY(od_arena_check(&policy->arena, check->error));
    for (size_t i = 0; i < policy->details->rule_names.count; i++) {
        const char *name = policy->details->rule_names.items[i];
        od_column_rule *own = &policy->details->rules[i];
        own->is_used |= od_name_set_find(&known, name) >= 0;
        bool is_shared = is_inherited(policy, name, own);
        if (!strcmp(name, "*") || (is_shared && !own->is_used))
            continue;
        if (!own->is_used) {
            const char *nearest = od_nearest(name, used.items, used.count);
            return REFUSE_AT(
                check, own->entry->key, "hash.columns",
                "%s is no hashed, key, order_by or incremental column; add it to hash.attributes, "
                "or remove its rules%s",
                od_node_show(own->entry->key).text,
                nearest ? od_arena_printf(&policy->arena, ". Did you mean %s?", nearest) : "");
        }
        od_type type = od_policy_rule(policy, name, od_name_set_find(&check->hashed, name) >= 0).type;
        if (own->rule.tolerance > 0 && !od_type_has_tolerance(type))
            return REFUSE_AT(check, od_mapping_get(own->entry->value, "tolerance")->key,
                             od_arena_printf(&policy->arena, "hash.columns.%s.tolerance", name),
                             "type %s has no tolerance; remove it, or set type number or datetime",
                             od_type_name(type));
    }
    return OGRDELTA_OK;
}

/* The column that matching fills is not the delivery's, so nothing else in the policy may speak of it. */
static od_status check_added_id(const checker *check)
{
    const od_policy *policy = check->policy;
    const char *id = policy->identity.items[0];
    if (policy->identity.count > 1 || od_name_equal(id, "geometry") ||
        od_name_set_find(&check->hashed, id) >= 0 || od_name_set_find(&policy->details->rule_set, id) >= 0)
        return REFUSE(check, "identity_column",
                      "with match, this is one new column that ogrdelta fills, and is neither hashed nor in "
                      "hash.columns; write a name such as stable_id, or set match.mode to links");
    if (policy->duplicates != OD_DUPLICATES_ERROR)
        return REFUSE(check, "duplicates.mode",
                      "cannot stand beside match, which gives each row an id of its own; remove it");
    return OGRDELTA_OK;
}

static od_status check_match(const checker *check)
{
    const od_policy *policy = check->policy;
    if (!policy->match.mode)
        return OGRDELTA_OK;
    for (size_t i = 0; i < policy->match.attributes.count; i++) {
        if (od_name_set_find(&check->hashed, policy->match.attributes.items[i]) >= 0)
            continue;
        const od_node *item = item_of(check, "match.attributes", i);
        return REFUSE_AT(check, item, "match.attributes",
                         "%s is not hashed; remove it, or add it to hash.attributes",
                         od_node_show(item).text);
    }
    if (!policy->geometry.hashed && policy->match.distance.amount > 0)
        return REFUSE(check, "match.distance",
                      "hash.geometry.method is none, so rows match by their values alone; remove it, or set "
                      "that method to wkb_precision");
    if (!policy->store.keep_features)
        return REFUSE(check, "store.keep", "match compares rows with the stored features; write features");
    if (!policy->source.complete)
        return REFUSE(check, "source.complete",
                      "match must see the whole layer, not a batch; remove one of them");
    if (policy->incremental.mode != OD_FULL)
        return REFUSE(check, "incremental.mode", "match must see every row; write full, or remove match");
    if (policy->duplicates == OD_DUPLICATES_PAIR)
        return REFUSE(
            check, "duplicates.mode",
            "pair cannot stand beside match, whose links name a row by its key; remove one of them");
    return policy->match.mode == OD_MATCH_ASSIGN ? check_added_id(check) : OGRDELTA_OK;
}

static od_status check_apply(const checker *check)
{
    const od_policy *policy = check->policy;
    const char *column = policy->apply.partition_column;
    bool replace = policy->apply.mode == OD_APPLY_REPLACE_PARTITION;
    if (column && !replace)
        return REFUSE(check, "apply.partition_column",
                      "only for mode replace_partition; set that mode, or remove it");
    if (column && od_name_set_find(&check->hashed, column) < 0 &&
        od_strings_find_name(&policy->identity, column) < 0)
        return REFUSE(
            check, "apply.partition_column",
            "a row could change partition unnoticed; add %.200s to hash.attributes or identity_column",
            column);
    if (replace && !policy->store.keep_features)
        return REFUSE(
            check, "apply.mode",
            "replace_partition rewrites rows from the store; set store.keep to features, or use upsert");
    if (policy->apply.mode == OD_APPLY_HISTORY && !policy->store.keep_features)
        return REFUSE(check, "apply.mode",
                      "history takes old versions from the store; set store.keep to features, or use upsert");
    return OGRDELTA_OK;
}

od_status od_keys_check(od_policy *policy, od_error *error)
{
    checker check = {policy, &policy->details->tree, od_name_set_of(&policy->attributes, &policy->arena),
                     error};
    OD_TRY(od_arena_check(&policy->arena, error));
    if (policy->layer_count)
        return check_rules(&check);
    if (policy->source.where && policy->source.sql)
        return REFUSE(&check, "source.where",
                      "cannot stand beside source.sql; move the condition into the SQL");
    OD_TRY(check_names(&check));
    OD_TRY(check_geometry(&check));
    OD_TRY(check_duplicates(&check));
    OD_TRY(check_incremental(&check));
    OD_TRY(check_rules(&check));
    if (!policy->bad_rows.hold && od_key_written(policy, "bad_rows.at_most") &&
        !od_key_written(policy, "bad_rows.mode"))
        return REFUSE(&check, "bad_rows.at_most", "counts only where bad rows are held; add mode: hold");
    OD_TRY(check_match(&check));
    return check_apply(&check);
}

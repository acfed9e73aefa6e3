#include "policy/keys.h"

#define RULES "hash.columns.*"
#define KEY(dotted, reader, member) .name = (dotted), .read = (reader), .offset = offsetof(od_policy, member)
#define RULE(leaf, reader) .name = RULES "." #leaf, .read = (reader), .offset = offsetof(od_rule, leaf)

static od_key_reader read_section, read_columns;

static od_status read_widen(const od_setting *setting)
{
    bool widen = false;
    od_setting flag = *setting;
    flag.field = &widen;
    OD_TRY(od_read_flag(&flag));
    *(od_widen *)setting->field = widen ? OD_WIDEN_ALWAYS : OD_WIDEN_NEVER;
    return OGRDELTA_OK;
}

const od_key od_keys[] = {
    {KEY("policy_version", od_read_text, version), .example = "\"1\""},
    {KEY("layer", od_read_text, layer), .example = "parcels"},
    {.name = "layers", .read = od_read_layers},
    {KEY("identity_column", od_read_names, identity), .example = "parcel_id"},
    {KEY("crs", od_read_text, crs)},

    {.name = "source", .read = read_section, .words = "path"},
    {KEY("source.path", od_read_path, source.path)},
    {KEY("source.layer", od_read_text, source.layer)},
    {KEY("source.where", od_read_text, source.where)},
    {KEY("source.sql", od_read_text, source.sql)},
    {KEY("source.open_options", od_read_open_options, source.open_options)},
    {KEY("source.crs", od_read_text, source.crs)},
    {KEY("source.fallback_crs", od_read_text, source.fallback_crs)},
    {KEY("source.rename", od_read_rename, source)},
    {KEY("source.optional_columns", od_read_names, source.optional_columns)},
    {KEY("source.complete", od_read_flag, source.complete)},
    {KEY("source.date_format", od_read_date_format, source.date_format)},
    {KEY("source.encoding", od_read_text, source.dialect.encoding)},
    {KEY("source.separator", od_read_separator, source.dialect.separator)},
    {KEY("source.header_row", od_read_row, source.dialect.header_row)},
    {KEY("source.decimal_separator", od_read_decimal_separator, source.dialect.decimal_separator)},
    {KEY("source.date_order", od_read_optional_choice, source.dialect.date_order), .words = "dmy, mdy, ymd"},

    {.name = "hash", .read = read_section},
    {.name = "hash.geometry", .read = read_section},
    {KEY("hash.geometry.method", od_read_switch, geometry.hashed), .words = "none, wkb_precision",
     .example = "wkb_precision"},
    {KEY("hash.geometry.grid_size", od_read_grid, geometry.grid_size)},
    {KEY("hash.geometry.normalize_ring_order", od_read_flag, geometry.normalize_ring_order)},
    {KEY("hash.geometry.tolerance", od_read_tolerance, geometry.tolerance)},
    {KEY("hash.geometry.z_grid_size", od_read_z_grid, geometry.z_grid_size)},
    {KEY("hash.geometry.ignore", od_read_ignore, geometry.ignore),
     .words = "z, m, line_direction, extra_vertices"},
    {KEY("hash.attributes", od_read_names, attributes), .example = "[land_use, owner]"},
    {KEY("hash.exclude", od_read_names, exclude)},
    {KEY("hash.null_token", od_read_token, null_token), .example = "\"\\x00NULL\""},
    {.name = "hash.columns", .read = read_columns},
    {RULE(type, od_read_optional_choice), .words = "text, number, datetime, boolean, binary, json"},
    {RULE(tolerance, od_read_amount)},
    {RULE(trim, od_read_flag)},
    {RULE(ignore_case, od_read_flag)},
    {RULE(null_values, od_read_null_values)},

    {.name = "match", .read = read_section, .words = "mode"},
    {KEY("match.mode", od_read_optional_choice, match.mode), .words = "assign, links"},
    {KEY("match.distance", od_read_grid, match.distance)},
    {KEY("match.attributes", od_read_names, match.attributes)},

    {.name = "bad_rows", .read = read_section, .words = "mode"},
    {KEY("bad_rows.mode", od_read_switch, bad_rows.hold), .words = "error, hold"},
    {KEY("bad_rows.at_most", od_read_count, bad_rows.at_most)},

    {.name = "duplicates", .read = read_section, .words = "mode"},
    {KEY("duplicates.mode", od_read_choice, duplicates), .words = "error, deduplicate, pair"},
    {KEY("duplicates.order_by", od_read_order_by, order_by)},

    {.name = "incremental", .read = read_section},
    {KEY("incremental.mode", od_read_choice, incremental.mode), .words = "full, stateful, rolling_window"},
    {KEY("incremental.column", od_read_text, incremental.column)},
    {KEY("incremental.initial_value", od_read_mark, incremental.initial_value)},
    {KEY("incremental.lookback_days", od_read_days, incremental.lookback_days)},
    {KEY("incremental.skip_if_unchanged", od_read_flag, incremental.skip_if_unchanged)},

    {.name = "apply", .read = read_section},
    {KEY("apply.mode", od_read_optional_choice, apply.mode), .words = "upsert, replace_partition, history"},
    {KEY("apply.deletes", od_read_optional_choice, apply.deletes), .words = "soft, hard"},
    {KEY("apply.target", od_read_path, apply.target)},
    {KEY("apply.schema", od_read_text, apply.schema)},
    {KEY("apply.table", od_read_text, apply.table)},
    {KEY("apply.names", od_read_switch, apply.lower_names), .words = "keep, lower"},
    {KEY("apply.widen", read_widen, apply.widen)},
    {KEY("apply.partition_column", od_read_text, apply.partition_column)},
    {KEY("apply.batch_size", od_read_count, apply.batch_size)},
    {KEY("apply.require_delta_ratio_below", od_read_amount, apply.delta_ceiling)},
    {KEY("apply.require_delete_ratio_below", od_read_amount, apply.delete_ceiling)},

    {.name = "store", .read = read_section},
    {KEY("store.path", od_read_path, store.path)},
    {KEY("store.must_exist", od_read_flag, store.must_exist)},
    {KEY("store.checksum", od_read_flag, store.checksum)},
    {KEY("store.commit", od_read_switch, store.manual_commit), .words = "export, manual"},
    {KEY("store.keep", od_read_switch, store.keep_features), .words = "hashes, features"},
    {KEY("store.history", od_read_history, store.history), .words = "all"},
};
const size_t od_key_count = OD_COUNT(od_keys);

static const char *leaf_of(const od_key *key)
{
    const char *dot = strrchr(key->name, '.');
    return dot ? dot + 1 : key->name;
}

/* The length of the name of the key's section. */
static int section_size(const od_key *key)
{
    return leaf_of(key) == key->name ? 0 : (int)(leaf_of(key) - key->name) - 1;
}

static bool is_in(const od_key *key, const char *section)
{
    size_t size = (size_t)section_size(key);
    return strlen(section) == size && !strncmp(key->name, section, size);
}

static const od_key *find_key(const char *section, od_span leaf)
{
    for (size_t i = 0; i < od_key_count; i++)
        if (is_in(&od_keys[i], section) && od_span_equal(od_span_of(leaf_of(&od_keys[i])), leaf))
            return &od_keys[i];
    return NULL;
}

const char *od_key_short_for(const char *section)
{
    const od_key *key = find_key("", od_span_of(section));
    return key ? key->words : NULL;
}

/* The keys of a section; of all sections for NULL. */
static od_strings leaves_of(const char *section, od_arena *arena)
{
    od_strings leaves = {0};
    for (size_t i = 0; i < od_key_count; i++)
        if (!section || is_in(&od_keys[i], section))
            od_strings_add(&leaves, arena, leaf_of(&od_keys[i]));
    return leaves;
}

/* Each section in which a key of that name, or of that dotted name, may stand. */
static od_strings homes_of(const char *name, od_arena *arena)
{
    od_strings homes = {0};
    for (const od_key *key = od_keys; key < od_keys + od_key_count; key++)
        if (EQUAL(leaf_of(key), name) || EQUAL(key->name, name))
            od_strings_add(&homes, arena,
                           section_size(key) ? key->name
                                             : od_arena_printf(arena, "%s at the top level", key->name));
    return homes;
}

static const char *advice_for(const char *section, const char *typed, od_arena *arena)
{
    od_strings siblings = leaves_of(section, arena), all = leaves_of(NULL, arena);
    od_strings homes = homes_of(typed, arena);
    const char *sibling = od_nearest(typed, siblings.items, siblings.count);
    const char *any = od_nearest(typed, all.items, all.count);
    if (sibling && (!homes.count || EQUAL(sibling, typed)))
        return od_arena_printf(arena, "did you mean %s?", sibling);
    if (!homes.count && any)
        homes = homes_of(any, arena);
    if (homes.count)
        return od_arena_printf(arena, "did you mean %s? Move it there, indented under its section",
                               od_strings_joined(&homes, " or ", arena));
    return od_arena_printf(arena, "remove it, or use one of %s", od_strings_joined(&siblings, ", ", arena));
}

/* A key without a value counts as not written. NULL in capitals is what people mean by a null marker. */
static bool has_value(const char *leaf, const od_node *value)
{
    return !od_node_is_null(value) || (!strncmp(leaf, "null_", 5) && value->text[0] == 'N');
}

const od_entry *od_mapping_get(const od_node *mapping, const char *name)
{
    for (size_t i = 0; mapping->kind == OD_MAPPING && i < mapping->count; i++)
        if (!strcmp(mapping->entries[i].key->text, name))
            return has_value(name, mapping->entries[i].value) ? &mapping->entries[i] : NULL;
    return NULL;
}

const od_entry *od_key_written(const od_policy *policy, const char *key)
{
    bool found;
    const od_entry *entry = od_tree_find(&policy->details->tree, key, &found);
    return found && has_value(entry->key->text, entry->value) ? entry : NULL;
}

static od_status read_key(const od_setting *section, const od_key *key, const od_node *value)
{
    od_setting setting = *section;
    setting.key = key;
    setting.label = od_arena_printf(&section->policy->arena, "%s%s%s", section->label,
                                    *section->label ? "." : "", leaf_of(key));
    setting.node = value;
    setting.field = (char *)section->field + key->offset;
    return has_value(leaf_of(key), value) ? key->read(&setting) : OGRDELTA_OK;
}

static od_status read_section(const od_setting *setting)
{
    const od_node *node = setting->node;
    const char *section = setting->key->name;
    od_arena *arena = &setting->policy->arena;
    if (node->kind == OD_SCALAR && setting->key->words)
        return read_key(setting, find_key(section, od_span_of(setting->key->words)), node);
    if (node->kind != OD_MAPPING) {
        od_strings leaves = leaves_of(section, arena);
        return od_setting_expected(setting, od_arena_printf(arena, "\"key: value\" lines; the keys are %s",
                                                            od_strings_joined(&leaves, ", ", arena)));
    }
    for (const od_entry *entry = node->entries; entry < node->entries + node->count; entry++) {
        const od_key *key = find_key(section, od_node_span(entry->key));
        if (!key)
            return od_setting_fail(setting, entry->key, "unknown key %s; %s", od_node_show(entry->key).text,
                                   advice_for(section, entry->key->text, arena));
        OD_TRY(read_key(setting, key, entry->value));
    }
    return OGRDELTA_OK;
}

static od_status read_columns(const od_setting *setting)
{
    static const od_key rules = {.name = RULES};
    struct od_policy_details *details = setting->policy->details;
    od_arena *arena = &setting->policy->arena;
    if (setting->node->kind != OD_MAPPING)
        return od_setting_expected(setting, "the rules of each column, as in area: {type: number}");
    OD_TRY(od_read_key_names(setting, &details->rule_names));
    details->rule_set = od_name_set_of(&details->rule_names, arena);
    details->rules = od_arena_alloc(arena, details->rule_names.count, sizeof *details->rules);
    OD_TRY(od_arena_check(arena, setting->error));
    for (size_t i = 0; i < details->rule_names.count; i++) {
        const od_entry *entry = details->rules[i].entry = &setting->node->entries[i];
        od_setting column = *setting;
        column.key = &rules;
        column.label = od_arena_printf(arena, "%s.%.200s", setting->label, details->rule_names.items[i]);
        column.node = entry->value;
        column.field = &details->rules[i].rule;
        if (!od_node_is_null(entry->value))
            OD_TRY(read_section(&column));
    }
    return OGRDELTA_OK;
}

static od_status check_required(const od_policy *policy, const od_key *key, od_error *error)
{
    const od_tree *tree = &policy->details->tree;
    bool found;
    const od_entry *nearest = od_tree_find(tree, key->name, &found);
    /* A list of attributes whose items are all commented out is an empty list. */
    if (od_key_written(policy, key->name) || (found && key->offset == offsetof(od_policy, attributes)))
        return OGRDELTA_OK;
    return od_tree_fail(tree, nearest ? nearest->key : tree->root, key->name, error,
                        "required, but missing; add a line such as `%s: %s`%s%.*s", leaf_of(key),
                        key->example, section_size(key) ? " under " : "", section_size(key), key->name);
}

od_status od_keys_read(od_policy *policy, od_error *error)
{
    static const od_key top = {.name = ""};
    od_setting setting = {&top, "", policy->details->tree.root, policy, policy, error};
    if (od_node_is_null(setting.node))
        return od_setting_fail(&setting, setting.node, "the policy is empty; `ogrdelta init` writes one");
    OD_TRY(read_section(&setting));
    for (size_t i = 0; i < od_key_count; i++)
        if (od_keys[i].example && !od_key_written(policy, "layers"))
            OD_TRY(check_required(policy, &od_keys[i], error));
    return od_arena_check(&policy->arena, error);
}

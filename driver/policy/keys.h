/* Reads the keys of a policy from its YAML tree. One table, od_keys, lists every key with the function that
 * reads its value and the member of od_policy that gets it. To add a key, add a member and a line to that
 * table; what must hold between keys goes into check.c. */
#ifndef OD_KEYS_H
#define OD_KEYS_H

#include "policy/name_set.h"
#include "policy/policy.h"
#include "policy/secrets.h"

/* One entry of `hash.columns`. */
typedef struct od_column_rule {
    od_rule rule;
    const od_entry *entry;
    bool is_used; /* of one that the layers share: one of them has the column */
} od_column_rule;

struct od_policy_details {
    od_tree tree;
    od_strings rule_names;
    od_name_set rule_set;
    od_column_rule *rules; /* one for each of rule_names */
};

/* A value that is being read. */
typedef struct od_setting {
    const struct od_key *key;
    const char *label; /* the key in messages */
    const od_node *node;
    void *field; /* where it goes */
    od_policy *policy;
    od_error *error;
} od_setting;

typedef od_status od_key_reader(const od_setting *setting);

typedef struct od_key {
    const char *name; /* dotted; "*" stands for a column */
    od_key_reader *read;
    size_t offset;       /* in od_policy; under "hash.columns.*", in od_rule */
    const char *words;   /* the choices, with ", " between them; of a section, the key that a bare text is */
    const char *example; /* of a required key */
} od_key;

extern const od_key od_keys[];
extern const size_t od_key_count;

#define od_setting_fail(setting, at, ...)                                                                    \
    od_tree_fail(&(setting)->policy->details->tree, (at), (setting)->label, (setting)->error, __VA_ARGS__)

/* Refuses the value, and says what to write instead. */
#define od_setting_expected(setting, what)                                                                   \
    od_setting_fail((setting), (setting)->node, "found %s; write %s", od_node_show((setting)->node).text,    \
                    (what))

/* Fills the policy from its tree. Keys that are not written keep their values. */
od_status od_keys_read(od_policy *policy, od_error *error);

/* The key that a bare text stands for in this section, such as "path" in "source"; or NULL. */
const char *od_key_short_for(const char *section);

/* layers.c: gives one layer of `policy->dataset` its tree. */
od_status od_layer_tree(od_policy *policy, const od_entry *layer, od_error *error);

/* The entry of that key in a mapping, if it is there and has a value; else NULL. */
const od_entry *od_mapping_get(const od_node *mapping, const char *name);

/* The same for a dotted key of the table. */
const od_entry *od_key_written(const od_policy *policy, const char *key);

/* Refuses keys that contradict each other. A policy with `layers` is checked after them. */
od_status od_keys_check(od_policy *policy, od_error *error);

/* Readers of single values, by the type of their field. */
od_key_reader od_read_text, od_read_path, od_read_date_format; /* const char * */
od_key_reader od_read_token;                                   /* od_span */
od_key_reader od_read_flag, od_read_switch;                    /* bool; a switch has two words */
od_key_reader od_read_choice, od_read_optional_choice;         /* an enum, from 0 or from 1 */
od_key_reader od_read_row;                                     /* int */
od_key_reader od_read_count, od_read_history;                  /* int64_t */
od_key_reader od_read_amount, od_read_days, od_read_z_grid;    /* double */
od_key_reader od_read_grid, od_read_tolerance;                 /* od_length */
od_key_reader od_read_separator, od_read_decimal_separator;    /* char */
od_key_reader od_read_mark;                                    /* od_value */

/* Readers of lists and mappings. */
od_key_reader od_read_names, od_read_null_values, od_read_open_options; /* od_strings */
od_key_reader od_read_ignore;                                           /* unsigned */
od_key_reader od_read_rename, od_read_order_by;                         /* several fields */
od_key_reader od_read_layers;                                           /* it only checks */

/* The names that are the keys of a mapping, without repeats. */
od_status od_read_key_names(const od_setting *setting, od_strings *names);

/* A single value stands for a list of one. */
static inline const od_node *od_list_item(const od_node *list, size_t index)
{
    return list->kind == OD_SEQUENCE ? list->entries[index].value : list;
}

/* Whether a tolerance means anything for a column that has, or may turn out to have, that type. */
static inline bool od_type_has_tolerance(od_type type)
{
    return type == OD_TYPE_UNSET || type == OD_TYPE_NUMBER || type == OD_TYPE_DATETIME;
}

#endif

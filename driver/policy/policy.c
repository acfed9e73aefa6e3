#include "policy/policy.h"

#include <cpl_conv.h>
#include <cpl_error.h>
#include <cpl_vsi.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/encoding.h"
#include "policy/keys.h"
#include "policy/path.h"
#include "policy/secrets.h"

const char *od_type_name(od_type type)
{
    static const char *const names[] = {"", "text", "number", "datetime", "boolean", "binary", "json"};
    return (size_t)type < OD_COUNT(names) ? names[type] : "";
}

static const od_policy defaults = {
    .source = {.complete = true, .date_format = "%Y%m%d"},
    .geometry = {.z_grid_size = 0.001, .normalize_ring_order = true},
    .apply = {.batch_size = 20000, .delta_ceiling = INFINITY, .delete_ceiling = 0.5},
    .store = {.keep_features = true},
};

/* Sets the folder and the store's path. */
static od_status locate(od_policy *policy, od_error *error)
{
    od_arena *arena = &policy->arena;
    char *working = CPLGetCurrentDir();
    const char *file = od_resolve_file(arena, working ? working : "", policy->path);
    CPLFree(working);
    OD_TRY(od_arena_check(arena, error));
    const char *slash = strrchr(file, '/');
    if (*file != '/' || !slash)
        return od_fail(error, "%s: the working directory is gone; name the policy by its full path", file);
    policy->folder = od_arena_printf(arena, "%.*s", (int)(slash - file) + (slash == file), file);

    const char *dot = strrchr(slash, '.');
    int stem = (int)(dot && dot > slash + 1 ? (size_t)(dot - file) : strlen(file));
    if (!policy->layer)
        policy->layer = od_arena_printf(arena, "%.*s", stem - (int)(slash + 1 - file), slash + 1);
    policy->store.path = policy->store.path ? od_resolve_file(arena, policy->folder, policy->store.path)
                                            : od_arena_printf(arena, "%.*s.store", stem, file);
    if (!strcmp(policy->store.path, file))
        return od_fail_as(error, OGRDELTA_USAGE,
                          "%s: store.path: this is the policy itself; name another file",
                          od_policy_location(policy, "store.path").text);
    return OGRDELTA_OK;
}

/* Appends the text as UTF-8 with LF line ends. Bad Unicode becomes a NUL, which YAML refuses with its line.
 */
static void decode(od_span bytes, od_buffer *text)
{
    od_decoder decoder = od_decoder_new(&bytes, NULL);
    bool code_page = decoder.assumed && od_utf8_prefix(bytes) < bytes.size;
    if (code_page)
        decoder = od_decoder_new(&bytes, OD_FALLBACK_ENCODING);
    for (size_t size; (size = od_decode_text(&decoder, bytes, text)) < bytes.size;) {
        od_put(text, code_page ? "\xEF\xBF\xBD" : "", code_page ? 3 : 1);
        bytes = (od_span){bytes.data + size + 1, code_page ? bytes.size - size - 1 : 0};
    }
    od_decoder_free(&decoder);
    size_t kept = 0;
    for (size_t i = 0; i < text->size; i++)
        if (text->data[i] != '\r' || i + 1 == text->size || text->data[i + 1] != '\n')
            text->data[kept++] = text->data[i] == '\r' ? '\n' : text->data[i];
    text->size = kept;
}

static od_status read_tree(od_policy *policy, od_error *error);

/* The caller frees it, after a failure too. */
static od_status start(const char *path, od_policy **made, od_error *error)
{
    od_policy *policy = *made = malloc(sizeof *policy);
    if (!policy)
        return od_no_memory(error);
    *policy = defaults;
    policy->path = od_arena_text(&policy->arena, path);
    policy->details = od_arena_alloc(&policy->arena, 1, sizeof *policy->details);
    return policy->details ? OGRDELTA_OK : od_no_memory(error);
}

static od_status read_layers(od_policy *policy, const od_node *layers, od_error *error)
{
    policy->layers = od_arena_alloc(&policy->arena, layers->count, sizeof(void *));
    if (!policy->layers)
        return od_no_memory(error);
    for (const od_entry *entry = layers->entries; entry < layers->entries + layers->count; entry++) {
        od_policy **layer = &policy->layers[policy->layer_count++];
        OD_TRY(start(policy->path, layer, error));
        (*layer)->dataset = policy;
        od_status status = od_layer_tree(*layer, entry, error);
        if (status == OGRDELTA_OK)
            status = read_tree(*layer, error);
        if (status != OGRDELTA_OK)
            return od_fail_as(error, status, "%s (in the layer %s)", error ? error->message : "",
                              od_node_show(entry->key).text);
    }
    return OGRDELTA_OK;
}

static od_status read_tree(od_policy *policy, od_error *error)
{
    od_tree_mark_secrets(&policy->details->tree);
    OD_TRY(od_keys_read(policy, error));
    const od_entry *layers = od_key_written(policy, "layers");
    if (layers)
        OD_TRY(read_layers(policy, layers->value, error));
    if (!od_key_written(policy, "hash.geometry.tolerance"))
        policy->geometry.tolerance = policy->geometry.grid_size;
    if (od_key_written(policy, "match") && !policy->match.mode)
        policy->match.mode = OD_MATCH_ASSIGN;
    if (!od_key_written(policy, "match.attributes"))
        policy->match.attributes = policy->attributes;
    if (!policy->bad_rows.at_most)
        policy->bad_rows.at_most = 100;
    if (!policy->apply.table)
        policy->apply.table = policy->layer;
    OD_TRY(od_keys_check(policy, error));
    OD_TRY(locate(policy, error));
    return od_arena_check(&policy->arena, error);
}

static od_status fill(od_policy *policy, od_span text, od_error *error)
{
    od_tree *tree = &policy->details->tree;
    OD_TRY(od_tree_parse(policy->path, text, &policy->arena, tree, error));
    OD_TRY(read_tree(policy, error));
    policy->text = od_tree_masked_text(tree, text, &policy->arena);
    for (size_t i = 0; i < policy->layer_count; i++)
        policy->layers[i]->text = policy->text;
    return od_arena_check(&policy->arena, error);
}

od_status od_policy_parse(const char *path, od_span bytes, od_policy **policy, od_error *error)
{
    *policy = NULL;
    if (bytes.size > OD_POLICY_MAX_BYTES)
        return od_fail_as(
            error, OGRDELTA_USAGE,
            "%s:1:1: larger than %d MiB, the limit for a policy; name the YAML file, not the data", path,
            OD_POLICY_MAX_BYTES >> 20);
    od_policy *made = NULL;
    od_buffer text = {0};
    od_status status;
    OD_GOTO(start(path, &made, error));
    decode(bytes, &text);
    OD_GOTO(od_buffer_check(&text, error));
    OD_GOTO(fill(made, od_buffer_span(&text), error));
    *policy = made;
    made = NULL;
cleanup:
    od_policy_free(made);
    od_buffer_free(&text);
    return status;
}

/* Reads up to one byte more than a policy may have. */
static od_status read_file(const char *path, od_buffer *bytes, od_error *error)
{
    uint8_t *room = od_buffer_reserve(bytes, OD_POLICY_MAX_BYTES + 1);
    if (!room)
        return od_no_memory(error);
    VSIStatBufL status;
    bool known = VSIStatL(path, &status) == 0;
    if (known && VSI_ISDIR(status.st_mode))
        return od_fail_as(error, OGRDELTA_USAGE, "%s: this is a folder; name the policy file", path);
    errno = 0;
    VSILFILE *file = VSIFOpenL(path, "rb");
    if (!file)
        return od_fail_as(error, OGRDELTA_USAGE, "%s: cannot open the policy (%s); check its path", path,
                          VSIStrerror(errno ? errno : ENOENT));
    bytes->size = VSIFReadL(room, 1, OD_POLICY_MAX_BYTES + 1, file);
    /* A policy that is cut short may still be valid. A member of an archive does not always report its end.
     */
    bool whole =
        bytes->size > OD_POLICY_MAX_BYTES || (known ? bytes->size >= (size_t)status.st_size : VSIFEofL(file));
    (void)VSIFCloseL(file);
    return whole ? OGRDELTA_OK
                 : od_fail(error, "%s: cannot read the policy to its end; check the file", path);
}

od_status od_policy_load(const char *path, od_policy **policy, od_error *error)
{
    od_buffer bytes = {0};
    *policy = NULL;
    CPLPushErrorHandler(CPLQuietErrorHandler);
    od_status status = read_file(path, &bytes, error);
    CPLPopErrorHandler();
    if (status == OGRDELTA_OK)
        status = od_policy_parse(path, od_buffer_span(&bytes), policy, error);
    od_buffer_free(&bytes);
    return status;
}

void od_policy_free(od_policy *policy)
{
    if (!policy)
        return;
    for (size_t i = 0; i < policy->layer_count; i++)
        od_policy_free(policy->layers[i]);
    od_arena_free(&policy->arena);
    free(policy);
}

/* Takes over what is written for that name in `hash.columns`. */
static void lay_over(od_rule *rule, const struct od_policy_details *details, const char *name)
{
    int index = od_name_set_find(&details->rule_set, name);
    if (index < 0)
        return;
    const od_rule *own = &details->rules[index].rule;
    const od_node *written = details->rules[index].entry->value;
    if (od_mapping_get(written, "type"))
        rule->type = own->type;
    if (od_mapping_get(written, "tolerance"))
        rule->tolerance = own->tolerance;
    if (od_mapping_get(written, "trim"))
        rule->trim = own->trim;
    if (od_mapping_get(written, "ignore_case"))
        rule->ignore_case = own->ignore_case;
    if (od_mapping_get(written, "null_values"))
        rule->null_values = own->null_values;
}

od_rule od_policy_rule(const od_policy *policy, const char *column, bool hashed)
{
    od_rule rule = {0};
    if (hashed)
        lay_over(&rule, policy->details, "*");
    lay_over(&rule, policy->details, column);
    if (!od_type_has_tolerance(rule.type))
        rule.tolerance = 0;
    return rule;
}

od_location od_policy_location(const od_policy *policy, const char *key)
{
    const od_node *node = od_tree_nearest(&policy->details->tree, key);
    od_location location;
    (void)snprintf(location.text, sizeof location.text, "%.980s:%zu:%zu", policy->path, node->line,
                   node->column);
    od_redact(location.text);
    return location;
}

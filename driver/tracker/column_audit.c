/* Every column is hashed, excluded or undeclared, and none that the policy needs is missing. */
#include "tracker/pending.h"

#include "table/table.h"

typedef struct audit {
    const od_policy *policy;
    od_arena *arena;
    const char *source_name;
    const od_source *source;
    const od_schema *schema;
    od_strings fields; /* of the delivery */
    od_strings declared;
} audit;

static od_status lacks(audit *state, const char *key, const char *name, const char *where, od_error *error)
{
    enum { COLUMNS_NAMED = 40 };
    od_strings spare = {0}, shown = state->fields;
    od_buffer columns = {0};
    for (size_t i = 0; i < state->fields.count; i++)
        if (od_strings_find_name(&state->declared, state->fields.items[i]) < 0)
            od_strings_add(&spare, state->arena, state->fields.items[i]);
    const char *nearest = od_nearest(name, spare.items, spare.count);
    shown.count = shown.count < COLUMNS_NAMED ? shown.count : COLUMNS_NAMED;
    od_strings_join(&shown, ", ", &columns);
    od_status status =
        od_fail(error,
                "%s lacks the column \"%s\", which %s names (%s). Its columns are %s%s. If the supplier has "
                "renamed it, add \"rename: {%s: %s}\" under source%s",
                where, name, key, od_policy_location(state->policy, key).text, od_buffer_text(&columns),
                shown.count < state->fields.count ? ", ..." : "", nearest ? nearest : "THEIR_NAME", name,
                strcmp(key, "hash.attributes") != 0
                    ? ""
                    : od_arena_printf(state->arena,
                                      ". If it is left out because no row has a value, as GeoJSON and GML "
                                      "do, add \"optional_columns: [%s]\" there",
                                      name));
    od_buffer_free(&columns);
    return status;
}

static od_status require(audit *state, const char *key, const char *name, od_error *error)
{
    int column = od_schema_find(state->schema, name, false);
    const od_part *part = column < 0 ? NULL : od_source_lacks(state->source, (size_t)column);
    if (column >= 0 && !part)
        return OGRDELTA_OK;
    return lacks(state, key, name, part ? part->label : state->source_name, error);
}

static od_status require_all(audit *state, od_error *error)
{
    const od_policy *policy = state->policy;
    for (size_t i = 0; i < policy->identity.count && policy->match.mode != OD_MATCH_ASSIGN; i++)
        if (!od_name_equal(policy->identity.items[i], "geometry") || !od_schema_geometry_count(state->schema))
            OD_TRY(require(state, "identity_column", policy->identity.items[i], error));
    for (size_t i = 0; i < policy->attributes.count; i++)
        if (od_strings_find_name(&policy->source.optional_columns, policy->attributes.items[i]) < 0)
            OD_TRY(require(state, "hash.attributes", policy->attributes.items[i], error));
    for (size_t i = 0; i < policy->order_by_count; i++)
        OD_TRY(require(state, "duplicates.order_by", policy->order_by[i].column, error));
    if (policy->incremental.mode != OD_FULL)
        OD_TRY(require(state, "incremental.column", policy->incremental.column, error));
    return OGRDELTA_OK;
}

static od_status check_clash(const audit *state, const char *name, od_error *error)
{
    bool ours = od_name_equal(name, "retired_at");
    for (size_t i = 0; i < OD_OWN_COUNT; i++)
        ours |= od_name_equal(name, od_own_columns[i].name) &&
                (state->policy->match.mode || !od_own_is_of_match(i));
    if (!ours)
        return OGRDELTA_OK;
    return od_fail(error,
                   "%s has a column \"%s\", and ogrdelta writes one of that name itself. Add "
                   "\"rename: {%s: source_%s}\" under source in %s",
                   state->source_name, name, name, name, state->policy->path);
}

static void list_declared(audit *state)
{
    const od_policy *policy = state->policy;
    const od_strings *lists[] = {&policy->identity, &policy->attributes, &policy->exclude};
    for (size_t i = 0; i < OD_COUNT(lists); i++)
        for (size_t j = 0; j < lists[i]->count; j++)
            od_strings_add(&state->declared, state->arena, lists[i]->items[j]);
}

/* It is the last column, and is null until the scan fills it. */
static od_status add_id_column(od_pending *run, od_error *error)
{
    const od_policy *policy = run->tracker->policy;
    const char *name = policy->identity.items[0];
    if (od_schema_find(od_source_schema(run->source), name, false) >= 0)
        return od_fail_as(
            error, OGRDELTA_USAGE,
            "%s: with match, ogrdelta adds identity_column and fills it, but %s has a column \"%s\" "
            "already. Choose another name; or, if that column is a sound key, set match.mode to links",
            od_policy_location(policy, "identity_column").text, run->intake.name, name);
    return od_source_add_column(run->source, &(od_column){.name = name, .type = OFTString}, error);
}

od_status od_columns_complete(od_pending *run, od_error *error)
{
    const od_strings *names = &run->tracker->policy->source.optional_columns;
    const od_state *stored = run->tracker->state;
    for (size_t i = 0; i < names->count; i++) {
        int known = stored ? od_schema_find(&stored->schema, names->items[i], false) : -1;
        od_column column = known < 0 ? (od_column){.name = names->items[i], .type = OFTString}
                                     : stored->schema.columns[known];
        if (od_schema_find(od_source_schema(run->source), column.name, false) < 0)
            OD_TRY(od_source_add_column(run->source, &column, error));
    }
    return run->tracker->policy->match.mode == OD_MATCH_ASSIGN ? add_id_column(run, error) : OGRDELTA_OK;
}

od_status od_columns_audit(od_pending *run, od_error *error)
{
    od_arena *arena = &run->changeset->arena;
    const od_schema *schema = &run->state.schema;
    od_strings *warned = &run->state.undeclared;
    audit state = {run->tracker->policy, arena, run->intake.name, run->source, schema, {0}, {0}};
    od_strings undeclared = {0}, fresh = {0};
    list_declared(&state);
    for (size_t i = 0; i < schema->count; i++) {
        const char *name = schema->columns[i].name;
        OD_TRY(check_clash(&state, name, error));
        if (schema->columns[i].is_geometry)
            continue;
        od_strings_add(&state.fields, arena, name);
        if (od_strings_find_name(&state.declared, name) >= 0)
            continue;
        od_strings_add(&undeclared, arena, name);
        if (od_strings_find_name(warned, name) < 0) {
            od_strings_add(warned, arena, name);
            od_strings_add(&fresh, arena, name);
        }
    }
    OD_TRY(require_all(&state, error));
    run->undeclared = od_strings_joined(&undeclared, ",", arena);
    if (fresh.count)
        od_strings_add(
            &run->changeset->warnings, arena,
            od_arena_printf(arena,
                            "undeclared column%s %s: written with each row, but not compared. List %s in "
                            "hash.attributes or hash.exclude of %s",
                            fresh.count > 1 ? "s" : "", od_strings_joined(&fresh, ", ", arena),
                            fresh.count > 1 ? "them" : "it", state.policy->path));
    return od_arena_check(arena, error);
}

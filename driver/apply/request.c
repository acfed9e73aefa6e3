#include "apply/request.h"

#include <cpl_conv.h>
#include <cpl_string.h>

#include "apply/target/target.h"
#include "base/progress.h"
#include "os/file.h"
#include "policy/path.h"
#include "source/locate/delivery.h"

/* Takes the option if it is one that ogrdelta_open does not take. */
static bool take_option(od_apply_request *request, const char *option)
{
    const char *value = strchr(option, '=');
    if (STARTS_WITH_CI(option, "TARGET="))
        request->database = value + 1;
    else if (!request->verifies && STARTS_WITH_CI(option, "DELTA_FILE="))
        request->delta_file = value + 1;
    else if (!request->verifies && STARTS_WITH_CI(option, "ROLLBACK="))
        request->rollback = CPLTestBoolean(value + 1);
    else if (!request->verifies && STARTS_WITH_CI(option, "CATCH_UP_ONLY="))
        request->catch_up = CPLTestBoolean(value + 1);
    else if (!request->verifies && STARTS_WITH_CI(option, "DRY_RUN="))
        request->dry_run = CPLTestBoolean(value + 1);
    else if (request->verifies && STARTS_WITH_CI(option, "REPAIR="))
        request->repair = CPLTestBoolean(value + 1);
    else
        return false;
    return true;
}

od_status od_request_read_options(od_apply_request *request, const char *const *list, od_arena *arena,
                                  od_error *error)
{
    const od_options *options = &request->options;
    od_strings others = {0};
    for (; list && *list; list++)
        if (!take_option(request, *list))
            od_strings_add(&others, arena, *list);
    OD_TRY(od_arena_check(arena, error));
    OD_TRY(od_options_parse(others.items, arena, &request->options, error));
    if (options->mode != OD_MODE_PENDING || options->inspect || options->share ||
        CSLFetchNameValue((CSLConstList)others.items, "KINDS"))
        return od_fail_as(error, OGRDELTA_USAGE,
                          "a target gets whole deltas, in order, so RUN, SINCE, AS_OF, HISTORY, CONSUMER, "
                          "AUDIT, KEY, KINDS, INSPECT and SHARE do not apply");
    if (request->rollback + request->catch_up + (request->delta_file != NULL) > 1)
        return od_fail_as(error, OGRDELTA_USAGE,
                          "give only one of ROLLBACK, DELTA_FILE (-delta) and CATCH_UP_ONLY (-catch-up)");
    if (options->delta_id && (request->delta_file || request->catch_up))
        return od_fail_as(
            error, OGRDELTA_USAGE,
            "DELTA_ID (-id) names the pending delta, so it goes with neither -delta nor -catch-up");
    if ((options->scan.holds.count || options->scan.effective.given) && request->rollback)
        return od_fail_as(error, OGRDELTA_USAGE,
                          "a rollback undoes a whole run, so it does not go with HOLD or EFFECTIVE");
    if (options->layers.count && !request->verifies && !request->dry_run)
        return od_fail_as(error, OGRDELTA_USAGE,
                          "the layers of a dataset are applied together, so LAYER (-layer) goes only with "
                          "DRY_RUN (-dry-run)");
    for (size_t i = 0; request->catch_up && i < options->given.count; i++) {
        const char *given = options->given.items[i];
        if (!STARTS_WITH(given, "STORE=") && !STARTS_WITH(given, "POLICY_TEXT=") &&
            !STARTS_WITH(given, "ACCEPT=") && !STARTS_WITH(given, "LAYER="))
            return od_fail_as(error, OGRDELTA_USAGE,
                              "CATCH_UP_ONLY (-catch-up) reads no delivery, so it does not go with %.*s",
                              (int)strcspn(given, "="), given);
    }
    return OGRDELTA_OK;
}

od_status od_request_check_table(const od_apply_request *request, const char *name, od_error *error)
{
    if (!od_name_equal(name, OD_LEDGER) && !od_name_equal(name, OD_EVENTS) && !od_name_equal(name, OD_LINKS))
        return OGRDELTA_OK;
    return od_fail_as(error, OGRDELTA_USAGE,
                      "%s: ogrdelta keeps its own records in %s. Set another apply.table",
                      od_policy_location(request->policy, "apply.table").text, name);
}

static od_status check_policy(const od_apply_request *request, od_error *error)
{
    const od_policy *policy = request->policy;
    if (!request->verifies && !policy->apply.mode)
        return od_fail_as(error, OGRDELTA_USAGE,
                          "%s: apply.mode is missing. Set it to upsert, replace_partition or history",
                          od_policy_location(policy, "apply.mode").text);
    if ((!request->verifies || request->repair) && !policy->apply.deletes &&
        policy->apply.mode != OD_APPLY_HISTORY)
        return od_fail_as(error, OGRDELTA_USAGE,
                          "%s: apply.deletes is missing. Set it to soft, which sets " OD_RETIRED_AT
                          ", or to hard",
                          od_policy_location(policy, "apply.deletes").text);
    if ((!request->verifies || request->repair) && !request->database)
        return od_fail_as(error, OGRDELTA_USAGE, "%s: there is no target. Set apply.target, or give -target",
                          od_policy_location(policy, "apply.target").text);
    return od_request_check_table(request, policy->apply.table, error);
}

od_status od_request_take_policy(od_apply_request *request, const od_policy *policy, const char *store_path,
                                 od_arena *arena, od_error *error)
{
    const char *named = policy->apply.target;
    request->policy = policy;
    request->store_path = store_path;
    if (!request->database && named)
        request->database = od_database_file(named) ? od_resolve_path(arena, policy->folder, named) : named;
    return check_policy(request, error);
}

static bool same_file(const char *a, const char *b)
{
    return strcmp(a, b) == 0 || od_paths_are_same(a, b);
}

/* The source's layer is taken to be in `public` unless it names a schema. */
static bool is_same_table(const od_policy *policy, const char *layer, od_arena *arena)
{
    const char *schema = policy->apply.schema, *table = policy->apply.table;
    if (!schema || strchr(table, '.'))
        return od_name_equal(layer, table);
    return od_name_equal(strchr(layer, '.') ? layer : od_arena_printf(arena, "public.%s", layer),
                         od_arena_printf(arena, "%s.%s", schema, table));
}

static bool is_any_table(const od_policy *policy, const char *layer, od_arena *arena)
{
    for (size_t i = 0; policy->dataset && i < policy->dataset->layer_count; i++)
        if (is_same_table(policy->dataset->layers[i], layer, arena))
            return true;
    return is_same_table(policy, layer, arena);
}

static bool is_in_part(const od_apply_request *request, const od_part *part, const char *file,
                       od_arena *arena)
{
    od_error ignored;
    od_files files = {0};
    const od_source_policy *source = &request->policy->source;
    const char *layer = request->options.scan.source_layer;
    layer = layer ? layer : source->layer ? source->layer : request->policy->layer;
    if (!file)
        return strcmp(part->name, request->database) == 0 && !source->sql &&
               is_any_table(request->policy, layer, arena);
    od_files_list(part, arena, &files, &ignored);
    for (size_t i = 0; i < files.count; i++)
        if (same_file(files.items[i].path, file))
            return true;
    return false;
}

od_status od_request_check_target(const od_apply_request *request, od_arena *arena, od_error *error)
{
    od_error ignored; /* a source that is missing is not the target */
    od_parts parts = {0};
    const char *file = od_database_file(request->database), *role = NULL;
    const char *source = request->policy->source.is_own ? NULL : request->options.scan.source;
    if (file && same_file(file, request->store_path))
        role = "the store";
    if (file && request->delta_file && same_file(file, request->delta_file))
        role = "the exported delta";
    if (!role && od_parts_find(request->policy, source, arena, &parts, &ignored))
        parts.count = 0;
    for (size_t i = 0; i < parts.count && !role; i++)
        role = is_in_part(request, &parts.items[i], file, arena) ? "the source" : NULL;
    if (role)
        return od_fail_as(error, OGRDELTA_USAGE, "the target %s is %s itself. Name another in apply.%s",
                          file ? file : request->policy->apply.table, role, file ? "target" : "table");
    return OGRDELTA_OK;
}

od_status od_request_progress(const od_apply_request *request, size_t done, size_t count, od_error *error)
{
    enum { EVERY = 4096 };
    if (done % EVERY)
        return OGRDELTA_OK;
    return od_progress(request->progress, request->progress_data,
                       done < count ? (double)done / (double)count : 0, error);
}

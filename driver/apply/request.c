/* What a job is asked to do, and what it reports. */
#include <cpl_conv.h>
#include <cpl_string.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "apply/job.h"
#include "source/locate/delivery.h"

/* Takes the option if it is one of the job's own. */
static bool take_option(od_job *job, const char *option)
{
    const char *value = strchr(option, '=');
    if (STARTS_WITH_CI(option, "TARGET="))
        job->target_name = od_arena_text(&job->arena, value + 1);
    else if (!job->verifies && STARTS_WITH_CI(option, "DELTA_FILE="))
        job->delta_file = od_arena_text(&job->arena, value + 1);
    else if (!job->verifies && STARTS_WITH_CI(option, "ROLLBACK="))
        job->rollback = CPLTestBoolean(value + 1);
    else if (!job->verifies && STARTS_WITH_CI(option, "DRY_RUN="))
        job->dry_run = CPLTestBoolean(value + 1);
    else if (job->verifies && STARTS_WITH_CI(option, "REPAIR="))
        job->repair = CPLTestBoolean(value + 1);
    else
        return false;
    return true;
}

static od_status check_options(const od_job *job, od_error *error)
{
    const od_options *options = &job->settings->options;
    if (options->mode != OD_MODE_PENDING || options->inspect || options->share ||
        CSLFetchNameValue((CSLConstList)job->options.items, "KINDS"))
        return od_fail_as(
            error, OGRDELTA_USAGE,
            "a target gets whole deltas, in order, so RUN, SINCE, AUDIT, KEY, KINDS, INSPECT and SHARE "
            "do not apply");
    if (job->rollback && job->delta_file)
        return od_fail_as(error, OGRDELTA_USAGE, "give only one of ROLLBACK and DELTA_FILE");
    return OGRDELTA_OK;
}

static od_status check_policy(const od_job *job, od_error *error)
{
    const od_policy *policy = job->policy;
    if (!job->verifies && !policy->apply.mode)
        return od_fail_as(error, OGRDELTA_USAGE,
                          "%s: apply.mode is missing. Set it to upsert or replace_partition",
                          od_policy_location(policy, "apply.mode").text);
    if ((!job->verifies || job->repair) && !policy->apply.deletes)
        return od_fail_as(error, OGRDELTA_USAGE,
                          "%s: apply.deletes is missing. Set it to soft, which sets " OD_RETIRED_AT
                          ", or to hard",
                          od_policy_location(policy, "apply.deletes").text);
    if ((!job->verifies || job->repair) && !job->target_name)
        return od_fail_as(error, OGRDELTA_USAGE, "%s: there is no target. Set apply.target, or give -target",
                          od_policy_location(policy, "apply.target").text);
    if (od_name_equal(policy->apply.table, OD_LEDGER) || od_name_equal(policy->apply.table, OD_EVENTS))
        return od_fail_as(error, OGRDELTA_USAGE,
                          "%s: ogrdelta keeps its own records in %s. Set another apply.table",
                          od_policy_location(policy, "apply.table").text, policy->apply.table);
    return OGRDELTA_OK;
}

od_status od_job_read_request(od_job *job, const char *policy, const char *const *options, od_error *error)
{
    for (; options && *options; options++)
        if (!take_option(job, *options))
            od_strings_add(&job->options, &job->arena, *options);
    OD_TRY(od_arena_check(&job->arena, error));
    OD_TRY(od_delta_new(policy, job->options.items, &job->settings, error));
    job->policy = job->settings->policy;
    const char *named = job->policy->apply.target;
    if (!job->target_name && named)
        job->target_name =
            od_target_file(named) ? od_resolve_path(&job->arena, job->policy->folder, named) : named;
    OD_TRY(check_options(job, error));
    return check_policy(job, error);
}

static bool same_file(const char *a, const char *b)
{
    struct stat left, right;
    return strcmp(a, b) == 0 || (stat(a, &left) == 0 && stat(b, &right) == 0 && left.st_dev == right.st_dev &&
                                 left.st_ino == right.st_ino);
}

static bool is_in_part(od_job *job, const od_part *part, const char *file)
{
    od_error ignored;
    od_files files = {0};
    const od_source_policy *source = &job->policy->source;
    const char *layer = job->settings->options.source_layer;
    layer = layer ? layer : source->layer ? source->layer : job->policy->layer;
    if (!file)
        return strcmp(part->name, job->target_name) == 0 && !source->sql &&
               od_name_equal(layer, job->policy->apply.table);
    od_files_list(part, &job->arena, &files, &ignored);
    for (size_t i = 0; i < files.count; i++)
        if (same_file(files.items[i].path, file))
            return true;
    return false;
}

od_status od_job_check_target(od_job *job, od_error *error)
{
    od_error ignored; /* a source that is missing is not the target */
    od_parts parts = {0};
    const char *file = od_target_file(job->target_name), *role = NULL;
    if (file && same_file(file, job->settings->store_path))
        role = "the store";
    if (file && job->delta_file && same_file(file, job->delta_file))
        role = "the exported delta";
    if (!role && od_parts_find(job->policy, job->settings->options.source, &job->arena, &parts, &ignored))
        parts.count = 0;
    for (size_t i = 0; i < parts.count && !role; i++)
        role = is_in_part(job, &parts.items[i], file) ? "the source" : NULL;
    if (role)
        return od_fail_as(error, OGRDELTA_USAGE, "the target %s is %s itself. Name another in apply.%s",
                          file ? file : job->policy->apply.table, role, file ? "target" : "table");
    return OGRDELTA_OK;
}

static char **add_count(char **items, const char *name, uint64_t count)
{
    return CSLSetNameValue(items, name, CPLSPrintf("%" PRIu64, count));
}

static char **add_effect(char **items, const od_job *job)
{
    const od_effect *effect = &job->effect;
    bool soft = job->policy->apply.deletes == OD_DELETES_SOFT;
    od_buffer names = {0};
    od_strings_join(&effect->added_columns, ",", &names);
    items = add_count(items, "ROWS_INSERTED", effect->inserted);
    items = add_count(items, "ROWS_UPDATED", effect->updated);
    items = add_count(items, "ROWS_RETIRED", soft ? effect->removed : 0);
    items = add_count(items, "ROWS_DELETED", soft ? 0 : effect->removed);
    items = add_count(items, "RUNS_CAUGHT_UP", (uint64_t)effect->runs);
    if (od_set_size(&job->agenda.partitions))
        items = add_count(items, "PARTITIONS", od_set_size(&job->agenda.partitions));
    if (effect->made_table)
        items = CSLSetNameValue(items, "MADE_TABLE", "YES");
    if (names.size)
        items = CSLSetNameValue(items, "ADDED_COLUMNS", od_buffer_text(&names));
    od_buffer_free(&names);
    return items;
}

char **od_job_outcome(const od_job *job)
{
    static const char *const differences[OD_DIFFERENCE_COUNT] = {"MISSING", "EDITED", "EXTRA"};
    char **items = job->shown ? CSLDuplicate((CSLConstList)ogrdelta_metadata(job->shown)) : NULL;
    if (!job->policy)
        return items;
    items = CSLSetNameValue(items, "LAYER", job->policy->layer);
    if (job->target) {
        items = CSLSetNameValue(items, "TARGET", job->target->label);
        items = CSLSetNameValue(items, "TABLE", job->policy->apply.table);
    }
    for (size_t i = 0; job->target && job->verifies && i < OD_DIFFERENCE_COUNT; i++)
        items = add_count(items, differences[i], job->differences[i]);
    if (job->committed || (job->target && job->dry_run))
        items = add_effect(items, job);
    if (job->committed && job->run)
        items = add_count(items, "RUN", (uint64_t)job->run);
    if (job->committed && job->pending && job->pending->makes_store)
        items = CSLSetNameValue(items, "MADE_STORE", "YES");
    for (const char *warning; job->pending && (warning = ogrdelta_take_warning(job->pending)) != NULL;)
        items = CSLAddNameValue(items, "WARNING", warning);
    for (size_t i = 0; (job->committed || job->dry_run) && i < job->warnings.count; i++)
        items = CSLAddNameValue(items, "WARNING", job->warnings.items[i]);
    return items;
}

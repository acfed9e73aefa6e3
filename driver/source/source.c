#include <cpl_conv.h>
#include <cpl_string.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "source/internal.h"

bool od_source_is_reading(void)
{
    return od_gdal_errors_are_caught();
}

static bool has_option(const od_strings *options, const char *option)
{
    size_t size = strcspn(option, "=");
    for (size_t i = 0; i < options->count; i++)
        if (strcspn(options->items[i], "=") == size && EQUALN(options->items[i], option, size))
            return true;
    return false;
}

/* Those that are there already win. */
static void add_options(od_strings *options, const od_strings *more, od_arena *arena)
{
    for (size_t i = 0; i < more->count; i++)
        if (!has_option(options, more->items[i]))
            od_strings_add(options, arena, more->items[i]);
}

static void prepare_opener(od_source *source)
{
    const od_source_request *request = &source->request;
    od_policy *policy = &source->opener.policy;
    *policy = *request->policy;
    if (request->layer)
        policy->source.layer = request->layer;
    policy->source.open_options = (od_strings){0};
    add_options(&policy->source.open_options, &request->open_options, &source->arena);
    add_options(&policy->source.open_options, &request->policy->source.open_options, &source->arena);
    policy->source.dialect.conventions = &source->conventions;
    policy->source.dialect.as_release_1 = request->as_gdal;
    source->opener.drivers = request->drivers;
    source->opener.pool = request->cache ? &request->cache->pool : NULL;
}

static od_status describe(od_source *source, od_georeference *reference, od_input *input,
                          const od_files *files, od_error *error)
{
    const od_handle *handle = &input->handle;
    size_t first_new = source->schema.count;
    input->has_rows = handle->table && !handle->from_sql;
    if (input->has_rows)
        input->row_offset = od_table_file_row_offset(handle->table, handle->layer);
    OD_TRY(od_damage_inspect(source, input, files, error));
    if (source->opener.policy.source.where)
        OD_TRY(od_handle_filter(&source->opener, input->part, &input->handle, NULL, error));
    OD_TRY(od_columns_link(source, input, error));
    return od_georeference_apply(source, reference, input, first_new, error);
}

static od_status open_input(od_source *source, od_georeference *reference, od_input *input, od_error *error)
{
    od_status status;
    od_arena scratch = {0};
    od_files files = {0};
    od_gdal_errors catcher;
    od_gdal_errors_begin(&catcher, &source->opener.warnings, input->part->label);
    OD_GOTO(od_files_list(input->part, &scratch, &files, error));
    input->stamp = od_files_stamp(&files);
    if (source->fast && !source->request.as_gdal)
        od_geojson_sample_open(&source->opener, input->part, source->request.threads, &source->arena,
                               &input->sample, &input->handle);
    if (!input->sample.path)
        OD_GOTO(od_handle_open(&source->opener, input->part, &input->handle, error));
    status = describe(source, reference, input, &files, error);
cleanup:
    if (!od_input_is_kept(source, input))
        od_handle_close(&input->handle);
    od_arena_free(&scratch);
    return od_gdal_errors_end(&catcher, status, error);
}

static od_status find_lacking(od_source *source, od_error *error)
{
    size_t columns = source->schema.count;
    size_t *parts_with = od_arena_alloc(&source->arena, columns, sizeof *parts_with);
    source->lacking = od_arena_alloc(&source->arena, columns, sizeof(const od_part *));
    if (!parts_with || !source->lacking)
        return od_no_memory(error);
    /* Each count stops at the first part that breaks the run. */
    for (size_t part = 0; part < source->request.part_count; part++) {
        const od_links *links = &source->inputs[part].links;
        for (size_t i = 0; i < links->count; i++)
            parts_with[links->items[i].column] += parts_with[links->items[i].column] == part;
    }
    for (size_t column = 0; column < columns; column++)
        if (parts_with[column] < source->request.part_count)
            source->lacking[column] = &source->request.parts[parts_with[column]];
    return OGRDELTA_OK;
}

static od_local_request local_request(od_source *source)
{
    const od_source_request *request = &source->request;
    return (od_local_request){&source->opener.policy,
                              request->drivers,
                              request->schema != NULL,
                              request->warnings,
                              request->arena,
                              &source->arena,
                              source->fast && request->part_count == 1 ? request->threads : 0};
}

static od_status make_local(od_source *source, const od_part **local, od_error *error)
{
    const od_source_request *request = &source->request;
    od_local_request wanted = local_request(source);
    od_lock(&source->cache->lock);
    od_status status =
        request->policy->source.is_shared ? od_catalog_choose(source, &wanted, error) : OGRDELTA_OK;
    if (status == OGRDELTA_OK)
        status = od_parts_make_local(&wanted, request->parts, request->part_count, &source->cache->copies,
                                     local, error);
    od_unlock(&source->cache->lock);
    return status;
}

static od_status open_inputs(od_source *source, od_error *error)
{
    const od_source_request *request = &source->request;
    od_georeference reference = {0};
    const od_part *local = NULL;
    OD_TRY(od_conventions_open(&source->conventions, request->conventions, error));
    OD_TRY(od_georeference_init(source, &reference, error));
    OD_TRY(make_local(source, &local, error));
    source->inputs = od_arena_alloc(&source->arena, request->part_count, sizeof *source->inputs);
    if (!source->inputs)
        return od_no_memory(error);
    for (size_t i = 0; request->schema && i < request->schema->count; i++)
        od_schema_add(&source->schema, &source->arena, &request->schema->columns[i]);
    for (size_t i = 0; i < request->part_count; i++) {
        source->inputs[i].part = &local[i];
        OD_TRY(open_input(source, &reference, &source->inputs[i], error));
    }
    OD_TRY(find_lacking(source, error));
    od_warnings_hand_on(&source->opener.warnings, request->warnings, request->arena);
    return od_arena_check(&source->arena, error);
}

static od_status source_new(const od_source_request *request, od_source **source, od_error *error)
{
    if (od_source_is_reading())
        return od_fail(error,
                       "%s: a delivery cannot lead to a policy; point source.path, or the VRT, at the data",
                       request->policy->path);
    if (request->part_count > OD_MAX_PARTS)
        return od_fail(error, "%s: the delivery has more than %s files; narrow source.path",
                       request->policy->path, od_grouped(OD_MAX_PARTS).text);
    od_source *opened = *source = calloc(1, sizeof *opened);
    if (!opened)
        return od_no_memory(error);
    opened->request = *request;
    opened->config = CPLGetThreadLocalConfigOptions();
    opened->fast = CPLTestBoolean(CPLGetConfigOption("OGRDELTA_FAST_READ", "YES"));
    opened->lock = OD_NEW_MUTEX;
    opened->opener.warnings.lock = OD_NEW_MUTEX;
    opened->own_cache = OD_NEW_SOURCE_CACHE;
    opened->own_cache.copies.is_shared = request->policy->source.is_shared;
    opened->cache = request->cache ? request->cache : &opened->own_cache;
    prepare_opener(opened);
    return OGRDELTA_OK;
}

od_status od_source_open(const od_source_request *request, od_source **source, od_error *error)
{
    od_source *opened = *source = NULL;
    OD_TRY(source_new(request, &opened, error));
    od_status status = od_source_cache_explain(opened->cache, open_inputs(opened, error), error);
    if (status == OGRDELTA_OK)
        *source = opened;
    else
        od_source_close(opened);
    return status;
}

od_status od_source_layers(const od_source_request *request, od_strings *names, od_error *error)
{
    od_source *source = NULL;
    OD_TRY(source_new(request, &source, error));
    od_local_request wanted = local_request(source);
    od_status status =
        od_source_cache_explain(source->cache, od_catalog_list(source, &wanted, names, error), error);
    od_source_close(source);
    return status;
}

od_status od_source_first_part(const od_source_request *request, od_part *part, od_error *error)
{
    od_source *source = NULL;
    const od_part *local = NULL;
    OD_TRY(source_new(request, &source, error));
    od_status status = od_source_cache_explain(source->cache, make_local(source, &local, error), error);
    if (status == OGRDELTA_OK && local) {
        *part = *local;
        part->name = od_arena_text(request->arena, local->name);
        status = od_arena_check(request->arena, error);
    }
    od_source_close(source);
    return status;
}

void od_source_close(od_source *source)
{
    if (!source)
        return;
    for (size_t i = 0; source->inputs && i < source->request.part_count; i++) {
        od_handle_close(&source->inputs[i].handle);
        od_geojson_sample_free(&source->inputs[i].sample);
        od_buffer_free(&source->inputs[i].unparsed);
    }
    od_source_cache_free(&source->own_cache);
    od_conventions_free(&source->conventions);
    CSLDestroy(source->config);
    od_arena_free(&source->arena);
    free(source);
}

const od_schema *od_source_schema(const od_source *source)
{
    return &source->schema;
}

const od_part *od_source_parts(const od_source *source)
{
    return source->request.parts;
}

const od_part *od_source_lacks(const od_source *source, size_t column)
{
    return source->lacking[column];
}

od_status od_source_add_column(od_source *source, const od_column *column, od_error *error)
{
    od_schema_add(&source->schema, &source->arena, column);
    return find_lacking(source, error);
}

void od_source_put_conventions(const od_source *source, od_buffer *out)
{
    od_conventions_put(out, &source->conventions);
}

od_status od_source_begin(od_source *source, const od_pass *pass, od_error *error)
{
    for (size_t i = 0; i < source->request.part_count; i++) {
        od_input *input = &source->inputs[i];
        if (input->feed)
            return od_fail(error, "%s: a cursor of the last pass is still open", input->part->label);
        input->filtered = input->exhausted = false;
        atomic_store(&input->rows, 0);
    }
    source->pass = *pass;
    source->unclaimed = source->first_busy = 0;
    source->cut_short = false;
    atomic_store(&source->progress, 0);
    return OGRDELTA_OK;
}

static od_status check_unchanged(const od_input *input, od_error *error)
{
    od_arena scratch = {0};
    od_files files = {0};
    od_gdal_errors catcher;
    od_gdal_errors_begin(&catcher, NULL, input->part->label);
    od_status status = od_files_list(input->part, &scratch, &files, error);
    if (status == OGRDELTA_OK && od_files_stamp(&files) != input->stamp)
        status =
            od_fail(error, "%s changed while it was read; try again when it is complete", input->part->label);
    od_arena_free(&scratch);
    return od_gdal_errors_end(&catcher, status, error);
}

od_status od_source_end(od_source *source, od_error *error)
{
    od_warnings_hand_on(&source->opener.warnings, source->request.warnings, source->request.arena);
    for (size_t i = 0; i < source->request.part_count; i++) {
        const od_input *input = &source->inputs[i];
        OD_TRY(check_unchanged(input, error));
        if (source->cut_short || !input->exhausted || input->feed)
            return od_fail(error, "%s was not read to its end", input->part->label);
        if (!source->request.range.reader)
            OD_TRY(od_damage_count(input, error));
    }
    return OGRDELTA_OK;
}

int64_t od_source_size(const od_source *source)
{
    int64_t rows = 0;
    for (size_t i = 0; rows >= 0 && i < source->request.part_count; i++)
        if (source->inputs[i].expected < 0 || __builtin_add_overflow(rows, source->inputs[i].expected, &rows))
            rows = -1;
    return rows;
}

int64_t od_source_expects(const od_source *source, size_t part)
{
    return source->inputs[part].expected;
}

int64_t od_source_taken(const od_source *source, size_t part)
{
    return atomic_load(&source->inputs[part].rows);
}

od_status od_source_confirm(od_source *source, size_t part, int64_t rows, od_error *error)
{
    atomic_store(&source->inputs[part].rows, rows);
    return od_damage_count(&source->inputs[part], error);
}

od_location od_source_location(const od_source *source, uint32_t part, int64_t number)
{
    od_location location;
    const od_input *input = &source->inputs[part];
    snprintf(location.text, sizeof location.text, "%.900s, %s %" PRId64, input->part->label,
             input->has_rows ? "row" : "feature", number);
    return location;
}

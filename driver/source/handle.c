#include "source/handle.h"

#include <cpl_conv.h>
#include <cpl_string.h>
#include <ogr_api.h>

#include "source/locate/dataset_name.h"

/* With these left on, GDAL writes beside a file that it only reads. */
static const char *const writing_options[] = {"CPL_VSIL_GZIP_WRITE_PROPERTIES", "SHAPE_RESTORE_SHX"};

/* Returns the thread's options as they were. */
static char **set_options(void)
{
    char **before = CPLGetThreadLocalConfigOptions();
    for (size_t i = 0; i < OD_COUNT(writing_options); i++)
        CPLSetThreadLocalConfigOption(writing_options[i], "NO");
    /* Each cursor holds a batch, and GDAL's own have 65,536 rows. */
    if (!CPLGetConfigOption("OGR_PARQUET_BATCH_SIZE", NULL))
        CPLSetThreadLocalConfigOption("OGR_PARQUET_BATCH_SIZE", "4096");
    return before;
}

static void restore_options(char **before)
{
    CPLSetThreadLocalConfigOptions((const char *const *)before);
    CSLDestroy(before);
}

void od_put_quoted(od_buffer *out, const char *name, char quote)
{
    od_put(out, &quote, 1);
    for (; *name; name++) {
        od_put(out, name, 1);
        od_put(out, name, *name == quote);
    }
    od_put(out, &quote, 1);
}

bool od_handle_is(const od_handle *handle, const char *driver)
{
    GDALDriverH own = GDALGetDatasetDriver(handle->dataset);
    return own && EQUAL(GDALGetDriverShortName(own), driver);
}

static bool is_table(const od_opener *opener, const char *name)
{
    static const char *const drivers[] = {"CSV", "XLSX", "XLS", "ODS"};
    bool allowed = opener->drivers.count == 0;
    for (size_t i = 0; i < OD_COUNT(drivers); i++)
        allowed |= od_strings_find_name(&opener->drivers, drivers[i]) >= 0;
    return allowed && od_table_file_handles(name);
}

/* GDAL 3.13 streams no GeoJSON file that has a number between 2^63 and 10^19, or beyond a double. As text in
 * memory it takes any. */
static GDALDatasetH open_as_text(const char *name, char **options, od_gdal_errors *catcher)
{
    static const char *const drivers[] = {"GeoJSON", NULL};
    GByte *text = NULL;
    if (!strstr(catcher->message, "Unrecognized number") || !VSIIngestFile(NULL, name, &text, NULL, -1))
        return NULL;
    catcher->failed = false;
    GDALDatasetH dataset = GDALOpenEx((const char *)text, GDAL_OF_VECTOR | GDAL_OF_INTERNAL, drivers,
                                      (const char *const *)options, NULL);
    catcher->failed |= !dataset;
    VSIFree(text);
    return dataset;
}

static od_status open_in_gdal(od_opener *opener, const od_part *part, od_handle *handle,
                              od_gdal_errors *catcher, od_error *error)
{
    OD_TRY(od_sqlite_file_open(part, &handle->sqlite, error));
    /* A driver that lacks an option with @ in front says nothing of it. */
    char **options = CSLAddString(NULL, "@WRITE_GFS=NO");
    if (handle->sqlite.immutable)
        options = CSLAddString(options, "@IMMUTABLE=YES");
    const od_strings *given = &opener->policy.source.open_options;
    for (size_t i = 0; i < given->count; i++)
        options = CSLAddString(options, given->items[i]);
    handle->dataset =
        GDALOpenEx(handle->sqlite.name ? handle->sqlite.name : part->name,
                   GDAL_OF_VECTOR | GDAL_OF_READONLY | GDAL_OF_VERBOSE_ERROR | GDAL_OF_INTERNAL,
                   opener->drivers.count ? opener->drivers.items : NULL, (const char *const *)options, NULL);
    if (!handle->dataset)
        handle->dataset = open_as_text(part->name, options, catcher);
    CSLDestroy(options);
    if (!handle->dataset)
        return od_fail(error, "%s cannot be opened: %s", part->label,
                       od_gdal_errors_reason(catcher, "no driver of this GDAL reads it as vector data"));
    return OGRDELTA_OK;
}

static od_status open_pooled(od_opener *opener, const od_part *part, od_handle *handle,
                             od_gdal_errors *catcher, od_error *error)
{
    od_status status = OGRDELTA_OK;
    od_buffer key = {0};
    od_buffer_printf(&key, "%s\n", part->name);
    od_strings_join(&opener->policy.source.open_options, "\n", &key);
    od_strings_join(&opener->drivers, "\n", &key);
    od_pooled *pooled = handle->pooled = key.failed ? NULL : od_pool_take(opener->pool, od_buffer_text(&key));
    od_buffer_free(&key);
    if (!pooled)
        return od_no_memory(error);
    if (!pooled->dataset) {
        catcher->warnings = &pooled->warnings;
        status = open_in_gdal(opener, part, handle, catcher, error);
        catcher->warnings = &opener->warnings;
        pooled->dataset = handle->dataset;
        pooled->sqlite = handle->sqlite;
    }
    handle->dataset = pooled->dataset;
    handle->sqlite = pooled->sqlite;
    handle->sqlite.path = pooled->sqlite.path ? part->name : NULL;
    for (size_t i = 0; i < pooled->warnings.count; i++)
        CPLError(CE_Warning, CPLE_AppDefined, "%s", pooled->warnings.items[i].text);
    return status;
}

static od_status open_dataset(od_opener *opener, const od_part *part, od_handle *handle,
                              od_gdal_errors *catcher, od_error *error)
{
    if (!is_table(opener, part->name))
        return (opener->pool ? open_pooled : open_in_gdal)(opener, part, handle, catcher, error);
    OD_TRY(od_table_file_open(&opener->policy, part->name, &handle->table, error));
    handle->dataset = od_table_file_dataset(handle->table);
    return OGRDELTA_OK;
}

/* Some drivers report a failure for a name that they lack. A policy's names have no outer blanks. */
static OGRLayerH layer_named(GDALDatasetH dataset, const char *name, od_gdal_errors *catcher)
{
    bool failed = catcher->failed;
    OGRLayerH layer = GDALDatasetGetLayerByName(dataset, name);
    if (!layer)
        catcher->failed = failed;
    for (int i = 0; !layer && i < GDALDatasetGetLayerCount(dataset); i++) {
        OGRLayerH listed = GDALDatasetGetLayer(dataset, i);
        layer = listed && od_name_equal(OGR_L_GetName(listed), name) ? listed : NULL;
    }
    return layer;
}

static bool is_data(GDALDatasetH dataset, int index, const char *name)
{
    static const char *const tables[] = {"layer_styles", "qgis_projects", "ogr_empty_table", NULL};
    const char *dot = strrchr(name, '.');
    return !GDALDatasetIsLayerPrivate(dataset, index) &&
           CSLFindString((CSLConstList)tables, dot ? dot + 1 : name) < 0;
}

static void list_layers(GDALDatasetH dataset, bool only_data, od_arena *arena, od_strings *names)
{
    for (int i = 0, count = GDALDatasetGetLayerCount(dataset); i < count; i++) {
        OGRLayerH layer = GDALDatasetGetLayer(dataset, i);
        if (layer && (!only_data || is_data(dataset, i, OGR_L_GetName(layer))))
            od_strings_add(names, arena, OGR_L_GetName(layer));
    }
}

od_status od_refuse_layer(const od_policy *policy, const char *label, const od_strings *names,
                          od_error *error)
{
    od_arena arena = {0};
    const char *wanted = od_policy_source_layer(policy), *known = od_strings_some(names, &arena);
    if (!names->count)
        od_error_set(error, OGRDELTA_FAILED, "%s has no vector layer", label);
    else
        od_error_set(
            error, OGRDELTA_FAILED, "%s has no layer \"%s\"; %sset source.layer to one of: %s", label,
            wanted ? wanted : "",
            policy->source.is_shared ? "get the delivery again, take the layer out of the policy, or " : "",
            known);
    od_arena_free(&arena);
    return OGRDELTA_FAILED;
}

/* Whether a dataset's only layer is the one that is wanted, whatever its name. */
static bool takes_only_layer(const od_policy *policy, const od_part *part, od_arena *arena)
{
    const char *only = policy->source.is_shared ? od_path_only_layer(part->name, arena) : NULL;
    return policy->source.is_shared ? only && od_name_equal(only, od_policy_source_layer(policy))
                                    : !policy->source.layer;
}

static od_status choose_layer(const od_policy *policy, const od_part *part, od_handle *handle,
                              od_gdal_errors *catcher, od_error *error)
{
    od_status status = OGRDELTA_OK;
    od_arena scratch = {0};
    od_strings names = {0};
    const char *wanted = od_policy_source_layer(policy);
    handle->layer = wanted ? layer_named(handle->dataset, wanted, catcher) : NULL;
    if (!handle->layer && takes_only_layer(policy, part, &scratch) &&
        GDALDatasetGetLayerCount(handle->dataset) == 1)
        handle->layer = GDALDatasetGetLayer(handle->dataset, 0);
    if (!handle->layer && !catcher->failed) {
        list_layers(handle->dataset, false, &scratch, &names);
        status = od_refuse_layer(policy, part->label, &names, error);
    }
    od_arena_free(&scratch);
    return status;
}

/* The statement from its first word on, or NULL if it is no query. OGR's own SQL has statements that write
 * files even on a read-only dataset. */
static const char *query_of(const char *sql)
{
    for (;;) {
        sql += strspn(sql, " \t\r\n");
        const char *end = STARTS_WITH(sql, "--") ? "\n" : STARTS_WITH(sql, "/*") ? "*/" : NULL;
        if (!end || !strstr(sql, end))
            break;
        sql = strstr(sql, end) + strlen(end);
    }
    static const char *const starts[] = {"SELECT", "WITH", "VALUES", "TABLE", "("};
    for (size_t i = 0; i < OD_COUNT(starts); i++)
        if (STARTS_WITH_CI(sql, starts[i]))
            return sql;
    return NULL;
}

static void run(GDALDatasetH dataset, const char *statement)
{
    OGRLayerH result = GDALDatasetExecuteSQL(dataset, statement, NULL, NULL);
    if (result)
        GDALDatasetReleaseResultSet(dataset, result);
}

static od_status run_query(const od_policy *policy, const od_part *part, od_handle *handle,
                           const od_gdal_errors *catcher, od_error *error)
{
    const char *query = query_of(policy->source.sql);
    if (!query)
        return od_fail_as(error, OGRDELTA_USAGE, "%s: source.sql must be a query, such as SELECT * FROM %s",
                          od_policy_location(policy, "source.sql").text, policy->layer);
    if (od_handle_is(handle, "PostgreSQL"))
        run(handle->dataset, "SET default_transaction_read_only = on");
    handle->from_sql = true;
    handle->layer = GDALDatasetExecuteSQL(handle->dataset, query, NULL, NULL);
    if (!handle->layer || catcher->failed)
        return od_fail(error, "%s: source.sql fails on %s: %s", od_policy_location(policy, "source.sql").text,
                       part->label, od_gdal_errors_reason(catcher, "it gives no result"));
    return OGRDELTA_OK;
}

od_status od_handle_filter(od_opener *opener, const od_part *part, od_handle *handle, const char *also,
                           od_error *error)
{
    const char *where = opener->policy.source.where;
    od_buffer both = {0};
    if (where && also)
        od_buffer_printf(&both, "(%s\n) AND (%s)", where, also); /* `where` may end in a comment */
    od_gdal_errors catcher;
    od_gdal_errors_begin(&catcher, &opener->warnings, part->label);
    od_status status = od_buffer_check(&both, error);
    const char *filter = !where ? also : also ? od_buffer_text(&both) : where;
    if (OGR_L_SetAttributeFilter(handle->layer, filter) != OGRERR_NONE || catcher.failed)
        status = od_fail(error, "%s: %s fails on %s: %s. It must use the delivery's own column names",
                         od_policy_location(&opener->policy, where ? "source.where" : "incremental").text,
                         where ? "source.where" : "the filter on incremental.column", part->label,
                         od_gdal_errors_reason(&catcher, "the driver refuses it"));
    OGR_L_ResetReading(handle->layer);
    od_buffer_free(&both);
    return od_gdal_errors_end(&catcher, status, error);
}

/* GDAL parses all of a GeoJSON file to find its columns. A malformed geometry is left to the reader, which
 * knows its row. */
static void put_off_bad_geometry(const od_opener *opener, od_handle *handle, od_gdal_errors *catcher)
{
    if (catcher->failed && catcher->bad_geometry && !opener->policy.source.sql &&
        (od_handle_is(handle, "GeoJSON") || od_handle_is(handle, "GeoJSONSeq"))) {
        catcher->failed = false;
        handle->has_bad_geometry = true;
    }
}

static od_status open_layer(od_opener *opener, const od_part *part, od_handle *handle,
                            od_gdal_errors *catcher, od_error *error)
{
    OD_TRY(open_dataset(opener, part, handle, catcher, error));
    /* Otherwise a scan of a large table starts wherever another one has got to. */
    if (od_handle_is(handle, "PostgreSQL"))
        run(handle->dataset, "SET synchronize_seqscans = off");
    put_off_bad_geometry(opener, handle, catcher);
    if (catcher->failed)
        return OGRDELTA_OK;
    OD_TRY(opener->policy.source.sql ? run_query(&opener->policy, part, handle, catcher, error)
                                     : choose_layer(&opener->policy, part, handle, catcher, error));
    /* Many drivers put off the real work, and its failures, until they are asked for the columns. */
    if (handle->layer)
        OGR_FD_GetFieldCount(OGR_L_GetLayerDefn(handle->layer));
    put_off_bad_geometry(opener, handle, catcher);
    return OGRDELTA_OK;
}

od_status od_handle_open(od_opener *opener, const od_part *part, od_handle *handle, od_error *error)
{
    *handle = (od_handle){0};
    char **before = set_options();
    od_gdal_errors catcher;
    od_gdal_errors_begin(&catcher, &opener->warnings, part->label);
    catcher.opens_file = !strstr(part->name, "://");
    od_service *service = od_service_new();
    od_service_watch(service);
    od_status status = open_layer(opener, part, handle, &catcher, error);
    od_service_unwatch(service, false);
    if (handle->dataset &&
        (od_service_is_used(service) || od_handle_is(handle, "WFS") || od_handle_is(handle, "OGR_VRT")))
        handle->service = service;
    else
        od_service_free(service);
    status = od_gdal_errors_end(&catcher, status, error);
    restore_options(before);
    handle->failed = status != OGRDELTA_OK;
    if (handle->failed)
        od_handle_close(handle);
    return status;
}

od_status od_handle_list(od_opener *opener, const od_part *part, od_arena *arena, od_strings *names,
                         od_error *error)
{
    od_handle handle = {0};
    char **before = set_options();
    od_gdal_errors catcher;
    od_gdal_errors_begin(&catcher, &opener->warnings, part->label);
    catcher.opens_file = true;
    od_status status = (opener->pool ? open_pooled : open_in_gdal)(opener, part, &handle, &catcher, error);
    if (status == OGRDELTA_OK)
        list_layers(handle.dataset, true, arena, names);
    status = od_gdal_errors_end(&catcher, status, error);
    restore_options(before);
    handle.failed = status != OGRDELTA_OK;
    od_handle_close(&handle);
    return status;
}

/* Leaves a pooled dataset as its next user expects it. */
static void reset_layer(OGRLayerH layer)
{
    OGR_L_SetAttributeFilter(layer, NULL);
    OGR_L_SetIgnoredFields(layer, NULL);
    OGR_L_ResetReading(layer);
}

static void close_dataset(od_handle *handle)
{
    if (handle->from_sql && handle->layer)
        GDALDatasetReleaseResultSet(handle->dataset, handle->layer);
    /* A pool may hand the session on to a client that writes. */
    if (handle->from_sql && od_handle_is(handle, "PostgreSQL"))
        run(handle->dataset, "RESET default_transaction_read_only");
    if (handle->table)
        od_table_file_close(handle->table);
    else if (!handle->pooled)
        GDALClose(handle->dataset);
    else if (handle->layer && !handle->from_sql)
        reset_layer(handle->layer);
}

void od_handle_close(od_handle *handle)
{
    if (handle->dataset) {
        char **before = set_options();
        od_gdal_errors catcher;
        od_gdal_errors_begin(&catcher, NULL, "");
        close_dataset(handle);
        handle->failed |= od_gdal_errors_end(&catcher, OGRDELTA_OK, NULL) != OGRDELTA_OK;
        restore_options(before);
    }
    if (handle->pooled)
        od_pool_return(handle->pooled, !handle->failed && !handle->service);
    else
        od_sqlite_file_close(&handle->sqlite);
    od_service_free(handle->service);
    *handle = (od_handle){0};
}

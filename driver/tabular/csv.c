#include "tabular/csv.h"

#include <cpl_string.h>
#include <inttypes.h>
#include <ogr_api.h>

#include "tabular/config_option.h"

/* `keep` is the value for KEEP_GEOM_COLUMNS. A `probe` is shown no rows, so it detects no types. */
static GDALDatasetH open_with_gdal(od_csv *csv, const od_policy *policy, const char *path, bool keep,
                                   bool probe)
{
    static const char *const drivers[] = {"CSV", NULL};
    char **options = CSLSetNameValue(NULL, "MAX_LINE_SIZE", "-1");
    for (size_t i = 0; i < policy->source.open_options.count; i++) {
        char *name = NULL;
        const char *value = CPLParseNameValue(policy->source.open_options.items[i], &name);
        if (name && !EQUAL(name, "SEPARATOR") && !EQUAL(name, "MERGE_SEPARATOR") &&
            !(probe && EQUAL(name, "AUTODETECT_TYPE")))
            options = CSLSetNameValue(options, name, value);
        CPLFree(name);
    }
    options = CSLSetNameValue(options, "HEADERS", "YES");
    options = CSLSetNameValue(options, "KEEP_GEOM_COLUMNS", keep ? "YES" : "NO");
    od_config_option columns =
        od_config_option_push("OGR_CSV_MAX_FIELD_COUNT", CPLSPrintf("%d", OD_MOST_COLUMNS));
    GDALDatasetH dataset =
        GDALOpenEx(od_arena_printf(&csv->arena, "CSV:%s", path), GDAL_OF_VECTOR | GDAL_OF_INTERNAL, drivers,
                   (const char *const *)options, NULL);
    od_config_option_pop(columns);
    CSLDestroy(options);
    return dataset;
}

static void close_dataset(GDALDatasetH *dataset)
{
    if (*dataset)
        GDALClose(*dataset);
    *dataset = NULL;
}

static OGRFeatureDefnH definition_of(GDALDatasetH dataset)
{
    return dataset && GDALDatasetGetLayerCount(dataset) == 1
               ? OGR_L_GetLayerDefn(GDALDatasetGetLayer(dataset, 0))
               : NULL;
}

/* Whether GDAL found the columns that we did, which shows that it took the same separator. */
static bool has_our_columns(const od_csv *csv, GDALDatasetH dataset)
{
    OGRFeatureDefnH definition = definition_of(dataset);
    size_t found = 0;
    for (int i = 0; definition && i < OGR_FD_GetFieldCount(definition) && found < csv->layout.width; i++)
        found +=
            strcmp(OGR_Fld_GetNameRef(OGR_FD_GetFieldDefn(definition, i)), csv->columns[found].name) == 0;
    return found == csv->layout.width;
}

static od_status open_view(od_csv *csv, const od_policy *policy, bool probe, GDALDatasetH *dataset,
                           od_error *error)
{
    OD_TRY(od_view_offer(csv, error));
    CPLErrorReset();
    *dataset = open_with_gdal(csv, policy, csv->view, true, probe);
    if (!definition_of(*dataset) || CPLGetLastErrorType() >= CE_Failure)
        return od_fail(error, "GDAL cannot read %s as CSV: %s", csv->path, CPLGetLastErrorMsg());
    return OGRDELTA_OK;
}

static bool has_csvt(od_csv *csv)
{
    VSIStatBufL stat;
    return VSIStatExL(od_arena_printf(&csv->arena, "%s.csvt", csv->stem), &stat, VSI_STAT_EXISTS_FLAG) == 0;
}

static od_type converted_type(OGRFieldDefnH field)
{
    OGRFieldType type = OGR_Fld_GetType(field);
    if (type == OFTDate || type == OFTTime || type == OFTDateTime)
        return OD_TYPE_DATETIME;
    bool number = type == OFTReal || type == OFTInteger || type == OFTInteger64;
    return number && OGR_Fld_GetSubType(field) != OFSTBoolean ? OD_TYPE_NUMBER : OD_TYPE_UNSET;
}

/* Shows GDAL the header alone, to learn which columns it will convert. */
static od_status learn_types(od_csv *csv, const od_policy *policy, od_error *error)
{
    GDALDatasetH dataset = NULL;
    bool some = false;
    csv->end_row = 0;
    od_status status = open_view(csv, policy, true, &dataset, error);
    OGRFeatureDefnH definition = status == OGRDELTA_OK ? definition_of(dataset) : NULL;
    for (size_t i = 0; definition && i < csv->layout.width; i++) {
        od_csv_column *column = &csv->columns[i];
        int index = OGR_FD_GetFieldIndex(definition, column->name);
        OGRFieldDefnH field = index < 0 ? NULL : OGR_FD_GetFieldDefn(definition, index);
        if (!field || (csv->types[i] = converted_type(field)) == OD_TYPE_UNSET)
            continue;
        od_rule rule = od_rule_for(policy, column->name);
        for (size_t j = 0; j < rule.null_values.count; j++)
            od_strings_add(&column->nulls, &csv->arena, rule.null_values.items[j]);
        column->whole = OGR_Fld_GetType(field) != OFTReal;
        some = true;
    }
    close_dataset(&dataset);
    if (!some)
        return status;
    OD_TRY(od_speller_new(&policy->source.dialect, csv->layout.syntax.separator, csv->types,
                          csv->layout.width, od_csv_survey, csv, &csv->speller, error));
    for (size_t i = 0; i < csv->layout.width; i++)
        od_speller_recall(csv->speller, i, od_renamed(policy, csv->columns[i].name));
    return OGRDELTA_OK;
}

static od_status read_header(od_csv *csv, od_rows *rows, od_error *error)
{
    od_cells_row header = {0};
    od_strings names = {0};
    for (size_t i = 0; i < csv->layout.rows_before; i++)
        OD_TRY(od_rows_next(rows, &header, error));
    const char *location = od_arena_printf(&csv->arena, "%s, line %" PRId64, csv->path, rows->line);
    OD_TRY(od_header_names(header, location, &csv->arena, &names, error));
    csv->columns = od_arena_alloc(&csv->arena, csv->layout.width, sizeof *csv->columns);
    csv->types = od_arena_alloc(&csv->arena, csv->layout.width, sizeof *csv->types);
    for (size_t i = 0; csv->columns && i < csv->layout.width; i++) {
        bool named = i < names.count && *names.items[i];
        csv->columns[i].name = named ? names.items[i] : od_header_stand_in(&names, i, &csv->arena);
        csv->columns[i].kept = named || csv->layout.headless;
    }
    od_syntax syntax = csv->layout.syntax;
    csv->clean = !rows->decoder.converter && csv->layout.rows_before == 1 && rows->split.lines == 1 &&
                 !rows->split.irregular && !syntax.padded && !syntax.merged && csv->layout.width > 1;
    return od_arena_check(&csv->arena, error);
}

static od_status refuse_headless(const od_csv *csv, const od_policy *policy, od_rows *rows, od_error *error)
{
    od_cells_row row;
    do /* damage is the better explanation */
        OD_TRY(od_rows_next(rows, &row, error));
    while (row.count);
    if (policy->source.dialect.header_row)
        return od_fail(error, "%s has no header in row %d; correct source.header_row", csv->path,
                       policy->source.dialect.header_row);
    if (rows->row > OD_HEAD_ROWS)
        return od_fail(error, "%s has no header in its first %d rows; set source.header_row", csv->path,
                       OD_HEAD_ROWS);
    return od_fail(error, "%s is empty: it has not even a header; get a whole copy", csv->path);
}

static char usual_separator(const od_csv *csv)
{
    const char *extension = csv->path + strlen(csv->stem);
    return STARTS_WITH_CI(extension, ".tsv") ? '\t' : STARTS_WITH_CI(extension, ".psv") ? '|' : ',';
}

static od_status examine(od_csv *csv, const od_policy *policy, od_rows *rows, od_error *error)
{
    OD_TRY(od_rows_open(rows, csv->path, csv->encoding, (od_syntax){.separator = ','}, error));
    OD_TRY(od_sniff(policy, od_buffer_span(&rows->window), rows->ended, usual_separator(csv), &csv->layout,
                    error));
    rows->syntax = csv->layout.syntax;
    if (csv->layout.width == 0)
        return refuse_headless(csv, policy, rows, error);
    OD_TRY(read_header(csv, rows, error));
    bool typed = has_csvt(csv);
    /* A .csvt goes by position, so no column before a named one may be left out. */
    for (size_t i = csv->layout.width - 1; typed && i > 0; i--)
        csv->columns[i - 1].kept |= csv->columns[i].kept;
    if (typed || policy->source.open_options.count)
        OD_TRY(learn_types(csv, policy, error));
    return od_csv_check(csv, policy, rows, error);
}

/* Most files are UTF-8, so that is tried first, in the same pass as all other checks. */
static od_status examine_in_any_encoding(od_csv *csv, const od_policy *policy, od_error *error)
{
    od_rows rows;
    od_status status = examine(csv, policy, &rows, error);
    bool doubtful = rows.undecodable && rows.decoder.assumed, code_page = false;
    od_rows_close(&rows);
    if (doubtful)
        OD_TRY(od_is_code_page(csv->path, &code_page, error));
    if (!code_page)
        return status;
    csv->encoding = OD_FALLBACK_ENCODING;
    od_speller_free(csv->speller);
    csv->speller = NULL;
    status = examine(csv, policy, &rows, error);
    od_rows_close(&rows);
    return status;
}

static bool policy_names(const od_policy *policy, const char *column)
{
    const char *name = od_renamed(policy, column);
    const char *others[] = {policy->incremental.column, policy->apply.partition_column};
    bool named = name != column || od_query_mentions(policy, column) ||
                 od_strings_find_name(&policy->attributes, name) >= 0 ||
                 od_strings_find_name(&policy->exclude, name) >= 0 ||
                 (od_strings_find_name(&policy->identity, name) >= 0 && !od_name_equal(name, "geometry"));
    for (size_t i = 0; i < OD_COUNT(others); i++)
        named |= others[i] && od_name_equal(others[i], name);
    for (size_t i = 0; i < policy->order_by_count; i++)
        named |= od_name_equal(policy->order_by[i].column, name);
    return named;
}

/* Whether the fields that `lean` lacks were all read as whole geometries, and the policy has no use for them.
 * X and Y stay: they are more columns than the geometries that they make. */
static bool can_spare(const od_policy *policy, OGRFeatureDefnH full, OGRFeatureDefnH lean)
{
    int spared = OGR_FD_GetFieldCount(full) - OGR_FD_GetFieldCount(lean);
    for (int i = 0; i < OGR_FD_GetFieldCount(full); i++) {
        const char *name = OGR_Fld_GetNameRef(OGR_FD_GetFieldDefn(full, i));
        if (OGR_FD_GetFieldIndex(lean, name) < 0 && policy_names(policy, name))
            return false;
    }
    return spared <= OGR_FD_GetGeomFieldCount(lean);
}

static void drop_geometry_text(od_csv *csv, const od_policy *policy, const char *path, GDALDatasetH *dataset)
{
    const char *asked = od_open_option(policy, "KEEP_GEOM_COLUMNS");
    OGRFeatureDefnH full = definition_of(*dataset);
    if (OGR_FD_GetGeomFieldCount(full) == 0 || (asked && CPLTestBoolean(asked)))
        return;
    GDALDatasetH lean = open_with_gdal(csv, policy, path, false, false);
    if (definition_of(lean) && (asked || can_spare(policy, full, definition_of(lean)))) {
        close_dataset(dataset);
        *dataset = lean;
    } else {
        close_dataset(&lean);
    }
}

od_status od_csv_open(od_csv *csv, const od_policy *policy, const char *path, size_t stem_size,
                      GDALDatasetH *dataset, od_error *error)
{
    csv->path = od_arena_text(&csv->arena, path);
    csv->stem = od_arena_copy(&csv->arena, (od_span){(const uint8_t *)path, stem_size});
    csv->encoding = od_arena_text(&csv->arena, policy->source.dialect.encoding);
    OD_TRY(od_arena_check(&csv->arena, error));
    OD_TRY(examine_in_any_encoding(csv, policy, error));
    od_speller_remember(csv->speller);
    *dataset = csv->clean ? open_with_gdal(csv, policy, path, true, false) : NULL;
    if (!has_our_columns(csv, *dataset)) {
        close_dataset(dataset);
        OD_TRY(open_view(csv, policy, false, dataset, error));
        path = csv->view;
    }
    drop_geometry_text(csv, policy, path, dataset);
    return od_arena_check(&csv->arena, error);
}

void od_csv_free(od_csv *csv)
{
    od_view_withdraw(csv);
    od_speller_free(csv->speller);
    od_arena_free(&csv->arena);
}

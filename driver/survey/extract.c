/* One pass over a delivery, through the source stage, for the profiles and the cell hashes of its columns. */
#include <cpl_conv.h>
#include <cpl_string.h>
#include <math.h>

#include "base/progress.h"
#include "source/handle.h"
#include "source/locate/dataset_name.h"
#include "survey/survey.h"

enum { ROWS_BETWEEN_REPORTS = 4096 };

/* It names no column, so the header of a table is found by its looks. */
static const char PROBE[] = "{policy_version: '1', layer: layer, identity_column: geometry, hash: "
                            "{geometry: {method: none, grid_size: 1}, attributes: [], null_token: x}}";

/* `like`, else the one named as the file, else the one with the most rows. */
static const char *pick_layer(GDALDatasetH dataset, const char *like, const od_part *part, od_arena *arena)
{
    const char *best = NULL;
    double most = -INFINITY;
    for (int i = 0; i < GDALDatasetGetLayerCount(dataset); i++) {
        OGRLayerH layer = GDALDatasetGetLayer(dataset, i);
        const char *name = layer ? OGR_L_GetName(layer) : NULL;
        if (!name || EQUAL(name, "layer_styles"))
            continue;
        if (like && od_name_equal(name, like))
            return od_arena_text(arena, name);
        double rows = od_path_is_named(part->label, name, arena) ? INFINITY
                                                                 : (double)OGR_L_GetFeatureCount(layer, TRUE);
        if (rows > most) {
            most = rows;
            best = od_arena_text(arena, name);
        }
    }
    return best;
}

/* NULL if the file does not open; the source stage says why. */
static const char *pick_layer_of_file(od_survey *survey, const od_part *part, const char *like)
{
    od_gdal_errors catcher;
    od_sqlite_file sqlite = {0};
    od_error ignored;
    od_strings options = {0};
    od_gdal_errors_begin(&catcher, NULL, part->label);
    bool readable = od_sqlite_file_open(part, &sqlite, &ignored) == OGRDELTA_OK;
    od_strings_add(&options, &survey->arena, "@WRITE_GFS=NO");
    if (sqlite.immutable)
        od_strings_add(&options, &survey->arena, "@IMMUTABLE=YES");
    for (size_t i = 0; i < survey->options.scan.source_options.count; i++)
        od_strings_add(&options, &survey->arena, survey->options.scan.source_options.items[i]);
    GDALDatasetH dataset =
        readable ? GDALOpenEx(sqlite.name ? sqlite.name : part->name, GDAL_OF_VECTOR | GDAL_OF_INTERNAL,
                              survey->options.scan.source_drivers.items, options.items, NULL)
                 : NULL;
    const char *layer = dataset && GDALDatasetGetLayerCount(dataset) > 1
                            ? pick_layer(dataset, like, part, &survey->arena)
                            : NULL;
    if (dataset)
        GDALClose(dataset);
    od_sqlite_file_close(&sqlite);
    od_gdal_errors_end(&catcher, OGRDELTA_OK, NULL);
    return layer;
}

static void note_layers(od_survey *survey, const od_handle *handle, od_extract *extract)
{
    extract->layer = od_arena_text(&survey->arena, OGR_L_GetName(handle->layer));
    for (int i = 0; !survey->options.scan.source_layer && i < GDALDatasetGetLayerCount(handle->dataset);
         i++) {
        OGRLayerH other = GDALDatasetGetLayer(handle->dataset, i);
        if (other && other != handle->layer)
            od_strings_add(&extract->other_layers, &survey->arena, OGR_L_GetName(other));
    }
}

static void note_relationships(od_survey *survey, GDALDatasetH dataset, od_extract *extract)
{
    char **names = GDALDatasetGetRelationshipNames(dataset, NULL);
    for (char **name = names; name && *name; name++) {
        GDALRelationshipH relationship = GDALDatasetGetRelationship(dataset, *name);
        if (!relationship || !od_name_equal(GDALRelationshipGetLeftTableName(relationship), extract->layer))
            continue;
        char **columns = GDALRelationshipGetLeftTableFields(relationship);
        if (CSLCount(columns) == 1)
            od_strings_add(&extract->related_columns, &survey->arena, columns[0]);
        CSLDestroy(columns);
    }
    CSLDestroy(names);
}

/* A table's primary key and a GeoJSON feature's id are no fields, yet may be the key. */
static const char *hidden_fid(od_survey *survey, const od_handle *handle, od_extract *extract)
{
    const char *name = OGR_L_GetFIDColumn(handle->layer);
    extract->schemaless = od_handle_is(handle, "GeoJSON") || od_handle_is(handle, "GeoJSONSeq");
    extract->fid_is_own = !*name && extract->schemaless;
    name = extract->fid_is_own ? "fid" : name;
    return *name && OGR_FD_GetFieldIndex(OGR_L_GetLayerDefn(handle->layer), name) < 0
               ? od_arena_text(&survey->arena, name)
               : NULL;
}

/* Settles the layer, and has the policy ask for the FID where that may be a key. */
static od_status look_inside(od_survey *survey, const od_part *part, const char *like, od_policy *policy,
                             od_extract *extract, char *separator, od_error *error)
{
    od_gdal_errors catcher;
    od_handle handle;
    od_opener opener = {.policy = *policy,
                        .drivers = survey->options.scan.source_drivers,
                        .warnings.lock = PTHREAD_MUTEX_INITIALIZER,
                        .pool = &survey->options.scan.cache->pool};
    opener.policy.source.open_options = survey->options.scan.source_options;
    opener.policy.layer = like ? like : policy->layer;
    od_status status = od_handle_open(&opener, part, &handle, error);
    if (status != OGRDELTA_OK && !survey->options.scan.source_layer &&
        od_dataset_name_split(part->name, &survey->arena).path &&
        (opener.policy.source.layer = pick_layer_of_file(survey, part, like)) != NULL)
        status = od_handle_open(&opener, part, &handle, error);
    OD_TRY(status);
    od_gdal_errors_begin(&catcher, NULL, part->label);
    note_layers(survey, &handle, extract);
    if (survey->whole)
        note_relationships(survey, handle.dataset, extract);
    policy->layer = extract->layer;
    extract->is_table = handle.table != NULL;
    if (handle.table)
        *separator = od_table_file_separator(handle.table);
    const char *fid = hidden_fid(survey, &handle, extract);
    if (fid)
        od_strings_add(&policy->attributes, &policy->arena, fid);
    od_gdal_errors_end(&catcher, OGRDELTA_OK, NULL);
    od_handle_close(&handle);
    return OGRDELTA_OK;
}

typedef struct outline {
    od_box box;
    double x, y, count; /* sums over the vertices */
} outline;

static void take_vertices(void *context, const uint8_t *vertices, size_t count, const od_wkb_type *type)
{
    outline *shape = context;
    for (size_t i = type->body == OD_WKB_RINGS; i < count; i++) {
        const uint8_t *at = vertices + i * type->width * sizeof(double);
        double x = od_load_double(at), y = od_load_double(at + sizeof(double));
        if (!isfinite(x + y))
            continue;
        od_box_extend(&shape->box, &(od_box){x, y, x, y});
        shape->x += x;
        shape->y += y;
        shape->count++;
    }
}

/* The box is rounded to about a centimetre, so that most noise leaves it alone. */
static void hash_shape(od_extract *extract, const od_value *value, uint64_t *cell_hashes)
{
    outline shape = {.box = OD_NO_BOX};
    if (value->tag == OD_GEOMETRY)
        od_wkb_walk(value->bytes, take_vertices, &shape);
    memset(cell_hashes, 0, OD_SHAPE_HASHES * sizeof *cell_hashes);
    if (shape.count == 0)
        return;
    const double sides[] = {shape.box.min_x, shape.box.min_y, shape.box.max_x, shape.box.max_y};
    double scale = fabs(sides[0]) <= 360 && fabs(sides[1]) <= 90 ? 1e7 : 1e2;
    for (size_t i = 0; i < OD_COUNT(sides); i++)
        cell_hashes[OD_HASH_BOX] =
            od_hash_mix(cell_hashes[OD_HASH_BOX], od_hash_of_real(round(sides[i] * scale)));
    cell_hashes[OD_HASH_X] = od_hash_of_real(shape.x / shape.count);
    cell_hashes[OD_HASH_Y] = od_hash_of_real(shape.y / shape.count);
    od_box_extend(&extract->box, &shape.box);
}

static od_status take_row(od_profiler *profiler, od_extract *extract, const od_value *values,
                          uint64_t *cell_hashes, od_error *error)
{
    const od_schema *schema = &extract->schema;
    for (size_t i = 0; i < schema->count; i++)
        if (!schema->columns[i].is_geometry)
            OD_TRY(od_profile_take(profiler, &extract->profiles[i], &values[i], &cell_hashes[i], error));
    if (extract->shape >= 0)
        hash_shape(extract, &values[extract->shape], cell_hashes + schema->count);
    return od_cell_hashes_add(&extract->cell_hashes, cell_hashes, error);
}

static od_status read_rows(od_survey *survey, od_source *source, od_profiler *profiler, od_extract *extract,
                           od_error *error)
{
    od_status status;
    od_cursor *cursor = NULL;
    size_t count = extract->schema.count;
    uint64_t *cell_hashes = od_arena_alloc(&survey->arena, count + OD_SHAPE_HASHES, sizeof *cell_hashes);
    if (!cell_hashes)
        return od_no_memory(error);
    OD_GOTO(od_cell_hashes_open(&extract->cell_hashes, count + OD_SHAPE_HASHES, error));
    OD_GOTO(od_source_begin(source, &(od_pass){0}, error));
    OD_GOTO(od_cursor_open(source, &cursor, error));
    for (od_batch batch; (status = od_cursor_next(cursor, &batch, error)) == OGRDELTA_OK && batch.count;) {
        for (size_t i = 0; i < batch.count; i++) {
            if (extract->cell_hashes.rows % ROWS_BETWEEN_REPORTS == 0)
                OD_GOTO(od_progress(od_survey_progress, survey, od_source_progress(source), error));
            OD_GOTO(take_row(profiler, extract, batch.rows[i].values, cell_hashes, error));
        }
    }
cleanup:
    od_cursor_close(cursor);
    return status == OGRDELTA_OK ? od_source_end(source, error) : status;
}

static od_status take_schema(od_survey *survey, const od_source *source, const od_policy *policy,
                             od_extract *extract, od_error *error)
{
    const od_schema *schema = od_source_schema(source);
    extract->profiles = od_arena_alloc(&survey->arena, schema->count + 1, sizeof *extract->profiles);
    if (!extract->profiles)
        return od_no_memory(error);
    for (size_t i = 0; i < schema->count; i++) {
        od_schema_add(&extract->schema, &survey->arena, &schema->columns[i]);
        extract->profiles[i] = od_profile_of(&schema->columns[i]);
        if (schema->columns[i].is_geometry && extract->shape < 0)
            extract->shape = (int)i;
        if (od_source_lacks(source, i))
            extract->profiles[i].partial = true;
    }
    if (policy->attributes.count)
        extract->fid = od_schema_find(schema, policy->attributes.items[0], false);
    return od_arena_check(&survey->arena, error);
}

/* Gives the extract its label, and says how its delivery is opened. The caller frees `*policy`. */
static od_status make_request(od_survey *survey, od_extract *extract, od_policy **policy,
                              od_source_request *request, od_error *error)
{
    const od_scan_options *options = &survey->options.scan;
    od_parts parts;
    OD_TRY(od_policy_parse(survey->comparing ? "diff" : "init", od_span_of(PROBE), policy, error));
    (*policy)->source.layer = options->source_layer; /* it chooses among an archive's datasets */
    (*policy)->source.is_shared = survey->all || survey->whole;
    OD_TRY(od_parts_find(*policy, extract->name, &survey->arena, &parts, error));
    for (; parts.series && parts.items[0].date != parts.items[parts.count - 1].date; parts.count--)
        parts.items++;
    extract->label = od_path_leaf(od_path_label(&survey->arena, extract->name));
    if (!*extract->label)
        extract->label = parts.items[0].base;
    *request = (od_source_request){.policy = *policy,
                                   .parts = parts.items,
                                   .part_count = parts.count,
                                   .open_options = options->source_options,
                                   .drivers = options->source_drivers,
                                   .operations = od_arena_alloc(&survey->arena, 1, sizeof(od_operations)),
                                   /* A run gives them again. */
                                   .warnings = od_arena_alloc(&survey->arena, 1, sizeof(od_strings)),
                                   .arena = &survey->arena,
                                   .cache = options->cache};
    return od_arena_check(&survey->arena, error);
}

od_status od_extract_read(od_survey *survey, const char *like, od_extract *extract, od_error *error)
{
    od_status status;
    od_policy *policy = NULL;
    od_source *source = NULL;
    od_profiler profiler = {.cells = od_cells_new()};
    od_source_request request;
    od_part first;
    extract->fid = extract->shape = -1;
    extract->box = OD_NO_BOX;
    OD_GOTO(profiler.cells ? OGRDELTA_OK : od_no_memory(error));
    OD_GOTO(make_request(survey, extract, &policy, &request, error));
    OD_GOTO(od_source_first_part(&request, &first, error));
    OD_GOTO(look_inside(survey, &first, like, policy, extract, &profiler.separator, error));
    OD_GOTO(od_source_open(&request, &source, error));
    OD_GOTO(take_schema(survey, source, policy, extract, error));
    status = read_rows(survey, source, &profiler, extract, error);
cleanup:
    od_source_close(source);
    od_policy_free(policy);
    od_cells_free(profiler.cells);
    od_buffer_free(&profiler.key);
    od_arena_free(&profiler.arena);
    od_source_cache_explain(survey->options.scan.cache, status, error);
    if (status != OGRDELTA_OK && error && !survey->options.scan.source_layer &&
        strstr(error->message, "source.layer"))
        return od_fail_as(error, OGRDELTA_USAGE,
                          "name the layer with -layer, or take every one with -all. %s", error->message);
    return status;
}

od_status od_extract_list(od_survey *survey, od_extract *extract, od_strings *layers, od_error *error)
{
    od_policy *policy = NULL;
    od_source_request request;
    od_status status = make_request(survey, extract, &policy, &request, error);
    /* PostgreSQL's driver opens a table without geometry by name, but lists it only when asked to. */
    char **before = CPLGetThreadLocalConfigOptions();
    if (!CPLGetConfigOption("PG_LIST_ALL_TABLES", NULL))
        CPLSetThreadLocalConfigOption("PG_LIST_ALL_TABLES", "YES");
    if (status == OGRDELTA_OK)
        status = od_source_layers(&request, layers, error);
    CPLSetThreadLocalConfigOptions((const char *const *)before);
    CSLDestroy(before);
    od_policy_free(policy);
    return status;
}

/* An exported delta. Its rows only say which delta is meant: what is written comes from the store or the
 * delivery, so that the export's format costs no digit. */
#include <cpl_string.h>
#include <inttypes.h>

#include "apply/sync.h"
#include "base/field.h"
#include "base/gdal_errors.h"

/* One layer of it. */
typedef struct exported {
    od_job *job;
    OGRLayerH layer;  /* NULL if the file lacks it, as it may where nothing changed */
    od_schema schema; /* its fields, then its geometries, then its FID if that has a name */
    size_t field_count;
    int kind, seq;
    uint64_t counts[OGRDELTA_UNCHANGED];

    /* While it is compared with a delta. */
    od_row_plan trial;
    int *positions; /* for each column of the trial's schema, the file's */
    od_value *row;
    bool matches;
} exported;

static od_status read_schema(exported *file, od_error *error)
{
    od_job *job = file->job;
    OGRFeatureDefnH definition = OGR_L_GetLayerDefn(file->layer);
    file->field_count = (size_t)OGR_FD_GetFieldCount(definition);
    for (size_t i = 0; i < file->field_count; i++) {
        od_column column = od_column_of_field(OGR_FD_GetFieldDefn(definition, (int)i));
        od_schema_add(&file->schema, &job->sync->arena, &column);
    }
    for (int i = 0; i < OGR_FD_GetGeomFieldCount(definition); i++)
        od_schema_add(&file->schema, &job->sync->arena,
                      &(od_column){.name = OGR_GFld_GetNameRef(OGR_FD_GetGeomFieldDefn(definition, i)),
                                   .is_geometry = true});
    if (*OGR_L_GetFIDColumn(file->layer))
        od_schema_add(&file->schema, &job->sync->arena,
                      &(od_column){.name = OGR_L_GetFIDColumn(file->layer)});
    file->kind = od_schema_find(&file->schema, od_own_columns[OD_OWN_KIND].name, false);
    file->seq = od_schema_find(&file->schema, od_own_columns[OD_OWN_SEQ].name, false);
    return od_arena_check(&job->sync->arena, error);
}

static od_status read_feature(const exported *file, OGRFeatureH feature, od_arena *arena, od_value *values,
                              od_error *error)
{
    for (size_t i = 0; i < file->schema.count; i++) {
        const od_column *column = &file->schema.columns[i];
        if (column->is_geometry)
            OD_TRY(od_geometry_get(OGR_F_GetGeomFieldRef(feature, (int)(i - file->field_count)), arena,
                                   &values[i], error));
        else
            values[i] = i < file->field_count ? od_field_get(feature, (int)i, column, arena)
                                              : od_integer(OGR_F_GetFID(feature));
    }
    return od_arena_check(arena, error);
}

static od_status read_kind(const exported *file, const od_value *values, od_kind *kind, od_error *error)
{
    const od_value *name = od_cell_at(values, file->kind);
    for (*kind = 0; name->tag == OD_TEXT && *kind <= OGRDELTA_UNCHANGED; (*kind)++)
        if (od_span_equal(name->bytes, od_span_of(ogrdelta_kind_name(*kind))))
            return OGRDELTA_OK;
    return od_fail(error, "%s is not an exported delta: the delta_kind of a row is %s",
                   file->job->request.delta_file, od_value_show(name).text);
}

typedef od_status row_visitor(exported *file, od_kind kind, const od_value *values, od_arena *arena,
                              od_error *error);

/* Visits the changes. */
static od_status visit_rows(exported *file, row_visitor *visit, od_error *error)
{
    od_status status = OGRDELTA_OK;
    od_arena arena = {0};
    OGRFeatureH feature = NULL;
    od_kind kind;
    if (!file->layer)
        return OGRDELTA_OK;
    OGR_L_ResetReading(file->layer);
    while ((feature = OGR_L_GetNextFeature(file->layer)) != NULL) {
        od_arena_reset(&arena);
        od_value *values = od_arena_alloc(&arena, file->schema.count + 1, sizeof *values);
        OD_GOTO(values ? read_feature(file, feature, &arena, values, error) : od_no_memory(error));
        OD_GOTO(read_kind(file, values, &kind, error));
        if (kind != OGRDELTA_UNCHANGED)
            OD_GOTO(visit(file, kind, values, &arena, error));
        OGR_F_Destroy(feature);
    }
cleanup:
    if (feature)
        OGR_F_Destroy(feature);
    od_arena_free(&arena);
    return status;
}

static od_status count_row(exported *file, od_kind kind, const od_value *values, od_arena *arena,
                           od_error *error)
{
    (void)values;
    (void)arena;
    return od_request_progress(&file->job->request, (size_t)++file->counts[kind], 0, error);
}

static od_status parse_wkt(od_arena *arena, od_value *value, od_error *error)
{
    OGRGeometryH geometry = NULL;
    char *text = (char *)od_arena_copy(arena, value->bytes);
    OGR_G_CreateFromWkt(&text, NULL, &geometry);
    od_status status = od_geometry_get(geometry, arena, value, error);
    OGR_G_DestroyGeometry(geometry);
    return status;
}

static od_status match_row(exported *file, od_kind kind, const od_value *values, od_arena *arena,
                           od_error *error)
{
    od_row_plan *trial = &file->trial;
    od_plan_input *input = &trial->inputs[OD_INPUT_MISSED];
    od_hasher *hasher = &input->reader.judge.hasher;
    od_error unreadable;
    for (size_t i = 0; i < trial->schema->count; i++) {
        file->row[i] = *od_cell_at(values, file->positions[i]);
        if (trial->schema->columns[i].is_geometry && file->row[i].tag == OD_TEXT)
            OD_TRY(parse_wkt(arena, &file->row[i], error));
    }
    if (!file->matches)
        return OGRDELTA_OK;
    od_planned_row *row = NULL;
    if (!od_hasher_key(hasher, &od_current_layout(&trial->changeset->layouts)->binding, file->row,
                       &unreadable))
        row = od_plan_find(trial, od_buffer_span(&hasher->key), od_seq_of(od_cell_at(values, file->seq)));
    file->matches = row && !row->up_to_date && od_ref_kind(input->table->refs[(uint32_t)row->order]) == kind;
    if (!file->matches)
        return OGRDELTA_OK;
    row->up_to_date = true; /* so that it matches only once */
    return row->live ? od_plan_compare(trial, row, file->row, &file->matches, error) : OGRDELTA_OK;
}

/* The file's column for one of the delta's. A Shapefile keeps ten letters of a name, and a CSV file may
 * hold a geometry as text. */
static int find_column(const exported *file, const od_schema *schema, const od_column *column)
{
    char cut[11];
    int position = od_schema_partner(&file->schema, schema, column);
    CPLStrlcpy(cut, column->name, sizeof cut);
    return position >= 0 ? position
                         : od_schema_find(&file->schema, column->is_geometry ? column->name : cut, false);
}

/* Sets `matches`. The counts of each kind are known to agree. */
static od_status compare(exported *file, const od_changeset *changeset, od_error *error)
{
    od_status status;
    od_row_plan *trial = &file->trial;
    od_plan_follow(trial, changeset);
    file->positions = od_arena_alloc(&trial->arena, trial->schema->count + 1, sizeof *file->positions);
    file->row = od_arena_alloc(&trial->arena, trial->schema->count + 1, sizeof *file->row);
    OD_GOTO(od_arena_check(&trial->arena, error));
    for (size_t i = 0; i < trial->schema->count; i++)
        file->positions[i] = find_column(file, trial->schema, &trial->schema->columns[i]);
    OD_GOTO(od_plan_set_input(trial, OD_INPUT_MISSED, changeset, error));
    OD_GOTO(od_plan_add_rows(trial, OD_INPUT_MISSED, error));
    OD_GOTO(od_plan_sort(trial, error));
    file->matches = true;
    status = visit_rows(file, match_row, error);
cleanup:
    od_plan_clear(trial);
    return status;
}

/* The whole file. */
typedef struct delta_file {
    od_sync *sync;
    exported *layers; /* one for each job that is not left out */
    size_t count;
    bool matches;
} delta_file;

static const od_run *run_of(const od_job *job, int64_t number)
{
    for (size_t i = job->ledger.run_count; i-- > 0 && job->ledger.runs[i].number >= number;)
        if (job->ledger.runs[i].number == number)
            return &job->ledger.runs[i];
    return NULL;
}

/* The first run that the table lacks, or INT64_MAX. */
static int64_t next_run_of(const od_job *job)
{
    size_t next = job->target->exists ? job->ledger.next : 0;
    return next < job->ledger.run_count ? job->ledger.runs[next].number : INT64_MAX;
}

static void drop_run(od_job *job)
{
    od_plan_clear(&job->plan);
    od_changeset_free(job->inputs[OD_INPUT_MISSED]);
    job->inputs[OD_INPUT_MISSED] = NULL;
    job->outcome.delta_warnings = (od_strings){0};
}

/* After a match, the run is an input of each layer that took part in it. */
static od_status try_run(delta_file *file, int64_t number, od_error *error)
{
    static const uint64_t none[OGRDELTA_UNCHANGED];
    exported *end = file->layers + file->count;
    file->matches = false;
    for (const exported *layer = file->layers; layer < end; layer++) {
        const od_job *job = layer->job;
        const od_run *run = run_of(job, number);
        file->matches |= run != NULL;
        if (memcmp(run ? run->counts : none, layer->counts, sizeof none) != 0 ||
            (run && (number <= job->plan.head->pruned_run || !job->request.policy->store.keep_features))) {
            file->matches = false;
            return OGRDELTA_OK;
        }
    }
    for (exported *layer = file->layers; file->matches && layer < end; layer++) {
        od_job *job = layer->job;
        if (!run_of(job, number))
            continue;
        OD_TRY(od_job_replay(job, OD_INPUT_MISSED, (od_replay){.kind = OD_REPLAY_RUN, .run = number}, error));
        OD_TRY(compare(layer, job->inputs[OD_INPUT_MISSED], error));
        file->matches = layer->matches;
    }
    for (exported *layer = file->layers; layer < end; layer++) {
        if (!file->matches)
            drop_run(layer->job);
        else if (layer->job->inputs[OD_INPUT_MISSED])
            OD_TRY(od_job_follow(layer->job, OD_INPUT_MISSED, error));
    }
    return OGRDELTA_OK;
}

/* `*scan` gets why the delivery could not be read, which matters only if the file is no run either. */
static od_status try_pending(delta_file *file, od_error *scan, od_error *error)
{
    scan->status = od_sync_scan(file->sync, scan);
    if (scan->status == OGRDELTA_CONFLICT || scan->status == OGRDELTA_CANCELLED)
        return od_fail_as(error, scan->status, "%s", scan->message);
    file->matches = scan->status == OGRDELTA_OK;
    for (exported *layer = file->layers; file->matches && layer < file->layers + file->count; layer++) {
        const od_changeset *pending = layer->job->inputs[OD_INPUT_PENDING];
        layer->matches =
            memcmp(od_changeset_tally(pending)->counts, layer->counts, sizeof layer->counts) == 0;
        if (layer->matches)
            OD_TRY(compare(layer, pending, error));
        file->matches = layer->matches;
    }
    if (!file->matches)
        od_sync_drop_pending(file->sync);
    return OGRDELTA_OK;
}

/* `run` is 0 for the pending delta. */
static od_status not_at_base(const od_job *job, int64_t run, od_error *error)
{
    const od_ledger *ledger = &job->ledger;
    od_error_set(error, OGRDELTA_FAILED,
                 "%s is %s, but %s is not at its base: it %s run %" PRId64
                 ". `ogrdelta apply` without -delta brings it up to date",
                 job->request.delta_file,
                 run ? od_arena_printf(&job->sync->arena, "run %" PRId64, run) : "the pending delta",
                 job->target->db->label,
                 !job->target->exists ? "has no table, and so is at"
                 : ledger->unfinished ? "holds the unfinished"
                                      : "is at",
                 !job->target->exists ? 0
                 : ledger->unfinished ? ledger->unfinished_run
                                      : ledger->run);
    return od_dataset_blame(job->tracker, OGRDELTA_FAILED, error);
}

static od_status no_match(const delta_file *file, const od_error *scan, od_error *error)
{
    const char *name = file->sync->request.delta_file;
    bool keeps_features = true;
    for (size_t i = 0; i < file->count; i++)
        keeps_features &= file->layers[i].job->request.policy->store.keep_features;
    if (scan->status != OGRDELTA_OK)
        return od_fail_as(error, scan->status,
                          "%s is not the whole of a run, and there is no pending delta to compare: %s", name,
                          scan->message);
    return od_fail(
        error,
        "the rows of %s are not the whole of a run or of the pending delta%s. Export it again without a "
        "filter, or run `ogrdelta apply` without -delta",
        name, keeps_features ? "" : "; under store.keep: hashes only the pending one can be checked");
}

/* Leaves the run to the tables that lack it, of which there may be none. */
static od_status take_run(delta_file *file, int64_t number, od_error *error)
{
    for (size_t i = 0; i < file->count; i++) {
        od_job *job = file->layers[i].job;
        int64_t next = next_run_of(job);
        if (next < number ||
            (next == number && (job->ledger.unfinished || (!job->target->exists && job->ledger.next))))
            return not_at_base(job, number, error);
        if (next == number)
            job->until = number;
        else
            drop_run(job);
    }
    return OGRDELTA_OK;
}

/* Two runs may have the same rows, so the delta that would come next is tried first. */
static od_status identify(delta_file *file, od_error *error)
{
    od_sync *sync = file->sync;
    const od_job *last = file->layers->job; /* whose table is furthest behind */
    od_error scan = {0};
    for (size_t i = 1; i < file->count; i++)
        if (next_run_of(file->layers[i].job) < next_run_of(last))
            last = file->layers[i].job;
    int64_t number = next_run_of(last);
    bool is_behind = number != INT64_MAX;
    OD_TRY(try_run(file, number, error));
    if (file->matches)
        return take_run(file, number, error);
    OD_TRY(try_pending(file, &scan, error));
    if (file->matches && is_behind && sync->makes_run)
        return not_at_base(last, 0, error);
    for (size_t i = 0; file->matches && is_behind && i < file->count; i++)
        file->layers[i].job->inputs[OD_INPUT_PENDING] = NULL; /* an empty delta brings no table forward */
    if (file->matches)
        return OGRDELTA_OK;
    for (number = sync->dataset->lead->store.head.last_run; number > 0; number--) {
        OD_TRY(try_run(file, number, error));
        if (file->matches)
            return take_run(file, number, error);
    }
    return no_match(file, &scan, error);
}

/* A format of one layer may not keep its name, which then matters only if the policy has several. */
static od_status find_layers(delta_file *file, GDALDatasetH dataset, od_error *error)
{
    od_sync *sync = file->sync;
    bool any = false;
    for (od_job *job = sync->jobs; job < sync->jobs + sync->count; job++) {
        OGRLayerH found = sync->count == 1 && GDALDatasetGetLayerCount(dataset) == 1
                              ? GDALDatasetGetLayer(dataset, 0)
                              : GDALDatasetGetLayerByName(dataset, job->request.policy->layer);
        any |= found != NULL;
        if (job->is_left_out)
            continue;
        exported *layer = &file->layers[file->count++];
        *layer = (exported){
            .job = job, .layer = found, .trial = {.request = &job->request, .head = job->plan.head}};
        if (found)
            OD_TRY(read_schema(layer, error));
        OD_TRY(visit_rows(layer, count_row, error));
    }
    if (any)
        return OGRDELTA_OK;
    return od_fail(error, "the delta %s has no layer %s%s", sync->request.delta_file,
                   sync->jobs->request.policy->layer,
                   sync->count > 1 ? ", nor any other of the policy's" : "");
}

od_status od_sync_identify_export(od_sync *sync, od_error *error)
{
    od_status status;
    od_gdal_errors catcher;
    delta_file file = {.sync = sync, .layers = od_arena_alloc(&sync->arena, sync->count, sizeof(exported))};
    const char *name = sync->request.delta_file;
    if (!file.layers)
        return od_no_memory(error);
    od_gdal_errors_begin(&catcher, NULL, name);
    GDALDatasetH dataset = GDALOpenEx(name, GDAL_OF_VECTOR | GDAL_OF_VERBOSE_ERROR, NULL, NULL, NULL);
    status = dataset ? find_layers(&file, dataset, error)
                     : od_fail(error, "cannot open the delta %s: %s", name,
                               od_gdal_errors_reason(&catcher, "no driver reads it"));
    OD_GOTO(od_gdal_errors_end(&catcher, status, error));
    CPLPushErrorHandler(CPLQuietErrorHandler);
    status = identify(&file, error);
    CPLPopErrorHandler();
cleanup:
    if (dataset)
        GDALClose(dataset);
    return status;
}

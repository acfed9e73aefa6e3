/* An exported delta. Its rows only say which delta is meant: what is written comes from the store or the
 * delivery, so that the export's format costs no digit. */
#include <cpl_string.h>
#include <inttypes.h>

#include "apply/job.h"
#include "base/field.h"
#include "base/gdal_errors.h"

typedef struct exported {
    od_job *job;
    GDALDatasetH dataset;
    OGRLayerH layer;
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

static od_status open_file(exported *file, const od_gdal_errors *catcher, od_error *error)
{
    od_job *job = file->job;
    file->dataset =
        GDALOpenEx(job->request.delta_file, GDAL_OF_VECTOR | GDAL_OF_VERBOSE_ERROR, NULL, NULL, NULL);
    if (!file->dataset)
        return od_fail(error, "cannot open the delta %s: %s", job->request.delta_file,
                       od_gdal_errors_reason(catcher, "no driver reads it"));
    file->layer = GDALDatasetGetLayerCount(file->dataset) == 1
                      ? GDALDatasetGetLayer(file->dataset, 0)
                      : GDALDatasetGetLayerByName(file->dataset, job->request.policy->layer);
    if (!file->layer)
        return od_fail(error, "the delta %s has no layer %s", job->request.delta_file,
                       job->request.policy->layer);
    OGRFeatureDefnH definition = OGR_L_GetLayerDefn(file->layer);
    file->field_count = (size_t)OGR_FD_GetFieldCount(definition);
    for (size_t i = 0; i < file->field_count; i++) {
        od_column column = od_column_of_field(OGR_FD_GetFieldDefn(definition, (int)i));
        od_schema_add(&file->schema, &job->arena, &column);
    }
    for (int i = 0; i < OGR_FD_GetGeomFieldCount(definition); i++)
        od_schema_add(&file->schema, &job->arena,
                      &(od_column){.name = OGR_GFld_GetNameRef(OGR_FD_GetGeomFieldDefn(definition, i)),
                                   .is_geometry = true});
    if (*OGR_L_GetFIDColumn(file->layer))
        od_schema_add(&file->schema, &job->arena, &(od_column){.name = OGR_L_GetFIDColumn(file->layer)});
    file->kind = od_schema_find(&file->schema, od_own_columns[OD_OWN_KIND].name, false);
    file->seq = od_schema_find(&file->schema, od_own_columns[OD_OWN_SEQ].name, false);
    return od_arena_check(&job->arena, error);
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

/* After a match, the run is an input of the plan. */
static od_status try_run(exported *file, const od_run *run, od_error *error)
{
    od_job *job = file->job;
    file->matches = false;
    if (memcmp(run->counts, file->counts, sizeof file->counts) != 0 ||
        run->number <= job->plan.head->pruned_run || !job->request.policy->store.keep_features)
        return OGRDELTA_OK;
    OD_TRY(
        od_job_replay(job, OD_INPUT_MISSED, (od_replay){.kind = OD_REPLAY_RUN, .run = run->number}, error));
    OD_TRY(compare(file, job->inputs[OD_INPUT_MISSED], error));
    if (file->matches)
        return od_job_follow(job, OD_INPUT_MISSED, error);
    od_job_drop(job, OD_INPUT_MISSED);
    return OGRDELTA_OK;
}

/* `*scan` gets why the delivery could not be read, which matters only if the file is no run either. */
static od_status try_pending(exported *file, od_error *scan, od_error *error)
{
    od_job *job = file->job;
    scan->status = od_job_scan(job, false, scan);
    if (scan->status == OGRDELTA_CONFLICT || scan->status == OGRDELTA_CANCELLED)
        return od_fail_as(error, scan->status, "%s", scan->message);
    const od_changeset *pending = job->inputs[OD_INPUT_PENDING];
    file->matches = scan->status == OGRDELTA_OK &&
                    memcmp(od_changeset_tally(pending)->counts, file->counts, sizeof file->counts) == 0;
    if (file->matches)
        OD_TRY(compare(file, pending, error));
    if (!file->matches)
        od_job_drop(job, OD_INPUT_PENDING);
    return OGRDELTA_OK;
}

static od_status not_at_base(const od_job *job, const char *what, od_error *error)
{
    const od_ledger *ledger = &job->ledger;
    return od_fail(error,
                   "%s is %s, but %s is not at its base: it %s run %" PRId64
                   ". `ogrdelta apply` without -delta brings "
                   "it up to date",
                   job->request.delta_file, what, job->db->label,
                   !job->target.exists  ? "has no table, and so is at"
                   : ledger->unfinished ? "holds the unfinished"
                                        : "is at",
                   !job->target.exists  ? 0
                   : ledger->unfinished ? ledger->unfinished_run
                                        : ledger->run);
}

static od_status no_match(const od_job *job, const od_error *scan, od_error *error)
{
    if (scan->status != OGRDELTA_OK)
        return od_fail_as(error, scan->status,
                          "%s is not the whole of a run, and there is no pending delta to compare: %s",
                          job->request.delta_file, scan->message);
    return od_fail(
        error,
        "the rows of %s are not the whole of a run or of the pending delta%s. Export it again without a "
        "filter, or run `ogrdelta apply` without -delta",
        job->request.delta_file,
        job->request.policy->store.keep_features
            ? ""
            : "; under store.keep: hashes only the pending one can be checked");
}

/* Two runs may have the same rows, so the delta that would come next is tried first. */
static od_status identify(exported *file, bool *applied, od_error *error)
{
    od_job *job = file->job;
    const od_run *runs = job->ledger.runs;
    size_t count = job->ledger.run_count, next = job->target.exists ? job->ledger.next : 0;
    od_error scan = {0};
    if (next < count)
        OD_TRY(try_run(file, &runs[next], error));
    if (next < count && file->matches) {
        job->until = runs[next].number;
        return job->ledger.unfinished || job->ledger.next != next
                   ? not_at_base(job, od_arena_printf(&job->arena, "run %" PRId64, job->until), error)
                   : OGRDELTA_OK;
    }
    OD_TRY(try_pending(file, &scan, error));
    if (file->matches && next < count && od_job_has_changes(job))
        return not_at_base(job, "the pending delta", error);
    *applied = file->matches && next < count;
    for (size_t i = count; !file->matches && i-- > 0;) {
        OD_TRY(try_run(file, &runs[i], error));
        if (file->matches && i >= next)
            return not_at_base(job, od_arena_printf(&job->arena, "run %" PRId64, runs[i].number), error);
        *applied = file->matches;
    }
    return file->matches ? OGRDELTA_OK : no_match(job, &scan, error);
}

od_status od_job_identify_export(od_job *job, bool *applied, od_error *error)
{
    od_status status;
    od_gdal_errors catcher;
    exported file = {.job = job, .trial = {.request = &job->request, .head = job->plan.head}};
    od_gdal_errors_begin(&catcher, NULL, job->request.delta_file);
    status = open_file(&file, &catcher, error);
    if (status == OGRDELTA_OK)
        status = visit_rows(&file, count_row, error);
    OD_GOTO(od_gdal_errors_end(&catcher, status, error));
    CPLPushErrorHandler(CPLQuietErrorHandler);
    status = identify(&file, applied, error);
    CPLPopErrorHandler();
cleanup:
    if (file.dataset)
        GDALClose(file.dataset);
    return status;
}

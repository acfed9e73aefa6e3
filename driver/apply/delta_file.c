/* An exported delta. Its rows only say which delta is meant: what is written comes from the store or the
 * delivery, so that the export's format costs no digit. */
#include <cpl_string.h>
#include <inttypes.h>

#include "apply/job.h"
#include "base/field.h"
#include "base/gdal_errors.h"
#include "base/number.h"

typedef struct exported {
    od_job *job;
    GDALDatasetH dataset;
    OGRLayerH layer;
    od_schema schema; /* its fields, then its geometries, then its FID if that has a name */
    size_t field_count;
    int kind, seq;
    int64_t counts[OGRDELTA_UNCHANGED];

    /* While it is compared with a delta. */
    od_job trial;
    od_hasher hasher;
    od_binding binding;
    int *places; /* for each column of the trial's schema, the file's */
    od_value *row;
    bool matches;
} exported;

static od_status open_file(exported *file, const od_gdal_errors *catcher, od_error *error)
{
    od_job *job = file->job;
    file->dataset = GDALOpenEx(job->delta_file, GDAL_OF_VECTOR | GDAL_OF_VERBOSE_ERROR, NULL, NULL, NULL);
    if (!file->dataset)
        return od_fail(error, "cannot open the delta %s: %s", job->delta_file,
                       od_gdal_errors_reason(catcher, "no driver reads it"));
    file->layer = GDALDatasetGetLayerCount(file->dataset) == 1
                      ? GDALDatasetGetLayer(file->dataset, 0)
                      : GDALDatasetGetLayerByName(file->dataset, job->policy->layer);
    if (!file->layer)
        return od_fail(error, "the delta %s has no layer %s", job->delta_file, job->policy->layer);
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
    return od_fail(error, "%s is not an exported delta: the delta_kind of a row is %s", file->job->delta_file,
                   od_value_show(name).text);
}

typedef od_status row_visitor(exported *file, od_kind kind, const od_value *values, od_error *error);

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
            OD_GOTO(visit(file, kind, values, error));
        OGR_F_Destroy(feature);
    }
cleanup:
    if (feature)
        OGR_F_Destroy(feature);
    od_arena_free(&arena);
    return status;
}

static od_status count_row(exported *file, od_kind kind, const od_value *values, od_error *error)
{
    (void)values;
    return od_job_pulse(file->job, (size_t)++file->counts[kind], 0, error);
}

static bool row_is_same(exported *file, od_wish *wish, od_kind kind, od_status *status, od_error *error)
{
    od_job *trial = &file->trial;
    const od_feed *feed = &trial->agenda.feeds[OD_FEED_BEHIND];
    bool same = !wish->settled && od_ref_kind(feed->table->refs[(uint32_t)wish->order]) == kind;
    wish->settled = true;
    if (same && wish->put)
        *status = od_compare_row(trial, &file->hasher, &file->binding, wish, file->row, &same, error);
    return same;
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

static od_status match_row(exported *file, od_kind kind, const od_value *values, od_error *error)
{
    od_agenda *agenda = &file->trial.agenda;
    od_status status = OGRDELTA_OK;
    od_error unreadable;
    od_value seq = *od_cell_at(values, file->seq);
    if (seq.tag == OD_TEXT)
        od_number_parse(values[file->seq].bytes, &seq);
    uint32_t number = seq.tag == OD_INTEGER ? (uint32_t)seq.integer : 0;
    od_arena_reset(&file->trial.arena);
    for (size_t i = 0; i < file->trial.schema->count; i++) {
        file->row[i] = *od_cell_at(values, file->places[i]);
        if (file->trial.schema->columns[i].is_geometry && file->row[i].tag == OD_TEXT)
            OD_TRY(parse_wkt(&file->trial.arena, &file->row[i], error));
    }
    file->matches = file->matches && !od_hasher_key(&file->hasher, &file->binding, file->row, &unreadable);
    if (!file->matches)
        return OGRDELTA_OK;
    od_key_hash key = od_key_hash_of(agenda->head, od_buffer_span(&file->hasher.key));
    od_wish *wish = od_agenda_seek(agenda, key, number);
    file->matches = od_agenda_is(agenda, wish, key, number) && row_is_same(file, wish, kind, &status, error);
    return status;
}

/* The file's column for one of the delta's. A Shapefile keeps ten letters of a name, and a CSV file may
 * hold a geometry as plain text. */
static int find_column(const exported *file, const od_schema *schema, const od_column *column)
{
    char cut[11];
    int place = od_schema_partner(&file->schema, schema, column);
    CPLStrlcpy(cut, column->name, sizeof cut);
    return place >= 0 ? place
                      : od_schema_find(&file->schema, column->is_geometry ? column->name : cut, false);
}

/* Sets `matches`. The counts of each kind are known to agree. */
static od_status compare(exported *file, ogrdelta_delta *delta, od_error *error)
{
    od_status status;
    od_job *trial = &file->trial;
    od_arena *arena = &file->job->arena;
    *trial = (od_job){.agenda = {.head = file->job->agenda.head}};
    od_job_follow(trial, delta);
    file->places = od_arena_alloc(arena, trial->schema->count + 1, sizeof *file->places);
    file->row = od_arena_alloc(arena, trial->schema->count + 1, sizeof *file->row);
    OD_GOTO(od_binding_make(trial->definition, trial->schema, arena, &file->binding, error));
    for (size_t i = 0; i < trial->schema->count; i++)
        file->places[i] = find_column(file, trial->schema, &trial->schema->columns[i]);
    OD_GOTO(od_hasher_init(&file->hasher, trial->definition, trial->agenda.head->secret, error));
    OD_GOTO(od_agenda_feed(&trial->agenda, OD_FEED_BEHIND, delta, NULL, error));
    OD_GOTO(od_agenda_take(&trial->agenda, OD_FEED_BEHIND, error));
    OD_GOTO(od_agenda_settle(&trial->agenda, error));
    file->matches = true;
    status = visit_rows(file, match_row, error);
cleanup:
    od_hasher_free(&file->hasher);
    od_agenda_free(&trial->agenda);
    od_arena_free(&trial->arena);
    return status;
}

/* After a match, the run is the agenda's feed. */
static od_status try_run(exported *file, const od_known_run *run, od_error *error)
{
    od_job *job = file->job;
    file->matches = false;
    if (memcmp(run->counts, file->counts, sizeof run->counts) != 0 ||
        run->number <= job->audit->head.pruned_run || !job->policy->store.keep_features)
        return OGRDELTA_OK;
    OD_TRY(od_job_replay(job, OD_FEED_BEHIND, "RUN", run->number, error));
    OD_TRY(compare(file, job->agenda.feeds[OD_FEED_BEHIND].delta, error));
    if (file->matches)
        od_job_follow(job, job->agenda.feeds[OD_FEED_BEHIND].delta);
    else
        od_agenda_free(&job->agenda);
    return OGRDELTA_OK;
}

/* `*scan` gets why the delivery could not be read, which matters only if the file is no run either. */
static od_status try_pending(exported *file, od_error *scan, od_error *error)
{
    od_job *job = file->job;
    scan->status = od_job_scan(job, NULL, scan);
    if (scan->status == OGRDELTA_CONFLICT || scan->status == OGRDELTA_CANCELLED)
        return od_fail_as(error, scan->status, "%s", scan->message);
    file->matches = scan->status == OGRDELTA_OK;
    for (od_kind kind = 0; file->matches && kind < OGRDELTA_UNCHANGED; kind++)
        file->matches = ogrdelta_count(job->pending, kind) == file->counts[kind];
    if (file->matches)
        OD_TRY(compare(file, job->pending, error));
    if (!file->matches) {
        ogrdelta_close(job->pending);
        job->shown = job->pending = NULL;
    }
    return OGRDELTA_OK;
}

static od_status not_at_base(const od_job *job, const char *what, od_error *error)
{
    const od_standing *standing = &job->standing;
    return od_fail(error,
                   "%s is %s, but %s is not at its base: it %s run %" PRId64
                   ". `ogrdelta apply` without -delta brings "
                   "it up to date",
                   job->delta_file, what, job->target->label,
                   !job->target->exists ? "has no table, and so is at"
                   : standing->strays   ? "holds the unfinished"
                                        : "is at",
                   !job->target->exists ? 0
                   : standing->strays   ? standing->stray_run
                                        : standing->run);
}

static od_status no_match(const od_job *job, const od_error *scan, od_error *error)
{
    if (scan->status != OGRDELTA_OK)
        return od_fail_as(error, scan->status,
                          "%s is not the whole of a run, and there is no pending delta to compare: %s",
                          job->delta_file, scan->message);
    return od_fail(
        error,
        "the rows of %s are not the whole of a run or of the pending delta%s. Export it again without a "
        "filter, or run `ogrdelta apply` without -delta",
        job->delta_file,
        job->policy->store.keep_features ? ""
                                         : "; under store.keep: hashes only the pending one can be checked");
}

/* Two runs may have the same rows, so the delta that would come next is tried first. */
static od_status identify(exported *file, bool *applied, od_error *error)
{
    od_job *job = file->job;
    const od_known_run *runs = OD_ITEMS(&job->runs, od_known_run);
    size_t count = OD_ITEM_COUNT(&job->runs, od_known_run), next = 0;
    int64_t at = job->target->exists ? job->standing.run : 0;
    od_error scan = {0};
    while (next < count && runs[next].number <= at)
        next++;
    if (next < count)
        OD_TRY(try_run(file, &runs[next], error));
    if (next < count && file->matches) {
        job->until = runs[next].number;
        return job->standing.strays || job->standing.run != at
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

od_status od_delta_file_identify(od_job *job, bool *applied, od_error *error)
{
    od_status status;
    od_gdal_errors catcher;
    exported file = {.job = job};
    od_gdal_errors_begin(&catcher, NULL, job->delta_file);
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

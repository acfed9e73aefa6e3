/* Writes deliveries with GDAL and reads them back through a source. */
#ifndef OD_READING_H
#define OD_READING_H

#include <cpl_string.h>
#include <gdal.h>
#include <gdal_utils.h>
#include <pthread.h>

#include "base/record.h"
#include "source/source.h"

#include "scene.h"

enum { MAX_THREADS = 8, MAX_COLUMNS = 256 };

typedef struct read_row {
    uint64_t order;
    uint32_t part;
    int64_t number;
    od_span record;
} read_row;

/* One source and the outcome of its last pass. */
typedef struct reading {
    scene *scene;
    od_policy *policy;
    od_source_request request;
    od_operations operations;
    od_strings warnings;
    od_source *source;

    bool eager[MAX_COLUMNS];
    od_type types[MAX_COLUMNS];
    od_pass pass;
    read_row *rows; /* by order */
    size_t count;
} reading;

static inline void assert_ok(scene *s, od_status status)
{
    if (status != OGRDELTA_OK)
        fail_msg("%s", s->error.message);
}

/* Makes `name` from the dataset `from`, as ogr2ogr would with those options. */
static inline void translate(scene *s, const char *name, GDALDatasetH from, const char *options)
{
    char **words = CSLTokenizeString(options);
    GDALVectorTranslateOptions *parsed = GDALVectorTranslateOptionsNew(words, NULL);
    CPLPushErrorHandler(CPLQuietErrorHandler);
    GDALDatasetH made = GDALVectorTranslate(at(s, name), NULL, 1, &from, parsed, NULL);
    if (!made)
        fail_msg("%s: %s", name, CPLGetLastErrorMsg());
    GDALClose(made);
    CPLPopErrorHandler();
    GDALVectorTranslateOptionsFree(parsed);
    CSLDestroy(words);
}

/* As translate, from CSV text whose column WKT, if any, is the geometry. The layer is "parcels". */
static inline void deliver(scene *s, const char *name, const char *csv, const char *options)
{
    write_bytes("/vsimem/parcels.csv", od_span_of(csv));
    const char *const open_options[] = {"AUTODETECT_TYPE=YES", "KEEP_GEOM_COLUMNS=NO",
                                        "EMPTY_STRING_AS_NULL=YES", NULL};
    GDALDatasetH from = GDALOpenEx("/vsimem/parcels.csv", GDAL_OF_VECTOR, NULL, open_options, NULL);
    assert_non_null(from);
    translate(s, name, from, options);
    GDALClose(from);
    VSIUnlink("/vsimem/parcels.csv");
}

/* Rows with id 1 to `count`, a text and a line. */
static inline void deliver_many(scene *s, const char *name, int count, const char *options)
{
    od_buffer csv = {0};
    od_put_text(&csv, "id,v,WKT\n");
    for (int i = 1; i <= count; i++)
        od_buffer_printf(&csv, "%d,v%d,\"LINESTRING(%d 5,7 8)\"\n", i, i, 1 + i % 80);
    deliver(s, name, od_buffer_text(&csv), options);
    od_buffer_free(&csv);
}

static inline void execute(scene *s, const char *name, const char *sql)
{
    GDALDatasetH dataset = GDALOpenEx(at(s, name), GDAL_OF_VECTOR | GDAL_OF_UPDATE, NULL, NULL, NULL);
    assert_non_null(dataset);
    CPLErrorReset();
    OGRLayerH result = GDALDatasetExecuteSQL(dataset, sql, NULL, NULL);
    assert_int_equal(CPLGetLastErrorType(), CE_None);
    if (result)
        GDALDatasetReleaseResultSet(dataset, result);
    GDALClose(dataset);
}

/* `names` are blank-separated files of the scene, or a connection. `keys` are lines of the policy; the key is
 * `id` unless they name one. The request may be changed before reading_start. */
static inline void reading_prepare(reading *r, scene *s, const char *names, const char *keys)
{
    *r = (reading){.scene = s, .pass = {.eager = r->eager, .types = r->types}};
    memset(r->eager, true, sizeof r->eager);
    const char *yaml =
        od_arena_printf(&s->arena,
                        "policy_version: '1'\nlayer: parcels\n%s\n"
                        "hash: {geometry: {method: none}, attributes: [], null_token: x}\n%s\n",
                        strstr(keys, "identity_column") ? "" : "identity_column: id", keys);
    assert_ok(s, od_policy_parse(at(s, "policy.yaml"), od_span_of(yaml), &r->policy, &s->error));
    od_part *parts = od_arena_alloc(&s->arena, strlen(names), sizeof *parts);
    size_t count = 0;
    if (STARTS_WITH(names, "PG:"))
        parts[count++] = (od_part){.name = names, .label = names, .base = names};
    else
        for (const char *name; (name = next_word(s, &names)) != NULL;)
            parts[count++] = (od_part){.name = at(s, name), .label = name, .base = name};
    r->request = (od_source_request){.policy = r->policy,
                                     .parts = parts,
                                     .part_count = count,
                                     .operations = &r->operations,
                                     .warnings = &r->warnings,
                                     .arena = &s->arena};
}

static inline od_status reading_start(reading *r)
{
    return od_source_open(&r->request, &r->source, &r->scene->error);
}

static inline void reading_open(reading *r, scene *s, const char *names, const char *keys)
{
    reading_prepare(r, s, names, keys);
    assert_ok(s, reading_start(r));
}

static inline void reading_close(reading *r)
{
    od_source_close(r->source);
    od_policy_free(r->policy);
}

static inline size_t column_of(const reading *r, const char *name)
{
    int column = od_schema_find(od_source_schema(r->source), name, false);
    assert_true(column >= 0);
    return (size_t)column;
}

typedef struct worker {
    reading *reading;
    bool alone;
    od_arena arena;
    od_buffer rows, record;
    od_status status;
    od_error error;
} worker;

static inline od_status take_row(worker *w, od_cursor *cursor, const od_row *row)
{
    const reading *r = w->reading;
    size_t taken = OD_ITEM_COUNT(&w->rows, read_row);
    const read_row *last = taken ? &OD_ITEMS(&w->rows, read_row)[taken - 1] : NULL;
    if (last && (w->alone || last->part == row->part) && last->order >= row->order)
        return od_fail(&w->error, "a cursor's rows do not rise");
    if (!r->pass.eager_only)
        OD_TRY(od_cursor_fill(cursor, row, &w->error));
    w->record.size = 0;
    for (size_t i = 0; i < od_source_schema(r->source)->count; i++)
        od_record_put(&w->record, r->eager[i] || !r->pass.eager_only ? &row->values[i] : &(od_value){0});
    read_row kept = {row->order, row->part, row->number,
                     od_arena_span(&w->arena, od_buffer_span(&w->record))};
    od_put(&w->rows, &kept, sizeof kept);
    return OGRDELTA_OK;
}

static inline od_status take_rows(worker *w, od_cursor *cursor)
{
    od_batch batch;
    do {
        OD_TRY(od_cursor_next(cursor, &batch, &w->error));
        for (size_t i = 0; i < batch.count; i++)
            OD_TRY(take_row(w, cursor, &batch.rows[i]));
    } while (batch.count);
    return OGRDELTA_OK;
}

static inline void *work(void *context)
{
    worker *w = context;
    od_cursor *cursor = NULL;
    w->status = od_cursor_open(w->reading->source, &cursor, &w->error);
    if (w->status == OGRDELTA_OK)
        w->status = take_rows(w, cursor);
    od_cursor_close(cursor);
    return NULL;
}

static inline int by_order(const void *a, const void *b)
{
    uint64_t left = ((const read_row *)a)->order, right = ((const read_row *)b)->order;
    return (left > right) - (left < right);
}

/* One whole pass. A failure is in the scene. */
static inline od_status reading_pass(reading *r, int threads)
{
    scene *s = r->scene;
    OD_TRY(od_source_begin(r->source, &r->pass, &s->error));
    worker workers[MAX_THREADS];
    pthread_t ids[MAX_THREADS];
    size_t total = 0;
    for (int i = 0; i < threads; i++) {
        workers[i] = (worker){.reading = r, .alone = threads == 1};
        assert_int_equal(pthread_create(&ids[i], NULL, work, &workers[i]), 0);
    }
    for (int i = 0; i < threads; i++) {
        pthread_join(ids[i], NULL);
        total += OD_ITEM_COUNT(&workers[i].rows, read_row);
    }
    od_status status = OGRDELTA_OK;
    r->rows = od_arena_alloc(&s->arena, total + 1, sizeof *r->rows);
    r->count = 0;
    for (worker *w = workers; w < workers + threads; w++) {
        for (size_t i = 0; i < OD_ITEM_COUNT(&w->rows, read_row); i++, r->count++) {
            r->rows[r->count] = OD_ITEMS(&w->rows, read_row)[i];
            r->rows[r->count].record = od_arena_span(&s->arena, r->rows[r->count].record);
        }
        if (w->status != OGRDELTA_OK) {
            status = w->status;
            s->error = w->error;
        }
        od_arena_free(&w->arena);
        od_buffer_free(&w->rows);
        od_buffer_free(&w->record);
    }
    qsort(r->rows, r->count, sizeof *r->rows, by_order);
    return status == OGRDELTA_OK ? od_source_end(r->source, &s->error) : status;
}

static inline void print_value(const od_value *value, od_buffer *out)
{
    OGRGeometryH geometry = NULL;
    char *wkt = NULL;
    if (value->tag == OD_GEOMETRY &&
        !OGR_G_CreateFromWkbEx(value->bytes.data, NULL, &geometry, value->bytes.size))
        OGR_G_ExportToIsoWkt(geometry, &wkt);
    od_put_text(out, wkt ? wkt : value->tag == OD_NULL ? "null" : "");
    od_value_print(value, out);
    CPLFree(wkt);
    OGR_G_DestroyGeometry(geometry);
}

/* Rows from `first` on, with | between values and ; between rows. */
static inline const char *rows_text(const reading *r, size_t first, size_t count)
{
    od_buffer text = {0};
    od_value values[MAX_COLUMNS];
    size_t columns = od_source_schema(r->source)->count;
    for (size_t row = first; row < first + count; row++) {
        assert_true(od_record_read(r->rows[row].record, &r->scene->arena, values, columns));
        for (size_t i = 0; i < columns; i++) {
            od_put_text(&text, i ? "|" : row > first ? ";" : "");
            print_value(&values[i], &text);
        }
    }
    const char *copy = od_arena_text(&r->scene->arena, od_buffer_text(&text));
    od_buffer_free(&text);
    return copy;
}

static inline void assert_pass(reading *r, const char *expected)
{
    assert_ok(r->scene, reading_pass(r, 2));
    assert_string_equal(rows_text(r, 0, r->count), expected);
}

static inline void assert_rows(scene *s, const char *names, const char *keys, const char *expected)
{
    reading r;
    reading_open(&r, s, names, keys);
    assert_pass(&r, expected);
    reading_close(&r);
}

static inline void assert_count(scene *s, const char *names, const char *keys, size_t expected)
{
    reading r;
    reading_open(&r, s, names, keys);
    assert_ok(s, reading_pass(&r, 2));
    assert_int_equal(r.count, expected);
    reading_close(&r);
}

static inline void assert_same_rows(const reading *fast, const reading *slow)
{
    for (size_t i = 0; i < slow->count && i < fast->count; i++)
        if (!od_span_equal(fast->rows[i].record, slow->rows[i].record) ||
            fast->rows[i].number != slow->rows[i].number ||
            (i && fast->rows[i].order == fast->rows[i - 1].order))
            fail_msg("row %zu is\n%s\nand not\n%s", i, rows_text(fast, i, 1), rows_text(slow, i, 1));
    assert_int_equal(fast->count, slow->count);
}

/* Without the fast paths; and with `as_gdal`, with nothing but GDAL's features. */
static inline void open_slow(reading *slow, scene *s, const char *name, const char *keys, bool as_gdal)
{
    CPLSetConfigOption("OGRDELTA_FAST_READ", "NO");
    reading_prepare(slow, s, name, keys);
    slow->request.as_gdal = as_gdal;
    assert_ok(s, reading_start(slow));
    CPLSetConfigOption("OGRDELTA_FAST_READ", NULL);
}

/* Opening or reading must fail with those words, with the fast paths and without. */
static inline od_status assert_refused(scene *s, const char *names, const char *keys, const char *words)
{
    od_status status = OGRDELTA_OK;
    for (int fast = 0; fast < 2; fast++) {
        reading r;
        CPLSetConfigOption("OGRDELTA_FAST_READ", fast ? NULL : "NO");
        reading_prepare(&r, s, names, keys);
        status = reading_start(&r);
        if (status == OGRDELTA_OK)
            status = reading_pass(&r, 2);
        reading_close(&r);
        if (status == OGRDELTA_OK)
            fail_msg("%s is read without complaint (%s)", names, keys);
        assert_holds(s->error.message, words);
    }
    return status;
}

static inline int with_gdal(void **state)
{
    (void)state;
    GDALAllRegister();
    return 0;
}

#endif

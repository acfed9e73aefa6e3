/* Threads take pieces of the file and parse them. They then take turns, in the file's order, to choose
 * features. */
#include "source/read/geojson_sample.h"

#include <cpl_conv.h>
#include <cpl_string.h>

#include "base/wkb.h"
#include "source/locate/dataset_name.h"
#include "source/locate/file_bytes.h"
#include "source/read/geojson.h"
#include "source/read/geojson_traits.h"
#include "source/read/json_cutter.h"
#include "tabular/header.h"

/* GDAL tells the formats apart by how a file starts, so a sample starts as its file does. */
enum { SMALLEST_FILE = 1 << 18, SAME_START = 1 << 14, SIDES = 4 };

/* The geometry that reaches furthest to one side. */
typedef struct outermost {
    double reach;
    od_buffer json;
} outermost;

typedef struct sampler {
    bool needs_extent;

    od_mutex read_lock;
    od_json_cutter cutter;
    bool stopped;

    od_mutex lock; /* for all that follows */
    od_condition next_turn;
    uint64_t judged, chosen; /* features */
    od_traits traits;
    outermost sides[SIDES];
    od_buffer text;
    bool gave_up;
} sampler;

typedef struct worker {
    sampler *sampler;
    od_json_items *parser;
    od_json_piece piece;
    od_buffer items, tidied, boxes; /* for each feature: its tree, a byte, and perhaps an od_box */
    od_arena scratch;
} worker;

static bool take_piece(worker *w)
{
    sampler *s = w->sampler;
    od_lock(&s->read_lock);
    s->stopped = s->stopped || !od_json_cutter_next(&s->cutter, &w->piece);
    bool taken = !s->stopped && w->piece.features.size;
    od_unlock(&s->read_lock);
    return taken;
}

static od_box box_of(const od_item *feature, od_arena *scratch)
{
    od_value value;
    od_arena_reset(scratch);
    bool sound = od_geojson_geometry(feature, false, scratch, &value, NULL) == OGRDELTA_OK;
    return sound && value.tag == OD_GEOMETRY ? od_wkb_box(value.bytes) : OD_NO_BOX;
}

static bool parse_piece(worker *w)
{
    w->items.size = w->tidied.size = w->boxes.size = 0;
    for (size_t i = 0; i < OD_ITEM_COUNT(&w->piece.features, od_span); i++) {
        bool tidied;
        const size_t at = w->items.size;
        if (!od_json_items_parse(&w->parser, OD_ITEMS(&w->piece.features, od_span)[i], &w->items, &tidied))
            return false;
        od_put_byte(&w->tidied, tidied);
        if (w->sampler->needs_extent) {
            od_box box = box_of((const void *)(w->items.data + at), &w->scratch);
            od_put(&w->boxes, &box, sizeof box);
        }
    }
    return !w->tidied.failed && !w->boxes.failed && !w->scratch.failed;
}

static void note_reach(sampler *s, const od_item *feature, const od_box *box)
{
    const double reaches[SIDES] = {-box->min_x, -box->min_y, box->max_x, box->max_y};
    for (size_t i = 0; i < SIDES && box->min_x <= box->max_x; i++) {
        outermost *side = &s->sides[i];
        if (side->json.size && reaches[i] <= side->reach)
            continue;
        side->reach = reaches[i];
        side->json.size = 0;
        od_item_print(od_item_member(feature, "geometry"), &side->json);
    }
}

static void begin_feature(sampler *s)
{
    od_put_text(&s->text, s->chosen++ ? s->cutter.separator : "");
}

static bool choose_features(worker *w)
{
    sampler *s = w->sampler;
    size_t i = 0;
    OD_EACH_ITEM (feature, &w->items) {
        od_novelty novelty = od_traits_add(&s->traits, feature, w->tidied.data[i]);
        if (novelty == OD_FEATURE_UNUSUAL || s->text.size > OD_LARGEST_CUT)
            return false;
        if (novelty == OD_FEATURE_NEW || s->text.size < SAME_START) {
            od_span text = OD_ITEMS(&w->piece.features, od_span)[i];
            begin_feature(s);
            od_put(&s->text, text.data, text.size);
        }
        if (s->needs_extent)
            note_reach(s, feature, &OD_ITEMS(&w->boxes, od_box)[i]);
        i++;
    }
    s->judged += i;
    return true;
}

static void *work(void *context)
{
    sampler *s = context;
    worker *w = &(worker){.sampler = s};
    CPLPushErrorHandler(CPLQuietErrorHandler);
    for (bool going = true; going && take_piece(w);) {
        going = parse_piece(w);
        od_lock(&s->lock);
        while (going && !s->gave_up && s->judged != w->piece.first)
            od_wait(&s->next_turn, &s->lock);
        going = going && !s->gave_up && choose_features(w);
        s->gave_up |= !going;
        od_wake_all(&s->next_turn);
        od_unlock(&s->lock);
    }
    CPLPopErrorHandler();
    od_json_items_close(w->parser);
    od_json_piece_free(&w->piece);
    od_buffer_free(&w->items);
    od_buffer_free(&w->tidied);
    od_buffer_free(&w->boxes);
    od_arena_free(&w->scratch);
    return NULL;
}

static bool make_text(sampler *s, const char *path, int threads)
{
    if (!od_json_cutter_open(&s->cutter, path))
        return false;
    od_put(&s->text, s->cutter.head.data, s->cutter.head.size);
    od_run_on_threads(threads, work, s);
    for (outermost *side = s->sides; side < s->sides + SIDES && side->json.size; side++) {
        begin_feature(s);
        od_buffer_printf(&s->text, "{\"type\":\"Feature\",\"properties\":{},\"geometry\":%s}",
                         od_buffer_text(&side->json));
    }
    od_put(&s->text, s->cutter.rest.data, s->cutter.rest.size);
    return !s->stopped && !s->gave_up && !s->text.failed;
}

/* Whether the head and the tail are sound, and hold no features of their own. */
static bool reads_back(const char *path, uint64_t chosen)
{
    od_json_items *items = NULL;
    od_buffer taken = {0};
    od_status status = od_json_items_open(path, path, od_path_to_features, &items, NULL);
    while (items && (status = od_json_items_read(items, &taken, NULL)) == OGRDELTA_OK && taken.size)
        OD_EACH_ITEM (feature, &taken)
            chosen--;
    od_json_items_close(items);
    od_buffer_free(&taken);
    return status == OGRDELTA_OK && !chosen;
}

static bool save(const char *path, const od_buffer *text)
{
    VSILFILE *file = VSIFOpenL(path, "wb");
    bool written = file && VSIFWriteL(text->data, 1, text->size, file) == text->size;
    return file && VSIFCloseL(file) == 0 && written;
}

static bool needs_extent(const od_policy *policy)
{
    return policy->crs || policy->source.fallback_crs;
}

/* Under these GDAL looks at other things than traits, or stops early. Its extent is of the rows that pass. */
static bool has_other_rules(const od_policy *policy)
{
    return policy->source.sql || (policy->source.where && needs_extent(policy)) ||
           od_open_option(policy, "FLATTEN_NESTED_ATTRIBUTES") ||
           CPLGetConfigOption("OGR_GEOJSON_MAX_BYTES_FIRST_PASS", NULL) ||
           CPLGetConfigOption("OGR_GEOJSON_MAX_FEATURES_FIRST_PASS", NULL);
}

static bool is_large_json(const char *path)
{
    char first;
    return path && !od_path_is_remote(path) && !strstr(path, "/vsistdin") &&
           od_file_read(path, 0, &first, 1) && first && strchr("{\x1E\xEF \t\r\n", first) &&
           od_file_read(path, SMALLEST_FILE, &first, 1);
}

void od_geojson_sample_open(od_opener *opener, const od_part *part, int threads, od_arena *arena,
                            od_geojson_sample *sample, od_handle *handle)
{
    const od_policy *policy = &opener->policy;
    od_dataset_name name = od_dataset_name_split(part->name, arena);
    od_gdal_errors catcher;
    od_gdal_errors_begin(&catcher, NULL, part->label);
    if (!has_other_rules(policy) && is_large_json(name.path)) {
        sampler s = {.needs_extent = needs_extent(policy),
                     .read_lock = OD_MUTEX_INIT,
                     .lock = OD_MUTEX_INIT,
                     .next_turn = OD_CONDITION_INIT};
        od_error unused;
        /* A layer may be named after its file. */
        sample->path =
            od_arena_printf(arena, "/vsimem/ogrdelta-%p/%s", (void *)sample, od_path_leaf(name.path));
        sample->part = *part;
        sample->part.name = od_arena_printf(arena, "%s%s", name.prefix, sample->path);
        bool usable = !arena->failed && make_text(&s, name.path, threads) && !catcher.failed &&
                      save(sample->path, &s.text) && reads_back(sample->path, s.chosen) &&
                      od_handle_open(opener, &sample->part, handle, &unused) == OGRDELTA_OK &&
                      od_handle_is(handle, s.cutter.is_collection ? "GeoJSON" : "GeoJSONSeq") &&
                      od_geojson_is_plain(policy, handle);
        sample->features = (int64_t)s.cutter.count;
        if (!usable) {
            od_handle_close(handle);
            od_geojson_sample_free(sample);
        }
        od_json_cutter_close(&s.cutter);
        od_traits_free(&s.traits);
        od_buffer_free(&s.text);
        for (size_t i = 0; i < SIDES; i++)
            od_buffer_free(&s.sides[i].json);
    }
    od_gdal_errors_end(&catcher, OGRDELTA_OK, NULL);
}

void od_geojson_sample_free(od_geojson_sample *sample)
{
    if (sample->path && *sample->path)
        (void)VSIRmdirRecursive(CPLGetPath(sample->path));
    *sample = (od_geojson_sample){0};
}

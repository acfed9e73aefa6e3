/* What the files of source/ share. source.c opens the parts of a delivery, and columns.c links their columns
 * to the schema. In a pass, pass.c chooses a reader for each part and hands the parts to cursors. The reader
 * (one of read/) gets raw values out of the file, and cursor.c finishes them and gathers the rows in batches.
 */
#ifndef OD_SOURCE_INTERNAL_H
#define OD_SOURCE_INTERNAL_H

#include <stdatomic.h>

#include "os/thread.h"
#include "source/cache.h"
#include "source/check/shapefile.h"
#include "source/handle.h"
#include "source/read/geojson_sample.h"
#include "source/source.h"
#include "tabular/conventions.h"
#include "tabular/spelling.h"

enum { OD_ORDER_BITS = 44, OD_MAX_PARTS = 1 << 20, OD_MAX_ROW_BYTES = 1 << 30, OD_BATCH_BYTES = 24 << 10 };

typedef enum od_link_kind { OD_LINK_FIELD, OD_LINK_GEOMETRY, OD_LINK_FID } od_link_kind;

/* Where a column of the schema comes from in one part. */
typedef struct od_link {
    od_link_kind kind;
    int index;            /* among the layer's fields, or among its geometry fields */
    size_t column;        /* in the schema */
    od_column own;        /* as the part has it, under its own name, without a CRS */
    const char *pipeline; /* moves a geometry to the policy's CRS, or NULL */
    bool spelt;           /* in a pass: it is text, which the pass reads as another type */
    bool declared;        /* in a pass: the policy names its type */
    bool is_dictionary;   /* of Parquet or Arrow. `own` is text, but GDAL's field holds the indexes */
    bool is_key;          /* a FID that identity_column names */
} od_link;

typedef struct od_links {
    od_link *items;
    size_t count;
} od_links;

/* What is known of a part from opening it. */
typedef struct od_input {
    const od_part *part;      /* under the name of its copy, if it has one */
    od_handle handle;         /* open between passes only for the first few parts */
    od_geojson_sample sample; /* if there is one, `handle` is on that, and lacks most rows */
    od_links links;
    uint64_t stamp;
    bool unfiltered;  /* every row that it has is to arrive */
    int64_t declared; /* how many rows the file says that it has, or -1 */
    int64_t expected; /* for progress, or -1 */
    bool empty_is_null, has_rows, is_geopackage;
    int64_t row_offset;
    od_shapefile shapefile;
    bool hides_bad_text; /* a null geometry may be text that GDAL could not parse */
    bool knows_unparsed; /* under the source's lock */
    od_buffer unparsed;  /* those rows: see csv_geometry.c */

    /* Of the current pass. */
    struct od_feed *feed;
    atomic_int_least64_t rows;
    bool filtered, exhausted;
} od_input;

/* Feeds the rows of one part to the cursors of a pass. It lasts as long as cursors are on that part. */
typedef struct od_feed {
    od_source *source;
    od_input *input;
    od_mutex lock;  /* guards starting, and then whatever the reader wants it to */
    unsigned users; /* under the source's lock */
    bool started;
    od_error failure; /* of starting */

    od_arena arena;
    od_links eager, lazy;
    od_links eager_fixes, lazy_fixes; /* those whose raw values may need more work */
    od_speller *speller;

    const struct od_row_reader *reader;
    void *shared;       /* the reader's */
    bool ask_in_order;  /* GDAL has no quick way to a FID, and a row's `order` counts features */
    bool gdal_is_exact; /* a reader found no column whose values GDAL's features could lose */
    bool selects;       /* od_cursor_add leaves out the rows whose FIDs are not in `selected` */
    od_buffer selected;
} od_feed;

struct od_source {
    od_source_request request;
    od_opener opener;
    od_source_cache *cache, own_cache; /* the request's, or else its own */
    od_conventions conventions;
    od_arena arena;
    od_schema schema;
    const char *format;
    od_input *inputs;
    const od_part **lacking; /* for each column */
    char **config;           /* the thread-local options of the thread that opened it */
    bool fast;

    od_pass pass;
    od_mutex lock;
    size_t unclaimed, first_busy; /* parts */
    bool cut_short;               /* a cursor left a part before its end */
    atomic_uint_least64_t progress;
};

/* A row of the batch, as its reader knows it. */
typedef struct od_raw_row {
    int64_t fid;
    uint64_t order;    /* within the part; it rises as GetNextFeature goes on */
    const void *data;  /* whatever helps the reader to find the row again */
    bool not_blank;    /* a reader that knows may say so */
    const char *fault; /* see od_cursor_reject */
} od_raw_row;

/* Another handle on the part, for the rows that a reader leaves to GDAL. */
typedef struct od_fallback {
    od_handle handle;
    uint64_t position;
    OGRFeatureH feature;
    uint64_t order; /* of that feature's row */
} od_fallback;

struct od_cursor {
    od_source *source;
    od_feed *feed; /* NULL between parts */
    void *own;     /* the reader's */

    /* The row that is being read, its values, and memory that lasts as long as they must. */
    od_raw_row row;
    od_value *values;
    od_arena *arena;

    /* The rest is not for readers. */
    od_row rows[OD_BATCH_ROWS];
    od_raw_row raw_rows[OD_BATCH_ROWS];
    od_value *cells; /* the values of all rows */
    size_t capacity, count, bytes;
    size_t added;      /* to this batch, blank rows too */
    int64_t uncounted; /* rows that od_feed_count has yet to hear of */
    od_value *filled;  /* the values of the row that has its lazy columns, or NULL */
    od_arena batch_arena, fill_arena;
    od_fallback fallbacks[2]; /* for od_cursor_next and od_cursor_fill, as each can only go forward */
    struct od_mover *movers;  /* for each column */
    char **outer_config;
};

/* A way to get raw values out of a part. All that can read a part give the same values. A new one needs
 * `start`, `next` and `read`, and a line in pass.c; the other functions may be NULL. */
typedef struct od_row_reader {
    /* Sets `feed->shared` if it can read this part in this pass. The input's handle is open. */
    od_status (*start)(od_feed *feed, od_error *error);
    void (*stop)(od_feed *feed);

    /* Each cursor that joins the part gets this many zero bytes as its `own`. It leaves after a failure too.
     */
    size_t own_size;
    od_status (*join)(od_cursor *cursor, od_error *error);
    void (*leave)(od_cursor *cursor);

    /* Calls od_cursor_add for this cursor's next rows, until od_cursor_is_full or sooner. No row means that
     * the part has ended. Cursors call it at once, and may share out the work under `feed->lock`. */
    od_status (*next)(od_cursor *cursor, od_error *error);

    /* Sets `cursor->values` from `cursor->row`, for `feed->eager` or for some of `feed->lazy`. The eager
     * columns are read from within od_cursor_add; lazy ones at any time before the next batch. A value's
     * bytes must last until then, as those in `cursor->arena` do. */
    od_status (*read)(od_cursor *cursor, const od_links *links, od_error *error);

    /* Appends an od_range, with its `first` and `offset`, for every `rows` rows; or none if it cannot. */
    void (*split)(od_feed *feed, int64_t rows, od_buffer *ranges);
} od_row_reader;

/* The values of od_range's `reader`. */
enum {
    OD_BY_GEOPACKAGE = 1,
    OD_BY_FLATGEOBUF,
    OD_BY_ARROW,
    OD_BY_POSTGRES,
    OD_BY_GEOJSON,
    OD_BY_GML,
    OD_BY_FEATURE
};

extern const od_row_reader od_geopackage_reader, od_flatgeobuf_reader, od_arrow_reader, od_postgres_reader,
    od_geojson_reader, od_gml_reader, od_feature_reader;

static inline bool od_is_arrow(const od_handle *handle)
{
    return od_handle_is(handle, "Parquet") || od_handle_is(handle, "Arrow");
}

/* relationships.c: those of the handle's layer, for od_schema, if the policy has all their tables. */
od_span od_relationships_read(const od_policy *policy, const od_handle *handle, od_arena *arena);

/* catalog.c */

/* Under the cache's lock. Replaces the request's parts with the files among and in them that are of its
 * layer. */
od_status od_catalog_choose(od_source *source, const od_local_request *request, od_error *error);

/* See od_source_layers. */
od_status od_catalog_list(od_source *source, const od_local_request *request, od_strings *names,
                          od_error *error);

/* columns.c */

/* What the policy calls a field of the delivery. */
const char *od_column_name(const od_policy *policy, const char *name, od_arena *arena);

/* Links the columns of the open part, and adds them to the schema. */
od_status od_columns_link(od_source *source, od_input *input, od_error *error);

/* Opens another handle on the part, with `where` applied, and makes sure that the links fit it. */
od_status od_input_open(od_source *source, const od_input *input, od_handle *handle, od_error *error);

/* georeference.c */

/* Starts as {0}. Parts mostly share one CRS, so it remembers the last answer. */
typedef struct od_georeference {
    const char *assumed, *fallback, *target; /* source.crs, source.fallback_crs and crs */
    const char *last_from, *last_pipeline;
    OGRwkbGeometryType last_shape;
} od_georeference;

od_status od_georeference_init(od_source *source, od_georeference *reference, od_error *error);

/* Sets the CRS of the geometry columns of the open, linked part, and the pipelines that lead there. Columns
 * from `first_new` on came with this part. */
od_status od_georeference_apply(od_source *source, od_georeference *reference, od_input *input,
                                size_t first_new, od_error *error);

/* damage.c */

/* Looks at the open part for damage that reading would not show, and finds what it declares. */
od_status od_damage_inspect(od_source *source, od_input *input, const od_files *files, od_error *error);

/* The error for a file with fewer rows than it declares. `remedy` is added to the usual one. */
od_status od_damage_short(const char *label, uint64_t declared, uint64_t rows, const char *remedy,
                          od_error *error);

/* After a pass. */
od_status od_damage_count(const od_input *input, od_error *error);

/* csv_geometry.c */

/* Call it for each null geometry. It rejects the row if that stands for text. */
od_status od_csv_check_geometry(od_cursor *cursor, od_error *error);

/* read/pushdown.c */

/* A filter for the open part that drops only rows below the pass's `minimum`, or NULL. */
const char *od_pushdown_filter(od_feed *feed);

/* pass.c */

/* Puts the cursor on a part that has rows left. If there is none, `cursor->feed` stays NULL. */
od_status od_feed_join(od_cursor *cursor, od_error *error);
void od_feed_leave(od_cursor *cursor, bool at_end);

/* Counts rows that were taken from the part, blank ones too. */
void od_feed_count(od_feed *feed, int64_t rows);

/* Whether the part's handle stays open between passes. */
bool od_input_is_kept(const od_source *source, const od_input *input);

/* cursor.c */

static inline bool od_has_bytes(const od_value *value)
{
    return value->tag == OD_TEXT || value->tag == OD_BINARY || value->tag == OD_LIST ||
           value->tag == OD_GEOMETRY;
}

/* For a value whose bytes last only until the reader's next row. A large one needs no copy, as it ends the
 * batch. */
static inline void od_cursor_keep(od_cursor *cursor, od_value *value)
{
    if (od_has_bytes(value) && value->bytes.size < OD_BATCH_BYTES)
        value->bytes = od_arena_span(cursor->arena, value->bytes);
}

/* Adds a row to the batch, unless it proves blank. */
od_status od_cursor_add(od_cursor *cursor, od_raw_row row, od_error *error);

/* A row that GDAL was asked about ends the batch, as its values borrow from that one feature. */
static inline bool od_cursor_is_full(const od_cursor *cursor)
{
    return cursor->added == cursor->capacity || cursor->bytes >= OD_BATCH_BYTES || cursor->fallbacks->feature;
}

/* Puts the current row's location, and the column unless `link` is NULL, in front of the error's message. */
od_status od_cursor_blame(const od_cursor *cursor, const od_link *link, od_status status, od_error *error);

/* As od_cursor_blame, for a fault that lies in this row alone. Where the pass wants bad rows, it is no
 * failure: the row gets the message as its fault, and a null for the link. */
od_status od_cursor_reject(od_cursor *cursor, const od_link *link, od_status status, od_error *error);

/* Fails with the current row's location and the reason why it cannot be read. */
od_status od_cursor_refuse(const od_cursor *cursor, const char *reason, od_error *error);
#define OD_TOO_LARGE "it is larger than 1 GiB; split it"
#define OD_READ_DIRECTLY                                                                                     \
    "Read the file by itself, without source.sql, a VRT or a column that GDAL ignores; or have this column " \
    "delivered as text"

/* read/ogr_values.c and read/ogr_features.c */

/* Sets the cursor's value for the link from a feature of its part. */
od_status od_feature_read(od_cursor *cursor, OGRFeatureH feature, const od_link *link, od_error *error);

/* As od_feature_read, from the current row as GDAL reads it through another handle. */
od_status od_cursor_ask(od_cursor *cursor, const od_link *link, od_error *error);

/* Rejects the current row if a message that came with its feature explains a missing geometry. The catcher
 * then forgets that message. */
od_status od_feature_check_geometry(od_cursor *cursor, OGRFeatureH feature, od_gdal_errors *catcher,
                                    od_error *error);

/* For a reader that cannot apply source.where itself: GDAL finds the FIDs of the rows that pass, and
 * od_cursor_add leaves out the others. The part's layer is then at its start, without a filter. */
od_status od_feed_select(od_feed *feed, od_error *error);

/* An od_row_reader's `split`, for a part in which GDAL can go to a given row. */
void od_feature_split(od_feed *feed, int64_t rows, od_buffer *ranges);

/* An od_column_walker whose context is a feed. */
od_column_walker od_feature_walk_column;

#endif

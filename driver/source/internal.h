/* What the files of this stage share. source.c opens the parts and columns.c links their columns to the
 * schema. In a pass, scan.c hands parts to cursors, a method reads raw values, and cursor.c finishes them. */
#ifndef OD_SOURCE_INTERNAL_H
#define OD_SOURCE_INTERNAL_H

#include <stdatomic.h>

#include "os/thread.h"
#include "source/check/shapefile.h"
#include "source/handle.h"
#include "source/source.h"
#include "tabular/spelling.h"

enum { OD_ORDER_BITS = 44, OD_MAX_PARTS = 1 << 20, OD_MAX_ROW_BYTES = 1 << 30 };

typedef enum od_link_kind { OD_LINK_FIELD, OD_LINK_GEOMETRY, OD_LINK_FID } od_link_kind;

/* Where a column of the schema comes from in one part. */
typedef struct od_link {
    od_link_kind kind;
    int index;            /* among the layer's fields, or among its geometry fields */
    size_t column;        /* in the schema */
    od_column own;        /* as the part has it, under its own name, without a CRS */
    const char *pipeline; /* moves a geometry to the policy's CRS, or NULL */
    bool spelt;           /* in a scan: it is text, which the pass reads as another type */
} od_link;

typedef struct od_links {
    od_link *items;
    size_t count;
} od_links;

/* What is known of a part from opening it. */
typedef struct od_input {
    const od_part *part;
    od_handle handle; /* open between passes only for the first few parts */
    od_links links;
    uint64_t stamp;
    int64_t declared; /* how many rows the file says that it has, or -1 */
    int64_t expected; /* for progress, or -1 */
    bool empty_is_null, has_rows, is_geopackage;
    int64_t row_offset;
    od_shapefile shapefile;
    atomic_bool text_unchecked; /* a null geometry may be text that GDAL could not parse */

    /* Of the current pass. */
    struct od_scan *scan;
    atomic_int_least64_t rows;
    bool filtered, exhausted;
} od_input;

/* One pass over one part. It lasts as long as cursors are on that part. */
typedef struct od_scan {
    od_source *source;
    od_input *input;
    od_mutex lock;  /* guards starting, and then whatever the method wants it to */
    unsigned users; /* under the source's lock */
    bool started;
    od_error failure; /* of starting */

    od_arena arena;
    od_links eager, lazy;
    od_links eager_fixes, lazy_fixes; /* those whose raw values may need more work */
    od_speller *speller;

    const struct od_method *method;
    void *shared;      /* the method's */
    bool ask_in_order; /* GDAL has no quick way to a FID, and a cursor's `order` counts features */
} od_scan;

struct od_source {
    od_source_request request;
    od_opener opener;
    od_arena arena;
    od_schema schema;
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

struct od_cursor {
    od_source *source;
    od_scan *scan; /* NULL between parts */
    void *own;     /* the method's */
    od_value *values;
    od_arena arena; /* of the row */
    int64_t fid;
    uint64_t order; /* within the part */
    bool filled;
    bool not_blank; /* a method that knows may say so */

    od_handle spare; /* for od_cursor_ask */
    uint64_t spare_position;
    OGRFeatureH asked;
    struct od_mover *movers; /* for each column */
    char **outer_config;
};

/* A way to get raw values out of a part. Each gives exactly what od_feature_method does. */
typedef struct od_method {
    /* Sets `scan->shared` if it can read this part in this pass. The input's handle is open. */
    od_status (*start)(od_scan *scan, od_error *error);
    void (*stop)(od_scan *scan);

    /* `join` sets `cursor->own`. Whenever it has, `leave` is called. */
    od_status (*join)(od_cursor *cursor, od_error *error);
    void (*leave)(od_cursor *cursor);

    /* Moves to this cursor's next row, and sets its `fid` and `order`. */
    od_status (*step)(od_cursor *cursor, bool *found, od_error *error);

    /* Sets the cursor's values for `scan->eager`, or for some of `scan->lazy`. */
    od_status (*read)(od_cursor *cursor, const od_links *links, od_error *error);

    /* Appends an od_range, with its `first` and `offset`, for every `rows` rows; or none if it cannot. */
    void (*split)(od_scan *scan, int64_t rows, od_buffer *ranges);
} od_method;

/* The values of od_range's `method`. */
enum { OD_BY_GEOPACKAGE = 1, OD_BY_FLATGEOBUF, OD_BY_ARROW, OD_BY_FEATURE };

extern const od_method od_geopackage_method, od_flatgeobuf_method, od_arrow_method, od_feature_method;

/* columns.c */

/* Links the columns of the open part, and adds them to the schema. */
od_status od_columns_link(od_source *source, od_input *input, od_error *error);

/* Opens another handle on the part, with `where` applied, and makes sure that the links fit it. */
od_status od_input_open(od_source *source, const od_input *input, od_handle *handle, od_error *error);

/* georeference.c */

/* Starts as {0}. Parts mostly share one CRS, so it remembers the last answer. */
typedef struct od_georeference {
    const char *assumed, *fallback, *target; /* source.crs, source.fallback_crs and crs */
    const char *last_from, *last_pipeline;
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

/* Call it for each null geometry. It fails if the part has one that stands for text. */
od_status od_csv_check_geometry(const od_scan *scan, od_error *error);

/* bound.c */

/* A filter for the open part that drops only rows below the pass's `least`, or NULL. */
const char *od_bound_filter(od_scan *scan);

/* narrow.c */

/* The fields of a narrow query: the FID, 1 if a lazy column surely has content, then the eager columns. */
enum { OD_NARROW_FID, OD_NARROW_CONTENT, OD_NARROW_FIRST };

/* A result set that stands in for the part's layer in a pass of eager columns only, or NULL. It points the
 * eager links at its fields. The caller releases it. */
OGRLayerH od_narrow_query(od_scan *scan, const char *bound);

/* scan.c */

/* Puts the cursor on a part that has rows left. If there is none, `cursor->scan` stays NULL. */
od_status od_scan_join(od_cursor *cursor, od_error *error);
void od_scan_leave(od_cursor *cursor, bool at_end);

/* Counts rows that were taken from the part, blank ones too. */
void od_scan_count(od_scan *scan, int64_t rows);

/* Whether the part's handle stays open between passes. */
bool od_input_is_kept(const od_source *source, const od_input *input);

/* cursor.c */

/* Puts the current row's place, and the column unless `link` is NULL, in front of the error's message. */
od_status od_cursor_blame(const od_cursor *cursor, const od_link *link, od_status status, od_error *error);

/* Fails with the current row's place and the reason why it cannot be read. */
od_status od_cursor_refuse(const od_cursor *cursor, const char *reason, od_error *error);
#define OD_TOO_LARGE "it is larger than 1 GiB; split it"

/* feature.c */

/* Sets the cursor's value for the link from a feature of its part. */
od_status od_feature_read(od_cursor *cursor, OGRFeatureH feature, const od_link *link, od_error *error);

/* As od_feature_read, from the current row as GDAL reads it through another handle. */
od_status od_cursor_ask(od_cursor *cursor, const od_link *link, od_error *error);

/* Whether a warning that came with the feature explains a missing geometry. If not, it is forgotten. */
bool od_feature_lost_geometry(OGRFeatureH feature, od_gdal_errors *catcher);

/* An od_method's `split`, for a part in which GDAL can go to a given row. */
void od_feature_split(od_scan *scan, int64_t rows, od_buffer *ranges);

/* An od_column_walker whose context is a scan. */
od_column_walker od_feature_walk_column;

#endif

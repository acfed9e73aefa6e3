/* A policy is the YAML file that says where a delivery is, which columns identify a row, what counts as a
 * change and where changes go. This header gives it read and checked, with every default filled in. Other
 * folders need no other header of this one. */
#ifndef OD_POLICY_H
#define OD_POLICY_H

#include "base/ascii.h"
#include "base/names.h"
#include "base/value.h"

/* These numbers are stored. */
typedef enum od_type {
    OD_TYPE_UNSET = 0,
    OD_TYPE_TEXT = 1,
    OD_TYPE_NUMBER = 2,
    OD_TYPE_DATETIME = 3,
    OD_TYPE_BOOLEAN = 4,
    OD_TYPE_BINARY = 5,
    OD_TYPE_JSON = 6,
} od_type;

/* As the policy spells it; "" for OD_TYPE_UNSET. */
const char *od_type_name(od_type type);

/* What `hash.columns` says of one column. */
typedef struct od_rule {
    od_type type;
    double tolerance; /* for numbers; for datetimes, in seconds */
    bool trim, ignore_case;
    od_strings null_values; /* sorted by bytes, without repeats */
} od_rule;

typedef enum od_unit { OD_UNIT_CRS, OD_UNIT_METRE, OD_UNIT_DEGREE } od_unit;

enum { OD_METRES_PER_DEGREE = 111320 };

/* "1 mm" is {0.001, OD_UNIT_METRE}. */
typedef struct od_length {
    double amount;
    od_unit unit;
} od_length;

/* These bits are stored. */
enum { OD_IGNORE_Z = 1, OD_IGNORE_M = 2, OD_IGNORE_LINE_DIRECTION = 4, OD_IGNORE_EXTRA_VERTICES = 8 };

typedef enum od_date_order { OD_DATE_ORDER_UNSET, OD_DMY, OD_MDY, OD_YMD } od_date_order;

/* How the files that people save are spelt. What is 0 or NULL is found out from the file. */
typedef struct od_dialect {
    const char *encoding;     /* source.encoding */
    char separator;           /* source.separator: , ; | tab or space */
    int header_row;           /* source.header_row, from 1 */
    char decimal_separator;   /* source.decimal_separator: . or , */
    od_date_order date_order; /* source.date_order */

    /* A source sets these in its copy of the policy. */
    struct od_conventions *conventions; /* what earlier runs found out */
    bool as_release_1;                  /* misread what release 1.0 did, for od_source_request's `as_gdal` */
} od_dialect;

typedef struct od_source_policy {
    const char *path;  /* as written, or NULL */
    const char *layer; /* NULL if not written */
    bool is_own;       /* one of `layers` names a path of its own, which the option SOURCE leaves alone */
    bool is_shared; /* set by a scan: the delivery is a dataset's, and only what has the layer's name is the
                       layer */
    const char *where, *sql, *crs, *fallback_crs;
    od_strings open_options; /* NAME=value */
    od_strings rename_from, rename_to;
    od_strings optional_columns;
    bool complete;
    const char *date_format;
    od_dialect dialect;
} od_source_policy;

typedef struct od_geometry_policy {
    bool hashed; /* method: wkb_precision */
    od_length grid_size, tolerance;
    double z_grid_size; /* in the units of Z and M; with a unit, in metres */
    bool normalize_ring_order;
    unsigned ignore;
} od_geometry_policy;

typedef enum od_duplicates {
    OD_DUPLICATES_ERROR,
    OD_DUPLICATES_DEDUPLICATE,
    OD_DUPLICATES_PAIR
} od_duplicates;

typedef struct od_order {
    const char *column;
    bool descending;
} od_order;

/* These numbers are stored. */
typedef enum od_match_mode {
    OD_MATCH_NONE,
    OD_MATCH_ASSIGN, /* the one identity column is added to the delivery, and holds ids that matching gives */
    OD_MATCH_LINKS,  /* the delivery's key decides, and matching only finds parents */
} od_match_mode;

typedef enum od_incremental { OD_FULL, OD_STATEFUL, OD_ROLLING_WINDOW } od_incremental;
typedef enum od_apply_mode {
    OD_APPLY_UNSET,
    OD_APPLY_UPSERT,
    OD_APPLY_REPLACE_PARTITION,
    OD_APPLY_HISTORY
} od_apply_mode;
typedef enum od_widen { OD_WIDEN_OUR_TABLES, OD_WIDEN_NEVER, OD_WIDEN_ALWAYS } od_widen;
typedef enum od_deletes { OD_DELETES_UNSET, OD_DELETES_SOFT, OD_DELETES_HARD } od_deletes;

/* Column names are as written, less outer blanks. */
typedef struct od_policy {
    const char *path;   /* as it was named, for messages */
    const char *folder; /* absolute; relative paths start here */
    const char *text;   /* UTF-8, with passwords masked */

    const char *version, *layer, *crs;
    od_strings identity;
    od_source_policy source;

    od_geometry_policy geometry;
    od_strings attributes, exclude;
    od_span null_token;

    struct {
        od_match_mode mode;
        od_length distance;    /* 0 if it is judged from the data */
        od_strings attributes; /* the evidence: some or all of the hashed columns */
    } match;

    struct {
        bool hold; /* else one is an error */
        int64_t at_most;
    } bad_rows;

    od_duplicates duplicates;
    od_order *order_by;
    size_t order_by_count;

    struct {
        od_incremental mode;
        const char *column;
        od_value initial_value; /* a number, a date, a datetime, or null */
        double lookback_days;
        bool skip_if_unchanged;
    } incremental;

    struct {
        od_apply_mode mode;
        od_deletes deletes;
        const char *target; /* as written, or NULL */
        const char *schema; /* or NULL */
        const char *table, *partition_column;
        bool lower_names;
        od_widen widen;
        int64_t batch_size;
        double delta_ceiling; /* infinity if there is none */
        double delete_ceiling;
    } apply;

    struct {
        const char *path; /* absolute */
        bool must_exist, checksum, manual_commit, keep_features;
        int64_t history; /* runs; 0 is all */
    } store;

    /* A policy with `layers` owns a whole policy for each, whose `dataset` points back. It has only the keys
     * that they share, and its `layer` is the name of its file. */
    struct od_policy **layers;
    size_t layer_count;
    const struct od_policy *dataset;

    struct od_policy_details *details; /* column rules, and where each key stands */
    od_arena arena;
} od_policy;

/* A wrong policy is OGRDELTA_USAGE. The caller frees the result. `path` may be any VSI path. */
od_status od_policy_load(const char *path, od_policy **policy, od_error *error);

/* As od_policy_load, with the bytes given. No file at `path` need exist. */
od_status od_policy_parse(const char *path, od_span bytes, od_policy **policy, od_error *error);

void od_policy_free(od_policy *policy);

/* What the delivery calls the layer. */
static inline const char *od_policy_source_layer(const od_policy *policy)
{
    return policy->source.layer ? policy->source.layer : policy->layer;
}

/* Whether it reads that layer of the delivery. A query is taken to read each layer that it names. */
static inline bool od_policy_reads(const od_policy *policy, const char *layer)
{
    return policy->source.sql ? od_find_any_case(policy->source.sql, layer) != NULL
                              : od_name_equal(layer, od_policy_source_layer(policy));
}

/* The column's own entry of `hash.columns`, laid over "*" if `hashed`. The policy owns its list. */
od_rule od_policy_rule(const od_policy *policy, const char *column, bool hashed);

/* "file:line:column" of a dotted key such as "hash.geometry.grid_size"; of its nearest written parent if it
 * is not written itself. */
typedef struct od_location {
    char text[1024];
} od_location;
od_location od_policy_location(const od_policy *policy, const char *key);

/* A dataset name from the policy, as GDAL should open it: a relative path gets `folder` in front, also
 * inside /vsizip/ and behind a prefix such as GPKG: or CSV:. Connection strings and URLs stay as they are. */
const char *od_resolve_path(od_arena *arena, const char *folder, const char *name);

#endif

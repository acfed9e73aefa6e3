/* What one or two deliveries show, and the policy that follows from it. */
#ifndef OD_SURVEY_H
#define OD_SURVEY_H

#include "source/cache.h"
#include "source/source.h"
#include "survey/cell_hashes.h"
#include "survey/hints.h"
#include "survey/profile.h"
#include "tracker/options.h"

/* The cell hashes of a row end with these three for its first geometry. */
enum { OD_HASH_BOX, OD_HASH_X, OD_HASH_Y, OD_SHAPE_HASHES };

/* One delivery, read to its end. */
typedef struct od_extract {
    const char *name, *label;
    const char *layer;
    od_strings other_layers;
    od_strings related_columns; /* those that the delivery's relationships refer to; only in a dataset */
    bool is_table;              /* a CSV file or a spreadsheet */
    bool schemaless;            /* its columns are whatever its features hold */
    int fid;                    /* the column that is the FID, or -1 */
    bool fid_is_own;            /* the format has no name for it, so the supplier wrote it */
    od_schema schema;
    od_profile *profiles; /* one for each column */
    int shape;            /* the first geometry column, or -1 */
    od_box box;
    od_cell_hashes cell_hashes;
} od_extract;

typedef enum od_use { OD_USE_HASHED, OD_USE_KEY, OD_USE_EXCLUDED, OD_USE_NONE } od_use;

/* A column of either delivery. */
typedef struct od_trait {
    const char *name;
    int columns[2]; /* in each delivery, or -1 */
    od_hints hints;
    od_profile all; /* both deliveries together, though `varies` is within one */
    bool shared, is_geometry, is_fid;
    bool counts;    /* 1, 2, 3 in every delivery */
    double share;   /* distinct values for each row */
    double promise; /* as a part of a key */
    double changed; /* the share of the matched rows in which it differs */

    od_use use;
    const char *reason;    /* for not hashing it, or NULL */
    const char *remark;    /* on a hashed column, or NULL */
    od_type type;          /* unset if the policy need not name it */
    bool type_is_declared; /* each delivery's format says so too */
    const char *type_reason;
    unsigned null_words;
    double rounding; /* a tolerance that would cover it, if the deliveries round it differently */
    double tolerance;
} od_trait;

/* The rows of one feature in the two deliveries. */
typedef struct od_row_pair {
    size_t rows[2];
} od_row_pair;

/* What the other layers of a dataset show about one. */
typedef struct od_lessons {
    bool doubts_global_id;                  /* theirs are made anew with each export */
    od_strings lasting_ids, renumbered_ids; /* the columns that they refer to */
} od_lessons;

/* Of one layer; or, with `all`, of a dataset. That has a further survey for each layer, and itself holds only
 * what was asked, the deliveries' names and labels, and what the layers share. */
typedef struct od_survey {
    od_arena arena;
    GDALProgressFunc progress;
    void *progress_data;
    double from, to; /* the part of the progress that the present step fills */

    /* What was asked. */
    bool comparing; /* for ogrdelta_compare, which hides as little as it can */
    bool all, signals;
    bool must_match, must_not_match; /* with neither, only if there is no sound key */
    const char *identity, *policy_path;
    od_strings identities, wanted_layers; /* each IDENTITY and SOURCE_LAYER */
    od_options options;                   /* for reading the deliveries, and for showing the delta */
    od_source_cache cache;                /* `options.scan` points to it, also in the survey of each layer */

    struct od_survey *layers, *new_layers; /* those of the policy; those that only the newer delivery has */
    size_t layer_count, new_layer_count;
    od_strings lone_layers[2]; /* the names of those that only one delivery has */
    od_strings omissions;      /* which layers are left out, and why */

    const struct od_survey *whole; /* in the survey of one of these layers */
    od_lessons lessons;
    const char *name, *given_key; /* that is the one of the whole's `identities` that it took, or NULL */

    od_extract extracts[2]; /* the older first */
    size_t extract_count;
    od_trait *traits;
    size_t trait_count;
    od_strings rename_from, rename_to, rename_reasons;

    od_strings key;
    bool paired;
    od_match_mode match;
    const char *key_reason;
    od_row_pair *matches; /* a sample, under that key or what stands in for matching */
    size_t match_count;

    bool hashes_geometry;
    bool bare_degrees, bare_units; /* there is no CRS, and the coordinates look like degrees, or do not */
    const char *crs, *fallback_crs, *crs_reason;
    double tolerance; /* in metres or bare units; 0 for the grid */
    const char *geometry_reason;

    od_dialect dialect;
    od_strings dialect_reasons;
    const char *hash_reason, *ceiling_reason;
    double delta_ceiling, delete_ceiling; /* 0 for the usual one */
} od_survey;

static inline const od_extract *od_newest(const od_survey *survey)
{
    return &survey->extracts[survey->extract_count - 1];
}

/* For as long as `index` is below the count of the delta's layers. */
static inline od_survey *od_survey_layer(od_survey *survey, size_t index)
{
    return survey->all ? &survey->layers[index] : survey;
}

static inline bool od_survey_uses_geometry(const od_survey *survey)
{
    return survey->hashes_geometry || od_strings_find_name(&survey->key, "geometry") >= 0;
}

/* Whether there are two deliveries with rows to match. */
static inline bool od_survey_can_measure(const od_survey *survey)
{
    return survey->extracts[0].cell_hashes.rows && survey->extracts[1].cell_hashes.rows;
}

/* A trait of a geometry stands for its box. */
static inline size_t od_hash_column(const od_extract *extract, const od_trait *trait, size_t side)
{
    return trait->is_geometry ? extract->schema.count + OD_HASH_BOX : (size_t)trait->columns[side];
}

static const double OD_DELTA_CEILING = 0.35, OD_DELETE_CEILING = 0.05;

/* The part of the progress that reading two deliveries takes. Runs on them take the rest. */
static const double OD_READING_SHARE = 0.4;

/* A column that differs in this share of the rows differs in nearly all. */
static const double OD_NEARLY_ALL = 0.9;

/* survey.c */

od_status od_survey_take_options(od_survey *survey, const char *const *options, od_error *error);

/* Reads the deliveries and decides all that needs no trial run. `newer` may be NULL. One of several layers is
 * left without a key if it has no column for one. */
od_status od_survey_make(od_survey *survey, const char *older, const char *newer, od_error *error);

/* Two deliveries of one file name are then known by their paths. */
void od_survey_tell_labels_apart(od_survey *survey);
void od_survey_free(od_survey *survey);

/* A GDALProgressFunc whose data is the survey. */
int CPL_STDCALL od_survey_progress(double done, const char *message, void *survey);

/* layers.c */

/* As od_survey_make, for every layer. */
od_status od_survey_make_all(od_survey *survey, const char *older, const char *newer, od_error *error);

/* One layer of the dataset. Only the decisions are kept, so that memory does not grow with the rows of all
 * layers. Free `layer` after a failure too. */
od_status od_survey_make_layer(od_survey *survey, od_survey *layer, const char *name, od_lessons lessons,
                               od_error *error);

/* Puts those of a policy's `layers` that can be compared in `options.layers`, and says why others cannot. */
od_status od_survey_follow_policy(od_survey *survey, const od_policy *policy, od_error *error);

/* lessons.c */
od_status od_survey_apply_lessons(od_survey *survey, od_error *error);

/* extract.c */

/* Gives `extract` its label, and lists its layers. */
od_status od_extract_list(od_survey *survey, od_extract *extract, od_strings *layers, od_error *error);

/* Reads `extract->name`. Of several layers it prefers `like`, which may be NULL. */
od_status od_extract_read(od_survey *survey, const char *like, od_extract *extract, od_error *error);

/* names.c */

/* Gives a column that is spelt in two ways one name, and another name to one that is called like ours. */
void od_survey_rename_columns(od_survey *survey);

/* `name`, behind `prefix` as often as it takes until no delivery has such a column. */
const char *od_survey_free_name(od_survey *survey, const char *prefix, const char *name);

/* What the policy's `layer` is called. */
const char *od_survey_layer_name(od_survey *survey);

/* Whether the policy says which layer to read in `source.layer`. */
bool od_survey_names_source_layer(const od_survey *survey);

/* types.c */
void od_survey_choose_types(od_survey *survey);

/* key.c: also fills in the matches, and each trait's `changed`. */
od_status od_survey_choose_key(od_survey *survey, od_error *error);

/* crs.c */
od_status od_survey_choose_crs(od_survey *survey, od_error *error);

/* identify.c: the EPSG system that puts the matched rows of delivery `lost` where the other has them, or
 * NULL. */
od_status od_survey_identify_crs(od_survey *survey, size_t lost, const char **code, od_error *error);

/* write.c: the policy, in the survey's arena. */
od_status od_survey_write(od_survey *survey, const char **yaml, od_error *error);

/* compare.c: the delta between the two deliveries under the survey's policy as it stands. */
od_status od_survey_try(od_survey *survey, ogrdelta_delta **delta, od_error *error);

/* noise.c */

/* Fills each trait's `rounding`. */
od_status od_survey_find_rounding(od_survey *survey, od_error *error);

/* Tries the policy, and quietens what is noise. */
od_status od_survey_measure_noise(od_survey *survey, od_error *error);

/* ceilings.c: raises the ceilings where a layer needs it, and says what the trial found. That may be NULL. */
void od_survey_choose_ceilings(od_survey *survey, ogrdelta_delta *trial);

#endif

/* A matcher is given the old and the new features that are not the same, and says which new one is which old
 * one, changed, and which come from splits and merges. It knows nothing of stores and rows.
 * docs/internals/matching.md describes the method.
 *
 *   od_matcher_new,  od_matcher_add for each feature,  od_matcher_run,  od_matcher_outcome for each new one
 *
 * The answers depend on the features, and not on the order in which they were added. One thread at a time may
 * use it. */
#ifndef OD_MATCH_H
#define OD_MATCH_H

#include "crs/crs.h"
#include "store/links.h"

typedef struct od_matcher od_matcher;

typedef struct od_match_rules {
    size_t column_count; /* of the evidence beside the shape */
    od_crs_units units;  /* without a CRS, the units of the coordinates stand for metres */
    double grain;        /* a move of fewer metres is no move */
    double distance;     /* nor does a feature move further; 0 if the data is to tell */
    double sample_share; /* of the delivered rows, this many are in the sample */
    GDALProgressFunc progress;
    void *progress_data;
} od_match_rules;

/* The sample is drawn from the whole delivery. It shows how common a value is, and how far apart features
 * lie. The features of each group are numbered from 0, as they are added. */
typedef enum od_group { OD_OLDS, OD_NEWS, OD_SAMPLE, OD_GROUP_COUNT } od_group;

/* Hashes of a value, and of how it starts. */
typedef struct od_match_value {
    uint32_t whole, stem;
} od_match_value;

/* `form` is the canonical form. `text` is the value as it was delivered, if that is text. */
od_match_value od_match_value_of(od_span form, od_span text);

typedef struct od_match_feature {
    od_span wkb;                  /* no bytes for a null */
    const od_match_value *values; /* one for each column */
    uint64_t rank, tie;           /* put a group in an order that does not depend on the delivery's */
    bool keyed;                   /* a key has paired it already, with the one of the same rank and tie */
} od_match_feature;

#define OD_NOBODY UINT32_MAX

typedef struct od_match_parent {
    uint32_t old;
    double share;
} od_match_parent;

/* What a new feature is. The matcher owns it. */
typedef struct od_match_outcome {
    uint32_t old; /* the same feature, or OD_NOBODY */
    double confidence;
    od_relation relation;
    const od_match_parent *parents;
    size_t parent_count;
} od_match_outcome;

/* Free the matcher after a failure too. Freeing accepts NULL. */
od_status od_matcher_new(const od_match_rules *rules, od_matcher **matcher, od_error *error);
void od_matcher_free(od_matcher *matcher);

/* Copies what it needs. */
od_status od_matcher_add(od_matcher *matcher, od_group group, const od_match_feature *feature,
                         od_error *error);

od_status od_matcher_run(od_matcher *matcher, od_error *error);

const od_match_outcome *od_matcher_outcome(const od_matcher *matcher, uint32_t number);

#endif

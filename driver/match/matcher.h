/* What the steps of matching share: the features, the pairs of an old and a new one that are worth a look,
 * and what has been learnt from them. */
#ifndef OD_MATCHER_H
#define OD_MATCHER_H

#include <math.h>

#include "base/progress.h"
#include "base/sort.h"
#include "match/match.h"
#include "match/nearby.h"

/* Two shapes that are more unlike are not one shape, drawn again. */
#define OD_UNLIKE 0.35

typedef struct od_item {
    uint64_t rank, tie;
    od_footprint shape;
    const od_match_value *values;
    uint32_t number; /* as it was added */
    uint32_t pair;   /* the candidate that makes it the same feature as another, or OD_NOBODY */
    float recut;     /* the share of it that lies in features of quite other shapes, which are not whole */
    float next_part; /* the most that it shares with a feature that is neither whole nor its pair */
    bool keyed;
    bool is_whole; /* it covers nearly the same ground as its pair */
} od_item;

typedef struct od_candidate {
    uint64_t ends;  /* the positions of the new item and, in the low half, the old one */
    uint32_t among; /* it was picked blindly from this many that are alike */
    bool is_near;   /* it was found by place, and not only by values */
    bool is_laid;   /* `shared` is known */
    bool is_link;   /* the old one is a parent of the new one */

    float distance;   /* between the centres, in metres */
    float unlikeness; /* of the shapes: 0 for equal ones, about 1 for a half and its whole */
    double shared;    /* their common area or length */
    float values;     /* the evidence of the columns, as the logarithm of odds */
    float score;      /* all evidence */
    float belief;     /* the chance that they are one feature, given the rivals of both */
} od_candidate;

struct od_matcher {
    od_match_rules rules;
    od_plane plane;
    od_arena arena;
    od_buffer items[OD_GROUP_COUNT];
    od_buffer candidates;
    od_match_outcome *outcomes;

    double spacing;     /* the usual metres between neighbours */
    double look_alikes; /* the share of neighbours that have one shape */
    od_vector offset;   /* by which most features moved together */
    double reach;       /* lines that are this many metres apart may be one line */
    float (
        *namesakes)[2]; /* for each new item and column, how many other rows have its value, and its stem */
};

static inline size_t od_item_count(const od_matcher *matcher, od_group group)
{
    return OD_ITEM_COUNT(&matcher->items[group], od_item);
}

static inline od_item *od_item_at(const od_matcher *matcher, od_group group, size_t position)
{
    return OD_ITEMS(&matcher->items[group], od_item) + position;
}

static inline size_t od_candidate_count(const od_matcher *matcher)
{
    return OD_ITEM_COUNT(&matcher->candidates, od_candidate);
}

static inline od_candidate *od_candidate_at(const od_matcher *matcher, size_t position)
{
    return OD_ITEMS(&matcher->candidates, od_candidate) + position;
}

/* The position of the candidate's old or new item. */
static inline uint32_t od_end(const od_candidate *candidate, od_group group)
{
    return (uint32_t)(candidate->ends >> 32 * group);
}

static inline od_item *od_end_item(const od_matcher *matcher, const od_candidate *candidate, od_group group)
{
    return od_item_at(matcher, group, od_end(candidate, group));
}

/* The same as one number for both groups, with the old items first. */
static inline size_t od_end_slot(const od_matcher *matcher, const od_candidate *candidate, od_group group)
{
    return od_end(candidate, group) + group * od_item_count(matcher, OD_OLDS);
}

/* The intersection over the union. */
static inline double od_overlap(const od_matcher *matcher, const od_candidate *candidate)
{
    double both = od_end_item(matcher, candidate, OD_OLDS)->shape.size +
                  od_end_item(matcher, candidate, OD_NEWS)->shape.size;
    return candidate->shared > 0 ? fmin(1, candidate->shared / (both - candidate->shared)) : 0;
}

/* Lets the caller stop the work, now and then. */
static inline od_status od_matcher_tick(const od_matcher *matcher, size_t step, od_error *error)
{
    return step % 4096 ? OGRDELTA_OK
                       : od_progress(matcher->rules.progress, matcher->rules.progress_data, 1, error);
}

/* candidates.c */

/* Lists the candidates anew, in the order of their `ends`. */
od_status od_candidates_find(od_matcher *matcher, od_error *error);

/* shapes.c */

/* From the old item's centre to the new one's, the short way round. */
od_vector od_candidate_move(const od_matcher *matcher, const od_candidate *candidate);

/* Learns `spacing` and `look_alikes` from the sample. */
od_status od_shapes_survey(od_matcher *matcher, od_error *error);

/* Gives the candidates their `distance` and `unlikeness`. */
void od_shapes_compare(od_matcher *matcher);

/* Learns `offset`, if many features have moved by one vector. */
od_status od_shapes_find_offset(od_matcher *matcher, od_error *error);

/* Widens `reach` to the moves of the pairs, and gives the candidates their `shared` and the items their
 * `recut`. */
od_status od_shapes_overlay(od_matcher *matcher, od_error *error);

/* evidence.c */

/* Learns `namesakes`. */
od_status od_values_survey(od_matcher *matcher, od_error *error);

/* Gives the candidates their score and belief, and the items their pair. */
od_status od_evidence_weigh(od_matcher *matcher, od_error *error);

/* relations.c */

/* Finds the splits and merges, undoes the pairs that they explain better, and fills `outcomes`. */
od_status od_relations_find(od_matcher *matcher, od_error *error);

#endif

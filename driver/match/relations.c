/* Splits and merges. An old feature is a parent of a new one if a good part of either lies in the other, and
 * the old one gave that ground up. Features that such links join are a family. */

#include "match/matcher.h"

/* An old or a new item. */
typedef struct member {
    double passed_on;   /* what it shares with others than its own pair */
    uint32_t family;    /* another member of it, or itself for the one that stands for all */
    uint32_t counts[2]; /* of that one: the old and the new members */
} member;

static uint32_t family_of(member *members, size_t slot)
{
    while (members[slot].family != slot)
        slot = members[slot].family = members[members[slot].family].family;
    return (uint32_t)slot;
}

/* Whether the pair is one feature even if it has a part in a split or a merge: it has one shape, or is by far
 * the largest part, or its values say so. */
static bool is_clear(const od_matcher *matcher, uint32_t position)
{
    if (position == OD_NOBODY)
        return false;
    const od_candidate *pair = od_candidate_at(matcher, position);
    double next_part =
        fmaxf(od_end_item(matcher, pair, OD_OLDS)->next_part, od_end_item(matcher, pair, OD_NEWS)->next_part);
    double lead = pair->belief >= OD_SURE ? 1.15 : 1.5;
    bool by_shape =
        pair->unlikeness < 0.3 || (od_overlap(matcher, pair) > 0.35 && pair->shared > lead * next_part);
    bool by_values = pair->belief >= OD_SURE && pair->values > 2;
    return od_end_item(matcher, pair, OD_OLDS)->keyed || by_shape || by_values;
}

/* The area or the length that an item does not share with its own pair. */
static double ground_lost(const od_matcher *matcher, const od_item *item)
{
    if (!is_clear(matcher, item->pair))
        return item->shape.size;
    const od_candidate *pair = od_candidate_at(matcher, item->pair);
    /* One that only moved took its ground with it. */
    return pair->unlikeness < 0.02 ? 0 : item->shape.size - pair->shared;
}

/* With `members`, each end must also have passed most of its lost ground on. So a shed on the site of a
 * factory is not its child. */
static bool is_link(const od_matcher *matcher, const member *members, const od_candidate *candidate)
{
    const double least_share = 0.2, least_beside_a_pair = 0.3;
    const od_item *old = od_end_item(matcher, candidate, OD_OLDS),
                  *now = od_end_item(matcher, candidate, OD_NEWS);
    if (!(candidate->shared > 0) || (is_clear(matcher, old->pair) && is_clear(matcher, now->pair)))
        return false;
    bool with_pair = is_clear(matcher, old->pair) || is_clear(matcher, now->pair);
    double smaller = is_clear(matcher, old->pair)   ? now->shape.size
                     : is_clear(matcher, now->pair) ? old->shape.size
                                                    : fmin(old->shape.size, now->shape.size);
    if (candidate->shared < (with_pair ? least_beside_a_pair : least_share) * smaller)
        return false;
    for (od_group group = OD_OLDS; group <= OD_NEWS; group++) {
        const od_item *item = od_end_item(matcher, candidate, group);
        double lost = ground_lost(matcher, item);
        if (lost < candidate->shared / 2 ||
            (members && !is_clear(matcher, item->pair) &&
             members[od_end_slot(matcher, candidate, group)].passed_on < lost / 2))
            return false;
    }
    return true;
}

static void join(const od_matcher *matcher, member *members, od_candidate *candidate)
{
    uint32_t one = family_of(members, od_end_slot(matcher, candidate, OD_OLDS));
    uint32_t other = family_of(members, od_end_slot(matcher, candidate, OD_NEWS));
    candidate->is_link = true;
    if (one == other)
        return;
    members[other].family = one;
    members[one].counts[OD_OLDS] += members[other].counts[OD_OLDS];
    members[one].counts[OD_NEWS] += members[other].counts[OD_NEWS];
}

static void find_next_parts(const od_matcher *matcher)
{
    for (uint32_t i = 0; i < od_candidate_count(matcher); i++) {
        const od_candidate *candidate = od_candidate_at(matcher, i);
        od_item *ends[] = {od_end_item(matcher, candidate, OD_OLDS),
                           od_end_item(matcher, candidate, OD_NEWS)};
        for (size_t end = 0; end < 2 && ends[0]->pair != i; end++)
            if (!ends[!end]->is_whole)
                ends[end]->next_part = fmaxf(ends[end]->next_part, (float)candidate->shared);
    }
}

static void find_families(const od_matcher *matcher, member *members)
{
    size_t olds = od_item_count(matcher, OD_OLDS);
    for (uint32_t slot = 0; slot < olds + od_item_count(matcher, OD_NEWS); slot++)
        members[slot] = (member){0, slot, {slot < olds, slot >= olds}};
    for (size_t i = 0; i < od_candidate_count(matcher); i++) {
        const od_candidate *candidate = od_candidate_at(matcher, i);
        for (od_group group = OD_OLDS; group <= OD_NEWS && is_link(matcher, NULL, candidate); group++)
            members[od_end_slot(matcher, candidate, group)].passed_on += candidate->shared;
    }
    for (uint32_t i = 0; i < od_candidate_count(matcher); i++) {
        od_candidate *candidate = od_candidate_at(matcher, i);
        bool is_pair = od_end_item(matcher, candidate, OD_OLDS)->pair == i;
        if (is_link(matcher, members, candidate) || (is_pair && candidate->shared > 0))
            join(matcher, members, candidate);
    }
}

static od_relation relation_of(member *members, size_t slot)
{
    const uint32_t *counts = members[family_of(members, slot)].counts;
    if (counts[OD_OLDS] > 1)
        return counts[OD_NEWS] > 1 ? OD_RELATION_REGROUPED : OD_RELATION_MERGE;
    return counts[OD_NEWS] > 1 ? OD_RELATION_SPLIT : OD_RELATION_NONE;
}

/* Where many pairs are in doubt, the layer was redrawn, and a row of like shapes may have slipped by one.
 * Shapes then say less of every pair: this much of their weight is left. */
static double trust_in_shapes(const od_matcher *matcher)
{
    const double assumed_sure = 20, much_doubt = 0.1, least_trust = 0.25;
    double pairs = assumed_sure, doubtful = 0;
    for (size_t i = 0; i < od_item_count(matcher, OD_NEWS); i++) {
        uint32_t pair = od_item_at(matcher, OD_NEWS, i)->pair;
        pairs += pair != OD_NOBODY;
        doubtful += pair != OD_NOBODY && od_candidate_at(matcher, pair)->belief < OD_SURE;
    }
    return 1 - (1 - least_trust) * fmin(1, doubtful / pairs / much_doubt);
}

static double confidence_of(const od_candidate *pair, double trust)
{
    double own = 1 / (1 + exp(-pair->values - trust * (pair->score - pair->values)));
    return fmin(fmin(pair->belief, own), 1.0 / (pair->among ? pair->among : 1));
}

static od_match_outcome outcome_of(const od_matcher *matcher, member *members, size_t position, double trust)
{
    const od_item *item = od_item_at(matcher, OD_NEWS, position);
    od_match_outcome outcome = {.old = OD_NOBODY,
                                .relation = relation_of(members, od_item_count(matcher, OD_OLDS) + position)};
    if (item->pair == OD_NOBODY)
        return outcome;
    const od_candidate *pair = od_candidate_at(matcher, item->pair);
    if (is_clear(matcher, item->pair) ||
        (!outcome.relation && !relation_of(members, od_end(pair, OD_OLDS)))) {
        outcome.old = od_end_item(matcher, pair, OD_OLDS)->number;
        outcome.confidence = confidence_of(pair, trust);
    }
    return outcome;
}

od_status od_relations_find(od_matcher *matcher, od_error *error)
{
    size_t news = od_item_count(matcher, OD_NEWS), links = 0;
    member *members =
        od_arena_alloc(&matcher->arena, od_item_count(matcher, OD_OLDS) + news, sizeof *members);
    matcher->outcomes = od_arena_alloc(&matcher->arena, news, sizeof *matcher->outcomes);
    if (!members || !matcher->outcomes)
        return od_no_memory(error);
    find_next_parts(matcher);
    find_families(matcher, members);
    double trust = trust_in_shapes(matcher);
    for (size_t i = 0; i < news; i++)
        matcher->outcomes[od_item_at(matcher, OD_NEWS, i)->number] = outcome_of(matcher, members, i, trust);
    for (size_t i = 0; i < od_candidate_count(matcher); i++)
        links += od_candidate_at(matcher, i)->is_link;
    od_match_parent *next = od_arena_alloc(&matcher->arena, links + 1, sizeof *next);
    if (!next)
        return od_no_memory(error);
    /* The candidates of one new item lie together. */
    for (size_t i = 0; i < od_candidate_count(matcher); i++) {
        const od_candidate *link = od_candidate_at(matcher, i);
        const od_item *old = od_end_item(matcher, link, OD_OLDS);
        od_match_outcome *outcome = &matcher->outcomes[od_end_item(matcher, link, OD_NEWS)->number];
        if (!link->is_link || !outcome->relation)
            continue;
        outcome->parents = outcome->parent_count++ ? outcome->parents : next;
        *next++ = (od_match_parent){old->number, link->shared / old->shape.size};
    }
    return OGRDELTA_OK;
}

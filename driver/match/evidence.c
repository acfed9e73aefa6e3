/* Which candidates are one feature. Each piece of evidence is weighed, after Fellegi and Sunter, by how much
 * more often it is seen in true pairs than by chance. What true pairs are like is learnt from the likely
 * ones, in a few rounds. All weights are natural logarithms of odds. */
#include <stdlib.h>

#include "match/matcher.h"

enum { ROUNDS = 3, BELIEF_STEPS = 6, BINS = 48 };

/* What is assumed of true pairs counts as much as this many that were seen. */
static const double ASSUMED_PAIRS = 4;

/* The assumed share of true pairs that agree in a column; that do not, but agree in its stem; and that fall
 * in each bin of distances. */
static const double ASSUMED_AGREEMENT = 0.7, ASSUMED_IN_STEM = 0.06, ASSUMED_IN_A_BIN = 0.07;

/* Nothing that is learnt rules a pair out, and features come and go more often near each other than the
 * whole layer shows. */
static const double MOST_AGREEMENT = 0.97, MOST_TRUST_IN_MOVES = 0.5, LEAST_TURNOVER = 0.05;

typedef struct column_model {
    double in_pairs, in_neighbours; /* the share that agree */
    double in_stem;                 /* of the pairs that do not, the share that agree in the stem */
} column_model;

typedef struct model {
    od_matcher *matcher;
    column_model *columns;
    double pairs;       /* with shapes, as a sum of beliefs */
    double turnover;    /* the features that came or went, for each that changed */
    double moves[BINS]; /* of those, how many in each bin; a bin's distances are twice the last one's */
} model;

static int by_group(const void *a, const void *b)
{
    return OD_ORDER(((const uint32_t *)a)[2], ((const uint32_t *)b)[2]);
}

od_status od_values_survey(od_matcher *matcher, od_error *error)
{
    struct cell {
        uint64_t value;
        uint32_t group, position;
    } * cells;
    size_t columns = matcher->rules.column_count, count = 0;
    for (od_group group = 0; group < OD_GROUP_COUNT; group++)
        count += od_item_count(matcher, group);
    matcher->namesakes = od_arena_alloc(&matcher->arena, od_item_count(matcher, OD_NEWS) * columns + 1,
                                        sizeof *matcher->namesakes);
    cells = matcher->namesakes ? calloc(count + 1, sizeof *cells) : NULL;
    if (!cells)
        return od_no_memory(error);
    for (size_t turn = 0; turn < 2 * columns; turn++) {
        size_t column = turn / 2;
        bool stems = turn % 2;
        struct cell *next = cells;
        for (od_group group = 0; group < OD_GROUP_COUNT; group++)
            for (uint32_t i = 0; i < od_item_count(matcher, group); i++) {
                od_match_value value = od_item_at(matcher, group, i)->values[column];
                *next++ = (struct cell){stems ? value.stem : value.whole, group, i};
            }
        od_sort(cells, count, sizeof *cells, 0, by_group);
        for (size_t first = 0, end = 0; first < count; first = end) {
            /* One of each group may be the feature itself. */
            double others = 0;
            for (end++; end < count && cells[end].value == cells[first].value; end++)
                others += cells[end].group == cells[end - 1].group;
            for (size_t i = first; i < end; i++)
                if (cells[i].group == OD_NEWS)
                    matcher->namesakes[cells[i].position * columns + column][stems] = (float)others;
        }
    }
    free(cells);
    return OGRDELTA_OK;
}

static bool has_shapes(const od_matcher *matcher, const od_candidate *candidate)
{
    return od_end_item(matcher, candidate, OD_OLDS)->shape.dimension &&
           od_end_item(matcher, candidate, OD_NEWS)->shape.dimension;
}

static size_t bin_of(const od_matcher *matcher, double distance)
{
    return 1 + (size_t)fmin(BINS - 3, log2(1 + distance / matcher->rules.grain));
}

static void learn(model *learnt)
{
    const od_matcher *matcher = learnt->matcher;
    double pairs = ASSUMED_PAIRS, neighbours = 2 * ASSUMED_PAIRS;
    learnt->pairs = 0;
    memset(learnt->moves, 0, sizeof learnt->moves);
    for (size_t column = 0; column < matcher->rules.column_count; column++)
        learnt->columns[column] =
            (column_model){ASSUMED_PAIRS * ASSUMED_AGREEMENT, 0, ASSUMED_PAIRS * ASSUMED_IN_STEM};
    for (size_t i = 0; i < od_candidate_count(matcher); i++) {
        const od_candidate *candidate = od_candidate_at(matcher, i);
        const od_match_value *old = od_end_item(matcher, candidate, OD_OLDS)->values,
                             *now = od_end_item(matcher, candidate, OD_NEWS)->values;
        double belief = candidate->belief,
               doubt = candidate->is_near && candidate->score != 0 ? 1 - belief : 0;
        pairs += belief;
        neighbours += doubt;
        for (size_t column = 0; column < matcher->rules.column_count; column++) {
            column_model *seen = &learnt->columns[column];
            bool agree = old[column].whole == now[column].whole;
            seen->in_pairs += agree ? belief : 0;
            seen->in_neighbours += agree ? doubt : 0;
            seen->in_stem += !agree && old[column].stem == now[column].stem ? belief : 0;
        }
        if (belief > 1e-6 && has_shapes(matcher, candidate)) {
            learnt->pairs += belief;
            learnt->moves[bin_of(matcher, candidate->distance)] += belief;
        }
    }
    for (size_t column = 0; column < matcher->rules.column_count; column++) {
        column_model *seen = &learnt->columns[column];
        seen->in_stem /= pairs - seen->in_pairs;
        seen->in_pairs = fmin(seen->in_pairs / pairs, MOST_AGREEMENT);
        seen->in_neighbours /= neighbours;
    }
    double fewer = fmin((double)od_item_count(matcher, OD_OLDS), (double)od_item_count(matcher, OD_NEWS));
    learnt->turnover = pairs > ASSUMED_PAIRS
                           ? fmin(1, fmax(LEAST_TURNOVER, (fewer - pairs + 2 * ASSUMED_PAIRS) / pairs))
                           : 1;
}

/* That another row has the value too. Its namesakes may be its neighbours, as along a street. */
static double chance_of(const od_matcher *matcher, const column_model *seen, double namesakes)
{
    const double unseen = 0.1, neighbours = 10;
    size_t rows =
        od_item_count(matcher, OD_OLDS) + od_item_count(matcher, OD_NEWS) + od_item_count(matcher, OD_SAMPLE);
    return fmax((namesakes + unseen) / (double)rows, fmin(seen->in_neighbours, namesakes / neighbours));
}

/* Columns that differ often do so together, so each further one counts for less. Beside a shape, the row
 * may even have been filled in anew. */
static double weigh_values(const model *learnt, const od_candidate *candidate)
{
    const double rewritten = 0.1, damping = 4;
    const od_matcher *matcher = learnt->matcher;
    const od_match_value *old = od_end_item(matcher, candidate, OD_OLDS)->values,
                         *now = od_end_item(matcher, candidate, OD_NEWS)->values;
    float(*namesakes)[2] = matcher->namesakes + od_end(candidate, OD_NEWS) * matcher->rules.column_count;
    double pro = 0, contra = 0;
    for (size_t column = 0; column < matcher->rules.column_count; column++) {
        const column_model *seen = &learnt->columns[column];
        double chance = chance_of(matcher, seen, namesakes[column][0]);
        if (old[column].whole == now[column].whole) {
            pro += log(fmax(1, seen->in_pairs / chance));
            continue;
        }
        contra += log(fmax(1, (1 - seen->in_neighbours) / (1 - seen->in_pairs)));
        if (old[column].stem == now[column].stem)
            pro += log(fmax(1, seen->in_stem / chance_of(matcher, seen, namesakes[column][1])));
    }
    if (!has_shapes(matcher, candidate))
        return pro - damping * log1p(contra / damping);
    return pro + log(rewritten + (1 - rewritten) * exp(-contra));
}

/* A feature that grew at one side has not moved. */
static bool moved_too_far(const od_matcher *matcher, const od_candidate *candidate)
{
    const od_footprint *old = &od_end_item(matcher, candidate, OD_OLDS)->shape,
                       *now = &od_end_item(matcher, candidate, OD_NEWS)->shape;
    od_vector move = od_candidate_move(matcher, candidate);
    double wider = (now->box.max_x - now->box.min_x) - (old->box.max_x - old->box.min_x);
    double taller = (now->box.max_y - now->box.min_y) - (old->box.max_y - old->box.min_y);
    return (hypot(move.x, move.y) - hypot(wider, taller) / 2) * (old->scale + now->scale) / 2 >
           matcher->rules.distance;
}

/* What speaks against a pair before its values are known, where its place says nothing. */
static double weigh_blindly(const od_matcher *matcher)
{
    return -log(1 + sqrt((double)od_item_count(matcher, OD_OLDS) * (double)od_item_count(matcher, OD_NEWS)));
}

/* How often true pairs are this far apart, against how often any feature lies there by chance. */
static double weigh_distance(const model *learnt, const od_candidate *candidate)
{
    const double near_enough = 0.005, chance_at_spacing = 0.3, street = 200;
    const od_matcher *matcher = learnt->matcher;
    const od_footprint *shape = &od_end_item(matcher, candidate, OD_OLDS)->shape;
    double extent = (shape->box.max_x - shape->box.min_x + shape->box.max_y - shape->box.min_y) / 2;
    double spacing = fmax(matcher->spacing, extent * shape->scale);
    double distance = candidate->distance + matcher->rules.grain + spacing * near_enough;
    const double *bin = &learnt->moves[bin_of(matcher, candidate->distance)];
    double seen = fmax(0, (bin[-1] + 2 * (bin[0] - candidate->belief) + bin[1]) / 4);
    double assumed = ASSUMED_IN_A_BIN / (1 + distance / (3 * spacing));
    double trust = MOST_TRUST_IN_MOVES * learnt->pairs / (learnt->pairs + ASSUMED_PAIRS);
    double by_chance = chance_at_spacing * learnt->turnover * (distance / spacing) * (distance / spacing);
    double weight = log((trust * seen / fmax(1, learnt->pairs) + (1 - trust) * assumed) / by_chance);
    /* However dense the layer, a rare value can follow a feature down the street. */
    weight = fmax(weight, weigh_blindly(matcher) - 1.5 - 2 * log1p(distance / street));
    /* Within a distance that the policy gives, nearness speaks for a pair. */
    return matcher->rules.distance > 0 ? fmax(weight, 1 + log1p(matcher->rules.distance / distance)) : weight;
}

/* A feature may have moved and kept its shape, or stayed and changed it. */
static double weigh_shapes(const model *learnt, const od_candidate *candidate)
{
    const double neutral_unlikeness = 0.15, neutral_overlap = 0.25, per_overlap = 14, against_leaving = -3;
    const od_matcher *matcher = learnt->matcher;
    if (!has_shapes(matcher, candidate))
        return weigh_blindly(matcher);
    if (matcher->rules.distance > 0 && moved_too_far(matcher, candidate))
        return -INFINITY;
    double likeness = log(neutral_unlikeness / (candidate->unlikeness + 0.01)) - 2 * candidate->unlikeness;
    double moved = weigh_distance(learnt, candidate) + fmin(likeness, -log(matcher->look_alikes));
    const od_item *old = od_end_item(matcher, candidate, OD_OLDS),
                  *now = od_end_item(matcher, candidate, OD_NEWS);
    /* What was cut up or joined where it lay has not gone elsewhere, unless its values say so. */
    if (fmaxf(old->recut, now->recut) > 0.9 &&
        candidate->shared < 0.1 * fmin(old->shape.size, now->shape.size))
        moved = fmin(moved, against_leaving);
    double overlap = od_overlap(matcher, candidate);
    return overlap > 0 ? fmax(moved, per_overlap * (overlap - neutral_overlap)) : moved;
}

static bool is_keyed_pair(const od_matcher *matcher, const od_candidate *candidate)
{
    const od_item *old = od_end_item(matcher, candidate, OD_OLDS),
                  *now = od_end_item(matcher, candidate, OD_NEWS);
    return old->keyed && now->keyed && old->rank == now->rank && old->tie == now->tie;
}

static void score(const model *learnt, od_candidate *candidate)
{
    /* Beyond this, odds grow slowly, so that their sums stay exact enough. */
    const double strong = 12;
    const od_matcher *matcher = learnt->matcher;
    if (od_end_item(matcher, candidate, OD_OLDS)->keyed || od_end_item(matcher, candidate, OD_NEWS)->keyed) {
        candidate->score = is_keyed_pair(matcher, candidate) ? (float)strong : -INFINITY;
        return;
    }
    candidate->values = (float)weigh_values(learnt, candidate);
    double sum = candidate->values + weigh_shapes(learnt, candidate);
    candidate->score = (float)(sum > strong ? strong + 8 * log1p((sum - strong) / 8) : sum);
}

/* Belief propagation, after Williams and Lau. A candidate's odds are divided by those of its rivals at one
 * end, each as strong as its other end leaves it. */
static od_status believe(od_matcher *matcher, od_error *error)
{
    struct claim {
        double odds, on[2];
        uint32_t slots[2], candidate;
    } * claims;
    size_t count = 0, slots = od_item_count(matcher, OD_OLDS) + od_item_count(matcher, OD_NEWS);
    const float hopeless = -8;
    for (size_t i = 0; i < od_candidate_count(matcher); i++)
        count += od_candidate_at(matcher, i)->score > hopeless;
    claims = calloc(count + 1, sizeof *claims);
    double *sums = claims ? calloc(slots + 1, sizeof *sums) : NULL;
    if (!sums) {
        free(claims);
        return od_no_memory(error);
    }
    for (uint32_t i = 0, next = 0; i < od_candidate_count(matcher); i++) {
        od_candidate *candidate = od_candidate_at(matcher, i);
        candidate->belief = 0;
        if (candidate->score > hopeless)
            claims[next++] = (struct claim){exp((double)candidate->score),
                                            {0, 0},
                                            {(uint32_t)od_end_slot(matcher, candidate, OD_OLDS),
                                             (uint32_t)od_end_slot(matcher, candidate, OD_NEWS)},
                                            i};
    }
    size_t olds = od_item_count(matcher, OD_OLDS);
    for (int step = 0, end = 0; step < 2 * BELIEF_STEPS; step++, end = !end) {
        memset(end ? sums + olds : sums, 0, (end ? slots - olds : olds) * sizeof *sums);
        for (struct claim *claim = claims; claim < claims + count; claim++) {
            claim->on[end] = claim->odds / (1 + fmax(0, sums[claim->slots[!end]] - claim->on[!end]));
            sums[claim->slots[end]] += claim->on[end];
        }
    }
    for (const struct claim *claim = claims; claim < claims + count; claim++)
        od_candidate_at(matcher, claim->candidate)->belief = (float)fmin(
            claim->on[0] / (1 + sums[claim->slots[0]]), claim->on[1] / (1 + sums[claim->slots[1]]));
    free(claims);
    free(sums);
    return od_matcher_tick(matcher, 0, error);
}

/* The likeliest first. */
static od_status choose_pairs(od_matcher *matcher, od_error *error)
{
    od_buffer order = {0};
    for (od_group group = OD_OLDS; group <= OD_NEWS; group++)
        for (size_t i = 0; i < od_item_count(matcher, group); i++)
            od_item_at(matcher, group, i)->pair = OD_NOBODY;
    for (size_t i = 0; i < od_candidate_count(matcher); i++) {
        const od_candidate *candidate = od_candidate_at(matcher, i);
        uint64_t turn = (uint64_t)((1 - (double)candidate->belief) * UINT32_MAX) << 32 | i;
        if (candidate->score > 0)
            od_put(&order, &turn, sizeof turn);
    }
    od_sort(order.data, OD_ITEM_COUNT(&order, uint64_t), sizeof(uint64_t), 0, NULL);
    for (size_t i = 0; i < OD_ITEM_COUNT(&order, uint64_t); i++) {
        uint32_t position = (uint32_t)OD_ITEMS(&order, uint64_t)[i];
        od_item *old = od_end_item(matcher, od_candidate_at(matcher, position), OD_OLDS),
                *now = od_end_item(matcher, od_candidate_at(matcher, position), OD_NEWS);
        if (old->pair == OD_NOBODY && now->pair == OD_NOBODY)
            old->pair = now->pair = position;
    }
    od_status status = od_buffer_check(&order, error);
    od_buffer_free(&order);
    return status;
}

od_status od_evidence_weigh(od_matcher *matcher, od_error *error)
{
    model learnt = {
        .matcher = matcher,
        .columns = od_arena_alloc(&matcher->arena, matcher->rules.column_count + 1, sizeof(column_model))};
    OD_TRY(od_arena_check(&matcher->arena, error));
    for (int round = 0; round < ROUNDS; round++) {
        learn(&learnt);
        for (size_t i = 0; i < od_candidate_count(matcher); i++)
            score(&learnt, od_candidate_at(matcher, i));
        OD_TRY(believe(matcher, error));
    }
    return choose_pairs(matcher, error);
}

/* The steps of matching, in their order. */
#include <stdlib.h>

#include "match/matcher.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

od_status od_matcher_new(const od_match_rules *rules, od_matcher **matcher, od_error *error)
{
    *matcher = malloc(sizeof **matcher);
    if (!*matcher)
        return od_no_memory(error);
    **matcher = (od_matcher){.rules = *rules, .plane = {.units = rules->units}};
    return OGRDELTA_OK;
}

void od_matcher_free(od_matcher *matcher)
{
    if (!matcher)
        return;
    od_plane_free(&matcher->plane);
    od_arena_free(&matcher->arena);
    for (od_group group = 0; group < OD_GROUP_COUNT; group++)
        od_buffer_free(&matcher->items[group]);
    od_buffer_free(&matcher->candidates);
    free(matcher);
}

/* The stem is the start of the first word, in any case: Baugé has that of Baugé-en-Anjou. A code has none. */
od_match_value od_match_value_of(od_span form, od_span text)
{
    enum { FEWEST = 3, MOST = 6 };
    uint8_t stem[MOST];
    size_t size = 0;
    for (; size < text.size && size < MOST; size++) {
        stem[size] = text.data[size] < 0x80 ? text.data[size] | ('a' - 'A') : text.data[size];
        if (stem[size] < 0x80 && (stem[size] < 'a' || stem[size] > 'z'))
            break;
    }
    uint32_t whole = (uint32_t)XXH3_64bits(form.data, form.size);
    return (od_match_value){whole, size < FEWEST ? whole : (uint32_t)XXH3_64bits(stem, size)};
}

od_status od_matcher_add(od_matcher *matcher, od_group group, const od_match_feature *feature,
                         od_error *error)
{
    od_match_value *values = od_arena_alloc(&matcher->arena, matcher->rules.column_count + 1, sizeof *values);
    if (!values)
        return od_no_memory(error);
    memcpy(values, feature->values, matcher->rules.column_count * sizeof *values);
    od_item item = {.rank = feature->rank,
                    .tie = feature->tie,
                    .values = values,
                    .number = (uint32_t)od_item_count(matcher, group),
                    .keyed = feature->keyed};
    if (group == OD_SAMPLE)
        item.shape = od_footprint_of_box(&matcher->plane, feature->wkb);
    else
        OD_TRY(od_footprint_make(&matcher->plane, feature->wkb, &item.shape, error));
    od_put(&matcher->items[group], &item, sizeof item);
    return od_buffer_check(&matcher->items[group], error);
}

static int by_tie(const void *a, const void *b)
{
    return OD_ORDER(((const od_item *)a)->tie, ((const od_item *)b)->tie);
}

/* By centres, sizes and values, which cost little. */
static od_status pair_roughly(od_matcher *matcher, od_error *error)
{
    OD_TRY(od_candidates_find(matcher, error));
    od_shapes_compare(matcher);
    return od_evidence_weigh(matcher, error);
}

od_status od_matcher_run(od_matcher *matcher, od_error *error)
{
    for (od_group group = 0; group < OD_GROUP_COUNT; group++)
        od_sort(matcher->items[group].data, od_item_count(matcher, group), sizeof(od_item), 0, by_tie);
    OD_TRY(od_shapes_survey(matcher, error));
    OD_TRY(od_values_survey(matcher, error));
    OD_TRY(pair_roughly(matcher, error));
    OD_TRY(od_shapes_find_offset(matcher, error));
    if (matcher->offset.x != 0 || matcher->offset.y != 0)
        OD_TRY(pair_roughly(matcher, error));
    OD_TRY(od_shapes_overlay(matcher, error));
    OD_TRY(od_evidence_weigh(matcher, error));
    OD_TRY(od_arena_check(&matcher->plane.arena, error));
    return od_relations_find(matcher, error);
}

const od_match_outcome *od_matcher_outcome(const od_matcher *matcher, uint32_t number)
{
    return &matcher->outcomes[number];
}

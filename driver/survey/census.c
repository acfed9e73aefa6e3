#include "survey/census.h"

#include <math.h>
#include <stdlib.h>

#include "base/progress.h"
#include "base/sort.h"

enum { SAMPLE_ROWS = 1 << 15, FEWEST_NEIGHBOURS = 8 };

typedef struct entry {
    uint64_t hash, row;
} entry;

od_status od_census_init(od_census *census, od_survey *survey, od_error *error)
{
    size_t older = survey->extracts[0].cell_hashes.rows, newer = survey->extracts[1].cell_hashes.rows;
    size_t rows = older > newer ? older : newer;
    *census = (od_census){.survey = survey};
    while (rows >> census->shift > SAMPLE_ROWS)
        census->shift++;
    for (size_t i = 0; i < 2; i++)
        census->columns[i] = calloc(rows + 1, sizeof(uint64_t));
    return census->columns[0] && census->columns[1] ? OGRDELTA_OK : od_no_memory(error);
}

void od_census_free(od_census *census)
{
    for (size_t i = 0; i < 2; i++) {
        free(census->columns[i]);
        od_buffer_free(&census->samples[i]);
    }
}

static od_status load(const od_census *census, const od_trait *trait, size_t side, uint64_t *out,
                      od_error *error)
{
    const od_extract *extract = &census->survey->extracts[side];
    OD_TRY(od_progress(od_survey_progress, census->survey, 0, error));
    return od_cell_hashes_load(&extract->cell_hashes, od_hash_column(extract, trait, side), out, error);
}

/* Leaves the hash of each row's key in the first of `columns`: 0 where all its parts are null. */
static od_status hash_keys(od_census *census, const od_candidate *candidate, size_t side, od_error *error)
{
    size_t rows = census->survey->extracts[side].cell_hashes.rows;
    uint64_t *hashes = census->columns[0], *cell_hashes = census->columns[1];
    memset(hashes, 0, rows * sizeof *hashes);
    for (size_t part = 0; rows && part < candidate->part_count; part++) {
        OD_TRY(load(census, candidate->parts[part], side, cell_hashes, error));
        for (size_t row = 0; row < rows; row++)
            if (cell_hashes[row])
                hashes[row] = od_hash_mix(hashes[row] + part, cell_hashes[row]);
    }
    return OGRDELTA_OK;
}

static int by_row(const void *a, const void *b)
{
    return OD_ORDER(((const entry *)a)->row, ((const entry *)b)->row);
}

/* One key may have most of the rows, so the sample has a limit. */
static od_status take_sample(od_census *census, const od_candidate *candidate, size_t side, od_error *error)
{
    od_buffer *sample = &census->samples[side];
    const uint64_t *hashes = census->columns[0], mask = (UINT64_C(1) << census->shift) - 1;
    OD_TRY(hash_keys(census, candidate, side, error));
    sample->size = 0;
    for (size_t row = 0; row < census->survey->extracts[side].cell_hashes.rows; row++)
        if (!(hashes[row] & mask) && OD_ITEM_COUNT(sample, entry) < (size_t)4 * SAMPLE_ROWS)
            od_put(sample, &(entry){hashes[row], row}, sizeof(entry));
    if (sample->size)
        od_sort(sample->data, OD_ITEM_COUNT(sample, entry), sizeof(entry), 0, by_row);
    return od_buffer_check(sample, error);
}

static void count_sample(const od_census *census, size_t side, od_candidate *candidate)
{
    const entry *entries = OD_ITEMS(&census->samples[side], entry);
    size_t count = OD_ITEM_COUNT(&census->samples[side], entry), distinct = 0;
    size_t rows = census->survey->extracts[side].cell_hashes.rows;
    for (size_t i = 0, run = 0; i < count; i++) {
        run = i && entries[i].hash == entries[i - 1].hash ? run + 1 : 1;
        distinct += run == 1;
        candidate->most = run > candidate->most ? run : candidate->most;
    }
    /* A sample can miss the few values that most rows have; it is then too small. */
    bool too_small = 10 * (count << census->shift) < 9 * rows && rows >> census->shift > SAMPLE_ROWS / 32;
    if (too_small)
        candidate->share = fmin(candidate->share, (double)(distinct << census->shift) / (double)rows);
    else if (count)
        candidate->share = fmin(candidate->share, (double)distinct / (double)count);
    candidate->repeats += count - distinct;
    candidate->unique &= !too_small && count == distinct && (!count || entries[0].hash != 0);
}

od_status od_census_count(od_census *census, od_candidate *candidate, od_error *error)
{
    candidate->share = 1;
    candidate->repeats = candidate->most = 0;
    candidate->unique = true;
    for (size_t side = 0; side < census->survey->extract_count; side++) {
        OD_TRY(take_sample(census, candidate, side, error));
        count_sample(census, side, candidate);
    }
    return OGRDELTA_OK;
}

od_status od_census_confirm(od_census *census, od_candidate *candidate, od_error *error)
{
    candidate->repeats = 0;
    for (size_t side = 0; side < census->survey->extract_count; side++) {
        size_t rows = census->survey->extracts[side].cell_hashes.rows, repeats = 0;
        uint64_t *hashes = census->columns[0];
        OD_TRY(hash_keys(census, candidate, side, error));
        od_sort(hashes, rows, sizeof *hashes, 0, NULL);
        for (size_t row = 0; row < rows; row++)
            repeats += hashes[row] == (row ? hashes[row - 1] : 0);
        candidate->repeats = repeats > candidate->repeats ? repeats : candidate->repeats;
    }
    candidate->unique = candidate->repeats == 0;
    return OGRDELTA_OK;
}

static od_status match(od_census *census, od_candidate *candidate, od_error *error)
{
    OD_TRY(take_sample(census, candidate, 0, error));
    OD_TRY(take_sample(census, candidate, 1, error));
    const entry *older = OD_ITEMS(&census->samples[0], entry), *newer = OD_ITEMS(&census->samples[1], entry);
    size_t newer_count = OD_ITEM_COUNT(&census->samples[1], entry);
    candidate->older_count = OD_ITEM_COUNT(&census->samples[0], entry);
    candidate->matches =
        od_arena_alloc(&census->survey->arena, candidate->older_count + 1, sizeof(od_row_pair));
    if (!candidate->matches)
        return od_no_memory(error);
    for (size_t i = 0, j = 0; i < candidate->older_count && j < newer_count;) {
        int order = OD_ORDER(older[i].hash, newer[j].hash);
        if (order == 0)
            candidate->matches[candidate->match_count++] = (od_row_pair){{older[i].row, newer[j].row}};
        i += order <= 0;
        j += order >= 0;
    }
    return OGRDELTA_OK;
}

/* Where a place lies along a Z-order curve through the box. */
static uint64_t along_curve(const od_box *box, double x, double y)
{
    double scale = INT32_MAX / fmax(box->max_x - box->min_x, box->max_y - box->min_y);
    uint64_t column = (uint64_t)fmin(fmax((x - box->min_x) * scale, 0), INT32_MAX), place = 0;
    uint64_t row = (uint64_t)fmin(fmax((y - box->min_y) * scale, 0), INT32_MAX);
    for (unsigned bit = 0; bit < 31; bit++)
        place |= (column >> bit & 1) << 2 * bit | (row >> bit & 1) << (2 * bit + 1);
    return place;
}

/* The middles of all geometries of both deliveries, in the order of the curve. An entry has twice its row,
 * plus its side. */
static od_status list_places(od_census *census, od_buffer *places, od_error *error)
{
    const od_extract *extracts = census->survey->extracts;
    od_box box = extracts[0].box;
    od_box_extend(&box, &extracts[1].box);
    places->size = 0;
    for (size_t side = 0; side < 2; side++) {
        for (size_t axis = 0; axis < 2; axis++)
            OD_TRY(od_cell_hashes_load(&extracts[side].cell_hashes,
                                       extracts[side].schema.count + OD_HASH_X + axis, census->columns[axis],
                                       error));
        for (size_t row = 0; row < extracts[side].cell_hashes.rows; row++) {
            double x = od_real_of_hash(census->columns[0][row]), y = od_real_of_hash(census->columns[1][row]);
            if (!isnan(x))
                od_put(places, &(entry){along_curve(&box, x, y), 2 * row + side}, sizeof(entry));
        }
    }
    if (places->size)
        od_sort(places->data, OD_ITEM_COUNT(places, entry), sizeof(entry), 0, by_row);
    return od_buffer_check(places, error);
}

/* For geometries that all moved a little: pairs those that are much nearer to each other than to the next
 * ones. That finds most features again, and about a tenth of those that are unrelated. */
static od_status match_neighbours(od_census *census, od_candidate *candidate, od_error *error)
{
    OD_TRY(list_places(census, &census->samples[0], error));
    const entry *places = OD_ITEMS(&census->samples[0], entry);
    size_t count = OD_ITEM_COUNT(&census->samples[0], entry), found = 0, sampled = 0;
    size_t step = (size_t)1 << census->shift,
           older_count = census->survey->extracts[0].cell_hashes.rows / step;
    od_row_pair *pairs = od_arena_alloc(&census->survey->arena, older_count + 1, sizeof *pairs);
    if (!pairs)
        return od_no_memory(error);
    for (const entry *at = places; count >= FEWEST_NEIGHBOURS && at + 1 < places + count; at++) {
        uint64_t far = 4 * (at[1].hash - at->hash), side = at->row & 1;
        if (side != (at[1].row & 1) && (at == places || far < at->hash - at[-1].hash) &&
            (at + 2 == places + count || far < at[2].hash - at[1].hash) && found++ % step == 0)
            pairs[sampled++] = (od_row_pair){{at[side].row / 2, at[!side].row / 2}};
    }
    if (sampled * candidate->older_count > candidate->match_count * older_count && older_count) {
        candidate->matches = pairs;
        candidate->match_count = sampled;
        candidate->older_count = older_count;
    }
    return OGRDELTA_OK;
}

static od_status load_both(od_census *census, const od_trait *trait, od_error *error)
{
    OD_TRY(load(census, trait, 0, census->columns[0], error));
    return load(census, trait, 1, census->columns[1], error);
}

static bool agrees(const od_census *census, const od_row_pair *match)
{
    return census->columns[0][match->rows[0]] == census->columns[1][match->rows[1]];
}

static size_t count_agreeing(const od_census *census, const od_row_pair *matches, size_t count)
{
    size_t agreeing = 0;
    for (size_t i = 0; i < count; i++)
        agreeing += agrees(census, &matches[i]);
    return agreeing;
}

/* Whether the column stays the same under the key on most of the rows where it would not by chance. */
static bool is_steady(const od_census *census, const od_candidate *key)
{
    size_t count = key->match_count, by_chance = 0;
    for (size_t i = 0; count > 1 && i < count; i++)
        by_chance += agrees(
            census, &(od_row_pair){{key->matches[i].rows[0], key->matches[(i + count / 2) % count].rows[1]}});
    return 2 * count_agreeing(census, key->matches, count) > key->older_count + by_chance;
}

/* A column tells features apart if it mostly stays the same under some key, and the better the more values it
 * has. Its vote on each match is added to `votes`. */
static void vote(const od_census *census, const od_trait *trait, const od_candidate *candidates, size_t count,
                 double *votes)
{
    double weight = log2(fmax(1, trait->share * (double)census->survey->extracts[0].cell_hashes.rows));
    bool steady = false;
    for (const od_candidate *key = candidates; key < candidates + count; key++)
        steady |= is_steady(census, key);
    for (const od_candidate *key = candidates; steady && key < candidates + count; key++)
        for (size_t i = 0; i < key->match_count; i++)
            *votes++ += agrees(census, &key->matches[i]) ? weight : -weight;
}

od_status od_census_follow(od_census *census, od_candidate *candidates, size_t count, od_error *error)
{
    od_survey *survey = census->survey;
    size_t total = 0;
    for (od_candidate *key = candidates; key < candidates + count; key++) {
        if (!key->matches) {
            OD_TRY(match(census, key, error));
            if (key->parts[0]->is_geometry && !survey->identity && 2 * key->match_count < key->older_count)
                OD_TRY(match_neighbours(census, key, error));
        }
        total += key->match_count;
    }
    double *votes = od_arena_alloc(&survey->arena, total + 1, sizeof *votes);
    if (!votes)
        return od_no_memory(error);
    for (const od_trait *trait = survey->traits; trait < survey->traits + survey->trait_count; trait++) {
        if (!trait->shared || trait->counts || trait->hints.row_number)
            continue;
        OD_TRY(load_both(census, trait, error));
        vote(census, trait, candidates, count, votes);
    }
    for (od_candidate *key = candidates; key < candidates + count; key++) {
        size_t kept = 0, confirmed = 0;
        for (size_t i = 0; i < key->match_count; i++, votes++) {
            kept += *votes > -1e-9;
            confirmed += *votes > 1e-9;
        }
        key->kept = kept ? (double)kept / (double)key->older_count : 0;
        key->confirmed = kept ? (double)confirmed / (double)key->older_count : 0;
    }
    return OGRDELTA_OK;
}

od_status od_census_changes(od_census *census, od_error *error)
{
    od_survey *survey = census->survey;
    for (od_trait *trait = survey->traits;
         survey->match_count && trait < survey->traits + survey->trait_count; trait++) {
        if (!trait->shared)
            continue;
        OD_TRY(load_both(census, trait, error));
        trait->changed = 1 - (double)count_agreeing(census, survey->matches, survey->match_count) /
                                 (double)survey->match_count;
    }
    return OGRDELTA_OK;
}

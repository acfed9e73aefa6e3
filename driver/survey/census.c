#include "survey/census.h"

#include <math.h>
#include <stdlib.h>

#include "base/progress.h"
#include "base/sort.h"

enum { SAMPLE_ROWS = 1 << 15 };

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
    candidate->matches = od_arena_alloc(&census->survey->arena, candidate->older_count + 1, sizeof(od_match));
    if (!candidate->matches)
        return od_no_memory(error);
    for (size_t i = 0, j = 0; i < candidate->older_count && j < newer_count;) {
        int order = OD_ORDER(older[i].hash, newer[j].hash);
        if (order == 0)
            candidate->matches[candidate->match_count++] = (od_match){{older[i].row, newer[j].row}};
        i += order <= 0;
        j += order >= 0;
    }
    return OGRDELTA_OK;
}

static od_status load_both(od_census *census, const od_trait *trait, od_error *error)
{
    OD_TRY(load(census, trait, 0, census->columns[0], error));
    return load(census, trait, 1, census->columns[1], error);
}

static bool agrees(const od_census *census, const od_match *match)
{
    return census->columns[0][match->rows[0]] == census->columns[1][match->rows[1]];
}

static size_t count_agreeing(const od_census *census, const od_match *matches, size_t count)
{
    size_t agreeing = 0;
    for (size_t i = 0; i < count; i++)
        agreeing += agrees(census, &matches[i]);
    return agreeing;
}

/* A column tells features apart if it mostly stays the same under some key, and the better the more values it
 * has. Its vote on each match is added to `votes`. */
static void vote(const od_census *census, const od_trait *trait, const od_candidate *candidates, size_t count,
                 double *votes)
{
    double weight = log2(fmax(1, trait->share * (double)census->survey->extracts[0].cell_hashes.rows));
    bool steady = false;
    for (const od_candidate *key = candidates; key < candidates + count; key++)
        steady |= 2 * count_agreeing(census, key->matches, key->match_count) > key->older_count;
    for (const od_candidate *key = candidates; steady && key < candidates + count; key++)
        for (size_t i = 0; i < key->match_count; i++)
            *votes++ += agrees(census, &key->matches[i]) ? weight : -weight;
}

od_status od_census_follow(od_census *census, od_candidate *candidates, size_t count, od_error *error)
{
    od_survey *survey = census->survey;
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        if (!candidates[i].matches)
            OD_TRY(match(census, &candidates[i], error));
        total += candidates[i].match_count;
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
        size_t kept = 0;
        for (size_t i = 0; i < key->match_count; i++)
            kept += *votes++ > -1e-9;
        key->kept = kept ? (double)kept / (double)key->older_count : 0;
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

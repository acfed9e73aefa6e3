/* Chooses the key. Names and uniqueness give each candidate a prior; with two deliveries, how many features
 * it follows from one to the other counts for more. A candidate that is not sound, such as a row number, runs
 * only to show what matching would find: if it wins, the policy gets `match`. */
#include <cpl_string.h>
#include <math.h>
#include <stdlib.h>

#include "base/sort.h"
#include "survey/census.h"

enum { MOST_CANDIDATES = 24, MOST_OF_A_KIND = 4, MOST_PARTS_TRIED = 12, MOST_PARTS = 4, LONGEST_PART = 250 };

/* Priors are on the scale of od_rank. */
static const double EACH_FURTHER_PART = -0.75, A_FEW_REPEATS = -1.5, SOME_REPEATS = -3, MANY_REPEATS = -8,
                    GEOMETRY = -5, COUNTING_ID = 1.5, ROW_NUMBER = -4, FREE_TEXT = -3,
                    UNTRIED_GLOBAL_ID = 2.25;
static const double PRIOR_WEIGHT = 0.004, NEAR_UNIQUE = 0.9;

typedef struct contest {
    od_survey *survey;
    od_census census;
    od_trait **parts; /* the columns that may be in a key, the most promising first */
    size_t part_count;
    od_candidate candidates[MOST_CANDIDATES];
    size_t count;
} contest;

static bool numbers_rows(const od_trait *trait)
{
    return trait->counts || trait->hints.row_number;
}

/* Sentences, which get edited. A name may have more words than other text before it is one. */
static bool is_free_text(const od_trait *trait)
{
    const od_profile *all = &trait->all;
    uint64_t gaps = trait->hints.rank == OD_RANK_NAME ? 5 : 3;
    return trait->hints.rank < OD_RANK_CODE && all->gaps && !od_profile_fits(all, OD_TYPE_DATETIME) &&
           (trait->hints.prose || all->gaps >= gaps * all->values);
}

static double rank_of(const od_survey *survey, const od_trait *trait)
{
    if (survey->signals && trait->hints.lists)
        return OD_RANK_ID + (trait->hints.rank != OD_RANK_ID);
    if (is_free_text(trait))
        return FREE_TEXT;
    if (trait->hints.global_id && !od_survey_can_measure(survey))
        return UNTRIED_GLOBAL_ID;
    bool is_number = od_profile_fits(&trait->all, OD_TYPE_NUMBER) && trait->all.values;
    return trait->hints.rank == OD_RANK_OTHER && is_number ? OD_RANK_NUMBER : trait->hints.rank;
}

/* `most` rows share one value. Among otherwise distinct values, such as -1, that stands for null. */
static bool may_be_part(const od_survey *survey, const od_trait *trait, size_t most)
{
    const od_profile *all = &trait->all;
    const od_hints *hints = &trait->hints;
    double rows = (double)(all->values + all->nulls);
    bool named = hints->rank >= OD_RANK_CODE, is_time = od_profile_fits(all, OD_TYPE_DATETIME);
    bool is_amount = od_profile_fits(all, OD_TYPE_NUMBER) && (hints->measure || (all->fractional && !named));
    bool has_stand_in =
        trait->share > 0.5 && (double)most > fmax(3, 0.01 * rows / (double)survey->extract_count);
    if (trait->is_geometry || od_name_equal(trait->name, "geometry") || trait->use != OD_USE_HASHED)
        return false;
    if (hints->stamp || hints->derived || ((hints->edited || hints->export) && is_time) ||
        (survey->signals && hints->signal != OD_SIGNAL_NONE))
        return false;
    return !(is_amount && all->values) && !has_stand_in && all->longest <= LONGEST_PART &&
           all->natural != OD_TYPE_JSON && (double)all->nulls <= (named ? 0.1 : 0.01) * rows;
}

static int by_promise(const void *left, const void *right)
{
    const od_trait *a = *(od_trait *const *)left, *b = *(od_trait *const *)right;
    return a->promise != b->promise ? OD_ORDER(b->promise, a->promise) : OD_ORDER(a, b);
}

static od_status list_parts(contest *state, od_error *error)
{
    od_survey *survey = state->survey;
    state->parts = od_arena_alloc(&survey->arena, survey->trait_count + 1, sizeof(od_trait *));
    if (!state->parts)
        return od_no_memory(error);
    for (od_trait *trait = survey->traits; trait < survey->traits + survey->trait_count; trait++) {
        od_candidate alone = {.parts = &trait, .part_count = 1};
        if (!trait->shared)
            continue;
        OD_TRY(od_census_count(&state->census, &alone, error));
        trait->share = alone.share;
        trait->promise = rank_of(survey, trait) + 4 * trait->share;
        if (may_be_part(survey, trait, alone.most) && !numbers_rows(trait))
            state->parts[state->part_count++] = trait;
    }
    qsort(state->parts, state->part_count, sizeof(od_trait *), by_promise);
    return OGRDELTA_OK;
}

static double prior_of(const od_survey *survey, const od_candidate *key)
{
    const od_trait *first = key->parts[0];
    if (first->is_geometry)
        return GEOMETRY;
    if (numbers_rows(first))
        return first->hints.row_number || first->hints.rank < OD_RANK_CODE ? ROW_NUMBER : COUNTING_ID;
    double prior = EACH_FURTHER_PART * (double)(key->part_count - 1);
    /* Of two composite keys, that with fewer values in its parts is less likely to be unique by chance. */
    for (size_t i = 0; i < key->part_count; i++)
        prior += rank_of(survey, key->parts[i]) / (double)key->part_count - 0.01 * key->parts[i]->share;
    if (key->unique)
        return prior;
    return prior + (key->share >= 0.99          ? A_FEW_REPEATS
                    : key->share >= NEAR_UNIQUE ? SOME_REPEATS
                                                : MANY_REPEATS);
}

static od_status try_parts(contest *state, od_trait *const *parts, size_t count, od_candidate *key,
                           od_error *error)
{
    *key = (od_candidate){.parts = od_arena_alloc(&state->survey->arena, count, sizeof(od_trait *)),
                          .part_count = count};
    if (!key->parts)
        return od_no_memory(error);
    memcpy(key->parts, parts, count * sizeof(od_trait *));
    OD_TRY(od_census_count(&state->census, key, error));
    key->prior = prior_of(state->survey, key);
    return OGRDELTA_OK;
}

/* Keeps the best few of those entered since `first`. */
static void enter(contest *state, size_t first, const od_candidate *key)
{
    od_candidate *worst = &state->candidates[first];
    if (state->count < first + MOST_OF_A_KIND) {
        state->candidates[state->count++] = *key;
        return;
    }
    for (od_candidate *other = worst; other < state->candidates + state->count; other++)
        worst = other->prior <= worst->prior ? other : worst;
    if (key->prior > worst->prior)
        *worst = *key;
}

static od_status enter_singles(contest *state, od_error *error)
{
    od_candidate key;
    for (size_t i = 0; i < state->part_count; i++) {
        if (state->parts[i]->share < NEAR_UNIQUE)
            continue;
        OD_TRY(try_parts(state, &state->parts[i], 1, &key, error));
        enter(state, 0, &key);
    }
    return OGRDELTA_OK;
}

/* Adds the column that tells most rows apart, until the key is unique or stops gaining. */
static od_status extend(contest *state, od_candidate key, od_error *error)
{
    size_t first = state->count;
    for (bool gained = true; gained && key.part_count < MOST_PARTS && !key.unique;) {
        od_trait *parts[MOST_PARTS];
        od_candidate best = key, longer;
        memcpy(parts, key.parts, key.part_count * sizeof(od_trait *));
        for (size_t i = 0; i < state->part_count && i < MOST_PARTS_TRIED; i++) {
            parts[key.part_count] = state->parts[i];
            if (state->parts[i]->share == 1)
                continue;
            OD_TRY(try_parts(state, parts, key.part_count + 1, &longer, error));
            if (longer.share > best.share + (state->census.shift ? 0.02 : 0) ||
                (longer.unique && !best.unique))
                best = longer;
        }
        gained = best.part_count > key.part_count;
        key = best;
        if (gained)
            enter(state, first, &key);
    }
    return OGRDELTA_OK;
}

static od_status enter_composites(contest *state, od_error *error)
{
    od_trait *parts[MOST_PARTS_TRIED];
    od_candidate key, widest = {0};
    size_t count = 0, first_unique = state->count;
    for (size_t i = 0; i < state->part_count && count < MOST_PARTS_TRIED; i++)
        if (state->parts[i]->share < 1 && state->parts[i]->all.varies)
            parts[count++] = state->parts[i];
    if (count)
        OD_TRY(try_parts(state, parts, 1, &widest, error));
    for (size_t i = 0; i < count; i++) {
        for (size_t j = i + 1; j < count; j++) {
            OD_TRY(try_parts(state, (od_trait *[]){parts[i], parts[j]}, 2, &key, error));
            if (key.share > widest.share)
                widest = key;
            enter(state, first_unique, &key);
        }
    }
    if (count == 1)
        enter(state, state->count, &widest);
    return count ? extend(state, widest, error) : OGRDELTA_OK;
}

static od_status enter_last_resorts(contest *state, od_error *error)
{
    od_survey *survey = state->survey;
    size_t first = state->count;
    od_candidate key;
    for (od_trait *trait = survey->traits; trait < survey->traits + survey->trait_count; trait++) {
        if (!trait->shared || !numbers_rows(trait) || trait->share < 1 || !od_survey_can_measure(survey))
            continue;
        OD_TRY(try_parts(state, &trait, 1, &key, error));
        enter(state, first, &key);
    }
    /* Where nothing else is left, any column does: under `pair`, rows with one key are told apart. */
    od_trait *last = NULL;
    for (od_trait *trait = survey->traits; trait < survey->traits + survey->trait_count; trait++) {
        if (!trait->shared || trait->use != OD_USE_HASHED || (trait->is_geometry && survey->signals))
            continue;
        if (!last || trait->is_geometry ||
            (!last->is_geometry && !numbers_rows(trait) &&
             (numbers_rows(last) || trait->share > last->share)))
            last = trait;
    }
    if (!last)
        return OGRDELTA_OK;
    OD_TRY(try_parts(state, &last, 1, &key, error));
    key.prior = last->is_geometry ? GEOMETRY : MANY_REPEATS;
    enter(state, state->count, &key);
    return OGRDELTA_OK;
}

/* A row number has to follow features as well as any other key, and far better than a well-named one. */
static bool is_outdone(const contest *state, const od_candidate *key)
{
    if (!numbers_rows(key->parts[0]))
        return false;
    double slack = state->census.shift ? 0.002 : 0;
    double good_prior = key->prior == COUNTING_ID ? OD_RANK_NAME + 0.25 : SOME_REPEATS;
    bool outdone = key->kept < 0.5;
    for (const od_candidate *other = state->candidates; other < state->candidates + state->count; other++)
        if (!numbers_rows(other->parts[0]))
            outdone |= other->kept > key->kept + slack ||
                       (other->prior > good_prior && other->kept >= 0.7 * key->confirmed);
    return outdone;
}

static double score_of(const contest *state, const od_candidate *key)
{
    /* Among keys that repeat a lot, the chance matches of a coarser one must not count for it. */
    double coarseness = key->share < NEAR_UNIQUE && !key->parts[0]->is_geometry ? key->share : 1;
    /* An id that counts the rows may keep its place while the name, the only other witness, is edited. */
    bool outlasts =
        key->prior == COUNTING_ID && (double)key->match_count > key->kept * (double)key->older_count + 0.5;
    return (key->kept + 1) * coarseness + PRIOR_WEIGHT * (key->prior + outlasts) -
           (is_outdone(state, key) ? 4 : 0);
}

static od_rank best_rank(const od_candidate *key)
{
    od_rank rank = OD_RANK_NUMBER;
    for (size_t i = 0; i < key->part_count; i++)
        rank = key->parts[i]->hints.rank > rank ? key->parts[i]->hints.rank : rank;
    return rank;
}

/* What is wrong with the key, as the end of a sentence about it; NULL if it is sound. */
static const char *flaw_of(const od_survey *survey, const od_candidate *key)
{
    if (key->parts[0]->is_geometry)
        return "changes when a feature moves";
    if (numbers_rows(key->parts[0]) && key->prior != COUNTING_ID)
        return "is a row number";
    for (size_t i = 0; i < key->part_count; i++)
        if (is_free_text(key->parts[i]))
            return "holds free text";
    if (survey->whole && !survey->extracts[0].cell_hashes.rows && !od_newest(survey)->cell_hashes.rows &&
        best_rank(key) < OD_RANK_ID)
        return "has no values to judge it by";
    /* A geometry says more about a feature than columns that nobody meant as its key. */
    bool by_chance = survey->hashes_geometry && best_rank(key) < OD_RANK_CODE;
    if (key->share < NEAR_UNIQUE || (by_chance && !key->unique))
        return "repeats";
    return by_chance && key->part_count > 1 && best_rank(key) < OD_RANK_NAME ? "may be unique by chance"
                                                                             : NULL;
}

/* Whether the sound `key` serves although `leader` finds more features again. Rows come and go, and in a
 * rolling feed all do, so an id falls only where the leader finds most of the features that it loses. */
static bool holds_its_own(const contest *state, const od_candidate *key, const od_candidate *leader)
{
    const od_extract *extracts = state->survey->extracts;
    bool named = best_rank(key) >= OD_RANK_CODE;
    double findable =
        fmin(1, (double)extracts[1].cell_hashes.rows / fmax(1, (double)extracts[0].cell_hashes.rows));
    bool loses_little = leader->kept - key->kept <= fmax(0, findable - key->kept) / 2;
    if (!flaw_of(state->survey, leader))
        return named && key->prior > leader->prior && loses_little;
    return named ? loses_little || key->kept >= 0.9 * leader->kept : key->kept >= leader->kept;
}

static od_candidate *best_of(contest *state)
{
    od_candidate *leader = NULL, *best = NULL, *end = state->candidates + state->count;
    for (od_candidate *key = state->candidates; key < end; key++)
        if (!leader || score_of(state, key) > score_of(state, leader))
            leader = key;
    for (od_candidate *key = state->candidates; key < end; key++)
        if (!flaw_of(state->survey, key) && !is_outdone(state, key) && holds_its_own(state, key, leader) &&
            (!best || key->prior > best->prior))
            best = key;
    return best ? best : leader;
}

/* The winner's uniqueness is checked on all rows, which may cost it the lead. NULL without candidates. */
static od_status pick(contest *state, od_candidate **winner, od_error *error)
{
    if (od_survey_can_measure(state->survey))
        OD_TRY(od_census_follow(&state->census, state->candidates, state->count, error));
    for (bool decided = false; !decided;) {
        od_candidate *best = *winner = best_of(state);
        if (!best)
            break;
        bool seemed_unique = best->unique;
        OD_TRY(od_census_confirm(&state->census, best, error));
        decided = best->unique || !seemed_unique;
        if (!decided)
            best->prior += A_FEW_REPEATS;
    }
    return OGRDELTA_OK;
}

static od_status find_key(contest *state, od_candidate **winner, od_error *error)
{
    OD_TRY(enter_singles(state, error));
    OD_TRY(pick(state, winner, error));
    const od_candidate *key = *winner;
    if (key && key->unique && key->prior > OD_RANK_NAME &&
        (!od_survey_can_measure(state->survey) || key->kept >= 0.9))
        return OGRDELTA_OK;
    OD_TRY(enter_composites(state, error));
    OD_TRY(enter_last_resorts(state, error));
    return pick(state, winner, error);
}

static od_status find_named(od_survey *survey, const char *name, od_trait **found, od_error *error)
{
    od_strings names = {0};
    int renamed = od_strings_find_name(&survey->rename_from, name);
    name = renamed < 0 ? name : survey->rename_to.items[renamed];
    for (od_trait *trait = survey->traits; trait < survey->traits + survey->trait_count; trait++) {
        *found = trait;
        if (trait->shared && od_name_equal(trait->name, name))
            return trait->use == OD_USE_KEY
                       ? od_fail_as(error, OGRDELTA_USAGE, "the key names \"%s\" twice", name)
                       : OGRDELTA_OK;
        if (trait->shared)
            od_strings_add(&names, &survey->arena, trait->name);
    }
    const char *nearest = od_nearest(name, names.items, names.count);
    return od_fail_as(error, OGRDELTA_USAGE, "the key names \"%s\", which is not a column of %s; %s %s%s",
                      name, survey->extract_count == 2 ? "both deliveries" : od_newest(survey)->label,
                      nearest ? "did you mean" : "choose from",
                      nearest ? nearest : od_strings_joined(&names, ", ", &survey->arena),
                      nearest ? "?" : "");
}

static char **split_key(const char *key)
{
    return CSLTokenizeString2(key, ",", CSLT_HONOURSTRINGS | CSLT_STRIPLEADSPACES);
}

/* One of several layers takes the first of the keys for all whose columns it has. */
static void take_offered_key(od_survey *survey)
{
    for (size_t i = 0; survey->whole && !survey->identity && i < survey->whole->identities.count; i++) {
        const char *key = survey->whole->identities.items[i];
        char **names = split_key(key);
        bool has_all = CSLCount(names) > 0;
        for (char **name = names; has_all && *name; name++)
            has_all = find_named(survey, *name, &(od_trait *){NULL}, &(od_error){0}) == OGRDELTA_OK;
        survey->identity = survey->given_key = has_all ? key : NULL;
        CSLDestroy(names);
    }
}

static od_status take_named_key(contest *state, od_candidate **winner, od_error *error)
{
    od_status status = OGRDELTA_OK;
    od_candidate *key = *winner = &state->candidates[state->count++];
    char **names = split_key(state->survey->identity);
    key->parts = od_arena_alloc(&state->survey->arena, (size_t)CSLCount(names) + 1, sizeof(od_trait *));
    if (!key->parts)
        OD_GOTO(od_no_memory(error));
    if (!CSLCount(names))
        OD_GOTO(od_fail_as(error, OGRDELTA_USAGE, "the key names no column"));
    for (char **name = names; *name; name++) {
        OD_GOTO(find_named(state->survey, *name, &key->parts[key->part_count], error));
        key->parts[key->part_count++]->use = OD_USE_KEY;
    }
    if (od_survey_can_measure(state->survey))
        OD_GOTO(od_census_follow(&state->census, key, 1, error));
    status = od_census_confirm(&state->census, key, error);
cleanup:
    CSLDestroy(names);
    return status;
}

static void explain_key(const od_survey *survey, const od_candidate *key, od_buffer *text)
{
    const od_trait *first = key->parts[0];
    const char *flaw = survey->identity ? NULL : flaw_of(survey, key);
    if (first->is_geometry)
        od_put_text(text,
                    "A moved feature is a delete and an insert, and rows with one geometry are paired up.");
    else if (!od_newest(survey)->cell_hashes.rows)
        od_put_text(text, "There are no rows to check it by.");
    else if (key->unique && od_newest(survey)->cell_hashes.rows == 1)
        od_put_text(text, "There is only one row to check it by.");
    else if (key->unique)
        od_buffer_printf(text, "Unique %sin all %s rows.", key->part_count > 1 ? "together " : "",
                         od_grouped(od_newest(survey)->cell_hashes.rows).text);
    else
        od_buffer_printf(
            text, "%s of the rows repeat%s a key or %s none, so rows with one key are paired up.",
            od_grouped(key->repeats).text, key->repeats == 1 ? "s" : "", key->repeats == 1 ? "has" : "have");
    if (flaw)
        od_buffer_printf(text, " It is no sound key, as it %s.", flaw);
    else if (numbers_rows(first) && !survey->identity)
        od_put_text(text, " It counts the rows in order; if the supplier may renumber them, use -match.");
    else if (first->hints.global_id && !od_survey_can_measure(survey) && !survey->identity)
        od_put_text(text,
                    " Many exports make it anew; give init a second delivery to find out, or use -match.");
    else if (od_survey_can_measure(survey) && !first->is_geometry && !survey->identity && !survey->signals &&
             2 * key->match_count < key->older_count)
        od_put_text(text, " Most of its older values are gone, as in a rolling feed; if the supplier makes "
                          "it anew with each export, use -match.");
}

/* Names the columns that a reader would have taken for the key. */
static void explain_passed_over(const contest *state, const od_candidate *key, od_buffer *text)
{
    const od_survey *survey = state->survey;
    for (const od_trait *trait = survey->traits; trait < survey->traits + survey->trait_count; trait++) {
        bool better_named =
            trait->hints.rank >= OD_RANK_CODE && (survey->match || trait->hints.rank > best_rank(key));
        if (!trait->shared || trait->use != OD_USE_HASHED || trait->share < 0.5 || !trait->all.varies)
            continue;
        if (trait->hints.row_number ? survey->match && !trait->is_fid : trait->counts && better_named)
            od_buffer_printf(text, " %s looks like a row number; if it is permanent, use -key %s.",
                             trait->name, trait->name);
        else if (survey->match && is_free_text(trait))
            od_buffer_printf(text, " %s is free text.", trait->name);
        else if (survey->match && better_named && (trait->share < 1 || trait->all.nulls))
            od_buffer_printf(text, " %s repeats or is null too often.", trait->name);
        else if (survey->match && better_named && trait->changed > 0)
            od_buffer_printf(text, " %s does not stay with its feature.", trait->name);
    }
}

static const char *explain(const contest *state, const od_candidate *key)
{
    od_survey *survey = state->survey;
    od_buffer text = {0};
    if (survey->match == OD_MATCH_ASSIGN)
        od_buffer_printf(&text, "%s rows are matched by their %s, and get lasting ids in this new column.",
                         survey->must_match ? "As asked," : "There is no sound key, so",
                         survey->hashes_geometry ? "shapes and values" : "values");
    else
        explain_key(survey, key, &text);
    if (!survey->identity && !survey->must_match)
        explain_passed_over(state, key, &text);
    return (const char *)od_arena_take(&survey->arena, &text).data;
}

static int by_place(const void *a, const void *b)
{
    return OD_ORDER(*(od_trait *const *)a, *(od_trait *const *)b);
}

/* A table of nothing but row numbers has nothing to be matched by. */
static bool should_match(const od_survey *survey, const od_candidate *key)
{
    bool has_evidence = false;
    for (const od_trait *trait = survey->traits; trait < survey->traits + survey->trait_count; trait++)
        has_evidence |= trait->shared && !trait->is_fid && !numbers_rows(trait);
    return survey->must_match || (has_evidence && flaw_of(survey, key) && !survey->identity &&
                                  !survey->must_not_match && !survey->signals);
}

static od_status adopt(od_survey *survey, const od_candidate *key, od_error *error)
{
    survey->matches = key->matches;
    survey->match_count = key->match_count;
    if (should_match(survey, key))
        survey->match = survey->identity ? OD_MATCH_LINKS : OD_MATCH_ASSIGN;
    if (survey->match == OD_MATCH_ASSIGN) {
        od_strings_add(&survey->key, &survey->arena, od_survey_free_name(survey, "our_", "stable_id"));
        return OGRDELTA_OK;
    }
    if (!survey->identity)
        qsort(key->parts, key->part_count, sizeof(od_trait *), by_place);
    survey->paired = !key->unique;
    for (size_t i = 0; i < key->part_count; i++) {
        key->parts[i]->use = OD_USE_KEY;
        survey->paired |= key->parts[i]->is_geometry;
        od_strings_add(&survey->key, &survey->arena, key->parts[i]->name);
    }
    if (survey->match && survey->paired)
        return od_fail_as(error, OGRDELTA_USAGE,
                          "with -match, the key must be columns that are unique and never null, and %s is "
                          "not; give -match without -key",
                          survey->identity);
    return OGRDELTA_OK;
}

od_status od_survey_choose_key(od_survey *survey, od_error *error)
{
    od_status status;
    contest state = {.survey = survey};
    od_candidate *key = NULL;
    OD_GOTO(od_census_init(&state.census, survey, error));
    OD_GOTO(list_parts(&state, error));
    take_offered_key(survey);
    OD_GOTO((survey->identity ? take_named_key : find_key)(&state, &key, error));
    if (!key && survey->whole)
        goto cleanup;
    if (!key && survey->extract_count == 2)
        OD_GOTO(od_fail(error, "%s and %s have no column in common", survey->extracts[0].label,
                        survey->extracts[1].label));
    if (!key)
        OD_GOTO(od_fail(error, "%s has no column that could be a key", survey->extracts[0].label));
    OD_GOTO(adopt(survey, key, error));
    OD_GOTO(od_census_changes(&state.census, error));
    survey->key_reason = explain(&state, key);
cleanup:
    od_census_free(&state.census);
    return status;
}

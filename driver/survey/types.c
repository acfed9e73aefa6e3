/* The type of each hashed column, and how the text in it is spelt. */
#include "survey/survey.h"
#include "tabular/readings.h"

static const od_profile *profile_in(const od_survey *survey, const od_trait *trait, size_t side)
{
    return trait->columns[side] < 0 ? NULL : &survey->extracts[side].profiles[trait->columns[side]];
}

/* The type that a format gives the column; text if none does. `*agreed`: no delivery gives it another. */
static od_type declared_type(const od_survey *survey, const od_trait *trait, bool *agreed, bool *guessable)
{
    od_type declared = OD_TYPE_UNSET;
    *agreed = true;
    *guessable = false;
    for (size_t side = 0; side < survey->extract_count; side++) {
        const od_profile *profile = profile_in(survey, trait, side);
        if (!profile)
            continue;
        *agreed &= declared == OD_TYPE_UNSET || declared == profile->natural;
        *guessable |= survey->extracts[side].is_table;
        if (declared == OD_TYPE_UNSET || declared == OD_TYPE_TEXT)
            declared = profile->natural;
    }
    return declared;
}

/* Unset for a column that is text, and would be read so anyway. */
static od_type type_of(const od_survey *survey, od_trait *trait)
{
    static const od_type guesses[] = {OD_TYPE_NUMBER, OD_TYPE_DATETIME, OD_TYPE_BOOLEAN, OD_TYPE_JSON};
    const od_profile *all = &trait->all;
    bool agreed, guessable;
    od_type declared = declared_type(survey, trait, &agreed, &guessable);
    if (all->loose) {
        trait->type_reason = "not all of its values are of one type";
        return OD_TYPE_TEXT;
    }
    if (declared != OD_TYPE_TEXT) {
        if (agreed || od_profile_fits(all, declared) || (declared == OD_TYPE_JSON && !all->broken_json))
            return declared;
        if (od_profile_fits(all, OD_TYPE_NUMBER))
            return OD_TYPE_NUMBER;
        trait->type_reason = "the deliveries give it different types";
        return OD_TYPE_TEXT;
    }
    if (!guessable || all->values == all->words)
        return OD_TYPE_UNSET;
    if (all->leading_zeros || (trait->hints.rank >= OD_RANK_CODE && od_profile_fits(all, OD_TYPE_NUMBER))) {
        trait->type_reason = all->leading_zeros ? "leading zeros: 007 is not 7" : "by its name, a code";
        return OD_TYPE_TEXT;
    }
    for (size_t i = 0; i < OD_COUNT(guesses); i++)
        if (od_profile_fits(all, guesses[i]))
            return guesses[i];
    return OD_TYPE_UNSET;
}

static const od_spelling *spelling_of(const od_profile *profile, od_type type)
{
    return type == OD_TYPE_NUMBER ? &profile->number : &profile->date;
}

static bool is_settled(unsigned possible)
{
    return __builtin_popcount(possible) == 1;
}

/* Whether each delivery by itself shows what the column's values mean. */
static bool settles_itself(const od_survey *survey, const od_trait *trait, bool by_custom)
{
    for (size_t side = 0; side < survey->extract_count; side++) {
        const od_profile *profile = profile_in(survey, trait, side);
        const od_spelling *spelling = profile ? spelling_of(profile, trait->type) : NULL;
        if (spelling && (by_custom ? spelling->unusual : spelling->ambiguous) &&
            !is_settled(spelling->possible))
            return false;
    }
    return true;
}

static void note_doubt(od_survey *survey, od_trait *trait)
{
    bool number = trait->type == OD_TYPE_NUMBER, customary = settles_itself(survey, trait, true);
    const char *outcome = !customary ? "so it is compared as text"
                          : number   ? "and is read with a decimal point"
                                     : "and is read with the day first";
    od_strings_add(
        &survey->dialect_reasons, &survey->arena,
        od_arena_printf(&survey->arena, "%s does not show %s, %s. To settle it, set %s%s.", trait->name,
                        number ? "its decimal mark" : "whether day or month comes first", outcome,
                        number ? "source.decimal_separator to '.' or ','" : "source.date_order to dmy or mdy",
                        customary ? ""
                        : number  ? ", and its type to number"
                                  : ", and its type to datetime"));
    if (customary)
        return;
    trait->type_reason = number ? "numbers with an unclear decimal mark" : "dates in an unclear order";
    trait->type = OD_TYPE_TEXT;
    trait->null_words = 0;
}

/* The one convention that all columns of the type fit, or -1. */
static int settle_spelling(od_survey *survey, od_type type)
{
    od_trait *end = survey->traits + survey->trait_count;
    unsigned possible = OD_ANY_CONVENTION;
    for (od_trait *trait = survey->traits; trait < end; trait++)
        if (trait->type == type)
            possible &= spelling_of(&trait->all, type)->possible;
    if (is_settled(possible))
        return __builtin_ctz(possible);
    for (od_trait *trait = survey->traits; trait < end; trait++)
        if (trait->type == type && trait->use != OD_USE_EXCLUDED && !settles_itself(survey, trait, false))
            note_doubt(survey, trait);
    return -1;
}

void od_survey_choose_types(od_survey *survey)
{
    for (od_trait *trait = survey->traits; trait < survey->traits + survey->trait_count; trait++) {
        bool agreed, guessable;
        od_type declared = declared_type(survey, trait, &agreed, &guessable);
        /* A key needs a type only to be the same key in two formats. */
        if (trait->use == OD_USE_NONE || trait->is_geometry || (trait->use == OD_USE_KEY && agreed) ||
            strcmp(trait->name, "*") == 0)
            continue;
        trait->type = type_of(survey, trait);
        trait->type_is_declared = trait->type == declared && agreed && !guessable &&
                                  !survey->extracts[0].schemaless && !survey->extracts[1].schemaless;
        if (trait->type != OD_TYPE_TEXT && trait->type != OD_TYPE_UNSET)
            trait->null_words = trait->all.null_words;
    }
    int mark = settle_spelling(survey, OD_TYPE_NUMBER), order = settle_spelling(survey, OD_TYPE_DATETIME);
    if (mark >= 0)
        survey->dialect.decimal_separator = mark == OD_COMMA ? ',' : '.';
    if (order >= 0)
        survey->dialect.date_order = (od_date_order)(OD_DMY + order);
}

/* What all the values of one column show. */
#ifndef OD_PROFILE_H
#define OD_PROFILE_H

#include "canon/cell.h"

/* Texts that stand for null among numbers or dates. */
enum { OD_NULL_WORD_COUNT = 9 };
extern const char *const od_null_words[OD_NULL_WORD_COUNT];

/* How text of one type is spelt. */
typedef struct od_spelling {
    unsigned possible; /* the conventions of tabular/readings.h that fit every value */
    bool ambiguous;    /* some value has two meanings */
    bool unusual;      /* and custom does not favour one */
} od_spelling;

typedef struct od_profile {
    od_type natural;
    unsigned fits;       /* a bit for each od_type that all values look like */
    unsigned null_words; /* a bit for each that occurs */
    od_spelling number, date;
    uint64_t values, nulls, words; /* `values` includes the null words */
    uint64_t first;                /* the first value's hash */
    uint64_t gaps;                 /* between the words of all its texts */
    size_t longest;
    bool varies, fractional, leading_zeros, broken_json;
    bool loose;   /* some value is not of the type that the format gives the column */
    bool partial; /* some files of the delivery lack the column */
    bool skips;   /* it does not count 0, 1, 2 or 1, 2, 3 down the rows */
} od_profile;

/* Scratch memory. */
typedef struct od_profiler {
    od_cells *cells;
    od_buffer key;
    od_arena arena;
    char separator; /* of a text file, or 0 */
} od_profiler;

od_profile od_profile_of(const od_column *column);

/* Takes the next row's value, and gives its hash. Values that are one key have one hash. */
od_status od_profile_take(od_profiler *profiler, od_profile *profile, const od_value *value, uint64_t *hash,
                          od_error *error);

static inline bool od_profile_fits(const od_profile *profile, od_type type)
{
    return profile->fits >> type & 1;
}

#endif

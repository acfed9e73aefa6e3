/* Counts what a set of columns would do as a key. A sample is the rows whose key's hash ends in zero bits, so
 * it holds all rows of a key, in both deliveries. */
#ifndef OD_CENSUS_H
#define OD_CENSUS_H

#include "survey/survey.h"

typedef struct od_candidate {
    od_trait **parts;
    size_t part_count;
    double prior; /* how much its names and its form speak for it */

    /* In the sample of the worse delivery. */
    double share;   /* distinct keys for each row */
    size_t repeats; /* rows whose key an earlier row has */
    size_t most;    /* rows with one key */
    bool unique;    /* and never null */

    od_row_pair *matches;
    size_t match_count, older_count;
    double kept;      /* the share of older rows that it leads to the same feature in the newer delivery */
    double confirmed; /* the share for which some column bears that out; `kept` also has those that none
                         denies */
} od_candidate;

typedef struct od_census {
    od_survey *survey;
    unsigned shift; /* how many zero bits */
    uint64_t *columns[2];
    od_buffer samples[2];
} od_census;

/* Free it after a failure too. */
od_status od_census_init(od_census *census, od_survey *survey, od_error *error);
void od_census_free(od_census *census);

/* Fills `share`, `repeats`, `most` and `unique` from the sample. */
od_status od_census_count(od_census *census, od_candidate *candidate, od_error *error);

/* Fills `repeats` and `unique` from all rows. */
od_status od_census_confirm(od_census *census, od_candidate *candidate, od_error *error);

/* Fills the matches and `kept` of them all. Each trait's `share` is known by then. */
od_status od_census_follow(od_census *census, od_candidate *candidates, size_t count, od_error *error);

/* Fills each trait's `changed` from the survey's matches. */
od_status od_census_changes(od_census *census, od_error *error);

#endif

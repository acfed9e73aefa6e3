/* Rewrites numbers, dates and truth values as people spell them (1.234,5 or 25/12/2026) in the standard
 * spelling that od_number_parse and od_moment_parse read. Where a cell can be read in two ways, the rest of
 * its column decides. Only text in a column of such a type is ever rewritten. */
#ifndef OD_SPELLING_H
#define OD_SPELLING_H

#include "policy/policy.h"

/* What is known of one file's spelling. Threads may share it. */
typedef struct od_speller od_speller;

/* Receives one text of the survey, and returns false when it has seen enough. */
typedef bool od_survey_sink(void *sink_context, od_span text);

/* Passes each text of `column` in the file to `sink`, from a handle of its own. It is called when a value
 * can be read in two ways, at most once for a column, and never by two threads at once. */
typedef od_status od_column_walker(void *context, size_t column, od_survey_sink *sink, void *sink_context,
                                   od_error *error);

/* `types` has an item for each column, and is copied. `separator` is that of a text file, or 0. */
od_status od_speller_new(const od_dialect *dialect, char separator, const od_type *types, size_t count,
                         od_column_walker *survey, void *context, od_speller **speller, od_error *error);
void od_speller_free(od_speller *speller);

/* Ties a column to the dialect's `conventions`, if it has them, under its name in the policy, which is
 * borrowed. After the last cell, od_speller_remember adds there what the file has shown. */
void od_speller_recall(od_speller *speller, size_t column, const char *name);
void od_speller_remember(const od_speller *speller);

/* Rewrites `value` if it is text in another spelling of the column's type; it stays text, in `arena`. Text
 * that is no spelling of the type is left for the canonical form to refuse. A value that is still ambiguous
 * after the survey is an error that names it and the policy key; the caller adds file, row and column. */
od_status od_speller_fix(od_speller *speller, size_t column, od_value *value, od_arena *arena,
                         od_error *error);

#endif

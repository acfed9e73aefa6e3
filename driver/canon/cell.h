/* Decides what counts as the same value, so that 7, 7.0 and "7" in a number column are no change. It gives
 * a value's canonical form, which is hashed; whether two values match; and how values sort. The rules are in
 * docs/internals/hash-values.md. */
#ifndef OD_CELL_H
#define OD_CELL_H

#include "base/schema.h"
#include "policy/policy.h"

/* Scratch memory for one thread. */
typedef struct od_cells od_cells;

od_cells *od_cells_new(void);
void od_cells_free(od_cells *cells);

/* The type that a hashed column gets on the first run, if the policy names none. */
od_type od_type_of_column(const od_column *column);

/* Appends the canonical form of `value`, read as `rule->type`: a tag, a length and a payload. A value that
 * is not of that type is an error, such as `"12a" is not a number`; the caller adds row and column. */
od_status od_cell_canonical(od_cells *cells, const od_rule *rule, od_span null_token, const od_value *value,
                            od_buffer *out, od_error *error);

/* Whether two values are the same under the rule. Equal canonical forms always are. A value that is not of
 * the rule's type matches nothing; only a lack of memory is an error. */
od_status od_cells_match(od_cells *cells, const od_rule *rule, const od_value *a, const od_value *b,
                         bool *match, od_error *error);

/* Appends bytes that sort, by od_span_compare, as the values do: numbers (and text that spells one), then
 * instants (and text that spells one), then other text. `descending` turns that round. Null comes last either
 * way. No result is a prefix of another, so the results for several columns can be joined. Times of day
 * come after instants. NaN ranks as null, and so does blank text unless the rule's type is text. A value that
 * is not of the rule's type is an error. */
od_status od_cell_rank(od_cells *cells, const od_rule *rule, const od_value *value, bool descending,
                       od_buffer *out, od_error *error);

#endif

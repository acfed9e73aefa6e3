/* Finds the row of a text file or a sheet that is the header, which may stand below titles, and gives the
 * columns their names. It also answers what the policy says about a column of the file. */
#ifndef OD_HEADER_H
#define OD_HEADER_H

#include "policy/policy.h"
#include "tabular/split.h"

/* How many rows may stand above a header that source.header_row does not name; and the widest table. */
enum { OD_HEAD_ROWS = 200, OD_MOST_COLUMNS = 16384 };

typedef struct od_header {
    size_t row;     /* from 0; the count of rows if there is no header */
    size_t matches; /* how many of the policy's key and hashed columns it holds */
    bool complete;  /* it holds them all, and there are some */
} od_header;

/* `rows` are the first of the table. A failure shows in the arena. */
od_header od_header_find(const od_policy *policy, const od_cells_row *rows, size_t count, od_arena *arena);

/* One name for each cell: on one line, without outer blanks, "" for none. A repeated name is an error that
 * starts with `location`. */
od_status od_header_names(od_cells_row header, const char *location, od_arena *arena, od_strings *names,
                          od_error *error);

/* The name for a column that has none, from 0: field_1, unless that is taken. */
const char *od_header_stand_in(const od_strings *names, size_t column, od_arena *arena);

/* What the policy calls a column of the file. */
const char *od_renamed(const od_policy *policy, const char *name);

/* The rule for a column of the file. A policy of {0} has none. */
od_rule od_rule_for(const od_policy *policy, const char *name);

/* Whether source.where or source.sql has that word in it. */
bool od_query_mentions(const od_policy *policy, const char *word);

/* The value of one of source.open_options, or NULL. */
const char *od_open_option(const od_policy *policy, const char *name);

/* How many cells hold more than blanks, and the index after the last of them. */
size_t od_cells_filled(od_cells_row row);
size_t od_cells_reach(od_cells_row row);

/* Whether no cell is a number or a date. */
bool od_cells_are_labels(od_cells_row row);

#endif

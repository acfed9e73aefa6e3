/* The window says which rows an incremental mode looks at: those whose timestamp or counter is recent enough.
 * That only chooses rows; the hash still decides whether they changed. */
#ifndef OD_WINDOW_H
#define OD_WINDOW_H

#include "store/state.h"

/* A stamp is a value of incremental.column: a number, a datetime in UTC, or null. */
typedef struct od_window {
    int column; /* -1 in full mode */
    const char *name;
    od_value floor; /* initial_value: rows below it are never taken */
    od_value start; /* rows below it are not expected to have changed */
    bool skips_old; /* those rows are not looked at */
    bool rolls;     /* the start comes from our clock, and not from the rows */
    int64_t now;    /* the scan's start, in milliseconds since 1970 */
} od_window;

/* `stored` is the store's state if its mark still holds for this policy, else NULL. */
od_window od_window_make(const od_policy *policy, const od_schema *schema, const od_state *stored,
                         int64_t started, bool everything);

typedef enum od_reach { OD_WANTED, OD_OLD, OD_NEVER } od_reach;

/* Where a row lies. A row without a stamp is wanted. */
od_status od_window_locate(const od_window *window, const od_value *row, od_value *stamp, od_reach *reach,
                           od_error *error);

/* A value that all rows which are wanted from `start` on have reached, for a filter that is pushed down. */
od_value od_window_minimum(od_value start);

/* Raises `*mark` to `stamp`, unless that lies after the start of the scan. */
void od_window_raise(const od_window *window, od_value *mark, const od_value *stamp);

/* Lowers `*least` to `stamp`. */
void od_stamp_lower(od_value *least, const od_value *stamp);

#endif

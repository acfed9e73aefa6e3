/* Which rows an incremental mode looks at. A timestamp only chooses rows; the hash still decides. */
#ifndef OD_WINDOW_H
#define OD_WINDOW_H

#include "store/state.h"

/* A stamp is a value of incremental.column: a number, a datetime in UTC, or null. */
typedef struct od_window {
    int column; /* -1 in full mode */
    const char *name;
    od_value floor;  /* initial_value: rows below it are never taken */
    od_value bound;  /* rows below it are not expected to have changed */
    bool narrows;    /* those rows are not looked at */
    int64_t started; /* the scan's start, in milliseconds since 1970 */
} od_window;

/* `stored` is the store's state if its mark still holds for this policy, else NULL. */
od_window od_window_make(const od_policy *policy, const od_schema *schema, const od_state *stored,
                         int64_t started, bool everything);

typedef enum od_reach { OD_WANTED, OD_OLD, OD_NEVER } od_reach;

/* Where a row lies. A row without a stamp is wanted. */
od_status od_window_locate(const od_window *window, const od_value *row, od_value *stamp, od_reach *reach,
                           od_error *error);

/* Raises `*mark` to `stamp`, unless that lies after the start of the scan. */
void od_window_raise(const od_window *window, od_value *mark, const od_value *stamp);

/* Lowers `*least` to `stamp`. */
void od_stamp_lower(od_value *least, const od_value *stamp);

#endif

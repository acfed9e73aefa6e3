/* Lists of strings, and small helpers for names and messages: whether two column names are the same, which
 * name a typing error was meant to be, and how a count is shown. */
#ifndef OD_NAMES_H
#define OD_NAMES_H

#include "base/arena.h"

/* Starts as {0}. An arena owns the list. When it is not empty, a NULL follows its last item. */
typedef struct od_strings {
    const char **items;
    size_t count, capacity;
} od_strings;

/* Adds a copy of `text`. A failure shows in the arena. */
void od_strings_add(od_strings *list, od_arena *arena, const char *text);

/* The index of the item that is the same name as `name`, or -1. */
int od_strings_find_name(const od_strings *list, const char *name);

/* Appends the items with `separator` between them. */
void od_strings_join(const od_strings *list, const char *separator, od_buffer *out);
const char *od_strings_joined(const od_strings *list, const char *separator, od_arena *arena);

/* For a message: "a, b, c", or the first twenty "and 5 more". */
const char *od_strings_some(const od_strings *list, od_arena *arena);

/* Column names match in any letter case and Unicode form, and without outer blanks. Two names are the
 * same when their folded forms are. */
const char *od_name_fold(od_arena *arena, const char *name);
bool od_name_equal(const char *a, const char *b);

/* Whether they are the same bytes, or both NULL. */
static inline bool od_same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

/* The candidate that `word` is most likely a misspelling of, or NULL if none is near. */
const char *od_nearest(const char *word, const char *const *candidates, size_t count);

/* Without outer ASCII white space and no-break spaces. */
od_span od_trim(od_span text);

/* A count as people read it: 1,258. */
typedef struct od_count_text {
    char text[28];
} od_count_text;
od_count_text od_grouped(uint64_t count);

#endif

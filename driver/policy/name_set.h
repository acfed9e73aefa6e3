/* A list of column names, sorted so that finding a name, or a repeated one, is quick even in a very wide
 * layer. Names are compared as od_name_equal does. */
#ifndef OD_NAME_SET_H
#define OD_NAME_SET_H

#include "base/names.h"

/* Starts as {0}. An arena owns it. */
typedef struct od_name_set {
    struct od_name_slot *slots;
    size_t count;
} od_name_set;

/* A failure shows in the arena, and gives an empty set. */
od_name_set od_name_set_of(const od_strings *names, od_arena *arena);

/* The index in the list of that name, or -1. */
int od_name_set_find(const od_name_set *set, const char *name);

/* The index of a name that is also earlier in the list, or -1. Empty names do not count. */
int od_name_set_repeat(const od_name_set *set);

#endif

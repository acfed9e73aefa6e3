/* Column names, sorted so that finding one, or a repeat, is quick in a long list. */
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

/* The place in the list of that name, or -1. */
int od_name_set_find(const od_name_set *set, const char *name);

/* The place of a name that is also earlier in the list, or -1. */
int od_name_set_repeat(const od_name_set *set);

#endif

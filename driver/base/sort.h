/* Sorts large arrays, such as the index of all keys, by a 64-bit number in each item. It needs no second
 * copy of the array, which qsort may make. */
#ifndef OD_SORT_H
#define OD_SORT_H

#include <stddef.h>

/* Sorts by the uint64_t at `offset` in each item, and items that tie there by `tie`, which may be NULL.
 * `size` is a multiple of 4. */
void od_sort(void *items, size_t count, size_t size, size_t offset, int (*tie)(const void *, const void *));

/* -1, 0 or 1. */
#define OD_ORDER(a, b) (((a) > (b)) - ((a) < (b)))

#endif

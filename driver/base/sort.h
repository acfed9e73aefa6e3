/* Sorting in place. qsort may copy its input, which the largest arrays here cannot afford. */
#ifndef OD_SORT_H
#define OD_SORT_H

#include <stddef.h>

/* Sorts by the uint64_t at `offset` in each item, and items that tie there by `tie`, which may be NULL.
 * `size` is a multiple of 4. */
void od_sort(void *items, size_t count, size_t size, size_t offset, int (*tie)(const void *, const void *));

/* -1, 0 or 1. */
#define OD_ORDER(a, b) (((a) > (b)) - ((a) < (b)))

#endif

#include "base/sort.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { FEW = 16, BINS = 256 };

typedef struct sorter {
    size_t size, offset;
    int (*tie)(const void *, const void *);
} sorter;

static uint64_t key_of(const sorter *by, const char *item)
{
    uint64_t key;
    memcpy(&key, item + by->offset, sizeof key);
    return key;
}

static void swap(const sorter *by, char *a, char *b)
{
    for (size_t i = 0; i < by->size; i += 4) {
        uint32_t word;
        memcpy(&word, a + i, 4);
        memcpy(a + i, b + i, 4);
        memcpy(b + i, &word, 4);
    }
}

static bool precedes(const sorter *by, const char *a, const char *b)
{
    uint64_t left = key_of(by, a), right = key_of(by, b);
    return left < right || (left == right && by->tie && by->tie(a, b) < 0);
}

static void insertion_sort(const sorter *by, char *items, size_t count)
{
    for (size_t i = 1; i < count; i++)
        for (char *at = items + i * by->size; at > items && precedes(by, at, at - by->size); at -= by->size)
            swap(by, at, at - by->size);
}

/* Deals the items into bins by the eight highest bits in which their keys differ, then sorts each bin. */
static void radix_sort(const sorter *by, char *items, size_t count)
{
    if (count <= FEW) {
        insertion_sort(by, items, count);
        return;
    }
    uint64_t differing = 0, first = key_of(by, items);
    for (size_t i = 1; i < count; i++)
        differing |= first ^ key_of(by, items + i * by->size);
    if (!differing) {
        if (by->tie)
            qsort(items, count, by->size, by->tie);
        return;
    }
    int shift = differing < BINS ? 0 : 56 - __builtin_clzll(differing);
    size_t next[BINS], end[BINS] = {0};
    for (size_t i = 0; i < count; i++)
        end[key_of(by, items + i * by->size) >> shift & (BINS - 1)]++;
    for (size_t bin = 0, start = 0; bin < BINS; bin++) {
        next[bin] = start;
        start = end[bin] += start;
    }
    for (size_t bin = 0, start = 0; bin < BINS; start = end[bin++]) {
        while (next[bin] < end[bin]) {
            char *item = items + next[bin] * by->size;
            char *home = items + next[key_of(by, item) >> shift & (BINS - 1)]++ * by->size;
            if (home != item)
                swap(by, item, home);
        }
        if (end[bin] - start > 1)
            radix_sort(by, items + start * by->size, end[bin] - start);
    }
}

void od_sort(void *items, size_t count, size_t size, size_t offset, int (*tie)(const void *, const void *))
{
    radix_sort(&(sorter){size, offset, tie}, items, count);
}

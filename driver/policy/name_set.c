#include "policy/name_set.h"

#include <stdlib.h>

typedef struct od_name_slot {
    const char *folded;
    int index;
} slot;

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const slot *)a)->folded, ((const slot *)b)->folded);
}

static int compare_slots(const void *a, const void *b)
{
    int order = compare_names(a, b);
    return order ? order : ((const slot *)a)->index - ((const slot *)b)->index;
}

od_name_set od_name_set_of(const od_strings *names, od_arena *arena)
{
    slot *slots = od_arena_alloc(arena, names->count, sizeof *slots);
    if (!slots)
        return (od_name_set){0};
    for (size_t i = 0; i < names->count; i++)
        slots[i] = (slot){od_name_fold(arena, names->items[i]), (int)i};
    qsort(slots, names->count, sizeof *slots, compare_slots);
    return (od_name_set){slots, names->count};
}

int od_name_set_find(const od_name_set *set, const char *name)
{
    if (!set->count)
        return -1;
    od_arena scratch = {0};
    slot wanted = {.folded = od_name_fold(&scratch, name)};
    const slot *found = bsearch(&wanted, set->slots, set->count, sizeof wanted, compare_names);
    od_arena_free(&scratch);
    return found ? found->index : -1;
}

int od_name_set_repeat(const od_name_set *set)
{
    for (size_t i = 1; i < set->count; i++)
        if (*set->slots[i].folded && compare_names(&set->slots[i - 1], &set->slots[i]) == 0)
            return set->slots[i].index;
    return -1;
}

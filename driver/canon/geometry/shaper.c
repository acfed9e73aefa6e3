#include "canon/geometry/shaper.h"

#include <geos_c.h>
#include <stdlib.h>

od_shaper *od_shaper_new(void)
{
    return calloc(1, sizeof(od_shaper));
}

static void free_scratch(od_shaper *shaper)
{
    od_buffer_free(&shaper->hole_pieces);
    od_buffer_free(&shaper->part_pieces);
    od_buffer_free(&shaper->scratch);
    od_arena_free(&shaper->part_arena);
    od_arena_free(&shaper->hole_arena);
}

od_status od_shaper_check(od_shaper *shaper, od_error *error)
{
    if (!shaper->hole_pieces.failed && !shaper->part_pieces.failed && !shaper->scratch.failed &&
        !shaper->part_arena.failed && !shaper->hole_arena.failed)
        return OGRDELTA_OK;
    free_scratch(shaper);
    return od_no_memory(error);
}

void od_shaper_free(od_shaper *shaper)
{
    if (!shaper)
        return;
    od_figure_free(&shaper->a);
    od_figure_free(&shaper->b);
    free_scratch(shaper);
    if (shaper->geos)
        GEOS_finish_r(shaper->geos);
    free(shaper);
}

#include <cpl_string.h>
#include <math.h>
#include <proj_experimental.h>
#include <stdlib.h>

#include "base/number.h"
#include "crs/crs.h"
#include "crs/proj_context.h"

static void log_nothing(void *data, int level, const char *message)
{
    (void)data;
    (void)level;
    (void)message;
}

PJ_CONTEXT *od_proj_context(void)
{
    PJ_CONTEXT *context = proj_context_create();
    if (!context)
        return NULL;
    proj_log_func(context, NULL, log_nothing);
    char **paths = OSRGetPROJSearchPaths();
    if (CSLCount(paths))
        proj_context_set_search_paths(context, CSLCount(paths), (const char *const *)paths);
    CSLDestroy(paths);
    proj_context_set_enable_network(context, 0);
    return context;
}

PJ *od_proj_horizontal(PJ_CONTEXT *context, const PJ *crs)
{
    PJ_TYPE type = proj_get_type(crs);
    if (type != PJ_TYPE_BOUND_CRS && type != PJ_TYPE_COMPOUND_CRS)
        return proj_crs_demote_to_2D(context, NULL, crs);
    PJ *inner =
        type == PJ_TYPE_BOUND_CRS ? proj_get_source_crs(context, crs) : proj_crs_get_sub_crs(context, crs, 0);
    PJ *horizontal = inner ? od_proj_horizontal(context, inner) : NULL;
    proj_destroy(inner);
    return horizontal;
}

PJ *od_proj_between(PJ_CONTEXT *context, const PJ *from, const PJ *to)
{
    PJ *operation = proj_create_crs_to_crs_from_pj(context, from, to, NULL, NULL);
    PJ *normal = operation ? proj_normalize_for_visualization(context, operation) : NULL;
    proj_destroy(operation);
    return normal;
}

PJ *od_proj_from_degrees(PJ_CONTEXT *context, const PJ *horizontal)
{
    PJ *geodetic = proj_crs_get_geodetic_crs(context, horizontal);
    PJ *datum = geodetic ? proj_crs_get_datum_forced(context, geodetic) : NULL;
    PJ *axes = proj_create_ellipsoidal_2D_cs(context, PJ_ELLPS2D_LONGITUDE_LATITUDE, NULL, 0);
    PJ *degrees =
        datum && axes ? proj_create_geographic_crs_from_datum(context, "degrees", datum, axes) : NULL;
    PJ *operation = degrees ? od_proj_between(context, degrees, horizontal) : NULL;
    proj_destroy(degrees);
    proj_destroy(axes);
    proj_destroy(datum);
    proj_destroy(geodetic);
    return operation;
}

static bool converts_heights(const char *from, const char *to)
{
    PJ_CONTEXT *context = od_proj_context();
    if (!context)
        return false;
    PJ *source = od_proj_create(context, from), *target = od_proj_create(context, to);
    bool converts = od_proj_has_heights(context, source) && od_proj_has_heights(context, target);
    proj_destroy(source);
    proj_destroy(target);
    proj_context_destroy(context);
    return converts;
}

/* The time at which an operation between the two is evaluated, or 0. */
static double epoch_between(const char *from, const char *to)
{
    od_span unused;
    double epoch = od_crs_epoch(from, &unused);
    return epoch ? epoch : od_crs_epoch(to, &unused);
}

const char *od_operations_find(const od_operations *pinned, const char *from, const char *to)
{
    for (size_t i = 0; i < pinned->count; i++)
        if (strcmp(pinned->items[i].from, from) == 0 && strcmp(pinned->items[i].to, to) == 0)
            return pinned->items[i].pipeline;
    for (size_t i = 0; i < pinned->count; i++) {
        const od_operation *item = &pinned->items[i];
        if (od_crs_same(item->from, from) && od_crs_same(item->to, to) &&
            epoch_between(item->from, item->to) == epoch_between(from, to) &&
            converts_heights(item->from, item->to) == converts_heights(from, to))
            return item->pipeline;
    }
    return NULL;
}

/* `area` in degrees; an empty box if that cannot be told. */
static od_box area_in_degrees(PJ_CONTEXT *context, const PJ *crs, od_box area)
{
    enum { STEPS = 8 };
    const double margin =
        1e-6; /* PROJ ranks operations by the area they share with it, so a point needs one */
    od_box box = OD_NO_BOX;
    PJ *horizontal = area.min_x <= area.max_x ? od_proj_horizontal(context, crs) : NULL;
    PJ *operation = horizontal ? od_proj_from_degrees(context, horizontal) : NULL;
    double meridian = 0, radians = 0;
    PJ *prime = operation ? proj_get_prime_meridian(context, horizontal) : NULL;
    if (prime)
        proj_prime_meridian_get_parameters(context, prime, &meridian, &radians, NULL);
    for (int i = 0; operation && i <= STEPS; i++) {
        for (int j = 0; j <= STEPS; j++) {
            double x = area.min_x + (area.max_x - area.min_x) * i / STEPS;
            double y = area.min_y + (area.max_y - area.min_y) * j / STEPS;
            PJ_XY at = proj_trans(operation, PJ_INV, proj_coord(x, y, 0, HUGE_VAL)).xy;
            at.x += proj_todeg(meridian * radians);
            if (fabs(at.x) <= 180 && fabs(at.y) <= 90)
                od_box_extend(&box, &(od_box){fmax(at.x - margin, -180), fmax(at.y - margin, -90),
                                              fmin(at.x + margin, 180), fmin(at.y + margin, 90)});
        }
    }
    proj_destroy(prime);
    proj_destroy(operation);
    proj_destroy(horizontal);
    return box;
}

/* The operations whose grids are installed, best first. */
static PJ_OBJ_LIST *list_operations(PJ_CONTEXT *context, const PJ *from, const PJ *to, od_box degrees)
{
    PJ_OPERATION_FACTORY_CONTEXT *factory = proj_create_operation_factory_context(context, NULL);
    if (!factory)
        return NULL;
    proj_operation_factory_context_set_spatial_criterion(context, factory,
                                                         PROJ_SPATIAL_CRITERION_PARTIAL_INTERSECTION);
    proj_operation_factory_context_set_grid_availability_use(
        context, factory, PROJ_GRID_AVAILABILITY_DISCARD_OPERATION_IF_MISSING_GRID);
    if (degrees.min_x <= degrees.max_x)
        proj_operation_factory_context_set_area_of_interest(context, factory, degrees.min_x, degrees.min_y,
                                                            degrees.max_x, degrees.max_y);
    PJ_OBJ_LIST *list = proj_create_operations(context, from, to, factory);
    proj_operation_factory_context_destroy(factory);
    return list;
}

/* Whether the pipeline can be set up, and moves the middle of `area`. */
static bool runs_here(PJ_CONTEXT *context, const char *pipeline, od_box area)
{
    PJ *operation = proj_create(context, pipeline);
    PJ_COORD middle = proj_coord((area.min_x + area.max_x) / 2, (area.min_y + area.max_y) / 2, 0, HUGE_VAL);
    bool runs = operation && (!isfinite(middle.xy.x) || isfinite(proj_trans(operation, PJ_FWD, middle).xy.x));
    proj_destroy(operation);
    return runs;
}

/* In GIS order; NULL if it cannot be written. */
static const char *pipeline_of(PJ_CONTEXT *context, const PJ *operation, od_arena *arena)
{
    PJ *normal = operation ? proj_normalize_for_visualization(context, operation) : NULL;
    const char *pipeline =
        normal ? od_arena_text(arena, proj_as_proj_string(context, normal, PJ_PROJ_5, NULL)) : NULL;
    proj_destroy(normal);
    return pipeline;
}

/* Vertices have no time, so a first step gives them the epoch. */
static const char *at_epoch(const char *pipeline, double epoch, od_arena *arena)
{
    static const char start[] = "+proj=pipeline ";
    if (!pipeline || !epoch)
        return pipeline;
    bool has_steps = STARTS_WITH(pipeline, start);
    return od_arena_printf(arena, "%s+step +proj=set +v_4=%s %s%s", start, CPLSPrintf("%.10g", epoch),
                           has_steps ? "" : "+step ", pipeline + (has_steps ? strlen(start) : 0));
}

bool od_operation_is_ballpark(const od_operation *operation, od_box area)
{
    PJ_CONTEXT *context = od_proj_context();
    if (!context)
        return false;
    od_arena scratch = {0};
    PJ *source = od_proj_create(context, operation->from), *target = od_proj_create(context, operation->to);
    PJ_OBJ_LIST *list = source && target
                            ? list_operations(context, source, target, area_in_degrees(context, source, area))
                            : NULL;
    bool found = false, ballpark = false;
    /* A published shift of zero has the same pipeline, and comes first. */
    for (int i = 0; list && !found && i < proj_list_get_count(list); i++) {
        PJ *listed = proj_list_get(context, list, i);
        const char *pipeline = at_epoch(pipeline_of(context, listed, &scratch),
                                        epoch_between(operation->from, operation->to), &scratch);
        found = pipeline && strcmp(pipeline, operation->pipeline) == 0;
        ballpark = found && proj_coordoperation_has_ballpark_transformation(context, listed);
        proj_destroy(listed);
    }
    proj_list_destroy(list);
    proj_destroy(source);
    proj_destroy(target);
    proj_context_destroy(context);
    od_arena_free(&scratch);
    return ballpark;
}

static const char *choose(PJ_CONTEXT *context, const PJ *from, const PJ *to, od_box area, od_arena *arena)
{
    const char *chosen = NULL;
    PJ_OBJ_LIST *list = list_operations(context, from, to, area_in_degrees(context, from, area));
    for (int i = 0; list && !chosen && i < proj_list_get_count(list); i++) {
        PJ *operation = proj_list_get(context, list, i);
        const char *pipeline = pipeline_of(context, operation, arena);
        if (pipeline && runs_here(context, pipeline, area))
            chosen = pipeline;
        proj_destroy(operation);
    }
    proj_list_destroy(list);
    return chosen;
}

od_status od_operations_pin(od_operations *pinned, od_arena *arena, const char *from, const char *to,
                            od_box area, const char **pipeline, od_error *error)
{
    od_span unused;
    double epoch = epoch_between(from, to), wanted = od_crs_epoch(to, &unused);
    if (wanted && wanted != epoch)
        return od_fail(
            error,
            "coordinates cannot be moved from one epoch to another, as from %s to %s; set source.crs "
            "to overrule the delivery's epoch, or write crs without one",
            od_crs_label(from, arena), od_crs_label(to, arena));
    od_operation *items = od_arena_alloc(arena, pinned->count + 1, sizeof *items);
    PJ_CONTEXT *context = items ? od_proj_context() : NULL;
    if (!context)
        return od_no_memory(error);
    PJ *source = od_proj_create(context, from), *target = od_proj_create(context, to);
    *pipeline = source && target ? choose(context, source, target, area, arena) : NULL;
    if (source && target && !*pipeline) /* the data lies outside them all: its rows will say where */
        *pipeline = choose(context, source, target, OD_NO_BOX, arena);
    proj_destroy(source);
    proj_destroy(target);
    proj_context_destroy(context);
    if (!*pipeline)
        return od_fail(error,
                       "PROJ has no operation from %s to %s that can run here; check crs and source.crs, or "
                       "install the grids that it needs",
                       od_crs_label(from, arena), od_crs_label(to, arena));

    *pipeline = at_epoch(*pipeline, epoch, arena);
    if (pinned->count)
        memcpy(items, pinned->items, pinned->count * sizeof *items);
    items[pinned->count] = (od_operation){od_arena_text(arena, from), od_arena_text(arena, to), *pipeline};
    OD_TRY(od_arena_check(arena, error));
    *pinned = (od_operations){items, pinned->count + 1};
    return OGRDELTA_OK;
}

struct od_projector {
    PJ_CONTEXT *context;
    PJ *operation;
    bool stuck; /* at this vertex, for this reason */
    double stuck_x, stuck_y;
    int reason;
};

od_status od_projector_new(const char *pipeline, od_projector **projector, od_error *error)
{
    *projector = NULL;
    od_projector *made = calloc(1, sizeof *made);
    if (!made || !(made->context = od_proj_context())) {
        free(made);
        return od_no_memory(error);
    }
    made->operation = proj_create(made->context, pipeline);
    if (made->operation && !proj_is_crs(made->operation)) {
        *projector = made;
        return OGRDELTA_OK;
    }
    const char *reason = proj_context_errno_string(made->context, proj_context_errno(made->context));
    od_status status =
        od_fail(error,
                "the recorded PROJ operation cannot run on this machine (%s); install the grid "
                "files or the PROJ version that it needs: %s",
                reason ? reason : "it is not an operation", pipeline);
    od_projector_free(made);
    return status;
}

void od_projector_free(od_projector *projector)
{
    if (!projector)
        return;
    proj_destroy(projector->operation);
    proj_context_destroy(projector->context);
    free(projector);
}

static void move_vertices(void *context, const uint8_t *vertices, size_t count, const od_wkb_type *type)
{
    od_projector *projector = context;
    uint8_t *at = (uint8_t *)vertices; /* the walk is over our own copy */
    for (size_t i = 0; i < count && !projector->stuck; i++, at += (size_t)type->width * 8) {
        double x = od_load_double(at), y = od_load_double(at + 8),
               z = type->z ? od_load_double(at + 16) : NAN;
        if (isnan(x) || isnan(y))
            continue;
        PJ_XYZ to =
            proj_trans(projector->operation, PJ_FWD, proj_coord(x, y, isfinite(z) ? z : 0, HUGE_VAL)).xyz;
        if (!isfinite(to.x) || !isfinite(to.y) || !isfinite(to.z)) {
            projector->stuck = true;
            projector->stuck_x = x;
            projector->stuck_y = y;
            projector->reason = proj_errno_reset(projector->operation);
        }
        od_save_double(at, to.x);
        od_save_double(at + 8, to.y);
        if (isfinite(z))
            od_save_double(at + 16, to.z);
    }
}

od_status od_projector_move(od_projector *projector, od_span *wkb, od_arena *arena, od_error *error)
{
    od_span copy = od_arena_span(arena, *wkb);
    OD_TRY(od_arena_check(arena, error));
    projector->stuck = false;
    if (!od_wkb_walk(copy, move_vertices, projector))
        return od_fail(error, "the geometry is malformed");
    if (projector->stuck) {
        char x[OD_NUMBER_TEXT], y[OD_NUMBER_TEXT];
        od_real_print(projector->stuck_x, false, x);
        od_real_print(projector->stuck_y, false, y);
        const char *reason = proj_context_errno_string(projector->context, projector->reason);
        return od_fail(
            error,
            "the vertex (%s %s) cannot be reprojected (%s); if the delivery is in another CRS than "
            "it declares, set source.crs",
            x, y, reason ? reason : "no finite result");
    }
    *wkb = copy;
    return OGRDELTA_OK;
}

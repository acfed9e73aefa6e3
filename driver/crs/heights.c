/* The vertical part of a CRS: what heights are measured from, and in which unit. */
#include <cpl_port.h>
#include <math.h>

#include "crs/proj_context.h"

/* The CRS whose last axis is the height, or NULL. The caller destroys it. */
static PJ *vertical_part(PJ_CONTEXT *context, const PJ *crs)
{
    PJ_TYPE type = proj_get_type(crs);
    if (type == PJ_TYPE_BOUND_CRS || type == PJ_TYPE_COMPOUND_CRS) {
        PJ *inner = type == PJ_TYPE_BOUND_CRS ? proj_get_source_crs(context, crs)
                                              : proj_crs_get_sub_crs(context, crs, 1);
        PJ *part = inner ? vertical_part(context, inner) : NULL;
        proj_destroy(inner);
        return part;
    }
    /* GDAL gives EPSG:4979 to any GeoJSON file with a Z, so that says nothing of the heights. */
    const char *code = proj_get_id_code(crs, 0);
    PJ *axes = code && EQUAL(code, "4979") ? NULL : proj_crs_get_coordinate_system(context, crs);
    bool has_height = type == PJ_TYPE_VERTICAL_CRS || (axes && proj_cs_get_axis_count(context, axes) == 3);
    proj_destroy(axes);
    return has_height ? proj_clone(context, crs) : NULL;
}

bool od_proj_has_heights(PJ_CONTEXT *context, const PJ *crs)
{
    PJ *part = crs ? vertical_part(context, crs) : NULL;
    proj_destroy(part);
    return part != NULL;
}

/* Negative for a depth. */
static double metres_up(PJ_CONTEXT *context, const PJ *part)
{
    const char *direction = "";
    double metres = 1;
    PJ *axes = proj_crs_get_coordinate_system(context, part);
    if (axes)
        proj_cs_get_axis_info(context, axes, proj_cs_get_axis_count(context, axes) - 1, NULL, NULL,
                              &direction, &metres, NULL, NULL, NULL);
    metres *= EQUAL(direction, "down") ? -1 : 1;
    proj_destroy(axes);
    return metres;
}

static bool same_surface(PJ_CONTEXT *context, const PJ *a, const PJ *b)
{
    bool left_levelled = proj_get_type(a) == PJ_TYPE_VERTICAL_CRS;
    bool right_levelled = proj_get_type(b) == PJ_TYPE_VERTICAL_CRS;
    if (!left_levelled || !right_levelled) /* the ellipsoid is compared with the horizontal part */
        return left_levelled == right_levelled;
    PJ *left = proj_crs_get_datum_forced(context, a), *right = proj_crs_get_datum_forced(context, b);
    bool same = !left || !right || od_proj_same_code(a, b) || od_proj_is_unnamed(left) ||
                od_proj_is_unnamed(right) ||
                proj_is_equivalent_to_with_ctx(context, left, right, PJ_COMP_EQUIVALENT);
    proj_destroy(left);
    proj_destroy(right);
    return same;
}

bool od_proj_heights_differ(PJ_CONTEXT *context, const PJ *a, const PJ *b)
{
    PJ *left = vertical_part(context, a), *right = vertical_part(context, b);
    bool differ = left && right &&
                  (fabs(metres_up(context, left) - metres_up(context, right)) > 1e-9 ||
                   !same_surface(context, left, right));
    proj_destroy(left);
    proj_destroy(right);
    return differ;
}

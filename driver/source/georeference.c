#include "source/internal.h"

static od_status parse(od_source *source, const char *key, const char *text, const char **crs,
                       od_error *error)
{
    od_error why;
    if (!text || od_crs_parse(text, &source->arena, crs, &why) == OGRDELTA_OK)
        return OGRDELTA_OK;
    return od_fail_as(error, OGRDELTA_USAGE, "%s: %s: %s",
                      od_policy_location(source->request.policy, key).text, key, why.message);
}

od_status od_georeference_init(od_source *source, od_georeference *reference, od_error *error)
{
    const od_policy *policy = source->request.policy;
    OD_TRY(parse(source, "source.crs", policy->source.crs, &reference->assumed, error));
    OD_TRY(parse(source, "source.fallback_crs", policy->source.fallback_crs, &reference->fallback, error));
    return parse(source, "crs", policy->crs, &reference->target, error);
}

/* It only guides the choice of an operation, so a layer that cannot tell has none. */
static od_box extent_of(OGRLayerH layer, int index, bool even_if_slow)
{
    od_gdal_errors catcher;
    OGREnvelope extent;
    od_gdal_errors_begin(&catcher, NULL, "");
    bool known = OGR_L_GetExtentEx(layer, index, &extent, even_if_slow) == OGRERR_NONE;
    od_gdal_errors_end(&catcher, OGRDELTA_OK, NULL);
    return known ? (od_box){extent.MinX, extent.MinY, extent.MaxX, extent.MaxY} : OD_NO_BOX;
}

/* GDAL takes a GeoJSON file without a CRS for WGS 84, whatever its coordinates. */
static bool is_mislabelled(const char *crs, OGRLayerH layer, int index)
{
    od_box box = od_crs_units_of(crs).angular ? extent_of(layer, index, true) : OD_NO_BOX;
    return box.min_x < -400 || box.max_x > 400 || box.min_y < -100 || box.max_y > 100;
}

static od_status find_pipeline(od_source *source, const od_input *input, const od_link *link,
                               const char *from, const char *to, const char **pipeline, od_error *error)
{
    *pipeline = NULL;
    const od_source_request *request = &source->request;
    od_span without_epoch;
    /* Release 1.0 looked at neither heights nor epochs. */
    if (request->as_gdal && od_crs_epoch(from, &without_epoch))
        from = od_arena_copy(&source->arena, without_epoch);
    if (od_crs_same_for(request->as_gdal ? wkbPoint : link->own.shape, from, to))
        return OGRDELTA_OK;
    od_error why;
    *pipeline = od_operations_find(request->operations, from, to);
    if (!*pipeline && od_operations_pin(request->operations, request->arena, from, to,
                                        extent_of(input->handle.layer, link->index, true), pipeline, &why))
        return od_fail_as(error, why.status, "%s: %s", input->part->label, why.message);
    if (request->warnings && od_operation_is_ballpark(&(od_operation){from, to, *pipeline},
                                                      extent_of(input->handle.layer, link->index, false)))
        od_strings_add(
            request->warnings, request->arena,
            od_arena_printf(request->arena,
                            "%s is moved from %s to %s by a ballpark operation, which ignores that the "
                            "datums differ and can be off by many metres. Install PROJ's grids for them "
                            "and start a new store, or ask for deliveries in one CRS",
                            input->part->label, od_crs_label(from, request->arena),
                            od_crs_label(to, request->arena)));
    return OGRDELTA_OK;
}

static od_status plan_move(od_source *source, od_georeference *reference, const od_input *input,
                           od_link *link, const char *from, od_error *error)
{
    if (!from)
        return od_fail(error,
                       "%s does not say which CRS it is in, so it cannot be moved to the policy's crs; set "
                       "source.crs to the CRS of its coordinates",
                       input->part->label);
    if (!reference->last_from || strcmp(reference->last_from, from) != 0 ||
        reference->last_shape != link->own.shape) {
        reference->last_shape = link->own.shape;
        reference->last_from = od_arena_text(&source->arena, from);
        OD_TRY(find_pipeline(source, input, link, reference->last_from, reference->target,
                             &reference->last_pipeline, error));
    }
    link->pipeline = reference->last_pipeline;
    source->schema.columns[link->column].crs = reference->target;
    return OGRDELTA_OK;
}

static od_status require_same(const od_input *input, const od_link *link, const char *crs,
                              const char *earlier, od_arena *scratch, od_error *error)
{
    if (od_crs_same_for(link->own.shape, crs, earlier))
        return OGRDELTA_OK;
    return od_fail(error, "%s is in %s, but the files before it are in %s; %s", input->part->label,
                   crs ? od_crs_label(crs, scratch) : "no known CRS",
                   earlier ? od_crs_label(earlier, scratch) : "no known CRS",
                   crs && earlier ? "set crs to move them all to one"
                                  : "set source.crs to the CRS that they are all in");
}

static const char *declared_crs(OGRLayerH layer, int index, bool has_fallback, od_arena *arena)
{
    OGRSpatialReferenceH system =
        OGR_GFld_GetSpatialRef(OGR_FD_GetGeomFieldDefn(OGR_L_GetLayerDefn(layer), index));
    /* A MIF file's CoordSys reaches only the layer. Its NonEarth is a way to say that there is none, and it
     * cannot name every datum, so the policy's word comes first. */
    if (!system && index == 0 && !has_fallback && (system = OGR_L_GetSpatialRef(layer)) && OSRIsLocal(system))
        return NULL;
    return od_crs_of(system, arena);
}

od_status od_georeference_apply(od_source *source, od_georeference *reference, od_input *input,
                                size_t first_new, od_error *error)
{
    od_status status = OGRDELTA_OK;
    od_arena scratch = {0};
    for (size_t i = 0; i < input->links.count; i++) {
        od_link *link = &input->links.items[i];
        if (link->kind != OD_LINK_GEOMETRY)
            continue;
        od_column *column = &source->schema.columns[link->column];
        const char *crs = reference->assumed;
        if (!crs)
            crs = declared_crs(input->handle.layer, link->index, reference->fallback, &scratch);
        if (!reference->assumed && reference->fallback &&
            (!crs || is_mislabelled(crs, input->handle.layer, link->index)))
            crs = reference->fallback;
        OD_GOTO(od_arena_check(&scratch, error));
        if (reference->target)
            OD_GOTO(plan_move(source, reference, input, link, crs, error));
        else if (link->column >= first_new)
            column->crs = od_arena_text(&source->arena, crs);
        else
            OD_GOTO(require_same(input, link, crs, column->crs, &scratch, error));
    }
cleanup:
    od_arena_free(&scratch);
    return status;
}

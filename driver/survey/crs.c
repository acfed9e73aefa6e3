/* Which CRS the deliveries are in, and whether one has to be reprojected. */
#include "survey/survey.h"

static bool fits_degrees(const od_box *box)
{
    return box->min_x >= -400 && box->max_x <= 400 && box->min_y >= -100 && box->max_y <= 100;
}

static const char *claimed_crs(const od_extract *extract)
{
    return extract->shape < 0 ? NULL : extract->schema.columns[extract->shape].crs;
}

/* GDAL takes a GeoJSON file without a CRS for WGS 84, whatever its coordinates. */
static const char *true_crs(const od_extract *extract)
{
    const char *crs = claimed_crs(extract);
    return crs && od_crs_units_of(crs).angular && !fits_degrees(&extract->box) ? NULL : crs;
}

static const char *fault_of(od_survey *survey, const od_extract *extract)
{
    if (!claimed_crs(extract))
        return od_arena_printf(&survey->arena, "%s has no CRS", extract->label);
    return od_arena_printf(&survey->arena, "GDAL takes %s for %s, but its coordinates are not degrees",
                           extract->label, od_crs_label(claimed_crs(extract), &survey->arena));
}

static void do_without(od_survey *survey, const od_extract *extract)
{
    bool bare = !claimed_crs(extract);
    survey->bare_degrees = bare && fits_degrees(&extract->box) && fits_degrees(&od_newest(survey)->box);
    survey->bare_units = bare && !survey->bare_degrees;
    survey->crs_reason = od_arena_printf(
        &survey->arena, "%s%s. Set source.crs to the CRS that it is in.", fault_of(survey, extract),
        survey->bare_degrees ? ", and its coordinates look like degrees" : "");
}

static bool overlap(const od_box *a, const od_box *b)
{
    return a->min_x <= b->max_x + 1 && b->min_x <= a->max_x + 1 && a->min_y <= b->max_y + 1 &&
           b->min_y <= a->max_y + 1;
}

/* One delivery has a CRS, and `lost` has none. */
static od_status recover(od_survey *survey, size_t lost, od_error *error)
{
    const od_extract *extract = &survey->extracts[lost], *known = &survey->extracts[!lost];
    bool alike = !od_survey_can_measure(survey) || overlap(&extract->box, &known->box);
    const char *crs = od_crs_spelt(true_crs(known), &survey->arena);
    if (alike)
        survey->fallback_crs = crs;
    else
        OD_TRY(od_survey_identify_crs(survey, lost, &survey->fallback_crs, error));
    if (!survey->fallback_crs) {
        survey->crs_reason =
            od_arena_printf(&survey->arena,
                            "%s, and does not lie where %s does, so every geometry differs. Set "
                            "source.crs, or source.fallback_crs, to the CRS that it is in.",
                            fault_of(survey, extract), known->label);
        survey->fallback_crs = claimed_crs(extract) ? NULL : crs;
        survey->crs =
            claimed_crs(extract) && !od_crs_same(claimed_crs(extract), true_crs(known)) ? NULL : crs;
        return OGRDELTA_OK;
    }
    survey->crs = alike ? NULL : crs;
    survey->crs_reason = od_arena_printf(
        &survey->arena,
        "%s. In %s it lies where %s does, so it is read as that; source.crs would override it.",
        fault_of(survey, extract),
        alike ? od_crs_label(true_crs(known), &survey->arena) : survey->fallback_crs, known->label);
    return OGRDELTA_OK;
}

od_status od_survey_choose_crs(od_survey *survey, od_error *error)
{
    const od_extract *older = survey->extracts, *newer = od_newest(survey);
    if (!od_survey_uses_geometry(survey))
        return OGRDELTA_OK;
    const char *older_crs = true_crs(older), *newer_crs = true_crs(newer);
    if (!older_crs && !newer_crs) {
        do_without(survey, claimed_crs(older) ? newer : older);
    } else if (!older_crs || !newer_crs) {
        return recover(survey, older_crs != NULL, error);
    } else if (!od_crs_same(older_crs, newer_crs)) {
        survey->crs = od_crs_spelt(newer->cell_hashes.rows ? newer_crs : older_crs, &survey->arena);
        survey->crs_reason = od_arena_printf(
            &survey->arena, "%s is in %s and %s in %s, so one is reprojected.", older->label,
            od_crs_label(older_crs, &survey->arena), newer->label, od_crs_label(newer_crs, &survey->arena));
    }
    return OGRDELTA_OK;
}

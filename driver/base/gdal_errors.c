#include "base/gdal_errors.h"

#include <cpl_string.h>
#include <stdlib.h>

#include "base/ascii.h"

static _Thread_local int depth;

/* GDAL goes on with a value that it has clamped, cut or dropped. */
static bool loses_value(const char *message)
{
    static const char *const words[] = {"overflow",           "clamped",         "parsed incompletely",
                                        "Invalid value type", "Invalid content", "Out-of-range",
                                        "Lossy conversion",   "Only 0 or 1"};
    for (size_t i = 0; i < OD_COUNT(words); i++)
        if (od_find_any_case(message, words[i]))
            return true;
    return false;
}

static void remember(od_warnings *warnings, const char *label, const char *message)
{
    bool tells_of_loss = loses_value(message) || od_find_any_case(message, "ignor");
    od_lock(&warnings->lock);
    size_t at = 0;
    while (at < warnings->count && strncmp(warnings->items[at].text, message, OD_CAUGHT_TEXT - 1) != 0)
        at++;
    if (at == warnings->count && at < (tells_of_loss ? OD_LOSS_LIMIT : OD_WARNING_LIMIT)) {
        warnings->items[at].label = label;
        CPLStrlcpy(warnings->items[at].text, message, OD_CAUGHT_TEXT);
        warnings->count++;
    }
    od_unlock(&warnings->lock);
}

void od_warnings_hand_on(od_warnings *warnings, od_strings *list, od_arena *arena)
{
    for (; list && warnings->handed_on < warnings->count; warnings->handed_on++) {
        od_error masked;
        od_error_set(&masked, OGRDELTA_OK, "%s: %s", warnings->items[warnings->handed_on].label,
                     warnings->items[warnings->handed_on].text);
        od_strings_add(list, arena, masked.message);
    }
}

/* GDAL warns of GeoJSON's way to write an empty point, and of a null in a SQLite geometry column. Where
 * SQLite has ICU, as in conda, it misses a table such as forêts while it looks for UNIQUE constraints, and
 * then reads it whole. */
static bool is_false_alarm(const char *message)
{
    return strstr(message, "Invalid coord dimension for '[ ]'") ||
           strstr(message, "Unexpected data type for geometry column: NULL") ||
           (STARTS_WITH(message, "Cannot find table ") && !od_is_ascii(od_span_of(message)));
}

/* GeoJSON is parsed ahead of the feature that is handed out, so only the words can tell. */
static bool loses_geometry(const char *message)
{
    return strstr(message, "NULL geometry assigned") || strstr(message, "Ignoring invalid WKT") ||
           strstr(message, "Invalid coord dimension");
}

/* These come with the feature that they are about, and say that its bytes were there but made no sense. */
static bool is_about_one_geometry(const char *message)
{
    return strstr(message, "Unable to read geometry") || strstr(message, "Ignoring invalid WKT") ||
           strstr(message, "Length of input WKB is too small");
}

static bool is_about_json_geometry(const char *message)
{
    return strstr(message, "NULL geometry assigned") || strstr(message, "Invalid coord dimension") ||
           strstr(message, " coordinate. Type is not") || strstr(message, "Missing 'coordinates'") ||
           strstr(message, "Missing 'geometries'") || STARTS_WITH(message, "OGRGeoJSONRead");
}

static bool may_lose_geometry(const char *message)
{
    if (strstr(message, "Non closed ring"))
        return false;
    return od_find_any_case(message, "geometr") || strstr(message, "WKT") || strstr(message, "WKB") ||
           strstr(message, "Invalid value type");
}

static void CPL_STDCALL receive(CPLErr class, CPLErrorNum number, const char *message)
{
    (void)number;
    od_gdal_errors *catcher = CPLGetErrorHandlerUserData();
    catcher->caught = true;
    if (class < CE_Warning || is_false_alarm(message))
        return;
    catcher->bad_geometry = (!catcher->failed || catcher->bad_geometry) &&
                            (catcher->opens_file ? is_about_json_geometry : is_about_one_geometry)(message);
    if (catcher->failed)
        return;
    /* The readers of JSON files take such a number as it is written, or refuse it. */
    if (catcher->opens_file &&
        (strstr(message, "out of 64bit integer range") || strstr(message, "64 bit integer overflow")))
        return;
    /* PROJ reports each code that it does not know, though GDAL goes on to use the definition beside it. */
    catcher->failed = class >= CE_Failure ? !STARTS_WITH(message, "PROJ: ") : loses_geometry(message);
    bool suspect = catcher->failed || may_lose_geometry(message), lossy = loses_value(message);
    catcher->suspect |= suspect;
    catcher->lost_value |= lossy;
    if (suspect || lossy)
        CPLStrlcpy(catcher->message, message, sizeof catcher->message);
    if (!catcher->failed && catcher->warnings)
        remember(catcher->warnings, catcher->label, message);
}

void od_gdal_errors_begin(od_gdal_errors *catcher, od_warnings *warnings, const char *label)
{
    catcher->warnings = warnings;
    catcher->label = label;
    catcher->failed = catcher->suspect = catcher->lost_value = catcher->caught = catcher->opens_file = false;
    catcher->message[0] = '\0';
    catcher->outer_class = CPLGetLastErrorType();
    catcher->outer_number = CPLGetLastErrorNo();
    catcher->outer_message = catcher->outer_class == CE_None ? NULL : od_format("%s", CPLGetLastErrorMsg());
    CPLPushErrorHandlerEx(receive, catcher);
    CPLSetCurrentErrorHandlerCatchDebug(FALSE);
    depth++;
}

od_status od_gdal_errors_end(od_gdal_errors *catcher, od_status status, od_error *error)
{
    depth--;
    CPLPopErrorHandler();
    if (catcher->outer_message)
        CPLErrorSetState(catcher->outer_class, catcher->outer_number, catcher->outer_message);
    else if (catcher->caught)
        CPLErrorReset();
    free(catcher->outer_message);
    if (status != OGRDELTA_OK || !catcher->failed)
        return status;
    return od_fail(error, "%s cannot be read whole: %s", catcher->label, catcher->message);
}

const char *od_gdal_errors_reason(const od_gdal_errors *catcher, const char *otherwise)
{
    return catcher->failed ? catcher->message : otherwise;
}

bool od_gdal_errors_are_caught(void)
{
    return depth > 0;
}

/* The names in a policy that are not simply the delivery's: renamed columns, and the layer. */
#include <cpl_conv.h>

#include "base/ascii.h"
#include "source/locate/dataset_name.h"
#include "survey/survey.h"
#include "table/table.h"

enum { SHAPEFILE_NAME = 10 };

const char *od_survey_free_name(od_survey *survey, const char *prefix, const char *name)
{
    while (!survey->arena.failed && (od_schema_find(&survey->extracts[0].schema, name, false) >= 0 ||
                                     od_schema_find(&survey->extracts[1].schema, name, false) >= 0))
        name = od_arena_printf(&survey->arena, "%s%s", prefix, name);
    return name;
}

static bool is_ours(const char *name)
{
    bool ours = od_name_equal(name, "retired_at");
    for (size_t i = 0; i < OD_OWN_COUNT; i++)
        ours |= od_name_equal(name, od_own_columns[i].name);
    return ours;
}

/* The name in one letter case, without blanks and punctuation. */
static const char *letters_of(od_arena *arena, const char *name)
{
    od_buffer letters = {0};
    for (const uint8_t *at = (const uint8_t *)od_name_fold(arena, name); *at; at++)
        if (*at >= 0x80 || od_is_digit(*at) || (*at >= 'a' && *at <= 'z'))
            od_put_byte(&letters, *at);
    name = od_arena_text(arena, od_buffer_text(&letters));
    od_buffer_free(&letters);
    return name;
}

/* The one column that only `other` has and whose name has the same letters as `name`; or NULL. If `name` was
 * `cut` short, they only start the same. */
static const char *other_spelling(const char *name, bool cut, const od_schema *own, const od_schema *other)
{
    od_arena scratch = {0};
    const char *found = NULL, *letters = letters_of(&scratch, name);
    size_t count = 0;
    for (size_t i = 0; i < other->count; i++) {
        const od_column *column = &other->columns[i];
        const char *theirs = letters_of(&scratch, column->name);
        if (*letters && !column->is_geometry && strncmp(theirs, letters, strlen(letters) + !cut) == 0 &&
            od_schema_find(own, column->name, false) < 0) {
            found = column->name;
            count++;
        }
    }
    od_arena_free(&scratch);
    return count == 1 ? found : NULL;
}

/* NULL if the column keeps its name. Of two spellings the newer wins, unless it is cut short. */
static const char *new_name(od_survey *survey, size_t side, const char *name, const char **reason)
{
    const od_schema *own = &survey->extracts[side].schema, *other = &survey->extracts[!side].schema;
    *reason = "ogrdelta writes a column of that name";
    if (is_ours(name))
        return od_survey_free_name(survey, "source_", name);
    if (od_schema_find(other, name, false) >= 0)
        return NULL;
    const char *respelt = side == 0 ? other_spelling(name, false, own, other) : NULL;
    *reason = respelt ? "spelt otherwise in the older delivery" : "cut short, as in a Shapefile";
    if (respelt)
        return other_spelling(respelt, false, other, own) ? respelt : NULL;
    return strlen(name) == SHAPEFILE_NAME ? other_spelling(name, true, own, other) : NULL;
}

void od_survey_rename_columns(od_survey *survey)
{
    for (size_t side = 0; side < survey->extract_count; side++) {
        od_schema *schema = &survey->extracts[side].schema;
        for (od_column *column = schema->columns; column < schema->columns + schema->count; column++) {
            int earlier = od_strings_find_name(&survey->rename_from, column->name);
            const char *reason = NULL;
            const char *name = column->is_geometry ? NULL
                               : earlier >= 0      ? survey->rename_to.items[earlier]
                                                   : new_name(survey, side, column->name, &reason);
            if (name && earlier < 0) {
                od_strings_add(&survey->rename_from, &survey->arena, column->name);
                od_strings_add(&survey->rename_to, &survey->arena, name);
                od_strings_add(&survey->rename_reasons, &survey->arena, reason);
            }
            column->name = name ? name : column->name;
        }
    }
}

/* Such a name tells which delivery this is, or what read it, but not what it holds. */
static bool says_nothing(const char *name)
{
    static const char *const words[] = {
        "",         ".",        "..",      "old",    "new",        "older",   "newer",      "before",
        "after",    "previous", "current", "latest", "OGRGeoJSON", "GeoJSON", "GeoJSONSeq", "ESRIJSON",
        "TopoJSON", "JSONFG",   "Sheet1",  "Layer1", "Layer #0",   "query",   "SELECT",     "sql_statement"};
    for (size_t i = 0; i < OD_COUNT(words); i++)
        if (od_name_equal(name, words[i]))
            return true;
    return false;
}

bool od_survey_names_source_layer(const od_survey *survey)
{
    const od_extract *newest = od_newest(survey);
    return survey->options.scan.source_layer ||
           (newest->other_layers.count && od_name_equal(newest->layer, survey->extracts[0].layer));
}

const char *od_survey_layer_name(od_survey *survey)
{
    od_arena *arena = &survey->arena;
    const od_extract *older = survey->extracts, *newest = od_newest(survey);
    /* The name then also chooses among the layers. */
    if (!od_survey_names_source_layer(survey) && older->other_layers.count + newest->other_layers.count)
        return (newest->other_layers.count ? newest : older)->layer;
    const char *path = od_dataset_name_split(newest->name, arena).path;
    path = od_arena_copy(arena, (od_span){(const uint8_t *)path, path ? strcspn(path, "?") : 0});
    const char *file = od_path_leaf(path), *folder = od_path_folder(arena, path);
    const char *const names[] = {newest->layer, older->layer,
                                 od_arena_copy(arena, (od_span){(const uint8_t *)file, strcspn(file, ".*{")}),
                                 *folder && !od_path_is_remote(path)
                                     ? od_arena_text(arena, CPLGetFilename(CPLCleanTrailingSlash(folder)))
                                     : ""};
    for (size_t i = 0; i < OD_COUNT(names); i++)
        if (!says_nothing(names[i]))
            return names[i];
    return "features";
}

/* ogr2ogr's options. GDAL parses them, but only its own program can tell them from the dataset names. */
#include "cli.h"

enum { BOX_OR_NAME = -1, CONTROL_POINT = -2 };

static const struct group {
    int values;
    bool narrows;
    const char *names;
} GROUPS[] = {
    {0, false,
     "-append -update -overwrite -addfields -relaxedFieldNameMatch -skipfailures -skip -progress "
     "-preserve_fid "
     "-unsetFid -ds_transaction -nomd -noNativeData -wrapdateline -tps -makevalid -skipinvalid "
     "-splitlistfields "
     "-unsetFieldWidth -unsetDefault -forceNullable -emptyStrAsNull -resolveDomains -unsetCoordPrecision"},
    {1, false,
     "-f -of -nln -nlt -dim -lco -dsco -doo -gt -a_srs -s_srs -t_srs -ct -ct_opt -a_coord_epoch "
     "-s_coord_epoch "
     "-t_coord_epoch -mo -mapFieldType -fieldTypeToString -dateTimeTo -zfield -datelineoffset -simplify "
     "-segmentize "
     "-order -maxsubfields -xyRes -zRes -mRes -dialect -geomfield -spat_srs -clipsrcsql -clipsrclayer "
     "-clipsrcwhere "
     "-clipdstsql -clipdstlayer -clipdstwhere"},
    {CONTROL_POINT, false, "-gcp"},
    {0, true, "-explodecollections -upsert"},
    {1, true, "-where -sql -select -limit -fid -fieldmap"},
    {4, true, "-spat"},
    {BOX_OR_NAME, true, "-clipsrc -clipdst"},
};

static const struct group *group_of(const char *word)
{
    word += word[0] == '-' && word[1] == '-';
    for (size_t i = 0; i < sizeof GROUPS / sizeof *GROUPS; i++) {
        char **names = CSLTokenizeString(GROUPS[i].names);
        bool listed = CSLFindString(names, word) >= 0;
        CSLDestroy(names);
        if (listed)
            return &GROUPS[i];
    }
    return NULL;
}

int cli_ogr2ogr_arity(char *const *words)
{
    const struct group *group = group_of(*words);
    int numbers = 0;
    while (numbers < 5 && words[numbers + 1] && CPLGetValueType(words[numbers + 1]) != CPL_VALUE_STRING)
        numbers++;
    if (!group || group->values >= 0)
        return group ? 1 + group->values : 0;
    return group->values == BOX_OR_NAME ? 1 + (numbers >= 4 ? 4 : 1) : 1 + (numbers > 4 ? 5 : 4);
}

char **cli_ogr2ogr_names(void)
{
    char **all = NULL;
    for (size_t i = 0; i < sizeof GROUPS / sizeof *GROUPS; i++) {
        char **names = CSLTokenizeString(GROUPS[i].names);
        all = CSLInsertStrings(all, -1, names);
        CSLDestroy(names);
    }
    return all;
}

void cli_ogr2ogr_split(char *const *arguments, char ***names, char ***words)
{
    for (char *const *word = arguments; *word;) {
        int arity = cli_ogr2ogr_arity(word);
        if (!arity)
            *names = CSLAddString(*names, *word++);
        for (; arity && *word; arity--)
            *words = CSLAddString(*words, *word++);
    }
}

static char **next_option(char **words)
{
    int arity = cli_ogr2ogr_arity(words);
    for (words++; arity > 1 && *words; arity--)
        words++;
    return words;
}

char **cli_ogr2ogr_find(char **words, const char *name)
{
    for (; words && *words; words = next_option(words))
        if (EQUAL(*words, name))
            return words;
    return NULL;
}

const char *cli_ogr2ogr_narrowing(char **words)
{
    for (; words && *words; words = next_option(words))
        if (group_of(*words) && group_of(*words)->narrows)
            return *words;
    return NULL;
}

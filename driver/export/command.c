#include "export/command.h"

#include <cpl_conv.h>
#include <cpl_string.h>

/* How many values an option has, where the words themselves decide that. */
enum { BOX_OR_NAME = -1, CONTROL_POINT = -2, SETTING = -3 };

typedef enum effect {
    KEEPS,   /* every row and field is written */
    PROGRAM, /* likewise, and it is the program's option, not GDALVectorTranslate's */
    FORMAT,
    INPUT,
    OUTPUT,
    LAYER,
    LAYER_OPTION,
    OPEN_OPTION,
    SOURCE_LAYERS,
    UPDATES,
    MANUAL, /* this and those below keep the driver from committing */
    APPENDS,
    NARROWS,
} effect;

typedef struct options {
    effect effect;
    int values;
    const char *names; /* with blanks between them; NULL ends a table */
} options;

static const options OGR2OGR[] = {
    {KEEPS, 0,
     "-progress -preserve_fid -unsetFid -nomd -noNativeData -ds_transaction -unsetFieldWidth -unsetDefault "
     "-forceNullable -emptyStrAsNull -resolveDomains -wrapdateline -unsetCoordPrecision"},
    {KEEPS, 1,
     "-nlt -dim -t_srs -s_srs -a_srs -ct -ct_opt -t_coord_epoch -s_coord_epoch -a_coord_epoch -dsco -gt -mo "
     "-mapFieldType -fieldTypeToString -dateTimeTo -zfield -datelineoffset -segmentize -xyRes -zRes -mRes"},
    {PROGRAM, 0, "-q -quiet --quiet"},
    {PROGRAM, 1, "-oo -if --debug"},
    {PROGRAM, SETTING, "--config"},
    {FORMAT, 1, "-f -of"},
    {LAYER, 1, "-nln"},
    {LAYER_OPTION, 1, "-lco"},
    {OPEN_OPTION, 1, "-doo"},
    {UPDATES, 0, "-update -overwrite"},
    {MANUAL, 0, "-relaxedFieldNameMatch -skipfailures -skip -tps -makevalid -skipinvalid -splitlistfields"},
    {MANUAL, 1,
     "-simplify -order -maxsubfields -dialect -geomfield -spat_srs -clipsrcsql -clipsrclayer -clipsrcwhere "
     "-clipdstsql -clipdstlayer -clipdstwhere"},
    {MANUAL, CONTROL_POINT, "-gcp"},
    {APPENDS, 0, "-append -addfields"},
    {NARROWS, 0, "-explodecollections -upsert"},
    {NARROWS, 1, "-where -sql -select -limit -fid -fieldmap"},
    {NARROWS, 4, "-spat"},
    {NARROWS, BOX_OR_NAME, "-clipsrc -clipdst"},
    {0}};

static const options GDAL_CONVERT[] = {
    {KEEPS, 0, "--overwrite --progress -q --quiet"},
    {KEEPS, 1, "--oo --open-option --if --input-format --co --creation-option --debug"},
    {SOURCE_LAYERS, 1, "-l --layer --input-layer"},
    {KEEPS, SETTING, "--config"},
    {FORMAT, 1, "-f --of --format --output-format"},
    {INPUT, 1, "-i --input"},
    {OUTPUT, 1, "-o --output"},
    {LAYER, 1, "--nln --output-layer"},
    {LAYER_OPTION, 1, "--lco --layer-creation-option"},
    {OPEN_OPTION, 1, "--output-oo --output-open-option"},
    {UPDATES, 0, "--overwrite-layer --update"},
    {APPENDS, 0, "--append"},
    {0}};

/* The value of --name=value, or NULL. */
static const char *attached_value(const char *word)
{
    return STARTS_WITH(word, "--") && strchr(word, '=') ? strchr(word, '=') + 1 : NULL;
}

static const options *find_option(const options *table, const char *word)
{
    size_t size = attached_value(word) ? strcspn(word, "=") : strlen(word);
    while (table->names && !od_words_hold(table->names, word, size))
        table++;
    return table->names ? table : NULL;
}

static int count_values(const options *option, const char *const *words)
{
    int numbers = 0;
    if (attached_value(*words))
        return 0;
    if (option->values >= 0)
        return option->values;
    if (option->values == SETTING)
        return words[1] && words[2] && !strchr(words[1], '=') ? 2 : 1;
    while (numbers < 5 && words[numbers + 1] && CPLGetValueType(words[numbers + 1]) != CPL_VALUE_STRING)
        numbers++;
    return option->values == BOX_OR_NAME ? (numbers >= 4 ? 4 : 1) : (numbers > 4 ? 5 : 4);
}

/* Returns the next word. An option that a later GDAL adds is taken to narrow the output. */
static const char *const *take_option(const options *table, const char *const *words, od_command *command)
{
    const char *word = *words, *value = attached_value(word);
    const options *option = find_option(table, word);
    int left = option ? count_values(option, words) : 0;
    for (words++; left && *words; left--)
        value = *words++;
    effect does = option && !left ? option->effect : NARROWS;
    const char **texts[] = {[FORMAT] = &command->format,
                            [INPUT] = &command->input,
                            [OUTPUT] = &command->output,
                            [LAYER] = &command->layer};
    if (does >= FORMAT && does <= LAYER)
        *texts[does] = value;
    if (does == LAYER_OPTION)
        command->layer_options = CSLAddString(command->layer_options, value);
    if (does == OPEN_OPTION)
        command->open_options = CSLAddString(command->open_options, value);
    if (does == SOURCE_LAYERS) {
        char **names = CSLTokenizeString2(value, ",", CSLT_HONOURSTRINGS);
        command->layers = CSLInsertStrings(command->layers, -1, names);
        CSLDestroy(names);
    }
    if (does >= MANUAL && !command->manual)
        command->manual = word;
    if (does == NARROWS && !command->narrowing)
        command->narrowing = word;
    command->appends |= does == APPENDS;
    command->updates |= does == APPENDS || does == UPDATES;
    return words;
}

/* The first `datasets` words that are no options name the input and the output. */
static void read_words(const options *table, const char *const *words, size_t datasets, od_command *command)
{
    const char **first = table == OGR2OGR ? &command->output : &command->input;
    const char **second = table == OGR2OGR ? &command->input : &command->output;
    const char *names[2] = {NULL, NULL};
    size_t count = 0;
    while (words && *words) {
        if (**words == '-')
            words = take_option(table, words, command);
        else if (count < datasets)
            names[count++] = *words++;
        else
            command->layers = CSLAddString(command->layers, *words++);
    }
    *second = *second ? *second : names[*first ? 0 : 1];
    *first = *first ? *first : names[0];
}

void od_ogr2ogr_read(const char *const *arguments, od_command *command)
{
    *command = (od_command){0};
    read_words(OGR2OGR, arguments, 0, command);
}

bool od_command_read(const char *const *arguments, od_command *command)
{
    const char *program = arguments ? CPLGetFilename(*arguments++) : "";
    const options *table = strcmp(program, "ogr2ogr") == 0 ? OGR2OGR : NULL;
    if (strcmp(program, "gdal") == 0) {
        arguments += *arguments && strcmp(*arguments, "vector") == 0;
        table = *arguments && strcmp(*arguments++, "convert") == 0 ? GDAL_CONVERT : NULL;
    }
    *command = (od_command){0};
    if (table)
        read_words(table, arguments, 2, command);
    return table != NULL;
}

void od_command_free(od_command *command)
{
    CSLDestroy(command->layer_options);
    CSLDestroy(command->open_options);
    CSLDestroy(command->layers);
}

int od_ogr2ogr_arity(const char *const *words)
{
    const options *option = find_option(OGR2OGR, *words + STARTS_WITH(*words, "--"));
    return option && option->effect != PROGRAM ? 1 + count_values(option, words) : 0;
}

char **od_ogr2ogr_names(void)
{
    char **all = NULL;
    for (const options *option = OGR2OGR; option->names; option++) {
        char **names = option->effect == PROGRAM ? NULL : CSLTokenizeString(option->names);
        all = CSLInsertStrings(all, -1, names);
        CSLDestroy(names);
    }
    return all;
}

bool od_words_hold(const char *words, const char *word, size_t size)
{
    for (size_t length; (length = strcspn(words, " ")) > 0; words += length + (words[length] == ' '))
        if (length == size && EQUALN(words, word, size))
            return true;
    return false;
}
